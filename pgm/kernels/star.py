"""The posterior of a variable whose children are all the evidence: a sum of log weights."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pgm.arrays import Codes, Floats, log_of
from pgm.kernels.jit import kernel, unsigned
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import linear_rows
from pgm.memory import require_cells

Scorer = Callable[[slice, Floats], None]
"""Adds, for some cases, the log-likelihood of each state to a matrix of cases by states."""

_CHUNK_CELLS = 1 << 16
_NARROW = 4
"""With fewer states than this, the long loop over cases goes innermost."""


def table_scorer(table: Floats, codes: Codes) -> Scorer:
    """Return the scorer of a child with P(child | root) in `table`, seen in the states `codes`."""
    # A hole reads the first row.
    logs = np.vstack([np.zeros(len(table)), log_of(table.T)]).copy(order="C")
    return lambda cases, scores: _add_rows(scores.size)(logs, codes[cases], scores)


def root_posteriors(prior: Floats, scorers: Sequence[Scorer], count: int) -> tuple[Floats, Floats]:
    """Return 0 for each of `count` cases, or -inf if it is impossible, and its posterior."""
    require_cells(count * len(prior), "The table of posteriors")
    verdicts, posteriors = np.empty(count), np.empty((count, len(prior)))

    def fill(cases: slice) -> None:
        scores = np.tile(log_of(prior), (cases.stop - cases.start, 1))
        for scorer in scorers:
            scorer(cases, scores)
        linear_rows(scores, 0.0, posteriors[cases])
        _normalise(scores.size)(posteriors[cases], verdicts[cases])

    spread(fill, spans(count, max(_CHUNK_CELLS // len(prior), 1024)))
    return verdicts, posteriors


@kernel
def _add_rows(logs: Floats, codes: Codes, scores: Floats) -> None:
    if scores.shape[1] < _NARROW:
        for state in range(scores.shape[1]):
            for case in range(len(codes)):
                scores[case, state] += logs[unsigned(codes[case] + 1), state]
        return
    for case in range(len(codes)):
        row = unsigned(codes[case] + 1)
        for state in range(scores.shape[1]):
            scores[case, state] += logs[row, state]


@kernel
def _normalise(weights: Floats, verdicts: Floats) -> None:
    for case in range(len(weights)):
        total = 0.0
        for state in range(weights.shape[1]):
            total += weights[case, state]
        verdicts[case] = 0.0 if total > 0 else -math.inf
        for state in range(weights.shape[1]):
            weights[case, state] /= total
