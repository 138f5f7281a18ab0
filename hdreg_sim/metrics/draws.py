"""An estimator's usable replicates, read in chunks so that memory does not grow with their number.

Arrays are (points, terms, replicates). There is one point, unless a whole path was kept. Chunks
begin at multiples of a length that depends on the estimator and p alone, so every sum is taken
in the same order however the fits were computed or filed.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Times = Callable[[Array], Array]  # rows d -> d M, for a quadratic form M
ALL = ("all",)
KEPT_BYTES = 2**27


@dataclass(frozen=True)
class Measure:
    metric: str
    terms: Sequence[str]
    value: Array  # (points, terms)
    mcse: Array
    note: str = ""


@dataclass(frozen=True)
class Chunk:
    replicates: Array
    estimate: Array  # the intercept, the slopes, the contrasts, and any noise variances
    truth: Array
    columns: Mapping[str, Array]  # the other stored values
    _error: list[Array] = field(default_factory=list, repr=False)

    @property
    def error(self) -> Array:
        if not self._error:
            self._error.append(self.estimate - self.truth)
        return self._error[0]


Quantity = Callable[[Chunk], Array]


@dataclass
class Draws:
    read: Callable[[], Iterable[Chunk]]
    terms: Sequence[str]
    p: int
    tests: Sequence[str] = ()
    level: float = 0.95
    interval: str = ""  # its description
    levels: Sequence[float] = ()  # of the quantiles
    out_of_sample: Times | None = None
    in_sample: Times | None = None
    _kept: list[Chunk] | None = None
    _known: dict[str, Any] = field(default_factory=dict)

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
            size += 2 * chunk.estimate.nbytes + sum(v.nbytes for v in chunk.columns.values())
            kept = [*kept, chunk] if size <= KEPT_BYTES else []
            yield chunk
        self._kept = kept if size <= KEPT_BYTES else None

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        if name not in self._known:
            self._known[name] = compute()
        return self._known[name]

    @property
    def first(self) -> Chunk:
        return self.once("first", lambda: next(iter(self._kept or self.read())))

    @property
    def count(self) -> int:
        return self.once("count", lambda: sum(len(chunk.replicates) for chunk in self.chunks()))

    def has(self, column: str) -> bool:
        return column in self.first.columns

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
                gap, share = centre - mean, size / (count + size)
                centre, within = mean + gap * share, squares + within + gap**2 * (count * share)
            mean, squares, count = centre, within, count + size
        return mean, squares / (count - 1 or np.nan)

    def mean(self, quantity: Quantity) -> tuple[Array, Array]:
        """The mean over replicates, and its standard error."""
        mean, variance = self.moments(quantity)
        return mean, np.sqrt(variance / self.count)

    def quantiles(self, quantity: Quantity, levels: Sequence[float]) -> list[tuple[Array, Array]]:
        """Each quantile, with the error that the order statistics around it imply."""
        points, width, _ = quantity(self.first).shape
        step = max(1, KEPT_BYTES // (8 * points * self.count))
        q = np.array(levels)
        spread = np.sqrt(q * (1 - q) / self.count)
        known = 1.0 if self.count > 1 else np.nan
        low, high = np.maximum(q - 1.96 * spread, 0), np.minimum(q + 1.96 * spread, 1)
        parts = []
        for start in range(0, width, step):
            slab = [quantity(chunk)[:, start : start + step].copy() for chunk in self.chunks()]
            parts.append(np.quantile(np.concatenate(slab, -1), [q, low, high], axis=-1))
        value, below, above = np.concatenate(parts, -1)
        return list(zip(value, (above - below) * (known * spread / (high - low))[:, None, None]))

    def with_total(self, values: Array) -> Array:
        """The terms' values, followed by their sum over the slopes."""
        return np.concatenate([values, values[:, self.slopes].sum(1, keepdims=True)], 1)


def root(square: Array, mcse: Array) -> tuple[Array, Array]:
    """A square root and its error: the delta method, in a form that stays finite at zero."""
    high, low = np.sqrt(np.maximum(square + mcse, 0)), np.sqrt(np.maximum(square - mcse, 0))
    return np.sqrt(np.maximum(square, 0)), np.where(
        square > mcse, (high - low) / 2, np.sqrt(mcse / 2)
    )
