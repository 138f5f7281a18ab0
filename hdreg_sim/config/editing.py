"""Setting a dotted key in a config, so that the result is what the user meant."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hdreg_sim.config.groups import GROUPS, PART_GROUPS, Library
from hdreg_sim.config.keys import (
    SELECTORS,
    Config,
    is_our_estimator,
    kinds_at,
    point_settings,
    rivals,
    split,
)
from hdreg_sim.dgp.noise import SCALES
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.estimators.catalogue import METHODS, all_rules, longhand, presets
from hdreg_sim.external.targets import carried_over
from hdreg_sim.fitting.rules import FIXED
from hdreg_sim.metrics.catalogue import USUAL_METRICS
from hdreg_sim.settings import Kinds, as_list, spelt

Change = tuple[str, Any]
KEPT_BY_PLUG_INS = {"dgp": ("n",), "dgp.noise": SCALES}  # when `_target_` is set or replaced


def labelled(estimators: Any, own: Config | None = None) -> Config:
    """Estimators by label. A bare name is one of the study's `own` labels, or else a preset."""
    if isinstance(estimators, dict):
        return estimators
    own = own or {}
    result: Config = {}
    for item in as_list(estimators):
        if isinstance(item, dict):
            entries = item
        elif own and str(item) not in own and spelt(item) not in presets():
            raise InputError(f"estimators: {unknown('estimator', item, [*own, *presets()])}")
        else:
            entries = {str(item): own.get(str(item), {})}
        if twice := entries.keys() & result.keys():
            raise InputError(f"estimators: '{twice.pop()}' is listed twice")
        result.update(entries)
    return result


def target_longhand(target: Any) -> Any:
    """A plain number under `target_mcse` is its value."""
    return target if target is None or isinstance(target, dict) else {"value": target}


def _turn(name: str) -> int:
    """A kind is set first, then a rule, and then the settings that belong to them."""
    if name in SELECTORS:
        return 0
    return 1 if name == "tune" else 2


def _in_order(changes: Iterable[Change]) -> list[Change]:
    def place(change: Change) -> tuple[int, int]:
        *parents, name = change[0].split(".")
        return len(parents), _turn(name)

    return sorted(changes, key=place)


class Editor:
    """Edits configs whose groups are looked up in one library."""

    def __init__(self, library: Library) -> None:
        self.library = library

    def apply(self, config: Config, changes: Iterable[Change]) -> Config:
        """A changed copy. Wider keys go first, and kinds before their settings."""
        result = copy.deepcopy(config)
        for key, value in _in_order(changes):
            if not left_out(config, result, key):
                self.assign(result, key, copy.deepcopy(value))
        return result

    def extended(self, config: Config, key: str, value: Any) -> Any:
        """The config's estimators or metrics, followed by some more."""
        more = self.apply(config, [(key, value)])[key]
        if key == "estimators":
            return config[key] | more
        return as_list(config.get(key, USUAL_METRICS)) + as_list(more)

    def assign(self, config: Config, key: str, value: Any) -> None:
        if key in GROUPS and isinstance(value, str):
            if found := self.library.option(key, value):
                config[key] = found
                return
            if key == "dgp":
                raise unknown("dgp", value, self.library.options(key))
        is_part = key.replace(".", "/") in PART_GROUPS and isinstance(value, str)
        if is_part and (found := self.library.option(key.replace(".", "/"), value)):
            _parent(config, key.split("."))[key.split(".")[1]] = found
        elif key == "estimators":
            config[key] = labelled(value, config.get(key))
        else:
            _set(config, split(config, key), value, self.library.folder)


def _parent(config: Config, path: list[str]) -> Any:
    """The mapping or list that holds the key. Shorthands on the way are written out."""
    node: Any = config
    for depth, part in enumerate(path[:-1]):
        if isinstance(node, list):
            node = node[_place(node, part, path)]
        elif isinstance(node, dict):
            child = node.get(part)
            indexed = isinstance(child, list) and path[depth + 1].isdigit()
            if not (isinstance(child, dict) or indexed):
                node[part] = _opened(path[: depth + 1], child)
            node = node[part]
    if not isinstance(node, dict | list):
        raise InputError(f"{'.'.join(path)}: there is nothing to set inside a single value")
    return node


