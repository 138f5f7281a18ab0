"""What a folder's fits mean: plain data, enough to summarise them with no study at hand."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.method import Method
from hdreg_sim.files import write_whole
from hdreg_sim.settings import summary_of
from hdreg_sim.study.scenario import NOISE_TERMS, Scenario, compact

FILE = "replicates/_plan.json"


@dataclass
class Entry:
    """A scenario's part of the plan."""

    number: int
    values: dict[str, Any]
    key: str
    replicates: int
    n: int
    p: int
    fixed_design: bool
    names: list[str] | None  # None for x1, x2, ...
    contrasts: dict[str, list[float]]
    estimators: dict[str, dict[str, Any]]
    settings: dict[str, Any]

    @property
    def terms(self) -> list[str]:
        names = self.names or [f"x{j + 1}" for j in range(self.p)]
        noise = NOISE_TERMS if self.settings["noise_variance"] else ()
        return ["intercept", *names, *self.contrasts, *noise]


def entry_of(scenario: Scenario) -> Entry:
    settings, setup, process = scenario.settings, scenario.setup, scenario.process
    estimators = {}
    for label, job in scenario.jobs.items():
        estimator, interval = job.estimator, scenario.intervals.get(label)
        estimators[label] = {
            "key": job.key,
            "interval_key": interval and interval.key,
            "interval": estimator.interval.kind,
            "level": estimator.interval.level,
            "intercept": estimator.intercept,
            "rule": estimator.rule if isinstance(estimator, Method) else None,
            "about": summary_of(estimator),
            "settings": compact(estimator),
        }
    own = settings.model_dump(mode="json", exclude={"dgp", "estimators", "metrics", "contrasts"})
    own["metrics"] = [m if isinstance(m, str) else {"name": m.name} for m in scenario.metrics]
    own["dgp"] = compact(settings.dgp)
    usual = setup.names == tuple(f"x{j + 1}" for j in range(setup.p))
    weights = [] if setup.contrasts is None else setup.contrasts.tolist()
    return Entry(
        scenario.number, scenario.values, scenario.key,
        settings.target_mcse.min if settings.target_mcse else settings.replicates,
        setup.n, setup.p, process.fixed, None if usual else list(setup.names),
        dict(zip(settings.contrasts, weights)), estimators, own,
    )  # fmt: skip


def write_plan(folder: Path, entries: list[Entry]) -> None:
    write_whole(folder / FILE, json.dumps([vars(entry) for entry in entries]))


def read_plan(folder: Path) -> list[Entry]:
    try:
        return [Entry(**entry) for entry in json.loads((folder / FILE).read_bytes())]
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{folder / FILE} is missing or damaged; run the study again with --out {folder}"
        ) from None
