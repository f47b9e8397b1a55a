//go:build !(amd64 || arm64 || loong64 || mips64le || ppc64le || riscv64 || wasm)

package kernels

// Pages are handed out as Arrow buffers, and sizes from files are held in ints, so any other target must not build.
var _ = chevronNeedsA64BitLittleEndianTarget
