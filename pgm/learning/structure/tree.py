"""Chow and Liu's tree: of the graphs with one parent at most, that of greatest likelihood."""

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.learning.crossing import Crossings
from pgm.learning.structure.families import TIE, scale_of
from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.sample import Sample
from pgm.learning.structure.scores import n_log_n


def chow_liu(sample: Sample, known: Knowledge) -> list[set[int]]:
    """Return the parents in the best tree, whose root is the first variable that can be it.

    Where forbidden arcs leave no tree, it is the best forest of fewest trees.
    """
    size = len(sample.sizes)
    gains = scale_of(sample.cases) * _information(sample)
    # An extra node adopts the roots, at a cost that makes them as few as can be.
    rooting = -(gains.max(axis=0).sum() + 1) - TIE * np.arange(size)
    weights = np.vstack([gains, rooting])
    for child, required in enumerate(known.required):
        barred = known.forbidden[child] if known.max_parents else set(range(size))
        if required:
            barred = set(range(size + 1)) - required
        weights[[*barred, child], child] = -np.inf
    return [{parent} - {size} for parent in _best_arborescence(weights)]


def _information(sample: Sample) -> Floats:
    """Return for each pair what an arc adds to the log-likelihood: rows × mutual information."""
    crossings = Crossings(sample.codes, sample.sizes, sample.weights)
    joint = np.empty((len(sample.sizes),) * 2)
    for variable in range(len(joint)):
        joint[variable] = np.bincount(crossings.owners, n_log_n(crossings.cross([variable])).sum(0))
    alone = joint.diagonal()
    gains: Floats = joint - alone - alone[:, None] + sample.cases * np.log(sample.cases)
    return (np.triu(gains, 1) + np.triu(gains, 1).T).clip(0)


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
