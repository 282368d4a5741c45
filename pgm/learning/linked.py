"""The E step of a Bayes net in which Gaussian variables depend on one another."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Flags, Floats
from pgm.data.evidence import Data
from pgm.factors.observations import Expectations
from pgm.inference.batch import Batch
from pgm.inference.gaussian.rows import Group
from pgm.learning.estimates import Tally
from pgm.networks.bayes_net import BayesNet
from pgm.nodes.root_moments import RootMoments


def linked_expectations(
    model: BayesNet, data: Data, weights: Floats | None
) -> Iterator[Expectations | Tally]:
    """Yield what each group of rows expects: of tables and leaves, and then of linked numbers."""
    nodes: Any = model.nodes
    bearing = _bearing(model, data)
    for group in model._groups(data, data.observations(model._observables), with_total=True):
        times = np.ones(len(group.rows)) if weights is None else weights[group.rows]
        for found in Batch(*group.discrete, expecting=True).expectations(*group.discrete, times):
            leaves = {v: shares for v, shares in found.parents.items() if v < len(nodes)}
            yield Expectations(group.rows[found.rows], found.log_totals, found.counts, leaves)
        own = {v: times * flags[group.rows] for v, flags in bearing.items()}
        moments = _moments(group, {v: each for v, each in own.items() if each.any()})
        yield Tally({v: nodes[v]._statistics(found) for v, found in moments})


def _bearing(model: BayesNet, data: Data) -> dict[int, Flags]:
    """Return, for each linked variable, the rows that hold it or a descendant.

    In the others it sums out, and expecting its value there would only slow EM down.
    """
    bearing = {variable: np.zeros(data.count, np.bool_) for variable in model._linked}
    graph = model._mixed_engine.graph
    for variable in filter(bearing.__contains__, reversed(graph.order)):
        if variable in data.values:
            bearing[variable] |= ~np.isnan(np.column_stack([data.values[variable]])).all(axis=1)
        for parent in graph.parents[variable]:
            bearing[parent] |= bearing[variable]
    return bearing


def _moments(group: Group, times: Mapping[int, Floats]) -> Iterator[tuple[int, RootMoments]]:
    """Yield the expected moments of some variables' families, with each row so many `times`."""
    graph = group.numbers.graph
    scopes = {variable: graph.entries(*graph.parents[variable], variable) for variable in times}
    given = {switch: states[:, None] for switch, states in group.numbers.states.items()}
    for variable, switches, shares, (means, roots) in group.families(scopes):
        parts = [each.ravel() for each in np.indices(graph.model.shape(switches))]
        row = graph.row(
            graph.model.scopes[variable], given | dict(zip(switches, parts, strict=True))
        )
        weights = shares * times[variable][:, None]
        rows = np.where(weights > 0, row, MISSING).ravel()
        size = len(graph.line(variable).stds)
        vectors = means.reshape(len(rows), -1)
        spreads = roots.reshape(*vectors.shape, roots.shape[-1])
        yield variable, RootMoments.of_groups(vectors, rows, size, weights.ravel(), spreads)
