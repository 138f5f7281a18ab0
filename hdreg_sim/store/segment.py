"""The stored format: a Parquet file for a run of replicates, with its estimators one after another.

The columns follow from the records' fields, whose declarations the file carries. Arrays pass to and
from Arrow as buffers, since its converters import pandas, which would double the start-up time.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.record import STATUS_NAMES, Averaged, Axis, Field, Record, Status
from hdreg_sim.store import format_1

FORMAT = 2
SHARED_BYTES = 2**19  # a row group costs as much as 10,000 numbers, so small fits share one
MOST_MESSAGES = 20
WORDS = pa.dictionary(pa.int32(), pa.string())
LEADING = {"estimator": WORDS, "replicate": pa.int64(), "status": WORDS, "message": WORDS}
VECTOR = pa.list_(pa.float64())


class Fitted(NamedTuple):
    """An estimator's fits to a run of replicates."""

    label: str
    seconds: float
    record: Record


@dataclass(frozen=True)
class Place:
    """Where an estimator's rows are in a file, and how its fits ended."""

    group: int
    offset: int  # of its first row in that row group
    points: int  # rows for each replicate
    seconds: float
    statuses: list[int]  # how many replicates have each
    columns: list[str]
    errors: list[list[int]] = field(default_factory=list)  # runs of replicates, as [start, stop]
    messages: list[str] = field(default_factory=list)  # the first different ones of failed fits
    # By column, where this estimator declares otherwise than the file: two may share a name.
    averaged: dict[str, str] = field(default_factory=dict)

    @property
    def usable(self) -> int:
        return sum(self.statuses[: Status.ERROR])

    @property
    def failed(self) -> int:
        return sum(self.statuses[Status.ERROR :])


@dataclass(frozen=True)
class Segment:
    """A file's description, which it also carries as metadata."""

    name: str
    scenario: str
    start: int  # replicates are counted from 0 here, and from 1 in the file's rows
    stop: int
    attempt: int  # where files overlap, the latest attempt counts
    fits: dict[str, Place]  # by the estimator's key
    fields: dict[str, Field]  # by column
    truth: dict[str, Any] | None  # by field name; None if it varies, and is in the rows

    def fields_of(self, key: str) -> dict[str, Field]:
        """Those that an estimator has filled, by column."""
        place = self.fits[key]
        found = {name: self.fields[name] for name in place.columns if name in self.fields}
        for name, averaged in place.averaged.items():
            found[name] = replace(found[name], averaged=Averaged(averaged))
        return found


def checksum(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def runs_of(numbers: Iterable[int]) -> list[range]:
    """Rising numbers as runs of consecutive ones."""
    runs: list[range] = []
    for number in numbers:
        start = runs.pop().start if runs and runs[-1].stop == number else number
        runs.append(range(start, number + 1))
    return runs


def _array(values: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, buffer])


def _words(words: Iterable[str], codes: Array) -> pa.Array:
    encoded = [word.encode(errors="replace") for word in words]
    offsets = pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int32))
    buffers = [None, offsets, pa.py_buffer(b"".join(encoded))]
    text = pa.Array.from_buffers(pa.string(), len(encoded), buffers)
    return pa.DictionaryArray.from_arrays(_array(codes.astype(np.int32)), text)


