"""A batch of standardised training sets, with the decompositions that methods share."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.decompositions import eigen, eigen_along, mended
from hdreg_sim.kernels.compiler import EPS
from hdreg_sim.kernels.gram import cross_products
from hdreg_sim.kernels.lanes import WIDTH, aligned, whole_lanes
from hdreg_sim.kernels.reduction import ALIASED, training_sets
from hdreg_sim.memo import Memo


@dataclass(frozen=True)
class Eigenvalues:
    """Z Z' = U diag(d) U', with d falling, and zero beyond the rank. `along` is U'z."""

    d: Array
    along: Array
    rank: Array

    def reciprocal(self, lam: Array) -> Array:
        """1 / (d + lam) as (items, directions, points), and zero beyond the rank."""
        shifted = np.where(self.d > 0, self.d, np.inf)[:, :, None] + lam[:, None, :]
        return np.reciprocal(shifted, out=shifted)


@dataclass(frozen=True)
class Spectrum(Eigenvalues):
    U: Array
    # Z'U cancels where Z is ill-conditioned, so those items keep it from their SVD.
    delicate: Array
    axes: Array


@dataclass(frozen=True)
class HeldOutSpectrum(Eigenvalues):
    """All that a fold's errors need, without U."""

    scores: Array  # X_test Z'U


@dataclass
class Training(Memo):
    """For each item, |y - Xb|^2 = |z - Zb|^2 + rest, where X is centred and scaled."""

    Z: Array  # (items, rows, p); triangular if `tall`
    z: Array
    xy: Array  # Z'z
    mean: Array  # of the columns of X, then of y
    scale: Array
    length: Array  # of each column of Z
    rest: Array
    n: Array  # the rows that each item was reduced from
    rank_bound: Array
    X_test: Array  # the held-out rows, on the same scale
    y_test: Array
    tall: bool
    intercept: bool
    keeps_bits: bool  # it takes no quicker route: see `Setup.seeds_samples`
    # Of reshaped sets:
    weights: Array | None = None  # (items, p): those of the penalty that scaling has not absorbed
    kept: Array | int = 0  # the rank of the columns that were profiled out
    before: Array | None = None  # Z before that

    def __len__(self) -> int:
        return len(self.Z)

    @property
    def p(self) -> int:
        return int(self.Z.shape[2])

    @property
    def rank(self) -> Array:
        return self.rank_bound if self.tall else self.spectrum.rank

    @property
    def tss(self) -> Array:
        return (self.z**2).sum(1) + self.rest

    @property
    def penalty_weights(self) -> Array:
        return np.ones(self.xy.shape) if self.weights is None else self.weights

    def rescaled(self, factors: Array) -> "Training":
        """With its columns multiplied by `factors` (items, p), none of them 0. For fitting only."""
        return replace(
            self,
            Z=self.Z * factors[:, None],
            xy=self.xy * factors,
            scale=self.scale / np.abs(factors),
            length=self.length * np.abs(factors),
            weights=None,
        )

    @property
    def gram(self) -> Array:
        """Z'Z, with rows padded to whole lanes; or empty, when working with Z itself is cheaper."""

        def compute() -> Array:
            side = self.p if self.p <= 2 * self.Z.shape[1] else 0
            G = aligned((len(self), side, side if side < WIDTH else whole_lanes(side)))
            if side:
                cross_products(self.Z, self.tall, G)
            return G

        return self.once("gram", compute)

    @property
    def held_out_spectrum(self) -> HeldOutSpectrum:
        return self.once("held-out spectrum", self._decompose_for_held_out)

    def _decompose_for_held_out(self) -> HeldOutSpectrum:
        rows, held = self.Z.shape[1], self.X_test.shape[1]
        if held >= rows:  # U itself is the narrower
            whole = self.spectrum
            return HeldOutSpectrum(whole.d, whole.along, whole.rank, self.scores(self.X_test))
        if self.tall:  # Z'Z = V diag(d) V' is at hand, and Z'U = V sqrt(d)
            d, along, scores = eigen_along(self.gram, self.xy, self.X_test.mT)
            root = np.sqrt(np.where(d > 0, d, 1.0))
            along, scores = along / root, scores * root[:, None]
        else:
            d, along, scores = eigen_along(self.Z @ self.Z.mT, self.z, self.Z @ self.X_test.mT)
        rank, delicate = self._rank_and_delicate(d)
        d[np.arange(rows) >= rank[:, None]] = 0.0
        found = HeldOutSpectrum(d, along, rank, scores)
        if delicate.any():
            some = self.take(delicate)
            whole = some.spectrum
            found.d[delicate], found.along[delicate] = whole.d, whole.along
            found.rank[delicate], found.scores[delicate] = whole.rank, some.scores(some.X_test)
        return found

    def _rank_and_delicate(self, d: Array) -> tuple[Array, Array]:
        """Cross-products square the condition number; past 1e7 that costs the answer digits."""
        rank = np.minimum(self.rank_bound, (self.length > 0).sum(1))
        return rank, ~(d[np.arange(len(d)), np.maximum(rank - 1, 0)] >= 1e-7 * d[:, 0])

    @property
    def spectrum(self) -> Spectrum:
        return self.once("spectrum", self._decompose)

    def _decompose(self) -> Spectrum:
        d, U = eigen(self.Z @ self.Z.mT, self.keeps_bits)
        rank, delicate = self._rank_and_delicate(d)
        axes = np.zeros((delicate.sum(), self.p, d.shape[1]))
        for place, i in enumerate(np.flatnonzero(delicate)):
            d[i], U[i], axes[place] = mended(self.Z[i], self.length[i], d[i], U[i], self.keeps_bits)
        if delicate.any() and not self.tall:
            found = self.take(delicate)._scaled_rank(d[delicate])
            rank[delicate] = np.minimum(rank[delicate], found)
        d[np.arange(d.shape[1]) >= rank[:, None]] = 0.0
        return Spectrum(d, (self.z[:, None] @ U)[:, 0], rank, U, delicate, axes)

    def _scaled_rank(self, d: Array) -> Array:
        """The rank of Z with columns of length 1. d holds its squared singular values as it is."""
        length = np.where(self.length > 0, self.length, np.inf)
        longest = self.length.max(1, keepdims=True)
        singular = np.sqrt(d) / longest
        uneven = (length < (1 - 1e-9) * longest).any(1)
        if uneven.any():
            unit = self.Z[uneven] / length[uneven, None]
            singular[uneven, : self.p] = np.linalg.svd(unit, compute_uv=False)
        offset = np.abs(self.mean[:, :-1]) / (length * self.scale) * np.sqrt(self.n)[:, None]
        return (singular > np.clip(4 * EPS * offset.max(1), ALIASED, 1e-5)[:, None]).sum(1)

    def scores(self, X: Array) -> Array:
        """X Z'U: rows of a standardised design, in the directions of the spectrum."""
        spectrum = self.spectrum
        scores = X @ self.Z.mT @ spectrum.U
        if len(spectrum.axes):
            scores[spectrum.delicate] = X[spectrum.delicate] @ spectrum.axes
        return scores

    def combine(self, weights: Array) -> Array:
        """Z'U weights: slopes (items, p, points), from their parts in those directions."""
        spectrum = self.spectrum
        slopes = self.Z.mT @ (spectrum.U @ weights)
        if len(spectrum.axes):
            slopes[spectrum.delicate] = spectrum.axes @ weights[spectrum.delicate]
        return slopes

    @property
    def directions(self) -> Array:
        """The unit right singular vectors of Z, as columns; zero beyond the rank."""
        root = np.sqrt(self.spectrum.reciprocal(np.zeros((len(self), 1))))
        return self.once("directions", lambda: self.combine(root * np.eye(root.shape[1])))

    def left_vectors(self, X: Array) -> Array:
        """The left singular vectors of the standardised X that this set was reduced from."""
        if self.tall:
            reciprocal = self.spectrum.reciprocal(np.zeros((len(self), 1)))
            return self.standardise(X) @ self.combine(reciprocal * np.eye(self.p))
        U, n = self.spectrum.U * (self.spectrum.d > 0)[:, None], X.shape[1]
        if not self.intercept:
            return U
        total = U.sum(1, keepdims=True)  # undo the reflection that removed the first row
        return np.concatenate([-total / np.sqrt(n), U - total / (n + np.sqrt(n))], axis=1)

    def standardise(self, X: Array) -> Array:
        return (X - self.mean[:, None, :-1]) / self.scale[:, None]

    def original(self, slopes: Array) -> Array:
        """Standardised slopes (items, ..., p) as intercept and slopes in the original units."""
        spread = (slice(None),) + (None,) * (slopes.ndim - 2)
        coef = np.empty((*slopes.shape[:-1], self.p + 1))
        np.divide(slopes, self.scale[spread], out=coef[..., 1:])
        mean = self.mean[spread]
        coef[..., 0] = mean[..., -1] - (coef[..., 1:] * mean[..., :-1]).sum(-1)
        return coef

    def take(self, items: Array | slice) -> "Training":
        parts: dict[str, Any] = {f.name: getattr(self, f.name) for f in fields(self) if f.init}
        parts.update({k: v[items] for k, v in parts.items() if isinstance(v, np.ndarray)})
        return Training(**parts)


