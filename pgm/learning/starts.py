"""Where EM starts: near what could be counted, and apart in what is hidden."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import count
from math import prod
from typing import Any, Generic

import numpy as np

from pgm.arrays import Floats, Ints, is_sparse, row_numbers
from pgm.data.table import grid_codes
from pgm.kernels.randomness import Seed, generator
from pgm.learning.cases import Source
from pgm.learning.clusters import alike_in_time, k_means, standardised, within
from pgm.learning.estimates import Estimator, M, Model, Tally, added, nodes_of
from pgm.learning.families import Family, families
from pgm.learning.guesses import Guesses
from pgm.networks.roles import Link
from pgm.nodes.chance import Prior
from pgm.nodes.coefficients import coefficient_key
from pgm.nodes.cpt import CPT
from pgm.nodes.node import Node
from pgm.nodes.numeric import NumericNode
from pgm.nodes.statistics import Counts, proportions
from pgm.nodes.training import with_nodes

_STAYS = (0.8, 0.0, 0.98, 0.5)
"""In turn, the share of a hidden state's transitions that a start moves to staying put."""
_SAMPLE = 5000
_ALL = slice(None)
_LLOYD_ROUNDS = 10


def unlinked(model: M, numbers: Tally) -> M:
    """Return a blank `model` in which each Gaussian node has the mean and spread of its column."""
    nodes: list[Any] = list(model.nodes)
    for family in families(model):
        if (found := numbers.statistics.get(family.variable)) is not None:
            node = nodes[family.place]
            variances = np.where(found.covs.ravel() > 0, found.covs.ravel(), 1)
            means = np.tile(found.means.T, (node._row_count, 1))
            covs = np.tile(np.diag(variances), (node._row_count, 1, 1))
            nodes[family.place] = node._with_moments(means, covs)
    return with_nodes(model, nodes)


def pooled(model: M, counted: Tally, estimator: Estimator) -> M:
    """Return `model` with each numeric node that had no parameters fitted to all its values."""
    nodes = nodes_of(model)
    is_exact = counted.exact
    for place, statistics in added(counted.statistics, estimator.earlier_statistics).items():
        was_blank = place in estimator.priors and estimator.earlier[place].was_blank
        is_pooled = was_blank and nodes[place]._domain is None
        if is_pooled and (is_exact or not _has_few_cases(nodes[place], statistics)):
            whole = statistics.pooled(statistics.weights.sum())
            prior = Prior(estimator.priors[place].pseudocount, whole)
            old = nodes[place]
            nodes[place] = old._fitted(whole, prior)
            if (earlier := estimator.earlier_statistics.get(place)) is not None:
                nodes[place] = nodes[place]._with_rows_of(old, earlier.weights > 0)
    return with_nodes(model, nodes)


def smoothed(model: M, counted: Tally) -> M:
    """Return the model of the families that could be counted, with nothing made impossible."""
    nodes = nodes_of(model)
    for place, statistics in counted.statistics.items():
        if _has_few_cases(nodes[place], statistics):
            continue
        if nodes[place]._domain is None:
            statistics += statistics.pooled(1)
        nodes[place] = nodes[place]._fitted(statistics, Prior(1.0))
    return with_nodes(model, nodes)


def _has_few_cases(node: Node, statistics: Any) -> bool:
    """Return whether a line through these cases could be exact, which EM could hardly leave."""
    return bool(node._inputs) and statistics.weights.sum() <= 2 * statistics.means.shape[1]


def hidden_states(frequencies: Tally) -> dict[int, Ints]:
    """Return the states that no row holds, for each variable with holes and several such states."""
    unseen = {v: np.flatnonzero(n[1:] == 0) for v, n in frequencies.statistics.items() if n[0]}
    return {variable: states for variable, states in unseen.items() if len(states) > 1}


