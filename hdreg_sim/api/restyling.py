"""Changing the labels, tables and figures of a study that has been run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hdreg_sim.config.compose import as_yaml_values
from hdreg_sim.config.editing import Editor
from hdreg_sim.config.groups import Library
from hdreg_sim.config.keys import delete, look_up
from hdreg_sim.config.overrides import parse_overrides
from hdreg_sim.config.yaml_file import as_yaml, read_yaml
from hdreg_sim.errors import InputError
from hdreg_sim.report.findings import Findings
from hdreg_sim.settings import parse
from hdreg_sim.store.ledger import Ledger
from hdreg_sim.store.manifest import save_manifest
from hdreg_sim.study.presentation import KINDS, Layout, Presentation, flat_labels

KEYS = Presentation.__pydantic_fields__


def changed(
    findings: Findings, overrides: Sequence[str], settings: Mapping[str, Any], afresh: str = ""
) -> Presentation:
    """The figure named `afresh` keeps none of its settings. What is changed must be on offer."""
    config, editor = findings.shown.as_config(), Editor(Library(findings.results.folder))
    config["figures"].pop(afresh, None)
    settings = as_yaml_values(settings)
    if layout := {key: settings.pop(key) for key in list(settings) if key not in KEYS}:
        placing = ("rows", "columns", "metrics", "terms")
        config["table"] = {key: own for key, own in config["table"].items() if key not in placing}
        config["table"] |= parse(Layout.model_validate, layout).compact()
    config["labels"] |= flat_labels(settings.pop("labels", {}))
    config = editor.apply(config, [pair for pair in settings.items() if pair[1]])
    for override in parse_overrides([overrides] if isinstance(overrides, str) else overrides):
        key, values = override.key, override.values
        if key.split(".")[0] not in KEYS:
            raise InputError(
                f"{key}: a report takes only {', '.join(KEYS)}. For anything else, run "
                "DIR/config.yaml again with --out DIR"
            )
        if override.sweeps:
            raise InputError(
                f"{key}: write a list as [a,b], and put quotes around text with commas"
            )
        if values and key.startswith("figures.") and key.endswith(".kind"):
            plot = look_up(config, key.removesuffix(".kind")) or {}
            for name in set(KINDS.get(plot.get("kind", ""), ())) - set(KINDS.get(values[0], plot)):
                plot.pop(name, None)
        if values:
            config = editor.apply(config, [(key, values[0])])
        elif not delete(config, key):
            raise InputError(f"~{key}: there is no such key to remove")
    shown = parse(Presentation.model_validate, config)
    shown.check_formulas()
    before = dict(findings.shown.views())
    for key, view in shown.views():
        for missing in view.missing(findings.offer) if view != before.get(key) else ():
            raise InputError(str(missing) if afresh else f"{key}.{missing}")
    return shown


def keep(folder: Path, manifest: dict[str, Any], shown: Presentation) -> None:
    """In the manifest, for later reports; and in the kept config, for later runs."""
    settings = shown.as_config()
    manifest.update(settings)
    save_manifest(folder, manifest)
    name, ledger = manifest.get("config", "config.yaml"), Ledger(folder)
    if name in ledger.names() and (folder / name).exists():
        config = {key: own for key, own in read_yaml(folder / name).items() if key not in KEYS}
        ledger.write({name: as_yaml(config | {key: own for key, own in settings.items() if own})})
