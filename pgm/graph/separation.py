"""d-separation, by Shachter's Bayes-ball: a breadth-first search along the open paths."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pgm.graph.structure import Structure
from pgm.kernels import bayes_ball as compiled
from pgm.traversal import Links, backtrack, breadth_first

Test = Callable[[int], bool]


@dataclass(frozen=True)
class BayesBall:
    """The moves of the ball. Visit 2v enters node v from a child, and 2v + 1 from a parent.

    It passes a chain or a fork unless that is `observed`, and a collider if that is `opened`.
    It goes down only to `relevant` nodes, which must include every ancestor of what is sought.
    """

    parents: Links
    children: Links
    observed: Test
    opened: Test
    relevant: Test

    def __getitem__(self, visit: int) -> Iterator[int]:
        node = visit // 2
        if self.goes_up(visit):
            yield from (2 * parent for parent in self.parents[node])
        if not self.observed(node):
            yield from (2 * child + 1 for child in self.children[node] if self.relevant(child))

    def goes_up(self, visit: int) -> bool:
        """Return whether the ball goes on from `visit` to the parents of its node."""
        node, from_parent = divmod(visit, 2)
        return self.opened(node) if from_parent else not self.observed(node)

    def visits(self, sources: Iterable[int]) -> dict[int, int]:
        """Map each visit that the ball makes from the nodes `sources` to the one before it."""
        return breadth_first(self, [2 * source for source in sources])


def open_path(graph: Structure, xs: list[int], ys: list[int], given: list[int]) -> list[int]:
    """Return a shortest path from `xs` to `ys` that `given` leaves open; empty if there is none."""
    if compiled.BAYES_BALL.pays(compiled.SECONDS_PER_NODE * len(graph.parents)):
        starts, links = graph.table
        asked = np.array(xs + ys + given, np.int64)
        return compiled.open_path.compiled(starts, links, asked, len(xs), len(xs) + len(ys))
    with compiled.BAYES_BALL.doing_without():
        return _open_path(graph, xs, ys, given)


def _open_path(graph: Structure, xs: list[int], ys: list[int], given: list[int]) -> list[int]:
    # The ball passes a collider that has an observed descendant, without going down to that and
    # back. Cutting a loop out of such a walk leaves it open, so the shortest repeats no node.
    opened = breadth_first(graph.parents, given)
    relevant = breadth_first(graph.parents, xs + ys + given)
    tests = (set(given).__contains__, opened.__contains__, relevant.__contains__)
    visits = BayesBall(graph.parents, graph.children, *tests).visits(xs)
    targets = set(ys)
    for last in visits:
        if last // 2 in targets:
            return [visit // 2 for visit in reversed(backtrack(visits, last))]
    return []
