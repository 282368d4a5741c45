"""A POMDP as arrays, and the beliefs that follow from a belief."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints, Sparse, bounds_of
from pgm.solvers.bellman.process import EPSILON, compressed
from pgm.solvers.chains.classes import sources


class Successors(NamedTuple):
    """A row for each belief, action, and observation that can follow those."""

    joints: Sparse
    """P(next state, observation): the next belief, times the chance of reaching it."""
    pairs: Ints
    """The number of the belief × the actions + the action."""
    observations: Ints


@dataclass(frozen=True, eq=False)
class Problem:
    """The tables of a POMDP. The matrices are CSR, and have the row `action × states + state`."""

    transitions: Sparse
    """P(next state | action, state)."""
    sensor: Sparse
    """P(observation | action, next state)."""
    rewards: Floats
    """Shape (actions, states)."""
    discount: float

    @property
    def actions(self) -> int:
        """The number of actions."""
        return len(self.rewards)

    @property
    def size(self) -> int:
        """The number of states."""
        return int(self.rewards.shape[1])

    @cached_property
    def by_action(self) -> list[Sparse]:
        """The transition matrix of each action."""
        return [self.transitions[rows] for rows in self.rows(np.arange(self.actions))]

    @cached_property
    def _side_by_side(self) -> Sparse:
        from scipy.sparse import hstack

        return hstack(self.by_action, format="csr")

    @cached_property
    def corner_entries(self) -> int:
        """The number of entries in the successors of the beliefs that are sure of a state."""
        return int(np.diff(self.sensor.indptr)[self._side_by_side.indices].sum())

    @property
    def plan_entries(self) -> float:
        """The number of probabilities in the backup of one plan, on average."""
        return float(self.transitions.nnz + self.sensor.nnz) / self.actions

    @cached_property
    def signs(self) -> Sparse:
        """The sensor transposed: a row for each action and observation, and a column a state."""
        from scipy.sparse import vstack

        parts = [self.sensor[rows].T for rows in self.rows(np.arange(self.actions))]
        return vstack(parts, format="csr")

    def rows(self, actions: Ints) -> Ints:
        """Return the rows of the matrices that belong to each of `actions`."""
        return actions[:, None] * self.size + np.arange(self.size)

    def successors(self, beliefs: Sparse) -> Successors:
        """Return what can follow each row of `beliefs`, by Bayes' rule without its division."""
        predictions = beliefs @ self._side_by_side
        seen = self.sensor[predictions.indices]
        entries = sources(seen)
        actions, states = np.divmod(predictions.indices[entries], self.size)
        pairs = sources(predictions)[entries] * self.actions + actions
        keys = pairs * seen.shape[1] + seen.indices
        chances = predictions.data[entries] * seen.data
        order = np.flatnonzero(chances)
        order = order[np.argsort(keys[order], kind="stable")]
        keys, counts = np.unique(keys[order], return_counts=True)
        joints = compressed(chances[order], states[order], bounds_of(counts), self.size)
        joints.sort_indices()
        return Successors(joints, *np.divmod(keys, seen.shape[1]))

    def rounding(self, steps: float) -> float:
        """Return what rounding may add to a value, where rewards add up over so many `steps`."""
        terms = self.size + self.sensor.shape[1]
        return float(EPSILON * (32 + np.sqrt(terms)) * np.abs(self.rewards).max() * steps**2)
