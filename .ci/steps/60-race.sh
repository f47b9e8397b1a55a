go test -race -short -vet=off $(.ci/core-packages)
