"""Time the peers on one question of main.go: peers_topk.py FILE RUNS QUESTION.

Prints a JSON object for each reader and mode.
"""

import json
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import duckdb
import polars as pl
import pyarrow.dataset as ds
import pyarrow.parquet as pq

Queries = dict[tuple[str, str], Callable[[], Any]]


def queries_for(path: str, question: dict[str, Any]) -> Queries:
    column, top, key, row = (question[name] for name in ("Column", "Top", "Key", "Row"))
    connection = duckdb.connect()

    def sql(rest: str) -> Any:
        return connection.execute(f"SELECT * FROM read_parquet(?) {rest}", [path]).to_arrow_table()

    def row_of_group() -> Any:
        file, left, group = pq.ParquetFile(path), row, 0
        while left >= file.metadata.row_group(group).num_rows:
            left, group = left - file.metadata.row_group(group).num_rows, group + 1
        return file.read_row_group(group).slice(left, 1)

    def by_polars(query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Queries:
        return {
            ("polars", "in-memory"): lambda: query(pl.scan_parquet(path)).collect(engine="in-memory"),
            ("polars", "streaming"): lambda: query(pl.scan_parquet(path)).collect(engine="streaming"),
        }

    if key is not None:
        return by_polars(lambda rows: rows.filter(pl.col(column) == key)) | {
            ("duckdb", "table"): lambda: sql(f"WHERE {column} = {key}"),
            ("pyarrow", "table"): lambda: ds.dataset(path).to_table(filter=ds.field(column) == key),
        }
    if row is not None:
        return by_polars(lambda rows: rows.slice(row, 1)) | {
            ("duckdb", "table"): lambda: sql(f"WHERE file_row_number = {row}"),
            ("pyarrow", "table"): row_of_group,
        }
    return by_polars(lambda rows: rows.sort(column, descending=True, nulls_last=True).head(top)) | {
        ("duckdb", "table"): lambda: sql(f"ORDER BY {column} DESC LIMIT {top}"),
    }


def main() -> None:
    path, runs, question = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
    for (reader, mode), query in queries_for(path, question).items():
        began = timeit.default_timer()
        column = pl.DataFrame(query())[question["Column"]].to_physical()
        repeats = max(runs, int(0.5 / (timeit.default_timer() - began)))
        ms = 1000 * statistics.median(timeit.repeat(query, number=1, repeat=repeats))
        print(json.dumps({"reader": reader, "mode": mode, "rows": len(column), "last": float(column[-1]), "ms": ms}))


if __name__ == "__main__":
    main()
