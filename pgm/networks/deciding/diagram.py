"""A decision network's nodes, by position, with their factor graph."""

from collections.abc import Sequence
from itertools import compress
from math import prod
from typing import Any, cast

import numpy as np

from pgm.arrays import Flags, Floats, is_sparse
from pgm.data.states import States
from pgm.factors.factor_graph import FactorGraph, Kind
from pgm.factors.protocol import Scope
from pgm.factors.table import TableFactor
from pgm.inference.expected_utility import potential
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.node import Node


class Diagram:
    """The `nodes`, which have these `parents` as drawn.

    In `graph`, a variable with one state tells nothing, so is no parent. A decision's parents there
    are the observations that change what it allows, and a utility's table is its potential.
    """

    def __init__(self, nodes: Sequence[Node], parents: Sequence[Scope]) -> None:
        self.nodes = nodes
        self.parents = parents
        self.sizes = [len(node._domain or [0]) for node in nodes]
        kinds, scopes, tables = zip(*map(self._factor, range(len(nodes))), strict=True)
        self.graph = FactorGraph(self.sizes, scopes, tables, kinds=kinds)
        self.decisions = self.of_kind(Kind.DECISION)

    def _factor(self, at: int) -> tuple[Kind, Scope, Any]:
        node = self.nodes[at]
        scope = self.informative(self.parents[at])
        shape = [self.sizes[parent] for parent in scope]
        if isinstance(node, CPT):
            values = node.values
            return (
                Kind.DISCRETE,
                (*scope, at),
                values if is_sparse(values) else values.reshape(*shape, -1),
            )
        if isinstance(node, Utility):
            return Kind.UTILITY, *self._utility(node, self.parents[at])
        if not isinstance(node, Decision):
            return Kind.CONTINUOUS, scope, None
        if not (table := node.tables.get("allowed")):
            return Kind.DECISION, (at,), None
        flags = table.values.reshape(*shape, -1) > 0
        varies = [bool((flags != flags.take([0], axis)).any()) for axis in range(len(scope))]
        cell = tuple(slice(None) if varying else 0 for varying in varies)
        return Kind.DECISION, (*compress(scope, varies), at), flags[cell]

    def _utility(self, node: Utility, parents: Scope) -> tuple[Scope, Floats]:
        """Return a potential with the same expectation as `node`, under every policy."""
        table = node._table.values
        last = self.nodes[parents[-1]] if is_sparse(table) else None
        if isinstance(last, CPT) and tuple(self.parents[parents[-1]]) == tuple(parents[:-1]):
            # A decision that knows the last parent comes too late to change this utility.
            parents = parents[:-1]
            terms = table * last.values
            parts = np.array([(sign * terms).maximum(0).sum(axis=1) for sign in (1, -1)])
        else:
            parts = potential(node.values)
        scope = self.informative(parents)
        return scope, parts.reshape(2, *[self.sizes[parent] for parent in scope])

    def of_kind(self, kind: Kind) -> list[int]:
        """Return the variables of one kind."""
        return [at for at, own in enumerate(self.graph.kinds) if own is kind]

    def informative(self, scope: Sequence[int]) -> Scope:
        """Return those of `scope` that have more than one state."""
        return tuple([variable for variable in scope if self.sizes[variable] > 1])

    def influences(self) -> list[Scope]:
        """Return the parents of each node, by the arcs that do more than inform."""
        return [
            scope[:-1] if scope[-1:] == (at,) else scope
            for at, scope in enumerate(self.graph.scopes)
        ]

    def domains(self, scope: Sequence[int]) -> list[States]:
        """Return the states of each of `scope`."""
        return [cast(States, self.nodes[variable]._domain) for variable in scope]

    def cells(self, scope: Sequence[int]) -> int:
        """Return the number of combinations of the states of `scope`."""
        return prod(self.graph.shape(scope))

    def allowed(self, decision: int, seen: Scope) -> Flags | None:
        """Return what `decision` allows, shaped to broadcast over `seen` and its actions."""
        if (flags := self.graph.tables[decision]) is None:
            return None
        return np.asarray(
            TableFactor(self.graph.scopes[decision], flags).array((*seen, decision)), np.bool_
        )