def hidden_numbers(model: Model, numbers: Tally) -> set[int]:
    """Return the Gaussian variables that have children, and that no row holds."""
    parents = {link.variable for family in families(model) for link in family.inputs}
    return parents - {v for v, found in numbers.statistics.items() if found.weights.any()}


def is_deaf(model: Model, hidden: Collection[int], free: Collection[int]) -> bool:
    """Return whether some `hidden` number has a coefficient of 0 in all its children.

    EM would then never give it another.
    """
    told, asked = set(), set()
    for family in families(model):
        for at, (parent, _) in enumerate(family.inputs):
            if parent in hidden and parent != family.variable:
                if family.place in free:
                    asked.add(parent)
                if model.nodes[family.place].tables[coefficient_key(at)].values.any():
                    told.add(parent)
    return bool(asked - told)


def is_blind(model: Model, hidden: Mapping[int, Ints], free: Collection[int]) -> bool:
    """Return whether the children of some variable treat all its `hidden` states alike.

    EM would then never tell those states apart.
    """
    told, asked = set(), set()
    for family in families(model):
        for axis, (parent, _) in enumerate(family.links):
            if parent not in hidden or parent == family.variable:
                continue
            if family.place in free:
                asked.add(parent)
            for table in model.nodes[family.place].tables.values():
                if is_sparse(table.values):
                    told.add(parent)
                    continue
                rows = table.values.reshape(*family.sizes, -1).take(hidden[parent], axis)
                if np.ptp(rows, axis).any():
                    told.add(parent)
    return bool(asked - told)


