"""A design whose first column depends on the others."""

import numpy as np
from numpy.random import Generator

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.design import Correlation
from hdreg_sim.dgp.normal import AR1, Correlated
from hdreg_sim.errors import InputError
from hdreg_sim.settings import Probability


class Treatment(Correlated):
    """x1 is a treatment, of which normal AR(1) controls (`rho`) explain a `share`.

    Its slope on the j-th control falls as 1 / j^2, and its own noise has variance 1.
    """

    rho: Correlation = 0.5
    share: Probability = 0.5

    @property
    def _controls(self) -> AR1:
        return AR1(kind="ar1", rho=self.rho)

    def check(self, n: int, p: int) -> None:
        if p < 2:
            raise InputError("needs a treatment and at least one control")

    def _slopes(self, controls: int) -> Array:
        shape = 1 / np.arange(1.0, controls + 1) ** 2
        explained = (self._controls.times_covariance(shape[None])[0] * shape).sum()
        return shape * np.sqrt(self.share / (1 - self.share) / explained)

    def correlate(self, Z: Array, rng: Generator) -> Array:
        controls = self._controls.correlate(np.ascontiguousarray(Z[..., 1:]), rng)
        treatment = Z[..., 0] + (controls * self._slopes(controls.shape[-1])).sum(-1)
        return np.concatenate([treatment[..., None], controls], axis=-1)

    def times_covariance(self, D: Array) -> Array:
        slopes = self._slopes(D.shape[1] - 1)
        of_controls = self._controls.times_covariance(D[:, 1:] + D[:, :1] * slopes)
        return np.hstack([D[:, :1] + (of_controls * slopes).sum(1, keepdims=True), of_controls])
