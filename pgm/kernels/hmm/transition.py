"""A chain's transition matrix in the forms that both tiers use, and the limits of plain numbers.

A recursion runs on plain numbers only where those that it might lose cannot matter. If every move
is at least `SAFE_MOVE` likely, a lost state is refilled in the next step. Otherwise the matrix is
*fragile*, and no possible state may fall below `TINY`.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Codes, Floats, Ints, Sparse, dense, is_sparse, log_of
from pgm.kernels.buffers import aligned
from pgm.kernels.hmm import tuning
from pgm.kernels.jit import inline
from pgm.kernels.semiring import TIE

SAFE_MOVE = 1e-50
FAINT_MOVE = 1e-100
"""One step of a less likely move could underflow unseen, so it calls for logarithms."""
TINY = 1e-200
LOW = 1e-30
LOW_LOG = -30.0
"""A kernel rescales a belief once its greatest number falls below this."""


@inline
def tie_bar(best: Any) -> Any:
    """Return the least log probability that equals `best` on paper, after a path's rounding."""
    return best * (1 + TIE) - 100 * TIE


class Arrivals(NamedTuple):
    """The moves into each state j, which are those from `starts[j]` to `starts[j + 1]`.

    A state that nothing leads to has a move of probability 0, so that none has no move.
    """

    starts: Ints
    sources: Codes
    targets: Ints
    probabilities: Floats
    logs: Floats


class Transition:
    """A matrix, dense or CSR, with a row for each state that is left."""

    def __init__(self, matrix: Floats | Sparse) -> None:
        self.matrix: Any = matrix
        self.size = int(matrix.shape[0])
        entries: Any = self.matrix.data if is_sparse(matrix) else self.matrix
        self.moves = int(np.count_nonzero(entries))
        """How many moves are possible."""
        least = entries.min(where=entries > 0, initial=1)
        self.is_faint = bool(least < FAINT_MOVE)
        self.is_fragile = bool(least < SAFE_MOVE) or self.moves < self.size**2
        few_moves = self.moves < tuning.SPARSE_SHARE * self.size**2
        self.is_sparse = few_moves and self.size > tuning.SPARSE_STATES
        """Whether going through the list of moves is quicker than a matrix product."""
        self.work = (self.moves if self.is_sparse else self.size**2) + 6 * self.size + 20
        """The loop steps in one step of time."""
        cells = self.size if self.is_sparse else min(self.size, tuning.PIECE_STATES)
        rows = min(tuning.PIECE_CELLS // cells, tuning.PIECE_WORK // self.work)
        self.piece = max(rows, tuning.ABREAST)
        """The rows to work on at a time."""
        self._strips: dict[tuple[int, bool], Floats] = {}

    @cached_property
    def transposed(self) -> "Transition":
        """The matrix that carries messages backward."""
        return Transition(self.matrix.T.tocsr() if is_sparse(self.matrix) else self.matrix.T)

    @cached_property
    def arrivals(self) -> Arrivals:
        """The list of moves."""
        sources, targets = self.matrix.nonzero()
        unreached = np.flatnonzero(np.bincount(targets, minlength=self.size) == 0)
        sources = np.append(sources, unreached)
        targets = np.append(targets, unreached)
        order = np.lexsort((sources, targets))
        sources = sources[order].astype(np.int32)
        targets = targets[order]
        probabilities = np.asarray(self.matrix[sources, targets]).ravel()
        starts = np.searchsorted(targets, np.arange(self.size + 1))
        return Arrivals(starts, sources, targets, probabilities, log_of(probabilities))

    def logs_into(self, states: Ints) -> Floats:
        """Return ln P(state | each previous state), with a row for each of `states`."""
        if is_sparse(self.matrix):
            return log_of(dense(self.transposed.matrix[states]))
        return self._log_columns.take(states, axis=0)

    @cached_property
    def _log_columns(self) -> Floats:
        return np.ascontiguousarray(log_of(self.matrix.T))

    def strips(self, lanes: int, logs: bool) -> Floats:
        """Return the matrix or its logarithms, padded and cut into strips one vector wide."""
        if (lanes, logs) not in self._strips:
            width = self.size + -self.size % lanes
            padded = np.zeros((width, width))
            padded[: self.size, : self.size] = dense(self.matrix)
            strips = padded.reshape(width, -1, lanes).swapaxes(0, 1).ravel()
            room = aligned(len(strips))
            room[:] = log_of(strips) if logs else strips
            self._strips[lanes, logs] = room
        return self._strips[lanes, logs]
