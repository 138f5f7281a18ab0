"""Config groups: the bundled ones under conf/, and the user's own beside a study."""

import copy
from importlib.resources import files
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError
from hdreg_sim.memo import Memo

BUNDLED = Path(str(files("hdreg_sim_conf")))
GROUPS = ("dgp", "estimators", "metrics")


def options(group: str, *folders: Path) -> dict[str, Path]:
    """A group's files by name. The user's own hide bundled ones."""
    places = [BUNDLED, *folders]
    return {file.stem: file for place in places for file in sorted((place / group).glob("*.yaml"))}


class Library:
    """The groups that a study can choose from."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.chosen: dict[str, bytes] = {}  # the user's files that `option` has read, by name
        self._memo = Memo()

    def options(self, group: str) -> dict[str, Path]:
        return options(group, self.folder)

    def compose(self, defaults: Any, read: list[Path] | None = None) -> dict[str, Any]:
        """What Hydra makes of a defaults list. The files that it reads are added to `read`."""
        if not isinstance(defaults, list):
            raise InputError("defaults: must be a list, such as [{dgp: collinear}]")
        from hdreg_sim.config.hydra_defaults import compose_defaults

        return compose_defaults(defaults, [self.folder, BUNDLED], [] if read is None else read)

    def option(self, group: str, name: str) -> Any:
        """One option's settings, or None if there is none of that name."""

        def compose() -> Any:
            if name not in self.options(group):
                return None
            read: list[Path] = []
            settings = self.compose([{group: name}], read).get(group)
            for file in read:
                if file.is_relative_to(self.folder) and not file.is_relative_to(BUNDLED):
                    self.chosen[file.relative_to(self.folder).as_posix()] = file.read_bytes()
            return settings

        return copy.deepcopy(self._memo.once((group, name), compose))
