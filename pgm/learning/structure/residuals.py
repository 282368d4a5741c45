"""What is left of a variable once a flexible function of some numeric columns has predicted it."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from pgm.arrays import Codes, Floats

CASES_PER_TERM = 10
_MOST_TERMS = 60
_MOST_KNOTS = 8
LOST = 1e-6
"""A direction this short, beside the longest, is a repeat of the others."""
_RIDGE = 1e-3
"""Keeps the log odds finite where a line parts the states exactly."""
_NEWTON_STEPS = 50
_SETTLED = 1e-9


def smooth_basis(columns: Floats, weights: Floats) -> Floats:
    """Return orthonormal functions of `columns`, a row each: as many as the cases can bear.

    They span the constant and the columns; then their products; then cubic splines of each.
    """
    room = min(weights.sum() / CASES_PER_TERM, _MOST_TERMS) - 1 - len(columns)
    terms = [np.ones(len(weights)), *columns]
    if (products := comb(len(columns) + 1, 2)) <= room:
        terms += [first * second for first, second in combinations_with_replacement(columns, 2)]
        room -= products
    knots = int(min(room // max(len(columns), 1), _MOST_KNOTS, weights.sum() ** 0.25))
    for column in columns if knots > 0 else ():
        levels = (np.arange(knots) + 0.5) / knots
        gaps = abs(column - quantiles(column, levels, weights)[:, None])
        terms += list(gaps * gaps * gaps)
    return orthonormal(np.array(terms), weights)


def quantiles(values: Floats, levels: Floats | float, weights: Floats) -> Floats:
    """Return the `values` that have these shares of the cases at or below them."""
    return np.asarray(np.quantile(values, levels, weights=weights, method="inverted_cdf"))


def least_squares(targets: Floats, terms: Floats, weights: Floats) -> Floats:
    """Return the coefficients of the rows of `terms` in each row of `targets`."""
    weighed = terms * weights
    return np.asarray(np.linalg.lstsq(weighed @ terms.T, weighed @ targets.T)[0].T)


def orthonormal(rows: Floats, weights: Floats) -> Floats:
    """Return rows with the same span, whose weighted mean products are 0 and mean squares 1."""
    products = (rows * weights) @ rows.T / weights.sum()
    scales = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.inf))
    spreads, axes = np.linalg.eigh(products / scales / scales[:, None])
    kept = spreads > LOST**2
    return np.asarray((axes[:, kept] / np.sqrt(spreads[kept])).T / scales @ rows)


def linear_residuals(rows: Floats, basis: Floats, weights: Floats) -> Floats:
    """Return what least squares on `basis` leaves of `rows`, without any that it explains."""
    left = rows
    for _ in range(2):  # The second pass removes what rounding left.
        left = left - (left * weights) @ basis.T / weights.sum() @ basis
    return left[left**2 @ weights > LOST**2 * (rows**2 @ weights)]


def indicators(states: Codes, weights: Floats) -> Floats:
    """Return a row for each state that occurs, but the commonest: 1 for the cases that have it."""
    seen, positions = np.unique(states, return_inverse=True)
    return np.asarray(
        np.delete(seen, np.bincount(positions, weights).argmax())[:, None] == states, np.float64
    )


def with_logistic_curves(basis: Floats, columns: Floats, flags: Floats, weights: Floats) -> Floats:
    """Return `basis` with the plain logistic regression of each of `flags` on `columns`.

    A steep curve is then not taken for a jump.
    """
    if not len(flags) or not len(columns):
        return basis
    terms = np.vstack([np.ones(len(weights)), columns])
    return extended(basis, np.array([_chances(holds, terms, weights) for holds in flags]), weights)


def extended(basis: Floats, rows: Floats, weights: Floats) -> Floats:
    """Return an orthonormal `basis` with whatever is new in some more `rows`."""
    return np.vstack([basis, orthonormal(linear_residuals(rows, basis, weights), weights)])


def logistic_residuals(flags: Floats, basis: Floats, weights: Floats) -> Floats:
    """Return what a logistic regression leaves of each row of `flags`, unless it is never wrong."""
    left = flags - np.reshape([_chances(holds, basis, weights) for holds in flags], flags.shape)
    return np.asarray(left[abs(left).max(axis=1) >= 0.5])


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
