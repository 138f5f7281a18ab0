"""Config groups: the bundled ones under conf/, and the user's own beside a study."""

import copy
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from hdreg_sim.config.keys import kinds_at, node_at
from hdreg_sim.config.yaml_file import yaml_text
from hdreg_sim.dgp.catalogue import PARTS
from hdreg_sim.memo import Memo

BUNDLED = Path(str(files("hdreg_sim_conf")))
GROUPS = ("dgp", "estimators", "metrics")
PART_GROUPS = tuple(f"dgp/{part}" for part in PARTS)  # their options are the kinds, and files


def options(group: str, *folders: Path) -> dict[str, Path]:
    """A group's files by name. The user's own hide bundled ones."""
    places = [BUNDLED, *folders]
    return {file.stem: file for place in places for file in sorted((place / group).glob("*.yaml"))}


class Library:
    """The groups that a study can choose from."""

    def __init__(self, folder: Path, config_dir: Path | None = None) -> None:
        self.folder = folder
        self.folders = [folder, config_dir.resolve()] if config_dir else [folder]
        self.chosen: dict[str, bytes] = {}  # the user's files that `option` has read, by name
        self._memo = Memo()

    def options(self, group: str) -> dict[str, Path]:
        return options(group, *reversed(self.folders))

    def is_own_group(self, key: str) -> bool:
        """Whether it is a folder of the user's configs, such as `experiment`."""
        is_ours = (
            key in (*GROUPS, "study", "fit", "new", "figures", "table", "labels") or "." in key
        )
        return not is_ours and bool(self.options(key))

    def parent(self, name: str) -> Path | None:
        """The study that an entry of a defaults list names, if it is a plain one."""
        *folders, stem = name.lstrip("/").removesuffix(".yaml").split("/")
        file = self.options("/".join(folders)).get(stem) if folders in ([], ["study"]) else None
        is_packaged = file and re.search(r"^#\s*@package\s+(?!_global_)", yaml_text(file), re.M)
        return None if is_packaged else file

    def choices(self, key: str) -> list[str]:
        """The names that a group, or the key of a kind, can be set to."""
        path = key.replace("/", ".").removesuffix(".kind").split(".")
        kinds = kinds_at(path)
        is_group = "/".join(path) in (*GROUPS, *PART_GROUPS, "study") and not key.endswith(".kind")
        files = self.options("/".join(path)) if is_group else {}
        return list({**(kinds.classes if kinds else {}), **files})

    def compose(self, defaults: Any, read: list[Path] | None = None) -> dict[str, Any]:
        """What Hydra makes of a defaults list. The files that it reads are added to `read`."""
        from hdreg_sim.config.hydra_defaults import compose_defaults

        return compose_defaults(defaults, [*self.folders, BUNDLED], [] if read is None else read)

    def option(self, group: str, name: str) -> Any:
        """One option's settings, or None if there is none of that name."""

        def compose() -> Any:
            if name not in self.options(group):
                return None
            read: list[Path] = []
            settings = node_at(self.compose([{group: name}], read), group.split("/"))
            for file in (file for file in read if not file.is_relative_to(BUNDLED)):
                homes = [folder for folder in self.folders if file.is_relative_to(folder)]
                if homes:
                    nearest = max(homes, key=lambda folder: len(folder.parts))
                    self.chosen[file.relative_to(nearest).as_posix()] = file.read_bytes()
            return settings

        return copy.deepcopy(self._memo.once((group, name), compose))
