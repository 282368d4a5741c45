"""What is left of a variable once a smooth function of some numeric columns has predicted it."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from pgm.arrays import Codes, Floats

_CASES_PER_TERM = 15
_MOST_TERMS = 60
_MOST_KNOTS = 8
_LOST = 1e-6
"""A direction this short, beside the longest, is a repeat of the others."""
_RIDGE = 1e-3
"""Keeps the log odds finite where a line parts the states exactly."""
_NEWTON_STEPS = 50
_SETTLED = 1e-9


def smooth_basis(columns: Floats, weights: Floats) -> Floats:
    """Return orthonormal functions of `columns`, a row each: as many as the cases can bear.

    They span the constant and the columns; then their products; then cubic splines of each.
    """
    room = min(weights.sum() / _CASES_PER_TERM, _MOST_TERMS) - 1 - len(columns)
    terms = [np.ones(len(weights)), *columns]
    if (products := comb(len(columns) + 1, 2)) <= room:
        terms += [first * second for first, second in combinations_with_replacement(columns, 2)]
        room -= products
    knots = int(min(room // max(len(columns), 1), _MOST_KNOTS, weights.sum() ** 0.25))
    for column in columns if knots > 0 else ():
        levels = (np.arange(knots) + 0.5) / knots
        places = np.quantile(column, levels, weights=weights, method="inverted_cdf")
        terms += [abs(column - place) ** 3 for place in places]
    return orthonormal(np.array(terms), weights)


def orthonormal(rows: Floats, weights: Floats) -> Floats:
    """Return rows with the same span, whose weighted mean products are 0 and mean squares 1."""
    products = (rows * weights) @ rows.T / weights.sum()
    scales = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.inf))
    spreads, axes = np.linalg.eigh(products / scales / scales[:, None])
    kept = spreads > _LOST**2
    return np.asarray((axes[:, kept] / np.sqrt(spreads[kept])).T / scales @ rows)


def linear_residuals(rows: Floats, basis: Floats, weights: Floats) -> Floats:
    """Return what least squares on `basis` leaves of `rows`, without any that it explains."""
    left = rows
    for _ in range(2):  # The second pass removes what rounding left.
        left = left - (left * weights) @ basis.T / weights.sum() @ basis
    return left[left**2 @ weights > _LOST**2 * (rows**2 @ weights)]


def logistic_residuals(states: Codes, basis: Floats, weights: Floats) -> Floats:
    """Return whether each case has a state, less the chance of that; for all the states but one.

    Each state has a logistic regression of its own. One that it always gets right has no row.
    """
    found = []
    seen, positions = np.unique(states, return_inverse=True)
    commonest = np.bincount(positions, weights).argmax()
    for state in np.delete(seen, commonest):
        holds = states == state
        left = holds - _chances(holds, basis, weights)
        if abs(left).max() >= 0.5:
            found.append(left)
    return np.reshape(found, (len(found), len(states)))


def _chances(holds: Floats, basis: Floats, weights: Floats) -> Floats:
    """Return the fitted values of a logistic regression, by Newton's method with halved steps."""
    from scipy.special import expit

    def loss(slopes: Floats) -> float:
        odds = slopes @ basis
        return float(
            weights @ (np.logaddexp(0, odds) - holds * odds) + _RIDGE * slopes @ slopes / 2
        )

    slopes = np.zeros(len(basis))
    least = loss(slopes)
    for _ in range(_NEWTON_STEPS):
        chances = expit(slopes @ basis)
        gradient = basis @ (weights * (holds - chances)) - _RIDGE * slopes
        curvature = (basis * (weights * chances * (1 - chances))) @ basis.T
        step = np.linalg.solve(curvature + _RIDGE * np.eye(len(basis)), gradient)
        while (after := loss(slopes + step)) > least and gradient @ step > _SETTLED:
            step /= 2
        if gradient @ step <= _SETTLED:
            break
        slopes += step
        least = after
    return np.asarray(chances)
