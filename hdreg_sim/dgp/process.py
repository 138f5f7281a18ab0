"""y = intercept + X beta + noise: the parts by name, and blocks of samples from them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from hdreg_sim.dgp import coefficients, design, given_rows, noise
from hdreg_sim.dgp.design import Array, Design
from hdreg_sim.dgp.noise import Noise
from hdreg_sim.errors import InputError
from hdreg_sim.plugins import Code
from hdreg_sim.settings import Count, Real, Settings, of_kind, parse
from hdreg_sim.streams import Streams

DESIGNS: dict[str, type[Design]] = {
    "gaussian": design.Gaussian,
    "uniform": design.Uniform,
    "near_copy": design.NearCopy,
    "ar1": design.AR1,
    "equicorrelated": design.Equicorrelated,
    "blocks": design.Blocks,
    "factors": design.Factors,
    "covariance": design.Covariance,
    "t": design.Student,
    "matrix": given_rows.GivenMatrix,
    "one_way": given_rows.OneWay,
    "two_way": given_rows.TwoWay,
    "ancova": given_rows.Ancova,
    "data": given_rows.RealRows,
}
SLOPES: dict[str, type[coefficients.Slopes]] = {
    "list": coefficients.Listed,
    "constant": coefficients.Constant,
    "first": coefficients.First,
    "spread": coefficients.Spread,
    "linear": coefficients.Linear,
    "decay": coefficients.Decay,
    "normal": coefficients.Normal,
    "fitted": coefficients.Fitted,
}
NOISES: dict[str, type[noise.Noise]] = {
    "gaussian": noise.Noise,
    "t": noise.StudentNoise,
    "laplace": noise.Laplace,
    "skewed": noise.Skewed,
    "contaminated": noise.Contaminated,
    "heteroscedastic": noise.Heteroscedastic,
    "residuals": noise.Residuals,
}
MAX_ENTRIES = 50_000_000  # n x p


def _design(data: Any) -> Any:
    if isinstance(data, Mapping) and "_target_" in data:
        return design.Function.model_validate({"kind": "function", **Code.split(data, ())})
    return of_kind("design", DESIGNS)(data)


def _slopes(data: Any) -> Any:
    if isinstance(data, list | tuple):
        data = {"kind": "list", "values": data}
    elif isinstance(data, int | float):
        data = {"kind": "constant", "value": data}
    return of_kind("kind of slopes", SLOPES)(data)


def _noise(data: Any) -> Any:
    if isinstance(data, Mapping) and "kind" not in map(str.lower, map(str, data)):
        data = {"kind": "gaussian", **data}
    return of_kind("noise", NOISES)(data)


class ProcessSettings(Settings):
    n: Count | None = None
    p: Count | None = None
    intercept: Real | None = None
    fixed_design: bool = False
    design: Annotated[Design, BeforeValidator(_design)] = Field("gaussian", validate_default=True)
    beta: Annotated[coefficients.Slopes, BeforeValidator(_slopes)]
    noise: Annotated[Noise, BeforeValidator(_noise)] = Field("gaussian", validate_default=True)


@dataclass(frozen=True)
class Truth:
    """One row for each replicate, or one for all."""

    coef: Array  # the intercept, then the slopes
    sigma2: Array
    signal: Array  # the variance of x'beta; NaN if the design's is unknown


@dataclass(frozen=True)
class Samples:
    X: Array
    y: Array
    mean: Array
    truth: Truth


class Process:
    """Complete settings, checked against one another, with their own random streams."""

    def __init__(self, settings: ProcessSettings, seed: int, common: bool = False) -> None:
        self.design, self.beta, self.noise = settings.design, settings.beta, settings.noise
        self.intercept = settings.intercept or 0.0
        self.n, self.p = self._shape(settings)
        self.fixed = settings.fixed_design or self.design.constant
        parse(lambda part: part.check(self.n, self.p), self.design, "dgp.design")
        parse(self.beta.check, self.p, "dgp.beta")
        self.identity = self._identity()
        self.streams = Streams(seed, 0 if common else int(self.identity, 16))
        self._fixed_truth: Truth | None = None
        if getattr(self.noise, "column", 0) > self.p:
            raise InputError(f"dgp.noise.column is more than p = {self.p}")
        if given := self.noise.given("snr", "r2"):
            if not self.design.known_moments:
                raise InputError(
                    f"dgp.noise.{given[0]} needs the design's covariance; give sd instead"
                )
            if not self.beta.varies and not self.coefficients()[0, 1:].any():
                raise InputError(
                    f"dgp.noise.{given[0]} needs a signal, and every slope is 0; give sd"
                )

    def _shape(self, settings: ProcessSettings) -> tuple[int, int]:
        rows, columns = parse(lambda part: part.shape, self.design, "dgp.design")
        free = getattr(self.design, "resample", False)
        for key, given, implied in (
            ("n", None if free else settings.n, rows),
            ("p", settings.p, columns),
        ):
            if given and implied and given != implied:
                remedy = ", or set dgp.design.resample" if key == "n" else ""
                raise InputError(
                    f"dgp.{key} is {given}, but the design has {key} = {implied}; remove it{remedy}"
                )
        n, p = settings.n or rows, settings.p or columns or len(getattr(self.beta, "values", ()))
        if not n or not p:
            raise InputError(f"dgp.{'p' if n else 'n'}: is required")
        if n * p > MAX_ENTRIES:
            raise InputError(f"dgp: n x p = {n * p:,} is more than the limit of {MAX_ENTRIES:,}")
        return n, p

    def _identity(self) -> str:
        """A digest of the data settings. Defaults are left out, so that new ones change no draw."""
        parts = [
            part.model_dump(mode="json", exclude_defaults=True)
            for part in (self.design, self.beta, self.noise)
        ]
        if isinstance(self.design, given_rows.RealRows):
            parts[0] = {"rows": self.design.digest, "resample": self.design.resample}
        parts[0].get("code", {}).pop("digest", None)
        text = json.dumps([self.n, self.p, self.intercept, self.fixed, *parts], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def coefficients(self) -> Array:
        """The intercept and slopes as a row, when they are the same in every replicate."""
        slopes = self.beta.draw(self.streams.generator("fixed beta", 0), 1, self.p)
        return np.insert(slopes, 0, self.intercept, axis=1)

    def truth(self, replicates: range) -> Truth:
        if not self.beta.varies:
            self._fixed_truth = self._fixed_truth or self._truth(self.coefficients())
            return self._fixed_truth
        slopes = self.streams.draw(
            "beta", replicates, self.p, lambda rng, count: self.beta.draw(rng, count, self.p)
        )
        return self._truth(np.insert(slopes, 0, self.intercept, axis=1))

    def _truth(self, coef: Array) -> Truth:
        signal, slopes = np.full(len(coef), np.nan), np.ascontiguousarray(coef[:, 1:])
        if self.design.known_moments:
            signal = (self.design.times_covariance(slopes) * slopes).sum(1)
        return Truth(coef, self.noise.variance(signal), signal)

    def fixed_design(self) -> Array:
        """The one X, as a block of one."""
        return self.design.draw(self.streams.generator("fixed design", 0), 1, self.n, self.p)

    def draw(self, replicates: range, purpose: str = "", rows: int | None = None) -> Samples:
        """The samples that are fitted, or, for another purpose, independent ones.

        Under a fixed design, those of n rows keep the same X.
        """
        n, p, truth = rows or self.n, self.p, self.truth(replicates)
        if self.fixed and purpose != "test" and n == self.n:
            X = np.repeat(self.fixed_design(), len(replicates), axis=0)
        else:
            sampler = self.design.draw_new if purpose else self.design.draw
            X = self.streams.draw(
                f"design{purpose}",
                replicates,
                n * p,
                lambda rng, count: sampler(rng, count, n, p),
                65536,
            )
        errors = self.streams.draw(
            f"noise{purpose}", replicates, n, lambda rng, count: self.noise.draw(rng, (count, n))
        )
        mean = truth.coef[:, :1] + (X @ truth.coef[:, 1:, None])[:, :, 0]
        return Samples(
            X,
            mean + errors * (np.sqrt(truth.sigma2)[:, None] * self.noise.relative_sd(X)),
            mean,
            truth,
        )

    def times_moments(self, D: Array) -> Array:
        """D M, where M = E[(1, x)(1, x)']: an error d in the coefficients has the risk d'M d."""
        mean, slopes = self.design.mean(self.p), np.ascontiguousarray(D[:, 1:])
        level = D[:, :1] + (slopes * mean).sum(1, keepdims=True)
        return np.hstack([level, self.design.times_covariance(slopes) + level * mean])
