"""Telling a plug-in's settings from ours, and its language from its `_target_`."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from hdreg_sim.dgp.coefficients import ARRANGING
from hdreg_sim.errors import InputError
from hdreg_sim.external.code import Code, Locate
from hdreg_sim.external.r_code import RCode

TARGET = "_target_"
OUR_KEYS = ("columns", "screen", "adjust", "interval", "benchmark")  # of an estimator
OF_ANY_TARGET = {*OUR_KEYS, *ARRANGING, "name"}
OF_TUNING = {"tune_over", "whole_path", "tune", "folds", "holdout", "validation_rows", "sigma"}


def is_plug_in(settings: Any) -> bool:
    return isinstance(settings, Mapping) and TARGET in settings


def code_of(target: Any, arguments: Mapping[str, Any], varied: Any = None) -> Code:
    file, separator, _ = str(target).rpartition("::")
    is_r = file.lower().endswith(".r")
    if not is_r and (separator or str(target).endswith((".R", ".py"))):
        raise InputError(f"{TARGET}: write module.function or file.R::function, not '{target}'")
    settings = {"target": target, "arguments": arguments, "varied": varied or {}}
    return (RCode if is_r else Code).model_validate(settings)


def with_code(
    settings: Mapping[str, Any], ours: Container[str], locate: Locate, varied: Any = None
) -> dict[str, Any]:
    """Keep our keys, and move the target and its arguments under `code`."""
    arguments = {k: v for k, v in settings.items() if k not in ours and k != TARGET}
    kept = {k: v for k, v in settings.items() if k in ours}
    return {**kept, "code": locate(code_of(settings[TARGET], arguments, varied))}


def carried_over(settings: Mapping[str, Any], target: str, folder: Path) -> set[str]:
    """The keys of one plug-in that another takes over: ours, and the arguments that it has too."""
    code = code_of(target, {})
    kept = code.takes(settings.keys() - {TARGET}, folder) | (settings.keys() & OF_ANY_TARGET)
    varied = settings.get("tune_over")
    if isinstance(varied, Mapping) and code.takes(varied, folder) == varied.keys():
        return kept | (settings.keys() & OF_TUNING)
    return kept - {"tune_over"}
