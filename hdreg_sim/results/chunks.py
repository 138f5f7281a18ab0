"""Stored fits, arranged for the metrics."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import CENTRE, COEF, DF, RSS, SIGMA, SIGMA2, SIGNAL, TRUE_COEF
from hdreg_sim.fitting.implied import NO_DF, complete, with_contrasts
from hdreg_sim.fitting.record import STATUS_NAMES, Axis, Field, Record, Status
from hdreg_sim.metrics.draws import KEPT_BYTES, Chunk
from hdreg_sim.results import migration
from hdreg_sim.results.plan import Entry
from hdreg_sim.store.shelf import Reader, Run

CHUNK_NUMBERS = 2**19
SHORTEST_CHUNK = 32  # replicates; pairs of them estimate the error of a squared bias
MOST_MESSAGES = 20


def numbers_per_row(p: int) -> int:
    """Roughly what one stored fit holds: its slopes, and a few single numbers."""
    return p + 10


@dataclass
class Tally:
    """How an estimator's replicates ended."""

    ok: int = 0
    failed: int = 0
    warned: int = 0
    messages: Counter[tuple[str, str]] = field(default_factory=Counter)  # by status and message
    first: dict[tuple[str, str], int] = field(default_factory=dict)  # the replicate of each

    def add(self, replicates: Array, record: Record) -> None:
        """`record` has a row for each replicate."""
        usable = int(record.usable.sum())
        self.ok += usable
        self.failed += len(record) - usable
        self.warned += int((record.status == Status.WARNING).sum())
        for row in np.flatnonzero(record.status).tolist():
            status = STATUS_NAMES[record.status[row]]
            event = (status, record.message(row) or "")
            if event not in self.first and len(self.first) >= MOST_MESSAGES:
                event = (status, "(other messages)")
            self.messages[event] += 1
            self.first.setdefault(event, int(replicates[row]) + 1)


class StoredFits:
    """One estimator's fits in one scenario, with those of the `implied` fields that they have."""

    def __init__(
        self, entry: Entry, label: str, reader: Reader, implied: Collection[Field] = ()
    ) -> None:
        self.entry, self.reader, self.implied = entry, reader, implied
        self.about = entry.estimators[label]
        self.runs = reader.shelf.runs(self.about.key, entry.replicates)
        self.points, self.seconds = 1, 0.0
        self.truth = self.runs[0].file.truth if self.runs else None
        self.declared: dict[Field, None] = {}  # the fields of the usable fits, in their order
        for file, replicates in self.runs:
            place = file.fits[self.about.key]
            self.points = place.points
            self.seconds += place.seconds * len(replicates) / (file.stop - file.start)
            if place.usable:
                self.declared.update(dict.fromkeys(file.fields_of(self.about.key).values()))
        self.numbers_each = numbers_per_row(entry.p)
        self.length = max(SHORTEST_CHUNK, CHUNK_NUMBERS // (self.points * self.numbers_each))
        self.tally = Tally()

    def stretches(self) -> list[range]:
        """A path's points, in stretches whose chunks fit in memory."""
        replicates = min(self.length, self.entry.replicates)
        step = max(1, KEPT_BYTES // (4 * 8 * replicates * self.numbers_each))
        return [
            range(first, min(first + step, self.points)) for first in range(0, self.points, step)
        ]

    def read(self, runs: list[Run], points: range | None = None) -> tuple[Array, Record]:
        replicates, record = self.reader.read(self.about.key, runs, points)
        if self.about.lender:
            start, stop = replicates[0], replicates[-1] + 1
            lent = [
                Run(file, part)
                for file, own in self.reader.shelf.runs(self.about.lender, stop)
                if (part := range(max(own.start, start), own.stop))
            ]
            if lent:
                theirs, lender = self.reader.read(self.about.lender, lent)
                migration.borrow(record, replicates, lender, theirs, self.entry.contrast_matrix)
        for own in self.declared:
            if own not in record:  # a plug-in may return a field only now and then
                record[own] = np.full((len(record), *self._width(own)), np.nan)
        if self.about.no_interval:
            record.values = {own: v for own, v in record.values.items() if own.axis != Axis.TERM}
        complete(record, self.implied, self.entry.contrast_matrix, self.about.level)
        return replicates, record

    def _width(self, own: Field) -> tuple[int, ...]:
        return () if own.axis == Axis.FIT else (len(self.entry.terms_on(own.axis)),)

    def chunks(self, points: range | None = None) -> Iterator[Chunk]:
        """The usable replicates. A full pass leaves `tally` set."""
        tally = Tally()
        for runs in self.reader.pages(self.about.key, self.entry.replicates, self.length).values():
            replicates, record = self.read(runs, points)
            each = record.take(slice(None, None, len(record) // len(replicates)))
            tally.add(replicates, each)  # a path's points all end alike
            if each.usable.any():
                yield self._chunk(replicates, record, each.usable)
        self.tally = tally

    def _chunk(self, replicates: Array, record: Record, usable: Array) -> Chunk:
        kept = slice(None) if usable.all() else usable
        contrasts = self.entry.contrast_matrix

        def arranged(values: Array) -> Array:
            """From a row for each replicate and point, to (points, width, replicates)."""
            shaped = values.reshape(len(replicates), len(record) // len(replicates), -1)
            return np.ascontiguousarray(shaped[kept].transpose(1, 2, 0))

        apart = (COEF, TRUE_COEF, CENTRE)
        fields = {own: arranged(record[own]) for own in record if own not in apart}
        estimate = arranged(with_contrasts(record[COEF], contrasts))
        if self.truth is None:
            truth = arranged(with_contrasts(record[TRUE_COEF], contrasts))
        else:
            truth = with_contrasts(np.array([self.truth[TRUE_COEF.name]]), contrasts)[:, :, None]
            fields |= {own: np.full((1, 1, 1), self.truth[own.name]) for own in (SIGMA2, SIGNAL)}
        if self.entry.noise_variance:
            estimate = np.concatenate([estimate, *self._noise_variances(fields)], 1)
            truth = np.concatenate([truth, fields[SIGMA2], fields[SIGMA2]], 1)
        return Chunk(replicates[kept], estimate, truth, fields)

    def _noise_variances(self, fields: dict[Field, Array]) -> tuple[Array, Array]:
        """The estimator's own, or RSS / (n - df); and RSS / n."""
        n, rss = self.entry.n, fields[RSS]
        if SIGMA in fields:
            return fields[SIGMA] ** 2, rss / n
        residual_df = n - self.about.intercept - fields.get(DF, np.nan)
        return rss / np.where(residual_df > NO_DF, residual_df, np.nan), rss / n
