"""Crossing a set of variables with every other variable at once, which is most of a search.

Each row is held as one byte for each state of each variable, set where the row has that state.
Adding up the rows of a cell, many bytes to an instruction, then fills all the tables together.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from pgm.arrays import Array, Codes, Ints
from pgm.kernels.jit import inline, kernel, unsigned
from pgm.learning.counts import number_cells
from pgm.learning.structure.sample import Sample
from pgm.memory import require

_FULL = 128
"""Bytes are emptied after this many rows, before they can overflow."""
_BLOCK = 2048
_ADVICE = "Use fewer rows, or merge the states of the columns that have most."


class Crossings:
    """The counts of any set of variables against each state of each variable, in complete data.

    `owners` gives the variable that each column of a crossing belongs to. To save bytes, a
    variable's first state has none: its counts come last, and by subtraction.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._sizes = sizes = np.array(sample.sizes, dtype=np.int64)
        variables = np.arange(len(sizes))
        self.owners = np.concatenate([variables.repeat(sizes - 1), variables])
        words = 4 * ((len(self.owners) - len(sizes)) // 32 + 1)  # Whole vectors add up fastest.
        require(8.0 * words * sample.rows, "Searching this data", _ADVICE)
        flags = np.zeros((sample.rows, 8 * words), dtype=np.uint8)
        self._totals = _set_flags(work=sample.codes.size)(sample.codes, sizes, flags)
        self._words = flags.view(np.uint64)

    def cross(self, variables: Sequence[int]) -> Codes:
        """Return counts of shape (joint states of `variables`, states of all variables)."""
        columns = np.array(variables, dtype=np.int64)
        cells = prod([self._sample.sizes[variable] for variable in variables])
        if cells > _BLOCK:
            require(16.0 * cells * len(self.owners), "Searching this data", _ADVICE)
        table = np.zeros((cells, len(self.owners)), dtype=np.int32)
        codes, run = self._sample.codes, _cross(work=self._words.size + table.size)
        run(codes, columns, self._sizes, self._words, self._totals, self.owners, table)
        return table


@kernel
def _set_flags(codes: Codes, sizes: Ints, flags: Array) -> Codes:
    """Set each row's bytes, and return how many rows set each."""
    for start in range(0, codes.shape[1], _FULL):
        first = 0
        for variable in range(len(sizes)):
            column, block = codes[variable][start : start + _FULL], flags[start:]
            for row in range(len(column)):
                # The first state has no byte of its own, and clears that of the next.
                block[row, unsigned(first + max(column[row] - 1, 0))] = column[row] > 0
            first += sizes[variable] - 1
    totals = np.zeros(flags.shape[1], dtype=np.int32)
    for row in range(len(flags)):
        for at in range(len(totals)):
            totals[at] += flags[row, at]
    return totals


@inline
def _empty_into(table: Codes, sums: Array, cell: int, flags: int) -> None:
    for at in range(flags):
        table[cell, at] += sums[cell, at]
        sums[cell, at] = 0


@inline
def _commonest(cells: Codes, seen: Ints) -> int:
    """Return the cell that is commonest among the first few."""
    best = cells[0]
    for cell in cells[:128]:
        seen[cell] += 1
        best = cell if seen[cell] > seen[best] else best
    for cell in cells[:128]:
        seen[cell] = 0
    return int(best)


@kernel
def _cross(
    codes: Codes,
    columns: Ints,
    sizes: Ints,
    words: Array,
    totals: Codes,
    owners: Ints,
    table: Codes,
) -> None:
    rows, flags, shape = len(words), len(owners) - len(sizes), sizes[columns]
    sums = np.zeros((len(table), words.shape[1]), dtype=np.uint64)
    sum_bytes, seen = sums.view(np.uint8), np.zeros(len(table), dtype=np.int64)
    block, kept = np.empty(_BLOCK, dtype=np.int32), np.empty(_BLOCK, dtype=np.uint32)
    # One cell can be had by subtraction, so the rows of a common one are never read.
    skipped = 0
    for start in range(0, rows, _BLOCK):
        cells, block_words = block[: rows - start], words[start:]
        number_cells(codes, columns, shape, start, cells)
        skipped = skipped if start else _commonest(cells, seen)
        count = unsigned(0)
        for row in range(len(cells)):
            kept[count] = row
            count += unsigned(cells[row] != skipped)
        for row in kept[:count]:
            cell: Any = np.uint32(cells[row])
            for word in range(words.shape[1]):
                sums[cell, word] += block_words[row, word]
            seen[cell] += 1
            if seen[cell] % _FULL == 0:
                _empty_into(table, sum_bytes, cell, flags)

    rest = totals.copy()
    for cell in range(len(table)):
        _empty_into(table, sum_bytes, cell, flags)
        for at in range(flags):
            rest[at] -= table[cell, at]
    for at in range(flags):
        table[skipped, at] = rest[at]
    seen[skipped] = rows - seen.sum()
    for cell in range(len(table)):
        table[cell, flags:] = seen[cell]
        for at in range(flags):
            table[cell, flags + owners[at]] -= table[cell, at]
