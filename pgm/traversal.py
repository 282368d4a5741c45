"""Traversals of a directed graph whose nodes are the positions 0, 1, 2, …"""

from collections.abc import Container, Iterable, Sequence
from typing import Protocol, TypeAlias

Links: TypeAlias = Sequence[Sequence[int]]
"""For each node, the nodes that are one step away."""


class Adjacency(Protocol):
    """Links that need not be listed in advance: a list, a dict, or a rule."""

    def __getitem__(self, node: int, /) -> Iterable[int]: ...


def reverse(links: Sequence[Iterable[int]]) -> list[list[int]]:
    """Return the children given the parents, or the parents given the children."""
    back: list[list[int]] = [[] for _ in links]
    for node, others in enumerate(links):
        for other in others:
            back[other].append(node)
    return back


def breadth_first(
    links: Adjacency, sources: Iterable[int], avoid: Container[int] = ()
) -> dict[int, int]:
    """Map each node that `links` reach to the one before it on a shortest path from `sources`.

    A source maps to itself, the nearest nodes come first, and no path enters a node in `avoid`.
    Over each node's parents, the keys are the sources and their ancestors.

    >>> breadth_first([[], [0], [1], [1]], [2])
    {2: 2, 1: 2, 0: 1}
    """
    before = {source: source for source in sources}
    queue = list(before)
    for node in queue:
        for other in links[node]:
            if other not in before and other not in avoid:
                before[other] = node
                queue.append(other)
    return before


def backtrack(before: dict[int, int], node: int) -> list[int]:
    """Return the path from `node` back to its source, in the result of `breadth_first`."""
    path = [node]
    while before[path[-1]] != path[-1]:
        path.append(before[path[-1]])
    return path


def topological_sort(parents: Sequence[Iterable[int]]) -> tuple[list[int], list[int]]:
    """Return a topological order and no cycle, or else a cycle in the direction of its arcs.

    The order is the declared one, except that ancestors are moved up to precede a node.
    """
    new, waiting, placed = range(3)
    status = [new] * len(parents)
    order: list[int] = []
    for last in range(len(parents)):
        if status[last] != new:
            continue
        status[last] = waiting
        stack = [(last, iter(parents[last]))]
        while stack:
            node, unseen = stack[-1]
            for parent in unseen:
                if status[parent] == new:
                    status[parent] = waiting
                    stack.append((parent, iter(parents[parent])))
                    break
                if status[parent] == waiting:
                    chain = [each for each, _ in stack]
                    return order, [parent, *reversed(chain[chain.index(parent) :])]
            else:
                status[node] = placed
                order.append(node)
                stack.pop()
    return order, []
