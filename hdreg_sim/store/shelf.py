"""The stored fits of a results folder: what is there, what is missing, and reading it back."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.files import write_whole
from hdreg_sim.fitting.record import Record, Status, stack
from hdreg_sim.store import segment
from hdreg_sim.store.segment import Segment

FITS = "replicates"  # the folder
_NAME = re.compile(r"(?P<scenario>[0-9a-f]{16})-\d+-\d+-[0-9a-f]{16}\.parquet")


class Run(NamedTuple):
    """Consecutive replicates, and the file that holds them."""

    file: Segment
    replicates: range


def _gaps(runs: Iterable[range], stop: int) -> list[range]:
    """What rising runs leave uncovered below `stop`."""
    gaps, reached = [], 0
    for run in runs:
        gaps.append(range(reached, run.start))
        reached = run.stop
    return [gap for gap in (*gaps, range(reached, stop)) if gap]


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


class Shelf:
    """The files of one scenario."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.segments: list[Segment] = []
        self.to_retry: dict[str, set[int]] = {}  # by key: replicates that count as missing

    def runs(self, key: str, stop: int) -> list[Run]:
        """The stored replicates below `stop`, in order and each once, from the latest attempt."""
        files = sorted((s for s in self.segments if key in s.fits), key=lambda s: s.start)
        runs: list[Run] = []
        for attempt in sorted({file.attempt for file in files}, reverse=True):
            gaps, reached = _gaps((run.replicates for run in runs), stop), 0
            for file in (file for file in files if file.attempt == attempt):
                fresh = range(max(file.start, reached), file.stop)
                reached = max(reached, file.stop)
                runs += [Run(file, part) for gap in gaps if (part := _overlap(gap, fresh))]
            runs.sort(key=lambda run: run.replicates.start)
        return runs

    def missing(self, key: str, stop: int) -> list[range]:
        gaps = _gaps((run.replicates for run in self.runs(key, stop)), stop)
        return gaps + segment.runs_of(sorted(r for r in self.to_retry.get(key, ()) if r < stop))

    def reopen_errors(self, key: str, stop: int) -> int:
        """Count the fits that ended in an exception as missing. Returns how many there are."""
        found = self.to_retry.setdefault(key, set())
        for file, replicates in self.runs(key, stop):
            for ends in file.fits[key].errors:
                found.update(_overlap(range(*ends), replicates))
        return len(found)

    def add(self, found: Segment, data: bytes) -> None:
        """Store a file, unless all that it holds are the same errors again."""
        replicates, news = range(found.start, found.stop), False
        for key, place in found.fits.items():
            waiting = self.to_retry.get(key, set())
            failed_again = place.statuses[Status.ERROR] == len(replicates) and waiting.issuperset(
                replicates
            )
            news |= not (failed_again and set(place.messages) <= self._messages(key, replicates))
            if waiting:
                waiting.difference_update(replicates)
        if news:
            write_whole(self.folder / found.name, data)
            self.segments.append(found)

    def _messages(self, key: str, replicates: range) -> set[str]:
        runs = self.runs(key, replicates.stop)
        files = [run.file for run in runs if _overlap(run.replicates, replicates)]
        return {message for file in files for message in file.fits[key].messages}


class Reader:
    """Reads a shelf. It keeps the latest row groups, since reads come in order."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self._latest: dict[tuple[str, int], Any] = {}

    def _group(self, file: Segment, group: int) -> Any:
        if (file.name, group) not in self._latest:
            self._latest = dict(list(self._latest.items())[-1:])
            path = self.shelf.folder / file.name
            self._latest[file.name, group] = segment.read_group(path, file, group)
        return self._latest[file.name, group]

    def read(self, key: str, runs: list[Run], points: range | None = None) -> tuple[Array, Record]:
        """The replicates of some runs, and their rows; of a path, only those at some `points`."""
        parts = []
        for file, replicates in runs:
            place = file.fits[key]
            record = segment.decode(self._group(file, place.group), file, key, replicates)
            if points is not None and len(points) < place.points:
                rows = np.arange(len(record)).reshape(len(replicates), place.points)
                record = record.take(rows[:, points.start : points.stop].ravel())
            parts.append(record)
        numbers = [np.arange(run.replicates.start, run.replicates.stop) for run in runs]
        return np.concatenate(numbers), stack(parts)

    def pages(self, key: str, stop: int, length: int) -> dict[int, list[Run]]:
        """The stored runs, cut at the multiples of `length`."""
        pages: dict[int, list[Run]] = {}
        for file, replicates in self.shelf.runs(key, stop):
            for page in range(replicates.start // length, (replicates.stop - 1) // length + 1):
                part = _overlap(replicates, range(page * length, (page + 1) * length))
                pages.setdefault(page, []).append(Run(file, part))
        return pages


class Store:
    def __init__(self, folder: Path, scenarios: Collection[str]) -> None:
        """Check and index the files of these scenarios. Others' are left alone."""
        self.folder = folder.absolute() / FITS
        self.shelves = {key: Shelf(self.folder) for key in scenarios}
        self.damaged: list[Path] = []
        for file in sorted(self.folder.glob("*.parquet")):
            name = _NAME.fullmatch(file.name)
            if name and name["scenario"] in self.shelves:
                if found := segment.describe(file.name, file.read_bytes()):
                    self.shelves[found.scenario].segments.append(found)
                else:
                    self.damaged.append(file)
        attempts = [found.attempt for shelf in self.shelves.values() for found in shelf.segments]
        self.next_attempt = max(attempts, default=0) + 1
