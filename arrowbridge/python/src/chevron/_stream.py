"""One pass over a scan, batch by batch."""

from __future__ import annotations

import threading
from typing import Any

from ._errors import exception
from ._library import ArrowArray, ArrowArrayStream, Owned, allocate, call, call_for_json, library


def open_stream(request: bytes) -> Owned:
    stream = allocate("stream")
    call(library().chevron_scan, request, stream.address)
    return stream


def fetch(stream: Owned, callback: str, kind: str) -> Owned:
    """Calls get_schema or get_next."""
    struct, out = ArrowArrayStream.from_address(stream.address), allocate(kind)
    if code := getattr(struct, callback)(stream.address, out.address):
        raise exception(code, struct.get_last_error(stream.address).decode())
    return out


class Batch:
    """Rows on their way to one consumer, such as pyarrow.record_batch(batch) or polars.DataFrame(batch)."""

    __module__ = "chevron"

    def __init__(self, schema: Owned, array: Owned) -> None:
        self._rows: int = ArrowArray.from_address(array.address).length
        self._capsules = [(schema.capsule, array.capsule)]

    def __len__(self) -> int:
        return self._rows

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        if not self._capsules:
            raise ValueError("this batch has been consumed")
        return self._capsules.pop()


class Batches:
    """An iterator over the batches of a scan. Closing or dropping it stops the scan."""

    __module__ = "chevron"

    def __init__(self, request: bytes) -> None:
        self._stream: Owned | None = open_stream(request)
        self._lock = threading.RLock()  # a C stream takes one call at a time
        self._stats: dict[str, Any] = {}

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> Batch:
        with self._lock:
            stream = self._open()
            array = fetch(stream, "get_next", "array")
            if not ArrowArray.from_address(array.address).release:
                raise StopIteration
            return Batch(fetch(stream, "get_schema", "schema"), array)

    def __arrow_c_schema__(self) -> object:
        with self._lock:
            return fetch(self._open(), "get_schema", "schema").capsule

    def _open(self) -> Owned:
        if self._stream is None:
            raise ValueError("the scan has been closed")
        return self._stream

    def stats(self) -> dict[str, Any]:
        """What the scan has read, skipped and proved so far."""
        with self._lock:
            if self._stream is not None:
                self._stats = call_for_json(library().chevron_stats, self._stream.address)
            return self._stats

    def close(self) -> None:
        """Stops the scan. Its batches stay valid."""
        with self._lock:
            self.stats()
            self._stream = None

    def __enter__(self) -> Batches:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
