# Another CPU, emulated: the packages that import kernels.
packages=$(.ci/core-packages '/chevron/kernels\b')
GOARCH=arm64 go test -buildmode=default -tags nopeer -short -vet=off -exec qemu-aarch64 $packages
