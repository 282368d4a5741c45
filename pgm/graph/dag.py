"""The directed acyclic graph, and the questions that it answers about independence."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

import pandas as pd

from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.graph.claims import Claim, list_claims
from pgm.graph.reading import read_parents, read_structure
from pgm.graph.separation import open_path
from pgm.graph.separators import minimal_adjustment, minimal_separator
from pgm.graph.structure import Structure
from pgm.graph.text import quote, respellings, spell
from pgm.graph.variables import Name, Names
from pgm.graph.verdict import Verdict
from pgm.memory import require
from pgm.traversal import Links, breadth_first
from pgm.views.graph import dag_scene
from pgm.views.widget.explorable import ExplorableGraph

if TYPE_CHECKING:
    import networkx as nx

_MOST_PRINTED = 60


class Directed(Protocol):
    """A model that has a graph."""

    @property
    def dag(self) -> "DAG": ...


GraphLike: TypeAlias = (
    "str | Iterable[Sequence[Name]] | pd.DataFrame | nx.DiGraph[Any] | DAG | Directed"
)
"""A graph, in any form that `DAG` takes."""


class DAG(ExplorableGraph):
    """A directed acyclic graph. It never changes, and equals any with the same variables and arcs.

    Parameters
    ----------
    graph
        Text, (parent, child) pairs, a table of those, a `networkx.DiGraph` or a directed model.
    variables
        Variables to declare first, which need have no arcs.

    Examples
    --------
    >>> dag = DAG("Burglary -> Alarm <- Earthquake; Alarm -> JohnCalls")
    >>> dag.check("Burglary ⊥ Earthquake | JohnCalls")
    Not independent: Burglary -> Alarm <- Earthquake is open.
      Alarm is a collider, opened by its observed descendant JohnCalls.
    """

    _structure: Structure

    def __init__(self, graph: GraphLike = (), variables: Names = ()) -> None:
        vars(self)["_structure"] = read_structure(read_parents(graph, variables))

    @classmethod
    def from_parents(cls, parents: Mapping[Any, Names]) -> Self:
        """Build a graph from the parents of each variable.

        Parameters
        ----------
        parents
            For every variable, its parent or parents. Both keep their order.

        Returns
        -------
        DAG

        Examples
        --------
        >>> DAG.from_parents({"Rain": [], "Wet": ["Rain"]})
        DAG('Rain -> Wet')
        """
        return cls._of(read_structure(parents))

    @classmethod
    def _of(cls, structure: Structure) -> Self:
        dag = cls.__new__(cls)
        vars(dag)["_structure"] = structure
        return dag

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A DAG never changes. Build another, as in DAG([*dag.edges, arc]).")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_parents, (self._parents_by_name(),)

    def __eq__(self, other: object) -> bool:
        return self._value == other._value if isinstance(other, DAG) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value)

    def __str__(self) -> str:
        """Return the graph as text that `DAG` reads."""
        return "; ".join(self._statements())

    def __repr__(self) -> str:
        statements = list(islice(self._statements(), _MOST_PRINTED + 1))
        if len(statements) > _MOST_PRINTED:
            sizes = f"{len(self.variables):,} variables and {len(self.edges):,} arcs"
            return f"<DAG of {sizes}: {'; '.join(statements[:5])}; …>"
        if all(isinstance(name, str) for name in self.variables):
            return f"DAG({str(self)!r})"
        return f"DAG.from_parents({self._parents_by_name()})"

    @property
    def variables(self) -> tuple[Name, ...]:
        """The names of the variables, in declared order."""
        return self._structure.names.names

    @property
    def edges(self) -> list[tuple[Name, Name]]:
        """The arcs, as (parent, child)."""
        families = self._parents_by_name().items()
        return [(parent, child) for child, parents in families for parent in parents]

    @cached_property
    def graph(self) -> "nx.DiGraph[Name]":
        """The same graph as a frozen `networkx.DiGraph`."""
        import networkx as nx

        graph: nx.DiGraph[Name] = nx.DiGraph()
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
        >>> DAG("A -> B -> C").descendants("A")
        ('B', 'C')
        """
        return self._reached(self._structure.children, variable)

    def markov_blanket(self, variable: Names) -> tuple[Name, ...]:
        """Find the variables given which one is independent of all the rest.

        Parameters
        ----------
        variable
            A variable, or several.

        Returns
        -------
        tuple of names
            The parents, children and children's other parents.

        Examples
        --------
        >>> DAG("A -> B <- C <- D").markov_blanket("A")
        ('B', 'C')
        """
        graph = self._structure
        nodes = set(graph.names.select(variable))
        families = nodes.union(*(graph.children[node] for node in nodes))
        members = families.union(*(graph.parents[child] for child in families))
        return graph.named(sorted(members - nodes))

    def d_separated(self, x: Names, y: Names, given: Names | None = ()) -> bool:
        """Decide whether the graph makes two sets of variables independent.

        Parameters
        ----------
        x, y
            A variable, or several.
        given
            The observed variables. No variable may be in two of the three sets.

        Returns
        -------
        bool
            Whether `given` blocks every path between `x` and `y`.

        Examples
        --------
        >>> DAG("A -> B -> C").d_separated("A", "C", given="B")
        True
        """
        graph = self._structure
        return not open_path(graph, *graph.disjoint(x=x, y=y, given=given))

    def check(self, claim: str) -> Verdict:
        """Decide whether a claim of independence follows from the graph, and say why.

        Parameters
        ----------
        claim
            Text such as "A ⊥ B, C | D", "A _|_ B" or "not A ⊥ B | C".

        Returns
        -------
        Verdict
            Truthy if the claim holds. It prints and draws the paths that decide it.

        Examples
        --------
        >>> DAG("A -> B <- C").check("A ⊥ C | B").path
        ['A', 'B', 'C']
        """
        return Verdict(self, claim)

    def check_all(self, claims: str | Iterable[str]) -> pd.DataFrame:
        """Check several claims of independence.

        Parameters
        ----------
        claims
            A list of claims, or text with one on each line and `#` before comments.

        Returns
        -------
        DataFrame
            A row for each `claim`, with whether it `holds` and the `reason`.

        Examples
        --------
        >>> DAG("A -> B <- C").check_all(["A ⊥ C", "A ⊥ C | B"])["holds"].tolist()
        [True, False]
        """
        rows = []
        for claim in list_claims(claims):
            verdict = Verdict(self, claim)
            rows.append((str(claim), verdict.holds, str(verdict)))
        return pd.DataFrame(rows, columns=["claim", "holds", "reason"]).astype({"holds": bool})

    def independencies(self) -> list[str]:
        """List claims from which every other independence in the graph follows.

        Returns
        -------
        list of str
            That each variable is independent of its non-descendants, given its parents.

        Examples
        --------
        >>> DAG("A -> C <- B; C -> D").independencies()
        ['A ⊥ B', 'D ⊥ A, B | C']
        """
        graph = self._structure
        count = len(self.variables)
        advice = "Ask about the variables that matter, with check or markov_blanket."
        require(10.0 * count**2, f"Listing the independences of {count:,} variables", advice)
        claims: dict[object, str] = {}
        for node, parents in enumerate(graph.parents):
            related = {*parents, *breadth_first(graph.children, [node])}
            x = graph.named([node])
            if y := graph.named(other for other in range(count) if other not in related):
                claim = str(Claim(x, y, graph.named(parents)))
                claims.setdefault((frozenset([x, y]), frozenset(parents)), claim)
        return list(claims.values())

    def separator(self, x: Names, y: Names, hidden: Names | None = ()) -> tuple[Name, ...] | None:
        """Find variables that make two sets independent, of which none can be spared.

        Parameters
        ----------
        x, y
            A variable, or several.
        hidden
            Variables that cannot be observed.

        Returns
        -------
        tuple of names, or None
            Empty if the sets are independent already, and None if nothing separates them.

        Examples
        --------
        >>> DAG("A -> B -> C -> D").separator("A", "D", hidden="B")
        ('C',)
        """
        graph = self._structure
        xs, ys, barred = graph.disjoint(x=x, y=y, hidden=hidden)
        found = minimal_separator(graph.parents, graph.children, xs, ys, set(barred))
        return None if found is None else graph.named(found)

    def adjustment_set(
        self, treatment: Names, outcome: Names, hidden: Names | None = ()
    ) -> tuple[Name, ...] | None:
        """Find a minimal Z with P(outcome | do(treatment)) = Σ P(outcome | treatment, Z) P(Z).

        Parameters
        ----------
        treatment, outcome
            A variable, or several.
        hidden
            Variables that cannot be observed.

        Returns
        -------
        tuple of names, or None
            Empty if nothing confounds the two, and None if no set works.

        Examples
        --------
        >>> DAG("Age -> Drug -> Recovery <- Age").adjustment_set("Drug", "Recovery")
        ('Age',)
        """
        graph = self._structure
        sets = graph.disjoint(treatment=treatment, outcome=outcome, hidden=hidden)
        found = minimal_adjustment(graph.parents, graph.children, *sets)
        return None if found is None else graph.named(found)

    def equivalent(self, other: GraphLike) -> bool:
        """Decide whether another graph implies the same independences.

        Parameters
        ----------
        other
            A graph, in any form that `DAG` takes.

        Returns
        -------
        bool
            Whether both have the same variables, adjacent pairs and colliders of unjoined parents.

        Examples
        --------
        >>> DAG("A -> B -> C").equivalent("A <- B -> C")
        True
        """
        dag = as_dag(other)
        same = set(self.variables) == set(dag.variables)
        return same and self._turns_into(dag) and dag._turns_into(self)

    def _verdict(self, x: Name, y: Name, given: tuple[Name, ...]) -> Verdict:
        return Verdict(self, Claim((x,), (y,), given))

    def _scene(self, options: Options) -> Scene:
        return dag_scene(self, options)

    def _reached(self, links: Links, variable: Name) -> tuple[Name, ...]:
        node = self._structure.names.position(variable)
        return self._structure.named(sorted(breadth_first(links, links[node])))

    @cached_property
    def _value(self) -> tuple[frozenset[Name], frozenset[tuple[Name, Name]]]:
        return frozenset(self.variables), frozenset(self.edges)

    def _turns_into(self, other: "DAG") -> bool:
        """Return whether each arc that `other` lacks is reversed there, and in no collider here."""
        _, mine = self._value
        _, theirs = other._value
        return all(
            (child, parent) in theirs
            and all(
                each == parent or (each, parent) in mine or (parent, each) in mine
                for each in self.parents(child)
            )
            for parent, child in mine - theirs
        )

    def _parents_by_name(self) -> dict[Name, tuple[Name, ...]]:
        graph = self._structure
        return dict(zip(self.variables, map(graph.named, graph.parents), strict=True))

    def _statements(self) -> Iterator[str]:
        graph = self._structure
        alike = respellings(self.variables)
        spelt = [quote(name) if name in alike else spell(name) for name in self.variables]
        for child, parents in zip(spelt, graph.parents, strict=True):
            yield from (f"{spelt[parent]} -> {child}" for parent in parents)
        links = zip(spelt, graph.parents, graph.children, strict=True)
        yield from (name for name, parents, children in links if not (parents or children))


def as_dag(graph: GraphLike) -> DAG:
    """Return the `DAG` of a model, or of anything else that `DAG` takes."""
    dag = getattr(graph, "dag", graph)
    return dag if isinstance(dag, DAG) else DAG(graph)
