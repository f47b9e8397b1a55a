"""Read a hybrid file as docs/internals/hybrid-format.md says, and compare it: read_hybrid.py HYBRID PLAIN."""

import base64
import io
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

Key = int | str


def number(data: io.BytesIO) -> int:
    value = shift = 0
    while (byte := data.read(1)[0]) & 128:
        value, shift = value | (byte & 127) << shift, shift + 7
    return value | byte << shift


def read_key(data: io.BytesIO, is_text: bool) -> Key:
    value = number(data)
    return data.read(value).decode() if is_text else value >> 1 ^ -(value & 1)


def bit(stream: bytes, index: int) -> bool:
    return index < 8 * len(stream) and bool(stream[index // 8] >> index % 8 & 1)


def unfold(stored: dict[str, Any], groups: list[list[Key]], rows: int) -> list[Any]:
    presence, *streams = stored.values()
    maps: list[Any] = [[] if presence is None or bit(presence, row) else None for row in range(rows)]
    live = [entries for entries in maps if entries is not None]
    for keys, group in zip(groups, streams, strict=True):
        if group is not None:
            values, bits = iter(group["values"]), io.BytesIO(group["bits"])
            key_presence, in_map = bits.read(number(bits)), bits.read()
            for place, key in enumerate(key for slot, key in enumerate(keys) if bit(key_presence, slot)):
                for row, entries in enumerate(live):
                    if bit(in_map, place * len(live) + row):
                        entries.append((key, next(values)))
    return [entries and sorted(entries) for entries in maps]


def logical_rows(path: str, stored: pa.Table) -> Iterator[dict[str, Any]]:
    data = io.BytesIO(base64.b64decode(pq.read_metadata(path).metadata[b"chevron.hybrid"]))
    assert number(data) == 2
    schema = pq.read_schema(io.BytesIO(data.read(number(data))))
    maps: dict[int, list[list[Key]]] = {}
    for _ in range(number(data)):
        column, configured = number(data), number(data)
        is_text = not pa.types.is_integer(schema.field(column).type.key_type)
        maps[column] = [[read_key(data, is_text) for _ in range(number(data))] for _ in range(configured + 1)]
    remaining = iter(stored.to_pylist())
    for _ in range(number(data)):
        count, rows = number(data), number(data)
        for _ in range(count):
            batch = list(itertools.islice(remaining, rows))
            unfolded = {schema.names[i]: unfold(batch[0][schema.names[i]], groups, rows) for i, groups in maps.items()}
            yield from (row | {name: column[i] for name, column in unfolded.items()} for i, row in enumerate(batch))
    assert next(remaining, None) is None


def main() -> None:
    hybrid, plain = sys.argv[1:]
    want = pq.read_table(plain)
    tables = (
        pq.read_table(hybrid, page_checksum_verification=True),
        duckdb.read_parquet(hybrid).to_arrow_table(),
        pl.read_parquet(hybrid).to_arrow(),
    )
    for stored in tables:
        assert list(logical_rows(hybrid, stored)) == want.to_pylist()
    for field in want.schema:
        if not pa.types.is_map(field.type):
            assert tables[0].schema.field(field.name).type == field.type
            value = want[field.name][7].as_py()
            rows = want[field.name].to_pylist().count(value)
            assert pq.read_table(hybrid, columns=[field.name], filters=[(field.name, "=", value)]).num_rows == rows
            assert duckdb.execute(f'SELECT count(*) FROM read_parquet(?) WHERE "{field.name}" = ?', [hybrid, value]).fetchone() == (rows,)
            assert pl.scan_parquet(hybrid).filter(pl.col(field.name) == value).select(pl.len()).collect().item() == rows


if __name__ == "__main__":
    main()
