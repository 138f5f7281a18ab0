"""The knockoff filter of Barber and Candès, and of Candès, Fan, Janson and Lv."""

from dataclasses import replace
from typing import Literal

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.record import Axis, Field, Record, Status
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference import knockoff_copies
from hdreg_sim.inference.inferential import Inferential
from hdreg_sim.inference.selected_model import record_of
from hdreg_sim.methods.following import entry_penalties
from hdreg_sim.settings import Probability

STATISTIC = Field("statistic", Axis.SLOPE)
MOST_COLUMNS = 5000  # either kind needs p x p matrices


def threshold(W: Array, fdr: float, offset: int) -> float:
    """The least t among 0 and |W| at which the estimated false share is at most `fdr`."""
    t, ordered = np.sort(np.append(0.0, np.abs(W))), np.sort(W)
    negative = np.searchsorted(ordered, -t, side="right")
    positive = len(W) - np.searchsorted(ordered, t, side="left")
    passes = (offset + negative) / np.maximum(positive, 1) <= fdr
    return float(t[passes][0]) if passes.any() else np.inf


class Knockoff(Inferential):
    """The knockoff filter: the columns that enter the lasso well before their own knockoffs.

    `kind` is fixed (fixed-X), or model_x; by default the first, if there are rows enough. With
    `offset` 1 the false discovery rate is at most `fdr`. The selected are fitted by least squares.
    """

    kind: Literal["fixed", "model_x"] | None = None
    fdr: Probability = 0.1
    offset: Literal[0, 1] = 1

    def _is_fixed(self, setup: Setup) -> bool:
        return self.kind == "fixed" if self.kind else setup.n >= 2 * setup.p + self.intercept

    @property
    def about(self) -> str:
        kinds = {"fixed": "fixed-X", "model_x": "model-X"}
        kind = kinds[self.kind] if self.kind else "fixed-X if n > 2p, and otherwise model-X"
        return f"{super().about} They are equicorrelated, and {kind}."

    def paths_per_fit(self, n: int) -> float:
        return 10.0

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if setup.p > MOST_COLUMNS:
            raise InputError(
                f"knockoffs need p x p matrices, and p is more than the limit of {MOST_COLUMNS:,}"
            )
        needed = 2 * setup.p + self.intercept
        if self.kind == "fixed" and setup.n < needed:
            raise InputError(f"fixed-X knockoffs need {needed} rows, not {setup.n}; use model_x")

    def notes(self, block: Block, record: Record) -> list[str]:
        notes = []
        if not self._is_fixed(block.setup):
            notes.append(
                "Model-X knockoffs take the rows as normal, with an estimated covariance, so the "
                "false discovery rate is only approximate."
            )
        if self.offset:
            notes.append(f"It selects no columns, or at least {np.ceil(1 / self.fdr):.0f}.")
        return notes

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        p = block.setup.p
        full = block.full(self.standardize, self.intercept)
        copies, singular = np.zeros(block.X.shape), (full.length == 0).any(1)
        for i in np.flatnonzero(~singular).tolist():
            rng = block.streams.generator("knockoffs", block.replicates[i])
            try:
                if self._is_fixed(block.setup):
                    copies[i] = knockoff_copies.fixed_x(block.X[i], self.intercept, rng)
                else:
                    copies[i] = knockoff_copies.model_x(block, i, rng)
            except np.linalg.LinAlgError:
                singular[i] = True
        joint = replace(block, X=np.concatenate([block.X, copies], axis=2))
        entered, finished = entry_penalties(joint.full(self.standardize, self.intercept), 2 * p)
        own, copy = entered[:, :p], entered[:, p:]
        W = np.maximum(own, copy) * np.sign(own - copy)
        bounds = np.array([threshold(row, self.fdr, self.offset) for row in W])
        support = (bounds[:, None] <= W) & (W > 0)
        record = record_of(full, support)
        record[STATISTIC] = W
        record.flag(~finished, Status.UNFINISHED, "the path did not converge")
        record.flag(singular, Status.ERROR, "aliased or constant columns can have no knockoffs")
        return Estimate(record)
