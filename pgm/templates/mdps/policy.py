"""Policies for an MDP, as users write them."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Floats
from pgm.data.choices import Choices, read_choices
from pgm.errors import ModelError, listing
from pgm.templates.mdps.outcomes import Dynamics, rescale
from pgm.templates.mdps.solution import MDPSolution

Policy: TypeAlias = (
    Hashable
    | Mapping[Any, object]
    | Callable[[Any], object]
    | list[Any]
    | Array
    | pd.Series
    | pd.DataFrame
    | MDPSolution[Any]
)


def read_policy(dynamics: Dynamics, policy: Policy) -> Floats:
    """Return the chance of each pair; by step and pair for the policy of a finite horizon."""
    if isinstance(policy, MDPSolution):
        policy = policy.policy
    if isinstance(policy, pd.DataFrame) and policy.index.name == "step" and len(policy):
        return np.array([read_policy(dynamics, row) for _, row in policy.iterrows()])
    choices = read_choices(
        dynamics.actions, [dynamics.states], *_keys_and_entries(dynamics, policy)
    )
    choices = Choices._make(column[~dynamics.terminal[choices.cases]] for column in choices)
    pairs = dynamics.pairs(choices.cases, choices.actions)
    if (pairs == MISSING).any():
        at = pairs.argmin()
        fault = f"the unavailable action {dynamics.actions[choices.actions[at]]!r}"
        raise _unusable(dynamics, fault, choices.cases[at])
    chances = 1.0 * (dynamics.pair_actions == MISSING)
    chances[pairs] = choices.chances
    first = dynamics.process.first
    sums = np.add.reduceat(chances, first[:-1])
    if not sums.all():
        raise _unusable(dynamics, "no action", int(np.argmax(sums == 0)))
    rescale(chances, first, sums, lambda state: f"policy in state {dynamics.states[state]!r}")
    return np.asarray(chances / np.add.reduceat(chances, first[:-1])[dynamics.process.owners])


def _keys_and_entries(dynamics: Dynamics, policy: Any) -> tuple[Any, Any]:
    states = dynamics.states
    if isinstance(policy, pd.Series | pd.DataFrame):
        return policy.index, policy
    if isinstance(policy, Mapping):
        return list(policy), list(policy.values())
    if callable(policy):
        live = zip(states, dynamics.terminal, strict=True)
        return states.index, [None if terminal else policy(state) for state, terminal in live]
    if not isinstance(policy, list | np.ndarray):
        return states.index, [policy] * len(states)
    if len(policy) != len(states):
        raise ModelError(f"The policy has {len(policy)} entries, for {len(states)} states.")
    if isinstance(policy, np.ndarray) and policy.ndim > 1:
        if policy.shape[1:] != (len(dynamics.actions),):
            raise ModelError(f"A policy's probabilities need {len(dynamics.actions)} columns.")
        policy = pd.DataFrame(policy, columns=dynamics.actions.index)
    return states.index, policy.tolist() if np.ma.isMaskedArray(policy) else policy


def _unusable(dynamics: Dynamics, fault: str, state: int) -> ModelError:
    available = dynamics.pair_actions[dynamics.process.owners == state]
    return ModelError(
        f"The policy has {fault} for the state {dynamics.states[state]!r}. Use one of "
        f"{listing([dynamics.actions[action] for action in available])}."
    )
