"""Metrics whose expectation does not exist. Their sample means look precise, and mean nothing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdreg_sim.fitting.fields import DF
from hdreg_sim.fitting.grid import LAM
from hdreg_sim.metrics.draws import NOISE_TERMS, Draws
from hdreg_sim.results.plan import Entry, EstimatorEntry


class Verdict(NamedTuple):
    """What may be shown of a mean, in every table alike."""

    has_value: bool = True
    has_error: bool = True
    note: str = ""


@dataclass(frozen=True)
class Tails:
    """An estimate has finite moments only below these orders."""

    coefficients: float = np.inf
    noise_variance: float = np.inf

    def verdict(self, moment: int, term: str = "") -> Verdict:
        """On the mean of something that grows as this power of the estimate."""
        limit, cause = self.coefficients, "p is too near n"
        if term in NOISE_TERMS:
            limit, cause = self.noise_variance, "the noise has heavy tails"
        if moment >= limit:
            return Verdict(False, False, f"does not exist: {cause}; use median_error")
        if 2 * moment >= limit:
            note = f"converges slowly, with no finite Monte Carlo error: {cause}"
            return Verdict(True, False, note)
        return Verdict()


def tails(entry: Entry, about: EstimatorEntry, draws: Draws) -> list[Tails]:
    """For each point. Least squares on a random design is like a t on |rows - p| + 1 df."""
    first, p = draws.first, about.wild_columns
    noise = (entry.noise_moments_below or np.inf) / 2
    if p is None or not draws.has(DF):
        return [Tails(noise_variance=noise)] * len(first.estimate)
    rows = entry.n - about.intercept
    uses_all_df = first[DF] > min(p, rows) - 1e-9  # a trace is not quite whole after rounding
    least_squares = (uses_all_df & (first.fields.get(LAM, 0) == 0)).all((1, 2))
    return [Tails(abs(rows - p) + 1 if wild else np.inf, noise) for wild in np.ravel(least_squares)]
