// Package thriftgen is the Thrift compiler's output for Parquet's metadata, from parquet.thrift.
//
// It is not for users of Chevron: any release may change it.
package thriftgen

//go:generate sh generate.sh
