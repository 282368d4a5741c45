"""A graph as the algorithms see it: each variable is its position among the names."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, combinations

import numpy as np

from pgm.arrays import Ints
from pgm.errors import ModelError, listing
from pgm.graph.text import write_path
from pgm.graph.variables import Name, Names, Variables, listed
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

    @cached_property
    def table(self) -> tuple[Ints, Ints]:
        """The links as kernels take them: where each row starts, and the rows end to end."""
        rows = list(chain.from_iterable(zip(self.parents, self.children, strict=True)))
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return starts, np.fromiter(chain.from_iterable(rows), np.int64)

    def named(self, nodes: Iterable[int]) -> tuple[Name, ...]:
        """Return the names of `nodes`."""
        names = self.names.names
        return tuple([names[node] for node in nodes])

    def disjoint(self, **sets: Names | None) -> list[list[int]]:
        """Return the nodes in each set of variables, or raise if two sets share one."""
        texts = self.names.texts
        found = []
        every = []
        for role, names in sets.items():
            try:  # Most questions are a few exact names, and cost less to answer than to read.
                nodes = [texts[name] for name in names] if type(names) is list else [texts[names]]
            except (KeyError, TypeError):
                nodes = self.names.select(listed(names, role))
            found.append(nodes)
            every += nodes
        if len(set(every)) == len(every):
            return found
        for (first, some), (second, others) in combinations(zip(sets, found, strict=True), 2):
            if shared := self.named(sorted(set(some).intersection(others))):
                raise ModelError(
                    f"{listing(shared)} cannot be in two sets at once, here {first} and {second}. "
                    "Remove it from one of them."
                )
        return [list(dict.fromkeys(nodes)) for nodes in found]
