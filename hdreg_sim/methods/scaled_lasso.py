"""The scaled lasso, which estimates the noise's sd along with the slopes."""

from functools import cache

import numpy as np
from pydantic import Field as Setting

from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.fields import SIGMA
from hdreg_sim.fitting.grid import LAM, Grid, Parameter, common
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.methods.following import lasso_at
from hdreg_sim.methods.weighted import Weighted
from hdreg_sim.settings import Positive, Several

LAM0 = Parameter("lam0")
NO_NOISE = Field("interpolates_at_lam0", warning="interpolates, so its sigma is 0; raise lam0")
DEPTH = 1e-2  # of an automatic grid


@cache
def usual_level(p: int) -> float:
    """Sun and Zhang's L, which solves L = -qnorm((L^4 + 2 L^2) / p)."""
    from scipy.optimize import brentq
    from scipy.special import ndtr

    return float(brentq(lambda L: p * ndtr(-L) - L**4 - 2 * L**2, 0, 10, xtol=1e-15))


class ScaledLasso(Weighted):
    """Sun and Zhang's scaled lasso: the lasso at a penalty in step with its own estimate of sigma.

    It is the lasso at lam = 2 n lam0 sigma, where sigma^2 = RSS / n. `lam0` is by default
    sqrt(2 / n) L, with L = -qnorm((L^4 + 2 L^2) / p). Given a rule to `tune` by, it has a grid.
    """

    lam0: Several[Positive] | None = None
    points: int = Setting(100, ge=2, le=10_000)

    point_settings = ("lam0",)
    selects = True

    @property
    def fixed(self) -> bool:
        return super().fixed or (self.lam0 is None and self.tune in (None, "fixed"))

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.lam0 or self.fixed:
            idle["points"] = "without an automatic grid"
        return idle

    def numbers_per_path(self, setup: Setup) -> int:
        return (1 if self.fixed else len(self.lam0 or range(self.points))) * setup.numbers_a_point

    def grid(self, block: Block) -> Grid:
        full = self.full(block)
        if self.lam0:
            return Grid({LAM0: common(sorted(set(self.lam0), reverse=True), len(full))})
        if self.fixed:
            penalised = block.setup.p - len(self.kept(block.setup))
            among = max(min(penalised, self.screen or penalised), 1)
            return Grid({LAM0: usual_level(among) * np.sqrt(2 / full.n)[:, None]})
        root = np.sqrt(full.n * full.tss)
        top = np.abs(full.xy).max(1) / np.where(root > 0, root, np.inf)
        return Grid({LAM0: top[:, None] * np.geomspace(1, DEPTH, self.points)})

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        n = training.n[:, None]
        lam = np.empty(grid[LAM0].shape)
        slopes, finished = lasso_at(training, lam, n * grid[LAM0] ** 2)
        path = LinearPath(training, slopes, finished=finished)
        path.reached = {LAM: lam, SIGMA: np.sqrt(path.rss() / n), NO_NOISE: lam == 0}
        return path
