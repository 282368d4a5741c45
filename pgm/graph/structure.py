"""A graph as the algorithms see it: each variable is its position among the names."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations

from pgm.errors import ModelError, listing
from pgm.graph.text import write_path
from pgm.graph.variables import Name, Names, Variables
from pgm.traversal import reverse, topological_sort


class Structure:
    """Named nodes and the distinct parents of each, checked to hold no cycle."""

    def __init__(self, names: Variables, parents: Sequence[tuple[int, ...]]) -> None:
        self.names = names
        self.parents = tuple(parents)
        order, cycle = topological_sort(self.parents)
        if cycle:
            shown = write_path(self.named(cycle))
            raise ModelError(f"The graph has a cycle: {shown}. Remove one of its arcs.")
        self.order = tuple(order)
        """The nodes, each after its parents."""

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        """For each node, its children."""
        return tuple(map(tuple, reverse(self.parents)))

    def named(self, nodes: Iterable[int]) -> tuple[Name, ...]:
        """Return the names of `nodes`."""
        names = self.names.names
        return tuple([names[node] for node in nodes])

    def disjoint(self, **sets: Names | None) -> list[list[int]]:
        """Return the nodes in each set of variables, or raise if two sets share one."""
        found = [self.names.select(() if names is None else names) for names in sets.values()]
        if len(set().union(*found)) == sum(map(len, found)):
            return found
        for (first, some), (second, others) in combinations(zip(sets, found, strict=True), 2):
            if shared := self.named(sorted(set(some).intersection(others))):
                raise ModelError(
                    f"{listing(shared)} cannot be in two sets at once, here {first} and {second}. "
                    "Remove it from one of them."
                )
        return [list(dict.fromkeys(nodes)) for nodes in found]
