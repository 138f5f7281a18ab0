"""Progress on stderr: a bar with the time left in a terminal, occasional lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

FIRST_LINE = 3.0  # seconds; with start-up, the first sign of life comes within five
LOG_EVERY = 10.0


class Watcher:
    """Knows the stage and its pace. Another thread may ask, since one fit can take minutes."""

    def __init__(self, stage: str) -> None:
        self.begun = time.monotonic()
        self.stage, self.share = stage, 0.0
        self.first: tuple[float, float] | None = None  # the time and share of the first result
        self.latest = self.begun

    def progress(self, stage: str, share: float) -> None:
        if stage != self.stage or share < self.share:
            self.first = None
        self.stage, self.share, self.latest = stage, share, time.monotonic()
        if share and not self.first:
            self.first = (self.latest, share)

    def times(self) -> str:
        """The pace is taken from the first result on, so that compiling does not count."""
        gone = f"{duration(time.monotonic() - self.begun)} gone"
        first, share = self.first, self.share
        if not first or share <= first[1]:
            return gone
        left = (self.latest - first[0]) * (1 - share) / (share - first[1])
        return f"{gone}, about {duration(left)} left"


def _log(watcher: Watcher, done: threading.Event) -> None:
    pause = FIRST_LINE
    while not done.wait(pause):
        share = f" {watcher.share:.0%}," if watcher.share else ""
        print(f"{watcher.stage}:{share} {watcher.times()}", file=sys.stderr)
        pause = LOG_EVERY


def _bar(watcher: Watcher) -> Any:
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    bar = ProgressBar(total=1.0, completed=watcher.share, width=30, pulse=not watcher.share)
    line = Table.grid(padding=(0, 1))
    line.add_row(watcher.stage, bar, f"{watcher.share:.0%}", watcher.times())
    return line


@contextmanager
def watched(stage: str) -> Iterator[Watcher]:
    watcher = Watcher(stage)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.live import Live

        with Live(
            get_renderable=lambda: _bar(watcher),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ):
            yield watcher
        return
    done = threading.Event()
    logger = threading.Thread(target=_log, args=(watcher, done), daemon=True)
    logger.start()
    try:
        yield watcher
    finally:
        done.set()
        logger.join()


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.2g} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
