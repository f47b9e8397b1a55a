"""Print the column v of each IPC file in a folder, as pyarrow, Polars and DuckDB read it: read_ipc.py DIR."""

import json
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa

for path in sorted(Path(sys.argv[1]).iterdir()):
    stream = path.suffix == ".arrows"
    table = (pa.ipc.open_stream if stream else pa.ipc.open_file)(path).read_all()
    table.validate(full=True)
    frame = pl.read_ipc_stream(path) if stream else pl.read_ipc(path)
    print(json.dumps(table["v"].to_pylist()))
    print(json.dumps(frame["v"].to_list()))
    print(json.dumps([row[0] for row in duckdb.from_arrow(table).fetchall()]))
