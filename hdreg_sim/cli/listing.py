"""`hdreg-sim list`: everything that a study can name, described from its definition."""

import inspect
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hdreg_sim.dgp.process import DESIGNS, NOISES, SLOPES
from hdreg_sim.errors import unknown
from hdreg_sim.estimators.base import INTERVALS
from hdreg_sim.estimators.fitting import METHODS, PRESETS
from hdreg_sim.estimators.tuning import DIRECT_RULES, RULES
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.settings import summary_of
from hdreg_sim.study.groups import GROUPS, options
from hdreg_sim.study.study import BACKENDS
from hdreg_sim.study.yaml_file import read_yaml

CLASSES: dict[str, Any] = {
    "designs": DESIGNS,
    "slopes": SLOPES,
    "noise": NOISES,
    "methods": METHODS,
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
            name: f"{own['method']} with tune: {own['tune']}"
            for name, own in PRESETS.items()
            if own
        },
        "rules": {name: summary_of(rule) for name, rule in RULES.items()} | DIRECT_RULES,
        "intervals": INTERVALS,
        "metrics": {name: metric.description for name, metric in METRICS.items()},
        "groups": {group: ", ".join(options(group)) for group in GROUPS},
        "backends": BACKENDS,
    }


def _settings(kind: Any) -> dict[str, str]:
    fields = {
        name: field
        for name, field in kind.__pydantic_fields__.items()
        if name not in ("kind", "method")
    }
    return {
        name: "required"
        if field.is_required()
        else "optional"
        if field.default_factory or field.default is None
        else f"default {field.default}"
        for name, field in reversed(fields.items())
    }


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
    console = Console(highlight=False)
    for heading, entries in shown.items():
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True)
        for name, description in entries.items():
            grid.add_row(Text(f"  {name}"), Text(description.replace("`", "")))
        console.print(Text(heading.replace("`", ""), "bold"), grid, "")
