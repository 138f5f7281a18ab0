"""Ridge and least squares as n and p grow together (Hastie and others, 2022).

With m rows and covariance S, the fit behaves as (S + kappa)^-1 (S beta + S^1/2 noise), where the
noise has variance (risk + sigma^2) / m and kappa - lam / m = kappa tr(S (S + kappa)^-1) / m.
"""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.theory.population import Limit, Population

SINGULAR = 1e-12  # an eigenvalue below this share of the largest is rounding
MOST_STEPS = 200  # Newton's method halves its error at worst


def effective_penalty(eigenvalues: Array, rows: int, lam: Array) -> Array:
    """kappa. Its equation is convex, so Newton's method falls to it from above."""
    kappa = np.where((lam > 0) | (len(eigenvalues) > rows), (lam + eigenvalues.sum()) / rows, 0.0)
    for _ in range(MOST_STEPS):
        kept = eigenvalues / (eigenvalues + kappa[:, None])
        excess = kappa * (rows - kept.sum(1)) - lam
        step = np.divide(excess, rows - (kept**2).sum(1), out=np.zeros(len(lam)), where=kappa > 0)
        kappa = kappa - step
        if (step <= 1e-14 * kappa).all():
            break
    return kappa


def ridge_limit(population: Population, rows: int, lam: Array) -> Limit | None:
    axes = population.axes()
    if axes is None or axes.eigenvalues.min() < SINGULAR * axes.eigenvalues.max():
        return None
    scale, eigenvalues, V = axes
    kappa = effective_penalty(eigenvalues, rows, lam)[:, None]
    kept = eigenvalues / (eigenvalues + kappa)  # (points, p): of each direction
    lost = kappa / (eigenvalues + kappa)
    room = 1 - (kept**2).sum(1, keepdims=True) / rows
    room = np.where(room > 0, room, np.nan)  # least squares has no limit at p = m

    along = population.slopes * scale
    weights = 1 / scale**2  # of each direction's variance, in the slopes' own units
    if V is not None:
        along, weights = along @ V, weights @ V**2
    risk_bias2 = (lost**2 * eigenvalues) @ (along**2).T
    risk = (risk_bias2 + population.sigma2 * (1 - room)) / room
    noise = (risk + population.sigma2).mean(1) / rows
    bias2 = _squared_length(lost, along, scale, V)
    values = {"mse": bias2 + noise * ((kept**2 / eigenvalues) @ weights), "df": kept.sum(1)}
    if len(along) == 1:  # the errors of redrawn slopes split in another way
        values |= {"bias2": bias2, "risk_bias2": risk_bias2[:, 0]}
    return Limit(risk, values)


def _squared_length(lost: Array, along: Array, scale: Array, V: Array | None) -> Array:
    """(points,): the mean over the draws of |V (lost * along) / scale|^2."""
    if V is None:
        return lost**2 @ ((along / scale) ** 2).mean(0)
    if np.allclose(scale, scale[0], rtol=1e-12, atol=0):
        return lost**2 @ (along**2).mean(0) / scale[0] ** 2
    form = (V.T / scale**2 @ V) * (along.T @ along) / len(along)
    return (lost @ form * lost).sum(1)
