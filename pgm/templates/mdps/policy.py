"""Policies for an MDP, as users write them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Floats
from pgm.data.states import States
from pgm.data.table import numbers
from pgm.errors import EvidenceError, ModelError, listing
from pgm.nodes.cpt_forms import columns_in
from pgm.templates.mdps.dynamics import Dynamics, rescale
from pgm.templates.mdps.solution import MDPSolution


def read_policy(dynamics: Dynamics, policy: Any) -> Floats:
    """Return the chance of each pair; by step and pair for the policy of a finite horizon."""
    if isinstance(policy, MDPSolution):
        policy = policy.policy
    states, actions = dynamics.states, dynamics.actions
    if isinstance(policy, pd.DataFrame):
        if policy.index.name == "step" and len(policy):
            return np.array([read_policy(dynamics, row) for _, row in policy.iterrows()])
        return _randomised(dynamics, policy)
    if callable(policy):
        live = zip(states, dynamics.terminal, strict=True)
        policy = {state: policy(state) for state, terminal in live if not terminal}
    choices: Any
    if isinstance(policy, Mapping):
        if any(isinstance(row, Mapping | pd.Series) for row in policy.values()):
            return _randomised(dynamics, _as_frame(policy))
        rows, choices = _positions(states, list(policy)), list(policy.values())
    elif isinstance(policy, pd.Series):
        rows, choices = _positions(states, policy.index), policy
    elif isinstance(policy, list | np.ndarray):
        if len(policy) != len(states):
            raise ModelError(f"The policy has {len(policy)} entries, for {len(states)} states.")
        if isinstance(policy, np.ndarray) and policy.ndim == 2:
            if policy.shape[1] != len(actions):
                raise ModelError(f"A policy's probabilities need {len(actions)} columns.")
            return _randomised(dynamics, pd.DataFrame(policy, states.index, actions.index))
        rows, choices = np.arange(len(states)), policy
    else:
        actions.position(policy, ModelError)
        rows, choices = np.arange(len(states)), [policy] * len(states)
    chosen = np.full(len(states), MISSING)
    chosen[rows] = _codes(actions, choices, "action")
    chosen[dynamics.terminal] = MISSING
    chances = 1.0 * (dynamics.pair_actions == chosen.take(dynamics.process.owners))
    if not (covered := np.add.reduceat(chances, dynamics.process.first[:-1])).all():
        state = int(covered.argmin())
        raise _unavailable(dynamics, state, int(chosen[state]))
    return np.asarray(chances)


def _as_frame(policy: Mapping[Any, Any]) -> pd.DataFrame:
    """Return a dict whose entries are actions or distributions as a table of probabilities."""
    rows = [
        dict(row) if isinstance(row, Mapping | pd.Series) else {} if row is None else {row: 1.0}
        for row in policy.values()
    ]
    labels = list(dict.fromkeys(action for row in rows for action in row))
    cells = [[row.get(action, 0.0) for action in labels] for row in rows]
    return pd.DataFrame(cells, States("state", list(policy)).index, States("action", labels).index)


def _codes(domain: States, labels: Any, kind: str) -> Array:
    try:
        return domain.encode(labels)
    except EvidenceError as error:
        unknown = str(error).removeprefix(f"{domain.name} has no state ")
        known = unknown == str(error)
        raise ModelError(unknown if known else f"The MDP has no {kind} {unknown}") from None


def _positions(states: States, labels: Any) -> Array:
    """Return the positions of the states that a policy lists."""
    if isinstance(labels, pd.MultiIndex):
        labels = labels.tolist()
    rows = _codes(states, labels, "state")
    if rows.min(initial=0) < 0:
        raise ModelError("The policy has an entry for no state (None or NaN).")
    if (counts := np.bincount(rows, minlength=1)).max() > 1:
        raise ModelError(f"The policy lists the state {states[int(counts.argmax())]!r} twice.")
    return rows


def _randomised(dynamics: Dynamics, frame: pd.DataFrame) -> Floats:
    states, actions, process = dynamics.states, dynamics.actions, dynamics.process
    grid = np.zeros(dynamics.pair_grid.shape)
    rows, columns = _positions(states, frame.index), columns_in(actions, frame.columns.tolist())
    grid[np.ix_(rows, np.array(columns, np.int64))] = numbers("the policy", frame)
    grid[dynamics.terminal] = 0
    if (wrong := (np.nan_to_num(grid) != 0) & (dynamics.pair_grid == MISSING)).any():
        raise _unavailable(dynamics, *np.argwhere(wrong)[0])
    chances = np.where(dynamics.pair_actions < 0, 1, grid[process.owners, dynamics.pair_actions])
    sums = np.add.reduceat(chances, process.first[:-1])
    rescale(chances, process.first, sums, lambda state: f"policy in state {states[state]!r}")
    return np.asarray(chances / np.add.reduceat(chances, process.first[:-1]).take(process.owners))


def _unavailable(dynamics: Dynamics, state: int, action: int) -> ModelError:
    first = dynamics.process.first
    choices = [
        dynamics.actions[at] for at in dynamics.pair_actions[first[state] : first[state + 1]]
    ]
    fault = "no action" if action < 0 else f"the unavailable action {dynamics.actions[action]!r}"
    return ModelError(
        f"The policy has {fault} for the state {dynamics.states[state]!r}. Use one of "
        f"{listing(choices)}."
    )
