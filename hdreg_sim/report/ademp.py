"""A study's methods section, in the order of Morris, White and Crowther's ADEMP."""

from collections.abc import Iterable
from typing import Any

from hdreg_sim.dgp.catalogue import DESIGNS, NOISES, SLOPES
from hdreg_sim.errors import some
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.results.plan import EstimatorEntry
from hdreg_sim.results.results import Results
from hdreg_sim.settings import summary_of

Section = dict[str, list[str]]
OWN_METRIC = "the study's own function."


def _values(values: Iterable[Any]) -> str:
    return some(dict.fromkeys(values), 12)


def _settings(settings: dict[str, Any]) -> str:
    shown = {
        k: v for k, v in settings.items() if k not in ("kind", "method", "tune") and v is not None
    }
    if code := shown.pop("code", None):
        shown = {"_target_": code["target"], **code.get("arguments", {}), **shown}

    def text(value: Any) -> str:
        words = str(value[0] if isinstance(value, list) and len(value) == 1 else value).replace(
            "'", ""
        )
        return words if len(words) < 90 else f"{words[:80]} … (see config.yaml)"

    return ", ".join(f"{key} = {text(value)}" for key, value in shown.items())


def _part(title: str, key: str, kinds: dict[str, Any], results: Results) -> list[str]:
    """One line for each kind that occurs, with the settings that do not vary."""
    found = [entry.dgp.get(key, {"kind": "gaussian"}) for entry in results.plan]
    lines = []
    for name in dict.fromkeys(part["kind"] for part in found):
        kind, own = kinds.get(name), [part for part in found if part["kind"] == name]
        usual = (
            {
                k: f.default
                for k, f in kind.__pydantic_fields__.items()
                if isinstance(f.default, int | float)
            }
            if kind
            else {}
        )
        if (
            key == "noise"
            and name != "residuals"
            and not any(own[0].get(k) is not None for k in ("snr", "r2"))
        ):
            usual["sd"] = 1
        own = [usual | part for part in own]
        shared = {k: v for k, v in own[0].items() if all(part.get(k) == v for part in own)}
        about = summary_of(kind) if kind else "Drawn by the study's own function."
        lines.append(
            f"{title}: {about}" + (f" Here {text}." if (text := _settings(shared)) else "")
        )
    return lines


def _estimator(label: str, about: EstimatorEntry, has_interval: bool) -> str:
    parts = [f"{label}:", about.about]
    if about.caveat:
        parts.append(f"Note that {about.caveat}.")
    if has_interval and not about.no_interval:
        parts.append(f"{100 * about.level:g}% interval: {about.interval_about}")
    if text := _settings(
        {k: v for k, v in about.settings.items() if k != "interval" or has_interval}
    ):
        parts.append(f"Settings: {text}.")
    return " ".join(parts)


def _shared_by_methods(estimators: dict[str, EstimatorEntry]) -> str:
    """Only what is true of this study: a plug-in may fold, centre and scale as it likes."""
    sentences = ["All methods see the same samples."]
    on_folds: dict[str, list[str]] = {}
    for label, about in estimators.items():
        if about.uses_folds:
            on_folds.setdefault(str(about.settings.get("folds")), []).append(label)
    for labels in on_folds.values():
        if len(labels) > 1:
            sentences.append(f"{some(labels, 20)} are tuned on the same folds.")
    ours = [label for label, about in estimators.items() if not about.foreign]
    if ours:
        each = "each" if len(ours) == len(estimators) else f"each of {some(ours, 20)}"
        sentences.append(
            f"Unless its settings say otherwise, {each} fits an intercept and standardises the "
            "columns, again inside any fold."
        )
    return " ".join(sentences)


def methods_section(results: Results) -> Section:
    plan, first = results.plan, results.plan[0]
    fixed = {entry.fixed_design for entry in plan}
    design = (
        "The design is drawn once for each scenario and held fixed"
        if fixed == {True}
        else "The design is redrawn in every replicate"
        if fixed == {False}
        else "The design is fixed in some scenarios and redrawn in others"
    )
    redrawn = any(not entry.fixed_slopes for entry in plan)
    process = [
        f"y = intercept + X beta + noise, with n = {_values(e.n for e in plan)} and p = "
        f"{_values(e.p for e in plan)}.",
        *_part("Design", "design", DESIGNS, results),
        *_part("Slopes", "beta", SLOPES, results),
        *_part("Noise", "noise", NOISES, results),
        *(
            f"{key} takes the values {_values(e.values[key] for e in plan)}."
            for key in results.swept
        ),
        f"{design}. The noise is redrawn in every replicate, and the true coefficients are "
        f"{'redrawn too' if redrawn else 'fixed'}.",
    ]
    if intercept := first.dgp.get("intercept"):
        process.insert(
            1,
            "The intercept is "
            f"{intercept:g}{' in the first scenario' * ('dgp.intercept' in results.swept)}.",
        )
    estimands = ["The intercept, each slope, and the vector of slopes (the term 'all')."]
    estimands += [
        f"{name}: {_contrast(weights, first.terms)}." for name, weights in first.contrasts.items()
    ]
    estimands += [
        "The noise variance, as RSS / (n - df) (sigma2) and RSS / n (sigma2_ml)."
    ] * first.noise_variance
    estimators = {
        label: about for entry in reversed(plan) for label, about in entry.estimators.items()
    }
    order = dict.fromkeys(label for entry in plan for label in entry.estimators)
    has_interval = any(declared(name).uses_interval for name in first.metrics)
    methods = [_estimator(label, estimators[label], has_interval) for label in order]
    methods.append(_shared_by_methods({label: estimators[label] for label in order}))
    measures = [
        f"{name}: {declared(name).about or OWN_METRIC}"
        for name in dict.fromkeys(name for entry in plan for name in entry.metrics)
    ]
    shared = (
        "Scenarios share their random numbers."
        if first.common_random_numbers
        else "Scenarios with different data settings are independent."
    )
    measures.append(
        f"{_values(f'{e.replicates:,}' for e in plan)} replicates, with seed "
        f"{_values(e.seed for e in plan)}. " + shared * (len(plan) > 1)
    )
    return {
        "Aims": [
            results.manifest.get("question")
            or f"To compare {some(order, 20)} on the process below."
        ],
        "Data-generating process": process,
        "Estimands": estimands,
        "Methods": methods,
        "Performance measures": measures,
    }


def _contrast(weights: list[float], terms: list[str]) -> str:
    return " + ".join(
        f"{weight:g} {term}" for weight, term in zip(weights, terms) if weight
    ).replace("+ -", "- ")
