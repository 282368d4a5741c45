"""Sufficient statistics. They add up over chunks of data, and have a row for each of a table's."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from pgm.arrays import Floats, Sparse


class Statistics(Protocol):
    """All that a node needs to know of some cases, to be fitted to them."""

    @property
    def weights(self) -> Floats:
        """The weight of the cases in each row."""

    def __add__(self, other: Self) -> Self: ...

    def pooled(self, weight: float) -> Self:
        """Return, in every row, `weight` cases' worth of all the rows together."""


@dataclass(frozen=True)
class Counts:
    """The weight of the cases in each cell of a table. They are sparse if the table is."""

    cells: Floats | Sparse

    @property
    def weights(self) -> Floats:
        return np.asarray(self.cells.sum(axis=1))

    def __add__(self, other: Self) -> "Counts":
        return Counts(self.cells + other.cells)

    def pooled(self, weight: float) -> "Counts":
        shares = proportions(self.cells.sum(axis=0)[None], 0.0)
        return Counts(np.repeat(weight * shares, self.cells.shape[0], axis=0))


@dataclass(frozen=True)
class Moments:
    """The weight, mean and scatter of vectors; a number is a vector of one entry.

    The scatter is taken about the mean, and not about zero, so no offset can cancel it away.
    """

    weights: Floats
    means: Floats
    scatters: Floats

    def __add__(self, other: Self) -> "Moments":
        """Return the moments of both sets of cases (Chan, Golub and LeVeque, 1979)."""
        weights = self.weights + other.weights
        share = ratio(other.weights, weights, 0.0)
        gaps = other.means - self.means
        between = np.einsum("r,ri,rj->rij", self.weights * share, gaps, gaps)
        means = self.means + share[:, None] * gaps
        return Moments(weights, means, self.scatters + other.scatters + between)

    def pooled(self, weight: float) -> "Moments":
        if not (total := self.weights.sum()):
            return self
        shares = self.weights / total
        origin = self.means[shares.argmax()]
        mean = origin + shares @ (self.means - origin)
        gaps = self.means - mean
        cov = self.scatters.sum(axis=0) / total + (gaps.T * shares) @ gaps
        ones = np.ones(len(shares))
        return Moments(weight * ones, ones[:, None] * mean, weight * ones[:, None, None] * cov)

    @property
    def covs(self) -> Floats:
        """The maximum-likelihood covariance of each row; zero where it has no cases."""
        return ratio(self.scatters, self.weights[:, None, None], 0.0)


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
        return np.asarray(self.cases.max(axis=1))

    def __add__(self, other: Self) -> "Sums":
        return Sums(
            self.totals + other.totals, self.cases + other.cases, self.constant + other.constant
        )

    def pooled(self, weight: float) -> "Sums":
        seen = self.cases.sum(axis=0)
        means = ratio(self.totals.sum(axis=0), seen, 0.0)
        weights = np.full((len(self.totals), 1), float(weight))
        return Sums(weights * means, weights * (seen > 0))


def ratio(amounts: Floats, totals: Floats, otherwise: Floats | float) -> Floats:
    """Return `amounts / totals`, and `otherwise` where a total is zero."""
    if totals.all():
        return amounts / totals
    return np.where(totals > 0, amounts / np.where(totals > 0, totals, 1), otherwise)


def proportions(counts: Floats, otherwise: Floats | float, pseudocount: float = 0) -> Floats:
    """Return each row of `counts` + `pseudocount` as shares of 1, or `otherwise` if empty."""
    totals = counts.sum(axis=1, keepdims=True)
    if not pseudocount:
        return ratio(counts, totals, otherwise)
    shares = (counts + pseudocount) / (totals + pseudocount * counts.shape[1])
    return np.where(totals > 0, shares, otherwise)


def log_product(counts: Any, chances: Floats) -> float:
    """Return Σ counts × ln(chances), in which a count of zero adds nothing."""
    with np.errstate(divide="ignore"):
        return float(np.sum(counts * np.log(np.where(counts > 0, chances, 1))))


def log_dirichlet(pseudocount: float, chances: Floats) -> float:
    """Return the log-likelihood of a pseudocount in every cell.

    A row with no data keeps its zeros, so here they count as the least positive number.
    """
    return pseudocount * float(np.log(np.maximum(chances, np.finfo(float).tiny)).sum())
