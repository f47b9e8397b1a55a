"""Write what a server finds hard, unless it is there: make_served.py DIR.

images.parquet and texts.parquet have the very large pages that pyarrow and DuckDB make at their defaults.
500/ and 5000/ hold that many small files in Hive partitions.
"""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TEXTS = "SELECT {} FROM range(100000) t(i)".format(
    ", ".join(f"repeat(md5((4 * i + {k})::VARCHAR), 25) AS s{k}" for k in range(4))
)


def main() -> None:
    folder = Path(sys.argv[1])
    if folder.exists():
        return
    unfinished = folder.with_suffix(".tmp")
    unfinished.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(1)
    images = pa.table({"id": range(1100), "image": [random.bytes(150_000) for _ in range(1100)]})
    pq.write_table(images, unfinished / "images.parquet")
    duckdb.sql(TEXTS).write_parquet(str(unfinished / "texts.parquet"))
    for count in 500, 5000:
        for i in range(count):
            part = unfinished / str(count) / f"day={i // 10}"
            part.mkdir(parents=True, exist_ok=True)
            rows = pa.table({"id": np.arange(100) + 100 * i, "amount": random.random(100)})
            pq.write_table(rows, part / f"{i % 10}.parquet")
    unfinished.rename(folder)


if __name__ == "__main__":
    main()
