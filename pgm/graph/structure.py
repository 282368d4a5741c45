"""A graph as the algorithms see it: each variable is its position among the names."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, combinations
from typing import Any

import numpy as np

from pgm.arrays import Array, Flags
from pgm.errors import ModelError, listing
from pgm.graph.text import write_path
from pgm.graph.variables import Name, Variables, listed
from pgm.traversal import reverse, topological_sort

_LISTS = (list, tuple)


class Structure:
    """Named nodes and the distinct parents of each, checked to hold no cycle.

    The `bidirected` pairs have a common cause that has no node, and `hidden` nodes are never seen.
    """

    def __init__(
        self,
        names: Variables,
        parents: Sequence[tuple[int, ...]],
        bidirected: Iterable[Sequence[int]] = (),
        hidden: Iterable[int] = (),
    ) -> None:
        self.names = names
        self.parents = tuple(parents)
        self.bidirected = tuple(sorted({(min(pair), max(pair)) for pair in bidirected}))
        self.hidden = frozenset(hidden)
        order, cycle = topological_sort(self.parents)
        if cycle:
            shown = write_path(self.named(cycle))
            raise ModelError(f"The graph has a cycle: {shown}. Remove one of its arcs.")
        for first, second in self.bidirected:
            if first == second:
                shown = write_path(self.named([first, second]), ["<->"])
                raise ModelError(f"{shown} joins a variable to itself. Remove it.")
        self.order = tuple(order)
        """The nodes, each after its parents."""

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        """For each node, its children."""
        return tuple(map(tuple, reverse(self.parents)))

    @cached_property
    def ranks(self) -> dict[int, int]:
        """For each node, its place in `order`."""
        return {node: at for at, node in enumerate(self.order)}

    @cached_property
    def siblings(self) -> tuple[tuple[int, ...], ...]:
        """For each node, those that a bidirected arc joins to it."""
        siblings: list[list[int]] = [[] for _ in self.parents]
        for first, second in self.bidirected:
            siblings[first].append(second)
            siblings[second].append(first)
        return tuple(map(tuple, siblings))

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """For each node, those that any arc joins to it."""
        links = zip(self.parents, self.children, self.siblings, strict=True)
        return [list(dict.fromkeys(chain(*each))) for each in links]

    @cached_property
    def everything(self) -> Flags:
        """A flag that is true for each node."""
        return np.ones(len(self.parents), np.bool_)

    @cached_property
    def observed(self) -> Flags:
        """For each node, whether it is not hidden."""
        return ~self.flags(self.hidden)

    @cached_property
    def table(self) -> tuple[Array, Array]:
        """The links as kernels take them: where each row starts, and the rows end to end."""
        rows = []
        for up, down, across in zip(self.parents, self.children, self.siblings, strict=True):
            rows.append([2 * node for node in up] + [2 * node + 1 for node in across])
            rows.append([2 * node + 1 for node in down])
        starts = np.cumsum([0, *map(len, rows)], dtype=np.uint32)
        return starts, np.fromiter(chain.from_iterable(rows), np.uint32)

    def without(
        self, arcs: Iterable[tuple[int, int]], incoming: Collection[int] = ()
    ) -> "Structure":
        """Return the graph less these (parent, child) `arcs`, and any that point at `incoming`."""
        parents = [() if node in incoming else up for node, up in enumerate(self.parents)]
        for parent, child in arcs:
            parents[child] = tuple(other for other in parents[child] if other != parent)
        kept = [(a, b) for a, b in self.bidirected if a not in incoming and b not in incoming]
        return Structure(self.names, parents, kept, self.hidden)

    def flags(self, nodes: Iterable[int]) -> Flags:
        """Return, for each node, whether it is one of `nodes`."""
        flags = np.zeros(len(self.parents), np.bool_)
        flags.put(list(nodes), True)
        return flags

    def named(self, nodes: Iterable[int]) -> tuple[Name, ...]:
        """Return the names of `nodes`."""
        names = self.names.names
        return tuple([names[node] for node in nodes])

    def disjoint(self, **sets: Any) -> list[list[int]]:
        """Return the nodes in each set of variables, or raise if two sets share one."""
        texts = self.names.texts
        found = []
        every = []
        for role, names in sets.items():
            try:  # Most questions are a few exact names, and cost less to answer than to read.
                if type(names) in _LISTS:
                    nodes = [texts[name] for name in names] if names else []
                else:
                    nodes = [self.names.positions[names] if type(names) is int else texts[names]]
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
