"""The terms that rest on a few rows, such as those of a factor's rare level.

A term rests on some rows if it cannot be estimated without them. That holds in any coding, and for
a reference level, which has no column of its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.setup import Setup

FEWEST_ROWS = 5  # of a level: fewer are missing from over 1% of the resamples
ROUNDING = 1e-10
Cell = tuple[Array, Sequence[int]]  # a few rows, and the columns that set them apart


def rest_on_few_rows(X: Array, setup: Setup, intercept: bool) -> Array:
    """For one design (n, p): a flag for the intercept, each slope and each contrast."""
    contrasts = np.empty((0, 1 + setup.p)) if setup.contrasts is None else setup.contrasts
    resting = np.zeros(1 + setup.p + len(contrasts), bool)
    # A wide model can spare no rows at all, so there a cell is judged in its own columns.
    is_tall = setup.n > setup.p + FEWEST_ROWS
    every_column = tuple(range(setup.p))
    models: dict[tuple[int, ...], _Model] = {}
    for rows, its_columns in (*_in_columns(X), *_in_terms(X, setup), *_in_indicators(X)):
        columns = every_column if is_tall else tuple(its_columns)
        if columns not in models:
            models[columns] = _Model(X, columns, intercept, contrasts)
        resting[models[columns].lost_without(rows)] = True
    return resting


def _is_rare(count: Array) -> Array:
    return (count > 0) & (count < FEWEST_ROWS)


def _in_columns(X: Array) -> Iterator[Cell]:
    """Where a nearly constant column differs."""
    middle = np.sort(X, axis=0)[len(X) // 2]
    unusual = middle != X
    for j in np.flatnonzero(_is_rare(unusual.sum(0))).tolist():
        yield np.flatnonzero(unusual[:, j]), [j]


def _in_terms(X: Array, setup: Setup) -> Iterator[Cell]:
    """The rare levels of factors, and the rare cells of interactions."""
    contained: dict[str, list[int]] = {}
    for interaction, part in setup.needs:
        contained.setdefault(interaction, []).extend(setup.terms[part])
    for term, columns in setup.terms.items():
        with_parts = [*columns, *contained.get(term, [])]
        if len(with_parts) == 1:
            continue
        for rows in _rare_patterns(X[:, columns]):
            yield rows, with_parts
        if term in contained:
            for rows in _rare_patterns(X[:, with_parts]):
                yield rows, with_parts


def _rare_patterns(values: Array) -> Iterator[Array]:
    """Each small set of equal rows."""
    rows_of: dict[tuple[float, ...], list[int]] = {}
    for i, row in enumerate(values.tolist()):
        rows_of.setdefault(tuple(row), []).append(i)
    return (np.array(rows) for rows in rows_of.values() if len(rows) < FEWEST_ROWS)


def _in_indicators(X: Array) -> Iterator[Cell]:
    """A bare matrix names no factors. Adjacent 0/1 columns that never overlap are taken for one."""
    ones = X == 1
    factors: list[list[int]] = []
    for j in np.flatnonzero((ones | (X == 0)).all(0)).tolist():
        is_adjacent = factors and factors[-1][-1] == j - 1
        if is_adjacent and not ones[ones[:, j]][:, factors[-1]].any():
            factors[-1].append(j)
        else:
            factors.append([j])
    for columns in factors:
        reference = ~ones[:, columns].any(1)
        for level in (reference, *ones[:, columns].T):
            if _is_rare(level.sum()):
                yield np.flatnonzero(level), columns


class _Model:
    """Least squares on some columns, with each term's estimate as weights on the rows."""

    def __init__(self, X: Array, columns: Sequence[int], intercept: bool, contrasts: Array) -> None:
        coefficients = [0, *(j + 1 for j in columns)]
        self.places = np.append(coefficients, 1 + X.shape[1] + np.arange(len(contrasts)))
        terms = np.vstack([np.eye(len(coefficients)), contrasts[:, coefficients]])
        design = np.column_stack([np.full(len(X), float(intercept)), X[:, columns]])
        if intercept:  # moved to the first row, so that a large mean costs no digits
            origin = design[0, 1:].copy()
            design[:, 1:] -= origin
            terms[:, 1:] -= terms[:, :1] * origin
        largest = np.abs(design).max(0)
        scale = np.where(largest > 0, largest, 1.0)
        U, d, Vt = np.linalg.svd(design / scale, full_matrices=False)
        kept = d > ROUNDING * d[0]
        self.basis = U[:, kept]
        weights = (terms / scale) @ Vt[kept].T / d[kept]  # in that basis
        size = np.abs(weights).max(1, keepdims=True, initial=0.0)
        self.weights = weights / np.where(size > 0, size, 1.0)

    def lost_without(self, rows: Array) -> Array:
        """The places of the terms that weigh a fitted direction which only these rows have."""
        part = self.basis[rows]
        if (part**2).sum() < 1 - ROUNDING:  # their leverages are too small for one
            return self.places[:0]
        _, length, directions = np.linalg.svd(part, full_matrices=False)
        only_theirs = directions[length > 1 - ROUNDING]
        return self.places[((self.weights @ only_theirs.T) ** 2).sum(1) > ROUNDING]
