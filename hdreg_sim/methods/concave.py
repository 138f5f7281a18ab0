"""MCP and SCAD: penalties that start as the lasso's, and level off."""

from typing import Annotated

import numpy as np
from pydantic import Field as Setting

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.grid import GAMMA, LAM, Grid, pick
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.record import Averaged, Field
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.concave import concave_path
from hdreg_sim.kernels.elastic_net import exceeds
from hdreg_sim.methods.penalised import Penalised
from hdreg_sim.settings import LARGEST, Several

CONVEX = Field("convex", averaged=Averaged.AS_TUNING)
RUNGS = 99  # a path comes down in steps no longer than those of the default grid


class Concave(Penalised):
    gamma: Several[float]

    selects = True
    absorbed_power = 0.0

    def pieces(self, gamma: float) -> list[tuple[float, float, float]]:
        """(end, height, bend): up to |b| = end * lambda, P'(|b|) = height * lambda - bend * |b|."""
        raise NotImplementedError

    def depth(self, n: int, p: int) -> float:
        """As in ncvreg."""
        return 0.05 if p >= n else 1e-3

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        step = self.depth(setup.n, setup.p) ** (1 / RUNGS)
        gammas = grid[GAMMA]
        parts, finished = [], np.ones(len(training), bool)
        for first in range(0, grid.points, grid.width):
            # A held grid has one point for each item, whose gamma can be any of the list.
            pieces = np.array([self.pieces(gamma) for gamma in gammas[:, first].tolist()])
            lam = np.ascontiguousarray(grid[LAM][:, first : first + grid.width])
            slopes, ended = concave_path(
                training.Z, training.z, training.gram, training.xy, training.length, training.n,
                training.penalty_weights, pieces, step, lam,
            )  # fmt: skip
            parts.append(slopes)
            finished &= ended

        def convex(weights: Array, at: Array | None) -> Array:
            """Breheny and Huang's test: the active columns curve more than the penalty can."""
            chosen = pick(gammas, at).tolist()
            bends = [[max(bend for *_, bend in self.pieces(g)) for g in row] for row in chosen]
            found = np.empty((len(weights), weights.shape[2]), bool)
            exceeds(training.Z, weights, training.n[:, None] * np.array(bends), found)
            return found

        slopes = parts[0] if grid.branches == 1 else np.concatenate(parts, axis=2)
        return LinearPath(training, slopes, finished=finished, derived={CONVEX: convex})


class MCP(Concave):
    """Zhang's minimax concave penalty, which leaves large slopes unshrunk.

    A local minimum of |y - b0 - Xb|^2 + 2 n sum P(|b_j|), reached from the null model, where
    P'(t) = max(lambda - t / gamma, 0) and lambda = lam / 2n.
    """

    gamma: Several[Annotated[float, Setting(gt=1, lt=LARGEST)]] = (3.0,)

    def pieces(self, gamma: float) -> list[tuple[float, float, float]]:
        return [(gamma, 1.0, 1 / gamma), (np.inf, 0.0, 0.0)]


class SCAD(Concave):
    """Fan and Li's smoothly clipped absolute deviation, which leaves large slopes unshrunk.

    As MCP, with P'(t) = lambda up to lambda, and then max(gamma lambda - t, 0) / (gamma - 1).
    """

    gamma: Several[Annotated[float, Setting(gt=2, lt=LARGEST)]] = (3.7,)

    def pieces(self, gamma: float) -> list[tuple[float, float, float]]:
        middle = (gamma, gamma / (gamma - 1), 1 / (gamma - 1))
        return [(1.0, 1.0, 0.0), middle, (np.inf, 0.0, 0.0)]
