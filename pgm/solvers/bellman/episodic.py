"""Total reward with no discount, for processes whose episodes end or come to rest.

To *rest* is to go on for ever at no reward, which is worth 0. Each state that can rest is given
an extra pair that ends the episode instead. Then the best of the policies that end every episode
is optimal, and policy iteration from one such policy never leaves them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgm.arrays import Flags
from pgm.solvers.bellman import discounted
from pgm.solvers.bellman.backups import Greedy, back_up, first_best
from pgm.solvers.bellman.policies import (
    Appraisal,
    EndlessError,
    appraise,
    ending,
    improve,
    policy_iteration,
)
from pgm.solvers.bellman.process import ROUNDING, Places, Process, Solution, offsets, places
from pgm.solvers.bellman.routes import Routes
from pgm.solvers.bellman.sweeps import sweep_values
from pgm.solvers.chains.transient import OutOfRangeError

_ALMOST_ONE = 1 - 1e-7
_PATIENT_SWEEPS = 20_000

Guess = Callable[[Process, float], tuple[Places, int]]
"""Takes a process and a tolerance. Gives a policy to start from, and the iterations spent."""


def by_policies(process: Process, tol: float) -> tuple[Places, int]:
    """Guess the policy that is optimal under a slight discount."""
    found = policy_iteration(replace(process, discount=_ALMOST_ONE), tol)
    return found.policy, found.iterations


def by_sweeps(process: Process, tol: float) -> tuple[Places, int]:
    """Guess a policy by Gauss-Seidel sweeps under a slight discount."""
    if process.size <= discounted.FEW_STATES or len(process.rewards) == process.size:
        return first_best(process, process.rewards + process.ends), 0
    exits = np.sign(np.maximum.reduceat(process.ends, process.first[:-1]))
    rough = sweep_values(replace(process, discount=_ALMOST_ONE), exits, tol)
    values = sweep_values(replace(process, discount=1 - ROUNDING), exits, 0.0, rough)
    return first_best(process, back_up(process, values)), 0


def by_values(process: Process, tol: float, max_iter: int) -> tuple[Places, int]:
    """Guess a policy by value iteration, which without a discount has no bound of its own."""
    greedy = Greedy(process, slack=0.0)
    for done in range(1, _PATIENT_SWEEPS):
        change = greedy.best - greedy.values
        if np.abs(change).max() <= tol:
            break
        if done >= max_iter:
            raise discounted.out_of_sweeps(max_iter, tol)
        if done & (done - 1) == 0 and _pays_for_ever(process, greedy.policy, change > tol):
            break
        greedy.move_to(greedy.best)
    return greedy.policy, done


def _pays_for_ever(process: Process, policy: Places, rising: Flags) -> bool:
    """Return whether `policy` keeps some states for good among those whose values are `rising`."""
    chain = process.under(policy)
    return not Routes(chain).reaching(~rising | (chain.ends > 0)).all()


def _with_rests(process: Process, resting: Flags) -> tuple[Process, Places]:
    """Return the process with a first pair that ends each `resting` state, and the old pairs."""
    starts, targets, weights = process.rows
    at = process.first[:-1][resting].astype(np.int64)
    first = offsets(np.diff(process.first) + resting)
    wider = replace(
        process,
        first=first,
        rows=(np.insert(starts, at, starts[at]), targets, weights),
        ends=np.insert(process.ends, at, 1.0),
        rewards=np.insert(process.rewards, at, 0.0),
    )
    return wider, places(np.delete(wider.pairs, first[:-1][resting]))


def _way_out(process: Process) -> Places:
    """Return a policy that ends every episode."""
    quickest = first_best(process, process.ends)
    exits = places(np.flatnonzero(process.ends.take(quickest)))
    order, via = Routes(process).towards(exits, len(exits))
    if len(order) < process.size:
        raise EndlessError(int(np.setdiff1d(np.arange(process.size), order)[0]), rewarding=False)
    # A pair that only may lead nearer can take for ever, so one that does on average is preferred.
    nearness = np.empty(process.size)
    nearness[order] = -1.0 - np.arange(process.size)
    ahead = back_up(process.unpaid, nearness)
    boldest = first_best(process, ahead)
    via[exits] = quickest[exits]
    return np.where(ahead.take(boldest) > nearness * (1 - 1e-9), boldest, via)


def solve(process: Process, tol: float, guess: Guess) -> Solution:
    """Return the greatest expected total reward from each state.

    Raises
    ------
    EndlessError
        If some state can gather reward for ever, or can neither end its episode nor rest.
    """
    process = process.as_sparse()
    free = Routes(process).lasting(process.rewards == 0)
    rests = first_best(process, free.astype(float))
    resting = free.take(rests)
    wider, kept = _with_rests(process, resting)
    way_out = _way_out(wider)
    policy, spent = guess(wider, tol)
    best, iterations = improve(wider, np.where(ending(wider, policy), policy, way_out), tol)

    idle = resting & best.ties.take(wider.first[:-1])
    safe = np.where(idle, rests, np.searchsorted(kept, best.policy))
    policy = first_best(process, best.ties.take(kept).astype(float))
    # The first of the tied pairs may go round in circles, and never collect what it is worth.
    chain = process.under(policy)
    routes = Routes(chain)
    still = idle & ~routes.reaching(chain.rewards != 0)
    policy = places(np.where(routes.reaching(still | (chain.ends > 0)), policy, safe))
    if not _earns(wider, np.where(still, wider.first[:-1], kept.take(policy)), idle, best, tol):
        policy = places(safe)
    return best.solution(policy, spent + iterations)


def _earns(wider: Process, policy: Places, idle: Flags, best: Appraisal, tol: float) -> bool:
    """Return whether `policy` is as good as `best`: tiny losses add up if it dawdles."""
    if np.array_equal(policy, best.policy):
        return True
    policy = np.where(idle & ~ending(wider, policy), wider.first[:-1], policy)
    try:
        own = appraise(wider, policy, tol)
    except OutOfRangeError:
        return False
    return bool((best.values - own.values).max() + own.error <= max(tol, 4 * best.error))