def _table(fitted: Fitted, replicates: range, schema: pa.Schema) -> pa.Table:
    record, rows = fitted.record, len(fitted.record)
    numbers = np.repeat(np.arange(replicates.start, replicates.stop) + 1, rows // len(replicates))
    columns = {
        "estimator": _words([fitted.label], np.zeros(rows, np.int32)),
        "replicate": _array(numbers),
        "status": _words(STATUS_NAMES, record.status),
    }
    if record.messages is not None:
        texts = [text or "" for text in record.messages]
        columns["message"] = _words(*np.unique(texts, return_inverse=True))
    for own, values in record.values.items():
        columns[own.name] = _array(values)
        if own.axis != Axis.FIT:
            offsets = np.arange(rows + 1, dtype=np.int32) * values.shape[1]
            columns[own.name] = pa.ListArray.from_arrays(_array(offsets), columns[own.name])
    filled = [
        columns[name] if name in columns else pa.nulls(rows, kind)
        for name, kind in zip(schema.names, schema.types)
    ]
    return pa.Table.from_arrays(filled, schema=schema)


def _place(
    fitted: Fitted, replicates: range, group: int, offset: int, fields: dict[str, Field]
) -> Place:
    record = fitted.record
    worst = record.status.reshape(len(replicates), -1).max(1)
    errors = runs_of((np.flatnonzero(worst == Status.ERROR) + replicates.start).tolist())
    columns, messages = [own.name for own in record], []
    if record.messages is not None:
        columns.append("message")
        messages = list(dict.fromkeys(record.messages[~record.usable]))[:MOST_MESSAGES]
    return Place(
        group=group,
        offset=offset,
        points=len(record) // len(replicates),
        seconds=fitted.seconds,
        statuses=np.bincount(worst, minlength=len(Status)).tolist(),
        columns=["status", *columns],
        errors=[[run.start, run.stop] for run in errors],
        messages=messages,
        averaged={
            own.name: own.averaged for own in record if own.averaged != fields[own.name].averaged
        },
    )


def _declaration(own: Field) -> dict[str, str]:
    return {"axis": own.axis, "averaged": own.averaged, "warning": own.warning}


def encode(
    scenario: str, replicates: range, attempt: int, fits: dict[str, Fitted], truth: Any
) -> tuple[Segment, bytes]:
    """A file for the fits, which are given by key."""
    fields = {own.name: own for fitted in fits.values() for own in fitted.record}
    kinds = {name: pa.float64() if own.axis == Axis.FIT else VECTOR for name, own in fields.items()}
    schema = pa.schema({**LEADING, **kinds})
    shared = sum(fitted.record.nbytes for fitted in fits.values()) < SHARED_BYTES
    tables: list[Any] = []
    places = {}
    for key, fitted in fits.items():
        group, offset = (0, sum(len(table) for table in tables)) if shared else (len(tables), 0)
        places[key] = _place(fitted, replicates, group, offset, fields)
        tables.append(_table(fitted, replicates, schema))
    about = {
        "format": FORMAT,
        "scenario": scenario,
        "start": replicates.start,
        "stop": replicates.stop,
        "attempt": attempt,
        "fits": {key: vars(place) for key, place in places.items()},
        "fields": {name: _declaration(own) for name, own in fields.items()},
        "truth": truth,
    }
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink, schema, compression="none", write_statistics=False, store_schema=False,
        use_dictionary=["estimator", "status", "message"],
    ) as writer:  # fmt: skip
        for table in [pa.concat_tables(tables).combine_chunks()] if shared else tables:
            writer.write_table(table, row_group_size=len(table))
        writer.add_key_value_metadata({"hdreg_sim": json.dumps(about)})
    data = sink.getvalue().to_pybytes()
    name = f"{scenario}-{replicates.start + 1}-{replicates.stop}-{checksum(data)}.parquet"
    start, stop = replicates.start, replicates.stop
    return Segment(name, scenario, start, stop, attempt, places, fields, truth), data


def describe(name: str, data: bytes) -> Segment | None:
    """The description in a file, or None if its bytes are not those that were written."""
    if not name.endswith(f"-{checksum(data)}.parquet"):
        return None
    about = json.loads(pq.read_metadata(pa.BufferReader(data)).metadata[b"hdreg_sim"])
    if about.pop("format") == 1:
        about.update(attempt=0, fields=format_1.FIELDS)
    else:
        about["fields"] = {
            column: Field(
                column, Axis(own["axis"]), Averaged(own["averaged"]), warning=own["warning"]
            )
            for column, own in about["fields"].items()
        }
    about["fits"] = {key: Place(**place) for key, place in about["fits"].items()}
    return Segment(name, **about)


def read_group(path: Any, found: Segment, group: int) -> dict[str, pa.Array]:
    """The columns of a row group that its estimators have filled."""
    places = [place for place in found.fits.values() if place.group == group]
    names = list({name for place in places for name in place.columns})
    with pa.OSFile(str(path)) as source:
        file = pq.ParquetFile(source, read_dictionary=["status", "message"], pre_buffer=False)
        table = file.read_row_group(group, names, use_threads=False)
    return {
        name: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for name, column in zip(table.column_names, table.columns)
    }


def _numbers(array: pa.Array, kind: Any) -> Array:
    return np.frombuffer(array.buffers()[1], kind)[array.offset : array.offset + len(array)]


def _looked_up(array: pa.Array, meanings: Sequence[Any], kind: Any) -> Array:
    return np.array(meanings, kind)[_numbers(array.indices, np.int32)]


def decode(group: dict[str, pa.Array], found: Segment, key: str, replicates: range) -> Record:
    """Some of an estimator's replicates, from its row group."""
    place = found.fits[key]
    first = place.offset + (replicates.start - found.start) * place.points
    rows = len(replicates) * place.points
    arrays = {name: group[name].slice(first, rows) for name in place.columns}
    words = arrays.pop("status")
    statuses = [STATUS_NAMES.index(word) for word in words.dictionary.to_pylist()]
    record = Record(_looked_up(words, statuses, np.int8), {})
    if "message" in arrays:
        words = arrays.pop("message")
        texts = [word or None for word in words.dictionary.to_pylist()]
        record.messages = _looked_up(words, texts, object)
    for name, own in found.fields_of(key).items():
        array = arrays[name]
        if own.axis == Axis.FIT:
            record[own] = _numbers(array, float)
        else:
            ends = _numbers(array.offsets, np.int32)
            record[own] = _numbers(array.values, float)[ends[0] : ends[-1]].reshape(rows, -1)
    return record
