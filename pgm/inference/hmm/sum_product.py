"""The steps of forward-backward for an HMM, on plain numbers and on logarithms.

Each array has a row for every sequence that is long enough to have the step, longest first.
"""

import numpy as np

from pgm.arrays import Floats, dense, log_of
from pgm.kernels.hmm.transition import Transition
from pgm.kernels.underflow import UnderflowError

_LEAST_TOTAL = 1e-100
"""Beside a smaller total, what has underflowed might matter."""


class SumProduct:
    """Steps on plain numbers, for a matrix that is not fragile. They may raise `UnderflowError`."""

    def __init__(self, transition: Transition) -> None:
        self.matrix = dense(transition.matrix)

    def update(self, prediction: Floats, likelihoods: Floats) -> tuple[Floats, Floats]:
        joint = prediction[: len(likelihoods)] * likelihoods
        return joint, np.log(_normalize(joint))

    def predict(self, belief: Floats) -> Floats:
        return belief @ self.matrix

    def retrodict(self, likelihood: Floats) -> Floats:
        return likelihood @ self.matrix.T

    @staticmethod
    def compose(first: Floats, second: Floats) -> Floats:
        """Return the normalised products of two stacks of matrices."""
        products = first @ second
        _normalize(products.reshape(-1, first.shape[1] * second.shape[2]))
        return products


def _normalize(rows: Floats) -> Floats:
    """Scale `rows` in place to sum to 1, and return their former totals."""
    totals = rows @ np.ones(rows.shape[1])
    if totals.min(initial=1) < _LEAST_TOTAL:
        raise UnderflowError
    rows /= totals[:, None]
    return totals


class LogSumProduct:
    """The same on logarithms, over the list of possible moves."""

    def __init__(self, transition: Transition) -> None:
        self.transition = transition

    def update(self, prediction: Floats, likelihoods: Floats) -> tuple[Floats, Floats]:
        joint = prediction[: len(likelihoods)] + likelihoods
        return joint, _normalize_logs(joint)

    def predict(self, belief: Floats) -> Floats:
        return _log_product(belief, self.transition)

    def retrodict(self, likelihood: Floats) -> Floats:
        return _log_product(likelihood, self.transition.transposed)

    @staticmethod
    def compose(first: Floats, second: Floats) -> Floats:
        """Return the normalised products of two stacks of matrices."""
        products = first[:, :, :1] + second[:, None, 0]
        for k in range(1, second.shape[1]):
            np.logaddexp(products, first[:, :, k, None] + second[:, None, k], out=products)
        _normalize_logs(products.reshape(-1, first.shape[1] * second.shape[2]))
        return products


def _log_product(rows: Floats, transition: Transition) -> Floats:
    moves = transition.arrivals
    terms = rows.take(moves.sources, axis=1) + moves.logs
    return np.logaddexp.reduceat(terms, moves.starts[:-1], axis=1)


def _normalize_logs(rows: Floats) -> Floats:
    shifted, shifts = less_greatest(rows)
    totals = log_of(np.exp(shifted) @ np.ones(rows.shape[1]))
    np.subtract(shifted, np.maximum(totals, 0)[:, None], out=rows)
    return np.asarray(totals + shifts)


def less_greatest(logs: Floats) -> tuple[Floats, Floats]:
    """Return each row less its greatest entry, and those. A row of -inf loses 0."""
    # NumPy is slow to reduce along a short last axis.
    shifts = np.asfortranarray(logs).max(axis=1)
    shifts[shifts == -np.inf] = 0
    return logs - shifts[:, None], shifts
