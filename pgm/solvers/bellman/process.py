"""A Markov decision process as arrays: one row for each pair of a state and an action."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pgm.arrays import Array, Floats, Sparse
from pgm.kernels.jit import kernel

Places: TypeAlias = NDArray[np.uint32]
"""Positions in an array. They are unsigned, which spares kernels a test at every look-up."""
Rows: TypeAlias = tuple[Places, Places, Floats]
"""Compressed rows `(starts, targets, weights)`. Dense rows have no targets."""

ROUNDING = float(np.finfo(float).eps)
ONE = np.uint32(1)
_DENSE_CELLS = 40_000


def places(positions: Array) -> Places:
    """Return `positions` in the type that the kernels index with."""
    return np.ascontiguousarray(positions, dtype=np.uint32)


def offsets(counts: Array) -> Places:
    """Return where each of consecutive runs of these lengths starts, and where the last ends."""
    starts = np.zeros(len(counts) + 1, np.uint32)
    np.cumsum(counts, out=starts[1:], dtype=np.uint32)
    return starts


@kernel
def _copy_rows(rows: Rows, chosen: Places, copy: Rows) -> None:
    starts, targets, weights = rows
    _, new_targets, new_weights = copy
    filled = np.uint64(0)
    for row in chosen:
        for entry in range(starts[row], starts[row + ONE]):
            new_targets[filled] = targets[entry]
            new_weights[filled] = weights[entry]
            filled += np.uint64(1)


def take_rows(rows: Rows, chosen: Places) -> Rows:
    """Return the `chosen` rows, side by side in memory."""
    starts, targets, weights = rows
    new_starts = offsets(starts[1:].take(chosen) - starts.take(chosen))
    if len(targets) < len(weights):
        return new_starts, targets, weights.reshape(-1, starts[1]).take(chosen, axis=0).ravel()
    size = int(new_starts[-1])
    copy = new_starts, np.empty(size, np.uint32), np.empty(size)
    _copy_rows(work=size)(rows, chosen, copy)
    return copy


@dataclass(frozen=True, eq=False)
class Process:
    """States, the pairs that each may choose from, and where each pair leads.

    Every state has a pair: that of a terminal state ends the episode at once, for no reward.
    A policy is an array that holds the chosen pair of each state.
    """

    first: Places
    """State s chooses among the pairs from `first[s]` up to `first[s + 1]`."""
    rows: Rows
    """P(next state, and the episode goes on | pair). A row may repeat a target."""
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
        return len(self.rows[2])

    @property
    def is_dense(self) -> bool:
        """Whether each row holds a probability for every state."""
        return len(self.rows[1]) < self.entries

    @cached_property
    def can_end(self) -> bool:
        """Whether any pair may end the episode."""
        return bool(self.ends.any())

    @cached_property
    def pairs(self) -> Places:
        """The positions of all the pairs."""
        return np.arange(len(self.rewards), dtype=np.uint32)

    @cached_property
    def owners(self) -> Places:
        """The state of each pair."""
        return np.repeat(np.arange(self.size, dtype=np.uint32), np.diff(self.first))

    @cached_property
    def unpaid(self) -> "Process":
        """The same process with no rewards."""
        return replace(self, rewards=np.zeros(len(self.rewards)))

    @cached_property
    def stays(self) -> Floats:
        """The chance that each pair leads back to its own state."""
        starts, targets, weights = self.rows
        if self.is_dense:
            return weights.take(starts[:-1] + self.owners)
        pairs = np.repeat(self.pairs, np.diff(starts))
        back = targets == self.owners.take(pairs)
        return np.bincount(pairs[back], weights[back], len(self.rewards)).astype(np.float64)

    @cached_property
    def noise(self) -> float:
        """What rounding may add to one backup, relative to the size of its terms."""
        return float(ROUNDING * (3 + np.sqrt(float(np.diff(self.rows[0]).max())) / 4))

    def compact(self) -> Floats | Sparse:
        """Return the rows as a matrix of shape (pairs, states), sparse if that saves much."""
        small = len(self.rewards) * self.size <= max(_DENSE_CELLS, 3 * self.entries)
        return self.to_array() if small else self.to_sparse()

    def to_sparse(self) -> Sparse:
        """Return the rows as a SciPy array of shape (pairs, states)."""
        from scipy.sparse import csr_array

        starts, targets, weights = self.as_sparse().rows
        parts = weights, targets.view(np.int32), starts.view(np.int32)
        matrix = csr_array(parts, shape=(len(self.rewards), self.size), copy=True)
        matrix.sum_duplicates()
        return matrix

    def to_array(self) -> Floats:
        """Return the rows as a dense array of shape (pairs, states)."""
        starts, targets, weights = self.rows
        if not self.is_dense:
            pairs = len(self.rewards)
            cells = np.repeat(np.arange(pairs) * self.size, np.diff(starts)) + targets
            weights = np.bincount(cells, weights, pairs * self.size).astype(float, copy=False)
        return weights.reshape(-1, self.size)

    def as_sparse(self) -> "Process":
        """Return the same process, with no zero stored."""
        if not self.is_dense:
            return self
        dense = self.to_array()
        pairs, targets = np.nonzero(dense)
        starts = offsets(np.bincount(pairs, minlength=len(dense)))
        return replace(self, rows=(starts, places(targets), dense[pairs, targets]))

    def only(self, pairs: Places) -> "Process":
        """Return the rows of these `pairs` alone, which no longer belong to states."""
        ends, rewards = self.ends.take(pairs), self.rewards.take(pairs)
        return replace(self, rows=take_rows(self.rows, pairs), ends=ends, rewards=rewards)

    def under(self, policy: Places) -> "Process":
        """Return the process in which each state has only the pair that `policy` chooses."""
        some = self.only(policy)
        return self._one_pair_each(some.rows, some.ends, some.rewards)

    def mixed(self, chances: Floats) -> "Process":
        """Return the process with one pair a state, which takes each pair here by its chance."""
        used = places(np.flatnonzero(chances))
        if len(used) == self.size:
            return self.under(used)
        starts, targets, weights = take_rows(self.as_sparse().rows, used)
        weights *= np.repeat(chances[used], np.diff(starts))
        runs = offsets(np.bincount(self.owners[used], minlength=self.size))
        ends, rewards = (
            np.bincount(self.owners, chances * each) for each in (self.ends, self.rewards)
        )
        return self._one_pair_each((starts[runs], targets, weights), ends, rewards)

    def _one_pair_each(self, rows: Rows, ends: Array, rewards: Array) -> "Process":
        first = np.arange(self.size + 1, dtype=np.uint32)
        return replace(self, first=first, rows=rows, ends=ends, rewards=rewards)


@dataclass(frozen=True, eq=False)
class Solution:
    """The value of each state, within `bound` of the optimum, and a policy that earns it."""

    values: Floats
    policy: Places
    iterations: int
    bound: float
