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

_PORTS = 3
_IN, _OUT, _HUB = range(_PORTS)
"""What stands for a node in the flow network: its two sides, and the hub of its family."""


def _port(nodes: Sequence[int] | Ints, side: int) -> Ints:
    return _PORTS * np.asarray(nodes, np.int64) + side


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
        from scipy.sparse import csgraph, csr_array

        if not (minimal := self.minimal()):
            return minimal
        source = _PORTS * len(self._inside)
        sink = source + 1
        candidates = np.array(self.candidates())
        arcs: list[tuple[Ints | int, Ints | int]] = [
            (_port(candidates, _IN), _port(candidates, _OUT)),
            (source, _port(self._near, _OUT)),
            (_port(self._far, _IN), sink),
            *self._moral_arcs(),
        ]
        tails, heads = np.hstack([np.broadcast_arrays(*pair) for pair in arcs]).astype(np.int32)
        capacities = np.full(len(tails), len(minimal) + 1, np.int32)
        capacities[: len(candidates)] = 1
        network = csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
        residual = network - csgraph.maximum_flow(network, source, sink).flow
        reached = csgraph.breadth_first_order(residual > 0, source, return_predecessors=False)
        entered, left = (np.isin(_port(candidates, side), reached) for side in (_IN, _OUT))
        return set(candidates[entered & ~left].tolist())

    def _moral_arcs(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield the moral graph as tails and heads, with a hub for each family's many pairs."""
        graph = self._graph
        starts, links = graph.table
        nodes, is_down = np.divmod(np.arange(len(starts) - 1).repeat(np.diff(starts)), 2)
        others, is_sibling = np.divmod(links.astype(np.int64), 2)
        is_kept = (is_down == 0) & self._inside[nodes] & self._inside[others]
        is_cut = graph.flags(self._cut)[nodes] & graph.flags(self._far)[others]
        is_parent = is_kept & (is_sibling == 0) & ~is_cut
        inside = np.flatnonzero(self._inside)
        members = np.append(inside, others[is_parent])
        hubs = _port(np.append(inside, nodes[is_parent]), _HUB)
        yield _port(members, _OUT), hubs
        yield hubs, _port(members, _IN)
        is_joined = is_kept & (is_sibling == 1)
        yield _port(nodes[is_joined], _HUB), _port(others[is_joined], _HUB)
        passable = inside[~self._walls[inside]]
        yield _port(passable, _IN), _port(passable, _OUT)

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
