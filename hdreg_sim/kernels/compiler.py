"""How kernels are compiled and cached: on first use, once, whatever the number of workers."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable
from numpy.typing import NDArray

from hdreg_sim.version import source_digest

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
EPS = float(np.finfo(np.float64).eps)


def _cache_folder() -> Path | None:
    """The first folder that is writable and ours: the cache holds code that gets run.

    It is named by the kernels' source, since numba misses a change to a callee in another file.
    """
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    places: list[Callable[[], Path]] = [
        lambda: Path(numba.config.CACHE_DIR or home) / "hdreg_sim",
        lambda: Path(tempfile.gettempdir()) / f"hdreg_sim-{user}",
    ]
    for place in places:
        with suppress(OSError):
            root = place()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if root.lstat().st_uid == user:
                folder = root / source_digest("kernels/*.py")
                folder.mkdir(exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


_FOLDER = _cache_folder()


class _Compiling(event.Listener):
    """Announces a kernel, and spares its helpers most optimisation: they get it with the kernel."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher
        self.levels: list[Any] = []

    def on_start(self, happened: Any) -> None:
        self.levels.append(numba.config.OPT)
        function = happened.data["dispatcher"].py_func
        if happened.data["dispatcher"] is self.dispatcher:
            name = function.__name__.replace("_", " ")
            print(f"Compiling {name} (first use only) ...", file=sys.stderr)
        elif function.__module__.startswith(__package__):
            numba.config.OPT = type(numba.config.OPT)(1)

    def on_end(self, happened: Any) -> None:
        numba.config.OPT = self.levels.pop()


def kernel(function: Function) -> Function:
    """An entry point from Python. Its arrays must be C-contiguous and writable."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if _FOLDER is None:
        return cast(Function, dispatcher)
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_FOLDER)
    dispatcher.enable_caching()
    numba.config.CACHE_DIR = usual
    load_or_compile = dispatcher.compile

    def in_turn(signature: Any) -> Any:
        # Other workers wait here, then find the result in the cache.
        lock = FileLock(_FOLDER / f"{function.__name__}.lock")
        listener = event.install_listener("numba:compile", _Compiling(dispatcher))
        with lock, global_compiler_lock, listener:
            return load_or_compile(signature)

    dispatcher.compile = in_turn
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Called by kernels only. It cannot allocate, and so pays for no reference counts."""
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, register_jitable(**options)(function))
