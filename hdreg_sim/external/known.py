"""What a plug-in is told of the truth, and of a stored fit."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hdreg_sim.array_type import Array
from hdreg_sim.errors import some


class Named(Mapping[str, Any]):
    """Values by key or as attributes. One that is given as a function is worked out when used."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        return value() if callable(value) else value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as copy and pickle look for, before there are values
            raise AttributeError(name)
        if name not in self._values:
            raise AttributeError(f"there is no '{name}'; there are {some(self._values, 30)}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def truth_of(coef: Array, sigma: float, covariance: Callable[[], Array | None] | None) -> Named:
    """`coef` has the intercept first. What is not known is None."""
    return Named(
        {
            "beta": coef[1:].copy(),
            "intercept": float(coef[0]),
            "sigma": float(sigma) if sigma >= 0 else None,  # NaN stands for unknown
            "covariance": covariance,
        }
    )
