"""One sample's rough cross-validation of a lasso or an elastic net, and exact fits guided by it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.search import Scores
from hdreg_sim.fitting.splits import Folds, Split, fold_count, labels_once, splits
from hdreg_sim.kernels import packed
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.lanes import aligned_zeros
from hdreg_sim.kernels.rough_net import rough_net

# Exact paths cost about as much as this many steps of descent, for each entry of each reduced fold.
# Descent that falls behind that pace, as it does when all columns are correlated, is given up.
STEPS_AN_ENTRY = 2.0

Trace = Callable[[Split, Grid], LinearPath]
Penalties = Callable[[Grid], tuple[Array, Array]]  # l1 and l2 at each point


def _singles(*shape: int) -> Array:
    return aligned_zeros(shape, np.float32)


@dataclass(frozen=True)
class Packed:
    """See `kernels.packed`. After the folds comes one that holds nothing out."""

    labels: Array  # (n,)
    order: Array
    sizes: Array  # (folds + 1,)
    columns: Array
    y: Array
    y_spread: float
    batches: list[packed.Folds]


def pack(
    block: Block, sample: int, folds: Folds, standardize: bool, intercept: bool
) -> Packed | None:
    """None if single precision cannot serve."""
    X, labels, count = block.X[sample], labels_once(block, folds)[sample], fold_count(block, folds)
    (n, p), order = X.shape, np.argsort(labels, kind="stable")
    rows = -(-n // packed.FOLDS) * packed.FOLDS
    columns, y, spread, y_spread = (
        _singles(p, rows),
        _singles(1, rows),
        np.empty(p),
        np.empty(1),
    )
    packed.pack(X, order, intercept, columns, spread)
    packed.pack(block.y[sample].reshape(n, 1), order, intercept, y, y_spread)
    sizes = np.append(np.bincount(labels)[:count], 0)
    stops, batches = np.cumsum(sizes), []
    for first in range(0, count + 1, packed.FOLDS):
        part = slice(first, first + packed.FOLDS)
        batch = packed.Folds(stops[part] - sizes[part], stops[part], *_singles(3, p, packed.FOLDS))
        if not packed.describe_folds(X, order, columns, spread, intercept, standardize, batch):
            return None
        batches.append(batch)
    is_plain = 0 < y_spread[0] < np.inf
    return Packed(labels, order, sizes, columns, y[0], y_spread[0], batches) if is_plain else None


class RoughSample:
    """`scores` and `slack` are the rough ones. `fold_errors` and `fit` are exact.

    None of them may be used unless the descent `converged`.
    """

    def __init__(
        self, block: Block, data: Packed, folds: Folds, grid: Grid, trace: Trace,
        penalties: Penalties, intercept: bool,
    ) -> None:  # fmt: skip
        """`block` and `grid` are those of this sample alone."""
        self.block, self.data, self.folds, self.grid = block, data, folds, grid
        self.trace, self.penalties = trace, penalties
        n, width, (p, rows) = block.setup.n, grid.width, data.columns.shape
        self.shares = (n - data.sizes) / n
        l1, l2 = (own[0][:, None] * self.shares for own in penalties(grid))
        errors, self.slack = np.zeros(l1.shape), np.zeros(grid.points)
        self.entry = np.full(block.setup.p, width)
        self.converged = True
        for number, batch in enumerate(data.batches):
            pace = STEPS_AN_ENTRY * len(batch.start) * min(n, p) * p / width
            lanes = slice(number * packed.FOLDS, (number + 1) * packed.FOLDS)
            for branch in (slice(first, first + width) for first in range(0, grid.points, width)):
                found = np.zeros(errors[branch, lanes].shape)
                self.converged = self.converged and rough_net(
                    data.columns, data.y, n, intercept, batch, l1[branch, lanes] / data.y_spread,
                    l2[branch, lanes].copy(), pace, found, self.slack[branch], self.entry,
                    _singles(3, p, packed.FOLDS), _singles(rows, packed.FOLDS),
                    _singles(3, len(batch.start), rows),
                )  # fmt: skip
                errors[branch, lanes] = found * data.y_spread**2
        self.scores = Scores.of_folds(errors.T[None, :-1], data.sizes[:-1])
        self._narrowed: dict[bytes, Block] = {}

    def _candidates(self, place: int) -> Array:
        """The columns that rough fits up to this place of a branch came near to using."""
        return self.entry <= max(min(place + 1, self.grid.width - 1), self.entry.min())

    def _on(self, candidates: Array) -> Block:
        """Its columns have no names, which only reshaping would need."""
        key, whole = candidates.tobytes(), self.block
        if key not in self._narrowed:
            setup = replace(whole.setup, names=("",) * int(candidates.sum()), terms={}, needs=())
            X = np.ascontiguousarray(whole.X[:, :, candidates])
            self._narrowed = {key: replace(whole, X=X, setup=setup)}
        return self._narrowed[key]

    def _at_bound(self, block: Block, coef: Array, l1: Array, first: int) -> Array:
        """The columns that could enter fits (folds, points, 1 + p), of folds from `first` on."""
        data, (lanes, points, _) = self.data, coef.shape
        X, y, n = block.X[0][data.order], block.y[0][data.order], block.setup.n
        residuals = (
            y
            - coef[:, :, :1]
            - (coef[:, :, 1:].reshape(-1, X.shape[1]) @ X.T).reshape(lanes, points, n)
        )
        stops = np.cumsum(data.sizes)
        for own, fold in zip(residuals, range(first, first + lanes)):
            own[:, stops[fold] - data.sizes[fold] : stops[fold]] = 0.0
        length = np.maximum(np.sqrt(np.einsum("fli,fli->fl", residuals, residuals)), 1e-300)
        marked = np.zeros(len(self.entry), bool)
        for number in range(first // packed.FOLDS, (first + lanes - 1) // packed.FOLDS + 1):
            start = number * packed.FOLDS
            low, high = max(first, start), min(first + lanes, start + packed.FOLDS)
            mine, theirs = slice(low - first, high - first), slice(low - start, high - start)
            unit = np.zeros((points, high - start, data.columns.shape[1]), np.float32)
            unit[:, theirs, :n] = (residuals[mine] / length[mine, :, None]).transpose(1, 0, 2)
            bounds = np.full((points, packed.FOLDS), np.inf)
            bounds[:, theirs] = np.minimum(l1[mine] / 2 / length[mine], 1e30).T
            packed.mark_at_bound(data.columns, data.batches[number].scale, unit, bounds, marked)
        return marked

    def _solved(
        self, split: Callable[[Block], Split], grid: Grid, candidates: Array, first: int
    ) -> tuple[LinearPath, Array]:
        """On the candidates, and on more of them until no other column could enter."""
        while True:
            block = self._on(candidates)
            path = self.trace(split(block), grid)
            if candidates.all():
                return path, candidates
            marked = self._at_bound(block, path.coef(), self.penalties(grid)[0], first)
            if not (marked & ~candidates).any():
                return path, candidates
            candidates = candidates | marked

    def fold_errors(self, points: Array) -> tuple[Array, bool]:
        """(folds, points), and whether every path was finished. Each branch has the same places."""
        grid = Grid({own: v[:, points] for own, v in self.grid.values.items()}, self.grid.branches)
        candidates = self._candidates(int((points % self.grid.width).max()))
        sums, finished = [], True
        for own in splits(self._on(candidates), self.folds):
            path, candidates = self._solved(
                lambda block, own=own: replace(own, block=block),  # type: ignore[misc]
                grid.for_folds(own.shares), candidates, own.left_out.start,
            )  # fmt: skip
            sums.append(path.held_out_errors())
            finished &= path.finished is None or bool(path.finished.all())
        return np.concatenate(sums), finished

    def fit(self, point: int) -> tuple[LinearPath, Array]:
        """On all rows; with the columns that it was given."""
        candidates = self._candidates(point % self.grid.width)
        return self._solved(
            Split, self.grid.at(np.array([point])), candidates, len(self.shares) - 1
        )
