"""Importance sampling, for models too wide for exact work.

Variables are drawn in turn, each in proportion to all the factors that it is the last to complete.
Mini-bucket messages (Dechter and Rish, 2003) let each draw look ahead to the evidence, so that a
rare cause of what was seen is not missed. They shape the draws only, and cancel from the weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Floats, Ints, log_of
from pgm.kernels.elimination.case import Case, Solver
from pgm.kernels.elimination.factor_graph import bounds_of
from pgm.kernels.jit import inline, kernel
from pgm.kernels.randomness import uniform
from pgm.kernels.semiring import LOG, SUM, choose, times, to_probability
from pgm.kernels.threads import spans, spread

_DRAWS_PER_JOB = 4_000_000
_LINEAR_RANGE = 300.0
_MESSAGE_CELLS = 1 << 20
_BLOCK = 256


@dataclass(frozen=True)
class Estimate:
    """A posterior found by sampling."""

    probabilities: Floats
    errors: Floats
    effective_samples: float


class _Proposal(NamedTuple):
    """Step i draws one of `sizes[i]` states, by the terms `first_terms[i]` to `first_terms[i + 1]`.

    A term is a table whose axes are earlier steps, and then this one.
    """

    sizes: Ints
    rings: Ints
    first_terms: Ints
    offsets: Ints
    starts: Ints
    steps: Ints
    tables: Floats


def estimate(
    solver: Solver, case: Case, targets: Sequence[int], order: Sequence[int], count: int, seed: int
) -> Estimate | None:
    """Return the flat joint posterior of `targets`, or None if no draw fits the evidence.

    `order` lists the variables, parents first.
    """
    proposal, step_of, live = _proposal(solver, case, targets, order)
    cells = math.prod(solver.model.sizes[target] for target in targets)
    asked = np.array([step_of[target] for target in targets], np.int64)

    def job(piece: slice) -> tuple[Floats, Ints]:
        size = piece.stop - piece.start
        weights, states = np.zeros(size), np.empty((len(asked), size), np.int32)
        _sample(8 * size * len(proposal.offsets))(
            proposal, asked, seed, piece.start, weights, states
        )
        cell = np.zeros(size, np.int64)
        for target, drawn in zip(targets, states, strict=True):
            cell = cell * solver.model.sizes[target] + live[target][drawn]
        return weights, cell

    parts = spread(job, spans(count, max(_DRAWS_PER_JOB // len(proposal.offsets), _BLOCK)))
    log_weights, cell = (np.concatenate(each) for each in zip(*parts, strict=True))
    if log_weights.max() == -math.inf:
        return None
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    found, squares = (
        np.bincount(cell, each, cells).astype(float) for each in (weights, weights**2)
    )
    total = squares.sum()
    # The delta method, with one average draw added for and against each state: one that few
    # draws reached, or none, must not look certain.
    shrunk = (found + total) / (1 + 2 * total)
    variance = (squares + total**2) * (1 - shrunk) ** 2 + (total - squares + total**2) * shrunk**2
    allowed = np.ones(1, np.bool_)
    for target in targets:
        possible = np.isin(np.arange(solver.model.sizes[target]), live[target])
        allowed = np.outer(allowed, possible).ravel()
    return Estimate(found, np.sqrt(variance) * allowed * (allowed.sum() > 1), 1 / total)


def _proposal(
    solver: Solver, case: Case, targets: Sequence[int], order: Sequence[int]
) -> tuple[_Proposal, dict[int, int], dict[int, Ints]]:
    """Return the proposal, the step that draws each variable, and each one's live states."""
    graph, scopes = solver.graph, solver.question(case, targets)[0]
    live = {v: np.flatnonzero(scopes.live[graph.first[v] : graph.first[v + 1]]) for v in order}
    needed = {*scopes.members.tolist(), *targets}
    variables = [variable for variable in order if variable in needed]
    step_of = {variable: step for step, variable in enumerate(variables)}
    sizes = scopes.sizes[variables]
    terms: list[dict[tuple[int, ...], Floats]] = [{} for _ in variables]
    for factor in scopes.factors.tolist():
        scope = graph.members[graph.starts[factor] : graph.starts[factor + 1]].tolist()
        table = _log_table(solver, case, factor).reshape(graph.sizes[scope])
        free = [variable for variable in scope if len(live[variable]) > 1]
        table = table[np.ix_(*(live[variable] for variable in scope))]
        table = table.reshape([len(live[variable]) for variable in free])
        steps = [step_of[variable] for variable in free]
        key = tuple(sorted(steps)) or (0,)
        # A factor with nothing left to draw counts the same for every state of the first step.
        table = table.transpose(np.argsort(steps)) if steps else np.full(sizes[0], table)
        terms[key[-1]][key] = terms[key[-1]].get(key, 0) + table

    _look_ahead(terms, sizes.tolist())
    rings: list[int] = []
    tables: list[Floats] = []
    for own in terms:
        logs = [table - table.max(where=table > -np.inf, initial=-1e300) for table in own.values()]
        spread_out = -sum(table.min(where=table > -np.inf, initial=0) for table in logs)
        rings.append(LOG if spread_out > _LINEAR_RANGE else SUM)
        tables += logs if rings[-1] else map(np.exp, logs)
    keys = [key for own in terms for key in own]
    proposal = _Proposal(
        sizes=sizes,
        rings=np.array(rings, np.int64),
        first_terms=bounds_of(list(map(len, terms))),
        offsets=bounds_of([table.size for table in tables]),
        starts=bounds_of([len(key) - 1 for key in keys]),
        steps=np.array([step for key in keys for step in key[:-1]], np.int64),
        tables=np.concatenate([np.zeros(0), *tables], axis=None),
    )
    return proposal, step_of, live


