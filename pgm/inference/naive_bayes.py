"""The posterior of a class whose children are all the evidence: a sum of log-likelihoods."""

from collections.abc import Callable, Sequence

import numpy as np

from pgm.arrays import Codes, Floats, log_of
from pgm.kernels.learning.lookups import add_rows
from pgm.kernels.learning.tuning import BLOCK, SCORED_CELLS
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import FAINT, linear_rows
from pgm.memory import require

Scorer = Callable[[slice, Floats], None]
"""Adds, for some cases, the log-likelihood of each class to a matrix of cases by classes."""


def table_scorer(table: Floats, codes: Codes) -> Scorer:
    """Return the scorer of a child with P(child | class) in `table`, seen in the states `codes`."""
    logs = np.vstack([np.zeros(len(table)), log_of(table.T)]).copy(order="C")
    return lambda cases, scores: add_rows(logs, codes[cases], scores)


def uncertain_scorer(table: Floats, likelihoods: Floats) -> Scorer:
    """Like `table_scorer`, where each case gives a log-likelihood to each state of the child."""

    def add(cases: slice, scores: Floats) -> None:
        for group, logs in enumerate(log_of(table)):
            scores[:, group] += np.logaddexp.reduce(likelihoods[cases] + logs, axis=1)

    return add


def class_posteriors(
    prior: Floats, scorers: Sequence[Scorer], count: int, logs: bool = False
) -> tuple[Floats, Floats]:
    """Return 0 for each case, or -inf if it is impossible; and its posterior, or the `logs`."""
    require(8 * count * len(prior), "The table of posteriors", "Ask about fewer rows at a time.")
    possible = np.empty(count)
    posteriors = np.empty((count, len(prior)))

    def fill(cases: slice) -> None:
        scores = np.tile(log_of(prior), (cases.stop - cases.start, 1))
        for scorer in scorers:
            scorer(cases, scores)
        weights, shifts = linear_rows(scores)
        faint = np.flatnonzero(weights == FAINT)
        weights.flat[faint] = np.exp(scores.flat[faint] - shifts[faint // len(prior)])
        totals = np.einsum("ij->i", weights)
        possible[cases] = np.where(totals > 0, 0, -np.inf)
        totals[totals == 0] = 1
        if logs:
            posteriors[cases] = scores - shifts[:, None] - np.log(totals)[:, None]
        else:
            np.divide(weights, totals[:, None], out=posteriors[cases])

    spread(fill, spans(count, max(SCORED_CELLS // len(prior), BLOCK)))
    return possible, posteriors
