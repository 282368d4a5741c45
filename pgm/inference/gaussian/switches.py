"""The evidence on numbers, as tables of log-likelihoods over the switches."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from pgm.arrays import Array, Floats, dense
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.protocol import Scope, multiply
from pgm.factors.table import TableFactor
from pgm.inference.gaussian.pieces import Numbers
from pgm.inference.gaussian.posteriors import likelihood
from pgm.inference.plan import plan
from pgm.inference.variable_elimination import buckets
from pgm.kernels.elimination.flat_graph import flatten
from pgm.traversal import breadth_first

Tables: TypeAlias = dict[Scope, Floats]
"""For some sets of discrete variables, a log weight by row and combination of their states."""


def likelihoods(
    numbers: Numbers, others: Callable[[], Iterable[tuple[Scope, Floats]]], with_total: bool
) -> Tables:
    """Return what `numbers` say of the switches. A constant is left out, unless `with_total`.

    A point mass outweighs any density, so the states that put the evidence on fewer masses than
    it could be on get no weight. Which those are depends on the rest of the evidence, `others`.
    """
    tables: Tables = {}
    masses: dict[Scope, Array] = {}
    for piece in numbers.pieces():
        if with_total or piece.switches or piece.is_exact:
            logs, counts = likelihood(piece)
            add(tables, piece.switches, logs)
            if (counts != counts[:, :1]).any():
                add(masses, piece.switches, counts)
    if masses:
        scores = [(scope, _support(logs)) for scope, logs in (*tables.items(), *others())]
        for scope, logs in _best_only(numbers, [*scores, *masses.items()]):
            add(tables, scope, logs)
    return tables


def add(tables: Tables, scope: Scope, logs: Floats) -> None:
    """Multiply the table over `scope` by another."""
    tables[scope] = tables.get(scope, 0.0) + logs


def with_leaves(model: FactorGraph, scopes: Collection[Scope]) -> FactorGraph:
    """Return `model` with one more continuous variable below each of `scopes`, to bear a table."""
    return replace(
        model,
        sizes=[*model.sizes, *[1] * len(scopes)],
        scopes=[*model.scopes, *scopes],
        tables=[*model.tables, *[None] * len(scopes)],
        kinds=(),
    )


def _support(logs: Floats) -> Floats:
    return np.where(logs > -np.inf, 0, -np.inf)


def _best_only(
    numbers: Numbers, scores: list[tuple[Scope, Floats]]
) -> Iterable[tuple[Scope, Floats]]:
    """Yield tables that allow only the possible states whose whole-number `scores` sum highest.

    Those are the states in which each variable is the best for its bucket of max-elimination.
    """
    model = numbers.graph.model
    factors = [TableFactor.from_logs(s, logs.reshape(-1, *model.shape(s))) for s, logs in scores]
    parents = [() if v in numbers.cut else scope for v, scope in enumerate(model.scopes)]
    for variable in breadth_first(parents, [v for scope, _ in scores for v in scope]):
        if variable not in numbers.cut:
            is_possible = dense(model.tables[variable]).reshape(model.shape(parents[variable])) > 0
            factors.append(TableFactor(parents[variable], is_possible.astype(np.float64)))
    found = plan(flatten(model.sizes, [factor.scope for factor in factors]))
    found.require_memory(8 * found.cost * numbers.count)
    for bucket in buckets(factors, found.order, found.order):
        if bucket.variable is not None:
            product = multiply(bucket.factors)
            scope = tuple(sorted(product.scope))
            logs = product.logs(scope)
            is_worse = (logs < bucket.result.logs(scope) - 0.5) & (logs > -np.inf)
            if is_worse.any():
                is_worse = np.broadcast_to(is_worse, (numbers.count, *model.shape(scope)))
                yield scope, np.where(is_worse, -np.inf, 0).reshape(numbers.count, -1)
