"""Elimination without subtraction, as in `censoring`, for dense chains.

It goes by blocks, in Crout's order, so that nearly all the work is matrix products. A diagonal
block is simply inverted: that loses nothing where no entry is negative.
"""

from math import isqrt

import numpy as np

from pgm.arrays import Floats, dense
from pgm.kernels.jit import kernel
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
        self._blocks = spans(size, min(128, 16 * (1 + isqrt(size) // 5)))
        for here in self._blocks:
            before, later = slice(here.start), slice(here.stop, None)
            rows = table[here, before] @ table[before, here.start :]
            rows += table[here, here.start :]
            table[later, here] += table[later, before] @ table[before, here]
            visits, exits = rows[:, : len(rows)].copy(), rows[:, len(rows) :]
            _invert(work=len(rows) ** 3)(visits, exits.sum(axis=1))
            table[here, here] = visits
            np.matmul(visits, exits, out=table[here, later])
        self._table = table[:, :size]

    def solve(self, b: Floats) -> Floats:
        table, x = self._table, b.copy()
        for here in self._blocks:
            x[here] = table[here, here] @ (x[here] + table[here, : here.start] @ x[: here.start])
        for here in reversed(self._blocks):
            x[here] += table[here, here.stop :] @ x[here.stop :]
        return x

    def solve_left(self, b: Floats) -> Floats:
        table, x = self._table.T, b.copy()
        for here in self._blocks:
            x[here] += table[here, : here.start] @ x[: here.start]
        for here in reversed(self._blocks):
            x[here] = table[here, here] @ (x[here] + table[here, here.stop :] @ x[here.stop :])
        return x


@kernel
def _invert(moves: Floats, leak: Floats) -> None:
    """Overwrite `moves` with the inverse of I - Q, by Gauss-Jordan elimination."""
    size = len(leak)
    row = np.empty(size)
    for k in range(size):
        pivot = leak[k]
        for j in range(k + 1, size):
            pivot += moves[k, j]
        moves[k, k] = 1.0
        for j in range(size):
            row[j] = moves[k, j] / pivot
        lost = leak[k] / pivot
        for i in range(size):
            share = moves[i, k]
            moves[i, k] = 0.0
            leak[i] += share * lost
            for j in range(size):
                moves[i, j] += share * row[j]
        for j in range(size):
            moves[k, j] = row[j]
