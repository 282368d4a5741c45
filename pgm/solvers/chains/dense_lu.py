"""Elimination without subtraction, as in `censoring`, for dense chains.

It goes by blocks, in Crout's order, so that nearly all the work is matrix products. A diagonal
block is simply inverted: that loses nothing where no entry is negative.
"""

from math import isqrt

import numpy as np

from pgm.arrays import Floats, dense
from pgm.kernels.chains.loops import DENSE_ELIMINATION, invert
from pgm.kernels.chains.tuning import LARGEST_BLOCK, PIVOT_SECONDS
from pgm.kernels.threads import spans
from pgm.solvers.chains.classes import Matrix


class DenseFactors:
    """I - Q, factored in one table.

    A diagonal block holds the visits to its states before the chain goes on to a later one. To
    its right is where the chain then goes, and below it are the moves into it from later states.
    """

    def __init__(self, moves: Matrix, leak: Floats) -> None:
        size = len(leak)
        # The leak is a last column, for a state that is never eliminated.
        table = np.column_stack([dense(moves), leak])
        count = max(isqrt(size) // 3, size // LARGEST_BLOCK, 1)
        self._blocks = spans(size, size // count + 1)
        invert_block = DENSE_ELIMINATION.choose(_invert, invert.compiled, size * PIVOT_SECONDS)
        for here in self._blocks:
            before = slice(here.start)
            later = slice(here.stop, None)
            rows = table[here, here.start :]
            if here.start:
                rows = rows + table[here, before] @ table[before, here.start :]
                table[later, here] += table[later, before] @ table[before, here]
            visits = rows[:, : len(rows)].copy()
            exits = rows[:, len(rows) :]
            invert_block(visits, exits.sum(axis=1))
            table[here, here] = visits
            np.matmul(visits, exits, out=table[here, later])
        self._table = table[:, :size]

    def solve(self, b: Floats) -> Floats:
        table = self._table
        x = b.copy()
        for here in self._blocks:
            x[here] = table[here, here] @ (x[here] + table[here, : here.start] @ x[: here.start])
        for here in reversed(self._blocks):
            x[here] += table[here, here.stop :] @ x[here.stop :]
        return x

    def solve_left(self, b: Floats) -> Floats:
        table = self._table.T
        x = b.copy()
        for here in self._blocks:
            x[here] += table[here, : here.start] @ x[: here.start]
        for here in reversed(self._blocks):
            x[here] = table[here, here] @ (x[here] + table[here, here.stop :] @ x[here.stop :])
        return x


def _invert(moves: Floats, leak: Floats) -> None:
    """Overwrite `moves` with the inverse of I - Q, by Gauss-Jordan elimination."""
    for k in range(len(leak)):
        pivot = leak[k] + moves[k, k + 1 :].sum()
        moves[k, k] = 1.0
        row = moves[k] / pivot
        shares = moves[:, k].copy()
        moves[:, k] = 0.0
        leak += shares * (leak[k] / pivot)
        moves += np.outer(shares, row)
        moves[k] = row
