"""Users' R code, named by `_target_: file.R::function`."""

import random
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Self

import numpy as np
from pydantic import Field

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.external.code import Code, Slot
from hdreg_sim.external.r_session import NO_R, RError, RWarning, Session, rscript, session
from hdreg_sim.external.r_values import Arguments
from hdreg_sim.external.seeding import LOCK
from hdreg_sim.files import read_text
from hdreg_sim.settings import digest

MAX_BYTES = 2**26
OUTSIDE = "outside"  # where the results folder keeps a file from outside the study's folder
DOTS = "..."


def _kept_as(written: str) -> str:
    """A file's name among the kept sources, which must stay inside their folder."""
    path = PurePath(written)
    if path.anchor or ".." in path.parts:
        return f"{OUTSIDE}/{digest(written)}/{path.name}"
    return path.as_posix()


def _found_at(written: str, folder: Path) -> Path:
    kept = folder / _kept_as(written)
    return kept if kept.is_file() else folder / Path(written).expanduser()


class RCode(Code):
    texts: dict[str, str] = Field(default_factory=dict, exclude=True, repr=False)  # by file

    lazy = False

    @property
    def file(self) -> str:
        return self.target.rpartition("::")[0]

    @property
    def name(self) -> str:
        return self.target.rpartition("::")[2]

    def locate(self, folder: Path) -> Self:
        """With the files that it source()s. The digest covers R's version and its packages'."""
        if rscript() is None:
            raise InputError(f"{self.target}: {NO_R}")
        texts: dict[str, str] = {}
        watched = {}
        waiting = [self.file]
        try:
            with LOCK:
                while waiting:
                    written = waiting.pop()
                    text = read_text(_found_at(written, folder), MAX_BYTES)
                    texts[written] = text.replace("\r\n", "\n")
                    found = session().ask("scan", {"name": written, "text": texts[written]})
                    watched[written] = [found["code"], found["versions"]]
                    for other in found["sourced"]:
                        if other not in texts and _found_at(other, folder).is_file():
                            waiting.append(other)
                    sources = {_kept_as(name): text.encode() for name, text in texts.items()}
                    known = {"texts": dict(texts), "sources": sources, "digest": digest(watched)}
                    located = self.model_copy(update=known)
                    if not waiting:  # running it shows the files whose paths it works out
                        waiting += located._run_file(session()).get("unsent", [])
                located.check_arguments()
        except RError as error:
            raise InputError(f"cannot load {self.target}: {error}") from None
        return located

    def takes(self, names: Iterable[str], folder: Path) -> set[str]:
        slots = self.locate(folder).slots()
        return {name for name in names if name in slots or DOTS in slots}

    def check_rng_first(self) -> None:
        """R has a generator of its own."""

    def check_arguments(self) -> None:
        formals = self._formals(session())
        for name in self.with_values(None):
            if name not in formals and DOTS not in formals:
                raise unknown(f"argument of {self.target}:", name, formals)

    @property
    def _key(self) -> str:
        return f"{self.digest}:{self.target}"

    def _run_file(self, running: Session) -> dict[str, Any]:
        """Once in each session. Gives the function's `formals`, or a file that was `unsent`."""
        if self._key not in running.loaded:
            request = {"key": self._key, "sources": self.texts, "name": self.file}
            with warnings.catch_warnings():  # or they would be charged to each worker's first fit
                warnings.simplefilter("ignore", RWarning)
                running.loaded[self._key] = running.ask("load", {**request, "entry": self.name})
        return running.loaded[self._key]

    def _formals(self, running: Session) -> dict[str, Any]:
        """Whether each argument is required."""
        return dict(self._run_file(running)["formals"])

    def slots(self) -> dict[str, Slot]:
        with LOCK:
            formals = self._formals(session())
        bound = self.with_values(None)
        return {
            name: Slot(bool(own[0]) and name != DOTS)
            for name, own in formals.items()
            if name not in bound
        }

    def load(self, values: Mapping[str, Any] | None = None) -> Any:
        return partial(self._call, **self.with_values(values))

    def _call(self, /, *unnamed: Any, **named: Any) -> Any:
        """R has its own generator, so `rng` is its seed, and is passed only if it is asked for."""
        with LOCK:
            running = session()
            formals = self._formals(running)
            seed = random.getrandbits(31)
            given = Arguments()
            for name, value in [*(("", value) for value in unnamed), *named.items()]:
                if not isinstance(value, np.random.Generator):
                    given.append((name, value))
                elif "rng" in formals:
                    given.append(("rng", seed))
            return running.ask("call", {"key": self._key, "given": given, "seed": seed})
