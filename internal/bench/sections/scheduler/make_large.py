"""Write two files of very large pages: make_large.py IMAGES STRINGS SCALE.

IMAGES has 1,100 images of 150 kB, as pyarrow writes them. STRINGS has 100,000 rows of four strings of 800
bytes, as DuckDB does. SCALE divides the rows.
"""

import sys

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def main() -> None:
    images, strings, scale = sys.argv[1], sys.argv[2], int(sys.argv[3])
    rng = np.random.default_rng(5)
    count = 1100 // scale
    pq.write_table(pa.table({"id": np.arange(count), "image": [rng.bytes(150_000) for _ in range(count)]}), images)
    columns = ", ".join(f"repeat(md5((i + {k})::VARCHAR), 25) AS s{k}" for k in range(4))
    duckdb.sql(f"SELECT {columns} FROM range({100_000 // scale}) t(i)").write_parquet(strings)


if __name__ == "__main__":
    main()
