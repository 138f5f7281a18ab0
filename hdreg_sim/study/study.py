"""A study: its options, and every scenario of its sweep, all checked before any work starts."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hdreg_sim.data.source import Name
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.settings import Count, Settings, Several, named, parse
from hdreg_sim.study.compose import Composed, StudySource, composed
from hdreg_sim.study.editing import Config, look_up, rivals
from hdreg_sim.study.groups import interpolate, options
from hdreg_sim.study.overrides import MAX_SCENARIOS
from hdreg_sim.study.scenario import Builder, Scenario, ScenarioSettings

BACKENDS = {
    "auto": "Threads, or processes when the study has plug-ins or many scenarios.",
    "threading": "Threads in this process: no start-up cost.",
    "loky": "Worker processes.",
    "dask": "dask.distributed: a local cluster, or the one at `scheduler`.",
    "sequential": "No workers at all.",
}


class Layout(Settings):
    """The main table: which of estimator, metric, term and the swept keys are rows and columns."""

    rows: Several[str] | None = None
    columns: Several[str] | None = None
    metrics: Several[str] | None = None
    terms: Several[Name] | None = None

    def check(self, swept: Sequence[str]) -> None:
        for key in (*(self.rows or ()), *(self.columns or ())):
            if key not in (dimensions := ["estimator", "metric", "term", *swept]):
                raise unknown("row or column", key, dimensions)


class Options(Settings):
    """Settings that never change a number."""

    name: Annotated[Name, Field(max_length=100)]
    question: str | None = None
    n_jobs: Annotated[int, Field(ge=-1024, le=1024)] | None = None
    backend: Annotated[str, BeforeValidator(lambda name: named("backend", name, BACKENDS))] = "auto"
    scheduler: str | None = None
    block_size: Count | None = None
    report: bool = True
    table: Layout = Field(default_factory=Layout)


@dataclass(frozen=True)
class Study:
    options: Options
    config: Config  # running it gives the same results
    swept: list[str]
    scenarios: list[Scenario]


def _points(config: Config) -> Iterator[dict[str, Any]]:
    sweep, cases = config.get("sweep", {}), config.get("cases", [{}])
    for key, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep.{key}: must be a list of values")
        if len({v if isinstance(v, int | float) else repr(v) for v in values}) < len(values):
            raise InputError(f"sweep.{key}: a value is listed twice")
    count = len(cases) * math.prod(map(len, sweep.values()))
    if count > MAX_SCENARIOS:
        raise InputError(f"the sweep has more than the limit of {MAX_SCENARIOS:,} scenarios")
    for case in cases:
        keys = [*case, *sweep]
        for key in keys:
            if key.split(".")[0] in Options.__pydantic_fields__:
                raise InputError(f"{key} changes no number, so there is nothing to sweep")
            if keys.count(key) > 1 or set(rivals(key)) & set(keys):
                raise InputError(
                    f"{key} is set twice by sweep and cases, or beside a key that replaces it"
                )
        for values in product(*sweep.values()):
            yield {**case, **dict(zip(sweep, values))}


def _shown(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace('"', "")
    return value


def resolved(found: Composed) -> Config:
    """The config with its top-level defaults, and with its folder if it points outside itself."""
    fields = ScenarioSettings.__pydantic_fields__
    usual = {key: fields[key].default for key in ("replicates", "seed")}
    config = {"name": found.config.get("name"), **usual, **found.config}
    config.setdefault("metrics", list(fields["metrics"].default))
    text = repr(config)
    own_groups = any(
        options(key, found.editor.folder) != options(key)
        for key in ("dgp", "estimators", "metrics")
    )
    if "_target_" in text or "file'" in text or own_groups:
        config["folder"] = str(found.editor.folder)
    return config


def load_study(source: StudySource, overrides: Sequence[str] = ()) -> Study:
    found = composed(source, overrides)
    config, own, theirs = (
        found.config,
        Options.__pydantic_fields__,
        ScenarioSettings.__pydantic_fields__,
    )
    for key in config.keys() - {*own, *theirs, "sweep", "cases"}:
        raise unknown("key", key, [*own, *theirs, "sweep", "cases"])
    chosen = parse(Options.model_validate, {key: config[key] for key in own if key in config})
    if chosen.n_jobs == 0:
        raise InputError("n_jobs: must not be 0; leave it out to use all cores")
    if chosen.scheduler and chosen.backend not in ("auto", "dask"):
        raise InputError("scheduler: needs backend=dask")

    points = list(_points(config))
    swept = list(dict.fromkeys(key for point in points for key in point))
    parse(chosen.table.check, swept, "table")
    if "replicates" in swept and config.get("target_mcse"):
        raise InputError("replicates: target_mcse decides their number, so they cannot be swept")
    base = {key: value for key, value in config.items() if key in theirs}
    builder, scenarios = Builder(found.editor.folder), []
    for number, point in enumerate(points, 1):
        try:
            edited = interpolate(found.editor.apply(base, point.items()))
            values = {
                key: _shown(point[key] if key in point else look_up(edited, key)) for key in swept
            }
            scenarios.append(builder.scenario(number, values, edited))
        except InputError as error:
            where = ", ".join(f"{key}={_shown(value)}" for key, value in point.items())
            raise InputError(
                f"{error} (in scenario {number}: {where})" if point else str(error)
            ) from None
    return Study(chosen, resolved(found), swept, scenarios)
