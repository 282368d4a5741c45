"""The one place that speaks to numba: compiling a function, and keeping it in numba's cache."""

import os
import re
import signal
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from pickle import UnpicklingError
from types import FunctionType, ModuleType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# These two let sums vectorise. The other fast-math flags assume that infinities never occur.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "nogil": True}
_BROKEN_CACHE = (EOFError, OSError, UnpicklingError)

_lock = threading.RLock()
_unregistered: list[tuple[Callable[..., Any], dict[str, bool]]] = []


def subroutine(source: F) -> F:
    """Let kernels call `source`. It remains an ordinary function."""
    _unregistered.append((source, {}))
    return source


def inline(source: F) -> F:
    """Like `subroutine`, but copied into each caller, and so specialised for constant arguments."""
    _unregistered.append((source, {"forceinline": True}))
    return source


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the block ends, since a half-imported numba stays broken."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    received = []
    handler = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)


@cache
def _numba() -> ModuleType:
    with _uninterrupted():
        import numba.extending

    module: ModuleType = numba
    return module


def is_disabled() -> bool:
    """Return whether numba has been told not to compile, as by `NUMBA_DISABLE_JIT`."""
    return bool(_numba().config.DISABLE_JIT)


@cache
def _start() -> None:
    """Make numba import the rest of itself, as it does before it compiles or loads anything."""
    with _uninterrupted():
        _numba().njit("void()")(lambda: None)


class Compiled(Generic[P, R]):
    """A function that is compiled, or loaded from the cache, when it is first called.

    Making one does not import numba.
    """

    def __init__(self, source: Callable[P, R]) -> None:
        self._source = source
        self.is_loaded = False

    @cached_property
    def _dispatcher(self) -> Any:
        numba = _numba()
        # numba checks only a kernel's own file, and would reuse code whose subroutines changed.
        key = (_fingerprint(self._source), numba.config.BOUNDSCHECK)
        self._source.__qualname__ = f"{self._source.__name__}_{_checksum(key):08x}"
        try:
            return numba.njit(cache=True, **_OPTIONS)(self._source)
        except RuntimeError:  # No folder can hold the cache, as on a read-only system.
            return numba.njit(**_OPTIONS)(self._source)

    @cached_property
    def _receipt(self) -> Path | None:
        """A file that says that the cache holds this code, which numba cannot be asked.

        Importing numba takes longer than many jobs, so that is left for a read-only install.
        """
        file = Path(self._source.__code__.co_filename)
        if not file.is_file():
            return None
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            folder = Path(chosen, "pgm")
        elif os.access(file.parent, os.W_OK):
            folder = file.parent / "__pycache__"
        elif is_disabled() or not (folder := self._dispatcher.stats.cache_path):
            return None
        key = (_fingerprint(self._source), file, int(file.stat().st_mtime), _toolchain())
        return Path(folder, f"{self._source.__name__}_{_checksum(key):08x}.done")

    @cached_property
    def is_cached(self) -> bool:
        """Whether an earlier process compiled this code."""
        return self._receipt is not None and self._receipt.exists()

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if not self.is_loaded:
            _register()
        try:
            result: R = self._dispatcher(*args, **kwargs)
        except _BROKEN_CACHE:
            result = self._recover(*args, **kwargs)
        if not self.is_loaded:
            self.is_loaded = True
            if self._receipt is not None and not self.is_cached:
                with suppress(OSError):
                    self._receipt.parent.mkdir(exist_ok=True)
                    self._receipt.touch()
        return result

    def _recover(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Replace a damaged cache, or do without one that cannot be written.

        A kernel touches no files, so it had not begun to run when the error was raised.
        """
        try:
            self._dispatcher.recompile()
            result: R = self._dispatcher(*args, **kwargs)
        except _BROKEN_CACHE:
            self._receipt = None
            self._dispatcher = _numba().njit(**_OPTIONS)(self._source)
            result = self._dispatcher(*args, **kwargs)
        return result


def _register() -> None:
    """Tell numba of the subroutines that have been defined since it was last told."""
    with _lock, _uninterrupted():
        _start()
        while _unregistered:
            function, options = _unregistered.pop()
            _numba().extending.register_jitable(**_OPTIONS, **options)(function)


@cache
def _toolchain() -> tuple[object, ...]:
    """Return what tells one compiler from another, without importing it."""
    spec = find_spec("numba")
    installed = spec and spec.origin and int(Path(spec.origin).stat().st_mtime)
    return sys.implementation.cache_tag, installed, os.environ.get("NUMBA_BOUNDSCHECK")


def _checksum(parts: object) -> int:
    return zlib.crc32(
        re.sub(r' at 0x\w+, file ".*?", line \d+| at 0x\w+', "", repr(parts)).encode()
    )


@cache
def _fingerprint(function: Any) -> int:
    """Return a checksum of the code and constants that `function` uses, however indirectly."""
    code = function.__code__
    parts: list[Any] = [code.co_code, code.co_consts, code.co_names]
    for value in map(function.__globals__.get, code.co_names):
        if isinstance(value, FunctionType) and value is not function:
            parts.append(_fingerprint(value))
        elif isinstance(value, int | float | tuple | np.generic):
            parts.append(value)
    fields = [getattr(kind, "_fields", None) for kind in function.__annotations__.values()]
    return _checksum([parts, fields])
