"""Posteriors for one case: of some variables jointly, or of each from one backward pass."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.case import ONE_ROW, Case, Solver, planning_cost
from pgm.kernels.elimination.factor_graph import Scopes, restrict
from pgm.kernels.elimination.model import rough_ordering
from pgm.kernels.elimination.ordering import Ordering, improved
from pgm.kernels.elimination.plan import make_plan
from pgm.kernels.elimination.sweep import NOTHING, POSTERIORS, Runner
from pgm.kernels.jit import kernel

_TINY_VARIABLES, _TINY_WORK = 120, 40_000
"""Below these, finding every marginal is quicker than planning for one."""

Piece = tuple[Scopes, Ordering]


def posterior(solver: Solver, case: Case, targets: Sequence[int]) -> Floats | None:
    """Return the flat joint posterior of `targets`, or None if the evidence is impossible."""
    if len(targets) == 1 and _is_tiny(solver):
        found, slots = marginals(solver, case), solver.slots[targets[0] :]
        return None if found is None else found[slots[0] : slots[1]]
    log_total, joint = solver.eliminate(case, targets)
    return joint if log_total > -math.inf else None


def _is_tiny(solver: Solver) -> bool:
    if len(solver.variables) > _TINY_VARIABLES or len(solver.graph.tables) > _TINY_WORK:
        return False
    return solver.standing_sums is not None and solver.standing_sums.plan.work < _TINY_WORK


def marginals(solver: Solver, case: Case) -> Floats | None:
    """Return each variable's posterior, laid out like the weights, or None if impossible."""
    if not case.cut.size and (standing := solver.standing_sums):
        log_total, found = solver.run(standing, partial(_both_ways, solver, case, NOTHING))
        return found if log_total > -math.inf else None
    found = solver.blank()
    for piece in _pieces(solver, case):
        log_total, part = _solve(solver, case, piece, solver.evidence_factors, NOTHING)
        if log_total == -math.inf:
            return None
        np.copyto(found, part, where=part > 0)
    return found


def expectations(solver: Solver, case: Case, counts: Floats) -> tuple[float, Floats]:
    """Return the log total and `marginals`, and add each table's posterior to `counts`."""
    active, live = solver.relevant(case)
    active[:] = True
    piece = rough_ordering(solver.graph, restrict(solver.graph, active, live), solver.summed)
    return _solve(solver, case, piece, active, counts)


def _solve(
    solver: Solver, case: Case, piece: Piece, wanted: Flags, counts: Floats
) -> tuple[float, Floats]:
    scopes, rough = piece
    ordering = improved(scopes, solver.summed, rough, runs=3)
    plan = make_plan(solver.graph, scopes, solver.summed, ordering, wanted=wanted)
    return solver.run(plan, partial(_both_ways, solver, case, counts))


def _both_ways(solver: Solver, case: Case, counts: Floats, runner: Runner) -> tuple[float, Floats]:
    (feeds, shifts), mass = solver.feeds(case, runner.logs), solver.blank()
    log_total = runner.sweep(feeds, ONE_ROW, POSTERIORS, mass, counts)[0]
    return _finish(len(mass))(mass, solver.slots, log_total, shifts), mass


def _pieces(solver: Solver, case: Case) -> list[Piece]:
    """Return parts of the model that between them hold every variable.

    A variable's posterior needs only its ancestors and those of the evidence. Several such parts
    can be far narrower than the whole, so the childless variables are halved while that saves work.
    """
    graph, count = solver.graph, len(solver.variables)

    def piece_for(targets: Ints) -> Piece:
        active, live = solver.relevant(case, targets)
        if solver.model.directed:
            active[:count] |= active[count:]
        return rough_ordering(graph, restrict(graph, active, live), solver.summed)

    def cheapest(sinks: Ints, piece: Piece) -> list[Piece]:
        if len(sinks) > 1 and piece[1].cost > 4 * planning_cost(*piece):
            halves = [(half, piece_for(half)) for half in np.array_split(sinks, 2)]
            if sum(ordering.cost for _, (_, ordering) in halves) < piece[1].cost:
                return [part for half in halves for part in cheapest(*half)]
        return [piece]

    if not solver.model.directed:
        return [piece_for(solver.variables)]
    children = np.repeat(np.tile(solver.variables, 2), np.diff(graph.starts))
    parents = graph.members[(graph.members != children) & ~np.isin(children, case.cut)]
    return cheapest(
        np.flatnonzero(np.bincount(parents, minlength=count) == 0), piece_for(solver.variables)
    )


@kernel
def _finish(mass: Floats, slots: Ints, log_total: float, shifts: Floats) -> float:
    """Scale each posterior to sum to exactly 1, and return `log_total` with the shifts put back."""
    for variable in range(len(shifts)):
        total = 0.0
        for cell in range(slots[variable], slots[variable + 1]):
            total += mass[cell]
        for cell in range(slots[variable], slots[variable + 1] if total > 0 else 0):
            mass[cell] /= total
        log_total += shifts[variable]
    return log_total
