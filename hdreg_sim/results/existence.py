"""Metrics whose expectation does not exist. Their sample means look precise, and mean nothing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdreg_sim.fitting.fields import DF
from hdreg_sim.fitting.grid import LAM
from hdreg_sim.metrics.draws import NOISE_TERMS, Draws
from hdreg_sim.results.plan import Entry, EstimatorEntry

HEAVY = "the noise has heavy tails"


class Verdict(NamedTuple):
    """What may be shown of a mean, in every table alike."""

    has_value: bool = True
    has_error: bool = True
    note: str = ""


@dataclass(frozen=True)
class Tails:
    """An estimate has finite moments only below these orders."""

    of_design: float = np.inf
    of_noise: float = np.inf
    may_be_robust: bool = False  # to the noise, as a user's own method can be

    def verdict(self, moment: int, term: str = "", in_sample: bool = False) -> Verdict:
        """On the mean of something that grows as this power of the estimate."""
        limit, cause = self.of_noise, HEAVY
        if term in NOISE_TERMS:
            limit = self.of_noise / 2
        elif self.may_be_robust and 2 * moment >= limit:
            return Verdict(note=f"{cause}, so this holds only for a method that is robust to them")
        elif self.of_design < limit and not in_sample:
            limit, cause = self.of_design, "p is too near n"
        if moment >= limit:
            return Verdict(False, False, f"does not exist: {cause}; use median_error")
        if 2 * moment >= limit:
            note = f"converges slowly, with no finite Monte Carlo error: {cause}"
            return Verdict(True, False, note)
        return Verdict()


def tails(entry: Entry, about: EstimatorEntry, draws: Draws) -> list[Tails]:
    """For each point. Least squares on a random design is like a t on |rows - p| + 1 df.

    Our own methods all grow in step with one wild y, and so have the noise's tails.
    """
    first, p = draws.first, about.wild_columns
    noise = entry.noise_moments_below or np.inf
    if p is None or not draws.has(DF):
        return [Tails(of_noise=noise, may_be_robust=about.foreign)] * len(first.estimate)
    rows = entry.n - about.intercept
    uses_all_df = first[DF] > min(p, rows) - 1e-9  # a trace is not quite whole after rounding
    least_squares = (uses_all_df & (first.fields.get(LAM, 0) == 0)).all((1, 2))
    return [Tails(abs(rows - p) + 1 if wild else np.inf, noise) for wild in np.ravel(least_squares)]
