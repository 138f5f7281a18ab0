"""The elastic net on a grid, by an active-set method on cross-products.

Given the active set A and its signs s, each times its weight, the solution is
(X_A'X_A + l2 I) b = X_A'y - t s, with t = l1 / 2. The set is guessed by extrapolating the last two
solutions, then mended until the optimality conditions hold: wholesale at first, then by steps that
lower the objective and so must end. When A outgrows the rows, the dual system is solved for the
residual instead: (X_A X_A' + l2 I) r = l2 y + t X_A s.

Each l2 needs its own Cholesky factor, unless the last one is near enough to iterate with.
"""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import backward, factor_from, forward, solve_near
from hdreg_sim.kernels.compiler import kernel, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.net_state import Net, admit, leave, watch_others
from hdreg_sim.kernels.vectors import (
    add_scaled,
    clear,
    listed_dots,
    set_scaled,
    workspace,
)
from hdreg_sim.kernels.watch import (
    COUNT,
    add_gram_times,
    add_products_with,
    begin,
    is_partial,
    new_watch,
)

NONE = -1
WHOLESALE_ROUNDS = 6
# t falls by at most this factor at once, so that the guess stays good; by less once the active
# columns crowd the rows, where mending a bad guess takes very many steps.
STAGE, CROWDED_STAGE = 0.7, 0.9
FURTHEST = 2.0  # a guess reaches at most this many times the last change ahead
MOST_RIDGE = 1e6  # at a stage, l2 keeps its ratio to t, up to this multiple of its goal
SLACK = 1e-13  # the rounding error that x'r is allowed, as a share of the largest |x'y|
MOST_GROWTH = 1e7  # rounding errors may grow by this much, which leaves about nine digits
FEWEST_KEPT = 40  # columns; a smaller factor costs no more than a few solutions with it
MOST_EXCESS = 1.5e-5  # for each column; see `_bears`. It was measured, and decides only the speed
TOLERANCE = 1e-8  # the share of t, or of a slope, that the slack may cost


@stage
def _start(net: Net, Z: Array, xy: Array) -> tuple[float, float, float]:
    """The null model. Returns its least t, the largest |x'y|, and that column's slope alone."""
    top, largest, leader = 0.0, 0.0, 0
    for j in range(len(xy)):
        net.sign[j] = net.slope[j] = net.last_slope[j] = 0.0
        net.gradient[j] = net.last_gradient[j] = xy[j]
        top = max(top, abs(xy[j]) / net.weight[j])
        if abs(xy[j]) > largest:
            largest, leader = abs(xy[j]), j
    square = 0.0
    for i in range(len(Z)):
        square += Z[i, leader] ** 2
    return top, largest, largest / square


@stage
def _guess(net: Net, k: int, dual: bool, t: float, reach: float, Z: Array) -> int:
    """Extrapolate x'r from t, and drop the slopes that are heading past zero. Returns the new k."""
    slope, last_slope = net.slope, net.last_slope
    gradient, last_gradient = net.gradient, net.last_gradient
    for j in range(Z.shape[1]):
        ahead = gradient[j] + reach * (gradient[j] - last_gradient[j])
        last_gradient[j] = gradient[j]
        gradient[j] = ahead
    for place in range(k - 1, -1, -1):
        j = net.active[place]
        ahead = slope[j] + reach * (slope[j] - last_slope[j])
        last_slope[j], net.target[place] = slope[j], ahead
        leaves = ahead * net.sign[j] <= 0
        if not net.watch.keeps_bits:
            last_gradient[j] = t * net.sign[j]
        elif leaves:
            last_gradient[j] = 0.0
        if leaves:
            leave(net, k, dual, place, Z)
            k -= 1
    return k


@stage
def _move(net: Net, k: int, dual: bool, wholesale: bool, Z: Array) -> tuple[int, bool, bool]:
    """Move the slopes to the target, and drop those that change sign.

    Unless `wholesale`, stop where the first one reaches zero. Returns the new k, whether the
    target had the right signs, and whether it was reached.
    """
    slope, sign, target = net.slope, net.sign, net.target
    share, blocked, signs_hold = 1.0, NONE, True
    for place in range(k):
        j = net.active[place]
        if target[place] * sign[j] < 0:
            signs_hold = False
            if not wholesale and slope[j] / (slope[j] - target[place]) < share:
                share = slope[j] / (slope[j] - target[place])
                blocked = place
    for place in range(k - 1, -1, -1):
        j = net.active[place]
        if share < 1:
            slope[j] += share * (target[place] - slope[j])
        else:
            slope[j] = target[place]
        if place == blocked or slope[j] * sign[j] < 0:
            leave(net, k, dual, place, Z)
            k -= 1
    return k, signs_hold, blocked == NONE


