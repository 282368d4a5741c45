"""Kernels, and the policy that compiles them only when it pays.

A process compiles a kernel once the time that it has spent without it, or is about to, exceeds the
time that compiling takes. It loads one from the cache by the same reckoning. No script is then
more than about twice as slow as the better of never compiling and compiling at once.

An algorithm that is written over NumPy has an `Accelerator`, which chooses between its two tiers::

    @kernel(compile_seconds=2)
    def _recursion(...): ...

    VITERBI = Accelerator("Viterbi", _recursion, _backtrack)
    path = VITERBI.choose(viterbi, compiled_viterbi, seconds=4e-6 * steps)(...)

There `compiled_viterbi` calls `_recursion.compiled(...)`. A loop that has no NumPy form is its own
first tier, and is given its work in loop steps: `_total(len(values))(values)`.

A kernel may call functions marked `@subroutine` or `@inline`, but no other kernel.
"""

import math
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, update_wrapper
from time import perf_counter
from typing import Any, Generic, Literal, ParamSpec, TypeVar, overload

import numpy as np

from pgm.errors import ModelError
from pgm.kernels.compiler import Compiled, inline, is_disabled, subroutine

__all__ = [
    "Accelerator",
    "compilation",
    "inline",
    "kernel",
    "subroutine",
    "unsigned",
    "within_kernels",
]

P = ParamSpec("P")
R = TypeVar("R")
Mode = Literal["auto", "always", "never"]

START_SECONDS = 0.5
"""Importing numba and starting it, which a process does once (benchmark `compile`)."""
LOAD_SHARE = 0.02
"""Loading a kernel from the cache, as a share of the time to compile it (benchmark `compile`)."""
STEP_SECONDS = 5e-7
"""One step of a kernel's innermost loop, as plain Python (benchmark `compile`)."""

unsigned = np.uint64
"""An index cast to this needs no test for a negative value, which lets its loop vectorise."""


class _Ledger:
    """The time that a process has spent without each accelerator, and the kernels now in use."""

    def __init__(self, mode: str) -> None:
        self.mode = mode.strip().lower() or "auto"
        self.spent: defaultdict[Accelerator, float] = defaultdict(float)
        self.total = 0.0
        self.in_use: set[Accelerator | Kernel[Any, Any]] = set()


_ledger = _Ledger(os.environ.get("PGM_COMPILE", "auto"))


class Accelerator:
    """The kernels that one kind of job needs. `name` says what they are for, in a user's words."""

    def __init__(self, name: str, *kernels: "Kernel[Any, Any]") -> None:
        self.name = name
        self.kernels = kernels

    def choose(
        self, plain: Callable[P, R], compiled: Callable[P, R], seconds: float
    ) -> Callable[P, R]:
        """Return the tier to call, for a job that would take `plain` about so many `seconds`."""
        if self.pays(seconds):
            return compiled

        def timed(*args: P.args, **kwargs: P.kwargs) -> R:
            with self.doing_without():
                return plain(*args, **kwargs)

        return timed

    def pays(self, seconds: float) -> bool:
        """Return whether to use the kernels from now on, when a job of `seconds` is at hand."""
        if self in _ledger.in_use:
            return True
        if not self._is_worth(seconds) or is_disabled():
            return False
        if self._compile_seconds():
            _announce(self.name, self._compile_seconds())
        _ledger.in_use.update([self, *self.kernels])
        return True

    @contextmanager
    def doing_without(self) -> Iterator[None]:
        """Count the block's time as spent for want of these kernels."""
        start = perf_counter()
        try:
            yield
        finally:
            seconds = perf_counter() - start
            _ledger.spent[self] += seconds
            _ledger.total += seconds

    def _is_worth(self, seconds: float) -> bool:
        if _ledger.mode != "auto":
            if _ledger.mode not in ("always", "never"):
                raise ModelError(
                    f'PGM_COMPILE is "auto", "always" or "never", not {_ledger.mode!r}.'
                )
            return _ledger.mode == "always"
        at_stake = _ledger.spent[self] + seconds
        wanting = sum(each.compile_seconds for each in self.kernels if each not in _ledger.in_use)
        loading = LOAD_SHARE * wanting
        if not _ledger.in_use and _ledger.total + seconds < START_SECONDS + loading:
            return False
        return at_stake >= loading and at_stake >= self._compile_seconds()

    def _compile_seconds(self) -> float:
        """Return the time to compile those of the kernels that neither cache nor process has."""
        return sum(
            each.compile_seconds
            for each in self.kernels
            if not (each in _ledger.in_use or each.compiled.is_cached or each.compiled.is_loaded)
        )


class Kernel(Generic[P, R]):
    """A function over arrays and numbers that numba can compile. It releases the GIL if so."""

    def __init__(self, source: Callable[P, R], compile_seconds: float) -> None:
        self.source = source
        self.compile_seconds = compile_seconds
        self._alone = Accelerator(source.__name__.strip("_").replace("_", " "), self)
        update_wrapper(self, source)

    @cached_property
    def compiled(self) -> Compiled[P, R]:
        """The compiled function, for a caller whose `Accelerator` has chosen it."""
        return Compiled(self.source)

    def __call__(self, work: float) -> Callable[P, R]:
        """Return the function to call for a job of about `work` innermost loop steps."""
        if self in _ledger.in_use or self._alone.pays(work * STEP_SECONDS):
            return self.compiled
        return self._interpret

    def _interpret(self, *args: P.args, **kwargs: P.kwargs) -> R:
        # Compiled code takes log(0) and wraps integers in silence, and this must be its equal.
        with self._alone.doing_without(), np.errstate(all="ignore"):
            return self.source(*args, **kwargs)


@overload
def kernel(source: Callable[P, R], /) -> Kernel[P, R]: ...
@overload
def kernel(*, compile_seconds: float) -> Callable[[Callable[P, R]], Kernel[P, R]]: ...
def kernel(source: Any = None, /, *, compile_seconds: float = 0.4) -> Any:
    """Mark a function as a kernel. The default time is that of a few plain loops."""
    if source is None:
        return lambda function: Kernel(function, compile_seconds)
    return Kernel(source, compile_seconds)


def within_kernels(whole: Kernel[P, R]) -> Callable[P, R]:
    """Return a kernel's source as a subroutine, for another kernel to call."""
    return subroutine(whole.source)


def _announce(name: str, seconds: float) -> None:
    """Say why the program pauses, if someone is watching and the pause can be noticed."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if is_watched and seconds >= 1:
        print(
            f"pgm is compiling {name}, which takes about {math.ceil(seconds)} s. "
            "Later runs load it from the cache.",
            file=sys.stderr,
            flush=True,
        )


@contextmanager
def compilation(mode: Mode) -> Iterator[None]:
    """Within the block, compile kernels "always", "never", or when it pays ("auto")."""
    global _ledger
    before = _ledger
    _ledger = _Ledger(mode)
    try:
        yield
    finally:
        _ledger = before
