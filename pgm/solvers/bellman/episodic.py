"""Total reward with no discount, for processes whose episodes end or come to rest.

To *rest* is to go on for ever at no reward, which is worth 0. Each state that can rest is given
an extra pair that ends the episode instead. Then the best of the *proper* policies, those that
end every episode, is optimal, and policy iteration from one of them never leaves them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgm.arrays import Flags, Ints, Sparse, bounds_of
from pgm.kernels.bellman.episodes import lasting
from pgm.kernels.bellman.tuning import FEW_STATES
from pgm.solvers.bellman.backups import first_best
from pgm.solvers.bellman.policy_iteration import (
    EndlessError,
    PolicyValue,
    Watcher,
    ending,
    evaluate,
    improve,
    policy_iteration,
)
from pgm.solvers.bellman.process import EPSILON, Process, Solution, compressed
from pgm.solvers.bellman.sweeps import sweep_values
from pgm.solvers.chains.classes import distances, reaches, sources
from pgm.solvers.chains.transient import OutOfRangeError

_ALMOST_ONE = 1 - 1e-7

Guess = Callable[[Process, float], tuple[Ints, int]]
"""Takes a process and a tolerance. Gives a policy to start from, and the iterations spent."""


def guess_by_policies(process: Process, tol: float) -> tuple[Ints, int]:
    """Guess the policy that is optimal under a slight discount."""
    found = policy_iteration(replace(process, discount=_ALMOST_ONE), tol)
    return found.policy, found.iterations


def guess_by_sweeps(process: Process, tol: float) -> tuple[Ints, int]:
    """Guess a policy by sweeps under a slight discount."""
    if process.size <= FEW_STATES or len(process.rewards) == process.size:
        return first_best(process, process.rewards + process.ends), 0
    exits = np.sign(np.maximum.reduceat(process.ends, process.first[:-1]))
    rough = sweep_values(replace(process, discount=_ALMOST_ONE), exits, tol)
    values = sweep_values(replace(process, discount=1 - EPSILON), exits, 0.0, rough)
    return first_best(process, process.q_values(values)), 0


def total_reward(
    process: Process,
    tol: float,
    guess: Guess = guess_by_sweeps,
    start: Ints | None = None,
    watch: Watcher | None = None,
) -> Solution:
    """Return the greatest expected total reward from each state, from `start` or else a `guess`.

    Raises
    ------
    EndlessError
        If some state can gather reward for ever, or can neither end its episode nor rest.
    """
    process = process.as_sparse()
    paying = (process.rewards > 0) & (process.ends == 0)
    if (paying := lasting(process.transitions, process.owners, paying)).any():
        raise EndlessError(int(process.owners[paying.argmax()]), rewarding=True)
    free = lasting(process.transitions, process.owners, process.rewards == 0)
    rests = first_best(process, free.astype(float))
    resting = free[rests]
    wider, kept = _with_rests(process, resting)
    proper = _proper_policy(wider)
    policy, spent = guess(wider, tol) if start is None else (kept[start], 0)

    def show(found: Solution) -> None:
        is_rest = resting & (found.policy == wider.first[:-1])
        own = np.where(is_rest, rests, np.searchsorted(kept, found.policy))
        if watch:
            watch(replace(found, policy=own))

    policy = np.where(ending(wider, policy), policy, proper)
    best, iterations = improve(wider, policy, tol, watch and show)

    idle = resting & best.ties[wider.first[:-1]]
    safe = np.where(idle, rests, np.searchsorted(kept, best.policy))
    policy = first_best(process, best.ties[kept].astype(float))
    # The first of the tied pairs may go round in circles, and never collect what it is worth.
    chain = process.under(policy)
    still = idle & ~reaches(chain.transitions, chain.rewards != 0)
    policy = np.where(reaches(chain.transitions, still | (chain.ends > 0)), policy, safe)
    if not _earns(wider, np.where(still, wider.first[:-1], kept[policy]), idle, best, tol):
        policy = safe
    return best.solution(policy, spent + iterations)


def _with_rests(process: Process, resting: Flags) -> tuple[Process, Ints]:
    """Return the process with a first pair that ends each `resting` state, and the old pairs."""
    rows: Sparse = process.transitions
    at = process.first[:-1][resting]
    starts = np.insert(rows.indptr, at, rows.indptr[at])
    wider = replace(
        process,
        first=bounds_of(np.diff(process.first) + resting),
        transitions=compressed(rows.data, rows.indices, starts, process.size),
        ends=np.insert(process.ends, at, 1.0),
        rewards=np.insert(process.rewards, at, 0.0),
    )
    return wider, np.delete(np.arange(len(wider.ends)), wider.first[:-1][resting])


def _proper_policy(process: Process) -> Ints:
    """Return a policy whose every pair may end the episode, or lead nearer to one that may."""
    rows: Sparse = process.transitions
    advances = process.ends > 0
    steps = 1 + distances(process.successors().T, process.owners[advances])
    if np.isinf(steps).any():
        raise EndlessError(int(steps.argmax()), rewarding=False)
    pairs = sources(rows)
    advances[pairs[steps[rows.indices] < steps[process.owners[pairs]]]] = True
    # A pair that only may lead nearer can take for ever, so the nearest on average is preferred.
    return first_best(process, np.where(advances, -(rows @ steps), -np.inf))


def _earns(wider: Process, policy: Ints, idle: Flags, best: PolicyValue, tol: float) -> bool:
    """Return whether `policy` is as good as `best`: tiny losses add up if it dawdles."""
    if np.array_equal(policy, best.policy):
        return True
    policy = np.where(idle & ~ending(wider, policy), wider.first[:-1], policy)
    # If each step brings the end at least half a step nearer, episodes last at most twice as long.
    is_brisk = (wider.transitions[policy] @ best.steps <= best.steps - 0.5).all()
    if is_brisk and 4 * best.margins[policy].max() * best.steps.max() + best.error <= tol:
        return True
    try:
        own = evaluate(wider, policy, tol)
    except OutOfRangeError:
        return False
    return bool((best.values - own.values).max() + own.error <= max(tol, 4 * best.error))
