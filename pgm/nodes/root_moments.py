"""The sufficient statistics of a regression, in square-root form.

Sums of squares would lose a residual under 1e-8 of its column's spread, as that of a long trend is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm.arrays import MISSING, Codes, Floats
from pgm.kernels.multinormal import vector_moments
from pgm.nodes.statistics import Moments, ratio
from pgm.nodes.variances import NEGLIGIBLE, stds_of

_FEW_CASES = 1000
_WELL_CONDITIONED = 1e-4
"""With no eigenvalue of the correlations under this, sums of products keep twelve digits."""


@dataclass(frozen=True)
class RootMoments:
    """By row, the weight and mean of vectors, and their scatter about it as `roots`.T @ `roots`.

    For a Gaussian node, a vector is its numeric parents end to end, and then the node itself.
    """

    weights: Floats
    means: Floats
    roots: Floats

    @classmethod
    def of_cases(
        cls, vectors: Floats, weights: Floats | None = None, roots: Floats | None = None
    ) -> "RootMoments":
        """Return one row, for vectors that are known or have the covariance `roots` @ `roots`.T."""
        count, width = vectors.shape
        weights = np.ones(count) if weights is None else weights
        if not (total := weights.sum()):
            return cls.empty(1, width)
        if found := cls._by_products(vectors, weights[None], roots):
            return found
        origin = vectors[weights.argmax()]
        gaps = np.subtract(vectors.T, origin[:, None], order="C")
        shift = gaps @ weights / total
        gaps -= shift[:, None]
        scales = np.sqrt(weights)
        gaps *= scales
        if roots is not None:
            spreads = (roots * scales[:, None, None]).swapaxes(0, 1).reshape(width, -1)
            gaps = np.hstack([gaps, spreads])
        return cls(np.array([total]), (origin + shift)[None], triangular(gaps.T)[None])

    @classmethod
    def of_shares(cls, vectors: Floats, shares: Floats) -> "RootMoments":
        """Return a row for each column of `shares`, which weighs all the `vectors`."""
        return cls._by_products(vectors, shares.T) or cls.stacked(
            [cls.of_cases(vectors, weights) for weights in shares.T]
        )

    @classmethod
    def _by_products(
        cls, vectors: Floats, weights: Floats, roots: Floats | None = None
    ) -> "RootMoments | None":
        """Return a row for each row of `weights`, if the much quicker sums of products will do."""
        if len(vectors) <= _FEW_CASES:
            return None
        totals, means, scatters = vector_moments(vectors.T, weights)
        if roots is not None:
            spreads = roots.transpose(1, 2, 0).copy()
            scatters += np.einsum("gn,ikn,jkn->gij", weights, spreads, spreads)
        stds = stds_of(scatters)[:, None, :]
        if not (stds.min() > 1e-100 and stds.max() < 1e100):
            return None
        correlations = scatters / (stds * stds.mT)
        if np.linalg.eigvalsh(correlations).min() <= _WELL_CONDITIONED:
            return None
        return cls(totals, means, np.linalg.cholesky(correlations).mT * stds)

    @classmethod
    def of_groups(
        cls,
        vectors: Floats,
        rows: Codes,
        size: int,
        weights: Floats | None = None,
        roots: Floats | None = None,
    ) -> "RootMoments":
        """Return `size` rows, for vectors that are each in one of `rows`, or in none.

        One with a hole is in none.
        """
        if np.isnan(vectors).any():
            rows = np.where(np.isnan(vectors).any(axis=1), MISSING, rows)
        if size == 1 and (rows != MISSING).all():
            return cls.of_cases(vectors, weights, roots)
        found = cls.empty(size, vectors.shape[1])
        order = np.argsort(rows, kind="stable")
        bounds = rows[order].searchsorted(np.arange(size + 1))
        for row in np.flatnonzero(np.diff(bounds)):
            own = order[bounds[row] : bounds[row + 1]]
            extras = [None if each is None else each[own] for each in (weights, roots)]
            part = cls.of_cases(vectors[own], *extras)
            found.weights[row] = part.weights[0]
            found.means[row] = part.means[0]
            found.roots[row] = part.roots[0]
        return found

    @classmethod
    def of_moments(cls, moments: "Moments | RootMoments") -> "RootMoments":
        """Return the same statistics, with no spread in a direction that has only rounding."""
        if isinstance(moments, RootMoments):
            return moments
        scales = stds_of(moments.scatters.clip(0))[:, None, :]
        spreads, axes = np.linalg.eigh(ratio(moments.scatters, scales * scales.mT, 0.0))
        spreads[spreads < NEGLIGIBLE] = 0
        return cls(moments.weights, moments.means, np.sqrt(spreads)[:, :, None] * axes.mT * scales)

    @classmethod
    def of_row(
        cls, row: int, size: int, weight: float, mean: Floats, root: Floats
    ) -> "RootMoments":
        """Return `size` rows, of which just one has cases."""
        found = cls.empty(size, len(mean))
        found.weights[row] = weight
        found.means[row] = mean
        found.roots[row] = triangular(root)
        return found

    @classmethod
    def empty(cls, size: int, width: int) -> "RootMoments":
        """Return the statistics of no cases."""
        return cls(np.zeros(size), np.zeros((size, width)), np.zeros((size, width, width)))

    @classmethod
    def stacked(cls, parts: Sequence["RootMoments"]) -> "RootMoments":
        """Return the rows of all the `parts`."""
        fields = zip(*[(part.weights, part.means, part.roots) for part in parts], strict=True)
        return cls(*map(np.concatenate, fields))

    def __add__(self, other: "RootMoments") -> "RootMoments":
        weights = self.weights + other.weights
        share = ratio(other.weights, weights, 0.0)
        gaps = other.means - self.means
        between = np.sqrt(self.weights * share)[:, None] * gaps
        roots = np.concatenate([self.roots, other.roots, between[:, None]], axis=1)
        return RootMoments(weights, self.means + share[:, None] * gaps, triangular(roots))

    def pooled(self, weight: float) -> "RootMoments":
        if not (total := self.weights.sum()):
            return self
        whole = self.of_cases(self.means, self.weights, self.unit_roots.mT)
        ones = np.ones(len(self.weights))
        roots = np.sqrt(weight / total) * whole.roots
        return RootMoments(weight * ones, ones[:, None] * whole.means, ones[:, None, None] * roots)

    @property
    def unit_roots(self) -> Floats:
        """The `roots` of the covariances; zero where a row has no cases."""
        return ratio(self.roots, np.sqrt(self.weights)[:, None, None], 0.0)


def triangular(matrices: Floats) -> Floats:
    """Return square upper triangular matrices whose columns have the same inner products."""
    roots = np.asarray(np.linalg.qr(matrices, mode="r"))
    *leading, height, width = roots.shape
    return np.concatenate([roots, np.zeros((*leading, width - height, width))], axis=-2)
