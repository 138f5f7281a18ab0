"""An estimator's usable replicates, read in chunks so that memory does not grow with their number.

Arrays are (points, terms, replicates). There is one point, unless a whole path was kept. Chunks
begin at multiples of a length that depends on the estimator and p alone, so every sum is taken
in the same order however the fits were computed or filed.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.record import Field
from hdreg_sim.memo import Memo

Times = Callable[[Array], Array]  # rows d -> d M, for a quadratic form M
ALL = "all"
ACTIVE, INACTIVE = "active", "inactive"
NOISE_TERMS = ("sigma2", "sigma2_ml")
KEPT_BYTES = 2**27  # up to here, chunks are read only once


class WithError(NamedTuple):
    """Values (points, terms), and their Monte Carlo standard errors."""

    value: Array
    mcse: Array

    def joined(self, other: "WithError") -> "WithError":
        """Its terms, then the other's."""
        return WithError(np.hstack([self.value, other.value]), np.hstack([self.mcse, other.mcse]))


@dataclass
class Chunk(Memo):
    replicates: Array
    estimate: Array  # the intercept, the slopes, the contrasts, and any noise variances
    truth: Array  # the same; its last axis has length 1 if all replicates share it
    fields: Mapping[Field, Array]

    def __getitem__(self, wanted: Field) -> Array:
        return self.fields[wanted]

    @property
    def error(self) -> Array:
        return self.once("error", lambda: self.estimate - self.truth)

    @property
    def nbytes(self) -> int:
        """With its errors."""
        return 2 * self.estimate.nbytes + sum(values.nbytes for values in self.fields.values())


Quantity = Callable[[Chunk], Array]