@stage
def _bears(net: Net, k: int, excess: float) -> bool:
    """Whether `solve_near` should cost less than a new factor, where U's l2 has this excess.

    Its errors fall by excess over the least eigenvalue. In a random design, that eigenvalue is in
    proportion to the least pivot's square over its diagonal entry. A new factor costs as much as
    k / 6 solutions, so a larger one is worth more repeats.
    """
    for i in range(k - 1, -1, -1):
        over_pivot = net.U[i, i] ** 2
        if abs(excess) * net.S[i, i] * over_pivot**2 > MOST_EXCESS * k:
            return False
    return True


@stage
def _aim(
    net: Net, k: int, dual: bool, t: float, ridge: float, excess: float, Z: Array, z: Array,
    G: Array, xy: Array,
) -> bool:  # fmt: skip
    """The target slopes for the present set and signs, and x'r there.

    U was made for ridge + excess. False if that did not serve.
    """
    rows, p = Z.shape
    target, gradient, active, watch = net.target, net.gradient, net.active, net.watch
    if excess != 0:
        set_scaled(net.scratch, 1.0, target, k)
    if dual:
        set_scaled(target, ridge, at(z, 0), rows)
        add_scaled(target, t, net.signed_sum, rows)
    else:
        for i in range(k):
            target[i] = xy[active[i]] - t * net.sign[active[i]]
    if excess == 0:
        size = rows if dual else k
        forward(at(net.U, 0), net.U.shape[1], size, target)
        backward(at(net.U, 0), net.U.shape[1], size, target)
    elif not solve_near(at(net.U, 0), net.U.shape[1], k, target, net.scratch, excess):
        return False
    if dual:
        set_scaled(net.residual, 1.0, target, rows)
        clear(gradient, p)
        add_products_with(gradient, 1.0, watch, Z, net.residual)
        if is_partial(watch):
            listed_dots(target, watch.copies, at(active, 0), k, net.residual, rows)
        for i in range(k):
            pull = target[i] if is_partial(watch) else gradient[active[i]]
            target[i] = (pull - t * net.sign[active[i]]) / ridge
    elif k < p:
        set_scaled(gradient, 1.0, at(xy, 0), p)
        add_gram_times(gradient, -1.0, watch, Z, G, active, k, target)
        if is_partial(watch):
            set_scaled(net.residual, 1.0, at(z, 0), rows)
            add_scaled(net.residual, -1.0, watch.image, rows)
    return True


@stage
def _is_accurate(
    net: Net, k: int, dual: bool, t: float, ridge: float, slack: float, lone_slope: float, Z: Array
) -> bool:
    """Whether cross-products had enough digits for the solution just found."""
    if k == 0:
        return True
    rows, p = Z.shape
    typical = lone_slope
    for i in range(k):
        typical += abs(net.slope[net.active[i]])
    typical /= k
    # A diagonal entry over its pivot is what cancelled there. Their sum estimates the condition.
    growth = 0.0
    for i in range(rows if dual else k):
        growth += (net.S[i, i] + ridge) * net.U[i, i] ** 2
    if not (growth < MOST_GROWTH and typical < np.inf):
        return False
    left = ridge * typical  # in the dual form, l2 b is what is left of x'r - t s
    if dual and not growth * (left + t) < MOST_GROWTH * left:
        return False
    if k < p and slack > TOLERANCE * min(t, left):
        for place in range(net.watch.tally[COUNT]):
            j = net.watch.listed[place]  # the slack may have kept out a slope of up to slack / l2
            if abs(net.gradient[j]) > t * net.weight[j] - slack:
                return False
    return True


