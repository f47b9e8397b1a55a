"""Times Chevron inside DuckDB, Polars, pandas and a training loop: jobs.py DIR RUNS JOB WORKLOADS.

WORKLOADS is JSON. It prints an object a line, with the median milliseconds of the library by itself and with
Chevron. Each run opens the file anew. The two take turns, and their results must agree.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

FOLDERS = Path(__file__).resolve().parents
sys.path[:0] = [str(FOLDERS[2]), str(FOLDERS[4] / "arrowbridge" / "python" / "src")]

import make_features  # noqa: E402
from peers import BATCH_ROWS, Workload, literal, predicate  # noqa: E402

import chevron  # noqa: E402

TPCH = {
    "TPC-H Q1": """
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM source WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY ALL""",
    "TPC-H Q6": """
        SELECT sum(l_extendedprice * l_discount) FROM source
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
}
KEYS, FEED_ROWS = 200, 4096


class Pair(NamedTuple):
    """Each function returns a number that stands for its result."""

    name: str
    own: Callable[[], float]
    chevron: Callable[[], float]


def in_duckdb(name: str, path: Path, query: str, values: list[Any], drain: Callable[[Any], float]) -> Pair:
    connection = duckdb.connect()

    def through_chevron() -> float:
        connection.register("source", chevron.scan(path).to_dataset())
        return drain(connection.execute(query, values))

    return Pair(name, lambda: drain(connection.execute(query.replace("FROM source", f"FROM '{path}'"), values)), through_chevron)


def duckdb_jobs(folder: Path, workloads: list[Workload]) -> Iterator[Pair]:
    for name, query in TPCH.items():
        yield in_duckdb(name, folder / "lineitem.parquet", query, [], lambda result: sum(row[-1] for row in result.fetchall()))
    for workload in workloads:
        terms = workload["where"]
        where = " AND ".join(f"{name} {op} ?" for name, op, _ in terms) or "true"
        query = f"SELECT {', '.join(workload['columns'] or ['*'])} FROM source WHERE {where}"
        values = [literal(value) for _, _, value in terms]
        yield in_duckdb(workload["name"], workload["path"], query, values, lambda result: sum(map(len, result.to_arrow_reader(BATCH_ROWS))))


def in_polars(workload: Workload) -> Pair:
    def run(frame: pl.LazyFrame) -> float:
        keep = predicate(workload, pl.col)
        return (frame if keep is None else frame.filter(keep)).select(workload["columns"] or pl.all()).collect().height

    path = workload["path"]
    return Pair(workload["name"], lambda: run(pl.scan_parquet(path)), lambda: run(chevron.scan(path).to_polars()))


def in_pandas(workload: Workload) -> Pair:
    path, columns = workload["path"], workload["columns"]
    filters = [(name, op, literal(value)) for name, op, value in workload["where"]] or None
    return Pair(
        workload["name"],
        lambda: pd.read_parquet(path, columns=columns, filters=filters).size,
        lambda: chevron.scan(path, columns, filters).to_pandas().size,
    )


def training_jobs(folder: Path, _: list[Workload]) -> Iterator[Pair]:
    """The map of 2,000 keys that the hybrid benchmark has, packed with groups advised from other requests."""
    plain, packed = folder / "feed.parquet", folder / "feed-packed.parquet"
    rng, shape = np.random.default_rng(1), make_features.Shape("feed", 2000, 1024)
    names = pa.array(np.sort(rng.choice(1_000_000, shape.keys, replace=False)).astype(np.int32))
    family = rng.integers(shape.keys // 15, size=shape.keys)
    log = [json.loads(line) for line in make_features.requests(rng, names, family)]
    advised, held_back = log[: make_features.REQUESTS], log[make_features.REQUESTS :]
    family_of = dict(zip(names.to_pylist(), family, strict=True))
    keys = sorted(next(request["keys"] for request in held_back if len(request["keys"]) >= KEYS), key=family_of.__getitem__)[:KEYS]
    if not packed.exists():
        pq.write_table(make_features.table(rng, shape, names, family), plain, row_group_size=shape.batch_rows, compression="zstd")
        groups = chevron.hybrid.advise(chevron.scan(plain), "features", advised).groups
        chevron.hybrid.pack(chevron.scan(plain), packed, {"features": groups})

    def by_pyarrow() -> float:
        total, wanted = 0.0, pa.array(keys, pa.int32())
        for batch in pq.ParquetFile(plain).iter_batches(FEED_ROWS, columns=["label", "features"]):
            maps = batch["features"]
            columns = pc.index_in(maps.keys, wanted)
            entries = np.flatnonzero(columns.is_valid().to_numpy(zero_copy_only=False))
            rows = np.searchsorted(maps.offsets.to_numpy(), entries, side="right") - 1
            matrix = np.zeros((len(batch), KEYS), np.float32)
            matrix[rows, columns.drop_null().to_numpy()] = maps.items.to_numpy()[entries]
            total += float(matrix[:, ::50].sum(dtype=float))
        return total

    def by_chevron(path: Path) -> float:
        batches = chevron.scan(path, ["label", chevron.Dense("features", keys)]).batches(rows=FEED_ROWS)
        return sum(float(batch.to_numpy()["features"][:, ::50].sum(dtype=float)) for batch in batches)

    yield Pair("from a hybrid file", by_pyarrow, lambda: by_chevron(packed))
    yield Pair("from the plain map", by_pyarrow, lambda: by_chevron(plain))


JOBS: dict[str, Callable[[Path, list[Workload]], Iterator[Pair]]] = {
    "duckdb": duckdb_jobs,
    "polars": lambda _, workloads: map(in_polars, workloads),
    "pandas": lambda _, workloads: map(in_pandas, workloads),
    "training": training_jobs,
}


def measure(pair: Pair, runs: int) -> dict[str, Any]:
    if not math.isclose(own := pair.own(), ours := pair.chevron(), rel_tol=1e-9):
        raise SystemExit(f"{pair.name}: the result is {own}, and {ours} through Chevron")
    times: dict[str, list[float]] = {"own": [], "chevron": []}
    for _ in range(runs):
        for side, taken in times.items():
            start = time.perf_counter()
            getattr(pair, side)()
            taken.append(1000 * (time.perf_counter() - start))
    return {"name": pair.name} | {side: statistics.median(taken) for side, taken in times.items()}


if __name__ == "__main__":
    for pair in JOBS[sys.argv[3]](Path(sys.argv[1]), json.loads(sys.argv[4])):
        print(json.dumps(measure(pair, int(sys.argv[2]))), flush=True)
