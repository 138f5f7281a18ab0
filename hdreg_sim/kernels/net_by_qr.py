"""The elastic net where cross-products lose too many digits, by an active-set method on QR.

It is the lasso of [y; 0] on [X; sqrt(l2) I]. With the active columns factored as Q R, their signs
s and t = l1 / 2, the rotated residual is t R^-T s in the first k rows and Q'y below them, and
R b = Q'y - t R^-T s. Nothing is squared, and x'r is not a difference of large numbers. Columns
enter and leave one at a time, by Lawson and Hanson's steps, each of which lowers the objective.
"""

import math
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import EPS, helper, kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import add_rows, clear, dot, reflect, rotate, set_scaled

NONE = -1
NOISE = 4 * EPS  # the rounding error of x'r, as a share of |x| |r|
TOLERANCE = 1e-6  # the share of the largest slope that rounding may leave in doubt
MOST_ENTRIES = 2**25  # in the rows of the penalty: 256 MB


class Factored(NamedTuple):
    """The state of a path. The k active columns have the places 0 to k - 1."""

    # (room, p + 1): Q'[X y], of which `height` rows are in use. A column's row of the penalty joins
    # them when it first enters. While its slope is zero, that row changes nothing.
    W: Array
    active: Array  # (p,): the column in each place
    penalised: Array  # (p,): 1 if the column's row of the penalty is in W
    weight: Array  # (p,): of l1
    sign: Array  # (p,): times the weight; 0 for a column that is not active
    slope: Array  # (p,)
    gradient: Array  # (p,): x'r
    length: Array  # (p,): |x|
    target: Array  # (p,), by place: the solution for the present set and signs
    residual: Array  # (room,): Q'r at the target
    scratch: Array  # (room + p + 1,)


@helper
def _enter(qr: Factored, k: int, height: int, j: int, l2: float) -> int:
    """Put column j in place k. Returns the new height, or NONE if that cannot be done."""
    W = qr.W
    width = W.shape[1]
    if not qr.penalised[j]:
        if height == len(W):
            return NONE
        clear(at(W, height), width)
        W[height, j] = math.sqrt(l2)
        qr.penalised[j] = 1
        height += 1
    qr.active[k] = j
    if not reflect(at(W, k), width, height - k, width, j, 0.0, at(qr.scratch, 0)):
        return NONE
    return height


@helper
def _leave(qr: Factored, k: int, place: int) -> None:
    """Remove the column in this place. The later ones move up, and R is made triangular again."""
    W, active = qr.W, qr.active
    qr.sign[active[place]] = qr.slope[active[place]] = 0.0
    for i in range(place, k - 1):
        j = active[i] = active[i + 1]
        radius = math.hypot(W[i, j], W[i + 1, j])
        rotate(at(W, i), at(W, i + 1), W[i, j] / radius, W[i + 1, j] / radius, W.shape[1])
        W[i + 1, j] = 0.0


@helper
def _refactor(qr: Factored, Z: Array, z: Array, l2: float) -> tuple[int, int]:
    """Factor the columns whose slopes are not zero, for a new l2. Returns k and the height."""
    height, p = Z.shape
    for i in range(height):
        set_scaled(at(qr.W, i), 1.0, at(Z, i), p)
        qr.W[i, p] = z[i]
    k = 0
    for j in range(p):
        qr.penalised[j] = 0
        qr.sign[j] = 0.0
        if qr.slope[j] != 0 and height != NONE:
            qr.sign[j] = math.copysign(qr.weight[j], qr.slope[j])
            height = _enter(qr, k, height, j, l2)
            k += 1
    return k, height


@helper
def _solve(qr: Factored, k: int, height: int, t: float) -> None:
    """Set the target, and the residual there."""
    W, active, residual, target = qr.W, qr.active, qr.residual, qr.target
    for i in range(k):
        value = t * qr.sign[active[i]]
        for earlier in range(i):
            value -= W[earlier, active[i]] * residual[earlier]
        residual[i] = value / W[i, active[i]]
    for i in range(k, height):
        residual[i] = W[i, -1]
    for i in range(k - 1, -1, -1):
        value = W[i, -1] - residual[i]
        for later in range(i + 1, k):
            value -= W[i, active[later]] * target[later]
        target[i] = value / W[i, active[i]]


