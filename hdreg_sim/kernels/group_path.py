"""The group lasso on a grid.

Each point starts from an extrapolation of the last few. It is solved on the groups that are likely
to be active, by Newton's method or by block descent, and then all other groups are checked: most
by a bound alone.
"""

import math
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel, stage
from hdreg_sim.kernels.group_descent import MEMORY, History, descend
from hdreg_sim.kernels.group_model import (
    ROUNDING,
    Model,
    coordinates,
    inner,
    prune,
    pull,
    subtract,
    sweep,
)
from hdreg_sim.kernels.group_newton import NONE, System, newton
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import (
    add_scaled,
    clear,
    dot,
    nearest_multiple,
    set_scaled,
    workspace,
)

STAGE = 0.7  # t falls by at most this factor at once, so that the guess stays good
NODES = 8  # the most solutions that a guess is extrapolated from
APART = 0.999  # their t differ by this factor at least, or rounding would swamp the differences
USUAL_SWEEPS = 16  # what descent needs on an easy problem
DRIFT = 1e-12  # the rounding that the residual may gather, as a share of |z|
MOST_SWEEPS = 20_000
LARGEST_SYSTEM = 6000  # coordinates; its two matrices then take 0.6 GB
ROUNDS = 100  # of admitting groups at one point; more would mean that rounding has made a cycle
MEMBER, DROPPED = 0.0, np.inf  # as bounds, they keep a group from entering twice, and let it back


class Trail(NamedTuple):
    """What is known of the path so far."""

    nodes: Array  # (NODES,): the last values of t, the latest first
    differences: Array  # (NODES, p): theta's divided differences at the first 1, 2, ... nodes
    anchor: Array  # (rows,): the last solution's residual, r0
    bounds: Array  # (groups,): at least |X_g'r0|; or MEMBER, or DROPPED by the guess


@helper
def _remember(model: Model, trail: Trail, known: int, t: float) -> int:
    """Add the solution at t to the `known` nodes. Returns their new number."""
    p, carried = trail.differences.shape[1], model.scratch
    known = min(known + 1, NODES)
    set_scaled(carried, 1.0, model.theta, p)
    node = t
    for order in range(known):
        row = at(trail.differences, order)
        reciprocal = 1.0 / (t - trail.nodes[order]) if order < known - 1 else 0.0
        for j in range(p):
            row[j], carried[j] = carried[j], (carried[j] - row[j]) * reciprocal
        trail.nodes[order], node = node, trail.nodes[order]
    return known


@helper
def _guess(model: Model, trail: Trail, known: int, m: int, t: float) -> int:
    """Extrapolate theta, and drop the members that pass through zero. Returns the new m."""
    p, ahead = trail.differences.shape[1], model.scratch
    set_scaled(ahead, 1.0, at(trail.differences, 0), p)
    product, previous = 1.0, np.inf
    for order in range(1, known):  # Newton's series, for as long as its terms fall
        row = at(trail.differences, order)
        product *= t - trail.nodes[order - 1]
        term = abs(product) * math.sqrt(dot(row, row, p))
        if not term < previous:
            break
        add_scaled(ahead, product, row, p)
        previous = term
    for place in range(m):
        g = model.members[place]
        own, guess = at(model.theta, model.start[g]), at(ahead, model.start[g])
        stays = inner(own, guess, model.rank[g]) > 0
        for i in range(model.rank[g]):
            own[i] = guess[i] if stays else 0.0
        trail.bounds[g] = MEMBER if stays else DROPPED
    return prune(model, m)


@helper
def _reset_residual(model: Model, m: int, z: Array) -> None:
    clear(model.residual, model.rows)
    set_scaled(model.residual, 1.0, at(z, 0), len(z))
    for place in range(m):
        g = model.members[place]
        subtract(model, g, at(model.theta, model.start[g]), model.residual)


@helper
def _mend_residual(model: Model, m: int, z: Array) -> bool:
    """Reset the residual, which a wild mix of sweeps can spoil. Returns whether it was sound."""
    error, rows = model.scratch, model.rows
    set_scaled(error, 1.0, model.residual, rows)
    _reset_residual(model, m, z)
    add_scaled(error, -1.0, model.residual, rows)
    return dot(error, error, rows) <= DRIFT**2 * dot(at(z, 0), at(z, 0), len(z))


@helper
def _move_anchor(model: Model, trail: Trail, m: int) -> None:
    """Carry the bounds over to the present residual r = a r0 + e.

    |X_g'r| is at most |a| |X_g'r0| + |e|. Where r0 gave no bound, |r| is one.
    """
    anchor, r, rows = at(trail.anchor, 0), model.residual, model.rows
    a, distance = nearest_multiple(anchor, r, model.scratch, rows)
    length = math.sqrt(dot(r, r, rows))
    for g in range(len(model.rank)):
        is_bounded = MEMBER < trail.bounds[g] < DROPPED
        bound = abs(a) * trail.bounds[g] + distance if is_bounded else length
        trail.bounds[g] = bound + 4 * ROUNDING * length
    for place in range(m):
        trail.bounds[model.members[place]] = MEMBER
    set_scaled(anchor, 1.0, r, rows)


