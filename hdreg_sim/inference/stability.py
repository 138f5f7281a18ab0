"""Meinshausen and Bühlmann's stability selection."""

import math

import numpy as np
from pydantic import Field as Setting

from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.record import Axis, Field, Record, Status
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.halves import check_half, halves
from hdreg_sim.inference.inferential import Inferential
from hdreg_sim.inference.selected_model import record_of
from hdreg_sim.methods.following import entry_penalties
from hdreg_sim.settings import Count

FREQUENCY = Field("frequency", Axis.SLOPE)


class Stability(Inferential):
    """Stability selection: the columns that are often among the lasso's first `q` on half the rows.

    It keeps those chosen in at least `cutoff` of the `subsamples`, and fits them by least squares.
    Under exchangeability, E(false positives) <= q^2 / (p (2 cutoff - 1)). By default q is the
    largest that keeps this bound at 1.
    """

    q: Count | None = None
    cutoff: float = Setting(0.75, gt=0.5, le=1)
    subsamples: int = Setting(100, ge=2, le=100_000)

    def _first(self, setup: Setup) -> int:
        bounded = math.isqrt(int(setup.p * (2 * self.cutoff - 1) + 1e-9))
        return self.q or max(min(bounded, setup.units // 2 - self.intercept), 1)

    def paths_per_fit(self, n: int) -> float:
        return self.subsamples / 2

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        most = min(setup.p, check_half(setup).n - self.intercept)
        if self._first(setup) > most:
            raise InputError(f"q: half the rows can take at most {most} columns, not {self.q}")

    def notes(self, block: Block, record: Record) -> list[str]:
        bound = self._first(block.setup) ** 2 / (block.setup.p * (2 * self.cutoff - 1))
        return [
            f"If the null columns are exchangeable, at most {bound:.3g} are expected among these."
        ]

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        counts = np.zeros((len(block), block.setup.p))
        finished = np.ones(len(block), bool)
        for owners, half, _ in halves(block, "stability", self.subsamples):
            training = half().full(self.standardize, self.intercept)
            entered, ended = entry_penalties(training, self._first(block.setup))
            np.add.at(counts, owners, entered > 0)
            finished[owners[~ended]] = False
        frequency = counts / self.subsamples
        record = record_of(block.full(self.standardize, self.intercept), frequency >= self.cutoff)
        record[FREQUENCY] = frequency
        record.flag(~finished, Status.UNFINISHED, "the path did not converge")
        return Estimate(record)
