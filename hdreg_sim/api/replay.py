"""Drawing one stored replicate again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hdreg_sim.api.execution import Folder
from hdreg_sim.array_type import Array
from hdreg_sim.engine.simulation import Simulation
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.fitting.blas import one_thread
from hdreg_sim.fitting.fields import COEF, RSS
from hdreg_sim.fitting.record import Record
from hdreg_sim.results.changes import changed
from hdreg_sim.results.plan import Entry
from hdreg_sim.results.results import read_plan
from hdreg_sim.store.manifest import read_manifest
from hdreg_sim.store.shelf import Reader, Run, Store
from hdreg_sim.study.definition import load_study

AGREES = 1e-6  # of the total sum of squares: far above what another machine's rounding gives


@dataclass(frozen=True)
class Replay:
    """One replicate, drawn again."""

    entry: Entry
    simulation: Simulation

    @property
    def X(self) -> Array:
        return self.simulation.samples.X[0]

    @property
    def y(self) -> Array:
        return self.simulation.samples.y[0]

    def fit(self, estimator: str) -> Record:
        """Its record, computed here and now. An exception is raised, not recorded."""
        jobs = self.simulation.scenario.jobs
        if estimator not in jobs:
            raise unknown("estimator", estimator, jobs)
        _refuse_changed(self.entry.estimators[estimator].decided_by, jobs[estimator].decided_by)
        with one_thread():
            return self.simulation.fit(jobs[estimator])


def _refuse_changed(stored: dict[str, str], now: dict[str, str]) -> None:
    """Format 1 did not store what decided its keys."""
    if stored and (causes := changed(stored, now)):
        raise InputError(
            f"{causes[0]} changed after the study was run, so this would not be the stored fit"
        )


def _refuse_another_sample(folder: Path, again: Replay) -> None:
    """A stored fit must have its stored RSS on this sample, whatever may have changed."""
    entry, replicate = again.entry, again.simulation.replicates
    reader = Reader(Store(folder, [entry.key]).shelves[entry.key])
    for about in entry.estimators.values():
        runs = reader.shelf.runs(about.key, replicate.stop)
        if not runs or replicate.start not in runs[-1].replicates:
            continue
        record = reader.read(about.key, [Run(runs[-1].file, replicate)])[1]
        coef = record[COEF][0]
        if not np.isfinite(coef).all():
            continue
        if len(coef) == again.X.shape[1] + 1:
            rss = ((again.y - coef[0] - again.X @ coef[1:]) ** 2).sum()
            if abs(rss - record[RSS][0]) <= AGREES * max(rss, (again.y**2).sum()):
                return
        raise InputError(
            "the sample is no longer the one that was fitted: a data file, a plug-in or numpy's "
            "random numbers changed after the study was run"
        )


def replay(folder: Folder, replicate: int = 1, scenario: int = 1) -> Replay:
    """Draw one replicate of a study again. This runs the study's plug-ins, as `run` does.

    Parameters
    ----------
    folder : the study's results folder
    replicate, scenario : their numbers, from 1

    Returns
    -------
    An object with the sample's `X` and `y`, whose `fit(label)` refits an estimator and lets its
    exceptions through.

    Examples
    --------
    >>> results = hdreg_sim.run("collinear", ["replicates=20", "report=false"])
    >>> hdreg_sim.replay(results.folder, replicate=17).X.shape
    (30, 2)
    """
    folder = Path(folder)
    manifest = read_manifest(folder)
    if manifest["kind"] != "study":
        raise InputError(f"{folder} holds a fit, and has no replicates")
    plan = read_plan(folder, manifest["format_version"])
    if not 1 <= scenario <= len(plan):
        raise InputError(f"scenario must be from 1 to {len(plan)}, not {scenario}")
    study = load_study(folder / manifest.get("study", "config.yaml"), refuse_idle=False)
    entry, chosen = plan[scenario - 1], study.scenarios[scenario - 1]
    most = chosen.settings.most_replicates
    if not 1 <= replicate <= most:
        raise InputError(f"replicate must be from 1 to {most}, not {replicate}")
    _refuse_changed(entry.decided_by, chosen.decided_by)
    with one_thread():
        again = Replay(entry, Simulation(chosen, range(replicate - 1, replicate), strict=True))
    _refuse_another_sample(folder, again)
    return again
