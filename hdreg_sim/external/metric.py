"""A user's function as a metric."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError, WrongForm
from hdreg_sim.external.code import Code, Locate, first_two
from hdreg_sim.external.known import Named, truth_of
from hdreg_sim.external.seeding import lent_generators, seed_globals
from hdreg_sim.external.targets import with_code
from hdreg_sim.fitting.fields import LOWER, P_VALUE, SE, SELECTED, SIGMA2, SIGNAL, UPPER
from hdreg_sim.fitting.record import Axis
from hdreg_sim.metrics.catalogue import is_built_in
from hdreg_sim.metrics.draws import Chunk, Draws
from hdreg_sim.metrics.metric import Metric, mean_over_replicates
from hdreg_sim.settings import Settings
from hdreg_sim.streams import Streams

OFFERED = ("fit", "truth")


class OwnMetric(Settings):
    """The study's own function."""

    name: str
    code: Code

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        found = with_code(settings, ("name",), locate)
        own = cls.model_validate({"name": found["code"].name, **found})
        if is_built_in(own.name):
            raise InputError(f"'{own.name}' is a built-in metric; give yours another 'name'")
        count, wanted = own._wants()
        slots = own.code.slots()
        given = [*first_two(slots)[:count], *wanted]
        for name, slot in slots.items():
            if slot.required and name not in given:
                raise InputError(
                    f"{own.code.target} has nothing for '{name}': a metric takes (b, beta), and "
                    "then, or instead, `fit` and `truth`"
                )
        return own

    def _wants(self) -> tuple[int, list[str]]:
        """How many of (b, beta) it takes first, and what it asks for by name.

        In `error(estimate, truth)`, the second argument is beta like any other second argument.
        """
        slots = self.code.slots()
        leading = first_two(slots)
        if leading and leading[0] in OFFERED:
            leading = []
        leading = [name for name in leading if name != "fit"]
        wanted = [name for name in OFFERED if name in slots and name not in leading]
        return len(leading) if wanted else 2, wanted

    def metric(self) -> Metric:
        needs = (LOWER, P_VALUE, SELECTED) if "fit" in self._wants()[1] else ()
        return mean_over_replicates(self.name, str(self.__doc__), self._remembered, needs=needs)

    def _remembered(self, draws: Draws, chunk: Chunk) -> Array:
        return chunk.once(("own metric", self.name), lambda: self._values(draws, chunk))

    def _values(self, draws: Draws, chunk: Chunk) -> Array:
        function = self.code.load()
        count, wanted = self._wants()
        points, _, replicates = chunk.estimate.shape
        truths = np.broadcast_to(chunk.truth, chunk.estimate.shape)
        sigmas = np.broadcast_to(np.sqrt(chunk[SIGMA2][:, 0]), (points, replicates))
        values = np.full((points, 1, replicates), np.nan)
        with self.code.stops_the_run("metric"), lent_generators():
            for point, i in np.ndindex(points, replicates):
                seed_globals(Streams(0).generator("metric", int(chunk.replicates[i])))
                coef = chunk.estimate[point, : draws.p + 1, i]
                true_coef = truths[point, : draws.p + 1, i]
                lacking: list[str] = []  # what it has read, and this fit does not have
                named = {}
                if "fit" in wanted:
                    named["fit"] = _fit(chunk, coef, point, i, lacking)
                if "truth" in wanted:
                    named["truth"] = truth_of(true_coef, sigmas.item(point, i), draws.covariance)
                if count and np.isnan(coef).any():
                    continue
                slopes = (coef[1:].copy(), true_coef[1:].copy())
                value = _one_number(function(*slopes[:count], **named))
                if not (lacking and self.code.lazy):  # in R, a comparison with NaN is NA by itself
                    values[point, 0, i] = value
        return values


def _fit(chunk: Chunk, coef: Array, point: int, i: int, lacking: list[str]) -> Named:
    """The record of one fit, under the names that a plug-in estimator would return."""
    values: dict[str, Any] = {"coef": coef[1:].copy(), "intercept": float(coef[0])}
    values |= {own.name: np.full(len(coef), np.nan) for own in (SE, LOWER, UPPER, P_VALUE)}
    for own, found in chunk.fields.items():
        if own not in (SIGMA2, SIGNAL):  # those are the truth's
            numbers = found[point, :, i]
            values[own.name] = float(numbers[0]) if own.axis == Axis.FIT else numbers.copy()

    def noted(name: str, blank: Any) -> Any:
        lacking.append(name)
        return blank

    for name, value in values.items():
        if np.isnan(value).all():
            values[name] = partial(noted, name, value)
        elif name == SELECTED.name:
            values[name] = value == 1
    return Named(values)


def _one_number(result: Any) -> float:
    if result is None or np.size(result) != 1:
        raise WrongForm(f"it must return one number, not {repr(result)[:60]}")
    return float(np.ravel(result)[0])
