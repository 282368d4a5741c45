"""Importance sampling, for models too wide for exact work.

Variables are drawn in turn, each in proportion to all the factors that it is the last to complete.
Mini-bucket messages (Dechter and Rish, 2003) let each draw look ahead to the evidence, so that a
rare cause of what was seen is not missed. They shape the draws only, and cancel from the weights.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pgm.arrays import Array, Floats, Ints, log_of, row_numbers
from pgm.factors.table import TableFactor
from pgm.inference.case import Case, Engine
from pgm.inference.table_runner import input_cells
from pgm.kernels.elimination.flat_graph import Scopes
from pgm.kernels.elimination.tuning import DRAWS_AT_ONCE, MINI_BUCKET_CELLS, STATES_AT_ONCE
from pgm.kernels.randomness import uniforms
from pgm.kernels.semiring import draw_by_weight
from pgm.kernels.threads import spans, spread


class Estimate(NamedTuple):
    """A posterior found by sampling."""

    probabilities: Floats
    errors: Floats
    effective_samples: float


Term = tuple[list[int], Floats]
"""Some variables drawn earlier, and log weights by state and then by their combination."""


def estimate(
    engine: Engine, case: Case, targets: Sequence[int], order: Sequence[int], count: int, seed: int
) -> Estimate | None:
    """Return the flat joint posterior of `targets`, or None if no draw fits the evidence.

    `order` lists the variables, parents first.
    """
    scopes = engine.needed(case, np.array(targets, np.int64), with_total=False)
    terms = proposal(engine, case, scopes, order)
    if terms is None:
        return None
    shape, first = engine.model.shape(targets), engine.graph.first
    live = [np.flatnonzero(scopes.live[first[v] : first[v + 1]]) for v in targets]

    def job(piece: slice) -> tuple[Floats, Ints]:
        log_weights, states = _draw(terms, scopes.sizes, piece, seed)
        blank = np.zeros(len(log_weights), np.int64)
        drawn = [own[states.get(v, blank)] for v, own in zip(targets, live, strict=True)]
        return log_weights, np.asarray(np.ravel_multi_index(drawn, shape))

    parts = spread(job, spans(count, min(DRAWS_AT_ONCE, STATES_AT_ONCE // len(order) + 1)))
    log_weights, cell = map(np.concatenate, zip(*parts, strict=True))
    if log_weights.max() == -math.inf:
        return None
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    found = tally(weights, cell, math.prod(shape))
    is_open = np.zeros(shape, np.bool_)
    is_open[np.ix_(*live)] = math.prod(map(len, live)) > 1
    return found._replace(errors=found.errors * is_open.ravel())


def tally(weights: Floats, cell: Ints, size: int) -> Estimate:
    """Return the posterior over `size` cells, from independent draws whose `weights` sum to 1."""
    found = np.bincount(cell, weights, size).astype(np.float64)
    squares = np.bincount(cell, weights**2, len(found))
    total = squares.sum()
    # The delta method, with one average draw added for and against each state: one that few
    # draws reached, or none, must not look certain.
    shrunk = (found + total) / (1 + 2 * total)
    variance = (squares + total**2) * (1 - shrunk) ** 2 + (total - squares + total**2) * shrunk**2
    return Estimate(found, np.sqrt(variance), 1 / total)


def proposal(
    engine: Engine, case: Case, scopes: Scopes, order: Sequence[int]
) -> dict[int, list[Term]] | None:
    """Return the terms that each variable is drawn by, in order, or None if a constant is zero."""
    graph, rank = engine.graph, {variable: step for step, variable in enumerate(order)}
    waiting: dict[int, list[TableFactor]] = {}
    for number, (scope, cells) in input_cells(graph, scopes).items():
        if number < graph.fed:
            factor = TableFactor.from_logs(scope, case.weights[engine.slots[number] + cells])
        else:
            factor = TableFactor(scope, graph.tables[graph.offsets[number] + cells])
        if scope:
            waiting.setdefault(max(scope, key=rank.__getitem__), []).append(factor)
        elif factor.log_total() == -math.inf:
            return None

    most = min(max(MINI_BUCKET_CELLS // (len(waiting) + 1), 64), MINI_BUCKET_CELLS // 16)
    terms: dict[int, list[Term]] = {}
    for variable in reversed(order):
        for product in _mini_buckets(waiting.pop(variable, []), scopes.sizes, most):
            message = product.sum_out(variable)
            shares = message.probabilities()
            # A message that is the same everywhere has nothing to tell.
            if shares.min() < shares.max() * (1 - 1e-9):
                waiting.setdefault(max(message.scope, key=rank.__getitem__), []).append(message)
                product = product.divide(message)
            unscaled = TableFactor(product.scope, product.values, in_logs=product.in_logs)
            logs = unscaled.logs([variable, *message.scope]).reshape(scopes.sizes[variable], -1)
            terms.setdefault(variable, []).append((list(message.scope), logs.copy()))
    # A variable whose only factors were messages with nothing to tell may still be a parent.
    needed = set(scopes.members.tolist())
    return {v: terms.get(v, []) for v in order if v in needed}


def _mini_buckets(factors: Sequence[TableFactor], sizes: Ints, most: int) -> list[TableFactor]:
    """Return `factors` multiplied into products of at most `most` cells, or no more than before."""
    products: list[TableFactor] = []
    for factor in factors:
        for at, product in enumerate(products):
            cells = math.prod(sizes[list({*product.scope, *factor.scope})].tolist())
            if cells <= max(most, product.values.size, factor.values.size):
                products[at] = product.product(factor)
                break
        else:
            products.append(factor)
    return products


def _draw(
    proposal: dict[int, list[Term]], sizes: Ints, piece: slice, seed: int
) -> tuple[Floats, dict[int, Array]]:
    """Return the log weights of some draws, and their states among the live ones."""
    count = piece.stop - piece.start
    log_weights = np.zeros(count)
    states: dict[int, Array] = {}
    for step, (variable, terms) in enumerate(proposal.items()):
        chances = uniforms(seed, step, piece.start, count)
        logs, states[variable] = draw_state(terms, states, sizes, variable, chances)
        log_weights += logs
    return log_weights, states


def draw_state(
    terms: Sequence[Term], states: Mapping[int, Array], sizes: Ints, variable: int, chances: Floats
) -> tuple[Floats, Array]:
    """Return what each draw gains in log weight, and its state of `variable`, given `states`."""
    count = len(chances)
    logs = np.zeros((sizes[variable], count))
    for parents, table in terms:
        logs += table.take(row_numbers([(states[v], sizes[v]) for v in parents], count), axis=1)
    top = logs.max(axis=0)
    logs -= np.where(top > -math.inf, top, 0)
    weights = np.exp(logs, out=logs)
    chosen = draw_by_weight(weights.T, chances)
    return top + log_of(weights.sum(axis=0)), chosen.astype(np.min_scalar_type(-sizes[variable]))
