"""Local minima under a concave, piecewise quadratic penalty, by an active-set method.

Minimises |z - Zb|^2 / 2 + n sum P(|b_j|). In each piece, n P'(|b|) = height t - n bend |b|, with
t = w_j lam / 2. A slope is either free inside a piece, or pinned at 0 or at a knot between two.
The free ones have a positive definite Hessian, so each point is a local minimum.

1. Move the free slopes towards their optimum, and pin any that reaches an end of its piece.
2. At that optimum, release the pinned slope whose derivative is largest, if any has one.
3. If that would make the Hessian indefinite, slide along the direction that curves down until
   some slope reaches an end of its piece.

Every step lowers the objective, and none looks at the order of the columns, except in exact ties.
"""

from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.candidates import Wide, bound_products, product, take_design
from hdreg_sim.kernels.cholesky import backward, forward, remove
from hdreg_sim.kernels.compiler import helper, kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import add_scaled, dot, set_scaled

NONE = -1
END, HEIGHT, BEND = range(3)
SLACK = 1e-11  # the rounding error that a derivative is allowed, as a share of the largest |x'y|
LEAST_PIVOT = 1e-12  # a smaller share of a column's squared length is no curvature
LEAST_PENALTY = 1e-13  # as a share of the top; below it, the penalty is lost in rounding
CANDIDATE = 0.9  # the share of t from which a column of a wide design is watched
SPARE = 16  # slots beyond the rank, for slopes that are pinned at knots


class Problem(NamedTuple):
    z: Array  # (rows,)
    G: Array  # (p, p or more), or empty for a wide design
    xy: Array  # (p,)
    length: Array  # (p,)
    weight: Array  # (p,)
    pieces: Array  # (pieces, 3): END, HEIGHT and BEND
    n: float
    slack: float


class Fit(NamedTuple):
    """The columns in the model have slots, and the free ones among those have places in U."""

    counts: Array  # of the slots, the places and the candidates in use
    # By slot:
    column: Array
    slope: Array
    sign: Array
    piece: Array  # for a pinned slope, the piece that begins at its knot
    free: Array
    S: Array  # (slots, slots): the columns' cross-products
    # By place:
    slot: Array
    U: Array  # (slots, slots): the Cholesky factor of the Hessian
    move: Array
    # By column:
    in_model: Array
    gradient: Array  # x'r, of the candidates
    candidates: Array  # every column, unless the design is wide
    residual: Array  # (rows,), for a wide design


SLOTS, PLACES, WATCHED = range(3)


@helper
def _knot(on: Problem, fit: Fit, s: int, piece: int, t: float) -> float:
    """The size of slope s at which a piece begins."""
    return on.pieces[piece - 1, END] * t * on.weight[fit.column[s]] / on.n if piece else 0.0


@helper
def _pull(on: Problem, fit: Fit, s: int, t: float) -> float:
    """How fast the objective falls as slope s moves away from 0."""
    j, piece = fit.column[s], fit.piece[s]
    gradient = on.xy[j] - dot(at(fit.S, s), at(fit.slope, 0), fit.counts[SLOTS])
    penalty = on.pieces[piece, HEIGHT] * t * on.weight[j]
    return fit.sign[s] * gradient - penalty + on.n * on.pieces[piece, BEND] * abs(fit.slope[s])


@helper
def _add_slot(on: Problem, fit: Fit, wide: Wide, j: int) -> int:
    s = fit.counts[SLOTS]
    fit.counts[SLOTS] += 1
    fit.column[s], fit.slope[s], fit.piece[s], fit.free[s] = j, 0.0, 0, False
    fit.sign[s] = 1.0 if fit.gradient[j] > 0 else -1.0
    fit.in_model[j] = True
    for other in range(s + 1):
        i = fit.column[other]
        value = on.G[j, i] if len(on.G) else product(wide, i, at(wide.columns, j))
        fit.S[s, other] = fit.S[other, s] = value
    return s


@helper
def _drop_zeros(fit: Fit) -> None:
    """Free the slots of the slopes that are pinned at 0. The last slot moves into each."""
    for s in range(fit.counts[SLOTS] - 1, -1, -1):
        if fit.free[s] or fit.piece[s] > 0:
            continue
        last = fit.counts[SLOTS] - 1
        fit.counts[SLOTS] = last
        fit.in_model[fit.column[s]] = False
        fit.column[s], fit.slope[s], fit.sign[s] = fit.column[last], fit.slope[last], fit.sign[last]
        fit.piece[s], fit.free[s] = fit.piece[last], fit.free[last]
        set_scaled(at(fit.S, s), 1.0, at(fit.S, last), last + 1)
        for other in range(last):
            fit.S[other, s] = fit.S[other, last]
        for place in range(fit.counts[PLACES]):
            if fit.slot[place] == last:
                fit.slot[place] = s


