"""Episodes of a POMDP, which all take their steps together."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints, log_of
from pgm.errors import ModelError
from pgm.inference.sampling import Draw, Sampler
from pgm.memory import require
from pgm.networks.results import distribution
from pgm.solvers.bellman.process import compressed
from pgm.templates.mdps.outcomes import labels_at
from pgm.templates.pomdps.hidden import Hidden
from pgm.templates.pomdps.solution import POMDPSolution


def episodes_of(hidden: Hidden, policy: Any, steps: int, count: int, seed: int) -> pd.DataFrame:
    """Return the steps of `count` episodes, indexed by episode and step."""
    closed = hidden.closed
    outcomes = closed.outcomes
    ways = len(outcomes.probability)
    choose, width = _chooser(hidden, policy, steps)
    size = count * (200 * steps + 32 * (ways + width))
    require(size, f"Simulating {count * steps:,} steps", "Simulate fewer at a time.")
    by_pair = compressed(outcomes.probability, np.arange(ways), closed.starts, ways)
    sampler = Sampler([hidden.initial[None], by_pair, hidden.sensor])

    def draw(table: int, rows: Ints, step: int) -> Ints:
        slots = np.array([rows, rows], np.int32)
        sampler.fill(slots, [Draw(1, table, [(0, 1)])], seed + 3 * step + table)
        return np.asarray(slots[1], np.int64)

    episodes = np.arange(count)
    states = draw(0, np.zeros(count, np.int64), 0)
    log_beliefs = np.tile(log_of(hidden.initial), (count, 1))
    records = [np.zeros((4, 0), np.int64)]
    for step in range(steps):
        ongoing = ~closed.terminal[states]
        if not ongoing.any():
            break
        episodes = episodes[ongoing]
        log_beliefs = log_beliefs[ongoing]
        actions = choose(np.exp(log_beliefs), step)
        taken = draw(1, hidden.pairs[actions, states[ongoing]], step)
        states = outcomes.next_state[taken]
        seen = draw(2, actions * len(hidden.states) + states, step)
        for action in np.unique(actions).tolist():
            rows = actions == action
            log_beliefs[rows] = hidden.advance(log_beliefs[rows], action, seen[rows])
        records.append(np.array([episodes, np.full(len(episodes), step), taken, seen]))

    joined = np.concatenate(records, axis=1)
    episodes, numbers, taken, seen = joined[:, np.argsort(joined[0], kind="stable")]
    table = closed.labelled(outcomes.take(taken)).drop(columns="probability")
    table.insert(3, "observation", labels_at(hidden.observations, seen))
    table["terminated"] = closed.terminal[outcomes.next_state[taken]]
    return table.set_axis(pd.MultiIndex.from_arrays([episodes, numbers], names=["episode", "step"]))


def _chooser(hidden: Hidden, policy: Any, steps: int) -> tuple[Callable[[Floats, int], Ints], int]:
    """Return the function from beliefs and a step to actions, and its room for each belief."""
    if isinstance(policy, POMDPSolution):
        if (policy._hidden.states, policy._hidden.actions) != (hidden.states, hidden.actions):
            raise ModelError("The solution is of a POMDP with other states or actions.")
        if policy.horizon is not None and steps > policy.horizon:
            raise ModelError(f"The policy covers {policy.horizon:,} steps, not {steps:,}.")
        return policy._actions, hidden.problem.corner_entries
    if not callable(policy) and hidden.actions.find(policy) is None and not isinstance(policy, str):
        raise ModelError(
            "A policy for a POMDP is the result of solve(), a function from a belief to an action, "
            f"or one action, and not {type(policy).__name__}. It cannot depend on the state."
        )
    if not callable(policy):
        action = hidden.action(policy)
        return lambda beliefs, _: np.full(len(beliefs), action), 0

    def by_function(beliefs: Floats, step: int) -> Ints:
        chosen = [policy(distribution([hidden.states], belief)) for belief in beliefs]
        return np.array(list(map(hidden.action, chosen)))

    return by_function, 0
