//go:build !purego

package kernels

import "golang.org/x/sys/cpu"

// useAVX2 changes only in tests, which hold the assembly to its twins.
var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
