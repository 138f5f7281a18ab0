"""A user's function as the whole data-generating process."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.coefficients import Slopes
from hdreg_sim.dgp.design import Design
from hdreg_sim.dgp.noise import Noise
from hdreg_sim.dgp.process import Process, Samples, Truth
from hdreg_sim.errors import InputError, RunError, WrongForm, unknown
from hdreg_sim.external.code import Code
from hdreg_sim.external.parts import OwnPart, checked
from hdreg_sim.external.seeding import lent_generators, seed_globals
from hdreg_sim.streams import Streams

REQUIRED = ("X", "y", "beta")
OPTIONAL = ("intercept", "mean", "sigma")
FORMS = (
    "It must return (X, y, beta), or a mapping (in R, a list) of X, y and beta, and optionally "
    "intercept, mean and sigma."
)
ROUNDING = 1e-9
FEW_ROWS = 10  # smaller discrete samples can be equal by chance


class Drawn(NamedTuple):
    X: Array
    y: Array
    coef: Array  # the target: the intercept, then the slopes
    mean: Array
    sigma: float  # NaN if it is not declared

    def linear_part(self, coef: Array) -> Array:
        return coef[0] + self.X @ coef[1:]


def _read(result: Any, n: int, p: int | None) -> Drawn:
    if isinstance(result, tuple) and len(result) == len(REQUIRED):
        result = dict(zip(REQUIRED, result))
    if not isinstance(result, Mapping):
        raise WrongForm(f"it returned a {type(result).__name__}")
    for key in result.keys() - {*REQUIRED, *OPTIONAL}:
        raise WrongForm(str(unknown("key", key, [*REQUIRED, *OPTIONAL])).rstrip("."))
    given = {key: value for key, value in result.items() if value is not None}
    for key in REQUIRED:
        if key not in given:
            raise WrongForm(f"it returned no '{key}'")
    p = p or int(np.shape(given["X"])[-1] if np.ndim(given["X"]) == 2 else np.size(given["beta"]))
    X = checked(given["X"], "'X'", n, p)
    intercept = checked(given.get("intercept", 0), "'intercept'", 1)
    slopes = checked(given["beta"], "'beta'", p)
    mean = checked(given["mean"], "'mean'", n) if "mean" in given else intercept + X @ slopes
    sigma = checked(given["sigma"], "'sigma'", 1).item() if "sigma" in given else np.nan
    if sigma < 0:
        raise WrongForm("'sigma' is negative")
    return Drawn(X, checked(given["y"], "'y'", n), np.append(intercept, slopes), mean, sigma)


def generate(code: Code, rng: Generator, n: int, p: int | None, calls: int = 1) -> list[Drawn]:
    function = code.load()
    drawn = []
    with code.stops_the_run("generator"), lent_generators():
        seed_globals(rng)
        for _ in range(calls):
            result = function(rng, n)
            try:
                drawn.append(_read(result, n, p))
            except WrongForm as error:
                raise WrongForm(f"{error}.\n{FORMS}") from None
    return drawn


class GeneratedRows(OwnPart, Design):
    """X, y and the target come from the study's own function."""

    known_moments = False
    whole = True


class GeneratedSlopes(Slopes):
    @property
    def varies(self) -> bool:
        return True


class GeneratedNoise(Noise):
    declares_sigma: bool

    @property
    def known_variance(self) -> bool:
        return self.declares_sigma

    def identity(self) -> dict[str, Any]:
        return {}


def generated_parts(code: Code, n: int) -> dict[str, Any]:
    """The settings of the process. Trial samples show its p, and what it declares."""
    code.check_rng_first()
    trial, other = (generate(code, Streams(0).generator("trial", i), n, None)[0] for i in (0, 1))
    if n >= FEW_ROWS and np.array_equal(trial.X, other.X) and np.array_equal(trial.y, other.y):
        raise InputError(
            f"{code.target} gives the same sample each time. It must not set a seed of its own"
        )
    return {
        "n": n,
        "p": trial.X.shape[1],
        "design": GeneratedRows(kind="generator", code=code),
        "beta": GeneratedSlopes(kind="generator"),
        "noise": GeneratedNoise(kind="generator", declares_sigma=not np.isnan(trial.sigma)),
    }


class Generated(Process):
    design: GeneratedRows

    def _calls(self, replicate: int, purpose: str, calls: int = 1) -> list[Drawn]:
        rng = self.streams.generator(f"generator{purpose}", replicate)
        return generate(self.design.code, rng, self.n, self.p, calls)

    def _more_rows(self, own: Drawn, replicate: int, purpose: str, rows: int) -> Drawn:
        """Other samples of n rows, since the process may depend on n, made into one."""
        others = self._calls(replicate, purpose, math.ceil(rows / self.n))
        means = [self._mean_under(own.coef, other, purpose) for other in others]
        X = np.concatenate([other.X for other in others])
        y = np.concatenate([other.y for other in others])
        return own._replace(X=X[:rows], y=y[:rows], mean=np.concatenate(means)[:rows])

    def _mean_under(self, coef: Array, other: Drawn, purpose: str) -> Array:
        """E y at another sample's rows, under this one's target. NaN if that cannot be known."""
        if np.array_equal(other.coef, coef):
            return other.mean
        if purpose != "test":
            raise RunError(
                f"the generator {self.design.code.target} draws a new beta in each call, so it "
                "has no second sample from the same truth; tune by 'holdout' or 'cv'"
            )
        gap = np.abs(other.mean - other.linear_part(other.coef)).max()
        is_linear = gap <= ROUNDING * np.abs(other.mean).max()
        return other.linear_part(coef) if is_linear else np.full(self.n, np.nan)

    def draw(self, replicates: range, purpose: str = "", rows: int | None = None) -> Samples:
        drawn = []
        for replicate in replicates:
            (own,) = self._calls(replicate, "")
            drawn.append(
                self._more_rows(own, replicate, purpose, rows or self.n) if purpose else own
            )
        X, y, coef, mean, sigma = (np.array(values) for values in zip(*drawn))
        return Samples(X, y, mean, Truth(coef, sigma**2, np.full(len(X), np.nan)))
