"""Newton's method on the group lasso's non-zero groups, where its objective is smooth.

With u_g = theta_g / |theta_g|, the gradient is t weight_g u_g - X_g'r. The Hessian is X'X plus the
blocks t weight_g (I - u_g u_g') / |theta_g|. It is factored from cross-products, but the gradient
comes from the residual, so that their rounding slows the steps and does not bias the answer.
"""

import math
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import backward, factor, forward
from hdreg_sim.kernels.compiler import helper
from hdreg_sim.kernels.group_model import (
    ROUNDING,
    Model,
    coordinates,
    correlate,
    inner,
    norm,
    prune,
    subtract,
    sweep,
)
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import add_scaled, clear, dot, set_scaled

NONE = -1
RIDGE = 1e-13  # just above the rounding of the cross-products, which are at most 1
SINGULAR = 1e-11  # a pivot below this means that the solution is not unique
TOLERANCE = 1e-10  # the last step, as a share of |theta|
ENOUGH = 1e-9  # the same, where rounding allows no better
NEGLIGIBLE = 1e3  # times the rounding of x'r: the error allowed where theta is nearly zero
SLOW = 0.03  # a factor is renewed when a step is more than this share of the one before
BENT = 0.1  # or when it moves a group by this share of its length, which alters its curvature
STEPS = 60  # beside one for each member that may have to leave
HALVINGS = 30


class System(NamedTuple):
    """The members' k coordinates are packed together."""

    S: Array  # (side, side): the upper triangle of X'X
    U: Array  # (side, side): the Hessian's Cholesky factor
    held: Array  # (groups + 1,): the groups that S is right for, then NONE
    step: Array  # (side,)
    move: Array  # (side,): the part of the step that is tried
    image: Array  # (rows,): what that adds to the residual


@helper
def _update_products(model: Model, system: System, m: int) -> None:
    """Bring S up to date, from the first place whose member has changed."""
    k, same = 0, True
    for place in range(m):
        g = model.members[place]
        same = same and system.held[place] == g
        if not same:
            system.held[place], system.held[place + 1] = g, NONE
            row = 0
            for earlier in range(place + 1):
                h = model.members[earlier]
                for j in range(model.start[h], model.start[h] + model.rank[h]):
                    correlate(model, g, at(model.X, j * model.rows), at(at(system.S, row), k))
                    row += 1
        k += model.rank[g]


@helper
def factor_hessian(model: Model, system: System, m: int, t: float) -> float:
    """Returns the least pivot."""
    _update_products(model, system, m)
    U, k, first = system.U, coordinates(model, m), 0
    for i in range(k):
        set_scaled(at(at(U, i), i), 1.0, at(at(system.S, i), i), k - i)
    for place in range(m):
        g = model.members[place]
        size, own, length = model.rank[g], at(model.theta, model.start[g]), norm(model, g)
        if size > 1:
            curvature = t * model.weight[g] / length
            for i in range(size):
                U[first + i, first + i] += curvature
                along = curvature * own[i] / length**2
                for j in range(i, size):
                    U[first + i, first + j] -= along * own[j]
        first += size
    return factor(at(U, 0), at(U, 0), U.shape[1], k, RIDGE, RIDGE)


@helper
def _downhill(model: Model, system: System, m: int, t: float) -> tuple[float, float]:
    """Put minus the gradient in `step`. Returns its largest entry, and |theta|."""
    k, largest, square = 0, 0.0, 0.0
    for place in range(m):
        g = model.members[place]
        own, length = at(model.theta, model.start[g]), norm(model, g)
        part, shrinkage = at(system.step, k), t * model.weight[g] / length
        correlate(model, g, model.residual, part)
        for i in range(model.rank[g]):
            part[i] -= shrinkage * own[i]
            largest = max(largest, abs(part[i]))
        square += length**2
        k += model.rank[g]
    return largest, math.sqrt(square)


