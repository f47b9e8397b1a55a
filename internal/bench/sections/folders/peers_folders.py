"""Write a folder of small files and a list of ids, then time the peers on it: peers_folders.py FOLDER FILES IDS RUNS."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

FILE_ROWS = 1000


def report(reader: str, runs: int, read: Callable[[], int]) -> None:
    rows, times = read(), []
    for _ in range(runs):
        start = time.perf_counter()
        read()
        times.append(1000 * (time.perf_counter() - start))
    print(json.dumps({"Reader": reader, "Rows": rows, "Ms": statistics.median(times)}))


def main() -> None:
    folder, (files, wanted, runs) = Path(sys.argv[1]), map(int, sys.argv[2:])
    random = np.random.default_rng(1)
    ids = random.choice(files * FILE_ROWS, wanted, replace=False).tolist()
    folder.with_suffix(".json").write_text(json.dumps(ids))
    folder.mkdir(exist_ok=True)
    for i, part in enumerate(random.permutation(files * FILE_ROWS).reshape(files, -1)):
        if not (path := folder / f"{i:05}.parquet").exists():
            pq.write_table(pa.table({"id": part, "price": part / 7, "name": [f"item {n}" for n in part]}), path)
    report("pyarrow", runs, lambda: ds.dataset(folder).to_table(filter=ds.field("id").isin(ids)).num_rows)
    report("polars", runs, lambda: pl.scan_parquet(folder).filter(pl.col("id").is_in(ids)).collect().height)


if __name__ == "__main__":
    main()
