"""Causes that act independently: each proposes a grade for the effect, which takes the highest.

A table over all the causes is never needed, since the highest so far can be carried along a chain
of small tables, one for each cause (Heckerman, 1993).
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints


class NoisyMax(NamedTuple):
    """The parameters, each with a last axis for the states of the effect."""

    proposals: Sequence[Floats]
    """For each cause, the distribution of what it proposes in each of its states."""
    leak: Floats
    """The same for all the causes that are left out of the model."""
    grades: Ints
    """The states of the effect, from the highest down to absent."""

    def table(self) -> Floats:
        """Return the effect's distribution for each combination of causes, the last fastest."""
        ranked = [rows[:, self.grades] for rows in (self.leak[None], *self.proposals)]
        return np.ascontiguousarray(reduce(_higher, ranked)[:, self.grades.argsort()])

    def links(self, order: Sequence[int]) -> list["NoisyMax"]:
        """Return the chain over the causes in `order`. A link's first cause is the link before."""
        same = np.eye(len(self.grades))
        first = self._replace(proposals=[self.proposals[order[0]]])
        absent = same[self.grades[-1]]
        return [
            first,
            *(NoisyMax([same, self.proposals[at]], absent, self.grades) for at in order[1:]),
        ]

    def gradient(self, slopes: Floats, cause: int | None) -> Floats:
        """Return the derivatives by the proposals of a `cause`, or by the leak if that is None.

        `slopes` are those by the entries of `table`, which is linear in each cause's proposals.
        """
        shape = [len(rows) for rows in self.proposals]
        columns = []
        for sure in np.eye(len(self.grades)):
            if cause is None:
                columns.append([np.dot(self._replace(leak=sure).table().ravel(), slopes)])
                continue
            proposals = list(self.proposals)
            proposals[cause] = np.tile(sure, (shape[cause], 1))
            terms = self._replace(proposals=proposals).table().ravel() * slopes
            by_state = terms.reshape(int(np.prod(shape[:cause])), shape[cause], -1)
            columns.append(by_state.sum(axis=(0, 2)))
        return np.array(columns).T


class Chain(NamedTuple):
    """The variables that stand for one noisy node in a factor graph."""

    noisy: NoisyMax
    causes: Sequence[int]
    """The variable of each cause."""
    order: Sequence[int]
    """The cause that each link takes in, by its place among `causes`."""
    links: Sequence[int]
    """The variable of each link. The last is the effect itself, and the others are hidden."""


def _higher(first: Floats, second: Floats) -> Floats:
    """Return the distribution of the higher of two grades, for each pair of rows."""
    pairs: Floats = first[:, None] * (second + _lower(second)) + _lower(first)[:, None] * second
    return np.minimum(pairs, 1).reshape(-1, first.shape[1])


def _lower(rows: Floats) -> Floats:
    # Summed and not subtracted from 1, so that tiny chances keep their digits.
    tails = np.zeros_like(rows)
    tails[:, :-1] = rows[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return tails
