"""The lazy, reusable scan."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import Error
from ._library import call_for_json, library
from ._options import Options, Source, encode, merge, paths_of
from ._stream import Batches, open_stream

if TYPE_CHECKING:
    import polars
    import pyarrow
    from typing_extensions import Unpack

SHOWN = 50  # columns in a repr


class Column(NamedTuple):
    """A column of a scan, with its Arrow type in words."""

    name: str
    type: str
    nullable: bool


def scan(path: Source, columns: Iterable[str] | None = None, where: str | None = None, **options: Unpack[Options]) -> Scan:
    """Describes a read of Parquet files, and reads nothing yet.

    path is a file, folder, glob or URL, or a list of them. columns holds selectors: "name",
    "driver.name" or "features[7]". where is a condition in SQL. Options lists the rest.
    """
    return Scan({"paths": paths_of(path)}).replace(columns=columns, where=where, **options)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Scan:
    """Rows that pyarrow, Polars and DuckDB can read, any number of times. Each read opens the files anew."""

    __module__ = "chevron"

    def __init__(self, request: Mapping[str, Any]) -> None:
        """Use chevron.scan."""
        self._request = request

    def replace(self, **changes: Any) -> Scan:
        """Returns a scan with other columns, where or options. None restores a default."""
        return Scan(merge(self._request, changes))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Opens a new stream. The protocol lets it ignore requested_schema, and leave a cast to the consumer."""
        return open_stream(encode(self._request)).capsule

    def __arrow_c_schema__(self) -> object:
        return self.batches().__arrow_c_schema__()

    def batches(self) -> Batches:
        """Starts reading, for a caller that wants the batches one by one, or the statistics."""
        return Batches(encode(self._request))

    def splits(self, target_bytes: int = 128 << 20) -> list[Scan]:
        """Cuts the scan into parts, in order, at row groups. A part can be pickled and read elsewhere."""
        cut = call_for_json(library().chevron_splits, encode(self._request), target_bytes)
        return [Scan({**self._request, **cut["common"], **part}) for part in cut["parts"]]

    def to_arrow(self) -> pyarrow.Table:
        """Reads all the rows. Unlike pyarrow.table(scan), it raises Chevron's exceptions in mid-scan too."""
        import pyarrow

        with self.batches() as batches:
            return pyarrow.Table.from_batches(map(pyarrow.record_batch, batches), pyarrow.schema(batches))

    def to_polars(self) -> polars.LazyFrame:
        """Returns a Polars query, which pushes its columns, filter and row limit down to this scan."""
        from .polars import lazy

        return lazy(self)

    @property
    def schema(self) -> list[Column]:
        """The columns. pyarrow.schema(scan) gives them as Arrow fields."""
        return [Column(c["name"], c["type"], c["nullable"]) for c in self._describe()["columns"]]

    def _describe(self) -> Any:
        return call_for_json(library().chevron_describe, encode(self._request))

    def _selectors(self) -> dict[str, list[str]]:
        """Maps each column to the selectors that make it."""
        return {column["name"]: column["selectors"] for column in self._describe()["columns"]}

    def _summary(self) -> tuple[str, list[tuple[str, str]]]:
        try:
            description = self._describe()
        except (Error, OSError, TypeError, ValueError) as error:
            return printable(f"chevron.Scan that cannot be read: {error}"), []
        paths, columns = description["paths"], description["columns"]
        title = f"chevron.Scan of {paths[0]}" + (f" and {len(paths) - 1} more" if paths[1:] else "")
        title += "".join(f" {name} {self._request[name]}" for name in ("where", "limit", "offset") if name in self._request)
        rows = [
            (printable(c["name"]), printable(c["type"]) + ("" if c["nullable"] else " not null")) for c in columns[:SHOWN]
        ]
        return printable(title), rows + ([("…", f"{len(columns) - SHOWN} more columns")] if columns[SHOWN:] else [])

    def __repr__(self) -> str:
        title, rows = self._summary()
        return "\n".join([title, *(f"  {name}: {kind}" for name, kind in rows)])

    def _repr_html_(self) -> str:
        title, rows = self._summary()
        cells = "".join(f"<tr><td>{html.escape(name)}</td><td>{html.escape(kind)}</td></tr>" for name, kind in rows)
        return f"<p>{html.escape(title)}</p><table><tr><th>column</th><th>type</th></tr>{cells}</table>"
