"""The exact piecewise linear paths: least angle regression, the lasso and the stagewise limit.

All active columns share the largest |x'r| = C, which is half the penalty. As C falls, the slopes
move along w = (X_A'X_A)^-1 sign(X_A'r). A slope that may not move against its sign (a zero one
in the lasso, any one in stagewise) makes w a non-negative least squares problem, which is solved
by Lawson and Hanson's steps. That also settles ties.
"""

import numpy as np

from hdreg_sim.kernels.active import add_gram_times, hold
from hdreg_sim.kernels.cholesky import append, backward, forward, remove
from hdreg_sim.kernels.compiler import Array, helper, kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import add_scaled, clear, dot, set_scaled

LAR, LASSO, STAGEWISE = range(3)
FREE, ACTIVE, ALIASED = range(3)
SIGN, HALF, DIRECTION, FEASIBLE, WORK = range(5)  # by place; HALF is U^-T sign
SLOPE, RATE, CORRELATION, DECAY = range(4)  # by column


@helper
def _release(
    i: int, k: int, U: Array, held: Array, active: Array, state: Array, places: Array, by: Array
) -> None:
    """Take the column in place i out of the active set."""
    state[active[i]] = FREE
    by[RATE, active[i]] = 0.0
    remove(at(U, 0), U.shape[1], k, i)
    set_scaled(at(held, i), 1.0, at(held, i + 1), (k - 1 - i) * held.shape[1])
    for later in range(i, k - 1):
        active[later] = active[later + 1]
        places[SIGN, later] = places[SIGN, later + 1]
        places[FEASIBLE, later] = places[FEASIBLE, later + 1]
    set_scaled(at(places, HALF), 1.0, at(places, SIGN), k - 1)
    forward(at(U, 0), U.shape[1], k - 1, at(places, HALF))
    for j in range(len(state)):
        if state[j] == ALIASED:
            state[j] = FREE


@helper
def _blocking(kind: int, k: int, active: Array, places: Array, by: Array) -> int:
    """Move the feasible direction towards the new one; return the place that stops it, or -1."""
    share, blocked = 1.0, -1
    for i in range(k if kind != LAR else 0):
        new, old = places[DIRECTION, i], places[FEASIBLE, i]
        bound = kind == STAGEWISE or by[SLOPE, active[i]] == 0
        if bound and new * places[SIGN, i] < 0 and old / (old - new) < share:
            share, blocked = max(old / (old - new), 0.0), i
    for i in range(k):
        places[FEASIBLE, i] += share * (places[DIRECTION, i] - places[FEASIBLE, i])
    return blocked


@helper
def _next_entry(C: float, step: float, state: Array, by: Array) -> tuple[float, int, float]:
    """The first free column whose |x'r| catches up with C within `step`, and its sign."""
    entering, sign = -1, 0.0
    correlation, decay = at(by, CORRELATION), at(by, DECAY)
    for j in range(len(state)):
        ahead = correlation[j] - step * decay[j]
        if abs(ahead) > C - step and state[j] == FREE:
            side = 1.0 if ahead > 0 else -1.0
            closing = 1.0 - side * decay[j]
            if closing > 1e-11:  # a copy of an active column keeps pace for ever
                step = min(step, max(C - side * correlation[j], 0.0) / closing)
                entering, sign = j, side
    return step, entering, sign


