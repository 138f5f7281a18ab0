"""Stored fits, arranged for the metrics."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hdreg_sim.engine.store import Reader
from hdreg_sim.estimators.base import ERROR, STATUSES, Fits
from hdreg_sim.estimators.intervals import limits
from hdreg_sim.metrics.draws import Array, Chunk
from hdreg_sim.results.plan import Entry

CHUNK_ENTRIES = 2**19
VECTORS = ("se", "lower", "upper", "p_value")


@dataclass
class Tally:
    """How an estimator's replicates ended."""

    ok: int = 0
    failed: int = 0
    warned: int = 0
    messages: Counter[tuple[str, str]] = field(default_factory=Counter)
    first: dict[tuple[str, str], int] = field(default_factory=dict)


class Stored:
    """One estimator's fits in one scenario."""

    def __init__(self, entry: Entry, label: str, reader: Reader) -> None:
        self.entry, self.about, self.reader = entry, entry.estimators[label], reader
        self.key = self.about["key"]
        runs = list(reader.shelf.runs(self.key, entry.replicates))
        self.points = runs[0][0].fits[self.key]["points"] if runs else 1
        self.seconds = sum(
            s.fits[self.key]["seconds"] * len(run) / (s.stop - s.start) for s, run in runs
        )
        self.truth = runs[0][0].truth if runs else None
        self.length = max(32, CHUNK_ENTRIES // (self.points * (entry.p + 10)))
        self.weights = np.array(list(entry.contrasts.values()))
        self.tally = Tally()

    def _with_contrasts(self, coef: Array) -> Array:
        return (
            np.hstack([coef, (coef[:, None] * self.weights).sum(2)]) if len(self.weights) else coef
        )

    def chunks(self) -> Iterator[Chunk]:
        """The usable replicates. A full pass leaves `tally` set."""
        tally, stop, interval_key = Tally(), self.entry.replicates, self.about["interval_key"]
        borrowed = self.reader.pages(interval_key, stop, self.length) if interval_key else {}
        for page, runs in self.reader.pages(self.key, stop, self.length).items():
            replicates, fits = self.reader.read(self.key, runs)
            status = fits["status"].reshape(-1, self.points).max(1)
            _count(tally, replicates, status, fits, self.points)
            if interval_key and interval_key != self.key:
                fits = {**fits, **self._borrow(replicates, borrowed.get(page))}
            elif interval_key and "se" in fits:
                fits = {**fits, **self._limits(fits)}
            if (usable := status < ERROR).any():
                yield self._chunk(replicates, fits, usable)
        self.tally = tally

    def _limits(self, fits: Fits) -> Fits:
        lower, upper = limits(fits, self._with_contrasts(fits["coef"]), self.about["level"])
        return {
            **{name: fits[name] for name in VECTORS if name in fits},
            "lower": lower,
            "upper": upper,
        }

    def _borrow(self, replicates: Array, runs: Any) -> Fits:
        """The least-squares interval of the same replicates; NaN where it is not stored yet."""
        if not runs:
            return {}
        theirs, fits = self.reader.read(self.about["interval_key"], runs)
        place = np.minimum(np.searchsorted(theirs, replicates), len(theirs) - 1)
        same = (theirs[place] == replicates)[:, None]
        return {name: np.where(same, v[place], np.nan) for name, v in self._limits(fits).items()}

    def _chunk(self, replicates: Array, fits: Fits, usable: Array) -> Chunk:
        kept = slice(None) if usable.all() else usable

        def arranged(values: Array) -> Array:
            shaped = values.reshape(len(replicates), self.points, -1)[kept]
            return np.ascontiguousarray(shaped.transpose(1, 2, 0))

        skipped = ("coef", "true_coef", "centre", "status", "message")
        columns = {name: arranged(values) for name, values in fits.items() if name not in skipped}
        if not self.about["interval_key"]:
            columns = {name: values for name, values in columns.items() if name not in VECTORS}
        estimate = arranged(self._with_contrasts(fits["coef"]))
        if self.truth is None:
            truth = arranged(self._with_contrasts(fits["true_coef"]))
        else:
            truth = self._with_contrasts(np.array([self.truth["true_coef"]]))[:, :, None]
            columns.update(
                {name: np.full((1, 1, 1), self.truth[name]) for name in ("sigma2", "signal")}
            )
        if self.entry.settings["noise_variance"]:
            n, rss = self.entry.n, columns["rss"]
            room = n - self.about["intercept"] - columns.get("df", np.nan)
            estimate = np.concatenate(
                [estimate, rss / np.where(room > 1e-6, room, np.nan), rss / n], 1
            )
            truth = np.concatenate([truth, columns["sigma2"], columns["sigma2"]], 1)
        return Chunk(replicates[kept], estimate, truth, columns)


def _count(tally: Tally, replicates: Array, status: Array, fits: Fits, points: int) -> None:
    counts = np.bincount(status, minlength=len(STATUSES)).tolist()
    tally.ok += sum(counts[:ERROR])
    tally.warned += sum(counts[1:ERROR])
    tally.failed += sum(counts[ERROR:])
    for row in np.flatnonzero(status).tolist():
        event = (STATUSES[status[row]], fits["message"][row * points] or "")
        if event not in tally.first and len(tally.first) >= 20:
            event = (event[0], "(other messages)")
        tally.messages[event] += 1
        tally.first.setdefault(event, int(replicates[row]) + 1)
