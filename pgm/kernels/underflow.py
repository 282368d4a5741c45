"""Linear arithmetic first, and logarithms only when a positive number is about to be lost."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.jit import Accelerator, kernel, unsigned
from pgm.kernels.semiring import LOG, fast_exp

T = TypeVar("T")

FAINT = 1e-300
"""Marks a positive number too small to hold. Work that meets it must start again in logarithms."""


class UnderflowError(Exception):
    """A positive number was about to be lost. The work must be done again in logarithms."""


def linear_or_logs(attempt: Callable[[int], T]) -> T:
    """Return `attempt(0)`, or `attempt(LOG)` if that would underflow."""
    try:
        return attempt(0)
    except UnderflowError:
        pass
    return attempt(LOG)


def linear_runs(logs: Floats, bounds: Ints, values: Floats) -> Floats:
    """Set `values` to exp(`logs` - shift), or `FAINT`, and return the shift of each run.

    A run lies between two of `bounds`, and is shifted by its greatest.
    """
    return _EXPONENTIALS.choose(_exponentiate, exponentiate.compiled, 2e-8 * len(logs))(
        logs, bounds, values
    )


def linear_rows(logs: Floats) -> tuple[Floats, Floats]:
    """Return the values and shifts of `linear_runs` for the rows of a matrix."""
    values = np.empty(logs.shape)
    bounds = np.arange(0, logs.size + 1, logs.shape[1])
    return values, linear_runs(np.ascontiguousarray(logs).ravel(), bounds, values.ravel())


def _exponentiate(logs: Floats, bounds: Ints, values: Floats) -> Floats:
    tops = np.maximum.reduceat(logs, bounds[:-1])
    shifts = np.where(tops > -math.inf, tops, 0.0)
    np.exp(logs - shifts.repeat(np.diff(bounds)), out=values)
    values[(values < FAINT) & (logs > -math.inf)] = FAINT
    return shifts


@kernel(compile_seconds=0.5)
def exponentiate(logs: Floats, bounds: Ints, values: Floats) -> Floats:
    """Do `linear_runs`."""
    shifts = np.empty(len(bounds) - 1)
    for run in range(len(shifts)):
        top = -math.inf
        for cell in range(bounds[run], bounds[run + 1]):
            top = max(top, logs[unsigned(cell)])
        top = shifts[run] = top if top > -math.inf else 0.0
        for cell in range(bounds[run], bounds[run + 1]):
            values[unsigned(cell)] = logs[unsigned(cell)] - top
    for cell in range(len(logs)):
        values[cell] = max(fast_exp(values[cell]), FAINT) if values[cell] > -math.inf else 0.0
    return shifts


_EXPONENTIALS = Accelerator("exponentials", exponentiate)
