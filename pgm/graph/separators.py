"""Sets that block every path between two others: a minimal one, all of those, and the smallest.

The methods are those of van der Zander, Liśkiewicz and Textor (2019). If any set separates two
others, then one among their ancestors does, and there d-separation is separation in a moral graph.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.graph.separation import reach, walls_met
from pgm.graph.structure import Structure


class Separators:
    """The sets of `allowed` nodes that, along with the `included`, separate `near` from `far`.

    Arcs from `far` to the nodes in `cut` are taken to be absent. Results leave out the included.
    """

    def __init__(
        self,
        graph: Structure,
        near: list[int],
        far: list[int],
        allowed: Flags,
        included: Sequence[int] = (),
        cut: Collection[int] = (),
    ) -> None:
        self._graph = graph
        self._near = near
        self._far = far
        self._included = included
        self._cut = cut
        self._ends = {*near, *far, *included}
        self._fixed = graph.flags(self._ends)
        self._inside = reach(graph, list(self._ends))
        self._walls = allowed | self._fixed
        self._from_far = self._exits(far, cut)
        self.nearest = self._neighbours(near)
        """The candidates that `near` meets first. They separate, if anything does."""

    def candidates(self) -> list[int]:
        """Return the nodes that a minimal set may hold. If anything separates, all do."""
        return list(np.flatnonzero(self._walls & self._inside & ~self._fixed).tolist())

    def minimal(self) -> set[int] | None:
        """Return the set nearest to `near` of those with no node to spare, or None."""
        return self._needed(self.nearest, self._near)

    def each_minimal(self) -> Iterator[set[int]]:
        """Yield every minimal set, with polynomial delay (Takata, 2010).

        Each node of a set in turn either stays in all the sets that follow from it, or moves to
        the near side, which puts its neighbours in its place.
        """
        neighbours = cache(lambda node: self._neighbours([node]))
        first = self.minimal()
        stack = [] if first is None else [(first, set[int]())]
        while stack:
            separator, staying = stack.pop()
            yield separator
            for node in sorted(separator - staying):
                moved = self._needed(separator | neighbours(node), [node])
                if moved is not None and staying <= moved:
                    stack.append((moved, staying))
                staying = staying | {node}

    def smallest(self) -> set[int] | None:
        """Return the set nearest to `near` of those with fewest nodes, or None: a minimum cut."""
        import networkx as nx

        if not (minimal := self.minimal()):
            return minimal
        network: nx.DiGraph[object] = nx.DiGraph()
        network.add_edges_from(self._moral_links())
        network.add_edges_from(("far", (node, "in")) for node in self._far)
        network.add_edges_from(((node, "out"), "near") for node in self._near)
        candidates = self.candidates()
        network.add_edges_from((((node, "in"), (node, "out")) for node in candidates), capacity=1)
        flow = nx.algorithms.flow.edmonds_karp
        _, (_, near_side) = nx.minimum_cut(network, "far", "near", flow_func=flow)
        return {v for v in candidates if (v, "out") in near_side and (v, "in") not in near_side}

    def _moral_links(self) -> Iterator[tuple[object, object]]:
        """Yield the moral graph, with a hub for each family in place of its many pairs."""
        graph = self._graph
        far = set(self._far)
        for node in np.flatnonzero(self._inside).tolist():
            if node not in self._included:
                yield (node, "in"), (node, "out")
            parents = [up for up in graph.parents[node] if not (node in self._cut and up in far)]
            for member in (node, *parents):
                yield (member, "out"), (node, "hub")
                yield (node, "hub"), (member, "in")
            for sibling in graph.siblings[node]:
                if self._inside[sibling]:
                    yield (node, "hub"), (sibling, "hub")

    def _exits(self, nodes: Iterable[int], cut: Collection[int] = ()) -> Ints:
        """Return the visits that are one step from `nodes`."""
        graph = self._graph
        visits = []
        for node in nodes:
            visits += [2 * parent for parent in graph.parents[node]]
            heads = [child for child in graph.children[node] if child not in cut]
            heads += graph.siblings[node]
            visits += [2 * head + 1 for head in filter(self._inside.item, heads)]
        return np.array(visits, np.int64)

    def _neighbours(self, nodes: Iterable[int]) -> set[int]:
        visits = walls_met(self._graph, self._exits(nodes), self._inside, self._walls)
        return {visit // 2 for visit in visits} - self._ends

    def _needed(self, nodes: set[int], shielded: Sequence[int]) -> set[int] | None:
        """Return those of `nodes` that `far` meets first, or None if it gets to the `shielded`."""
        walls = self._fixed.copy()
        walls.put(list(nodes), True)
        met = {visit // 2 for visit in walls_met(self._graph, self._from_far, self._inside, walls)}
        return met & nodes if met.isdisjoint(shielded) else None
