"""The designs, slopes and noises by name."""

from typing import Any

from hdreg_sim.dgp import coefficients, design, given_rows, noise, normal, spectrum, treatment
from hdreg_sim.settings import Kinds

DESIGNS: dict[str, type[design.Design]] = {
    "gaussian": normal.Gaussian,
    "uniform": design.Uniform,
    "near_copy": normal.NearCopy,
    "ar1": normal.AR1,
    "equicorrelated": normal.Equicorrelated,
    "blocks": normal.Blocks,
    "factors": normal.Factors,
    "covariance": normal.Covariance,
    "spectrum": spectrum.Spectrum,
    "t": normal.Student,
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
    "power": coefficients.Power,
    "normal": coefficients.Normal,
    "uniform": coefficients.Uniform,
    "laplace": coefficients.Laplace,
    "fitted": coefficients.Fitted,
}
NOISES: dict[str, type[noise.Noise]] = {
    "gaussian": noise.NormalNoise,
    "t": noise.StudentNoise,
    "laplace": noise.Laplace,
    "skewed": noise.Skewed,
    "contaminated": noise.Contaminated,
    "heteroscedastic": noise.Heteroscedastic,
    "ar1": noise.Autocorrelated,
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
    "design": Kinds("design", DESIGNS, default="gaussian"),
    "beta": Kinds("kind of slopes", SLOPES, shorthand=_slopes_in_short),
    "noise": Kinds("noise", NOISES, default="gaussian"),
}
