"""Rough fits of the elastic net, for all folds down a fine grid together, by coordinate descent.

A fit whose optimality conditions are out by a share e of the penalty is the exact fit under column
weights within e of 1. That share is its `slack`, and is reported with its held-out error.
"""

from typing import NamedTuple

import numpy as np

from hdreg_sim.kernels.compiler import Array, kernel, stage
from hdreg_sim.kernels.lanes import at, fma, load, load_until, splat, store, store_until
from hdreg_sim.kernels.packed import FOLDS, Folds, dot, products

LEAST_AIM, MOST_AIM = 0.03, 0.9  # the slack that is aimed at
MOST_SLACK = 1.5  # beyond it the fits tell nothing
DOUBT = (0.004, 0.3, 5.0)  # an error may be out by this polynomial in the slack, as a share
USUAL_SWEEPS, MOST_SWEEPS = 50, 200
SETTLING = 6  # points; an error must stay high for so long before the aim is loosened
MARGIN = 0.9  # a column takes part from this share of its bound, until the bound has fallen so far


class Descent(NamedTuple):
    slope: Array  # (p, FOLDS)
    before: Array  # the same, at the last point
    residual: Array  # (folds, rows), without the intercept
    residual_before: Array
    total: Array  # (FOLDS,): the sum of each residual
    total_before: Array
    bound: Array  # (FOLDS,): half of l1
    ridge: Array
    rows_fitted: Array
    slack: Array
    pairs: Array  # j * FOLDS + f, for each column and fold that take part
    unsettled: Array  # those of them whose folds have not converged


@stage
def _extrapolate(state: Descent, count: int, ahead: float) -> None:
    """The path is nearly linear in l1, and so are its residuals."""
    reach = np.float32(ahead)
    slope, before = at(state.slope, 0), at(state.before, 0)
    for pair in state.pairs[:count]:
        now = slope[pair]
        slope[pair] += reach * (now - before[pair])
        before[pair] = now
    residual, before = at(state.residual, 0), at(state.residual_before, 0)
    for i in range(state.residual.size):
        now = residual[i]
        residual[i] += reach * (now - before[i])
        before[i] = now
    for f in range(FOLDS):
        now = state.total[f]
        state.total[f] += reach * (now - state.total_before[f])
        state.total_before[f] = now


@stage
def _choose_pairs(state: Descent, folds: Folds, found: Array, entry: Array, point: int) -> int:
    """Those that have a slope, or are near their bound. `found` has the `products`."""
    count, share = 0, np.float32(MARGIN)
    for j in range(len(found)):
        any_part = 0
        for f in range(FOLDS):
            gradient = abs(found[j, f] - folds.mean[j, f] * state.total[f])
            is_near = gradient > share * state.bound[f] * folds.scale[j, f]
            has_slope = (state.slope[j, f] != 0) | (state.before[j, f] != 0)
            takes_part = (is_near | has_slope) & (folds.squares[j, f] > 0)
            found[j, f] = takes_part
            any_part |= takes_part
        if any_part:
            entry[j] = min(entry[j], point)
            for f in range(len(folds.start)):
                state.pairs[count] = j * FOLDS + f
                count += found[j, f] != 0
    return count


@stage
def _sweep(state: Descent, columns: Array, folds: Folds, pairs: Array) -> None:
    """One step for each pair. `slack` rises to the largest breach that is met."""
    rows, zero = columns.shape[1], np.float32(0.0)
    for pair in pairs:
        j, f = pair >> 4, pair & 15
        x, r = at(columns, j), at(state.residual, f)
        old, squares, scale = state.slope[j, f], folds.squares[j, f], folds.scale[j, f]
        bound, curvature = state.bound[f] * scale, squares + state.ridge[f] * scale * scale
        pull = dot(x, r, rows) - folds.mean[j, f] * state.total[f] + squares * old
        new = (max(pull - bound, zero) + min(pull + bound, zero)) / curvature
        if new != old:
            state.slope[j, f] = new
            state.slack[f] = max(state.slack[f], abs(new - old) * curvature / bound)
            state.total[f] -= (new - old) * folds.mean[j, f] * state.rows_fitted[f]
            step = splat(old - new)
            for i in range(0, rows, FOLDS):
                store(fma(step, load(x, i), load(r, i)), r, i)
            for i in range(folds.start[f], folds.stop[f], FOLDS):
                store_until(splat(zero), r, i, folds.stop[f])