def _look_ahead(terms: list[dict[tuple[int, ...], Floats]], sizes: list[int]) -> None:
    """Move to earlier steps what each step's log `terms` say about them, as far as is cheap."""
    most = min(max(_MESSAGE_CELLS // len(sizes), 64), 1 << 16)
    for step in range(len(sizes) - 1, 0, -1):
        buckets: list[tuple[tuple[int, ...], Floats]] = []
        for key, table in terms[step].items():
            for at, (scope, product) in enumerate(buckets):
                union = tuple(sorted({*scope, *key}))
                if math.prod(sizes[each] for each in union) <= max(most, product.size, table.size):
                    buckets[at] = union, _spread(product, scope, union) + _spread(table, key, union)
                    break
            else:
                buckets.append((key, table))
        terms[step] = {}
        for scope, product in buckets:
            message = np.asarray(np.logaddexp.reduce(product, axis=-1))
            if not np.allclose(message, message.flat[0], rtol=0, atol=1e-9):
                earlier = terms[scope[-2]]
                earlier[scope[:-1]] = earlier.get(scope[:-1], 0) + message
                product = product - np.where(message > -np.inf, message, 0)[..., None]
            terms[step][scope] = terms[step].get(scope, 0) + product


def _spread(table: Floats, scope: Sequence[int], union: Sequence[int]) -> Floats:
    return table.reshape([table.shape[scope.index(each)] if each in scope else 1 for each in union])


def _log_table(solver: Solver, case: Case, factor: int) -> Floats:
    if factor < solver.graph.fed:
        return case.weights[solver.slots[factor] : solver.slots[factor + 1]]
    table = solver.model.tables[factor - solver.graph.fed]
    return np.zeros(()) if table is None else log_of(table)


@kernel
def _sample(
    proposal: _Proposal, asked: Ints, seed: int, start: int, log_weights: Floats, found: Codes
) -> None:
    states = np.zeros((len(proposal.sizes), _BLOCK), np.int32)
    terms, products = np.empty(proposal.sizes.max()), np.empty(_BLOCK)
    for first in range(0, len(log_weights), _BLOCK):
        count = min(_BLOCK, len(log_weights) - first)
        products[:] = 1
        for step in range(len(proposal.sizes)):
            ring, own = proposal.rings[step], terms[: proposal.sizes[step]]
            for at in range(count):
                log_scale = _weigh(ring, proposal, step, states, at, own)
                states[step, at] = choose(SUM, own, uniform(seed, step, start + first + at))
                if own[-1] == 0:
                    states[step, at] = 0
                products[at] *= own[-1]
                if log_scale or not 1e-100 < products[at] < 1e100:
                    log_weights[first + at] += log_scale + np.log(products[at])
                    products[at] = 1
        for at in range(count):
            log_weights[first + at] += np.log(products[at])
            for target in range(len(asked)):
                found[target, first + at] = states[asked[target], at]


@inline
def _weigh(ring: int, proposal: _Proposal, step: int, states: Codes, at: int, own: Floats) -> float:
    """Set `own` to the weight of each state of a step, and return the log of a common factor."""
    for state in range(len(own)):
        own[state] = 0.0 if ring else 1.0
    for term in range(proposal.first_terms[step], proposal.first_terms[step + 1]):
        row = 0
        for link in range(proposal.starts[term], proposal.starts[term + 1]):
            row = row * proposal.sizes[proposal.steps[link]] + states[proposal.steps[link], at]
        cell = proposal.offsets[term] + row * len(own)
        for state in range(len(own)):
            own[state] = times(ring, own[state], proposal.tables[cell + state])
    if not ring:
        return 0.0
    top = -1e300
    for state in range(len(own)):
        top = max(top, own[state])
    for state in range(len(own)):
        own[state] = to_probability(ring, own[state] - top)
    return top
