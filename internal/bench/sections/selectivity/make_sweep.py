"""Write the selectivity sweep's file with pyarrow's defaults: make_sweep.py FILE ROWS.

`scattered` and `clustered` both hold numbers from 0 up to 100,000, so `< n` keeps n in 100,000 rows.
`clustered` repeats each number in a run, and its runs are shuffled. `sorted` ascends.
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

STEPS = 100_000


def main() -> None:
    path, rows = sys.argv[1], int(sys.argv[2])
    rng = np.random.default_rng(4)
    ascending = np.arange(rows, dtype=np.int64) * STEPS // rows
    runs = ascending.reshape(-1, 1000)
    users = pa.array(rng.integers(0, 1 << 40, rows)).cast(pa.string())
    offsets = np.concatenate([[0], rng.integers(0, 4, rows).cumsum()]).astype(np.int32)
    table = pa.table(
        {
            "scattered": rng.permutation(ascending),
            "clustered": rng.permutation(runs).ravel(),
            "sorted": ascending,
            "price": pa.array(rng.random(rows), mask=rng.random(rows) < 0.1),
            "host": pa.array([f"host-{i}" for i in range(200)]).take(rng.integers(0, 200, rows)),
            "user": users,
            "tags": pa.ListArray.from_arrays(offsets, rng.integers(0, 1000, offsets[-1], dtype=np.int32)),
        }
    )
    pq.write_table(table, path)


if __name__ == "__main__":
    main()
