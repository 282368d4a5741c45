"""What a posterior rests on: each finding, each variable still unseen, and each table entry."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pgm.arrays import Floats, Ints, bounds_of, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.noisy_max import NoisyMax
from pgm.inference.case import Case, Engine
from pgm.inference.gradients import gradients
from pgm.inference.marginals import marginals_by_state
from pgm.inference.task import Task
from pgm.kernels.elimination.flat_graph import restrict

_MAJOR = 0.75
"""No row has two entries above this."""


def retractions(engine: Engine, case: Case, target: int, seen: Sequence[int]) -> Floats | None:
    """Return the posterior of `target` without the evidence on each of `seen`, a row for each.

    Summed over its states, the gradient of a finding is the total with that finding left out. No
    finding can then cut the plan down, so return None if a query for each is quicker.
    """
    active, live = engine.relevant(case, np.array([target, *seen], np.int64))
    scopes = restrict(engine.graph, active.nonzero()[0], np.ones_like(live))
    whole = engine.plan(scopes, runs=0)
    one = engine.query_plan(case, [target], runs=0)
    size = engine.model.sizes[target]
    if 3 * size * whole.cost > len(seen) * (one.cost + one.planning_cost) or not whole.roomy_rows:
        return None
    task = Task(whole, engine.evidence_factors)
    weights = engine.levelled(case.weights)
    logs = np.empty((len(seen), size))
    for state in range(size):
        allowed = weights.copy()
        allowed[engine.slots[target] : engine.slots[target + 1]] = log_of(np.arange(size) == state)
        found = gradients(engine, task, allowed, engine.slots)
        logs[:, state] = np.logaddexp.reduceat(found.logs(), engine.slots[:-1])[seen]
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def mutual_information(engine: Engine, case: Case, target: int, among: Ints) -> Floats | None:
    """Return the bits that `target` shares with each of `among`, if `case` is possible."""
    if (found := marginals_by_state(engine, case, target, among)) is None:
        return None
    chances, conditionals = found
    joint = chances[:, None] * conditionals
    ratios = np.divide(conditionals, joint.sum(axis=0), out=np.ones(joint.shape), where=joint > 0)
    bits = np.add.reduceat((joint * np.log2(ratios)).sum(axis=0), engine.slots[:-1])
    return np.maximum(bits[among], 0)


def posterior_gradients(
    engine: Engine, case: Case, event: Floats, targets: Sequence[int]
) -> tuple[Ints, Floats] | None:
    """Return the derivatives of P(`event` | `case`) by the entries of each table that it rests on.

    The event is about `targets`, and has log weights of 0 or -inf. The result is those variables
    and the derivatives by their entries, end to end; or None if `case` is impossible.
    """
    graph = engine.graph
    scopes = engine.needed(case, np.array(targets, np.int64), with_total=False)
    variables = scopes.factors[scopes.factors >= graph.fed] - graph.fed
    widths = np.zeros(len(graph.offsets), np.int64)
    widths[graph.fed + variables] = engine.table_cells[variables]
    places = bounds_of(widths)
    task = Task(engine.plan(scopes, runs=6), widths > 0)
    weights = engine.levelled(case.weights)
    # An event that is nearly sure keeps its digits if it is set against its complement.
    is_split = len(targets) == 1
    other = weights.copy()
    if is_split:
        own = slice(engine.slots[targets[0]], engine.slots[targets[0] + 1])
        other[own] += np.where(event[own] < 0, 0, -math.inf)
    holds, rest = (gradients(engine, task, each, places) for each in (weights + event, other))
    log_total = float(np.logaddexp(holds.log_total, rest.log_total)) if is_split else rest.log_total
    if log_total == -math.inf:
        return None
    gain, loss = rest.log_total - 2 * log_total, holds.log_total - 2 * log_total
    with np.errstate(invalid="ignore"):
        slopes = holds.times(gain) - rest.times(loss)
    # By an entry of 0, both terms can pass the greatest float.
    if (is_lost := np.isnan(slopes)).any():
        gaps = (holds.logs()[is_lost] + gain) - (rest.logs()[is_lost] + loss)
        slopes[is_lost] = np.where(gaps == 0, 0, np.copysign(math.inf, gaps))
    return variables, slopes


def by_parameters(
    model: FactorGraph, noisy: Mapping[int, NoisyMax], variables: Ints, slopes: Floats
) -> tuple[Ints, Floats]:
    """Return `posterior_gradients`, with those of each `noisy` variable by its parameters."""
    cells = [math.prod(model.shape(model.scopes[variable])) for variable in variables]
    found = dict(zip(variables.tolist(), np.split(slopes, np.cumsum(cells)), strict=False))
    for variable, whole in noisy.items():
        parts = [np.zeros(rows.shape) for rows in (*whole.proposals, whole.leak[None])]
        if chain := model.chains.get(variable):
            links = zip(chain.links, whole.links(chain.order), chain.order, strict=True)
            shares = [(at, link, {cause: len(link.proposals) - 1}) for at, link, cause in links]
        else:
            shares = [(variable, whole, {cause: cause for cause in range(len(whole.proposals))})]
        for step, (at, link, causes) in enumerate(shares):
            if (own := found.pop(at, None)) is None:
                continue
            for cause, place in causes.items():
                parts[cause] = link.gradient(own, place)
            if step == 0:
                parts[-1] = link.gradient(own, None)
        found[variable] = np.concatenate(parts, axis=None)
    kept = sorted(found)
    return np.array(kept, np.int64), np.concatenate([found[variable] for variable in kept])


def covaried(entries: Floats, slopes: Floats, widths: Ints) -> Floats:
    """Return the derivative by each entry, when the rest of its row makes way in proportion.

    `slopes` hold all other entries still, and rows have `widths`. A rest of zeros moves evenly.
    """
    starts = widths.cumsum() - widths
    # An entry near 1 is kept out of the sums, since taking it off them again would leave noise.
    major = (entries > _MAJOR).nonzero()[0]
    rows = starts.searchsorted(major, side="right") - 1

    def rest(terms: Floats) -> Floats:
        """Return for each entry the sum of the `terms` of the others in its row."""
        held = terms[major]
        terms[major] = 0
        sums = np.add.reduceat(terms, starts)
        minors = sums[rows]
        sums[rows] += held
        with np.errstate(invalid="ignore"):
            found = sums.repeat(widths) - terms
        found[major] = minors
        return found

    mass, moved = rest(entries.copy()), rest(entries * np.where(entries > 0, slopes, 0))
    if (is_alone := mass[major] == 0).any():
        alone, others = major[is_alone], widths[rows[is_alone]] - 1
        moved[alone] = np.where(others, rest(slopes.copy())[alone], slopes[alone])
        mass[alone] = np.maximum(others, 1)
    return slopes - moved / mass
