"""`hdreg-sim list`: everything that a study can name, described from its definition."""

import inspect
from typing import Any

from rich.table import Table
from rich.text import Text

from hdreg_sim.cli.terminal import Terminal
from hdreg_sim.config.groups import GROUPS, options
from hdreg_sim.config.yaml_file import read_yaml
from hdreg_sim.dgp.catalogue import DESIGNS, NOISES, SLOPES
from hdreg_sim.dgp.margins import MARGINS
from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import unknown
from hdreg_sim.estimators.catalogue import METHODS, PRESETS, all_rules
from hdreg_sim.fitting.rules import RULES, Rule
from hdreg_sim.inference.catalogue import PROCEDURES
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.settings import summary_of
from hdreg_sim.study.options import BACKENDS

CLASSES: dict[str, Any] = {
    "designs": DESIGNS,
    "margins": MARGINS.classes,
    "slopes": SLOPES,
    "noise": NOISES,
    "methods": METHODS,
    "intervals": PROCEDURES,
}


def topics() -> dict[str, dict[str, str]]:
    def questions(group: str) -> dict[str, str]:
        return {name: read_yaml(file)["question"] for name, file in options(group).items()}

    return {
        "studies": questions("study"),
        "fits": questions("fit"),
        **{
            topic: {name: summary_of(kind) for name, kind in kinds.items()}
            for topic, kinds in CLASSES.items()
        },
        "presets": {
            name: f"{own['method']} with tune: {own['tune']}" for name, own in PRESETS.items()
        },
        "rules": {name: _rule_text(rule) for name, rule in all_rules().items()},
        "metrics": {name: metric.about for name, metric in METRICS.items()},
        "groups": {group: ", ".join(options(group)) for group in GROUPS},
        "backends": BACKENDS,
    }


def _rule_text(rule: Rule) -> str:
    if rule.name in RULES:
        return rule.about
    owners = [name for name, kind in METHODS.items() if rule.name in getattr(kind, "own_rules", ())]
    return f"{rule.about} For {', '.join(owners)} only."


def _settings(kind: Any) -> dict[str, str]:
    found = {}
    for name, field in reversed(kind.__pydantic_fields__.items()):
        if name in ("kind", "method"):
            continue
        if name in getattr(kind, "nested", ()):
            found[name] = f"default {kind.nested[name]}"
        elif field.is_required():
            found[name] = "required"
        elif isinstance(field.default, Part):
            found[name] = f"default {field.default.kind}"
        elif field.default_factory or field.default is None:
            found[name] = "optional"
        else:
            found[name] = f"default {field.default}"
    return found


def show_listing(wanted: str | None) -> None:
    every = topics()
    shown = {topic: entries for topic, entries in every.items() if wanted in (None, topic)}
    for topic, entries in every.items():
        if kind := CLASSES.get(topic, {}).get(wanted):
            shown[f"{wanted} ({topic}): {inspect.getdoc(kind)}"] = _settings(kind)
        elif wanted in entries:
            shown[topic] = {wanted: entries[wanted]}
    if not shown:
        raise unknown(
            "topic", wanted, [*every, *(name for entries in every.values() for name in entries)]
        )
    console = Terminal(highlight=False)
    for heading, entries in shown.items():
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True)
        for name, description in entries.items():
            grid.add_row(Text(f"  {name}"), Text(description.replace("`", "")))
        console.print(Text(heading.replace("`", ""), "bold"), grid, "")
