"""What a graph holds: its variables, its arcs, and the marks of a study."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pgm.drawing.drawable import Drawable
from pgm.errors import ModelError
from pgm.graph.structure import Structure
from pgm.graph.text import spell
from pgm.graph.variables import Name
from pgm.traversal import Links, breadth_first

if TYPE_CHECKING:
    import networkx as nx


class Graph(Drawable):
    """The parts of a `DAG`, which its answers refer to."""

    _structure: Structure
    _roles: Mapping[str, tuple[int, ...]] = {}

    @property
    def variables(self) -> tuple[Name, ...]:
        """The names of the variables, in declared order."""
        return self._structure.names.names

    @property
    def edges(self) -> list[tuple[Name, Name]]:
        """The directed arcs, as (parent, child)."""
        families = self._parents_by_name().items()
        return [(parent, child) for child, parents in families for parent in parents]

    @property
    def bidirected(self) -> list[tuple[Name, Name]]:
        """The pairs that have a hidden common cause."""
        names = self.variables
        return [(names[first], names[second]) for first, second in self._structure.bidirected]

    @property
    def hidden(self) -> tuple[Name, ...]:
        """The variables that are never observed."""
        return self._structure.named(sorted(self._structure.hidden))

    @property
    def exposures(self) -> tuple[Name, ...]:
        """The treatments, where a call names none."""
        return self._marked("exposures")

    @property
    def outcomes(self) -> tuple[Name, ...]:
        """The outcomes, where a call names none."""
        return self._marked("outcomes")

    @property
    def adjusted(self) -> tuple[Name, ...]:
        """The variables that every adjustment set must hold."""
        return self._marked("adjusted")

    @property
    def selected(self) -> tuple[Name, ...]:
        """The variables that decided which cases are in the data."""
        return self._marked("selected")

    @cached_property
    def graph(self) -> "nx.DiGraph[Name]":
        """The directed arcs as a frozen `networkx.DiGraph`, with the rest as its attributes."""
        import networkx as nx

        unseen: dict[str, Any] = {"hidden": self.hidden, "bidirected": tuple(self.bidirected)}
        graph: nx.DiGraph[Name] = nx.DiGraph(**{key: held for key, held in unseen.items() if held})
        graph.add_nodes_from(self.variables)
        graph.add_edges_from(self.edges)
        nx.freeze(graph)
        return graph

    def parents(self, variable: Name) -> tuple[Name, ...]:
        """Find the variables with an arc into one.

        Parameters
        ----------
        variable
            A variable of the graph.

        Returns
        -------
        tuple of names
            Its parents, in the order in which they were given.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("A -> C <- B").parents("C")
        ('A', 'B')
        """
        graph = self._structure
        return graph.named(graph.parents[graph.names.position(variable)])

    def children(self, variable: Name) -> tuple[Name, ...]:
        """Find the variables with an arc from one.

        Parameters
        ----------
        variable
            A variable of the graph.

        Returns
        -------
        tuple of names
            Its children, in declared order.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("A <- C -> B").children("C")
        ('A', 'B')
        """
        graph = self._structure
        return graph.named(graph.children[graph.names.position(variable)])

    def ancestors(self, variable: Name) -> tuple[Name, ...]:
        """Find the variables from which a directed path leads to one.

        Parameters
        ----------
        variable
            A variable of the graph.

        Returns
        -------
        tuple of names
            Its ancestors, in declared order and without itself.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("A -> B -> C").ancestors("C")
        ('A', 'B')
        """
        return self._reached(self._structure.parents, variable)

    def descendants(self, variable: Name) -> tuple[Name, ...]:
        """Find the variables to which a directed path leads from one.

        Parameters
        ----------
        variable
            A variable of the graph.

        Returns
        -------
        tuple of names
            Its descendants, in declared order and without itself.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("A -> B -> C").descendants("A")
        ('B', 'C')
        """
        return self._reached(self._structure.children, variable)

    def _reached(self, links: Links, variable: Name) -> tuple[Name, ...]:
        node = self._structure.names.position(variable)
        return self._structure.named(sorted(breadth_first(links, links[node])))

    def _parents_by_name(self) -> dict[Name, tuple[Name, ...]]:
        graph = self._structure
        return dict(zip(self.variables, map(graph.named, graph.parents), strict=True))

    def _require_directed(self, purpose: str) -> None:
        """Raise if there is a bidirected arc, which no table can stand for."""
        if self.bidirected:
            first, second = map(spell, self.bidirected[0])
            raise ModelError(
                f"A graph with bidirected arcs cannot be {purpose}. Name each hidden cause, as in "
                f"{first} <- U -> {second}; or for an effect, use pgm.effect."
            )

    def _marked(self, role: str) -> tuple[Name, ...]:
        return self._structure.named(self._roles.get(role, ()))


class Answer(Drawable):
    """What a graph says to a question. It is drawn on that graph, with its reasons beneath."""

    def __init__(self, dag: Graph) -> None:
        self._dag = dag
        self._sketch = dag._sketch

    def _notebook_caption(self) -> str:
        return str(self)
