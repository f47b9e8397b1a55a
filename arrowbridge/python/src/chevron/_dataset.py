"""A scan as a pyarrow dataset."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.fs

from . import _duckdb
from ._expression import AND, Call, Node, build, conjuncts, fields, parse
from ._where import Untranslatable, translate

if TYPE_CHECKING:
    from ._scan import Scan


class Table:
    """A scan with the schema that it had at first, read for one query at a time."""

    def __init__(self, scan: Scan) -> None:
        # A filter on 16-bit floats must know that they are, so they widen here.
        self.scan = scan._resolved().replace(float16_as_float32=None, string_views=None, stored_decimals=None)
        self.stored = pa.schema(self.scan)
        self.schema = pa.schema(map(_duckdb.presented, self.stored), self.stored.metadata)
        self.selectors = self.scan._selectors()
        self.filterable = self.scan._filterable(self.schema.names)

    def push(self, tree: Node | None) -> tuple[list[str], list[Node]]:
        """Splits a filter into the conditions that the scan takes, and the rest."""
        pushed, rest = [], []
        for part in [] if tree is None else conjuncts(tree):
            try:
                if not all(field.path[0] in self.filterable for field in fields(part)) or not self.filterable:
                    raise Untranslatable
                pushed.append(translate(part, self.stored))
            except Untranslatable:
                rest.append(part)
        return pushed, rest

    def read(self, names: list[str], conditions: list[str]) -> pa.RecordBatchReader:
        """Returns exactly these columns. Unless the scan has others too, no batch passes through Python."""
        schema = pa.schema([self.schema.field(name) for name in names], self.schema.metadata)
        rows = pa.RecordBatchReader.from_stream(self.scan._select(names, self.selectors)._filter(conditions))
        if rows.schema.names != names:
            rows = project(rows, names, None)
        # Besides the types that DuckDB needs, fewer files may merge to a narrower type, and fewer pages prove more lists.
        return rows if rows.schema.types == schema.types else rows.cast(schema)

    def with_fields(self, names: list[str], parts: list[Node]) -> list[str]:
        tested = [field.path[0] for part in parts for field in fields(part)]
        return list(dict.fromkeys([*names, *(name for name in tested if name in self.selectors)]))


def project(rows: pa.RecordBatchReader, names: list[str], keep: pc.Expression | None) -> pa.RecordBatchReader:
    def batches() -> Iterator[pa.RecordBatch]:
        for batch in rows:
            table = pa.Table.from_batches([batch])
            yield from (table if keep is None else table.filter(keep)).select(names).to_batches()

    return pa.RecordBatchReader.from_batches(pa.schema([rows.schema.field(name) for name in names]), batches())


class DuckDBScanner:
    """All that DuckDB uses of a scanner. A real one would put a query plan and its threads in the way."""

    def __init__(self, dataset: Dataset, columns: list[str] | None = None, filter: pc.Expression | None = None) -> None:
        self.dataset, self.columns, self.filter = dataset, columns or dataset.schema.names, filter

    def to_reader(self) -> pa.RecordBatchReader:
        table, tree = self.dataset._table, None
        if self.filter is not None:
            if (tree := parse(self.filter)) is None:
                raise ValueError(f"this pyarrow does not show the parts of DuckDB's filter, {self.filter}")
            tree = _duckdb.restate(tree, table.schema, self.columns)
        if self.dataset._filter is not None:
            return self.dataset._scanner(self.columns, None if tree is None else build(tree)).to_reader()
        pushed, rest = table.push(tree)
        rows = table.read(table.with_fields(self.columns, rest), pushed)
        return project(rows, self.columns, build(Call(AND, rest))) if rest else rows


class ScannerMethod:
    """Tells DuckDB, which finds scanner on a dataset's class, from Python code, which finds it on the dataset."""

    def __get__(self, dataset: Dataset | None, owner: type) -> Callable[..., Any]:
        return DuckDBScanner if dataset is None else dataset._scanner


class Dataset(ds.FileSystemDataset):
    """Sends the columns and the filter of each scanner down to a scan.

    Joins, sorts and Scanner.from_dataset call no Python method, and go straight to the C++ dataset beneath.
    That one has a single Arrow file, which is made in memory from the whole scan whenever it is opened.
    """

    scanner = ScannerMethod()

    def __init__(self, source: Scan | Table, filter: pc.Expression | None = None) -> None:
        self._table = source if isinstance(source, Table) else Table(source)
        self._filter = filter
        files = pyarrow.fs.PyFileSystem(WholeScan(functools.partial(scanner, self._table, None, filter)))
        super().__init__([ds.IpcFileFormat().make_fragment("scan", files)], self._table.schema, ds.IpcFileFormat(), files)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self._table, self._filter)

    def filter(self, expression: pc.Expression) -> Dataset:
        if not isinstance(expression, pc.Expression):
            raise TypeError(f"filter takes a pyarrow expression, not {type(expression).__name__}")
        return Dataset(self._table, both(self._filter, expression))

    def _scanner(self, columns: Any = None, filter: pc.Expression | None = None, *more: Any, **options: Any) -> ds.Scanner:
        if more:
            raise TypeError("give a scanner's other options by name")
        return scanner(self._table, columns, both(self._filter, filter), **options)


def both(one: pc.Expression | None, other: pc.Expression | None) -> pc.Expression | None:
    return other if one is None else one if other is None else one & other


def scanner(table: Table, columns: Any, keep: pc.Expression | None, **options: Any) -> ds.Scanner:
    """Returns a scanner with pyarrow's own rules. It can be read once."""
    if keep is not None and not isinstance(keep, pc.Expression):
        raise TypeError(f"filter takes a pyarrow expression, not {type(keep).__name__}")
    tree = None if keep is None else parse(keep)
    pushed, rest = table.push(tree)
    understood = keep is None or tree is not None
    if understood and not rest:
        keep = None
    elif understood:  # the whole filter runs again
        rest = [tree]
    named = isinstance(columns, list | tuple) and all(name in table.selectors for name in columns)
    names = table.with_fields(list(columns), rest) if named and understood else table.schema.names
    return ds.Scanner.from_batches(table.read(names, pushed), columns=columns, filter=keep, **options)


class WholeScan(pyarrow.fs.FileSystemHandler):
    """A file system with one file, which has the rows of a scanner."""

    def __init__(self, scanner: Callable[[], ds.Scanner]) -> None:
        self.scanner = scanner

    def get_type_name(self) -> str:
        return "chevron"

    def normalize_path(self, path: str) -> str:
        return path

    def open_input_file(self, path: str) -> pa.NativeFile:
        rows, file = self.scanner().to_table(), pa.BufferOutputStream()
        with pa.ipc.new_file(file, rows.schema, options=pa.ipc.IpcWriteOptions(unify_dictionaries=True)) as writer:
            writer.write_table(rows)
        return pa.BufferReader(file.getvalue())

    def refuse(self, *_: object) -> Any:
        raise NotImplementedError("the dataset of a scan has no files of its own")

    open_input_stream = get_file_info = get_file_info_selector = open_output_stream = open_append_stream = refuse
    create_dir = delete_dir = delete_dir_contents = delete_root_dir_contents = delete_file = move = copy_file = refuse
