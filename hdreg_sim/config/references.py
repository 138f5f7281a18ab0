"""References such as ${dgp.p} and ${oc.env:JOBS}, which OmegaConf resolves."""

from typing import Any

from hdreg_sim.config.keys import Config
from hdreg_sim.errors import InputError


def has_reference(value: Any) -> bool:
    return "${" in repr(value)


def resolved(config: Config) -> Config:
    if not has_reference(config):
        return config
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    try:
        return OmegaConf.to_container(OmegaConf.create(config), resolve=True)  # type: ignore[return-value]
    except (OmegaConfBaseException, RecursionError) as error:
        key = getattr(error, "full_key", None) or "a reference"
        raise InputError(f"{key}: {str(error).splitlines()[0]}") from None


def resolved_in(config: Config, key: str, value: Any) -> Any:
    """One value. Other keys' references may be waiting for a swept key, and are left alone."""
    if not has_reference(value):
        return value
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    try:
        found = OmegaConf.create({**config, "_wanted_": value})["_wanted_"]
        return OmegaConf.to_container(found, resolve=True) if OmegaConf.is_config(found) else found
    except (OmegaConfBaseException, RecursionError) as error:
        raise InputError(f"{key}: {str(error).splitlines()[0]}") from None


def with_environment(value: Any) -> Any:
    """With what rests on the environment alone filled in, so that a kept config runs anywhere."""
    if isinstance(value, dict):
        return {key: with_environment(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_environment(inner) for inner in value]
    if isinstance(value, str) and "oc.env" in value:
        try:
            return resolved_in({}, "", value)
        except InputError:  # it needs other keys too, or is refused later under its own key
            pass
    return value
