"""Compute the fits that a folder lacks, and store each piece as soon as it is done."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from hdreg_sim.engine.crashes import one_at_a_time
from hdreg_sim.engine.planning import Need, Wanted, guessed_seconds, missing_work, needs, pieces
from hdreg_sim.engine.pool import Pool, WorkerDied
from hdreg_sim.engine.tasks import Done, Task
from hdreg_sim.errors import RunError
from hdreg_sim.store.folder import command_line
from hdreg_sim.store.segment import Segment
from hdreg_sim.store.shelf import Store

Progress = Callable[[float], None]  # told the share of the work that is done
# An estimator that has never succeeded stops the run after many failures, or a few slow ones.
MANY_FAILURES = 50
FEW_FAILURES, SLOW_SECONDS = 3, 20.0


@dataclass
class _Tally:
    need: Need
    example: Segment
    usable: int = 0
    failed: int = 0
    seconds: float = 0.0

    @property
    def hopeless(self) -> bool:
        slow = self.failed >= FEW_FAILURES and self.seconds > SLOW_SECONDS
        return not self.usable and (self.failed >= MANY_FAILURES or slow)


class _Watch:
    """Stops a run whose estimator has only ever failed."""

    def __init__(self, store: Store, wanted: Sequence[Wanted]) -> None:
        self.folder = store.folder.parent
        self.needs = {(need.scenario.key, need.job.key): need for need in needs(wanted)}
        self.tallies: dict[str, _Tally] = {}  # by label
        for shelf in store.shelves.values():
            for found in shelf.segments:
                self.count(found, earlier=True)

    def count(self, found: Segment, earlier: bool = False, seconds: float = 0.0) -> None:
        for key, place in found.fits.items():
            need = self.needs.get((found.scenario, key))
            will_be_retried = earlier and place.errors and not place.usable
            if need and not will_be_retried:
                tally = self.tallies.setdefault(need.job.label, _Tally(need, found))
                tally.usable += place.usable
                tally.failed += place.failed
                tally.seconds += place.seconds or seconds  # a crash reports no time of its own

    def check(self, finished: bool = False) -> None:
        for label, tally in self.tallies.items():
            if tally.hopeless or (finished and not tally.usable):
                scenario, job, _ = tally.need
                replay = command_line(
                    "replay", self.folder, "--scenario", scenario.number,
                    "--replicate", tally.example.start + 1, f"--estimator={label}",
                )  # fmt: skip
                raise RunError(
                    f"estimator '{label}' failed in all of its {tally.failed} replicates so far: "
                    f"{tally.example.fits[job.key].messages[0]}\nTo see why: {replay}"
                )


def reopen_errors(store: Store, wanted: Sequence[Wanted]) -> dict[str, int]:
    """Plan again the fits that ended in an exception. Returns how many each estimator has."""
    counts: dict[str, int] = {}
    for scenario, job, replicates in needs(wanted):
        if found := store.shelves[scenario.key].reopen_errors(job.key, replicates):
            counts[job.label] = counts.get(job.label, 0) + found
    return counts


def fill(
    store: Store, wanted: Sequence[Wanted], pool: Pool, block_size: int | None, progress: Progress
) -> int:
    """Bring each scenario up to its number of replicates. Returns how many fits that took."""
    tasks, watch = missing_work(store, wanted), _Watch(store, wanted)
    total, computed, deaths = guessed_seconds(tasks), 0, 0
    careful = False

    def results(tasks: list[Task]) -> Iterator[Done]:
        if careful:
            yield from one_at_a_time(tasks, pool)
        else:
            yield from pool.map(pieces(tasks, pool, block_size))

    while tasks:
        work_done = total - guessed_seconds(tasks)
        try:
            with closing(results(tasks)) as finished:  # type: ignore[type-var]
                waiting_since = time.monotonic()
                for found, data, work in finished:
                    store.shelves[found.scenario].add(found, data)
                    computed += (found.stop - found.start) * len(found.fits)
                    work_done += work
                    progress(min(work_done / total, 1.0))
                    watch.count(found, seconds=time.monotonic() - waiting_since)
                    watch.check()
                    waiting_since = time.monotonic()
            careful = False
        except WorkerDied:
            deaths += 1
            careful = deaths > 1  # one death may be chance
        tasks = missing_work(store, wanted)
    watch.check(finished=True)
    return computed
