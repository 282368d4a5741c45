"""What an MDP is made of: its labels, the pairs of a state and an action, and their outcomes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Flags, Floats, Ints, bounds_of
from pgm.data.states import States
from pgm.errors import ModelError
from pgm.memory import require
from pgm.nodes.row_sums import EXACT_SUM, SUM_TOLERANCE, divisors
from pgm.solvers.bellman.process import EPSILON, Process, compressed
from pgm.solvers.chains.classes import as_sparse, sources
from pgm.templates.end import END


class Outcomes(NamedTuple):
    """The columns of an MDP's table, with positions for labels."""

    state: Ints
    action: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    terminated: Flags

    def take(self, rows: Array) -> "Outcomes":
        """Return these `rows`."""
        return Outcomes._make(column[rows] for column in self)

    def in_order(self) -> "Outcomes":
        """Return the rows in an order that does not depend on how they were listed."""
        return self.take(np.lexsort(self))


@dataclass(frozen=True, eq=False)
class Dynamics:
    """A `Process` with its labels."""

    states: States
    actions: States
    process: Process
    pair_actions: Ints
    """The action of each pair, or `MISSING` for that of a terminal state."""
    listed: Outcomes | None = None
    """The outcomes, where they may say more than the process does."""

    @classmethod
    def of(cls, states: States, actions: States, outcomes: Outcomes, discount: float) -> "Dynamics":
        """Return the dynamics that have these `outcomes`, in any order."""
        # Terminal states take a pair of their own, which has no outcomes.
        size = len(states)
        width = len(actions) + 1
        idle = np.flatnonzero(np.bincount(outcomes.state, minlength=size) == 0)
        keys = np.append(outcomes.state * width + outcomes.action + 1, idle * width)
        keys, pairs = np.unique(keys, return_inverse=True)
        owners, pair_actions = np.divmod(keys, width)
        pair_actions -= 1

        order = np.flatnonzero(outcomes.probability)
        order = order[np.argsort(pairs[order], kind="stable")]
        listed = outcomes.take(order)
        pairs = pairs[order]

        def total(terms: Array) -> Floats:
            return np.bincount(pairs, terms, len(keys)).astype(np.float64)

        chances = listed.probability
        starts = pairs.searchsorted(np.arange(len(keys) + 1))
        where = partial(pair_name, states, actions, owners, pair_actions)
        stops = np.isin(owners, idle)
        defect = rescale(chances, starts, total(chances) + stops, where)

        rewards = total(chances * listed.reward)
        # A fair bet must come to exactly 0, or repeating it for ever would seem to pay.
        rewards[np.abs(rewards) <= 4 * EPSILON * total(chances * np.abs(listed.reward))] = 0
        sure = ~varies(listed.reward, pairs)[pairs]
        rewards[pairs[sure]] = listed.reward[sure]

        moves = compressed(chances * ~listed.terminated, listed.next_state.clip(0), starts, size)
        ends = total(chances * listed.terminated) + stops
        process = Process(bounds_of(np.bincount(owners)), moves, ends, rewards, discount, defect)
        return cls(states, actions, process.as_sparse(), pair_actions, listed)

    @cached_property
    def outcomes(self) -> Outcomes:
        """Each way that each pair can turn out, in the order of the pairs."""
        if self.listed is not None:
            return self.listed
        moves = as_sparse(self.process.transitions)
        pairs = sources(moves)
        return Outcomes(
            state=self.process.owners[pairs],
            action=self.pair_actions[pairs],
            next_state=moves.indices.astype(np.int64),
            probability=moves.data,
            reward=self.process.rewards[pairs],
            terminated=np.zeros(len(pairs), np.bool_),
        )

    @cached_property
    def starts(self) -> Ints:
        """The outcomes of pair p run from `starts[p]` up to `starts[p + 1]`."""
        pairs = self.pairs(self.outcomes.state, self.outcomes.action)
        return bounds_of(np.bincount(pairs, minlength=len(self.pair_actions)))

    @cached_property
    def arrivals(self) -> Ints:
        """The next state of each outcome, or -1 if it ends the episode."""
        return np.where(self.outcomes.terminated, -1, self.outcomes.next_state)

    @cached_property
    def terminal(self) -> Flags:
        """Which states have no action."""
        return np.asarray(self.pair_actions[self.process.first[:-1]] == MISSING)

    def pairs(self, states: Ints, actions: Ints) -> Ints:
        """Return the pair of each of these states and actions, or `MISSING` if there is none."""
        width = len(self.actions) + 1
        keys = self.process.owners * width + self.pair_actions
        wanted = states * width + actions
        found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return np.where(keys[found] == wanted, found, MISSING)

    def by_state_and_action(self, values: Array, absent: float) -> Array:
        """Return values of the pairs in an array of shape (states, actions)."""
        shape = len(self.states), len(self.actions)
        require(8 * shape[0] * shape[1], "A table of all the states by all the actions", "")
        grid = np.full(shape, absent, values.dtype)
        real = self.pair_actions != MISSING
        grid[self.process.owners[real], self.pair_actions[real]] = values[real]
        return grid

    def labelled(self, outcomes: Outcomes) -> pd.DataFrame:
        """Return `outcomes` as a new table."""
        columns: dict[str, Any] = outcomes._asdict()
        columns["state"] = labels_at(self.states, outcomes.state)
        columns["action"] = labels_at(self.actions, outcomes.action)
        columns["next_state"] = labels_at(self.states, outcomes.next_state)
        return pd.DataFrame(columns, copy=True)

    @cached_property
    def closed(self) -> "Dynamics":
        """The same dynamics with no way to end: terminal states stay put, as does an added END."""
        if not self.process.can_end:
            return self
        states = self.states
        outcomes = self.outcomes
        terminal = self.terminal
        if outcomes.terminated.any():
            if END not in states.labels:
                states = States(states.name, [*states, END])
                terminal = np.append(terminal, True)
            arrivals = np.where(outcomes.terminated, states.position(END), outcomes.next_state)
            outcomes = outcomes._replace(next_state=arrivals, terminated=arrivals < 0)
        idle = np.flatnonzero(terminal)
        loops = np.broadcast_arrays(idle, MISSING, idle, 1.0, 0.0, False)
        outcomes = Outcomes._make(map(np.append, outcomes, loops))
        return Dynamics.of(states, self.actions, outcomes, self.process.discount)


