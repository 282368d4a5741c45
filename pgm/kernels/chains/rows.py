"""The step x = b + discount × P x, for each layout of P. In place, it is a Gauss-Seidel sweep.

A kernel takes the states from `begin` up to `end`, and returns the least and the greatest change.
"""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Array, Floats, Sparse, is_sparse
from pgm.kernels.jit import inline, kernel, unsigned

SHORT_ROW = 8
"""The longest row that is summed with no loop."""


class Rows(NamedTuple):
    """A matrix whose row r has the entries from `starts[r]` up to `stops[r]`."""

    starts: Array
    stops: Array
    targets: Array
    """The column of each entry. Dense rows have none."""
    weights: Floats


class ShortRows(NamedTuple):
    """A sparse matrix whose rows are filled up with zeros to one length (ELLPACK)."""

    targets: Array
    weights: Floats


def rows_of(matrix: Sparse) -> Rows:
    """Return a view of a dense or CSR matrix."""
    # Unsigned positions spare the kernels a test at every look-up.
    if is_sparse(matrix):
        bounds = matrix.indptr.astype(np.int32, copy=False).view(np.uint32)
        targets = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return Rows(bounds[:-1], bounds[1:], targets, matrix.data)
    bounds = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.uint32)
    return Rows(bounds[:-1], bounds[1:], np.empty(0, np.uint32), matrix.ravel())


@inline
def dot(targets: Array, weights: Floats, start: int, end: int, values: Floats) -> float:
    """Return one row times `values`."""
    # With an `else` or a second return, numba counts references to the arrays on every row.
    entry = unsigned(start)
    stop = unsigned(end)
    total = 0.0
    if len(targets) < len(weights):
        for state in range(len(values)):
            total += weights[entry + unsigned(state)] * values[state]
        entry = stop
    while entry < stop:
        total += weights[entry] * values[targets[entry]]
        entry += unsigned(1)
    return total


@kernel
def sweep(
    begin: int, end: int, rows: Rows, b: Floats, discount: float, x: Floats, out: Floats
) -> tuple[float, float]:
    """Take the step for any rows."""
    starts, stops, targets, weights = rows
    low = np.inf
    high = -np.inf
    for state in range(unsigned(begin), unsigned(end)):
        value = b[state] + discount * dot(targets, weights, starts[state], stops[state], x)
        low = min(low, value - x[state])
        high = max(high, value - x[state])
        out[state] = value
    return low, high


@kernel(compile_seconds=0.6)
def short_sweep(
    begin: int, end: int, rows: ShortRows, b: Floats, discount: float, x: Floats, out: Floats
) -> tuple[float, float]:
    """Take the step for short rows, whose loop the compiler unrolls."""
    targets, weights = rows
    low = np.inf
    high = -np.inf
    for state in range(unsigned(begin), unsigned(end)):
        later = 0.0
        for entry in range(SHORT_ROW):
            if entry < targets.shape[1]:
                later += weights[state, entry] * x[targets[state, entry]]
        value = b[state] + discount * later
        low = min(low, value - x[state])
        high = max(high, value - x[state])
        out[state] = value
    return low, high


@kernel(compile_seconds=0.6)
def dense_step(
    begin: int, end: int, rows: Rows, b: Floats, discount: float, x: Floats, out: Floats
) -> tuple[float, float]:
    """Take the step for dense rows, not in place. Memory delivers them faster four at a time."""
    starts, _, _, weights = rows
    low = np.inf
    high = -np.inf
    last = end - 1
    for first in range(begin, end, 4):
        four = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        sum0 = sum1 = sum2 = sum3 = 0.0
        for column in range(unsigned(len(x))):
            sum0 += weights[starts[four[0]] + column] * x[column]
            sum1 += weights[starts[four[1]] + column] * x[column]
            sum2 += weights[starts[four[2]] + column] * x[column]
            sum3 += weights[starts[four[3]] + column] * x[column]
        for at, later in enumerate((sum0, sum1, sum2, sum3)):
            state = four[at]
            out[state] = b[state] + discount * later
            low = min(low, out[state] - x[state])
            high = max(high, out[state] - x[state])
    return low, high
