"""A study: its options, and every scenario of its sweep, all checked before any work starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdreg_sim.config.axes import Point, shown
from hdreg_sim.config.compose import Composed, StudySource, composed
from hdreg_sim.config.keys import Config, delete, leaves, look_up, node_at
from hdreg_sim.config.references import TEXT, Place, has_reference, references, resolved
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.memo import Memo
from hdreg_sim.settings import parse, refuse_ignored
from hdreg_sim.study.builder import Builder
from hdreg_sim.study.data_files import DIGESTS, check_digests, digests_of
from hdreg_sim.study.offer import checked
from hdreg_sim.study.options import Options
from hdreg_sim.study.scenario import Scenario, ScenarioSettings

OPTIONS = Options.__pydantic_fields__
VARS = "vars"
SETTINGS = ScenarioSettings.__pydantic_fields__


@dataclass(frozen=True)
class Study:
    options: Options
    config: Config  # running it, beside its sources and data, gives the same results
    swept: list[str]
    scenarios: list[Scenario]
    sources: dict[str, bytes]  # the user's plug-ins and group files, by relative name
    code_folder: Path  # where those were found
    data_folder: Path | None  # where its data files are looked for, if it has any
    out: Path | None  # the results folder, if Hydra's settings name one
    agreed: dict[Place, Any]  # the value of each reference that is the same in all scenarios


@dataclass(frozen=True)
class _Built:
    scenario: Scenario
    config: Config  # with its references resolved


def _options(found: Composed, config: Config, built: list[_Built]) -> Options:
    """References in them are those of the scenarios, which must agree."""
    given = {key: config[key] for key in OPTIONS if key in config}
    for key, value in given.items():
        if key not in TEXT and has_reference(value):
            each = [one.config[key] for one in built]
            if any(other != each[0] for other in each):
                raise InputError(f"{key}: refers to a swept key, but is one for the whole study")
            given[key] = each[0]
    options = parse(Options.model_validate, given)
    if options.report:
        options.check_formulas()
    shown = checked(options, [one.scenario for one in built], found)
    for key, value in shown.as_config().items():
        if value != options.as_config()[key]:
            config[key] = value
    return options.model_copy(update={"table": shown.table, "figures": shown.figures})


def _build(
    found: Composed, builder: Builder, config: Config, points: list[Point], swept: list[str]
) -> list[_Built]:
    built, memo = [], Memo()
    for number, point in enumerate(points, 1):
        try:
            edited = resolved(found.editor.apply(config, point.items()), memo)
            values = {
                key: look_up(edited, key)
                if key not in point or has_reference(point[key])
                else point[key]
                for key in swept
            }
            if "estimators" in values and "estimators" not in point:
                values["estimators"] = list(edited["estimators"])  # their labels say enough
            settings = {key: value for key, value in edited.items() if key in SETTINGS}
            cells = {key: shown(value) for key, value in values.items()}
            built.append(_Built(builder.scenario(number, cells, settings), edited))
        except InputError as error:
            if not point:
                raise
            where = ", ".join(f"{key}={shown(value)}" for key, value in point.items())
            raise InputError(f"{error} (in scenario {number}: {where})") from None
    return built


def _ignored_everywhere(built: list[_Built]) -> dict[str, str]:
    ignored = [one.scenario.ignored() for one in built]
    candidates = {key: why for own in ignored for key, why in own.items()}

    def is_used(key: str) -> bool:
        return any(
            key not in own and look_up(one.config, key) is not None
            for one, own in zip(built, ignored)
        )

    return {key: why for key, why in candidates.items() if not is_used(key)}


def _check_survival(keys: list[str], built: list[_Built]) -> None:
    """An override that another has removed from every scenario would have no effect."""
    for key in keys:
        is_setting = "." in key and key.split(".")[0] in SETTINGS
        held = key.removesuffix(".kind")  # a name alone stands for its kind
        if is_setting and all(look_up(one.config, held) is None for one in built):
            raise InputError(f"{key}: has no effect, since another override replaces it")


def _check_variables(found: Composed) -> None:
    """One that nothing refers to is misspelt, unless it is there to name the cases."""
    variables = found.config.get(VARS) or {}
    if not isinstance(variables, dict):
        raise InputError(f"{VARS}: must be a mapping, such as {{ratio: 2}}")

    def is_used(key: str, *where: Any) -> bool:
        pattern = rf"\$\{{[^{{}}]*\b({re.escape(key.removeprefix('vars.'))}|vars\}})(?!\w)"
        return any(re.search(pattern, text) for _, text in references(list(where)))

    now = (found.config, found.axes.as_config(), found.hydra.folders)
    asked = [key for key in (*found.axes.sweep, *found.overridden) if key.startswith(f"{VARS}.")]
    in_cases = {key for case in found.axes.cases for key in case}
    for key in (*asked, *(f"{VARS}.{name}" for name in variables)):
        name = ".".join(key.split(".")[:2])
        superseded = key not in asked and is_used(name, found.written)
        if not (is_used(name, *now) or superseded or key in in_cases):
            raise InputError(f"{key}: has no effect, since nothing refers to ${{{name}}}")


def _agreed(config: Config, built: list[_Built]) -> dict[Place, Any]:
    agreed = {}
    for place, _ in references(config):
        first, *others = (node_at(one.config, list(place)) for one in built)
        if first is not None and all(other == first for other in others):
            agreed[place] = first
    return agreed


def _superseded(found: Composed, key: str, swept_settings: set[str]) -> bool:
    """Whether a setting of the file lost its effect only to an override beside it."""
    if key in found.overridden or key in swept_settings or look_up(found.written, key) is None:
        return False
    parent = key.rpartition(".")[0]
    if not parent:
        return bool(found.overridden)
    return any(other.startswith(f"{parent}.") for other in (*found.overridden, *swept_settings))


def _with_usual(config: Config) -> Config:
    """A kept config shows the defaults that matter most."""
    usual: dict[str, Any] = {key: SETTINGS[key].default for key in ("replicates", "seed")}
    if config.get("target_mcse"):
        del usual["replicates"]
    config = {"name": config["name"], **usual, **config}
    config.setdefault("metrics", list(SETTINGS["metrics"].default))
    return config


def load_study(
    source: StudySource,
    overrides: Sequence[str] = (),
    refuse_idle: bool = True,
    config_dir: Path | None = None,
) -> Study:
    found = composed(source, overrides, config_dir=config_dir)
    config = found.config
    # Loose on purpose, as sweeps and cases can name a file too. A missing one still fails below.
    may_name_a_file = "dgp" in repr(overrides)
    check_digests(config.pop(DIGESTS, {}), found.folder, may_name_a_file)
    for key in config.keys() - {*OPTIONS, *SETTINGS, VARS}:
        raise unknown("key", key, [*OPTIONS, *SETTINGS, VARS, "sweep", "cases"])
    points = list(found.axes.points(config))
    swept = list(dict.fromkeys(key for point in points for key in point))
    for key in swept:
        if key.split(".")[0] in OPTIONS:
            raise InputError(f"{key} changes no number, so there is nothing to sweep")
    builder = Builder(found.folder, found.editor.library.folder)
    built = _build(found, builder, config, points, swept)
    options = _options(found, config, built)

    if refuse_idle:
        swept_settings = {
            key for point in points for pair in point.items() for key, _ in leaves(*pair)
        }
        _check_survival(found.overridden, built)
        _check_variables(found)
        for key, why in (_ignored_everywhere(built) | options.ignored()).items():
            if not _superseded(found, key, swept_settings):
                refuse_ignored({key: why})
            delete(config, key)

    scenarios = [one.scenario for one in built]
    data_files = dict.fromkeys(name for s in scenarios for name in s.process.design.files)
    if digests := digests_of(data_files, found.folder):
        config[DIGESTS] = digests
    return Study(
        options=options,
        config=_with_usual(config) | found.axes.as_config(),
        swept=swept,
        scenarios=scenarios,
        sources=builder.sources | found.editor.library.chosen,
        code_folder=builder.code_folder,
        data_folder=found.folder if data_files else None,
        out=found.hydra.folder(_with_usual(config), swept),
        agreed=_agreed(config, built),
    )
