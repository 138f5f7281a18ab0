"""Values as r_session.R reads and writes them: a kind, a shape, and entries in column order."""

import math
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array

NULL, DOUBLE, LOGICAL, INTEGER, CHARACTER, LIST, KEEP, KEPT = range(1, 9)


class Arguments(list[tuple[str, Any]]):
    """An R list, as pairs. An empty name leaves an item unnamed."""


def _head(kind: int, *shape: int) -> bytes:
    return np.array([kind, len(shape), *shape], np.int32).tobytes()


def _words(words: Any) -> bytes:
    return b"".join(str(word).replace("\0", "").encode() + b"\0" for word in words)


def _is_array(value: Any) -> bool:
    """Whether nested lists hold numbers, or truth values, in rows of one length."""
    try:
        return np.asarray(value).dtype.kind in "biuf"
    except ValueError:
        return False


class Encoder:
    """A read-only matrix is sent once and kept by R, since a covariance can dwarf the sample."""

    def __init__(self) -> None:
        self.kept: Array | None = None

    def encode(self, value: Any) -> bytes:
        if value is None:
            return _head(NULL)
        if isinstance(value, str):
            return _head(CHARACTER, 1) + _words([value])
        if isinstance(value, Mapping):
            value = Arguments(value.items())
        if isinstance(value, Arguments):
            items = b"".join(self.encode(item) for _, item in value)
            return _head(LIST, len(value)) + _words(name for name, _ in value) + items
        if isinstance(value, list | tuple) and not _is_array(value):
            if all(isinstance(item, str) for item in value):
                return _head(CHARACTER, len(value)) + _words(value)
            return self.encode(Arguments(("", item) for item in value))
        if isinstance(value, np.ndarray) and value.ndim == 2 and not value.flags.writeable:
            if value is self.kept:
                return _head(KEPT)
            self.kept = value
            return _head(KEEP) + self.encode(value.copy())
        array = np.atleast_1d(value)
        kind = DOUBLE  # also for a study's whole numbers, as if they were typed in R
        if array.dtype.kind == "b":
            kind = LOGICAL
        elif array.dtype.kind == "i" and isinstance(value, np.ndarray):
            kind = INTEGER
        entries = array.astype(float if kind == DOUBLE else np.int32, copy=False)
        return _head(kind, *array.shape) + entries.tobytes(order="F")


def _read(stream: BytesIO, count: int, kind: Any) -> Array:
    return np.frombuffer(stream.read(count * np.dtype(kind).itemsize), kind)


def _read_words(stream: BytesIO, count: int) -> list[str]:
    words = []
    for _ in range(count):
        start = stream.tell()
        end = stream.getvalue().index(b"\0", start)
        words.append(stream.read(end + 1 - start)[:-1].decode(errors="replace"))
    return words


def decode(stream: BytesIO) -> Any:
    """Numbers as an array, text as a list, and an R list as a dict, or as a tuple if unnamed."""
    kind, dimensions = _read(stream, 2, np.int32).tolist()
    shape = _read(stream, dimensions, np.int32).tolist()
    if kind == NULL:
        return None
    if kind == DOUBLE:
        entries = _read(stream, math.prod(shape), float)
        # R's NA is a signalling NaN, on which numpy's arithmetic would warn.
        return np.where(np.isnan(entries), np.nan, entries).reshape(shape, order="F")
    words = _read_words(stream, shape[0])
    if kind == CHARACTER:
        return words
    items = tuple(decode(stream) for _ in words)
    if any(words) and len(set(words)) < len(words):
        raise ValueError("it returned a list that has a name twice, or several items unnamed")
    return dict(zip(words, items)) if any(words) else items
