"""Write files of every type that pyarrow, Polars and DuckDB can write: write_types.py DIR."""

import datetime as dt
import json
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

TEXTS = ["", "a", "more than twelve bytes, with an é"]
UNITS = ("s", "ms", "us", "ns")
ROWS = 12


def cycle(values: list[Any]) -> list[Any]:
    """ROWS values, some of them null."""
    return [[*values, None][i % (len(values) + 1)] for i in range(ROWS)]


def extremes(precision: int, scale: int) -> list[Decimal]:
    return [Decimal(f"{sign}{digits}e-{scale}") for sign in "+-" for digits in ("9" * precision, "1")]


def pyarrow_leaves() -> list[pa.Array]:
    cases: list[tuple[pa.DataType, list[Any]]] = [(pa.null(), []), (pa.bool_(), [True, False]), (pa.binary(3), [b"abc"])]
    for bits in (8, 16, 32, 64):
        cases.append((pa.type_for_alias(f"int{bits}"), [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1]))
        cases.append((pa.type_for_alias(f"uint{bits}"), [0, 2**bits - 1]))
    cases += [(t, [1.5, -0.0, float("inf")]) for t in (pa.float16(), pa.float32(), pa.float64())]
    cases += [
        (t, TEXTS)
        for t in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())
    ]
    cases += [(t, [dt.date(1900, 1, 1), dt.date(2026, 2, 3)]) for t in (pa.date32(), pa.date64())]
    cases += [(t, [0, 86399]) for t in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))]
    for unit in UNITS:
        cases += [(pa.timestamp(unit, zone), [-1000, 1700000000]) for zone in (None, "UTC", "Europe/Oslo", "+05:30")]
        cases.append((pa.duration(unit), [-1, 2**62]))
    for decimal, precisions in (
        (pa.decimal32, (2, 9)),
        (pa.decimal64, (5, 18)),
        (pa.decimal128, (2, 4, 6, 9, 11, 14, 16, 18, 19, 28, 38)),
        (pa.decimal256, (7, 38, 39, 76)),
    ):
        cases += [(decimal(p, 2), extremes(p, 2)) for p in precisions]
    for index in (pa.int8(), pa.uint16(), pa.int32(), pa.int64()):
        cases += [(pa.dictionary(index, t, ordered=index == pa.int8()), TEXTS) for t in (pa.string(), pa.binary())]
    arrays = [pa.array(cycle(values), t) for t, values in cases]
    arrays += [pa.array(cycle([1, 2]), t).dictionary_encode() for t in (pa.int64(), pa.timestamp("ms", "Europe/Oslo"))]
    arrays.append(pa.array(cycle(TEXTS), pa.large_string()).dictionary_encode())
    for t, values in (
        (pa.uuid(), [bytes(range(16))]),
        (pa.json_(), ["{}"]),
        (pa.json_(pa.large_string()), ["[1]"]),
        (pa.bool8(), [0, 1]),
        (pa.opaque(pa.binary(), "thing", "vendor"), [b"x"]),
    ):
        arrays.append(pa.ExtensionArray.from_storage(t, pa.array(cycle(values), t.storage_type)))
    return arrays


def write_pyarrow(folder: Path) -> None:
    leaves = pyarrow_leaves()
    offsets, nulls = [0, 0, 0, 1, ROWS], pa.array([False, True, False, False])
    shapes = {
        "flat": lambda a: a,
        "list": lambda a: pa.ListArray.from_arrays(offsets, a, mask=nulls),
        "large_list": lambda a: pa.LargeListArray.from_arrays(offsets, a, mask=nulls),
        "list_view": lambda a: pa.ListViewArray.from_arrays([4, 0, 0, 2], [8, 0, 0, 2], a, mask=nulls),
        "large_list_view": lambda a: pa.LargeListViewArray.from_arrays([0, 0, 0, 2], [0, 0, 2, 10], a, mask=nulls),
        "matrix": lambda a: pa.FixedSizeListArray.from_arrays(pa.FixedSizeListArray.from_arrays(a, 2), 3),
        "map": lambda a: pa.MapArray.from_arrays(
            offsets, pa.array(range(ROWS)), pa.StructArray.from_arrays([a], ["x"]), mask=nulls
        ),
    }
    for name, shape in shapes.items():
        writable = [a for a in leaves if name not in ("matrix", "map") or a.type not in (pa.string_view(), pa.binary_view())]
        pq.write_table(pa.table({f"c{i}": shape(a) for i, a in enumerate(writable)}), folder / f"pyarrow_{name}.parquet")
    flat = pa.table({f"c{i}": a for i, a in enumerate(leaves)})
    settings: dict[str, dict[str, Any]] = {
        "no_hint": {"store_schema": False},
        "format_1": {"version": "1.0", "allow_truncated_timestamps": True},
        "format_2_4": {"version": "2.4", "allow_truncated_timestamps": True},
        "integer_decimals": {"store_decimal_as_integer": True},
        "plain": {"use_dictionary": False, "data_page_version": "2.0", "row_group_size": 5},
    }
    for name, options in settings.items():
        pq.write_table(flat, folder / f"pyarrow_{name}.parquet", **options)
    for unit in UNITS:
        stamps = [a for a in leaves if pa.types.is_timestamp(a.type) and a.type.unit == unit]
        table = pa.table({f"c{i}": a for i, a in enumerate(stamps)})
        pq.write_table(table, folder / f"pyarrow_int96_{unit}.parquet", use_deprecated_int96_timestamps=True)

    def tagged(name: str, t: pa.DataType, number: int) -> pa.Field:
        return pa.field(name, t, nullable=False, metadata={"PARQUET:field_id": str(number), "note": name})

    tensor = pa.fixed_shape_tensor(pa.float32(), [1, 2])
    fields = [
        tagged("s", pa.struct([tagged("l", pa.list_(tagged("item", pa.int8(), 3)), 2)]), 1),
        tagged("m", pa.map_(tagged("key", pa.large_string(), 5), tagged("value", pa.duration("s"), 6), keys_sorted=True), 4),
        tagged("t", tensor, 7),
    ]
    columns = [[{"l": [1]}], [[("a", 1)]], pa.ExtensionArray.from_storage(tensor, pa.array([[1, 2]], tensor.storage_type))]
    table = pa.table(columns, schema=pa.schema(fields, metadata={"origin": "test"}))
    pq.write_table(table, folder / "pyarrow_metadata.parquet", use_compliant_nested_type=False)


