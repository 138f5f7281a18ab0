"""The stored fits of a results folder: what is there, what is missing, and reading it back."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hdreg_sim.engine import segment
from hdreg_sim.engine.blocks import stack
from hdreg_sim.engine.segment import Segment
from hdreg_sim.estimators.base import Fits
from hdreg_sim.files import write_whole
from hdreg_sim.kernels.compiler import Array

_NAME = re.compile(r"[0-9a-f]{16}-\d+-\d+-[0-9a-f]{16}\.parquet")


class Shelf:
    """The files of one scenario."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.segments: list[Segment] = []

    def runs(self, key: str, stop: int) -> Iterator[tuple[Segment, range]]:
        """The stored replicates below `stop`, in order and each once, with their file."""
        reached = 0
        for found in sorted((s for s in self.segments if key in s.fits), key=lambda s: s.start):
            if run := range(max(found.start, reached), min(found.stop, stop)):
                reached = run.stop
                yield found, run

    def missing(self, key: str, stop: int) -> list[range]:
        edges = [
            0,
            *(end for _, run in self.runs(key, stop) for end in (run.start, run.stop)),
            stop,
        ]
        return [range(a, b) for a, b in zip(edges[::2], edges[1::2]) if a < b]


class Reader:
    """Reads a shelf. It keeps the latest row groups, since reads come in order."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self._latest: dict[tuple[str, int], Any] = {}

    def _group(self, found: Segment, group: int) -> Any:
        if (found.name, group) not in self._latest:
            self._latest = dict(list(self._latest.items())[-1:])
            self._latest[found.name, group] = segment.read_group(
                self.shelf.folder / found.name, found, group
            )
        return self._latest[found.name, group]

    def read(self, key: str, runs: list[tuple[Segment, range]]) -> tuple[Array, Fits]:
        """The replicates of some runs, and their rows."""
        parts = [
            segment.decode(self._group(found, found.fits[key]["group"]), found, key, run)
            for found, run in runs
        ]
        return np.concatenate([np.arange(run.start, run.stop) for _, run in runs]), stack(parts)

    def pages(self, key: str, stop: int, length: int) -> dict[int, list[tuple[Segment, range]]]:
        """The stored runs, cut at the multiples of `length`."""
        pages: dict[int, list[tuple[Segment, range]]] = {}
        for found, run in self.shelf.runs(key, stop):
            for page in range(run.start // length, (run.stop - 1) // length + 1):
                part = range(max(run.start, page * length), min(run.stop, (page + 1) * length))
                pages.setdefault(page, []).append((found, part))
        return pages


class Store:
    def __init__(self, folder: Path, scenarios: Collection[str]) -> None:
        """Check and index the files of these scenarios. Others' are left alone."""
        self.folder = folder.absolute() / "replicates"
        self.shelves = {key: Shelf(self.folder) for key in scenarios}
        self.damaged: list[Path] = []
        for file in sorted(self.folder.glob("*.parquet")):
            if _NAME.fullmatch(file.name) and file.name[:16] in self.shelves:
                if found := segment.describe(file.name, file.read_bytes()):
                    self.shelves[found.scenario].segments.append(found)
                else:
                    self.damaged.append(file)

    def add(self, found: Segment, data: bytes) -> None:
        write_whole(self.folder / found.name, data)
        self.shelves[found.scenario].segments.append(found)
