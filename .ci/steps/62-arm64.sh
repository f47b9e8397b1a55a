GOARCH=arm64 go test -short -vet=off -exec qemu-aarch64 $(.ci/core-packages)