@helper
def _move(qr: Factored, k: int) -> int:
    """Move the slopes towards the target. Returns the place of one that reaches zero first."""
    share, blocked = math.inf, NONE
    for i in range(k):
        j = qr.active[i]
        if qr.target[i] * qr.sign[j] < 0:
            reach = max(qr.slope[j] / (qr.slope[j] - qr.target[i]), 0.0)
            if reach < share:
                share, blocked = reach, i
    for i in range(k):
        j = qr.active[i]
        if blocked == NONE:
            qr.slope[j] = qr.target[i]
        else:
            qr.slope[j] += share * (qr.target[i] - qr.slope[j])
    return blocked


@helper
def _most_wanted(qr: Factored, height: int, t: float, noise: float) -> int:
    """Set x'r, and return the column whose |x'r| is furthest past t."""
    p = len(qr.gradient)
    clear(at(qr.gradient, 0), p)
    add_rows(at(qr.gradient, 0), 1.0, at(qr.residual, 0), at(qr.W, 0), p + 1, height, p)
    entering, largest = NONE, t
    for j in range(p):
        surely = (abs(qr.gradient[j]) - noise * qr.length[j]) / qr.weight[j]
        if surely > largest and qr.sign[j] == 0:
            entering, largest = j, surely
    return entering


@helper
def _is_accurate(qr: Factored, k: int, height: int, t: float, l2: float, noise: float) -> bool:
    """Whether rounding leaves the slopes in little doubt.

    An error e in x'r moves that slope by e / pivot, where the pivot is the squared length that the
    other active columns leave of x. It is tiny where only l2 tells two columns apart.
    """
    W, p = qr.W, len(qr.slope)
    largest = 0.0
    for j in range(p):
        if not math.isfinite(qr.slope[j]):
            return False
        largest = max(largest, abs(qr.slope[j]))
    for i in range(k):
        j = qr.active[i]
        if noise * qr.length[j] > TOLERANCE * largest * W[i, j] ** 2:
            return False
    for j in range(p):
        if qr.sign[j] == 0 and abs(qr.gradient[j]) + noise * qr.length[j] > t * qr.weight[j]:
            pivot = 0.0 if qr.penalised[j] else l2
            for i in range(k, height):
                pivot += W[i, j] ** 2
            if k > 0 and noise * qr.length[j] > TOLERANCE * largest * pivot:
                return False
    return True


@helper
def _settle(qr: Factored, Z: Array, z: Array, t: float, l2: float) -> bool:
    """Move from the present slopes to the optimum. False if it was not found, or is in doubt."""
    k, height = _refactor(qr, Z, z, l2)
    for _ in range(1000 + 50 * Z.shape[1]):  # more would mean that rounding has made a cycle
        if height == NONE:
            return False
        _solve(qr, k, height, t)
        blocked = _move(qr, k)
        if blocked != NONE:
            _leave(qr, k, blocked)
            k -= 1
            continue
        noise = NOISE * math.sqrt(dot(at(qr.residual, 0), at(qr.residual, 0), height))
        j = _most_wanted(qr, height, t, noise)
        if j == NONE:
            return _is_accurate(qr, k, height, t, l2, noise)
        qr.sign[j] = math.copysign(qr.weight[j], qr.gradient[j])
        height = _enter(qr, k, height, j, l2)
        k += 1
    return False


@kernel
def elastic_net_by_qr(
    Z: Array, z: Array, w: Array, l1: Array, l2: Array, solved: Array, coef: Array, finished: Array
) -> None:
    """As `elastic_net`, for the points after the first `solved` (items,) of each path."""
    items, rows, p = Z.shape
    room = rows + min(p, max(2 * rows, MOST_ENTRIES // p))
    qr = Factored(
        W=np.empty((room, p + 1)),
        active=np.empty(p, np.int64),
        penalised=np.empty(p, np.int64),
        weight=np.empty(p),
        sign=np.empty(p),
        slope=np.empty(p),
        gradient=np.empty(p),
        length=np.empty(p),
        target=np.empty(p),
        residual=np.empty(room),
        scratch=np.empty(room + p + 1),
    )
    for b in range(items):
        finished[b] = True
        for j in range(p):
            qr.slope[j] = coef[b, j, solved[b] - 1] if solved[b] > 0 else 0.0
            qr.weight[j] = w[b, j]
            square = 0.0
            for i in range(rows):
                square += Z[b, i, j] ** 2
            qr.length[j] = math.sqrt(square)
        for point in range(solved[b], l1.shape[1]):
            if l1[b, point] > 0:
                if not _settle(qr, Z[b], z[b], 0.5 * l1[b, point], l2[b, point]):
                    finished[b] = False
                for j in range(p):
                    coef[b, j, point] = qr.slope[j]
