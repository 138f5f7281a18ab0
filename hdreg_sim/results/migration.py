"""Reading the plan of format 1, which held each scenario's settings and left the rest implied."""

from contextlib import suppress
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.estimators.catalogue import all_rules, build_estimator
from hdreg_sim.fitting.estimator import Procedure
from hdreg_sim.fitting.fields import CENTRE, COEF, SE, SE_DF, TEST_P_VALUE
from hdreg_sim.fitting.implied import with_contrasts
from hdreg_sim.fitting.record import Record
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.catalogue import PROCEDURES
from hdreg_sim.results.plan import Entry, EstimatorEntry
from hdreg_sim.settings import parse, summary_of
from hdreg_sim.theory.exact import closed_forms

DISCRETE = ("matrix", "one_way", "two_way", "ancova", "data", "function")  # its kinds of design


def _why_none(old: dict[str, Any]) -> str:
    if old["interval_key"]:
        return ""
    if old["rule"] == "path":
        return "a path has no intervals"
    if old["interval"] == "none":
        return "no interval was asked for"
    return "no valid interval: the full model has no residual df"


def _estimator(old: dict[str, Any], entry: Entry) -> EstimatorEntry:
    rule = all_rules().get(old["rule"])
    procedure = PROCEDURES.get(old["interval"], Procedure)
    about = old["about"]
    if rule and rule.name != "fixed":
        about += f" Tuning ({rule.name}): {rule.about}"
    foreign = "code" in old["settings"]
    random = not entry.fixed_design and entry.dgp.get("design", {}).get("kind") not in DISCRETE
    can_be_wild = random and not foreign and old["rule"] in (None, "fixed", "path")
    return EstimatorEntry(
        key=old["key"],
        decided_by={},
        settings=old["settings"],
        about=about,
        caveat=rule.caveat if rule else "",
        foreign=foreign,
        uses_folds=bool(rule and "folds" in rule.settings),
        keeps_path=old["rule"] == "path",
        intercept=old["intercept"],
        interval=procedure.title,
        interval_about=summary_of(procedure),
        no_interval=_why_none(old),
        level=old["level"],
        wild_columns=entry.p if can_be_wild else None,
        exact=[],
        lender=old["interval_key"] if old["interval_key"] != old["key"] else None,
    )


def entry_from(old: dict[str, Any]) -> Entry:
    settings = old["settings"]
    noise = settings["dgp"].get("noise", {})
    entry = Entry(
        **{name: old[name] for name in ("number", "values", "key", "replicates", "n", "p")},
        **{name: old[name] for name in ("names", "fixed_design", "contrasts")},
        **{name: settings[name] for name in ("dgp", "seed", "common_random_numbers")},
        **{name: settings[name] for name in ("noise_variance", "quantiles", "baseline")},
        decided_by={},
        fixed_slopes=not settings["dgp"]["beta"].get("redraw"),
        noise_moments_below=noise.get("df", 5.0) if noise.get("kind") == "t" else None,
        tests=list(settings["tests"]),
        metrics=[own if isinstance(own, str) else own["name"] for own in settings["metrics"]],
        estimators={},
    )
    entry.estimators = {label: _estimator(own, entry) for label, own in old["estimators"].items()}
    return entry


def add_closed_forms(entry: Entry) -> None:
    """Format 1 did not store them. They are worked out only if its tables have to be."""
    process = entry.known_process()
    if process is None:
        return
    setup = Setup(
        entry.n,
        process.design.names(entry.p),
        *process.design.terms(entry.p),
        contrasts=entry.contrast_matrix,
        support=process.first_support(),
    )
    for label, own in entry.estimators.items():
        if own.foreign:
            continue
        with suppress(InputError):  # settings that this release refuses
            estimator = parse(
                lambda settings: build_estimator(label, settings, lambda code: code),  # noqa: B023
                own.settings,
            )
            own.exact = closed_forms(estimator, process, setup, entry.terms, entry.groups)
            own.wild_columns = own.wild_columns and len(estimator.seen(setup))


def borrow(
    record: Record, replicates: Array, lent: Record, theirs: Array, contrasts: Array | None
) -> None:
    """Give a record the least-squares interval of the same replicates; NaN where there is none."""
    place = np.minimum(np.searchsorted(theirs, replicates), len(theirs) - 1)
    same = (theirs[place] == replicates)[:, None]
    record[SE_DF] = lent[SE_DF][place]
    record[CENTRE] = with_contrasts(lent[COEF], contrasts)[place]
    for own in (SE, TEST_P_VALUE):
        if own in lent:
            record[own] = np.where(same, lent[own][place], np.nan)
