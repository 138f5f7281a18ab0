"""What differs between two plans: why fits are computed again."""

from collections.abc import Iterator

from hdreg_sim.errors import some
from hdreg_sim.results.plan import Entry
from hdreg_sim.store.shelf import Store


def changed(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """Of the things that decide a key, those that differ."""
    return [what for what, digest in now.items() if before.get(what) != digest]


def _pairs(earlier: list[Entry], plan: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    by_values = {repr(entry.values): entry for entry in earlier}
    for entry in plan:
        if old := by_values.get(repr(entry.values)):
            yield old, entry


def refits(earlier: list[Entry], plan: list[Entry], store: Store) -> list[str]:
    """Notices of what the last run here had fitted, and this one must fit again."""
    labels: dict[str, dict[str, None]] = {}  # by cause
    for old, entry in _pairs(earlier, plan):
        for label, about in entry.estimators.items():
            stored = store.shelves[entry.key].runs(about.key, entry.replicates)
            if label in old.estimators and not stored:
                causes = changed(old.decided_by, entry.decided_by)
                causes = causes or changed(old.estimators[label].decided_by, about.decided_by)
                if causes:
                    labels.setdefault(" and ".join(causes), {})[label] = None
    return [f"Refitting {some(own)}, since {cause} changed." for cause, own in labels.items()]


def replaces(earlier: list[Entry], plan: list[Entry]) -> bool:
    """Whether the earlier tables had fits that the new ones will not."""

    def keys(entries: list[Entry]) -> set[tuple[str, str]]:
        return {(entry.key, about.key) for entry in entries for about in entry.estimators.values()}

    return bool(keys(earlier) - keys(plan))
