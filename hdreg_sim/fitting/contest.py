"""Cross-validation that solves exactly only the points on which the choice could turn.

Every point is first scored roughly in every fold. A point stays rough only if its score is too far
from the least, and from the one-standard-error line, for the roughness to matter.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.path import Path
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.rough import RoughSample
from hdreg_sim.fitting.search import Scores
from hdreg_sim.kernels.rough_net import DOUBT

SAFETY = 3.0  # all doubts are widened to so many times what the exact scores have shown
# A rough score that is out by so many doubts discredits all. That happens where a fold has several
# exact fits, because two columns are copies in its own rows, but not in those that it holds out.
DISCREDITED = 5.0


def _doubt(slack: Array) -> Array:
    return DOUBT[0] + DOUBT[1] * slack + DOUBT[2] * slack**2


def _range(sample: RoughSample, seen: float) -> tuple[Array, Array]:
    """What each exact score can be: the range of its neighbours' rough ones, widened by the doubt.

    `seen` is the largest share of its doubt by which any rough score has proved to be out.
    """
    value = sample.scores.value.reshape(sample.grid.branches, -1)
    padded = np.concatenate([value[:, :1], value, value[:, -1:]], axis=1)
    around = np.array([padded[:, :-2], value, padded[:, 2:]]).reshape(3, -1)
    doubt = _doubt(sample.slack) * max(SAFETY * seen, 1.0)
    return around.min(0) / (1 + doubt), around.max(0) * (1 + doubt)


def settled(sample: RoughSample, within_one_se: bool, may_go_on: bool) -> Scores | None:
    """Scores that lead to the choices that exact ones would, if the rough ones can be trusted."""
    grid, rough = sample.grid, sample.scores
    assert rough.fold_sums is not None and rough.fold_sizes is not None
    sums, exact = rough.fold_sums.copy(), np.zeros(grid.points, bool)
    scores, finished, seen = rough, True, 0.0
    place = np.arange(grid.points) % grid.width
    while True:
        low, high = _range(sample, seen)
        value = scores.value[0]
        best = int(value.argmin())
        wanted = low <= value[best]
        se = scores.se(np.array([best]))
        if se is not None:
            line = value[best] + se.item()
            matters = (within_one_se & (np.arange(grid.points) <= best)) | (
                may_go_on & (place == place[-1])
            )
            wanted |= matters & (low <= line) & (line <= high)
        wanted = np.tile(wanted.reshape(grid.branches, -1).any(0), grid.branches) & ~exact
        if not wanted.any():
            return Scores.of_folds(sums, rough.fold_sizes, np.array([finished]))
        points = np.flatnonzero(wanted)
        sums[0][:, points], all_ended = sample.fold_errors(points)
        finished &= all_ended
        exact |= wanted
        scores = Scores.of_folds(sums, rough.fold_sizes)
        with np.errstate(divide="ignore", invalid="ignore"):
            out = np.abs(rough.value[0] / scores.value[0] - 1) / _doubt(sample.slack)
        seen = float(np.nan_to_num(out, nan=0.0).max())
        if seen > DISCREDITED:
            return None


@dataclass
class PointsPath:
    """One sample's path on all rows, solved only at the points that are asked for."""

    whole: Callable[[], Path]
    sample: RoughSample
    finished: Array | None = None

    def coef(self, index: Array | None = None) -> Array:
        if index is None:
            return self.whole().coef()
        path, columns = self.sample.fit(index.item())
        coef = np.zeros((1, 1, 1 + len(columns)))
        coef[:, :, np.append(True, columns)] = path.coef()
        self.finished = path.finished
        return coef

    def df(self, grid: Grid, index: Array | None = None) -> Array:
        path = self.whole() if index is None else self.sample.fit(index.item())[0]
        return path.df(grid)

    def more(self, index: Array | None = None) -> dict[Field, Array]:
        return {}

    def rss(self, index: Array | None = None) -> Array:
        path = self.whole() if index is None else self.sample.fit(index.item())[0]
        return path.rss()

    def held_out_errors(self) -> Array:
        return self.whole().held_out_errors()

    def errors_on(self, X: Array, y: Array) -> Array:
        return self.whole().errors_on(X, y)
