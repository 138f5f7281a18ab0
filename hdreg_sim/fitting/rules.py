"""Tuning rules. Each scores the points of a search, whatever method made it; the lowest wins."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.search import Scores, Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Folds, held_out
from hdreg_sim.kernels.stepwise import EXACT
from hdreg_sim.settings import summary_of

TINY = 1e-300  # keeps a logarithm or a ratio finite when y is constant


@dataclass(frozen=True)
class Tuning:
    """The settings that rules can use."""

    folds: int | tuple[int, ...]
    holdout: float
    validation_rows: int | None
    sigma: float | None
    intercept: bool


Score = Callable[[Search, Tuning], Scores]


@dataclass(frozen=True)
class Rule:
    name: str
    about: str
    score: Score | None = None  # None: the method works out its one point, or keeps them all
    settings: tuple[str, ...] = ()  # those that it uses
    check: Callable[[Setup, Tuning], None] | None = None  # refuses what cannot work
    refits: Callable[[int, Tuning], int] | None = None  # how many more paths it takes, by n
    folds: Callable[[Setup, Tuning], Folds] | None = None  # if it cross-validates
    needs_df: bool = False
    estimates_error: bool = False  # its score is a mean squared error of prediction
    within_one_se: bool = False  # it takes the simplest point that is nearly the best
    sees_truth: bool = False
    caveat: str = ""  # shown wherever its results are


def scoring_rule(**declared: Any) -> Callable[[Score], Rule]:
    return lambda score: Rule(score.__name__, summary_of(score), score, **declared)


def _check_rest(setup: Setup, held: int, setting: str) -> None:
    if setup.n - held < 2:
        raise InputError(f"these {setting} leave fewer than 2 of the {setup.n} rows to fit on")


def _rows_of(setup: Setup, units: int) -> int:
    """The most rows that so many rows or groups can hold."""
    return int(np.sort(np.bincount(setup.groups))[-units:].sum()) if setup.groups else units


def check_folds(setup: Setup, folds: int | tuple[int, ...]) -> None:
    if isinstance(folds, tuple):
        if len(folds) != setup.n:
            raise InputError(f"folds has {len(folds)} labels for {setup.n} rows")
        if setup.groups and len(set(zip(setup.groups, folds))) > setup.units:
            raise InputError("folds puts the rows of a group in several folds")
        _check_rest(setup, int(np.bincount(folds).max()), "folds")
    elif folds > setup.units:
        units = "groups" if setup.groups else "rows"
        raise InputError(f"folds = {folds} is more than the {setup.units} {units}; lower folds")
    else:
        _check_rest(setup, _rows_of(setup, -(-setup.units // folds)), "folds")


def _fold_count(n: int, tuning: Tuning) -> int:
    return tuning.folds if isinstance(tuning.folds, int) else max(tuning.folds) + 1


_K_FOLD = {
    "settings": ("folds",),
    "check": lambda setup, tuning: check_folds(setup, tuning.folds),
    "refits": _fold_count,
    "folds": lambda setup, tuning: tuning.folds,
    "estimates_error": True,
}


@scoring_rule(**_K_FOLD)
def cv(search: Search, tuning: Tuning) -> Scores:
    """The least cross-validated error (`folds`)."""
    return search.cross_validated(tuning.folds)


@scoring_rule(**_K_FOLD, within_one_se=True)
def cv_1se(search: Search, tuning: Tuning) -> Scores:
    """The simplest model within one standard error of the least cross-validated error."""
    return search.cross_validated(tuning.folds)


def _check_loo(setup: Setup, tuning: Tuning) -> None:
    _check_rest(setup, _rows_of(setup, 1), "folds")


def _each_alone(setup: Setup, tuning: Tuning) -> Folds:
    return setup.groups or tuple(range(setup.n))


@scoring_rule(check=_check_loo, refits=lambda n, tuning: n, folds=_each_alone, estimates_error=True)
def loo(search: Search, tuning: Tuning) -> Scores:
    """The least leave-one-out error."""
    groups = search.block.setup.groups
    if search.leave_one_out and not groups:
        return Scores(search.leave_one_out(search))
    return search.cross_validated(_each_alone(search.block.setup, tuning))


def _check_holdout(setup: Setup, tuning: Tuning) -> None:
    _check_rest(setup, _rows_of(setup, held_out(tuning.holdout, setup.units)), "holdout")


@scoring_rule(
    settings=("holdout",), check=_check_holdout, refits=lambda n, tuning: 1, estimates_error=True
)
def holdout(search: Search, tuning: Tuning) -> Scores:
    """The least error on a random share of the rows (`holdout`); then refit on all rows."""
    return search.cross_validated(tuning.holdout)


def _check_validation(setup: Setup, tuning: Tuning) -> None:
    if not setup.has_validation:
        raise InputError("tune 'validation' needs a validation sample; try 'holdout'")


@scoring_rule(settings=("validation_rows",), check=_check_validation, estimates_error=True)
def validation(search: Search, tuning: Tuning) -> Scores:
    """The least error on an independent sample (`validation_rows`, by default n)."""
    assert search.block.validation
    return search.errors_on(*search.block.validation(tuning.validation_rows))


def _total_squares(search: Search) -> Array:
    y = search.block.y
    centred = y - y.mean(1, keepdims=True) if search.intercept else y
    return (centred**2).sum(1, keepdims=True)


def _criterion(
    search: Search, formula: Callable[[Array, Array], Array], follows_rss: bool = True
) -> Scores:
    """`formula(rss, df)`, where df counts the intercept, at the points where it is defined.

    A criterion that `follows_rss` to zero would always interpolate if the columns can. Only fits
    of at most n / 2 df then compete.
    """
    df = search.path.df(search.grid) + float(search.intercept)
    rss = np.maximum(search.path.rss(), EXACT * _total_squares(search) + TINY)
    defined = df < search.n - 1e-9  # a trace of n is not quite n after rounding
    if follows_rss and search.block.setup.p + search.intercept >= search.n:
        defined = df - search.intercept <= search.n / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return Scores(np.where(defined, formula(rss, df), np.inf))


def _likelihood(search: Search, sigma: float | None, cost: float) -> Scores:
    n = search.n
    if sigma:
        return _criterion(search, lambda rss, df: rss / sigma**2 + cost * df, follows_rss=False)
    return _criterion(search, lambda rss, df: n * np.log(rss / n) + cost * df)


@scoring_rule(needs_df=True, estimates_error=True)
def gcv(search: Search, tuning: Tuning) -> Scores:
    """Generalised cross-validation, n RSS / (n - df)^2, with the intercept counted in df."""
    n = search.n
    return _criterion(
        search, lambda rss, df: n * rss / (n - df) ** 2, follows_rss=not search.smooth
    )


@scoring_rule(needs_df=True, estimates_error=True)
def gcv_notes(search: Search, tuning: Tuning) -> Scores:
    """GCV with the intercept left out of df, as in Saavedra's notes and MASS::lm.ridge."""
    n, room = search.n, search.n + search.intercept
    return _criterion(search, lambda rss, df: n * rss / (room - df) ** 2, follows_rss=False)


