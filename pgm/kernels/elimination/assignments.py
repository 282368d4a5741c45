"""States for one case: the most likely ones, or exact draws."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pgm.arrays import Codes, Flags, Ints
from pgm.kernels.elimination.case import NONE, ONE_ROW, Case, Solver
from pgm.kernels.elimination.ceilings import shortlists
from pgm.kernels.elimination.factor_graph import Scopes, restrict
from pgm.kernels.elimination.model import rough_ordering
from pgm.kernels.elimination.ordering import Ordering, improved
from pgm.kernels.elimination.plan import MAXIMISED, Plan, make_plan
from pgm.kernels.elimination.sweep import Runner
from pgm.kernels.elimination.trace import Path, renumber, trace
from pgm.kernels.semiring import MAX, SUM


def best(
    solver: Solver, case: Case, targets: Sequence[int], everything: bool = False
) -> tuple[float, Codes]:
    """Return ln of the greatest total over `targets`, the rest summed, and the states there.

    `everything` promises that every other variable is a leaf, or has one possible state.
    """
    asked = np.array(targets, np.int64)

    def solve(plan: Plan | Runner) -> tuple[float, Codes]:
        log_total, states = solver.run(plan, partial(_trace, solver, case, MAX, 1, 0))
        return log_total, states[asked, 0]

    if everything and not case.cut.size and solver.standing_maxima:
        return solve(solver.standing_maxima)
    stages = solver.summed.copy()
    stages[asked] = MAXIMISED
    scopes, rough = _rough(solver, case, asked, stages)
    if everything and _only_rules_out(solver, case):
        for part, ordering, bar in shortlists(solver.graph, scopes, stages, rough.cost):
            if (found := solve(_plan(solver, part, stages, ordering)))[0] >= bar:
                return found
    return solve(_plan(solver, scopes, stages, rough))


def draws(solver: Solver, case: Case, count: int, seed: int) -> tuple[float, Codes, Flags]:
    """Return the log total, exact draws of shape (variables, count), and which were drawn.

    In a directed model only the evidence's ancestors are drawn. The rest follow their tables.
    """
    if solver.model.directed and not case.weights.any():
        return 0.0, np.zeros((len(solver.variables), count), np.int32), solver.graph.sizes == 1
    scopes, rough = _rough(solver, case, NONE, solver.summed)
    drawn = scopes.sizes == 1
    drawn[scopes.members] = True
    plan = _plan(solver, scopes, solver.summed, rough)
    return *solver.run(plan, partial(_trace, solver, case, SUM, count, seed)), drawn


def _only_rules_out(solver: Solver, case: Case) -> bool:
    """Return whether the evidence gives some states of each variable weight 1, and the rest 0."""
    tops = np.maximum.reduceat(case.weights, solver.slots[:-1])
    hard = not tops.any() and not case.weights[np.isfinite(case.weights)].any()
    return hard and not any(map(solver.model.is_leaf, range(len(tops))))


def _rough(solver: Solver, case: Case, targets: Ints, stages: Ints) -> tuple[Scopes, Ordering]:
    return rough_ordering(
        solver.graph, restrict(solver.graph, *solver.relevant(case, targets)), stages
    )


def _plan(solver: Solver, scopes: Scopes, stages: Ints, rough: Ordering) -> Plan:
    return make_plan(solver.graph, scopes, stages, improved(scopes, stages, rough), retain=True)


def _trace(
    solver: Solver, case: Case, ring: int, count: int, seed: int, runner: Runner
) -> tuple[float, Codes]:
    feeds, shifts = solver.feeds(case, runner.logs)
    states = np.zeros((len(solver.variables), count), np.int32)
    totals = trace(runner, feeds, ONE_ROW, Path(states, solver.variables, ONE_ROW), ring, seed)
    renumber(states.size + len(case.weights))(solver.graph.first, runner.plan.scopes.live, states)
    return float(totals[0] + shifts.sum()), states
