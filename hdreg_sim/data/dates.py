"""Dates and durations, as numbers of days."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from hdreg_sim.array_type import Array
from hdreg_sim.data.columns import DataTable

DURATION = "duration"
_DURATION = re.compile(r"-?\d+ days?\b.*|\d\d?:\d\d:\d\d(\.\d+)?")
_DATE = re.compile(
    r"\w+([-/ ])\w+,?\1 ?\d{2,4}(T|\b).*"  # 2024-01-31, 1/31/24, 31 Jan 2024, with any time
    r"|(\d+\.\d+\.\d{4}|\d{2,4}\.\d\d\.\d\d)\b.*"  # 31.01.2024, but not version 1.2.10
    r"|\d\d[a-zA-Z]{3}\d{4}"  # Stata's 31jan2024
)
_MONTH = re.compile(r"(19|20)\d\d-(0[1-9]|1[0-2])")
_NAMED_MONTH = re.compile(r"[A-Za-z]{3,9}[ -](19|20)\d\d")
_MONTH_FORMS = ["%b %Y", "%B %Y", "%b-%Y", "%B-%Y"]
_NOT_GUESSED = ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d%b%Y"]  # by pandas


def _days(words: Array, form: str) -> Array:
    if form == DURATION:
        spans = pd.to_timedelta(words, errors="coerce")
    else:
        times = pd.to_datetime(words, format=form, errors="coerce", utc=True)
        spans = times - pd.Timestamp("1970-01-01", tz="UTC")
    return np.asarray(spans / pd.Timedelta(days=1))


def date_formats(words: Array) -> list[str]:
    """The formats that fit most of the cells equally well. There are none for other words."""
    cells = pd.unique(words[pd.notna(words)])
    if sum(bool(_DURATION.fullmatch(cell)) for cell in cells) > len(cells) / 2:
        return [DURATION]
    if len(cells) and all(map(_MONTH.fullmatch, cells)):  # all, since 2011-12 may be a season
        return ["ISO8601"]
    if len(cells) and all(map(_NAMED_MONTH.fullmatch, cells)):
        return [form for form in _MONTH_FORMS if np.isfinite(_days(cells, form)).all()][:1]
    dates = [cell for cell in cells if _DATE.fullmatch(cell)]
    if len(dates) <= len(cells) / 2:
        return []
    formats = ["ISO8601"]
    if not dates[0][:4].isdigit():
        with warnings.catch_warnings(action="ignore"):  # that the day is not where we asked
            guesses = [guess_datetime_format(dates[0], dayfirst=first) for first in (True, False)]
        formats = [*filter(None, dict.fromkeys(guesses)), *_NOT_GUESSED]
    read = {form: np.isfinite(_days(cells, form)).sum() for form in formats}
    return [form for form in read if read[form] == max(read.values()) > len(cells) / 2]


def days(table: DataTable, name: str, training: list[str]) -> Array:
    """A column as days. Where its own cells leave the format in doubt, `training`'s settle it."""
    words = table.words(name)
    own = date_formats(words)
    formats = [form for form in training if form in own] or own or training
    values = _days(words, formats[0])
    table.refuse(name, np.isnan(values) & pd.notna(words), "is not a date like the others")
    why = "could have the day or the month first. Write dates as 2024-01-31, or use --exclude"
    table.refuse(name, np.abs(values - _days(words, formats[-1])) > 0, why)
    return values
