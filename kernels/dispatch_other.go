//go:build !(amd64 || arm64) || purego

package kernels

func assemblyTables() []routines { return nil }
