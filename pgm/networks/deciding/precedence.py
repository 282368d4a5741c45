"""The order of a network's decisions, which says what each of them can remember."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from pgm.graph.steps import split_step
from pgm.kernels.elimination.expectation import Scope
from pgm.networks.deciding.diagram import Diagram
from pgm.traversal import breadth_first, reverse, topological_sort


class Precedence:
    """One decision precedes another if a path leads from it there, or its name has an earlier step.

    `observes` lists what each decision sees, by position.
    """

    def __init__(self, diagram: Diagram, observes: Mapping[int, Scope]) -> None:
        self._diagram, self._observes = diagram, observes
        drawn = [observes.get(at, own) for at, own in enumerate(diagram.dag.parent_positions)]
        self._parents = self._with_steps(drawn)
        topological, cycle = topological_sort(self._parents)
        if cycle:
            self._parents = drawn
            topological, _ = topological_sort(drawn)
        self._topological = topological
        self.order = [at for at in topological if at in observes]
        """The decisions, in declared order as far as precedence allows."""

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
        """For each node, a bit for the rank of each decision that is or precedes it."""
        bits = [0] * len(self._parents)
        for rank, at in enumerate(self.order):
            bits[at] = 1 << rank
        for at in self._topological:
            for parent in self._parents[at]:
                bits[at] |= bits[parent]
        return bits

    def precedes(self, rank: int, node: int) -> bool:
        """Return whether the decision of this rank is `node` or comes before it."""
        return bool(self._earlier[node] >> rank & 1)

    @cached_property
    def _watchers(self) -> dict[int, list[int]]:
        watchers = {at: [at] for at in self.order}
        for at in self.order:
            for variable in self._observes[at]:
                watchers.setdefault(variable, []).append(at)
        return watchers

    def may_know(self, decision: int, variable: int) -> bool:
        """Return whether `decision` sees or remembers `variable` in some possible order."""
        rank = self._ranks[decision]
        return variable in self._observes[decision] or any(
            not self.precedes(rank, other) for other in self._watchers.get(variable, ())
        )

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return {at: rank for rank, at in enumerate(self.order)}

    @cached_property
    def is_total(self) -> bool:
        """Whether the decisions can come in only one order."""
        return all(self.precedes(rank, at) for rank, at in enumerate(self.order[1:]))

    def doubt(self) -> tuple[int, int] | None:
        """Return a decision, and another of unknown order whose observation may be of use to it.

        If there is none, every order has the same optimum.
        """
        if self.is_total:
            return None
        for rank, decision in enumerate(self.order):
            if rivals := self._rivals(rank):
                known = {
                    variable
                    for other, at in enumerate(self.order)
                    if self.precedes(other, decision)
                    for variable in (*self._observes[at], at)
                }
                news = {v: at for at in rivals for v in self._observes[at] if v not in known}
                for variable in self._connected(decision, known) if news else ():
                    if variable in news and variable not in self._observes:
                        return decision, news[variable]
        return None

    def _rivals(self, rank: int) -> list[int]:
        """Return the decisions that may come before or after the one of this rank."""
        later = self._later[self.order[rank]]
        unordered = (1 << len(self.order)) - 1 & ~later & ~self._earlier[self.order[rank]]
        return (
            [at for other, at in enumerate(self.order) if unordered >> other & 1]
            if unordered
            else []
        )

    @cached_property
    def _later(self) -> list[int]:
        bits = [0] * len(self._parents)
        for rank, at in enumerate(self.order):
            bits[at] = 1 << rank
        for at in reversed(self._topological):
            for parent in self._parents[at]:
                bits[parent] |= bits[at]
        return bits

    @cached_property
    def _influences(self) -> tuple[list[Scope], list[list[int]]]:
        """The parents and children by the arcs that do more than inform."""
        diagram = self._diagram
        parents = [
            diagram.limiting(at) if at in self._observes else own
            for at, own in enumerate(diagram.parents)
        ]
        return parents, reverse(parents)

    def _connected(self, decision: int, known: set[int]) -> list[int]:
        """Return the part of the problem that holds `decision`, once the `known` are fixed."""
        parents, children = self._influences
        found, part = {decision}, [decision]
        for at in part:
            below = children[at] if at == decision or at not in known else []
            for other in (*[p for p in parents[at] if p not in known], *below):
                if other not in found:
                    found.add(other)
                    part.append(other)
        return part

    def extremes(self, decision: int) -> tuple[list[int], list[int]]:
        """Return the orders in which `decision` comes as early, and as late, as it can."""
        rank, ranks = self._ranks[decision], self._ranks
        return (
            sorted(self.order, key=lambda at: not self.precedes(ranks[at], decision)),
            sorted(self.order, key=lambda at: self.precedes(rank, at)),
        )

    def orders(self) -> Iterator[list[int]]:
        """Yield every possible order."""
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(self.order)
        for rank, at in enumerate(self.order):
            graph.add_edges_from((at, b) for b in self.order[rank + 1 :] if self.precedes(rank, b))
        yield from nx.all_topological_sorts(graph)
