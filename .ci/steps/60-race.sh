packages=$(.ci/core-packages)
go test -race -buildmode=default -tags nopeer -short -vet=off $packages
