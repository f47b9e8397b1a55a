"""The ways in which a consumer of a C stream can get wrong rows, or crash."""

import decimal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import chevron

D = decimal.Decimal
Write = Callable[..., Path]


def by_duckdb(scan: Any) -> pa.Table:
    return duckdb.sql("SELECT * FROM scan").to_arrow_table()


@pytest.mark.parametrize("options", [{}, {"string_views": True}, {"offset": 33, "limit": 777, "batch_rows": 7}])
def test_polars_and_duckdb_get_the_rows(trips: Path, options: dict[str, Any]) -> None:
    scan = chevron.scan(trips, **options)
    want = pq.read_table(trips).slice(options.get("offset", 0), options.get("limit")).combine_chunks()
    assert_frame_equal(pl.DataFrame(scan), pl.DataFrame(want))
    assert repr(by_duckdb(scan).to_pydict()) == repr(by_duckdb(want).to_pydict())


def test_cut_batches_have_no_offsets(write: Write) -> None:
    structs = [{"n": i} if i % 3 else None for i in range(100)]
    pairs = [[i, i] if i % 4 else None for i in range(100)]
    scan = chevron.scan(write(s=structs, p=pairs), fixed_list={"p": 2}, offset=5, limit=60, batch_rows=11)
    table = pa.table(scan)
    table.validate(full=True)
    for batch in table.to_batches():
        assert {batch["s"].offset, batch["s"].field(0).offset, batch["p"].offset, batch["p"].values.offset} == {0}
    assert (
        by_duckdb(scan).to_pydict() == pl.DataFrame(scan).to_dict(as_series=False) == {"s": structs[5:65], "p": pairs[5:65]}
    )


def test_duckdb_can_query_twice(trips: Path) -> None:
    scan = chevron.scan(trips)  # noqa: F841 (DuckDB finds it by name)
    for _ in range(2):
        assert duckdb.sql("SELECT count(*) FROM scan").fetchall() == [(5000,)]
    assert duckdb.sql("SELECT count(*) FROM scan a JOIN scan b USING (id) WHERE a.id < 10").fetchall() == [(10,)]


def test_an_unread_stream_reads_no_page(trips: Path) -> None:
    batches = chevron.scan(trips).batches()
    assert pa.schema(batches).names[0] == "id"
    assert batches.stats()["pages"] == 0
    next(batches)
    assert batches.stats()["pages"] > 0


def test_any_thread_may_ask_for_a_batch(trips: Path) -> None:
    reader = pa.RecordBatchReader.from_stream(chevron.scan(trips, ["id"], batch_rows=100))
    ids = reader.read_next_batch()["id"].to_pylist()
    while len(ids) < 5000:
        with ThreadPoolExecutor(1) as thread:
            ids += thread.submit(reader.read_next_batch).result()["id"].to_pylist()
    assert ids == list(range(5000))


@pytest.mark.parametrize("kind", [pa.decimal32(9, 2), pa.decimal64(18, 2), pa.decimal256(38, 2)], ids=str)
def test_decimals_are_128_bits_at_any_depth(write: Write, kind: pa.DataType) -> None:
    largest = D("9" * (kind.precision - 2) + ".99")
    values = [D("1.25"), None, largest, largest.copy_negate(), D("-0.01")]
    columns = {"flat": values, "list": [[v, v] for v in values], "struct": [{"d": v} for v in values]}
    kinds = {"flat": kind, "list": pa.list_(kind), "struct": pa.struct([("d", kind)])}
    path = write(
        **{name: pa.array(columns[name], kinds[name]) for name in columns},
        map=pa.array([[(1, v)] for v in values], pa.map_(pa.int8(), kind)),
    )
    scan = chevron.scan(path, list(columns))
    assert pa.schema(scan).field("flat").type == pa.decimal128(kind.precision, 2)
    assert (
        pl.DataFrame(scan).to_dict(as_series=False) == by_duckdb(scan).to_pydict() == pa.table(scan).to_pydict() == columns
    )
    assert pa.table(scan.replace(columns="map"))["map"].to_pylist() == [[(1, v)] for v in values]

    stored = scan.replace(stored_decimals=True)
    assert pa.table(stored) == pq.read_table(path, columns=list(columns))
    assert pa.schema(stored).field("flat").type == kind
    assert stored.to_polars().collect().to_dict(as_series=False) == columns


def test_wide_decimals_stay_256_bits(write: Write) -> None:
    values = pa.array([D(10**45), None], pa.decimal256(50, 0))
    assert pa.table(chevron.scan(write(d=values)))["d"].chunk(0) == values


