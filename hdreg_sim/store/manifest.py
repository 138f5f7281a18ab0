"""A results folder's manifest: what it holds, and what computed it."""

import json
import platform
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.files import write_whole
from hdreg_sim.store.segment import FORMAT
from hdreg_sim.streams import fingerprint
from hdreg_sim.version import VERSION

MANIFEST = "manifest.json"
PACKAGES = ("numpy", "numba", "scipy", "joblib", "pyarrow", "hydra-core")


def find_manifest(folder: Path) -> dict[str, Any]:
    """Empty if the folder has none of ours that can be read."""
    manifest, version = {}, 0
    with suppress(OSError, ValueError, KeyError, TypeError):
        found = json.loads((folder / MANIFEST).read_bytes())
        if found["program"] == "hdreg_sim":
            manifest, version = found, int(found["format_version"])
    if version > FORMAT:
        raise InputError(
            f"{folder} has format {version}, and this release reads up to {FORMAT}; upgrade "
            "hdreg_sim"
        )
    return manifest


def read_manifest(folder: Path) -> dict[str, Any]:
    if manifest := find_manifest(folder):
        return manifest
    raise InputError(f"{folder} is not a results folder: it has no readable {MANIFEST} of ours")


def write_manifest(folder: Path, kind: str, **fields: Any) -> None:
    manifest = {
        "program": "hdreg_sim",
        "format_version": FORMAT,
        "kind": kind,
        **fields,
        **environment(),
    }
    save_manifest(folder, manifest)


def save_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")


def _version(package: str) -> str:
    loaded = sys.modules.get(package.split("-")[0])  # asking the metadata takes 10 ms
    return getattr(loaded, "__version__", None) or metadata.version(package)


@cache
def environment() -> dict[str, Any]:
    versions = {"hdreg_sim": VERSION, "python": platform.python_version()}
    return {
        "versions": versions | {package: _version(package) for package in PACKAGES},
        "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
    }


def checked_streams(folder: Path, earlier: dict[str, Any]) -> dict[str, list[float]]:
    """numpy's draws here, which must be those that the folder's samples came from."""
    now = fingerprint()
    for name, then in earlier.get("streams", {}).items():
        # The last digits of a draw can differ with the processor.
        if name in now and not np.allclose(now[name], then, rtol=1e-9, atol=0):
            old = earlier["versions"]["numpy"]
            raise InputError(
                f"{folder} was begun with numpy {old}, whose '{name}' draws differ from those of "
                f"numpy {np.__version__}; install numpy {old}, or choose a new folder"
            )
    return now
