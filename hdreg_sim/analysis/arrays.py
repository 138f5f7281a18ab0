"""Users' arrays and data frames, as checked matrices of numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError, some
from hdreg_sim.settings import LARGEST, numbered_names


def as_numbers(values: Any, name: str, dimensions: int) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError("complex numbers are not supported")
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only ({error})") from None
    if dimensions == 2 and array.ndim == 1:
        array = array[:, None]
    elif dimensions == 1 and array.shape[1:] == (1,):
        array = array.ravel()
    if array.ndim != dimensions or not array.size:
        shape = "vector" if dimensions == 1 else "matrix"
        raise InputError(f"{name} must be a {shape} with data; its shape is {array.shape}")
    if not -LARGEST < array.min() <= array.max() < LARGEST:
        place = np.argwhere(~(np.abs(array) < LARGEST))[0].tolist()
        raise InputError(
            f"{name}{place} is {array[tuple(place)]}; values must be finite and below 1e100"
        )
    return array


def one_for_each_row(X: Any, values: Any, name: str) -> Array:
    """A vector that is paired with the rows of X by position."""
    vector = as_numbers(values, name, 1)
    if len(X) != len(vector):
        raise InputError(f"X has {len(X)} rows and {name} has {len(vector)}")
    refuse_reordered(X, values, name)
    return vector


def refuse_reordered(X: Any, values: Any, name: str) -> None:
    """pandas would pair the same labels in another order by label, and numpy by position."""
    if not (hasattr(X, "iloc") and hasattr(values, "iloc")) or X.index.equals(values.index):
        return
    if set(X.index) == set(values.index):
        raise InputError(
            f"X and {name} have the same row labels in another order. To pair them by label, pass "
            f"{name}.loc[X.index]; by position, {name}.to_numpy()"
        )


def by_name(X: Any, names: Sequence[str], what: str = "X") -> Array:
    """New rows as a matrix. Labelled columns are matched by name, if the fit's had names."""
    if hasattr(X, "to_frame") and len(names) > 1:  # one row, as a Series
        X = X.to_frame().T
    if hasattr(X, "columns"):
        missing = set(names) - set(map(str, X.columns))
        if not missing:
            X = X.rename(columns=str)[list(names)]
        elif tuple(names) != numbered_names(len(names)):
            raise InputError(f"{what} lacks the column(s) {some(sorted(missing))}")
    rows = as_numbers(X, what, 2)
    if np.ndim(X) == 1 and len(names) > 1:
        rows = rows.T
    if rows.shape[1] != len(names):
        raise InputError(f"{what} has {rows.shape[1]} columns and the fit has {len(names)}")
    return rows