def _set(config: Config, path: list[str], value: Any, folder: Path) -> None:
    node, (*parents, name) = _parent(config, path), path
    if isinstance(node, list):
        node[_place(node, name, path)] = value
        return
    is_part = parents[:1] == ["dgp"] and "_target_" not in node  # and not a plug-in's argument
    if is_part and kinds_at(path) and isinstance(value, str):
        value = {"kind": value}
    merges = isinstance(node.get(name), dict) and parents != ["contrasts"]  # weights never add up
    if merges and isinstance(value, dict) and value:
        for inner in sorted(value, key=_turn):
            _set(config, [*path, inner], value[inner], folder)
        return
    if parents and name in SELECTORS and node.get(name) != value:
        left = _left_behind(node, parents, name, value)
        if name == "_target_" and name in node:
            left -= carried_over(node, str(value), folder)
        for old in left:
            del node[old]
    for rival in rivals(config, ".".join(path)):
        node.pop(rival.rpartition(".")[2], None)
    if is_our_estimator(config, parents):
        for old in _outdated_tuning(node, name, value):
            del node[old]
    node[name] = value


def left_out(before: Config, after: Config, key: str) -> str | None:
    """The estimator that a key belongs to, if a choice of estimators has just removed it."""
    path = split(before, key)
    gone = (before.get("estimators") or {}).keys() - (after.get("estimators") or {}).keys()
    return path[1] if path[0] == "estimators" and len(path) > 1 and path[1] in gone else None


def _opened(path: list[str], shorthand: Any) -> Config:
    """The mapping that a shorthand stands for."""
    if shorthand is None:
        return {}
    if path == ["target_mcse"]:
        return target_longhand(shorthand)
    if kinds := kinds_at(path):
        return kinds.longhand(shorthand)
    if isinstance(shorthand, str) and (path[0] == "estimators" or path[-1] == "estimator"):
        return longhand(shorthand)
    raise InputError(f"{'.'.join(path)} is {shorthand!r}, and has no settings of its own")


def _place(items: list[Any], part: str, path: list[str]) -> int:
    if not part.isdigit() or int(part) >= len(items):
        raise InputError(f"{'.'.join(path)}: the list has places 0 to {len(items) - 1}")
    return int(part)


def _left_behind(node: Config, path: list[str], selector: str, new: Any) -> set[str]:
    """The keys that a new kind, method or plug-in does not take over."""
    kinds = kinds_at(path)
    if selector == "_target_" or (kinds and "_target_" in node):
        return node.keys() - KEPT_BY_PLUG_INS.get(".".join(path), ())
    if selector == "kind" and kinds:
        return _not_shared(node, kinds, spelt(new))
    preset = presets().get(spelt(new))
    if selector == "method" and preset:
        return node.keys() - (METHODS[preset["method"]].__pydantic_fields__.keys() - preset.keys())
    return set()


def _not_shared(node: Config, kinds: Kinds[Any], new: str) -> set[str]:
    """The settings that only other kinds have. A key that no kind has stays, and is refused."""
    if new not in kinds.classes:
        return set()
    of_any = {name for kind in kinds.classes.values() for name in kind.__pydantic_fields__}
    dropped = of_any - kinds.classes[new].__pydantic_fields__.keys()
    old = spelt(node.get("kind"))
    if old != new:
        dropped.update(getattr(kinds.classes.get(old), "defining", ()))
    return {key for key in node if key.lower() in dropped}


def _outdated_tuning(node: Config, name: str, value: Any) -> set[str]:
    """What a new rule replaces: a fixed point, and the settings that only other rules use."""
    rules = all_rules()
    # `sigma` also serves priors and intervals.
    of_rules = {setting for rule in rules.values() for setting in rule.settings} - {"sigma"}
    if name == "tune" and spelt(value) in rules.keys() - {FIXED.name}:
        fixed = {key for key in point_settings() if not isinstance(node.get(key), list)}
        return node.keys() & (fixed | of_rules - set(rules[spelt(value)].settings))
    return set()
