"""Normally distributed numbers and vectors."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.arrays import Array, Flags, Floats, Ints
from pgm.errors import EvidenceError, ModelError
from pgm.factors.observations import Rows
from pgm.graph.variables import Name
from pgm.kernels.normals import LOG_ROOT_TWO_PI, add_densities, moments
from pgm.nodes.leaf import Leaf
from pgm.nodes.statistics import Moments, ratio
from pgm.nodes.training import with_values

STD_FLOOR = 1e-6
"""The fitted std of values that are all the same, as a share of the std of their whole column."""
_NO_SPREAD = 1e-14
"""A std this small beside the size of the numbers is only rounding."""
_LEAST_EIGENVALUE = 1e-10
"""Keeps a fitted correlation matrix invertible."""
_LARGEST = 1e140


class Gaussian(Leaf):
    """A normally distributed number, or with `cov=` a vector.

    `mean`, `std` and `cov` are each a dict, Series or array by parent state, or one value for all.
    The columns of a DataFrame `mean` name a vector's entries, and data may then have such columns.
    """

    def __init__(
        self,
        name: Name,
        mean: Any,
        std: Any = None,
        parents: Name | Iterable[Name] = (),
        *,
        cov: Any = None,
    ) -> None:
        super().__init__(name, parents)
        if (std is None) == (cov is None):
            raise ModelError(f"Give {name} either std=, for a number, or cov=, for a vector.")
        means = self._read("mean", mean, depth=0 if cov is None else 1).values
        if cov is None:
            self._require("std", self._read("std", std).values > 0, "positive")
            return
        width = means.shape[1]
        self.components = self._components_of(mean, width)
        matrices = self._read("cov", self._by_component(cov), depth=2).values
        if matrices.shape[1:] != (width, width):
            raise ModelError(
                f"The mean of {name} has {width} entries; its cov must be that square."
            )
        scale = np.sqrt(abs(np.einsum("rii,rjj->rij", matrices, matrices)))
        self._require("cov", abs(matrices - matrices.mT) <= 1e-9 * scale, "symmetric")
        definite = np.array([_is_definite(matrix) for matrix in matrices])
        self._require("cov", definite, "positive definite")

    def _by_component(self, cov: Any) -> Any:
        """Return `cov` with any labelled matrix in the order of the mean's entries."""
        if isinstance(cov, Mapping):
            return {key: self._by_component(matrix) for key, matrix in cov.items()}
        if isinstance(cov, pd.Series):
            cells = np.fromiter(map(self._by_component, cov), dtype=object)
            return pd.Series(cells, cov.index)
        if isinstance(cov, pd.DataFrame) and set(cov.columns) == set(self.components or ()):
            order = list(self.components or ())
            return cov.reindex(index=order, columns=order).to_numpy()
        return cov

    @property
    def mean(self) -> Any:
        """The mean for each combination of parents."""
        return self._labelled("mean")

    @property
    def std(self) -> Any:
        """The standard deviation for each combination of parents; for a vector, of each entry."""
        if self.components is None:
            return self._labelled("std")
        return self._labelled("cov", np.sqrt(np.einsum("rii->ri", self.tables["cov"].values)))

    @property
    def cov(self) -> Any:
        """The covariance matrix for each combination of parents; for a number, its variance."""
        return self.std**2 if self.components is None else self._labelled("cov")

    @property
    def means(self) -> Floats:
        return np.asarray(self.tables["mean"].values)

    @property
    def _covs(self) -> Floats:
        if self.components is None:
            return np.asarray(self.tables["std"].values[:, None, None] ** 2)
        return np.asarray(self.tables["cov"].values)

    def add_scores(self, values: Floats, cases: slice, scores: Floats) -> None:
        values = values[cases]
        if self.components is None:
            add_densities(values, self.means, self.tables["std"].values, scores)
            return
        # The entries that were seen are Gaussian too.
        for seen, group in _patterns(values):
            observed = np.ascontiguousarray(values[group].T[seen])
            roots = np.linalg.cholesky(self._covs[:, seen][:, :, seen])
            density = np.empty((len(roots), observed.shape[1]))
            for row, whitener in enumerate(np.linalg.inv(roots)):
                white = whitener @ (observed - self.means[row, seen, None])
                np.einsum("ij,ij->j", white, white, out=density[row])
            scores[group] += _log_peaks(roots) - 0.5 * density.T

    def _slopes(self, seen: Flags) -> Floats:
        """Return the regression of all entries on those `seen`, shape (rows, seen, entries)."""
        return np.asarray(np.linalg.solve(self._covs[:, seen][:, :, seen], self._covs[:, seen]))

    def _given(self, free: Array, values: Floats, rows: Ints) -> Array:
        if self.components is None:
            return free
        moved = free.copy()
        for seen, group in _patterns(values):
            gaps = (values[group] - free[group])[:, seen]
            moved[group] += np.einsum("ni,nij->nj", gaps, self._slopes(seen)[rows[group]])
        return moved

    def sample(self, rows: Ints, rng: np.random.Generator) -> Array:
        means = self.tables["mean"].values[rows]
        noise = rng.standard_normal(means.shape)
        if self.components is None:
            return np.asarray(means + noise * self.tables["std"].values[rows])
        roots = np.linalg.cholesky(self.tables["cov"].values)
        return np.asarray(means + np.einsum("nij,nj->ni", roots[rows], noise))

    def holes(self, values: Floats) -> tuple[Flags, bool]:
        empty, _ = super().holes(values)
        return empty, self.components is not None and bool(np.isnan(values[~empty]).any())

    def statistics(self, values: Floats, cases: Rows, shares: Array) -> Moments:
        values = values[cases]
        if self.components is None:
            weights, means, scatters = moments(values, shares, self.row_count)
            return self._in_range(Moments(weights, means[:, None], scatters[:, None, None]))
        total = self._no_moments()
        for seen, group in _patterns(values):
            if shares.ndim == 2 or seen.all():
                total += self._vector_moments(values[group], shares[group], seen)
        return self._in_range(total)

    def _allows(self, values: Floats) -> tuple[Flags, str]:
        # Past this its density would overflow to zero, and the value would look impossible.
        return (values < _LARGEST) & (values > -_LARGEST), "a number not too large to square"

    def _in_range(self, found: Moments) -> Moments:
        """Return `found`, if floating point could hold the squares of the values."""
        size = max(abs(found.means).max(), np.sqrt(found.scatters.max()))
        if not np.isfinite(found.scatters).all() or size > _LARGEST or 0 < size < 1 / _LARGEST:
            raise EvidenceError(
                f"The values of {self.name} are too {'small' if size < 1 else 'large'} to square. "
                f"Change their units, to bring them between {1 / _LARGEST:g} and {_LARGEST:g}."
            )
        return found

    def _no_moments(self) -> Moments:
        return Moments(np.zeros(self.row_count), *map(np.zeros_like, (self.means, self._covs)))

    def _vector_moments(self, values: Floats, shares: Array, seen: Flags) -> Moments:
        """Return the expected moments of vectors of which only the entries `seen` are known."""
        found, entries = self._no_moments(), np.ascontiguousarray(values.T[seen])
        slopes = None if seen.all() else self._slopes(seen)
        for row in range(self.row_count):
            own = entries if shares.ndim == 2 else entries[:, shares == row]
            weights = np.array(shares[:, row]) if shares.ndim == 2 else np.ones(own.shape[1])
            if not (weight := weights.sum()):
                continue
            origin = own[:, weights.argmax()]
            gaps = own - origin[:, None]
            shift = gaps @ weights / weight
            gaps -= shift[:, None]
            mean, scatter = origin + shift, (gaps * weights) @ gaps.T
            if slopes is not None:
                slope, cov = slopes[row], self._covs[row]
                mean = self.means[row] + (mean - self.means[row, seen]) @ slope
                scatter = slope.T @ scatter @ slope + weight * (cov - cov[:, seen] @ slope)
            found.weights[row], found.means[row], found.scatters[row] = weight, mean, scatter
        return found

    def fitted(self, statistics: Moments, pseudocount: float = 0) -> Self:
        seen = statistics.weights > 0
        means = np.where(seen[:, None], statistics.means, self.means.reshape(len(seen), -1))
        stds, collapsed, overall = _spreads(statistics)
        old = _stds(self._covs)
        # A floor above the old std would lower the likelihood. A constant column has no scale.
        floors = np.where(overall > 0, np.minimum(STD_FLOOR * overall, old), old)
        stds = np.where(seen[:, None], np.where(collapsed, floors, stds), old)
        if self.components is None:
            return with_values(self, mean=means[:, 0], std=stds[:, 0])
        covs = ratio(statistics.scatters, statistics.weights[:, None, None], self._covs)
        scales = stds[:, :, None] * stds[:, None, :]
        covs = _invertible(covs / scales) * scales
        return with_values(self, mean=means, cov=np.where(seen[:, None, None], covs, self._covs))

    def has_collapsed(self, statistics: Moments) -> bool:
        _, collapsed, overall = _spreads(statistics)
        stds, covs = _stds(self._covs), self._covs
        least = np.linalg.eigvalsh(covs / stds[:, :, None] / stds[:, None, :]).min()
        return bool((collapsed & (overall > 0)).any() or least < 2 * _LEAST_EIGENVALUE)

    def log_likelihood(self, statistics: Moments) -> float:
        weights, roots = statistics.weights, np.linalg.cholesky(self._covs)
        whiteners = np.linalg.inv(roots)
        gaps = statistics.means - self.means.reshape(len(weights), -1)
        scatters = statistics.scatters + np.einsum("r,ri,rj->rij", weights, gaps, gaps)
        distances = np.sum(whiteners @ scatters * whiteners)
        return float(np.dot(weights, _log_peaks(roots)) - distances / 2)


