"""Hydra's own settings, as ours. Those that have no counterpart say what to use instead."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hdreg_sim.config.keys import Config, leaves
from hdreg_sim.config.overrides import Override, parse_overrides
from hdreg_sim.config.references import has_reference, resolved_in
from hdreg_sim.errors import InputError

RENAMED = {
    "hydra.launcher.n_jobs": "n_jobs",
    "hydra.launcher.backend": "backend",
    "hydra.job.name": "name",
}
FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
PARAMS = "hydra.sweeper.params."
# What is so here in any case.
ALREADY: dict[str, tuple[Any, ...]] = {
    "hydra.launcher": ("joblib",),
    "hydra.sweeper": ("basic",),
    "hydra.mode": ("RUN", "MULTIRUN"),
    "hydra.job.chdir": (False,),
}
INSTEAD = {  # by how the key begins
    "hydra.launcher.batch_size": "use block_size",
    "hydra.launcher": "use n_jobs, or backend=dask and scheduler=ADDRESS for a cluster",
    "hydra.sweeper": "every combination is run; list them under `sweep` and `cases`",
    "hydra.sweep.subdir": "all scenarios share one folder and one table, by the column `scenario`",
    "hydra.job.chdir": "the working folder never changes; results go to --out or hydra.run.dir",
    "hydra.output_subdir": "the composed study is always kept, as config.yaml",
    "hydra.searchpath": "use --config-dir",
    "hydra.job_logging": "progress and notices go to stderr, and failures to failures.csv",
    "hydra.hydra_logging": "progress and notices go to stderr, and failures to failures.csv",
    "hydra.verbose": "use --dry-run or --cfg job before a run, and `hdreg-sim replay` after it",
    "hydra": "see --out, n_jobs and backend",
}


def is_hydra(key: str) -> bool:
    return key.split(".")[0] == "hydra"


@dataclass
class HydraSettings:
    written: list[Override] = field(default_factory=list)
    folders: dict[str, str] = field(default_factory=dict)

    def add(self, key: str, node: Any) -> None:
        """What a study's file has under `hydra`."""
        self.written += [Override(own, [value]) for own, value in leaves(key, node) if node]

    def as_ours(self, overrides: list[Override]) -> list[Override]:
        """The file's settings, and then the command line's."""
        return [ours for own in (*self.written, *overrides) for ours in self._translated(own)]

    def _translated(self, override: Override) -> list[Override]:
        key, values = override.key, override.values
        if not is_hydra(key):
            return [override]
        if key.startswith(PARAMS) and override.sweeps:
            return [replace(override, key=key.removeprefix(PARAMS))]
        if len(values) != 1:
            raise InputError(f"{key}: takes one value")
        (value,) = values
        if key in FOLDERS:
            self.folders[key] = str(value)
            return []
        if key in RENAMED:
            return [Override(RENAMED[key], values)]
        if key.startswith(PARAMS):
            return parse_overrides([f"{key.removeprefix(PARAMS)}={value}"])
        if (key, value) == ("hydra.launcher", "basic"):
            return [Override("backend", ["sequential"])]
        if value in ALREADY.get(key, ()):
            return []
        advice = next(words for start, words in INSTEAD.items() if key.startswith(start))
        raise InputError(f"{key}={value} is not supported: {advice}")

    def folder(self, config: Config, swept: list[str]) -> Path | None:
        """One that is given alone serves a single run and a sweep alike."""
        usual, other = reversed(FOLDERS) if swept else FOLDERS
        key = usual if usual in self.folders else other
        if key not in self.folders:
            return None
        if has_reference(self.folders[key]):
            from hydra.core.utils import setup_globals

            setup_globals()  # for ${now:...}
        text = self.folders[key].replace("${hydra:", "${hydra.")
        for own in (*swept, "hydra.job.override_dirname", "hydra.job.num"):
            if f"${{{own}}}" in text:
                raise InputError(f"{key}: cannot use ${{{own}}}: {INSTEAD['hydra.sweep.subdir']}")
        ours = {"job": {"name": config["name"]}, "runtime": {"cwd": str(Path.cwd())}}
        return Path(str(resolved_in({**config, "hydra": ours}, key, text)))
