"""The posterior of a class whose children are all the evidence: a sum of log-likelihoods."""

from collections.abc import Callable, Sequence

import numpy as np

from pgm.arrays import Codes, Floats, log_of
from pgm.kernels.learning.lookups import add_rows
from pgm.kernels.learning.tuning import BLOCK, SCORED_CELLS
from pgm.kernels.threads import spans, spread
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
    """Return the best score of each of `count` cases, and its posterior or the `logs` of that.

    The best score of an impossible case is -inf.
    """
    require(8 * count * len(prior), "The table of posteriors", "Ask about fewer rows at a time.")
    best = np.empty(count)
    # NumPy sums quickly across a few long rows, and slowly along many short ones.
    posteriors = np.empty((len(prior), count))

    def fill(cases: slice) -> None:
        scores = np.zeros((cases.stop - cases.start, len(prior)))
        for scorer in scorers:
            scorer(cases, scores)
        joint = np.add(scores.T, log_of(prior)[:, None], order="C")
        best[cases] = joint.max(axis=0)
        with np.errstate(invalid="ignore"):
            joint -= best[cases]
        weights = np.exp(joint)
        totals = weights.sum(axis=0)
        posteriors[:, cases] = joint - np.log(totals) if logs else weights / totals

    spread(fill, spans(count, max(SCORED_CELLS // len(prior), BLOCK)))
    return best, posteriors.T
