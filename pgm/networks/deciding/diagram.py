"""A decision network as integers and arrays, and the expected utilities within it."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, cast

import numpy as np

from pgm.arrays import Flags, Floats, is_sparse
from pgm.data.states import States
from pgm.graph.dag import DAG
from pgm.inference.plan import TooWideError
from pgm.kernels.elimination.expectation import Expectation, Posteriors, Scope, stake_of
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.node import Node

Needs = tuple[set[int], list[int]]
"""The known variables, and the tables, that the expectation of a stake depends on."""

MANY_STAKES = 8


class Diagram:
    """The nodes by position. A variable with one state tells nothing, so is in no scope."""

    def __init__(self, nodes: Sequence[Node], dag: DAG) -> None:
        self.nodes, self.dag = nodes, dag
        self.sizes = sizes = [len(node.domain or ()) for node in nodes]
        self.parents: list[Scope] = [
            tuple([parent for parent in listed if sizes[parent] > 1])
            for listed in dag.parent_positions
        ]
        self.tables: dict[int, Any] = {}
        """The table of each chance variable, with an axis for each of its family unless sparse."""
        self.scopes: list[Scope] = []
        self.stakes: list[Floats] = []
        """Each utility, over its scope."""
        self.decisions: list[int] = []
        self.limits: dict[int, tuple[Scope, Flags]] = {}
        """What a decision allows, over the observations that make a difference and its actions."""
        for at, node in enumerate(nodes):
            shape = [sizes[parent] for parent in self.parents[at]]
            if isinstance(node, CPT):
                values = node.values
                self.tables[at] = values if is_sparse(values) else values.reshape(*shape, -1)
            elif isinstance(node, Utility):
                table, own = node.tables["utility"].values, dag.parent_positions[at]
                if is_sparse(table) and tuple(dag.parent_positions[own[-1]]) == tuple(own[:-1]):
                    self.add_stake(own[:-1], (table * nodes[own[-1]].values).sum(axis=1))
                else:
                    self.add_stake(self.parents[at], node.values)
            elif isinstance(node, Decision):
                self.decisions.append(at)
                if table := node.tables.get("allowed"):
                    self.limits[at] = _varying(
                        self.parents[at], table.values.reshape(*shape, -1) > 0
                    )

    def add_stake(self, scope: Scope, utilities: Floats) -> None:
        """Add `utilities`, listed by the states of `scope`, to what is at stake."""
        self.scopes.append(tuple([variable for variable in scope if self.sizes[variable] > 1]))
        self.stakes.append(stake_of(utilities.reshape([self.sizes[v] for v in self.scopes[-1]])))

    def domains(self, scope: Sequence[int]) -> list[States]:
        """Return the states of each of `scope`."""
        return [cast(States, self.nodes[variable].domain) for variable in scope]

    def cells(self, scope: Sequence[int]) -> int:
        """Return the number of combinations of the states of `scope`."""
        return prod([self.sizes[variable] for variable in scope])

    def limiting(self, decision: int) -> Scope:
        """Return the observations on which the allowed actions of `decision` depend."""
        return self.limits[decision][0] if decision in self.limits else ()

    def allowed(self, decision: int, seen: Scope) -> Flags | None:
        """Return what `decision` allows, shaped to broadcast over `seen` and its actions."""
        if decision not in self.limits:
            return None
        scope, flags = self.limits[decision]
        order = sorted(range(len(scope)), key=lambda axis: seen.index(scope[axis]))
        shape = [self.sizes[variable] if variable in scope else 1 for variable in seen]
        return flags.transpose(*order, -1).reshape(*shape, -1)


def _varying(scope: Scope, flags: Flags) -> tuple[Scope, Flags]:
    """Return `scope` and `flags` without the axes along which the flags do not change."""
    varies = [bool((flags != flags.take([0], axis)).any()) for axis in range(len(scope))]
    kept = tuple(variable for variable, varying in zip(scope, varies, strict=True) if varying)
    return kept, flags[tuple(slice(None) if varying else 0 for varying in varies)]


class Outlook:
    """A plan for the expected total of some stakes, for each combination of the variables `kept`.

    Parameters
    ----------
    groups
        Lists of stakes, each with what it needs. A list of several is taken all at once.
    joint
        Whether to weigh by the probability of what is kept, rather than condition on it.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        family: Callable[[int], Scope],
        scopes: Sequence[Scope],
        groups: Sequence[tuple[list[int], Needs]],
        kept: Scope,
        joint: bool = False,
    ) -> None:
        self._shape = (2, *[sizes[variable] for variable in kept])
        self._parts: list[tuple[Expectation | Posteriors, list[int], list[int], list[int]]] = []
        self._known: list[tuple[int, list[int], list[int]]] = []
        """The stakes that lie on kept variables alone, and how to line up their axes."""
        for stakes, (known, tables) in groups:
            own = tuple([variable for variable in kept if variable in known])
            shape = [2, *[sizes[variable] if variable in known else 1 for variable in kept]]
            if len(stakes) == 1 and not tables:
                axes = [0, *[1 + scopes[stakes[0]].index(variable) for variable in own]]
                self._known.append((stakes[0], axes, shape))
                continue
            families = list(map(family, tables))
            part: Expectation | Posteriors
            if len(stakes) > 1:
                part = Posteriors(sizes, families, [scopes[stake] for stake in stakes], own)
            else:
                # Only a table whose own variable is known can fail to sum to one.
                conditional = not joint and not known.isdisjoint(tables)
                part = Expectation(sizes, families, scopes[stakes[0]], own, conditional)
            self._parts.append((part, stakes, tables, shape))

    def __call__(self, tables: dict[int, Any], stakes: Sequence[Floats]) -> Floats:
        """Return the total stake, with an axis for each kept variable."""
        total = np.zeros(self._shape)
        for stake, axes, shape in self._known:
            total += stakes[stake].transpose(axes).reshape(shape)
        for part, own, needed, shape in self._parts:
            given: Any = [stakes[at] for at in own] if len(own) > 1 else stakes[own[0]]
            try:
                total += part([tables[variable] for variable in needed], given).reshape(shape)
            except TooWideError as error:
                known = [part.variables[at] for at in error.variables if at < len(part.variables)]
                raise TooWideError(error.size, np.array(known), error.at_least) from None
        return total
