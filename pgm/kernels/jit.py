"""Kernels: Python loops that numba compiles once there is enough work to repay it.

A small model must not wait for a compiler, so the same source also runs as plain Python::

    @kernel
    def _total(values: Floats) -> float: ...

    _total(work=len(values))(values)

A kernel may call functions marked `@subroutine`, `@loop` or `@inline`, but no other kernel.
"""

import os
import re
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, Generic, Literal, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
Mode = Literal["auto", "always", "never"]

PATIENCE = 150_000
"""Loop steps that a process runs as plain Python before it compiles: about a tenth of a second."""

unsigned = np.uint64
"""An index cast to this needs no test for a negative value, which lets its loop vectorise."""

# These two let sums vectorise. The other fast-math flags assume that infinities never occur.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "nogil": True}
_lock = threading.Lock()
_unregistered: list[tuple[Callable[..., Any], dict[str, bool]]] = []


class _Policy:
    """Decides when kernels start to run compiled.

    Importing numba is repaid once a process has lost its patience. Compiling takes far longer, so
    that is put off until the kernels of the same package have had as much work themselves.
    """

    def __init__(self, mode: str) -> None:
        self.patience = {"always": -1.0, "never": np.inf}.get(mode, PATIENCE)
        self.work: Counter[str] = Counter()
        self.total = 0


_policy = _Policy(os.environ.get("PGM_COMPILE", "auto"))


class Kernel(Generic[P, R]):
    """A function over arrays and numbers that can run compiled or uncompiled."""

    def __init__(self, source: Callable[P, R]) -> None:
        self._source, self._package = source, source.__module__.rpartition(".")[0]
        self._compiled: Callable[P, R] | None = None
        update_wrapper(self, source)

    def __call__(self, work: float) -> Callable[P, R]:
        """Return the function to call for a job of about `work` innermost loop steps."""
        policy = _policy
        if self._compiled is not None and policy.total > policy.patience:
            return self._compiled
        policy.total += int(work)
        policy.work[self._package] += int(work)
        if policy.total > policy.patience and (
            policy.work[self._package] > policy.patience or self._is_cheap_to_compile
        ):
            self._compiled = self._dispatcher
            return self._dispatcher  # type: ignore[no-any-return]
        return self._interpret

    def _interpret(self, *args: P.args, **kwargs: P.kwargs) -> R:
        # Compiled code takes log(0) and wraps integers in silence, and this must be its equal.
        with np.errstate(all="ignore"):
            return self._source(*args, **kwargs)

    @cached_property
    def _dispatcher(self) -> Any:
        import numba.extending

        with _lock:
            while _unregistered:
                function, options = _unregistered.pop()
                numba.extending.register_jitable(**_OPTIONS, **options)(function)
        # numba checks only a kernel's own file, and would reuse code whose subroutines changed.
        self._source.__qualname__ = f"{self._source.__name__}_{_fingerprint(self._source):08x}"
        try:
            return numba.njit(cache=True, **_OPTIONS)(self._source)
        except RuntimeError:  # No folder can hold the cache, as on a read-only system.
            return numba.njit(**_OPTIONS)(self._source)

    @cached_property
    def _is_cheap_to_compile(self) -> bool:
        """Whether an earlier process compiled it, or it is one of the short kernels all share."""
        folder = self._dispatcher.stats.cache_path
        name = f"{self._source.__module__.rpartition('.')[2]}.{self._source.__qualname__}-*.nbi"
        return self._package == __package__ or bool(folder and any(Path(folder).glob(name)))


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
    if function.__module__ == "pgm.kernels.vectors":
        parts.append(Path(__file__).with_name("vector_code.py").read_bytes())
    fields = [getattr(kind, "_fields", None) for kind in function.__annotations__.values()]
    return zlib.crc32(re.sub(r" at 0x\w+", "", repr([parts, fields])).encode())


def kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Mark a function as a kernel, which releases the GIL when compiled."""
    return Kernel(source)


def within_kernels(whole: Kernel[P, R]) -> Callable[P, R]:
    """Return a kernel's source as a subroutine, for another kernel to call."""
    return subroutine(whole._source)


def subroutine(source: F) -> F:
    """Let kernels call `source`. It remains an ordinary function."""
    _unregistered.append((source, {}))
    return source


def loop(source: F) -> F:
    """Like `subroutine`, but it counts no references, so can neither create nor return an array."""
    _unregistered.append((source, {"_nrt": False}))
    return source


def inline(source: F) -> F:
    """Like `loop`, but copied into each caller, and so specialised for any constant arguments."""
    _unregistered.append((source, {"forceinline": True, "_nrt": False}))
    return source


@contextmanager
def compilation(mode: Mode) -> Iterator[None]:
    """Within the block, compile kernels "always", "never", or when it pays ("auto")."""
    global _policy
    before, _policy = _policy, _Policy(mode)
    try:
        yield
    finally:
        _policy = before
