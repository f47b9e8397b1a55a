"""Print pyarrow's schema for each file that it reads, as JSON of base64 IPC: print_schemas.py DIR..."""

import base64
import json
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

schemas: dict[str, str] = {}
for folder in sys.argv[1:]:
    for path in Path(folder).rglob("*.parquet"):
        try:
            schemas[str(path)] = base64.b64encode(pq.ParquetFile(path).schema_arrow.serialize()).decode()
        except (pa.ArrowException, OSError):
            continue
json.dump(schemas, sys.stdout)