@helper
def _advance(on: Problem, fit: Fit, count: int, limit: float, t: float) -> int:
    """Add up to `limit` times `move` to the first `count` places. Pins, and returns, one that
    reaches an end of its piece first; or NONE."""
    share, blocked, at_piece = limit, NONE, 0
    for place in range(count):
        s = fit.slot[place]
        outward = fit.move[place] * fit.sign[s]
        piece = fit.piece[s] + 1 if outward > 0 else fit.piece[s]
        if outward != 0 and piece < len(on.pieces):
            room = _knot(on, fit, s, piece, t) - abs(fit.slope[s])
            if max(room / outward, 0.0) < share:
                share, blocked, at_piece = max(room / outward, 0.0), place, piece
    if share < np.inf:
        for place in range(count):
            fit.slope[fit.slot[place]] += share * fit.move[place]
    if blocked != NONE:
        s, k = fit.slot[blocked], fit.counts[PLACES]
        fit.slope[s] = fit.sign[s] * _knot(on, fit, s, at_piece, t)
        fit.piece[s], fit.free[s] = at_piece, False
        if blocked < k:
            remove(at(fit.U, 0), fit.U.shape[1], k, blocked)
            for later in range(blocked, k - 1):
                fit.slot[later] = fit.slot[later + 1]
            fit.counts[PLACES] = k - 1
    return blocked


@helper
def _settle(on: Problem, fit: Fit, t: float) -> None:
    """Step 1."""
    while fit.counts[PLACES] > 0:
        k = fit.counts[PLACES]
        for place in range(k):
            fit.move[place] = fit.sign[fit.slot[place]] * _pull(on, fit, fit.slot[place], t)
        forward(at(fit.U, 0), fit.U.shape[1], k, at(fit.move, 0))
        backward(at(fit.U, 0), fit.U.shape[1], k, at(fit.move, 0))
        if _advance(on, fit, k, 1.0, t) == NONE:
            return


@helper
def _release(on: Problem, fit: Fit, s: int, pull: float, t: float) -> bool:
    """Steps 2 and 3, from an optimum of the free slopes. Returns whether they are at one still."""
    U, move = fit.U, at(fit.move, 0)
    if pull < 0:
        fit.piece[s] -= 1
    heading = fit.sign[s] if pull > 0 else -fit.sign[s]
    while True:
        k = fit.counts[PLACES]
        for place in range(k):
            move[place] = fit.S[s, fit.slot[place]]
        forward(at(U, 0), U.shape[1], k, move)
        pivot = fit.S[s, s] - on.n * on.pieces[fit.piece[s], BEND] - dot(move, move, k)
        curves_up = pivot > LEAST_PIVOT * fit.S[s, s]
        limit = np.inf
        if curves_up:
            for place in range(k):
                U[place, k] = move[place]
            U[k, k] = 1.0 / np.sqrt(pivot)
            fit.counts[PLACES], fit.free[s] = k + 1, True
            limit = abs(_pull(on, fit, s, t)) / pivot
        # Along this direction the other free slopes stay at their optimum.
        backward(at(U, 0), U.shape[1], k, move)
        set_scaled(move, -heading, move, k)
        move[k], fit.slot[k] = heading, s
        blocked = _advance(on, fit, k + 1, limit, t)
        if curves_up:
            return blocked in (NONE, k)
        if blocked == k:
            return True
        if blocked == NONE:  # only rounding makes a way down that never ends
            fit.counts[SLOTS] = len(fit.slope) + 1
            return True


@helper
def _strongest_at_knot(on: Problem, fit: Fit, t: float) -> tuple[int, float]:
    chosen, strongest = NONE, 0.0
    for s in range(fit.counts[SLOTS]):
        if not fit.free[s]:
            pull = _pull(on, fit, s, t)
            if abs(pull) > max(abs(strongest), on.slack):
                chosen, strongest = s, pull
    return chosen, strongest


@helper
def _strongest_at_zero(on: Problem, fit: Fit, t: float) -> tuple[int, float]:
    chosen, strongest = NONE, on.slack
    for c in range(fit.counts[WATCHED]):
        j = fit.candidates[c]
        pull = abs(fit.gradient[j]) - t * on.weight[j]
        if pull > strongest and not fit.in_model[j]:
            chosen, strongest = j, pull
    return chosen, strongest


@helper
def _set_residual(on: Problem, fit: Fit, wide: Wide) -> None:
    rows = len(on.z)
    set_scaled(at(fit.residual, 0), 1.0, at(on.z, 0), rows)
    for s in range(fit.counts[SLOTS]):
        add_scaled(at(fit.residual, 0), -fit.slope[s], at(wide.columns, fit.column[s]), rows)


@helper
def _set_gradient(on: Problem, fit: Fit, wide: Wide) -> None:
    """x'r for the candidates."""
    p = len(on.xy)
    if len(on.G):
        set_scaled(at(fit.gradient, 0), 1.0, at(on.xy, 0), p)
        for s in range(fit.counts[SLOTS]):
            add_scaled(at(fit.gradient, 0), -fit.slope[s], at(on.G, fit.column[s]), p)
        return
    _set_residual(on, fit, wide)
    for c in range(fit.counts[WATCHED]):
        j = fit.candidates[c]
        if not fit.in_model[j]:
            fit.gradient[j] = product(wide, j, at(fit.residual, 0))


