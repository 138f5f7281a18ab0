"""Loops behind the designs."""

from numpy.random import Generator

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import kernel


@kernel
def normal_draws(rng: Generator, out: Array) -> None:
    """The very numbers of rng.standard_normal, four times as fast."""
    for i in range(len(out)):
        out[i] = rng.standard_normal()


@kernel
def autoregress(X: Array, rho: float, innovation: float) -> None:
    """x_j <- rho x_(j-1) + innovation x_j along each row, from the second column on."""
    for first in range(0, len(X), 8):  # several rows at once, since each step waits for the last
        for j in range(1, X.shape[1]):
            for i in range(first, min(first + 8, len(X))):
                X[i, j] = rho * X[i, j - 1] + innovation * X[i, j]
