"""Chow and Liu's tree: of the graphs with one parent at most, that of greatest likelihood."""

from collections.abc import Sequence

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.learning.crossing import Crossings
from pgm.learning.structure.families import TIE, scale_of
from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.mixed_families import log_likelihoods
from pgm.learning.structure.sample import Sample
from pgm.learning.structure.scores import n_log_n


def chow_liu(sample: Sample, known: Knowledge, given: Sequence[int] = ()) -> list[set[int]]:
    """Return the parents in the best tree, whose root is the first variable that can be it.

    Where forbidden arcs leave no tree, it is the best forest of fewest trees. The discrete
    variables `given` count as further parents of all the others, and are not in the result's sets.
    """
    size = len(sample.sizes)
    gains = scale_of(sample.cases) * _information(sample, given)
    # An extra node adopts the roots, at a cost that makes them as few as can be.
    rooting = -(gains.max(axis=0).sum() + 1) - TIE * np.arange(size)
    weights = np.vstack([gains, rooting])
    for child, required in enumerate(known.required):
        barred = known.forbidden[child] if known.max_parents else set(range(size))
        if required:
            barred = set(range(size + 1)) - required
        if child in given:
            barred = set(range(size))
        weights[[*barred, *given, child], child] = -np.inf
    return [{parent} - {size} for parent in _best_arborescence(weights)]


def _information(sample: Sample, given: Sequence[int]) -> Floats:
    """Return by parent and child what an arc adds to the log-likelihood: rows × information."""
    size = len(sample.sizes)
    states, numbers = sample.split([variable for variable in range(size) if variable not in given])
    gains = np.zeros((size, size))
    if states:
        crossings = Crossings(sample.codes, sample.sizes, sample.weights)
        for variable in states:
            table = crossings.cross([*given, variable])
            gains[variable] = np.bincount(crossings.owners, n_log_n(table).sum(0))
        alone = gains.diagonal()
        gains = gains - alone - alone[:, None] + n_log_n(sample.table(given)).sum()
        gains[numbers] = 0
    if numbers:
        singles = [[child] for child in numbers]
        alone = log_likelihoods(sample, given, singles)
        for parent in states:
            gains[parent, numbers] = log_likelihoods(sample, [*given, parent], singles) - alone
        for parent in numbers:
            pairs = [[parent, child] for child in numbers]
            gains[parent, numbers] = log_likelihoods(sample, given, pairs) - alone
    # Within a kind either direction gains the same, and rounding must not choose between them.
    for kind in (states, numbers):
        upper = np.triu(gains[np.ix_(kind, kind)], 1)
        gains[np.ix_(kind, kind)] = upper + upper.T
    return gains.clip(0)


def _best_arborescence(weights: Floats) -> list[int]:
    """Return each node's parent in the heaviest tree that grows from the extra, last, row.

    This is the method of Chu, Liu and Edmonds. Each group of nodes takes its best arc from
    outside, and groups that close a cycle merge. Later choices then overrule one in each cycle.
    """
    size = weights.shape[1]
    group = np.append(np.arange(size), -1)
    # For each group and each outside node: the best arc's weight, and the member that it enters.
    offers = [(weights[:, node], np.full(size + 1, node)) for node in range(size)]
    arcs: list[tuple[int, int]] = []
    merged_into: dict[int, int] = {}
    for current, (offered, heads) in enumerate(offers):
        tail = int(np.where(group == current, -np.inf, offered).argmax())
        arcs.append((tail, int(heads[tail])))
        offers[current] = (offered - offered[tail], heads)
        cycle, before = [current], int(group[tail])
        while 0 <= before < current:
            cycle.append(before)
            before = int(group[arcs[before][0]])
        if before == current:
            values, entered = map(np.array, zip(*(offers[each] for each in cycle), strict=True))
            best = values.argmax(axis=0), np.arange(size + 1)
            group[np.isin(group, cycle)] = len(offers)
            merged_into |= dict.fromkeys(cycle, len(offers))
            offers.append((values[best], entered[best]))

    parents, overruled = [size] * size, set()
    for current in reversed(range(len(arcs))):
        if current not in overruled:
            tail, inner = arcs[current]
            parents[inner] = tail
            while inner != current:
                overruled.add(inner)
                inner = merged_into[inner]
    return parents
