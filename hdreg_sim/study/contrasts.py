"""Linear combinations of the coefficients, as users write them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.settings import Real, Settings, parse


class Weights(Settings):
    weights: dict[str, Real]


def contrast_matrix(contrasts: Mapping[str, Any], names: tuple[str, ...]) -> Array | None:
    """A row of weights on the intercept and slopes for each contrast, or None if there is none."""
    terms = ("intercept", *names)
    rows = np.zeros((len(contrasts), len(terms)))
    for row, (name, given) in zip(rows, contrasts.items()):
        where = f"contrasts.{name}"
        if isinstance(given, list | tuple | np.ndarray):
            if len(given) not in (len(names), len(terms)):
                raise InputError(f"{where}: has {len(given)} weights, but p = {len(names)}")
            given = dict(zip(terms[-len(given) :], given))
        weights = parse(Weights.model_validate, {"weights": given}, where).weights
        for term, weight in weights.items():
            if term not in terms:
                raise InputError(f"{where}: {unknown('term', term, terms)}")
            row[terms.index(term)] = weight
    return rows if contrasts else None
