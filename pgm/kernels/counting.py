"""Sums by group, of which counting the joint states of some columns is the commonest."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pgm.arrays import MISSING, Array, Codes, Floats
from pgm.errors import TooLargeError
from pgm.kernels.buffers import read_only
from pgm.kernels.jit import Accelerator, kernel
from pgm.kernels.learning.tuning import BLOCK, COPIED_CELLS, COPIES, SUM_SECONDS
from pgm.memory import require

_ONES = np.empty((0, 1))
_WHOLE_ROWS = np.empty(0, np.int32)


def count(columns: Sequence[Codes], sizes: Sequence[int], weights: Floats | None = None) -> Floats:
    """Return how many rows hold each joint state of `columns`, with an axis for each of them.

    A row with a missing value is skipped. A row counts as its weight, if given.

    >>> count(np.array([[0, 0, 1, 1], [2, 2, 0, -1]], np.int32), [2, 3])
    array([[0., 0., 2.],
           [1., 0., 0.]])
    """
    cells = prod(sizes)
    if cells > COPIED_CELLS:
        what = f"A table of {cells:,} counts"
        advice = "Use fewer parents or fewer states."
        require(8.0 * cells, what, advice)
        if cells >= 2**31:
            raise TooLargeError(f"{what} is past the limit of {2**31 - 1:,}. {advice}")
    groups = joint_codes(columns[:-1], sizes[:-1], len(columns[-1]))
    shape = prod(sizes[:-1]), sizes[-1]
    return sum_by_group(
        groups, None if weights is None else weights[:, None], shape, columns[-1]
    ).reshape(sizes)


def joint_codes(
    columns: Sequence[Codes], sizes: Sequence[int], rows: int, complete: bool = False
) -> Codes:
    """Return the position of each row's joint state, last column fastest; or else `MISSING`."""
    if not len(columns):
        return np.zeros(rows, np.int32)
    joint = columns[0]
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        joint = joint * int(size)
        joint += column
    if complete or len(columns) == 1:
        return joint
    for column in columns:
        if column.min(initial=0) == MISSING:
            joint[column == MISSING] = MISSING
    return joint


def sum_by_group(
    groups: Codes, amounts: Floats | None, shape: tuple[int, int], columns: Codes | None = None
) -> Floats:
    """Return a table in which each row of `amounts` has been added to the row of its group.

    With `columns`, each case has one amount, by default 1, for that cell alone. A case whose group
    or column is `MISSING` is left out.

    >>> sum_by_group(np.array([1, -1, 1]), np.array([[1.0, 2], [3, 4], [5, 6]]), (2, 2))
    array([[0., 0.],
           [6., 8.]])
    """
    seconds = SUM_SECONDS * (len(groups) if amounts is None else amounts.size)
    # A first row and column collect what is missing.
    padded = shape[0] + 1, shape[1] + 1
    totals = COUNTING.choose(_bincount, _compiled_sums, seconds)(groups, amounts, padded, columns)
    return np.ascontiguousarray(totals[1:, 1:], np.float64)


def _bincount(
    groups: Codes, amounts: Floats | None, shape: tuple[int, int], columns: Codes | None
) -> Array:
    starts = np.subtract(groups, MISSING, dtype=np.intp) * shape[1] + 1
    cells = starts[:, None] + np.arange(shape[1] - 1) if columns is None else starts + columns
    weights = None if amounts is None else amounts.ravel()
    return np.bincount(cells.ravel(), weights, prod(shape)).reshape(shape)


def _compiled_sums(
    groups: Codes, amounts: Floats | None, shape: tuple[int, int], columns: Codes | None
) -> Array:
    copies = np.zeros((COPIES if prod(shape) <= COPIED_CELLS else 1, *shape))
    _add_by_group.compiled(
        read_only(groups, np.int32),
        read_only(_WHOLE_ROWS if columns is None else columns, np.int32),
        read_only(_ONES if amounts is None else amounts),
        copies,
    )
    totals: Floats = copies.sum(axis=0) if len(copies) > 1 else copies[0]
    return totals


@kernel(compile_seconds=0.4)
def _add_by_group(groups: Codes, columns: Codes, amounts: Floats, copies: Floats) -> None:
    last_copy = len(copies) - 1
    _, height, width = copies.shape
    totals = copies.ravel()
    cells = np.empty(BLOCK, np.uint64)
    for start in range(0, len(columns), BLOCK):
        own_groups, own_columns = groups[start : start + BLOCK], columns[start : start + BLOCK]
        # Apart from the additions, this loop vectorises.
        for case in range(len(own_columns)):
            row = (case & last_copy) * height + own_groups[case] - MISSING
            cells[case] = row * width + own_columns[case] - MISSING
        for case in range(len(own_columns)):
            totals[cells[case]] += amounts[start + case, 0] if len(amounts) else 1.0
    if not len(columns):
        for case in range(len(groups)):
            group = np.uint32(groups[case] - MISSING)
            for column in range(amounts.shape[1]):
                copies[case & last_copy, group, column + 1] += amounts[case, column]


COUNTING = Accelerator("counting", _add_by_group)