@dataclass
class Draws(Memo):
    read: Callable[[], Iterable[Chunk]]
    terms: Sequence[str]
    p: int
    groups: Sequence[str] = (ACTIVE, INACTIVE)  # the terms for the non-zero and the zero slopes
    tests: Sequence[str] = ()
    level: float = 0.95
    interval: str = ""  # its name
    no_interval: str = ""  # why there is none, if that is so
    quantile_levels: Sequence[float] = ()
    slopes_near_zero: bool = False  # they are redrawn, and come as near to 0 as one likes
    note_on_bias: str = ""
    out_of_sample: Times | None = None
    in_sample: Times | None = None
    covariance: Callable[[], Array | None] | None = None  # of the design
    _kept: list[Chunk] | None = None

    @property
    def slopes(self) -> slice:
        return slice(1, self.p + 1)

    def chunks(self) -> Iterator[Chunk]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Chunk] = []
        size = 0
        for chunk in self.read():
            size += chunk.nbytes
            kept = [*kept, chunk] if size <= KEPT_BYTES else []
            yield chunk
        self._kept = kept if size <= KEPT_BYTES else None

    @property
    def first(self) -> Chunk:
        return self.once("first", lambda: next(iter(self._kept or self.read())))

    @property
    def count(self) -> int:
        return self.once("count", lambda: sum(len(chunk.replicates) for chunk in self.chunks()))

    @property
    def less_one(self) -> float:
        """R - 1, as a divisor: NaN for a single replicate."""
        return self.count - 1 or np.nan

    def has(self, wanted: Field) -> bool:
        return wanted in self.first.fields

    def moments(self, quantity: Quantity) -> tuple[Array, Array]:
        """The mean over replicates, and the variance (divisor R - 1), by Chan's pooling."""
        count, mean, squares = 0, np.zeros(()), np.zeros(())
        for chunk in self.chunks():
            values = quantity(chunk)
            size = values.shape[-1]
            centre = values.sum(-1) / size
            spread = values - centre[..., None]
            within = np.square(spread, out=spread).sum(-1)
            if count:
                gap = centre - mean
                share = size / (count + size)
                centre = mean + gap * share
                within = squares + within + gap**2 * (count * share)
            mean, squares = centre, within
            count += size
        return mean, squares / self.less_one

    def mean(self, quantity: Quantity) -> WithError:
        """The mean over replicates, and its standard error."""
        mean, variance = self.moments(quantity)
        return WithError(mean, np.sqrt(variance / self.count))

    def mean_of(self, wanted: Field) -> WithError:
        return self.mean(lambda chunk: chunk[wanted])

    def ratio(self, parts: Callable[[Chunk], tuple[Array, Array]]) -> tuple[WithError, Array]:
        """The ratio of two quantities' means, by the delta method, and the second mean."""
        top, bottom = self.moments(lambda chunk: np.stack(parts(chunk)))[0]
        value = top / bottom

        def influence(chunk: Chunk) -> Array:
            above, below = parts(chunk)
            return above - value[..., None] * below

        return WithError(value, self.mean(influence).mcse / bottom), bottom

    def mean_where_present(self, quantity: Quantity) -> tuple[WithError, bool]:
        """Over the replicates in which it is not NaN; and whether there are others."""
        found = self.mean(quantity)
        if not np.isnan(found.value).any():
            return found, False

        def sums_and_counts(chunk: Chunk) -> tuple[Array, Array]:
            values = quantity(chunk)
            present = ~np.isnan(values)
            return np.where(present, values, 0.0), present

        return self.ratio(sums_and_counts)[0], True

    def quantiles(self, quantity: Quantity, levels: Sequence[float]) -> list[WithError]:
        points, width, _ = quantity(self.first).shape
        step = max(1, KEPT_BYTES // (8 * points * self.count))
        parts = []
        for start in range(0, width, step):
            slab = [quantity(chunk)[:, start : start + step].copy() for chunk in self.chunks()]
            parts.append(quantiles_of(np.concatenate(slab, -1), levels))
        return [WithError(*pair) for pair in zip(*np.concatenate(parts, -1))]

    def with_total(self, values: Array) -> Array:
        """The terms' values, followed by their sum over the slopes."""
        return np.concatenate([values, values[:, self.slopes].sum(1, keepdims=True)], 1)

    def truly_active(self, chunk: Chunk) -> Array:
        return chunk.once("active", lambda: chunk.truth[:, self.slopes] != 0)

    def by_truth(self, quantity: Quantity) -> tuple[list[str], WithError]:
        """The means of each replicate's averages over its truly non-zero slopes, and over the rest.

        `quantity` has a value for each slope, or NaN. A group that is always empty is left out.
        """

        totals = np.zeros(())  # of 1, the average and its square, where a group has members
        origin = None  # a typical value, taken off so that the squares do not cancel
        for chunk in self.chunks():
            averages = self._group_averages(quantity(chunk), self.truly_active(chunk))
            present = ~np.isnan(averages)
            if origin is None:
                origin = np.where(present[..., 0], averages[..., 0], 0.0)
            shifted = np.where(present, averages - origin[..., None], 0.0)
            totals = totals + np.array([present.sum(-1), shifted.sum(-1), (shifted**2).sum(-1)])
        count, sums, squares = totals
        variance = np.maximum(squares - sums**2 / count, 0) / np.where(count > 1, count - 1, np.nan)
        found = WithError(origin + sums / count, np.sqrt(variance / count))
        kept = np.flatnonzero(count.any(0)).tolist()
        return [self.groups[i] for i in kept], WithError(found.value[:, kept], found.mcse[:, kept])

    @staticmethod
    def _group_averages(values: Array, active: Array) -> Array:
        """(points, 2, replicates). NaN where no slope of the group has a value."""
        present = ~np.isnan(values)
        averages = np.empty((len(values), 2, values.shape[2]))
        for i, group in enumerate((active, ~active)):
            members = present & group
            averages[:, i] = np.where(members, values, 0.0).sum(1) / members.sum(1)
        return averages


def quantiles_of(values: Array, levels: Sequence[float]) -> WithError:
    """(levels, ...), over the last axis, with the errors that the order statistics nearby imply."""
    q, count = np.array(levels), values.shape[-1]
    spread = np.sqrt(q * (1 - q) / count)  # of the share that lies below the quantile
    low = np.maximum(q - 1.96 * spread, 0)
    high = np.minimum(q + 1.96 * spread, 1)
    value, below, above = np.quantile(values, [q, low, high], axis=-1)
    mcse = ((above - below).T * (spread / (high - low))).T
    return WithError(value, mcse if count > 1 else np.full(mcse.shape, np.nan))


def root(square: WithError) -> WithError:
    """A square root and its error: the delta method, in a form that stays finite at zero."""
    value, mcse = square
    high = np.sqrt(np.maximum(value + mcse, 0))
    low = np.sqrt(np.maximum(value - mcse, 0))
    error = np.where(value > mcse, (high - low) / 2, np.sqrt(mcse / 2))
    return WithError(np.sqrt(np.maximum(value, 0)), error)
