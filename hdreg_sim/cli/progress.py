"""Progress on stderr: a bar with the time left in a terminal, occasional lines in a log."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

FIRST_LINE = 3.0  # seconds; with start-up, the first sign of life comes within five
LOG_EVERY = 10.0
BURST = 0.25  # the first results' burst lasts this share of the wait for them


class Watcher:
    """Knows the stage and its pace. Another thread may ask, since one fit can take minutes."""

    def __init__(self, stage: str) -> None:
        self.begun = time.monotonic()
        self.stage, self.share = stage, 0.0
        self.latest = self.stage_begun = self.begun
        self.burst_ends = math.inf  # until there is a result
        self.baseline = (self.begun, 0.0)  # the time and share from which the pace is taken

    def progress(self, stage: str, share: float) -> None:
        now = time.monotonic()
        if stage != self.stage or share < self.share:
            self.stage_begun, self.burst_ends = now, math.inf
        # The workers' first results come in a burst, which tells nothing of the pace.
        if share and self.burst_ends == math.inf:
            self.burst_ends = now + BURST * (now - self.stage_begun)
        if now <= self.burst_ends:
            self.baseline = (now, share)
        self.stage, self.share, self.latest = stage, share, now

    def times(self) -> str:
        """The pace is taken from the first results on, so that compiling does not count."""
        gone = f"{duration(time.monotonic() - self.begun)} gone"
        (then, share_then), share = self.baseline, self.share
        if share <= share_then:
            return gone
        left = (self.latest - then) * (1 - share) / (share - share_then)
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
