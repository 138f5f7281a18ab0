"""A user's function as a design."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from hdreg_sim.dgp.design import Array, Design
from hdreg_sim.errors import RunError
from hdreg_sim.external.code import Code, Locate, seeded
from hdreg_sim.settings import parse


class OwnDesign(Design):
    """Drawn by the study's own function."""

    code: Code

    foreign = True
    known_moments = False
    continuous = False

    def watched(self) -> dict[str, str]:
        return {f"the code of {self.code.target}": self.code.digest}

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        function = self.code.load()
        X = np.empty((count, n, p))
        for i in range(count):
            with self.code.stops_the_run("design"), seeded(rng):
                drawn = np.asarray(function(rng, n, p), float)
            if not np.isfinite(drawn).all():
                raise RunError(f"the design {self.code.target} returned values that are not finite")
            if drawn.shape != (n, p):
                raise RunError(
                    f"the design {self.code.target} must return {n} x {p} numbers; its "
                    f"shape was {drawn.shape}"
                )
            X[i] = drawn
        return X


def with_own_parts(dgp: Any, locate: Locate) -> Any:
    """The settings under `dgp`, with any plug-in among them built."""
    design = dgp.get("design") if isinstance(dgp, Mapping) else None
    if not (isinstance(design, Mapping) and "_target_" in design):
        return dgp

    def build(settings: Any) -> OwnDesign:
        return OwnDesign.model_validate({"kind": "function", **Code.split(settings, (), locate)})

    return {**dgp, "design": parse(build, design, "dgp.design")}
