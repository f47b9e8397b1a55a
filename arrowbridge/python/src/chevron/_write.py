"""Rows from any Arrow library, on their way into a file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, Protocol

from ._library import CAPSULE_NAMES, call_for_json, capsule_pointer, library
from ._options import encode, listed
from ._scan import Scan
from ._sources import Path, locate


class ArrowStream(Protocol):
    """A scan, a pyarrow table or reader, a pandas or Polars DataFrame, or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def write(
    data: ArrowStream,
    path: Path,
    *,
    compression: Literal["zstd", "snappy", "lz4", "gzip", "none"] | None = "zstd",
    row_group_rows: int | None = None,
    row_group_bytes: int | None = None,
    bloom_filters: str | Iterable[str] = (),
) -> None:
    """Writes a Parquet file, whole or not at all. bloom_filters names the columns that get one."""
    sizes = {"row_group_rows": row_group_rows, "row_group_bytes": row_group_bytes}
    codec = (compression or "none").lower()  # as pyarrow and pandas take it
    consume(data, {"write": {"path": output(path), "compression": codec, "bloom_filters": listed(bloom_filters), **sizes}})


def consume(data: ArrowStream, job: dict[str, Any]) -> Any:
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"the data is a scan, a table or a DataFrame, not {type(data).__name__}")
    if isinstance(data, Scan):  # the writer takes every type as it was read
        data = data.replace(stored_intervals=True)
    capsule = data.__arrow_c_stream__()
    return call_for_json(library().chevron_consume, encode(job), capsule_pointer(capsule, CAPSULE_NAMES["stream"]))


def output(path: Path) -> str:
    name = locate(path)
    if not name.startswith("/"):
        raise ValueError("the output is a local file's path, not a URL")
    return name
