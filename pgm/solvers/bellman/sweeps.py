"""Modified policy iteration for processes that mix slowly, such as grids and queues.

It starts from values that are too low, and visits the states outwards from the best, so that one
Gauss-Seidel sweep carries good news across the whole process. NumPy cannot sweep in place, and
takes more rounds to the same goal. A policy whose sweeps stall is evaluated by LU or BiCGSTAB.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from pgm.arrays import Floats, Ints, is_sparse
from pgm.kernels.bellman import tuning
from pgm.kernels.bellman.backups import BACKUPS, fold
from pgm.solvers.bellman import thin
from pgm.solvers.bellman.backups import Backups
from pgm.solvers.bellman.process import Process, compressed
from pgm.solvers.chains.krylov import bicgstab

Solve = Callable[[Backups, Floats], Floats | None]
"""Takes over the evaluation of a policy from some values. Gives None if it fails."""


def sweep_values(
    process: Process, merit: Floats, goal: float, start: Floats | None = None
) -> Floats:
    """Return values whose Bellman residual is near `goal`, or as near as sweeps will get.

    The best states are those of most `merit`. The discount is below 1.
    """
    if not is_sparse(process.transitions):
        return _last(_rounds(Backups(process), merit, goal, tuning.SWEEPS, _bicgstab, wait=0))
    order = _nearest_first(process, merit)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    values = _too_low(process, rank) if start is None else start

    is_local = thin.is_local(process)
    is_thin = is_local or thin.is_deterministic(process)
    solve: Solve = _lu if is_thin else _bicgstab
    wait = 0 if is_thin else tuning.PLAIN_ROUNDS
    seconds = tuning.SWEEPS_SECONDS * process.entries * process.size**0.5
    if is_local or not BACKUPS.pays(seconds):
        sweeps = tuning.SWEEPS if is_thin else tuning.JACOBI_SWEEPS
        rounds = _rounds(Backups(process), values, goal, sweeps, solve, wait)
        for done, better in enumerate(rounds, start=1):
            values = better
            if done >= tuning.FIRST_ROUNDS and BACKUPS.pays(seconds):
                break
        else:
            return values
    in_order = Backups(_renumbered(process, order, rank), in_place=True)
    return _last(_rounds(in_order, values[order], goal, tuning.SWEEPS, solve, wait))[rank]


def _last(rounds: Iterator[Floats]) -> Floats:
    return deque(rounds, maxlen=1)[0]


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


def _rounds(
    backups: Backups, values: Floats, goal: float, sweeps: int, solve: Solve, wait: int
) -> Iterator[Floats]:
    """Yield the values after each round of improvement and up to so many `sweeps`.

    If those stall, `solve` takes over; but not in the first `wait` rounds, when the news is still
    on its way and it would do more harm than good.
    """
    process = backups.process
    least = np.inf
    waited = 0
    for done in count():
        backups.improve(values)
        values = backups.best
        residual = max(map(abs, backups.change))
        rounding = 2 * process.noise * float(np.abs(values).max())
        patience = tuning.PATIENCE if residual > tuning.NEAR_ROUNDING * rounding else 1
        if not residual > max(goal, rounding) or waited >= patience:
            yield values
            return
        waited = 0 if residual < least / 2 else waited + 1
        if not waited:
            least = residual

        evaluate = backups.follow()
        rewards = process.rewards[backups.policy]
        changes = [residual]
        while len(changes) <= sweeps and changes[-1] > 0.02 * residual:
            values, change = evaluate(values, rewards)
            changes.append(max(map(abs, change)))
        if done >= wait and changes[-1] > max(0.1 * residual, 0.9 * changes[-2]):
            if (solved := solve(backups, values)) is None:
                waited += tuning.PATIENCE // 10
            else:
                values = solved
        yield values


def _lu(backups: Backups, values: Floats) -> Floats | None:
    return thin.eliminate(backups.process.under(backups.policy))


def _bicgstab(backups: Backups, values: Floats) -> Floats | None:
    # Each new start forgets the slow modes, so a policy that has settled is given one long run.
    gain, steps, sweeps = tuning.KRYLOV if backups.switches else tuning.KRYLOV_IF_SETTLED
    evaluate = backups.follow()
    unpaid = np.zeros(len(values))

    def moved(start: Floats, rewards: Floats = unpaid) -> Floats:
        end = start.copy()
        for _ in range(sweeps):
            end, _ = evaluate(end, rewards)
        return np.subtract(end, start, out=end)

    gap = moved(values, backups.process.rewards[backups.policy])
    scale = np.abs(gap).max()
    if not scale:
        return values
    gap /= scale
    step = bicgstab(moved, -gap, gain, steps)
    is_nearer = np.square(gap + moved(step)).sum() < np.square(gap).sum()
    return values + scale * step if is_nearer else None
