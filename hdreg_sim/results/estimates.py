"""The stored fits as tables: a row for each fit, or for each fit and term."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import AT, CENTRE, COEF, LOWER, P_VALUE, SE, SE_DF, TRUE_COEF, UPPER
from hdreg_sim.fitting.implied import with_contrasts
from hdreg_sim.fitting.record import STATUS_NAMES, Axis, Field, Record
from hdreg_sim.results.chunks import StoredFits

IMPLIED = (LOWER, P_VALUE)
ESTIMATE, TRUTH = Field("estimate", Axis.TERM), Field("truth", Axis.TERM)
USUAL = (ESTIMATE, SE, LOWER, UPPER, P_VALUE, TRUTH)  # the long form always has these


def _truth(stored: StoredFits, record: Record) -> Array:
    """(rows, terms)."""
    if stored.truth:
        coef = np.tile(stored.truth[TRUE_COEF.name], (len(record), 1))
    else:
        coef = record.values.get(TRUE_COEF, np.full(record[COEF].shape, np.nan))
    return with_contrasts(coef, stored.entry.contrast_matrix)


def _leading(stored: StoredFits, label: str, replicates: Array, record: Record) -> dict[str, Any]:
    columns = {"scenario": stored.entry.number, **stored.entry.values, "estimator": label}
    return columns | {"replicate": np.repeat(replicates + 1, len(record) // len(replicates))}


def by_fit(stored: StoredFits, label: str) -> Any:
    import pandas as pd

    replicates, record = stored.read(stored.runs)
    single = _leading(stored, label, replicates, record)
    single["status"] = np.array(STATUS_NAMES)[record.status]
    if record.messages is not None:
        single["message"] = record.messages
    record[TRUTH] = _truth(stored, record)
    wide = []
    for own in record:
        if own.axis == Axis.FIT:
            single[own.name] = record[own]
        elif own != TRUE_COEF:
            terms = stored.entry.terms_on(own.axis)
            names = terms if own == COEF else [f"{own.name}[{term}]" for term in terms]
            wide.append(pd.DataFrame(record[own], columns=names))
    return pd.concat([pd.DataFrame(single), *wide], axis=1)


def long_fields(every: Sequence[StoredFits]) -> list[Field]:
    """The usual ones, and whatever else these fits have for each term."""
    found = dict.fromkeys(USUAL)
    for own in (own for stored in every for own in stored.declared):
        if own.axis in (Axis.TERM, Axis.SLOPE) or own in (SE_DF, AT):
            found[own] = None
    return [own for own in found if own != CENTRE]  # the limits have said it


def _on_terms(own: Field, record: Record, terms: int) -> Array:
    values = np.full((len(record), terms), np.nan)
    if own in record and own.axis == Axis.FIT:
        values[:] = record[own][:, None]
    elif own in record:
        first = 1 if own.axis == Axis.SLOPE else 0
        values[:, first : first + record[own].shape[1]] = record[own]
    return values


def by_term(
    stored: StoredFits, label: str, fields: Sequence[Field], wanted: Collection[str] | None
) -> Iterator[dict[str, Any]]:
    """Columns, for some replicates at a time. A fit that failed has only its truth and status."""
    entry = stored.entry
    terms = np.array(entry.terms_on(Axis.TERM), object)
    kept = [j for j, term in enumerate(terms) if wanted is None or term in wanted]
    for runs in stored.reader.pages(stored.about.key, entry.replicates, stored.length).values():
        replicates, record = stored.read(runs)
        record[ESTIMATE] = with_contrasts(record[COEF], entry.contrast_matrix)
        record[TRUTH] = _truth(stored, record)
        columns = _leading(stored, label, replicates, record)
        columns["replicate"] = np.repeat(columns["replicate"], len(kept))
        columns["term"] = np.tile(terms[kept], len(record))
        for own in fields:
            values = _on_terms(own, record, len(terms))[:, kept]
            if own not in (TRUTH, AT):
                values[~record.usable] = np.nan
            columns[own.name] = values.ravel()
        columns["status"] = np.repeat(np.array(STATUS_NAMES, object)[record.status], len(kept))
        yield columns
