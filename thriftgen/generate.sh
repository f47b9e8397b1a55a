#!/bin/sh
# Writes parquet.go from parquet.thrift. Needs the Thrift compiler, version 0.22, on the PATH.
set -eu
cd "$(dirname "$0")"
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
thrift --gen go:skip_remote -out "$out" parquet.thrift
gofmt <"$out/thriftgen/parquet.go" >parquet.go
