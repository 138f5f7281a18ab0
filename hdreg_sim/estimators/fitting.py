"""The methods by name, and the one way in which any of them meets a block of samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.estimators import intervals
from hdreg_sim.estimators.base import ERROR, NOT_FINITE, Estimate, Estimator, Fits, fail
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.components import PCR, PLS
from hdreg_sim.estimators.elastic_net import ElasticNet
from hdreg_sim.estimators.lasso import Lasso, LeastAngle, RelaxedLasso, Stagewise
from hdreg_sim.estimators.ols import OLS
from hdreg_sim.estimators.plugin import OWN_KEYS, PlugIn
from hdreg_sim.estimators.ridge import Ridge
from hdreg_sim.estimators.subsets import Backward, BestSubset, Forward, Stepwise, Swap
from hdreg_sim.plugins import Code
from hdreg_sim.settings import named

METHODS: dict[str, type[Estimator]] = {
    "ols": OLS,
    "ridge": Ridge,
    "lasso": Lasso,
    "elastic_net": ElasticNet,
    "relaxed_lasso": RelaxedLasso,
    "lar": LeastAngle,
    "stagewise": Stagewise,
    "pcr": PCR,
    "pls": PLS,
    "best_subset": BestSubset,
    "swap": Swap,
    "forward": Forward,
    "backward": Backward,
    "stepwise": Stepwise,
}
PRESETS: dict[str, dict[str, Any]] = {name: {} for name in METHODS} | {
    f"{name}_1se": {"method": name, "tune": "cv_1se"}
    for name in ("ridge", "lasso", "elastic_net", "pcr", "pls")
}


def build_estimator(label: str, settings: Any) -> Estimator:
    """An estimator from its settings. Without `method`, the label names a preset."""
    settings = (
        {} if settings is None else {"method": settings} if isinstance(settings, str) else settings
    )
    if not isinstance(settings, Mapping):
        raise InputError(f"must be a mapping of settings, such as {{lam: 1}}, not {settings!r}")
    if "_target_" in settings:
        return PlugIn.model_validate({"method": "plug-in", **Code.split(settings, OWN_KEYS)})
    settings = {str(key).lower(): value for key, value in settings.items()}
    name = named("method", settings.pop("method", label), PRESETS)
    settings = {"method": name, **PRESETS[name], **settings}
    return METHODS[settings["method"]].model_validate(settings)


def has_own_interval(estimator: Estimator) -> bool:
    """False when there is none, or when it is borrowed from the least-squares fit."""
    kind = estimator.interval.kind
    return kind != "none" and (kind != "least_squares" or isinstance(estimator, OLS))


def least_squares_twin(estimator: Estimator) -> Estimator:
    """The OLS fit on the same columns, whose t interval is every estimator's default."""
    settings = {"method": "ols", "intercept": estimator.intercept, "columns": estimator.columns}
    return OLS.model_validate({**settings, "interval": {"level": estimator.interval.level}})


def fit_block(estimator: Estimator, block: Block) -> Estimate:
    """Fit every sample, with the estimator's own interval, in the columns of the whole design."""
    setup = block.setup
    columns = setup.find(estimator.columns) if estimator.columns else None
    if columns:
        block = block.keep(columns)
    estimate = estimator.estimate(block)
    fits = estimate.fits
    finite = np.isfinite(fits["coef"]).all(1)
    if "fitted" in fits:
        finite |= np.isfinite(
            np.hstack([fits["fitted"], fits.get("predicted", fits["fitted"])])
        ).all(1)
    fail(fits, ~finite & (fits["status"] < ERROR), NOT_FINITE, "the fit is not finite")
    if has_own_interval(estimator):
        fits.update(_interval(estimator, block, estimate))
    if columns:
        _widen(fits, columns, setup)
    return estimate


def _interval(estimator: Estimator, block: Block, estimate: Estimate) -> Fits:
    kind = estimator.interval.kind
    if kind.startswith("bootstrap"):
        return intervals.bootstrap(estimator, block, estimate)
    full = block.full(estimator.standardize, estimator.intercept)
    if isinstance(estimator, Ridge):
        return intervals.credible(full, block.setup, estimate.fits["lam"][:, None], estimator.sigma)
    if kind == "naive_t":
        return intervals.naive_t(full, block.setup, estimate.fits["coef"])
    return intervals.least_squares_t(full, block.setup)


def _widen(fits: Fits, columns: tuple[int, ...], setup: Setup) -> None:
    """A column that the estimator never saw gets the slope 0, and no interval."""
    for name in fits.keys() & {"coef", "centre", "se", "lower", "upper"}:
        extra = fits[name].shape[1] - len(columns) - 1
        wide = np.full((len(fits[name]), setup.p + 1 + extra), 0.0 if name == "coef" else np.nan)
        wide[:, [0, *(j + 1 for j in columns), *range(setup.p + 1, wide.shape[1])]] = fits[name]
        fits[name] = wide
