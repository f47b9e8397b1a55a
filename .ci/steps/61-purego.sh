# The packages that import kernels, with its assembly off.
packages=$(.ci/core-packages '/chevron/kernels\b')
go test -tags purego,nopeer -short -vet=off $packages
