"""The first-order recursion behind autoregressive designs."""

from hdreg_sim.kernels.compiler import Array, kernel


@kernel
def autoregress(X: Array, rho: float, innovation: float) -> None:
    """x_j <- rho x_(j-1) + innovation x_j along each row, from the second column on."""
    for i in range(X.shape[0]):
        value = X[i, 0]
        for j in range(1, X.shape[1]):
            value = X[i, j] = rho * value + innovation * X[i, j]
