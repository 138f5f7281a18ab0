"""Partial least squares for one response, without forming the deflated design."""

import math

import numpy as np

from hdreg_sim.kernels.compiler import Array, helper, kernel
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_rows, add_scaled, clear, dot, set_scaled


@helper
def _orthogonalise(v: Pointer, basis: Pointer, k: int, n: int, shares: Pointer) -> float:
    """Remove from v its part along k orthonormal rows, and return the length that is left."""
    for i in range(k):
        shares[i] = dot(at(basis, i * n), v, n)
    add_rows(v, -1.0, shares, basis, n, k, n)
    return math.sqrt(dot(v, v, n))


@kernel
def partial_least_squares(
    Z: Array, z: Array, rank: Array, k: Array, coef: Array, used: Array, W: Array
) -> None:
    """Slopes for the rising component counts `k`. W is left with the last item's weights."""
    items, rows, p = Z.shape
    most = len(W)
    T, R = np.empty((most, rows)), np.empty((most, p))  # unit scores, and R with T = R Z'
    residual, slopes, shares = np.empty(rows), np.empty(p), np.empty(most)
    r, share = at(residual, 0), at(shares, 0)
    for b in range(items):
        X = at(Z, b)
        set_scaled(r, 1.0, at(z, b), rows)
        clear(at(slopes, 0), p)
        size, start = math.sqrt(dot(X, X, rows * p)), math.sqrt(dot(r, r, rows))
        done, limit = 0, min(rank[b], most)
        for point in range(k.shape[1]):
            while done < min(k[b, point], limit):
                w, t, rotated = at(W, done), at(T, done), at(R, done)
                clear(w, p)
                add_rows(w, 1.0, r, X, p, rows, p)
                length = _orthogonalise(w, at(W, 0), done, p, share)
                left = math.sqrt(dot(r, r, rows))
                if length <= 1e-15 * size * left or left <= 1e-14 * start:  # X'r has vanished
                    limit = done
                    break
                set_scaled(w, 1.0 / length, w, p)
                for i in range(rows):
                    t[i] = dot(at(X, i * p), w, p)
                length = _orthogonalise(t, at(T, 0), done, rows, share)
                if length <= 1e-13 * size:
                    limit = done
                    break
                set_scaled(t, 1.0 / length, t, rows)
                set_scaled(rotated, 1.0 / length, w, p)
                add_rows(rotated, -1.0 / length, share, at(R, 0), p, done, p)
                gain = dot(t, r, rows)
                add_scaled(r, -gain, t, rows)
                add_scaled(at(slopes, 0), gain, rotated, p)
                done += 1
            used[b, point] = done
            for j in range(p):
                coef[b, j, point] = slopes[j]
