"""Checking a study's tables and figures before it runs."""

from collections.abc import Iterable, Sequence

from hdreg_sim.config.compose import Composed
from hdreg_sim.config.keys import Config
from hdreg_sim.errors import InputError
from hdreg_sim.metrics.catalogue import METRICS, USUAL_METRICS, is_built_in, with_brought
from hdreg_sim.metrics.draws import ACTIVE, ALL, INACTIVE, NOISE_TERMS
from hdreg_sim.settings import as_list, spelt
from hdreg_sim.study.presentation import ALWAYS_KNOWN, COMPARED, Missing, Offer, Presentation
from hdreg_sim.study.scenario import Scenario


def _row_names(metrics: Iterable[str]) -> list[str]:
    """Those under which these metrics can give rows."""
    names = ["df", *metrics]
    for own in with_brought(METRICS[name] for name in names[1:] if name in METRICS).values():
        names += [own.name, *own.also, *(own.parts or ())]
    return list(dict.fromkeys([*names, *(f"{name}_{end}" for name in names for end in COMPARED)]))


def _offer(scenarios: Sequence[Scenario], unforeseen: Iterable[str]) -> Offer:
    """`unforeseen` names may be those of numbers that only the fits will show."""
    metrics = {name: None for own in scenarios for name in own.metrics}
    has_plug_in = any(job.estimator.foreign for own in scenarios for job in own.jobs.values())
    if has_plug_in or metrics.keys() & {"tuning", "quantiles"}:
        metrics |= {name: None for name in unforeseen if not is_built_in(name)}
    terms = [ALL, ACTIVE, INACTIVE, f"{ACTIVE} slopes", f"{INACTIVE} slopes", "intercept"]
    for own in {(id(own.setup.names), own.setup.p): own for own in scenarios}.values():
        noise = NOISE_TERMS if own.settings.noise_variance else ()
        terms += [*own.setup.names, *own.settings.contrasts, *own.settings.tests, *noise]
    levels = {
        key: list(dict.fromkeys(str(own.values[key]) for own in scenarios))
        for key in scenarios[0].values
    }
    shapes = zip(*((own.setup.n, own.setup.p) for own in scenarios))
    levels = {
        key: list(map(str, dict.fromkeys(own))) for key, own in zip(ALWAYS_KNOWN, shapes)
    } | levels
    estimators = list(dict.fromkeys(label for own in scenarios for label in own.jobs))
    return Offer(levels, estimators, _row_names(metrics), list(dict.fromkeys(terms)))


def _was_there(missing: Missing, found: Composed) -> bool:
    """Whether the study's file had it, until an override took it away."""
    written: Config = found.written
    metrics = [spelt(own) for own in as_list(written.get("metrics") or USUAL_METRICS)]
    names = [*written["estimators"], *_row_names(metrics), *found.written_axes]
    if missing.setting.startswith(("where.", "term")):
        return found.is_overridden
    return missing.name in names


def checked(shown: Presentation, scenarios: Sequence[Scenario], found: Composed) -> Presentation:
    """Without what the overrides have left no room for. Any other unknown name is refused."""
    if not any(view.compact() for _, view in shown.views()):
        return shown
    asked = [
        name for plot in shown.figures.values() for name in (*plot.names("x"), *plot.names("y"))
    ]
    asked += [name for layout in shown.table.values() for name in layout.names("metrics")]
    offer = _offer(scenarios, asked)
    for key, view in shown.views():
        for missing in view.missing(offer):
            is_typed = any(own.startswith(f"{key}.{missing.setting}") for own in found.overridden)
            if is_typed or not _was_there(missing, found):
                raise InputError(f"{key}.{missing}")
    return shown.narrowed(offer)
