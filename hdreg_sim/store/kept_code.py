"""Keeping a config with the code and group files that it names, so that it runs anywhere."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hdreg_sim.files import write_whole
from hdreg_sim.settings import digest

SOURCES = "sources"  # the folder


def relative(path: Path, start: Path) -> str:
    """From a folder to a path. Across Windows drives there is only the absolute way."""
    path, start = path.resolve(), start.resolve()
    if path.drive != start.drive:
        return path.as_posix()
    return Path(os.path.relpath(path, start)).as_posix()


def keep_sources(folder: Path, sources: Mapping[str, bytes]) -> Path | None:
    """Copy them, by relative name, to a folder named by their content."""
    if not sources:
        return None
    home = folder / SOURCES / digest({name: content.hex() for name, content in sources.items()})
    for name, content in sources.items():
        if not (home / name).exists():  # one that was edited since is the user's to keep
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(home / name, content)
    return home


def as_seen_from(place: Path, data: Path | None, sources: Path | None) -> dict[str, Any]:
    """The keys by which a config in the folder `place` finds its data files and its sources."""
    found = {"folder": data, "sources": sources}
    return {key: relative(path, place) for key, path in found.items() if path}
