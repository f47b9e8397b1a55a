"""Dask DataFrames with a partition for each split."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.utils import parse_bytes

from ._scan import Scan, scan

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Options, Source

__all__ = ["read_parquet"]


def read_parquet(
    path: Source,
    columns: Iterable[str] | None = None,
    where: str | None = None,
    *,
    blocksize: int | str = "128 MiB",
    **options: Unpack[Options],
) -> dd.DataFrame:
    """Takes the arguments of chevron.scan, but for limit and offset.

    A partition holds about blocksize bytes of Parquet. Workers apply where, and read only the
    columns that the computation uses. Columns have Arrow types (pandas.ArrowDtype).
    """
    options["threads"] = options.get("threads") or 1  # Dask runs a task on each core
    source = scan(path, columns, where, **options)
    parts: list[Scan | None] = [*source.splits(parse_bytes(blocksize))]
    # Each partition would have a dictionary of its own, and pandas can compute little on views.
    schema = pa.schema(field.with_type(plain(field.type)) for field in pa.schema(source))
    read = PartitionReader(schema, source._selectors())
    return dd.from_map(read, parts or [None], meta=read(None), label="chevron-read-parquet", enforce_metadata=False)


def plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return kind.value_type
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


@dataclass(frozen=True, repr=False)
class PartitionReader:
    schema: pa.Schema
    selectors: dict[str, list[str]]

    def __call__(self, part: Scan | None, columns: list[str] | str | None = None) -> pd.DataFrame:
        """Dask pushes its projection down through a parameter that is named columns."""
        names = self.schema.names if columns is None else [columns] if isinstance(columns, str) else list(columns)
        schema = pa.schema(self.schema.field(name) for name in names)
        if part is None:
            table = schema.empty_table()
        else:
            selectors = [selector for name in names for selector in self.selectors[name]]
            table = part.replace(columns=selectors).to_arrow()
        if not names:
            return pd.DataFrame(index=pd.RangeIndex(table.num_rows))
        return table.select(names).cast(schema).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
