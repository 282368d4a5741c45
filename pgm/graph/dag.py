"""The directed acyclic graph, and the questions that it answers about independence."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias, overload

import pandas as pd

from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.graph.bnlearn import write_bnlearn
from pgm.graph.causal import CausalGraph
from pgm.graph.claims import Claim, list_claims
from pgm.graph.dagitty import dagitty_statements
from pgm.graph.description import ROLES, Description
from pgm.graph.equivalence import EquivalenceClass, equivalent
from pgm.graph.implications import local_claims, markov_blanket, pairwise_claims
from pgm.graph.reading import (
    parents_in,
    read_bidirected,
    read_description,
    read_sketch,
    read_structure,
)
from pgm.graph.separation import open_path
from pgm.graph.separators import Separators
from pgm.graph.structure import Structure
from pgm.graph.text import quote, respellings, spell
from pgm.graph.variables import Name, Names, listed
from pgm.graph.verdict import Verdict
from pgm.memory import require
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
    "str | Iterable[Sequence[Name]] | pd.DataFrame | nx.DiGraph[Any] | DAG | Directed | Description"
)
"""A graph, in any form that `DAG` takes."""


class DAG(CausalGraph, ExplorableGraph):
    """A directed acyclic graph, which may have hidden variables and bidirected arcs.

    It never changes, and equals any other with the same variables and arcs, and the same hidden.

    Parameters
    ----------
    graph
        Text (ours, dagitty's or bnlearn's), (parent, child) pairs, a table of those, a
        `networkx.DiGraph`, another `DAG` or a directed model.
    variables
        Variables to declare first, which need have no arcs.
    hidden
        Variables that are never observed, beside any that `graph` marks so.
    bidirected
        Pairs that have a hidden common cause, beside any in `graph`.
    exposures, outcomes, adjusted, selected
        The variables that have each part in a study, in place of those that `graph` marks.
    positions, labels
        Where to draw variables, as (x, y) with y upward, and what to call them there, in place of
        what `graph` has.

    Examples
    --------
    >>> dag = DAG("Burglary -> Alarm <- Earthquake; Alarm -> JohnCalls")
    >>> dag.check("Burglary ⊥ Earthquake | JohnCalls")
    Not independent: Burglary -> Alarm <- Earthquake is open.
      Alarm is a collider, opened by its observed descendant JohnCalls.
    """

    def __init__(
        self,
        graph: GraphLike = (),
        variables: Names = (),
        *,
        hidden: Names = (),
        bidirected: Iterable[Sequence[Name]] = (),
        exposures: Names | None = None,
        outcomes: Names | None = None,
        adjusted: Names | None = None,
        selected: Names | None = None,
        positions: Mapping[Any, Sequence[float]] | None = None,
        labels: Mapping[Any, str] | None = None,
    ) -> None:
        written = read_description(graph)
        written.bidirected += read_bidirected(bidirected)
        names, parents = read_structure(parents_in(written, variables))
        unseen = names.select(written.marks.get("hidden", [])) + names.select(
            listed(hidden, "hidden")
        )
        structure = Structure(names, parents, map(names.select, written.bidirected), unseen)
        roles = {}
        for role, given in zip(ROLES, (exposures, outcomes, adjusted, selected), strict=True):
            marked = written.marks.get(role, []) if given is None else listed(given, role)
            roles[role] = tuple(sorted(set(names.select(marked))))
        places = written.positions if positions is None else positions
        sketch = read_sketch(names, places, written.labels if labels is None else labels)
        vars(self).update(_structure=structure, _roles=roles, _sketch=sketch)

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
        return cls._of(Structure(*read_structure(parents)))

    @classmethod
    def _of(cls, structure: Structure) -> Self:
        dag = cls.__new__(cls)
        vars(dag)["_structure"] = structure
        return dag

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A DAG never changes. Build another, as in DAG([*dag.edges, arc]).")

    def __reduce__(self) -> tuple[Any, ...]:
        written = self._description()
        drawn = {"positions": written.positions, "labels": written.labels}
        marks = {"bidirected": written.bidirected, **written.marks, **drawn}
        state = {key: held for key, held in marks.items() if held}
        return type(self).from_parents, (self._parents_by_name(),), state or None

    def __setstate__(self, marks: dict[str, Any]) -> None:
        DAG.__init__(self, self, **marks)

    def __eq__(self, other: object) -> bool:
        return self._value == other._value if isinstance(other, DAG) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value)

    def __str__(self) -> str:
        """Return the graph as text that `DAG` reads."""
        if self._is_marked():
            return f"dag {{ {'; '.join(dagitty_statements(self._description()))} }}"
        return "; ".join(self._statements())

    def __repr__(self) -> str:
        statements = list(islice(self._statements(), _MOST_PRINTED + 1))
        if len(statements) > _MOST_PRINTED:
            sizes = f"{len(self.variables):,} variables and {len(self.edges):,} arcs"
            return f"<DAG of {sizes}: {'; '.join(statements[:5])}; …>"
        if all(isinstance(name, str) for name in self.variables):
            return f"DAG({str(self)!r})"
        _, _, marks = self.__reduce__()
        text = f"DAG.from_parents({self._parents_by_name()})"
        return f"DAG({text}, **{marks})" if marks else text

    def markov_blanket(self, variable: Names) -> tuple[Name, ...]:
        """Find the variables given which one is independent of all the rest.

        Parameters
        ----------
        variable
            A variable, or several.

        Returns
        -------
        tuple of names
            The parents, children and children's other parents. What is hidden among them gives way
            to the observed variables beyond it.

        Examples
        --------
        >>> DAG("A -> B <- C <- D").markov_blanket("A")
        ('B', 'C')
        """
        graph = self._structure
        return graph.named(markov_blanket(graph, set(graph.names.select(variable))))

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

    @overload
    def independencies(self, pairwise: Literal[False] = False) -> list[Claim]: ...
    @overload
    def independencies(self, pairwise: Literal[True]) -> Iterator[Claim]: ...
    def independencies(self, pairwise: bool = False) -> list[Claim] | Iterator[Claim]:
        """List independences among the observed variables, which data could refute.

        Parameters
        ----------
        pairwise
            Give, lazily, a claim for each minimal separator of each pair, as dagitty does.

        Returns
        -------
        list or iterator of Claim
            Text, with `x`, `y` and `given`. By default, that each variable is independent of its
            non-descendants given its parents, or given others where it has a hidden cause.

        Examples
        --------
        >>> DAG("A -> C <- B; C -> D").independencies()
        ['A ⊥ B', 'D ⊥ A, B | C']
        """
        if pairwise:
            return pairwise_claims(self._structure)
        count = len(self.variables)
        advice = "Ask about the variables that matter, with check or markov_blanket."
        require(20.0 * count**2, f"Listing the independences of {count:,} variables", advice)
        claims: dict[object, Claim] = {}
        for claim in local_claims(self._structure):
            claims.setdefault((frozenset([claim.x, claim.y]), frozenset(claim.given)), claim)
        return list(claims.values())

    def separator(self, x: Names, y: Names, hidden: Names | None = ()) -> tuple[Name, ...] | None:
        """Find variables that make two sets independent, of which none can be spared.

        Parameters
        ----------
        x, y
            A variable, or several.
        hidden
            Variables that cannot be observed, beside the graph's own.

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
        found = Separators(graph, xs, ys, graph.observed & ~graph.flags(barred)).minimal()
        return None if found is None else graph.named(sorted(found))

    def equivalent(self, other: GraphLike) -> bool:
        """Decide whether another graph implies the same independences.

        Parameters
        ----------
        other
            A graph, in any form that `DAG` takes.

        Returns
        -------
        bool
            Whether both have the same observed variables, and separate them alike.

        Examples
        --------
        >>> DAG("A -> B -> C").equivalent("A <- B -> C")
        True
        """
        return equivalent(self, as_dag(other))

    def equivalence_class(self) -> EquivalenceClass:
        """Find the arcs whose direction the independences settle, and those that could turn round.

        Returns
        -------
        EquivalenceClass
            With `directed` and `undirected` pairs, hidden variables included. It draws.

        Examples
        --------
        >>> DAG("A -> B -> C <- D").equivalence_class().undirected
        [('A', 'B')]
        """
        return EquivalenceClass(self)

    def to_dagitty(self) -> str:
        """Write the graph, with its marks and positions, for dagitty's editor or R package.

        Returns
        -------
        str
            The text, which `DAG` also reads.

        Examples
        --------
        >>> print(DAG("A -> B", hidden="A").to_dagitty())
        dag {
        A [latent]
        B
        A -> B
        }
        """
        return "\n".join(["dag {", *dagitty_statements(self._description()), "}"])

    def to_bnlearn(self) -> str:
        """Write a graph that has nothing hidden as a model string of bnlearn's.

        Returns
        -------
        str
            The text, which `DAG` also reads.

        Examples
        --------
        >>> DAG("A -> C <- B").to_bnlearn()
        '[A][C|A:B][B]'
        """
        return write_bnlearn(self._description())

    def _verdict(self, x: Name, y: Name, given: tuple[Name, ...]) -> Verdict:
        return Verdict(self, Claim((x,), (y,), given))

    def _scene(self, options: Options) -> Scene:
        return dag_scene(self, options)

    @cached_property
    def _value(self) -> tuple[frozenset[object], ...]:
        parts = (self.variables, self.edges, self.hidden, map(frozenset, self.bidirected))
        return tuple(map(frozenset, parts))

    def _is_marked(self) -> bool:
        return bool(self._structure.hidden or self._sketch or any(self._roles.values()))

    def _description(self) -> Description:
        marks = {role: list(getattr(self, role)) for role in ("hidden", *ROLES)}
        drawn = dict(self.positions), dict(self.labels)
        return Description(list(self.variables), self.edges, self.bidirected, marks, *drawn)

    def _statements(self) -> Iterator[str]:
        graph = self._structure
        alike = respellings(self.variables)
        spelt = [quote(name) if name in alike else spell(name) for name in self.variables]
        for child, parents in zip(spelt, graph.parents, strict=True):
            yield from (f"{spelt[parent]} -> {child}" for parent in parents)
        yield from (f"{spelt[first]} <-> {spelt[second]}" for first, second in graph.bidirected)
        joined = set(chain(*graph.bidirected, *graph.parents))
        roots = (node for node, parents in enumerate(graph.parents) if not parents)
        yield from (spelt[node] for node in roots if node not in joined)


def as_dag(graph: GraphLike) -> DAG:
    """Return the `DAG` of a model, or of anything else that `DAG` takes."""
    dag = getattr(graph, "dag", graph)
    return dag if isinstance(dag, DAG) else DAG(graph)
