"""The exact elastic net on a grid, by an active-set method.

Given the active set A and its signs s, the solution is (X_A'X_A + l2 I) b = X_A'y - t s, with
t = l1 / 2. The set is guessed by extrapolating the last two solutions, then mended until the
optimality conditions hold: wholesale at first, then by steps that lower the objective and so must
end. When A outgrows the rows, the system is solved for the residual instead:
(X_A X_A' + l2 I) r = l2 y + t X_A s.
"""

import numpy as np

from hdreg_sim.kernels.active import add_gram_times, hold
from hdreg_sim.kernels.cholesky import append, backward, factor, forward, inverse_diagonal
from hdreg_sim.kernels.compiler import Array, helper, kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import add_gram, add_rows, add_scaled, clear, set_scaled

SIGN, SLOPE, GRADIENT, LAST_SLOPE, LAST_GRADIENT = range(5)  # by column
TARGET, SIGNED_SUM, WORK = range(3)  # by place, or by row
WHOLESALE_ROUNDS = 6


@helper
def _shift_dual(Z: Array, j: int, amount: float, sign: float, S: Array, places: Array) -> None:
    """Add column j to X_A X_A' and X_A s (amount 1), or take it out (amount -1)."""
    rows, column = Z.shape[0], at(places, WORK)
    for i in range(rows):
        column[i] = Z[i, j]
    add_gram(at(S, 0), S.shape[1], amount, column, rows, 1, rows)
    add_scaled(at(places, SIGNED_SUM), amount * sign, column, rows)


@helper
def _enter(
    j: int, sign: float, k: int, dual: bool, Z: Array, G: Array,
    S: Array, held: Array, active: Array, places: Array, by: Array,
) -> bool:  # fmt: skip
    """Put column j in place k. Returns whether the system is now the one for the residual."""
    by[SIGN, j], active[k] = sign, j
    if dual:
        _shift_dual(Z, j, 1.0, sign, S, places)
    elif k < len(held):
        hold(Z, G, held, active, k, j, at(places, WORK))
        for i in range(k + 1):
            S[i, k] = S[k, i] = places[WORK, i]
    else:
        clear(at(S, 0), S.size)
        clear(at(places, SIGNED_SUM), Z.shape[0])
        for i in range(k + 1):
            _shift_dual(Z, active[i], 1.0, by[SIGN, active[i]], S, places)
        return True
    return dual


@helper
def _leave(
    i: int, k: int, dual: bool, Z: Array,
    S: Array, held: Array, active: Array, places: Array, by: Array,
) -> None:  # fmt: skip
    """Remove the column in place i of k; the last one takes its place."""
    j, last = active[i], k - 1
    if dual:
        _shift_dual(Z, j, -1.0, by[SIGN, j], S, places)
    else:
        set_scaled(at(held, i), 1.0, at(held, last), held.shape[1])
        set_scaled(at(S, i), 1.0, at(S, last), k)
        for other in range(k):
            S[other, i] = S[other, last]
    by[SIGN, j] = by[SLOPE, j] = 0.0
    active[i], places[TARGET, i] = active[last], places[TARGET, last]


