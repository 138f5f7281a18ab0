"""Rough fits of the elastic net, for all folds down a fine grid together, by coordinate descent.

A fit whose optimality conditions are out by a share e of the penalty is the exact fit under column
weights within e of 1. That share is its `slack`, and is reported with its held-out error.
"""

from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel, stage
from hdreg_sim.kernels.lanes import at, fma, load, load_until, splat, store, store_until
from hdreg_sim.kernels.packed import FOLDS, Folds, dot, products

LEAST_AIM, MOST_AIM = 0.03, 0.9  # the slack that is aimed at
MOST_SLACK = 1.5  # beyond it the fits tell nothing
DOUBT = (0.004, 0.3, 5.0)  # an error may be out by this polynomial in the slack, as a share
USUAL_SWEEPS, MOST_SWEEPS = 50, 200
MOST_MOMENTUM = 0.8  # the share of a sweep's change that is made again before the next
SETTLING = 6  # points; an error must stay high for so long before the aim is loosened
MARGIN = 0.9  # a column takes part from this share of its bound, until the bound has fallen so far


class Fits(NamedTuple):
    slope: Array  # (p, FOLDS)
    residual: Array  # (folds, rows), without the intercept
    total: Array  # (FOLDS,): the sum of each residual


class Descent(NamedTuple):
    now: Fits
    last_point: Fits
    last_sweep: Fits
    bound: Array  # (FOLDS,): half of l1
    ridge: Array
    rows_fitted: Array
    slack: Array
    takes_part: Array  # (p, FOLDS): 1 or 0
    order: Array  # the columns that take part in any fold
    pairs: Array  # j * FOLDS + f, for each column and fold that take part
    unsettled: Array  # those of them whose folds have not converged


@helper
def _extrapolate(now: Fits, before: Fits, pairs: Array, ahead: float) -> None:
    """Go on by `ahead` times the last change, in the folds that have any of these pairs."""
    reach, moving = np.float32(ahead), 0
    slope, old = at(now.slope, 0), at(before.slope, 0)
    for pair in pairs:
        last = slope[pair]
        slope[pair] += reach * (last - old[pair])
        old[pair] = last
        moving |= 1 << (pair % FOLDS)  # a bit for each fold
    for f in range(len(now.residual)):
        own = reach if moving & (1 << f) else np.float32(0.0)
        r, old = at(now.residual, f), at(before.residual, f)
        for i in range(now.residual.shape[1]):
            last = r[i]
            r[i] += own * (last - old[i])
            old[i] = last
        total = now.total[f]
        now.total[f] += own * (total - before.total[f])
        before.total[f] = total


@stage
def _choose_pairs(state: Descent, folds: Folds, entry: Array, point: int) -> tuple[int, int]:
    """Those that have a slope, or are near their bound. Counts the columns and the pairs.

    `state.takes_part` holds the `products` on entry, and is overwritten.
    """
    columns, count, share, found = 0, 0, np.float32(MARGIN), state.takes_part
    for j in range(len(found)):
        any_part = 0
        for f in range(FOLDS):
            gradient = abs(found[j, f] - folds.mean[j, f] * state.now.total[f])
            is_near = gradient > share * state.bound[f] * folds.scale[j, f]
            has_slope = (state.now.slope[j, f] != 0) | (state.last_point.slope[j, f] != 0)
            takes_part = (is_near | has_slope) & (folds.squares[j, f] > 0)
            found[j, f] = takes_part
            any_part |= takes_part
        if any_part:
            state.order[columns] = j
            columns += 1
            for f in range(len(folds.start)):
                state.pairs[count] = j * FOLDS + f
                count += found[j, f] != 0
                if found[j, f]:
                    entry[f, j] = min(entry[f, j], point)
    return columns, count


@stage
def _list_unsettled(state: Descent, order: Array, aim: float, seed: int) -> int:
    """The pairs of the folds that are short of the aim, with the columns shuffled. Counts them."""
    for i in range(len(order) - 1, 0, -1):
        seed = (1664525 * seed + 1013904223) % 2**32  # Knuth and Lewis's generator
        other = seed * (i + 1) // 2**32
        order[i], order[other] = order[other], order[i]
    count = 0
    for j in order:
        for f in range(len(state.now.residual)):
            state.unsettled[count] = j * FOLDS + f
            count += (state.takes_part[j, f] != 0) & (state.slack[f] > aim)
    return count


@stage
def _sweep(state: Descent, columns: Array, folds: Folds, pairs: Array) -> None:
    """One step for each pair. `slack` rises to the largest breach that is met."""
    rows, zero = columns.shape[1], np.float32(0.0)
    for pair in pairs:
        j, f = pair >> 4, pair & 15
        x, r = at(columns, j), at(state.now.residual, f)
        old, squares, scale = state.now.slope[j, f], folds.squares[j, f], folds.scale[j, f]
        bound, curvature = state.bound[f] * scale, squares + state.ridge[f] * scale * scale
        pull = dot(x, r, rows) - folds.mean[j, f] * state.now.total[f] + squares * old
        new = (max(pull - bound, zero) + min(pull + bound, zero)) / curvature
        if new != old:
            state.now.slope[j, f] = new
            state.slack[f] = max(state.slack[f], abs(new - old) * curvature / bound)
            state.now.total[f] -= (new - old) * folds.mean[j, f] * state.rows_fitted[f]
            step = splat(old - new)
            for i in range(0, rows, FOLDS):
                store(fma(step, load(x, i), load(r, i)), r, i)
            for i in range(folds.start[f], folds.stop[f], FOLDS):
                store_until(splat(zero), r, i, folds.stop[f])


