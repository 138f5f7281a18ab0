"""Hydra's composition of a defaults list, from files that are read as a study file is."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hdreg_sim.config.calc import bracketed
from hdreg_sim.config.keys import kinds_at
from hdreg_sim.config.references import put, references
from hdreg_sim.config.yaml_file import read_yaml, yaml_text
from hdreg_sim.errors import InputError

NAME = "hdreg_sim_defaults"
_ONE_HYDRA = threading.Lock()  # Hydra's state is global


class StudyFiles(ConfigSource):
    """A folder of configs. Hydra's own source would read them as YAML 1.1, where 050 is forty."""

    read: ClassVar[list[Path]] = []
    bundled: ClassVar[Path]

    @staticmethod
    def scheme() -> str:
        return "hdregsim"

    def _file(self, config_path: str) -> Path:
        return Path(self.path, self._normalize_file_name(config_path))

    def load_config(self, config_path: str) -> ConfigResult:
        file = self._file(config_path)
        header: dict[str, str | None] = {"package": None}
        if file.is_file():
            self.read.append(file)
            settings, header = read_yaml(file), self._get_header_dict(yaml_text(file))
        else:
            settings = {"kind": self._kind(config_path)}
        for place, text in list(references(settings)):
            put(settings, place, bracketed(text))  # Hydra checks their grammar
        return ConfigResult(
            provider=self.provider,
            path=self.full_path(),
            config=OmegaConf.create(settings),
            header=header,
        )

    def _kind(self, config_path: str) -> str | None:
        """Among the bundled files, each kind of design, slopes or noise stands for one."""
        *group, name = config_path.removesuffix(".yaml").split("/")
        kinds = kinds_at(group) if self.path == str(self.bundled) else None
        return name if kinds and name in kinds.classes else None

    def available(self) -> bool:
        return self.is_group("")

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path).is_file() or bool(self._kind(config_path))

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        names: list[str] = []
        for file in Path(self.path, config_path).iterdir():
            self._list_add_result(names, f"{config_path}/{file.name}", file.name, results_filter)
        return sorted(set(names))


@contextmanager
def _borrowed_hydra() -> Iterator[None]:
    """The caller may be a Hydra application itself, and gets its state back."""
    with _ONE_HYDRA, warnings.catch_warnings(action="ignore"):
        application = GlobalHydra.instance().hydra
        version_base = VersionBase.instance().version_base
        job = JobRuntime().conf.copy()
        GlobalHydra.instance().clear()
        try:
            Plugins.instance().register(StudyFiles)
            with hydra.initialize(config_path=None, job_name=NAME, version_base="1.3"):
                yield
        finally:
            GlobalHydra.instance().hydra = application
            VersionBase.instance().version_base = version_base
            JobRuntime().conf = job


def compose_defaults(defaults: list[Any], folders: list[Path], read: list[Path]) -> dict[str, Any]:
    """Earlier folders hide later ones. The files that are read are added to `read`."""
    # Hydra resolves ${...} in its search path, and a folder's name is only text.
    places = [f"{StudyFiles.scheme()}://{folder}".replace("${", r"\${") for folder in folders]
    node = {"defaults": [*defaults, "_self_"], "hydra": {"searchpath": places}}
    try:
        with _borrowed_hydra():
            StudyFiles.read, StudyFiles.bundled = read, folders[-1]
            ConfigStore.instance().store(name=NAME, node=node)
            composed = OmegaConf.to_container(hydra.compose(NAME))
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        text = " ".join(str(error).split("Config search path")[0].split())
        raise InputError(f"defaults: {text.removeprefix(f'In {NAME!r}: ')}") from None
    assert isinstance(composed, dict)
    return {str(key): value for key, value in composed.items()}
