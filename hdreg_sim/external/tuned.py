"""A user's estimator under our tuning rules."""

import math
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from hdreg_sim.errors import InputError, WrongForm
from hdreg_sim.external.calling import Caller, each_sample, joined
from hdreg_sim.external.code import Locate
from hdreg_sim.external.estimator import OwnCode
from hdreg_sim.external.own_path import OwnPath
from hdreg_sim.external.returned import is_taken
from hdreg_sim.external.targets import OUR_KEYS, with_code
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.fields import DF
from hdreg_sim.fitting.grid import Grid, Parameter, common
from hdreg_sim.fitting.record import Averaged, Field
from hdreg_sim.fitting.rules import RULES
from hdreg_sim.fitting.search import Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.fitting.tuned import Tuned
from hdreg_sim.settings import as_list, spelt

POINT = Parameter("point of the grid", averaged=Averaged.NEVER)  # its place, from 0
MAX_POINTS = 100_000


def _lists(tune_over: Any, settings: Mapping[str, Any]) -> dict[str, list[Any]]:
    if not (isinstance(tune_over, Mapping) and tune_over):
        raise InputError("tune_over: must give lists of values by argument, as {cut: [2, 1, 0]}")
    lists = {str(name): as_list(values) for name, values in tune_over.items()}
    for name, values in lists.items():
        if not values:
            raise InputError(f"tune_over.{name}: has no values")
        if name in settings:
            raise InputError(f"'{name}' is both set and under tune_over; remove one")
    if math.prod(map(len, lists.values())) > MAX_POINTS:
        raise InputError(f"tune_over: has more than the limit of {MAX_POINTS:,} combinations")
    return lists


def _recorded(name: str, values: list[Any]) -> tuple[Parameter, list[float]]:
    """How an argument is recorded: its values if they are numbers, or else their positions."""
    if all(isinstance(value, Real) for value in values):
        return Parameter(f"tuned_{name}" if is_taken(name) else name), values
    return Parameter(f"{name}_position"), list(range(1, len(values) + 1))


class TunedPlugIn(OwnCode, Tuned):
    """Your own code, tuned over the values in `tune_over`. The first argument is the path's."""

    tune_over: dict[str, list[Any]]
    whole_path: bool = False

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        lists = _lists(settings["tune_over"], settings)
        rule = RULES.get(spelt(settings.get("tune")))
        ours = [*OUR_KEYS, "tune_over", "whole_path", "tune", "folds"]
        ours += rule.settings if rule else ()
        found = with_code({**settings, "tune_over": lists}, ours, locate, varied=lists)
        plugin = cls.built(found)
        if not isinstance(plugin.code.load(), partial):
            if plugin.whole_path:
                raise InputError("whole_path needs a function, which gets all the values at once")
            if plugin.rule.needs_df:
                raise InputError(
                    f"tune '{plugin.rule.name}' needs a function that returns 'df'; use 'cv'"
                )
        return plugin

    @property
    def folds_key(self) -> str:
        return "folds"

    @property
    def about(self) -> str:
        return f"{super().about} {self.about_tuning}".strip()

    @property
    def _lengths(self) -> list[int]:
        return [len(values) for values in self.tune_over.values()]

    @property
    def branches(self) -> int:
        return math.prod(self._lengths[1:])

    @property
    def fixed(self) -> bool:
        return math.prod(self._lengths) == 1

    @property
    def rows_per_fit(self) -> int:
        return math.prod(self._lengths) if self.keeps_path else 1

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if "folds" in self.caller().wants:
            idle.pop("folds", None)
        return idle

    def decided_by(self) -> dict[str, Any]:
        return {**super().decided_by(), "the order of tune_over": list(self.tune_over)}

    def numbers_per_path(self, setup: Setup) -> int:
        return math.prod(self._lengths) * setup.numbers_a_point

    def _places(self, points: Any) -> tuple[Any, ...]:
        """For each argument, where its values at these points are in its list."""
        return np.unravel_index(points, self._lengths, order="F")  # the first moves fastest

    def grid(self, block: Block) -> Grid:
        points = np.arange(math.prod(self._lengths))
        values = {}
        for (name, listed), places in zip(self.tune_over.items(), self._places(points)):
            parameter, numbers = _recorded(name, listed)
            values[parameter] = common(np.array(numbers, float)[places], len(block))
        return Grid({**values, POINT: common(points, len(block))}, self.branches)

    def _values(self, point: int) -> dict[str, Any]:
        places = zip(self.tune_over.items(), self._places(point))
        return {name: listed[place] for (name, listed), place in places}

    def _along(self, caller: Caller, sample: Block, points: list[int]) -> Estimate:
        """One sample's fits at these points."""
        if not self.whole_path:
            return joined([caller.fit(sample, 0, self._values(point)) for point in points])
        name, listed = next(iter(self.tune_over.items()))
        width = len(listed)
        starts = sorted({point - point % width for point in points})
        branches = [
            caller.fit(sample, 0, self._values(start) | {name: listed}, width) for start in starts
        ]
        whole = joined(branches)
        if len(points) == len(whole.record):
            return whole
        return Estimate(whole.record.take(np.array(points) - starts[0]))  # a point that is held

    def trace(self, split: Split, grid: Grid) -> OwnPath:
        caller = split.block.once("caller", self.caller)
        points = grid[POINT][0].tolist()
        fits = [self._along(caller, rows, points) for rows in split.blocks()]
        for values in (one.record.values for one in fits):
            for own in [
                own for own in grid.values if own in values
            ]:  # that name is the chosen value's
                values[Field(f"{own.name}_returned", averaged=Averaged.ALWAYS)] = values.pop(own)
        return OwnPath(split, fits)

    def choose(self, search: Search) -> Estimate:
        assert isinstance(search.path, OwnPath)
        if self.rule.needs_df and search.grid.points > 1 and DF not in search.path.items[0].record:
            raise WrongForm(f"tune '{self.rule.name}' needs it to return 'df'; or use 'cv'")
        estimate = super().choose(search)
        if estimate.scores and not np.isfinite(estimate.scores.value[0, estimate.index]):
            raise WrongForm(
                f"tune '{self.rule.name}' found no fit that it could score; is there no 'coef'?"
            )
        return estimate

    def _estimate_one(self, sample: Block, held: Grid | None) -> Estimate:
        with np.errstate(all="ignore"):
            estimate = super().estimate(sample, held)
        assert estimate.search and isinstance(estimate.search.path, OwnPath)
        fits = estimate.search.path.items[0]
        if DF not in fits.record:
            del estimate.record.values[DF]
        estimate.predictors = fits.predictors
        if fits.predictors and estimate.index is not None:
            point = int(estimate.index[0])
            estimate.predictors = {0: fits.predictors[point]} if point in fits.predictors else {}
        return estimate

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        """One sample at a time, so that an exception in any fold is charged to its replicate."""
        caller = self.caller()

        def fit(i: int) -> Estimate:
            sample = block.take(np.array([i]))
            sample.once("caller", lambda: caller)
            found = self._estimate_one(sample, held.take(np.array([i])) if held else None)
            if len(block) > 1:  # its models at the other points can be large
                found.search = None
            return found

        estimates = each_sample(block, fit, self.rows_per_fit)
        if len(block) == 1:
            return estimates[0]
        whole = joined(estimates)
        points = [int(one.chosen[POINT][0, 0]) if one.chosen else 0 for one in estimates]
        whole.chosen = self.grid(block).at(np.array(points))
        return whole
