"""Where EM starts: near what could be counted, and apart in what is hidden."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from math import prod
from typing import Any

import numpy as np

from pgm.arrays import Ints, is_sparse, row_numbers
from pgm.data.table import grid_codes
from pgm.kernels.randomness import generator
from pgm.learning.cases import Source
from pgm.learning.clusters import k_means, standardised
from pgm.learning.estimates import Tally, fitted
from pgm.learning.families import Family, families
from pgm.networks.roles import Link
from pgm.nodes.counts import Bernoulli, Multinomial
from pgm.nodes.cpt import CPT
from pgm.nodes.statistics import proportions
from pgm.nodes.training import with_nodes

_STAYS = (0.8, 0.0, 0.98, 0.5)
"""In turn, the share of a hidden state's transitions that a start moves to staying put."""
_SAMPLE = 5000
_ALL = slice(None)
_LLOYD_ROUNDS = 10


def pooled(model: Any, counted: Tally) -> Any:
    """Return a model with no parameters of its own yet, with each leaf fitted to all its values."""
    nodes = list(model.nodes)
    for place, statistics in counted.statistics.items():
        if not isinstance(nodes[place], CPT):
            nodes[place] = nodes[place].fitted(statistics.pooled())
    return with_nodes(model, nodes)


def smoothed(model: Any, counted: Tally) -> Any:
    """Return the model of the families that could be counted, with nothing made impossible."""
    nodes = list(model.nodes)
    for place, statistics in counted.statistics.items():
        if not isinstance(nodes[place], CPT):
            statistics = statistics + statistics.pooled()
        nodes[place] = fitted(nodes[place], statistics, 1.0)
    return with_nodes(model, nodes)


def hidden_states(frequencies: Tally) -> dict[int, Ints]:
    """Return the states that no row holds, for each variable with holes and several such states."""
    unseen = {v: np.flatnonzero(n[:-1] == 0) for v, n in frequencies.statistics.items() if n[-1]}
    return {variable: states for variable, states in unseen.items() if len(states) > 1}


def is_blind(model: Any, hidden: Mapping[int, Ints], free: Collection[int]) -> bool:
    """Return whether the children of some variable treat all its `hidden` states alike.

    EM would then never tell those states apart.
    """
    told, asked = set(), set()
    for family in families(model):
        sizes = _sizes(model, family.links)
        for axis, (parent, _) in enumerate(family.links):
            if parent not in hidden or parent == family.variable:
                continue
            if family.place in free:
                asked.add(parent)
            for table in model.nodes[family.place].tables.values():
                if (
                    is_sparse(table.values)
                    or np.ptp(
                        table.values.reshape(*sizes, -1).take(hidden[parent], axis), axis
                    ).any()
                ):
                    told.add(parent)
    return bool(asked - told)


class RandomStarts:
    """Versions of a model with other tables at the places `free`, and with the same zeros."""

    def __init__(
        self, model: Any, source: Source, frequencies: Tally, free: Collection[int], seed: Any
    ) -> None:
        self.model, self.rng = model, generator(seed)
        self.frequencies, self.hidden = frequencies.statistics, hidden_states(frequencies)
        self.members = [family for family in families(model) if family.place in free]
        rows = self.rng.choice(frequencies.rows, min(frequencies.rows, _SAMPLE), replace=False)
        self.values = source.numbers(np.sort(rows))

    def __iter__(self) -> Iterator[Any]:
        for attempt in count():
            nodes = list(self.model.nodes)
            siblings: dict[tuple[Link, ...], list[Family]] = {}
            for family in self.members:
                node, values = nodes[family.place], self.values.get(family.variable)
                unknown = tuple([link for link in family.links if link.variable in self.hidden])
                if isinstance(node, CPT):
                    nodes[family.place] = self._shaken(node, family, bool(unknown), attempt)
                elif values is not None and isinstance(node, Multinomial | Bernoulli):
                    shares = self.rng.dirichlet(np.full(node.row_count, 0.3), values.shape[0])
                    nodes[family.place] = node.fitted(node.statistics(values, _ALL, shares), 1)
                elif values is not None and unknown:
                    siblings.setdefault(unknown, []).append(family)
            for unknown, group in siblings.items():
                for place, node in self._clustered(unknown, group, attempt):
                    nodes[place] = node
            yield with_nodes(self.model, nodes)

    def _shaken(self, node: CPT, family: Family, below_hidden: bool, attempt: int) -> Any:
        """Return a table with random factors in its entries."""
        table = node.values.copy()
        if is_sparse(table):
            table.data *= self.rng.gamma(2, size=table.nnz)
            return fitted(node, table)
        if family.variable not in self.hidden:
            if below_hidden:
                table = (table > 0) * (self.frequencies[family.variable][:-1] + 1)
            return fitted(node, table * self.rng.gamma(2, size=table.shape))
        table = proportions(table * self.rng.gamma(10, size=table.shape), table)
        if (before := Link(family.variable, 1)) in family.links:
            stay = _STAYS[attempt % len(_STAYS)]
            previous = grid_codes(_sizes(self.model, family.links))[family.links.index(before)]
            table[np.arange(len(table)), previous] += stay / (1 - stay)
        return fitted(node, table * (node.values > 0))

    def _clustered(
        self, unknown: tuple[Link, ...], group: list[Family], attempt: int
    ) -> Iterator[tuple[int, Any]]:
        """Yield the leaves of the parents `unknown`, fitted to a cluster for each joint state."""
        points = np.column_stack([self.values[family.variable] for family in group])
        cases, sizes = np.flatnonzero(~np.isnan(points).all(axis=1)), _sizes(self.model, unknown)
        if not len(cases):
            return
        nodes = [self._overall(family) for family in group]
        # In turn: clusters by level, cells around random points, and clusters by spread.
        points, turn = standardised(points[cases]), attempt % 3
        rounds = 0 if turn == 1 else _LLOYD_ROUNDS
        clusters = k_means(abs(points) if turn == 2 else points, prod(sizes), rounds, self.rng)
        for family, node in zip(group, nodes, strict=True):
            values = self.values[family.variable]
            grid = grid_codes(_sizes(self.model, family.links))
            states = [grid[family.links.index(link)] for link in unknown]
            wanted = row_numbers(list(zip(states, sizes, strict=True)), node.row_count)
            statistics = node.statistics(values, cases, 1.0 * (clusters[:, None] == wanted))
            # A little of the whole keeps a cluster from collapsing, and hardly moves it.
            yield family.place, node.fitted(statistics + statistics.pooled())

    def _overall(self, family: Family) -> Any:
        """Return a leaf fitted to all its values alike, which can fill the holes in a vector."""
        node, values = self.model.nodes[family.place], self.values[family.variable]
        return node.fitted(node.statistics(values, _ALL, np.zeros(len(values), np.int32)).pooled())


def _sizes(model: Any, links: tuple[Link, ...]) -> list[int]:
    return [len(model.nodes[link.variable].domain) for link in links]
