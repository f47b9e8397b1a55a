"""A scan as the DataFrame that pandas.read_parquet gives."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from ._options import quote

if TYPE_CHECKING:
    from ._scan import Scan


def to_pandas(scan: Scan, options: dict[str, Any]) -> pd.DataFrame:
    if scan._grouped:
        return scan.to_arrow().to_pandas(**{"ignore_metadata": True} | options)
    table = with_index(scan._resolved()).to_arrow()
    metadata = table.schema.metadata or {}
    if b"pandas" in metadata and scan._request.keys() & {"take", "order_by"}:
        table = table.replace_schema_metadata(metadata | {b"pandas": without_ranges(table.schema.pandas_metadata)})
    frame = table.to_pandas(**options)
    if b"PANDAS_ATTRS" in metadata:
        frame.attrs = json.loads(metadata[b"PANDAS_ATTRS"])
    return frame


def with_index(scan: Scan) -> Scan:
    """Adds the columns of the stored index, if columns= has left them out."""
    if "columns" not in scan._request:
        return scan
    schema = pa.schema(scan)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    for name in index:
        if isinstance(name, str) and name not in schema.names:
            wider = scan._with(columns=[*scan._request["columns"], quote(name, '"')])
            # Another tool may have dropped the column and kept the metadata.
            scan = wider if is_readable(wider) else scan
    return scan


def is_readable(scan: Scan) -> bool:
    try:
        scan._describe()
    except ValueError as error:
        if "unknown column" not in str(error):
            raise
        return False
    return True


def without_ranges(description: dict[str, Any]) -> str:
    """A stored RangeIndex labels rows by their places, so it does not fit rows in another order."""
    return json.dumps(description | {"index_columns": [name for name in description["index_columns"] if isinstance(name, str)]})
