"""The data files of a study. A kept config names their digests, and runs on no other data."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError
from hdreg_sim.files import file_checksum

DIGESTS = "data_digests"


def digests_of(names: Iterable[str], folder: Path) -> dict[str, str]:
    """By name. The bundled data are no file of the user's, and have none."""
    return {name: file_checksum(folder / name)[:16] for name in names if (folder / name).is_file()}


def check_digests(expected: Any, folder: Path, overridden: bool) -> None:
    """A missing file is no fault if the overrides may name another."""
    if not isinstance(expected, Mapping):
        raise InputError(f"{DIGESTS}: must give a digest for each file; remove it")
    found = digests_of(map(str, expected), folder)
    for name, digest in expected.items():
        if name not in found and not overridden:
            raise InputError(
                f"the data file {name} is not in {folder}. Put it there, or set `folder` in the "
                "study to where it is"
            )
        if found.get(name, digest) != digest:
            raise InputError(
                f"the data file {name} changed after the study was run. Restore it, or remove "
                f"`{DIGESTS}` from the study to use the file as it is"
            )
