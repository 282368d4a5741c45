"""The thresholds at which a variable jumps, as some numeric columns change.

No smooth function predicts the cases beside a jump. If two variables jump at the same place, those
errors alone would pass for a dependence.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import comb, log
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.learning.structure.residuals import (
    CASES_PER_TERM,
    LOST,
    extended,
    least_squares,
    linear_residuals,
    quantiles,
)

_MOST_JUMPS = 6
_POSSIBLE = 7
"""The chi-squared that a jump must have. One too many costs little."""
_CERTAIN = 20
"""The chi-squared from which a jump is no accident of the search."""
_DOUBTFUL_PER_TERM = 4
"""The cases that may be on the wrong side of a threshold, for each number that places it."""
_MOST_DOUBTFUL = 0.1
_FIRST_WIDTH = 0.5
_NARROWING = 1.5


class Jump(NamedTuple):
    """A step where `key` passes 0. `clarity` is its chi-squared in the `residuals` that show it."""

    clarity: float
    key: Floats
    terms: Floats
    residuals: Floats


class Direction:
    """The cases in the order of a `key`, which is a blend of `terms`. A step may follow any."""

    def __init__(self, key: Floats, terms: Floats, basis: Floats, weights: Floats) -> None:
        self._key = key
        self._terms = terms
        self._cases = weights.sum()
        self._order = key.argsort()
        self._weights = weights[self._order]
        self._below = self._weights.cumsum()[:-1]
        self._novelty = np.where(np.diff(key[self._order]) > 0, self._below, 0)
        """The sum of squares that the basis leaves of each step."""
        self.allow_for(basis)

    def allow_for(self, basis: Floats) -> None:
        """Take out of every step what some more rows of the basis explain."""
        for row in basis:
            self._novelty -= self._sums(row) ** 2 / self._cases
        self._novelty[self._novelty < LOST * self._below] = np.inf

    def best_jump(self, residuals: Floats) -> Jump:
        """Return the step that best explains some `residuals`, whose mean square is 1."""
        clarities = self._sums(residuals) ** 2 / self._novelty
        place = clarities.argmax()
        threshold = self._key[self._order[place : place + 2]].mean()
        return Jump(clarities[place], self._key - threshold, self._terms, residuals)

    def _sums(self, row: Floats) -> Floats:
        return np.asarray(row.take(self._order) * self._weights).cumsum()[:-1]


def with_jumps(
    basis: Floats, columns: Floats, targets: Floats, weights: Floats
) -> tuple[Floats, Flags]:
    """Return `basis` with a step wherever one of `targets` jumps, and the cases clear of those."""
    cases = weights.sum()
    is_clear = np.ones(len(weights), np.bool_)
    if not len(columns) or len(weights) < 2:
        return basis, is_clear
    keys = _keys(columns, targets, weights, len(basis))
    directions = [Direction(key, terms, basis, weights) for key, terms in keys]
    steps: list[Floats] = []
    for _ in range(min(_MOST_JUMPS, int(cases) // CASES_PER_TERM)):
        left = linear_residuals(targets, basis, weights)
        left /= np.sqrt(left**2 @ weights / cases)[:, None]
        jumps = (direction.best_jump(row) for direction in directions for row in left)
        jump = max(jumps, key=lambda each: each.clarity, default=None)
        if jump is None or jump.clarity < _POSSIBLE:
            break
        if len(jump.terms) > 1:
            target = targets[abs(targets @ (weights * jump.residuals)).argmax()]
            key = _aligned(jump.key, jump.terms, target, weights)
            aligned = Direction(key, jump.terms, basis, weights).best_jump(jump.residuals)
            jump = aligned if aligned.clarity > jump.clarity else jump
        step = (jump.key > 0).astype(np.float64)
        clarity = _robust_clarity(step, jump.residuals, basis, weights)
        if clarity < _POSSIBLE:
            break
        new = [step]
        if clarity > _CERTAIN:
            new += [step * earlier for earlier in steps]  # A rule may need two thresholds at once.
            steps.append(step)
            share = min(_DOUBTFUL_PER_TERM * len(jump.terms) / cases, _MOST_DOUBTFUL)
            is_clear &= abs(jump.key) >= quantiles(abs(jump.key), share, weights)
        known = len(basis)
        basis = extended(basis, np.array(new), weights)
        for direction in directions:
            direction.allow_for(basis[known:])
    return basis, is_clear


def _keys(
    columns: Floats, targets: Floats, weights: Floats, room: int
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the keys along which to seek a step, with the terms that each is a blend of.

    They are each column, each target's best line, and with `room` for it, its best quadratic.
    """
    for column in columns:
        yield column, column[None]
    if len(columns) < 2:
        return
    linear = np.vstack([np.ones(len(weights)), columns])
    spaces = [linear]
    if comb(len(linear) + 1, 2) <= room:
        spaces.append(np.array([a * b for a, b in combinations_with_replacement(linear, 2)]))
    for terms in spaces:
        for key in least_squares(targets, terms, weights) @ terms:
            yield key, terms


def _robust_clarity(step: Floats, residuals: Floats, basis: Floats, weights: Floats) -> float:
    """Return the chi-squared of a `step`, allowing for `residuals` that are larger near it."""
    products = linear_residuals(step[None], basis, weights).sum(axis=0) * residuals
    return float((products @ weights) ** 2 / (products**2 @ weights)) if products.any() else 0.0


def _aligned(key: Floats, terms: Floats, target: Floats, weights: Floats) -> Floats:
    """Return `key`, turned among the blends of `terms` until it is 0 just where `target` jumps.

    A fit to all the cases leaves a wedge of them on the wrong side. So each Gauss-Newton step fits
    a narrower ramp to the cases nearest the threshold, until too few are left.
    """
    cases = weights.sum()
    width = _FIRST_WIDTH * np.sqrt(np.cov(key, aweights=weights, ddof=0))
    for _ in range(int(log(cases, _NARROWING))):
        near = np.flatnonzero(abs(key) < 2.5 * width)
        own = weights[near]
        if own.sum() < CASES_PER_TERM / 2 * len(terms):
            break
        ramp = np.tanh(key[near] / width)
        level, height = least_squares(target[near], np.array([np.ones(len(near)), ramp]), own)
        if abs(height) < LOST:
            break
        slopes = (1 - ramp**2) / width * terms[:, near]
        key = key + least_squares((target[near] - level) / height - ramp, slopes, own) @ terms
        width /= _NARROWING
    return key
