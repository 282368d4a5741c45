"""Linear-Gaussian models over time, as arrays, in square-root form.

No covariance is ever formed. Some numbers, the *entries*, are their means plus a vector of
independent *errors* times a table of *loadings*, which has a row for each error. An error is
standard normal, or else flat. The covariance is then `loadings.T @ loadings`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints


class Dynamics(NamedTuple):
    """For each kind of step: entries = offset + last state @ `moves` + errors @ `noises`.

    The entries are the readings, then the state that the next step depends on, then any others.
    """

    moves: Floats
    noises: Floats
    is_flat: Flags
    """Of each error of each kind of step."""
    is_triangular: bool = False
    """Whether `noises` starts with an upper triangle, over the readings and the state."""
    is_exact: bool = False
    """Whether a reading can leave no doubt of something, so that zeros must stay zeros."""
    is_tracked: bool = False
    """Whether the final entries are the errors of the last state, which a smoother needs."""
    is_joint: bool = True
    """If not, the entries after the state are wanted only one at a time, and before any reading."""


class Beliefs(NamedTuple):
    """Some distributions of a state. Belief b has `means[b]` and the loadings `roots[which[b]]`."""

    means: Floats
    which: Ints
    roots: Floats
    """Upper triangular."""
    is_flat: Flags

    @classmethod
    def blank(cls, count: int, size: int) -> "Beliefs":
        """Return what comes before a first step, which depends on none of it."""
        which = np.zeros(count, np.int64)
        is_flat = np.zeros((1, size), np.bool_)
        return cls(np.zeros((count, size)), which, np.zeros((1, size, size)), is_flat)

    def take(self, some: slice | Ints) -> "Beliefs":
        """Return `some` of the beliefs, with only the roots that they need."""
        which = self.which[some]
        if (which == which[:1]).all():
            used = which[:1]
            which = np.zeros(len(which), np.int64)
        else:
            used, which = np.unique(which, return_inverse=True)
        return Beliefs(self.means[some], which, self.roots[used], self.is_flat[used])

    def followed_by(self, others: "Beliefs") -> "Beliefs":
        """Return these beliefs and then the `others`."""
        shifted = others._replace(which=others.which + len(self.roots))
        return Beliefs(*(np.concatenate(pair) for pair in zip(self, shifted, strict=True)))


@dataclass(frozen=True)
class LinearChain:
    """Rows that are the steps of one sequence after another, each with its kind and readings."""

    dynamics: Dynamics
    kinds: Ints
    offsets: Floats
    offset_of: Ints
    """Which of the `offsets` each row has."""
    readings: Floats
    """NaN is a hole."""
    bounds: Ints
    """Sequence s is the rows from `bounds[s]` to `bounds[s + 1]`."""
    before: Beliefs
    """The state before each sequence."""

    @property
    def state(self) -> slice:
        """Where the state is among the entries."""
        first = self.readings.shape[1]
        return slice(first, first + self.dynamics.moves.shape[1])

    @property
    def height(self) -> int:
        """The rows of a table: one for each reading and entry of the state, then spare ones."""
        noises = self.dynamics.noises.shape[1]
        return max(self.state.stop * (1 if self.dynamics.is_triangular else 2) + noises, 1)

    @property
    def kept(self) -> int:
        """The rows of a table that can hold more than zeros, once it is triangular."""
        return (
            self.state.stop if self.dynamics.moves.shape[2] == self.state.stop > 0 else self.height
        )

    def part(self, rows: slice, carried: Beliefs | None = None) -> "LinearChain":
        """Return some `rows`. If they start within a sequence, that has `carried` a belief."""
        first = int(self.bounds.searchsorted(rows.start, "right")) - 1
        end = int(self.bounds.searchsorted(rows.stop))
        before = self.before.take(slice(first, end))
        if carried is not None and self.bounds[first] < rows.start:
            before = carried.followed_by(self.before.take(slice(first + 1, end)))
        return replace(
            self,
            kinds=self.kinds[rows],
            offset_of=self.offset_of[rows],
            readings=self.readings[rows],
            bounds=self.bounds[first : end + 1].clip(rows.start, rows.stop) - rows.start,
            before=before,
        )


class Filtered(NamedTuple):
    """What the Kalman filter knows in each of the first rows of a chain."""

    means: Floats
    """Of the entries after the readings, given the readings so far."""
    distances: Floats
    """The sum of the squared errors that the row's readings imply."""
    table_of: Ints
    tables: Floats
    """Loadings, which rows share. They are upper triangular over the readings and the state.

    The error at a reading's place is the one that it reveals. A hole has zeros there, and so does
    a reading that was certain. Those at the state's places are all that later steps depend on.
    """
    is_flat: Flags

    def first(self, count: int) -> "Filtered":
        """Return the first `count` rows."""
        rows = slice(count)
        return Filtered(self.means[rows], self.distances[rows], self.table_of[rows], *self[3:])

    def beliefs(self, rows: Ints, state: slice) -> Beliefs:
        """Return the distribution of the state after each of some `rows`."""
        roots = self.tables[:, state, state]
        return Beliefs(self.means[:, state], self.table_of, roots, self.is_flat[:, state]).take(
            rows
        )
