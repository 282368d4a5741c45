"""A decision network under a fixed policy: its Bayes net, its worth and its possible worlds."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, row_numbers
from pgm.data.states import States
from pgm.data.table import assignment
from pgm.errors import ModelError, TooLargeError
from pgm.factors.factor_graph import Kind
from pgm.factors.protocol import Scope
from pgm.graph.dag import DAG
from pgm.inference.enumeration import possible_worlds
from pgm.inference.expected_utility import potential
from pgm.memory import require
from pgm.networks.bayes_net import BayesNet
from pgm.networks.deciding.diagram import Diagram
from pgm.networks.deciding.elimination import Elimination
from pgm.networks.deciding.policy import Rule
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Utility
from pgm.nodes.node import Node
from pgm.traversal import topological_sort

Term = tuple[Scope, Array]
"""A number for each combination of the states of a scope, the last fastest."""

_MOST_WORLDS = 10_000_000


class Followed:
    """The nodes of a diagram, with each decision replaced by the table of its rule."""

    def __init__(self, diagram: Diagram, rules: Mapping[int, Rule]) -> None:
        self._diagram = diagram
        self._rules = rules
        self._nodes: list[Node] = list(diagram.nodes)
        self._parents = list(diagram.parents)
        for at, rule in rules.items():
            actions, *seen = diagram.domains((at, *rule.seen))
            rows = rule.chances.reshape(-1, len(actions))
            self._nodes[at] = CPT._from_rows(actions, seen, rows, checked=True)
            self._parents[at] = rule.seen
        # Rules that each remember the other's action are refused as a cycle.
        DAG.from_parents({node.name: node.parents for node in self._nodes})

    @cached_property
    def net(self) -> BayesNet:
        """The Bayes net, which has no utilities."""
        return BayesNet([node for node in self._nodes if node._is_chance])

    def expected(self, terms: Sequence[Term] | None = None) -> float:
        """Return the expected total of `terms`, or of the utilities."""
        nodes = self._nodes
        parents = self._parents
        if terms is not None:
            # The utilities keep their places, but are worth nothing.
            nothing = Utility("nothing", 0)
            parents = [
                own if node._is_chance else () for node, own in zip(nodes, parents, strict=True)
            ]
            nodes = [node if node._is_chance else nothing for node in nodes]
            for scope, values in terms:
                nodes.append(Utility._from_rows("term", self._diagram.domains(scope), values))
                parents.append(scope)
        return Elimination(Diagram(nodes, parents), [], {}, memory=False).solve().utility

    def checked(self) -> "Followed":
        """Return itself, unless a gap in the policy or a forbidden action can come about."""
        diagram = self._diagram
        faults = []
        for at, rule in self._rules.items():
            if rule.absent.any():
                faults.append((at, "no action", (rule.seen, 1.0 * rule.absent)))
            faults += [
                (at, "an action that is not allowed", term) for term in forbidden(diagram, [at])
            ]
        if faults and self.expected([term for _, _, term in faults]) > 0:
            at, fault, (scope, flags) = next(f for f in faults if self.expected([f[2]]) > 0)
            where = ""
            if domains := diagram.domains(scope):
                names: list[Any] = [domain.name for domain in domains]
                chances = self.net.query(names).to_numpy()
                worst = np.unravel_index((chances * flags.ravel()).argmax(), flags.shape)
                states = [domain[int(state)] for domain, state in zip(domains, worst, strict=True)]
                where = f" ({assignment(names, states)})"
            raise ModelError(
                f"The policy gives {diagram.nodes[at].name} {fault} in a case that can come "
                f"about{where}."
            )
        return self

    def conditional(
        self, terms: Sequence[Term], given: Mapping[Any, Any], plans: Iterable[Mapping[Any, Any]]
    ) -> Floats:
        """Return the expectation of each of `terms` given evidence, a row for each of `plans`.

        Each becomes a node whose chances are its gains and its losses, scaled down, so that one
        pass of inference reads them all (Cooper, 1988).
        """
        meters = []
        scales = []
        for number, (scope, values) in enumerate(terms):
            scales.append(2.0 ** np.frexp(np.abs(values).max())[1])
            parts = potential(values.ravel() / scales[-1])
            rows = np.column_stack([*parts, 1 - parts.sum(axis=0)])
            domain = States(f"expectation of term {number}", range(3))
            meters.append(CPT._from_rows(domain, self._diagram.domains(scope), rows, checked=True))
        net = BayesNet([*self.net.nodes, *meters])
        found = []
        for plan in plans:
            marginals = net.marginals(given, do=plan).to_series().to_numpy()
            gains, losses, _ = marginals[len(marginals) - 3 * len(meters) :].reshape(-1, 3).T
            found.append((gains - losses) * scales)
        return np.array(found)

    def worlds(self) -> pd.DataFrame:
        """Return each combination of states that can occur, with its probability and utility."""
        diagram = Diagram(self._nodes, self._parents)
        shown = diagram.of_kind(Kind.DISCRETE)
        domains = diagram.domains(shown)
        if clash := {"probability", "utility"}.intersection(domain.name for domain in domains):
            raise ModelError(f"Rename the variable {min(clash)!r}: worlds has such a column.")
        order = [
            at for at in topological_sort(self._parents)[0] if isinstance(self._nodes[at], CPT)
        ]
        codes, probability = possible_worlds(diagram.graph, order, self._admit)
        utility = np.zeros(len(probability))
        for node, parents in zip(self._nodes, self._parents, strict=True):
            if isinstance(node, Utility):
                states = [(codes[parent], diagram.sizes[parent]) for parent in parents]
                utility += node._at(row_numbers(states, len(utility)))
        columns = {d.name: d.decode(codes[at]) for at, d in zip(shown, domains, strict=True)}
        return pd.DataFrame(columns | {"probability": probability, "utility": utility})

    def _admit(self, count: int) -> None:
        advice = "Use expected_utility(policy), or follow(policy).sample(n)."
        if count > _MOST_WORLDS:
            raise TooLargeError(f"There are over {_MOST_WORLDS:,} possible worlds. {advice}")
        size = count * (12 * len(self._nodes) + 64)
        require(size, f"Listing {count:,} or more possible worlds", advice)


def forbidden(diagram: Diagram, decisions: Iterable[int]) -> list[Term]:
    """Return, for each of `decisions` that has limits, 1 where it breaks them and else 0."""
    limits = [(diagram.graph.scopes[at], diagram.graph.tables[at]) for at in decisions]
    return [(scope, 1.0 - allowed) for scope, allowed in limits if allowed is not None]
