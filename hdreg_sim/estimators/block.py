"""A block of samples, and its splits into training and held-out rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.estimators.training import Sharing, Training, reduce
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.reduction import NO_FOLD
from hdreg_sim.streams import Streams

Folds = int | float | tuple[int, ...]  # a count, a held-out share, or a label from 0 for each row
BATCH_BYTES = 2**25
KEPT_BYTES = 2**28


@dataclass(frozen=True)
class Setup:
    """What is known before any sample is seen."""

    n: int
    names: tuple[str, ...]
    # Model terms such as 'A' and 'A:B', with their columns. Empty: each column is a term.
    terms: Mapping[str, Sequence[int]] = field(default_factory=dict)
    needs: Sequence[tuple[str, str]] = ()  # (an interaction, a term that it contains)
    contrasts: Array | None = None  # rows of weights on the intercept and the slopes
    tests: Sequence[Sequence[int]] = ()  # sets of columns whose slopes are tested jointly
    support: tuple[int, ...] | None = None  # of the true slopes, when that is known and fixed
    knows_mean: bool = False
    has_validation: bool = False

    @property
    def p(self) -> int:
        return len(self.names)

    def find(self, columns: Iterable[int | str]) -> tuple[int, ...]:
        """Columns given by name, by term, by position from 1, or as 'support'."""
        places = {name: [j] for j, name in enumerate(self.names)}
        known = {**self.terms, **places}
        found: set[int] = set()
        for column in columns:
            if isinstance(column, int):
                if not 1 <= column <= self.p:
                    raise InputError(f"column {column} is not between 1 and p = {self.p}")
                found.add(column - 1)
            elif column in known:
                found.update(known[column])
            elif column != "support":
                raise unknown("column", column, known)
            elif not self.support:
                raise InputError("'support' needs true slopes that are fixed and not all zero")
            else:
                found.update(self.support)
        return tuple(sorted(found))

    def keep(self, columns: Sequence[int]) -> "Setup":
        place = {j: i for i, j in enumerate(columns)}
        terms = {
            t: kept
            for t, js in self.terms.items()
            if (kept := [place[j] for j in js if j in place])
        }
        contrasts = self.contrasts
        return replace(
            self,
            names=tuple(self.names[j] for j in columns),
            terms=terms,
            needs=[pair for pair in self.needs if set(pair) <= set(terms)],
            contrasts=None if contrasts is None else contrasts[:, [0, *(j + 1 for j in columns)]],
            tests=[
                [place[j] for j in test] if set(test) <= set(place) else [] for test in self.tests
            ],
        )


@dataclass
class Block(Sharing):
    X: Array  # (samples, n, p)
    y: Array
    setup: Setup
    streams: Streams
    replicates: range
    mean: Array | None = None  # E y
    validation: Callable[[int | None], tuple[Array, Array]] | None = None  # by number of rows
    X_new: Callable[[], Array] | None = None  # test rows, for estimators without coefficients
    pilot: Callable[[], "Block"] | None = None  # the scenario's first replicate
    strict: bool = False  # raise an estimator's exception, instead of recording it

    def __len__(self) -> int:
        return len(self.X)

    def full(self, standardize: bool, intercept: bool) -> Training:
        def compute() -> Training:
            labels, folds = np.zeros(self.y.shape, np.int64), np.array([NO_FOLD])
            return reduce(
                self.X, self.y, labels, folds, standardize=standardize, intercept=intercept
            )

        return self.once(("full", standardize, intercept), compute)

    def labels(self, folds: Folds) -> Array:
        """Each row's fold. All estimators cut the same random order of the rows."""
        n = self.setup.n
        if isinstance(folds, tuple):
            return np.tile(folds, (len(self), 1))

        def shuffle(rng: np.random.Generator, count: int) -> Array:
            return rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1)

        order = self.once("order", lambda: self.streams.draw("folds", self.replicates, n, shuffle))
        order = np.broadcast_to(order, self.y.shape)  # resamples keep their sample's order
        labels = order % folds if isinstance(folds, int) else order >= held_out(folds, n)
        return np.ascontiguousarray(labels, np.int64)

    def splits(self, folds: Folds, standardize: bool, intercept: bool) -> Iterable[Training]:
        """Batches of training sets: each holds some of the folds, for every sample."""
        n, p = self.X.shape[1:]
        count = max(folds) + 1 if isinstance(folds, tuple) else max(int(folds), 1)
        each = 8 * p * (min(n, p) + n // count + 100)
        step = max(1, BATCH_BYTES // each)

        def batches() -> Iterable[Training]:
            labels = self.labels(folds)
            for first in range(0, count, step):
                some = np.arange(first, min(first + step, count))
                yield reduce(
                    self.X, self.y, labels, some, standardize=standardize, intercept=intercept
                )

        if each * count * len(self) > KEPT_BYTES:
            return batches()
        return self.once(("splits", folds, standardize, intercept), lambda: list(batches()))

    def keep(self, columns: tuple[int, ...]) -> "Block":
        """The same samples with only some of the columns."""
        validation, X_new, pilot = self.validation, self.X_new, self.pilot

        def narrow(X: Array) -> Array:
            return np.ascontiguousarray(X[..., columns])

        def narrowed() -> Block:
            block = replace(self, X=narrow(self.X), setup=self.setup.keep(columns))
            if validation:
                block.validation = lambda rows: (narrow((drawn := validation(rows))[0]), drawn[1])
            if X_new:
                block.X_new = lambda: narrow(X_new())
            if pilot:
                block.pilot = lambda: pilot().keep(columns)
            return block

        return self.once(("keep", columns), narrowed)

    def resampled(self, sample: int, y: Array) -> "Block":
        """One sample's design, with each row of y as its response."""
        validation = self.validation

        def repeat(values: Array) -> Array:
            return np.repeat(values[sample : sample + 1], len(y), axis=0)

        replicates = self.replicates[sample : sample + 1]
        block = Block(repeat(self.X), y, self.setup, self.streams, replicates)
        if self.mean is not None:
            block.mean = repeat(self.mean)
        if validation:
            block.validation = lambda rows: (
                repeat((drawn := validation(rows))[0]),
                repeat(drawn[1]),
            )
        return block


def held_out(share: float, n: int) -> int:
    return max(round(share * n), 1)
