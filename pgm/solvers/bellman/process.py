"""A Markov decision process as arrays: one row for each pair of a state and an action."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse, dense, is_sparse
from pgm.solvers.chains.classes import as_sparse

EPSILON = float(np.finfo(float).eps)
_DENSE_CELLS = 40_000


def compressed(weights: Array, targets: Array, starts: Array, columns: int) -> Sparse:
    """Return the matrix whose row r has the entries from `starts[r]` up to `starts[r + 1]`."""
    from scipy.sparse import csr_array

    parts = weights, targets.astype(np.int32, copy=False), starts.astype(np.int32, copy=False)
    return csr_array(parts, shape=(len(starts) - 1, columns))


def compact(matrix: Floats | Sparse) -> Floats | Sparse:
    """Return `matrix` as an array, unless a sparse matrix saves much."""
    rows, columns = matrix.shape
    return dense(matrix) if rows * columns <= max(_DENSE_CELLS, 3 * matrix.size) else matrix


@dataclass(frozen=True, eq=False)
class Process:
    """States, the pairs that each may choose from, and where each pair leads.

    Every state has a pair: that of a terminal state ends the episode at once, for no reward.
    A policy is an array that holds the chosen pair of each state.
    """

    first: Ints
    """State s chooses among the pairs from `first[s]` up to `first[s + 1]`."""
    transitions: Floats | Sparse
    """P(next state, and the episode goes on | pair), as an array or a CSR matrix."""
    ends: Floats
    """P(the episode ends | pair), which is what each row lacks to sum to one."""
    rewards: Floats
    discount: float
    defect: float = 0.0
    """The most by which the stored numbers of a pair miss summing to one."""

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.first) - 1

    @property
    def entries(self) -> int:
        """The number of stored probabilities."""
        return int(self.transitions.size)

    @cached_property
    def can_end(self) -> bool:
        """Whether any pair may end the episode."""
        return bool(self.ends.any())

    @cached_property
    def owners(self) -> Ints:
        """The state of each pair."""
        return np.repeat(np.arange(self.size), np.diff(self.first))

    @cached_property
    def noise(self) -> float:
        """What rounding may add to one backup, relative to the size of its terms."""
        rows: Sparse = self.transitions
        width = np.diff(rows.indptr).max() if is_sparse(rows) else self.size
        return float(EPSILON * (3 + np.sqrt(width) / 4))

    def q_values(self, values: Floats) -> Floats:
        """Return Q(pair) = reward + discount × E[V(next state)], the Bellman backup."""
        return np.asarray(self.rewards + self.discount * (self.transitions @ values))

    def as_sparse(self) -> "Process":
        """Return the same process, with no zero stored."""
        return replace(self, transitions=as_sparse(self.transitions))

    def successors(self) -> Sparse:
        """Return a square matrix that has an entry wherever a pair of a sparse process leads."""
        rows: Sparse = self.transitions
        flags = np.ones(rows.nnz, np.bool_)
        return compressed(flags, rows.indices, rows.indptr[self.first], self.size)

    def under(self, policy: Ints) -> "Process":
        """Return the process in which each state has only the pair that `policy` chooses."""
        parts = self.transitions[policy], self.ends[policy], self.rewards[policy]
        return Process(np.arange(self.size + 1), *parts, self.discount, self.defect)

    def mixed(self, chances: Floats) -> "Process":
        """Return the process with one pair a state, which takes each pair here by its chance."""
        pairs = len(chances)
        mix = as_sparse(compressed(chances, np.arange(pairs), self.first, pairs))
        parts = mix @ self.transitions, mix @ self.ends, mix @ self.rewards
        return Process(np.arange(self.size + 1), *parts, self.discount, self.defect)


@dataclass(frozen=True, eq=False)
class Solution:
    """The value of each state, within `bound` of the optimum, and a policy that earns it."""

    values: Floats
    policy: Ints
    iterations: int
    bound: float
