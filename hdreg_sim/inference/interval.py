"""What the procedures that give an interval share, and the one that gives none."""

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator, Procedure
from hdreg_sim.fitting.fields import CENTRE, LOWER, P_VALUE, SE, SE_DF, UPPER
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.setup import Setup


class Interval(Procedure):
    """It takes the place of any interval that the estimator has itself."""

    kind: str

    replaces_own = True
    gives_one = True
    gives_p_values = True

    def check(self, estimator: Estimator, setup: Setup) -> None:
        if estimator.keeps_path:
            raise InputError("an interval needs one fit, and 'tune: path' keeps many")

    def why_none(self, estimator: Estimator, setup: Setup) -> str:
        return ""

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        raise NotImplementedError

    def apply(self, estimator: Estimator, block: Block, estimate: Estimate) -> None:
        record = estimate.record
        for replaced in (SE, SE_DF, CENTRE, LOWER, UPPER, P_VALUE):
            record.values.pop(replaced, None)
        for field, values in self.fields(estimator, block, estimate).items():
            record[field] = values


class AfterSelection(Interval):
    """An interval on the columns that the estimator selects."""

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        if not estimator.leaves_columns_out:
            raise InputError(
                f"interval '{self.kind}' needs a method that selects; {estimator.method} does not"
            )


class NoInterval(Interval):
    """No interval."""

    gives_one = False
    gives_p_values = False

    def check(self, estimator: Estimator, setup: Setup) -> None:
        pass

    def idle(self) -> dict[str, str]:
        return {"level": "without an interval"}

    def why_none(self, estimator: Estimator, setup: Setup) -> str:
        return "no interval was asked for"

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        return {}
