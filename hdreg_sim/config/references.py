"""References such as ${dgp.p}, ${oc.env:JOBS} and ${calc:...}, which OmegaConf resolves."""

import copy
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from hdreg_sim.config.calc import bracketed, calc
from hdreg_sim.config.keys import Config, node_at
from hdreg_sim.errors import InputError
from hdreg_sim.memo import Memo

TEXT = ("labels",)  # where ${ can only begin a formula
PLAIN_KEY = re.compile(r"\$\{(\w[\w.]*)\}")
Place = tuple[str, ...]


def has_reference(value: Any) -> bool:
    return "${" in repr(value)


def references(node: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Each text that has any, with its place."""
    if isinstance(node, dict | list):
        for key, inner in node.items() if isinstance(node, dict) else enumerate(node):
            if place or key not in TEXT:
                yield from references(inner, (*place, str(key)))
    elif isinstance(node, str) and "${" in node:
        yield place, node


def put(config: Config, place: Place, value: Any) -> None:
    node: Any = config
    for part in place[:-1]:
        node = node[int(part)] if isinstance(node, list) else node.setdefault(part, {})
    node[int(place[-1]) if isinstance(node, list) else place[-1]] = value


def _by_omegaconf(config: Config, place: Place, key: str) -> Any:
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    OmegaConf.register_new_resolver("calc", calc, replace=True)
    config = copy.deepcopy({name: value for name, value in config.items() if name not in TEXT})
    for own, text in list(references(config)):
        put(config, own, bracketed(text))
    try:
        node: Any = OmegaConf.create(config)
        for part in place:
            node = node[int(part) if OmegaConf.is_list(node) else part]
        return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node
    except (OmegaConfBaseException, RecursionError) as error:
        words = re.sub(r"^InputError raised [^:]*: ", "", str(error).splitlines()[0])
        raise InputError(f"{key}: {words}") from None


def _rests_on(config: Config, value: Any, found: dict[Place, Any]) -> bool:
    """Collect the keys that a value refers to, directly or not. False if they cannot be told."""
    for _, text in references([value]):
        if "${" in PLAIN_KEY.sub("", text).replace("${calc:", ""):
            return False
        for key in PLAIN_KEY.findall(text):
            place = tuple(key.split("."))
            if place not in found:
                found[place] = node_at(config, list(place))
                is_plain = isinstance(found[place], int | float | str)
                if not (is_plain and _rests_on(config, found[place], found)):
                    return False
    return True


def _from_keys(keys: dict[Place, Any], text: str, key: str) -> Any:
    config: Config = {}
    for place, value in keys.items():
        put(config, place, value)
    return resolved_in(config, key, text)


def resolved(config: Config, memo: Memo | None = None) -> Config:
    """The scenarios of a sweep share a `memo`, so that each distinct value is worked out once."""
    values, memo = {}, memo or Memo()
    for place, text in references(config):
        keys: dict[Place, Any] = {}
        name = ".".join(place)
        if _rests_on(config, text, keys):
            values[place] = memo.once((text, repr(keys)), partial(_from_keys, keys, text, name))
        else:
            values[place] = _by_omegaconf(config, place, name)
    result = copy.deepcopy(config) if values else config
    for place, value in values.items():
        put(result, place, value)
    return result


def resolved_in(config: Config, key: str, value: Any) -> Any:
    """One value. Other keys' references may be waiting for a swept key, and are left alone."""
    if key in TEXT or not has_reference(value):
        return value
    return _by_omegaconf({**config, "_wanted_": value}, ("_wanted_",), key)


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
