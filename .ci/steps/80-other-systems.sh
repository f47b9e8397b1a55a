# The command, with every cloud store, for macOS and Windows. Nothing runs these, so they get no
# optimisation, bounds checks or symbols, and the compiler collects its garbage less often.
for target in darwin/arm64 windows/amd64; do
	GOOS=${target%/*} GOARCH=${target#*/} GOGC=400 \
		go build -buildmode=default -gcflags='all=-N -l -B -dwarf=false' -ldflags='-s -w' -o /dev/null ./cmd/chevron
	echo "ok  	$target"
done
