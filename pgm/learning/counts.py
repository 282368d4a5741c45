"""Counting the joint states of columns of data."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pgm.arrays import Codes, Floats, Ints
from pgm.errors import TooLargeError
from pgm.kernels.jit import inline, kernel
from pgm.memory import require

_BLOCK = 4096
"""Rows taken at a time, so that their cell numbers stay in the fastest cache."""
_COPIES = 4
"""Neighbouring rows add to different copies of a small table, or each would wait for the last."""
_NO_WEIGHTS = np.empty(0)


def count(
    codes: Codes, columns: Sequence[int], sizes: Sequence[int], weights: Floats | None = None
) -> Floats:
    """Return how many rows hold each joint state of `columns`, with an axis for each of them.

    `codes` has shape (variables, rows), in C order, and `sizes` has the number of states of every
    variable. A row with a hole in one of `columns` is skipped. It counts as its weight, if given.

    >>> codes = np.array([[0, 0, 1, 1], [2, 2, 0, -1]], dtype=np.int32)
    >>> count(codes, [0, 1], [2, 3])
    array([[0., 0., 2.],
           [1., 0., 0.]])
    """
    shape = [int(sizes[column]) for column in columns]
    cells, rows = prod(shape), codes.shape[1]
    if cells > _BLOCK:
        what, advice = f"A table of {cells:,} counts", "Use fewer parents or fewer states."
        require(8.0 * cells, what, advice)
        if cells >= 2**31:
            raise TooLargeError(f"{what} is past the limit of {2**31 - 1:,}. {advice}")
    # The cell past the end of each copy collects the rows that have a hole.
    copies = np.zeros((_COPIES if cells <= _BLOCK else 1, cells + 1))
    _tally(work=rows * (len(shape) + 1))(
        np.ascontiguousarray(codes, dtype=np.int32),
        np.array(columns, dtype=np.int64),
        np.array(shape, dtype=np.int64),
        _NO_WEIGHTS if weights is None else np.ascontiguousarray(weights, dtype=np.float64),
        copies,
    )
    table: Floats = copies.sum(axis=0) if len(copies) > 1 else copies[0]
    return table[:cells].reshape(shape)


@inline
def number_cells(codes: Codes, columns: Ints, shape: Ints, start: int, cells: Codes) -> None:
    """Fill `cells` with the flat position in the table of each row from `start`; < 0 for a hole."""
    for row in range(len(cells)):
        cells[row] = 0
    for axis in range(len(columns)):
        column, size = codes[columns[axis]][start:], np.int32(shape[axis])
        for row in range(len(cells)):
            # Once negative, a position stays so, however many states are appended to it.
            cells[row] = -1 if column[row] < 0 else np.int32(cells[row] * size + column[row])


@kernel
def _tally(codes: Codes, columns: Ints, shape: Ints, weights: Floats, copies: Floats) -> None:
    hole = np.uint32(copies.shape[1] - 1)
    last_copy = copies.shape[0] - 1
    block = np.empty(_BLOCK, dtype=np.int32)
    for start in range(0, codes.shape[1], _BLOCK):
        cells = block[: codes.shape[1] - start]
        number_cells(codes, columns, shape, start, cells)
        for row in range(len(cells)):
            cell = min(np.uint32(cells[row]), hole)  # Unsigned, a negative number is a huge one.
            copies[row & last_copy, cell] += weights[start + row] if len(weights) else 1.0
