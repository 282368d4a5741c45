"""Sufficient statistics. They add up over chunks of data, and have a row for each of a table's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm.arrays import Floats


@dataclass(frozen=True)
class Moments:
    """The weight, mean and scatter of vectors; a number is a vector of one entry.

    The scatter is taken about the mean, and not about zero, so no offset can cancel it away.
    """

    weights: Floats
    means: Floats
    scatters: Floats

    def __add__(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of cases (Chan, Golub and LeVeque, 1979)."""
        weights = self.weights + other.weights
        share = other.weights / np.where(weights > 0, weights, 1)
        gaps = other.means - self.means
        between = np.einsum("r,ri,rj->rij", self.weights * share, gaps, gaps)
        means = self.means + share[:, None] * gaps
        return Moments(weights, means, self.scatters + other.scatters + between)

    def pooled(self) -> "Moments":
        """Return, in every row, one case's worth of all the rows together."""
        if not self.weights.any():
            return self
        shares, origin = self.weights / self.weights.sum(), self.means[self.weights.argmax()]
        mean = origin + shares @ (self.means - origin)
        gaps = self.means - mean
        cov = self.scatters.sum(axis=0) / self.weights.sum() + (gaps.T * shares) @ gaps
        rows = len(shares)
        return Moments(np.ones(rows), np.tile(mean, (rows, 1)), np.tile(cov, (rows, 1, 1)))


@dataclass(frozen=True)
class Sums:
    """For each thing counted, its total and the weight of the cases in which it was looked for."""

    totals: Floats
    cases: Floats
    """Shaped like `totals`, or one column for all."""
    constant: float = 0.0
    """The part of the log-likelihood that no parameter changes."""

    @property
    def weights(self) -> Floats:
        """The weight of the cases in each row."""
        return np.asarray(self.cases.max(axis=1))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.totals + other.totals, self.cases + other.cases, self.constant + other.constant
        )

    def pooled(self) -> "Sums":
        """Return, in every row, one case's worth of all the rows together."""
        seen, rows = self.cases.sum(axis=0), (len(self.totals), 1)
        means = ratio(self.totals.sum(axis=0), seen, 0.0)
        return Sums(np.tile(means, rows), np.tile(1.0 * (seen > 0), rows))


def ratio(amounts: Floats, totals: Floats, otherwise: Any) -> Floats:
    """Return `amounts / totals`, and `otherwise` where a total is zero."""
    if totals.all():
        return amounts / totals
    return np.where(totals > 0, amounts / np.where(totals > 0, totals, 1), otherwise)


def proportions(counts: Floats, otherwise: Any) -> Floats:
    """Return each row of `counts` scaled to sum to 1, or that of `otherwise` if it is empty."""
    return ratio(counts, counts.sum(axis=1, keepdims=True), otherwise)


def log_product(counts: Any, chances: Floats) -> float:
    """Return Σ counts × ln(chances), in which a count of zero adds nothing."""
    with np.errstate(divide="ignore"):
        return float(np.sum(counts * np.log(np.where(counts > 0, chances, 1))))
