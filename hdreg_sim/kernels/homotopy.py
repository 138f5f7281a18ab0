"""The exact piecewise linear paths: least angle regression, the lasso and the stagewise limit.

All active columns share the largest |x'r| = C, which is half the penalty. As C falls, the slopes
move along w = (X_A'X_A)^-1 sign(X_A'r). A slope that may not move against its sign (a zero one
in the lasso, any one in stagewise) makes w a non-negative least squares problem, which is solved
by Lawson and Hanson's steps. That also settles ties.
"""

import math
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import append, backward, forward, remove
from hdreg_sim.kernels.compiler import kernel, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_scaled, clear, dot, set_scaled, workspace
from hdreg_sim.kernels.watch import (
    COUNT,
    Watch,
    activate,
    add_gram_times,
    add_products_with,
    begin,
    deactivate,
    is_due,
    is_partial,
    look_again,
    new_watch,
    products_with_active,
)

LAR, LASSO, STAGEWISE, POSITIVE = range(4)  # the last is the lasso with no negative slopes
FREE, ACTIVE, ALIASED = range(3)
NONE = -1
KEEPS_PACE = 1e-11  # a column that gains on C more slowly than this copies an active one
NEGLIGIBLE = 1e-13  # below this share of its first value, C is rounding error
CANCELLED = 1e-14  # a slope that has shrunk to this share of itself has reached zero
LEAST_PIVOT = 1e-15  # cross-products cannot resolve a smaller squared share of a column's length
KNOTS_PER_COLUMN = 200  # far more than any real path has; it ends a cycle among ties


class Walk(NamedTuple):
    """The state of a path. The k active columns have the places 0 to k - 1."""

    U: Array  # (places, places): the Cholesky factor of X_A'X_A
    active: Array  # (places,): the column in each place
    seen: Array  # (p,): the columns that have ever been active
    state: Array  # (p,): FREE, ACTIVE or ALIASED
    # By place:
    sign: Pointer
    half: Pointer  # U^-T sign
    direction: Pointer  # w
    feasible: Pointer  # the last w that moved no slope against its sign
    scratch: Pointer
    # By column:
    slope: Pointer
    rate: Pointer  # what the slope gains as C falls by 1
    correlation: Pointer  # x'r
    decay: Pointer  # what x'r loses as C falls by 1
    ones: Pointer  # the weights of the penalty
    residual: Pointer  # by row; kept only while some columns are not watched
    memory: Array  # behind the pointers


@stage
def _start(walk: Walk, xy: Array, positive: bool) -> float:
    """The null model. Returns C."""
    C = 0.0
    for j in range(len(xy)):
        walk.slope[j] = walk.rate[j] = walk.decay[j] = 0.0
        walk.correlation[j] = xy[j]
        walk.state[j] = FREE
        C = max(C, xy[j] if positive else abs(xy[j]))
    return C


@stage
def _admit(walk: Walk, watch: Watch, k: int, j: int, sign: float, Z: Array, G: Array) -> bool:
    """Put column j in place k, unless it is aliased."""
    column = walk.scratch
    activate(watch, walk.active, k, j)
    products_with_active(column, watch, Z, G, walk.active, k)
    if not append(at(walk.U, 0), walk.U.shape[1], k, column, LEAST_PIVOT * column[k]):
        walk.state[j] = ALIASED
        deactivate(watch, j)
        return False
    walk.state[j] = ACTIVE
    walk.sign[k] = sign
    walk.feasible[k] = 0.0
    walk.half[k] = (sign - dot(column, walk.half, k)) * walk.U[k, k]
    return True


@stage
def _note_seen(seen: Array, count: int, j: int) -> int:
    """Add j to seen[:count] if it is new. Returns the new count."""
    for i in range(count):
        if seen[i] == j:
            return count
    seen[count] = j
    return count + 1


@stage
def _release(walk: Walk, watch: Watch, k: int, place: int, C: float) -> None:
    """Take the column in this place out of the active set. The later ones move up."""
    U, active, state = walk.U, walk.active, walk.state
    deactivate(watch, active[place])
    if not watch.keeps_bits:
        walk.correlation[active[place]] = walk.sign[place] * C
    state[active[place]] = FREE
    walk.rate[active[place]] = 0.0
    remove(at(U, 0), U.shape[1], k, place)
    for later in range(place, k - 1):
        active[later] = active[later + 1]
        walk.sign[later] = walk.sign[later + 1]
        walk.feasible[later] = walk.feasible[later + 1]
    set_scaled(walk.half, 1.0, walk.sign, k - 1)
    forward(at(U, 0), U.shape[1], k - 1, walk.half)
    for j in range(len(state)):
        if state[j] == ALIASED:
            state[j] = FREE


