"""Declarative Monte Carlo studies of high-dimensional linear regression."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from hdreg_sim.errors import InputError, RunError
from hdreg_sim.version import VERSION as __version__

# Imported on first use, so that `--help` and worker processes load only what they need.
_HOMES = {
    "run": "api.studies",
    "load": "api.studies",
    "replay": "api.replay",
    "fit": "api.models",
    "compare": "api.real_data",
    "linear_model": "api.models",
    "principal_components": "api.models",
    "components": "api.models",
    "prostate": "api.models",
}
if find_spec("sklearn"):  # `import *` must work without that extra
    _HOMES["Regressor"] = "api.regressor"
__all__ = ["InputError", "RunError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "Regressor" and name not in _HOMES:
        raise ImportError("hdreg_sim.Regressor needs the extra: pip install scikit-learn")
    if name not in _HOMES:
        raise AttributeError(f"module 'hdreg_sim' has no attribute '{name}'")
    return getattr(import_module(f"hdreg_sim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
