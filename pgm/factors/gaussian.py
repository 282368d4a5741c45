"""Factors over numbers, in square-root form, and the conditional distributions that they hold.

Every variable here is one number. A vector is a run of variables, so that part of it can be seen.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Array, Flags, Floats, Ints
from pgm.factors.equations import (
    LOG_ROOT_TWO_PI,
    ROUNDING,
    Equations,
    difference,
    joined,
    reflect,
    stack,
)
from pgm.factors.protocol import Scope

_LEAST_PIVOT = 1e-5
"""Taking entries in turn loses too many digits if one has a smaller share of its std left."""


class LinearGaussian(NamedTuple):
    """The distribution of x = `intercepts` + `weights` @ parents + `mixing` @ errors.

    The errors are independent and normal. One of their `stds` may be 0, or infinite for a flat
    prior. `mixing` is unit triangular, in some order of the entries. Leading axes are separate
    distributions.
    """

    intercepts: Floats
    weights: Floats
    mixing: Floats
    stds: Floats

    def take(self, rows: Any) -> "LinearGaussian":
        """Return the distributions at `rows` of the first axis, which may be an array of them."""
        return LinearGaussian(*[part[rows] for part in self])

    def mean(self, parents: Floats) -> Floats:
        """Return the mean of x, for parents with these values along the last axis."""
        return self.intercepts + times(self.weights, parents)

    def draw(self, parents: Floats, rng: np.random.Generator) -> Floats:
        """Return a draw of x for each row of `parents`."""
        noise = rng.standard_normal((len(parents), self.stds.shape[-1]))
        return self.mean(parents) + times(self.root, noise)

    @property
    def root(self) -> Floats:
        """A matrix L such that L @ L.T is the covariance, leaving out any flat errors."""
        return self.mixing * np.where(self.stds < np.inf, self.stds, 0)[..., None, :]

    @property
    def is_flat(self) -> Flags:
        """Whether nothing bounds each entry of x."""
        return np.asarray(((self.mixing != 0) & (self.stds == np.inf)[..., None, :]).any(-1))

    def factor(self, parents: Scope, own: Scope, rank: float = 0) -> "GaussianFactor":
        """Return the density of the variables `own`, which are x, given the variables `parents`.

        If x is to be observed, `rank` is its place among the observations, from 1. An exact
        observation that those before it imply, as may the earlier entries of x, then has
        probability 1. A flat error has the density 1 / √(2π), which is the limit of a normal
        density times its std.
        """
        unmixing = _unit_inverse(self.mixing)
        matrix = joined([-clean_product(unmixing, self.weights), unmixing], -1)
        equations = Equations(matrix, times(unmixing, self.intercepts), self.stds)
        if not self.stds.all():
            sizes = times(abs(unmixing), abs(self.intercepts))
            equations = equations._replace(ranks=rank + np.arange(len(own)) / len(own), sizes=sizes)
        log_scale = -LOG_ROOT_TWO_PI * (self.stds == np.inf).sum(-1)
        return GaussianFactor((*parents, *own), equations, log_scale)


@dataclass(eq=False, slots=True)
class GaussianFactor:
    """exp(`log_scale`) times the density of the errors in `equations` over the variables `scope`.

    Leading axes are *rows*: separate factors, which broadcast as in `TableFactor`. A factor with no
    equations is flat. An exact equation with no unknowns left is either false, which makes
    `log_scale` -inf, or one of the `masses`. A row with more masses outweighs any with fewer.

    >>> unit = np.ones((1, 1))
    >>> prior = LinearGaussian(np.zeros(1), np.zeros((1, 0)), unit, np.array([1e9]))
    >>> sensor = LinearGaussian(np.zeros(1), unit, unit, np.ones(1))
    >>> joint = prior.factor((), (0,)).product(sensor.factor((0,), (1,)))
    >>> posterior, _ = joint.condition({1: np.array([3.0, 5.0])}).split(0)
    >>> posterior.intercepts.ravel(), posterior.stds
    (array([3., 5.]), array([1.]))
    """

    scope: Scope
    equations: Equations
    log_scale: Floats | float = 0.0
    masses: Array | int = 0

    @classmethod
    def observation(cls, variable: int, values: Floats, rank: float = 1) -> "GaussianFactor":
        """Return the evidence that `variable` has one of `values` in each row, or NaN if unseen."""
        is_seen = ~np.isnan(values)[..., None]
        targets = np.where(is_seen, values[..., None], 0)
        equations = Equations(np.ones((1, 1)), targets, np.where(is_seen, 0, np.inf))
        return cls((variable,), equations.ranked(rank))

    def product(self, other: "GaussianFactor") -> "GaussianFactor":
        """Return the product, over the variables of both, in any order."""
        scope = tuple(dict.fromkeys(self.scope + other.scope))
        equations = stack([self._aligned(scope), other._aligned(scope)])
        log_scale = self.log_scale + other.log_scale
        return GaussianFactor(scope, equations, log_scale, self.masses + other.masses)

    def sum_out(self, *variables: int) -> "GaussianFactor":
        """Return the integral over `variables`. Over one that is left flat, it counts as √(2π)."""
        return self._eliminated(variables)[1]

    def max_out(self, *variables: int) -> "GaussianFactor":
        """Return the maximum over `variables`."""
        pivots, rest, log_scale = self._triangular(variables)
        peaks = [pivot._replace(targets=np.zeros(1)) for pivot in pivots]
        equations = stack([rest, *[peak._replace(matrix=0 * peak.matrix) for peak in peaks]])
        return self._without(variables, equations, log_scale)

    def split(self, *variables: int) -> tuple[LinearGaussian, "GaussianFactor"]:
        """Return the distribution of `variables` given the rest, and `sum_out(*variables)`.

        The parents of the first are the scope of the second. With no rest, it is the posterior.
        """
        pivots, rest = self._eliminated(variables)
        matrix, targets, stds, *_ = stack(pivots)
        count = len(variables)
        diagonal = matrix.diagonal(axis1=-2, axis2=-1)
        matrix = matrix / diagonal[..., None]
        mixing = _unit_inverse(matrix[..., :count])
        intercepts = times(mixing, targets / diagonal)
        weights = -clean_product(mixing, matrix[..., count:])
        return LinearGaussian(intercepts, weights, mixing, stds / abs(diagonal)), rest

    def condition(self, values: Mapping[int, Any]) -> "GaussianFactor":
        """Return the factor with those of its variables that have `values` fixed, and dropped.

        A value is a number, or an array that holds a number for each row.
        """
        if not any(variable in values for variable in self.scope):
            return self
        matrix, targets, stds, ranks, sizes = self.equations
        for column, variable in enumerate(self.scope):
            if variable in values:
                term = matrix[..., column] * np.asarray(values[variable])[..., None]
                targets = targets - term
                sizes = None if sizes is None else np.maximum(sizes, abs(term))
        kept = [column for column, variable in enumerate(self.scope) if variable not in values]
        equations = Equations(matrix[..., kept], targets, stds, ranks, sizes)
        scope = tuple([self.scope[column] for column in kept])
        return GaussianFactor(scope, equations, self.log_scale, self.masses)._compact()

    def renamed(self, scope: Scope) -> "GaussianFactor":
        """Return the same function of other variables."""
        return replace(self, scope=scope)

    def rearranged(self, rows: tuple[int, ...], pick: Callable[[Array], Array]) -> "GaussianFactor":
        """Return the rows that `pick` selects, from arrays with the leading shape `rows`."""

        def picked(values: Any, axes: int) -> Any:
            own = np.shape(values)[np.ndim(values) - axes :]
            return None if values is None else pick(np.broadcast_to(values, rows + own))

        matrix, *vectors = self.equations
        equations = Equations(picked(matrix, 2), *[picked(vector, 1) for vector in vectors])
        log_scale, masses = picked(self.log_scale, 0), picked(self.masses, 0)
        return GaussianFactor(self.scope, equations, log_scale, masses)

    def take(self, rows: Ints) -> "GaussianFactor":
        """Return some `rows` of a factor that has at most one leading axis."""

        def picked(values: Any, axes: int) -> Any:
            return values[rows] if np.ndim(values) > axes and len(values) > 1 else values

        matrix, *vectors = self.equations
        equations = Equations(picked(matrix, 2), *[picked(vector, 1) for vector in vectors])
        return GaussianFactor(
            self.scope, equations, picked(self.log_scale, 0), picked(self.masses, 0)
        )

    def reduced(self) -> "GaussianFactor":
        """Return the same function, with one equation for each variable, in triangular form."""
        pivots, rest, log_scale = self._triangular(self.scope)
        log_density, masses = rest.log_density()
        equations = stack(pivots) if pivots else _NO_EQUATIONS
        return GaussianFactor(self.scope, equations, log_scale + log_density, self.masses + masses)

    def _compact(self) -> "GaussianFactor":
        """Spare equations cost less to carry than to reduce, until they are the greater part."""
        return self.reduced() if self.equations.height > 2 * len(self.scope) else self

    def _eliminated(self, variables: Sequence[int]) -> tuple[list[Equations], "GaussianFactor"]:
        pivots, rest, log_scale = self._triangular(variables)
        for column, pivot in enumerate(pivots):
            log_slope = np.log(abs(pivot.matrix[..., 0, column]))
            log_scale = log_scale - np.where(
                pivot.stds[..., 0] < np.inf, log_slope, -LOG_ROOT_TWO_PI
            )
        return pivots, self._without(variables, rest, log_scale)

    def _triangular(self, variables: Sequence[int]) -> tuple[list[Equations], Equations, Any]:
        """Return an equation for each of `variables`, which come first, the rest, and a scale."""
        rest = self._aligned(tuple(dict.fromkeys((*variables, *self.scope))))
        log_scale = self.log_scale
        pivots = []
        for column in range(len(variables)):
            pivot, rest, log_change = reflect(rest, column)
            pivots.append(pivot)
            log_scale = log_scale + log_change
        return pivots, rest, log_scale

    def _without(self, variables: Sequence[int], rest: Equations, scale: Any) -> "GaussianFactor":
        scope = tuple([variable for variable in self.scope if variable not in variables])
        equations = rest._replace(matrix=rest.matrix[..., len(variables) :])
        return GaussianFactor(scope, equations, scale, self.masses)._compact()

    def _aligned(self, scope: Scope) -> Equations:
        """Return the equations with a column for each of `scope`, which includes our own."""
        if scope == self.scope:
            return self.equations
        column = {variable: at for at, variable in enumerate(scope)}
        matrix = np.zeros((*self.equations.matrix.shape[:-1], len(scope)))
        matrix[..., [column[variable] for variable in self.scope]] = self.equations.matrix
        return self.equations._replace(matrix=matrix)


_NO_EQUATIONS = Equations(np.zeros((0, 0)), np.zeros(0), np.zeros(0))
UNIT = GaussianFactor((), _NO_EQUATIONS)
"""The factor that is 1 everywhere."""


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Return each matrix times its vector. Leading axes broadcast."""
    return np.asarray(np.einsum("...ij,...j->...i", matrices, vectors))


