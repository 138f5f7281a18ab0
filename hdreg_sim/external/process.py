"""Building the plug-ins among a study's `dgp` settings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from hdreg_sim.dgp.process import MAX_ENTRIES, Process, ProcessSettings
from hdreg_sim.errors import InputError
from hdreg_sim.external.code import Locate
from hdreg_sim.external.generator import Generated, generated_parts
from hdreg_sim.external.parts import DeclaredDesign, OwnDesign, OwnNoise, OwnPart, OwnSlopes
from hdreg_sim.external.targets import is_plug_in, with_code
from hdreg_sim.settings import Count, parse

OWN_PARTS: dict[str, type[OwnPart]] = {"design": OwnDesign, "beta": OwnSlopes, "noise": OwnNoise}


def _generator(settings: Mapping[str, Any], locate: Locate) -> dict[str, Any]:
    if "n" not in settings:
        raise InputError("a generator needs 'n'")
    n = parse(TypeAdapter(Count).validate_python, settings["n"], "n")
    if n > MAX_ENTRIES:
        raise InputError(f"n is more than the limit of {MAX_ENTRIES:,}")
    return generated_parts(with_code(settings, ("n",), locate)["code"], n)


def with_own_parts(dgp: Any, locate: Locate) -> Any:
    """The settings under `dgp`, with any plug-in among them built."""
    if is_plug_in(dgp):
        return parse(partial(_generator, locate=locate), dgp, "dgp")
    if not isinstance(dgp, Mapping):
        return dgp
    built = dict(dgp)
    for key, kind in OWN_PARTS.items():
        if is_plug_in(dgp.get(key)):
            if kind is OwnDesign and "moments" in dgp[key]:
                kind = DeclaredDesign
            built[key] = parse(partial(kind.of, locate=locate), dgp[key], f"dgp.{key}")
            built[key].code.check_rng_first()
    return built


def process_of(settings: ProcessSettings, seed: int, common: bool) -> Process:
    return (Generated if settings.design.whole else Process)(settings, seed, common)
