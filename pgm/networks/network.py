"""What all directed models share: nodes bound to one another, a graph, and value semantics."""

from __future__ import annotations

from abc import ABC
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from pgm.arrays import dense
from pgm.checks import as_list
from pgm.data.evidence import log_likelihood_of
from pgm.data.factor import Factor, labelled
from pgm.data.states import States, is_missing
from pgm.drawing.sketch import Sketch
from pgm.drawing.text import count
from pgm.errors import ModelError
from pgm.factors.table import TableFactor
from pgm.frozen import Frozen, building
from pgm.graph.dag import DAG
from pgm.graph.variables import Name, Names, Variables
from pgm.networks.density import density_of
from pgm.networks.findings import findings
from pgm.nodes.chance import ChanceNode
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.training import Training
from pgm.views.protocols import Finding
from pgm.views.widget.explorable import Explorable

if TYPE_CHECKING:
    import networkx as nx

    from pgm.graph.verdict import Verdict

_NODES_SHOWN = 20


class Network(Frozen, Explorable, ABC):
    """Nodes, checked against one another when built and never changed.

    Subclasses refuse shapes that they cannot serve in `_check`, and list the attributes that
    their copies, pickles and comparisons must carry in `_settings`.
    """

    _settings: ClassVar[tuple[str, ...]] = ()

    nodes: tuple[Node, ...]
    """The nodes in declared order, each bound to its parents' states."""
    _names: Variables
    training: Training | None = None
    """How the model was fitted, if it was."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._build(node_list(nodes))

    @building
    def _build(self, nodes: Sequence[Node]) -> None:
        self._assemble(nodes)
        self._check()

    def _assemble(self, nodes: Sequence[Node]) -> None:
        if not nodes:
            raise ModelError("A network needs at least one node.")
        self._names = Variables([node.name for node in nodes])
        self._dag = DAG.from_parents({node.name: node.parents for node in nodes})
        self.nodes = tuple(
            [
                node._joined_to([nodes[parent] for parent in parents])
                for node, parents in zip(nodes, self._dag._structure.parents, strict=True)
            ]
        )

    def _check(self) -> None:
        """Raise `ModelError` if the nodes do not make a model of this kind."""

    @classmethod
    def _restore(
        cls,
        nodes: Sequence[Node],
        settings: dict[str, Any],
        training: Training | None = None,
        sketch: Sketch | None = None,
    ) -> Self:
        """Return the model of this kind that has these `nodes` and `settings`."""
        model = object.__new__(cls)
        model.__dict__.update({key: settings[key] for key in cls._settings}, training=training)
        model._build(nodes)
        return model._sketched(sketch) if sketch else model

    def _sketched(self, sketch: Sketch) -> Self:
        """Give a model that is still being built the positions and labels of its variables."""
        vars(self)["_sketch"] = sketch.renamed({name: name for name in self.variables})
        if graph := vars(self).get("_dag"):
            vars(graph)["_sketch"] = self._sketch
        return self

    @property
    def _setting_values(self) -> dict[str, Any]:
        """What a model of this kind holds beside its nodes."""
        return {key: getattr(self, key) for key in self._settings}

    @property
    def variables(self) -> tuple[Name, ...]:
        """The names of the variables, in declared order."""
        return self._names.names

    @cached_property
    def hidden(self) -> tuple[Name, ...]:
        """The variables whose tables, or whose children's, were fitted without ever seeing them."""
        nodes = zip(self.variables, self.nodes, strict=False)
        return tuple(name for name, node in nodes if node._is_hidden)

    def accept_tables(self) -> Self:
        """Take the fitted tables as true, so that every `do=` is answered, identified or not.

        Returns
        -------
        Network
            The same model, with nothing `hidden`.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().accept_tables().hidden
        ()
        """
        return self._with_hidden(())

    def _with_hidden(self, variables: Iterable[Name]) -> Self:
        """Return the model in which just these variables are `hidden`, at every step."""
        hidden = {self.variables[at] for at in self._names.select(list(variables))}
        if hidden == set(self.hidden):
            return self
        nodes = [
            node._changed(_is_hidden=self._variable_of(node.name) in hidden) for node in self.nodes
        ]
        return self._restore(nodes, self._setting_values, self.training, self._sketch)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters of the chance nodes, an initial distribution's included."""
        return sum(node._n_parameters for node in self.nodes if isinstance(node, ChanceNode))

    def _place(self, name: Name) -> int:
        """Return where in `nodes` the node called `name` is."""
        return self._names.position(name)

    def _variable_of(self, name: Name) -> Name:
        """Return the variable that a node or a parent is of. Over time, a name may carry a step."""
        return name

    def _lookup(self, name: Name) -> Node:
        """Return the node of that variable: over time, the one that repeats."""
        return self.nodes[self._names.position(self._variable_of(name))]

    def node(self, variable: Name) -> Any:
        """Return the node of `variable`, with its parameters labelled."""
        return self.nodes[self._place(variable)]

    def states(self, variable: Name) -> tuple[Any, ...]:
        """Return the states of `variable`, in declared order."""
        return self.nodes[self._place(variable)].states

    def parents(self, variable: Name) -> tuple[Name, ...]:
        """Return the parents of `variable`, in declared order."""
        return self.nodes[self._place(variable)].parents

    def cpt(self, variable: Name) -> pd.DataFrame:
        """Return P(variable | parents): a row for each combination of parents, a column a state."""
        node = self.node(variable)
        if not isinstance(node, CPT):
            raise ModelError(
                f"{node.name} is a {type(node).__name__} node, which has no table of "
                f"probabilities. See node({node.name!r})."
            )
        return node.table

    def factor(self, variable: Name, value: object = None) -> Factor | Any:
        """Return the factor that `variable` adds to the joint distribution: P(variable | parents).

        Parameters
        ----------
        variable
            A chance variable.
        value
            Its observed value, which a numeric variable needs unless it is Gaussian.

        Returns
        -------
        Factor or Density
            Over the parents, and then `variable` unless it has a `value`. It is a `Density` if any
            of those is numeric.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> joint = sprinkler().factor("Cloudy") * sprinkler().factor("Rain")
        >>> joint.sum_out("Cloudy").to_series().to_dict()
        {True: 0.5, False: 0.5}
        """
        node = self.node(variable)
        if not node._is_chance:
            raise ModelError(f"{node.name} is not a chance variable, so it has no probabilities.")
        levels = next(iter(node.tables.values())).levels
        domains = list(map(States, node._discrete_parents, levels))
        if isinstance(node, CPT):
            domains.append(node._domain)
            table = dense(node.values).reshape(list(map(len, domains)))
            return Factor._from_array(domains, table).reduce({node.name: value})
        is_normal = isinstance(node, Gaussian) and node._is_normal
        if is_normal and (is_missing(value) or not node._is_leaf_like):
            parents: list[Any] = [self._lookup(v)._changed(name=v) for v in node._numeric_parents]
            return density_of(domains, [*parents, node]).reduce({node.name: value})
        if is_missing(value):
            raise ModelError(
                f"{node.name} has numbers and not states, so its factor is a table only once it "
                f"is observed: factor({node.name!r}, value)."
            )
        logs = log_likelihood_of(node, value).reshape(list(map(len, domains)))
        return labelled(TableFactor.from_logs(tuple(range(len(domains))), logs), domains)

    def replace(self, *nodes: Node) -> Self:
        """Return a new model in which `nodes` stand for those of the same names."""
        changed = list(self.nodes)
        for node in node_list(nodes):
            place = self._place(node.name)
            old = self.nodes[place]
            if changed[place] is not old:
                raise ModelError(f"replace was given two nodes for {node.name}.")
            if (
                isinstance(node, CPT)
                and not node._is_labelled
                and len(node._domain) == len(old._domain or ())
            ):
                node = node._over(old._domain or node._domain)
            changed[place] = node._renamed(old.name, node.parents)
        model = self._restore(changed, self._setting_values, sketch=self._sketch)
        return model._with_hidden(self.hidden)

    @property
    def dag(self) -> DAG:
        """The graph, for questions of independence."""
        return self._dag

    @property
    def graph(self) -> nx.DiGraph[Any]:
        """The graph, as a frozen networkx graph."""
        return self.dag.graph

    def d_separated(self, x: Names, y: Names, given: Names | None = ()) -> bool:
        """Return whether the graph makes `x` independent of `y`, once `given` are observed."""
        return self._dag.d_separated(x, y, given)

    def check(self, claim: str) -> Verdict:
        """Return the verdict on a claim such as "A ⊥ B | C", with its reason."""
        return self._dag.check(claim)

    def check_all(self, claims: Iterable[str]) -> pd.DataFrame:
        """Return a row for each claim, with `claim`, `holds` and `reason`."""
        return self._dag.check_all(claims)

    @cached_property
    def _observables(self) -> Sequence[Any]:
        """For each variable, its states, or its node if it has numbers."""
        return [node._domain or node for node in self.nodes[: len(self._names)]]

    def _findings(self, given: Any) -> dict[Name, Finding]:
        return findings(self._names, self._observables, given)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, (
            self.nodes,
            self._setting_values,
            self.training,
            self._sketch or None,
        )

    def __eq__(self, other: object) -> bool:
        """Return whether the kind, settings and nodes are the same, in any declared order."""
        return (
            isinstance(other, Network)
            and type(other) is type(self)
            and self._setting_values == other._setting_values
            and {node.name: node for node in self.nodes}
            == {node.name: node for node in other.nodes}
        )

    def __hash__(self) -> int:
        return hash(frozenset(self.variables))

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} of {count(len(self.variables), 'variable')}"]
        lines += [f"  {node._summary()}" for node in self.nodes[:_NODES_SHOWN]]
        if len(self.nodes) > _NODES_SHOWN:
            lines.append(f"  and {len(self.nodes) - _NODES_SHOWN:,} more")
        return "\n".join(lines)


def node_list(nodes: Any) -> list[Node]:
    """Return one node or several as a list, or raise `ModelError`."""
    listed = as_list(nodes)
    for node in listed:
        if not isinstance(node, Node):
            raise ModelError(
                f"A network is a list of nodes such as CPT(name, table, parents), not {node!r}. "
                "For a graph without tables, use pgm.DAG."
            )
    return listed
