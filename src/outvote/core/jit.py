"""How kernels are compiled: serial, free of the GIL, cached on disk, and announced on first use.

numba keys its cache on the kernel's own file. After editing a helper that kernels in other files
call, run `make clean`.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
Helper = Callable[..., Any]  # inside kernels, numbers of any width convert freely

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # nowhere to write the cache: compile in every process
        return cast(Function, numba.njit(**_OPTIONS)(function))


def helper(function: Helper) -> Helper:
    """Compile a function that only kernels call. It is cached as a part of them."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Helper) -> Helper:
    """A helper that dissolves into its caller, so that its vectors stay in registers."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)


def reordering(function: Helper) -> Helper:
    """A helper whose sums may be reordered, so that its plain loops become vector code."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "fastmath": {"reassoc", "contract", "nsz"}}
    return numba.njit(**options)(function)


class _CompileNotice(event.Listener):
    """Says once why the first run pauses. numba sends this event only when its cache misses."""

    shown = False

    def on_start(self, compiling: event.Event) -> None:
        module = compiling.data["dispatcher"].py_func.__module__
        if not self.shown and module and module.startswith("outvote."):
            self.shown = True
            print("outvote: compiling for this processor (first run only)...", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
