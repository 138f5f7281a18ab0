"""The group lasso."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.grid import LAM, Grid
from hdreg_sim.fitting.least_squares import least_squares
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.group_basis import group_bases
from hdreg_sim.kernels.group_df import group_lasso_df
from hdreg_sim.kernels.group_path import group_lasso
from hdreg_sim.kernels.lanes import aligned, whole_lanes
from hdreg_sim.methods.penalised import Penalised
from hdreg_sim.settings import as_list

SAME = 1e-11  # two groups are copies if their spans and weights differ by less than this


def _size_or_labels(written: Any) -> Any:
    """A size as it is, and labels of any type as 1, 2, ... in the order of their first columns."""
    if written is None:
        return None
    if isinstance(written, int | np.integer) and written >= 1:
        return int(written)
    labels = as_list(written)
    if not np.iterable(written) or isinstance(written, str | dict | set) or not labels:
        raise InputError(f"must be a size from 1 up, or a label for each column, not {written!r}")
    numbers: dict[str, int] = {}
    return tuple(numbers.setdefault(str(label), len(numbers) + 1) for label in labels)


class Bases(NamedTuple):
    """Each item's groups in orthonormal coordinates: see `kernels.group_basis`."""

    X: Array  # (items, p, padded rows)
    R: Array  # (items, p, widest group)
    T: Array
    order: Array  # (p,): the columns, sorted by group
    start: Array  # (groups + 1,)
    rank: Array  # (items, groups)
    weight: Array  # (items, groups): the penalty is lam * sum(weight * |theta|)
    entry: Array  # (items, groups): the lam below which a group would enter the null model

    def places(self, g: int) -> slice:
        return slice(self.start[g], self.start[g + 1])


def _bases(training: Training, setup: Setup) -> Bases:
    items, rows, p = training.Z.shape
    groups: list[Sequence[int]] = list(setup.terms.values()) or [[j] for j in range(p)]
    sizes = [len(group) for group in groups]
    order = np.array([j for group in groups for j in group])
    start = np.cumsum([0, *sizes])
    X = aligned((items, p, whole_lanes(rows)))
    R, T = np.zeros((2, items, p, max(sizes)))
    rank = np.empty((items, len(groups)), np.int64)
    before = np.empty((items, 0, p)) if training.before is None else training.before
    group_bases(training.Z, np.ascontiguousarray(before), order, start, X, R, T, rank)
    weight = np.sqrt(np.maximum(rank, 1) / training.n[:, None])
    if training.weights is not None:
        weight *= training.weights[:, order[start[:-1]]]
    along = np.einsum("bjr,br->bj", X[:, :, :rows], training.z)
    entry = 2 * np.sqrt(np.add.reduceat(along**2, start[:-1], axis=1)) / weight
    return Bases(X, R, T, order, start, rank, weight, entry)


def _rotation(bases: Bases, item: int, g: int, h: int) -> Array | None:
    """Q with X_h = Q X_g, if group h is a copy of group g, however it is coded."""
    rank, weight = bases.rank[item], bases.weight[item]
    if rank[g] != rank[h] or abs(weight[g] - weight[h]) > SAME * weight[g]:
        return None
    first, second = (bases.X[item, bases.places(own)][: rank[g]] for own in (g, h))
    left, _, right = np.linalg.svd(second @ first.T)
    rotation = left @ right
    return rotation if np.abs(second - rotation @ first).max() < SAME else None


def _copies(bases: Bases) -> dict[tuple[int, int], dict[int, Array]]:
    """By item and group: its copies, each with its rotation. Copies would enter together."""
    ranked = np.argsort(bases.entry, axis=1, kind="stable")
    entry = np.take_along_axis(bases.entry, ranked, 1)
    tied = (np.diff(entry) < SAME * entry[:, -1:]) & (entry[:, :-1] > 0)
    copies: dict[tuple[int, int], dict[int, Array]] = {}
    originals: list[int] = []
    for item, place in np.argwhere(tied):
        if place == 0 or not tied[item, place - 1]:
            originals = [ranked[item, place]]
        h = ranked[item, place + 1]
        for g in originals:
            rotation = _rotation(bases, item, g, h)
            if rotation is not None:
                copies.setdefault((item, g), {})[h] = rotation
                break
        else:
            originals.append(h)
    return copies


