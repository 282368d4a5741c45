"""What is left of a variable once a flexible function of some numeric columns has predicted it."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from pgm.arrays import Codes, Floats, Ints

_CASES_PER_TERM = 10
_MOST_TERMS = 60
_MOST_KNOTS = 8
_MOST_JUMPS = 6
_CLEAR_JUMP = 7
"""The chi-squared that a jump must have. One too many costs little."""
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


def with_jumps(basis: Floats, columns: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return `basis` with a step wherever one of `targets` jumps, as it does at a threshold.

    Steps are sought along each of `columns`, and along a target's best line through them.
    """
    lines = np.linalg.lstsq((columns * weights) @ columns.T, columns * weights @ targets.T)[0].T
    keys = np.vstack([columns, lines @ columns]) if len(columns) > 1 else columns
    orders = np.argsort(keys, axis=1)
    for _ in range(min(_MOST_JUMPS, int(weights.sum()) // _CASES_PER_TERM)):
        left = linear_residuals(targets, basis, weights)
        if not left.size or not len(keys):
            break
        jumps = [_best_jump(basis, *each, left, weights) for each in zip(keys, orders, strict=True)]
        clarity, step = max(jumps, key=lambda jump: jump[0])
        if clarity < _CLEAR_JUMP:
            break
        basis = np.vstack(
            [basis, orthonormal(linear_residuals(step[None], basis, weights), weights)]
        )
    return basis


def _best_jump(
    basis: Floats, key: Floats, order: Ints, left: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Return the chi-squared of the step in `key` that best explains a row of `left`, and it."""
    cases = weights.sum()
    key, shares = key[order], weights[order]
    below = shares.cumsum()[:-1]
    covered = (basis[:, order] * shares).cumsum(axis=1)[:, :-1]
    novelty = below - np.einsum("bn,bn->n", covered, covered) / cases
    novelty[(key[1:] == key[:-1]) | (novelty < _LOST * below)] = np.inf
    sums = (left[:, order] * shares).cumsum(axis=1)[:, :-1]
    clarities = (sums**2 / (left**2 @ weights / cases)[:, None]).max(axis=0) / novelty
    step = np.zeros(len(order))
    step[order[: clarities.argmax() + 1]] = 1
    return float(clarities.max()), step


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


def indicators(states: Codes, weights: Floats) -> Floats:
    """Return a row for each state that occurs, but the commonest: 1 for the cases that have it."""
    seen, positions = np.unique(states, return_inverse=True)
    return np.asarray(
        np.delete(seen, np.bincount(positions, weights).argmax())[:, None] == states, np.float64
    )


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