def reduce(
    X: Array, y: Array, labels: Array, folds: Array, *, standardize: bool, intercept: bool,
    products: Callable[[], tuple[Array, Array]] | None = None, keeps_bits: bool = False,
) -> Training:  # fmt: skip
    """The training sets that leave out the rows labelled with each of `folds` in turn."""
    samples, n, p = X.shape
    counts = (labels[0] == folds[:, None]).sum(1)  # all samples have folds of the same sizes
    held = int(counts.max())
    items = samples * len(folds)
    tall = n - held - intercept >= p
    rows = p if tall else max(n - intercept - int(counts.min()), 1)
    Z, z = aligned((items, rows, p)), np.empty((items, rows))
    xy, scale, length = np.empty((3, items, p))
    mean, rest, sizes = np.empty((items, p + 1)), np.empty(items), np.empty((items, 2), np.int64)
    X_test, y_test = np.empty((items, held, p)), np.empty((items, held))
    training_sets(
        products, X, y, labels, folds, intercept, standardize, tall,
        Z, z, xy, mean, scale, length, rest, sizes, X_test, y_test,
    )  # fmt: skip
    m, rank = np.ascontiguousarray(sizes.T)
    return Training(
        Z, z, xy, mean, scale, length, rest, m, rank, X_test, y_test, tall, intercept, keeps_bits
    )
