"""A user's function, or a scikit-learn regressor, as an estimator."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.external.calling import Caller, each_sample, joined
from hdreg_sim.external.code import Code, Locate
from hdreg_sim.external.targets import OUR_KEYS, with_code
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.rules import check_folds
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import FoldSetting, folds_for_rows
from hdreg_sim.settings import parse


class OwnCode(Estimator):
    """What plug-ins share, whether or not we tune them."""

    code: Code

    selects = True
    gives_interval = True

    @property
    def foreign(self) -> bool:
        return True

    @property
    def asks_truth(self) -> bool:
        return "truth" in self.caller().wants or super().asks_truth

    @classmethod
    def built(cls, settings: dict[str, Any]) -> Self:
        code, interval = settings["code"], settings["interval"]
        source = code.load()
        if not (isinstance(source, partial) or {"fit", "predict"} <= set(dir(source))):
            raise InputError(f"{code.target} is neither a function nor has fit() and predict()")
        level = code.arguments.get("level")  # its limits must be judged at the level that it used
        if isinstance(level, float) and 0 < level < 1 and not interval.replaces_own:
            if "level" in interval.written and interval.level != level:
                raise InputError("'level' and 'interval.level' differ; give one of them")
            settings = {**settings, "interval": interval.model_copy(update={"level": level})}
        return cls.model_validate({"method": "plug-in", **settings})

    @property
    def about(self) -> str:
        return "The study's own code."

    @property
    def folds_key(self) -> str:
        """The setting that gives the folds that it may ask for."""
        raise NotImplementedError

    def caller(self) -> Caller:
        return Caller(self.code, self.interval.level, getattr(self, self.folds_key), self.screen)

    def decided_by(self) -> dict[str, Any]:
        return super().decided_by() | self.code.watched

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        caller = self.caller()
        if "folds" in caller.wants:
            parse(partial(check_folds, setup), getattr(self, self.folds_key), self.folds_key)
        if "truth" in caller.wants and caller.wants["truth"].required and not setup.knows_slopes:
            raise InputError(f"{self.code.target} asks for 'truth', which only a simulation has")


class PlugIn(OwnCode):
    """Your own code, named by `_target_`: a regressor, a pipeline, or a function of (X, y)."""

    study_folds: FoldSetting = 10

    @classmethod
    def of(cls, settings: Mapping[str, Any], locate: Locate) -> Self:
        return cls.built(with_code(settings, (*OUR_KEYS, "study_folds"), locate))

    @property
    def folds_key(self) -> str:
        return "study_folds"

    def idle(self) -> dict[str, str]:
        if "study_folds" in self.written and "folds" not in self.caller().wants:
            return {"study_folds": "unless the function has an open argument `folds`"}
        return {}

    def for_rows(self, rows: Array, setup: Setup) -> Estimator:
        folds = folds_for_rows(self.study_folds, rows, setup)
        return super().for_rows(rows, setup).model_copy(update={"study_folds": folds})

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        caller = self.caller()
        return joined(each_sample(block, lambda i: caller.fit(block, i, {})))