@stage
def _trace(
    net: Net, Z: Array, z: Array, G: Array, xy: Array, length: Pointer, l1: Array, l2: Array,
    coef: Array,
) -> int:  # fmt: skip
    """One item's path. The arrays are the entry point's without their first axis."""
    rows, p = Z.shape
    top, largest, lone_slope = _start(net, Z, xy)
    begin(net.watch, Z, at(z, 0), at(xy, 0), length, net.weight, top)
    slack, keeps_bits = SLACK * largest, net.watch.keeps_bits
    U, S, stride = at(net.U, 0), at(net.S, 0), net.S.shape[1]
    constant_ridge = len(l2) > 1 and l2[0] == l2[-1]
    t = top
    fall = 0.0  # of t, at the last stage
    ridge = factored = -1.0  # the l2 of this stage, and that of U; none yet
    k = point = net.valid[0] = 0
    dual = False
    while point < len(l1):
        goal = 0.5 * l1[point]
        if goal >= top or goal <= 0:
            point += 1
            continue
        is_crowded = 2 * k > max(rows, 40) and not keeps_bits
        new_t = max(goal, (CROWDED_STAGE if is_crowded else STAGE) * t)
        new_ridge = l2[point]
        if new_t > goal and not constant_ridge:
            new_ridge *= min(new_t / goal, MOST_RIDGE)
        reach = min((t - new_t) / fall, FURTHEST) if fall > 0 else 0.0
        may_keep = k >= FEWEST_KEPT and not (dual or keeps_bits)
        is_kept = new_ridge == factored or (may_keep and _bears(net, k, factored - new_ridge))
        before = k
        k = _guess(net, k, dual, t, reach, Z)
        stale = k < before or dual
        if not is_kept:
            factored, stale, net.valid[0] = new_ridge, True, 0
        fall = t - new_t
        t, ridge = new_t, new_ridge

        for attempt in range(100 + 20 * p):  # more would mean that rounding has made a cycle
            signs_hold, reached = False, True
            if attempt > 0:
                before = k
                k, signs_hold, reached = _move(net, k, dual, attempt < WHOLESALE_ROUNDS, Z)
                stale = k < before
            before = k
            if signs_hold and k < p:
                watch_others(net, Z, t)
            if reached and k < p:
                k, dual, stale = admit(net, k, dual, stale, t, slack, factored, Z, G)
            if signs_hold and k == before:
                break
            for _ in range(2):  # with the factor at hand, and failing that with a new one
                if stale:
                    size = rows if dual else k
                    start = 0 if keeps_bits or dual else net.valid[0]
                    factored = ridge if start == 0 else factored
                    factor_from(start, U, S, stride, size, factored, factored)
                    net.valid[0] = size
                if _aim(net, k, dual, t, ridge, factored - ridge, Z, z, G, xy):
                    break
                stale, net.valid[0] = True, 0
            else:
                return point
        else:
            return point

        if t == goal:
            if not _is_accurate(net, k, dual, t, ridge, slack, lone_slope, Z):
                return point
            for i in range(k):
                coef[net.active[i], point] = net.slope[net.active[i]]
            point += 1
    return point


@kernel
def elastic_net_by_cholesky(
    Z: Array, z: Array, G: Array, xy: Array, length: Array, w: Array, l1: Array, l2: Array,
    keeps_bits: bool, coef: Array, solved: Array,
) -> None:  # fmt: skip
    """As `elastic_net`, but a path stops where it would lose digits. `solved` counts its points."""
    items, rows, p = Z.shape
    places = p if G.shape[1] else min(p, rows + rows // 4)
    side = max(places, rows)
    memory = workspace(10, max(rows, p) + 1)
    net = Net(
        S=workspace(side, side),
        U=workspace(side, side),
        watch=new_watch(rows, p, G.shape[1] > 0, keeps_bits),
        places=places,
        active=np.empty(p, np.int64),
        valid=np.zeros(1, np.int64),
        weight=at(memory, 8),
        sign=at(memory, 0),
        slope=at(memory, 1),
        gradient=at(memory, 2),
        last_slope=at(memory, 3),
        last_gradient=at(memory, 4),
        target=at(memory, 5),
        signed_sum=at(memory, 6),
        scratch=at(memory, 7),
        residual=at(memory, 9),
        memory=memory,
    )
    clear(at(net.S, 0), net.S.size)
    for b in range(items):
        set_scaled(net.weight, 1.0, at(w, b), p)
        solved[b] = _trace(net, Z[b], z[b], G[b], xy[b], at(length, b), l1[b], l2[b], coef[b])
