"""Mixtures of normal curves. The last axis is the parts, and a part with a std of 0 is a mass."""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.factors.equations import LOG_ROOT_TWO_PI, ROUNDING

_LOW_BITS = np.int64(2**63 - 1)


class Mixture(NamedTuple):
    """Distributions of one number. The `weights` of each sum to 1, and the arrays broadcast.

    >>> both = Mixture(np.array([0.5, 0.5]), np.array([-3.0, 3.0]), np.array([4.0, 4.0]))
    >>> float(both.mean()), float(both.std()), float(both.cdf(np.zeros(())))
    (0.0, 5.0, 0.5)
    """

    weights: Floats
    means: Floats
    stds: Floats

    def mean(self) -> Floats:
        """Return the mean, which is exact where the parts agree on it."""
        rough = (self.weights * self.means).sum(-1, keepdims=True)
        return np.asarray(rough[..., 0] + (self.weights * (self.means - rough)).sum(-1))

    def std(self) -> Floats:
        """Return the standard deviation."""
        return self.moments()[1]

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation."""
        mean = self.mean()
        spreads = np.hypot(self.stds, self.means - mean[..., None])
        spreads = np.sqrt(self.weights) * np.where(self.weights > 0, spreads, 0)
        return mean, np.asarray(np.hypot.reduce(spreads, axis=-1))

    def pdf(self, x: Floats) -> Floats:
        """Return the density at `x`, which is infinite on a mass."""
        is_mass = self.stds == 0
        stds = np.where(is_mass, 1, self.stds)
        gaps = x[..., None] - self.means
        with np.errstate(over="ignore"):
            curves = np.exp(-0.5 * (gaps / stds) ** 2 - LOG_ROOT_TWO_PI - np.log(stds))
        is_hit = (abs(gaps) <= ROUNDING * abs(self.means)) & (self.weights > 0)
        masses = np.where(is_hit, np.inf, 0)
        return np.asarray((self.weights * np.where(is_mass, masses, curves)).sum(-1))

    def cdf(self, x: Floats) -> Floats:
        """Return the probability of `x` or less."""
        return self._below(x, ROUNDING * abs(self.means))

    def quantile(self, q: Floats | float) -> Floats:
        """Return the least x whose `cdf` is at least `q`, by bisection over the floats."""
        from scipy.special import ndtri

        q = np.asarray(q)
        with np.errstate(invalid="ignore"):
            own = self.means + np.where(self.stds > 0, self.stds * ndtri(q)[..., None], 0)
        low = np.where(self.weights > 0, own, np.inf).min(-1)
        high = np.where(self.weights > 0, own, -np.inf).max(-1)
        low = _ordered(np.where(q == 1, high, low).view(np.int64))
        high = _ordered(np.where(q == 0, _ordered(low).view(np.float64), high).view(np.int64))
        mirrored = self._replace(means=-self.means)
        while (low < high).any():
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            x = _ordered(middle).view(np.float64)
            # The upper tail has the digits that a probability near 1 lacks.
            above = mirrored._below(np.nextafter(-x, -math.inf))
            is_enough = np.where(q > 0.5, above <= 1 - q, self._below(x) >= q)
            high = np.where(is_enough, middle, high)
            low = np.where(is_enough, low, np.minimum(middle + 1, high))
        return np.asarray(_ordered(high).view(np.float64))

    def _below(self, x: Floats, slack: Floats | float = 0.0) -> Floats:
        from scipy.special import ndtr

        gaps = x[..., None] - self.means
        with np.errstate(over="ignore"):
            curves = ndtr(gaps / np.where(self.stds > 0, self.stds, 1))
        shares = np.where(self.stds > 0, curves, gaps >= -slack)
        return np.asarray(np.minimum((self.weights * shares).sum(-1), 1))


def _ordered(bits: Ints) -> Ints:
    """Turn the bits of floats into integers in the same order, or back."""
    return np.asarray(np.where(bits < 0, bits ^ _LOW_BITS, bits))
