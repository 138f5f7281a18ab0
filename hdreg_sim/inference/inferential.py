"""Estimators that exist for their tests or their selected set."""

from hdreg_sim.errors import InputError
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.setup import Setup


class Inferential(Estimator):
    selects = True

    def check_shape(self, setup: Setup) -> None:
        if self.screen:
            raise InputError(
                f"screen: it would use y before {self.method} does, and void its guarantee"
            )
