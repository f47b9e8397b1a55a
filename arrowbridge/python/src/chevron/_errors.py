"""The exceptions for the library's error codes."""

import errno


class Error(Exception):
    """The base of the errors that have no built-in exception."""

    __module__ = "chevron"


class CorruptError(Error, ValueError):
    """A file is not Parquet, or is damaged."""

    __module__ = "chevron"


class UnsupportedError(Error, NotImplementedError):
    """A file uses a feature that Chevron or Arrow lacks."""

    __module__ = "chevron"


class LimitError(Error):
    """A file or a request is past memory_limit or another limit."""

    __module__ = "chevron"


BY_CODE: dict[int, type[Exception]] = {
    errno.EINVAL: ValueError,
    errno.EBADMSG: CorruptError,
    errno.ENOSYS: UnsupportedError,
    errno.EOVERFLOW: LimitError,
    errno.ERANGE: IndexError,
    errno.ECHILD: RuntimeError,
}


def exception(code: int, message: str) -> Exception:
    """OSError picks FileNotFoundError or PermissionError by itself."""
    return BY_CODE[code](message) if code in BY_CODE else OSError(code, message)
