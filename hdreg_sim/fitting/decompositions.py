"""Eigenvalues of a reduced design's cross-products, and its SVD where those lose digits."""

import numpy as np
from scipy.linalg import svd

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.lanes import aligned_zeros
from hdreg_sim.kernels.spectrum import STRIP, spectrum_along

OWN_SIZES = range(5, 200)  # at which our kernel finds the eigenvectors sooner than LAPACK
UNEVEN = 100  # columns whose lengths differ by more than this need the slower SVD
SOUND = 1e-6  # an eigenvalue above this share of the largest has kept ten digits
MENDED_FROM = 50  # rows; with fewer, a whole SVD is as quick


def eigen_along(A: Array, z: Array, B: Array) -> tuple[Array, Array, Array]:
    """For each item's A = U diag(d) U', with d falling: d, U'z and B'U."""
    (items, rows), width = z.shape, B.shape[-1]
    d, both = np.empty((items, rows)), aligned_zeros((items, rows, (width // STRIP + 1) * STRIP))
    both[:, :, :width], both[:, :, width] = B, z
    spectrum_along(A, both, d)
    each, falling = np.arange(items)[:, None], np.argsort(-d, axis=1, kind="stable")
    both = both[each, falling]
    return d[each, falling], both[:, :, width].copy(), both[:, :, :width].mT.copy()


def eigen(A: Array, keeps_bits: bool) -> tuple[Array, Array]:
    """d, falling, and U."""
    items, rows, _ = A.shape
    if rows in OWN_SIZES and not keeps_bits:
        d, _, U = eigen_along(A, np.zeros((items, rows)), np.eye(rows))
        if np.isnan(d).any():
            raise np.linalg.LinAlgError("the eigenvalues did not converge")
        return d, U
    d, U = np.linalg.eigh(A)
    return d[:, ::-1].copy(), U[:, :, ::-1].copy()


def _is_uneven(length: Array) -> bool:
    present = length[length > 0]
    return bool(present.max() > UNEVEN * present.min())


def _by_svd(Z: Array, length: Array) -> tuple[Array, Array, Array]:
    """As `mended`, from Z alone.

    Where the columns' lengths differ, the small singular values keep their digits only if the
    longest come first and the slower QR iteration is used.
    """
    order, driver = np.argsort(-length, kind="stable"), "gesvd" if _is_uneven(length) else "gesdd"
    V, singular, U = svd(
        Z[:, order].T, len(Z) > len(order), lapack_driver=driver, check_finite=False
    )
    d, axes = np.zeros(len(Z)), np.zeros(Z.T.shape)
    d[: len(singular)] = singular**2
    axes[:, : len(singular)] = V[np.argsort(order)] * (length > 0)[:, None] * singular
    return d, U.T, axes


def mended(
    Z: Array, length: Array, d: Array, U: Array, keeps_bits: bool
) -> tuple[Array, Array, Array]:
    """One item's d and U, with about ten digits in even the least d, and the axes Z'U.

    Only the directions of the small eigenvalues need that SVD. Rounding has mixed a little of the
    sound ones into them, which is taken out first.
    """
    if keeps_bits or len(Z) < MENDED_FROM or _is_uneven(length):
        return _by_svd(Z, length)
    sound = int((d > SOUND * d[0]).sum())
    axes = Z.T @ U
    mixed_in = axes[:, :sound].T @ axes[:, sound:] / d[:sound, None]
    small_U = U[:, sound:] - U[:, :sound] @ mixed_in
    small_axes = axes[:, sound:] - axes[:, :sound] @ mixed_in
    small_d, rotation, axes[:, sound:] = _by_svd(small_axes.T, length)
    return np.append(d[:sound], small_d), np.hstack([U[:, :sound], small_U @ rotation]), axes
