"""Least squares on a batch of training sets, of minimum norm where it is not unique."""

from dataclasses import dataclass

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.scoring import back_substitution
from hdreg_sim.kernels.subset_model import refit_supports

ESTIMABLE = 1 - 1e-12  # the squared share of a contrast that must lie in the design's row space


@dataclass(frozen=True)
class LeastSquares:
    slopes: Array
    # Where Z is triangular and of full rank:
    inverse: Array  # Z^-1
    diagonal: Array  # of (Z'Z)^-1
    rss: Array
    df_residual: Array

    @property
    def sigma2(self) -> Array:
        return self.rss / np.where(self.df_residual > 0, self.df_residual, np.nan)


def _deficient(training: Training) -> tuple[Array, Training]:
    which = (training.rank_bound < training.p) | (not training.tall)
    if which.all():
        return which, training
    return which, training.once("deficient", lambda: training.take(which))


def least_squares(training: Training) -> LeastSquares:
    def compute() -> LeastSquares:
        slopes, diagonal = np.empty((2, len(training), training.p))
        rss = training.rest.copy()
        inverse = np.empty(training.Z.shape if training.tall else 0)
        if training.tall:
            back_substitution(training.Z, training.z, slopes, inverse, diagonal)
        which, part = _deficient(training)
        if which.any():
            spectrum = part.spectrum
            reciprocal = spectrum.reciprocal(np.zeros((len(part), 1)))
            along = spectrum.along[:, :, None]
            if training.keeps_bits:
                slopes[which] = (part.directions @ (np.sqrt(reciprocal) * along))[:, :, 0]
            else:
                slopes[which] = part.combine(reciprocal * along)[:, :, 0]
            rss[which] += np.where(spectrum.d > 0, 0.0, spectrum.along**2).sum(1)
        df = training.n - training.intercept - training.kept - training.rank
        return LeastSquares(slopes, inverse, diagonal, rss, df)

    return training.once("least squares", compute)


def slope_variances(training: Training) -> Array:
    """The diagonal of (Z'Z)^-. NaN for a slope that is not estimable."""
    variance = least_squares(training).diagonal.copy()
    which, part = _deficient(training)
    if which.any():
        squares = part.directions**2
        spread = (squares @ part.spectrum.reciprocal(np.zeros((len(part), 1))))[:, :, 0]
        variance[which] = np.where(_in_row_space(squares.sum(2), part), spread, np.nan)
    return variance


def _in_row_space(share: Array, training: Training) -> Array:
    """Whether a share is 1, as far as the accuracy of the singular vectors can tell."""
    d = training.spectrum.d
    condition = d[:, 0] / np.where(d > 0, d, np.inf).min(1)
    return share > ESTIMABLE - np.minimum(1e-15 * condition, 1e-6)[:, None]


def whitened(training: Training, A: Array) -> Array:
    """Rows B with B B' = A (Z'Z)^- A', for contrasts A (items, count, p). NaN if not estimable."""
    result = np.zeros((*A.shape[:2], training.Z.shape[1]))
    if training.tall:
        with np.errstate(invalid="ignore"):  # singular items are replaced below
            result = A @ least_squares(training).inverse
    which, part = _deficient(training)
    if which.any():
        along, length = A[which] @ part.directions, (A[which] ** 2).sum(2)
        share = np.divide((along**2).sum(2), length, out=np.ones_like(length), where=length > 0)
        root = np.sqrt(part.spectrum.reciprocal(np.zeros((len(part), 1)))).mT
        result[which] = np.where(_in_row_space(share, part)[:, :, None], along * root, np.nan)
    return result


def refit(training: Training, support: Array) -> tuple[Array, Array, Array]:
    """Slopes, the diagonal of (X_A'X_A)^-1 and the size, for supports (items, points, p)."""
    coef, variance = np.empty((2, *support.shape))
    size = np.empty(support.shape[:2], np.int64)
    refit_supports(training.Z, training.z, training.length, support, coef, variance, size)
    return coef, variance, size


def smoother(full: Training, X: Array, item: int, gain: Array) -> Array:
    """L (n, 1 + p) with coef = y L, for a linear estimator on one item's design X (n, p)."""
    V, mean, scale = full.directions[item], full.mean[item, :-1], full.scale[item]
    slopes = ((X - mean) / scale @ V * gain) @ V.T / scale
    return np.column_stack([full.intercept / len(X) - slopes @ mean, slopes])
