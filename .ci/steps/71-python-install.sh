# A wheel and a git URL each install into an empty environment, and scan from outside the project.
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
offline=(--quiet --no-index --no-build-isolation --no-deps --no-cache-dir --disable-pip-version-check)

check() {
	"$CHEVRON_PYTHON" -m venv --without-pip "$1"
	"$CHEVRON_PYTHON" -m pip install "${offline[@]}" --root-user-action ignore --ignore-installed --prefix "$1" "$2"
	rows=$("$1/bin/python" -I -c 'import chevron, sys; print(sum(map(len, chevron.scan(sys.argv[1]).batches())))' "$root/testdata/trips.parquet")
	echo "$1: $rows rows"
	[ "$rows" = 400 ]
}

"$CHEVRON_PYTHON" -m pip wheel "${offline[@]}" --wheel-dir dist "$root/arrowbridge/python"
"$CHEVRON_PYTHON" -m zipfile --list dist/chevron-*.whl | grep chevron/py.typed
check wheel dist/chevron-*.whl
check git "git+file://$root#subdirectory=arrowbridge/python"