def write_polars(folder: Path) -> None:
    cases: list[tuple[Any, list[Any]]] = [(pl.Null, []), (pl.Boolean, [True, False]), (pl.Binary, [b"\xff"])]
    cases += [(t, [0, 127]) for t in (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)]
    cases += [(pl.UInt8, [255]), (pl.UInt16, [65535]), (pl.UInt32, [2**32 - 1]), (pl.UInt64, [2**64 - 1])]
    cases += [(t, [1.5, float("inf")]) for t in (pl.Float16, pl.Float32, pl.Float64)]
    cases += [(t, TEXTS) for t in (pl.String, pl.Categorical, pl.Enum(TEXTS))]
    cases += [(pl.Date, [dt.date(1900, 1, 1)]), (pl.Time, [dt.time(23, 59, 59, 1)])]
    for unit in ("ms", "us", "ns"):
        cases += [(t, [-1, 1700000000]) for t in (pl.Datetime(unit), pl.Datetime(unit, "Asia/Tokyo"), pl.Duration(unit))]
    cases += [(pl.Decimal(p, 2), extremes(p, 2)) for p in (3, 9, 18, 19, 28)]
    flat = pl.DataFrame([pl.Series(f"c{i}", cycle(values), t) for i, (t, values) in enumerate(cases)])
    flat.write_parquet(folder / "polars_flat.parquet")
    flat.select(pl.all().implode()).write_parquet(folder / "polars_list.parquet")
    flat.drop("c0").select(pl.all().reshape((-1, 3))).write_parquet(folder / "polars_array.parquet")
    flat.select(pl.struct(pl.all()).implode()).write_parquet(folder / "polars_struct.parquet")


def write_duckdb(folder: Path) -> None:
    # pyarrow, the oracle, cannot read DuckDB's null arrays, its deltas between extreme 32-bit integers, or 24:00.
    columns = "COLUMNS(lambda c: c NOT LIKE '%fixed%' AND c !~ 'u?int|interval|date.*|time|time_.*')"
    others = "1::INTEGER AS int, 1::UINTEGER AS uint, INTERVAL 400 DAYS AS interval, [1, 2]::INTEGER[2] AS fixed"
    others += ", DATE '1900-01-01' AS date"
    others += ", '[1]'::JSON AS json, 'POINT (1 2)'::GEOMETRY AS point, TIME '23:59:59' AS time"
    for version in ("v1", "v2"):
        duckdb.sql(
            f"COPY (SELECT {columns}, {others} FROM test_all_types()) "
            f"TO '{folder}/duckdb_{version}.parquet' (PARQUET_VERSION {version}, FIELD_IDS 'auto')"
        )
    documents = [{"z": i, "a": {"y": [1, "two", None], "x": 1.5}, f"own{i}": "é" * 40} for i in range(3)] + [7, [], {}]
    duckdb.execute(
        f"COPY (SELECT j::JSON::VARIANT AS v, j FROM unnest(?) AS t(j)) TO '{folder}/duckdb_variant.parquet'",
        [[json.dumps(d) for d in documents]],
    )


if __name__ == "__main__":
    for write in (write_pyarrow, write_polars, write_duckdb):
        write(Path(sys.argv[1]))
