# Every test, with all that it needs from outside. None may skip.
log=$(mktemp)
trap 'rm -f "$log"' EXIT
status=0
make test TESTFLAGS='-v -count=1 -vet=off' >"$log" 2>&1 || status=$?
if [ "$status" = 0 ]; then
	grep -aE '^ok|^ *--- SKIP' "$log"
else
	grep -avE '^ *(=== |--- PASS)' "$log"
fi
count() { grep -cE "^ *--- $1" "$log" || true; }
echo "$(count PASS) passed, $(count FAIL) failed, $(count SKIP) skipped"
[ "$status" = 0 ] && [ "$(count SKIP)" = 0 ]
