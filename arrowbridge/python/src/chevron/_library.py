"""The C library. It loads at first use, so a process that has only imported chevron may still fork."""

import ctypes
import functools
import json
import sys
import threading
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, byref, c_bool, c_char_p, c_int, c_int64, c_void_p, py_object
from pathlib import Path
from typing import Any, NamedTuple

from ._errors import exception

# The order is that of struct Python in python.c.
PYTHON_API = (
    "PyCapsule_GetPointer",
    "PyGILState_Ensure",
    "PyGILState_Release",
    "PyErr_CheckSignals",
    "PyErr_Occurred",
    "PyErr_Fetch",
    "PyErr_Restore",
    "Py_AddPendingCall",
)

# A capsule keeps the address of its name, so these must last.
CAPSULE_NAMES = {"stream": b"arrow_array_stream", "schema": b"arrow_schema", "array": b"arrow_array"}


class ArrowArrayStream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


class ArrowArray(ctypes.Structure):
    _fields_ = (("length", c_int64), ("counts", c_int64 * 4), ("pointers", c_void_p * 3), ("release", c_void_p))


@functools.cache
def library() -> ctypes.CDLL:
    lib = ctypes.CDLL(str(Path(__file__).with_name("libchevron.so")))
    text = POINTER(c_char_p)
    lib.chevron_scan.argtypes = [c_char_p, c_void_p, text]
    lib.chevron_splits.argtypes = [c_char_p, c_int64, text, text]
    lib.chevron_describe.argtypes = [c_char_p, text, text]
    lib.chevron_stats.argtypes = [c_void_p, text, text]
    lib.chevron_free.argtypes = [c_char_p]
    lib.chevron_python_allocate.restype = c_void_p
    lib.chevron_python_attach.argtypes = [c_void_p, c_void_p, c_bool]
    api = (c_void_p * len(PYTHON_API))(*(ctypes.cast(ctypes.pythonapi[name], c_void_p) for name in PYTHON_API))
    lib.chevron_python_attach(api, threading.main_thread().ident, not hasattr(sys, "gettotalrefcount"))
    return lib


def take_text(text: c_char_p) -> str:
    value = text.value or b""
    library().chevron_free(text)
    return value.decode()


def call(function: Any, *args: Any) -> None:
    """Calls a function of chevron.h, and raises its error."""
    message = c_char_p()
    if code := function(*args, byref(message)):
        raise exception(code, take_text(message))


def call_for_json(function: Any, *args: Any) -> Any:
    text = c_char_p()
    call(function, *args, byref(text))
    return json.loads(take_text(text))


class Owned(NamedTuple):
    """An Arrow struct, and the capsule that releases it unless a consumer has moved it out."""

    address: int
    capsule: object


new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


def allocate(kind: str) -> Owned:
    address = library().chevron_python_allocate()
    if not address:
        raise MemoryError
    return Owned(address, new_capsule(address, CAPSULE_NAMES[kind], getattr(library(), f"chevron_python_drop_{kind}")))
