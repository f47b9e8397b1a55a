"""Copy DIR/hybrid.parquet with other tools, with and without the footer's entry: rewrite.py DIR."""

import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq


def main() -> None:
    folder = Path(sys.argv[1])
    source = folder / "hybrid.parquet"
    table, entry = pq.read_table(source), pq.read_metadata(source).metadata[b"chevron.hybrid"].decode()
    table = table.replace_schema_metadata({"chevron.hybrid": entry})
    pq.write_table(table, folder / "pyarrow.parquet")
    pq.write_table(table.select(["id"]), folder / "ids.parquet")
    # The first row of each batch stays, so the streams are whole, and only belong to other rows.
    order = [0, *range(99, 0, -1), *range(100, len(table))]
    pq.write_table(table.take(order), folder / "sorted.parquet", compression="zstd", write_page_index=True, max_rows_per_page=100)
    duckdb.execute(f"COPY (FROM '{source}') TO '{folder}/duckdb.parquet' (KV_METADATA {{'chevron.hybrid': '{entry}'}})")
    pl.read_parquet(source).write_parquet(folder / "polars.parquet", metadata={"chevron.hybrid": entry})
    duckdb.execute(f"COPY (FROM '{source}') TO '{folder}/duckdb-bare.parquet'")
    pl.read_parquet(source).write_parquet(folder / "polars-bare.parquet")


if __name__ == "__main__":
    main()
