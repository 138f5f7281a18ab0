"""A scenario's truth, on the scale on which a penalty acts."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.design import Design
from hdreg_sim.dgp.process import Process
from hdreg_sim.streams import Streams

MOST_CORRELATED = 2000  # columns; their eigenvectors take about a second
# Redrawn slopes are averaged over so many draws that a squared length is right to about 0.3%.
DRAWN_SLOPES = 200_000
MOST_DRAWS = 20_000


class Axes(NamedTuple):
    """The columns, divided by `scale`, have the covariance V diag(eigenvalues) V'."""

    scale: Array
    eigenvalues: Array
    V: Array | None  # None for the identity


@dataclass(frozen=True)
class Population:
    design: Design
    standardize: bool
    slopes: Array  # (draws, p): one draw, unless they are redrawn
    sigma2: Array  # (draws,)
    signal: Array

    def axes(self) -> Axes | None:
        """None if they would take too long to find."""
        p = self.slopes.shape[1]
        if self.design.independent:
            variances = self.design.times_covariance(np.ones((1, p)))[0]
            scale = np.sqrt(variances) if self.standardize else np.ones(p)
            return Axes(scale, variances / scale**2, None)
        return _axes(self.design, p, self.standardize) if p <= MOST_CORRELATED else None


@lru_cache(maxsize=8)  # a sweep has many scenarios for each design
def _axes(design: Design, p: int, standardize: bool) -> Axes:
    covariance = design.times_covariance(np.eye(p))
    scale = np.sqrt(np.diag(covariance)) if standardize else np.ones(p)
    eigenvalues, V = np.linalg.eigh(covariance / np.outer(scale, scale))
    return Axes(scale, eigenvalues, V)


class Limit(NamedTuple):
    slopes_risk: Array  # (points, draws)
    values: dict[str, Array]  # by metric, (points,); `mse` among them


def is_steady(values: Array) -> bool:
    """Whether the draws' values are near enough to their mean for it to stand in for them."""
    return bool(values.std() <= 0.2 * values.mean())


def population_of(process: Process, standardize: bool) -> Population:
    if process.beta.varies:
        first = process.truth(range(1)).coef[0, 1:]
        draws = min(DRAWN_SLOPES // max(int(np.count_nonzero(first)), 1), MOST_DRAWS)
        draws = max(min(draws, 10 * DRAWN_SLOPES // process.p), 2)  # and their memory is bounded
        slopes = process.beta.draw(Streams(0).generator("theory", 0), draws, process.p)
        truth = process.truth_of(np.insert(slopes, 0, 0.0, axis=1))
    else:
        truth = process.truth(range(1))
    return Population(process.design, standardize, truth.coef[:, 1:], truth.sigma2, truth.signal)
