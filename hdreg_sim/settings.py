"""What all settings share: strict keys, choice by name, and errors that name the key."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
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


def _as_list(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


Several = Annotated[tuple[Item, ...], Field(min_length=1), BeforeValidator(_as_list)]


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

    def at_most_one(self, *names: str) -> None:
        if len(given := self.given(*names)) > 1:
            raise InputError(f"give only one of {' and '.join(given)}")

    def plain(self) -> dict[str, Any]:
        """All settings as JSON values."""
        return self.model_dump(mode="json", serialize_as_any=True, exclude_none=True)


def named(what: str, name: object, known: Mapping[str, Any]) -> str:
    """The known name that was meant, whatever its letter case."""
    key = str(name).strip().lower().replace("-", "_")
    if key not in known:
        raise unknown(what, name, known)
    return key


def of_kind(what: str, kinds: Mapping[str, type[Model]]) -> Callable[[Any], Any]:
    """A validator that builds the class named by `kind`; a bare name means its defaults."""

    def build(data: Any) -> Any:
        if isinstance(data, BaseModel):
            return data
        settings = dict(data) if isinstance(data, Mapping) else {"kind": data}
        written = next((key for key in settings if str(key).lower() == "kind"), None)
        if written is None:
            raise InputError(f"needs a 'kind': one of {', '.join(kinds)}")
        kind = named(what, settings.pop(written), kinds)
        return kinds[kind].model_validate({**settings, "kind": kind})

    return build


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
