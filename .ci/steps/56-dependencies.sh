# What a program links by importing reader: no cgo, no gRPC, no cloud SDK, nothing of arrow-go's Parquet tree.
linked=$(go list -deps -f '{{if not .Standard}}{{.ImportPath}}{{if .CgoFiles}} (cgo){{end}}{{end}}' ./reader)
if grep -E '\(cgo\)|grpc|protobuf|gocloud\.dev|cloud\.google|/aws/|/Azure/|arrow-go/v18/(parquet|arrow/(compute|extensions|flight))' <<<"$linked"; then
	echo "reader must not link these packages" >&2
	exit 1
fi
echo "reader links $(wc -l <<<"$linked") packages outside the standard library"
