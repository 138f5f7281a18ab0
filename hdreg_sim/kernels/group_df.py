"""The group lasso's degrees of freedom: the trace of the derivative of its fit in y.

That is tr(X_A H^-1 X_A'), with H the Hessian on the active groups (Vaiter and others, 2017).
"""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import forward
from hdreg_sim.kernels.compiler import helper, kernel
from hdreg_sim.kernels.group_model import Model, coordinates, prune
from hdreg_sim.kernels.group_newton import NONE, System, factor_hessian
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import dot


@helper
def _load(model: Model, R: Array, order: Array, coef: Array, point: int) -> int:
    """Set theta = R b, and make members of the active groups. Returns their number."""
    for g in range(len(model.rank)):
        first = model.start[g]
        model.members[g] = g
        for i in range(first, first + model.rank[g]):
            model.theta[i] = 0.0
            for j in range(model.start[g + 1] - first):
                model.theta[i] += R[i, j] * coef[order[first + j], point]
    return prune(model, len(model.rank))


@helper
def _trace(model: Model, system: System, m: int, t: float) -> float:
    """The sum of x'H^-1 x over the rows x of X_A."""
    factor_hessian(model, system, m, t)
    x, trace = at(system.step, 0), 0.0
    for row in range(model.rows):
        k = 0
        for place in range(m):
            g = model.members[place]
            for j in range(model.start[g], model.start[g] + model.rank[g]):
                x[k] = model.X[j * model.rows + row]
                k += 1
        forward(at(system.U, 0), system.U.shape[1], k, x)
        trace += dot(x, x, k)
    return trace


@kernel
def group_lasso_df(
    X: Array,
    R: Array,
    order: Array,
    start: Array,
    rank: Array,
    weight: Array,
    coef: Array,
    lam: Array,
    df: Array,
) -> None:
    """Fill df (items, points) for coef (items, p, points), where lam is positive."""
    items, p, rows = X.shape
    members, memory = np.empty(rank.shape[1], np.int64), np.empty((1, p))
    held, unused = np.empty(rank.shape[1] + 1, np.int64), np.empty(0)
    S, U = np.zeros((0, 0)), np.zeros((0, 0))
    for b in range(items):
        theta = at(memory, 0)  # no residual or scratch is needed
        model = Model(
            at(X, b), rows, start, rank[b], at(weight, b), members, theta, theta, theta, memory
        )
        held[0] = NONE
        for point in range(lam.shape[1]):
            if lam[b, point] <= 0:
                continue
            m = _load(model, R[b], order, coef[b], point)
            k = coordinates(model, m)
            if k > len(S):
                side = min(k + k // 4, p)
                S, U = np.zeros((side, side)), np.zeros((side, side))
                held[0] = NONE
            system = System(S, U, held, np.empty(k), unused, unused)
            trace = _trace(model, system, m, 0.5 * lam[b, point])
            df[b, point] = np.rint(trace) if k == m else trace  # the lasso's is a rank
