"""Errors of whole paths, and least squares from a triangular factor."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import kernel
from hdreg_sim.kernels.lanes import at, fma, load_until, splat, store_until
from hdreg_sim.kernels.vectors import add_rows, clear, dot


@kernel
def squared_errors(X: Array, weights: Array, y: Array, errors: Array) -> None:
    """errors[b, l] = |y[b] - X[b] weights[b, :, l]|^2."""
    items, rows, p = X.shape
    points = weights.shape[2]
    used = np.empty(p, np.int64)
    for b in range(items):
        own, W, out, count = at(X, b), at(weights, b), at(errors, b), 0
        for j in range(p):  # most columns of a sparse path never move
            row = at(W, j * points)
            if row[points - 1] != 0 or dot(row, row, points) != 0:
                used[count] = j
                count += 1
        for g in range(0, points, 8):
            sums = splat(0.0)
            for i in range(0, rows, 5):  # five rows share each load of the weights
                i1, i2 = min(i + 1, rows - 1), min(i + 2, rows - 1)
                i3, i4 = min(i + 3, rows - 1), min(i + 4, rows - 1)
                x0, x1, x2 = at(own, i * p), at(own, i1 * p), at(own, i2 * p)
                x3, x4 = at(own, i3 * p), at(own, i4 * p)
                r0, r1, r2 = splat(-y[b, i]), splat(-y[b, i1]), splat(-y[b, i2])
                r3, r4 = splat(-y[b, i3]), splat(-y[b, i4])
                for place in range(count):
                    j = used[place]
                    w = load_until(at(W, j * points), g, points)
                    r0, r1 = fma(splat(x0[j]), w, r0), fma(splat(x1[j]), w, r1)
                    r2, r3 = fma(splat(x2[j]), w, r2), fma(splat(x3[j]), w, r3)
                    r4 = fma(splat(x4[j]), w, r4)
                sums = fma(r0, r0, sums)
                sums = fma(r1, r1, sums) if i + 1 < rows else sums
                sums = fma(r2, r2, sums) if i + 2 < rows else sums
                sums = fma(r3, r3, sums) if i + 3 < rows else sums
                sums = fma(r4, r4, sums) if i + 4 < rows else sums
            store_until(sums, out, g, points)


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
