"""Modified policy iteration for processes that mix slowly, such as grids and queues.

It starts from values that are too low, and visits the states outwards from the best, so that one
Gauss-Seidel sweep carries good news across the whole process. NumPy cannot sweep in place, and
takes more rounds to the same goal. A policy whose sweeps stall is evaluated by LU or BiCGSTAB.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from pgm.arrays import Floats, Ints, is_sparse
from pgm.kernels.bellman import tuning
from pgm.kernels.bellman.backups import GAUSS_SEIDEL, fold
from pgm.solvers.bellman import thin
from pgm.solvers.bellman.backups import Backups, Evaluation
from pgm.solvers.bellman.process import Process, compressed
from pgm.solvers.chains.krylov import bicgstab


def sweep_values(
    process: Process, merit: Floats, goal: float, start: Floats | None = None
) -> Floats:
    """Return values whose Bellman residual is near `goal`, or as near as sweeps will get.

    The best states are those of most `merit`. The discount is below 1.
    """
    if not is_sparse(process.transitions):
        *_, values = _rounds(Backups(process), merit, goal, by_lu=False)
        return values
    order = _nearest_first(process, merit)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    values = _too_low(process, rank) if start is None else start
    is_local = thin.is_local(process)
    by_lu = is_local or thin.is_deterministic(process)

    seconds = tuning.SWEEPS_SECONDS * process.entries * process.size**0.5
    rounds = _rounds(Backups(process), values, goal, by_lu)
    for done in count():
        if done >= (tuning.LU_ROUNDS if is_local else 0) and GAUSS_SEIDEL.pays(seconds):
            break
        with GAUSS_SEIDEL.doing_without():
            if (better := next(rounds, None)) is None:
                return values
        values = better
    sweeps = Backups(_renumbered(process, order, rank), in_place=True)
    for values in _rounds(sweeps, values[order], goal, by_lu):  # noqa: B007, B020
        pass
    return values[rank]


def _nearest_first(process: Process, merit: Floats) -> Ints:
    """Return all the states, in order of the moves that take them to the best that they can."""
    from scipy.sparse.csgraph import breadth_first_order

    size = process.size
    before = process.successors().tocsc()
    order = np.empty(0, np.int64)
    left = np.ones(size, np.bool_)
    for _ in range(tuning.SEARCHES):
        # The search starts from an added state, which has the best of those left before it.
        targets = np.concatenate(
            [before.indices, np.flatnonzero(left & (merit == merit[left].max()))], dtype=np.int32
        )
        starts = np.append(before.indptr, len(targets))
        graph = compressed(np.broadcast_to(1.0, targets.shape), targets, starts, size + 1)
        found = breadth_first_order(graph, size, return_predecessors=False)[1:]
        order = np.append(order, found[left[found]])
        left[found] = False
        if not left.any():
            break
    return np.append(order, np.flatnonzero(left))


def _too_low(process: Process, rank: Ints) -> Floats:
    """Return values below the optimum, which slope up so that greedy pairs head for the best."""
    rewards = process.rewards
    sure = min(rewards.min(), 0.0) if process.can_end else rewards.min()
    return np.asarray(sure / (1 - process.discount) - np.ptp(rewards) * rank / len(rank))


def _renumbered(process: Process, order: Ints, rank: Ints) -> Process:
    """Return a process with the same values in this `order`, and no discount or loops."""
    first, rows, rewards = fold(
        process.first, process.transitions, process.rewards, process.ends, process.discount, rank
    )
    transitions = compressed(*rows, process.size)
    return replace(process, first=first, transitions=transitions, rewards=rewards, discount=1.0)


def _rounds(backups: Backups, values: Floats, goal: float, by_lu: bool) -> Iterator[Floats]:
    """Yield the values after each round of improvement and evaluation."""
    process = backups.process
    least = np.inf
    waited = 0
    for done in count():
        backups.improve(values)
        values = backups.best
        residual = max(map(abs, backups.change))
        enough = max(goal, 2 * process.noise * float(np.abs(values).max()))
        if not residual > enough or waited >= tuning.PATIENCE:
            yield values
            return
        waited = 0 if residual < least / 2 else waited + 1
        if not waited:
            least = residual

        evaluate = backups.follow()
        rewards = process.rewards[backups.policy]
        values, has_stalled = _sweep(evaluate, values, rewards, residual)
        found: Floats | None = values
        if has_stalled and by_lu:
            found = thin.eliminate(process.under(backups.policy))
        # While the news is still on its way, extrapolating does more harm than good.
        elif has_stalled and done >= tuning.PLAIN_ROUNDS:
            found = _extrapolate(evaluate, values, rewards)
        if found is None:
            waited += tuning.PATIENCE // 10
        else:
            values = found
        yield values


def _sweep(
    evaluate: Evaluation, values: Floats, rewards: Floats, residual: float
) -> tuple[Floats, bool]:
    """Return `values` moved towards those of one policy, and whether the sweeps stalled."""
    changes = [residual]
    while len(changes) <= tuning.SWEEPS_PER_ROUND and changes[-1] > 0.02 * residual:
        values, change = evaluate(values, rewards)
        changes.append(max(map(abs, change)))
    return values, changes[-1] > max(0.1 * residual, 0.9 * changes[-2])


def _extrapolate(evaluate: Evaluation, values: Floats, rewards: Floats) -> Floats | None:
    """Return `values` corrected by BiCGSTAB, or None if that does not reduce the residual."""
    unpaid = np.zeros(len(values))

    def moved(start: Floats, gains: Floats = unpaid) -> Floats:
        end, _ = evaluate(start.copy(), gains)
        return np.subtract(end, start, out=end)

    gap = moved(values, rewards)
    scale = np.abs(gap).max()
    if not scale:
        return values
    gap /= scale
    step = bicgstab(moved, -gap, 0.1, tuning.KRYLOV_STEPS)
    is_nearer = np.square(gap + moved(step)).sum() < np.square(gap).sum()
    return values + scale * step if is_nearer else None