@helper
def _follow(
    kind: int, Z: Array, G: Array, xy: Array, rank: int, lam: Array,
    coef: Array, refit: Array, knots: Array,
    U: Array, held: Array, active: Array, seen: Array, state: Array, places: Array, by: Array,
) -> bool:  # fmt: skip
    p, stride = len(xy), U.shape[1]
    C = 0.0
    for j in range(p):
        by[SLOPE, j] = by[RATE, j] = by[DECAY, j] = 0.0
        by[CORRELATION, j], state[j] = xy[j], FREE
        C = max(C, abs(xy[j]))
    negligible = 1e-13 * C
    k = moved = point = knot = 0
    for _ in range(200 * (rank + 5)):
        while k:
            set_scaled(at(places, DIRECTION), 1.0, at(places, HALF), k)
            backward(at(U, 0), stride, k, at(places, DIRECTION))
            blocked = _blocking(kind, k, active, places, by)
            if blocked < 0:
                break
            _release(blocked, k, U, held, active, state, places, by)
            k -= 1
        clear(at(by, DECAY), p)
        add_gram_times(at(by, DECAY), 1.0, Z, G, held, k, at(places, DIRECTION), at(places, WORK))

        step, entering, sign, crossing = C, -1, 0.0, -1
        if k < rank:
            step, entering, sign = _next_entry(C, C, state, by)
        if k == 0:  # the first entry is due now
            for j in range(p):
                if abs(by[CORRELATION, j]) >= C > 0 and state[j] == FREE:
                    step, entering, sign = 0.0, j, 1.0 if by[CORRELATION, j] > 0 else -1.0
                    break
        for i in range(k):
            slope, rate = by[SLOPE, active[i]], places[DIRECTION, i]
            by[RATE, active[i]] = rate
            if slope * rate < 0 and abs(slope) < step * abs(rate):
                step, crossing = -slope / rate, i
        if C - step <= negligible:
            step, entering, crossing = C, -1, -1

        first = point
        while point < len(lam) and lam[point] >= 2 * (C - step):
            point += 1
        for i in range(moved if point > first else 0):
            j = seen[i]
            slope, rate, out = by[SLOPE, j], by[RATE, j], at(coef, j)
            for g in range(first, point):
                value = slope + (C - 0.5 * lam[g]) * rate
                out[g] = value if abs(value) > 1e-14 * abs(slope) else 0.0
            for g in range(first, point if len(refit) else 0):
                refit[j, g] = slope + C * rate if out[g] != 0 else 0.0  # least squares on A
        add_scaled(at(by, SLOPE), step, at(by, RATE), p)
        add_scaled(at(by, CORRELATION), -step, at(by, DECAY), p)
        C -= step
        if crossing >= 0:
            by[SLOPE, active[crossing]] = 0.0
        if len(knots) and (step > 0 or knot == 0):
            if knot == len(knots):
                return False
            knots[knot, 0], knots[knot, 1], knots[knot, 2] = 2 * C, k, 0.0
            for i in range(moved):
                knots[knot, 2] += abs(by[SLOPE, seen[i]])
            knot += 1
        if point == len(lam):
            return True

        if crossing >= 0:  # for the other two paths, it is only a kink in |b|_1
            if kind == LASSO:
                _release(crossing, k, U, held, active, state, places, by)
                k -= 1
        elif entering >= 0:
            column = at(places, WORK)
            hold(Z, G, held, active, k, entering, column)
            state[entering] = ALIASED
            if append(at(U, 0), stride, k, column, 1e-15 * column[k]):
                state[entering] = ACTIVE
                places[SIGN, k], places[FEASIBLE, k] = sign, 0.0
                places[HALF, k] = (sign - dot(column, at(places, HALF), k)) * U[k, k]
                k += 1
                seen[moved], i = entering, 0
                while seen[i] != entering:
                    i += 1
                moved += i == moved
    return False


@kernel
def homotopy(
    kind: int, Z: Array, G: Array, xy: Array, rank: Array, lam: Array,
    coef: Array, refit: Array, knots: Array, finished: Array,
) -> None:  # fmt: skip
    """Slopes at the falling penalties `lam`, into the zeroed `coef` (items, p, points).

    Unless they are empty, `refit` gets least squares on each support, and `knots` gets a row
    (penalty, active columns before it, |b|_1) for each knot.
    """
    items, rows, p = Z.shape
    most = min(rows, p) + 1
    U, held = np.empty((most, most)), np.empty((most, p if G.shape[1] else rows))
    active, seen, state = np.empty(most, np.int64), np.empty(p + 1, np.int64), np.empty(p, np.int64)
    places, by = np.empty((5, rows + 1)), np.empty((4, p))
    clear(at(U, 0), most * most)
    for b in range(items):
        finished[b] = _follow(
            kind, Z[b], G[b], xy[b], rank[b], lam[b], coef[b], refit[b], knots[b],
            U, held, active, seen, state, places, by,
        )  # fmt: skip
