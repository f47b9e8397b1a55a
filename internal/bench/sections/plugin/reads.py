"""Reads a table for each line of JSON on standard input, and prints its number of rows."""

import json
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

FOLDERS = Path(__file__).resolve().parents
sys.path[:0] = [str(FOLDERS[2]), str(FOLDERS[4] / "arrowbridge" / "python" / "src")]

from peers import predicate  # noqa: E402

import chevron  # noqa: E402


def read(request: dict[str, Any]) -> pa.Table:
    if request["reader"] == "chevron":
        return pa.table(chevron.scan(request["path"], request["columns"], request["filter"]))
    keep = predicate({"where": request["where"] or []}, ds.field)
    return pq.read_table(request["path"], columns=request["columns"], filters=keep)


for line in sys.stdin:
    print(read(json.loads(line)).num_rows, flush=True)
