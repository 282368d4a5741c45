"""What an MDP is made of: its labels, the pairs of a state and an action, and their outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Flags, Floats, Ints
from pgm.data.states import States
from pgm.errors import ModelError
from pgm.memory import require
from pgm.nodes.cpt import EXACT, ROUNDING
from pgm.solvers.bellman.process import Places, Process, offsets, places
from pgm.templates.end import END


class Outcomes(NamedTuple):
    """What may follow each pair. Those of pair p run from `starts[p]` up to `starts[p + 1]`."""

    starts: Places
    next_state: Ints
    probability: Floats
    reward: Floats
    terminated: Flags


@dataclass(frozen=True, eq=False)
class Dynamics:
    """A `Process` with its labels."""

    states: States
    actions: States
    process: Process
    pair_actions: Ints
    """The action of each pair, or `MISSING` for that of a terminal state."""
    listed: Outcomes | None = None
    """The outcomes, where they say more than the process does."""

    @cached_property
    def outcomes(self) -> Outcomes:
        """Each way that each pair can turn out."""
        if self.listed is not None:
            return self.listed
        starts, targets, weights = self.process.as_sparse().rows
        rewards = np.repeat(self.process.rewards, np.diff(starts))
        return Outcomes(starts, targets.astype(np.int64), weights, rewards, weights < 0)

    @cached_property
    def arrivals(self) -> Ints:
        """The next state of each outcome, or -1 if it ends the episode."""
        return np.where(self.outcomes.terminated, -1, self.outcomes.next_state)

    @cached_property
    def terminal(self) -> Flags:
        """Which states have no action."""
        return np.asarray(self.pair_actions.take(self.process.first[:-1]) == MISSING)

    @cached_property
    def pair_grid(self) -> Ints:
        """The pair of each state and action, or `MISSING`; shape (states, actions)."""
        return np.asarray(self.by_state_and_action(self.process.pairs.astype(np.int64), MISSING))

    def by_state_and_action(self, values: Array, absent: float) -> Array:
        """Return values of the pairs in an array of shape (states, actions)."""
        shape = len(self.states), len(self.actions)
        require(8 * shape[0] * shape[1], "A table of all the states by all the actions", "")
        grid, real = np.full(shape, absent, values.dtype), self.pair_actions != MISSING
        grid[self.process.owners[real], self.pair_actions[real]] = values[real]
        return grid

    def where(self, pair: int) -> str:
        """Return the phrase that names a pair."""
        state, action = int(self.process.owners[pair]), int(self.pair_actions[pair])
        return f"action {self.actions[action]!r} in state {self.states[state]!r}"

    def columns(self, chosen: Array) -> dict[str, Any]:
        """Return the columns of the `chosen` outcomes, with their states and actions."""
        outcomes = self.outcomes
        pairs = np.searchsorted(outcomes.starts, chosen, side="right") - 1
        return {
            "state": labels_at(self.states, self.process.owners[pairs]),
            "action": labels_at(self.actions, self.pair_actions[pairs]),
            "next_state": labels_at(self.states, outcomes.next_state[chosen]),
            "probability": outcomes.probability[chosen],
            "reward": outcomes.reward[chosen],
            "terminated": outcomes.terminated[chosen],
        }

    def fingerprint(self) -> list[Array]:
        """Return the outcomes in an order that does not depend on how they were listed."""
        starts, *columns = self.outcomes
        order = np.lexsort([*columns, np.repeat(self.process.pairs, np.diff(starts))])
        return [self.process.first, self.pair_actions, starts, *(each[order] for each in columns)]

    @cached_property
    def closed(self) -> "Dynamics":
        """The same dynamics with no way to end: terminal states stay put, as does an added END."""
        outcomes, process = self.outcomes, self.process
        states, first, actions = self.states, process.first, self.pair_actions
        counts, rewards = np.diff(outcomes.starts), process.rewards
        if outcomes.terminated.any():
            if END not in states.labels:
                states = States(states.name, [*states, END])
                first, counts = places(np.append(first, first[-1] + 1)), np.append(counts, 0)
                actions, rewards = np.append(actions, MISSING), np.append(rewards, 0.0)
            targets = np.where(outcomes.terminated, states.position(END), outcomes.next_state)
        else:
            targets = outcomes.next_state
        idle = np.flatnonzero(actions[first[:-1]] == MISSING)
        at = offsets(counts)[first[idle]].astype(np.int64)
        rows = (
            offsets(np.maximum(counts, 1)),
            places(np.insert(targets, at, idle)),
            np.insert(outcomes.probability, at, 1.0),
        )
        whole = replace(process, first=first, rows=rows, ends=0 * rewards, rewards=rewards)
        return Dynamics(states, self.actions, whole, actions)


def labels_at(domain: States, codes: Array) -> pd.Index:
    """Return the labels at `codes`, with None for `MISSING`."""
    if codes.min(initial=0) >= 0:
        return domain.index.take(codes)
    labels = np.fromiter([*domain, None], dtype=object)
    return pd.Index(labels.take(codes), dtype=object, name=domain.name, tupleize_cols=False)


def rescale(weights: Floats, starts: Places, sums: Floats, where: Any, hint: str = "") -> float:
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
    if not errors.max() <= ROUNDING:
        row = int(np.argmin(errors <= ROUNDING))
        raise ModelError(f"The probabilities of {where(row)} sum to {sums[row]:.6g}, not 1.{hint}")
    if errors.max() > EXACT:
        weights /= np.repeat(np.where(errors > EXACT, sums, 1), np.diff(starts))
    return float(errors.max(where=errors <= EXACT, initial=0))
