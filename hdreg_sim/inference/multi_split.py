"""Meinshausen, Meier and Bühlmann's p-values from many sample splits."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field as Setting

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import P_VALUE
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.implied import complete
from hdreg_sim.fitting.record import Status
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.halves import check_half, halves, selected_on
from hdreg_sim.inference.inferential import Inferential
from hdreg_sim.inference.selected_model import as_terms, record_of
from hdreg_sim.inference.split import t_tests
from hdreg_sim.settings import parse

GAMMAS = np.arange(5, 100) / 100
MAX_NUMBERS = 100_000_000  # splits x p


def aggregated(p_values: Array) -> Array:
    """From (splits, p) to (p,): the least gamma-quantile over gamma, times the search's price."""
    least = np.ones(p_values.shape[1])
    tested = (p_values < 1).any(0)
    least[tested] = (np.quantile(p_values[:, tested], GAMMAS, axis=0) / GAMMAS[:, None]).min(0)
    return np.minimum(least * (1 - np.log(GAMMAS[0])), 1)


class MultiSplit(Inferential):
    """P-values from many `splits`, which control the family-wise error as they are.

    In each, the `selector` chooses on half the rows, and least squares tests on the others. It
    selects the columns that are significant at 1 - level, and fits them by least squares.
    """

    selector: Estimator
    splits: int = Setting(50, ge=1, le=100_000)

    nested: ClassVar[Mapping[str, str]] = {"selector": "lasso_1se"}
    gives_interval = True

    def idle(self) -> dict[str, str]:
        return super().idle() | {"adjust": "on p-values that are adjusted already"}

    def paths_per_fit(self, n: int) -> float:
        return self.splits * self.selector.paths_per_fit(n // 2)

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if not self.selector.leaves_columns_out:
            raise InputError(f"selector: must select, and {self.selector.method} does not")
        if self.splits * setup.p > MAX_NUMBERS:
            raise InputError(f"splits x p is more than the limit of {MAX_NUMBERS:,}")
        parse(lambda selector: check_half(setup, selector), self.selector, "selector")

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        n, p = block.X.shape[1:]
        p_values, wasted = np.empty((len(block), p)), np.zeros(len(block), int)
        waiting: dict[int, list[Any]] = {}  # the splits so far of the samples that are under way
        for owners, one, other in halves(block, "multi-split", self.splits):
            support, succeeded = selected_on(self.selector, one(), n)
            tests = t_tests(self, other(), support)
            complete(tests, [P_VALUE], None, self.interval.level)
            raw = tests[P_VALUE][:, 1 : p + 1]
            np.add.at(wasted, owners, ~succeeded | (support & np.isnan(raw)).any(1))
            # An untested column, whose p-value is NaN, gets 1.
            for i, row in zip(owners.tolist(), np.fmin(raw * support.sum(1)[:, None], 1)):
                waiting.setdefault(i, []).append(row)
                if len(waiting[i]) == self.splits:
                    p_values[i] = aggregated(np.array(waiting.pop(i)))
        full = block.full(self.standardize, self.intercept)
        record = record_of(full, p_values <= 1 - self.interval.level)
        record[P_VALUE] = as_terms(block, np.ones(p, bool), p_values)
        message = "most splits tested nothing: the selector failed, or chose too many columns"
        record.flag(2 * wasted > self.splits, Status.WARNING, message)
        return Estimate(record)
