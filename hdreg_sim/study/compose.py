"""From a name, a file or a mapping, and overrides, to one config with its sweep."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.study.editing import SELECTORS, Config, Editor, delete, labelled, rivals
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


def _flat(node: Any, where: str) -> dict[str, Any]:
    """Dotted keys and their values. `dgp: {n: [...]}` may stand for `dgp.n: [...]`."""
    if not isinstance(node, dict):
        raise InputError(f"{where}: must be a mapping of dotted keys, such as {{dgp.n: ...}}")
    flat = {}
    for key, value in node.items():
        nested = isinstance(value, dict) and (where == "sweep" or key == "dgp")
        flat.update(
            {f"{key}.{k}": v for k, v in _flat(value, where).items()} if nested else {key: value}
        )
    return flat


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


def _superseded(swept: str, override: Override) -> bool:
    key = override.key
    parent, _, name = key.rpartition(".")
    if swept == key or swept in rivals(key):
        return True
    if key == "estimators" and swept.startswith("estimators.") and override.values:
        picked = (
            item
            for value in override.values
            for item in (value if isinstance(value, list | dict) else [value])
        )
        return not any(f"{swept}.".startswith(f"estimators.{label}.") for label in picked)
    if name in SELECTORS and parent in ("dgp.design", "dgp.beta"):
        return swept == parent
    replaced = not override.values or not isinstance(override.values[0], dict)
    inner = [] if replaced else [f"{key}.{name}" for name in override.values[0]]
    return (replaced and swept.startswith(f"{key}.")) or swept in inner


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
    sweep = _flat(config.pop("sweep", None) or {}, "sweep")
    cases = config.pop("cases", None) or []
    if not isinstance(cases, list):
        raise InputError("cases: must be a list of mappings, such as [{dgp.n: 50, dgp.p: 10}]")
    cases = [_flat(case, "cases") for case in cases]

    fixed: dict[str, Any] = {}
    axes: dict[str, Any] = {}
    removed = []
    for override in (override for override in overrides if override.key != "study"):
        key = override.key
        if key.split(".")[0] in ("sweep", "cases"):
            if override.values or key not in ("sweep", "cases"):
                raise InputError(f"{key}: to change a sweep, override its key, as in dgp.n=20,40")
            sweep, cases = ({}, cases) if key == "sweep" else (sweep, [])
            continue
        dropped = [
            k
            for part in (sweep, *cases)
            for k in list(part)
            if _superseded(k, override) and [part.pop(k)]
        ]
        for earlier in (fixed, axes):
            for same in (key, *rivals(key)):
                earlier.pop(same, None)
        if not override.values:
            removed.append((key, dropped))
        elif override.sweeps:
            axes[key] = override.values
        else:
            fixed[key] = override.values[0]
    sweep.update(axes)
    # A swept kind, or a swept parent, would wipe these out; as axes, they are applied after it.
    wiping = {
        k.rpartition(".")[0] if k.endswith(SELECTORS) else k
        for part in (sweep, *cases)
        for k in part
    }
    for key in [key for key in fixed if any(key.startswith(f"{parent}.") for parent in wiping)]:
        sweep[key] = [fixed.pop(key)]
    config = editor.apply(config, fixed.items())
    for key, dropped in removed:
        if not (delete(config, key) or dropped):
            raise InputError(f"~{key}: there is no such key to remove")
    distinct = list({repr(case): case for case in cases}.values())
    config.update({k: v for k, v in (("sweep", sweep), ("cases", distinct)) if v and v != [{}]})
    return Composed(config, editor)
