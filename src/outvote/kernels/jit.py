"""How kernels are compiled: serial, free of the GIL, cached on disk, and announced on first use."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])
Helper = Callable[..., Any]  # inside kernels, numbers of any width convert freely

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (outvote[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write the cache: compile in every process
        compiled._cache = _SourcesCache(function)
    return cast(Function, compiled)


def read_only(values: np.ndarray) -> np.ndarray:
    """Contiguous float64, without a copy. numba would compile once more for a writable array."""
    view = np.ascontiguousarray(values, float).view()
    view.setflags(write=False)
    return view


class _SourcesCache(FunctionCache):
    """numba watches a kernel's own file. This watches every file that helpers can come from."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _digest_with_imports(Path(function.__code__.co_filename))
        self._cache_file = IndexDataCacheFile(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import all of its compiler. Compiled code needs only the runtime."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _digest_with_imports(path: Path) -> str:
    """Of a module's source, and of all in this package that it imports, directly or not."""
    digests, waiting = {}, [path]
    while waiting:
        if (own := waiting.pop()) not in digests:
            digests[own], imported = _read_module(own)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


@cache
def _read_module(path: Path) -> tuple[bytes, list[Path]]:
    source = path.read_bytes()
    stems = [_ROOT.joinpath(*name.decode().split(".")) for name in _IMPORT.findall(source)]
    files = [stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems]
    return hashlib.sha256(source).digest(), files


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
