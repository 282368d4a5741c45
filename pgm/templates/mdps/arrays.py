"""An MDP written as a matrix for each action."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Flags, Floats, Ints, Sparse, bounds_of, is_sparse
from pgm.data.states import States
from pgm.data.table import numbers
from pgm.errors import ModelError, TooLargeError
from pgm.memory import require
from pgm.nodes.cpt_forms import columns_in
from pgm.nodes.row_sums import is_one
from pgm.solvers.bellman.process import Process
from pgm.solvers.chains.classes import as_sparse
from pgm.templates.mdps.outcomes import Dynamics, pair_name, rescale

_MOST_ENTRIES = 2**31 - 1
_SPARSE_SHARE = 0.2


def from_arrays(
    transitions: Any, rewards: Any, discount: float, states: Any, actions: Any
) -> Dynamics:
    """Return the dynamics in a matrix for each action, and rewards by state and action.

    The rewards may instead be a matrix for each action too, by state and next state.
    """
    if isinstance(transitions, Mapping):
        keys = list(transitions)
        actions = keys if actions is None else actions
        matrices = list(transitions.values())
    elif is_sparse(transitions) or not isinstance(transitions, Iterable):
        raise ModelError("Give transitions as a list, with a square matrix for each action.")
    else:
        keys = None
        matrices = list(transitions)
    if not matrices:
        raise ModelError("An MDP needs a transition matrix for at least one action.")
    frames = [each for each in (rewards, *matrices) if isinstance(each, pd.DataFrame | pd.Series)]
    if states is None:
        states = frames[0].index if frames else range(_array(matrices[0]).shape[0])
    if actions is None:
        actions = rewards.columns if isinstance(rewards, pd.DataFrame) else range(len(matrices))
    state_domain = States("state", states)
    action_domain = States("action", actions)
    size = len(state_domain)
    width = len(action_domain)
    if len(matrices) != width:
        raise ModelError(f"There are {width} actions, but {len(matrices)} transition matrices.")
    if keys is not None:
        matrices = [matrices[at] for at in _order(action_domain, keys)]
    matrices = [_array(_aligned(each, state_domain, state_domain)) for each in matrices]
    for action, matrix in zip(action_domain, matrices, strict=True):
        if matrix.shape != (size, size):
            raise ModelError(
                f"The transition matrix of action {action!r} has shape {matrix.shape}, not "
                f"{(size, size)}. A single array of them has shape (actions, states, states)."
            )
    by_move = _rewards_by_move(rewards, state_domain, action_domain)
    if by_move:
        rewards = np.column_stack([np.where(_is_barred(each), -np.inf, 0) for each in by_move])
    gains = _rewards(_aligned(rewards, state_domain, action_domain), state_domain, action_domain)

    # A state with no action has a pair of its own, in a first column.
    available = gains > -np.inf
    owners, columns = np.nonzero(np.column_stack([~available.any(axis=1), available]))
    pair_actions = columns - 1
    moves = _rows(matrices, owners, pair_actions)
    ends = 1.0 * (pair_actions == MISSING)
    sums = moves.sum(axis=1) + ends
    where = partial(pair_name, state_domain, action_domain, owners, pair_actions)
    weights = moves.data if is_sparse(moves) else moves.reshape(-1)
    starts = moves.indptr if is_sparse(moves) else np.arange(len(sums) + 1) * size
    defect = rescale(weights, starts, sums, where, _hint(matrices, sums))
    gains = np.where(ends, 0.0, gains[owners, pair_actions])
    process = Process(bounds_of(np.bincount(owners)), moves, ends, gains, discount, defect)
    dynamics = Dynamics(state_domain, action_domain, process, pair_actions)
    return _rewarded(dynamics, by_move) if by_move else dynamics


def _rewards_by_move(given: Any, states: States, actions: States) -> list[Any]:
    """Return a matrix of rewards for each action, or nothing if they are given another way."""
    if isinstance(given, Mapping):
        given = [list(given.values())[at] for at in _order(actions, list(given))]
    elif not isinstance(given, list | tuple | np.ndarray) or not getattr(given, "ndim", 1):
        return []
    if not len(given) or _array(given[0]).ndim != 2:
        return []
    matrices = [_array(_aligned(each, states, states)) for each in given]
    shapes = {(len(matrices), *matrix.shape) for matrix in matrices}
    if wrong := shapes - {shape := (len(actions), len(states), len(states))}:
        raise ModelError(
            f"The rewards have shape {min(wrong)}, but need that of the transitions, {shape}: "
            "(actions, states, next states)."
        )
    return matrices


def _is_barred(rewards: Any) -> Flags:
    """Return which states have a row of -inf, and so cannot take the action."""
    return np.ravel((rewards == -np.inf).sum(axis=1) == rewards.shape[1])


def _rewarded(dynamics: Dynamics, by_move: list[Any]) -> Dynamics:
    """Return `dynamics` with the reward of each outcome taken from its action's matrix."""
    outcomes = dynamics.outcomes
    rewards = np.empty(len(outcomes.state))
    for action, matrix in enumerate(by_move):
        if (own := outcomes.action == action).any():
            rewards[own] = np.ravel(matrix[outcomes.state[own], outcomes.next_state[own]])
    states, actions = dynamics.states, dynamics.actions
    if not np.isfinite(rewards).all():
        at = int(np.isfinite(rewards).argmin())
        raise ModelError(
            f"The reward of action {actions[outcomes.action[at]]!r} from state "
            f"{states[outcomes.state[at]]!r} to {states[outcomes.next_state[at]]!r} is "
            f"{rewards[at]}. Give a finite number, or a row of -inf if it is not available."
        )
    return Dynamics.of(
        states, actions, outcomes._replace(reward=rewards), dynamics.process.discount
    )


