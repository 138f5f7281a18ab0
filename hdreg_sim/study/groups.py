"""Config groups: the bundled ones under conf/, and the user's own beside a study."""

import threading
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError
from hdreg_sim.study.yaml_file import read_yaml

PACKAGE = "hdreg_sim_conf"
GROUPS = ("dgp", "estimators", "metrics")
_ONE_HYDRA = threading.Lock()  # Hydra's state is global


def options(group: str, folder: Path | None = None) -> dict[str, Path]:
    """A group's files by name. The user's own hide bundled ones."""
    places = [Path(str(files(PACKAGE))), *filter(None, [folder])]
    return {file.stem: file for place in places for file in sorted((place / group).glob("*.yaml"))}


def compose(defaults: Any, folder: Path) -> dict[str, Any]:
    """What Hydra makes of a defaults list."""
    from hydra import compose as hydra_compose
    from hydra import initialize_config_dir
    from hydra.core.config_store import ConfigStore
    from hydra.core.global_hydra import GlobalHydra
    from hydra.errors import HydraException
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    if not isinstance(defaults, list):
        raise InputError("defaults: must be a list, such as [{dgp: collinear}]")
    for entry in defaults:  # our reader checks limits and gives line numbers; Hydra's does neither
        for group, name in entry.items() if isinstance(entry, dict) else [("", entry)]:
            if (file := folder / group / f"{str(name).removesuffix('.yaml')}.yaml").is_file():
                read_yaml(file)
    node = {"defaults": [*defaults, "_self_"], "hydra": {"searchpath": [f"pkg://{PACKAGE}"]}}
    with _ONE_HYDRA, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        outer = GlobalHydra.instance().hydra  # the caller may be a Hydra application itself
        GlobalHydra.instance().clear()
        try:
            ConfigStore.instance().store(name="hdreg_sim_defaults", node=node)
            with initialize_config_dir(str(folder.resolve()), version_base="1.3"):
                composed = OmegaConf.to_container(hydra_compose("hdreg_sim_defaults"))
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            text = " ".join(str(error).split("Config search path")[0].split())
            raise InputError(
                f"defaults: {text.removeprefix('''In 'hdreg_sim_defaults': ''')}"
            ) from None
        finally:
            GlobalHydra.instance().hydra = outer
    assert isinstance(composed, dict)
    return {str(key): value for key, value in composed.items()}


def interpolate(config: dict[str, Any]) -> dict[str, Any]:
    """Resolve references such as ${dgp.p}."""
    if "${" not in repr(config):
        return config
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    try:
        return OmegaConf.to_container(OmegaConf.create(config), resolve=True)  # type: ignore[return-value]
    except (OmegaConfBaseException, RecursionError) as error:
        key = getattr(error, "full_key", None) or "a reference"
        raise InputError(f"{key}: {str(error).splitlines()[0]}") from None
