"""One case of evidence, and the steps that every question about it shares."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.factor_graph import Scopes, bounds_of, factor_graph, restrict, whole
from pgm.kernels.elimination.model import Model, good_ordering, rough_ordering
from pgm.kernels.elimination.ordering import KEPT, Ordering, improved
from pgm.kernels.elimination.plan import MAXIMISED, Plan, TooWideError, make_plan
from pgm.kernels.elimination.relevance import drop_detached, relevant
from pgm.kernels.elimination.sweep import Feeds, Runner
from pgm.kernels.semiring import LOG
from pgm.kernels.underflow import FAINT, UnderflowError, exponentiate, linear_or_logs
from pgm.memory import memory_limit

T = TypeVar("T")

NONE: Ints = np.zeros(0, np.int64)
ONE_ROW: Ints = np.zeros(1, np.int64)
_UNIT = np.ones(1)
_CELLS_PER_PLANNING_STEP = 12
"""Planning afresh takes as long as visiting this many cells for each step of one ordering."""


class Case(NamedTuple):
    """What is known in one case."""

    weights: Floats
    """The log-likelihood of each variable's evidence, from `Solver.slots[v]`; 0 if it has none."""
    cut: Ints = NONE
    """The variables that were set by intervention, and so do not depend on their parents."""


class Solver:
    """A model with a fed factor for each variable's evidence: factor v is that of variable v.

    A wide model gets a new plan for each case, which its evidence cuts down. A narrow one keeps a
    standing plan that serves any evidence.
    """

    def __init__(self, model: Model) -> None:
        self.model, count = model, len(model.sizes)
        evidence = [model.evidence_scope(variable) for variable in range(count)]
        scopes = [() if t is None else s for s, t in zip(model.scopes, model.tables, strict=True)]
        tables = [_UNIT if table is None else table for table in model.tables]
        self.graph = factor_graph(model.sizes, evidence + scopes, tables)
        self.slots = bounds_of([math.prod([model.sizes[v] for v in scope]) for scope in evidence])
        self.variables, self.summed = np.arange(count), np.zeros(count, np.int64)
        self.evidence_factors = np.arange(len(self.graph.offsets)) < count
        self._weights, self._keys = int(self.slots[-1]), np.zeros((count + 1, 1), np.int32)

    def blank(self) -> Floats:
        """Return the weights of a case with no evidence."""
        return np.zeros(self._weights)

    @cached_property
    def positive(self) -> Flags:
        """Which factors are known to have no zeros."""
        starts = np.unique(self.graph.offsets)
        least = np.minimum.reduceat(self.graph.tables, starts)
        positive = least[np.searchsorted(starts, self.graph.offsets)] > 0
        return np.asarray(positive & ~self.evidence_factors)

    def relevant(self, case: Case, targets: Ints = NONE) -> tuple[Flags, Flags]:
        """Return the factors that `targets` and the evidence need, and the states left possible."""
        find = relevant(3 * len(case.weights) + len(self.graph.members))
        return find(self.graph, self.model.directed, self.slots, case.weights, targets, case.cut)

    def question(
        self, case: Case, targets: Sequence[int], prune: bool = True
    ) -> tuple[Scopes, Ints]:
        """Return the scopes that the posterior of `targets` needs, and each variable's stage."""
        asked, stages = np.array(targets, np.int64), self.summed.copy()
        stages[asked] = KEPT
        active, live = self.relevant(case, asked)
        if prune:
            drop = drop_detached(3 * len(self.graph.members))
            drop(self.graph, self.positive, asked, active, live)
        return restrict(self.graph, active, live), stages

    def feeds(self, case: Case, logs: int, cells: int = 1) -> tuple[Feeds, Floats]:
        """Return the evidence followed by room for a root, and what was taken off each log."""
        size = self._weights
        values, shifts = np.zeros(size + cells), np.zeros(len(self.variables))
        if logs:
            values[:size], values[size:] = case.weights, -math.inf
        else:
            exponentiate(8 * size)(case.weights, self.slots, FAINT, values, shifts)
        return Feeds(values, self.slots, self.slots, self._keys), shifts

    def run(self, plan: Plan | Runner, job: Callable[[Runner], T]) -> T:
        """Return `job` of a runner for `plan`, in linear numbers unless they would underflow."""
        if isinstance(plan, Plan):
            plan.require_memory()
            return linear_or_logs(lambda logs: job(Runner(plan, self.graph, logs)))
        plan.plan.require_memory()
        try:
            return job(plan)
        except UnderflowError:
            return job(Runner(plan.plan, self.graph, LOG))

    def eliminate(self, case: Case, targets: Sequence[int] = ()) -> tuple[float, Floats]:
        """Return a log total (-inf if the evidence is impossible) and the joint over `targets`.

        With no `targets` the total is that of the whole product: for a Bayes net, P(evidence).
        """
        scopes, stages = self.question(case, targets, prune=len(targets) > 0)
        scopes, ordering = good_ordering(self.graph, scopes, stages)
        cells = math.prod([self.model.sizes[target] for target in targets])

        def forward(runner: Runner) -> tuple[float, Floats]:
            feeds, shifts = self.feeds(case, runner.logs, cells)
            log_total, root = runner.sweep(feeds, ONE_ROW)[0] + shifts.sum(), feeds.values[-cells:]
            return float(log_total), np.exp(root) if runner.logs else root.copy()

        return self.run(make_plan(self.graph, scopes, stages, ordering, targets), forward)

    def log_total(self, case: Case) -> float:
        """Return the logarithm of the product, summed over the states that `case` allows."""
        if self.model.directed and not case.weights.any():
            return 0.0
        return self.eliminate(case)[0]

    def rules_out(self, case: Case) -> bool:
        """Return whether the evidence is impossible, or False if that is too hard to tell."""
        try:
            return self.log_total(case) == -math.inf
        except TooWideError:
            return False

    @cached_property
    def standing_sums(self) -> Runner | None:
        """The standing plan for all marginals, if running it is quicker than planning afresh."""
        return self._standing(self.summed, self.evidence_factors, passes=3)

    @cached_property
    def standing_maxima(self) -> Runner | None:
        """The same for the best states of all the variables."""
        return self._standing(self.summed + MAXIMISED, None, passes=1)

    def _standing(self, stages: Ints, wanted: Flags | None, passes: int) -> Runner | None:
        scopes, ordering = rough_ordering(self.graph, whole(self.graph), stages)
        affordable = planning_cost(scopes, ordering) * 3 / passes
        if ordering.cost < 2 * affordable:
            ordering = improved(scopes, stages, ordering, runs=10 * passes)
        if ordering.cost > affordable:
            return None
        plan = make_plan(self.graph, scopes, stages, ordering, wanted=wanted, retain=True)
        return self.run(plan, lambda runner: runner) if 8 * plan.cells <= memory_limit() else None


def planning_cost(scopes: Scopes, rough: Ordering) -> float:
    """Return the time that planning afresh takes, counted in cells visited both ways."""
    return _CELLS_PER_PLANNING_STEP * (rough.steps + scopes.cells / 2)
