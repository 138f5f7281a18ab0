"""Calling a user's estimator on one sample, and recording how that went."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import RunError, blames_machine, describe
from hdreg_sim.external.code import Code, first_two
from hdreg_sim.external.known import Named, truth_of
from hdreg_sim.external.models import fitted_copy, linear_form
from hdreg_sim.external.returned import Reading
from hdreg_sim.external.seeding import lent_generators, seed_globals
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.fields import COEF
from hdreg_sim.fitting.record import Record, Status, stack
from hdreg_sim.fitting.screening import screened
from hdreg_sim.fitting.splits import Folds, labels_once

OFFERED = ("rng", "level", "folds", "truth")


class Caller:
    """A user's estimator, with what it asks for by the names of its arguments."""

    def __init__(self, code: Code, level: float, folds: Folds, screen: int | None) -> None:
        self.code, self.level, self.folds, self.screen = code, level, folds, screen
        slots = code.slots()
        asked = (slots.keys() & OFFERED) - set(first_two(slots))
        self.wants = {name: slots[name] for name in asked}
        self._loaded: dict[str, Any] = {}

    def fit(
        self, block: Block, i: int, values: Mapping[str, Any], points: int | None = None
    ) -> Estimate:
        """Sample i, at these tuning values. Every call on a replicate gets the same draws."""
        if not self.screen:
            return self._fit(block, i, values, points)
        passed = block.once(
            ("screened", self.screen), lambda: screened(block.full(True, True), self.screen)
        )
        columns = tuple(passed[i].tolist())
        found = self._fit(block.take(np.array([i])).with_columns(columns), 0, values, points)
        found.widen(columns, block.setup.p)
        return found

    def _fit(self, block: Block, i: int, values: Mapping[str, Any], points: int | None) -> Estimate:
        key = repr(values)
        if key not in self._loaded:
            self._loaded[key] = self.code.load(values)
        source, X, y = self._loaded[key], block.X[i], block.y[i]
        rng = block.streams.generator("plug-in", block.replicates[i])
        seed = seed_globals(rng)
        offered = self._offered(block, i, rng)
        if isinstance(source, partial):
            result = source(X.copy(), y.copy(), **offered)
        else:
            result = fitted_copy(source, X.copy(), y.copy(), seed, offered)
        if hasattr(result, "predict") and not points:
            coef = linear_form(result, X)
            if coef is None:
                return Estimate(_blank(1, X.shape[1]), predictors={0: result.predict})
            result = coef
        record = Reading(block.setup, points).record(result)
        if isinstance(result, Mapping) and result.get(COEF.name) is None:
            return Estimate(record, predictors=dict.fromkeys(range(len(record))))
        return Estimate(record)

    def _offered(self, block: Block, i: int, rng: np.random.Generator) -> dict[str, Any]:
        offered: dict[str, Any] = {}
        if "rng" in self.wants:
            offered["rng"] = rng
        if "level" in self.wants:
            offered["level"] = self.level
        if "folds" in self.wants:
            offered["folds"] = labels_once(block, self.folds)[i] + 1
        if "truth" in self.wants and block.setup.knows_slopes:
            offered["truth"] = _truth(block, i)
        return offered


def _truth(block: Block, i: int) -> Named:
    """In the columns that the estimator sees."""
    oracle, columns = block.oracle, block.columns
    assert oracle.coef is not None and oracle.sigma is not None
    coef = oracle.coef[i]

    def covariance() -> Array | None:
        whole = oracle.covariance() if oracle.covariance else None
        return whole[np.ix_(columns, columns)] if columns and whole is not None else whole

    seen = np.append(coef[0], coef[1:][list(columns)]) if columns else coef
    return truth_of(seen, oracle.sigma[i], covariance)


def _blank(rows: int, p: int) -> Record:
    return Record.of({COEF: np.full((rows, p + 1), np.nan)})


def each_sample(block: Block, fit: Callable[[int], Estimate], rows: int = 1) -> list[Estimate]:
    """Fit each sample. An exception, or the first warning, goes into that sample's `rows`."""
    estimates = []
    every = np.ones(rows, bool)
    with lent_generators(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for i in range(len(block)):
            try:
                found = fit(i)
            except (Exception, SystemExit) as error:
                if block.strict or isinstance(error, RunError):
                    raise
                if blames_machine(error):
                    raise RunError(describe(error)) from error
                found = Estimate(_blank(rows, block.setup.p))
                found.record.flag(every, Status.ERROR, describe(error))
            else:
                if caught:
                    message = describe(caught[0].message)  # type: ignore[arg-type]
                    found.record.flag(every, Status.WARNING, message)
            caught.clear()
            estimates.append(found)
    return estimates


def joined(estimates: Sequence[Estimate]) -> Estimate:
    """Their records, one after another, with their predictors."""
    predictors, first = {}, 0
    for one in estimates:
        for row, predict in (one.predictors or {}).items():
            predictors[first + row] = predict
        first += len(one.record)
    return Estimate(stack([one.record for one in estimates]), predictors=predictors)
