"""From a name, a file or a mapping, and overrides, to one config with its sweep."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from hdreg_sim.config.axes import Axes
from hdreg_sim.config.editing import Change, Editor, left_out
from hdreg_sim.config.groups import Library, options
from hdreg_sim.config.hydra_settings import HydraSettings
from hdreg_sim.config.keys import Config, delete, leaves, rivals
from hdreg_sim.config.layers import with_defaults
from hdreg_sim.config.overrides import Override, parse_overrides
from hdreg_sim.config.references import resolved_in, with_environment
from hdreg_sim.config.yaml_file import read_yaml
from hdreg_sim.errors import InputError, some, unknown
from hdreg_sim.settings import as_list

StudySource = str | os.PathLike[str] | Mapping[str, Any]
DEFAULT_STUDY = "collinear"


@dataclass(frozen=True)
class Composed:
    config: Config  # without its axes
    axes: Axes
    editor: Editor  # its library's folder holds the plug-ins too
    folder: Path  # of the data files
    written: Config  # as it was before the overrides
    overridden: list[str]  # the single settings that they gave one value
    hydra: HydraSettings
    written_axes: list[str]  # the keys that were swept before the overrides
    is_overridden: bool


def as_yaml_values(value: Any) -> Any:
    """Python values as YAML would give them: lists for arrays, names for classes and functions."""

    def convert(item: Any) -> Any:
        if hasattr(item, "__qualname__"):
            return f"{item.__module__}.{item.__qualname__}"
        if isinstance(item, Mapping):
            return dict(item)
        if isinstance(item, Sequence):
            return list(item)
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise InputError(f"{item!r} cannot be written in a study; name it with _target_")

    return json.loads(json.dumps(value, default=convert))


def _read(file: Path) -> Config:
    return {"name": file.stem} | {key.lower(): value for key, value in read_yaml(file).items()}


def _open(source: StudySource, group: str, config_dir: Path | None) -> tuple[Config, Path]:
    if isinstance(source, Mapping):
        return {"name": group, **as_yaml_values(source)}, Path.cwd()
    path, bundled = Path(source), options(group)
    places = [(path, path.parent)]  # each with the folder of its groups
    if config_dir:
        if not config_dir.is_dir():
            raise InputError(f"--config-dir: there is no folder {config_dir}")
        places = [(config_dir / path, config_dir), (config_dir / group / path, config_dir), *places]
    for (stem, home), suffix in product(places, ("", ".yaml", ".yml")):
        file = Path(f"{stem}{suffix}")
        if os.path.isfile(file):
            return _read(file), home.resolve() if home == config_dir else file.resolve().parent
    if (name := str(source).removeprefix(f"{group}/")) in bundled:
        return _read(bundled[name]), Path.cwd()
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no file {path}")
    raise unknown(group, source, bundled)


def _chosen_study(source: StudySource, overrides: list[Override]) -> StudySource:
    for override in overrides:
        if override.key == "study":
            if len(override.values) != 1:
                raise InputError(
                    "study: run one study at a time; sweep dgp=a,b to cross their designs"
                )
            source = str(override.values[0])
    return source


def _with_values(override: Override, library: Library) -> Override:
    if not override.glob:
        return replace(override, values=with_environment(override.values))
    choices = library.choices(override.key)
    if not choices:
        raise InputError(f"{override.key}: glob() needs a group or a kind; list the values as a,b")
    if values := override.glob(choices):
        return replace(override, values=values)
    raise InputError(f"{override.key}: glob() matches none of {some(choices, 40)}")


def composed(
    source: StudySource,
    texts: Sequence[str],
    group: str = "study",
    extra: Config | None = None,
    config_dir: Path | None = None,
) -> Composed:
    overrides = parse_overrides([texts] if isinstance(texts, str) else texts)
    body, home = _open(_chosen_study(source, overrides), group, config_dir)

    def place(key: str, usual: Path) -> Path:
        given = resolved_in(body, key, body.pop(key, None))
        return usual if given is None else (home / str(given)).resolve()

    folder = place("folder", home.resolve())
    editor, hydra = Editor(Library(place("sources", folder), config_dir)), HydraSettings()
    for override in [own for own in overrides if editor.library.is_own_group(own.key)]:
        if len(override.values) != 1:
            raise InputError(f"{override.key}: choose one option; to sweep, use `cases`")
        defaults = as_list(body.get("defaults") or [])
        last = [] if "_self_" in defaults else ["_self_"]
        body["defaults"] = [*defaults, *last, {override.key: override.values[0]}]
        overrides.remove(override)
    written = editor.apply(with_defaults(body, editor, hydra), (extra or {}).items())
    gathered = _Gathered(written, Axes.taken_from(written), editor)
    written_axes = [key for part in (gathered.axes.sweep, *gathered.axes.cases) for key in part]
    for override in hydra.as_ours(overrides):
        if override.key != "study":
            gathered.add(_with_values(override, editor.library))
    config = gathered.applied()
    overridden = gathered.single_settings()
    return Composed(
        config,
        gathered.axes,
        editor,
        folder,
        written,
        overridden,
        hydra,
        written_axes,
        bool(overrides),
    )


class _Gathered:
    """Overrides, sorted into those that fix a key, sweep it or remove it."""

    def __init__(self, config: Config, axes: Axes, editor: Editor) -> None:
        self.config, self.axes, self.editor = config, axes, editor
        self.fixed: list[Change] = []
        self.swept: Config = {}
        self.removed: dict[str, bool] = {}  # whether each was swept or overridden

    def add(self, override: Override) -> None:
        key, values = override.key, override.values
        if key.split(".")[0] in ("sweep", "cases"):
            if values or key not in ("sweep", "cases"):
                raise InputError(f"{key}: to change a sweep, override its key, as in dgp.n=20,40")
            getattr(self.axes, key).clear()
            return
        if override.adds and key in ("estimators", "metrics"):
            so_far = self.editor.apply(self.config, self.fixed)
            values = [self.editor.extended(so_far, key, value) for value in values]
        was_swept = self.axes.make_room(self.config, replace(override, values=values))
        was_given = was_swept or key in self.swept or key in dict(self.fixed)
        self._replace_earlier(override)
        if not values:
            self.removed[key] = was_given
        elif override.sweeps:
            self.swept[key] = values
        else:
            self.fixed.append((key, values[0]))

    def _replace_earlier(self, override: Override) -> None:
        """The last value of a key wins. Mappings add up, and a sweep must not vanish in another."""
        same = [override.key, *rivals(self.config, override.key)]
        adds_up = override.key != "estimators" and _has_mapping(override.values)
        for key in same:
            earlier = self.swept.pop(key, None)
            if (
                earlier
                and override.values
                and (override.sweeps or adds_up or _has_mapping(earlier))
            ):
                if key != override.key:
                    raise InputError(f"{key} and {override.key} say the same thing; give only one")
                raise InputError(
                    f"{override.key} is set again after it was swept, so that sweep would vanish. "
                    f"To cross two settings, sweep each by its own dotted key"
                )
        if not adds_up:
            self.fixed = [change for change in self.fixed if change[0] not in same]

    def applied(self) -> Config:
        self.axes.sweep.update(self.swept)
        late = {key: [value] for key, value in self.fixed if self.axes.wipes(key)}
        self.axes.sweep.update(late)
        self.fixed = [change for change in self.fixed if change[0] not in late]
        choice = [change for change in self.fixed if change[0] == "estimators"]
        picked = self.editor.apply(self.config, choice)
        keys = [*dict(self.fixed), *self.swept]
        for key in keys:
            if label := left_out(self.config, picked, key):
                raise InputError(f"{key}: '{label}' is not among the estimators that were picked")
        config = self.editor.apply(self.config, self.fixed)
        for key, was_given in self.removed.items():
            if not (delete(config, key) or was_given):
                raise InputError(f"~{key}: there is no such key to remove")
        return config

    def single_settings(self) -> list[str]:
        def stays(key: str) -> bool:
            return not any(f"{key}.".startswith(f"{gone}.") for gone in self.removed)

        pairs = (pair for change in self.fixed for pair in leaves(*change))
        return [key for key, value in pairs if value is not None and stays(key)]


def _has_mapping(values: list[Any]) -> bool:
    return any(isinstance(value, dict) for value in values)
