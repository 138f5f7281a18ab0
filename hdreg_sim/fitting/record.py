"""The record of a fit: an open set of fields, each of which declares what it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

import numpy as np

from hdreg_sim.array_type import Array


class Axis(StrEnum):
    """What a field has one number for."""

    FIT = "fit"
    SLOPE = "slope"
    COEFFICIENT = "coefficient"  # the intercept, then the slopes
    TERM = "term"  # the coefficients, then the study's contrasts
    TEST = "test"  # the study's joint tests


class Averaged(StrEnum):
    """When a field's mean over the replicates is reported, as a metric of the field's name."""

    NEVER = "never"
    AS_TUNING = "as_tuning"  # under the metric `tuning`
    ALWAYS = "always"


@dataclass(frozen=True, eq=False)
class Field:
    """Declare one beside the code that fills it. Stored files carry the declaration."""

    name: str
    axis: Axis = Axis.FIT
    averaged: Averaged = Averaged.NEVER
    # Whether a column that the estimator never saw gets 0. Otherwise it gets no value.
    zero_if_unseen: bool = False
    # For a field of 0 and 1: what readers must be told of the fits that have 1.
    warning: str = ""

    def __eq__(self, other: object) -> bool:
        """By name alone, so that a field read from a file is the one that was written."""
        return isinstance(other, Field) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)


class Status(IntEnum):
    """How a fit ended. From ERROR on, it is left out of the metrics."""

    OK = 0
    WARNING = 1
    ERROR = 2
    NOT_FINITE = 3
    UNFINISHED = 4


STATUS_NAMES = tuple(status.name.lower() for status in Status)
ROW_KEYS = ("scenario", "estimator", "replicate", "status", "message")  # beside a table's fields


@dataclass
class Record:
    """A row for each fit. A field is (rows,) on the axis FIT, and (rows, width) on the others."""

    status: Array
    values: dict[Field, Array]
    messages: Array | None = None  # text or None for each row, if any row has one

    @classmethod
    def of(cls, values: dict[Field, Array]) -> "Record":
        """Fits that all ended well."""
        rows = len(next(iter(values.values())))
        return cls(np.zeros(rows, np.int8), values)

    def __len__(self) -> int:
        return len(self.status)

    def __iter__(self) -> Iterator[Field]:
        return iter(self.values)

    def __contains__(self, wanted: Field) -> bool:
        return wanted in self.values

    def __getitem__(self, wanted: Field) -> Array:
        return self.values[wanted]

    def __setitem__(self, wanted: Field, values: Array) -> None:
        self.values[wanted] = np.asarray(values, float)

    @property
    def usable(self) -> Array:
        return self.status < Status.ERROR

    @property
    def nbytes(self) -> int:
        return sum(values.nbytes for values in self.values.values())

    def message(self, row: int) -> str | None:
        return None if self.messages is None else self.messages[row]

    def flag(self, rows: Array, status: Status, message: str) -> None:
        """Give a status to the rows of a boolean mask."""
        if rows.any():
            if self.messages is None:
                self.messages = np.full(len(self), None)
            self.status[rows] = status
            self.messages[rows] = message

    def take(self, rows: Array | slice) -> "Record":
        values = {own: numbers[rows] for own, numbers in self.values.items()}
        messages = None if self.messages is None else self.messages[rows]
        return Record(self.status[rows], values, messages)

    def replaced(self, rows: Array, other: "Record") -> "Record":
        """A copy whose rows at these positions are the other's."""
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(other))
        return stack([self, other]).take(order)

    def widened(self, columns: Sequence[int], p: int) -> "Record":
        """From the columns that an estimator saw, to all p of the design."""
        values = {own: widen(own, numbers, columns, p) for own, numbers in self.values.items()}
        return Record(self.status, values, self.messages)


def widen(declared: Field, values: Array, columns: Sequence[int], p: int) -> Array:
    """A field's values (..., width) for some columns, put in their places among p."""
    if declared.axis in (Axis.FIT, Axis.TEST):
        return values
    before = 0 if declared.axis == Axis.SLOPE else 1
    after = values.shape[-1] - before - len(columns)
    width = before + p + after
    wide = np.full((*values.shape[:-1], width), 0.0 if declared.zero_if_unseen else np.nan)
    wide[..., [*range(before), *(before + j for j in columns), *range(before + p, width)]] = values
    return wide


def stack(parts: Sequence[Record]) -> Record:
    """Consecutive fits as one record. A field that some lack is NaN there."""
    if len(parts) == 1:
        return parts[0]
    widths = {own: part[own].shape[1:] for part in parts for own in part}
    values = {}
    for own, width in widths.items():
        pieces = [
            part[own] if own in part else np.full((len(part), *width), np.nan) for part in parts
        ]
        values[own] = np.concatenate(pieces)
    record = Record(np.concatenate([part.status for part in parts]), values)
    if any(part.messages is not None for part in parts):
        texts = [
            np.full(len(part), None) if part.messages is None else part.messages for part in parts
        ]
        record.messages = np.concatenate(texts)
    return record
