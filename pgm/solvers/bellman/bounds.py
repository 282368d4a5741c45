"""MacQueen's bounds, on which every iteration with a discount below 1 stops.

If one backup changes every value by between `low` and `high`, the optimum exceeds the backup by
between those two times discount / (1 − discount).
"""

import numpy as np

from pgm.kernels.bellman.backups import Change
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
        shift = self.level * process.discount * horizon
        self.values = backups.best + shift
        """The best estimate of the optimum."""
        self._noise = (process.noise + process.defect) * (np.abs(backups.best).max() + abs(shift))
        doubt = max(abs(end - self.level) for end in backups.change)
        self.error = float(doubt * process.discount + self._noise) * horizon
        self.at_rounding = not self.span > 4 * self._noise
        """Whether more backups can prove no more."""
        self.wanted = max(tol / horizon * (1.6 if self.level else 0.8), self._noise)
        """The span to aim for next."""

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
        policy = first_best(process, scores, min(doubt, negligible))
        if not (self.at_rounding or doubt <= negligible):
            gaps = scores[policy] - scores[first_best(process, scores, doubt)]
            if gaps.any():
                # An earlier action may yet prove as good, so the error must fall below its gap.
                gap = max(float(gaps[gaps != 0].min()), negligible)
                self.wanted = max(self.span * gap / doubt / 4, self._noise)
                return None
        return Solution(self.values, policy, iterations, self.error)
