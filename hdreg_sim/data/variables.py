"""How one column enters a model: as numbers, as days, or as a factor with levels."""

import re
import unicodedata
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from hdreg_sim.array_type import Array
from hdreg_sim.data.columns import DataTable
from hdreg_sim.data.dates import date_formats, days
from hdreg_sim.errors import InputError, unknown

ANSWERS = {"true", "false", "yes", "no"}  # spreadsheets change their letter case
NA_LEVEL = "NA"
_AMOUNT = re.compile(r"([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)(\D*)")


def _in_natural_order(levels: set[str]) -> list[str]:
    """Amounts in one unit go by value. Otherwise dose2 comes before dose10, in any letter case."""
    amounts = [found for level in levels if (found := _AMOUNT.fullmatch(level))]
    by_value = {float(found[1].replace(",", ".")): found[0] for found in amounts}
    if len(by_value) == len(levels) and len({found[2] for found in amounts}) == 1:
        return [by_value[value] for value in sorted(by_value)]

    def key(level: str) -> Any:
        parts = re.split(r"(\d+)", level.casefold())
        return [int(part) if part.isdecimal() else part for part in parts], level

    return sorted(levels, key=key)


class Variable:
    """The training table decides how a column is read, and other tables follow it."""

    def __init__(self, table: DataTable, name: str, declared: bool, na_level: bool = False) -> None:
        """A `declared` variable is a factor, whatever it holds."""
        column = table.columns[name]
        self.name = name
        self.declared = declared
        self.na_level = na_level
        self.order = [" ".join(level.split()) for level in column.order]
        self.levels: list[str] = []
        is_text = not column.numeric
        self.formats = (
            date_formats(column.words()) if is_text and not declared and not self.order else []
        )
        self.is_factor = declared or (is_text and not self.formats)
        self.by_value = declared and not (is_text or column.strays.any() or column.is_code)

    def read(self, table: DataTable) -> Array:
        """Floats, or a factor's labels. Missing values are NaN or None."""
        name = table.find(self.name)
        if not self.is_factor:
            return days(table, name, self.formats) if self.formats else table.numbers(name)
        if self.by_value and not table.columns[name].strays.any():
            labels = [None if np.isnan(x) else f"{x:.15g}" for x in table.numbers(name)]
        else:
            labels = list(table.words(name, self.levels))
        if {label.lower() for label in set(self.levels or labels) if label} - {"na"} <= ANSWERS:
            labels = [label and label.lower() for label in labels]
        if self.na_level:
            labels = [label or NA_LEVEL for label in labels]
        return np.array(labels, object)

    def learn_levels(self, labels: Array, reference: str | None) -> None:
        """The reference comes first, and the level of missing values last."""
        self.levels = _in_natural_order(set(labels) - {NA_LEVEL})
        if len(self.levels) == len(labels) > 2 and not self.declared:
            raise InputError(f"'{self.name}' differs in every row: an identifier, not a factor")
        for one, other in pairwise(sorted(self.levels, key=_gist)):
            if _gist(one) == _gist(other) and not self.declared:
                raise InputError(
                    f"'{self.name}' has the levels '{one}' and '{other}'. Spell them alike, or "
                    "name the column in --factors to keep them apart"
                )
        answers = set(self.levels) <= ANSWERS
        places = {level.lower() if answers else level: i for i, level in enumerate(self.order)}
        self.levels.sort(key=lambda level: places.get(level, 0))
        if NA_LEVEL in labels:
            self.levels.append(NA_LEVEL)
        if reference is not None:
            first = reference.lower() if reference.lower() in self.levels and answers else reference
            if first not in self.levels:
                raise unknown(f"level of {self.name}:", first, self.levels)
            self.levels.sort(key=lambda level: level != first)

    def as_series(self, values: Array) -> Any:
        return pd.Categorical(values, self.levels) if self.is_factor else values


def _gist(level: str) -> str:
    """A level without its letter case, the width of its letters, or a closing period."""
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
