"""Deciding which columns of text are numbers, and with which decimal mark."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Among words, only these are missing: 'None' and '-' can be a factor's levels.
MISSING_WORD = ["", "na", "n/a", "#n/a", "nan", "<na>"]
MISSING_NUMBER = [*MISSING_WORD, "null", "none", ".", "-", "–", "—", "?"]
_GAP = r"[ \x{a0}\x{202f}'’]"
_NUMBER = (
    r"^[-+]?((\d+|[1-9]\d{{0,2}}(({group}|{gap})\d{{3}})+)({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?$"
)
_MARKS = {".": (r"\.", ","), ",": (",", r"\.")}
_DIGITS = r"[-+]?\d[\d., \x{a0}]*"
_DECORATED = rf"^([-(]?[$€£] ?{_DIGITS}\)?|\({_DIGITS}\)|{_DIGITS}(%|€|£|\$|zł|-))$"
_WITH_UNIT = rf"^{_DIGITS}[\pL°/²³]{{1,6}}$"


def _flags(values: pa.Array) -> NDArray[np.bool_]:
    return values.to_numpy(zero_copy_only=False)


@dataclass
class Reading:
    """A column under each decimal mark. NaN where a cell is missing or is no such number."""

    text: pa.Array
    missing: NDArray[np.bool_]
    values: dict[str, NDArray[np.float64]]

    @classmethod
    def of(cls, text: pa.Array) -> "Reading":
        try:
            plain = pc.cast(text, pa.float64()).to_numpy()
            # One cell that has a point and cannot be grouped thousands settles the mark.
            if (
                np.isfinite(plain).all()
                and (np.abs(plain[:50] * 1000 - np.round(plain[:50] * 1000)) > 1e-6).any()
            ):
                return cls(text, np.zeros(len(text), bool), {".": plain, ",": plain * np.nan})
        except pa.ArrowInvalid:
            pass
        text = pc.utf8_trim_whitespace(text)
        cells = pc.replace_substring(pc.utf8_lower(text), "−", "-")
        values = {}
        for mark, (point, group) in _MARKS.items():
            valid = pc.match_substring_regex(
                cells, _NUMBER.format(mark=point, group=group, gap=_GAP)
            )
            digits = pc.replace_substring_regex(
                pc.if_else(valid, cells, "nan"), f"{group}|{_GAP}", ""
            )
            number = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()).to_numpy()
            values[mark] = np.where(np.isfinite(number), number, np.nan)
        return cls(text, _flags(pc.is_in(cells, pa.array(MISSING_NUMBER, cells.type))), values)

    @property
    def words(self) -> NDArray[np.bool_]:
        return np.isnan(self.values["."]) & np.isnan(self.values[","]) & ~self.missing

    @property
    def numeric(self) -> bool:
        """Whether any words are strays among numbers, not the levels of a factor."""
        words = self.words
        numbers = ~words & ~self.missing
        if not words.any() or numbers.sum() >= words.sum():
            return True
        if _flags(pc.match_substring_regex(self.text.filter(words), _DECORATED)).mean() > 0.5:
            return True
        distinct = self.text.filter(words).unique()
        if len(distinct) > 10 and _flags(pc.match_substring_regex(distinct, _WITH_UNIT)).all():
            return True
        return bool(len(self.text.filter(numbers).unique()) > len(distinct))

    def is_code(self, values: NDArray[np.float64]) -> bool:
        """Whether reading few distinct cells as numbers would lose how they are written."""
        if len(np.unique(values[:2000])) > 1000:
            return False
        cells = self.text.filter(~self.missing).unique()
        padded = _flags(pc.match_substring_regex(cells, r"^(0\d|\d{16})")).any()
        return bool(padded or len(cells) > len(np.unique(values[~self.missing])))

    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot do without."""
        point, comma = (np.isfinite(self.values[mark]) for mark in ".,")
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    def first_ambiguous(self) -> int | None:
        differs = np.flatnonzero(np.abs(self.values["."] - self.values[","]) > 0)
        return int(differs[0]) if len(differs) else None
