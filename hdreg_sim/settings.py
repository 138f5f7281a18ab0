"""What all settings share: strict keys, choice by name, and errors that name the key."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from hdreg_sim.errors import InputError, unknown

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)

LARGEST = 1e100  # squares, and sums of squares, of anything smaller stay finite
Real = Annotated[float, Field(gt=-LARGEST, lt=LARGEST)]
Positive = Annotated[float, Field(gt=0, lt=LARGEST)]
NonNegative = Annotated[float, Field(ge=0, lt=LARGEST)]
Share = Annotated[float, Field(ge=0, le=1)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Size = Annotated[int, Field(ge=0, le=10**9)]


def _not_zero(n_jobs: int) -> int:
    if n_jobs == 0:
        raise InputError("must not be 0; leave it out to use all cores")
    return n_jobs


Jobs = Annotated[int, AfterValidator(_not_zero)]


def as_list(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


Several = Annotated[tuple[Item, ...], Field(min_length=1), BeforeValidator(as_list)]


class Settings(BaseModel):
    """Immutable settings. The first line of a subclass's docstring is shown by `list`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        fields = cls.__pydantic_fields__
        known = {}
        for written, value in data.items():
            key = str(written).lower()
            if key not in fields:
                raise unknown("key", written, (k for k in fields if k not in ("kind", "method")))
            if key in known:
                raise InputError(f"'{key}' is given twice")
            if isinstance(value, bool):
                kind = fields[key].annotation
                if kind is not bool and bool not in get_args(kind):
                    raise InputError(f"'{key}' cannot be {str(value).lower()}")
            known[key] = value
        return known

    def given(self, *names: str) -> list[str]:
        """Those of the named settings that have a value."""
        return [name for name in names if getattr(self, name, None) is not None]

    @property
    def written(self) -> list[str]:
        """The settings that were given, as against left to their defaults."""
        return self.given(*self.model_fields_set)

    def at_most_one(self, *names: str) -> None:
        if len(given := self.given(*names)) > 1:
            raise InputError(f"give only one of {' and '.join(given)}")

    def idle(self) -> dict[str, str]:
        """The settings that would have no effect beside the others, each with the reason."""
        return {}

    def ignored(self) -> dict[str, str]:
        """The idle settings that were given, here or further in, by dotted key."""
        written = self.written
        found = {name: why for name, why in self.idle().items() if name in written}
        for name in written:
            part = getattr(self, name)
            if isinstance(part, Settings):
                found.update({f"{name}.{key}": why for key, why in part.ignored().items()})
        return found

    def plain(self) -> dict[str, Any]:
        """All settings as JSON values."""
        return self.model_dump(mode="json", serialize_as_any=True, exclude_none=True)

    def compact(self) -> dict[str, Any]:
        """The settings that differ from their defaults, as JSON values."""
        return self.model_dump(mode="json", serialize_as_any=True, exclude_defaults=True)


class Versioned(Settings):
    """Settings of something that decides stored numbers."""

    # Raise it with any change to those numbers, a new default included: fits are filed under it.
    version: ClassVar[int] = 1


def refuse_ignored(ignored: Mapping[str, str]) -> None:
    for key, why in ignored.items():
        raise InputError(f"{key}: has no effect {why}; remove it")


def digest(*parts: Any) -> str:
    """Sixteen hex digits that stand for some JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def numbered_names(p: int) -> tuple[str, ...]:
    """What columns are called when they have no names of their own."""
    return tuple(f"x{j + 1}" for j in range(p))


def spelt(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")


def named(what: str, name: object, known: Mapping[str, Any]) -> str:
    """The known name that was meant, whatever its letter case."""
    key = spelt(name)
    if key not in known:
        raise unknown(what, name, known)
    return key


def _by_name(name: Any) -> dict[str, Any]:
    return {"kind": name}


@dataclass(frozen=True)
class Kinds(Generic[Model]):
    """Classes of settings that `kind` chooses among."""

    what: str
    classes: dict[str, type[Model]]
    default: str | None = None
    shorthand: Callable[[Any], dict[str, Any]] = _by_name  # for anything but a mapping

    def longhand(self, data: Any) -> dict[str, Any]:
        return dict(data) if isinstance(data, Mapping) else self.shorthand(data)

    def _default_serves(self, settings: Mapping[str, Any]) -> bool:
        """Unless there is none, or some of the settings are another kind's."""
        if self.default is None:
            return False
        others = settings.keys() - self.classes[self.default].__pydantic_fields__.keys()
        return not any(others & kind.__pydantic_fields__.keys() for kind in self.classes.values())

    def build(self, data: Any) -> Any:
        if isinstance(data, BaseModel):
            return data
        settings = self.longhand(data)
        written = next((key for key in settings if str(key).lower() == "kind"), None)
        if written is None and not self._default_serves(settings):
            raise InputError(f"needs a 'kind': one of {', '.join(self.classes)}")
        kind = named(self.what, settings.pop(written or "kind", self.default), self.classes)
        return self.classes[kind].model_validate({**settings, "kind": kind})


def parse(build: Callable[[Any], Item], data: Any, where: str = "") -> Item:
    """Run a validator or a check, and turn its complaint into an error that names the key."""
    try:
        return build(data)
    except ValidationError as failure:
        error = failure.errors()[0]
        path = [part for part in error["loc"] if isinstance(part, str) and "[" not in part]
        key = ".".join(filter(None, [where, *(p for p in path if p not in ("int", "str"))]))
        if error["type"] == "value_error":
            text = str(error["ctx"]["error"])
        elif error["type"] == "missing":
            text = "is required"
        else:
            rule = error["msg"].replace("Input should", "must").split(", unable")[0]
            rule = re.sub(r"1\d{99,}", "1e100", rule).split(" or instance of")[0]
            rule = re.sub(r"^Tuple should (.*) after validation.*", r"must \1", rule)
            text = f"{rule}, not {repr(error['input'])[:60]}"
        raise InputError(f"{key}: {text}" if key else text) from None
    except InputError as failure:
        raise InputError(f"{where}: {failure}" if where else str(failure)) from None


def summary_of(definition: object) -> str:
    """The first line of a definition's docstring."""
    return (definition.__doc__ or "").strip().split("\n")[0]
