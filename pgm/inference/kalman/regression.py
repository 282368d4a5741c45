"""Numeric variables whose numeric parents were observed, and whose discrete ones may be hidden.

Such a variable is evidence on its discrete parents like any other sensor, and its posterior is a
mixture with a part for each combination of their states.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.factors.equations import LOG_ROOT_TWO_PI
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.gaussian import GaussianFactor, LinearGaussian
from pgm.factors.mixture import Mixture
from pgm.factors.observations import Rows
from pgm.inference.kalman.series import Series, factors_of
from pgm.kernels.multinormal import squared_distances
from pgm.memory import require_cells


def parts_of(graph: FactorGraph, variable: int) -> int:
    """Return the most combinations of discrete parents that `variable` has at any step."""
    return max(prod(graph.shape(graph.scopes[f])) for f in factors_of(graph, variable))


def is_ordinary(linear: LinearGaussian) -> bool:
    """Return whether no variance is 0 or infinite."""
    return bool(((linear.stds > 0) & (linear.stds < np.inf)).all())


def _conditioned(
    series: Series, numbers: Floats, factor: int, rows: Ints
) -> Iterator[tuple[Ints, list[int], GaussianFactor]]:
    """Yield groups of `rows`, the entries that their `numbers` lack, and the factor over those."""
    linear = series.graph.gaussian(factor)
    assert linear is not None
    width, inputs = linear.weights.shape[1:]
    joint = linear.factor(tuple(range(width, width + inputs)), tuple(range(width)), rank=1)
    # Only where nothing of the variable is wanted can a parent be missing.
    values = np.hstack([numbers, np.nan_to_num(series.inputs(factor, rows))])
    holes = np.isnan(values)
    patterns = np.unique(holes, axis=0) if holes.any() else holes[:1]
    for pattern in patterns:
        own = np.flatnonzero((holes == pattern).all(axis=1))
        seen = {entry: values[own, entry, None] for entry in np.flatnonzero(~pattern).tolist()}
        yield own, np.flatnonzero(pattern).tolist(), joint.condition(seen)


def log_densities(series: Series, variable: int, factor: int, rows: Ints) -> Floats:
    """Return ln p(value | parents) in `rows`, with a column for each row of the `factor`.

    A value that some states make certain rules out the rest, as it does if those are possible.
    """
    linear = series.graph.gaussian(factor)
    assert linear is not None
    values = series.numbers(variable).take(rows, axis=0)
    if not is_ordinary(linear):
        logs, masses = by_conditioning(series, variable, factor, rows)
        most = np.where(logs > -np.inf, masses, -np.inf).max(axis=1, keepdims=True)
        return np.where(masses == most, logs, -np.inf)
    found = _ordinary(linear, series.inputs(factor, rows), values)
    if np.isnan(values).any():
        holed = np.flatnonzero(np.isnan(values).any(axis=1))
        found[holed], _ = by_conditioning(series, variable, factor, rows[holed])
    return found


def _ordinary(linear: LinearGaussian, parents: Floats, values: Floats) -> Floats:
    """Return `log_densities` for whole values, where no variance is 0 or infinite."""
    whiteners = np.linalg.inv(linear.mixing) / linear.stds[:, :, None]
    peaks = -(np.log(linear.stds) + LOG_ROOT_TWO_PI).sum(axis=1)
    centres = np.hstack([np.zeros((len(peaks), parents.shape[1])), linear.intercepts])
    slopes = np.concatenate([-whiteners @ linear.weights, whiteners], axis=2)
    found = squared_distances(np.vstack([parents.T, values.T]), centres, slopes)
    found *= -0.5
    found += peaks[:, None]
    return found.T


def by_conditioning(
    series: Series, variable: int, factor: int, rows: Ints
) -> tuple[Floats, Floats]:
    """Return the log densities under any variances, and how many masses each value is on."""
    graph = series.graph
    logs, masses = np.zeros((2, len(rows), prod(graph.shape(graph.scopes[factor]))))
    for own, unseen, joint in _conditioned(series, series.numbers(variable)[rows], factor, rows):
        if len(unseen) < series.width(variable):
            total = (joint.sum_out(*unseen) if unseen else joint).reduced()
            logs[own] = total.log_scale
            masses[own] = total.masses
    return logs, masses


def mixture(series: Series, variable: int, wanted: Rows, weights: Floats, smooth: bool) -> Mixture:
    """Return the posterior of `variable` in the `wanted` rows, from `weights` over its parents."""
    rows = np.arange(series.count)[wanted]
    require_cells(6 * weights.size * series.width(variable), "The posteriors")
    values = series.known(variable, hindsight=smooth)[rows]
    means = np.nan_to_num(values)[:, :, None].repeat(weights.shape[1], axis=2)
    stds = np.zeros(means.shape)
    is_open = np.isnan(values).any(axis=1)
    for factor, served in series.served(variable):
        places = np.flatnonzero(is_open & np.isin(rows, served))
        for own, unseen, joint in _conditioned(series, values[places], factor, rows[places]):
            posterior, _ = joint.split(*unseen)
            spreads = np.where(posterior.is_flat, np.inf, np.hypot.reduce(abs(posterior.root), -1))
            cells = np.ix_(places[own], np.array(unseen), np.arange(posterior.stds.shape[-2]))
            means[cells] = posterior.intercepts.mT
            stds[cells] = spreads.mT
    return Mixture(weights[:, None], means, stds)


def with_parts_as_states(graph: FactorGraph, variables: Sequence[int]) -> FactorGraph:
    """Return `graph` with each of `variables` discrete: its state names its parents' states."""
    if not variables:
        return graph
    sizes = list(graph.sizes)
    scopes = list(graph.scopes)
    tables = list(graph.tables)
    lags = list(graph.lags)
    for variable in variables:
        sizes[variable] = parts_of(graph, variable)
        for factor in factors_of(graph, variable):
            tables[factor] = np.eye(prod(graph.shape(scopes[factor])), sizes[variable])
            scopes[factor] = (*scopes[factor], variable)
            lags[factor] = (*lags[factor], 0)
    return replace(graph, sizes=sizes, scopes=scopes, tables=tables, lags=lags)
