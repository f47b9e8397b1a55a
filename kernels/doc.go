// Package kernels holds Chevron's hot loops over slices: decompressing, unpacking, looking up, comparing,
// compacting, summing and transposing. It knows no Parquet or Arrow type.
//
// It is not for users of Chevron: any release may change it.
//
// A bitmap is a []uint64 with bit i at word i/64, bit i%64; the bits past its length are zero.
// A width is in bytes and a bitWidth in bits. Bounds are exact unless a function asks for spare room.
// A function that reads a file's bytes reports bad ones by returning false. Slices that are too short
// for the stated contract are the caller's bug, and panic.
//
// Assembly does the bulk of each loop, and its Go twin does the rest. A table for each kind of CPU says which
// loops have assembly; under the purego build tag none has.
package kernels

import "unsafe"

//go:generate go run -C _generate . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg kernels
//go:generate go run -C _generate ./neon ../neon_arm64

// as views b as whole values of a type without pointers.
func as[T any](b []byte) []T {
	var value T
	if len(b) < int(unsafe.Sizeof(value)) { // even an unused pointer may not reach past b's allocation
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(value)))
}

// wide is a 16-byte value: a view, a decimal or a UUID.
type wide = [2]uint64

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
