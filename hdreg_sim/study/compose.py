"""From a name, a file or a mapping, and overrides, to one config with its sweep."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.study.axes import Axes
from hdreg_sim.study.editing import Config, Editor, delete, labelled, left_out, rivals
from hdreg_sim.study.groups import compose, options
from hdreg_sim.study.overrides import Override, parse_overrides
from hdreg_sim.study.yaml_file import read_yaml

StudySource = str | os.PathLike[str] | Mapping[str, Any]
MAIN_ESTIMATORS = ["ols", "ridge", "lasso", "elastic_net", "pcr", "pls"]


@dataclass(frozen=True)
class Composed:
    config: Config
    editor: Editor


def plain(value: Any) -> Any:
    """Python values as YAML would give them: lists for arrays, names for classes and functions."""

    def convert(item: Any) -> Any:
        if hasattr(item, "__qualname__"):
            return f"{item.__module__}.{item.__qualname__}"
        if isinstance(item, Mapping | Sequence):
            return dict(item) if isinstance(item, Mapping) else list(item)
        if hasattr(item, "tolist") or isinstance(item, os.PathLike):
            return os.fspath(item) if isinstance(item, os.PathLike) else item.tolist()
        raise InputError(f"{item!r} cannot be written in a study; name it with _target_")

    return json.loads(json.dumps(value, default=convert))


def _open(source: StudySource, group: str) -> tuple[Config, Path]:
    if isinstance(source, Mapping):
        return {"name": group, **plain(source)}, Path.cwd()
    path, bundled = Path(source), options(group)
    for file in (path, Path(f"{path}.yaml"), Path(f"{path}.yml")):
        if os.path.isfile(file):
            return {"name": file.stem, **read_yaml(file)}, file.resolve().parent
    if str(source) in bundled:
        return {"name": str(source), **read_yaml(bundled[str(source)])}, Path.cwd()
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no file {path}")
    raise unknown(group, source, bundled)


def _with_defaults(body: Config, editor: Editor) -> Config:
    defaults = body.pop("defaults", None) or []
    mine_first = isinstance(defaults, list) and "_self_" in defaults[:-1]
    listed = (
        [entry for entry in defaults if entry != "_self_"]
        if isinstance(defaults, list)
        else defaults
    )
    config = compose(listed, editor.folder) if listed else {}
    if mine_first:
        config, body = body, config
    if config.get("estimators"):
        config["estimators"] = labelled(config["estimators"])
    for key, value in body.items():
        if key in ("sweep", "cases"):
            config[key] = value
        elif value is not None:
            editor.assign(config, key, value)
    config.setdefault("estimators", labelled(MAIN_ESTIMATORS))
    return config


def composed(
    source: StudySource, texts: Sequence[str], group: str = "study", extra: Config | None = None
) -> Composed:
    overrides = parse_overrides([texts] if isinstance(texts, str) else texts)
    for override in overrides:
        if override.key.split(".")[0] == "hydra":
            raise InputError(
                f"{override.key}: Hydra's own settings have no effect; see --out and n_jobs"
            )
        if override.key == "study":
            if len(override.values) != 1:
                raise InputError(
                    "study: run one study at a time; sweep dgp=a,b to cross their designs"
                )
            source = str(override.values[0])
    body, folder = _open(source, group)
    editor = Editor((folder / str(body.pop("folder", "."))).resolve())
    config = editor.apply(_with_defaults(body, editor), (extra or {}).items())
    return Composed(_overridden(config, overrides, editor), editor)


def _overridden(config: Config, overrides: list[Override], editor: Editor) -> Config:
    axes, removed = Axes.taken_from(config), {}
    fixed: Config = {}
    swept: Config = {}
    for override in (override for override in overrides if override.key != "study"):
        key, values = override.key, override.values
        if key.split(".")[0] in ("sweep", "cases"):
            if values or key not in ("sweep", "cases"):
                raise InputError(f"{key}: to change a sweep, override its key, as in dgp.n=20,40")
            getattr(axes, key).clear()
            continue
        if override.adds and key in ("estimators", "metrics"):
            values = [editor.extended(editor.apply(config, fixed.items()), key, v) for v in values]
        was_swept = axes.make_room(replace(override, values=values))
        for same in (key, *rivals(key)):
            fixed.pop(same, None)
            swept.pop(same, None)
        if not values:
            removed[key] = was_swept
        elif override.sweeps:
            swept[key] = values
        else:
            fixed[key] = values[0]
    axes.sweep.update(swept)
    axes.sweep.update({key: [fixed.pop(key)] for key in list(fixed) if axes.wipes(key)})
    for key in (*fixed, *swept) if "estimators" in fixed else ():
        picked = editor.apply(config, [("estimators", fixed["estimators"])])
        if label := left_out(config, picked, key):
            raise InputError(f"{key}: '{label}' is not among the estimators that were picked")
    config = editor.apply(config, fixed.items())
    for key, was_swept in removed.items():
        if not (delete(config, key) or was_swept):
            raise InputError(f"~{key}: there is no such key to remove")
    return config | axes.as_config()