def varies(values: Array, groups: Ints) -> Flags:
    """Return, for each group, whether its `values` differ."""
    some = np.zeros(groups.max(initial=0) + 1, values.dtype)
    some[groups] = values
    return np.bincount(groups, values != some[groups]) > 0


def pair_name(states: States, actions: States, owners: Ints, pair_actions: Ints, pair: int) -> str:
    """Return the phrase that names a pair."""
    return f"action {actions[int(pair_actions[pair])]!r} in state {states[int(owners[pair])]!r}"


def labels_at(domain: States, codes: Array) -> pd.Index:
    """Return the labels at `codes`, with None for `MISSING`."""
    if codes.min(initial=0) >= 0:
        return domain.index.take(codes)
    labels = np.fromiter([*domain, None], dtype=object)
    return pd.Index(labels.take(codes), dtype=object, name=domain.name, tupleize_cols=False)


def rescale(
    weights: Floats, starts: Ints, sums: Floats, where: Callable[[int], str], hint: str = ""
) -> float:
    """Scale rounding out of compressed rows with these `sums`, and return what is left of it.

    Raises
    ------
    ModelError
        If a row is not a distribution. `where(row)` names it.
    """
    if not weights.min(initial=0) >= 0:
        entry = int(np.argmin(weights >= 0))
        row = int(np.searchsorted(starts, entry, side="right")) - 1
        raise ModelError(f"The {where(row)} has the probability {weights[entry]:g}. Use 0 to 1.")
    errors = np.abs(sums - 1)
    if not errors.max() <= SUM_TOLERANCE:
        row = int(np.argmin(errors <= SUM_TOLERANCE))
        raise ModelError(f"The probabilities of {where(row)} sum to {sums[row]:.6g}, not 1.{hint}")
    if errors.max() > EXACT_SUM:
        weights /= np.repeat(divisors(sums), np.diff(starts))
    return float(errors.max(where=errors <= EXACT_SUM, initial=0))
