# Nothing runs these, so they are not optimised, which saves a third of the time. The cloud SDKs are
# slow to compile, and are left out: the packages on them have no code for one system alone.
overlay=$(mktemp)
trap 'rm -f "$overlay"' EXIT
echo '{"Replace": {"cmd/chevron/clouds.go": ""}}' >"$overlay"
for target in darwin/arm64 windows/amd64; do
	GOOS=${target%/*} GOARCH=${target#*/} go build -overlay "$overlay" -buildmode=default -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/chevron
	echo "ok  	$target"
done
