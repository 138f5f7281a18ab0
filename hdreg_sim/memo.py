"""Computing each thing once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(kw_only=True)
class Memo:
    """Remembers results by key. (`cached_property` would make threads wait for one another.)"""

    known: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if key not in self.known:
            self.known[key] = compute()
        return self.known[key]
