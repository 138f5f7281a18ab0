"""What a record implies: contrasts, limits, p-values and the selected set."""

from collections.abc import Container

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.adjusting import Adjustment, adjusted
from hdreg_sim.fitting.fields import (
    CENTRE,
    COEF,
    DF,
    LOWER,
    P_ADJUSTED,
    P_VALUE,
    SE,
    SE_DF,
    SELECTED,
    UPPER,
)
from hdreg_sim.fitting.record import Field, Record, Status

NO_DF = 1e-6  # fewer residual df than this are rounding


def with_contrasts(coef: Array, contrasts: Array | None) -> Array:
    """Coefficients (..., 1 + p), followed by the contrasts (count, 1 + p) of them."""
    if contrasts is None:
        return coef
    return np.concatenate([coef, (coef[..., None, :] * contrasts).sum(-1)], axis=-1)


def _centre(record: Record, contrasts: Array | None) -> Array:
    return record[CENTRE] if CENTRE in record else with_contrasts(record[COEF], contrasts)


def _add_limits(record: Record, contrasts: Array | None, level: float) -> None:
    """centre -+ t se, unless the record has limits of its own."""
    if LOWER in record or SE_DF not in record or SE not in record:
        return
    from scipy.special import stdtrit

    distinct, place = np.unique(record[SE_DF], return_inverse=True)
    half = stdtrit(distinct, (1 + level) / 2)[place, None] * record[SE]
    centre = _centre(record, contrasts)
    record[LOWER] = centre - half
    record[UPPER] = centre + half


def _add_p_values(record: Record, contrasts: Array | None) -> None:
    """The two-sided t test that each term is 0, unless the record has p-values or limits."""
    if P_VALUE in record or LOWER in record or SE_DF not in record or SE not in record:
        return
    from scipy.special import stdtr

    centre = np.abs(_centre(record, contrasts))
    with np.errstate(divide="ignore", invalid="ignore"):
        t = centre / record[SE]
    t[(centre == 0) & (record[SE] == 0)] = 0.0  # a slope that was left out
    record[P_VALUE] = 2 * stdtr(record[SE_DF][:, None], -t)


def selected(record: Record) -> Array:
    """(rows, p): the columns that a fit names itself, or else those whose slope is not zero.

    1 or 0, and NaN for a fit without coefficients.
    """
    non_zero = np.abs(np.sign(record[COEF][:, 1:]))
    if SELECTED not in record:
        return non_zero
    return np.where(np.isnan(record[SELECTED]), non_zero, record[SELECTED])


def df_of(record: Record) -> Array:
    """Each fit's own df, or else its number of non-zero slopes."""
    return record[DF] if DF in record else np.count_nonzero(record[COEF][:, 1:], axis=1)


def add_adjusted(record: Record, how: Adjustment, contrasts: Array | None, level: float) -> None:
    """Adjust the slopes' p-values. Unless the fit names its columns itself, they select."""
    own = Record(record.status, dict(record.values))
    _add_p_values(own, contrasts)
    if P_VALUE not in own:
        record.flag(record.usable, Status.ERROR, "`adjust` needs p-values, and the fit has none")
        return
    slopes = slice(1, record[COEF].shape[1])
    record[P_ADJUSTED] = np.full(own[P_VALUE].shape, np.nan)
    record[P_ADJUSTED][:, slopes] = adjusted(own[P_VALUE][:, slopes], how)
    significant = record[P_ADJUSTED][:, slopes] <= 1 - level
    named = record.values.get(SELECTED, np.nan)
    record[SELECTED] = np.where(np.isnan(named), significant, named)


def complete(
    record: Record, wanted: Container[Field], contrasts: Array | None, level: float
) -> None:
    """Add those of the wanted fields that follow from the stored ones."""
    if P_VALUE in wanted:
        _add_p_values(record, contrasts)
    if LOWER in wanted:
        _add_limits(record, contrasts, level)
    if SELECTED in wanted:
        record[SELECTED] = selected(record)
