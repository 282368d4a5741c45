"""The distribution of a chain after any number of steps.

A small chain is squared. A large one is stepped, until it is done or has settled: no step moves
two distributions further apart, so once it is near its limiting cycle it stays as near for ever.
"""

import math
from contextlib import suppress
from functools import cached_property

import numpy as np

from pgm.arrays import Flags, Floats, is_sparse
from pgm.errors import ConvergenceError, TooLargeError
from pgm.solvers.chains.classes import Classes, Matrix, as_sparse, block, distances, sources
from pgm.solvers.chains.hitting import endings, hitting_times
from pgm.solvers.chains.powers import MOST_SQUARED, power, squaring_cost, step_cost
from pgm.solvers.chains.stationary import heaviest, stationary

SETTLED = 1e-12
"""The total error allowed in taking the limit for the distribution itself."""

# In nanoseconds, as `step_cost` estimates them.
_QUICK = 3e8
_PATIENCE = 2e9
_MOST_STEPPING = 1e11

_MOST_TERMS = 5e7


def advance(matrix: Matrix, start: Floats, steps: int) -> Floats:
    """Return the distribution `steps` steps after `start`.

    Raises
    ------
    TooLargeError
        If the chain is too large to square, and neither finishes nor settles in reasonable time.
    """
    size = len(start)
    squarable = size <= MOST_SQUARED or not is_sparse(matrix)
    squaring = squaring_cost(size, steps) if squarable else math.inf
    stepping = min(steps, 10**30) * step_cost(matrix)
    if stepping <= min(squaring, _QUICK):
        return _walk(matrix, start, steps)
    if stepping <= min(squaring, _MOST_STEPPING):
        return np.asarray(_LargeChain(matrix).walk(start, steps, math.inf))
    if squaring > _QUICK:
        with suppress(ConvergenceError):
            found = _LargeChain(matrix).settle(start, steps, min(squaring / 4, _PATIENCE))
            if found is not None:
                return found
    if not squarable:
        raise TooLargeError(
            f"This chain of {size:,} states settles too slowly to be followed for {steps:,} steps. "
            f"Ask for at most {int(_MOST_STEPPING / step_cost(matrix)):,} steps, or for the long "
            "run with stationary(start=)."
        )
    return np.asarray(power(matrix, steps, start[None])[0])


def _walk(matrix: Matrix, belief: Floats, steps: int) -> Floats:
    backward = matrix.T
    for _ in range(steps):
        belief = backward @ belief
    return np.asarray(belief / belief.sum())


class _LargeChain:
    """A chain that is too large to square at once, and the limiting cycles that it tends to."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix

    @cached_property
    def _classes(self) -> Classes:
        return Classes(self._matrix)

    @cached_property
    def _shares(self) -> Floats:
        """The stationary shares, or zeros, which nothing settles to, if they are out of reach."""
        with suppress(ConvergenceError):
            return stationary(self._matrix, self._classes)
        return np.zeros(self._matrix.shape[0])

    def _limit(self, belief: Floats, steps: int) -> Floats:
        """Return where the limiting cycle with the phases of `belief` is after `steps` steps."""
        classes = self._classes
        periods = np.maximum(classes.periods, 1)
        lengths, which = np.unique(periods, return_inverse=True)
        turns = np.array([steps % length for length in lengths.tolist()])[which]
        period, turn, offset = np.array([periods, turns, periods.cumsum() - periods])[
            :, classes.label
        ]
        mass = np.bincount(offset + classes.phase, belief)
        return np.asarray(mass[offset + (classes.phase - turn) % period] * period * self._shares)

    def _is_settled(self, belief: Floats) -> bool:
        return bool(np.abs(belief - self._limit(belief, 0)).sum() <= SETTLED)

    def walk(self, belief: Floats, steps: int, patience: float) -> Floats | None:
        """Return the distribution after `steps`, or None if `patience` runs out first."""
        matrix, done = self._matrix, 0
        away = distances(matrix, belief > 0) if is_sparse(matrix) else np.zeros(len(belief))
        while done < steps:
            if steps - done > 2000 and self._is_settled(belief):
                belief = self._limit(belief, steps - done)
                return np.asarray(belief / belief.sum())
            stride = min(steps - done, max(32, done // 2))
            near = np.flatnonzero(away <= done + stride)
            part = block(matrix, near, near) if len(near) < len(belief) else matrix
            patience -= stride * step_cost(part)
            if patience < 0:
                return None
            belief = belief.copy()
            belief[near] = _walk(part, belief[near], stride)
            done += stride
        return belief

    def settle(self, start: Floats, steps: int, patience: float) -> Floats | None:
        """Return the limit, if the chain can be shown to be there after `steps` steps."""
        found = self._by_way_of_home(start, steps, patience)
        found = self.walk(start, steps, patience) if found is None else found
        return self._limit(start, steps) if found is None and self._mixes(start, steps) else found

    def _by_way_of_home(self, start: Floats, steps: int, patience: float) -> Floats | None:
        """Return the limit, if the chain surely meets a likely state that soon leads there."""
        matrix, classes = self._matrix, self._classes
        homes = heaviest(self._shares, classes.label)[classes.closed]
        if classes.periods[classes.closed].max() > 1 or self._shares[homes].min() < 1e-3:
            return None
        at_home = np.bincount(homes, minlength=len(start)) > 0
        longest = _longest_wait(matrix, at_home, classes)
        journey = math.ceil(longest * math.log(longest / SETTLED))
        if journey >= steps:
            return None
        arrivals = at_home * endings(matrix, classes, start)[classes.label]
        found = self.walk(arrivals, steps - journey, patience)
        return found if found is not None and self._is_settled(found) else None

    def _mixes(self, start: Floats, steps: int) -> bool:
        """Return whether Fill's bound puts the chain at its limiting cycle after `steps` steps.

        Each step shrinks the chi-squared distance from the limit by the second eigenvalue of a
        reversible chain: one step forwards in time, and one back.
        """
        classes = self._classes
        states = np.flatnonzero(classes.recurrent)
        shares, forth = self._shares[states], as_sparse(block(self._matrix, states, states))
        terms = (np.bincount(forth.indices) ** 2).sum()
        if start[~classes.recurrent].any() or shares.min() < 1e-250 or terms > _MOST_TERMS:
            return False
        back = forth.T.tocsr()
        back.data *= shares[back.indices] / shares[sources(back)]
        both = forth @ back
        phases = Classes(both)
        if len(phases) != classes.periods[classes.closed].sum():
            return False
        pins = np.bincount(heaviest(shares, phases.label), minlength=len(states)) > 0
        distance = (start[states] ** 2 / shares).sum()
        return steps > _longest_wait(both, pins, phases) * (
            math.log(distance) - 2 * math.log(SETTLED)
        )


def _longest_wait(matrix: Matrix, homes: Flags, classes: Classes) -> float:
    """Return the greatest expected time h to reach `homes`.

    No eigenvalue of the moves away from home is over 1 - 1 / h, and the chance of not having
    arrived after t steps is at most h exp(-t / h).
    """
    return float(np.clip(hitting_times(matrix, homes, classes).max(), 1, 1e250))
