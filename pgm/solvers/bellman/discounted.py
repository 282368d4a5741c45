"""Value iteration and its faster relatives, for a discount below 1.

All of them stop on MacQueen's bounds: if one backup changes every value by between `low` and
`high`, the optimum exceeds the backup by between those two times discount / (1 − discount).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgm.arrays import Floats
from pgm.errors import ConvergenceError
from pgm.solvers.bellman.backups import Greedy, advantages, back_up, first_best
from pgm.solvers.bellman.policies import policy_iteration
from pgm.solvers.bellman.process import ROUNDING, Process, Solution
from pgm.solvers.bellman.ripples import Ripples
from pgm.solvers.bellman.sweeps import correct, sweep_values

FEW_STATES = 40
"""Policy iteration is quickest up to this size."""
_MANY_STATES = 2000
_LOOSE, _FINEST = 0.2, 1e-6
_TRIAL, _SLOW = 10, 0.93
_SHORT_TRIAL, _SLOW_IF_FLAT = 4, 0.87
_MOST_ROUNDS = 30

Step = Callable[[Greedy, float, float], Floats | None]
"""Takes the last backup, its spread and the spread wanted. Gives new values, or None if stuck."""


def _extremes(process: Process, change: Floats) -> tuple[float, float]:
    """Return the least and greatest change, counting the end of an episode as a state."""
    low, high = float(change.min()), float(change.max())
    return (min(low, 0.0), max(high, 0.0)) if process.can_end else (low, high)


def _middle(low: float, high: float) -> float:
    """Return the level of a change: 0 if it may be, so that absorbing states keep their values."""
    return 0.0 if low <= 0 <= high else (low + high) / 2


def _converge(process: Process, tol: float, step: Step, refine: bool = True) -> Solution:
    """Alternate backups with `step`, until the values are within `tol` and ties are clear."""
    discount = process.discount
    horizon = 1 / (1 - discount)
    greedy, iterations = Greedy(process, slack=2 * tol), 0
    while True:
        iterations += 1
        low, high = _extremes(process, greedy.best - greedy.values)
        middle = _middle(low, high)
        shift = middle * discount * horizon
        largest = max(float(greedy.best.max()), -float(greedy.best.min())) + abs(shift)
        noise = (process.noise + process.defect) * largest
        bound = (max(high - middle, middle - low) * discount + noise) * horizon
        settled = high - low <= 4 * noise
        wanted = tol / horizon * (1.6 if middle else 0.8)
        if bound <= tol:
            # A pair this close to the best costs at most `tol`, however often it is taken.
            narrow = min(2 * bound, max(tol / horizon, 4 * noise))
            policy = first_best(process, greedy.scores, narrow)
            if settled or np.array_equal(policy, first_best(process, greedy.scores, 2 * bound)):
                return Solution(greedy.best + shift, policy, iterations, bound)
            wanted /= 4 * horizon
        values = None if settled else step(greedy, high - low, max(wanted, noise))
        if values is None:
            exact = _refined(process, tol, greedy.best + shift) if settled and refine else None
            exact = exact or policy_iteration(process, tol, greedy.policy)
            return replace(exact, iterations=iterations + exact.iterations)
        greedy.move_to(values)


def _refined(process: Process, tol: float, values: Floats) -> Solution | None:
    """Return `values`, which rounding keeps from `tol`, with their error solved for; or None.

    That error is the value of the process whose rewards are the advantages, and these are small.
    """
    if process.size <= _MANY_STATES:
        return None
    gains, sizes = advantages(process, values)
    last_digit = ROUNDING * float(np.abs(values).max())
    rest, goal = replace(process, rewards=gains), max(tol / 4, last_digit)
    found = _converge(rest, goal, _Evaluator(rest, goal), refine=False)
    blur = process.noise * float(sizes.take(found.policy).max()) / (1 - process.discount)
    bound = found.bound + blur + last_digit
    if bound > tol > last_digit:
        return None
    return replace(found, values=values + found.values, bound=bound)


def value_iteration(process: Process, tol: float, max_iter: int) -> Solution:
    """Back up all the values, from zero, until they are within `tol` of the optimum."""
    done, record, record_at = 0, np.inf, 0

    def step(greedy: Greedy, spread: float, wanted: float) -> Floats | None:
        nonlocal done, record, record_at
        done += 1
        if spread <= record / 2:
            record, record_at = spread, done
        # Only rounding can keep the spread from halving for this long.
        if done - record_at > 10 + 2 / (1 - process.discount):
            return None
        if done < max_iter:
            return greedy.best
        if spread <= tol * (1 - process.discount):
            return None
        raise out_of_sweeps(max_iter, tol)

    return _converge(process, tol, step)


def out_of_sweeps(max_iter: int, tol: float) -> ConvergenceError:
    """Return the error for value iteration that reached its limit."""
    return ConvergenceError(
        f"Value iteration reached its limit, max_iter={max_iter:,}, before the values were within "
        f"{tol:g}. Raise max_iter, or use solve()."
    )


class _Evaluator:
    """Moves the values towards those of the greedy policy (modified policy iteration).

    Plain passes are best while the process mixes quickly. Once they stall, a sparse process is
    handed to ordered sweeps, and a dense one to BiCGSTAB.
    """

    def __init__(self, process: Process, tol: float) -> None:
        self._process, self._tol = process, tol
        self._rounds, self._swept = 0, False
        self._rate = 1.0
        """What the last pass multiplied the spread by."""
        self._unaided = 0.0
        """The spread before the last backup, if that was the only pass of its round."""
        self._ripples = Ripples(process)
        # Where most rewards are alike, plain passes have nothing to go on far from the others.
        sample = np.sort(process.rewards[:: len(process.rewards) // 500 + 1])
        flat = sample[len(sample) // 5] == sample[len(sample) * 4 // 5]
        self._trial, self._slow = (_SHORT_TRIAL, _SLOW_IF_FLAT) if flat else (_TRIAL, _SLOW)

    def __call__(self, greedy: Greedy, spread: float, wanted: float) -> Floats | None:
        process, ripples = self._process, self._ripples
        self._rounds += 1
        if self._swept or self._rounds > 2 * _MOST_ROUNDS:
            return None
        if self._rounds > _MOST_ROUNDS:
            return self._slowly(greedy, greedy.best.copy())
        # The fewer states have just switched, the more an accurate evaluation is worth.
        goal = max(wanted / spread, min(_LOOSE, greedy.switches / process.size), _FINEST)
        if self._unaided:
            self._rate = min(spread / self._unaided, 1.0)
        self._unaided = spread if self._rate <= goal else 0.0
        ripples.follow(greedy.policy)
        ripple = greedy.best - greedy.values
        ripple -= _middle(*_extremes(process, ripple))
        ripple = (ripple / spread).astype(ripples.dtype)
        total, spreads = np.zeros_like(ripple), [1.0]
        # The backup that comes next is one more pass.
        while spreads[-1] * self._rate > goal:
            ripple = ripples(ripple)
            low, high = _extremes(process, ripple)
            # A change that all the states share makes no difference to the bounds.
            if middle := _middle(low, high):
                ripple -= middle
            total += ripple
            spreads.append(high - low)
            self._rate = min(spreads[-1] / spreads[-2], 1.0)
            if len(spreads) > self._trial and spreads[-1] > self._slow**4 * spreads[-5]:
                return self._slowly(greedy, greedy.best + spread * total.astype(np.float64))
        return greedy.best + spread * total.astype(np.float64)

    def _slowly(self, greedy: Greedy, values: Floats) -> Floats | None:
        process, policy = self._process, greedy.policy
        if not process.is_dense:
            self._swept = True
            goal = self._tol * (1 - process.discount) ** 2 / 4
            return sweep_values(process, values, goal)

        def move(step: Floats) -> Floats:
            return back_up(process.unpaid, step, policy) - step

        gap = back_up(process, values, policy) - values
        return values if correct(values, move, gap, gain=1e-4) else None


def solve(process: Process, tol: float) -> Solution:
    """Return values within `tol` of the optimum, by the quickest route."""
    if process.size <= FEW_STATES:
        return policy_iteration(process, tol)
    return _converge(process, tol, _Evaluator(process, tol))
