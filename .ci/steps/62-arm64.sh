# Another CPU, emulated: the loops over raw memory, and whole scans.
GOARCH=arm64 .ci/test-again -buildmode=default -exec qemu-aarch64 ./reader ./hybrid ./kernels ./detect ./internal/{format/codec,column/decode,column/levels,arrays/take}
