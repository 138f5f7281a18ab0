"""Columns and rows that are not what a regression takes them for: identifiers, and totals."""

import re
from collections import Counter

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.data.columns import DataTable
from hdreg_sim.data.dates import date_formats
from hdreg_sim.errors import InputError
from hdreg_sim.settings import LARGEST

_ID = re.compile(r"(?i)(.*[_ .])?id|id[_ .].*")
_COUNTER = re.compile(r"(?i)(.*[_ .])?(lp\.?|row|rowid|index|obs|no\.?|nr\.?)")
MANY_LEVELS = 20  # more than this, with under two rows for each, cannot be estimated
MANY_GROUPS = 10  # fewer repeated labels are more likely treatments than subjects
ENOUGH_COLUMNS = 20  # to recognise a row of totals
ROUNDING = 0.01  # how far, in standard deviations, a printed total may be from the true one


def carries_nothing(table: DataTable, name: str) -> bool:
    """Whether a column is empty, or only tells the rows apart."""
    column = table.columns[name]
    if column.missing.all():
        return True
    if column.numeric:  # 1, 2, 3 may be times or doses, so the name must agree
        if not (_ID.fullmatch(name) or _COUNTER.fullmatch(name)):
            return False
        return bool((np.diff(np.sort(column.values["."][~column.missing])) == 1).all())
    words = column.words()[~column.missing]
    distinct = len(set(words))
    varied = distinct == len(words) > 2 or distinct > max(MANY_LEVELS, len(words) / 2)
    return varied and not date_formats(words)


def identifier_notes(table: DataTable, inputs: set[str], aside: set[str]) -> list[str]:
    """Notes on the columns that may name subjects. `aside` are those excluded or declared."""
    notes = []
    for name, column in table.columns.items():
        numbers = column.values["."]
        counts_rows = _COUNTER.fullmatch(name) and (np.diff(numbers) > 0).all()
        suspect = name in aside or _ID.fullmatch(name) or counts_rows
        if column.numeric and (not suspect or (numbers % 1 > 0).any()):
            continue
        words = column.words()[~column.missing]
        counts = Counter(words)
        repeats = sum(count for count in counts.values() if count > 1)
        if len(counts) >= MANY_GROUPS and repeats > len(words) / 2 and not date_formats(words):
            notes.append(
                f"'{name}' repeats {len(counts)} labels. If they name subjects, the prediction "
                f"errors are too small unless you give --group {name}."
            )
        elif column.numeric and name in inputs and name not in aside:
            notes.append(f"'{name}' is a predictor. If it is an identifier, give --exclude {name}.")
    return notes


def totals_notes(table: DataTable, numbers: list[Array]) -> list[str]:
    """Refuse a last row that adds up most columns. One of means may be real, and gets a note."""
    if len(table.lines) < 5:  # a few small numbers can add up by chance
        return []
    sums = means = judged = 0  # counts of columns
    for values in numbers[-ENOUGH_COLUMNS:]:
        above = values[:-1][np.abs(values[:-1]) < LARGEST]
        if above.any() and np.isfinite(values[-1]):
            margin = ROUNDING * above.std()
            sums += abs(above.sum() - values[-1]) < margin
            means += abs(above.mean() - values[-1]) < margin
            judged += 1
    if sums > judged / 2:
        raise InputError(f"{table.where(-1)} holds the totals of the rows above; remove it")
    if means > judged / 2:
        return [
            f"{table.where(-1)} equals the means of the rows above. Remove it if it is no case."
        ]
    return []
