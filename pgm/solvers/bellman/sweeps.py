"""Gauss-Seidel iteration for decision processes that mix slowly, such as grids and queues."""

from collections.abc import Callable
from functools import partial
from itertools import count

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.jit import kernel
from pgm.solvers.bellman.backups import first_best, in_pieces, scattered_dot
from pgm.solvers.bellman.process import ONE, Places, Process, Rows, offsets, places, take_rows
from pgm.solvers.bellman.routes import Routes
from pgm.solvers.bellman.thin import eliminate, is_thin
from pgm.solvers.chains.krylov import bicgstab

Finish = Callable[[Rows, Floats, Floats], bool]
"""Takes over the evaluation of a policy when sweeps have stalled."""

_SWEEPS_PER_ROUND = 8
_PLAIN_ROUNDS = 12
_KRYLOV_STEPS = 30
_PATIENCE = 100
"""Rounds that may pass without halving the change."""


@kernel
def _fold(
    given: tuple[Places, Rows, Floats, Floats, float],
    states: Places,
    moves: tuple[Places, Places, Places],
    folded: Rows,
    new_rewards: Floats,
) -> None:
    """Copy the pairs of `states` without loops. `moves` has each one's new rank, row and entry."""
    first, (starts, targets, weights), rewards, ends, discount = given
    rank, new_first, filled = moves
    new_starts, new_targets, new_weights = folded
    for state in states:
        row, at = np.uint64(new_first[rank[state]]), np.uint64(filled[rank[state]])
        for pair in range(first[state], first[state + ONE]):
            away = ends[pair]
            for entry in range(starts[pair], starts[pair + ONE]):
                away += weights[entry] * (targets[entry] != state)
            visits = 1 / max(1 - discount + discount * away, 1 - discount)
            for entry in range(starts[pair], starts[pair + ONE]):
                new_targets[at] = rank[targets[entry]]
                new_weights[at] = weights[entry] * (targets[entry] != state) * discount * visits
                at += np.uint64(1)
            new_rewards[row] = rewards[pair] * visits
            row += np.uint64(1)
            new_starts[row] = at


@kernel
def _sweep_best(
    first: Places, rows: Rows, rewards: Floats, values: Floats, policy: Places
) -> float:
    change = 0.0
    for state in range(len(values)):
        top, choice = -np.inf, first[state]
        for pair in range(first[state], first[state + 1]):
            q = rewards[pair] + scattered_dot(rows, pair, values)
            choice = pair if q > top else choice
            top = q if q > top else top
        change = max(change, abs(top - values[state]))
        values[state], policy[state] = top, choice
    return change


@kernel
def _sweep(rows: Rows, rewards: Floats, values: Floats) -> float:
    change = 0.0
    for state in range(np.uint32(len(values))):
        value = rewards[state] + scattered_dot(rows, state, values)
        change = max(change, abs(value - values[state]))
        values[state] = value
    return change


def _best_first(process: Process, merit: Floats) -> Places:
    """Return all the states, in order of their distance from the states of most merit."""
    top = np.flatnonzero(merit == merit.max())
    routes = Routes(process)
    order, _ = routes.towards(places(top), len(top))
    if len(order) < process.size:
        # Sorting is left for the rare process in which some state cannot reach the best.
        rest = np.ones(process.size, np.bool_)
        rest[order] = False
        others = np.flatnonzero(rest)
        others = others[np.argsort(-merit[others], kind="stable")]
        order, _ = routes.towards(places(np.concatenate([top, others])), len(top))
    return order


def _evaluate(
    rows: Rows, rewards: Floats, values: Floats, residual: float, finish: Finish | None
) -> bool:
    """Move `values` towards those of one policy, and return whether they got much nearer."""
    sweep = _sweep(work=(len(rows[2]) + len(values)) * _SWEEPS_PER_ROUND)
    change = before = residual
    for _ in range(_SWEEPS_PER_ROUND):
        before, change = change, sweep(rows, rewards, values)
        if change <= 0.02 * residual:
            return True
    if change <= 0.1 * residual or change <= 0.9 * before or finish is None:
        return True
    return finish(rows, rewards, values)


def _extrapolate(rows: Rows, rewards: Floats, values: Floats) -> bool:
    """Speed the sweeps up with BiCGSTAB."""

    def moved(gains: Floats, start: Floats) -> Floats:
        end = start.copy()
        _sweep(work=len(rows[2]) + len(values))(rows, gains, end)
        return np.subtract(end, start, out=end)

    return correct(values, partial(moved, 0 * rewards), moved(rewards, values), gain=0.1)


def correct(values: Floats, move: Callable[[Floats], Floats], gap: Floats, gain: float) -> bool:
    """Add to `values` the x for which `gap + move(x)` vanishes, and return whether it halved."""
    scale = np.abs(gap).max()
    if not scale:
        return True
    step = scale * bicgstab(move, -gap / scale, gain, _KRYLOV_STEPS)
    left = np.square((gap + move(step)) / scale).sum() / np.square(gap / scale).sum()
    if left < 1:
        values += step
    return bool(left <= 0.25)


def _renumbered(process: Process, order: Places, rank: Places) -> tuple[Places, Rows, Floats]:
    """Return the pairs in this `order` of states, with discount and loops folded in."""
    starts, targets, weights = process.rows
    first = offsets(np.diff(process.first).take(order))
    filled = offsets(np.diff(starts.take(process.first)).take(order))
    rows = np.zeros_like(starts), np.empty_like(targets), np.empty_like(weights)
    rewards = np.empty_like(process.rewards)
    given = process.first, process.rows, process.rewards, process.ends, process.discount
    fold = _fold(work=process.entries + len(rewards))
    states = np.arange(process.size, dtype=np.uint32)
    in_pieces(
        lambda part: fold(given, states[part], (rank, first, filled), rows, rewards),
        process.size,
        4 * process.entries,
    )
    return first, rows, rewards


def sweep_values(
    process: Process, merit: Floats, goal: float, start: Floats | None = None
) -> Floats:
    """Return values whose Bellman residual is near `goal`, or as near as sweeps will get.

    States are visited outwards from those of most `merit`, from `start` or else from values that
    are too low, so that one sweep carries good news across the whole process. The discount is
    below 1.
    """
    order = _best_first(process, merit)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order), dtype=np.uint32)
    first, rows, rewards = _renumbered(process, order, rank)
    if start is None:
        sure = float(process.rewards.take(first_best(process, process.rewards)).min())
        start = np.full(len(order), min(sure, 0.0) if process.can_end else sure)
        start /= 1 - process.discount
    values, policy = start.take(order), np.empty_like(order)
    record, waited = np.inf, 0
    finish: Finish | None = eliminate if is_thin(first, rows) else None
    for done in count():
        residual = _sweep_best(work=process.entries)(first, rows, rewards, values, policy)
        enough = max(goal, 2 * process.noise * float(np.abs(values).max()))
        if not residual > enough or waited >= _PATIENCE:
            break
        record, waited = (residual, 0) if residual < record / 2 else (record, waited + 1)
        chain = take_rows(rows, policy), rewards.take(policy)
        # While the news is still on its way, extrapolating does more harm than good.
        if done == _PLAIN_ROUNDS:
            finish = finish or _extrapolate
        if not _evaluate(*chain, values, residual, finish):
            waited += _PATIENCE // 10
    return values.take(rank)
