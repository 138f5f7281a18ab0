"""How a study's results are shown: its labels, tables and figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hdreg_sim.data.source import Name
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.settings import Real, Settings, Several, named, parse, spelt

FORMULA = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$")
DIMENSIONS = ("estimator", "metric", "term")
ALWAYS_KNOWN = ("dgp.n", "dgp.p")  # a figure can use them even where they are derived
ALONG_PATH = ("at", "lam", "k")
OF_REPLICATES = ("error", "estimate")  # what a box plot can show of a term
COMPARED = ("median_ratio", "ratio", "difference")  # a metric's name may end in one
MAIN = "main"
FIXED_TABLES = ("all_metrics", "paths", "terms", "comparisons", "failures")
FIXED_FIGURES = ("effects", "densities", "joint", "selection")
# Of the figures that are drawn unasked, by name.
USUAL_KINDS = {
    "winners": "winners", "nested_loop": "nested_loop", "zip": "zip", "bias_variance": "bars",
    "metric": "bars",
}  # fmt: skip
MOST_VIEWS = 100
Inches = Annotated[float, Field(ge=1, le=50)]
Limits = tuple[Real | None, Real | None]


def flat_labels(labels: Any, lead: str = "") -> Any:
    """`dgp: {n: size}` stands for `dgp.n: size`."""
    if not isinstance(labels, Mapping):
        return labels
    flat = {}
    for name, label in labels.items():
        if isinstance(label, Mapping):
            flat.update(flat_labels(label, f"{lead}{name}."))
        elif label is not None:
            flat[f"{lead}{name}"] = label if isinstance(label, list | tuple) else str(label)
    return flat


def _file_names(views: dict[str, Any]) -> dict[str, Any]:
    if len(views) > MOST_VIEWS:
        raise InputError(f"has more than the limit of {MOST_VIEWS}")
    for name in views:
        if not re.fullmatch(r"\w[\w-]{0,59}", name):
            raise InputError(f"'{name}' names files, so use up to 60 letters, digits, _ and -")
    if len({name.lower() for name in views}) < len(views):
        raise InputError("two names differ only in letter case, and so would their files")
    return views


class Offer(NamedTuple):
    """The names that a table or a figure can use."""

    levels: Mapping[str, Sequence[str]]  # of each swept key, and of n and p
    estimators: Sequence[str]
    metrics: Sequence[str]
    terms: Sequence[str]


def same_level(wanted: Any, level: Any) -> bool:
    try:
        return float(wanted) == float(level)
    except (TypeError, ValueError):
        return spelt(wanted) == spelt(level)


class Missing(NamedTuple):
    setting: str
    name: str
    known: Sequence[str]

    def __str__(self) -> str:
        return f"{self.setting}: {unknown('name', self.name, self.known)}"


class View(Settings):
    """What tables and figures share."""

    rows: Several[str] | None = None
    columns: Several[str] | None = None
    estimators: Several[Name] | None = None
    where: dict[str, Several[Name]] = Field(default_factory=dict)
    caption: Name | None = None

    placing: ClassVar[tuple[str, ...]] = ("rows", "columns")

    @model_validator(mode="before")
    @classmethod
    def _dotted(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(data.get("where"), Mapping):
            return {**data, "where": flat_labels(data["where"])}
        return data

    def names(self, setting: str) -> tuple[str, ...]:
        value = getattr(self, setting) or ()
        return (value,) if isinstance(value, str) else tuple(value)

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        placed = [key for setting in self.placing for key in self.names(setting)]
        for key in placed:
            if placed.count(key) > 1:
                raise InputError(f"'{key}' is placed twice")
        return self

    def choices(self, offer: Offer) -> dict[str, Sequence[str]]:
        """What each setting may name."""
        swept = list(offer.levels)
        keys = [*DIMENSIONS, *swept]
        return {"rows": keys, "columns": keys, "estimators": offer.estimators, "where": swept}

    def missing(self, offer: Offer) -> Iterator[Missing]:
        for setting, known in self.choices(offer).items():
            yield from (
                Missing(setting, own, known) for own in self.names(setting) if own not in known
            )
        for key, values in self.where.items():
            levels = offer.levels.get(key)
            for value in values if levels else ():
                if not any(same_level(value, level) for level in levels or ()):
                    yield Missing(f"where.{key}", value, levels or ())

    def without(self, missing: Sequence[Missing]) -> Self:
        settings = self.compact()
        for setting, name, _ in missing:
            node, key = settings, setting
            if setting.startswith("where"):
                node, key = settings.get("where", {}), setting.partition(".")[2] or name
            left = (
                [own for own in node[key] if own != name] if isinstance(node.get(key), list) else []
            )
            if left and setting != "where":
                node[key] = left
            else:
                node.pop(key, None)
        return self.model_validate(settings)


class Layout(View):
    """A table: which of estimator, metric, term and the swept keys are rows and columns."""

    metrics: Several[str] | None = None
    terms: Several[Name] | None = None
    digits: Annotated[int, Field(ge=0, le=15)] | None = None


class NamedLayout(Layout):
    """The main table makes do with what there is. Any other must have what it names."""

    def choices(self, offer: Offer) -> dict[str, Sequence[str]]:
        return super().choices(offer) | {"metrics": offer.metrics, "terms": offer.terms}


OF_AXES = ("x", "y", "term", "rows", "columns")
KINDS = {  # the settings that each has beside those of all figures
    "lines": (*OF_AXES, "lines", "log", "xlim", "ylim", "free_y"),
    "bars": ("y", "term", "rows", "columns", "log", "xlim"),
    "box": ("y", "term", "rows", "columns", "log", "xlim"),
    "nested_loop": ("x", "y", "term", "log", "ylim"),
    "winners": ("x", "y", "rows", "columns"),
    "zip": ("term", "rows", "columns", "xlim"),
}


def _axes(log: Any) -> str:
    return "none" if log is False else spelt(log).replace("yx", "xy")


class Plot(View):
    """A figure."""

    kind: Annotated[str, BeforeValidator(lambda name: named("kind", name, KINDS))] = "lines"
    x: str | None = None
    y: Several[str] | None = None
    term: Several[Name] | None = None
    lines: Several[str] | None = None
    log: Annotated[Literal["x", "y", "xy", "none"], BeforeValidator(_axes)] | bool | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    free_y: bool = False
    title: Name | None = None
    width: Inches | None = None
    height: Inches | None = None
    font_size: Annotated[float, Field(ge=4, le=40)] = 9.0
    grayscale: bool = False

    placing = ("x", "lines", "rows", "columns")

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        others = {name for names in KINDS.values() for name in names} - set(KINDS[self.kind])
        for name in others.intersection(self.written):
            raise InputError(f"{name}: has no effect in a figure of kind {self.kind}; remove it")
        placed = (*self.names("rows"), *self.names("columns"))
        if self.kind == "winners" and (self.estimators or "estimator" in placed):
            raise InputError("winners are among all estimators; mark one as a benchmark instead")
        if self.log is True:
            raise InputError("log: say which axes: x, y, xy or none")
        if (self.kind != "lines" and self.log == "xy") or (
            self.kind == "nested_loop" and self.log == "x"
        ):
            raise InputError(f"log: a figure of kind {self.kind} has one numeric axis; give y")
        for axis, (low, high) in (
            ("x", self.xlim or (None, None)),
            ("y", self.ylim or (None, None)),
        ):
            if low is not None and low == high:
                raise InputError(f"{axis}lim: its ends are equal")
        return self

    def is_log(self, axis: str) -> bool | None:
        """None leaves it to the values."""
        return None if self.log is None else self.log in (axis, "xy")

    def choices(self, offer: Offer) -> dict[str, Sequence[str]]:
        shared = super().choices(offer)
        x = [*offer.levels]
        if self.kind == "lines":
            x += ["estimator", "term", *ALONG_PATH, *offer.metrics]
        y = list(offer.metrics)
        if self.kind == "box":  # it goes back to the fits
            y += [*OF_REPLICATES, *(name for name, own in METRICS.items() if own.per_replicate)]
        return shared | {"x": x, "y": y, "term": offer.terms, "lines": shared["rows"]}


def _tables(written: Any) -> Any:
    """The main table's settings may stand alone, or beside the named tables."""
    if not isinstance(written, Mapping):
        raise InputError("must be a mapping, such as {metrics: [mse]}")
    named_tables = {
        str(name): own
        for name, own in written.items()
        if isinstance(own, Mapping) and name not in Layout.__pydantic_fields__
    }
    main = {key: own for key, own in written.items() if key not in named_tables and own is not None}
    main = dict(named_tables.pop(MAIN, {})) | main
    for name in named_tables:
        if name.lower() in (*FIXED_TABLES, MAIN):
            raise InputError(f"{name}: is the name of a table that has no settings; choose another")
    tables = {
        name: parse(NamedLayout.model_validate, own, name) for name, own in named_tables.items()
    }
    return {MAIN: parse(Layout.model_validate, main), **tables}