def _array(matrix: Any) -> Any:
    if is_sparse(matrix):
        return matrix.tocsr()
    ready = type(matrix) is np.ndarray and matrix.dtype.kind in "fiub"
    return np.atleast_1d(matrix if ready else numbers("the MDP", matrix))


def _order(domain: States, labels: list[Any]) -> Array:
    """Return where in `labels` each of `domain` is."""
    positions = columns_in(domain, labels)
    if len(positions) < len(domain):
        absent = min(set(range(len(domain))) - set(positions))
        raise ModelError(f"Nothing is given for the {domain.name} {domain[absent]!r}.")
    return np.argsort(positions)


def _aligned(given: Any, rows: States, columns: States) -> Any:
    """Return a Series or DataFrame in the declared order of its labels, and anything else as is."""
    if isinstance(given, pd.DataFrame):
        given = given.take(_order(columns, given.columns.tolist()), axis=1)
    if isinstance(given, pd.DataFrame | pd.Series):
        given = given.take(_order(rows, given.index.tolist()))
    return given


def _rewards(given: Any, states: States, actions: States) -> Floats:
    shape = len(states), len(actions)
    rewards = numbers("the rewards", given.toarray() if is_sparse(given) else given)
    if rewards.shape == shape[:1]:
        rewards = np.repeat(rewards[:, None], shape[1], axis=1)
    if rewards.shape != shape:
        raise ModelError(
            f"The rewards have shape {rewards.shape}, but need shape {shape}: (states, actions)."
            + (" They look transposed." if rewards.shape == shape[::-1] else "")
        )
    if not rewards.max() < np.inf:
        state, action = np.argwhere(~(rewards < np.inf))[0]
        raise ModelError(
            f"The reward of action {actions[action]!r} in state {states[state]!r} is "
            f"{rewards[state, action]}. Give a finite number, or -inf if it is not available."
        )
    return rewards


def _rows(matrices: list[Any], owners: Ints, pair_actions: Ints) -> Sparse:
    """Return a new matrix with the row of each pair, which is empty for a terminal state."""
    from scipy.sparse import csr_array, vstack

    size = matrices[0].shape[0]
    sparse = any(map(is_sparse, matrices))
    if not sparse and size > 20:
        sample = [matrix[:: max(1, size // 32)] for matrix in matrices]
        sparse = np.mean([np.count_nonzero(each) / each.size for each in sample]) < _SPARSE_SHARE
    matrices = list(map(as_sparse, matrices)) if sparse else matrices
    entries = sum(matrix.size for matrix in matrices)
    if entries > _MOST_ENTRIES:
        raise TooLargeError(f"An MDP holds up to {_MOST_ENTRIES:,} probabilities, not {entries:,}.")
    require((24 if sparse else 8) * entries, "This MDP", "Use sparse matrices, or fewer states.")
    if sparse:
        stacked = vstack([csr_array((size, size)), *matrices], format="csr")
        return as_sparse(stacked[(pair_actions + 1) * size + owners])
    rows = np.zeros((len(owners), size))
    for action, matrix in enumerate(matrices):
        pairs = np.flatnonzero(pair_actions == action)
        rows[pairs] = matrix if len(pairs) == size else matrix[owners[pairs]]
    return rows


def _hint(matrices: list[Any], sums: Floats) -> str:
    """Return the likely repair for rows that do not sum to 1."""
    if is_one(sums).all():
        return ""
    if all(is_one(matrix.sum(axis=0)).all() for matrix in matrices):
        return " The columns sum to 1, so the matrices look transposed: rows are 'from'."
    return " An action that is not available takes the reward -inf." if not sums.all() else ""
