"""d-separation, by Shachter's Bayes-ball: a breadth-first search along the open paths."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.graph.structure import Structure
from pgm.kernels import bayes_ball as compiled
from pgm.traversal import Links, backtrack, breadth_first

Test = Callable[[int], bool]


@dataclass(frozen=True)
class BayesBall:
    """The moves of the ball. Visit 2v enters node v from a child, and 2v + 1 at an arrowhead.

    It passes a chain or a fork unless that is `observed`, and a collider if that is `opened`.
    It follows arrowheads only to `relevant` nodes, which include each ancestor of what is sought.
    """

    parents: Links
    children: Links
    observed: Test
    opened: Test
    relevant: Test
    siblings: Links = ()

    def __getitem__(self, visit: int) -> Iterator[int]:
        node = visit // 2
        heads: list[int] = []
        if self.goes_up(visit):
            yield from (2 * parent for parent in self.parents[node])
            heads += self.siblings[node] if self.siblings else ()
        if not self.observed(node):
            heads += self.children[node]
        yield from (2 * head + 1 for head in heads if self.relevant(head))

    @classmethod
    def over(cls, graph: Structure, observed: Test, opened: Test, relevant: Test) -> "BayesBall":
        """Return the ball that moves over `graph`."""
        return cls(graph.parents, graph.children, observed, opened, relevant, graph.siblings)

    def goes_up(self, visit: int) -> bool:
        """Return whether the ball goes on from `visit` along the arcs that point at its node."""
        node, at_arrowhead = divmod(visit, 2)
        return self.opened(node) if at_arrowhead else not self.observed(node)

    def visits(self, sources: Iterable[int]) -> dict[int, int]:
        """Map each visit that the ball makes from the nodes `sources` to the one before it."""
        return breadth_first(self, [2 * source for source in sources])

    def path(self, xs: Iterable[int], ys: Iterable[int]) -> list[int]:
        """Return the visits of a shortest way from `xs` to `ys`; none if there is no way."""
        visits = self.visits(xs)
        targets = set(ys)
        last = next((visit for visit in visits if visit // 2 in targets), None)
        return [] if last is None else backtrack(visits, last)[::-1]


def open_path(graph: Structure, xs: list[int], ys: list[int], given: list[int]) -> list[int]:
    """Return the visits of a shortest path from `xs` to `ys` that `given` leaves open, if any."""
    if compiled.BAYES_BALL.pays(compiled.SECONDS_PER_NODE * len(graph.parents)):
        starts, links = graph.table
        asked = np.array(xs + ys + given, np.int64)
        return compiled.open_path.compiled(starts, links, asked, len(xs), len(xs) + len(ys))
    with compiled.BAYES_BALL.doing_without():
        # The ball passes a collider that has an observed descendant, without going down to that
        # and back. Cutting a loop out of such a walk leaves it open, so the shortest has none.
        opened = breadth_first(graph.parents, given)
        relevant = breadth_first(graph.parents, xs + ys + given)
        tests = (set(given).__contains__, opened.__contains__, relevant.__contains__)
        return BayesBall.over(graph, *tests).path(xs, ys)


def reach(
    graph: Structure, nodes: Sequence[int], down: bool = False, within: Flags | None = None
) -> Flags:
    """Flag `nodes` and their ancestors, or descendants, by paths that stay `within` some nodes."""
    within = graph.everything if within is None else within
    if compiled.SEPARATORS.pays(compiled.SECONDS_PER_NODE * len(within)):
        found = within.copy()
        compiled.reach.compiled(*graph.table, int(down), np.array(nodes, np.int64), found)
        return found
    with compiled.SEPARATORS.doing_without():
        links = graph.children if down else graph.parents
        avoid = set(np.flatnonzero(~within).tolist())
        return graph.flags(breadth_first(links, filter(within.item, nodes), avoid))


def walls_met(graph: Structure, first: Ints, inside: Flags, walls: Flags) -> list[int]:
    """Return the visits to `walls` that the `first` visits lead to, by way of the nodes `inside`.

    Every collider there is open, so for an ancestral set this is a search of its moral graph.
    """
    if compiled.SEPARATORS.pays(compiled.SECONDS_PER_NODE * len(graph.parents)):
        return compiled.walls_met.compiled(*graph.table, first, inside, walls)
    with compiled.SEPARATORS.doing_without():
        ball = BayesBall.over(graph, walls.item, inside.item, inside.item)
        visits = breadth_first(ball, first.tolist())
        return [visit for visit in visits if walls.item(visit // 2) and inside.item(visit // 2)]
