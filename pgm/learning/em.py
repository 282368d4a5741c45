"""Expectation maximisation (Dempster, Laird and Rubin, 1977), from one start or from many."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic

import numpy as np

from pgm.errors import EvidenceError
from pgm.learning.cases import Cases, Source
from pgm.learning.estimates import Estimator, M, Model, Tally
from pgm.learning.extrapolation import Extrapolation

GAIN_PER_ROW = 1e-8
"""The default `tol`, for each row of data."""
_TRIAL = 25
"""The updates that every start gets before it can be given up."""
_SAME_PER_ROW = 1e-5
"""Runs whose log-likelihoods are this close, for each row of data, have found the same maximum."""


@dataclass
class Run(Generic[M]):
    """Where EM has got to from one start."""

    model: M
    tally: Tally
    """The expected statistics that `model` was fitted to; at the start, its own."""
    objective: float
    """The log-likelihood of the data and the pseudocounts together, which no update lowers."""
    log_likelihoods: list[float]
    gain: float = math.inf
    converged: bool = False


@dataclass(frozen=True)
class EM:
    """Updates that stop once one gains less than `tol`, or after `max_iter` of them."""

    source: Source
    estimator: Estimator
    max_iter: int
    tol: float | None
    report: Callable[[int, float], None]
    """Told of each update: its number within the run, and the log-likelihood."""
    extrapolates: bool = False
    """Whether to go beyond an update, wherever that gains at least `tol`."""

    def best_of(self, starts: Iterable[M], quorum: int | None = None) -> Run[M]:
        """Return the best run, or stop early if the first `quorum` all find the same maximum.

        A run in which a variance collapsed wins only if all are like it.
        """
        best, best_rank = None, (False, -math.inf)
        found = []
        for start in starts:
            run = self.climb(start, to_beat=best_rank[1] if best_rank[0] else -math.inf)
            rank = not self.estimator.has_collapsed(run.model, run.tally), run.objective
            if best is None or rank > best_rank:
                best, best_rank = run, rank
            found.append(run.objective)
            if len(found) == quorum and max(found) - min(found) < _SAME_PER_ROW * run.tally.weight:
                break
        assert best is not None
        return best

    def climb(self, model: M, to_beat: float = -math.inf) -> Run[M]:
        """Return the run from `model`, cut short if it would never pass `to_beat`."""
        tally = self.source.total(Cases.expect, model)
        raised = self.estimator.within_floors(model, tally) if self.max_iter else model
        # An update that meets no floor cannot lose, so a start in the wrong units keeps its shape.
        if raised is not model and any(map(np.any, self.estimator.floored(model, tally).values())):
            model = raised
            tally = self.source.total(Cases.expect, model)
        run = Run(model, tally, self._objective(model, tally), [tally.log_likelihood])
        tol = GAIN_PER_ROW * tally.weight if self.tol is None else self.tol
        same = _SAME_PER_ROW * tally.weight
        guesses = Extrapolation(model, self.estimator.priors) if self.extrapolates else None
        for done in range(1, self.max_iter + 1):
            updated = self.estimator.update(model, tally)
            job = Cases.expect if done < self.max_iter else Cases.score
            guess = guesses.guess(model, updated) if guesses else None
            leap = None
            # A guess under a floor could fit better than any update, and so would end the run.
            if (
                guesses
                and guess is not None
                and self.estimator.within_floors(guess, tally) is guess
            ):
                leap = self._leap(guess, job, run.objective + tol)
                guesses.judge(leap is not None)
            model, later = leap or (updated, self.source.total(job, updated))
            objective = self._objective(model, later)
            run.gain = objective - run.objective
            run.converged = run.gain < tol or run.gain == 0
            # At the top, rounding alone can make an update lose.
            if run.gain >= 0 or not tol:
                run.model, run.tally, run.objective = model, tally, objective
                run.log_likelihoods.append(later.log_likelihood)
            self.report(done, later.log_likelihood)
            reach = objective + run.gain * (self.max_iter - done)
            is_slow = done >= _TRIAL and reach < to_beat
            is_arriving = objective <= to_beat and max(run.gain, to_beat - objective) < same / 2
            if tol and (run.converged or is_slow or is_arriving):
                break
            tally = later
        return run

    def _leap(
        self, guess: M, job: Callable[[Cases, M], Tally], bar: float
    ) -> tuple[M, Tally] | None:
        """Return a `guess` and its tally, if its objective passes the `bar`."""
        try:
            tally = self.source.total(job, guess)
        except EvidenceError:  # The guess explodes, or rules the data out.
            return None
        return (guess, tally) if self._objective(guess, tally) > bar else None

    def _objective(self, model: Model, tally: Tally) -> float:
        return tally.log_likelihood + self.estimator.log_prior(model)
