"""Sums by group, of which counting the joint states of some columns is the commonest."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pgm.arrays import MISSING, Array, Codes, Floats
from pgm.errors import TooLargeError
from pgm.kernels.jit import Accelerator, kernel
from pgm.kernels.learning.tuning import COPIED_CELLS, SUM_SECONDS
from pgm.memory import require

_ONES = np.empty((0, 1))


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
    joint = joint_codes(columns, sizes, len(columns[0]))
    return sum_by_group(joint, weights, cells).reshape(sizes)


def joint_codes(columns: Sequence[Codes], sizes: Sequence[int], rows: int) -> Codes:
    """Return the position of each row's joint state, last column fastest; or else `MISSING`."""
    if len(columns) < 2:
        return columns[0] if len(columns) else np.zeros(rows, np.int32)
    joint = columns[0].astype(np.int32)
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        joint *= int(size)
        joint += column
    for column in columns:
        if column.min(initial=0) == MISSING:
            joint[column == MISSING] = MISSING
    return joint


def sum_by_group(groups: Array, amounts: Floats | None, size: int) -> Floats:
    """Return the total of the `amounts`, numbers or rows of them, in each of `size` groups.

    Without `amounts` each member counts 1. The group `MISSING` is left out.

    >>> sum_by_group(np.array([1, -1, 1]), np.array([[1.0, 2], [3, 4], [5, 6]]), 2)
    array([[0., 0.],
           [6., 8.]])
    """
    work = len(groups) if amounts is None else amounts.size
    return COUNTING.choose(_bincount, _compiled_sums, SUM_SECONDS * work)(groups, amounts, size)


def _bincount(groups: Array, amounts: Floats | None, size: int) -> Floats:
    bins = np.subtract(groups, MISSING, dtype=np.intp)
    if amounts is None or amounts.ndim == 1:
        return np.bincount(bins, amounts, size + 1)[1:].astype(np.float64)
    return np.column_stack([np.bincount(bins, column, size + 1)[1:] for column in amounts.T])


def _compiled_sums(groups: Array, amounts: Floats | None, size: int) -> Floats:
    shape = () if amounts is None else amounts.shape[1:]
    rows = _ONES if amounts is None else amounts.reshape(len(groups), prod(shape))
    copies = np.zeros((4 if size <= COPIED_CELLS else 1, size + 1, rows.shape[1]))
    _add_by_group.compiled(read_only(groups, np.int32), read_only(rows), copies)
    totals: Floats = copies.sum(axis=0) if len(copies) > 1 else copies[0]
    return totals[1:].reshape(size, *shape)


def read_only(values: Array, dtype: type = np.float64) -> Array:
    """Return `values` in the one form that a kernel is compiled for."""
    view: Array = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


@kernel(compile_seconds=0.4)
def _add_by_group(groups: Codes, amounts: Floats, copies: Floats) -> None:
    last_copy = len(copies) - 1
    if not len(amounts):
        for row in range(len(groups)):
            copies[row & last_copy, np.uint32(groups[row] - MISSING), 0] += 1.0
    elif amounts.shape[1] == 1:
        for row in range(len(groups)):
            copies[row & last_copy, np.uint32(groups[row] - MISSING), 0] += amounts[row, 0]
    else:
        for row in range(len(groups)):
            group = np.uint32(groups[row] - MISSING)
            for column in range(amounts.shape[1]):
                copies[row & last_copy, group, column] += amounts[row, column]


COUNTING = Accelerator("counting", _add_by_group)
