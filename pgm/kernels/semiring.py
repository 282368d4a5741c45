"""The arithmetics that one recursion can run in.

`SUM` and `MAX` work on probabilities. Adding `LOG` gives the same on their logarithms, which is
slower and is used when a positive number is about to underflow.
"""

import math

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.jit import inline

SUM = 0
MAX = 1
LOG = 2
TIE = 1e-14
"""Probabilities this close, in proportion, are taken to be equal on paper."""

_NEGLIGIBLE = -40.0
_LN_2, _LOG2_E = math.log(2), 1 / math.log(2)
_EXPONENT_BITS = 1.5 * 2**52 + 1023
"""Add a whole number n to this, and its last bits are the exponent of the float 2ⁿ."""


@inline
def zero(ring: int) -> float:
    """Return the number that stands for an impossible event."""
    return -math.inf if ring & LOG else 0.0


@inline
def times(ring: int, a: float, b: float) -> float:
    """Return the product of `a` and `b`."""
    return a + b if ring & LOG else a * b


@inline
def over(ring: int, a: float, b: float) -> float:
    """Return the quotient of `a` and `b`, with 0 / 0 taken as 0."""
    if b == zero(ring):
        return b
    return a - b if ring & LOG else a / b


@inline
def plus(ring: int, a: float, b: float) -> float:
    """Return the sum of `a` and `b`, or under `MAX` the greater."""
    if ring == SUM:
        return a + b
    greater = a if a > b else b
    if ring & MAX:
        return greater
    gap = (b if a > b else a) - greater
    return greater + math.log1p(math.exp(gap)) if gap > _NEGLIGIBLE else greater


@inline
def fast_exp(x: float) -> float:
    """Return exp(x) for x below 700, or 0 below 1e-308, in a form that vectorises."""
    x = x if x > -709.0 else -709.0
    doublings = np.rint(x * _LOG2_E)
    power_of_two = np.int64(np.float64(doublings + _EXPONENT_BITS).view(np.int64) << 52)
    # Padé's approximant of degree 6 is exact to rounding for so small a rest.
    rest = x - doublings * _LN_2
    square = rest * rest
    even = ((square + 840) * square + 75_600) * square + 665_280
    odd = ((42 * square + 10_080) * square + 332_640) * rest
    return float((even + odd) / (even - odd) * power_of_two.view(np.float64))


@inline
def to_probability(ring: int, a: float) -> float:
    """Return the probability that `a` stands for."""
    return math.exp(a) if ring & LOG else a


@inline
def to_log(ring: int, a: float) -> float:
    """Return the logarithm of the probability that `a` stands for."""
    if ring & LOG:
        return a
    return math.log(a) if a > 0 else -math.inf


@inline
def from_probability(ring: int, probability: float) -> float:
    """Return the number that stands for `probability`."""
    return to_log(SUM, probability) if ring & LOG else probability


@inline
def choose(ring: int, terms: Floats, chance: float) -> int:
    """Return the place of the first greatest of `terms`, or under `SUM` of one drawn by weight.

    `chance` is uniform on [0, 1). A draw overwrites `terms`.
    """
    top = terms[0]
    if ring != SUM:
        for term in terms:
            top = max(top, term)
    at = 0
    if ring & MAX:
        # Rounding must not decide between terms that are equal on paper.
        bar = top - TIE * max(-top, 1.0) if ring & LOG else top * (1 - TIE)
        while terms[at] < bar:
            at += 1
        return at
    total = 0.0
    for each in range(len(terms)):
        total += math.exp(terms[each] - top) if ring & LOG else terms[each]
        terms[each] = total
    for each in range(len(terms) - 1):
        at += terms[each] <= chance * total
    return at


def first_greatest(rows: Floats) -> Ints:
    """Return the place of the first greatest probability in each row, by the rule of `choose`."""
    return np.asarray(np.argmax(rows >= rows.max(axis=-1, keepdims=True) * (1 - TIE), axis=-1))


def draw_by_weight(rows: Floats, chances: Floats) -> Ints:
    """Return a place in each row, drawn in proportion to its entries by the rule of `choose`."""
    sums = rows.cumsum(axis=-1)
    return np.asarray(np.sum(sums[..., :-1] <= chances[..., None] * sums[..., -1:], axis=-1))