def test_every_float16_widens_for_duckdb(write: Write) -> None:
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)]
    path = write(h=halves)
    assert pa.schema(chevron.scan(path)).field("h").type == pa.float16()
    got = by_duckdb(chevron.scan(path, float16_as_float32=True))["h"].to_numpy()
    np.testing.assert_array_equal(got, halves.astype(np.float32))


@pytest.mark.filterwarnings("ignore:Extension type")
def test_what_each_library_sees(write: Write) -> None:
    path = write(h=np.float16([1.5]), u=pa.array([b"0123456789abcdef"], pa.uuid()), j=pa.array(["{}"], pa.json_()))
    scan = chevron.scan(path, ["u", "j"])
    assert list(map(str, duckdb.sql("FROM scan").types)) == ["UUID", "JSON"]
    assert pl.DataFrame(scan).row(0) == (b"0123456789abcdef", "{}")
    assert chevron.scan(path).to_polars().collect().row(0) == (1.5, b"0123456789abcdef", "{}")


def test_duckdbs_intervals(tmp_path: Path) -> None:
    path = tmp_path / "intervals.parquet"
    values = "(VALUES (INTERVAL '14 months 3 days 5.25 seconds'), (NULL)) t(i)"
    duckdb.sql("SELECT i, [i] AS list, {'i': i} AS struct FROM " + values).to_parquet(str(path))
    scan = chevron.scan(path)
    assert scan.to_arrow()["i"].to_pylist() == [pa.MonthDayNano([14, 3, 5_250_000_000]), None]
    for source in (scan, scan.to_dataset(), scan.take([0, 1])):
        assert duckdb.from_arrow(source).to_arrow_table().to_pylist() == duckdb.read_parquet(str(path)).to_arrow_table().to_pylist()
    assert pa.table(scan.replace(stored_intervals=True)) == pq.read_table(path)
    assert scan.to_polars().collect()["i"].to_list() == pq.read_table(path)["i"].to_pylist()
    chevron.write(scan, tmp_path / "copy.parquet")
    assert chevron.scan(tmp_path / "copy.parquet").to_arrow().to_pylist() == scan.to_arrow().to_pylist()


def test_rare_layouts(write: Write) -> None:
    path = write(
        null=pa.nulls(3),
        empty=pa.array([[], None, []], pa.list_(pa.string())),
        short=pa.array(["a", None, ""], pa.string_view()),
        large=pa.array([["a"], None, []], pa.large_list(pa.large_string())),
        view=pa.array([[1], None, [2, 3]], pa.list_view(pa.int8())),
        uuid=pa.array([b"0123456789abcdef", None, None], pa.uuid()),
    )
    table = pa.table(chevron.scan(path))
    table.validate(full=True)
    assert table == pq.read_table(path)


@pytest.mark.parametrize(
    "value",
    [
        "if(i % 7 < 2, NULL, [i, NULL, 3])::INT[3]",
        "if(i < 4000, NULL, [i, 2])::FLOAT[2]",
        "if(i % 3 = 0, NULL, [if(i % 5 = 0, NULL, [i, 1]), [2, 3]])::INT[2][2]",
        "CASE i % 4 WHEN 0 THEN NULL WHEN 1 THEN [] ELSE [NULL, ['a', i::TEXT], NULL] END::TEXT[2][]",
        "if(i % 3 = 0, NULL, {a: if(i % 5 = 0, NULL, [i, 1]), b: i})::STRUCT(a INT[2], b INT)",
        "if(i % 3 = 0, NULL, [{a: i, b: [1]}, NULL])::STRUCT(a INT, b INT[])[2]",
    ],
)
def test_duckdbs_null_arrays(tmp_path: Path, value: str) -> None:
    """DuckDB pads them with entries that the format does not have."""
    rows = duckdb.sql(f"SELECT i, {value} AS x FROM range(5000) t(i)")
    rows.to_parquet(str(tmp_path / "arrays.parquet"))
    want = rows.to_arrow_table()["x"].to_pylist()
    scan = chevron.scan(tmp_path / "arrays.parquet", ["x"], batch_rows=700)
    assert scan.to_arrow()["x"].to_pylist() == scan.replace(fixed_lists=True).to_arrow()["x"].to_pylist() == want
    assert scan.replace(offset=4321).to_arrow()["x"].to_pylist() == want[4321:]
    assert scan.take(range(0, 5000, 11)).to_arrow()["x"].to_pylist() == want[::11]
    assert scan.replace(where="x IS NULL").count() == want.count(None)
