"""How kernels are compiled: on first use, once, whatever the number of workers.

This file, `cache` and `lanes` use parts of numba that are not public, so pyproject.toml admits
only the versions that were tested.
"""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from hdreg_sim.errors import RunError
from hdreg_sim.kernels.cache import KernelCache, cache_folder, numba_setting

Function = TypeVar("Function", bound=Callable[..., Any])
EPS = float(np.finfo(np.float64).eps)

_FOLDER = cache_folder()


class _Clock(threading.local):
    seconds = 0.0


_clock = _Clock()


def seconds_compiling() -> float:
    """The seconds that this thread has spent compiling or loading kernels, or waiting for that."""
    return _clock.seconds


class _Announcer(event.Listener):
    """Says when a kernel is compiled, and not just loaded."""

    def __init__(self, dispatcher: Any, name: str) -> None:
        self.dispatcher = dispatcher
        self.name = name

    def on_start(self, happened: Any) -> None:
        if happened.data["dispatcher"] is self.dispatcher:
            with suppress(OSError):  # a closed pipe is no reason not to compile
                print(f"Compiling {self.name} (first use only) ...", file=sys.stderr)

    def on_end(self, happened: Any) -> None:
        pass


class _HelperLibrary(JITCodeLibrary):
    """A helper is optimised and turned into machine code only as a part of each kernel.

    numba would also do both for the helper alone, and again for each helper that calls it.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # it keeps this copy for the callers
        for function in self.get_defined_functions():
            function.linkage = "available_externally"  # LLVM emits no code for these
        super()._finalize_specific()


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


def _one_line(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines()]
    telling = [line for line in lines if line and not line.startswith("Failed in nopython")]
    return ": ".join([type(error).__name__, *telling[:1]])


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    """It is compiled even under NUMBA_DISABLE_JIT, since Python has no pointers or lanes."""
    with global_compiler_lock, numba_setting("DISABLE_JIT", False):
        return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def kernel(function: Function) -> Function:
    """An entry point from Python. Its arrays must be C-contiguous and writable."""
    name = function.__name__.replace("_", " ").strip()
    dispatcher = _jit(function, nogil=True)
    cache = KernelCache(function, _FOLDER)
    load_or_compile = dispatcher.compile

    def in_turn(signature: Any) -> Any:
        started = time.perf_counter()
        try:
            with (
                cache.turn() as locked,  # other workers wait here, then find the result
                global_compiler_lock,
                numba_setting("DISABLE_JIT", False),
                event.install_listener("numba:compile", _Announcer(dispatcher, name)),
            ):
                dispatcher._cache = cache if locked else NullCache()
                return load_or_compile(signature)
        except Exception as error:
            raise RunError(
                f"numba {numba.__version__} could not compile {name} ({_one_line(error)})"
            ) from error
        finally:
            _clock.seconds += time.perf_counter() - started

    dispatcher.compile = in_turn
    return cast(Function, dispatcher)


def _for_kernels(function: Function, **options: bool) -> Function:
    """It is compiled once: not again for each kind of caller, or for each constant it is given."""
    dispatcher = _jit(function, no_cpython_wrapper=True, pipeline_class=_HelperCompiler, **options)
    template_for = dispatcher.get_call_template

    def without_constants(arguments: Any, keywords: Any) -> Any:
        return template_for(tuple(map(numba.types.unliteral, arguments)), keywords)

    dispatcher.get_call_template = without_constants
    return cast(Function, dispatcher)


def allocator(function: Function) -> Function:
    """Called by kernels only, to make their arrays."""
    return _for_kernels(function)


def helper(function: Function) -> Function:
    """Called by kernels only. It cannot allocate, and so pays for no reference counts."""
    return _for_kernels(function, _nrt=False)


def stage(function: Function) -> Function:
    """A helper that names one part of a long loop. It is inlined, so that calling it is free."""
    return _for_kernels(function, _nrt=False, forceinline=True)
