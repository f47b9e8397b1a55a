# The command against pyarrow, on the public test files.
"$CHEVRON_PYTHON" .ci/conform.py "$CHEVRON_BIN" "$CHEVRON_CORPUS/parquet-testing/data"
