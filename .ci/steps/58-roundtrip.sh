# The Parquet writer against pyarrow, DuckDB and Polars, on the public test files.
"$CHEVRON_PYTHON" -B .ci/roundtrip.py "$CHEVRON_BIN" "$CHEVRON_CORPUS"/parquet-testing/{data,shredded_variant}
