"""Modified policy iteration: after each backup, the greedy policy is evaluated only in part.

This is the quickest method while the process mixes quickly. One that does not goes to `sweeps`.
"""

from dataclasses import replace
from itertools import count

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.bellman import tuning
from pgm.solvers.bellman.backups import Backups, advantages
from pgm.solvers.bellman.bounds import Bounds, level_and_span
from pgm.solvers.bellman.policy_iteration import policy_iteration
from pgm.solvers.bellman.process import EPSILON, Process, Solution
from pgm.solvers.bellman.sweeps import sweep_values


def modified_policy_iteration(process: Process, tol: float, is_error: bool = False) -> Solution:
    """Return values within `tol` of the optimum, for a discount below 1.

    If the optimum `is_error` in other values, it is near 0, and is not refined in its turn.
    """
    backups = Backups(process, slack=2 * tol)
    evaluation = _PartialEvaluation(backups)
    swept = False
    for iterations in count(1):
        bounds = Bounds(backups, tol)
        if solution := bounds.solution(iterations):
            return solution
        if bounds.at_rounding or swept:
            break
        values = evaluation(bounds)
        if evaluation.has_stalled or iterations > tuning.MOST_ROUNDS:
            goal = tol * (1 - process.discount) ** 2 / 4
            values = sweep_values(process, values, goal, start=values if is_error else None)
            swept = True
        backups.improve(values)
    return finish(backups, bounds, tol, iterations, refine=not is_error)


class _PartialEvaluation:
    """Moves the values towards those of the greedy policy, by as many passes as seem to pay."""

    def __init__(self, backups: Backups) -> None:
        self._backups = backups
        self.has_stalled = False
        self._rate = 1.0
        """What the last pass multiplied the span by."""
        self._unaided = 0.0
        """The span before the last backup, if that was the only pass of its round."""
        # Where most rewards are alike, plain passes have nothing to go on far from the others.
        rewards = backups.process.rewards
        sample = np.sort(rewards[:: len(rewards) // 500 + 1])
        is_flat = sample[len(sample) // 5] == sample[len(sample) * 4 // 5]
        self._trial, self._slow = tuning.STALL_IF_FLAT if is_flat else tuning.STALL

    def __call__(self, bounds: Bounds) -> Floats:
        backups = self._backups
        process = backups.process
        # The fewer states have just switched, the more an accurate evaluation is worth.
        share = np.clip(backups.switches / process.size, *tuning.EVALUATION_GAINS)
        goal = max(bounds.wanted, share * bounds.span)
        if self._unaided:
            self._rate = min(bounds.span / self._unaided, 1.0)
        # The backup that comes next is one more pass.
        self._unaided = bounds.span if bounds.span * self._rate <= goal else 0.0
        if self._unaided:
            return backups.best

        # Only the correction is iterated, so that rounding stays at its scale.
        evaluate = backups.follow()
        gains = backups.best - backups.values - bounds.level
        correction = gains
        spans = [bounds.span]
        while spans[-1] * self._rate > goal and not self.has_stalled:
            correction, change = evaluate(correction, gains)
            spans.append(level_and_span(process, change)[1])
            self._rate = min(spans[-1] / spans[-2], 1.0)
            self.has_stalled = len(spans) > self._trial and spans[-1] > self._slow**4 * spans[-5]
        return backups.values + bounds.level + correction


def finish(
    backups: Backups, bounds: Bounds, tol: float, iterations: int, refine: bool = True
) -> Solution:
    """Return the solution to which `backups` come no nearer, after so many `iterations`."""
    process = backups.process
    exact = None
    if refine and bounds.near_rounding and process.size > tuning.EXACT_STATES:
        exact = _refined(process, tol, bounds.values)
    exact = exact or policy_iteration(process, tol, backups.policy)
    return replace(exact, iterations=iterations + exact.iterations)


def _refined(process: Process, tol: float, values: Floats) -> Solution | None:
    """Return `values`, which rounding keeps from `tol`, with their error solved for; or None.

    That error is the value of the process whose rewards are the advantages, and these are small.
    """
    gains, sizes = advantages(process, values)
    last_digit = EPSILON * float(np.abs(values).max())
    rest = replace(process, rewards=gains)
    found = modified_policy_iteration(rest, max(tol / 4, last_digit), is_error=True)
    rounding = process.noise * float(sizes[found.policy].max()) / (1 - process.discount)
    bound = found.bound + rounding + last_digit
    if bound > tol > last_digit:
        return None
    return replace(found, values=values + found.values, bound=bound)
