go test -tags purego -short -vet=off $(.ci/core-packages)
