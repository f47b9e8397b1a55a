"""Read Parquet into Arrow.

    trips = chevron.scan("trips.parquet", columns=["id", "fare"], where="fare > 20")
    trips.to_pandas()
    duckdb.from_arrow(trips.to_dataset())
    for batch in trips.shard(rank, ranks).batches(rows=4096, shuffle=epoch): ...

See also chevron.polars, chevron.dask and chevron.hybrid.
"""

import importlib
from types import ModuleType

from . import hybrid
from ._csr import CSR
from ._errors import CorruptError, Error, LimitError, UnsupportedError
from ._options import Dense, Options, Sparse
from ._scan import Column, Scan, scan
from ._sources import Source
from ._stream import Batch, Batches
from ._write import write

__all__ = [
    "CSR",
    "Batch",
    "Batches",
    "Column",
    "CorruptError",
    "Dense",
    "Error",
    "LimitError",
    "Options",
    "Scan",
    "Source",
    "Sparse",
    "UnsupportedError",
    "hybrid",
    "scan",
    "write",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("dask", "polars"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
