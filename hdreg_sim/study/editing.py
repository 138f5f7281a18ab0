"""Setting a dotted key in a config, so that the result is what the user meant."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.estimators.fitting import METHODS, PRESETS
from hdreg_sim.study.groups import GROUPS, compose, options

Config = dict[str, Any]
SCALES = ("sd", "snr", "r2")
POINTS = ("lam", "k", "df", "fraction", "tau", "l1")
SELECTORS = ("kind", "method", "_target_")


def rivals(key: str) -> list[str]:
    """The keys that say the same thing in another way, and so give way to this one."""
    parent, _, name = key.rpartition(".")
    group = SCALES if parent == "dgp.noise" else POINTS if parent.startswith("estimators.") else ()
    return [f"{parent}.{other}" for other in group if name in group and other != name]


def labelled(estimators: Any, own: Any = None) -> Config:
    """Estimators by label. A bare name is one of the study's `own` labels, or else a preset."""
    if isinstance(estimators, dict):
        return estimators
    result: Config = {}
    for item in estimators if isinstance(estimators, list) else [estimators]:
        entries = item if isinstance(item, dict) else {str(item): (own or {}).get(str(item), {})}
        if twice := entries.keys() & result.keys():
            raise InputError(f"estimators: '{twice.pop()}' is listed twice")
        if (
            not isinstance(item, dict)
            and own
            and str(item) not in own
            and str(item).lower() not in PRESETS
        ):
            raise InputError(f"estimators: {unknown('estimator', item, [*own, *PRESETS])}")
        result.update(entries)
    return result


class Editor:
    """Edits configs whose groups are looked up in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._groups: dict[tuple[str, str], Any] = {}

    def apply(self, config: Config, changes: Iterable[tuple[str, Any]]) -> Config:
        """A changed copy. Wider keys go first, and kinds before their settings."""
        result = copy.deepcopy(config)
        for key, value in sorted(
            changes,
            key=lambda c: (
                c[0].count(".") - c[0].endswith(SELECTORS) / 2 - c[0].endswith(".tune") / 4
            ),
        ):
            if not left_out(config, result, key):
                self.assign(result, key, copy.deepcopy(value))
        return result

    def extended(self, config: Config, key: str, value: Any) -> Any:
        """The config's estimators or metrics, followed by some more."""
        more = self.apply(config, [(key, value)])[key]
        if key == "estimators":
            return config[key] | more
        own = config.get(key, ["bias", "variance", "mse"])
        return [
            item for part in (own, more) for item in (part if isinstance(part, list) else [part])
        ]

    def group(self, group: str, name: str) -> Any:
        if (group, name) not in self._groups:
            known = name in options(group, self.folder)
            self._groups[group, name] = (
                compose([{group: name}], self.folder).get(group) if known else None
            )
        return copy.deepcopy(self._groups[group, name])

    def assign(self, config: Config, key: str, value: Any) -> None:
        if key in GROUPS and isinstance(value, str):
            if found := self.group(key, value):
                config[key] = found
                return
            if key == "dgp":
                raise unknown("dgp", value, options(key, self.folder))
        if key == "estimators":
            config[key] = labelled(value, config.get(key))
        else:
            self._set(config, split(config, key), value)

    def _set(self, config: Config, path: list[str], value: Any) -> None:
        node: Any = config
        for depth, part in enumerate(path[:-1]):
            if isinstance(node, list):
                node = node[_place(node, part, path)]
                continue
            child = node.get(part)
            if not (
                isinstance(child, dict) or (isinstance(child, list) and path[depth + 1].isdigit())
            ):
                node[part] = _opened(path[: depth + 1], child)
            node = node[part]
        name = path[-1]
        if isinstance(node, list):
            node[_place(node, name, path)] = value
            return
        if not isinstance(node, dict):
            raise InputError(f"{'.'.join(path)}: there is nothing to set inside a single value")
        if (
            path[0] == "dgp"
            and len(path) == 2
            and isinstance(value, str)
            and name in ("design", "beta", "noise")
        ):
            value = {"kind": value}
        whole = path[0] == "contrasts" and len(path) == 2  # new weights never add to old ones
        if isinstance(value, dict) and value and isinstance(node.get(name), dict) and not whole:
            for inner in sorted(value, key=lambda k: (k not in SELECTORS, k != "tune")):
                self._set(config, [*path, inner], value[inner])
            return
        if name in SELECTORS and len(path) > 1 and _kind(node, path, name) != value:
            _drop_old_settings(node, path, value)
        for rival in rivals(".".join(path)):
            node.pop(rival.rpartition(".")[2], None)
        if name == "tune" and value != "fixed":  # a fixed point would leave it nothing to choose
            for point in (k for k in POINTS if not isinstance(node.get(k, []), list)):
                del node[point]
        node[name] = value


def split(config: Config, key: str) -> list[str]:
    """A key's parts. An estimator's label may itself contain dots."""
    for label in sorted(config.get("estimators") or (), key=len, reverse=True):
        if f"{key}.".startswith(f"estimators.{label}."):
            return ["estimators", label, *key.split(".")[label.count(".") + 2 :]]
    return key.split(".")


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
        return {"value": shorthand}
    if path == ["dgp", "beta"] and not isinstance(shorthand, str):
        return (
            {"kind": "list", "values": shorthand}
            if isinstance(shorthand, list)
            else {"kind": "constant", "value": shorthand}
        )
    if isinstance(shorthand, str):
        return {"method" if path[0] == "estimators" and len(path) == 2 else "kind": shorthand}
    raise InputError(f"{'.'.join(path)} is {shorthand!r}, and has no settings of its own")


def _place(items: list[Any], part: str, path: list[str]) -> int:
    if not part.isdigit() or int(part) >= len(items):
        raise InputError(f"{'.'.join(path)}: the list has places 0 to {len(items) - 1}")
    return int(part)


def _kind(node: Config, path: list[str], selector: str) -> Any:
    return node.get(
        selector,
        "gaussian"
        if path[:2] in (["dgp", "design"], ["dgp", "noise"]) and "_target_" not in node
        else None,
    )


def _drop_old_settings(node: Config, path: list[str], new: Any) -> None:
    """Keep only what belongs to no one kind: the noise's scale, and a method's tuning."""
    kept: Iterable[str] = ()
    if path[:2] == ["dgp", "noise"]:
        kept = SCALES
    elif path[-2] == "interval":
        kept = ("level",)
    elif path[-1] == "method" and (preset := PRESETS.get(str(new))) is not None:
        kept = METHODS[preset.get("method", new)].__pydantic_fields__.keys() - preset.keys()
    for key in node.keys() - set(kept):
        del node[key]


def look_up(config: Config, key: str) -> Any:
    node: Any = config
    for part in split(config, key):
        if isinstance(node, list) and part.isdigit() and int(part) < len(node):
            node = node[int(part)]
        else:
            node = node.get(part) if isinstance(node, dict) else None
    return node


def delete(config: Config, key: str) -> bool:
    *parents, name = split(config, key)
    node = look_up(config, ".".join(parents)) if parents else config
    if not isinstance(node, dict | list) or name not in node:
        return False
    if isinstance(node, dict):
        del node[name]
    else:
        node.remove(name)
    return True
