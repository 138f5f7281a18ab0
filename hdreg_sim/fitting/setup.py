"""What is known before any sample is seen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError, unknown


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
    support: tuple[int, ...] | None = None  # of the true slopes, where they are known
    slopes_vary: bool = False  # between replicates; `support` is then that of one of them
    knows_mean: bool = False
    knows_slopes: bool = False
    knows_covariance: bool = False
    has_validation: bool = False
    fixed_design: bool = False
    # Its fit is a study's truth, whose every bit seeds the samples; so it takes no quicker route.
    seeds_samples: bool = False
    places: tuple[int, ...] | None = None  # of its columns in the whole design, if it has only some
    share: float = 1.0  # of the rows for which given penalties are meant, in a fold's pilot fit
    # Beside its own, those that are always in, and have been profiled out.
    kept_columns: int = 0
    kept_terms: int = 0

    @property
    def p(self) -> int:
        return len(self.names)

    @property
    def units(self) -> int:
        """How many rows, or groups of rows, there are to deal into folds."""
        return max(self.groups) + 1 if self.groups else self.n

    @property
    def numbers_a_point(self) -> int:
        """What a point of a path holds: its slopes, and about four numbers such as its score."""
        return self.p + 4

    def room(self, intercept: bool) -> int:
        """The residual df of the model with none of its columns."""
        return self.n - intercept - self.kept_columns

    @cached_property
    def _by_name(self) -> dict[str, Sequence[int]]:
        return {**self.terms, **{name: [j] for j, name in enumerate(self.names)}}

    def _at_position(self, position: int) -> int:
        if self.places is None:
            if not 1 <= position <= self.p:
                raise InputError(f"column {position} is not between 1 and p = {self.p}")
            return position - 1
        if position - 1 not in self.places:
            raise InputError(f"column {position} is not among its `columns`")
        return self.places.index(position - 1)

    def find(self, columns: Iterable[int | str]) -> tuple[int, ...]:
        """Columns given by name, by term, by position from 1, or as 'support'."""
        known = self._by_name
        found: set[int] = set()
        for column in columns:
            if isinstance(column, int):
                found.add(self._at_position(column))
            elif column in known:
                found.update(known[column])
            elif column != "support":
                raise unknown("column", column, known)
            elif not self.support:
                raise InputError("'support' needs true slopes that are known, and not all zero")
            else:
                found.update(self.support)
        return tuple(sorted(found))

    def means_support(self, columns: Iterable[int | str] | None) -> bool:
        """Whether these columns are given as the true ones."""
        return "support" in (columns or ()) and "support" not in self._by_name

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
            places=tuple(self.places[j] if self.places else j for j in columns),
            terms=terms,
            needs=[pair for pair in self.needs if pair[0] in terms and pair[1] in terms],
            contrasts=contrasts,
            tests=[moved(test) if set(test) <= set(place) else [] for test in self.tests],
            support=self.support and tuple(moved(self.support)),
        )

    def with_rows(self, rows: Array) -> "Setup":
        groups = self.groups and renumbered(np.array(self.groups)[rows])
        return replace(self, n=len(rows), groups=groups)
