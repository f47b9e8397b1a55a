# Another CPU, emulated: the NEON kernels against their Go twins, whole scans, and the public test files.
GOARCH=arm64 .ci/test-again -buildmode=default -exec qemu-aarch64 ./reader ./hybrid ./kernels ./detect ./internal/{format/codec,column/decode,column/levels,arrays/take}
