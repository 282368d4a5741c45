"""The structure of a dynamic network: which node serves each variable at each step."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, overload

import pandas as pd

from pgm.checks import as_list
from pgm.data.states import States
from pgm.errors import EvidenceError, ModelError, count_of
from pgm.factors.factor_graph import FactorGraph
from pgm.graph.claims import list_claims, parse_claim
from pgm.graph.dag import DAG
from pgm.graph.steps import at_lag, at_step, split_step
from pgm.graph.variables import Name, Names, Variables, listed
from pgm.graph.verdict import Verdict
from pgm.memory import require
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.network import Network, node_list
from pgm.networks.overloads import Template
from pgm.networks.roles import LAGGED, Link, Role, Roles
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.traversal import breadth_first
from pgm.views.static import roles_of

_RELATIVE = re.compile(r"(.+)\[\s*t\b.*\]", re.DOTALL)
_BYTES_PER_NODE = 1500


class Timeline(Network):
    """Static, initial and repeating nodes.

    In `nodes`, the first are one for each variable (static ones, then repeating ones), and the
    initial nodes follow under names like `Rain[0]`. `_roles` has an entry for each.
    """

    _settings: tuple[str, ...] = ("static",)  # type: ignore[misc]

    static: tuple[Name, ...]
    """The variables outside time."""
    _roles: tuple[Role, ...]

    def __init__(
        self, initial: Iterable[Node], transition: Iterable[Node], static: Iterable[Node] = ()
    ) -> None:
        timeless = node_list(static)
        repeating = node_list(transition)
        for node in timeless + repeating:
            if split_step(node.name) or LAGGED.fullmatch(str(node.name)):
                raise ModelError(
                    f"Name the node {node.name!r} without a step. Only its parents, and initial "
                    "nodes after the first step, have one."
                )
        self.static = tuple(node.name for node in timeless)
        super().__init__(timeless + repeating + with_steps(initial))

    def _assemble(self, nodes: Sequence[Node]) -> None:
        self.static = tuple(self.static)
        self._places = Variables(node.name for node in nodes)
        self._names = Variables(name for name in self._places if not split_step(name))
        if len(self._names) == len(self.static):
            raise ModelError("A dynamic network needs at least one node in transition=.")
        roles = Roles(nodes, self._names, len(self.static))
        self._roles = roles.each
        self._initial = roles.initial
        nodes = roles.with_shared_states(nodes)
        self.nodes = tuple(
            node._joined_to([nodes[link.variable] for link in role.links])
            for node, role in zip(nodes, self._roles, strict=True)
        )
        self._unrolled_dag(self._warmup + 1)  # Refuses a cycle within any step.

    def _is_static(self, variable: int) -> bool:
        """Return whether the variable at this position is outside time."""
        return variable < len(self.static)

    @cached_property
    def _domains(self) -> tuple[States | None, ...]:
        """The states of each variable, or None where its values are numbers."""
        return tuple(node._domain for node in self.nodes[: len(self._names)])

    @property
    def order(self) -> int:
        """The most steps that any node looks back."""
        return max([0, *(link.lag for role in self._roles for link in role.links)])

    @property
    def _warmup(self) -> int:
        """The first step from which every variable uses its repeating node."""
        return max((step + 1 for _, step in self._initial), default=0)

    def _place_at(self, variable: int, step: int) -> int:
        """Return where in `nodes` the node that serves `variable` at `step` is."""
        return self._initial.get((variable, step), variable)

    @cached_property
    def _factor_graph(self) -> FactorGraph:
        """The model as arrays."""
        scopes = []
        lags = []
        for node, role in zip(self.nodes, self._roles, strict=True):
            if not node._is_chance:
                raise ModelError(
                    f"{node.name} is a {type(node).__name__} node, so the steps have no "
                    "distribution yet. Use unroll(steps), then solve() or follow(policy); or "
                    "pgm.MDP(network, discount), if one decision sees the whole state."
                )
            switches = role.links[: len(node._discrete_parents)]
            family = [*switches, Link(role.variable, 0)] if node._domain else switches
            scopes.append(tuple([link.variable for link in family]))
            lags.append(tuple([link.lag for link in family]))
        variables = range(len(self._names))
        steps = range(max(self._warmup, 1) + 1)
        return FactorGraph(
            sizes=[len(domain) if domain else 1 for domain in self._domains],
            scopes=scopes,
            tables=[node.values if isinstance(node, CPT) else None for node in self.nodes],
            lags=lags,
            phases=[[self._place_at(variable, step) for variable in variables] for step in steps],
            static=len(self.static),
            numeric_parents={
                place: role.links[len(node._discrete_parents) :]
                for place, (node, role) in enumerate(zip(self.nodes, self._roles, strict=True))
                if node._inputs
            },
            gaussian=[
                node._linear if isinstance(node, Gaussian) and node._is_normal else None
                for node in self.nodes
            ].__getitem__,
        )

    def _place(self, name: Name) -> int:
        if (place := self._places.find(name)) is not None:
            return place
        if stepped := split_step(name):
            return self._place_at(self._names.position(stepped[0]), stepped[1])
        return self._names.position(name)

    def _variable_of(self, name: Name) -> Name:
        if self._names.find(name) is None:
            name = str(name).rpartition("[")[0] or name
        return self.variables[self._names.position(name)]

    def _name_of(self, link: Link) -> Name:
        """Return the name that a repeating node has for a parent, such as `Rain[t-1]`."""
        name = self.variables[link.variable]
        return name if self._is_static(link.variable) else at_lag(name, link.lag)

    def _name_at(self, variable: int, step: int) -> Name:
        """Return the name that `variable` has at `step` of the unrolled network."""
        name = self.variables[variable]
        return name if self._is_static(variable) else at_step(name, step)

    def _needed_next(self, step: int) -> list[int]:
        """Return the variables of the next step that the utilities of `step` depend on."""

        def parents(variable: int, step: int, lag: int) -> list[int]:
            links = self._roles[self._place_at(variable, step)].links
            return [of for of, back in links if back == lag and not self._is_static(of)]

        variables = range(len(self._names))
        within = [parents(variable, step + 1, lag=0) for variable in variables]
        seen = [of for variable in variables for of in parents(variable, step, lag=-1)]
        return sorted(breadth_first(within, seen))

    def _families(self, steps: int) -> Iterable[tuple[int, int, Name, list[Name]]]:
        """Yield the step, place in `nodes`, name and parents of each node when unrolled."""
        steps = count_of("steps", steps, least=1)
        require(_BYTES_PER_NODE * steps * len(self._names), f"Unrolling {steps:,} steps", "")
        repeating = range(len(self.static), len(self._names))
        served = [range(len(self._names)), *[repeating] * (steps - 1), self._needed_next(steps - 1)]
        for step, variables in enumerate(served):
            for variable in variables:
                place = self._place_at(variable, step)
                parents = [self._name_at(of, step - lag) for of, lag in self._roles[place].links]
                yield step, place, self._name_at(variable, step), parents

    def _unrolled_nodes(self, steps: int) -> list[Node]:
        """Return the static nodes, then those of steps 0 to `steps` - 1, named like `Rain[0]`."""
        families = self._families(steps)
        return [self.nodes[place]._renamed(name, parents) for _, place, name, parents in families]

    @overload
    def unroll(self: Template, steps: int, memory: bool = True) -> BayesNet: ...
    @overload
    def unroll(self, steps: int, memory: bool = True) -> BayesNet | DecisionNetwork: ...
    def unroll(self, steps: int, memory: bool = True) -> BayesNet | DecisionNetwork:
        """Return the ordinary network of the first steps, with names like `Rain[0]`.

        Parameters
        ----------
        steps
            How many, from step 0.
        memory
            Whether each decision knows all that earlier ones saw and did.

        Returns
        -------
        BayesNet or DecisionNetwork
            The second if there are decisions or utilities.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.unroll(2).variables
        ('Rain[0]', 'Umbrella[0]', 'Rain[1]', 'Umbrella[1]')
        """
        nodes = self._unrolled_nodes(steps)
        if all(node._is_chance for node in nodes):
            return BayesNet(nodes)
        return DecisionNetwork(nodes, memory)

    def _unrolled_dag(self, steps: int) -> DAG:
        """Return the graph of `unroll(steps)`."""
        return DAG.from_parents({name: parents for _, _, name, parents in self._families(steps)})

    @property
    def dag(self) -> DAG:
        """The graph of one repeating step, in which earlier parents are named like `Rain[t-1]`."""
        return self._template

    @cached_property
    def _template(self) -> DAG:
        shown = [Link(variable, 0) for variable in range(len(self._names))]
        shown += [Link(variable, -1) for variable in self._needed_next(self._warmup)]
        families = {
            self._name_of(link): [
                self._name_of(Link(of, link.lag + back))
                for of, back in self._roles[link.variable].links
            ]
            for link in shown
        }
        earlier: dict[Name, list[Name]] = {
            parent: [] for parents in families.values() for parent in parents
        }
        return DAG.from_parents({name: [] for name in earlier if name not in families} | families)

    def _dag_reaching(self, names: Iterable[Any]) -> DAG:
        """Return the graph up to the last step in `names`. Later steps open no path."""
        last = 0
        for name in names:
            if stepped := split_step(name):
                self._names.position(stepped[0])
                last = max(last, stepped[1])
            elif self._names.find(name) is None and (relative := _RELATIVE.fullmatch(str(name))):
                raise EvidenceError(
                    f"Give the step in {name} as a number, as in {at_step(relative[1], 2)}."
                )
            elif not self._is_static(self._names.position(name)):
                raise EvidenceError(f"Say which step of {name} is meant, as in {at_step(name, 2)}.")
        return self._unrolled_dag(last + 1)

    def d_separated(self, x: Names, y: Names, given: Names | None = ()) -> bool:
        """Return whether `x` is independent of `y`, all named with steps as in "X[2]".

        Parameters
        ----------
        x, y, given
            One variable or several.

        Returns
        -------
        bool
            True if every path between them is blocked.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.d_separated("Rain[0]", "Rain[2]", given="Rain[1]")
        True
        """
        sets = [as_list(listed(x, "x")), as_list(listed(y, "y")), as_list(listed(given, "given"))]
        return self._dag_reaching(name for each in sets for name in each).d_separated(*sets)

    def check(self, claim: str) -> Verdict:
        """Return the verdict on a claim such as "X[1] ⊥ X[3], X[4] | X[2]", with its reason.

        Parameters
        ----------
        claim
            Every variable but a static one is named with its step.

        Returns
        -------
        Verdict
            Truthy if the claim holds.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.check("Umbrella[0] ⊥ Umbrella[1]").holds
        False
        """
        return Verdict(self._dag_reaching(parse_claim(claim).names), claim, roles_of(self.nodes))

    def check_all(self, claims: Iterable[str]) -> pd.DataFrame:
        """Return a row for each claim, with `claim`, `holds` and `reason`.

        Parameters
        ----------
        claims
            Each as for `check`.

        Returns
        -------
        DataFrame
            In the order given.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.check_all(["Rain[0] ⊥ Rain[2] | Rain[1]"])["holds"].tolist()
        [True]
        """
        claims = list_claims(claims)
        names = [name for claim in claims for name in parse_claim(claim).names]
        return self._dag_reaching(names).check_all(claims)


def with_steps(given: Node | Iterable[Node]) -> list[Node]:
    """Return the nodes of `initial=`, in which a name with no step is for step 0."""
    return [
        node if split_step(node.name) else node._renamed(at_step(node.name, 0), node.parents)
        for node in node_list(given)
    ]
