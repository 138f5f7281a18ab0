"""A results folder: naming it, claiming it, and setting an older format aside."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hdreg_sim.errors import InputError
from hdreg_sim.files import PARTIAL
from hdreg_sim.store.manifest import MANIFEST, find_manifest
from hdreg_sim.store.segment import FORMAT
from hdreg_sim.store.shelf import FITS

LOCK = ".lock"
LONGEST_NAME = 60


def fresh_folder(parent: Path) -> Path:
    """A new folder named by the time, and numbered if another run took that second."""
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except OSError as error:
            if not folder.exists():
                raise InputError(
                    f"cannot create {folder}: {error.strerror}; choose a folder with --out"
                ) from None
    return folder


def new_folder(name: str) -> Path:
    """outputs/<name>/<time>."""
    safe = re.sub(r"[^\w-]+", "_", name).strip("_-")[:LONGEST_NAME]
    return fresh_folder(Path("outputs") / (safe or "study"))


def command_line(*words: Any) -> str:
    """Quoted for this platform's shell."""
    texts = ["hdreg-sim", *map(str, words)]
    return subprocess.list2cmdline(texts) if os.name == "nt" else shlex.join(texts)


@contextmanager
def claimed(folder: Path, kind: str) -> Iterator[None]:
    """Hold a folder that is new, empty, or ours from the same kind of job."""
    marker = folder / f".hdreg_sim-{kind}"  # outlives a damaged manifest
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = [file.name for file in folder.iterdir() if not file.name.startswith(".")]
        found = find_manifest(folder).get("kind", kind if marker.exists() else None)
        if names and found != kind:
            holds = f"the results of a {found}" if found else f"other files, such as {min(names)}"
            raise InputError(f"{folder} holds {holds}; choose a new or empty folder")
        lock = FileLock(folder / LOCK)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}; wait for it, or choose another folder"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        marker.touch()
        for leftover in (*folder.glob(f"{PARTIAL}*"), *folder.glob(f"{FITS}/{PARTIAL}*")):
            leftover.unlink()
        yield
    finally:
        lock.release()


def set_older_format_aside(folder: Path, names: list[str]) -> list[str]:
    """Move a study of an older format into a folder of its own. Returns what to tell the user.

    `names` are its files and folders. Its fits are filed under keys that this release cannot match.
    """
    version = find_manifest(folder).get("format_version", FORMAT)
    if version == FORMAT:
        return []
    aside = folder / f"format_{version}"
    aside.mkdir(exist_ok=True)
    for name in [*names, MANIFEST]:  # the manifest goes last, so an interrupted move is resumed
        if (folder / name).exists():
            (folder / name).rename(aside / name)
    return [
        f"This folder was written by an earlier release, so everything is fitted again. The "
        f"earlier results are whole in {aside}."
    ]
