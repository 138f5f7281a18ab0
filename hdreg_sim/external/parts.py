"""Users' functions as a design, as its slopes, or as its noise."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.coefficients import ARRANGING, Slopes
from hdreg_sim.dgp.design import Design
from hdreg_sim.dgp.noise import SCALES, Noise
from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import WrongForm
from hdreg_sim.external.code import Code, Locate
from hdreg_sim.external.moments import Moments
from hdreg_sim.external.seeding import lent_generators, seed_globals
from hdreg_sim.external.targets import with_code
from hdreg_sim.streams import Streams


def checked(value: Any, what: str, *shape: int) -> Array:
    """What a function returned, as finite numbers of this shape. A vector may be a column."""
    try:
        array = np.array(value, float)
    except (TypeError, ValueError):
        raise WrongForm(f"{what} must be numbers, not {repr(value)[:60]}") from None
    if len(shape) == 1 and array.size == max(array.shape, default=1):
        array = array.ravel()
    if array.shape != shape:
        wanted = " x ".join(map(str, shape))
        raise WrongForm(f"{what} must be {wanted} numbers; its shape was {array.shape}")
    if not np.isfinite(array).all():
        raise WrongForm(f"{what} has values that are not finite")
    return array


class OwnPart(Part):
    code: Code

    foreign = True
    role: ClassVar[str]

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        ours = cls.__pydantic_fields__.keys() - {"kind", "code"}
        return cls.model_validate({"kind": "function", **with_code(settings, ours, locate)})

    @classmethod
    def sharing(
        cls,
        keys: Sequence[str],
        settings: Mapping[str, Any],
        locate: Locate,
        always: Sequence[str] = (),
    ) -> Self:
        """These keys are ours, unless the function has an argument of that name."""
        slots = with_code(settings, keys, locate)["code"].slots()
        ours = [name for name in keys if name in always or name not in slots]
        return cls.model_validate({"kind": "function", **with_code(settings, ours, locate)})

    def watched(self) -> dict[str, str]:
        return self.code.watched

    def draws(self, rng: Generator, count: int, *shape: int) -> Array:
        """`count` results of function(rng, *shape)."""
        function = self.code.load()
        drawn = np.empty((count, *shape))
        with self.code.stops_the_run(self.role), lent_generators():
            for i in range(count):
                seed_globals(rng)
                drawn[i] = checked(function(rng, *shape), "what it returns", *shape)
        return drawn


class OwnDesign(OwnPart, Design):
    """Drawn by the study's own function."""

    role = "design"
    known_moments = False

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        return self.draws(rng, count, n, p)


class DeclaredDesign(OwnDesign):
    """Drawn by the study's own function, which declares its mean and covariance."""

    moments: Moments

    known_moments = True

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        found = with_code(settings, ("moments",), locate)
        found["moments"] = Moments.of(found["moments"], found["code"], locate)
        return cls.model_validate({"kind": "function", **found})

    def identity(self) -> dict[str, Any]:
        """Declaring the moments changes no draw."""
        return {key: value for key, value in super().identity().items() if key != "moments"}

    def watched(self) -> dict[str, str]:
        return {**super().watched(), "the design's moments": self.moments.key}

    def check(self, n: int, p: int) -> None:
        self.moments.at(p)

    def mean(self, p: int) -> Array:
        return self.moments.at(p).mean

    def times_covariance(self, D: Array) -> Array:
        return self.moments.at(D.shape[1]).times(D)


class OwnSlopes(OwnPart, Slopes):
    """Given by the study's own function: once, unless `redraw`."""

    role = "slopes' function"
    random_sizes = True

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        return cls.sharing(ARRANGING, settings, locate, always=("redraw",))

    def sizes(self, rng: Generator, count: int, p: int) -> Array:
        return self.draws(rng, count, p)


class OwnNoise(OwnPart, Noise):
    """Drawn by the study's own function. Given a scale, its variance is taken to be 1."""

    role = "noise"

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        return cls.sharing(SCALES, settings, locate)

    @property
    def known_variance(self) -> bool:
        return bool(self.given(*SCALES))

    def variance(self, signal: Array) -> Array:
        return super().variance(signal) if self.known_variance else np.full(len(signal), np.nan)

    def errors(
        self, streams: Streams, purpose: str, replicates: range, X: Array, mean: Array, sd: Array
    ) -> Array:
        function, slots, n = self.code.load(), self.code.slots(), X.shape[1]
        errors = np.empty(mean.shape)
        with self.code.stops_the_run(self.role), lent_generators():
            for i, replicate in enumerate(replicates):
                rng = streams.generator(purpose, replicate)
                seed_globals(rng)
                offered = {"X": X[i], "mean": mean[i]}
                named = {name: value.copy() for name, value in offered.items() if name in slots}
                errors[i] = checked(function(rng, n, **named), "what it returns", n)
        return errors * sd if self.known_variance else errors
