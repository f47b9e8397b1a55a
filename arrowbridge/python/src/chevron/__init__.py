"""Read Parquet into Arrow.

    trips = chevron.scan("trips.parquet", columns=["id", "fare"], where="fare > 20")
    pyarrow.table(trips)
    polars.DataFrame(trips)
    duckdb.sql("SELECT avg(fare) FROM trips")

See also chevron.polars.scan_parquet and chevron.dask.read_parquet.
"""

import importlib
from types import ModuleType

from ._errors import CorruptError, Error, ForkError, LimitError, UnsupportedError
from ._options import Options, Source
from ._scan import Column, Scan, scan
from ._stream import Batch, Batches

__all__ = [
    "Batch",
    "Batches",
    "Column",
    "CorruptError",
    "Error",
    "ForkError",
    "LimitError",
    "Options",
    "Scan",
    "Source",
    "UnsupportedError",
    "scan",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("dask", "polars"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
