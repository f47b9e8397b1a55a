# Nothing runs these, so they are not optimised, which saves a third of the time.
for target in darwin/arm64 windows/amd64; do
	GOOS=${target%/*} GOARCH=${target#*/} go build -buildmode=default -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/chevron
	echo "ok  	$target"
done
