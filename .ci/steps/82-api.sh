# Nothing in the recorded API has been removed or changed. apidiff exits with 0 either way.
changes=$("$CHEVRON_TOOLS/apidiff/apidiff" -m -incompatible .ci/api.zip "$(go list -m)" 2> >(grep -v '^Ignoring internal package' >&2))
if [ -n "$changes" ]; then
	echo "$changes" >&2
	exit 1
fi
