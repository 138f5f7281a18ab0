"""The files that we have written for people, so that one they have edited is never lost."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from hdreg_sim.files import file_checksum, write_whole
from hdreg_sim.store.folder import fresh_folder

LEDGER = ".written.json"
KEPT = "kept"  # the folder for files that had to make way


def _checksum(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    return file_checksum(content)


class Ledger:
    """Names are relative to the folder. `notices` gathers what the user must be told."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.notices: list[str] = []
        self._kept: Path | None = None
        try:
            self._checksums: dict[str, list[str]] = json.loads((folder / LEDGER).read_bytes())
        except (FileNotFoundError, ValueError):
            self._checksums = {}

    def names(self) -> list[str]:
        return list(self._checksums)

    def _is_theirs(self, name: str) -> bool:
        file = self.folder / name
        return file.is_file() and _checksum(file) not in self._checksums.get(name, ())

    def _enter(self, contents: Mapping[str, bytes | Path]) -> None:
        """Before writing. The last version stays ours too, in case the writing is cut short."""
        for name, content in contents.items():
            self._checksums[name] = [*self._checksums.get(name, [])[-1:], _checksum(content)]
        write_whole(self.folder / LEDGER, json.dumps(self._checksums))

    def _move_aside(self, name: str) -> None:
        if self._kept is None:
            self._kept = fresh_folder(self.folder / KEPT)
            self.notices.append(f"Files that may have been edited were moved to {self._kept}.")
        (self._kept / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).rename(self._kept / name)

    def write(self, contents: Mapping[str, str | bytes]) -> dict[str, Path]:
        """An edited file stays as it is, and ours goes beside it. Returns where each went."""
        placed: dict[str, bytes] = {}
        paths = {}
        for name, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            target = name
            if name in self._checksums and self._is_theirs(name):
                target = Path(name).with_suffix(f".new{Path(name).suffix}").as_posix()
                self.notices.append(
                    f"{self.folder / name} was edited, and stays as it is. This run's is {target}."
                )
            if self._is_theirs(target) and (self.folder / target).read_bytes() != data:
                self._move_aside(target)
            placed[target] = data
            paths[name] = self.folder / target
        self._enter(placed)
        for name, data in placed.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            write_whole(self.folder / name, data)
        return paths

    def install(self, files: Mapping[str, Path]) -> None:
        """Rename finished files to names that programs read, which must hold this run's results."""
        self.clear(files)
        self._enter(files)
        for name, file in files.items():
            file.replace(self.folder / name)

    def clear(self, names: Iterable[str]) -> None:
        """Free names that programs read. An edited file is moved aside."""
        for name in names:
            if self._is_theirs(name):
                self._move_aside(name)
            (self.folder / name).unlink(missing_ok=True)

    def remove_unedited(self, names: Iterable[str]) -> None:
        for name in names:
            if Path(name).is_absolute() or ".." in Path(name).parts:  # the ledger is only a file
                continue
            if not self._is_theirs(name):
                (self.folder / name).unlink(missing_ok=True)