@scoring_rule(settings=("sigma",), needs_df=True)
def aic(search: Search, tuning: Tuning) -> Scores:
    """Akaike's criterion, n log(RSS / n) + 2 df; RSS / sigma^2 + 2 df if `sigma` is given."""
    return _likelihood(search, tuning.sigma, 2.0)


@scoring_rule(settings=("sigma",), needs_df=True)
def bic(search: Search, tuning: Tuning) -> Scores:
    """Schwarz's criterion: as AIC, with log(n) for each df."""
    return _likelihood(search, tuning.sigma, float(np.log(search.n)))


def check_residual_df(setup: Setup, tuning: Tuning, remedy: str = "use 'cv'") -> None:
    if setup.p + tuning.intercept >= setup.n:
        raise InputError(
            f"this rule needs the full model's noise variance, and n = {setup.n}, p = {setup.p} "
            f"leave no residual df; {remedy}"
        )


def _check_cp(setup: Setup, tuning: Tuning) -> None:
    if not tuning.sigma:
        check_residual_df(setup, tuning, "give 'sigma', or use 'cv'")


@scoring_rule(settings=("sigma",), check=_check_cp, needs_df=True)
def cp(search: Search, tuning: Tuning) -> Scores:
    """Mallows's RSS / s^2 - n + 2 df, with s^2 from the full model, or `sigma`."""
    if tuning.sigma:
        variance = np.full((len(search.block), 1), tuning.sigma**2)
    else:
        least = EXACT * _total_squares(search) + TINY
        variance = np.maximum(search.noise_variance()[:, None], least)
    n = search.n
    return _criterion(search, lambda rss, df: rss / variance - n + 2 * df, follows_rss=False)


