"""Write a Parquet file of about 10 KB, with pyarrow's defaults: make_tiny.py FILE."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 250

if __name__ == "__main__":
    rng = np.random.default_rng(1)
    table = pa.table({
        "id": np.arange(ROWS),
        "seen": pa.array(1_760_000_000_000 + np.cumsum(rng.integers(0, 10**6, ROWS)), pa.timestamp("ms")),
        "score": pa.array(rng.random(ROWS), mask=rng.random(ROWS) < 0.1),
        "city": rng.choice(["Oslo", "Lima", "Accra", "Hanoi"], ROWS),
        "user": [f"user-{n:08x}" for n in rng.integers(0, 1 << 32, ROWS)],
    })
    pq.write_table(table, sys.argv[1])
