"""Following a piecewise linear path, on all the columns or on the few that one point needs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.homotopy import LASSO, homotopy
from hdreg_sim.kernels.watch import NEAR_BOUND

MANY_ENTRIES = 100_000  # of a reduced design; from here on, even a few passes over it are slow
FIRST_COLUMNS = 64


class Followed(NamedTuple):
    slopes: Array  # (items, p, points)
    refits: Array  # the same shape: least squares on each support, if that was asked for
    knots: Array  # (items, knots, 3): the penalty, the columns active before it, and |b|_1
    entries: Array  # (items, columns, 2): the first to enter, and their penalties
    finished: Array


def follow(
    training: Training,
    kind: int,
    lam: Array,
    *,
    relax: bool = False,
    knots: int = 0,
    ratios: Array | None = None,
    entries: int = 0,
) -> Followed:
    """A piecewise linear path at the falling penalties `lam`, with room for so many knots.

    Given `ratios`, the points are where (lam / 2)^2 / RSS has fallen to them, and `lam` is filled.
    """
    key = ("relaxed", kind, lam.shape)  # a relaxed path holds the plain one, so it is kept
    is_plain = not knots and not entries and ratios is None
    if key in training.known and is_plain and np.array_equal(training.known[key][0], lam):
        return training.known[key][1]
    items, p, points = len(training), training.p, lam.shape[1]
    found = Followed(
        slopes=np.zeros((items, p, points)),
        refits=np.zeros((items, p if relax else 0, points)),
        knots=np.full((items, knots, 3), np.nan),
        entries=np.zeros((items, entries, 2)),
        finished=np.empty(items, bool),
    )
    homotopy(
        kind, training.Z, training.z, training.gram, training.xy, training.length,
        training.rank_bound, training.tss, training.keeps_bits,
        np.empty((items, 0)) if ratios is None else ratios, lam, *found,
    )  # fmt: skip
    if relax:
        training.known[key] = (lam, found)
    return found


def entry_penalties(training: Training, most: int) -> tuple[Array, Array]:
    """(items, p): the lam at which each of the lasso's first `most` columns enters, and 0 for the
    rest. Also whether each path was finished."""
    found = follow(training, LASSO, np.zeros((len(training), 1)), entries=most)
    items, places = np.nonzero(found.entries[:, :, 1])
    columns, lam = found.entries[items, places].T
    penalties = np.zeros(training.xy.shape)
    penalties[items, columns.astype(int)] = lam
    return penalties, found.finished


def lasso_at(training: Training, lam: Array, ratios: Array | None = None) -> tuple[Array, Array]:
    """The slopes of `follow`, and whether each was finished.

    Unless `keeps_bits`, a single point of a large design is found on some of the columns.
    """
    if training.keeps_bits or lam.shape[1] > 1 or training.Z[0].size < MANY_ENTRIES:
        found = follow(training, LASSO, lam, ratios=ratios)
        return found.slopes, found.finished
    slopes, finished = np.zeros((len(training), training.p, 1)), np.empty(len(training), bool)
    for item in range(len(training)):
        own = slice(item, item + 1)
        columns, found = _on_enough_columns(
            training.take(own), lam[own], None if ratios is None else ratios[own]
        )
        slopes[item, columns], finished[item] = found.slopes[0], found.finished[0]
    return slopes, finished


def _on_enough_columns(one: Training, lam: Array, ratios: Array | None) -> tuple[Array, Followed]:
    """Add the columns of largest |x'r| until no other reaches lam / 2. The fit is then optimal."""
    pull, count = np.abs(one.xy[0]), FIRST_COLUMNS
    slack, columns = NEAR_BOUND * pull.max(), np.zeros(one.p, bool)
    while True:
        others = pull[~columns]
        place = max(len(others) - count, 0)
        columns |= pull >= np.partition(others, place)[place]
        if columns.sum() > one.p / 2:
            return np.ones(one.p, bool), follow(one, LASSO, lam, ratios=ratios)
        Z, xy = one.Z.compress(columns, axis=2), one.xy.compress(columns, axis=1)
        rank = np.minimum(one.rank_bound, Z.shape[2])
        some = replace(
            one,
            Z=Z,
            xy=xy,
            length=one.length.compress(columns, axis=1),
            rank_bound=rank,
            tall=False,
        )
        found = follow(some, LASSO, lam, ratios=ratios)
        residual = one.z[0] - Z[0] @ found.slopes[0, :, 0]
        pull = np.abs(residual @ one.Z[0])
        missed = int((pull[~columns] >= lam.item() / 2 - slack).sum())
        if not (missed and found.finished[0]):
            return columns, found
        count = min(2 * missed + FIRST_COLUMNS, 2 * Z.shape[2])
