"""The errors. Every kind is centred at 0, and its variance is set by `sd`, `snr` or `r2`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.design import Correlation
from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import InputError
from hdreg_sim.kernels.sampling import autoregress
from hdreg_sim.settings import Count, NonNegative, Positive, Probability, Real, Several
from hdreg_sim.streams import Streams

SCALES = ("sd", "snr", "r2")  # three ways to say one thing


class Noise(Part):
    sd: NonNegative | None = None
    snr: Positive | None = None
    r2: Probability | None = None

    scales: ClassVar[tuple[str, ...]] = SCALES
    spherical: ClassVar[bool] = True  # uncorrelated, and of one variance
    normal: ClassVar[bool] = False  # independent, of one variance

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        self.at_most_one(*self.scales)
        return self

    @property
    def moments_below(self) -> float:
        """The order from which its moments are infinite."""
        return np.inf

    @property
    def known_variance(self) -> bool:
        return True

    def check(self, p: int) -> None:
        pass

    def variance(self, signal: Array) -> Array:
        """sigma^2, given the variance of x'beta."""
        if self.snr:
            return signal / self.snr
        if self.r2:
            return signal / (self.r2 / (1 - self.r2))
        return np.full(len(signal), 1.0 if self.sd is None else self.sd**2)

    def draw(self, rng: Generator, shape: tuple[int, int]) -> Array:
        """Errors of variance 1."""
        return rng.standard_normal(shape)

    def relative_sd(self, X: Array) -> Array | float:
        return 1.0

    def whitened(self, L: Array, X: Array) -> Array:
        """F with F'F the covariance of e L, for L (n, k) and one sample's errors at sigma = 1."""
        return L * np.reshape(self.relative_sd(X[None]), (-1, 1))

    def errors(
        self, streams: Streams, purpose: str, replicates: range, X: Array, mean: Array, sd: Array
    ) -> Array:
        """What is added to `mean` (replicates, n). `sd` is sigma, as a column."""
        n = X.shape[1]
        unit = streams.draw(purpose, replicates, n, lambda rng, count: self.draw(rng, (count, n)))
        return unit * (sd * self.relative_sd(X))


class NormalNoise(Noise):
    """Normal errors."""

    normal = True


class StudentNoise(Noise):
    """Student t errors on `df` degrees of freedom."""

    df: Annotated[float, Field(ge=0.5)] = 5.0  # fewer would draw errors whose squares overflow
    scale: Positive | None = None

    scales = (*SCALES, "scale")
    defining = ("scale",)
    remarks: ClassVar[Mapping[str, str]] = {"scale": "They are `scale` times a standard t."}

    @property
    def moments_below(self) -> float:
        return self.df

    def check(self, p: int) -> None:
        if self.df <= 2 and (given := self.given(*SCALES)):
            raise InputError(
                f"at df = {self.df:g} there is no variance; give scale, not {given[0]}"
            )

    def variance(self, signal: Array) -> Array:
        if self.df <= 2:
            return np.full(len(signal), np.nan)
        if self.scale:
            return np.full(len(signal), self.scale**2 * self.df / (self.df - 2))
        return super().variance(signal)

    def draw(self, rng: Generator, shape: tuple[int, int]) -> Array:
        errors = rng.standard_t(self.df, shape)
        return errors * np.sqrt(1 - 2 / self.df) if self.df > 2 else errors

    def errors(
        self, streams: Streams, purpose: str, replicates: range, X: Array, mean: Array, sd: Array
    ) -> Array:
        if self.df <= 2:
            sd = np.full(sd.shape, self.scale or 1.0)
        return super().errors(streams, purpose, replicates, X, mean, sd)


class Laplace(Noise):
    """Double exponential errors."""

    def draw(self, rng: Generator, shape: tuple[int, int]) -> Array:
        return rng.laplace(0, 0.5**0.5, shape)


class Skewed(Noise):
    """Centred gamma errors of the given `skewness`; 2 is the exponential."""

    skewness: Annotated[float, Field(ge=-100, le=100)] = 2.0

    def draw(self, rng: Generator, shape: tuple[int, int]) -> Array:
        if abs(self.skewness) < 1e-6:
            return super().draw(rng, shape)
        form = 4 / self.skewness**2
        return (rng.standard_gamma(form, shape) - form) * self.skewness / 2


class Contaminated(Noise):
    """Normal errors, of which a `share` are `scale` times as large."""

    share: Probability = 0.05
    scale: Positive = 10.0
    adds: bool = False

    defining = ("scale",)
    remarks: ClassVar[Mapping[str, str]] = {
        "adds": "With `adds`, the sd or ratio is that of the clean errors alone."
    }

    @property
    def _inflation(self) -> float:
        return 1 + self.share * (self.scale**2 - 1)

    def variance(self, signal: Array) -> Array:
        return super().variance(signal) * (self._inflation if self.adds else 1.0)

    def draw(self, rng: Generator, shape: tuple[int, int]) -> Array:
        errors = rng.standard_normal(shape) * np.where(
            rng.random(shape) < self.share, self.scale, 1
        )
        return errors / np.sqrt(self._inflation)


class Heteroscedastic(Noise):
    """Normal errors with sd proportional to exp(`strength` * z), z the standardised `column`.

    In each sample the variances average to sigma^2.
    """

    column: Count = 1
    strength: Annotated[float, Field(ge=-10, le=10)] = 0.5

    spherical = False

    def check(self, p: int) -> None:
        if self.column > p:
            raise InputError(f"column = {self.column} is more than p = {p}")

    def relative_sd(self, X: Array) -> Array:
        x = np.ascontiguousarray(X[:, :, self.column - 1])
        spread = x.std(1, keepdims=True)
        power = self.strength * x / np.where(spread > 0, spread, 1.0)
        sd = np.exp(power - power.max(1, keepdims=True))
        return sd / np.sqrt((sd**2).mean(1, keepdims=True))


class Autocorrelated(Noise):
    """Normal errors whose correlation between rows i and j is `rho`^|i - j|."""

    rho: Correlation = 0.5

    spherical = False

    def draw(self, rng: Generator, shape: tuple[int, int]) -> Array:
        errors = rng.standard_normal(shape)
        autoregress(errors, self.rho, np.sqrt(1 - self.rho**2))
        return errors

    def whitened(self, L: Array, X: Array) -> Array:
        """Innovation i reaches each later row j as rho^(j - i)."""
        reach = L[::-1].T.copy()
        autoregress(reach, self.rho, 1.0)
        F = reach.T[::-1]
        F[1:] *= np.sqrt(1 - self.rho**2)
        return F


class Residuals(Noise):
    """Draws from an `estimator`'s residuals on the real response, or from `values`.

    They are centred, and unless a scale is given they keep their own, corrected for df.
    """

    estimator: Any = None
    values: Several[Real] | None = None

    needs_real_data = True

    def idle(self) -> dict[str, str]:
        return {"estimator": "beside 'values'"} if self.values else {}

    def variance(self, signal: Array) -> Array:
        if self.given(*SCALES):
            return super().variance(signal)
        return np.full(len(signal), np.var(self.values or 0))

    def draw(self, rng: Generator, shape: tuple[int, int]) -> Array:
        values = np.array(self.values)
        return rng.choice((values - values.mean()) / (values.std() or 1.0), shape)
