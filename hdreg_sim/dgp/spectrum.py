"""A normal design given by the eigenvalues of its covariance."""

import numpy as np
from numpy.random import Generator

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.normal import Correlated
from hdreg_sim.settings import NonNegative, Positive, Several


class Spectrum(Correlated):
    """Normal rows whose eigenvalues fall as 1 / j^`power` and average 1, or are the given `values`.

    The eigenvectors are the cosines of the discrete cosine transform, from the constant one on.
    Without `rotate` they are the axes.
    """

    power: NonNegative = 1.0
    values: Several[Positive] | None = None
    rotate: bool = True

    def idle(self) -> dict[str, str]:
        return {"power": "beside 'values'"} if self.values else {}

    @property
    def shape(self) -> tuple[int | None, int | None]:
        return None, len(self.values) if self.values else None

    @property
    def independent(self) -> bool:
        return self.gaussian and not self.rotate

    def _eigenvalues(self, p: int) -> Array:
        if self.values:
            return np.array(self.values)
        falling = np.arange(1.0, p + 1) ** -self.power
        return falling / falling.mean()

    def correlate(self, Z: Array, rng: Generator) -> Array:
        from scipy.fft import idct

        scores = Z * np.sqrt(self._eigenvalues(Z.shape[-1]))
        return idct(scores, norm="ortho") if self.rotate else scores

    def times_covariance(self, D: Array) -> Array:
        from scipy.fft import dct, idct

        eigenvalues = self._eigenvalues(D.shape[1])
        if not self.rotate:
            return D * eigenvalues
        # A row at a time, since several would be transformed by other instructions.
        return np.array([idct(dct(row, norm="ortho") * eigenvalues, norm="ortho") for row in D])
