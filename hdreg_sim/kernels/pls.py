"""Partial least squares for one response, without forming the deflated design.

X points at one item's Z (rows, p). Component i has the unit weights W[i] (p,), the unit scores
T[i] (rows,), and R[i] (p,) with T[i] = X R[i].
"""

import math

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_rows, add_scaled, clear, dot, row_dots, set_scaled

# Below these shares, a vector is rounding error and there is no further component.
LEAST_WEIGHTS = 1e-15  # X'r, of |X| |r|
LEAST_RESIDUAL = 1e-14  # r, of |y|
LEAST_SCORES = 1e-13  # X w, of |X|


@helper
def _orthogonalise(v: Pointer, basis: Pointer, k: int, n: int, shares: Pointer) -> float:
    """Remove from v its part along k orthonormal rows, and return the length that is left."""
    row_dots(shares, basis, n, k, v, n)
    add_rows(v, -1.0, shares, basis, n, k, n)
    return math.sqrt(dot(v, v, n))


@helper
def _next_weights(
    X: Pointer, X_norm: float, y_norm: float, residual: Array, W: Array, done: int, shares: Pointer
) -> bool:
    """Set W[done] along X'r, for the residual (rows,). False if that has vanished."""
    rows, p = len(residual), W.shape[1]
    r, w = at(residual, 0), at(W, done)
    clear(w, p)
    add_rows(w, 1.0, r, X, p, rows, p)
    length = _orthogonalise(w, at(W, 0), done, p, shares)
    left = math.sqrt(dot(r, r, rows))
    if length <= LEAST_WEIGHTS * X_norm * left or left <= LEAST_RESIDUAL * y_norm:
        return False
    set_scaled(w, 1.0 / length, w, p)
    return True


@helper
def _next_scores(
    X: Pointer, X_norm: float, w: Pointer, T: Array, R: Array, done: int, shares: Pointer
) -> bool:
    """Set T[done] and R[done] from the weights w. False if X w adds no new direction."""
    rows, p = T.shape[1], R.shape[1]
    t = at(T, done)
    row_dots(t, X, p, rows, w, p)
    length = _orthogonalise(t, at(T, 0), done, rows, shares)
    if length <= LEAST_SCORES * X_norm:
        return False
    set_scaled(t, 1.0 / length, t, rows)
    set_scaled(at(R, done), 1.0 / length, w, p)
    add_rows(at(R, done), -1.0 / length, shares, at(R, 0), p, done, p)
    return True


@kernel
def partial_least_squares(
    Z: Array, z: Array, rank: Array, k: Array, coef: Array, used: Array, W: Array
) -> None:
    """Slopes for the rising component counts `k`. W is left with the last item's weights.

    Z is (items, rows, p), z (items, rows), `rank` (items,), k and `used` (items, points),
    coef (items, p, points) and W (components, p).
    """
    items, rows, p = Z.shape
    most = len(W)
    T, R = np.empty((most, rows)), np.empty((most, p))
    residual, slopes, shares = np.empty(rows), np.empty(p), np.empty(most)
    for b in range(items):
        X, r, share = at(Z, b), at(residual, 0), at(shares, 0)
        set_scaled(r, 1.0, at(z, b), rows)
        clear(at(slopes, 0), p)
        X_norm, y_norm = math.sqrt(dot(X, X, rows * p)), math.sqrt(dot(r, r, rows))
        done = 0
        limit = min(rank[b], most)
        for point in range(k.shape[1]):
            while done < min(k[b, point], limit):
                if not (
                    _next_weights(X, X_norm, y_norm, residual, W, done, share)
                    and _next_scores(X, X_norm, at(W, done), T, R, done, share)
                ):
                    limit = done
                    break
                gain = dot(at(T, done), r, rows)
                add_scaled(r, -gain, at(T, done), rows)
                add_scaled(at(slopes, 0), gain, at(R, done), p)
                done += 1
            used[b, point] = done
            for j in range(p):
                coef[b, j, point] = slopes[j]
