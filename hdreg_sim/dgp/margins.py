"""What each standard normal column can be turned into, and what that does to a correlation."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.part import Part
from hdreg_sim.settings import Kinds, Probability


class Margin(Part):
    """Normal columns."""

    kind: str = "normal"

    continuous: ClassVar[bool] = True

    @property
    def width(self) -> int:
        """How many columns each normal one becomes."""
        return 1

    @property
    def is_light(self) -> bool:
        """Whether it gives one column, whose tails are no heavier than the normal's."""
        return False

    def columns(self, Z: Array) -> Array:
        """From standard normals (..., k) to (..., k * width)."""
        raise NotImplementedError

    def means(self) -> Array:
        """(width,)."""
        raise NotImplementedError

    def covariance(self, rho: Array, a: int, b: int) -> Array:
        """Of one normal's a-th column with another's b-th, at each correlation of the two."""
        raise NotImplementedError


class Lognormal(Margin):
    """Each normal column z, standardised, becomes exp(`sd` z)."""

    sd: float = Field(1.0, gt=0, le=5)

    def columns(self, Z: Array) -> Array:
        return np.exp(self.sd * Z)

    def means(self) -> Array:
        return np.exp([self.sd**2 / 2])

    def covariance(self, rho: Array, a: int, b: int) -> Array:
        return np.exp(self.sd**2) * np.expm1(self.sd**2 * rho)


def _covariance_below(h: float, k: float, rho: Array) -> Array:
    """Of the events {U < h} and {V < k}, for standard normals of correlation rho (Owen, 1956)."""
    from scipy.special import ndtr, owens_t

    if np.isinf([h, k]).any():
        return np.zeros(rho.shape)
    # The formula divides by these. So small a change is lost in rounding.
    h, k = h or 1e-100, k or 1e-100
    root = np.maximum(np.sqrt(1 - rho**2), 1e-100)
    both = (ndtr(h) + ndtr(k)) / 2 - (0.5 if h * k < 0 else 0.0)
    both = both - owens_t(h, (k - rho * h) / (h * root)) - owens_t(k, (h - rho * k) / (k * root))
    return np.where(rho == 0, 0.0, both - ndtr(h) * ndtr(k))


class Cut(Margin):
    """The normal is cut into levels. Each but the lowest has a column of 0 and 1."""

    continuous = False

    def shares(self) -> Array:
        """Of the levels, from the lowest."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        return len(self.shares()) - 1

    def _cuts(self) -> Array:
        """Level a + 1 lies between the a-th and the next."""
        from scipy.special import ndtri

        return np.append(ndtri(np.cumsum(self.shares()[:-1])), np.inf)

    def columns(self, Z: Array) -> Array:
        cuts = self._cuts()
        inside = (cuts[:-1] < Z[..., None]) & (Z[..., None] <= cuts[1:])
        return inside.reshape(*Z.shape[:-1], -1).astype(float)

    def means(self) -> Array:
        return self.shares()[1:]

    def covariance(self, rho: Array, a: int, b: int) -> Array:
        cuts = self._cuts()
        return (
            _covariance_below(cuts[a + 1], cuts[b + 1], rho)
            - _covariance_below(cuts[a + 1], cuts[b], rho)
            - _covariance_below(cuts[a], cuts[b + 1], rho)
            + _covariance_below(cuts[a], cuts[b], rho)
        )


class Binary(Cut):
    """Each normal column becomes 1 in its highest `share`, and 0 below."""

    share: Probability = 0.5

    @property
    def is_light(self) -> bool:
        return 0.2 <= self.share <= 0.8

    def shares(self) -> Array:
        return np.array([1 - self.share, self.share])


class Levels(Cut):
    """Each normal column is cut into a factor of equally likely `levels`, coded by dummies."""

    levels: int = Field(3, ge=2, le=20)

    def shares(self) -> Array:
        return np.full(self.levels, 1 / self.levels)


MARGINS: Kinds[Margin] = Kinds(
    "margin",
    {"normal": Margin, "binary": Binary, "lognormal": Lognormal, "levels": Levels},
    shorthand=lambda data: (
        {"kind": "levels", "levels": data} if isinstance(data, int) else {"kind": data}
    ),
)