def clean_product(first: Floats, second: Floats) -> Floats:
    """Return the product of matrices, with zeros where the terms cancel but for rounding."""
    product = first @ second
    if first.shape[-1] > 1:
        product[abs(product) <= ROUNDING * (abs(first) @ abs(second))] = 0
    return product


def _unit_inverse(matrices: Floats) -> Floats:
    """Invert matrices that are unit triangular in some order, and keep their zeros exact."""
    count = matrices.shape[-1]
    if count == 1:
        return matrices
    identity = np.eye(count)
    both = joined([matrices, identity], -1)
    for row in range(count):
        multiples = both[..., :, row] - identity[row]
        both = difference(both, multiples[..., None] * both[..., None, row, :])
    return both[..., count:]


def decorrelated(covs: Floats) -> tuple[Floats, Floats, Flags]:
    """Return the `mixing` and `stds` of covariance matrices, and which are positive semi-definite.

    This is the LDL decomposition, with pivots chosen as if every variance were 1. Of a singular
    matrix, the entries with a std of 0 are those that earlier ones imply.
    """
    count, width, _ = covs.shape
    variances = covs.diagonal(axis1=1, axis2=2)
    is_flat = variances == np.inf
    scales = np.sqrt(np.where((variances > 0) & ~is_flat, variances, 1))
    left = np.where(np.isinf(covs), 0, covs) / scales[:, :, None] / scales[:, None, :]
    is_linked = ((left != 0) & ~np.eye(width, dtype=np.bool_)).any(axis=2)
    is_valid = ((variances >= 0) & ~(is_linked & (is_flat | (variances == 0)))).all(axis=1)
    mixing = np.zeros(covs.shape)
    stds = np.zeros((count, width))
    is_done = np.zeros((count, width), np.bool_)
    each = np.arange(count)
    for _ in range(width):
        pivot = np.where(is_done, -np.inf, left.diagonal(axis1=1, axis2=2)).argmax(axis=1)
        variance = left[each, pivot, pivot]
        variance = np.where(variance > ROUNDING, variance, 0)
        slopes = left[each, pivot] / np.where(variance > 0, variance, np.inf)[:, None]
        slopes[is_done] = 0
        slopes[each, pivot] = 1
        left = difference(left, variance[:, None, None] * slopes[:, :, None] * slopes[:, None, :])
        mixing[each, :, pivot] = slopes * scales / scales[each, pivot, None]
        stds[each, pivot] = np.sqrt(variance) * scales[each, pivot]
        is_done[each, pivot] = True
    is_valid &= (abs(left) <= 10 * width * ROUNDING).all(axis=(1, 2))
    singular = np.flatnonzero(((stds == 0) & is_linked).any(axis=1))
    if len(singular):
        units = scales[singular, :, None]
        slopes, shares = _in_turn(mixing[singular] * stds[singular, None] / units)
        is_sound = ((shares == 0) | (shares > _LEAST_PIVOT)).all(axis=1)
        mixing[singular[is_sound]] = (slopes * units / units.mT)[is_sound]
        stds[singular[is_sound]] = (shares * units[..., 0])[is_sound]
    return mixing, np.where(is_flat, np.inf, stds), is_valid


def _in_turn(roots: Floats) -> tuple[Floats, Floats]:
    """Return a lower triangular `mixing`, and `stds`, for `roots` whose rows have unit length.

    Distributions on the same plane then have densities over the same entries, which compare.
    """
    mixing = np.zeros(roots.shape)
    stds = np.zeros(roots.shape[:2])
    for entry in range(roots.shape[1]):
        own = roots[:, entry, None]
        std = np.linalg.norm(own, axis=2, keepdims=True)
        slopes = clean_product(roots, own.mT) / np.where(std > ROUNDING, std**2, np.inf)
        slopes[:, entry] = 1
        mixing[:, :, entry] = slopes[..., 0]
        stds[:, entry] = np.where(std > ROUNDING, std, 0).ravel()
        roots = difference(roots, slopes * own)
    return mixing, stds
