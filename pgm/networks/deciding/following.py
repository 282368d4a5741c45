"""A decision network under a fixed policy: its Bayes net, its worth and its possible worlds."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, is_sparse, row_numbers
from pgm.data.states import States
from pgm.data.table import assignment
from pgm.errors import ModelError, TooLargeError
from pgm.graph.dag import DAG
from pgm.kernels.elimination.expectation import Scope, stake_of
from pgm.memory import require
from pgm.networks.bayes_net import BayesNet
from pgm.networks.deciding.diagram import Diagram
from pgm.networks.deciding.policy import Rule
from pgm.networks.deciding.solver import Solver
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Utility
from pgm.nodes.node import Node

Worth = tuple[Scope, Array]
"""Numbers with an axis for each variable of a scope."""

_MOST_WORLDS = 10_000_000


class Followed:
    """The nodes of a diagram, with each decision replaced by the table of its rule."""

    def __init__(self, diagram: Diagram, rules: Mapping[int, Rule]) -> None:
        self._diagram, self._rules = diagram, rules
        self.nodes: list[Node] = list(diagram.nodes)
        for at, rule in rules.items():
            actions, *seen = diagram.domains((at, *rule.seen))
            rows = rule.chances.reshape(-1, len(actions))
            self.nodes[at] = CPT.from_rows(actions, seen, rows, checked=True)
        self._dag = DAG.from_parents({node.name: node.parents for node in self.nodes})

    @cached_property
    def net(self) -> BayesNet:
        """The Bayes net, which has no utilities."""
        return BayesNet([node for node in self.nodes if node.is_chance])

    def expected(self, worths: Iterable[Worth] | None = None) -> float:
        """Return the expected total of `worths`, or of the utilities."""
        diagram = Diagram(self.nodes, self._dag)
        if worths is not None:
            diagram.scopes, diagram.stakes = [], []
            for scope, values in worths:
                diagram.add_stake(scope, values)
        return Solver(diagram, {}, memory=False).solve().utility

    def checked(self) -> "Followed":
        """Return itself, unless a gap in the policy or a forbidden action can come about."""
        diagram, faults = self._diagram, []
        for at, rule in self._rules.items():
            if rule.absent.any():
                faults.append((at, "no action", (rule.seen, 1.0 * rule.absent)))
            if at in diagram.limits:
                faults.append((at, "an action that is not allowed", forbidden(diagram, at)))
        if faults and self.expected([worth for _, _, worth in faults]) > 0:
            at, fault, (scope, flags) = next(f for f in faults if self.expected([f[2]]) > 0)
            domains, where = diagram.domains(scope), ""
            if scope:
                chances = self.net.query([domain.name for domain in domains]).to_numpy()
                worst = np.unravel_index((chances * flags.ravel()).argmax(), flags.shape)
                states = [domain[int(state)] for domain, state in zip(domains, worst, strict=True)]
                where = f" ({assignment([domain.name for domain in domains], states)})"
            raise ModelError(
                f"The policy gives {diagram.nodes[at].name} {fault} in a case that can come "
                f"about{where}."
            )
        return self

    def conditional(
        self, worths: Sequence[Worth], given: Mapping[Any, Any], plans: Iterable[Mapping[Any, Any]]
    ) -> Floats:
        """Return the expectation of each of `worths` given evidence, a row for each of `plans`.

        Each becomes a node whose chances are its gains and its losses, scaled down, so that one
        pass of inference reads them all.
        """
        meters, scales = [], []
        for number, (scope, values) in enumerate(worths):
            scales.append(2.0 ** np.frexp(np.abs(values).max())[1])
            parts = stake_of(values.ravel() / scales[-1])
            rows = np.column_stack([*parts, 1 - parts.sum(axis=0)])
            domain = States(f"expectation of term {number}", range(3))
            meters.append(CPT.from_rows(domain, self._diagram.domains(scope), rows, checked=True))
        net = BayesNet([*self.net.nodes, *meters])
        found = []
        for plan in plans:
            marginals = net.marginals(given, do=plan).to_series().to_numpy()
            gains, losses, _ = marginals[len(marginals) - 3 * len(meters) :].reshape(-1, 3).T
            found.append((gains - losses) * scales)
        return np.array(found)

    def worlds(self) -> pd.DataFrame:
        """Return each combination of states that can occur, with its probability and utility."""
        nodes, parents, sizes = self.nodes, self._dag.parent_positions, self._diagram.sizes
        shown = [at for at, node in enumerate(nodes) if isinstance(node, CPT)]
        for at in shown:
            if nodes[at].name in ("probability", "utility"):
                raise ModelError(
                    f"Rename the variable {nodes[at].name!r}: worlds has such a column."
                )
        codes = np.zeros((len(nodes), 1), np.int32)
        probability, utility = np.ones(1), np.zeros(1)
        for at in self._dag.topological:
            rows = row_numbers([(codes[each], sizes[each]) for each in parents[at]], len(utility))
            if isinstance(node := nodes[at], Utility):
                utility += node.values[rows]
            elif isinstance(node, CPT):
                _require_worlds(int((node.values > 0).sum(axis=1)[rows].sum()), len(nodes))
                world, state, chance = _possible(node.values, rows)
                if len(world) > len(rows):
                    codes = codes.take(world, axis=1)
                codes[at], probability, utility = state, probability[world] * chance, utility[world]
        domains = zip(shown, self._diagram.domains(shown), strict=True)
        columns: dict[Any, Any] = {domain.name: domain.decode(codes[at]) for at, domain in domains}
        return pd.DataFrame(columns | {"probability": probability, "utility": utility})


def forbidden(diagram: Diagram, decision: int) -> Worth:
    """Return 1 where `decision` takes an action that is not allowed, and else 0."""
    scope, allowed = diagram.limits[decision]
    return (*scope, decision), 1.0 - allowed


def _require_worlds(count: int, width: int) -> None:
    advice = "Use expected_utility(policy), or follow(policy).sample(n)."
    if count > _MOST_WORLDS:
        raise TooLargeError(f"There are over {_MOST_WORLDS:,} possible worlds. {advice}")
    require(count * (12 * width + 64), f"Listing {count:,} or more possible worlds", advice)


def _possible(table: Any, rows: Any) -> tuple[Any, Any, Floats]:
    """Return the place in `rows`, the state and the chance of each positive entry in those rows."""
    if is_sparse(table):
        entries = table[rows].tocoo()
        return entries.row, entries.col, entries.data
    world, state = np.nonzero((table > 0)[rows])
    return world, state, table[rows[world], state]
