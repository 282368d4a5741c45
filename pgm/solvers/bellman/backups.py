"""The steps from which the solvers are made, each on NumPy and by a kernel."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pgm.arrays import Floats, Ints, Sparse, is_sparse
from pgm.kernels.bellman import backups as compiled
from pgm.kernels.bellman.backups import BACKUPS, DRIFT, Change
from pgm.kernels.bellman.tuning import ENTRY_SECONDS, PAIR_SECONDS, USUAL_BACKUPS
from pgm.solvers.bellman.process import Process
from pgm.solvers.chains.classes import sources

Evaluation = Callable[[Floats, Floats], tuple[Floats, Change]]
"""Takes values and rewards by state. Gives rewards + discount × P values, under some policy."""


def first_best(process: Process, scores: Floats, window: float = 0.0) -> Ints:
    """Return each state's first pair whose score is within `window` of its best."""
    run = BACKUPS.choose(_first_best, compiled.first_best, PAIR_SECONDS * len(scores))
    return run(process.first, scores, float(window))


def _first_best(first: Ints, scores: Floats, window: float) -> Ints:
    bars = np.maximum.reduceat(scores, first[:-1]) - window
    good = np.flatnonzero(~(scores < bars.repeat(first[1:] - first[:-1])))
    return good[good.searchsorted(first[:-1])]


class Backups:
    """Backs up one vector of `values` after another, from zero, and keeps the last result.

    Parameters
    ----------
    slack
        The `scores` of pairs this close to their state's best are exact. Others may be ceilings.
    in_place
        Whether each state uses the new values of those before it (Gauss-Seidel), and `values`
        are overwritten. Only the kernels do that.
    """

    def __init__(self, process: Process, slack: float = np.inf, in_place: bool = False) -> None:
        self.process = process
        self._slack = slack
        self._in_place = in_place
        self._seconds = USUAL_BACKUPS * ENTRY_SECONDS * process.entries
        self.values = np.zeros(process.size)
        self.scores = process.rewards.copy()
        """Each pair's Q, less `_rise`."""
        self._rise = 0.0
        """The most that any Q can have risen by since the start."""
        self.policy = first_best(process, self.scores)
        self.best = self.scores[self.policy]
        self.change = Change(float(self.best.min()), float(self.best.max()))
        """The least and the greatest of `best - values`."""
        self.switches = process.size
        """The number of states whose pair changed."""

    def improve(self, values: Floats) -> None:
        """Find the `best` Q of each state under these `values`, and the `policy` that has it."""
        process = self.process
        if self._slack < np.inf:
            rise = float((values - self.values).max())
            self._rise += process.discount * (max(rise, 0.0) if process.can_end else rise)
        self.values = values
        if self._in_place or BACKUPS.pays(self._seconds):
            self.best, self.change, self.switches = self._compiled.improve(
                values, self.policy, self.scores, self._rise, self._slack
            )
            return
        with BACKUPS.doing_without():
            q_values = process.q_values(values)
            policy = _first_best(process.first, q_values, 0.0)
            self.switches = int(np.count_nonzero(policy != self.policy))
            self.policy = policy
            self.scores = q_values - self._rise
            self.best = q_values[policy]
            self.change = _change(values, self.best)

    def follow(self) -> Evaluation:
        """Return the backup under the present policy, which holds until this is called again."""
        if self._in_place or BACKUPS.pays(self._seconds):
            return self._compiled.follow(self.policy)
        moves = self.process.discount * self.process.transitions[self.policy]

        def evaluate(values: Floats, rewards: Floats) -> tuple[Floats, Change]:
            with BACKUPS.doing_without():
                after = rewards + moves @ values
                return after, _change(values, after)

        return evaluate

    @cached_property
    def _compiled(self) -> compiled.Backups:
        process = self.process
        return compiled.Backups(
            process.first, process.transitions, process.rewards, process.discount, self._in_place
        )


def _change(before: Floats, after: Floats) -> Change:
    difference = after - before
    return Change(float(difference.min()), float(difference.max()))


def advantages(process: Process, values: Floats) -> tuple[Floats, Floats]:
    """Return Q(pair) − V(its state), and the total size of the terms that each one sums.

    The terms are differences between values, so rounding stays at the scale of one step's
    reward, however large the values are.
    """
    own = values[process.owners]
    run = DRIFT.choose(_drift, compiled.drift, 10 * ENTRY_SECONDS * process.entries)
    drift, size = run(process.transitions, values, own)
    decay = (1 - process.discount + process.discount * process.ends) * own
    gains = process.rewards + process.discount * drift - decay
    return gains, np.abs(process.rewards) + size + np.abs(decay)


def _drift(transitions: Sparse, values: Floats, own: Floats) -> tuple[Floats, Floats]:
    """Return the expectations of V(next state) − V(own state), and of its size, for each pair."""
    if not is_sparse(transitions):
        terms = transitions * (values - own[:, None])
        return terms.sum(axis=1), np.abs(terms).sum(axis=1)
    pairs = sources(transitions)
    terms = transitions.data * (values[transitions.indices] - own[pairs])
    totals = [np.bincount(pairs, each, len(own)).astype(float) for each in (terms, np.abs(terms))]
    return totals[0], totals[1]
