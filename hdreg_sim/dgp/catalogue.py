"""The designs, slopes and noises by name."""

from typing import Any

from hdreg_sim.dgp import coefficients, design, given_rows, noise, treatment
from hdreg_sim.settings import Kinds

DESIGNS: dict[str, type[design.Design]] = {
    "gaussian": design.Gaussian,
    "uniform": design.Uniform,
    "near_copy": design.NearCopy,
    "ar1": design.AR1,
    "equicorrelated": design.Equicorrelated,
    "blocks": design.Blocks,
    "factors": design.Factors,
    "covariance": design.Covariance,
    "t": design.Student,
    "treatment": treatment.Treatment,
    "matrix": given_rows.GivenMatrix,
    "one_way": given_rows.OneWay,
    "two_way": given_rows.TwoWay,
    "ancova": given_rows.Ancova,
    "data": given_rows.RealRows,
}
SLOPES: dict[str, type[coefficients.Slopes]] = {
    "list": coefficients.Listed,
    "constant": coefficients.Constant,
    "first": coefficients.First,
    "spread": coefficients.Spread,
    "linear": coefficients.Linear,
    "decay": coefficients.Decay,
    "normal": coefficients.Normal,
    "fitted": coefficients.Fitted,
}
NOISES: dict[str, type[noise.Noise]] = {
    "gaussian": noise.NormalNoise,
    "t": noise.StudentNoise,
    "laplace": noise.Laplace,
    "skewed": noise.Skewed,
    "contaminated": noise.Contaminated,
    "heteroscedastic": noise.Heteroscedastic,
    "residuals": noise.Residuals,
}


def _slopes_in_short(data: Any) -> dict[str, Any]:
    if isinstance(data, list | tuple):
        return {"kind": "list", "values": data}
    if isinstance(data, int | float):
        return {"kind": "constant", "value": data}
    return {"kind": data}


# By their keys under `dgp`.
PARTS: dict[str, Kinds[Any]] = {
    "design": Kinds("design", DESIGNS),
    "beta": Kinds("kind of slopes", SLOPES, shorthand=_slopes_in_short),
    "noise": Kinds("noise", NOISES, default="gaussian"),
}
