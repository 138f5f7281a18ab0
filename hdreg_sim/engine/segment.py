"""The stored format: a Parquet file for a run of replicates, with its estimators one after another.

Arrays pass to and from Arrow as buffers, since its converters import pandas, which would double
the start-up time.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hdreg_sim.estimators.base import STATUSES, Fits
from hdreg_sim.kernels.compiler import Array

FORMAT = 1
NUMBERS = (
    "lam",
    "k",
    "alpha",
    "gamma",
    "df",
    "edge",
    "at",
    "rss",
    "in_sample_loss",
    "loss",
    "se_df",
    "sigma2",
    "signal",
)
VECTORS = ("coef", "centre", "se", "lower", "upper", "p_value", "true_coef")
_WORDS, _LIST = pa.dictionary(pa.int32(), pa.string()), pa.list_(pa.float64())
SCHEMA = pa.schema([
    ("estimator", _WORDS), ("replicate", pa.int64()), ("status", _WORDS), ("message", _WORDS),
    *((name, pa.float64()) for name in NUMBERS), *((name, _LIST) for name in VECTORS),
])  # fmt: skip


@dataclass(frozen=True)
class Segment:
    """A file's description, which it also carries as metadata."""

    name: str
    scenario: str
    start: int  # replicates are counted from 0 here, and from 1 in the file's rows
    stop: int
    fits: dict[str, dict[str, Any]]  # by key: row group, columns, seconds, and counts of statuses
    truth: dict[str, Any] | None  # unless it varies, and is in the rows


def checksum(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _array(values: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, buffer])


def _words(words: Iterable[str], codes: Array) -> pa.Array:
    encoded = [word.encode(errors="replace") for word in words]
    offsets = pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int32))
    text = pa.Array.from_buffers(
        pa.string(), len(encoded), [None, offsets, pa.py_buffer(b"".join(encoded))]
    )
    return pa.DictionaryArray.from_arrays(_array(codes.astype(np.int32)), text)


@lru_cache(maxsize=2)
def _blanks(rows: int) -> list[pa.Array]:
    nulls = {kind: pa.nulls(rows, kind) for kind in set(SCHEMA.types)}
    return [nulls[kind] for kind in SCHEMA.types]


def _table(label: str, replicates: range, fits: Fits) -> pa.Table:
    rows = len(fits["status"])
    numbers = np.repeat(np.arange(replicates.start, replicates.stop) + 1, rows // len(replicates))
    columns = {
        "estimator": _words([label], np.zeros(rows, np.int32)),
        "replicate": _array(numbers),
        "status": _words(STATUSES, fits["status"]),
    }
    for name, values in fits.items():
        if name == "message":
            columns[name] = _words(*np.unique([text or "" for text in values], return_inverse=True))
        elif name in VECTORS:
            offsets = np.arange(rows + 1, dtype=np.int32) * values.shape[1]
            columns[name] = pa.ListArray.from_arrays(_array(offsets), _array(values))
        elif name in NUMBERS:
            columns[name] = _array(values)
    filled = [columns.get(f.name, blank) for f, blank in zip(SCHEMA, _blanks(rows))]
    return pa.Table.from_arrays(filled, schema=SCHEMA)


def encode(
    scenario: str, replicates: range, fits: dict[str, tuple[str, float, Fits]], truth: Any
) -> tuple[Segment, bytes]:
    """A file for the fits, which are (label, seconds, columns) by key."""
    about: dict[str, Any] = {
        "scenario": scenario,
        "start": replicates.start,
        "stop": replicates.stop,
    }
    about["truth"], about["fits"] = truth, {}
    # A row group costs as much as 10,000 numbers, so small fits share one.
    shared = (
        sum(values.nbytes for _, _, columns in fits.values() for values in columns.values()) < 2**19
    )
    tables = [_table(label, replicates, columns) for label, _, columns in fits.values()]
    for i, (key, (_, seconds, columns)) in enumerate(fits.items()):
        worst = columns["status"].reshape(len(replicates), -1).max(1)
        about["fits"][key] = {
            "group": 0 if shared else i,
            "offset": sum(map(len, tables[:i])) if shared else 0,
            "columns": list(columns),
            "points": len(tables[i]) // len(replicates),
            "seconds": seconds,
            "statuses": np.bincount(worst, minlength=len(STATUSES)).tolist(),
        }
    sink = pa.BufferOutputStream()
    schema = SCHEMA.with_metadata({"hdreg_sim": json.dumps({"format": FORMAT, **about})})
    with pq.ParquetWriter(
        sink, schema, compression="none", write_statistics=False, store_schema=False,
        use_dictionary=["estimator", "status", "message"],
    ) as writer:  # fmt: skip
        for table in [pa.concat_tables(tables).combine_chunks()] if shared else tables:
            writer.write_table(table, row_group_size=2**26)
        writer.add_key_value_metadata(schema.metadata)
    data = sink.getvalue().to_pybytes()
    name = f"{scenario}-{replicates.start + 1}-{replicates.stop}-{checksum(data)}.parquet"
    return Segment(name, **about), data


def describe(name: str, data: bytes) -> Segment | None:
    """The description in a file, or None if its bytes are not those that were written."""
    if not name.endswith(f"-{checksum(data)}.parquet"):
        return None
    about = json.loads(pq.read_metadata(pa.BufferReader(data)).metadata[b"hdreg_sim"])
    del about["format"]
    return Segment(name, **about)


def read_group(path: Any, found: Segment, group: int) -> dict[str, pa.Array]:
    """The columns of a row group that its estimators have filled."""
    names = {
        name
        for about in found.fits.values()
        if about["group"] == group
        for name in about["columns"]
    }
    with pa.OSFile(str(path)) as source:
        file = pq.ParquetFile(source, read_dictionary=["status", "message"], pre_buffer=False)
        table = file.read_row_group(group, list(names), use_threads=False)
    return {
        name: c.chunk(0) if c.num_chunks == 1 else c.combine_chunks()
        for name, c in zip(table.column_names, table.columns)
    }


def _values(array: pa.Array, kind: Any) -> Array:
    return np.frombuffer(array.buffers()[1], kind)[array.offset : array.offset + len(array)]


def decode(group: dict[str, pa.Array], found: Segment, key: str, replicates: range) -> Fits:
    """Some of an estimator's replicates, from its row group."""
    about, fits = found.fits[key], {}
    first = about["offset"] + (replicates.start - found.start) * about["points"]
    for name in about["columns"]:
        array = group[name].slice(first, len(replicates) * about["points"])
        if name in VECTORS:
            ends = _values(array.offsets, np.int32)
            fits[name] = _values(array.values, float)[ends[0] : ends[-1]].reshape(len(array), -1)
        elif name in NUMBERS:
            fits[name] = _values(array, float)
        else:
            words = [
                STATUSES.index(w) if name == "status" else w or None
                for w in array.dictionary.to_pylist()
            ]
            fits[name] = np.array(words, np.int8 if name == "status" else object)[
                _values(array.indices, np.int32)
            ]
    return fits