class RandomStarts(Generic[M]):
    """Versions of a model with other tables where there are `priors`, and with the same zeros.

    `numbers` are the hidden Gaussian variables.
    """

    def __init__(
        self,
        model: M,
        source: Source,
        frequencies: Tally,
        numbers: Collection[int],
        priors: Mapping[int, Prior[Any]],
        seed: Seed,
    ) -> None:
        self.model = model
        self.numbers = numbers
        self.priors = priors
        self.rng = generator(seed)
        self.frequencies = frequencies.statistics
        self.hidden = hidden_states(frequencies)
        self.members = [family for family in families(model) if family.place in priors]
        # A row of weight 3 is drawn as its three copies would be.
        cases = max(frequencies.rows, min(round(frequencies.weight), 2**53))
        drawn = np.sort(self.rng.choice(cases, min(cases, _SAMPLE), replace=False))
        places = drawn.astype(np.float64) * (frequencies.weight / cases)
        self.guesses = Guesses(model, source, places, numbers)
        self.earlier = partial(Guesses, model, source, places, numbers, back=1)
        self.values: dict[int, Any] = {}

    def __iter__(self) -> Iterator[M]:
        for attempt in count():
            nodes: list[Any] = list(self.model.nodes)
            self.values = self.guesses.values(self.rng)
            siblings: dict[tuple[Link, ...], list[Family]] = {}
            for family in self.members:
                node = nodes[family.place]
                values = self.values.get(family.place)
                unknown = tuple([link for link in family.links if link.variable in self.hidden])
                if node._domain is not None:
                    shaken = Counts(self._shaken(node, family, bool(unknown), attempt))
                    nodes[family.place] = node._fitted(shaken, Prior())
                elif values is not None and not node._forms_clusters:
                    shares = self.rng.dirichlet(np.full(node._row_count, 0.3), values.shape[0])
                    nodes[family.place] = node._fitted(node._expect(values, _ALL, shares), Prior(1))
                elif values is not None and unknown:
                    siblings.setdefault(unknown, []).append(family)
                elif any(v in self.numbers for v, _ in (*family.inputs, (family.variable, 0))):
                    nodes[family.place] = self._overall(family)
            for unknown, group in siblings.items():
                for place, node in self._clustered(unknown, group, attempt):
                    nodes[place] = node
            yield with_nodes(self.model, nodes)

    def _shaken(self, node: CPT, family: Family, below_hidden: bool, attempt: int) -> Any:
        """Return a table with random factors in its entries."""
        table = node.values.copy()
        if is_sparse(table):
            table.data *= self.rng.gamma(2, size=table.nnz)
            return table
        if family.variable not in self.hidden:
            if below_hidden:
                table = (table > 0) * (self.frequencies[family.variable][1:] + 1)
            return table * self.rng.gamma(2, size=table.shape)
        table = proportions(table * self.rng.gamma(10, size=table.shape), table)
        if (before := Link(family.variable, 1)) in family.links:
            stay = _STAYS[attempt % len(_STAYS)]
            previous = grid_codes(family.sizes)[family.links.index(before)]
            table[np.arange(len(table)), previous] += stay / (1 - stay)
        return table * (node.values > 0)

    def _clustered(
        self, unknown: tuple[Link, ...], group: list[Family], attempt: int
    ) -> Iterator[tuple[int, NumericNode[Any]]]:
        """Yield the children of the parents `unknown`, fitted to a cluster for each joint state."""
        nodes = [self._overall(family) for family in group]
        # In turn: clusters by level, cells around random points, and clusters by spread.
        turn = attempt % 3
        columns = [self.values[family.place] for family in group]
        points = np.column_stack(columns if turn == 1 else list(map(_unexplained, nodes, columns)))
        cases = np.flatnonzero(~np.isnan(points).all(axis=1))
        if not len(cases):
            return
        sizes = [group[0].sizes[group[0].links.index(link)] for link in unknown]
        points = standardised(points[cases])
        points = abs(points) if turn == 2 else points
        rounds = 0 if turn == 1 else _LLOYD_ROUNDS
        if not self._is_mixture(unknown):
            clusters = k_means(points, prod(sizes), rounds, self.rng)
        else:
            if turn == 0:
                earlier = self.earlier().values(self.rng)
                columns = [earlier[family.place] for family in group]
                before = standardised(np.column_stack(list(map(_unexplained, nodes, columns))))
                states = alike_in_time(
                    points, before[cases], sizes[0], prod(sizes), rounds, self.rng
                )
            else:
                states = k_means(points, sizes[0], rounds, self.rng)
            clusters = within(points, states, sizes[1], rounds, self.rng)
        for family, node in zip(group, nodes, strict=True):
            grid = grid_codes(family.sizes)
            codes = [grid[family.links.index(link)] for link in unknown]
            wanted = row_numbers(list(zip(codes, sizes, strict=True)), node._row_count)
            shares = 1.0 * (clusters[:, None] == wanted)
            statistics = node._expect(self.values[family.place], cases, shares)
            # A little of the whole keeps a cluster from collapsing, and hardly moves it.
            yield family.place, node._fitted(statistics + statistics.pooled(1), self._prior(family))

    def _is_mixture(self, parents: tuple[Link, ...]) -> bool:
        """Return whether some hidden `parents` are a state that moves, and a component of it."""
        if len(parents) != 2:
            return False
        state, component = (families(self.model)[link.variable].links for link in parents)
        return Link(parents[0].variable, 1) in state and component == parents[:1]

    def _overall(self, family: Family) -> NumericNode[Any]:
        """Return a node fitted to all its values alike, which can fill the holes in a vector."""
        node = self.model.nodes[family.place]
        assert isinstance(node, NumericNode)
        values = self.values[family.place]
        statistics = node._count(values, _ALL, np.zeros(len(values), np.int32))
        return node._fitted(statistics.pooled(len(values)), self._prior(family))

    def _prior(self, family: Family) -> Prior[Any]:
        return Prior(held=self.priors[family.place].held)


def _unexplained(node: Any, values: Floats) -> Floats:
    """Return a node's `values`, less what any numeric parents before them account for."""
    if not node._inputs:
        return values
    line = node._linear.take(0)
    inputs = line.weights.shape[-1]
    return np.asarray(values[:, inputs:] - line.mean(values[:, :inputs]))
