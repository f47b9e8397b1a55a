// Package thriftgen is the Thrift compiler's output for Parquet's metadata, from parquet.thrift.
package thriftgen

//go:generate sh generate.sh
