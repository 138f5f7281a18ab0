"""Hydra's override grammar, read into plain values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hdreg_sim.errors import InputError

MAX_SCENARIOS = 20_000


@dataclass(frozen=True)
class Override:
    key: str
    values: list[Any]  # empty to delete the key
    sweeps: bool = False
    adds: bool = False
    glob: Callable[[list[str]], list[str]] | None = None  # picks the values from a group's options


def parse_overrides(texts: Sequence[str]) -> list[Override]:
    if not texts:
        return []
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import Glob, QuotedString
    from hydra.errors import HydraException

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, dict):
            return {str(plain(key)): plain(item) for key, item in value.items()}
        return value.text if isinstance(value, QuotedString) else value

    parser, found = OverridesParser.create(), []
    for text in texts:
        try:
            (override,) = parser.parse_overrides([text])
            key = override.key_or_group.replace("/", ".")
            if override.is_delete():
                found.append(Override(key, []))
            elif not override.is_sweep_override():
                found.append(Override(key, [plain(override.value())], adds=override.is_add()))
            elif isinstance(pattern := override.value(), Glob):
                found.append(Override(key, [], True, override.is_add(), pattern.filter))
            elif not override.is_interval_sweep():
                values = list(islice(override.sweep_iterator(), MAX_SCENARIOS + 1))
                if not values:
                    raise InputError(f"override '{text}' has no values")
                found.append(Override(key, plain(values), sweeps=True, adds=override.is_add()))
            else:
                raise InputError(f"override '{text}': sweep over a list such as a,b, or a range()")
        except (HydraException, ZeroDivisionError, RecursionError) as error:
            raise InputError(
                f"cannot read the override '{text}': {str(error).splitlines()[0]}. Write "
                "key=value, "
                "and put quotes around a value with accents or punctuation"
            ) from None
    return found
