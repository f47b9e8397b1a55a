//go:build !amd64 || purego

package kernels

func assemblyTables() []routines { return nil }
