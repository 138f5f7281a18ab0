"""What every estimator has: its columns, its interval, and the record of its fits."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.path import Grid
from hdreg_sim.estimators.tuning import Search
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.settings import Probability, Settings, Several, named

# One array for each stored column, with a row for each fit. docs/long-runs.md lists them.
Fits = dict[str, Array]
OK, WARNING, ERROR, NOT_FINITE, UNFINISHED = range(5)
STATUSES = ("ok", "warning", "error", "not_finite", "unfinished")

INTERVALS = {
    "least_squares": "The full model's least-squares t interval, whichever method gave the point.",
    "bootstrap_basic": "Residual bootstrap, basic (reflected) limits.",
    "bootstrap_percentile": "Residual bootstrap, percentile limits.",
    "bootstrap_notes": (
        "Saavedra's section 2.1.5: basic limits from raw residuals. It under-covers."
    ),
    "credible": "Ridge only. The posterior interval under the normal prior that lam stands for.",
    "naive_t": "The t interval of the selected model, as if it had been fixed. It under-covers.",
    "none": "No interval.",
}


class Interval(Settings):
    kind: Annotated[str, BeforeValidator(lambda name: named("interval", name, INTERVALS))] = (
        "least_squares"
    )
    level: Probability = 0.95
    resamples: int = Field(999, ge=19, le=10**6)
    retune: bool = False
    residuals: Literal["corrected", "raw"] = "corrected"


def _interval(data: Any) -> Any:
    return {"kind": data or "none"} if data is None or isinstance(data, str | bool) else data


@dataclass
class Estimate:
    """Fits, with what a bootstrap or a report needs to know of their tuning."""

    fits: Fits
    chosen: Grid | None = None
    search: Search | None = None
    models: list[Any] | None = None  # of a plug-in


class Estimator(Settings):
    method: str
    standardize: bool = True
    intercept: bool = True
    columns: Several[int | str] | None = None
    interval: Annotated[Interval, BeforeValidator(_interval)] = Field(default_factory=Interval)

    selects: ClassVar[bool] = False  # sets slopes to exactly zero
    leads: ClassVar[bool] = False  # fitted first, since others can then reuse its work

    @property
    def keeps_path(self) -> bool:
        return False

    @property
    def steady(self) -> bool:
        """Whether the time of a fit can be foreseen from n and p."""
        return not self.interval.kind.startswith("bootstrap")

    def paths_per_fit(self, n: int) -> float:
        """A rough cost, for sizing blocks."""
        return 1.0

    def seen(self, setup: Setup) -> tuple[int, ...]:
        """The positions of the columns that it is given."""
        return setup.find(self.columns) if self.columns else tuple(range(setup.p))

    def check(self, setup: Setup) -> None:
        """Refuse what cannot work on samples of this shape."""
        if self.columns:
            setup = setup.keep(setup.find(self.columns))
        if setup.n <= self.intercept:
            raise InputError("an intercept needs at least 2 rows")
        kind = self.interval.kind
        if kind == "naive_t" and not self.selects:
            raise InputError(
                f"interval 'naive_t' needs a method that selects; {self.method} does not"
            )
        if kind == "credible" and self.method != "ridge":
            raise InputError(
                "interval 'credible' is the posterior of ridge's prior; use it with ridge"
            )
        if self.keeps_path and kind not in ("least_squares", "none"):
            raise InputError("an interval needs one fit, and 'tune: path' keeps many")
        self.check_shape(setup)

    def check_shape(self, setup: Setup) -> None:
        pass

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        """Fit each sample. `held` fixes the tuning values instead of choosing them."""
        raise NotImplementedError

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array | None:
        """g with slopes = Z'U diag(g) U'z, if they are linear in y at the chosen tuning."""
        return None


def fail(fits: Fits, which: Array, status: int, message: str) -> None:
    if which.any():
        fits["status"][which] = status
        fits.setdefault("message", np.full(len(which), None))[which] = message
