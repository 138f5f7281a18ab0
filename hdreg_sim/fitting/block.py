"""A block of samples, and the blocks that can be cut from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.fields import COEF
from hdreg_sim.fitting.record import widen
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training, reduce
from hdreg_sim.kernels.reduction import NO_FOLD, whole_products
from hdreg_sim.memo import Memo
from hdreg_sim.streams import Streams

SMALLEST = 1e-70  # the fourth powers of anything smaller, in standard errors of scores, underflow
Change = Callable[[Array], Array]
Validation = Callable[[int | None], tuple[Array, Array]]  # X and y, by their number of rows


@dataclass(frozen=True)
class Oracle:
    """What only a simulation knows, for each sample, in the columns of the whole design."""

    mean: Array | None = None  # (samples, n): E y
    coef: Array | None = None  # (samples, 1 + p)
    sigma: Array | None = None  # (samples,)
    # Rows d -> d M, where M = E[(1, x)(1, x)']: an error d in `coef` has the risk d'M d.
    times_moments: Change | None = None
    covariance: Callable[[], Array | None] | None = None

    def take(self, samples: Array) -> "Oracle":
        def some(values: Array | None) -> Array | None:
            return None if values is None else values[samples]

        return replace(self, mean=some(self.mean), coef=some(self.coef), sigma=some(self.sigma))


def random_order(streams: Streams, replicates: range, units: int) -> Callable[[], Array]:
    """For each replicate, a permutation of its rows or groups, drawn when it is first needed."""

    def shuffle(rng: np.random.Generator, count: int) -> Array:
        return rng.permuted(np.tile(np.arange(units), (count, 1)), axis=1)

    return cache(lambda: streams.draw("folds", replicates, units, shuffle))


@dataclass
class Block(Memo):
    """A block made from another never refers to it, so that each is freed as soon as it is done."""

    X: Array  # (samples, n, p)
    y: Array  # (samples, n)
    setup: Setup
    streams: Streams
    replicates: Sequence[int]
    order: Callable[[], Array]  # all estimators cut their folds from it
    oracle: Oracle = field(default_factory=Oracle)
    validation: Validation | None = None
    first_replicate: Callable[[], "Block"] | None = None  # of the scenario
    columns: tuple[int, ...] | None = None  # their places in the whole design, if not all
    rows: Array | None = None  # (samples, n): their places in the whole sample, if not all
    strict: bool = False  # raise an estimator's exception, instead of recording it

    @classmethod
    def of_one(cls, X: Array, y: Array, setup: Setup, streams: Streams) -> "Block":
        """One data set, whose exceptions are raised."""
        order = random_order(streams, range(1), setup.units)
        return cls(X[None], y[None], setup, streams, range(1), order, strict=True)

    def __len__(self) -> int:
        return len(self.X)

    def reduced(self, labels: Array, folds: Array, standardize: bool, intercept: bool) -> Training:
        """As `reduce`. All folds start from the same cross-products, which are kept."""

        def products() -> tuple[Array, Array]:
            key = ("products", intercept)
            return self.once(key, lambda: whole_products(self.X, self.y, intercept))

        return reduce(
            self.X, self.y, labels, folds,
            standardize=standardize, intercept=intercept, products=products,
            keeps_bits=self.setup.seeds_samples,
        )  # fmt: skip

    def full(self, standardize: bool, intercept: bool) -> Training:
        """All the rows of each sample, reduced."""

        def compute() -> Training:
            _refuse_tiny(self.y, "y")
            if not standardize:
                _refuse_tiny(self.X, "an unstandardised column")
            labels = np.zeros(self.y.shape, np.int64)
            return self.reduced(labels, np.array([NO_FOLD]), standardize, intercept)

        return self.once(("full", standardize, intercept), compute)

    def coefficient_errors(self, coef: Array) -> Array:
        """Fits (samples, points, 1 + p) less the truth, in the columns of the whole design."""
        truth = self.oracle.coef
        assert truth is not None
        if self.columns:
            coef = widen(COEF, coef, self.columns, truth.shape[1] - 1)
        return coef - truth[:, None]

    def with_columns(self, columns: tuple[int, ...]) -> "Block":
        """The same samples with only some of the columns."""
        first = self.first_replicate

        def narrow(X: Array) -> Array:
            return np.ascontiguousarray(X[..., columns])

        def compute() -> Block:
            return replace(
                self,
                X=narrow(self.X),
                setup=self.setup.with_columns(columns),
                validation=_changed(self.validation, narrow, lambda y: y),
                first_replicate=(lambda: first().with_columns(columns)) if first else None,
                columns=tuple(self.columns[j] for j in columns) if self.columns else columns,
            )

        return self.once(("columns", columns), compute)

    def take(self, samples: Array) -> "Block":
        """The samples at these positions, which may repeat."""
        order = self.order

        def some(values: Array) -> Array:
            return values[samples]

        return replace(
            self,
            X=some(self.X),
            y=some(self.y),
            replicates=[self.replicates[i] for i in samples.tolist()],
            order=lambda: some(order()),
            oracle=self.oracle.take(samples),
            validation=_changed(self.validation, some, some),
            rows=None if self.rows is None else some(self.rows),
        )

    def single(self, sample: int) -> "Block":
        """One of its samples, kept so that estimators share what they work out from it."""
        return self.once(("single", sample), lambda: self.take(np.array([sample])))

    def as_part_of(self, n: int) -> "Block":
        """The same rows, on which a penalty that was given for n rows is cut to their share."""
        share = self.setup.share * self.setup.n / n
        return replace(self, setup=replace(self.setup, share=share))

    def with_responses(self, sample: int, y: Array) -> "Block":
        """One sample's design, with each row of y as its response. Exceptions are recorded."""
        return replace(self.take(np.full(len(y), sample)), y=y, strict=False)

    def with_rows(self, rows: Array, samples: Array | None = None) -> "Block":
        """Each sample, or those at `samples`, cut down to its own `rows` (samples, m)."""
        order, groups = self.order, self.setup.groups
        which = np.arange(len(self)) if samples is None else samples
        each = which[:, None]

        def some(values: Array) -> Array:
            return values if samples is None else values[which]

        def remaining_order() -> Array:
            units = np.unique(np.array(groups)[rows[0]])[None] if groups else rows
            return order()[each, units].argsort(1).argsort(1)

        mean = self.oracle.mean
        return replace(
            self,
            X=self.X[each, rows],
            y=self.y[each, rows],
            setup=self.setup.with_rows(rows[0]),
            replicates=[self.replicates[i] for i in which.tolist()],
            order=remaining_order,
            oracle=replace(
                self.oracle.take(which), mean=None if mean is None else mean[each, rows]
            ),
            validation=_changed(self.validation, some, some),
            rows=rows if self.rows is None else self.rows[each, rows],
        )


def _refuse_tiny(values: Array, what: str) -> None:
    spread = np.ptp(values, axis=1)
    if ((spread > 0) & (spread < SMALLEST)).any():
        raise InputError(f"{what} varies by less than {SMALLEST:g}; give it in smaller units")


def _changed(validation: Validation | None, of_X: Change, of_y: Change) -> Validation | None:
    if validation is None:
        return None

    def draw(rows: int | None) -> tuple[Array, Array]:
        X, y = validation(rows)
        return of_X(X), of_y(y)

    return draw
