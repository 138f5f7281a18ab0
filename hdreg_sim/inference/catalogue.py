"""The procedures by name, as an estimator's `interval` chooses them."""

from typing import Any

from hdreg_sim.fitting.estimator import Procedure
from hdreg_sim.inference import (
    bootstrap,
    credible,
    full_model,
    interval,
    naive,
    sandwich,
    selective,
    split,
)
from hdreg_sim.settings import Kinds

PROCEDURES: dict[str, type[Procedure]] = {
    "own": Procedure,
    "least_squares": full_model.FullModel,
    "bootstrap_basic": bootstrap.BasicBootstrap,
    "bootstrap_percentile": bootstrap.PercentileBootstrap,
    "bootstrap_notes": bootstrap.NotesBootstrap,
    "bootstrap_pairs": bootstrap.PairsBootstrap,
    "bootstrap_wild": bootstrap.WildBootstrap,
    "sandwich": sandwich.Sandwich,
    "split": split.SampleSplit,
    "selective": selective.Selective,
    "credible": credible.Credible,
    "naive_t": naive.NaiveT,
    "none": interval.NoInterval,
}


def _shorthand(name: Any) -> dict[str, Any]:
    return {"kind": name or "none"}


INTERVALS = Kinds("interval", PROCEDURES, "own", _shorthand)
