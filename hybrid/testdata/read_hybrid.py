"""Read a hybrid file as docs/hybrid-format.md says, and compare it: read_hybrid.py HYBRID PLAIN."""

import base64
import io
import sys
from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

Key = int | str


def number(data: io.BytesIO) -> int:
    value = shift = 0
    while (byte := data.read(1)[0]) & 128:
        value, shift = value | (byte & 127) << shift, shift + 7
    return value | byte << shift


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def read_key(data: io.BytesIO, is_text: bool) -> Key:
    value = number(data)
    return data.read(value).decode() if is_text else value >> 1 ^ -(value & 1)


def key_bytes(keys: list[Key]) -> bytes:
    return b"".join(
        varint(len(key.encode())) + key.encode() if isinstance(key, str) else varint(key << 1 ^ key >> 63) for key in keys
    )


def layout_id(maps: dict[int, list[list[Key]]], default_keys: list[int]) -> int:
    result = 0
    for (column, groups), seen in zip(maps.items(), default_keys, strict=True):
        data = varint(column) + varint(len(groups) - 1)
        data += b"".join(varint(len(keys)) + key_bytes(keys) for keys in groups[:-1]) + key_bytes(groups[-1][:seen])
        state = 0xCBF29CE484222325
        for byte in data:
            state = (state ^ byte) * 0x100000001B3 % 2**64
        result ^= state
    return result


def bit(stream: bytes, index: int) -> bool:
    return index < 8 * len(stream) and bool(stream[index // 8] >> index % 8 & 1)


def unfold(stored: dict[str, Any], groups: list[list[Key]], rows: int) -> list[Any]:
    presence, *streams = stored.values()
    maps: list[Any] = [[] if presence is None or bit(presence, row) else None for row in range(rows)]
    live = [entries for entries in maps if entries is not None]
    for keys, group in zip(groups, streams, strict=True):
        if group is not None:
            values = iter(group["values"])
            for place, key in enumerate(key for slot, key in enumerate(keys) if bit(group["key_presence"], slot)):
                for row, entries in enumerate(live):
                    if bit(group["in_map"], place * len(live) + row):
                        entries.append((key, next(values)))
    return [entries and sorted(entries) for entries in maps]


def logical_rows(path: str, stored: pa.Table) -> Iterator[dict[str, Any]]:
    data = io.BytesIO(base64.b64decode(pq.read_metadata(path).metadata[b"chevron.hybrid"]))
    assert number(data) == 1
    schema = pq.read_schema(io.BytesIO(data.read(number(data))))
    maps: dict[int, list[list[Key]]] = {}
    for _ in range(number(data)):
        column, configured = number(data), number(data)
        is_text = not pa.types.is_integer(schema.field(column).type.key_type)
        maps[column] = [[read_key(data, is_text) for _ in range(number(data))] for _ in range(configured + 1)]
    batches = iter(stored.to_pylist())
    for _ in range(number(data)):
        count, rows, default_keys = number(data), number(data), [number(data) for _ in maps]
        for _ in range(count):
            num_rows, stored_id, *columns = next(batches).values()
            assert (num_rows, stored_id % 2**64) == (rows, layout_id(maps, default_keys))
            columns = [unfold(values, maps[i], rows) if i in maps else values for i, values in enumerate(columns)]
            yield from (dict(zip(schema.names, row, strict=True)) for row in zip(*columns, strict=True))


def main() -> None:
    hybrid, plain = sys.argv[1:]
    for stored in pq.read_table(hybrid, page_checksum_verification=True), duckdb.read_parquet(hybrid).to_arrow_table():
        assert list(logical_rows(hybrid, stored)) == pq.read_table(plain).to_pylist()


if __name__ == "__main__":
    main()