@helper
def _trace(
    Z: Array, z: Array, G: Array, xy: Array, l1: Array, l2: Array, coef: Array,
    S: Array, U: Array, held: Array, active: Array, places: Array, by: Array,
) -> bool:  # fmt: skip
    rows, p = Z.shape
    stride = S.shape[1]
    sign, slope, gradient = at(by, SIGN), at(by, SLOPE), at(by, GRADIENT)
    last_slope, last_gradient = at(by, LAST_SLOPE), at(by, LAST_GRADIENT)
    target, work, factored = at(places, TARGET), at(places, WORK), at(U, 0)
    top = 0.0
    for j in range(p):
        sign[j] = slope[j] = last_slope[j] = 0.0
        gradient[j] = last_gradient[j] = xy[j]
        top = max(top, abs(xy[j]))
    t, fall, ridge = top, 0.0, -1.0
    k = point = 0
    dual = False
    while point < len(l1):
        goal = 0.5 * l1[point]
        if goal >= top or goal <= 0 or top == 0:
            point += 1
            continue
        new = max(goal, 0.7 * t)  # a distant penalty is approached in stages
        reach = min((t - new) / fall, 2.0) if fall > 0 else 0.0
        wanted = l2[point] if l2[0] == l2[-1] and len(l2) > 1 else l2[point] * min(new / goal, 1e6)
        stale = wanted != ridge or dual
        t, fall, ridge = new, t - new, wanted
        for i in range(k - 1, -1, -1):
            j = active[i]
            ahead = slope[j] + reach * (slope[j] - last_slope[j])
            last_slope[j] = slope[j]
            if ahead * sign[j] <= 0:
                _leave(i, k, dual, Z, S, held, active, places, by)
                k, stale, last_slope[j] = k - 1, True, 0.0
                last_gradient[j] = gradient[j] = 0.0
        for j in range(p):
            ahead = gradient[j] + reach * (gradient[j] - last_gradient[j])
            last_gradient[j], gradient[j] = gradient[j], ahead

        for attempt in range(100 + 20 * p):
            settled = attempt > 0
            safe = attempt >= WHOLESALE_ROUNDS
            share, blocked = 1.0, -1
            if attempt > 0:
                for i in range(k):
                    old = slope[active[i]]
                    if target[i] * sign[active[i]] < 0:
                        settled = False
                        if safe and old / (old - target[i]) < share:
                            share, blocked = old / (old - target[i]), i
                for i in range(k - 1, -1, -1):
                    j = active[i]
                    slope[j] = slope[j] + share * (target[i] - slope[j]) if share < 1 else target[i]
                    if i == blocked or slope[j] * sign[j] < 0:
                        _leave(i, k, dual, Z, S, held, active, places, by)
                        k, stale, gradient[j], last_slope[j] = k - 1, True, 0.0, 0.0
            bound = t + 1e-13 * top
            for j in range(p if blocked < 0 else 0):
                if abs(gradient[j]) > bound and sign[j] == 0:
                    side = 1.0 if gradient[j] > 0 else -1.0
                    dual = _enter(j, side, k, dual, Z, G, S, held, active, places, by)
                    stale, settled = stale or dual, False
                    if not stale:
                        work[k] += ridge
                        append(factored, stride, k, work, ridge)
                    k += 1
            if settled:
                break

            size = rows if dual else k
            if stale:
                factor(factored, at(S, 0), stride, size, ridge, ridge)
                stale = False
            if dual:
                set_scaled(target, ridge, at(z, 0), rows)
                add_scaled(target, t, at(places, SIGNED_SUM), rows)
            else:
                for i in range(k):
                    target[i] = xy[active[i]] - t * sign[active[i]]
            forward(factored, stride, size, target)
            backward(factored, stride, size, target)
            if dual:
                clear(gradient, p)
                add_rows(gradient, 1.0, target, at(Z, 0), p, rows, p)
                for i in range(k):
                    target[i] = (gradient[active[i]] - t * sign[active[i]]) / ridge
            elif k < p:
                set_scaled(gradient, 1.0, at(xy, 0), p)
                add_gram_times(gradient, -1.0, Z, G, held, k, target, work)
        else:
            return False
        if t == goal:
            for i in range(k):
                coef[active[i], point] = slope[active[i]]
            point += 1
    return True


@kernel
def elastic_net(
    Z: Array, z: Array, G: Array, xy: Array, l1: Array, l2: Array, coef: Array, finished: Array
) -> None:
    """Slopes at each (l1, l2), l1 falling, into the zeroed `coef`. Points at l1 = 0 stay zero."""
    items, rows, p = Z.shape
    most = p if G.shape[1] else min(p, rows + rows // 4)
    side = max(most, rows)
    S, U = np.empty((side, side)), np.empty((side, side))
    held, active = np.empty((most, p if G.shape[1] else rows)), np.empty(p, np.int64)
    places, by = np.empty((3, max(p, rows) + 1)), np.empty((5, p))
    clear(at(S, 0), side * side)
    for b in range(items):
        finished[b] = _trace(
            Z[b], z[b], G[b], xy[b], l1[b], l2[b], coef[b], S, U, held, active, places, by
        )


@kernel
def elastic_net_df(Z: Array, coef: Array, l2: Array, df: Array) -> None:
    """The trace of X_A (X_A'X_A + l2 I)^-1 X_A', from the smaller of its two forms."""
    items, rows, p = Z.shape
    side = min(rows, p)
    M, S, work = np.empty((p, rows)), np.empty((side, side)), np.empty(side)
    for b in range(items):
        for point in range(coef.shape[2]):
            k = 0
            for j in range(p):
                k += coef[b, j, point] != 0
            size, flat, place = min(k, rows), at(M, 0), 0
            for j in range(p):
                if coef[b, j, point] != 0:
                    for i in range(rows):
                        flat[i * k + place if k <= rows else place * rows + i] = Z[b, i, j]
                    place += 1
            ridge = l2[b, point]
            df[b, point] = size
            if ridge > 0:
                clear(at(S, 0), size * side)
                add_gram(at(S, 0), side, 1.0, flat, size, max(k, rows), size)
                factor(at(S, 0), at(S, 0), side, size, ridge, ridge)
                for j in range(size):
                    df[b, point] -= ridge * inverse_diagonal(at(S, 0), side, size, j, at(work, 0))
