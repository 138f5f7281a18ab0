"""What a metric's variation over a sweep is due to."""

import math
from collections.abc import Iterator

from hdreg_sim.report.figures.drawing import COLOURS, LIGHT_GREY, Picture, name_rows, panels, short
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.labels import Labels
from hdreg_sim.results.effects import HIGHER, NOISE, EffectRow

MOST_EFFECTS = 10


def _name(effect: str, labels: Labels) -> str:
    names = []
    for factor in effect.split(":"):
        keys = factor.split("+")
        names.append(
            "/".join(map(labels.key, [key for key in keys if key in labels.swept] or keys))
        )
    return " × ".join(names)


def shares(findings: Findings, labels: Labels) -> Iterator[Picture]:
    every = findings.results.effects
    names = [row.metric for row in every]
    leading = [name for name in names if name.split(" (")[0] == findings.headline]
    for metric in (leading or names)[:1]:
        rows = [row for row in every if row.metric == metric]
        named = [row for row in rows if row.effect not in (HIGHER, NOISE)][:MOST_EFFECTS]
        noise = rows[-1].share
        if math.isnan(noise):  # effects cannot be told from it
            return
        rest = max(1 - noise - sum(row.share for row in named), 0.0)
        values = [100 * share for share in (*(row.share for row in named), rest, noise)]
        figure, (axes,) = panels(1, 0.2 * len(values) - 0.9)
        drawn = axes.barh(
            range(len(values)), values, color=[COLOURS[0]] * len(named) + [LIGHT_GREY] * 2
        )
        axes.bar_label(drawn, fmt="%.1f", padding=3)
        effects = [_name(row.effect, labels) for row in named]
        name_rows(axes, [*effects, "All other effects", "Monte Carlo noise"])
        name, _, group = metric.partition(" (")
        of = ("log " if rows[0].scale == "log" else "") + labels.metric(name)
        of += f" ({group}" if group else ""
        axes.set(xlabel=short(f"Share of the variation in {of} (%)", 60), xmargin=0.08)
        caption = (
            f"How much of the variation in {of}, over scenarios and estimators, each factor and "
            "each pair explains. effects.csv has them all, for every metric."
        )
        yield Picture("effects", caption, figure, [EffectRow._fields, *rows])
