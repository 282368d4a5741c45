"""Posteriors of numeric variables over time, as their means, spreads and quantiles."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.checks import as_list, is_number
from pgm.errors import EvidenceError
from pgm.factors.mixture import Mixture
from pgm.factors.observations import Rows
from pgm.graph.variables import Names, Variables
from pgm.inference.kalman.series import Series
from pgm.nodes.counts import Poisson
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node

Quantiles: TypeAlias = float | Iterable[float] | None


def read_quantiles(quantiles: Quantiles, asked: Iterable[Node]) -> list[float]:
    """Return the argument `quantiles=`, for a question about these nodes."""
    if quantiles is None:
        return []
    listed = as_list(quantiles)
    for each in listed:
        if not (is_number(each) and 0 < each < 1):
            raise EvidenceError(
                f"A quantile is between 0 and 1, as in quantiles=[0.05, 0.95], not {each!r}."
            )
    if listed and all(node._domain for node in asked):
        raise EvidenceError("quantiles= is for a numeric variable. Name one after the evidence.")
    return list(dict.fromkeys(map(float, listed)))


def summarised(names: Variables, nodes: Sequence[Node], asked: Names) -> list[int]:
    """Return the positions of the variables that a question over time asks about."""
    targets = names.asked(asked, "evidence")
    for node in [nodes[target] for target in targets]:
        is_normal = isinstance(node, Gaussian) and node._is_normal
        if not (node._domain or is_normal or type(node) is Poisson):
            raise EvidenceError(
                f"{node.name} is a {type(node).__name__} node, which has numbers and not states, "
                "and cannot be asked about. Ask about its parents."
            )
    return targets


def normal_summary(posterior: Mixture, quantiles: Sequence[float]) -> Floats:
    """Return the mean, the std and the quantiles, shape (rows, statistics, entries).

    Where a flat prior has not been settled, the std is infinite and the rest are NaN.
    """
    weights, means, stds = posterior
    is_flat = np.isinf(stds)
    proper = Mixture(weights, np.where(is_flat, 0, means), np.where(is_flat, 0, stds))
    found = np.stack([proper.mean(), proper.std(), *map(proper.quantile, quantiles)], axis=1)
    blank = np.array([np.nan, np.inf, *[np.nan] * len(quantiles)])[:, None]
    is_open = np.asarray((is_flat & (weights > 0)).any(axis=-1))
    return np.where(is_open[:, None], blank, found)


def with_quantiles(moments: Floats, quantiles: Sequence[float]) -> Floats:
    """Like `normal_summary`, for single curves whose means and stds are these `moments`."""
    if not quantiles:
        return moments
    from scipy.special import ndtri

    scores = ndtri(quantiles)[:, None]
    stds = np.nan_to_num(moments[:, 1:], posinf=0)
    return np.concatenate([moments, moments[:, :1] + scores * stds], axis=1)


def poisson_summary(
    nodes: Sequence[Any],
    series: Series,
    variable: int,
    weights: Floats,
    rows: Rows,
    smooth: bool,
    quantiles: Sequence[float],
) -> Floats:
    """Like `normal_summary`, for a count that has `weights` over its parents in some `rows`."""
    by_phase = np.zeros((len(series.graph.phases), weights.shape[1]))
    for phase, factors in enumerate(series.graph.phases):
        own = nodes[factors[variable]]._means
        by_phase[phase, : len(own)] = own
    rates = by_phase[series.phases[rows]]
    spread = Mixture(weights, rates, np.sqrt(rates))
    counts = [_poisson_quantile(weights, rates, share) for share in quantiles]
    found = np.stack([spread.mean(), spread.std(), *counts], axis=1)
    known = series.known(variable, hindsight=smooth)[rows]
    certain = known * (np.arange(found.shape[1]) != 1)
    return np.where(np.isnan(known), found, certain)[:, :, None]


def _poisson_quantile(weights: Floats, rates: Floats, share: float) -> Floats:
    """Return the least count whose distribution function is at least `share`, by bisection."""
    from scipy.special import pdtr

    low = np.zeros(len(rates))
    high = np.ceil(2 * rates.max(axis=1) + 100)
    for _ in range(int(high.max(initial=0)).bit_length()):
        middle = (low + high) // 2
        is_enough = (weights * pdtr(middle[:, None], rates)).sum(axis=1) >= share
        low = np.where(is_enough, low, np.minimum(middle + 1, high))
        high = np.where(is_enough, middle, high)
    return np.asarray(high)


def summary_labels(node: Any, quantiles: Sequence[float]) -> pd.Index:
    """Return the labels of one row of a summary. A vector's entries are a second level."""
    statistics = _statistics(*quantiles).view()
    if node.components is None:
        return statistics
    levels: Any = [statistics, node.components.index]
    codes: Any = list(np.indices((len(statistics), len(node.components))).reshape(2, -1))
    return pd.MultiIndex(levels, codes, names=[None, node.name], verify_integrity=False)


@lru_cache(16)
def _statistics(*quantiles: float) -> pd.Index:
    return pd.Index(["mean", "std", *quantiles])