@stage
def _settle(
    state: Descent, columns: Array, folds: Folds, count: int, aim: float
) -> tuple[float, int]:
    """Sweep each fold until its slack is at most `aim`. Returns the largest left, and the steps.

    A slack is raised where it took many sweeps: the columns are then ill-conditioned, and it hides
    more.
    """
    pairs, worst, steps = state.pairs[:count], 0.0, 0
    for sweep in range(MOST_SWEEPS):
        for f in range(FOLDS):
            state.slack[f] = 0.0
        _sweep(state, columns, folds, pairs)
        steps += len(pairs)
        for f in range(FOLDS):
            if state.slack[f] <= aim or sweep == MOST_SWEEPS - 1:
                hidden = LEAST_AIM * max(sweep / USUAL_SWEEPS - 1, 0.0)
                worst = max(worst, state.slack[f] + hidden)
        left = 0
        for pair in pairs:
            state.unsettled[left] = pair
            left += state.slack[pair & 15] > aim
        if left == 0:
            break
        pairs = state.unsettled[:left]
    return worst, steps


@stage
def _held_out(
    state: Descent, columns: Array, y: Array, folds: Folds, count: int, centre: bool, left: Array,
    errors: Array,
) -> float:  # fmt: skip
    """Each fold's sum of squared errors, and their total. `left` (folds, rows) is scratch."""
    for f in range(len(folds.start)):
        intercept = state.total[f] / state.rows_fitted[f] if centre else 0.0
        for i in range(folds.stop[f] - folds.start[f]):
            left[f, i] = y[folds.start[f] + i] - intercept
    for pair in state.pairs[:count]:
        j, f = pair >> 4, pair & 15
        x, r, size = at(at(columns, j), folds.start[f]), at(left, f), folds.stop[f] - folds.start[f]
        for i in range(0, size, FOLDS):
            store(fma(splat(-state.slope[j, f]), load_until(x, i, size), load(r, i)), r, i)
    in_all = 0.0
    for f in range(len(folds.start)):
        errors[f] = 0.0
        for i in range(folds.stop[f] - folds.start[f]):
            errors[f] += left[f, i] ** 2
        in_all += errors[f]
    return in_all


@stage
def _aim(excess: float) -> float:
    """The slack whose doubt is half of an error's excess over the least so far."""
    _, linear, square = DOUBT
    root = (np.sqrt(linear**2 + 2 * square * excess) - linear) / (2 * square)
    return min(max(root, LEAST_AIM), MOST_AIM)


@kernel
def rough_net(
    columns: Array, y: Array, n: int, centre: bool, folds: Folds, l1: Array, l2: Array,
    steps_a_point: float, errors: Array, slack: Array, entry: Array, by_column: Array,
    by_row: Array, residuals: Array,
) -> bool:  # fmt: skip
    """Fill `errors` (points, folds) and raise `slack` (points,), at l1 and l2 (points, folds).

    y (rows,) is packed as a column. `entry` (p,) falls to the first point at which each column
    took part. The last three are zeroed scratch: (3, p, FOLDS), (rows, FOLDS) and (3, folds, rows).
    Returns False if it gave up, because it did not converge or ran out of steps.
    """
    p, (points, lanes) = len(columns), l1.shape
    by_fold = np.zeros((6, FOLDS), np.float32)
    pairs = np.empty((2, p * lanes + 1), np.int32)
    state = Descent(
        by_column[0], by_column[1], residuals[0], residuals[1], by_fold[0], by_fold[1], by_fold[2],
        by_fold[3], by_fold[4], by_fold[5], pairs[0], pairs[1],
    )  # fmt: skip
    for f in range(lanes):
        for i in range(n):
            if not folds.start[f] <= i < folds.stop[f]:
                state.residual[f, i] = y[i]
                state.total[f] += y[i]
                state.rows_fitted[f] += 1
    latest, steps_left = np.zeros(SETTLING), SETTLING * steps_a_point
    count, chosen_at, least, aim = 0, np.inf, np.inf, LEAST_AIM
    for point in range(points):
        for f in range(lanes):
            state.bound[f], state.ridge[f] = l1[point, f] / 2, l2[point, f]
        now, last, earlier = l1[point, 0], l1[max(point - 1, 0), 0], l1[max(point - 2, 0), 0]
        _extrapolate(state, count, (last - now) / (earlier - last) if point > 1 else 0.0)
        if now < MARGIN * chosen_at * (now / last) ** -0.5:  # to the nearest step
            products(columns, state.residual, by_row, by_column[2])
            count, chosen_at = _choose_pairs(state, folds, by_column[2], entry, point), now
        reached, steps = _settle(state, columns, folds, count, aim)
        steps_left += steps_a_point - steps
        error = _held_out(state, columns, y, folds, count, centre, residuals[2], errors[point])
        if not (reached <= MOST_SLACK and error < np.inf and steps_left >= 0):
            return False
        slack[point] = max(slack[point], reached)
        least = min(least, error)
        latest[point % SETTLING] = lowest = error
        for own in latest:
            lowest = min(lowest, own)
        aim = _aim(max(lowest / least - 1, 0.0))
    return True
