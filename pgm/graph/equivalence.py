"""Markov equivalence: which graphs imply the same independences, and what all of those share."""

from itertools import combinations

from pgm.drawing.drawable import Drawable
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError
from pgm.graph.base import Graph
from pgm.graph.separation import open_path
from pgm.graph.separators import Separators
from pgm.graph.structure import Structure
from pgm.graph.text import spell
from pgm.graph.variables import Name
from pgm.views.causal import class_scene


class EquivalenceClass(Drawable):
    """All the graphs that imply the same independences, as a partially directed graph (CPDAG).

    Attributes
    ----------
    directed
        The (parent, child) arcs that point the same way in all of them.
    undirected
        The pairs that are joined in all of them, in either direction.

    Examples
    --------
    >>> from pgm import DAG
    >>> DAG("A -> B -> C <- D").equivalence_class()
    <EquivalenceClass B -> C; D -> C; A -- B>
    """

    def __init__(self, dag: Graph) -> None:
        graph = dag._structure
        if graph.bidirected:
            raise ModelError(
                "A graph with bidirected arcs has no class of directed and undirected pairs. Write "
                "each A <-> B as A <- U -> B with hidden='U', or compare graphs with equivalent()."
            )
        self._dag = dag
        self._sketch = dag._sketch
        self.directed: list[tuple[Name, Name]] = []
        self.undirected: list[tuple[Name, Name]] = []
        names = dag.variables
        for child, compelled in enumerate(_compelled(graph)):
            for parent in graph.parents[child]:
                if parent in compelled:
                    self.directed.append((names[parent], names[child]))
                else:
                    self.undirected.append((names[min(parent, child)], names[max(parent, child)]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EquivalenceClass) and self._value() == other._value()

    def __hash__(self) -> int:
        return hash(self._value())

    def __repr__(self) -> str:
        kinds = (("->", self.directed), ("--", self.undirected))
        arcs = [f"{spell(a)} {arrow} {spell(b)}" for arrow, pairs in kinds for a, b in pairs]
        return f"<EquivalenceClass {'; '.join(arcs)}>"

    def _value(self) -> tuple[frozenset[object], ...]:
        pairs = map(frozenset, self.undirected)
        return frozenset(self._dag.variables), frozenset(self.directed), frozenset(pairs)

    def _scene(self, options: Options) -> Scene:
        return class_scene(self._dag, self.undirected, options)


def _compelled(graph: Structure) -> list[set[int]]:
    """Return the parents that each node has in every equivalent graph (Chickering, 1995)."""
    compelled: list[set[int]] = [set() for _ in graph.parents]
    for node in graph.order:
        if parents := set(graph.parents[node]):
            last = max(parents, key=graph.ranks.__getitem__)
            is_collider = not parents <= {last, *graph.parents[last]}
            is_forced = not compelled[last] <= parents
            compelled[node] = parents if is_collider or is_forced else compelled[last]
    return compelled


def equivalent(first: Graph, second: Graph) -> bool:
    """Return whether two graphs imply the same independences among their observed variables."""
    if not any(dag.hidden or dag.bidirected for dag in (first, second)):
        return EquivalenceClass(first) == EquivalenceClass(second)
    observed = set(first.variables).difference(first.hidden)
    if observed != set(second.variables).difference(second.hidden):
        return False
    # One separator for each pair fixes the unshielded colliders and those that paths discriminate,
    # and so the whole class (Spirtes and Richardson, 1997).
    mine = first._structure
    theirs = second._structure
    for x, y in combinations(observed, 2):
        xs, ys = mine.disjoint(x=x, y=y)
        found = Separators(mine, xs, ys, mine.observed).minimal()
        xs, ys, given = theirs.disjoint(x=x, y=y, given=mine.named(found or ()))
        if found is not None and open_path(theirs, xs, ys, given):
            return False
        if found is None and Separators(theirs, xs, ys, theirs.observed).minimal() is not None:
            return False
    return True
