"""Posteriors for one case: of some variables jointly, or of each from one backward pass."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pgm.arrays import Floats, Ints, log_of
from pgm.inference.case import Case, Engine
from pgm.inference.ordering import HOPELESS
from pgm.inference.plan import Plan
from pgm.inference.task import Task
from pgm.kernels.elimination.flat_graph import restrict
from pgm.kernels.elimination.runner import ELIMINATION
from pgm.kernels.elimination.tuning import (
    HALVING_PLANS,
    NUMPY_HALVING_PLANS,
    TINY_CELLS,
    TINY_VARIABLES,
)


def posterior(engine: Engine, case: Case, targets: Sequence[int]) -> Floats | None:
    """Return the flat joint posterior of `targets`, or None if the evidence is impossible."""
    is_small = len(engine.variables) <= TINY_VARIABLES and len(engine.graph.tables) <= TINY_CELLS
    standing = _standing(engine, case) if is_small and len(targets) == 1 else None
    if standing and standing.program.work < TINY_CELLS:
        log_total, found = engine.both_ways(standing, case, only=targets[0])
        joint = found[engine.slots[targets[0]] : engine.slots[targets[0] + 1]]
    else:
        log_total, joint = engine.joint(case, targets)
    return joint if log_total > -math.inf else None


def marginals(engine: Engine, case: Case) -> Floats | None:
    """Return each variable's posterior, laid out like the weights, or None if impossible."""
    if standing := _standing(engine, case):
        log_total, found = engine.both_ways(standing, case)
        return found if log_total > -math.inf else None
    found = engine.blank()
    for piece in _pieces(engine, case, engine.variables):
        log_total, part = engine.both_ways(Task(piece.improved(3), engine.evidence_factors), case)
        if log_total == -math.inf:
            return None
        np.copyto(found, part, where=part > 0)
    return found


def marginals_by_state(
    engine: Engine, case: Case, target: int, among: Ints
) -> tuple[Floats, Floats] | None:
    """Return the posterior of `target`, and for each of its states the `marginals` of `among`."""
    size = engine.model.sizes[target]
    own = slice(engine.slots[target], engine.slots[target + 1])
    known = engine.levelled(case.weights)
    weights = np.tile(known, (size, 1))
    weights[:, own] += log_of(np.eye(size))
    if standing := _standing(engine, case):
        tasks: Iterable[Task] = [standing]
    else:
        # With weights of its own, the target is in every piece.
        known[own] -= 1
        pieces = (piece.improved(size) for piece in _pieces(engine, Case(known), among))
        tasks = (Task(each, engine.evidence_factors) for each in pieces)
    found = np.zeros(weights.shape)
    for task in tasks:
        log_totals, part = engine.side_by_side(task, weights)
        if log_totals.max() == -math.inf:
            return None
        np.copyto(found, part, where=part > 0)
    chances = np.exp(log_totals - log_totals.max())
    return chances / chances.sum(), found


def expected_counts(engine: Engine, case: Case, counts: Floats) -> tuple[float, Floats]:
    """Return the log total and `marginals`, and add each table's posterior to `counts`."""
    wanted, live = engine.relevant(case)
    wanted[:] = True
    scopes = restrict(engine.graph, np.arange(len(wanted)), live)
    task = Task(engine.plan(scopes, narrow=True, runs=3), wanted)
    return engine.both_ways(task, case, counts)


def _standing(engine: Engine, case: Case) -> Task | None:
    """On NumPy, the factors that a new plan leaves out cost more than making it."""
    return engine.standing_sums if not case.cut.size and ELIMINATION.pays(0) else None


def _pieces(engine: Engine, case: Case, wanted: Ints) -> Iterable[Plan]:
    """Return plans for parts of the model that between them hold the variables `wanted`.

    A variable's posterior needs only its ancestors and those of the evidence. Several such parts
    can be far narrower than the whole, so the childless variables are halved while that saves work.
    """
    graph, count = engine.graph, len(engine.variables)
    whole = engine.plan(engine.needed(case, wanted), narrow=True, runs=0)

    def piece_for(sinks: Ints) -> Plan:
        active = engine.relevant(case, sinks)[0]
        active[:count] |= active[count:]
        return engine.plan(restrict(graph, active.nonzero()[0], whole.scopes.live), runs=0)

    def cheapest(sinks: Ints, piece: Plan) -> Iterator[Plan]:
        if len(sinks) > 1 and _repays_halving(piece):
            halves = [(half, piece_for(half)) for half in np.array_split(sinks, 2)]
            if piece.cost >= HOPELESS or sum(part.cost for _, part in halves) < piece.cost:
                for half in halves:
                    yield from cheapest(*half)
                return
        yield piece

    if not engine.model.directed or not _repays_halving(whole):
        return [whole]
    children = np.repeat(np.tile(engine.variables, 2), np.diff(graph.starts))
    is_followed = np.isin(children, np.setdiff1d(wanted, case.cut))
    parents = graph.members[(graph.members != children) & is_followed]
    return cheapest(np.setdiff1d(wanted, parents), whole)


def _repays_halving(piece: Plan) -> bool:
    plans = HALVING_PLANS if ELIMINATION.pays(0) else NUMPY_HALVING_PLANS
    return piece.cost > plans * piece.planning_cost
