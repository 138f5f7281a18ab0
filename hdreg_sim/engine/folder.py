"""A results folder: claiming it, and its manifest."""

import json
import platform
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hdreg_sim.engine.segment import FORMAT
from hdreg_sim.errors import InputError
from hdreg_sim.files import PARTIAL, write_whole
from hdreg_sim.version import VERSION

LOCK = ".lock"
PACKAGES = ("numpy", "numba", "scipy", "joblib", "pyarrow", "hydra-core")


def new_folder(name: str) -> Path:
    """outputs/<name>/<timestamp>, numbered if another run took that second."""
    parent = Path("outputs") / (re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] or "study")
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


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        version = int(manifest["format_version"]) if manifest["program"] == "hdreg_sim" else 0
    except (OSError, ValueError, KeyError, TypeError):
        version = 0
    if not version:
        raise InputError(
            f"{folder} is not a results folder: it has no readable manifest.json of ours"
        )
    if version > FORMAT:
        raise InputError(
            f"{folder} has format {version}, and this release reads up to {FORMAT}; upgrade "
            "hdreg_sim"
        )
    return dict(manifest)


def write_manifest(folder: Path, kind: str, **fields: Any) -> dict[str, Any]:
    manifest = {
        "program": "hdreg_sim",
        "format_version": FORMAT,
        "kind": kind,
        **fields,
        "versions": {"hdreg_sim": VERSION, "python": platform.python_version(), **_versions()},
        "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
    }
    write_whole(folder / "manifest.json", json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")
    return manifest


def _versions() -> dict[str, str]:
    loaded = {
        name: getattr(sys.modules.get(name.split("-")[0]), "__version__", None) for name in PACKAGES
    }
    return {name: version or metadata.version(name) for name, version in loaded.items()}


def command_line(*words: Any) -> str:
    return shlex.join(["hdreg-sim", *map(str, words)])


@contextmanager
def claimed(folder: Path, kind: str) -> Iterator[None]:
    """Hold a folder that is new, empty, or ours from the same kind of job."""
    marker = f".hdreg_sim-{kind}"  # outlives a damaged manifest
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = [file.name for file in folder.iterdir() if not file.name.startswith(".")]
        if names:
            _check_ours(folder, kind, names, (folder / marker).exists())
        lock = FileLock(folder / LOCK)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}; wait for it, or choose another folder"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        (folder / marker).touch()
        for leftover in (*folder.glob(f"{PARTIAL}*"), *folder.glob(f"replicates/{PARTIAL}*")):
            leftover.unlink()
        yield
    finally:
        lock.release()


def _check_ours(folder: Path, kind: str, names: list[str], marked: bool) -> None:
    try:
        found = read_manifest(folder)["kind"]
    except InputError as error:
        if "upgrade" in str(error):
            raise
        found = kind if marked else None
    if found != kind:
        holds = f"the results of a {found}" if found else f"other files, such as {min(names)}"
        raise InputError(f"{folder} holds {holds}; choose a new or empty folder")
