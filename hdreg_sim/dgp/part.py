"""What a design, its slopes and its noise have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

from hdreg_sim.settings import Versioned


class Part(Versioned):
    kind: str

    defining: ClassVar[tuple[str, ...]] = ()  # settings that would turn another kind into this one
    # What a methods section must add to the docstring where one of these settings is given.
    remarks: ClassVar[Mapping[str, str]] = {}
    needs_real_data: ClassVar[bool] = False
    foreign: ClassVar[bool] = False  # a user's code

    def identity(self) -> dict[str, Any]:
        """What seeds its draws. Defaults are left out, so that a new setting changes no draw."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def watched(self) -> dict[str, str]:
        """Digests of the files that it rests on, under names that users can read."""
        return {}
