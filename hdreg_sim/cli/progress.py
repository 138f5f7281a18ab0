"""Progress on stderr: a bar with the time left in a terminal, occasional lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY = 10.0


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    if not sys.stderr.isatty():
        yield _Log()
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    with Progress(
        *Progress.get_default_columns(),
        "left,",
        TimeElapsedColumn(),
        "gone",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Fitting", total=1.0)

        def update(stage: str, share: float) -> None:
            if share < bar.tasks[0].completed:
                bar.reset(task)
            bar.update(task, description=stage, completed=share)

        yield update


class _Log:
    def __init__(self) -> None:
        self.begun = self.said = time.monotonic()
        self.share = 0.0

    def __call__(self, stage: str, share: float) -> None:
        now = time.monotonic()
        self.begun, self.share = now if share < self.share else self.begun, share
        if now - self.said > LOG_EVERY and share > 0:
            self.said = now
            print(
                f"{stage}: {share:.0%}, about {duration((now - self.begun) * (1 - share) / share)} "
                "left",
                file=sys.stderr,
            )


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
