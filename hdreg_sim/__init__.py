"""Declarative Monte Carlo studies of high-dimensional linear regression."""

from importlib import import_module
from typing import Any

from hdreg_sim.errors import InputError, RunError
from hdreg_sim.version import VERSION as __version__

# Imported on first use, so that `--help` and worker processes load only what they need.
_HOMES = {
    "run": "api.studies",
    "load": "api.studies",
    "replay": "api.studies",
    "fit": "api.fits",
    "compare": "api.real_data",
    "linear_model": "api.fits",
    "principal_components": "api.fits",
    "components": "api.fits",
    "prostate": "api.fits",
    "Regressor": "api.regressor",
}
__all__ = ["InputError", "RunError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hdreg_sim' has no attribute '{name}'")
    return getattr(import_module(f"hdreg_sim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
