"""States for one case: the most likely ones, or exact draws."""

from collections.abc import Sequence

import numpy as np

from pgm.arrays import Codes, Flags, Ints
from pgm.inference.branch_and_bound import Solution, branch_and_bound
from pgm.inference.case import Case, Engine
from pgm.inference.integer_program import best_states
from pgm.inference.plan import Plan
from pgm.inference.task import Task
from pgm.kernels.elimination.flat_graph import restrict
from pgm.kernels.elimination.tuning import MPLP_LEAST_CELLS, MPLP_MOST_CELLS
from pgm.kernels.semiring import MAX, SUM


def most_likely(
    engine: Engine, case: Case, targets: Sequence[int] | Ints, everything: bool = False
) -> Solution:
    """Return ln of the greatest total over `targets`, the rest summed, and the states there.

    `everything` promises that every other variable is continuous, or has one possible state.
    """
    asked = np.asarray(targets, np.int64)
    everything = everything and not engine.model.chains

    def run(task: Task) -> Solution:
        log_total, states = engine.states(task, case, MAX)
        return log_total, states[asked, 0]

    def solve(plan: Plan) -> Solution:
        return run(Task(plan.improved(), traced=True))

    if everything and not case.cut.size and engine.standing_maxima:
        return run(engine.standing_maxima)
    active, live = engine.relevant(case, asked, read=False)
    scopes = restrict(engine.graph, active.nonzero()[0], live)
    whole = engine.plan(scopes, maximised=asked, narrow=True, runs=0)
    can_prune = everything and whole.cost > MPLP_LEAST_CELLS and _only_rules_out(engine, case)
    if can_prune and (found := branch_and_bound(whole, solve)):
        return found
    is_wide = whole.cost > MPLP_MOST_CELLS or not whole.roomy_rows
    if engine.model.chains and is_wide and (states := best_states(engine, case, asked)) is not None:
        log_total = _log_total_at(engine, case, asked, states)
        if log_total > -np.inf or engine.rules_out(case):
            return log_total, states
    return solve(whole)


def _log_total_at(engine: Engine, case: Case, asked: Ints, states: Codes) -> float:
    fixed = np.where(np.isin(engine.owners, asked), -np.inf, 0)
    fixed[engine.slots[asked] + states] = 0
    return engine.log_total(Case(case.weights + fixed, case.cut))


def draws(engine: Engine, case: Case, count: int, seed: int) -> tuple[float, Codes, Flags]:
    """Return the log total, exact draws of shape (variables, count), and which were drawn.

    In a directed model only the evidence's ancestors are drawn. The rest follow their tables.
    """
    if engine.model.directed and not case.weights.any():
        return 0.0, np.zeros((len(engine.variables), count), np.int32), engine.graph.sizes == 1
    found = engine.plan(engine.needed(case), narrow=True)
    drawn = found.scopes.sizes == 1
    drawn[found.scopes.members] = True
    return *engine.states(Task(found, traced=True), case, SUM, count, seed), drawn


def _only_rules_out(engine: Engine, case: Case) -> bool:
    """Return whether the evidence gives some states of each variable weight 1, and the rest 0."""
    tops = np.maximum.reduceat(case.weights, engine.slots[:-1])
    is_hard = not tops.any() and not case.weights[np.isfinite(case.weights)].any()
    return is_hard and not any(map(engine.model.is_continuous, range(len(tops))))
