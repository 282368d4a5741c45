"""Value iteration: V(s) becomes the greatest Q(s, a), in every state at once, again and again."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from pgm.arrays import Ints
from pgm.errors import ConvergenceError
from pgm.solvers.bellman.backups import Backups, first_best
from pgm.solvers.bellman.bounds import Bounds
from pgm.solvers.bellman.modified_policy_iteration import finish
from pgm.solvers.bellman.process import Process, Solution
from pgm.solvers.chains.classes import reaches

_MOST_FOR_A_GUESS = 20_000


def backups_from_zero(process: Process) -> Iterator[Solution]:
    """Yield the values after no backup, one, two and so on, with the best actions by them."""
    values = np.zeros(process.size)
    for done in count():
        q_values = process.q_values(values)
        following = np.maximum.reduceat(q_values, process.first[:-1])
        rounding = 2 * (process.noise + process.defect) * np.abs([values, following]).max()
        change = np.abs(following - values).max() + rounding
        bound = change / (1 - process.discount) if process.discount < 1 else np.inf
        yield Solution(values, first_best(process, q_values, 2 * rounding), done, float(bound))
        values = following


def value_iteration(process: Process, tol: float, max_iter: int) -> Solution:
    """Back up the values of a discounted process, from zero, until they are within `tol`."""
    backups = Backups(process, slack=2 * tol)
    least_span = np.inf
    deadline = np.inf
    for iterations in range(1, max_iter + 1):
        bounds = Bounds(backups, tol)
        if solution := bounds.solution(iterations):
            return solution
        if bounds.span <= least_span / 2:
            least_span = bounds.span
            # Only rounding can keep the span from halving again for this long.
            deadline = iterations + 10 + 2 / (1 - process.discount)
        if bounds.at_rounding or iterations > deadline:
            break
        backups.improve(backups.best)
    else:
        if bounds.span > tol * (1 - process.discount):
            raise _out_of_backups(max_iter, tol)
    return finish(backups, bounds, tol, iterations)


def undiscounted_guess(process: Process, tol: float, max_iter: int) -> tuple[Ints, int]:
    """Return the policy on which backups settle, and their number. They prove no bound."""
    backups = Backups(process, slack=0.0)
    for iterations in range(1, _MOST_FOR_A_GUESS):
        if max(map(abs, backups.change)) <= tol:
            break
        if iterations >= max_iter:
            raise _out_of_backups(max_iter, tol)
        if iterations.bit_count() == 1 and _pays_for_ever(backups, tol):
            break
        backups.improve(backups.best)
    return backups.policy, iterations


def _pays_for_ever(backups: Backups, tol: float) -> bool:
    """Return whether the policy keeps some states for good among those whose values still rise."""
    chain = backups.process.under(backups.policy)
    rising = backups.best - backups.values > tol
    return not reaches(chain.transitions, ~rising | (chain.ends > 0)).all()


def _out_of_backups(max_iter: int, tol: float) -> ConvergenceError:
    return ConvergenceError(
        f"Value iteration reached its limit, max_iter={max_iter:,}, before the values were within "
        f"{tol:g}. Raise max_iter, or use solve()."
    )
