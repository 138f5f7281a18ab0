"""Dotted keys into a config: finding them, and which of them say the same thing."""

from collections.abc import Iterator
from typing import Any

from hdreg_sim.dgp.catalogue import NOISES, PARTS
from hdreg_sim.dgp.margins import MARGINS
from hdreg_sim.dgp.noise import SCALES
from hdreg_sim.estimators.catalogue import METHODS
from hdreg_sim.inference.catalogue import INTERVALS
from hdreg_sim.settings import Kinds, spelt

Config = dict[str, Any]
SELECTORS = ("kind", "method", "_target_")  # they say what a mapping's other keys are settings of


def split(config: Config, key: str) -> list[str]:
    """A key's parts. An estimator's label may itself contain dots, as may a label's name."""
    if key.startswith("labels."):
        return key.split(".", 1)
    for label in sorted(config.get("estimators") or (), key=len, reverse=True):
        prefix = f"estimators.{label}"
        if key == prefix or key.startswith(f"{prefix}."):
            return ["estimators", label, *key.removeprefix(prefix).split(".")[1:]]
    return key.split(".")


def node_at(config: Config, path: list[str]) -> Any:
    node: Any = config
    for part in path:
        if isinstance(node, list) and part.isdigit() and int(part) < len(node):
            node = node[int(part)]
        else:
            node = node.get(part) if isinstance(node, dict) else None
    return node


def look_up(config: Config, key: str) -> Any:
    return node_at(config, split(config, key))


def delete(config: Config, key: str) -> bool:
    """Remove a key, or a name from a list. Returns whether it was there."""
    *parents, name = split(config, key)
    node = node_at(config, parents)
    if not isinstance(node, dict | list) or name not in node:
        return False
    if isinstance(node, dict):
        del node[name]
    else:
        node.remove(name)
    return True


def kinds_at(path: list[str]) -> Kinds[Any] | None:
    """What a `kind` under this path chooses among."""
    if len(path) == 2 and path[0] == "dgp":
        return PARTS.get(path[1])
    if path == ["dgp", "design", "margin"]:
        return MARGINS
    if len(path) == 3 and path[0] == "estimators" and path[2] == "interval":
        return INTERVALS
    return None


def point_settings() -> set[str]:
    """The settings by which any method's point or grid can be given."""
    return {name for method in METHODS.values() for name in getattr(method, "point_settings", ())}


def is_our_estimator(config: Config, path: list[str]) -> bool:
    """Whether the settings under this path are those of one of our methods, and not arguments."""
    if len(path) < 2 or path[0] != "estimators":
        return False
    own = node_at(config, path[:2])
    return not (isinstance(own, dict) and "_target_" in own)


def rivals(config: Config, key: str) -> list[str]:
    """The keys that say the same thing in another way, and so give way to this one."""
    *parents, name = split(config, key)
    if parents == ["dgp", "noise"]:
        noise = node_at(config, parents)
        kind = noise.get("kind") if isinstance(noise, dict) else noise
        group = set(getattr(NOISES.get(spelt(kind)), "scales", SCALES))
    elif is_our_estimator(config, parents):
        group = point_settings()
    else:
        return []
    others = sorted(group - {name}) if name in group else []
    return [".".join([*parents, other]) for other in others]


def leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The single settings that an assignment comes to."""
    if isinstance(value, str) and key.startswith("dgp.") and kinds_at(key.split(".")):
        yield f"{key}.kind", value
    elif isinstance(value, dict) and value and key != "estimators":
        for name, inner in value.items():
            yield from leaves(f"{key}.{name}", inner)
    else:
        yield key, value
