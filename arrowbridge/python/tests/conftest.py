import datetime
import decimal
import os
import random
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import chevron

ROWS = 5000
# Child processes import the package that these tests do.
os.environ["PYTHONPATH"] = str(Path(chevron.__file__).parent.parent)


def need(variable: str) -> str:
    """Only CI must have what comes from outside."""
    if variable not in os.environ and "CHEVRON_CI" not in os.environ:
        pytest.skip(f"{variable} is not set")
    return os.environ[variable]


@pytest.fixture(scope="session")
def corpus() -> str:
    return need("CHEVRON_CORPUS")


@pytest.fixture(scope="session")
def command() -> str:
    return need("CHEVRON_BIN")


@pytest.fixture(scope="session")
def rows() -> pa.Table:
    rng = random.Random(7)

    def column(value: Callable[[int], Any], kind: pa.DataType) -> pa.Array:
        return pa.array([None if rng.random() < 0.1 else value(i) for i in range(ROWS)], kind)

    start = datetime.datetime(2024, 1, 1)
    driver = pa.struct([("name", pa.string()), ("rating", pa.int8())])
    return pa.table(
        {
            "id": pa.array(range(ROWS), pa.int64()),
            "seats": column(lambda i: i % 7, pa.int32()),
            "fare": column(lambda i: rng.choice([i / 100, float("nan"), -0.0, 0.1]), pa.float64()),
            "tip": column(lambda i: rng.choice([i / 10, float("nan"), 0.1]), pa.float32()),
            "city": column(
                lambda i: rng.choice(["Oslo", "Lima", "N'Djamena", "100% a long name", "100 x", ""]), pa.string()
            ),
            "paid": column(lambda i: i % 3 == 0, pa.bool_()),
            "day": column(lambda i: start.date() + datetime.timedelta(i // 50), pa.date32()),
            "at": column(lambda i: start + datetime.timedelta(seconds=i / 8), pa.timestamp("us", "Europe/Oslo")),
            "price": column(lambda i: decimal.Decimal(i - 100) / 100, pa.decimal128(9, 2)),
            "driver": column(lambda i: {"name": f"driver {i}", "rating": i % 5}, driver),
            "stops": column(lambda i: list(range(i % 4)), pa.list_(pa.int16())),
            "point": pa.array([[i, -i] for i in range(ROWS)], pa.list_(pa.float32())),
            "features": column(lambda i: [(k, float(i + k)) for k in range(i % 9)], pa.map_(pa.int32(), pa.float64())),
        }
    )


@pytest.fixture(scope="session")
def trips(rows: pa.Table, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Ten row groups of many pages."""
    path = tmp_path_factory.mktemp("trips") / "trips.parquet"
    pq.write_table(rows, path, row_group_size=ROWS // 10, data_page_size=512, write_batch_size=100, write_page_checksum=True)
    return path


@pytest.fixture
def damaged(trips: Path, tmp_path: Path) -> Path:
    """The trips, with a bad checksum on the ids of the last row group."""
    data = bytearray(trips.read_bytes())
    chunk = pq.read_metadata(trips).row_group(9).column(0)
    data[chunk.dictionary_page_offset + chunk.total_compressed_size - 1] ^= 0xFF
    path = tmp_path / "damaged.parquet"
    path.write_bytes(data)
    return path


@pytest.fixture(scope="session")
def years(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Three Hive partitions of 100 rows, below a folder that only looks like one. The last has another column."""
    root = tmp_path_factory.mktemp("years") / "id=9" / "table"
    for k, year in enumerate((2022, 2023, 2024)):
        (root / f"year={year}").mkdir(parents=True)
        columns = {"id": range(100 * k, 100 * k + 100)} | ({"note": ["new"] * 100} if year == 2024 else {})
        pq.write_table(pa.table(columns), root / f"year={year}" / "part.parquet", row_group_size=50)
    return root


@pytest.fixture
def write(tmp_path: Path) -> Callable[..., Path]:
    def write(**columns: Any) -> Path:
        pq.write_table(pa.table(columns), tmp_path / "table.parquet")
        return tmp_path / "table.parquet"

    return write


@pytest.fixture
def python() -> Callable[..., str]:
    """Runs a program in a new interpreter, and returns what it prints."""

    def run(program: str, *args: object, flags: tuple[str, ...] = ()) -> str:
        command = [sys.executable, *flags, "-c", textwrap.dedent(program), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