def _figures(written: Any) -> Any:
    if not isinstance(written, Mapping) or not all(
        own is None or isinstance(own, Mapping) for own in written.values()
    ):
        raise InputError("must give each figure a name, as in {by_n: {x: dgp.n, y: mse}}")
    figures = {}
    for name, own in written.items():
        if str(name).lower() in FIXED_FIGURES and not {"kind", "x", "y"} & set(own or ()):
            raise InputError(f"{name}: is the name of a figure that has no settings")
        figures[str(name)] = {"kind": USUAL_KINDS.get(name, "lines"), **(own or {})}
    return figures


class Presentation(Settings):
    labels: Annotated[dict[str, str], BeforeValidator(flat_labels)] = Field(default_factory=dict)
    table: Annotated[dict[str, Layout], BeforeValidator(_tables), AfterValidator(_file_names)] = (
        Field(default_factory=dict, validate_default=True)
    )
    figures: Annotated[dict[str, Plot], BeforeValidator(_figures), AfterValidator(_file_names)] = (
        Field(default_factory=dict)
    )

    def views(self) -> Iterator[tuple[str, View]]:
        """Each under its dotted key."""
        for name, layout in self.table.items():
            yield "table" if name == MAIN else f"table.{name}", layout
        for name, plot in self.figures.items():
            yield f"figures.{name}", plot

    def as_config(self) -> dict[str, Any]:
        """As a study would say it."""
        tables = {name: own.compact() for name, own in self.table.items()}
        return {
            "labels": dict(self.labels),
            "table": tables.pop(MAIN) | tables,
            "figures": {
                name: {"kind": own.kind} | own.compact() for name, own in self.figures.items()
            },
        }

    def narrowed(self, offer: Offer) -> "Presentation":
        """Without the names that are not on offer. A figure goes with the last of its `y`."""
        tables = {}
        for name, layout in self.table.items():
            rest = layout.without(list(layout.missing(offer)))
            if all(rest.names(own) or not layout.names(own) for own in ("metrics", "terms")):
                tables[name] = rest
        figures = {}
        for name, plot in self.figures.items():
            left = plot.without(list(plot.missing(offer)))
            if all(left.names(own) or not plot.names(own) for own in ("y", "estimators")):
                figures[name] = left
        return self.model_copy(update={"table": tables, "figures": figures})

    def check_formulas(self) -> None:
        """matplotlib draws them, and knows only the safe and common part of LaTeX's maths."""
        texts = {f"labels.{name}": label for name, label in self.labels.items()}
        for key, view in self.views():
            texts |= {f"{key}.{own}": getattr(view, own) for own in view.given("caption", "title")}
        for key, text in texts.items():
            for formula in FORMULA.findall(text):
                _check_formula(key, formula)


def _check_formula(key: str, formula: str) -> None:
    from matplotlib.mathtext import MathTextParser

    try:
        if re.search(r"(?<!\\)[%#&]|\^\^", formula):
            raise ValueError("put a backslash before %, # and &")
        MathTextParser("path").parse(f"${formula}$")
    except (ValueError, RecursionError) as error:
        cause = str(error).strip().splitlines()[-1].split("Exception: ")[-1].split(", found")[0]
        raise InputError(
            f"{key}: cannot typeset ${formula}$: {cause}. In YAML put a formula in single quotes; "
            "write a plain dollar as \\$"
        ) from None
