"""The settings that say which table to read and which model to build from it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hdreg_sim.settings import Settings, Several

Name = Annotated[str, BeforeValidator(str)]


class Source(Settings):
    file: str | None = None  # or 'prostate'
    response: Name | None = None
    formula: str | None = None
    factors: Several[Name] | None = None
    exclude: Several[Name] | None = None
    reference: dict[str, Name] = Field(default_factory=dict)
    train_column: Name | None = None
    group: Name | None = None  # rows that share its value stay together in every fold
    missing: Several[Name] | None = None  # marks of a missing value, beside the usual ones
    na_level: bool = False
    no_header: bool = False
    sheet: Name | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        self.at_most_one("response", "formula")
        return self
