"""Plans for expected utilities, which are made once and run on any tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints, dense, log_of
from pgm.factors.protocol import Scope
from pgm.factors.table import TableFactor
from pgm.inference.expected_utility import at_actions, best_actions, expected_utility
from pgm.inference.plan import Plan, TooWideError, plan
from pgm.inference.task import Task
from pgm.kernels.bellman import tuning
from pgm.kernels.elimination.flat_graph import flatten
from pgm.kernels.elimination.runner import ELIMINATION
from pgm.kernels.elimination.sweep import POSTERIORS, Feeds
from pgm.kernels.underflow import linear_or_logs
from pgm.memory import memory_limit

Tables = Mapping[int, Any]
"""By variable, a table with an axis for each of its family, or a sparse matrix."""

_SAFE = 1e-100
"""Products of plain numbers that are larger than this lose nothing to underflow."""


class Requisite(NamedTuple):
    """Some utilities, with the known variables and the tables that their expectation needs."""

    utilities: list[int]
    known: set[int]
    tables: list[int]


class Expectation:
    """The expected total of some utilities, by those of the variables `kept` that they need.

    Parameters
    ----------
    family, scopes
        The scope of a variable's table, and those of all the utility potentials.
    joint
        Whether to weigh by the probability of what is kept, rather than condition on it. The
        expectation given something impossible is 0.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        family: Callable[[int], Scope],
        scopes: Sequence[Scope],
        needs: Requisite,
        kept: Scope,
        joint: bool = False,
    ) -> None:
        self._needs = needs
        self._joint = joint
        self._shape = [2, *[sizes[variable] if variable in needs.known else 1 for variable in kept]]
        # The variables are numbered afresh, so that a part of a long network costs only its own.
        places: dict[int, int] = {}

        def local(scope: Sequence[int]) -> Scope:
            return tuple([places.setdefault(variable, len(places)) for variable in scope])

        self._kept = local([variable for variable in kept if variable in needs.known])
        self._scopes = [local(scopes[utility]) for utility in needs.utilities]
        self._families = [local(family(variable)) for variable in needs.tables]
        self._variables = list(places)
        self._sizes = [sizes[variable] for variable in places]
        # Only a table whose own variable is known can fail to sum to one.
        self._conditional = not joint and not needs.known.isdisjoint(needs.tables)
        is_small = (
            len(needs.tables) <= tuning.MOST_OPERANDS and prod(self._sizes) <= tuning.DIRECT_CELLS
        )
        self._task: Task | None = None
        self._is_direct = len(self._scopes) == 1 and (is_small or len(needs.tables) <= 1)

    @cached_property
    def plan(self) -> Plan:
        """The order of elimination, and its cost."""
        return plan(flatten(self._sizes, [*self._scopes, *self._families]), self._kept)

    def __call__(self, tables: Tables, utilities: Sequence[Floats]) -> Floats:
        """Return a potential with an axis for each kept variable, of length 1 if not needed."""
        own = [tables[variable] for variable in self._needs.tables]
        terms = [utilities[utility] for utility in self._needs.utilities]
        total = self._directly(own, *terms) if self._is_direct else None
        if total is None:
            total = self._eliminating()(own, terms)
        return total.reshape(self._shape)

    def _directly(self, tables: list[Any], utility: Floats) -> Floats | None:
        """Sum over every combination of states at once. Return None if that may underflow."""
        [scope] = self._scopes
        operands: list[Any] = []
        for table, family in zip(tables, self._families, strict=True):
            if isinstance(table, np.ndarray):
                operands += table, family
            elif len(tables) == 1 and scope == family[-1:] and not self._conditional:
                utility = (table @ utility.T).T.reshape(2, *self._shape_of(family[:-1]))
                scope = family[:-1]
            else:
                return None
        weighed: list[Any] = [*operands, utility, (..., *scope), (..., *self._kept)]
        total: Floats = np.einsum(*weighed)
        if not self._conditional:
            return total
        # The last operand gives an axis to each kept variable that only the utility has.
        chance = np.einsum(*operands, np.ones([1] * len(self._kept)), self._kept, self._kept)
        if chance.min() < _SAFE:
            if prod(table.min(where=table > 0, initial=1) for table in tables) < _SAFE:
                return None
            chance = np.where(chance > 0, chance, 1)
        return np.asarray(total / chance)

    def _shape_of(self, scope: Sequence[int]) -> list[int]:
        return [self._sizes[variable] for variable in scope]

    def _eliminating(self) -> Callable[[list[Any], list[Floats]], Floats]:
        """Return the tier to eliminate by, if there is memory enough."""
        widest = max(self.plan.ordering.widest.tolist(), self._kept, key=self._cells)
        if (size := tuning.BYTES_PER_CELL * self._cells(widest)) > memory_limit():
            raise TooWideError(size, np.array(self._variables)[list(widest)])
        if self._cells(self._kept) > tuning.MOST_PASSES or self._joint:
            return self._by_buckets
        return ELIMINATION.choose(
            self._by_buckets, self._by_posteriors, 2 * self.plan.numpy_seconds
        )

    def _by_buckets(self, tables: list[Any], utilities: list[Floats]) -> Floats:
        probabilities = [
            TableFactor(family, dense(table).reshape(self._shape_of(family)))
            for family, table in zip(self._families, tables, strict=True)
        ]
        potentials = map(TableFactor, self._scopes, utilities)
        chance, terms = expected_utility(probabilities, potentials, self.plan.order)
        weight = chance.divide(chance) if self._conditional else chance
        total = np.zeros([2, *self._shape_of(self._kept)])
        for term in terms:
            total += term.product(weight).array(self._kept)
        return total

    def _by_posteriors(self, tables: list[Any], utilities: list[Floats]) -> Floats:
        """Weigh each utility by its posterior, from a compiled pass for each kept combination."""
        # A table of ones stands for each utility, and the evidence is a row of the identity.
        ones = [np.ones(utility.size // 2) for utility in utilities]
        scopes = [self._kept, *self._scopes, *self._families]
        graph = flatten(self._sizes, scopes, [*ones, *map(dense, tables)])
        wanted = np.isin(np.arange(len(scopes)), range(1, 1 + len(ones)))
        task = self._task = self._task or Task(plan(graph), wanted)
        cells = int(self._cells(self._kept))
        evidence = np.append(np.eye(cells), 0)
        keys = np.outer([1, 0], np.arange(cells)).astype(np.int32)
        worth = np.concatenate([utility.reshape(2, -1) for utility in utilities], axis=1)

        def attempt(logs: int) -> Floats:
            values = log_of(evidence) if logs else evidence
            feeds = Feeds(values, np.array([0, cells**2]), np.array([cells, 0]), keys)
            runner = task.tier(cells, graph)(logs)
            posteriors = np.zeros((cells, worth.shape[1]))
            for row in range(cells):
                runner.sweep(feeds, np.array([row]), POSTERIORS, counts=posteriors[row])
            return np.asarray(np.einsum("pu,cu->pc", worth, posteriors))

        return linear_or_logs(attempt)

    def _cells(self, scope: Sequence[int]) -> float:
        return prod(self._shape_of(scope), start=1.0)


class Total(NamedTuple):
    """A plan for the sum of some expectations, which is a potential of this `shape`."""

    shape: Sequence[int]
    parts: Sequence[Expectation]

    def __call__(self, tables: Tables, utilities: Sequence[Floats]) -> Floats:
        """Return the sum."""
        total = np.zeros(self.shape)
        for part in self.parts:
            total += part(tables, utilities)
        return total


class Step(NamedTuple):
    """A plan for the best action of one decision, at each combination of what it has `seen`."""

    decision: int
    seen: Scope
    expectation: Total
    allowed: Flags | None


def solve_backwards(steps: Sequence[Step], tables: Tables, utilities: list[Floats]) -> list[Ints]:
    """Return the best actions at each of `steps`. The value that each leaves joins `utilities`."""
    rules = []
    for step in steps:
        by_action = step.expectation(tables, utilities)
        actions, _ = best_actions(by_action, step.allowed)
        utilities.append(at_actions(by_action, actions))
        rules.append(actions)
    return rules
