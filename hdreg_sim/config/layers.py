"""A study's defaults list, as layers of settings that are laid one over another.

Hydra composes the groups. A study that is inherited, and a part of `dgp`, are layers of their own,
because Hydra's merge would mix the settings of two kinds, or two sets of estimators.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from hdreg_sim.config.axes import Axes
from hdreg_sim.config.editing import Editor, labelled
from hdreg_sim.config.groups import PART_GROUPS, Library
from hdreg_sim.config.hydra_settings import HydraSettings, is_hydra
from hdreg_sim.config.keys import Config
from hdreg_sim.config.overrides import Override
from hdreg_sim.config.references import with_environment
from hdreg_sim.config.yaml_file import read_yaml
from hdreg_sim.errors import InputError

MAIN_ESTIMATORS = ["ols", "ridge", "lasso", "elastic_net", "pcr", "pls"]  # as estimators=main
SELF, OVERRIDE = "_self_", "override "


def _choice(entry: Any) -> tuple[str, Any]:
    """An entry's group and option. The group is empty if it names none."""
    if not (isinstance(entry, dict) and len(entry) == 1):
        return "", entry
    ((group, name),) = entry.items()
    return group.removeprefix(OVERRIDE).lstrip("/"), name


def _is_own_layer(entry: Any, library: Library) -> bool:
    group, name = _choice(entry)
    if group:
        return group in PART_GROUPS or group.startswith("hydra/")
    return name == SELF or (isinstance(name, str) and bool(library.parent(name)))


def _layers(
    body: Config, library: Library, chosen: Config, children: tuple[Path, ...] = ()
) -> Iterator[Config]:
    """`chosen` has the groups that its children override. Each is taken out where it is met."""
    defaults = body.pop("defaults", None) or []
    if not isinstance(defaults, list):
        raise InputError("defaults: must be a list, such as [{dgp: collinear}]")
    entries, mine = [], []
    for entry in defaults if SELF in defaults else [*defaults, SELF]:
        group, name = _choice(entry)
        if group and next(iter(entry)).startswith(OVERRIDE) and not _is_own_layer(entry, library):
            mine.append(group)
            chosen.setdefault(group, name)
        else:
            entries.append(entry)
    for is_own, run in groupby(entries, lambda entry: _is_own_layer(entry, library)):
        if not is_own:
            picks = [(_choice(entry)[0], entry) for entry in run]
            yield library.compose(
                [{own: chosen.pop(own)} if own in chosen else e for own, e in picks]
            )
            continue
        for group, name in map(_choice, run):
            if group:
                yield {group.replace("/", "."): name}
            elif name == SELF:
                # An override that no parent has met is a choice, which the study's keys change.
                if left := [{own: chosen.pop(own)} for own in mine if own in chosen]:
                    yield library.compose(left)
                yield body
            elif (file := library.parent(name)) and file not in children:
                yield from _layers(read_yaml(file), library, chosen, (*children, file))
            else:
                raise InputError(f"defaults: '{name}' inherits from itself")


def with_defaults(body: Config, editor: Editor, hydra: HydraSettings) -> Config:
    config: Config = {}
    axes = Axes({}, [])
    for written in _layers(body, editor.library, {}):
        layer = {key.lower(): value for key, value in written.items()}
        own = Axes.taken_from(layer)
        for key, value in layer.items():
            if is_hydra(key):
                hydra.add(key, value)
            elif value is not None:
                axes.make_room(config, Override(key, [value]))
                editor.assign(config, key, value)
        axes.sweep = {
            key: values for key, values in (axes.sweep | own.sweep).items() if values is not None
        }
        axes.cases = own.cases or axes.cases
    config.setdefault("estimators", labelled(MAIN_ESTIMATORS))
    return with_environment(config | {"sweep": axes.sweep, "cases": axes.cases})
