"""A scan as the DataFrame that pandas.read_parquet gives."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from ._errors import UnsupportedError
from ._options import quote

if TYPE_CHECKING:
    from ._scan import Scan


def to_pandas(scan: Scan, options: dict[str, Any]) -> pd.DataFrame:
    if scan._grouped:
        return scan.to_arrow().to_pandas(**{"ignore_metadata": True} | options)
    table = without_placeholders(read(with_index(scan._resolved())))
    if "columns" not in scan._request:
        table = without_stray_index(table)
    metadata = table.schema.metadata or {}
    if b"pandas" in metadata and scan._request.keys() & {"take", "order_by"}:
        table = table.replace_schema_metadata(metadata | {b"pandas": without_ranges(table.schema.pandas_metadata)})
    frame = table.to_pandas(**options)
    if b"PANDAS_ATTRS" in metadata:
        frame.attrs = json.loads(metadata[b"PANDAS_ATTRS"])
    return frame


def read(scan: Scan) -> pa.Table:
    """pandas has INT96 timestamps in nanoseconds. Where they would wrap around, the file's own unit stands."""
    if scan._remote or scan._request.keys() & {"int96_unit", "schema"}:
        return scan.to_arrow()
    try:
        return scan.replace(int96_unit="ns").to_arrow()
    except UnsupportedError:
        return scan.to_arrow()


def without_placeholders(table: pa.Table) -> pa.Table:
    """A batch of nulls from pages with no dictionary has one empty entry, which would become a category."""
    for i, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if pa.types.is_dictionary(field.type) and column.null_count:
            chunks = [pa.nulls(len(chunk), field.type) if is_placeholder(chunk) else chunk for chunk in column.chunks]
            table = table.set_column(i, field, pa.chunked_array(chunks, field.type))
    return table


def is_placeholder(chunk: pa.DictionaryArray) -> bool:
    return bool(chunk.null_count == len(chunk) and len(chunk.dictionary) == 1 and not chunk.dictionary[0].as_py())


def without_stray_index(table: pa.Table) -> pa.Table:
    """Drops an unnamed index that only later files of a folder have stored."""
    description = table.schema.pandas_metadata or {}
    unnamed = [column.get("field_name") for column in description.get("columns", []) if column.get("name") is None]
    stray = [name for name in unnamed if name in table.schema.names and name not in description["index_columns"]]
    return table.drop_columns([name for name in stray if name.startswith("__index_level_")]) if stray else table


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
