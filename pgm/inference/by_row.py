"""Rows of evidence on a wide model, with a new plan for each, which its evidence cuts down."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgm.arrays import MISSING, Codes, Floats
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Observations, Rows
from pgm.inference.assignments import most_likely
from pgm.inference.case import Case, Engine
from pgm.inference.marginals import expected_counts
from pgm.kernels.elimination.tuning import FACTOR_PLANNING_CELLS


class ByRow:
    """The questions of `Batch`, for some rows at a time."""

    def __init__(self, model: FactorGraph, seen: Observations) -> None:
        self.engine = Engine(model)
        self.seen = seen

    def row_cost(self, kept: Sequence[int]) -> float:
        """Return about how many cells planning and running one row visits, from a few rows."""
        costs = []
        for weights in self._weights(np.linspace(0, self.seen.count - 1, 5).astype(np.int64)):
            found = self.engine.query_plan(Case(weights), kept, runs=0)
            planning = FACTOR_PLANNING_CELLS * len(found.scopes.factors) + 10 * len(weights)
            costs.append(found.cost + planning)
        return sum(costs) / len(costs)

    def posteriors(self, rows: slice, kept: Sequence[int]) -> tuple[Floats, Floats]:
        """Return each row's log total and its flat posterior over `kept`."""
        weights = self._weights(rows)
        totals, found = zip(*[self.engine.joint(Case(each), kept) for each in weights], strict=True)
        return np.array(totals), np.array(found)

    def best_states(self, rows: slice, best: Sequence[int]) -> tuple[Floats, Codes]:
        """Return each row's greatest log total, and the states of `best` there."""
        found = [most_likely(self.engine, Case(each), best) for each in self._weights(rows)]
        totals, states = zip(*found, strict=True)
        return np.array(totals), np.array(states).T

    def expectations(self, rows: slice, repeats: Floats) -> Expectations:
        """Return the E step, with each row counted so many times."""
        graph, slots = self.engine.graph, self.engine.slots
        weights = self._weights(rows)
        counts = np.zeros(len(graph.tables))
        totals = np.empty(len(weights))
        masses = np.empty(weights.shape)
        for row, times in enumerate(repeats):
            own = np.zeros(len(counts))
            totals[row], masses[row] = expected_counts(self.engine, Case(weights[row]), own)
            counts += times * own
        masses *= repeats[:, None]
        tables = {
            factor: counts[graph.offsets[graph.fed + factor] :][: table.size]
            for factor, table in enumerate(self.engine.model.tables)
            if table is not None
        }
        parents = {v: masses[:, slots[v] : slots[v + 1]] for v in self.seen.likelihoods}
        return Expectations(rows, totals * repeats, tables, parents)

    def _weights(self, rows: Rows) -> Floats:
        """Return the weights of a `Case` for each of `rows`."""
        slots, owners = self.engine.slots, self.engine.owners
        codes = self._codes[rows].take(owners, axis=1)
        states = (np.arange(len(owners)) - slots[owners]).astype(np.int32)
        weights = np.where((codes < 0) | (codes == states), 0.0, -math.inf)
        for variable, likelihood in self.seen.likelihoods.items():
            weights[:, slots[variable] : slots[variable + 1]] += likelihood(rows)
        return weights

    @cached_property
    def _codes(self) -> Codes:
        return codes_by_row(self.engine.model, self.seen)


def codes_by_row(model: FactorGraph, seen: Observations) -> Codes:
    """Return the state of every variable in each row, or `MISSING`."""
    codes = np.full((len(model.sizes), seen.count), MISSING, np.int32)
    for variable, column in seen.codes.items():
        codes[variable] = column
    return codes.T
