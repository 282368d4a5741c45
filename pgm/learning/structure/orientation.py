"""Giving directions to a skeleton, so that it is acyclic even where the tests disagree."""

from collections import Counter
from itertools import chain, combinations

from pgm.learning.structure.knowledge import Knowledge
from pgm.traversal import breadth_first


class Pattern:
    """A graph in which some edges have a direction, starting with those that the user knows."""

    def __init__(self, neighbours: list[set[int]], known: Knowledge) -> None:
        self._max_parents = known.max_parents
        self._neighbours = [set(each) for each in neighbours]
        self._parents = [sorted(each) for each in known.required]
        for child, forbidden in enumerate(known.forbidden):
            for parent in sorted(forbidden & self._neighbours[child]):
                if child in known.forbidden[parent] or not self.direct([(child, parent)]):
                    self._neighbours[child].remove(parent)
                    self._neighbours[parent].remove(child)

    def direct(self, arcs: list[tuple[int, int]]) -> bool:
        """Direct `arcs`, which share a child, unless one is not an edge or would close a cycle."""
        for parent, child in arcs:
            if parent not in self._neighbours[child] or child in breadth_first(
                self._parents, [parent]
            ):
                return False
        for parent, child in arcs:
            if parent not in self._parents[child]:
                self._parents[child].append(parent)
        return True

    def extend(self) -> list[set[int]]:
        """Return the parents when every edge is directed, with no new collider if that can be.

        As in Dor and Tarsi's method, a variable that can be a sink takes all its remaining
        neighbours as parents and leaves. This obeys every direction that Meek's rules would force.
        """
        parents = [set(each) for each in self._neighbours]
        children = Counter(chain.from_iterable(self._parents))
        sinks = {v: self._harm(v, each) for v, each in enumerate(parents) if not children[v]}
        while sinks:
            sink = min(sinks, key=sinks.__getitem__)
            del sinks[sink]
            children.subtract(self._parents[sink])
            for parent in parents[sink]:
                parents[parent].remove(sink)
                if not children[parent]:
                    sinks[parent] = self._harm(parent, parents[parent])
        return parents

    def _harm(self, child: int, parents: set[int]) -> tuple[int, int, int]:
        """Return what is lost if `child` has these `parents`. Ties make later columns children."""
        directed = set(self._parents[child])
        colliders = sum(
            second not in self._neighbours[first] and not {first, second} <= directed
            for first, second in combinations(parents, 2)
        )
        return colliders, max(len(parents) - self._max_parents, 0), -child
