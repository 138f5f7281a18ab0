"""One R session for each process: an Rscript that stays, and answers requests.

It is a child process, and not an embedded R, so that any R from 4.0 serves without compiling, and
a crash in R costs one fit. It ends when its standard input closes.
"""

import atexit
import os
import secrets
import shutil
import subprocess
import sys
import warnings
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from hdreg_sim.errors import RunError
from hdreg_sim.external.r_values import Encoder, decode

SCRIPT = Path(__file__).with_suffix(".R")
# Their number changes the last bits of a result.
THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
NO_R = (
    "this needs R, and Rscript was not found. Install R 4.0 or later, and put Rscript on the PATH "
    "or set R_HOME"
)


class RError(Exception):
    """R's stop()."""


class RWarning(UserWarning):
    """R's warning()."""


def rscript() -> str | None:
    folders = [os.environ.get("PATH", "")]
    if home := os.environ.get("R_HOME"):
        folders.insert(0, os.path.join(home, "bin"))
    return shutil.which("Rscript", path=os.pathsep.join(folders))


class Session:
    """Callers hold the plug-ins' lock."""

    def __init__(self) -> None:
        program = rscript()
        if program is None:
            raise RunError(NO_R)
        self.marker = secrets.token_hex(8)
        self.process: Any = subprocess.Popen(
            [program, str(SCRIPT), self.marker],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(THREADS, "1"),
            start_new_session=True,  # Ctrl-C is for us to act on
        )
        self.folder = os.getcwd()
        self.encoder = Encoder()
        self.loaded: dict[str, dict[str, Any]] = {}  # what R said of each plug-in that it holds
        exchange = self._wait()
        if exchange is None:
            raise RunError(f"{program} ended at once, with code {self.process.wait()}")
        self.exchange = exchange

    def _wait(self) -> Path | None:
        """Pass on what R prints, until it names the exchange file. None if R has ended."""
        for line in self.process.stdout:
            printed, marker, exchange = os.fsdecode(line).partition(self.marker)
            sys.stderr.write(printed)
            if marker:
                return Path(exchange.rstrip("\r\n"))
        return None

    def close(self) -> None:
        self.process.communicate()  # R removes its temporary folder as it ends

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.exchange.parent, ignore_errors=True)

    def ask(self, request: str, settings: Mapping[str, Any]) -> Any:
        message = self.encoder.encode({"request": request, **settings})
        try:
            self.exchange.write_bytes(message)
            os.write(self.process.stdin.fileno(), b"\n")
            answered = self._wait()
        except BaseException:  # its reply would be taken for that to the next request
            self.kill()
            raise
        if not answered:
            self.close()
            raise RError(f"R ended, with code {self.process.returncode}")
        reply = decode(BytesIO(self.exchange.read_bytes()))
        for text in reply["warnings"]:
            warnings.warn(text, RWarning, stacklevel=2)
        if "error" in reply:
            raise RError(reply["error"][0])
        return reply["value"]


_running: list[Session] = []


@atexit.register
def _end() -> None:
    """After Ctrl-C, R may be in the middle of a long fit."""
    for running in _running:
        running.kill()


def session() -> Session:
    """This process's own. A new one follows a crash, or a change of the working folder."""
    if _running and (_running[0].process.poll() is not None or _running[0].folder != os.getcwd()):
        ended = _running.pop()
        if ended.process.returncode is None:
            ended.close()
    if not _running:
        _running.append(Session())
    return _running[0]
