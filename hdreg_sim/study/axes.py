"""A study's sweep and cases, and what an override does to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hdreg_sim.dgp.process import DESIGNS, NOISES, SLOPES
from hdreg_sim.errors import InputError
from hdreg_sim.study.editing import SELECTORS, Config, delete, rivals
from hdreg_sim.study.overrides import Override

KINDS: dict[str, Any] = {"dgp.design": DESIGNS, "dgp.beta": SLOPES, "dgp.noise": NOISES}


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


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The single settings that an assignment comes to."""
    if isinstance(value, str) and key in KINDS:
        yield f"{key}.kind", value
    elif isinstance(value, dict) and value and key != "estimators":
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}", inner)
    else:
        yield key, value


def _replaces(key: str, values: list[Any], swept: str) -> bool:
    """Whether setting a key to these values leaves no room for a swept key."""
    parent, _, name = key.rpartition(".")
    if swept == key or swept in rivals(key):
        return True
    if key == "estimators" and swept.startswith("estimators.") and values != [None]:
        picked = (item for v in values for item in (v if isinstance(v, list | dict) else [v]))
        return not any(f"{swept}.".startswith(f"estimators.{label}.") for label in picked)
    if name == "kind" and parent in KINDS and swept.startswith(f"{parent}."):
        kinds = filter(None, (KINDS[parent].get(str(value).lower()) for value in values))
        return not any(swept.split(".")[2] in kind.__pydantic_fields__ for kind in kinds)
    return swept.startswith(f"{key}.") or (name == "kind" and swept == parent == "dgp.design")


@dataclass
class Axes:
    sweep: dict[str, Any]
    cases: list[dict[str, Any]]

    @classmethod
    def taken_from(cls, config: Config) -> "Axes":
        sweep, cases = config.pop("sweep", None) or {}, config.pop("cases", None) or []
        if not isinstance(cases, list):
            raise InputError("cases: must be a list of mappings, such as [{dgp.n: 50, dgp.p: 10}]")
        return cls(_flat(sweep, "sweep"), [_flat(case, "cases") for case in cases])

    def make_room(self, override: Override) -> bool:
        """Take out whatever the override sets. Returns whether there was any."""
        leaves: dict[str, list[Any]] = {}
        for value in override.values or [None]:
            for key, leaf in _leaves(override.key, value):
                leaves.setdefault(key, []).append(leaf)
        found = False
        for key, values in leaves.items():
            for part in (self.sweep, *self.cases):
                for swept in list(part):
                    if _replaces(key, values, swept):
                        del part[swept]
                        found = True
                    elif key.startswith(f"{swept}."):
                        self._trim(part, swept, key)
        return found

    def _trim(self, part: dict[str, Any], swept: str, key: str) -> None:
        """Take a key out of swept mappings, so that their labels stay true."""
        listed = part is self.sweep and isinstance(part[swept], list)
        values = part[swept] if listed else [part[swept]]
        for value in (value for value in values if isinstance(value, dict)):
            for same in (key, *rivals(key)):
                delete(value, same.removeprefix(f"{swept}."))
        if all(value == {} for value in values):
            del part[swept]
        elif listed:
            part[swept] = _distinct(values)

    def wipes(self, key: str) -> bool:
        """Whether a swept kind, or a swept parent, would undo a setting made before it."""
        swept = (k for part in (self.sweep, *self.cases) for k in part)
        parents = (k.rpartition(".")[0] if k.endswith(SELECTORS) else k for k in swept)
        return any(key.startswith(f"{parent}.") for parent in parents)

    def as_config(self) -> Config:
        parts = {"sweep": self.sweep, "cases": _distinct(self.cases)}
        return {name: part for name, part in parts.items() if part and part != [{}]}


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
