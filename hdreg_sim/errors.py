"""The two ways in which a job ends badly, and help with misspelt names."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The request is wrong. The command line exits with 2."""


class RunError(RuntimeError):
    """The request is valid, but the work failed. The command line exits with 1."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """An error that suggests the nearest known name, or lists the choices."""
    names = {k.lower(): k for k in known}
    close = difflib.get_close_matches(str(name).lower(), names, n=1)
    if close:
        return InputError(f"unknown {what} '{name}'. Did you mean '{names[close[0]]}'?")
    return InputError(f"unknown {what} '{name}'. Choose from: {some(names.values(), 40)}.")


def some(names: Iterable[object], most: int = 8) -> str:
    """A comma-separated list, cut short when it is long."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
