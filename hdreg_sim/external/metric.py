"""A user's function as a metric."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.external.code import Code, Locate
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.metrics.draws import Array, Chunk, Draws
from hdreg_sim.metrics.metric import Metric, mean_over_replicates
from hdreg_sim.settings import Settings


class OwnMetric(Settings):
    """The study's own function."""

    name: str
    code: Code

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        name = str(settings["_target_"]).rsplit(".", 1)[-1]
        own = cls.model_validate({"name": name, **Code.split(settings, ("name",), locate)})
        if own.name in METRICS:
            raise InputError(f"'{own.name}' is a built-in metric; give yours another 'name'")
        return own

    def metric(self) -> Metric:
        return mean_over_replicates(self.name, str(self.__doc__), self._values)

    def _values(self, draws: Draws, chunk: Chunk) -> Array:
        function = self.code.load()
        estimates = chunk.estimate[:, draws.slopes].mT
        truths = np.broadcast_to(chunk.truth[:, draws.slopes].mT, estimates.shape)
        values = np.empty(estimates.shape[:2])
        with self.code.stops_the_run("metric"):
            for place in np.ndindex(values.shape):
                values[place] = float(function(estimates[place].copy(), truths[place].copy()))
        return values[:, None]
