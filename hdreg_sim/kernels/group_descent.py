"""Block descent for the group lasso, with Anderson's acceleration.

Each sweep starts from the mix of the last few sweeps' results whose changes most nearly cancel.
"""

import math
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import backward, factor, forward
from hdreg_sim.kernels.compiler import helper
from hdreg_sim.kernels.group_model import Model, coordinates, sweep
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_rows, add_scaled, clear, dot, set_scaled

MEMORY = 8  # sweeps
# The last change, as a share of |theta|. The error is larger by the condition number, so this is
# multiplied by the penalty's curvature, which is all there is in directions that leave the fit.
TOLERANCE = 5e-11
FINEST = 2e-14  # but rounding allows little less than this
RIDGE = 1e-12  # on the cosines between changes, which may be nearly dependent


class History(NamedTuple):
    """The last sweeps, in a ring. The members' coordinates are packed together."""

    results: Array  # (MEMORY, p)
    changes: Array  # (MEMORY, p), scaled to unit length
    residuals: Array  # (MEMORY, rows)
    lengths: Array  # (MEMORY,), of the changes
    cosines: Array  # (MEMORY, MEMORY)
    U: Array  # their Cholesky factor
    shares: Array  # (MEMORY,)
    mix: Array  # (p,): where the next sweep starts


@helper
def _pack(model: Model, m: int, packed: Pointer) -> None:
    k = 0
    for place in range(m):
        g = model.members[place]
        set_scaled(at(packed, k), 1.0, at(model.theta, model.start[g]), model.rank[g])
        k += model.rank[g]


@helper
def _unpack(model: Model, m: int, packed: Pointer) -> None:
    k = 0
    for place in range(m):
        g = model.members[place]
        set_scaled(at(model.theta, model.start[g]), 1.0, at(packed, k), model.rank[g])
        k += model.rank[g]


@helper
def _mix(model: Model, past: History, k: int, slot: int, held: int) -> None:
    """Mix the results, and their residuals, by the shares that sum to 1 and leave least change."""
    shares, U, rows = at(past.shares, 0), at(past.U, 0), model.rows
    for i in range(held):
        cosine = dot(at(past.changes, i), at(past.changes, slot), k)
        past.cosines[i, slot] = past.cosines[slot, i] = cosine
        shares[i] = past.lengths[slot] / past.lengths[i]
    factor(U, at(past.cosines, 0), MEMORY, held, RIDGE, RIDGE)
    forward(U, MEMORY, held, shares)
    backward(U, MEMORY, held, shares)
    whole = 0.0
    for i in range(held):
        shares[i] /= past.lengths[i]
        whole += shares[i]
    clear(at(past.mix, 0), k)
    add_rows(at(past.mix, 0), 1 / whole, shares, at(past.results, 0), len(past.mix), held, k)
    clear(model.residual, rows)
    add_rows(model.residual, 1 / whole, shares, at(past.residuals, 0), rows, held, rows)


@helper
def _small_change(model: Model, m: int, t: float, size: float) -> float:
    """The change that ends the descent, where |theta| is `size`."""
    square = 0.0
    for place in range(m):
        square += model.weight[model.members[place]] ** 2
    curved = min(t * math.sqrt(square), size)  # size times a typical t weight_g / |theta_g|
    return max(TOLERANCE * curved, FINEST * size)


@helper
def descend(model: Model, past: History, m: int, t: float, sweeps: int) -> bool:
    """Solve for the members. False if that takes more sweeps than these."""
    k, mix = coordinates(model, m), at(past.mix, 0)
    _pack(model, m, mix)
    count, previous = 0, np.inf
    for left in range(sweeps, 0, -1):
        sweep(model, 0, m, t)
        slot = count % MEMORY
        result, change = at(past.results, slot), at(past.changes, slot)
        _pack(model, m, result)
        set_scaled(change, 1.0, result, k)
        add_scaled(change, -1.0, mix, k)
        length = math.sqrt(dot(change, change, k))
        if length <= _small_change(model, m, t, math.sqrt(dot(result, result, k))):
            return True
        if length > 2 * previous or left == 1:  # the mix misled, so begin afresh from this result
            set_scaled(mix, 1.0, result, k)
            count, previous = 0, np.inf
            continue
        set_scaled(change, 1.0 / length, change, k)
        set_scaled(at(past.residuals, slot), 1.0, model.residual, model.rows)
        past.lengths[slot] = previous = length
        count += 1
        _mix(model, past, k, slot, min(count, MEMORY))
        _unpack(model, m, mix)
    return False
