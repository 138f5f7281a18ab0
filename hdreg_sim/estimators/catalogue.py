"""The methods by name, and building an estimator from its settings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from hdreg_sim.errors import InputError
from hdreg_sim.external.code import Locate
from hdreg_sim.external.estimator import PlugIn
from hdreg_sim.external.targets import is_plug_in
from hdreg_sim.external.tuned import TunedPlugIn
from hdreg_sim.fitting.estimator import Estimator, Procedure
from hdreg_sim.fitting.rules import RULES, Rule
from hdreg_sim.fitting.tuned import Tuned
from hdreg_sim.inference import debiased, double_selection, knockoff, multi_split, stability
from hdreg_sim.inference.catalogue import INTERVALS
from hdreg_sim.methods import (
    adaptive,
    components,
    concave,
    elastic_net,
    group_lasso,
    lasso,
    ols,
    ridge,
    scaled_lasso,
    stepwise,
    subsets,
)
from hdreg_sim.settings import named, parse, spelt

METHODS: dict[str, type[Estimator]] = {
    "ols": ols.OLS,
    "ridge": ridge.Ridge,
    "lasso": lasso.Lasso,
    "elastic_net": elastic_net.ElasticNet,
    "relaxed_lasso": lasso.RelaxedLasso,
    "adaptive_lasso": adaptive.AdaptiveLasso,
    "garrote": adaptive.Garrote,
    "scaled_lasso": scaled_lasso.ScaledLasso,
    "mcp": concave.MCP,
    "scad": concave.SCAD,
    "group_lasso": group_lasso.GroupLasso,
    "lar": lasso.LeastAngle,
    "stagewise": lasso.Stagewise,
    "pcr": components.PCR,
    "pls": components.PLS,
    "best_subset": subsets.BestSubset,
    "swap": subsets.Swap,
    "forward": stepwise.Forward,
    "backward": stepwise.Backward,
    "stepwise": stepwise.Stepwise,
    "debiased_lasso": debiased.DebiasedLasso,
    "multi_split": multi_split.MultiSplit,
    "stability": stability.Stability,
    "knockoff": knockoff.Knockoff,
    "double_selection": double_selection.DoubleSelection,
}
PRESETS: dict[str, dict[str, Any]] = {
    f"{name}_1se": {"method": name, "tune": "cv_1se"}
    for name in ("ridge", "lasso", "elastic_net", "pcr", "pls")
} | {"ridge_gcv": {"method": "ridge", "tune": "gcv"}}


def presets() -> dict[str, dict[str, Any]]:
    """The settings that each name stands for. Every method is a preset."""
    return {name: {"method": name} for name in METHODS} | PRESETS


def all_rules() -> dict[str, Rule]:
    """Those that serve every method, then those that some methods have for themselves."""
    rules = dict(RULES)
    for method in METHODS.values():
        if issubclass(method, Tuned):
            rules |= {name: rule for name, rule in method.own_rules.items() if name not in rules}
    return rules


def longhand(settings: Any) -> dict[str, Any]:
    """An estimator's settings as a mapping. A bare name is its method."""
    if settings is None:
        return {}
    if isinstance(settings, str):
        return {"method": settings}
    if not isinstance(settings, Mapping):
        raise InputError(f"must be a mapping of settings, such as {{lam: 1}}, not {settings!r}")
    return dict(settings)


def _procedure(settings: dict[str, Any], kind: type[Estimator]) -> Procedure:
    written = INTERVALS.longhand(settings.get("interval", {}))
    asked = {str(key).lower(): value for key, value in written.items()}
    if spelt(asked.get("kind", "own")) == "own":
        # After screening, the usual interval would no longer be the estimator's own.
        asked["kind"] = "own" if settings.get("screen") else kind.usual_interval
    return parse(INTERVALS.build, asked, "interval")


def _nested(usual: str, written: Any, outer: dict[str, Any], locate: Locate) -> Estimator:
    """An estimator inside another. It has no interval, and centres and scales as the outer one."""
    settings = longhand(written)
    for key in settings.keys() & {"interval", "benchmark"}:
        raise InputError(f"has no use for '{key}'; remove it")
    if not is_plug_in(settings):
        shared = {key: outer[key] for key in ("standardize", "intercept") if key in outer}
        settings = shared | {str(key).lower(): value for key, value in settings.items()}
    estimator = build_estimator(usual, settings, locate)
    if estimator.keeps_path:
        raise InputError("needs one fit, and 'tune: path' keeps many")
    return estimator.model_copy(update={"interval": Procedure()})


def build_estimator(label: str, written: Any, locate: Locate) -> Estimator:
    """Without `method`, the label names a preset. `locate` finds a plug-in's code."""
    settings = longhand(written)
    if is_plug_in(settings):
        own = TunedPlugIn if "tune_over" in settings else PlugIn
        return own.of({**settings, "interval": _procedure(settings, own)}, locate)
    settings = {str(key).lower(): value for key, value in settings.items()}
    known = presets()
    preset = known[named("method", settings.pop("method", label), known)]
    kind = METHODS[preset["method"]]
    for key, usual in kind.nested.items():
        inner = partial(_nested, usual, outer=settings, locate=locate)
        settings[key] = parse(inner, settings.get(key), key)
    estimator = kind.model_validate({**preset, **settings, "interval": _procedure(settings, kind)})
    # What a preset brings was not asked for, so it may give way without a word.
    estimator.model_fields_set.difference_update(preset.keys() - settings.keys())
    return estimator
