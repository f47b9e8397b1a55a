"""Write tables, and time their other readers. FORMAT is delta or iceberg.

peers_tables.py make FORMAT FOLDER LINEITEM ROWS            prints the name that opens the table
peers_tables.py time FORMAT NAME RUNS [FIRST_KEY LAST_KEY]  prints a JSON object for each reader and mode
peers_tables.py checkpoint delta FOLDER
"""

import functools
import json
import pathlib
import shutil
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

COMMITS = 20
PARTITION = "l_returnflag"


def make(kind: str, folder: str, lineitem: str, rows: str) -> None:
    done = pathlib.Path(folder + ".json")
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        pathlib.Path(folder).mkdir(parents=True)
        batches = pq.ParquetFile(lineitem).iter_batches(int(rows) // COMMITS)
        parts = [pa.table(batch).replace_schema_metadata() for _, batch in zip(range(COMMITS), batches, strict=False)]
        done.write_text(json.dumps(write_delta(folder, parts) if kind == "delta" else write_iceberg(folder, parts)))
    print(done.read_text())


def write_delta(folder: str, parts: list[Any]) -> str:
    import deltalake

    for part in parts:
        deltalake.write_deltalake(folder, part, mode="append", partition_by=[PARTITION])
    return folder


def write_iceberg(folder: str, parts: list[Any]) -> str:
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")
    catalog.create_namespace("db")
    table = catalog.create_table("db.lineitem", parts[0].schema)
    with table.update_spec() as update:
        update.add_identity(PARTITION)
    for part in parts:
        table.append(part)
    return table.metadata_location


def delta_readers(name: str, keys: list[int]) -> dict[tuple[str, str], Callable[[], Any]]:
    import deltalake

    filters = [("l_orderkey", ">=", keys[0]), ("l_orderkey", "<", keys[1])] if keys else None
    where = pq.filters_to_expression(filters) if keys else None
    return {
        ("deltalake", "table"): lambda: [deltalake.DeltaTable(name).to_pyarrow_table(filters=filters)],
        ("deltalake", "stream"): lambda: deltalake.DeltaTable(name).to_pyarrow_dataset().to_batches(filter=where),
    }


def iceberg_readers(name: str, keys: list[int]) -> dict[tuple[str, str], Callable[[], Any]]:
    from pyiceberg.table import StaticTable

    where = f"l_orderkey >= {keys[0]} AND l_orderkey < {keys[1]}" if keys else "true"
    return {
        ("pyiceberg", "table"): lambda: [StaticTable.from_metadata(name).scan(row_filter=where).to_arrow()],
        ("pyiceberg", "stream"): lambda: StaticTable.from_metadata(name).scan(row_filter=where).to_arrow_batch_reader(),
    }


def time(kind: str, name: str, runs: str, *bounds: str) -> None:
    keys = [int(bound) for bound in bounds]

    def frame() -> Any:
        rows = pl.scan_delta(name) if kind == "delta" else pl.scan_iceberg(name)
        return rows.filter(pl.col("l_orderkey") >= keys[0], pl.col("l_orderkey") < keys[1]) if keys else rows

    def count(read: Callable[[], Any]) -> int:
        return sum(map(len, read()))

    readers = delta_readers(name, keys) if kind == "delta" else iceberg_readers(name, keys)
    readers["polars", "table"] = lambda: [frame().collect(engine="streaming")]
    readers["polars", "stream"] = lambda: frame().collect_batches()
    for (reader, mode), read in readers.items():
        rows = count(read)
        ms = 1000 * statistics.median(timeit.repeat(functools.partial(count, read), number=1, repeat=int(runs)))
        print(json.dumps({"reader": reader, "mode": mode, "rows": rows, "ms": ms}))


def checkpoint(_: str, folder: str) -> None:
    import deltalake

    deltalake.DeltaTable(folder).create_checkpoint()


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"make": make, "time": time, "checkpoint": checkpoint}
    commands[sys.argv[1]](*sys.argv[2:])
