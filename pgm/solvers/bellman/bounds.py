"""MacQueen's bounds, on which every iteration with a discount below 1 stops.

If one backup changes every value by between `low` and `high`, the optimum exceeds the backup by
between those two times discount / (1 − discount).
"""

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.bellman.backups import Change
from pgm.kernels.bellman.tuning import NEAR_ROUNDING
from pgm.solvers.bellman.backups import Backups, first_best
from pgm.solvers.bellman.process import Process, Solution


def level_and_span(process: Process, change: Change) -> tuple[float, float]:
    """Return the part of a change that all the states share, and how much they differ in it.

    The end of an episode counts as a state. The level is 0 if it may be, so that absorbing states
    keep their values.
    """
    low, high = change
    if process.can_end:
        low = min(low, 0.0)
        high = max(high, 0.0)
    return 0.0 if low <= 0 <= high else (low + high) / 2, high - low


class Bounds:
    """What the last of some `backups` proves about the optimum, which is wanted within `tol`."""

    def __init__(self, backups: Backups, tol: float) -> None:
        self._backups = backups
        self._tol = tol
        process = backups.process
        self._horizon = horizon = 1 / (1 - process.discount)
        self.level, self.span = level_and_span(process, backups.change)
        self._shift = self.level * process.discount * horizon
        largest = max(backups.best.max(), -backups.best.min()) + abs(self._shift)
        self._noise = (process.noise + process.defect) * largest
        doubt = max(abs(end - self.level) for end in backups.change)
        self.error = float(doubt * process.discount + self._noise) * horizon
        self.at_rounding = not self.span > 4 * self._noise
        """Whether more backups can prove no more."""
        self.near_rounding = not self.span > 4 * NEAR_ROUNDING * self._noise
        self.wanted = max(tol / horizon * (1.6 if self.level else 0.8), self._noise)
        """The span to aim for next."""

    @property
    def values(self) -> Floats:
        """The best estimate of the optimum, until the next backup."""
        return self._backups.best + self._shift

    def solution(self, iterations: int) -> Solution | None:
        """Return the answer, if the values are within `tol` and it is clear which actions tie.

        If only the ties are in doubt, `wanted` is lowered to what would settle them.
        """
        if not self.error <= self._tol:
            return None
        process = self._backups.process
        scores = self._backups.scores
        # A pair this close to the best costs at most `tol`, however often it is taken.
        negligible = max(self._tol / self._horizon, 4 * self._noise)
        doubt = 2 * self.error
        policy = first_best(process, scores, doubt)
        if doubt > negligible and not np.array_equal(policy, self._backups.policy):
            earliest = policy
            policy = first_best(process, scores, negligible)
            gaps = scores[policy] - scores[earliest]
            if gaps.any() and not self.at_rounding:
                # An earlier action may yet prove as good, so the error must fall below its gap.
                gap = max(float(gaps[gaps != 0].min()), negligible)
                self.wanted = max(self.span * gap / doubt / 4, self._noise)
                return None
        return Solution(self.values, policy, iterations, self.error)