@stage
def _aim(walk: Walk, k: int, kind: int) -> int:
    """Solve for w, and move the feasible direction to it. Returns a place that stops that."""
    set_scaled(walk.direction, 1.0, walk.half, k)
    backward(at(walk.U, 0), walk.U.shape[1], k, walk.direction)
    share, blocked = 1.0, NONE
    if kind != LAR:
        for i in range(k):
            new, old = walk.direction[i], walk.feasible[i]
            bound = kind == STAGEWISE or walk.slope[walk.active[i]] == 0
            if bound and new * walk.sign[i] < 0 and old / (old - new) < share:
                share = max(old / (old - new), 0.0)
                blocked = i
    for i in range(k):
        walk.feasible[i] += share * (walk.direction[i] - walk.feasible[i])
    return blocked


@stage
def _next_entry(
    walk: Walk, watch: Watch, k: int, C: float, positive: bool
) -> tuple[float, int, float]:
    """How far C falls until a free column's |x'r| catches up, that column, and its sign."""
    correlation, decay, state = walk.correlation, walk.decay, walk.state
    if k == 0:  # the first entry is due now
        for j in range(len(state)):
            size = correlation[j] if positive else abs(correlation[j])
            if size >= C > 0 and state[j] == FREE:
                return 0.0, j, 1.0 if correlation[j] > 0 else -1.0
    step, entering, sign = C, NONE, 0.0
    for place in range(watch.tally[COUNT]):
        j = watch.listed[place]
        ahead = correlation[j] - step * decay[j]
        if (abs(ahead) > C - step) & (state[j] == FREE):  # one branch, which is seldom taken
            side = 1.0 if ahead > 0 else -1.0
            closing = 1.0 - side * decay[j]
            if closing > KEEPS_PACE and not (positive and side < 0):
                step = min(step, max(C - side * correlation[j], 0.0) / closing)
                entering, sign = j, side
    return step, entering, sign


@stage
def _next_crossing(walk: Walk, k: int, step: float) -> tuple[float, int]:
    """Set the rates, and cut `step` short where a slope reaches zero. Returns it and that place."""
    crossing, overshoots = NONE, False
    for i in range(k):
        slope, rate = walk.slope[walk.active[i]], walk.direction[i]
        walk.rate[walk.active[i]] = rate
        overshoots |= (slope * rate < 0) & (abs(slope) < step * abs(rate))
    for i in range(k if overshoots else 0):  # seldom, so that its divisions cost little
        slope, rate = walk.slope[walk.active[i]], walk.direction[i]
        if slope * rate < 0 and abs(slope) < step * abs(rate):
            step = -slope / rate
            crossing = i
    return step, crossing


@stage
def _watches_others(walk: Walk, watch: Watch, Z: Array, C: float, step: float) -> bool:
    """Watch any column that catches up within this step. True if that took a pass over Z.

    |x'r| - C is convex along the step, so it is enough to look at its end.
    """
    rows, p = Z.shape
    end = walk.scratch
    set_scaled(end, 1.0, walk.residual, rows)
    add_scaled(end, -step, watch.image, rows)
    if not is_due(watch, Z, end, C - step):
        return False
    look_again(watch, Z, end, walk.ones, C - step)
    clear(walk.decay, p)
    add_products_with(walk.decay, 1.0, watch, Z, watch.image)
    set_scaled(walk.correlation, 1.0, watch.at_anchor, p)
    add_scaled(walk.correlation, step, walk.decay, p)
    return True


@stage
def _write_points(
    walk: Walk, seen: int, C: float, lam: Array, first: int, last: int, coef: Array, refit: Array
) -> None:
    """Fill columns first to last - 1 of `coef` and `refit` (p, points), from the knot at C."""
    for point in range(first, last):
        fall = C - 0.5 * lam[point]
        for j in walk.seen[:seen]:
            slope = walk.slope[j]
            value = slope + fall * walk.rate[j]
            coef[j, point] = value if abs(value) > CANCELLED * abs(slope) else 0.0
        for j in walk.seen[: seen if len(refit) else 0]:
            # Least squares on A is this segment's end at C = 0.
            refit[j, point] = walk.slope[j] + C * walk.rate[j] if coef[j, point] != 0 else 0.0


@stage
def _locate(
    walk: Walk, k: int, C: float, end: float, rss: float, tss: float, ratios: Array, lam: Array,
    first: int,
) -> float:  # fmt: skip
    """Set `lam` where C^2 / RSS falls to the next ratios before `end`. Returns the RSS at `end`.

    Along a segment RSS = least + growth C^2, where growth = sign'(X_A'X_A)^-1 sign.
    """
    growth = dot(walk.half, walk.half, k)
    least = rss - growth * C**2
    if least < NEGLIGIBLE * tss:
        least = 0.0
    for point in range(first, len(lam)):
        shrink = 1 - ratios[point] * growth
        lam[point] = 2 * math.sqrt(ratios[point] * least / shrink) if shrink > 0 else 2 * C
        if lam[point] < 2 * end:
            break
    return least + growth * end**2


@stage
def _write_knot(walk: Walk, seen: int, C: float, k: int, row: Pointer) -> None:
    norm = 0.0
    for i in range(seen):
        norm += abs(walk.slope[walk.seen[i]])
    row[0] = 2 * C
    row[1] = k
    row[2] = norm


