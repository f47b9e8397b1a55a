"""A scan's arguments, and the JSON request that they make."""

import base64
import json
import operator
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | Iterable[Path]
"""Files, folders, globs and URLs."""


class Options(TypedDict, total=False):
    """The keyword arguments of a scan, beside columns and where. None means the default."""

    limit: int | None
    offset: int | None
    row_numbers: str | None
    file_names: str | None
    partition_base: Path | None
    no_partitions: bool | None
    fixed_lists: bool | None
    fixed_list: Mapping[str, int] | None
    string_views: bool | None
    strings_as_binary: bool | None
    dictionaries: Iterable[str] | None
    int96_unit: Literal["s", "ms", "us", "ns"] | None
    unshred: bool | None
    stored_decimals: bool | None
    float16_as_float32: bool | None
    threads: int | None
    batch_rows: int | None
    batch_bytes: int | None
    memory_limit: int | None
    no_pruning: bool | None
    keys: Mapping[str, bytes] | None
    aad_prefix: bytes | None
    token: str | None
    tls_ca: str | None


def locate(path: Path) -> str:
    """Anchors a local path, since a scan may run after a change of folder or in another process."""
    name = os.fsdecode(path)
    if not name or re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", name):
        return name
    name = os.path.expanduser(name)
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


def paths_of(source: Source) -> list[str]:
    return [locate(source)] if isinstance(source, str | bytes | os.PathLike) else [locate(path) for path in source]


def merge(request: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the request with the changes, of which it keeps no reference."""
    merged = dict(request)
    for name, value in changes.items():
        if name not in ("columns", "where") and name not in Options.__annotations__:
            raise TypeError(f"a scan has no option {name!r}")
        if value is None:
            merged.pop(name, None)
        elif name == "where" and not isinstance(value, str):
            raise TypeError(f'where takes SQL text such as "fare > 20", not {type(value).__name__}')
        elif name == "partition_base":
            merged[name] = locate(value)
        elif name in ("columns", "dictionaries"):
            merged[name] = [value] if isinstance(value, str) else list(value)
        else:
            merged[name] = dict(value) if isinstance(value, Mapping) else value
    return merged


def encode(request: Mapping[str, Any]) -> bytes:
    def plain(value: Any) -> str | int:
        return base64.b64encode(value).decode() if isinstance(value, bytes | bytearray) else operator.index(value)

    return json.dumps(request, ensure_ascii=False, default=plain).encode()
