"""Errors of whole paths, and least squares from a triangular factor."""

import numpy as np

from hdreg_sim.kernels.compiler import Array, kernel
from hdreg_sim.kernels.lanes import at, fma, load_until, splat, store_until
from hdreg_sim.kernels.vectors import add_rows, clear, dot


@kernel
def squared_errors(X: Array, weights: Array, y: Array, errors: Array) -> None:
    """errors[b, l] = |y[b] - X[b] weights[b, :, l]|^2."""
    items, rows, p = X.shape
    points = weights.shape[2]
    used = np.empty(p, np.int64)
    for b in range(items):
        W, out, count = at(weights, b), at(errors, b), 0
        clear(out, points)
        for j in range(p):  # most columns of a sparse path never move
            row = at(W, j * points)
            if row[points - 1] != 0 or dot(row, row, points) != 0:
                used[count] = j
                count += 1
        for g in range(0, points, 16):
            left = right = splat(0.0)
            for i in range(0, rows, 3):  # three rows share each load of the weights
                i1, i2 = min(i + 1, rows - 1), min(i + 2, rows - 1)
                x0, x1, x2 = at(at(X, b), i * p), at(at(X, b), i1 * p), at(at(X, b), i2 * p)
                r0 = s0 = splat(-y[b, i])
                r1 = s1 = splat(-y[b, i1])
                r2 = s2 = splat(-y[b, i2])
                for j in used[:count]:
                    row = at(W, j * points)
                    u, v = load_until(row, g, points), load_until(row, g + 8, points)
                    r0, s0 = fma(splat(x0[j]), u, r0), fma(splat(x0[j]), v, s0)
                    r1, s1 = fma(splat(x1[j]), u, r1), fma(splat(x1[j]), v, s1)
                    r2, s2 = fma(splat(x2[j]), u, r2), fma(splat(x2[j]), v, s2)
                left, right = fma(r0, r0, left), fma(s0, s0, right)
                if i + 1 < rows:
                    left, right = fma(r1, r1, left), fma(s1, s1, right)
                if i + 2 < rows:
                    left, right = fma(r2, r2, left), fma(s2, s2, right)
            store_until(left, out, g, points)
            store_until(right, out, g + 8, points)


@kernel
def distances(X: Array, coef: Array, y: Array, mean: Array, rss: Array, loss: Array) -> None:
    """Squared distances from y and from E y, for fits (samples, points, intercept and slopes)."""
    samples, n, p = X.shape
    for b in range(samples):
        for point in range(coef.shape[1]):
            fit, from_y, from_mean = at(at(coef, b), point * (p + 1)), 0.0, 0.0
            for i in range(n):
                fitted = fit[0] + dot(at(at(X, b), i * p), at(fit, 1), p)
                from_y += (y[b, i] - fitted) ** 2
                from_mean += (mean[b, i] - fitted) ** 2
            rss[b, point], loss[b, point] = from_y, from_mean


@kernel
def back_substitution(Z: Array, z: Array, coef: Array, inverse: Array, variance: Array) -> None:
    """Least squares for triangular Z of full rank, with Z^-1 and the diagonal of (Z'Z)^-1."""
    items, _, p = Z.shape
    for b in range(items):
        R, V, slopes = at(Z, b), at(inverse, b), at(coef, b)
        clear(V, p * p)
        for i in range(p - 1, -1, -1):
            row, target, reciprocal = at(R, i * p), at(V, i * p), 1.0 / R[i * p + i]
            slopes[i] = (z[b, i] - dot(at(row, i + 1), at(slopes, i + 1), p - i - 1)) * reciprocal
            for j in range(i + 1, p, 32):  # V is triangular too, so a strip needs few of its rows
                width, below = min(32, p - j), at(V, (i + 1) * p + j)
                add_rows(
                    at(target, j), -reciprocal, at(row, i + 1), below, p, j + width - i - 1, width
                )
            target[i] = reciprocal
            variance[b, i] = dot(at(target, i), at(target, i), p - i)
