"""A lazy source for Polars."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import polars as pl
from polars.io.plugins import register_io_source

from ._predicate import translate
from ._scan import Scan, scan

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Options, Source

__all__ = ["lazy", "scan_parquet"]


def scan_parquet(
    path: Source, columns: Iterable[str] | None = None, where: str | None = None, **options: Unpack[Options]
) -> pl.LazyFrame:
    """Takes the arguments of chevron.scan, and returns a Polars query."""
    return lazy(scan(path, columns, where, **options))


def lazy(source: Scan) -> pl.LazyFrame:
    """Returns a query that pushes its columns, filter and row limit down to the scan."""
    request = source._request
    source = source.replace(stored_decimals=None)  # Polars reads wrong values from narrow decimals
    schema = pl.Schema(source)
    selectors = source._selectors()
    if not request["paths"][0].lower().startswith("grpc"):  # views are Polars' own layout, but Flight has none
        source = source.replace(string_views=request.get("string_views", True))

    def frames(
        names: list[str] | None, predicate: pl.Expr | None, n_rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = schema.names() if names is None else names
        needed = {name: schema[name] for name in [*wanted, *(predicate.meta.root_names() if predicate is not None else [])]}
        narrowed = source.replace(columns=[selector for name in needed for selector in selectors[name]])

        # Polars' row limit comes before its predicate, as the scan's own limit and offset do.
        # Chevron filters before it counts, so under any of them the predicate stays here.
        if n_rows is not None:
            narrowed = narrowed.replace(limit=min(n_rows, request.get("limit", n_rows)))
        elif predicate is not None and not request.keys() & {"limit", "offset"} and (pushed := translate(predicate, schema)):
            narrowed = narrowed.replace(where=f"({request['where']}) AND {pushed}" if request.get("where") else pushed)

        with narrowed.batches() as batches:
            for batch in batches:
                frame = pl.DataFrame(batch)
                if request.get("fixed_lists"):  # fewer pages may prove more lists
                    frame = frame.cast(needed)  # type: ignore[arg-type]
                # Polars does not apply the predicate again, and only a part of it may have gone down.
                yield (frame if predicate is None else frame.filter(predicate))[wanted]

    return register_io_source(frames, schema=schema, validate_schema=True)
