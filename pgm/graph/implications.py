"""The independences that a graph implies among its observed variables."""

from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np

from pgm.graph.claims import Claim
from pgm.graph.separation import BayesBall
from pgm.graph.separators import Separators
from pgm.graph.structure import Structure
from pgm.traversal import breadth_first


def local_claims(graph: Structure) -> Iterator[Claim]:
    """Yield that each node is independent of its non-descendants, given its parents.

    Where a node has a hidden cause, other separators serve, and some pairs have none.
    """
    observed = np.flatnonzero(graph.observed).tolist()
    for node in observed:
        parents = graph.parents[node]
        related = {*parents, *breadth_first(graph.children, [node])}
        others = [other for other in observed if other not in related]
        groups = {parents: others}
        if graph.siblings[node] or not graph.hidden.isdisjoint(parents):
            groups.clear()
            for other in others:
                found = Separators(graph, [node], [other], graph.observed).minimal()
                if found is not None:
                    groups.setdefault(tuple(sorted(found)), []).append(other)
        for given, ys in groups.items():
            if ys:
                yield Claim(graph.named([node]), graph.named(ys), graph.named(given))


def pairwise_claims(graph: Structure) -> Iterator[Claim]:
    """Yield a claim for each minimal separator of each pair."""
    for x, y in combinations(np.flatnonzero(graph.observed).tolist(), 2):
        if y not in graph.neighbours[x]:
            for given in Separators(graph, [x], [y], graph.observed).each_minimal():
                yield Claim(graph.named([x]), graph.named([y]), graph.named(sorted(given)))


def markov_blanket(graph: Structure, nodes: Collection[int]) -> list[int]:
    """Return the observed nodes to which a path from `nodes` is open, given all the others."""

    def given(node: int) -> bool:
        return node not in graph.hidden and node not in nodes

    visits = BayesBall.over(graph, given, given, lambda _: True).visits(nodes)
    return sorted({visit // 2 for visit in visits if given(visit // 2)})