def _patterns(vectors: Floats) -> Iterator[tuple[Flags, Any]]:
    """Yield each set of entries, but the empty one, that some vectors hold, and those vectors."""
    present = ~np.isnan(vectors)
    if present.all():
        yield np.ones(vectors.shape[1], np.bool_), slice(None)
        return
    packed = np.packbits(present, axis=1)
    order = np.lexsort(packed.T)
    changes = np.flatnonzero((packed[order[1:]] != packed[order[:-1]]).any(axis=1))
    for group in np.split(order, changes + 1):
        if present[group[0]].any():
            yield present[group[0]], group


def _stds(covs: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("rii->ri", covs)))


def _log_peaks(roots: Array) -> Floats:
    """Return the log density at the mean, for covariances with these Cholesky factors."""
    return np.asarray(-(np.log(np.einsum("rii->ri", roots)) + LOG_ROOT_TWO_PI).sum(axis=1))


def _spreads(statistics: Moments) -> tuple[Floats, Flags, Floats]:
    """Return each row's stds, which of them are nothing but rounding, and the overall stds."""
    weights, pooled = statistics.weights[:, None], statistics.pooled()
    stds = _stds(ratio(statistics.scatters, weights[:, :, None], 0.0))
    overall = _stds(pooled.scatters)
    overall[overall <= _NO_SPREAD * abs(pooled.means)] = 0
    return stds, (weights > 0) & (stds <= _NO_SPREAD * (abs(statistics.means) + overall)), overall


def _invertible(correlations: Floats) -> Floats:
    """Return `correlations` with a unit diagonal, and no direction in which they have no spread."""
    diagonal = np.eye(correlations.shape[1], dtype=np.bool_)
    correlations = np.where(diagonal, 1, correlations)
    spreads, axes = np.linalg.eigh(correlations)
    lacking = np.maximum(_LEAST_EIGENVALUE - spreads, 0)
    raised = correlations + axes * lacking[:, None, :] @ axes.mT
    return np.asarray((raised + raised.mT) / 2)


def _is_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