@helper
def _first_to_vanish(model: Model, system: System, m: int) -> tuple[float, int]:
    """The share of the step at which a group has no length left along u_g, and that group."""
    k, share, vanishing = 0, 1.0, NONE
    for place in range(m):
        g = model.members[place]
        size, own = model.rank[g], at(model.theta, model.start[g])
        square, inward = inner(own, own, size), -inner(own, at(system.step, k), size)
        if share * inward >= square:
            share, vanishing = square / inward, g
        k += size
    return share, vanishing


@helper
def _bends(model: Model, system: System, m: int) -> bool:
    """Whether the step would make some group's curvature unlike that in the factor."""
    k = 0
    for place in range(m):
        g = model.members[place]
        size, part = model.rank[g], at(system.step, k)
        if size > 1 and math.sqrt(inner(part, part, size)) > BENT * norm(model, g):
            return True
        k += size
    return False


@helper
def _try(model: Model, system: System, m: int, t: float, share: float, vanishing: int) -> bool:
    """Take this share of the step, with one group set to zero, unless the objective would rise."""
    rows, image = model.rows, at(system.image, 0)
    clear(image, rows)
    k, rise, moved = 0, 0.0, 0.0
    for place in range(m):
        g = model.members[place]
        own, move = at(model.theta, model.start[g]), at(system.move, k)
        old = new = gain = 0.0
        for i in range(model.rank[g]):
            move[i] = -own[i] if g == vanishing else share * system.step[k + i]
            old += own[i] ** 2
            new += (own[i] + move[i]) ** 2
            gain += move[i] * (2 * own[i] + move[i])  # new - old, without the cancellation
            moved += abs(move[i])
        rise += t * model.weight[g] * gain / (math.sqrt(new) + math.sqrt(old))
        subtract(model, g, move, image)
        k += model.rank[g]
    rise += dot(model.residual, image, rows) + 0.5 * dot(image, image, rows)
    if not rise <= ROUNDING * moved * math.sqrt(dot(model.residual, model.residual, rows)):
        return False
    add_scaled(model.residual, 1.0, image, rows)
    k = 0
    for place in range(m):
        g = model.members[place]
        for i in range(model.rank[g]):
            model.theta[model.start[g] + i] += system.move[k + i]
        k += model.rank[g]
    return True


@helper
def _advance(model: Model, system: System, m: int, t: float) -> bool:
    """Go along the step as far as is safe. Returns whether that was all the way."""
    share, vanishing = _first_to_vanish(model, system, m)
    if _try(model, system, m, t, share, vanishing):
        return vanishing == NONE
    for _ in range(HALVINGS):
        share /= 2
        if _try(model, system, m, t, share, NONE):
            break
    sweep(model, 0, m, t)  # a short group may point the wrong way, which steps are slow to mend
    return False


@helper
def newton(model: Model, system: System, m: int, t: float) -> tuple[int, bool]:
    """Solve for the members, none of them zero. Returns the new m, and whether it converged."""
    U, stride, step = at(system.U, 0), system.U.shape[1], at(system.step, 0)
    stale, least, previous = True, 0.0, np.inf
    for _ in range(STEPS + m):
        if m == 0:
            return m, True
        k = coordinates(model, m)
        if stale:
            least, previous = factor_hessian(model, system, m, t), np.inf
        gradient, size = _downhill(model, system, m, t)
        forward(U, stride, k, step)
        backward(U, stride, k, step)
        length = math.sqrt(dot(step, step, k))
        # A gradient that is all rounding cannot be bettered. The step shows what error it hides.
        noise = ROUNDING * math.sqrt(dot(model.residual, model.residual, model.rows))
        harmless = length <= max(ENOUGH * size, NEGLIGIBLE * noise) or least < SINGULAR
        if gradient <= noise and harmless:
            return m, True
        bent = _bends(model, system, m)
        whole = _advance(model, system, m, t)
        if whole and length <= TOLERANCE * size:
            return m, True
        stale, previous = bent or not whole or length > SLOW * previous, length
        if not whole:
            m = prune(model, m)
    return m, False
