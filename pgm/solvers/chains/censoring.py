"""Gaussian elimination of I - Q that never subtracts, by blocks of states.

Removing some states from a chain, and crediting each path through them to its two ends, leaves
the *censored* chain. A pivot 1 - Q[i, i] is taken as the sum of the ways out of state i, so only
non-negative numbers are ever added and each entry of an answer is accurate, however small
(Grassmann, Taksar and Heyman). Hence a system is given by `moves`, whose diagonal is ignored, and
`leak`, each state's chance of leaving the system.
"""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from pgm.arrays import Flags, Floats, Ints, Sparse
from pgm.solvers.chains.classes import Matrix, sources


class Solver(Protocol):
    """Multiplies a vector, or the columns of a matrix, by the inverse of I - Q."""

    def solve(self, b: Floats, /) -> Floats:
        """Return x such that (I - Q) x = b."""

    def solve_left(self, b: Floats, /) -> Floats:
        """Return x such that (I - Q)ᵀ x = b."""


Method: TypeAlias = Callable[[Matrix, Floats], Solver]
"""Makes a solver from `moves` and `leak`."""


class Unlinked:
    """The solver for states with no move between them."""

    def __init__(self, moves: Sparse, leak: Floats) -> None:
        from scipy.sparse import diags_array

        self._stays = diags_array(1 / leak, format="csr")

    def solve(self, b: Matrix) -> Matrix:
        return self._stays @ b

    solve_left = solve


class Censored:
    """A solver that uses one method for the states `removed`, and another for the rest."""

    def __init__(
        self, moves: Sparse, leak: Floats, removed: Flags, methods: tuple[Method, Method]
    ) -> None:
        self._gone, self._kept = gone, kept = np.flatnonzero(removed), np.flatnonzero(~removed)
        from_gone, from_kept = moves[gone], moves[kept]
        exits, self._entries = from_gone[:, kept], from_kept[:, gone]
        self._inner = methods[0](from_gone[:, gone], leak[gone] + exits.sum(axis=1))
        # Where the chain, once among the removed states, comes out.
        self._outcomes = self._inner.solve(exits)
        self._outer = methods[1](
            self._entries @ self._outcomes + from_kept[:, kept],
            self._entries @ self._inner.solve(leak[gone]) + leak[kept],
        )

    def solve(self, b: Floats) -> Floats:
        x = np.empty(b.shape)
        inside = self._inner.solve(b[self._gone])
        x[self._kept] = outside = self._outer.solve(b[self._kept] + self._entries @ inside)
        x[self._gone] = inside + self._outcomes @ outside
        return x

    def solve_left(self, b: Floats) -> Floats:
        x = np.empty(b.shape)
        inside = b[self._gone]
        x[self._kept] = outside = self._outer.solve_left(b[self._kept] + self._outcomes.T @ inside)
        x[self._gone] = self._inner.solve_left(inside + self._entries.T @ outside)
        return x


def cheap_states(moves: Sparse) -> Flags:
    """Return states, no two of them linked, whose removal does not add to the number of moves."""
    return unlinked_states(moves, _fill(moves) <= 0)


def unlinked_states(moves: Sparse, among: Flags) -> Flags:
    """Return some of `among`, no two of them linked. Of two that are, the cheaper one stays in."""
    origin = sources(moves)
    clash = among[origin] & among[moves.indices]
    one = origin[clash]
    other = moves.indices[clash]
    # With ties broken by position, only one state of a path would win. By lot, a third do.
    cost = _fill(moves) + np.random.default_rng(0).random(len(among))
    chosen = among.copy()
    chosen[np.where(cost[one] > cost[other], one, other)] = False
    return chosen


def _fill(moves: Sparse) -> Ints:
    """Return the most moves that removing each state would add."""
    ways_out = np.diff(moves.indptr).astype(np.int64)
    ways_in = np.bincount(moves.indices, minlength=moves.shape[0])
    return np.asarray(ways_in * ways_out - ways_in - ways_out)
