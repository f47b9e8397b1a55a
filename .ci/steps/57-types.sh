# The command against pyarrow, on every type that pyarrow, Polars and DuckDB can write.
written=$(mktemp -d)
trap 'rm -rf "$written"' EXIT
"$CHEVRON_PYTHON" internal/format/schema/testdata/write_types.py "$written"
"$CHEVRON_PYTHON" .ci/conform.py "$CHEVRON_BIN" "$written"
# DuckDB's variants, once whole, print as the JSON that they were made from.
"$CHEVRON_BIN" cat "$written/duckdb_variant.parquet" --unshred --format jsonl | "$CHEVRON_PYTHON" -c '
import json, sys
rows = [json.loads(line) for line in sys.stdin]
assert rows and all(row["v"] == json.loads(row["j"]) for row in rows), rows'
