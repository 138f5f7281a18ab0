"""The mean and covariance that a plug-in design declares for its rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.design import rowwise
from hdreg_sim.errors import InputError
from hdreg_sim.external.code import Code, Locate
from hdreg_sim.external.targets import code_of
from hdreg_sim.settings import Settings, digest

ROUNDING = 1e-10
FORMS = "give {mean: ..., covariance: ...}, or name a function of p that returns them"


class Declared(NamedTuple):
    mean: Array  # (p,)
    covariance: Array  # (p, p), or (p,) for a diagonal one

    def times(self, D: Array) -> Array:
        return D * self.covariance if self.covariance.ndim == 1 else rowwise(D, self.covariance)


def _numbers(values: Mapping[str, Any], name: str, p: int, dimensions: int) -> Array:
    """One number stands for p equal ones."""
    try:
        array = np.array(values[name], float)
    except (TypeError, ValueError):
        raise InputError(f"moments: '{name}' is not made of numbers") from None
    if array.size == 1:
        array = np.full(p, array.item())
    if array.ndim > dimensions or set(array.shape) != {p} or not np.isfinite(array).all():
        matrix = f", or a {p} x {p} matrix" if dimensions == 2 else ""
        raise InputError(f"moments: '{name}' must be a finite number, or {p} of them{matrix}")
    return array


def _declared(values: Any, p: int) -> Declared:
    if not isinstance(values, Mapping) or values.keys() != {"mean", "covariance"}:
        raise InputError(f"moments: {FORMS}")
    covariance = _numbers(values, "covariance", p, 2)
    slack = ROUNDING * np.abs(covariance).max()
    if np.abs(covariance - covariance.T).max() > slack:
        raise InputError("moments: 'covariance' is not symmetric")
    variances = np.linalg.eigvalsh(covariance) if covariance.ndim == 2 else covariance
    if variances.min() < -p * slack:
        raise InputError("moments: 'covariance' gives some direction a negative variance")
    return Declared(_numbers(values, "mean", p, 1), covariance)


_latest: dict[tuple[str, int], Declared] = {}  # one only, since a covariance can be large


class Moments(Settings):
    """Either the values, or a function of p that gets those of the design's arguments it names."""

    values: dict[str, Any] | None = None
    code: Code | None = None

    @classmethod
    def of(cls, written: Any, design: Code, locate: Locate) -> Self:
        if isinstance(written, Mapping):
            return cls(values=dict(written))
        if not isinstance(written, str):
            raise InputError(f"moments: {FORMS}")
        slots = locate(code_of(written, {})).slots()
        arguments = {name: value for name, value in design.arguments.items() if name in slots}
        return cls(code=locate(code_of(written, arguments)))

    @property
    def key(self) -> str:
        return digest(self.plain(), self.code and self.code.digest)

    def at(self, p: int) -> Declared:
        found = _latest.get((self.key, p))
        if found is None:
            values = self.values
            if self.code:
                with self.code.stops_the_run("function of the moments"):
                    values = self.code.load()(p)
            found = _declared(values, p)
            _latest.clear()
            _latest[self.key, p] = found
        return found