@stage
def _settle(
    state: Descent, columns: Array, folds: Folds, order: Array, pairs: Array, aim: float
) -> tuple[float, int]:
    """Sweep each fold until its slack is at most `aim`. Returns the largest left, and the steps.

    In a fixed order, descent crawls where all columns are correlated, and momentum can diverge.
    A slack is raised where it took many sweeps: the columns are then ill-conditioned, and it hides
    more.
    """
    worst, steps = 0.0, 0
    for sweep in range(MOST_SWEEPS):
        if sweep > 0:
            pairs = state.unsettled[: _list_unsettled(state, order, aim, sweep)]
            momentum = min((sweep - 1) / (sweep + 1), MOST_MOMENTUM)
            _extrapolate(state.now, state.last_sweep, pairs, momentum)
        for f in range(FOLDS):
            state.slack[f] = 0.0
        _sweep(state, columns, folds, pairs)
        steps += len(pairs)
        hidden, all_settled = LEAST_AIM * max(sweep / USUAL_SWEEPS - 1, 0.0), True
        for f in range(FOLDS):
            if state.slack[f] <= aim or sweep == MOST_SWEEPS - 1:
                worst = max(worst, state.slack[f] + hidden)
            else:
                all_settled = False
        if all_settled:
            break
    return worst, steps


@stage
def _held_out(
    state: Descent, columns: Array, y: Array, folds: Folds, pairs: Array, centre: bool, left: Array,
    errors: Array,
) -> float:  # fmt: skip
    """Each fold's sum of squared errors, and their total. `left` (folds, rows) is scratch."""
    for f in range(len(folds.start)):
        intercept = state.now.total[f] / state.rows_fitted[f] if centre else 0.0
        for i in range(folds.stop[f] - folds.start[f]):
            left[f, i] = y[folds.start[f] + i] - intercept
    for pair in pairs:
        j, f = pair >> 4, pair & 15
        x, r, size = at(at(columns, j), folds.start[f]), at(left, f), folds.stop[f] - folds.start[f]
        for i in range(0, size, FOLDS):
            store(fma(splat(-state.now.slope[j, f]), load_until(x, i, size), load(r, i)), r, i)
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

    y (rows,) is packed as a column. `entry` (folds, p) falls to the first point at which each
    pair took part. The last three are zeroed scratch: (4, p, FOLDS), (rows, FOLDS) and
    (4, folds, rows). Returns False if it gave up, because it did not converge or ran out of steps.
    """
    p, (points, lanes) = len(columns), l1.shape
    by_fold = np.zeros((7, FOLDS), np.float32)
    lists = np.empty((3, p * lanes + 1), np.int32)
    state = Descent(
        now=Fits(by_column[0], residuals[0], by_fold[0]),
        last_point=Fits(by_column[1], residuals[1], by_fold[1]),
        last_sweep=Fits(by_column[2], residuals[2], by_fold[2]),
        bound=by_fold[3], ridge=by_fold[4], rows_fitted=by_fold[5], slack=by_fold[6],
        takes_part=by_column[3], order=lists[0], pairs=lists[1], unsettled=lists[2],
    )  # fmt: skip
    for f in range(lanes):
        for i in range(n):
            if not folds.start[f] <= i < folds.stop[f]:
                state.now.residual[f, i] = y[i]
                state.now.total[f] += y[i]
                state.rows_fitted[f] += 1
    latest, steps_left = np.zeros(SETTLING), SETTLING * steps_a_point
    order, pairs = state.order[:0], state.pairs[:0]
    chosen_at, least, aim = np.inf, np.inf, LEAST_AIM
    for point in range(points):
        for f in range(lanes):
            state.bound[f], state.ridge[f] = l1[point, f] / 2, l2[point, f]
        now, last, earlier = l1[point, 0], l1[max(point - 1, 0), 0], l1[max(point - 2, 0), 0]
        ahead = (last - now) / (earlier - last) if point > 1 else 0.0
        _extrapolate(state.now, state.last_point, pairs, ahead)  # the path is nearly linear in l1
        if now < MARGIN * chosen_at * (now / last) ** -0.5:  # to the nearest step
            products(columns, state.now.residual, by_row, state.takes_part)
            used, count = _choose_pairs(state, folds, entry, point)
            order, pairs, chosen_at = state.order[:used], state.pairs[:count], now
        reached, steps = _settle(state, columns, folds, order, pairs, aim)
        steps_left += steps_a_point - steps
        error = _held_out(state, columns, y, folds, pairs, centre, residuals[3], errors[point])
        if not (reached <= MOST_SLACK and error < np.inf and steps_left >= 0):
            return False
        slack[point] = max(slack[point], reached)
        least = min(least, error)
        latest[point % SETTLING] = lowest = error
        for own in latest:
            lowest = min(lowest, own)
        aim = _aim(max(lowest / least - 1, 0.0))
    return True
