"""Forecasts of a number that is regressed on its own past, under a hidden regime.

Each path of regimes gives a normal curve, so the forecast is a mixture whose parts multiply. Paths
that end in the same regime have the same future, and merging them keeps the mean and the variance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints, dense
from pgm.factors.gaussian import times
from pgm.factors.mixture import Mixture
from pgm.inference.hmm.regimes import Regimes
from pgm.inference.kalman.series import Series
from pgm.memory import require_cells

MOST_PATHS = 2**17
"""The quantiles of a mixture with so many parts take about a second."""


class TooManyPathsError(Exception):
    """The whole distribution can be had for just so many `steps`."""

    def __init__(self, steps: int) -> None:
        self.steps = steps


class _Paths(NamedTuple):
    """For each: its chance, its next regime, and the distribution of the last few values."""

    weights: Floats
    regimes: Ints
    means: Floats
    covs: Floats


class Autoregression:
    """A `variable` whose only numeric parents are its earlier values, in companion form."""

    def __init__(self, method: Regimes, variable: int) -> None:
        graph = method.graph
        linear = graph.gaussian(variable)
        assert linear is not None
        self.variable = variable
        self.transition = dense(graph.tables[method.regime]).reshape(graph.sizes[method.regime], -1)
        self.shares, rows = method.mixture_of(variable)
        count, self.width = linear.intercepts.shape
        lags = [lag for _, lag in graph.numeric_parents[variable]]
        self.order = max(lags)
        size = self.order * self.width
        require_cells(4 * rows.size * size**2, "The forecast")
        moves = np.tile(np.eye(size, k=-self.width), (count, 1, 1))
        columns = np.arange(size).reshape(self.order, -1)[np.array(lags) - 1].ravel()
        moves[:, : self.width, columns] = linear.weights
        padding = np.eye(size, self.width)
        roots = padding @ linear.root
        self.moves = moves[rows]
        self.intercepts = times(padding, linear.intercepts)[rows]
        self.noises = (roots @ roots.mT)[rows]

    @staticmethod
    def suits(series: Series, variable: int, firsts: Ints) -> bool:
        """Return whether `variable` is one, whose past is known at each of the rows `firsts`."""
        graph = series.graph
        links = graph.numeric_parents.get(variable, ())
        linear = graph.gaussian(variable)
        if {parent for parent, _ in links} != {variable} or not linear or linear.is_flat.any():
            return False
        early = max(lag for _, lag in links)
        if any(
            graph.phases[phase][variable] != variable for phase in range(early, len(graph.phases))
        ):
            return False
        if (firsts - series.sequences.bounds[:-1] < early).any():
            return False
        return not np.isnan(series.numbers(variable)[firsts[:, None] - 1 - np.arange(early)]).any()

    def forecast(
        self, before: Floats, belief: Floats, steps: int, is_whole: bool
    ) -> Iterator[Mixture]:
        """Yield a mixture for each step after the values `before`, from the regime's `belief`.

        Unless it `is_whole`, only its mean and variance are those of the forecast.
        """
        past = before[: -self.order - 1 : -1].ravel()
        count = len(belief)
        covs = np.zeros((count, len(past), len(past)))
        paths = _Paths(belief, np.arange(count), np.tile(past, (count, 1)), covs)
        for step in range(steps):
            if step:
                paths = self._branched(paths, self.transition)[0]
                paths = paths if is_whole else _merged(paths)
            if is_whole and (self.shares > 0).sum(axis=1)[paths.regimes].sum() > MOST_PATHS:
                raise TooManyPathsError(step)
            paths = self._emitted(paths)
            variances = paths.covs.diagonal(axis1=1, axis2=2)[:, : self.width]
            means = paths.means[:, : self.width]
            yield Mixture(
                paths.weights[None, None], means.T[None], np.sqrt(variances.T.clip(0))[None]
            )

    def _branched(self, paths: _Paths, chances: Floats) -> tuple[_Paths, Ints]:
        """Return a path for each choice in `chances`, as its regime; and the old regimes."""
        weights = paths.weights[:, None] * chances[paths.regimes]
        old, choices = weights.nonzero()
        require_cells(4 * len(old) * paths.covs[0].size, "The forecast")
        branches = _Paths(weights[old, choices], choices, paths.means[old], paths.covs[old])
        return branches, paths.regimes[old]

    def _emitted(self, paths: _Paths) -> _Paths:
        """Return the paths after one more value, with a branch for each component."""
        paths, regimes = self._branched(paths, self.shares)
        rows = regimes, paths.regimes
        moves = self.moves[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            means = self.intercepts[rows] + times(moves, paths.means)
            covs = moves @ paths.covs @ moves.mT + self.noises[rows]
        if not (abs(means).max() < 1e150 and abs(covs).max() < 1e300):
            raise OverflowError
        return _Paths(paths.weights, regimes, means, covs)


def _merged(paths: _Paths) -> _Paths:
    """Return one path for each regime, with the mean and covariance of all that lead to it."""
    regimes, places = np.unique(paths.regimes, return_inverse=True)
    weights = np.bincount(places, paths.weights).astype(np.float64)
    shares = (places == np.arange(len(regimes))[:, None]) * paths.weights / weights[:, None]
    means = shares @ paths.means
    gaps = paths.means - means[places]
    covs = np.tensordot(shares, paths.covs + gaps[:, :, None] * gaps[:, None, :], 1)
    return _Paths(weights, regimes, means, covs)
