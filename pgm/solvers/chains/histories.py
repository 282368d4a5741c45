"""A chain of higher order as a first-order chain whose states are histories.

A history is the last `order` states, numbered with the oldest as the most significant digit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm.arrays import Flags, Floats, Ints, dense, row_numbers
from pgm.memory import require
from pgm.solvers.chains.classes import Classes, Matrix, as_sparse, block, sources
from pgm.solvers.chains.hitting import endings
from pgm.solvers.chains.powers import power, power_times
from pgm.solvers.chains.stationary import stationary


@dataclass(frozen=True)
class Membership:
    """Pairs of a class and one of its states, sorted, and what each class is like."""

    group: Ints
    state: Ints
    closed: Flags
    periods: Ints


class Histories:
    """The chain of a table whose rows are histories and whose columns are next states.

    In a first-order chain, a history is a state.
    """

    def __init__(self, transition: Matrix) -> None:
        count, self.size = transition.shape
        self.latest: Ints = np.arange(count) % self.size
        self.moves = transition
        if count > self.size:
            rows = as_sparse(transition)
            ends = sources(rows) * self.size % count + rows.indices
            self.moves = type(rows)((rows.data, ends, rows.indptr), shape=(count, count))

    @property
    def _first_order(self) -> bool:
        return bool(len(self.latest) == self.size)

    @cached_property
    def classes(self) -> Classes:
        """The communicating classes of the histories."""
        return Classes(self.moves)

    @cached_property
    def shares(self) -> Floats:
        """Each history's share of the time within its closed class; 0 if it is transient."""
        return stationary(self.moves, self.classes)

    def marginal(self, weights: Floats | Flags, lag: int = 0) -> Floats:
        """Return the total weight of the histories by their state `lag` steps before the last."""
        return np.asarray(weights.reshape(-1, self.size, self.size**lag).sum(axis=(0, 2)))

    def n_step(self, steps: int) -> Matrix:
        """Return P(state `steps` steps on | history)."""
        if self._first_order:
            return power(self.moves, steps)
        return power_times(self.moves, steps, np.eye(self.size)[self.latest])

    def long_run(self, start: Floats | None = None) -> Floats:
        """Return each state's share of time after `start`; with none, within its closed class."""
        shares = self.shares
        if start is not None:
            shares = shares * endings(self.moves, self.classes, start)[self.classes.label]
        return self.marginal(shares)

    @cached_property
    def membership(self) -> Membership:
        """The classes of the states themselves.

        At a higher order, each closed class of histories gives the class of the states in it,
        and two such classes may overlap. The states in none follow, grouped by which can come
        after which.
        """
        classes, size = self.classes, self.size
        if self._first_order:
            state = np.argsort(classes.label, kind="stable")
            return Membership(classes.label[state], state, classes.closed, classes.periods)
        pairs, periods = np.unique(self._pairs[classes.recurrent]), classes.periods[classes.closed]
        count = len(periods)
        if len(passing := np.setdiff1d(np.arange(size), pairs % size)):
            follows = np.zeros((size, size))
            follows[self.latest[sources(self.moves)], self.latest[self.moves.indices]] = 1
            rest = Classes(block(follows, passing, passing))
            pairs = np.r_[pairs, np.sort((count + rest.label) * size + passing)]
            periods = np.r_[periods, rest.periods]
        return Membership(pairs // size, pairs % size, np.arange(len(periods)) < count, periods)

    @property
    def _pairs(self) -> Ints:
        """For each recurrent history, its closed class and latest state as one number."""
        closed_before = self.classes.closed.cumsum() - 1
        return np.asarray(closed_before[self.classes.label] * self.size + self.latest)

    def member_shares(self) -> Floats:
        """Return, for each pair in `membership`, the state's share of the time in that class."""
        found, recurrent = self.membership, self.classes.recurrent
        shares = np.zeros(len(found.state))
        pair = np.unique(self._pairs[recurrent], return_inverse=True)[1]
        by_history = self.shares[recurrent]
        shares[found.closed[found.group]] = np.bincount(pair, by_history)
        return shares

    def stationary_distributions(self) -> Floats:
        """Return the stationary distribution of each closed class, shape (classes, states)."""
        count, recurrent = int(self.classes.closed.sum()), self.classes.recurrent
        what = f"The table of {count:,} closed classes by {self.size:,} states"
        require(8 * count * self.size, what, "Ask for summary() or stationary(start=).")
        shares = self.shares[recurrent]
        rows = np.bincount(self._pairs[recurrent], shares, minlength=count * self.size)
        return np.asarray(rows, np.float64).reshape(count, self.size)


@np.errstate(divide="ignore", over="ignore")
def return_times(shares: Floats) -> Floats:
    """Return the mean steps between visits to states with these stationary shares (Kac's lemma)."""
    return 1 / shares


def step_by_step(joint: Floats, states: int, order: int) -> list[Floats]:
    """Return P(state t | all earlier states) for each step of a distribution over histories.

    After a beginning that cannot happen, all states are equally likely.
    """
    tables = []
    for step in range(order):
        rows = joint.reshape(states**step, states, -1).sum(axis=2)
        totals = rows.sum(axis=1, keepdims=True)
        tables.append(
            np.divide(rows, totals, out=np.full(rows.shape, 1 / states), where=totals > 0)
        )
    return tables


def joint_of(tables: list[Matrix]) -> Floats:
    """Return the distribution over histories that `step_by_step` turns into `tables`."""
    joint = np.ones(1)
    for table in tables:
        joint = (joint[:, None] * dense(table)).ravel()
    return joint


def over_history(table: Matrix, lags: list[int], order: int) -> Matrix:
    """Return a row for each history of `order` states, from rows by the states `lags` back."""
    every_lag = list(range(order, 0, -1))
    if lags == every_lag:
        return table
    size = table.shape[1]
    digits = np.indices((size,) * order).reshape(order, -1)
    return table[row_numbers([(digits[order - lag], size) for lag in lags], size**order)]
