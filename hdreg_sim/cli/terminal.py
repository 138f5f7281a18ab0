"""The console that tables and lists are printed on."""

from rich.console import Console


class Terminal(Console):
    def on_broken_pipe(self) -> None:
        """rich would exit with 1. A reader such as `head` has what it wanted: that is no fault."""
        raise BrokenPipeError