@helper
def _watch(on: Problem, fit: Fit, wide: Wide, t: float) -> None:
    """Take as candidates the columns that were near t at the last pass over a wide design."""
    count = 0
    for j in range(len(on.xy)):
        if wide.bound[j] > CANDIDATE * t * on.weight[j] and not fit.in_model[j]:
            fit.candidates[count] = j
            count += 1
    fit.counts[WATCHED] = count


@helper
def _descend(on: Problem, fit: Fit, wide: Wide, t: float) -> bool:
    """From the present slopes to a local minimum at t. False if rounding kept it from one."""
    is_wide = len(on.G) == 0
    settled = False
    if is_wide:
        _watch(on, fit, wide, t)
    for _ in range(1000 + 200 * len(fit.slope)):  # more would mean a cycle
        if fit.counts[SLOTS] > len(fit.slope):
            return False
        if not settled:
            _settle(on, fit, t)
        _drop_zeros(fit)
        s, pull = _strongest_at_knot(on, fit, t)
        if s == NONE:
            _set_gradient(on, fit, wide)
            j, pull = _strongest_at_zero(on, fit, t)
            if j == NONE and is_wide:
                bound_products(wide, at(fit.residual, 0), on.length)
                _watch(on, fit, wide, t)
                for c in range(fit.counts[WATCHED]):
                    i = fit.candidates[c]
                    could = wide.bound[i] > t * on.weight[i]
                    fit.gradient[i] = product(wide, i, at(fit.residual, 0)) if could else 0.0
                j, pull = _strongest_at_zero(on, fit, t)
            if j == NONE:
                return True
            if fit.counts[SLOTS] == len(fit.slope):
                return False
            s = _add_slot(on, fit, wide, j)
        settled = _release(on, fit, s, pull, t)
    return False


@helper
def _trace(on: Problem, fit: Fit, wide: Wide, step: float, lam: Array, coef: Array) -> bool:
    """One item's path. Between given penalties it passes through top, top step, top step^2, ..."""
    top = 0.0
    for j in range(len(on.xy)):
        top = max(top, abs(on.xy[j]) / on.weight[j])
        fit.in_model[j], fit.candidates[j] = False, j
        if len(on.G) == 0:
            wide.bound[j] = abs(on.xy[j])
    fit.counts[SLOTS], fit.counts[PLACES], fit.counts[WATCHED] = 0, 0, len(on.xy)
    t = top
    for point in range(len(lam)):
        goal = max(0.5 * lam[point], LEAST_PENALTY * top)
        while t > goal:
            lower = step * t if step * t > goal * (1 + 1e-9) else goal
            for s in range(fit.counts[SLOTS]):  # the knots fall too, so each stays in its piece
                fit.slope[s] *= lower / t
            t = lower
            if not _descend(on, fit, wide, t):
                return False
        for s in range(fit.counts[SLOTS]):
            coef[fit.column[s], point] = fit.slope[s]
    return True


@kernel
def _concave_paths(
    Z: Array, z: Array, G: Array, xy: Array, length: Array, n: Array, weight: Array, pieces: Array,
    step: float, lam: Array, coef: Array, finished: Array,
) -> None:  # fmt: skip
    items, rows, p = Z.shape
    slots = min(p, rows + SPARE)
    fit = Fit(
        counts=np.zeros(3, np.int64),
        column=np.empty(slots, np.int64),
        slope=np.empty(slots),
        sign=np.empty(slots),
        piece=np.empty(slots, np.int64),
        free=np.empty(slots, np.bool_),
        S=np.empty((slots, slots)),
        slot=np.empty(slots, np.int64),
        U=np.zeros((slots, slots)),
        move=np.empty(slots),
        in_model=np.empty(p, np.bool_),
        gradient=np.empty(p),
        candidates=np.empty(p, np.int64),
        residual=np.empty(rows),
    )
    side = 0 if G.shape[1] else p
    wide = Wide(
        columns=np.empty((side, rows)),
        unit=np.empty((rows, side), np.float32),
        direction=np.empty(rows, np.float32),
        cosine=np.empty(side, np.float32),
        bound=np.empty(side),
    )
    for b in range(items):
        largest = 0.0
        for j in range(p):
            largest = max(largest, abs(xy[b, j]))
        on = Problem(
            z[b], G[b], xy[b], length[b], weight[b], pieces[b], float(n[b]), SLACK * largest
        )
        if side:
            take_design(wide, Z[b], length[b])
        finished[b] = _trace(on, fit, wide, step, lam[b], coef[b])


def concave_path(
    Z: Array, z: Array, G: Array, xy: Array, length: Array, n: Array, weight: Array, pieces: Array,
    step: float, lam: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """Slopes (items, p, points) at the falling penalties `lam`, and whether each path was finished.

    Z is (items, rows, p), G as `Training.gram`, `weight` (items, p), and `pieces`
    (items, pieces, 3).
    """
    coef = np.zeros((len(Z), Z.shape[2], lam.shape[1]))
    finished = np.empty(len(Z), bool)
    _concave_paths(Z, z, G, xy, length, n, weight, pieces, step, lam, coef, finished)
    return coef, finished
