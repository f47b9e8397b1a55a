//go:build !purego

package kernels

import "golang.org/x/sys/cpu"

// useAVX2 changes only in tests, which hold the assembly to its twins.
var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// useAVX512 allows the one loop that has a second form, in Snappy.
var useAVX512 = useAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI
