import os
import pickle
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import chevron


def same(got: pa.Table, want: pa.Table) -> None:
    got.validate(full=True)
    assert got.schema == want.schema
    assert repr(got.to_pydict()) == repr(want.to_pydict())  # NaN equals NaN


def test_rows_are_pyarrows(trips: Path) -> None:
    scan = chevron.scan(trips)
    same(pa.table(scan), pq.read_table(trips))
    same(scan.to_arrow(), pq.read_table(trips))
    assert pa.schema(scan) == pq.read_schema(trips)


def test_public_test_files(corpus: str) -> None:
    patterns = [
        "alltypes_plain*",
        "null*",
        "nested_*",
        "list_columns*",
        "nonnullable*",
        "repeated_*",
        "*decimal*",
        "float16*",
    ]
    paths = [path for pattern in patterns for path in Path(corpus, "parquet-testing/data").glob(pattern + ".parquet")]
    assert len(paths) > 15
    for path in paths:
        got, want = pa.table(chevron.scan(path)), pq.ParquetFile(path).read()
        got.validate(full=True)
        assert got.schema == want.schema, path
        assert got.equals(want) or str(got.combine_chunks()) == str(want.combine_chunks()), path


def test_selectors_filter_and_window(trips: Path, rows: pa.Table) -> None:
    scan = chevron.scan(trips, ["features[7]", "driver.name", "id"], "city = 'N''Djamena'", offset=3, limit=40)
    assert (
        scan.to_arrow().to_pylist()
        == [
            {
                "features": row["features"] and [entry for entry in row["features"] if entry[0] == 7],
                "driver": row["driver"] and {"name": row["driver"]["name"]},
                "id": row["id"],
            }
            for row in rows.to_pylist()
            if row["city"] == "N'Djamena"
        ][3:43]
    )


@pytest.mark.parametrize(
    ("column", "options", "kind"),
    [
        ("city", {"string_views": True}, pa.string_view()),
        ("city", {"strings_as_binary": True}, pa.binary()),
        ("city", {"dictionaries": ["city"]}, pa.dictionary(pa.int32(), pa.string())),
        ("point", {"fixed_lists": True}, pa.list_(pa.float32(), 2)),
        ("point", {"fixed_list": {"point": 2}}, pa.list_(pa.float32(), 2)),
    ],
)
def test_layouts(trips: Path, rows: pa.Table, column: str, options: dict[str, Any], kind: pa.DataType) -> None:
    got = pa.table(chevron.scan(trips, column, **options))[column]
    got.validate(full=True)
    assert got.type == kind
    assert got.cast(rows[column].type) == rows[column]


def test_no_rows_and_no_columns(trips: Path) -> None:
    same(pa.table(chevron.scan(trips, where="id < 0")), pq.read_schema(trips).empty_table())
    assert pa.table(chevron.scan(trips, limit=0)).num_rows == 0
    assert chevron.scan(trips, []).to_arrow().shape == (5000, 0)


def test_batches_and_statistics(trips: Path) -> None:
    with chevron.scan(trips, ["id"], "id < 500", batch_rows=200).batches() as batches:
        kept = list(batches)
    assert max(map(len, kept)) <= 200
    assert [v for batch in kept for v in pa.record_batch(batch)["id"].to_pylist()] == list(range(500))
    assert batches.stats()["saved_by_statistics"]["row_groups"] == 9
    with pytest.raises(ValueError, match="consumed"):
        pa.record_batch(kept[0])
    with pytest.raises(ValueError, match="closed"):
        next(batches)


def test_kept_arrays_survive_later_scans(trips: Path, rows: pa.Table) -> None:
    kept = pa.table(chevron.scan(trips, string_views=True))["city"]
    for _ in range(20):
        pa.table(chevron.scan(trips, where="seats > 2"))
    assert kept.to_pylist() == rows["city"].to_pylist()


def test_datasets(years: Path) -> None:
    table = pa.table(chevron.scan(years, where="year >= 2023", row_numbers="row", file_names="file"))
    assert table.column_names == ["id", "note", "year", "row", "file"]
    assert table["id"].to_pylist() == list(range(100, 300))
    assert table["row"].to_pylist() == list(range(100)) * 2
    assert table["note"].null_count == 100
    assert pa.table(chevron.scan(years / "*=202[24]" / "*.parquet")).num_rows == 200
    assert pa.table(chevron.scan(sorted(years.glob("*/*")), no_partitions=True)).column_names == ["id", "note"]


def test_a_split_needs_only_its_file(years: Path, tmp_path: Path) -> None:
    root = shutil.copytree(years, tmp_path / "id=9" / "table")
    scan = chevron.scan(root, ["year", "note", "id"], "id >= 50")
    parts = pickle.loads(pickle.dumps(scan.splits(1)))
    assert len(parts) == 5
    same(pa.concat_tables(map(pa.table, parts)), pa.table(scan))
    (root / "year=2024" / "part.parquet").write_bytes(b"no longer Parquet")
    assert pa.table(parts[0]).to_pylist()[0] == {"year": 2022, "note": None, "id": 50}
    with pytest.raises(ValueError, match="limit"):
        scan.replace(limit=1).splits()


def test_a_relative_path_keeps_its_folder(trips: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(trips.parent)
    scan = chevron.scan(trips.name)
    monkeypatch.chdir("/")
    assert pa.table(scan).num_rows == 5000


def test_keys(corpus: str) -> None:
    scan = chevron.scan(Path(corpus, "parquet-testing/data/uniform_encryption.parquet.encrypted"), ["int32_field"])
    assert pa.table(scan.replace(keys={"kf": b"0123456789012345"}))["int32_field"].cast(pa.int32()).to_pylist() == list(
        range(50)
    )
    assert scan.replace(keys={b"kf": b"0123456789012345"}).count() == 50
    with pytest.raises(PermissionError, match="key"):
        pa.table(scan)


def test_int96_unit(tmp_path: Path) -> None:
    table = pa.table({"at": pa.array([2**45], pa.timestamp("ms"))})
    pq.write_table(table, tmp_path / "old.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert pa.table(chevron.scan(tmp_path / "old.parquet", int96_unit="ms")) == table


@pytest.mark.parametrize("consume", [pa.table, pa.schema, chevron.Scan.to_arrow, chevron.Scan.to_polars])
@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"path": "absent.parquet"}, FileNotFoundError, "absent.parquet"),
        ({"path": __file__}, chevron.CorruptError, "test_scan.py"),
        ({"path": []}, ValueError, "empty"),
        ({"path": b""}, chevron.CorruptError, "no bytes"),
        ({"path": pa.table({"id": [1]})}, TypeError, "not Table"),
        ({"columns": ["fair"]}, ValueError, "fare"),
        ({"where": "id >"}, ValueError, "id >"),
        ({"where": "id = 'x'"}, ValueError, "cannot compare"),
        ({"threads": -1}, ValueError, "negative"),
        ({"threads": "many"}, ValueError, "threads: expected a 64-bit integer"),
        ({"int96_unit": "h"}, ValueError, "int96_unit"),
        ({"colums": ["id"]}, TypeError, "colums"),
        ({"where": ["id", ">", 3]}, TypeError, "SQL"),
    ],
)
def test_errors(trips: Path, consume: Callable, arguments: dict[str, Any], kind: type, message: str) -> None:
    with pytest.raises(kind, match=message):
        consume(chevron.scan(**{"path": trips} | arguments))


def test_errors_in_mid_scan(damaged: Path, write: Callable[..., Path]) -> None:
    scan = chevron.scan(damaged)
    with pytest.raises(OSError, match="row group 9"):
        pa.table(scan)
    with pytest.raises(duckdb.Error, match="row group 9"):
        duckdb.sql("SELECT sum(id) FROM scan").fetchall()
    with pytest.raises(Exception, match="row group 9"):
        scan.to_polars().collect()
    batches = scan.batches()
    for _ in range(2):  # a failed scan never seems to have ended
        with pytest.raises(chevron.CorruptError, match='row group 9: column "id"'):
            list(batches)
    with pytest.raises(chevron.LimitError):
        chevron.scan(write(blob=[os.urandom(1 << 22)]), memory_limit=1 << 20).to_arrow()


def test_names_are_shown_as_text(write: Callable[..., Path]) -> None:
    scan = chevron.scan(write(**{"<b>\x1b[2J": [1]}))
    assert scan.schema == [chevron.Column("<b>\x1b[2J", "int64", True)]
    assert repr(scan).endswith("table.parquet\n  <b>\\x1b[2J: int64")
    assert "<td>&lt;b&gt;\\x1b[2J</td><td>int64</td>" in scan._repr_html_()
    assert "cannot be read" in repr(scan.replace(columns=["absent"]))
    with pytest.raises(FileNotFoundError, match=r"absent\\x1b\[2J\\n"):
        chevron.scan("absent\x1b[2J\n").count()


def test_the_standard_library_is_enough(trips: Path, python: Callable[..., str]) -> None:
    program = "import chevron, sys; print(sum(map(len, chevron.scan(sys.argv[1]).batches())))"
    assert python(program, trips, flags=("-S",)) == "5000"


def test_a_requested_schema_must_have_as_many_fields(trips: Path) -> None:
    scan, one = chevron.scan(trips, ["id", "seats"]), pa.schema([("id", pa.int64())])
    with pytest.raises(ValueError, match="has 1 fields and the scan has 2"):
        pa.RecordBatchReader.from_stream(scan, one)
    with pytest.raises(ValueError, match="has 1 fields and the scan has 2"):
        pa.record_batch(next(scan.batches()), one)
    wider = one.append(pa.field("seats", pa.int64()))
    assert pa.table(scan, schema=wider).schema == wider


def test_aggregates(trips: Path) -> None:
    groups = chevron.scan(trips, ["id"], [("seats", ">", 1)]).aggregate(["count(*) AS n", "sum(id), max(day)"], by="city")
    want = duckdb.sql(f"SELECT city, count(*), sum(id), max(day) FROM '{trips}' WHERE seats > 1 GROUP BY city ORDER BY city").fetchall()
    assert [tuple(row.values()) for row in groups.to_arrow().to_pylist()] == want
    assert groups.to_pandas().columns.tolist() == ["city", "n", "sum(id)", "max(day)"]
    assert groups.count() == len(want)
    assert groups.replace(limit=2).count() == 2
    assert chevron.scan(trips).aggregate("count(*)").to_arrow().to_pylist() == [{"count(*)": 5000}]
    with pytest.raises(ValueError, match="cannot be aggregated"):
        chevron.scan(trips, limit=5).aggregate("count(*)")


def test_order_by(trips: Path, rows: pa.Table) -> None:
    want = rows.sort_by([("seats", "descending"), ("id", "descending")]).select(["city", "id"])
    scan = chevron.scan(trips, ["city", "id"], order_by="seats DESC, id DESC")
    assert scan.to_arrow() == want
    assert scan.replace(order_by=["seats DESC", "id DESC"], limit=5).to_arrow() == want[:5]
    assert scan.shard(1, 2).to_arrow() == want[2500:]
    assert scan.to_polars().head(5).collect()["id"].to_list() == want["id"][:5].to_pylist()
    assert duckdb.from_arrow(scan.to_dataset()).filter("id < 9").select("id").fetchall() == [(i,) for i in want["id"].to_pylist() if i < 9]
    groups = scan.aggregate("count(*) AS n", by="city").replace(order_by="n DESC", where=[("id", "<", 99)], spill_limit=0)
    counts = groups.to_arrow()["n"].to_pylist()
    assert sum(counts) == 99 and counts == sorted(counts, reverse=True)
    with pytest.raises(ValueError, match="sorted"):
        scan.splits()
