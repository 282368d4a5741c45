"""Linear arithmetic first, and logarithms only when a positive number is about to be lost."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.jit import kernel, unsigned
from pgm.kernels.semiring import LOG, fast_exp

T = TypeVar("T")

FAINT = 1e-300
"""Stands for a positive number too small to hold, so that a later check notices it."""
STAY_IN_LOGS = -1.0


class UnderflowError(Exception):
    """A positive number was about to be lost. The work must be done again in logarithms."""


def linear_or_logs(attempt: Callable[[int], T]) -> T:
    """Return `attempt(0)`, or `attempt(LOG)` if that would underflow."""
    try:
        return attempt(0)
    except UnderflowError:
        pass
    return attempt(LOG)


@kernel
def exponentiate(logs: Floats, bounds: Ints, floor: float, values: Floats, shifts: Floats) -> None:
    """Set `values` to exp(`logs` - shift), with each run between `bounds` shifted by its greatest.

    No positive value goes below `floor`. With the floor `STAY_IN_LOGS`, they are only shifted.
    """
    for run in range(len(bounds) - 1):
        top = -math.inf
        for cell in range(bounds[run], bounds[run + 1]):
            top = max(top, logs[unsigned(cell)])
        top = shifts[run] = top if top > -math.inf else 0.0
        for cell in range(bounds[run], bounds[run + 1]):
            values[unsigned(cell)] = logs[unsigned(cell)] - top
    for cell in range(0 if floor == STAY_IN_LOGS else len(logs)):
        values[cell] = max(fast_exp(values[cell]), floor) if values[cell] > -math.inf else 0.0


def linear_rows(
    logs: Floats, floor: float = FAINT, values: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return `exponentiate`'s values and shifts for the rows of a matrix."""
    flat, shifts = np.ascontiguousarray(logs).ravel(), np.empty(len(logs))
    values = np.empty(logs.shape) if values is None else values
    bounds = np.arange(0, len(flat) + 1, logs.shape[1])
    exponentiate(8 * len(flat))(flat, bounds, floor, values.ravel(), shifts)
    return values, shifts
