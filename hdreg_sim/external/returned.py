"""Reading what a user's estimator returns into a record."""

import difflib
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import WrongForm
from hdreg_sim.fitting import fields
from hdreg_sim.fitting.fields import COEF, DF, LOWER, P_VALUE, SE, SE_DF, SELECTED, SIGMA, UPPER
from hdreg_sim.fitting.record import ROW_KEYS, Averaged, Field, Record
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.metrics.catalogue import is_built_in

BY_TERM = (SE, LOWER, UPPER, P_VALUE)
KEYS = ("intercept", *(own.name for own in (COEF, *BY_TERM, SE_DF, SELECTED)))
MEANT_AS_OURS = (DF.name, SIGMA.name)
OUR_FIELDS = {own.name for own in vars(fields).values() if isinstance(own, Field)}
MOST_KEYS = 200
NEARLY = 0.85  # difflib's ratio: one slip in a word of seven letters


def is_taken(name: str) -> bool:
    """Whether records or result tables already use this name."""
    return name in OUR_FIELDS or name in ROW_KEYS or name in KEYS or is_built_in(name)


@cache
def _extra(name: Any) -> Field:
    """The field for any other number."""
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise WrongForm(f"it returned a value under {name!r}, which is no name")
    alike = [key for key in KEYS if abs(len(key) - len(name)) < 2]  # `n_selected` is no slip
    if close := difflib.get_close_matches(name.lower(), alike, 1, NEARLY):
        raise WrongForm(f"it returned '{name}'. Did you mean '{close[0]}'?")
    if is_taken(name) and name not in MEANT_AS_OURS:
        raise WrongForm(f"it returned '{name}', which is one of our own names; choose another")
    return Field(name, averaged=Averaged.ALWAYS)


class Reading:
    """Of one fit; or, given `points`, of a whole path, where every value has a row for each."""

    def __init__(self, setup: Setup, points: int | None = None) -> None:
        self.p, self.points = setup.p, points
        self.rows = points or 1
        self.contrasts = 0 if setup.contrasts is None else len(setup.contrasts)

    def record(self, result: Any) -> Record:
        try:
            return Record.of(self._fields(result))
        except WrongForm as error:
            raise WrongForm(f"{error}\n{self._forms()}") from None

    def _forms(self) -> str:
        p = self.p
        forms = (
            f"It must return (intercept, {p} slopes), a model with predict(), or a mapping (in R, "
            f"a list) of: coef ({p} slopes) and intercept; se, lower, upper and p_value ({p} "
            f"values, or {p + 1} with the intercept first); se_df; selected ({p} true or false); "
            "and single numbers under other names."
        )
        if self.points:
            forms += f" Under whole_path, each has a row for each of the {self.points} values."
        return forms

    def _fields(self, result: Any) -> dict[Field, Array]:
        if isinstance(result, tuple) and len(result) == 2 and np.ndim(result[1]):
            result = {"intercept": result[0], COEF.name: result[1]}
        if result is None:
            raise WrongForm("it returned nothing.")
        if not isinstance(result, Mapping):
            return {COEF: self._coef(result, None)}
        given = {key: value for key, value in result.items() if value is not None}
        if len(given) > MOST_KEYS:
            raise WrongForm(f"it returned more than {MOST_KEYS} keys.")
        others = {_extra(key): self._single(key, given[key]) for key in given if key not in KEYS}
        found = {}
        if COEF.name in given:
            found[COEF] = self._coef(given[COEF.name], given.get("intercept"))
        elif given.keys() & {SELECTED.name, P_VALUE.name} and "intercept" not in given:
            found[COEF] = np.full((self.rows, self.p + 1), np.nan)  # it only selects or tests
        else:
            raise WrongForm("it returned no 'coef'.")
        if SELECTED.name in given:
            found[SELECTED] = self._numbers(SELECTED.name, given[SELECTED.name], self.p)
            if not ((found[SELECTED] == 0) | (found[SELECTED] == 1)).all():
                raise WrongForm("'selected' must be true or false for each slope.")
        return found | self._inference(given) | others

    def _numbers(self, key: str, value: Any, *widths: int) -> Array:
        """As (rows, width)."""
        try:
            if isinstance(value, str) or np.iscomplexobj(value):
                raise TypeError
            array = np.array(value, float)
        except (TypeError, ValueError):
            raise WrongForm(f"'{key}' is not made of numbers: {repr(value)[:60]}.") from None
        rows = self.rows
        in_one_line = array.size == max(array.shape, default=1)
        for width in widths:
            if array.shape == (rows, width):
                return array
            if array.size == rows * width and in_one_line and 1 in (rows, width):
                return array.reshape(rows, width)
        found = " x ".join(map(str, array.shape)) or "1"
        wanted = " or ".join(f"{rows} x {w}" if self.points else str(w) for w in widths)
        raise WrongForm(f"'{key}' has {found} values, not {wanted}.")

    def _single(self, key: str, value: Any) -> Array:
        """As (rows,). Along a path, one number stands for all the points."""
        if self.points and np.size(value) == 1:
            value = np.repeat(value, self.points)
        return self._numbers(key, value, 1)[:, 0]

    def _coef(self, slopes: Any, intercept: Any) -> Array:
        widths = (self.p, self.p + 1) if intercept is None else (self.p,)
        given = self._numbers(COEF.name, slopes, *widths)
        coef = np.zeros((self.rows, self.p + 1))
        coef[:, self.p + 1 - given.shape[1] :] = given
        if intercept is not None:
            coef[:, 0] = self._single("intercept", intercept)
        return coef

    def _inference(self, given: Mapping[str, Any]) -> dict[Field, Array]:
        found = {}
        for own in BY_TERM:
            if own.name in given:
                values = self._numbers(own.name, given[own.name], self.p, self.p + 1)
                found[own] = np.full((self.rows, self.p + 1 + self.contrasts), np.nan)
                found[own][:, self.p + 1 - values.shape[1] : self.p + 1] = values
        if (LOWER in found) != (UPPER in found):
            raise WrongForm("'lower' and 'upper' go together; an open end is infinite.")
        if LOWER in found:
            if (found[LOWER] > found[UPPER]).any():
                raise WrongForm("'lower' is above 'upper'.")
            found[LOWER][np.isnan(found[UPPER])] = np.nan  # half an interval is none
        if P_VALUE in found and ((found[P_VALUE] < 0) | (found[P_VALUE] > 1)).any():
            raise WrongForm("'p_value' is not between 0 and 1.")
        if SE in found:
            found[SE_DF] = self._single(SE_DF.name, given.get(SE_DF.name, np.inf))
            if (found[SE] < 0).any() or (found[SE_DF] < 0).any():
                raise WrongForm("'se' or 'se_df' is negative.")
        elif SE_DF.name in given:
            raise WrongForm("'se_df' needs 'se'.")
        return found
