"""From sufficient statistics to tables: the M step of EM, and the whole of fitting by counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from pgm.arrays import Floats, dense, is_sparse
from pgm.memory import require
from pgm.nodes.cpt import CPT
from pgm.nodes.statistics import log_product, proportions
from pgm.nodes.training import Unseen, with_nodes, with_values

_FAINTEST = 1e-50
"""EM shrinks some probabilities without end. Held here, they neither underflow nor slow it down."""


@dataclass
class Tally:
    """What some data says about a model. The tallies of its parts add up to that of the whole."""

    statistics: dict[int, Any] = field(default_factory=dict)
    """By place in `nodes`: a matrix of counts shaped like a table, or a leaf's statistics."""
    log_likelihood: float = 0.0
    rows: int = 0
    complete: bool = True
    """False if counting met a hole."""
    exact: bool = True
    """False if counting had to leave out an observation, so that EM is needed."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            added(self.statistics, other.statistics),
            self.log_likelihood + other.log_likelihood,
            self.rows + other.rows,
            self.complete and other.complete,
            self.exact and other.exact,
        )


def added(first: dict[int, Any], second: dict[int, Any]) -> dict[int, Any]:
    """Return the sum for each key that either has."""
    return first | {k: first[k] + value if k in first else value for k, value in second.items()}


@dataclass(frozen=True)
class Estimator:
    """The most likely tables, after adding a pseudocount to every count."""

    pseudocounts: Mapping[int, float]
    """By place in `nodes`. A node that is not listed is held fixed."""

    def update(self, model: Any, tally: Tally) -> Any:
        """Return the model that best explains `tally`. A row with no counts stays as it is."""
        nodes = list(model.nodes)
        for place, pseudocount in self.pseudocounts.items():
            node, statistics = nodes[place], tally.statistics.get(place)
            if statistics is None and pseudocount:
                statistics = no_statistics(node)
            if statistics is not None:
                nodes[place] = fitted(node, statistics, pseudocount)
        return with_nodes(model, nodes)

    def log_prior(self, model: Any) -> float:
        """Return the log-likelihood of the pseudocounts, which EM raises along with the data's."""
        total = 0.0
        for place, pseudocount in self.pseudocounts.items():
            node = model.nodes[place]
            if pseudocount and isinstance(node, CPT):
                total += log_product(pseudocount, dense(node.values))
            elif pseudocount:
                total += node.log_prior(pseudocount)
        return total

    def unseen(self, model: Any, tally: Tally) -> Unseen:
        """Return the rows of the fitted tables for which `tally` has nothing."""
        rows = {}
        for place in self.pseudocounts:
            node, found = model.nodes[place], tally.statistics.get(place)
            found = no_statistics(node) if found is None else found
            weights = found.sum(axis=1) if isinstance(node, CPT) else found.weights
            rows[node.name] = next(iter(node.tables.values())).levels, np.flatnonzero(weights == 0)
        return Unseen(rows)

    def has_collapsed(self, model: Any, tally: Tally) -> bool:
        """Return whether the likelihood of `model` rests on a variance that shrank to its floor."""
        return any(
            model.nodes[place].has_collapsed(statistics)
            for place, statistics in tally.statistics.items()
            if place in self.pseudocounts and not isinstance(model.nodes[place], CPT)
        )


def no_statistics(node: Any) -> Any:
    """Return the sufficient statistics of no data."""
    if not isinstance(node, CPT):
        shape = (0,) if node.components is None else (0, len(node.components))
        return node.statistics(np.empty(shape), slice(None), np.empty(0, np.int32))
    values = node.values
    return type(values)(values.shape) if is_sparse(values) else np.zeros(values.shape)


def fitted(node: Any, statistics: Any, pseudocount: float = 0) -> Any:
    """Return `node` with the parameters that best explain `statistics`."""
    if not isinstance(node, CPT):
        return node.fitted(statistics, pseudocount)
    if is_sparse(statistics):
        if not pseudocount:
            return with_values(node, probability=_sparse_proportions(statistics, node.values))
        what = f"With a pseudocount, the table of {node.name} has no zeros, and so"
        require(32 * prod(statistics.shape), what, "Fit it with pseudocount=0, or fewer states.")
        statistics = statistics.toarray()
    if pseudocount:
        return with_values(node, probability=proportions(statistics + pseudocount, 0.0))
    old = dense(node.values)
    table = proportions(statistics, old)
    table[(statistics > 0) & (table < _FAINTEST)] = _FAINTEST
    return with_values(node, probability=table)


def log_likelihood(node: Any, statistics: Any) -> float:
    """Return the log probability that `node` gives the counted cases, given their parents."""
    if not isinstance(node, CPT):
        return float(node.log_likelihood(statistics))
    if not is_sparse(statistics):
        return log_product(statistics, node.values)
    counts = statistics.tocoo()
    return log_product(counts.data, node.values[counts.row, counts.col]) if counts.nnz else 0.0


def _sparse_proportions(counts: Any, old: Any) -> Any:
    totals: Floats = counts.sum(axis=1)
    shares = counts.copy()
    shares.eliminate_zeros()
    shares.data /= np.repeat(totals, np.diff(shares.indptr))
    table = shares if totals.all() else (shares + old.multiply((totals == 0)[:, None])).tocsr()
    table.eliminate_zeros()
    table.sort_indices()
    return table
