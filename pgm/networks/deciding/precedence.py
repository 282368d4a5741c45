"""The order of a network's decisions, which says what each of them can remember."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import combinations, pairwise

from pgm.factors.protocol import Scope
from pgm.graph.steps import split_step
from pgm.networks.deciding.diagram import Diagram
from pgm.traversal import Links, breadth_first, reverse, topological_sort


class Precedence:
    """One decision precedes another if a path leads from it there, or its name has an earlier step.

    `observes` lists what each decision sees, by position.
    """

    def __init__(self, diagram: Diagram, observes: Mapping[int, Scope]) -> None:
        self._diagram = diagram
        self._observes = observes
        drawn = [observes.get(at, own) for at, own in enumerate(diagram.parents)]
        self._parents = self._with_steps(drawn)
        topological, cycle = topological_sort(self._parents)
        if cycle:
            self._parents = drawn
            topological, _ = topological_sort(drawn)
        self._topological = topological
        self.order = [at for at in topological if at in observes]
        """The decisions, in declared order as far as precedence allows."""
        self._bits = {at: 1 << rank for rank, at in enumerate(self.order)}

    def _with_steps(self, drawn: list[Scope]) -> list[Scope]:
        by_step: dict[int, list[int]] = {}
        for at in self._observes:
            if stepped := split_step(self._diagram.nodes[at].name):
                by_step.setdefault(stepped[1], []).append(at)
        parents = list(drawn)
        for before, after in pairwise(sorted(by_step)):
            for at in by_step[after]:
                parents[at] = (*parents[at], *by_step[before])
        return parents

    def after(self, decision: int) -> Mapping[int, int]:
        """Return `decision` and all that comes about only once it is made."""
        return breadth_first(self._children, [decision])

    @cached_property
    def _children(self) -> list[list[int]]:
        return reverse(self._parents)

    @cached_property
    def _earlier(self) -> list[int]:
        """For each node, a bit for each decision that is or precedes it."""
        bits = [0] * len(self._parents)
        for at in self._topological:
            bits[at] = self._bits.get(at, 0)
            for parent in self._parents[at]:
                bits[at] |= bits[parent]
        return bits

    def precedes(self, decision: int, node: int) -> bool:
        """Return whether `decision` is `node` or comes before it."""
        return bool(self._earlier[node] & self._bits[decision])

    @cached_property
    def _watchers(self) -> dict[int, list[int]]:
        watchers = {at: [at] for at in self.order}
        for at in self.order:
            for variable in self._observes[at]:
                watchers.setdefault(variable, []).append(at)
        return watchers

    def may_know(self, decision: int, variable: int) -> bool:
        """Return whether `decision` sees or remembers `variable` in some possible order."""
        return variable in self._observes[decision] or any(
            not self.precedes(decision, other) for other in self._watchers.get(variable, ())
        )

    @cached_property
    def is_total(self) -> bool:
        """Whether the decisions can come in only one order."""
        return all(self.precedes(*pair) for pair in pairwise(self.order))

    def doubt(self) -> tuple[int, int] | None:
        """Return a decision, and another of unknown order whose observation may be of use to it.

        If there is none, every order has the same optimum.
        """
        if self.is_total:
            return None
        parents = self._diagram.influences()
        children = reverse(parents)
        for decision in self.order:
            known: set[int] = set()
            rivals = []
            for other in self.order:
                if self.precedes(other, decision):
                    known.update(self._observes[other], [other])
                elif not self.precedes(decision, other):
                    rivals.append(other)
            news = {v: at for at in rivals for v in self._observes[at] if v not in known}
            for variable in _connected(parents, children, decision, known) if news else ():
                if variable in news and variable not in self._observes:
                    return decision, news[variable]
        return None

    def extremes(self, decision: int) -> tuple[list[int], list[int]]:
        """Return the orders in which `decision` comes as early, and as late, as it can."""
        return (
            sorted(self.order, key=lambda at: not self.precedes(at, decision)),
            sorted(self.order, key=lambda at: self.precedes(decision, at)),
        )

    def orders(self) -> Iterator[list[int]]:
        """Yield every possible order."""
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(self.order)
        graph.add_edges_from(pair for pair in combinations(self.order, 2) if self.precedes(*pair))
        yield from nx.all_topological_sorts(graph)


def _connected(parents: Links, children: Links, decision: int, known: set[int]) -> list[int]:
    """Return the part of the problem that holds `decision`, once the `known` are fixed."""
    found = {decision}
    part = [decision]
    for at in part:
        below = children[at] if at == decision or at not in known else []
        for other in (*[parent for parent in parents[at] if parent not in known], *below):
            if other not in found:
                found.add(other)
                part.append(other)
    return part