@scoring_rule(needs_df=True)
def adj_r2(search: Search, tuning: Tuning) -> Scores:
    """The largest adjusted R^2, which is the least RSS / (n - df)."""
    return _criterion(search, lambda rss, df: rss / (search.n - df))


def _check_mean(setup: Setup, tuning: Tuning) -> None:
    if not setup.knows_mean:
        raise InputError("tune 'oracle' needs the true mean, which only a simulation has")


@scoring_rule(
    check=_check_mean,
    sees_truth=True,
    estimates_error=True,
    caveat="its oracle minimises the in-sample loss, not the risk or the slopes' error",
)
def oracle(search: Search, tuning: Tuning) -> Scores:
    """The fit nearest to the true mean of y at the sample's own rows."""
    assert search.block.oracle.mean is not None
    return search.errors_on(search.block.X, search.block.oracle.mean)


def _check_slopes(setup: Setup, tuning: Tuning) -> None:
    if not setup.knows_slopes:
        raise InputError("this rule needs the true slopes, which only a simulation has")


def _check_covariance(setup: Setup, tuning: Tuning) -> None:
    _check_slopes(setup, tuning)
    if not setup.knows_covariance:
        raise InputError("tune 'oracle_risk' needs the design's covariance; try 'validation'")


@scoring_rule(check=_check_covariance, sees_truth=True, estimates_error=True)
def oracle_risk(search: Search, tuning: Tuning) -> Scores:
    """The fit of least risk at a new x. Only a simulation knows it."""
    times_moments = search.block.oracle.times_moments
    assert times_moments
    errors = search.block.coefficient_errors(search.path.coef())
    rows = errors.reshape(-1, errors.shape[2])
    return Scores((times_moments(rows) * rows).sum(1).reshape(errors.shape[:2]))


@scoring_rule(check=_check_slopes, sees_truth=True)
def oracle_mse(search: Search, tuning: Tuning) -> Scores:
    """The fit whose slopes are nearest to the true ones. Only a simulation knows it."""
    errors = search.block.coefficient_errors(search.path.coef())
    return Scores((errors[:, :, 1:] ** 2).sum(2))


@scoring_rule()
def naive(search: Search, tuning: Tuning) -> Scores:
    """The least training error, which favours the most complex model."""
    return Scores(search.path.rss() / search.n)


FIXED = Rule("fixed", "The single value given for `lam`, `k`, `df` or `fraction`.")
PATH = Rule("path", "Keep every point of a grid that is common to all replicates (paths.csv).")

RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in (
        cv,
        cv_1se,
        loo,
        holdout,
        validation,
        gcv,
        gcv_notes,
        aic,
        bic,
        cp,
        adj_r2,
        oracle,
        oracle_risk,
        oracle_mse,
        naive,
        FIXED,
        PATH,
    )
}
