"""Methods whose penalty can weigh each column differently."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.reshaping import Reshaped
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.fitting.training import Training
from hdreg_sim.methods.method import Keeping
from hdreg_sim.settings import as_list, parse

LARGEST = 1e30  # and 1 / LARGEST: their squares, times those of the data, stay within range
WIDEST = 1e9


def _weight(value: Any) -> float:
    try:
        weight = float(value)
    except (TypeError, ValueError):
        raise InputError(f"must be numbers, not {value!r}") from None
    if not (weight == 0 or 1 / LARGEST <= weight <= LARGEST):
        advice = "; leave a column out with `columns`" if weight > 1 else ""
        raise InputError(
            f"must be 0, or from {1 / LARGEST:g} to {LARGEST:g}, not {value!r}{advice}"
        )
    return weight


def _weights(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(name): _weight(weight) for name, weight in value.items()}
    return None if value is None else tuple(map(_weight, as_list(value)))


class Weighted(Keeping):
    penalty_weights: Annotated[
        tuple[float, ...] | dict[str, float] | None, BeforeValidator(_weights)
    ] = None

    names_columns = ("columns", "keep", "penalty_weights")
    # A column is divided by this power of its weight. `path` finds the rest in training.weights.
    absorbed_power: ClassVar[float] = 1.0

    @property
    def reshapes(self) -> bool:
        return super().reshapes or self.penalty_weights is not None

    def _listed(self, setup: Setup) -> Array:
        written = self.penalty_weights
        if isinstance(written, tuple):
            if len(written) != setup.p:
                raise InputError(f"has {len(written)} values for {setup.p} columns")
            return np.array(written)
        weights = np.ones(setup.p)
        for name, weight in (written or {}).items():
            by_position = name.isdigit() and name not in setup.names
            weights[list(setup.find([int(name) if by_position else name]))] = weight
        return weights

    def given_weights(self, setup: Setup) -> Array:
        """(p,), with 0 for a column that is kept."""
        weights = parse(self._listed, setup, "penalty_weights")
        weights[list(super().kept(setup))] = 0.0
        return weights

    def check_order(self, setup: Setup, key: str) -> None:
        """A list goes by the data's order, so it would be misread beside `columns` in another."""
        written = [j for column in self.columns or () for j in setup.find([column])]
        if isinstance(getattr(self, key), tuple) and written != sorted(written):
            raise InputError(f"{key}: a list needs `columns` to be in the data's order")

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if self.penalty_weights is None:
            return
        self.check_order(setup, "penalty_weights")
        listed, weights = self._listed(setup), self.given_weights(setup)
        if ((listed != weights) & (listed != 1)).any():
            raise InputError(
                "penalty_weights: a column under `keep` can have no weight; remove one"
            )
        positive = weights[weights > 0]
        if len(positive) and positive.max() > WIDEST * positive.min():
            raise InputError(
                f"penalty_weights: they differ by more than a factor of {WIDEST:g}, which rounding "
                "cannot bear; use 0 for a column that is not penalised"
            )

    def kept(self, setup: Setup) -> tuple[int, ...]:
        if self.penalty_weights is None:
            return super().kept(setup)
        return tuple(np.flatnonzero(self.given_weights(setup) == 0).tolist())

    def weighted(self, split: Split, outer: Training, columns: Array, scale: Array) -> Reshaped:
        if self.penalty_weights is None:
            return super().weighted(split, outer, columns, scale)
        weights = self.given_weights(split.block.setup)[columns]
        weights[weights == 0] = 1.0  # of the column that stands in where all are kept
        found = super().weighted(split, outer, columns, scale / weights**self.absorbed_power)
        if self.absorbed_power < 1:
            found.inner.weights = weights ** (1 - self.absorbed_power)
        return found
