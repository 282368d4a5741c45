"""Crossing a set of variables with every other variable at once, which is most of a search.

The kernel holds each row as one byte for each state of each variable, set where the row has that
state. Adding up the rows of a cell, many bytes to an instruction, then fills all the tables.
"""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np

from pgm.arrays import Array, Codes, Floats, Ints
from pgm.kernels.buffers import read_only
from pgm.kernels.counting import joint_codes
from pgm.kernels.jit import Accelerator, kernel
from pgm.kernels.learning.tuning import BLOCK, CROSSING_SECONDS
from pgm.memory import require

_FULL = 128
"""Bytes are emptied after this many rows, before they can overflow."""
_ADVICE = "Use fewer rows, or merge the states of the columns that have most."


class Crossings:
    """The counts of any set of variables against each state of each variable, in complete data.

    `owners` gives the variable that each column of a crossing belongs to. To save bytes, a
    variable's first state has none: its counts come last, and by subtraction.
    """

    def __init__(self, codes: Codes, sizes: Sequence[int], weights: Floats | None) -> None:
        self._codes = codes
        self._sizes = sizes
        # Rows that all weigh the same are counted as if they had no weights.
        is_even = weights is not None and weights.min() == weights.max()
        self._weights = None if is_even else weights
        self._weight = weights[0] if weights is not None and is_even else None
        variables = np.arange(len(sizes))
        self.owners = np.concatenate([variables.repeat(np.subtract(sizes, 1)), variables])

    def cross(self, variables: Sequence[int]) -> Array:
        """Return counts of shape (joint states of `variables`, states of all variables)."""
        sizes = [self._sizes[variable] for variable in variables]
        size = prod(sizes)
        require(24.0 * size * len(self.owners), "Searching this data", _ADVICE)
        columns = [self._codes[variable] for variable in variables]
        cells = joint_codes(columns, sizes, self._codes.shape[1], complete=True)
        if self._weights is not None:
            return self._by_variable(cells, size)
        seconds = CROSSING_SECONDS * self._codes.size
        counts = CROSSING.choose(self._by_variable, self._by_bytes, seconds)(cells, size)
        return counts if self._weight is None else counts * self._weight

    def _by_variable(self, cells: Codes, size: int) -> Array:
        starts = {states: cells * np.intp(states) for states in set(self._sizes)}
        tables = [
            np.bincount(starts[states] + column, self._weights, size * states).reshape(size, -1)
            for column, states in zip(self._codes, self._sizes, strict=True)
        ]
        return np.hstack([table[:, 1:] for table in tables] + [table[:, :1] for table in tables])

    def _by_bytes(self, cells: Codes, size: int) -> Codes:
        table = np.zeros((size, len(self.owners)), np.int32)
        words, totals = self._flags
        common = int(np.bincount(cells[:_FULL]).argmax())
        _cross.compiled(read_only(cells, np.int32), common, words, totals, self.owners, table)
        return table

    @cached_property
    def _flags(self) -> tuple[Array, Codes]:
        """Each row's bytes, as words, and how many rows set each byte."""
        rows = self._codes.shape[1]
        used = len(self.owners) - len(self._sizes)
        width = 32 * (used // 32 + 1)  # Whole vectors add up fastest.
        require(2.0 * width * rows, "Searching this data", _ADVICE)
        flags = np.zeros((width, rows), np.bool_)
        states = np.concatenate([np.arange(1, size) for size in self._sizes]).tolist()
        for at, state in enumerate(states):
            np.equal(self._codes[self.owners[at]], state, out=flags[at])
        totals = np.array(list(map(np.count_nonzero, flags[:used])), np.int32)
        return flags.T.copy().view(np.uint64), totals


@kernel(compile_seconds=2.0)
def _cross(
    cells: Codes, common: int, words: Array, totals: Codes, owners: Ints, table: Codes
) -> None:
    """Fill `table`. The rows of the `common` cell are never read: it is had by subtraction."""
    flags = len(totals)
    sums = np.zeros((len(table), words.shape[1]), np.uint64)
    sum_bytes = sums.view(np.uint8)
    seen = np.zeros(len(table), np.int64)
    kept = np.empty(BLOCK, np.uint32)
    for start in range(0, len(cells), BLOCK):
        count = 0
        for row in range(start, min(start + BLOCK, len(cells))):
            kept[np.uint32(count)] = row
            count += cells[np.uint32(row)] != common
        for row in kept[:count]:
            cell = np.uint32(cells[row])
            for word in range(words.shape[1]):
                sums[cell, word] += words[row, word]
            seen[cell] += 1
            if seen[cell] % _FULL == 0:
                for at in range(flags):
                    table[cell, at] += sum_bytes[cell, at]
                    sum_bytes[cell, at] = 0

    rest = totals.copy()
    for other in np.flatnonzero(seen):
        for at in range(flags):
            table[other, at] += sum_bytes[other, at]
            rest[at] -= table[other, at]
    for at in range(flags):
        table[common, at] = rest[at]
    seen[common] = len(cells) - seen.sum()
    for other in np.flatnonzero(seen):
        table[other, flags:] = seen[other]
        for at in range(flags):
            table[other, flags + owners[at]] -= table[other, at]


def column_sums(values: Floats, counts: Array) -> Floats:
    """Return the sum of `values[counts]` down each column of a crossing."""
    if counts.dtype == np.int32 and CROSSING.pays(0):
        return _column_sums.compiled(values, counts)
    return np.asarray(values.take(counts).sum(axis=0))


@kernel(compile_seconds=0.3)
def _column_sums(values: Floats, counts: Codes) -> Floats:
    sums = np.zeros(counts.shape[1])
    for row in range(len(counts)):
        for column in range(len(sums)):
            sums[column] += values[np.uint32(counts[row, column])]
    return sums


CROSSING = Accelerator("structure search", _cross, _column_sums)
