"""Write lists of every length with each peer: write_lists.py FOLDER LAST.

WRITER-FIRST.parquet has a column for each of 64 lengths from FIRST, which is 1, 65, and so on up to LAST.
The i-th value of a column is i % 1000.
"""

import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def lists(length: int, rows: int) -> pa.Array:
    values = (np.arange(length * rows) % 1000).astype(np.float32)
    return pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * length, values)


def main(folder: Path, last: int) -> None:
    for first in range(1, last + 1, 64):
        table = pa.table({str(n): lists(n, 700 if first == 1 else 9) for n in range(first, first + 64)})
        for version in ("1", "2"):
            path = folder / f"pyarrow_v{version}-{first}.parquet"
            pq.write_table(table, path, data_page_version=f"{version}.0", data_page_size=16384, use_dictionary=False)
        duckdb.from_arrow(table).write_parquet(str(folder / f"duckdb-{first}.parquet"))
        pl.DataFrame(table).write_parquet(folder / f"polars-{first}.parquet", compression="snappy", data_page_size=16384)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
