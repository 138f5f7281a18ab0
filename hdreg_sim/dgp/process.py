"""y = intercept + X beta + noise, and blocks of samples from it."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.catalogue import PARTS
from hdreg_sim.dgp.coefficients import Slopes
from hdreg_sim.dgp.design import Design
from hdreg_sim.dgp.noise import Noise
from hdreg_sim.dgp.part import Part
from hdreg_sim.dgp.with_margin import with_margin
from hdreg_sim.errors import InputError
from hdreg_sim.memo import Memo
from hdreg_sim.settings import Count, Real, Settings, digest, parse
from hdreg_sim.streams import Streams

VERSION = 1  # of the streams, and of how the parts are put together
MAX_ENTRIES = 50_000_000  # n x p
DESIGN_PAGE = 65536  # numbers drawn from one generator; a change would change every sample


class ProcessSettings(Settings):
    n: Count | None = None
    p: Count | None = None
    intercept: Real | None = None
    fixed_design: bool = False
    design: Annotated[Design, BeforeValidator(PARTS["design"].build)] = Field(
        "gaussian", validate_default=True
    )
    beta: Annotated[Slopes, BeforeValidator(PARTS["beta"].build)]
    noise: Annotated[Noise, BeforeValidator(PARTS["noise"].build)] = Field(
        "gaussian", validate_default=True
    )

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.design, self.beta, self.noise


@dataclass(frozen=True)
class Truth:
    """One row for each replicate, or one for all."""

    coef: Array  # the intercept, then the slopes
    sigma2: Array  # NaN if it is unknown, or does not exist
    signal: Array  # the variance of x'beta; NaN if the design's is unknown


@dataclass(frozen=True)
class Samples:
    X: Array  # (replicates, n, p)
    y: Array
    mean: Array  # E y
    truth: Truth


class Process:
    """Complete settings, checked against one another, with their own random streams."""

    def __init__(self, settings: ProcessSettings, seed: int, common: bool = False) -> None:
        self.parts = settings.parts
        self.design = with_margin(settings.design)
        self.beta, self.noise = settings.beta, settings.noise
        self.intercept = settings.intercept or 0.0
        self.n, self.p = self._shape(settings)
        self.fixed = settings.fixed_design or self.design.constant
        parse(lambda part: part.check(self.n, self.p), self.design, "dgp.design")
        parse(self.beta.check_all, self.p, "dgp.beta")
        parse(self.noise.check, self.p, "dgp.noise")
        identities = [part.identity() for part in self.parts]
        self.identity = digest(self.n, self.p, self.intercept, self.fixed, *identities)
        self.streams = Streams(seed, 0 if common else int(self.identity, 16))
        self._memo = Memo()
        for ratio in self.noise.given("snr", "r2"):
            if not self.design.known_moments:
                raise InputError(
                    f"dgp.noise.{ratio} needs the design's covariance; give sd, or declare the "
                    "design's `moments`"
                )
            if not (self.beta.foreign and self.beta.varies) and not self.first_support():
                raise InputError(f"dgp.noise.{ratio} needs a signal, and every slope is 0; give sd")

    def _shape(self, settings: ProcessSettings) -> tuple[int, int]:
        rows, columns = parse(lambda part: part.shape, self.design, "dgp.design")
        if settings.n and rows and settings.n != rows and not self.design.any_n:
            raise InputError(
                f"dgp.n is {settings.n}, but the design has n = {rows}; remove it, or set "
                "dgp.design.resample"
            )
        if settings.p and columns and settings.p != columns:
            raise InputError(f"dgp.p is {settings.p}, but the design has p = {columns}; remove it")
        n = settings.n or rows
        p = settings.p or columns or self.beta.length
        if not n or not p:
            raise InputError(f"dgp.{'p' if n else 'n'}: is required")
        if n * p > MAX_ENTRIES:
            raise InputError(f"dgp: n x p = {n * p:,} is more than the limit of {MAX_ENTRIES:,}")
        return n, p

    def decided_by(self) -> dict[str, Any]:
        """What its samples depend on, under names that users can read."""
        return {
            **{name: found for part in self.parts for name, found in part.watched().items()},
            "the data settings": self.identity,
            "the seed": [self.streams.seed, self.streams.scenario == 0],
            "this release's sampling": [VERSION, *(part.version for part in self.parts)],
        }

    @property
    def foreign(self) -> bool:
        return any(part.foreign for part in self.parts)

    @property
    def truth_varies(self) -> bool:
        """Whether the truth, or what is known of it, differs between replicates."""
        return self.beta.varies or not self.design.known_moments

    def coefficients(self) -> Array:
        """The intercept and slopes as a row, when they are the same in every replicate."""

        def draw() -> Array:
            slopes = self.beta.draw(self.streams.generator("fixed beta", 0), 1, self.p)
            return np.insert(slopes, 0, self.intercept, axis=1)

        return self._memo.once("coefficients", draw)

    def truth(self, replicates: range) -> Truth:
        if not self.beta.varies:
            return self._memo.once("truth", lambda: self.truth_of(self.coefficients()))
        slopes = self.streams.draw(
            "beta", replicates, self.p, lambda rng, count: self.beta.draw(rng, count, self.p)
        )
        return self.truth_of(np.insert(slopes, 0, self.intercept, axis=1))

    def first_support(self) -> tuple[int, ...]:
        """The columns whose true slope is not zero in the first replicate."""
        truth = self.draw(range(1)).truth if self.design.whole else self.truth(range(1))
        return tuple(np.flatnonzero(truth.coef[0, 1:]).tolist())

    def truth_of(self, coef: Array) -> Truth:
        signal = np.full(len(coef), np.nan)
        if self.design.known_moments:
            slopes = np.ascontiguousarray(coef[:, 1:])
            signal = (self.design.times_covariance(slopes) * slopes).sum(1)
        return Truth(coef, self.noise.variance(signal), signal)

    def fixed_design(self) -> Array:
        """The one X, as a block of one."""
        return self.design.draw(self.streams.generator("fixed design", 0), 1, self.n, self.p)

    def _design(self, replicates: range, purpose: str, n: int) -> Array:
        if self.fixed and purpose != "test" and n == self.n:
            return np.repeat(self.fixed_design(), len(replicates), axis=0)
        sampler = self.design.draw_new if purpose else self.design.draw

        def page(rng: np.random.Generator, count: int) -> Array:
            return sampler(rng, count, n, self.p)

        return self.streams.draw(f"design{purpose}", replicates, n * self.p, page, DESIGN_PAGE)

    def draw(self, replicates: range, purpose: str = "", rows: int | None = None) -> Samples:
        """The samples that are fitted, or, for another purpose, independent ones.

        Under a fixed design, those of n rows keep the same X.
        """
        n = rows or self.n
        truth = self.truth(replicates)
        X = self._design(replicates, purpose, n)
        mean = truth.coef[:, :1] + (X @ truth.coef[:, 1:, None])[:, :, 0]
        sd = np.sqrt(truth.sigma2)[:, None]
        errors = self.noise.errors(self.streams, f"noise{purpose}", replicates, X, mean, sd)
        return Samples(X, mean + errors, mean, truth)

    def covariance(self) -> Array | None:
        """The design's, read-only. None if it is unknown, or too large to write out."""

        def written_out() -> Array:
            matrix = np.array(self.design.times_covariance(np.eye(self.p)))
            matrix.flags.writeable = False
            return matrix

        if not self.design.known_moments or self.p**2 > MAX_ENTRIES:
            return None
        return self._memo.once("covariance", written_out)

    def times_moments(self, D: Array) -> Array:
        """D M, where M = E[(1, x)(1, x)']: an error d in the coefficients has the risk d'M d."""
        mean = self.design.mean(self.p)
        slopes = np.ascontiguousarray(D[:, 1:])
        level = D[:, :1] + (slopes * mean).sum(1, keepdims=True)
        return np.hstack([level, self.design.times_covariance(slopes) + level * mean])

    def times_sample_moments(self, D: Array) -> Array:
        """The same, with M the mean of (1, x)(1, x)' over the fixed design's rows."""

        def factor() -> Array:
            X = np.insert(self.fixed_design()[0], 0, 1.0, axis=1) / np.sqrt(self.n)
            return np.asarray(np.linalg.qr(X, mode="r"))

        root = self._memo.once("root", factor)
        return D @ root.T @ root

    def forget(self) -> None:
        """Free what was remembered, which can be as large as a sample."""
        self._memo.known.clear()