@helper
def _admit(model: Model, trail: Trail, m: int, t: float) -> int:
    """Make members of the groups whose pull at the anchor is beyond their penalty. Returns m."""
    slack = 4 * ROUNDING * math.sqrt(dot(model.residual, model.residual, model.rows))
    for g in range(len(model.rank)):
        penalty = t * model.weight[g] + slack
        if penalty < trail.bounds[g] < DROPPED:
            trail.bounds[g] = pull(model, g, at(trail.anchor, 0))
        if trail.bounds[g] > penalty:
            model.members[m] = g
            m += 1
    return m


@stage
def _sweeps_allowed(model: Model, system: System, m: int) -> int:
    """How many sweeps to try before Newton's method, from the two's counts of operations."""
    k = coordinates(model, m)
    if k > len(system.U):
        return MOST_SWEEPS
    as_costly = 6 + k * k // (12 * model.rows)
    return 2 * as_costly if as_costly > USUAL_SWEEPS else 0


@stage
def _solve(
    model: Model,
    trail: Trail,
    past: History,
    system: System,
    z: Array,
    m: int,
    t: float,
    easy: bool,
) -> tuple[int, bool, bool]:
    """One point. Returns m, whether it was solved, and whether descent is still worth trying."""
    settled = m
    m = _admit(model, trail, m, t)  # by the last point's pulls, which seldom grow
    for _ in range(ROUNDS):
        sweeps = _sweeps_allowed(model, system, m)
        solved = False
        if sweeps and (easy or sweeps == MOST_SWEEPS):
            converged = descend(model, past, m, t, sweeps)
            solved = easy = _mend_residual(model, m, z) and converged
        else:
            sweep(model, settled, m, t)
        m = prune(model, m)
        if not solved and coordinates(model, m) <= len(system.U):
            m, solved = newton(model, system, m, t)
        if not solved:
            break
        _move_anchor(model, trail, m)
        settled = m
        m = _admit(model, trail, m, t)
        if m == settled:
            return m, True, easy
    return m, False, easy


@stage
def _record(model: Model, m: int, T: Array, order: Array, coef: Array, point: int) -> None:
    """The slopes T'theta."""
    for place in range(m):
        g = model.members[place]
        first = model.start[g]
        for j in range(model.start[g + 1] - first):
            slope = 0.0
            for i in range(first, first + model.rank[g]):
                slope += T[i, j] * model.theta[i]
            coef[order[first + j], point] = slope


@stage
def _trace(
    model: Model,
    trail: Trail,
    past: History,
    system: System,
    z: Array,
    T: Array,
    order: Array,
    top: float,
    lam: Array,
    coef: Array,
) -> bool:
    """One item's path. From a point that cannot be solved on, it repeats the last attempt."""
    clear(model.theta, len(order))
    system.held[0] = NONE
    m, t = 0, 0.5 * top
    _reset_residual(model, m, z)
    clear(at(trail.bounds, 0), len(trail.bounds))
    clear(at(trail.anchor, 0), model.rows)
    _move_anchor(model, trail, m)
    known = _remember(model, trail, 0, t)
    solved = easy = True
    for point in range(len(lam)):
        if lam[point] >= top or lam[point] <= 0:
            continue
        goal = 0.5 * lam[point]
        while solved and t != goal:
            t = max(goal, STAGE * t)
            m = _guess(model, trail, known, m, t)
            _reset_residual(model, m, z)
            m, solved, easy = _solve(model, trail, past, system, z, m, t, easy)
            if t < APART * trail.nodes[0]:
                known = _remember(model, trail, known, t)
        _record(model, m, T, order, coef, point)
    return solved


@kernel
def group_lasso(
    X: Array,
    z: Array,
    T: Array,
    order: Array,
    start: Array,
    rank: Array,
    weight: Array,
    top: Array,
    lam: Array,
    coef: Array,
    finished: Array,
) -> None:
    """Fill coef (items, p, points), which is zero, at the positive penalties lam (items, points).

    The arrays before those are a `Bases`, with z (items, rows). `top` is where the path begins.
    """
    items, p, rows = X.shape
    groups = rank.shape[1]
    # A solution needs no more groups than there are rows, but the search may hold more.
    side = min(p, max(2 * rows * T.shape[2], 1000), LARGEST_SYSTEM)
    system = System(
        S=workspace(side, side),
        U=workspace(side, side),
        held=np.empty(groups + 1, np.int64),
        step=np.empty(side),
        move=np.empty(side),
        image=np.empty(rows),
    )
    past = History(
        results=np.empty((MEMORY, p)),
        changes=np.empty((MEMORY, p)),
        residuals=np.empty((MEMORY, rows)),
        lengths=np.empty(MEMORY),
        cosines=np.zeros((MEMORY, MEMORY)),
        U=np.zeros((MEMORY, MEMORY)),
        shares=np.empty(MEMORY),
        mix=np.empty(p),
    )
    trail = Trail(np.zeros(NODES), np.zeros((NODES, p)), np.empty(rows), np.empty(groups))
    members, memory = np.empty(groups, np.int64), np.empty((3, max(p, rows)))
    for b in range(items):
        model = Model(
            at(X, b), rows, start, rank[b], at(weight, b), members,
            at(memory, 0), at(memory, 1), at(memory, 2), memory,
        )  # fmt: skip
        finished[b] = _trace(model, trail, past, system, z[b], T[b], order, top[b], lam[b], coef[b])
