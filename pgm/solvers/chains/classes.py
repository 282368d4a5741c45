"""What the pattern of a chain's moves decides: reach, communicating classes and periods."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pgm.arrays import Flags, Floats, Ints, Sparse, bounds_of, is_sparse

Matrix: TypeAlias = Any
"""An array, or a SciPy sparse array."""


def as_sparse(matrix: Matrix) -> Sparse:
    """Return `matrix` by rows, with no stored zero. It may share memory with `matrix`."""
    from scipy.sparse import csr_array

    moves = csr_array(matrix, dtype=np.float64)
    if moves.indices.dtype != np.int32 and moves.nnz < 2**31:
        # Older versions of SciPy's graph routines take no wider index.
        narrow = moves.data, moves.indices.astype(np.int32), moves.indptr.astype(np.int32)
        moves = csr_array(narrow, shape=moves.shape)
    if not (moves.has_canonical_format and moves.data.all()):
        moves = moves.copy()
        moves.sum_duplicates()
        moves.eliminate_zeros()
    return moves


def sources(moves: Sparse) -> Ints:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(moves.shape[0]), np.diff(moves.indptr))


def only(moves: Sparse, wanted: Flags) -> Sparse:
    """Return the matrix of the stored entries that are `wanted`."""
    kept = moves.copy()
    kept.data[~wanted] = 0
    kept.eliminate_zeros()
    return kept


def without_loops(matrix: Matrix) -> Sparse:
    """Return the moves between different states."""
    moves = as_sparse(matrix)
    return only(moves, sources(moves) != moves.indices) if moves.diagonal().any() else moves


def block(matrix: Matrix, rows: Ints, columns: Ints) -> Matrix:
    """Return the moves from the states `rows` to the states `columns`."""
    return matrix[rows][:, columns]


def distances(matrix: Matrix, starts: Flags | Ints) -> Floats:
    """Return the fewest moves from any of `starts` to each state, or inf where none lead there.

    Pass `matrix.T` for the fewest moves from each state to any of them.

    >>> distances(np.array([[0, 1, 0], [0, 0, 1], [0, 0, 1]]), np.array([1]))
    array([inf,  0.,  1.])
    """
    from scipy.sparse.csgraph import dijkstra

    roots = np.arange(matrix.shape[0])[starts]
    if not len(roots):
        return np.full(matrix.shape[0], np.inf)
    return np.asarray(dijkstra(as_sparse(matrix), indices=roots, unweighted=True, min_only=True))


def reaches(matrix: Matrix, targets: Flags | Ints) -> Flags:
    """Return which states are among `targets` or have a path to one."""
    return np.isfinite(distances(matrix.T, targets))


def components(moves: Sparse) -> Ints:
    """Return a label for each state's communicating class."""
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(moves, connection="strong")[1], dtype=np.int64)


def _spans(matrix: Floats) -> bool:
    """Return whether state 0 leads to every state."""
    seen = frontier = np.arange(len(matrix)) == 0
    while frontier.any() and not seen.all():
        frontier = matrix[frontier].any(axis=0) & ~seen
        seen = seen | frontier
    return bool(seen.all())


class Classes:
    """The communicating classes of a chain, numbered in order of their first states.

    Attributes
    ----------
    label
        The class of each state.
    first
        The first state of each class.
    closed
        Whether each class is never left, so that its states are recurrent.
    """

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self.label: Ints = np.zeros(matrix.shape[0], dtype=np.int64)
        self.first: Ints = np.zeros(1, dtype=np.int64)
        self.closed: Flags = np.ones(1, dtype=bool)
        # Most dense chains are irreducible, which a few rows show without listing every move.
        if not is_sparse(matrix) and _spans(matrix) and _spans(matrix.T):
            return
        moves = as_sparse(matrix)
        _, first, found = np.unique(components(moves), return_index=True, return_inverse=True)
        self.first = np.sort(first)
        self.label = np.argsort(np.argsort(first))[found]
        origin = self.label[sources(moves)]
        self.closed = np.ones(len(first), dtype=bool)
        self.closed[origin[origin != self.label[moves.indices]]] = False

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def recurrent(self) -> Flags:
        """Whether each state is in a closed class."""
        return self.closed[self.label]

    @cached_property
    def _grouped(self) -> tuple[Ints, Ints]:
        return np.argsort(self.label, kind="stable"), bounds_of(np.bincount(self.label))

    def members(self, label: int) -> Ints:
        """Return the states of one class, in order."""
        states, bounds = self._grouped
        return states[bounds[label] : bounds[label + 1]]

    @cached_property
    def _cycles(self) -> tuple[Ints, Ints]:
        """Each class's period, and each state's distance from the first of its class."""
        periods = np.zeros(len(self), dtype=np.int64)
        if len(self) == 1 and self._matrix.diagonal().any():
            return periods + 1, self.label
        moves = as_sparse(self._matrix)
        inside = only(moves, self.label[sources(moves)] == self.label[moves.indices])
        depth = distances(inside, self.first).astype(np.int64)
        # A cycle's length is the sum of what each of its moves wastes against the shortest way.
        origin = sources(inside)
        np.gcd.at(periods, self.label[origin], depth[origin] + 1 - depth[inside.indices])
        return periods, depth

    @property
    def periods(self) -> Ints:
        """The greatest common divisor of each class's cycle lengths; 0 if it has no cycle."""
        return self._cycles[0]

    @cached_property
    def phase(self) -> Ints:
        """Each state's place in its class's period, which every move within it advances by 1."""
        periods, depth = self._cycles
        return np.asarray(depth % np.maximum(periods, 1)[self.label], dtype=np.int64)
