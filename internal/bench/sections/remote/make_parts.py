"""Write small files, unless they are there: make_parts.py DIR COUNT.

DIR/COUNT holds that many files of 1,000 rows in Hive partitions, and DIR/small.parquet is one of 6 MB.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def rows(count: int, seed: int) -> pa.Table:
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "id": np.arange(count) + seed * count,
            "amount": random.random(count),
            "quantity": random.integers(0, 50, count, dtype=np.int32),
            "customer": [f"customer-{n}" for n in random.integers(0, 5000, count)],
        }
    )


def main() -> None:
    count = int(sys.argv[2])
    folder = Path(sys.argv[1], str(count))
    if folder.exists():
        return
    unfinished = folder.with_suffix(".tmp")
    for i in range(count):
        part = unfinished / f"day={i // 10}" / f"shop={i % 10}"
        part.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows(1000, i), part / "part-0.parquet")
    pq.write_table(rows(400_000, 0), folder.with_name("small.parquet"))
    unfinished.rename(folder)


if __name__ == "__main__":
    main()