def _share_out(bases: Bases, item: int, g: int, copies: dict[int, Array], slopes: Array) -> None:
    """Divide a group's fit between it and its copies, so that the slopes have the least norm."""
    rank, own = bases.rank[item, g], bases.order[bases.places(g)]
    theta = bases.R[item, bases.places(g)][:rank, : len(own)] @ slopes[own]
    active = np.flatnonzero(theta.any(0))
    alone = []  # each one's columns, and its slopes if it had the whole fit
    for h, rotation in {g: np.eye(rank), **copies}.items():
        columns = bases.order[bases.places(h)]
        T = bases.T[item, bases.places(h)][:rank, : len(columns)]
        alone.append((columns, T.T @ rotation @ theta[:, active]))
    shares = np.array([1 / (whole**2).sum(0) for _, whole in alone])
    for (columns, whole), share in zip(alone, shares / shares.sum(0)):
        slopes[np.ix_(columns, active)] = share * whole


class GroupLasso(Penalised):
    """The group lasso: whole groups of columns enter or leave together.

    Minimises |y - b0 - Xb|^2 + lam sum_g sqrt(rank of X_g) |X_g b_g| / sqrt(n). `groups` is a label
    for each column, or a size for consecutive groups; by default each term is a group. df is the
    trace of the fit's derivative in y.
    """

    groups: Annotated[int | tuple[int, ...] | None, BeforeValidator(_size_or_labels)] = None

    selects = True
    grouped = True
    absorbed_power = 0.0

    def depth(self, n: int, p: int) -> float:
        """As in grpreg."""
        return 1e-4 if n > p else 0.05

    def with_terms(self, setup: Setup) -> Setup:
        if self.groups is None:
            return setup
        if isinstance(self.groups, int):
            labels = [j // self.groups + 1 for j in range(setup.p)]
        else:
            labels = list(self.groups)
        if len(labels) != setup.p:
            raise InputError(f"groups: has {len(labels)} labels, but there are {setup.p} columns")
        terms: dict[str, list[int]] = {}
        for j, label in enumerate(labels):
            terms.setdefault(f"group {label}", []).append(j)
        return replace(setup, terms=terms, needs=())

    def check_shape(self, setup: Setup) -> None:
        groups = self.with_terms(setup).terms
        super().check_shape(setup)
        self.check_order(setup, "groups")
        weights = self.given_weights(setup)
        for columns in groups.values():
            other = next((j for j in columns if weights[j] != weights[columns[0]]), None)
            if other is not None:
                raise InputError(
                    f"groups: {setup.names[columns[0]]} and {setup.names[other]} are in one group,"
                    " so `penalty_weights` and `keep` must treat them alike"
                )

    def reach(self, full: Training, setup: Setup) -> tuple[Array, Array]:
        top = _bases(full, setup).entry.max(1)
        return top, top * self.depth(setup.n, setup.p)

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        bases, lam = _bases(training, setup), np.ascontiguousarray(grid[LAM])
        X, R, T, order, start, rank, weight, entry = bases
        copies, solved_rank = _copies(bases), rank.copy()
        for (item, _), others in copies.items():
            solved_rank[item, list(others)] = 0
        slopes = np.zeros((len(training), training.p, grid.points))
        finished = np.empty(len(training), bool)
        top = entry.max(1)
        group_lasso(X, training.z, T, order, start, solved_rank, weight, top, lam, slopes, finished)
        for (item, g), others in copies.items():
            _share_out(bases, item, g, others, slopes[item])
        if not lam.all():
            np.copyto(slopes, least_squares(training).slopes[:, :, None], where=lam[:, None] == 0)

        def trace(weights: Array, at: Grid) -> Array:
            lam, weights = np.ascontiguousarray(at[LAM]), np.ascontiguousarray(weights)
            df = np.empty(lam.shape)
            group_lasso_df(X, R, order, start, rank, weight, weights, lam, df)
            return df if lam.all() else np.where(lam == 0, training.rank[:, None], df)

        return LinearPath(training, slopes, df_rule=trace, finished=finished)
