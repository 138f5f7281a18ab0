"""The factors of a sweep: its keys, with those together that are not crossed with one another."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Factor = tuple[str, ...]


def levels_of(rows: Iterable[Mapping[str, Any]], keys: Sequence[str]) -> list[tuple[Any, ...]]:
    """The combinations that occur, in the order first met."""
    return list(dict.fromkeys(tuple(row[key] for key in keys) for row in rows))


def factors_of(rows: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> list[Factor]:
    """Keys that do not vary are left out."""
    points = [dict(zip(keys, level)) for level in levels_of(rows, keys)]

    def count(*own: str) -> int:
        return len(levels_of(points, own))

    factors: list[Factor] = []
    for key in (key for key in keys if count(key) > 1):
        tied = [own for own in factors if count(*own, key) < count(*own) * count(key)]
        joined = (*(other for own in tied for other in own), key)
        place = factors.index(tied[0]) if tied else len(factors)
        factors = [own for own in factors if own not in tied]
        factors.insert(place, joined)
    return factors
