"""A study's methods section, in the order of Morris, White and Crowther's ADEMP.

Anything can differ between scenarios, so each sentence is written for one scenario at a time, and
is limited to those of which it is true.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from hdreg_sim.dgp.catalogue import DESIGNS, NOISES, SLOPES
from hdreg_sim.dgp.margins import MARGINS
from hdreg_sim.dgp.noise import Noise
from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import some
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.grouping import listed, only_where
from hdreg_sim.report.labels import Labels
from hdreg_sim.results.plan import Entry
from hdreg_sim.results.results import Results
from hdreg_sim.settings import summary_of

Plan = Sequence[Entry]
OWN_METRIC = "the study's own function."
OWN_PART = "Drawn by the study's own function."
SAID_IN_WORDS = ("kind", "method", "tune")  # settings that a description has already given
USUAL_PART = {"kind": "gaussian"}  # a stored design or noise is left out if it is this
LONGEST_VALUE = 80  # characters: about a line
MOST_LABELS = 20


def _only_where(part: Plan, plan: Plan) -> str:
    """The methods section says settings as they are typed."""
    return only_where(part, plan, Labels(is_readable=False))


def _scenarios_by(plan: Plan, say: Callable[[Entry], Iterable[str]]) -> dict[str, list[Entry]]:
    """Each thing that is said, with the scenarios of which it is said."""
    found: dict[str, list[Entry]] = {}
    for entry in plan:
        for words in say(entry):
            found.setdefault(words, []).append(entry)
    return found


def _sentences(plan: Plan, say: Callable[[Entry], Iterable[str]]) -> list[str]:
    """`say` gives sentences without their full stops."""
    said = _scenarios_by(plan, say)
    return [f"{words}{_only_where(entries, plan)}." for words, entries in said.items()]


def _value(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    words = str(value).replace("'", "")
    if len(words) > LONGEST_VALUE:
        return f"{words[:LONGEST_VALUE]} … (see config.yaml)"
    return words


def _worth_showing(settings: Mapping[str, Any]) -> dict[str, Any]:
    shown = {k: v for k, v in settings.items() if k not in SAID_IN_WORDS and v is not None}
    if code := shown.pop("code", None):
        return {"_target_": code["target"], **code.get("arguments", {}), **shown}
    return shown


def _settings(of_scenarios: Iterable[Mapping[str, Any]]) -> str:
    """The value of each setting that all the scenarios share, and the name of each other."""
    every = [_worth_showing(settings) for settings in of_scenarios]
    words = []
    for key in dict.fromkeys(key for settings in every for key in settings):
        first, *others = (settings.get(key) for settings in every)
        if all(other == first for other in others):
            words.append(f"{key} = {_value(first)}")
        else:
            words.append(f"{key} varies with the scenario")
    return ", ".join(words)


def _with_defaults(settings: dict[str, Any], kind: type[Part] | None) -> dict[str, Any]:
    """The numbers that were left unsaid are part of the description too."""
    if kind is None:
        return settings
    defaults = {name: own.default for name, own in kind.__pydantic_fields__.items()}
    usual = {name: value for name, value in defaults.items() if isinstance(value, int | float)}
    has_scale = kind.needs_real_data or any(
        settings.get(name) is not None for name in getattr(kind, "scales", ())
    )
    if issubclass(kind, Noise) and not has_scale:
        has_variance = settings.get("df", math.inf) > 2
        return {**usual, **settings, "sd" if has_variance else "scale": 1}
    return usual | settings


def _part(title: str, key: str, kinds: Mapping[str, type[Part]], plan: Plan) -> Iterator[str]:
    """One line for each kind that occurs."""

    def settings_of(entry: Entry) -> dict[str, Any]:
        return dict(entry.dgp.get(key, USUAL_PART))

    for name, entries in _scenarios_by(plan, lambda entry: [settings_of(entry)["kind"]]).items():
        kind = kinds.get(name)
        line = f"{title}{_only_where(entries, plan)}: {summary_of(kind) if kind else OWN_PART}"
        for setting, remark in kind.remarks.items() if kind else ():
            if any(setting in settings_of(entry) for entry in entries):
                line += f" {remark}"
        margins = (settings_of(entry).get("margin") for entry in entries if key == "design")
        for margin in dict.fromkeys(own["kind"] for own in margins if own):
            line += f" Margin {margin}: {summary_of(MARGINS.classes[margin])}"
        if text := _settings(_with_defaults(settings_of(entry), kind) for entry in entries):
            line += f" Here {text}."
        yield line


def _swept_values(plan: Plan, keys: Iterable[str]) -> list[str]:
    return [f"{key} takes the values {listed(e.values[key] for e in plan)}." for key in keys]


def _intercept(plan: Plan) -> list[str]:
    entries = [entry for entry in plan if entry.dgp.get("intercept")]
    if not entries:
        return []
    values = listed(f"{entry.dgp['intercept']:g}" for entry in entries)
    return [f"The intercept is {values}{_only_where(entries, plan)}."]


def _what_is_redrawn(entry: Entry) -> Iterator[str]:
    if entry.fixed_design:
        yield "The design is held fixed over a scenario's replicates"
    else:
        yield "The design is redrawn in every replicate"
    yield "The noise is redrawn in every replicate"
    if entry.fixed_slopes:
        yield "The true coefficients are fixed"
    else:
        yield "The true slopes are redrawn in every replicate"


def _process(plan: Plan, swept: Sequence[str]) -> list[str]:
    rows = listed(entry.n for entry in plan)
    columns = listed(entry.p for entry in plan)
    shape = f"with n = {rows} and p = {columns}"
    generated = [entry for entry in plan if entry.generated]
    linear = [entry for entry in plan if not entry.generated]
    lines = []
    if generated:
        lines.append(
            f"X, y and the target slopes come from the study's own function"
            f"{_only_where(generated, plan)}, which is called for every replicate, {shape}. "
            f"Here {_settings(entry.dgp['design'] for entry in generated)}."
        )
    if linear:
        lines += [
            f"y = intercept + X beta + noise{_only_where(linear, plan)}, {shape}.",
            *_intercept(linear),
            *_part("Design", "design", DESIGNS, linear),
            *_part("Slopes", "beta", SLOPES, linear),
            *_part("Noise", "noise", NOISES, linear),
        ]
    redrawn = " ".join(_sentences(linear, _what_is_redrawn))
    return [*lines, *_swept_values(plan, swept), *filter(None, [redrawn])]


def _contrast(weights: Sequence[float], terms: Sequence[str]) -> str:
    parts = [f"{weight:g} {term}" for weight, term in zip(weights, terms) if weight]
    return " + ".join(parts).replace("+ -", "- ")


def _estimands(entry: Entry) -> Iterator[str]:
    yield "The intercept, each slope, and the vector of slopes (the term 'all')"
    for name, weights in entry.contrasts.items():
        yield f"{name}: {_contrast(weights, entry.terms)}"
    if entry.noise_variance:
        yield (
            "The noise variance, as RSS / (n - df) unless an estimator gives its own (sigma2), and "
            "as RSS / n (sigma2_ml)"
        )


def _measures_intervals(entry: Entry) -> bool:
    return any(declared(name).uses_interval for name in entry.metrics)


def _description(label: str, entry: Entry) -> list[str]:
    about = entry.estimators[label]
    sentences = [about.about]
    if about.caveat:
        sentences.append(f"Note that {about.caveat}.")
    if _measures_intervals(entry):
        if about.no_interval:
            sentences.append(f"Its intervals are not measured ({about.no_interval}).")
        else:
            sentences.append(f"{100 * about.level:g}% interval: {about.interval_about}")
    return [" ".join(sentences)]


def _estimator_settings(label: str, entry: Entry) -> dict[str, Any]:
    about = entry.estimators[label]
    settings = dict(about.settings)
    if about.no_interval or not _measures_intervals(entry):
        settings.pop("interval", None)
    return settings


def _estimators(plan: Plan, labels: Labels) -> Iterator[str]:
    """A line for each estimator, or several if it is not the same thing in every scenario."""
    for label, having_it in _scenarios_by(plan, lambda entry: entry.estimators).items():
        for words, entries in _scenarios_by(having_it, partial(_description, label)).items():
            shown = labels.estimator(label)
            name = label if shown == label else f"{shown} ({label})"
            line = f"{name}{_only_where(entries, plan)}: {words}"
            if text := _settings(_estimator_settings(label, entry) for entry in entries):
                line += f" Settings: {text}."
            yield line


def _shared_by_methods(entry: Entry) -> Iterator[str]:
    """A plug-in may fold, centre and scale as it likes, so nothing of that is said of it."""
    estimators = entry.estimators
    if len(estimators) > 1:
        yield "All methods see the same samples"
    on_folds: dict[str, list[str]] = {}
    for label, about in estimators.items():
        if about.uses_folds:
            on_folds.setdefault(str(about.settings.get("folds")), []).append(label)
    for labels in on_folds.values():
        if len(labels) > 1:
            yield f"{some(labels, MOST_LABELS)} are tuned on the same folds"
    ours = [label for label, about in estimators.items() if not about.foreign]
    if not ours:
        return
    each = "each" if len(ours) == len(estimators) else f"each of {some(ours, MOST_LABELS)}"
    words = (
        f"Unless its settings say otherwise, {each} fits an intercept and standardises the columns"
    )
    if any(estimators[label].uses_folds for label in ours):
        words += ", again inside any fold"
    yield words


def _random_numbers(plan: Plan) -> list[str]:
    if len(plan) == 1:
        return []
    sharing = [entry for entry in plan if entry.common_random_numbers]
    if not sharing:
        return ["Scenarios with different data settings are independent."]
    which = "Scenarios" if len({e.seed for e in sharing}) == 1 else "Scenarios with the same seed"
    return [f"{which} share their random numbers{_only_where(sharing, plan)}."]


def _measures(plan: Plan, complete: bool) -> list[str]:
    lines = [
        f"{name}{_only_where(entries, plan)}: {declared(name).about or OWN_METRIC}"
        for name, entries in _scenarios_by(plan, lambda entry: entry.metrics).items()
    ]
    counts = listed(f"{entry.replicates:,}" for entry in plan)
    replicates = "replicates" if complete else "replicates are planned"
    size = f"{counts} {replicates}, with seed {listed(entry.seed for entry in plan)}."
    return [*lines, " ".join([size, *_random_numbers(plan)])]


def _aim(plan: Plan) -> str:
    labels = dict.fromkeys(label for entry in plan for label in entry.estimators)
    verb = "compare" if len(labels) > 1 else "assess"
    return f"To {verb} {some(labels, MOST_LABELS)} on the process below."


def methods_section(results: Results, labels: Labels) -> dict[str, list[str]]:
    """The lines under each heading."""
    plan = results.plan
    of_methods = [key for key in results.swept if key.partition(".")[0] == "estimators"]
    of_process = [key for key in results.swept if key not in of_methods]
    methods = [*_estimators(plan, labels), *_swept_values(plan, of_methods)]
    if shared := _sentences(plan, _shared_by_methods):
        methods.append(" ".join(shared))
    return {
        "Aims": [results.manifest.get("question") or _aim(plan)],
        "Data-generating process": _process(plan, of_process),
        "Estimands": _sentences(plan, _estimands),
        "Methods": methods,
        "Performance measures": _measures(plan, results.complete),
    }
