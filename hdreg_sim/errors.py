"""The two ways in which a job ends badly, and help with misspelt names."""

import difflib
import errno
from collections.abc import Iterable

# Out of disk, quota, memory or file handles, or a failing device.
EXHAUSTED = (
    errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EIO,
)  # fmt: skip


class InputError(ValueError):
    """The request is wrong. The command line exits with 2."""


class RunError(RuntimeError):
    """The request is valid, but the work failed. The command line exits with 1."""


class WrongForm(ValueError):
    """A plug-in returned what we cannot use."""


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


def describe(error: BaseException) -> str:
    """An exception's type and words, as one short line."""
    if isinstance(error, WrongForm):  # our own words, which say what is accepted
        return " ".join(str(error).split())
    words = " ".join(str(error).split())[:300]
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def blames_machine(error: BaseException) -> bool:
    """Whether an exception, or one that caused it, tells of the machine and not of the data."""
    if isinstance(error, MemoryError):
        return True
    if isinstance(error, OSError) and error.errno in EXHAUSTED:
        return True
    return error.__cause__ is not None and blames_machine(error.__cause__)
