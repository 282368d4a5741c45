"""Normally distributed numbers and vectors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from pgm.arrays import Array, Codes, Flags, Floats, Ints
from pgm.data.states import States
from pgm.data.table import Table, named_parents
from pgm.errors import EvidenceError, ModelError
from pgm.factors.gaussian import LinearGaussian, decorrelated
from pgm.factors.observations import Rows, rows_by_pattern
from pgm.graph.variables import Name
from pgm.kernels.multinormal import squared_distances, vector_moments
from pgm.kernels.normals import (
    LOG_ROOT_TWO_PI,
    Densities,
    add_densities,
    moments,
    normal_curves,
)
from pgm.nodes.chance import Prior
from pgm.nodes.coefficients import by_parent, coefficient_key, read_coefficient, reordered
from pgm.nodes.experience import Experience
from pgm.nodes.node import Node
from pgm.nodes.numeric import Labelled, NumericNode, Parameter, labelled
from pgm.nodes.posteriors import as_cases, normal_inverse_wishart
from pgm.nodes.regression import floors, is_roomy, log_likelihood, regression
from pgm.nodes.root_moments import RootMoments
from pgm.nodes.statistics import Moments
from pgm.nodes.variances import (
    Covariance,
    constrained,
    fitted_covs,
    floored_covs,
    raised_covs,
    shared_scatters,
    stds_of,
)
from pgm.views.protocols import Listing

_LARGEST = 1e140


class Gaussian(NumericNode[Moments]):
    """A normally distributed number, or with `cov=` a vector, whose mean may be linear in others.

    Parameters
    ----------
    name
        The variable.
    mean, std, cov
        Each is a dict, Series or array by parent state, or one value for all. The columns of a
        DataFrame `mean` name a vector's entries, and data may then have such columns. A spread of
        0 makes the value exact, and an infinite one is a flat prior.
    parents
        The discrete variables that it depends on.
    coefficients
        `{parent: coefficient}` for the Gaussian variables that it depends on, each in any form
        that `mean` takes. `mean` is then the intercept. Between vectors a coefficient is a matrix
        with a column for each entry of the parent; between a number and a vector, a vector.

    Examples
    --------
    >>> Gaussian("Flow", mean={"on": 40, "off": 0}, std=2, parents="Pump").mean.to_dict()
    {'on': 40.0, 'off': 0.0}
    >>> Gaussian("Level", mean=1, std=0.5, coefficients={"Flow": 0.1}).parents
    ('Flow',)
    """

    _written: tuple[Any, ...] = ()
    """The coefficients as they were given, until the shapes of the parents are known."""
    _covariance: Covariance = "full"
    """The kind of covariance that fitting keeps to."""

    def __init__(
        self,
        name: Name,
        mean: Parameter,
        std: Parameter | None = None,
        parents: Name | Iterable[Name] = (),
        *,
        cov: Parameter | None = None,
        coefficients: Mapping[Any, Parameter] | pd.Series | None = None,
    ) -> None:
        super().__init__(name, parents)
        if (std is None) == (cov is None):
            raise ModelError(f"Give {name} either std=, for a number, or cov=, for a vector.")
        written = by_parent(self.name, coefficients)
        self.parents = tuple([parent for parent in self.parents if parent not in written])
        self._parameter("mean", mean, depth=0 if cov is None else 1)
        if cov is None:
            stds = self._parameter("std", std, is_spread=True).values
            self._require("std", stds >= 0, "positive, or 0")
        else:
            self.components = self._components_of(mean, self._means.shape[1])
            self._read_cov(cov)
        if written:
            self._read_coefficients(written)

    def _read_cov(self, cov: Parameter) -> None:
        width = self._means.shape[1]
        matrices = self._parameter("cov", self._by_component(cov), depth=2, is_spread=True).values
        if matrices.shape[1:] != (width, width):
            raise ModelError(
                f"The mean of {self.name} has {width} entries; its cov must be that square."
            )
        finite = np.where(np.eye(width, dtype=np.bool_) & np.isinf(matrices), 0, matrices)
        self._require("cov", np.isfinite(finite), "finite, but for its diagonal")
        stds = stds_of(abs(finite))
        scale = stds[:, :, None] * stds[:, None, :]
        self._require("cov", abs(finite - finite.mT) <= 1e-9 * scale, "symmetric")
        is_valid = decorrelated(matrices)[2]
        self._require("cov", is_valid, "positive definite, or positive semi-definite")

    def _read_coefficients(self, written: Mapping[Name, Any]) -> None:
        """Keep the coefficients, and read now each that suits a parent that is one number."""
        for parent, given in written.items():
            is_by_state = isinstance(given, pd.Series | pd.DataFrame) and self.components is None
            if is_by_state and parent not in (named := named_parents(given)):
                self.parents = self.parents or named
        self.parents += tuple(written)
        self._inputs = (None,) * len(written)
        self._written = deepcopy(tuple(written.values()))
        for at, given in enumerate(self._written):
            try:
                self.tables = {
                    **self.tables,
                    coefficient_key(at): self._coefficient(at, given, None),
                }
            except ModelError:
                if np.isscalar(given) and self.components is None:
                    raise

    def _coefficient(self, at: int, given: Any, entries: States | None) -> Table:
        """Return the table for numeric parent number `at`, which has these `entries`."""
        axes = [axis for axis in (self.components, entries) if axis is not None]
        parent = self._numeric_parents[at]
        return read_coefficient(self.name, self._discrete_parents, parent, given, axes)

    def _joined_to(self, parents: Sequence[Node]) -> Self:
        if not self._inputs:
            return super()._joined_to(parents)
        count = len(self._discrete_parents)
        inputs = tuple([self._entries_of(parent) for parent in parents[count:]])
        tables = dict(self.tables)
        for at, (old, new) in enumerate(zip(self._inputs, inputs, strict=True)):
            if self._written and (new is not None or coefficient_key(at) not in tables):
                tables[coefficient_key(at)] = self._coefficient(at, self._written[at], new)
            elif old != new:
                what = f"the coefficient of {self._numeric_parents[at]} in {self.name}"
                tables[coefficient_key(at)] = reordered(what, tables[coefficient_key(at)], old, new)
        linked = self._changed(tables=tables, _inputs=inputs, _written=())
        return super(Gaussian, linked)._joined_to(parents[:count])

    def _entries_of(self, parent: Node) -> States | None:
        if isinstance(parent, Gaussian) and parent._is_normal and self._is_normal:
            return parent.components
        advice = " Name it in parents=, and give a mean for each state." if parent._domain else ""
        raise ModelError(
            f"{self.name} has a coefficient for {parent.name}, a {type(parent).__name__} node, but "
            f"coefficients join only nodes that have the Gaussian density.{advice}"
        )

    def _as_parent_of(self, child: Node) -> str:
        if isinstance(child, Gaussian):
            return (
                f"{child.name} has the parent {self.name}, which has numbers and not states. Give "
                f"its weight instead: coefficients={{{self.name!r}: 1.0}}."
            )
        return (
            f"{child.name} has the parent {self.name}, but only a Gaussian node can depend on a "
            f"number. To make {self.name} discrete, cut it into intervals with pgm.discretize."
        )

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
    def mean(self) -> Labelled:
        """The mean for each combination of parents."""
        return self._labelled("mean")

    @property
    def std(self) -> Labelled:
        """The standard deviation for each combination of parents; for a vector, of each entry."""
        if self.components is None:
            return self._labelled("std")
        return self._labelled("cov", stds_of(self._covs))

    @property
    def cov(self) -> Labelled:
        """The covariance matrix for each combination of parents; for a number, its variance."""
        return self.std**2 if self.components is None else self._labelled("cov")

    @property
    def coefficients(self) -> dict[Name, Labelled]:
        """The coefficient of each numeric parent, for each combination of discrete parents."""
        found = {}
        for at, (parent, entries) in enumerate(
            zip(self._numeric_parents, self._inputs, strict=True)
        ):
            if coefficient_key(at) in self.tables:
                axes = [axis for axis in (self.components, entries) if axis is not None]
                found[parent] = labelled(
                    self.tables[coefficient_key(at)], self._discrete_parents, axes, parent
                )
            else:
                found[parent] = deepcopy(self._written[at])
        return found

    def _shown(self) -> dict[str, Any]:
        shown = {key: self._labelled(key) for key in ("mean", "std") if key in self.tables}
        return shown | {f"coefficient of {name}": each for name, each in self.coefficients.items()}

    @property
    def _is_normal(self) -> bool:
        """False for a subclass with a density of its own."""
        kind = type(self)
        return kind.log_density is Gaussian.log_density and kind.add_scores is Gaussian.add_scores

    @cached_property
    def _linear(self) -> LinearGaussian:
        """The distribution in each row of a bound node, with its parents' entries end to end."""
        rows = self._row_count
        intercepts = self._means.reshape(rows, -1)
        parts = [self.tables[coefficient_key(at)].values for at in range(len(self._inputs))]
        parts = [part.reshape(*intercepts.shape, -1) for part in parts]
        weights = np.concatenate([np.zeros((*intercepts.shape, 0)), *parts], axis=2)
        if self.components is None:
            stds = self.tables["std"].values[:, None]
            return LinearGaussian(intercepts, weights, np.ones((rows, 1, 1)), stds)
        return LinearGaussian(intercepts, weights, *decorrelated(self._covs)[:2])

    @cached_property
    def _is_leaf_like(self) -> bool:
        """Whether each row has an ordinary density, which needs no other number."""
        if self._inputs:
            return False
        stds = self.tables["std"].values if self.components is None else self._linear.stds
        return bool(stds.min() > 0 and stds.max() < np.inf)

    def _require_leaf_like(self) -> None:
        if not self._is_leaf_like:
            cause = "has numeric parents" if self._inputs else "has a variance of 0 or infinity"
            raise ModelError(
                f"{self.name} {cause}, so it has no density or draws of its own. Ask a BayesNet "
                "that holds it, by query, log_probability, log_likelihood or sample."
            )

    def _with_linear(self, intercepts: Floats, weights: Floats, covs: Floats) -> Self:
        """Return a bound node with other parameters, which are laid out as in `_linear`."""
        node = self._with_moments(intercepts, covs)
        tables = {}
        start = 0
        for at, entries in enumerate(self._inputs):
            key = coefficient_key(at)
            own = weights[:, :, start : (start := start + (len(entries) if entries else 1))]
            tables[key] = own.reshape(self.tables[key].values.shape).copy()
        return node._with_values(**tables)

    def _driven_by(self, noise: "Gaussian") -> Self:
        """Return a bound node as an exact function, with standard `noise` for its last parent."""
        key = "std" if self.components is None else "cov"
        spread = self.tables[key]
        root = replace(spread, values=self._linear.root.reshape(spread.values.shape))
        exact = replace(spread, values=np.zeros(spread.values.shape))
        return self._changed(
            parents=(*self.parents, noise.name),
            tables={**self.tables, key: exact, coefficient_key(len(self._inputs)): root},
            _inputs=(*self._inputs, noise.components),
        )

    def _saved(self) -> dict[str, Any]:
        saved = super()._saved()
        if self._covariance != "full":
            saved["covariance"] = self._covariance
        if self._inputs:
            saved["coefficients"] = [
                {"parent": parent, "values": saved.pop(coefficient_key(at))}
                for at, parent in enumerate(self._numeric_parents)
            ]
        return saved

    def _listing(self, height: int | None, width: int | None) -> Listing:
        listing = super()._listing(height, width)
        names = {coefficient_key(at): f"× {name}" for at, name in enumerate(self._numeric_parents)}
        names["mean"] = "intercept" if self._inputs else "mean"
        return listing._replace(columns=[names.get(key, key) for key in listing.columns])

    def _settings(self) -> tuple[Any, ...]:
        unread = [
            each for at, each in enumerate(self._written) if coefficient_key(at) not in self.tables
        ]
        return self.components, len(self._inputs), list(map(repr, unread)), self._covariance

    @property
    def _means(self) -> Floats:
        return np.asarray(self.tables["mean"].values)

    @property
    def _covs(self) -> Floats:
        if self.components is None:
            return np.asarray(self.tables["std"].values[:, None, None] ** 2)
        return np.asarray(self.tables["cov"].values)

    def add_scores(self, values: Floats, cases: slice, scores: Floats) -> None:
        self._require_leaf_like()
        values = values[cases]
        if self.components is None:
            add_densities(values, normal_curves(self._means, self.tables["std"].values), scores)
            return
        # The entries that were seen are Gaussian too.
        for seen, group in _patterns(values):
            roots = np.linalg.cholesky(self._covs[:, seen][:, :, seen])
            observed = values[group].T[seen]
            distances = squared_distances(observed, self._means[:, seen], np.linalg.inv(roots))
            scores[group] += _log_peaks(roots) - 0.5 * distances.T

    def _likelihood(self, values: Floats) -> Callable[[Rows], Floats]:
        # A subclass may have a density of its own.
        if type(self) is not Gaussian or self.components is not None or not self._is_leaf_like:
            return super()._likelihood(values)
        curves = normal_curves(self._means, self.tables["std"].values)
        return cast("Callable[[Rows], Floats]", Densities(values, curves))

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
        self._require_leaf_like()
        means = self.tables["mean"].values[rows]
        noise = rng.standard_normal(means.shape)
        if self.components is None:
            return np.asarray(means + noise * self.tables["std"].values[rows])
        roots = np.linalg.cholesky(self.tables["cov"].values)
        return np.asarray(means + np.einsum("nij,nj->ni", roots[rows], noise))

    def _missing(self, values: Floats, cases: Rows) -> tuple[Flags, bool]:
        empty, _ = super()._missing(values, cases)
        return empty, self.components is not None and bool(np.isnan(values[cases][~empty]).any())

    def _count(
        self, values: Floats, cases: Rows, rows: Codes, weights: Floats | None = None
    ) -> Any:
        values = values[cases]
        if self._inputs:
            return RootMoments.of_groups(values, rows, self._row_count, weights)
        if self.components is None:
            return self._of_numbers(values, rows, None if weights is None else weights[:, None])
        weights = np.ones(len(rows)) if weights is None else weights
        found = self._no_moments(len(self.components))
        whole = ~np.isnan(values).any(axis=1)
        for row in range(self._row_count):
            own = whole & (rows == row)
            part = vector_moments(values[own].T, weights[None, own])
            [found.weights[row]], [found.means[row]], [found.scatters[row]] = part
        return self._in_range(found)

    def _expect(self, values: Floats, cases: Rows, shares: Floats) -> Any:
        values = values[cases]
        if self._inputs:
            if np.isnan(values).any():
                whole = ~np.isnan(values).any(axis=1)
                values, shares = (each.compress(whole, axis=0) for each in (values, shares))
            return RootMoments.of_shares(values, shares)
        if self.components is None:
            return self._of_numbers(values, np.zeros(len(values), np.int32), shares)
        total = self._no_moments(len(self.components))
        for seen, group in _patterns(values):
            found = Moments(*vector_moments(values[group].T[seen], shares[group].T))
            total += found if seen.all() else self._completed(found, seen)
        return self._in_range(total)

    def _statistics(self, found: RootMoments) -> Moments | RootMoments:
        """Return `found` in the form in which this node counts.

        With numeric parents that is `RootMoments`, and its `values` have those parents first.
        """
        if self._inputs:
            return found
        return Moments(found.weights, found.means, found.roots.mT @ found.roots)

    def _completed(self, found: Moments, seen: Flags) -> Moments:
        """Return the expected moments of whole vectors, from those of the entries `seen`."""
        slopes = self._slopes(seen)
        means = self._means + np.einsum("ri,rij->rj", found.means - self._means[:, seen], slopes)
        unexplained = self._covs - self._covs[:, :, seen] @ slopes
        scatters = slopes.mT @ found.scatters @ slopes + found.weights[:, None, None] * unexplained
        return Moments(found.weights, means, scatters)

    def _of_numbers(self, values: Floats, rows: Codes, weights: Floats | None) -> Moments:
        totals, means, scatters = moments(values, rows, weights, self._row_count)
        return self._in_range(Moments(totals, means[:, None], scatters[:, None, None]))

    def _check(self, values: Floats, column: Any) -> None:
        highest = np.fmax.reduce(values, axis=None, initial=0)
        lowest = np.fmin.reduce(values, axis=None, initial=0)
        if max(highest, -lowest) >= _LARGEST:
            super()._check(values, column)

    def _allows(self, values: Floats) -> tuple[Flags, str]:
        # Past this its density would overflow to zero, and the value would look impossible.
        return (values < _LARGEST) & (values > -_LARGEST), "a number not too large to square"

    def _in_range(self, found: Moments) -> Moments:
        """Return `found`, if floating point could hold the squares of the values."""
        size = max(abs(found.means).max(), np.sqrt(found.scatters.max()))
        if self.components is None:
            stds = self.tables["std"].values
            stds = stds[(stds > 0) & (stds < np.inf)]
            size = next(iter(stds[(stds < _LARGEST**-1.1) | (stds > _LARGEST**1.1)]), size)
        if not np.isfinite(found.scatters).all() or size > _LARGEST or 0 < size < 1 / _LARGEST:
            raise EvidenceError(
                f"The values of {self.name} are too {'small' if size < 1 else 'large'} to square. "
                f"Change their units, to bring them between {1 / _LARGEST:g} and {_LARGEST:g}."
            )
        return found

    def _no_moments(self, width: int) -> Moments:
        rows = self._row_count
        return Moments(np.zeros(rows), np.zeros((rows, width)), np.zeros((rows, width, width)))

    def _is_plain(self, prior: Prior[Moments]) -> bool:
        """Return whether the fit is just the mean and covariance of each row's values."""
        return self._is_leaf_like and not prior.held

    def _fitted(self, statistics: Moments, prior: Prior[Moments]) -> Self:
        if not self._is_plain(prior):
            fitted = self._with_linear(*regression(statistics, prior, self._linear)[:3])
            if "cov" in prior.held:
                key = "std" if self.components is None else "cov"
                fitted = fitted._with_values(**{key: self.tables[key].values})
            is_idle = self._linear.is_flat.any(axis=1) | (statistics.weights == 0)
            fitted = fitted._with_rows_of(self, is_idle)
            return fitted if "cov" in prior.held else fitted._constrained(statistics.weights)
        seen = statistics.weights > 0
        means = np.where(seen[:, None], statistics.means, self._means.reshape(len(seen), -1))
        covs, _ = fitted_covs(shared_scatters(statistics, self._covariance), prior, self._covs)
        return self._with_moments(means, covs)._constrained(statistics.weights)

    def _constrained(self, weights: Floats) -> Self:
        """Return the node with covariances of its kind, where its rows have `weights` cases."""
        if self._covariance == "full":
            return self
        return self._with_moments(self._means, constrained(self._covs, weights, self._covariance))

    def _with_rows_of(self, other: Self, rows: Flags) -> Self:
        node = super()._with_rows_of(other, rows)
        if self._covariance != "tied" or rows.all() or not rows.any():
            return node
        return node._with_moments(node._means, self._covs)

    @property
    def _n_parameters(self) -> int:
        _, width, inputs = self._linear.weights.shape
        # A flat prior has nothing to fit.
        fitted = int(np.isfinite(self._linear.stds).all(axis=1).sum())
        spreads = width if self._covariance == "diagonal" else width * (width + 1) // 2
        matrices = min(fitted, 1) if self._covariance == "tied" else fitted
        return int(fitted * width * (1 + inputs) + matrices * spreads)

    def _as_cases(self, weight: float, counted: Any) -> Any:
        line = self._linear
        if np.isinf(line.stds).any():
            return None
        if not self._inputs:
            weights = np.full(self._row_count, weight)
            return Moments(weights, line.intercepts, weight * self._covs)
        if counted is None or not counted.weights.any():
            raise ModelError(
                f"No case shows {self.name} with all its numeric parents, whose spread says what "
                "its coefficients are worth as a prior. Give prior={node: n} for other nodes only."
            )
        return as_cases(line, RootMoments.of_moments(counted).pooled(1), weight)

    def _drawn(self, experience: Experience, rng: np.random.Generator) -> Self:
        fitted = as_cases(self._linear, RootMoments.of_moments(experience.statistics), 1.0)
        drawn = normal_inverse_wishart(fitted, experience.seen_weights, rng)
        return self._with_linear(*regression(drawn, Prior(), self._linear)[:3])

    def _is_roomy(self, statistics: Any) -> bool:
        """Return whether this is a regression whose spreads are far above any floor."""
        if not self._inputs or self._linear.is_flat.any():
            return False
        return is_roomy(self._covs, statistics, self._linear.weights.shape[-1])

    def _floored(self, statistics: Moments, prior: Prior[Moments]) -> Flags:
        if self._is_roomy(statistics):
            return np.zeros(self._row_count, np.bool_)
        if not self._is_plain(prior):
            floored = regression(statistics, prior, self._linear).floored
            if self._covariance == "tied":
                floored &= floored[statistics.weights > 0].all()
            return floored
        return fitted_covs(shared_scatters(statistics, self._covariance), prior, self._covs)[1]

    def _within_floors(self, statistics: Moments, prior: Prior[Moments]) -> Self:
        if "cov" in prior.held or self._linear.is_flat.any() or self._is_roomy(statistics):
            return self
        if self._is_plain(prior):
            covs, floored = floored_covs(self._covs, statistics, prior, self._covs)
        else:
            least = floors(RootMoments.of_moments(statistics), prior, self._linear)
            covs, floored = raised_covs(self._covs, least * (statistics.weights > 0)[:, None])
        if not floored.any():
            return self
        return self._with_moments(self._means, covs)._constrained(statistics.weights)

    def _with_moments(self, means: Floats, covs: Floats) -> Self:
        if self.components is None:
            return self._with_values(mean=means.ravel(), std=np.sqrt(covs.ravel()))
        return self._with_values(mean=means, cov=covs)

    def _log_likelihood(self, statistics: Moments) -> float:
        if not self._is_leaf_like:
            return log_likelihood(statistics, self._linear)
        weights = statistics.weights
        roots = np.linalg.cholesky(self._covs)
        whiteners = np.linalg.inv(roots)
        gaps = statistics.means - self._means.reshape(len(weights), -1)
        scatters = statistics.scatters + np.einsum("r,ri,rj->rij", weights, gaps, gaps)
        distances = np.sum(whiteners @ scatters * whiteners)
        return float(np.dot(weights, _log_peaks(roots)) - distances / 2)


def _patterns(vectors: Floats) -> Iterator[tuple[Flags, Any]]:
    """Yield each set of entries, but the empty one, that some vectors hold, and those vectors."""
    present = ~np.isnan(vectors)
    if present.all():
        yield np.ones(vectors.shape[1], np.bool_), slice(None)
        return
    for group in rows_by_pattern(present):
        if present[group[0]].any():
            yield present[group[0]], group


def _log_peaks(roots: Array) -> Floats:
    """Return the log density at the mean, for covariances with these Cholesky factors."""
    return np.asarray(-(np.log(np.einsum("rii->ri", roots)) + LOG_ROOT_TWO_PI).sum(axis=1))
