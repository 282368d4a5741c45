"""From sufficient statistics to tables: the M step of EM, and the whole of fitting by counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from pgm.arrays import Flags
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.chance import ChanceNode, Prior
from pgm.nodes.experience import Experience
from pgm.nodes.statistics import Counts, Sums
from pgm.nodes.training import TableRows, with_nodes

Model: TypeAlias = BayesNet | DynamicBayesNet
M = TypeVar("M", bound=Model)

_FEW_CASES = 0.1
"""A row on a floor is a fluke if it has under this share of an average row's cases."""


def nodes_of(model: Model) -> list[ChanceNode[Any]]:
    """Return the nodes of a model that has neither decisions nor utilities."""
    return cast(list[ChanceNode[Any]], list(model.nodes))


@dataclass
class Tally:
    """What some data says about a model. The tallies of its parts add up to that of the whole."""

    statistics: dict[int, Any] = field(default_factory=dict)
    """By place in `nodes`."""
    log_likelihood: float = 0.0
    rows: int = 0
    weight: float = 0.0
    """The number of cases that the rows stand for."""
    complete: bool = True
    """False if counting met a missing value."""
    exact: bool = True
    """False if counting had to leave out an observation, so that EM is needed."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            added(self.statistics, other.statistics),
            self.log_likelihood + other.log_likelihood,
            self.rows + other.rows,
            self.weight + other.weight,
            self.complete and other.complete,
            self.exact and other.exact,
        )


def added(first: Mapping[int, Any], second: Mapping[int, Any]) -> dict[int, Any]:
    """Return the sum for each key that either has."""
    return {**first, **{k: first[k] + each if k in first else each for k, each in second.items()}}


@dataclass(frozen=True)
class Estimator:
    """The most likely tables, after adding a pseudocount to every count of a row with data."""

    priors: Mapping[int, Prior[Any]]
    """By place in `nodes`. A node that is not listed is held fixed."""
    held: Mapping[int, Flags] = field(default_factory=dict)
    """Rows of the other nodes that are held fixed."""
    strengths: Mapping[int, float] = field(default_factory=dict)
    """The number of earlier cases that each row of a node's own table stands for."""
    earlier: Mapping[int, Experience] = field(default_factory=dict)
    """The cases that count along with those of every tally."""

    @cached_property
    def earlier_statistics(self) -> dict[int, Any]:
        """The statistics in `earlier`, for the nodes that are fitted."""
        found = {at: each.statistics for at, each in self.earlier.items() if at in self.priors}
        return {at: each for at, each in found.items() if each is not None}

    def update(self, model: M, tally: Tally) -> M:
        """Return the model that best explains `tally`. A row with no counts stays as it is."""
        nodes = nodes_of(model)
        for place, statistics, prior in self._fitting(tally):
            old = nodes[place]
            nodes[place] = old._fitted(statistics, prior)
            if place in self.held:
                nodes[place] = nodes[place]._with_rows_of(old, self.held[place])
            if place in self.earlier_statistics and isinstance(statistics, Counts | Sums):
                is_idle = tally.statistics[place].weights == 0
                nodes[place] = nodes[place]._with_rows_of(old, is_idle)
        return with_nodes(model, nodes)

    def within_floors(self, model: M, tally: Tally) -> M:
        """Return `model` itself, unless it has parameters that no update could give."""
        nodes = nodes_of(model)
        for place, statistics, prior in self._fitting(tally):
            nodes[place] = nodes[place]._within_floors(statistics, prior)
        unchanged = all(new is old for new, old in zip(nodes, model.nodes, strict=True))
        return model if unchanged else with_nodes(model, nodes)

    def log_prior(self, model: Model) -> float:
        """Return the log-likelihood of the pseudocounts and earlier cases, which EM raises too."""
        nodes = nodes_of(model)
        amounts = ((place, prior.pseudocount) for place, prior in self.priors.items())
        total = sum(nodes[place]._log_prior(amount) for place, amount in amounts if amount)
        earlier = self.earlier_statistics.items()
        return total + sum(nodes[place]._log_likelihood(each) for place, each in earlier)

    def unseen(self, model: Model, tally: Tally) -> dict[int, Flags]:
        """Return the rows of the fitted tables for which `tally` has nothing."""
        nodes = nodes_of(model)
        rows = {place: np.ones(nodes[place]._row_count, np.bool_) for place in self.priors}
        return rows | {
            at: found.weights == 0 for at, found in tally.statistics.items() if at in rows
        }

    def floored(self, model: Model, tally: Tally) -> dict[int, Flags]:
        """Return the rows of `model`, which was fitted to `tally`, that rest on a floor."""
        nodes = nodes_of(model)
        return {at: nodes[at]._floored(found, prior) for at, found, prior in self._fitting(tally)}

    def has_collapsed(self, model: Model, tally: Tally) -> bool:
        """Return whether some row has shrunk to its floor around just a few cases."""
        for place, floored in self.floored(model, tally).items():
            weights = tally.statistics[place].weights
            if (weights[floored] < _FEW_CASES * weights.mean()).any():
                return True
        return False

    def _fitting(self, tally: Tally) -> list[tuple[int, Any, Prior[Any]]]:
        """Return the place, statistics and prior of each node that `tally` changes."""
        found = tally.statistics
        earlier = self.earlier_statistics
        found = added(found, {at: earlier[at] for at in earlier.keys() & found.keys()})
        return [(at, found[at], prior) for at, prior in self.priors.items() if at in found]


def labelled_rows(model: Model, rows: Mapping[int, Flags]) -> TableRows:
    """Return flags on the rows of tables as the names of nodes and the states of their parents."""
    named = {}
    for place, flags in rows.items():
        node = model.nodes[place]
        named[node.name] = next(iter(node.tables.values())).levels, np.flatnonzero(flags)
    return TableRows(named)
