"""The derivative of the total by every entry of every factor (Darwiche, 2003).

The total is linear in each factor, so the gradient of one is the product of all the others, summed
down to its scope. Nothing is divided, and so this holds where an entry, or the total, is zero.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints, log_of
from pgm.factors.protocol import multiply
from pgm.factors.table import TableFactor
from pgm.inference.case import Engine, faintly
from pgm.inference.table_runner import input_cells
from pgm.inference.task import Task
from pgm.inference.variable_elimination import Bucket, buckets
from pgm.kernels.elimination.gradients import GRADIENTS, differentiate
from pgm.kernels.threads import interruptibly
from pgm.kernels.underflow import UnderflowError, linear_or_logs

_PLAIN_SHIFT = 300.0
"""A scale within so many nats cannot take a gradient out of the range of floats."""


class Gradients(NamedTuple):
    """The derivatives of a total, which are exp(`log_scale`) times `values`."""

    log_total: float
    values: Floats
    log_scale: float
    in_logs: bool

    def logs(self) -> Floats:
        """Return the logarithms of the derivatives."""
        return (self.values if self.in_logs else log_of(self.values)) + self.log_scale

    def times(self, log_factor: float) -> Floats:
        """Return the derivatives, times exp(`log_factor`)."""
        shift = self.log_scale + log_factor
        if not self.in_logs and (abs(shift) < _PLAIN_SHIFT or shift == -math.inf):
            return self.values * math.exp(shift)
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(self.logs() + log_factor))


def gradients(engine: Engine, task: Task, weights: Floats, places: Ints) -> Gradients:
    """Return the derivatives of the total, given evidence whose log `weights` are at most 0.

    Those by factor f, if `task` wants it, run from `places[f]` up to `places[f + 1]`.
    """
    if task.plan.roomy_rows and not GRADIENTS.pays(4 * task.plan.numpy_seconds):
        with GRADIENTS.doing_without():
            return _on_tables(engine, task, weights, places)
    task.plan.require_memory(task.program.cells)
    return linear_or_logs(partial(_compiled, engine, task, weights, places))


def backward(steps: Sequence[Bucket[TableFactor]]) -> dict[TableFactor, TableFactor]:
    """Return the gradient of each factor that was summed. It is constant along axes it lacks."""
    found: dict[TableFactor, TableFactor] = {}
    for bucket in reversed(steps):
        outside = found.pop(bucket.result) if bucket.variable is not None else _unit()
        found.update(_leave_one_out(outside, bucket.factors))
    return found


def _leave_one_out(
    outside: TableFactor, factors: Sequence[TableFactor]
) -> Iterator[tuple[TableFactor, TableFactor]]:
    """Yield each of `factors`, with the product of `outside` and the others over its scope."""
    outside = outside.marginal([variable for factor in factors for variable in factor.scope])
    if len(factors) == 1:
        yield factors[0], outside
        return
    middle = len(factors) // 2
    yield from _leave_one_out(multiply([outside, *factors[middle:]]), factors[:middle])
    yield from _leave_one_out(multiply([outside, *factors[:middle]]), factors[middle:])


def _unit() -> TableFactor:
    return TableFactor((), np.ones(()))


def _on_tables(engine: Engine, task: Task, weights: Floats, places: Ints) -> Gradients:
    graph = task.plan.graph
    inputs = input_cells(graph, task.plan.scopes)
    factors = [
        TableFactor.from_logs(scope, weights[engine.slots[number] + cells])
        if number < graph.fed
        else TableFactor(scope, graph.tables[graph.offsets[number] + cells])
        for number, (scope, cells) in inputs.items()
    ]
    steps = list(buckets(factors, task.plan.order))
    found = backward(steps)
    logs = np.full(places[-1], -math.inf)
    for factor, (number, (scope, cells)) in zip(factors, inputs.items(), strict=True):
        if task.wanted is not None and task.wanted[number]:
            logs[places[number] + cells] = found[factor].logs(scope)
    return Gradients(float(steps[-1].result.log_total()), logs, 0.0, in_logs=True)


def _compiled(engine: Engine, task: Task, weights: Floats, places: Ints, logs: int) -> Gradients:
    graph, program = task.plan.graph, task.program
    evidence = weights if logs else faintly(weights)
    sources = np.concatenate([engine.slots[:-1], graph.offsets[graph.fed :]])
    values = np.full(places[-1], -math.inf) if logs else np.zeros(places[-1])
    arguments = program.code, np.empty(int(program.cells)), evidence, graph.tables, sources, places
    run = partial(differentiate.compiled, logs, *arguments, values)
    log_total, log_scale = interruptibly(run, 3 * program.work)
    if math.isnan(log_total):
        raise UnderflowError
    return Gradients(log_total, values, log_scale, in_logs=bool(logs))
