"""Write one table with pyarrow, Polars and DuckDB, in small pages and row groups: write_filtered.py DIR."""

import datetime as dt
import random
import sys
import uuid
from collections.abc import Callable
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS, GROUP_ROWS = 4500, 2048
rng = random.Random(1)


def column(kind: pa.DataType, value: Callable[[int], object], nulls: float = 0.1) -> pa.Array:
    """Values that drift upwards through zero, so that bounds differ between pages. A stretch is all null."""
    steps = [i - ROWS // 3 + rng.randrange(200) for i in range(ROWS)]
    return pa.array([None if nulls and (rng.random() < nulls or 2000 < i < 2700) else value(i) for i in steps], kind)


def real(i: int) -> float:
    return {0: float("nan"), 1: -0.0, 2: float("inf")}.get(i % 900, i / 7)


table = pa.table(
    {
        "id": column(pa.int64(), int, nulls=0),
        "flag": column(pa.bool_(), lambda i: i > 500),
        "i8": column(pa.int8(), lambda i: i // 30),
        "u8": column(pa.uint8(), lambda i: i // 30 % 256),
        "u16": column(pa.uint16(), lambda i: i // 9 % 2**16),
        "u32": column(pa.uint32(), lambda i: 2**31 + i // 9),
        "u64": column(pa.uint64(), lambda i: 2**63 + i // 9),
        "f32": column(pa.float32(), real),
        "f64": column(pa.float64(), lambda i: real(i // 9)),
        "cents": column(pa.decimal128(7, 2), lambda i: Decimal(i // 9) / 100),
        "amount": column(pa.decimal128(30, 4), lambda i: Decimal(i // 9 * 10**12) / 7 // 1),
        "day": column(pa.date32(), lambda i: i // 9),
        "clock": column(pa.time64("us"), lambda i: (i // 9 + 500) * 10**6),
        "at": column(pa.timestamp("ms", "UTC"), lambda i: dt.datetime.fromtimestamp(i // 9, dt.timezone.utc)),
        "word": column(pa.string(), lambda i: "azé東"[i // 700 % 4] + str(i // 40)),
        "url": column(pa.string(), lambda i: "東" * 90 + str(i)),
        "kind": column(pa.string(), lambda i: str(i // 300)).dictionary_encode(),
        "blob": column(pa.binary(), lambda i: bytes([i // 20 % 256]) * (i % 3 * 40)),
        "point": column(pa.struct({"x": pa.int32(), "tag": pa.string()}), lambda i: {"x": i, "tag": None if i % 5 else "t"}),
        "tags": column(pa.list_(pa.int32()), lambda i: [i] * (i % 3)),
        "counts": column(pa.map_(pa.string(), pa.int32()), lambda i: [(k, i) for k in "abc"[: i % 4]]),
    }
)

folder = sys.argv[1]
small = {"row_group_size": GROUP_ROWS, "max_rows_per_page": 250, "write_page_index": True}
blooms = {name: {"ndv": 500} for name in table.column_names[:18] if name != "flag"}
pq.write_table(table, f"{folder}/pyarrow.parquet", dictionary_pagesize_limit=2000, bloom_filter_options=blooms, **small)
pq.write_table(
    table,
    f"{folder}/pyarrow-v2.parquet",
    data_page_version="2.0",
    use_dictionary=False,
    store_decimal_as_integer=True,
    **small,
)
pl.from_arrow(table).write_parquet(f"{folder}/polars.parquet", row_group_size=GROUP_ROWS, data_page_size=600)
for version in "v1", "v2":
    options = f"ROW_GROUP_SIZE {GROUP_ROWS}, PARQUET_VERSION {version}, DICTIONARY_SIZE_LIMIT 1000"
    duckdb.execute(f'COPY (FROM "table") TO ? ({options})', [f"{folder}/duckdb-{version}.parquet"])

ids = pa.table({"id": [str(uuid.UUID(int=i % 4 * 2**126 + 2)) for i in range(100)]})
duckdb.execute("COPY (SELECT id::UUID AS id FROM ids) TO ?", [f"{folder}/uuids.parquet"])
