"""Value iteration and policy iteration from a given start, or with every round kept."""

from collections import deque
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from pgm.errors import ConvergenceError, ModelError
from pgm.memory import require
from pgm.solvers.bellman.backups import first_best
from pgm.solvers.bellman.episodic import total_reward
from pgm.solvers.bellman.policy_iteration import policy_iteration
from pgm.solvers.bellman.process import Solution
from pgm.solvers.bellman.value_iteration import backups_from_zero
from pgm.templates.mdps.accuracy import Solver, default_tolerance, within
from pgm.templates.mdps.outcomes import Dynamics
from pgm.templates.mdps.policy import Policy, read_policy
from pgm.templates.mdps.solution import MDPSolution


def wants_history(history: object) -> bool:
    """Return `history`, or raise `ModelError` if it is not a boolean."""
    if not isinstance(history, bool | np.bool_):
        raise ModelError(f"history is True or False, not {history!r}.")
    return bool(history)


def sweeps_only(dynamics: Dynamics, sweeps: int, history: bool) -> MDPSolution[pd.Series]:
    """Return the values after so many backups from zero."""
    if history:
        _require_room(dynamics, sweeps + 1)
    backups = islice(backups_from_zero(dynamics.process), sweeps + 1)
    with np.errstate(over="ignore", invalid="ignore"):
        rounds = list(deque(backups, maxlen=None if history else 1))
    if not np.isfinite(rounds[-1].values).all():
        raise ConvergenceError("The values are too large for a float. Scale the rewards down.")
    return MDPSolution(dynamics, rounds[-1], rounds if history else (), is_optimal=False)


def sweep_until(
    dynamics: Dynamics, solver: Solver, tol: float | None, max_iter: int
) -> MDPSolution[pd.Series]:
    """Return what `solver` finds, with the backups that it takes to come within `tol` of that."""
    best = within(tol, solver, dynamics, dynamics.process)
    near = max(tol or default_tolerance(dynamics.process), 2 * best.bound)
    rounds: list[Solution] = []
    for found in islice(backups_from_zero(dynamics.process), max_iter + 1):
        # Rounding, or with no discount a loop that pays nothing, can stop the values short.
        is_stuck = bool(rounds) and np.array_equal(found.values, rounds[-1].values)
        rounds.append(found)
        _require_room(dynamics, len(rounds))
        if is_stuck or np.abs(found.values - best.values).max() <= near:
            return MDPSolution(dynamics, replace(best, iterations=found.iterations), rounds)
    raise ConvergenceError(
        f"After max_iter={max_iter:,} backups the values are not within {near:g}. Raise max_iter, "
        "or stop early with sweeps=."
    )


def from_policy(dynamics: Dynamics, policy: Policy, history: bool) -> MDPSolution[pd.Series]:
    """Return the result of policy iteration from `policy`, or else from the greediest."""
    process = dynamics.process
    if policy is None:
        start = first_best(process, process.rewards)
    else:
        chances = read_policy(dynamics, policy)
        start = np.flatnonzero(chances)
        if chances.ndim > 1 or len(start) > process.size:
            raise ModelError("Policy iteration starts from a policy with one action in each state.")
    rounds: list[Solution] = []
    method = policy_iteration if process.discount < 1 else total_reward
    solver = partial(method, start=start, watch=rounds.append if history else None)
    return MDPSolution(dynamics, within(None, solver, dynamics, process), rounds)


def _require_room(dynamics: Dynamics, rounds: int) -> None:
    size = rounds * (48 * len(dynamics.states) + 500)
    require(size, f"A history of {rounds:,} rounds", "Ask for fewer sweeps=.")
