"""A batch as NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from ._csr import CSR

WIDTH = b"chevron:width"  # the field metadata of a Sparse column


def to_numpy(batch: pa.RecordBatch) -> dict[str, Any]:
    return {field.name: convert(field, column) for field, column in zip(batch.schema, batch.columns, strict=True)}


def convert(field: pa.Field, column: pa.Array) -> Any:
    if field.metadata and WIDTH in field.metadata:
        return CSR(column.items.to_numpy(), column.keys.to_numpy(), column.offsets.to_numpy(), (len(column), int(field.metadata[WIDTH])))
    if isinstance(column, pa.FixedShapeTensorArray):
        return column.to_numpy_ndarray()
    return nested(field.name, column)


def nested(name: str, column: pa.Array) -> np.ndarray:
    """Gives a dimension to each level of lists."""
    kind = column.type
    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return column.to_numpy(zero_copy_only=False)
    if column.null_count:
        raise ValueError(f"the column {name!r} has a null list, so it is no matrix: leave it out with where='{name} IS NOT NULL'")
    if types.is_fixed_size_list(kind):
        width = kind.list_size
    else:
        lengths = np.diff(column.offsets.to_numpy())
        width = int(lengths[0]) if len(lengths) else 0
        if (others := lengths[lengths != width]).size:
            raise ValueError(
                f"the column {name!r} has lists of {width} and of {others[0]} values, so it is no matrix: use pyarrow.record_batch"
            )
    values = nested(name, column.flatten())
    return values.reshape(len(column), width, *values.shape[1:])
