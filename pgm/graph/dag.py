"""The directed acyclic graph, and the questions that it answers about independence."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

from pgm.drawing.drawable import Drawable
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError, listing
from pgm.graph.arcs import flood, parents_first, reverse
from pgm.graph.claims import Claim, list_claims
from pgm.graph.reading import parent_positions, read_parents
from pgm.graph.separation import AncestorBits, PathSearch
from pgm.graph.separators import minimal_adjustment, minimal_separator
from pgm.graph.text import spell, write_path
from pgm.graph.variables import Name, Variables, as_name
from pgm.graph.verdict import Verdict
from pgm.memory import require
from pgm.views.graph import dag_scene

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

_MOST_PRINTED = 60
_SEVERAL = frozenset([list, tuple, set, frozenset, dict])


class DAG(Drawable):
    """A directed acyclic graph. It never changes, and equals any with the same variables and arcs.

    Parameters
    ----------
    graph
        Text, a list of (parent, child) pairs, a `networkx.DiGraph` or a directed model.
    variables
        Variables to declare first, which need have no arcs.

    Examples
    --------
    >>> dag = DAG("Burglary -> Alarm <- Earthquake; Alarm -> JohnCalls")
    >>> dag.d_separated("Burglary", "Earthquake")
    True
    >>> dag.check("Burglary ⊥ Earthquake | JohnCalls")
    Not independent: Burglary -> Alarm <- Earthquake is open.
      Alarm is a collider, opened by its observed descendant JohnCalls.
    """

    variables: tuple[Name, ...]
    names: Variables
    parent_positions: tuple[tuple[int, ...], ...]
    topological: tuple[int, ...]
    """The positions of the variables, each after those of its parents."""

    def __init__(self, graph: Any = (), variables: Any = ()) -> None:
        self._build(read_parents(graph, variables))

    @classmethod
    def from_parents(cls, parents: Mapping[Name, Any]) -> "DAG":
        """Return the graph in which each key has the listed parents. Both keep their order."""
        dag = cls.__new__(cls)
        dag._build(parents)
        return dag

    @classmethod
    def from_positions(cls, names: Variables, positions: tuple[tuple[int, ...], ...]) -> "DAG":
        """Return the graph in which each variable has the distinct parents at `positions`."""
        dag = cls.__new__(cls)
        dag._link(names, positions)
        return dag

    def _build(self, parents: Mapping[Name, Any]) -> None:
        names = Variables(map(as_name, parents))
        self._link(names, parent_positions(names, parents))

    def _link(self, names: Variables, positions: tuple[tuple[int, ...], ...]) -> None:
        order, cycle = parents_first(positions)
        if cycle:
            shown = write_path([names.names[node] for node in cycle])
            raise ModelError(f"The graph has a cycle: {shown}. Remove one of its arcs.")
        vars(self).update(
            variables=names.names, names=names, parent_positions=positions, topological=tuple(order)
        )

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
            arcs = sum(map(len, self.parent_positions))
            sizes = f"{len(self.variables):,} variables and {arcs:,} arcs"
            return f"<DAG of {sizes}: {'; '.join(statements[:5])}; …>"
        if all(isinstance(name, str) for name in self.variables):
            return f"DAG({str(self)!r})"
        return f"DAG.from_parents({self._parents_by_name()})"

    @property
    def edges(self) -> list[tuple[Name, Name]]:
        """The arcs, as (parent, child)."""
        links = zip(self.variables, self.parent_positions, strict=True)
        return [(self.variables[parent], child) for child, parents in links for parent in parents]

    @cached_property
    def child_positions(self) -> tuple[tuple[int, ...], ...]:
        """For each variable, the positions of its children."""
        return tuple(map(tuple, reverse(self.parent_positions)))

    @cached_property
    def graph(self) -> "nx.DiGraph[Name]":
        """The same graph as a frozen `networkx.DiGraph`."""
        import networkx as nx

        graph: nx.DiGraph[Name] = nx.DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from(self.edges)
        nx.freeze(graph)
        return graph

    def named(self, positions: Iterable[int]) -> tuple[Name, ...]:
        """Return the variables at `positions`."""
        return tuple([self.variables[position] for position in positions])

    def parents(self, variable: Name) -> tuple[Name, ...]:
        """Return the parents of `variable`, in declared order."""
        return self.named(self.parent_positions[self.names.position(variable)])

    def children(self, variable: Name) -> tuple[Name, ...]:
        """Return the children of `variable`, in declared order."""
        return self.named(self.child_positions[self.names.position(variable)])

    def ancestors(self, variable: Name) -> tuple[Name, ...]:
        """Return the variables from which a directed path leads to `variable`."""
        node = self.names.position(variable)
        return self.named(sorted(flood(self.parent_positions, [node]).keys() - {node}))

    def descendants(self, variable: Name) -> tuple[Name, ...]:
        """Return the variables to which a directed path leads from `variable`."""
        node = self.names.position(variable)
        return self.named(sorted(flood(self.child_positions, [node]).keys() - {node}))

    def markov_blanket(self, variable: Any) -> tuple[Name, ...]:
        """Return the parents, children and children's other parents of a variable, or of several.

        Given these, it is independent of all the rest.
        """
        nodes = set(self.names.select(variable))
        families = nodes.union(*(self.child_positions[node] for node in nodes))
        members = families.union(*(self.parent_positions[child] for child in families))
        return self.named(sorted(members - nodes))

    def d_separated(self, x: Any, y: Any, given: Any = ()) -> bool:
        """Return whether `given` blocks every path between `x` and `y`.

        Each is a variable or several, and none may be in two of them.
        """
        if (bits := self._bits) is not None:
            answer = bits.separated(
                x if type(x) in _SEVERAL else (x,),
                y if type(y) in _SEVERAL else (y,),
                given if type(given) in _SEVERAL else () if given is None else (given,),
            )
            if answer is not None:
                return answer
        return not len(self.paths.open_path(*self.disjoint(x=x, y=y, given=given)))

    def check(self, claim: str | Claim) -> Verdict:
        """Return whether a claim such as "A ⊥ B, C | D" follows from the graph, and why."""
        return Verdict(self, claim)

    def check_all(self, claims: str | Iterable[str | Claim]) -> "pd.DataFrame":
        """Return a table of each `claim`, whether it `holds`, and the `reason`.

        A single string holds a claim on each line.
        """
        import pandas as pd

        rows = []
        for claim in list_claims(claims):
            verdict = self.check(claim)
            rows.append((str(claim), verdict.holds, str(verdict)))
        return pd.DataFrame(rows, columns=["claim", "holds", "reason"]).astype({"holds": bool})

    def independencies(self) -> list[str]:
        """Return claims from which every other independence in the graph follows.

        They say that each variable is independent of its non-descendants, given its parents.

        >>> DAG("A -> C <- B; C -> D").independencies()
        ['A ⊥ B', 'D ⊥ A, B | C']
        """
        count = len(self.variables)
        advice = "Ask about the variables that matter, with check or markov_blanket."
        require(10.0 * count**2, f"Listing the independences of {count:,} variables", advice)
        claims: dict[tuple[frozenset[tuple[Name, ...]], frozenset[int]], str] = {}
        for node, parents in enumerate(self.parent_positions):
            related = {*parents, *flood(self.child_positions, [node])}
            x, y = self.named([node]), self.named(v for v in range(count) if v not in related)
            if y:
                claim = str(Claim(x, y, self.named(parents)))
                claims.setdefault((frozenset([x, y]), frozenset(parents)), claim)
        return list(claims.values())

    def separator(self, x: Any, y: Any, hidden: Any = ()) -> tuple[Name, ...] | None:
        """Return variables that separate `x` from `y`, of which none can be spared or is `hidden`.

        The answer is empty if they are independent already, and None if nothing separates them.
        """
        xs, ys, barred = self.disjoint(x=x, y=y, hidden=hidden)
        found = minimal_separator(self.parent_positions, self.child_positions, xs, ys, set(barred))
        return None if found is None else self.named(found)

    def adjustment_set(
        self, treatment: Any, outcome: Any, hidden: Any = ()
    ) -> tuple[Name, ...] | None:
        """Return a minimal Z with P(outcome | do(treatment)) = Σ P(outcome | treatment, Z) P(Z).

        Z has nothing `hidden`. It is empty if nothing confounds the two, and None if no set works.

        >>> DAG("Age -> Drug -> Recovery <- Age").adjustment_set("Drug", "Recovery")
        ('Age',)
        """
        sets = self.disjoint(treatment=treatment, outcome=outcome, hidden=hidden)
        found = minimal_adjustment(self.parent_positions, self.child_positions, *sets)
        return None if found is None else self.named(found)

    def equivalent(self, other: Any) -> bool:
        """Return whether `other`, in any form that `DAG` takes, implies the same independences.

        It does if it has the same variables, adjacent pairs and colliders of unjoined parents.
        """
        other = as_dag(other)
        same = self._value[0] == other._value[0]
        return same and self._turns_into(other) and other._turns_into(self)

    def _scene(self, options: Options) -> Scene:
        return dag_scene(self, options)

    def disjoint(self, **sets: Any) -> list[list[int]]:
        """Return the positions in each set of variables, or raise if two sets share one."""
        found = [self._select(names) for names in sets.values()]
        if len(set().union(*found)) == sum(map(len, found)):
            return found
        for (first, some), (second, others) in combinations(zip(sets, found, strict=True), 2):
            if shared := self.named(sorted(set(some).intersection(others))):
                raise ModelError(
                    f"{listing(shared)} cannot be in two sets at once, here {first} and {second}. "
                    "Remove it from one of them."
                )
        return [list(dict.fromkeys(nodes)) for nodes in found]

    def _select(self, names: Any) -> list[int]:
        positions = self.names.positions
        try:
            return [positions[v] for v in names] if type(names) is list else [positions[names]]
        except (KeyError, TypeError):
            return self.names.select(() if names is None else names)

    @cached_property
    def paths(self) -> PathSearch:
        """The search for open paths, over positions."""
        return PathSearch(self.parent_positions, self.child_positions)

    @cached_property
    def _bits(self) -> AncestorBits | None:
        if len(self.variables) > AncestorBits.MOST_NODES:
            return None
        parents = self._parents_by_name()
        return AncestorBits({name: parents[name] for name in self.named(self.topological)})

    @cached_property
    def _value(self) -> tuple[frozenset[Name], frozenset[tuple[Name, Name]]]:
        return frozenset(self.variables), frozenset(self.edges)

    def _turns_into(self, other: "DAG") -> bool:
        """Return whether each arc that `other` lacks is reversed there, and in no collider here."""
        mine, theirs = self._value[1], other._value[1]
        return all(
            (child, parent) in theirs
            and all(
                each == parent or (each, parent) in mine or (parent, each) in mine
                for each in self.parents(child)
            )
            for parent, child in mine - theirs
        )

    def _parents_by_name(self) -> dict[Name, tuple[Name, ...]]:
        return dict(zip(self.variables, map(self.named, self.parent_positions), strict=True))

    def _statements(self) -> Iterator[str]:
        spelt = list(map(spell, self.variables))
        for child, parents in zip(spelt, self.parent_positions, strict=True):
            yield from (f"{spelt[parent]} -> {child}" for parent in parents)
        links = zip(spelt, self.parent_positions, self.child_positions, strict=True)
        yield from (name for name, parents, children in links if not (parents or children))


def as_dag(graph: Any) -> DAG:
    """Return the `DAG` of a model, or of anything else that `DAG` takes."""
    graph = getattr(graph, "dag", graph)
    return graph if isinstance(graph, DAG) else DAG(graph)
