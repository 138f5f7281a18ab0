"""A study's sweep and cases: their points, and what an override does to them."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

from hdreg_sim.config.keys import SELECTORS, Config, delete, kinds_at, leaves, rivals
from hdreg_sim.config.overrides import MAX_SCENARIOS, Override
from hdreg_sim.config.references import resolved_in
from hdreg_sim.errors import InputError
from hdreg_sim.settings import as_list, spelt

Point = dict[str, Any]  # a value for each swept key


def shown(value: Any) -> Any:
    """A swept value as a table's cell."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace('"', "")
    return value


def _flat(node: Any, where: str) -> dict[str, Any]:
    """Dotted keys and their values. `dgp: {n: [...]}` may stand for `dgp.n: [...]`."""
    if not isinstance(node, dict):
        raise InputError(f"{where}: must be a mapping of dotted keys, such as {{dgp.n: ...}}")
    flat = {}
    for key, value in node.items():
        if isinstance(value, dict) and (where == "sweep" or key == "dgp"):
            flat.update({f"{key}.{k}": v for k, v in _flat(value, where).items()})
        else:
            flat[key] = value
    return flat


def _is_inside(key: str, parent: str) -> bool:
    return key.startswith(f"{parent}.")


def _drops_its_estimator(choices: list[Any], swept: str) -> bool:
    """Whether none of these choices of estimators has the one that a swept key belongs to."""
    labels: list[Any] = []
    for choice in choices:
        labels += list(choice) if isinstance(choice, dict) else as_list(choice)
    return not any(_is_inside(f"{swept}.", f"estimators.{label}") for label in labels)


def _drops_its_setting(parent: str, names: list[Any], swept: str) -> bool:
    """Whether none of these kinds has the setting that is swept."""
    kinds = kinds_at(parent.split("."))
    if not kinds or not _is_inside(swept, parent):
        return False
    setting = swept.removeprefix(f"{parent}.").split(".")[0]
    classes = [kinds.classes[spelt(name)] for name in names if spelt(name) in kinds.classes]
    return not any(setting in kind.__pydantic_fields__ for kind in classes)


def _replaces(config: Config, key: str, values: list[Any], swept: str) -> bool:
    """Whether setting a key to these values leaves no room for a swept key."""
    if swept == key or swept in rivals(config, key):
        return True
    parent, _, name = key.rpartition(".")
    if name == "kind":
        # A swept design is a whole design, whose settings another kind could not use.
        return swept == parent == "dgp.design" or _drops_its_setting(parent, values, swept)
    if not _is_inside(swept, key):
        return False
    if key == "estimators" and values != [None]:
        return _drops_its_estimator(values, swept)
    return True


@dataclass
class Axes:
    sweep: dict[str, Any]
    cases: list[Point]

    @classmethod
    def taken_from(cls, config: Config) -> "Axes":
        sweep = config.pop("sweep", None) or {}
        cases = config.pop("cases", None) or []
        if not isinstance(cases, list):
            raise InputError("cases: must be a list of mappings, such as [{dgp.n: 50, dgp.p: 10}]")
        return cls(_flat(sweep, "sweep"), [_flat(case, "cases") for case in cases])

    def make_room(self, config: Config, override: Override) -> bool:
        """Take out whatever the override sets. Returns whether there was any."""
        set_to: dict[str, list[Any]] = {}
        for value in override.values or [None]:
            for key, leaf in leaves(override.key, value):
                set_to.setdefault(key, []).append(leaf)
        found = False
        for (key, values), part in product(set_to.items(), (self.sweep, *self.cases)):
            for swept in list(part):
                if _replaces(config, key, values, swept):
                    del part[swept]
                    found = True
                elif _is_inside(key, swept):
                    self._trim(part, swept, [key, *rivals(config, key)])
        return found

    def _trim(self, part: dict[str, Any], swept: str, keys: list[str]) -> None:
        """Take keys out of swept mappings, so that their labels stay true."""
        listed = part is self.sweep and isinstance(part[swept], list)
        values = part[swept] if listed else [part[swept]]
        for value, key in product(values, keys):
            if isinstance(value, dict):
                delete(value, key.removeprefix(f"{swept}."))
        if all(value == {} for value in values):
            del part[swept]
        elif listed:
            part[swept] = _distinct(values)

    def wipes(self, key: str) -> bool:
        """Whether a swept kind, or a swept parent, could undo a setting made before it."""
        for swept in (swept for part in (self.sweep, *self.cases) for swept in part):
            parent, _, name = swept.rpartition(".")
            if _is_inside(key, parent if name in SELECTORS else swept):
                return True
        return False

    def as_config(self) -> Config:
        parts = {"sweep": self.sweep, "cases": _distinct(self.cases)}
        return {name: part for name, part in parts.items() if part and part != [{}]}

    def points(self, config: Config) -> Iterator[Point]:
        """Each case with every combination of the sweep."""
        sweep = {key: _listed(config, key, values) for key, values in self.sweep.items()}
        cases = _distinct(self.cases) or [{}]
        if len(cases) * math.prod(map(len, sweep.values())) > MAX_SCENARIOS:
            raise InputError(f"the sweep has more than the limit of {MAX_SCENARIOS:,} scenarios")
        for case in cases:
            axes = [*((key, [value]) for key, value in case.items()), *sweep.items()]
            _check_apart(config, axes)
            for values in product(*sweep.values()):
                yield {**case, **dict(zip(sweep, values))}


def _listed(config: Config, key: str, values: Any) -> list[Any]:
    if isinstance(values, str):
        values = resolved_in(config, f"sweep.{key}", values)
    if not isinstance(values, list) or not values:
        raise InputError(f"sweep.{key}: must be a list of values")
    if len({v if isinstance(v, int | float) else repr(v) for v in values}) < len(values):
        raise InputError(f"sweep.{key}: a value is listed twice")
    return values


def _check_apart(config: Config, axes: list[tuple[str, list[Any]]]) -> None:
    """Of two axes that set the same thing, one would vanish."""
    settings = [
        {leaf for value in values for leaf, _ in leaves(key, value)} for key, values in axes
    ]
    for one, other in combinations(settings, 2):
        for key in sorted(one):
            if other & {key, *rivals(config, key)}:
                raise InputError(
                    f"{key} is set twice by sweep and cases, or beside a key that replaces it"
                )


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
