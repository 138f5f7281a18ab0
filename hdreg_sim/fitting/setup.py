"""What is known before any sample is seen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.kernels.compiler import Array


def renumbered(labels: Any) -> tuple[int, ...]:
    """Labels of any type, as 0, 1, 2, ... in their sorted order."""
    return tuple(np.unique(np.ravel(labels), return_inverse=True)[1].tolist())


@dataclass(frozen=True)
class Setup:
    n: int
    names: tuple[str, ...]
    # Model terms such as 'A' and 'A:B', with their columns. Empty: each column is a term.
    terms: Mapping[str, Sequence[int]] = field(default_factory=dict)
    needs: Sequence[tuple[str, str]] = ()  # (an interaction, a term that it contains)
    contrasts: Array | None = None  # rows of weights on the intercept and the slopes
    tests: Sequence[Sequence[int]] = ()  # sets of columns whose slopes are tested jointly
    groups: tuple[int, ...] | None = None  # from 0: rows that stay together in every fold
    support: tuple[int, ...] | None = None  # of the true slopes, when that is known and fixed
    knows_mean: bool = False
    knows_slopes: bool = False
    knows_covariance: bool = False
    has_validation: bool = False

    @property
    def p(self) -> int:
        return len(self.names)

    @property
    def units(self) -> int:
        """How many rows, or groups of rows, there are to deal into folds."""
        return max(self.groups) + 1 if self.groups else self.n

    def find(self, columns: Iterable[int | str]) -> tuple[int, ...]:
        """Columns given by name, by term, by position from 1, or as 'support'."""
        places = {name: [j] for j, name in enumerate(self.names)}
        known = {**self.terms, **places}
        found: set[int] = set()
        for column in columns:
            if isinstance(column, int):
                if not 1 <= column <= self.p:
                    raise InputError(f"column {column} is not between 1 and p = {self.p}")
                found.add(column - 1)
            elif column in known:
                found.update(known[column])
            elif column != "support":
                raise unknown("column", column, known)
            elif not self.support:
                raise InputError("'support' needs true slopes that are fixed and not all zero")
            else:
                found.update(self.support)
        return tuple(sorted(found))

    def with_columns(self, columns: Sequence[int]) -> "Setup":
        """Terms, contrasts and tests in the places of these columns. A broken test is empty."""
        place = {j: i for i, j in enumerate(columns)}

        def moved(old: Iterable[int]) -> list[int]:
            return [place[j] for j in old if j in place]

        terms = {term: moved(old) for term, old in self.terms.items() if moved(old)}
        contrasts = self.contrasts
        if contrasts is not None:
            contrasts = contrasts[:, [0, *(j + 1 for j in columns)]]
        return replace(
            self,
            names=tuple(self.names[j] for j in columns),
            terms=terms,
            needs=[pair for pair in self.needs if set(pair) <= set(terms)],
            contrasts=contrasts,
            tests=[moved(test) if set(test) <= set(place) else [] for test in self.tests],
            support=self.support and tuple(moved(self.support)),
        )

    def with_rows(self, rows: Array) -> "Setup":
        groups = self.groups and renumbered(np.array(self.groups)[rows])
        return replace(self, n=len(rows), groups=groups)