@stage
def _follow(
    walk: Walk, watch: Watch, kind: int, Z: Array, z: Pointer, G: Array, xy: Array, length: Pointer,
    rank: int, tss: float, ratios: Array, lam: Array, coef: Array, refit: Array, knots: Array,
    entries: Array,
) -> bool:  # fmt: skip
    """One item's path, knot by knot. The arrays are the entry point's without their first axis."""
    p = len(xy)
    C = _start(walk, xy, kind == POSITIVE)
    begin(watch, Z, z, at(xy, 0), length, walk.ones, C)
    set_scaled(walk.residual, 1.0, z, len(Z) if is_partial(watch) else 0)
    negligible = NEGLIGIBLE * C
    k = seen = point = knot = 0
    rss = tss
    for _ in range(KNOTS_PER_COLUMN * (rank + 5)):
        while k > 0:
            blocked = _aim(walk, k, kind)
            if blocked == NONE:
                break
            _release(walk, watch, k, blocked, C)
            k -= 1
        clear(walk.decay, p)
        add_gram_times(walk.decay, 1.0, watch, Z, G, walk.active, k, walk.direction)

        safe = -1.0  # no column that is not watched catches up within a step of this length
        while True:
            step, entering, sign = C, NONE, 0.0
            if k < rank or k == 0:
                step, entering, sign = _next_entry(walk, watch, k, C, kind == POSITIVE)
            step, crossing = _next_crossing(walk, k, step)
            if not (is_partial(watch) and step > safe and _watches_others(walk, watch, Z, C, step)):
                break
            safe = step
        if C - step <= negligible:
            step = C
            entering = crossing = NONE

        if len(ratios):
            rss = _locate(walk, k, C, C - step, rss, tss, ratios, lam, point)
        first = point
        while point < len(lam) and lam[point] >= 2 * (C - step):
            point += 1
        if point > first:
            _write_points(walk, seen, C, lam, first, point, coef, refit)
        add_scaled(walk.slope, step, walk.rate, p)
        add_scaled(walk.correlation, -step, walk.decay, p)
        if is_partial(watch):
            add_scaled(walk.residual, -step, watch.image, len(Z))
        C -= step
        if crossing != NONE:
            walk.slope[walk.active[crossing]] = 0.0
        if len(knots) and (step > 0 or knot == 0):
            if knot == len(knots):
                return False
            _write_knot(walk, seen, C, k, at(knots, knot))
            knot += 1
        if point == len(lam):
            return True

        if crossing != NONE:
            if kind in (LASSO, POSITIVE):  # elsewhere it is only a kink in |b|_1
                _release(walk, watch, k, crossing, C)
                k -= 1
        elif entering != NONE and _admit(walk, watch, k, entering, sign, Z, G):
            k += 1
            before, seen = seen, _note_seen(walk.seen, seen, entering)
            if len(entries) and seen > before:
                entries[before, 0], entries[before, 1] = entering, 2 * C
                if seen == len(entries):
                    return True
    return False


@kernel
def homotopy(
    kind: int, Z: Array, z: Array, G: Array, xy: Array, length: Array, rank: Array, tss: Array,
    keeps_bits: bool, ratios: Array, lam: Array, coef: Array, refit: Array, knots: Array,
    entries: Array, finished: Array,
) -> None:  # fmt: skip
    """Slopes at the falling penalties `lam`, into the zeroed `coef` (items, p, points).

    Z is (items, rows, p), G as `Training.gram`, xy (items, p) and lam (items, points). Unless
    they are empty, `refit` (like coef) gets least squares on each support, and `knots`
    (items, room, 3) gets a row (penalty, active columns before it, |b|_1) for each knot. Unless
    `ratios` (like lam) is empty, the points are where C^2 / RSS has fallen to those, and their
    penalties are written to `lam`. Unless it is empty, `entries` (items, room, 2) gets each column
    and its penalty as it first enters, and the path ends when that is full. For `keeps_bits`, see
    `Setup.seeds_samples`.
    """
    items, rows, p = Z.shape
    places = min(rows, p) + 1
    memory, watch = workspace(11, max(rows, p) + 1), new_watch(rows, p, G.shape[1] > 0, keeps_bits)
    walk = Walk(
        U=workspace(places, places),
        active=np.empty(places, np.int64),
        seen=np.empty(p, np.int64),
        state=np.empty(p, np.int64),
        sign=at(memory, 0),
        half=at(memory, 1),
        direction=at(memory, 2),
        feasible=at(memory, 3),
        scratch=at(memory, 4),
        slope=at(memory, 5),
        rate=at(memory, 6),
        correlation=at(memory, 7),
        decay=at(memory, 8),
        ones=at(memory, 9),
        residual=at(memory, 10),
        memory=memory,
    )
    clear(at(walk.U, 0), walk.U.size)
    for j in range(p):
        walk.ones[j] = 1.0
    for b in range(items):
        finished[b] = _follow(
            walk, watch, kind, Z[b], at(z, b), G[b], xy[b], at(length, b), rank[b], tss[b],
            ratios[b], lam[b], coef[b], refit[b], knots[b], entries[b],
        )  # fmt: skip
