"""EM and imputation on a wide model, with a plan for the holes of each chunk of rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pgm.arrays import Codes, Floats, Ints
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Observations
from pgm.inference.by_row import codes_by_row
from pgm.inference.holes import Entries, Holes
from pgm.kernels.elimination import tuning
from pgm.memory import memory_limit


class ByHoles:
    """The questions of `Batch` that need only the sum of the rows' log totals.

    Each row is given the mean total of those that are planned with it. An answer is None if some
    row is impossible, or if the holes leave so much to eliminate that each row repays its own plan.
    """

    def __init__(self, model: FactorGraph, seen: Observations, best: Sequence[int] | None) -> None:
        self._best = best
        self._entries = entries = Entries(model, seen, best or ())
        self._codes = codes_by_row(model, seen)
        rows = np.unique(np.linspace(0, seen.count - 1, tuning.SAMPLED_ROWS).astype(np.int64))
        sample = Holes(entries, self._codes[rows], best).plan
        factors = len(sample.scopes.factors) / len(rows)
        cells = len(entries.members) + entries.row_cells + sample.scopes.cells / len(rows)
        self.row_cost = tuning.SIDE_BY_SIDE * sample.cost / len(rows)
        """About how many cells of a shared plan take as long as one row."""
        self.row_cost += tuning.HOLE_FACTOR_CELLS * factors + tuning.HOLE_ENTRY_CELLS * cells
        numbers = tuning.HOLE_FACTOR_NUMBERS * factors + cells + 1
        self.chunk = max(int(tuning.HOLE_CHUNK_NUMBERS / numbers), 1)
        """The rows to ask about at once."""
        self._kept_rows = min(tuning.HOLE_KEPT_NUMBERS, memory_limit() / 64) / numbers
        self._kept: dict[bytes, Holes] = {}

    def table_logs(self, model: FactorGraph) -> Floats:
        """Return the tables of `model`, as the other calls take them."""
        return self._entries.table_logs(model)

    def log_total(
        self, tables: Floats, seen: Observations, rows: slice, repeats: Floats
    ) -> float | None:
        """Return the sum of the rows' log totals, with each counted so many times."""
        total = 0.0
        for times, own, holes in self._alike(rows, repeats):
            if holes is None:
                return None
            total += times * holes.log_total(self._entries.logs(tables, seen, own))
        return total

    def expectations(
        self, tables: Floats, seen: Observations, rows: slice, repeats: Floats
    ) -> Expectations | None:
        """Return the E step, with each row counted so many times."""
        entries = self._entries
        totals = np.empty(len(repeats))
        counts = np.zeros(entries.table_cells + len(repeats) * entries.row_cells)
        by_row = counts[entries.table_cells :].reshape(len(repeats), entries.row_cells)
        for times, own, holes in self._alike(rows, repeats):
            if holes is None:
                return None
            total, found = holes.posteriors(entries.logs(tables, seen, own))
            if total == -math.inf:
                return None
            totals[own - rows.start] = times * total / len(own)
            counts[: entries.table_cells] += times * found[: entries.table_cells]
            by_row[own - rows.start] = times * found[entries.table_cells :].reshape(len(own), -1)
        return Expectations(rows, totals, *entries.split(counts, len(repeats)))

    def best_states(
        self, tables: Floats, seen: Observations, rows: slice
    ) -> tuple[float, Codes] | None:
        """Return the mean of the rows' greatest log totals, and the states of `best` there."""
        own = np.arange(rows.start, rows.stop)
        if (holes := self._planned(own)) is None:
            return None
        total, states = holes.best_states(self._entries.logs(tables, seen, own))
        return None if total == -math.inf else (total / len(own), states)

    def _alike(self, rows: slice, repeats: Floats) -> Iterator[tuple[float, Ints, Holes | None]]:
        """Yield each number of repeats, the rows that have it, and their plan."""
        for times in np.unique(repeats).tolist():
            own = rows.start + np.flatnonzero(repeats == times)
            yield times, own, self._planned(own)

    def _planned(self, rows: Ints) -> Holes | None:
        """Return the plan for some rows. Those of the first rows are kept for EM's next update."""
        holes = self._kept.get(rows.tobytes()) or Holes(
            self._entries, self._codes[rows], self._best
        )
        if holes.plan.cost > tuning.HOLE_ROW_CELLS * len(rows) or not holes.plan.roomy_rows:
            return None
        if self._best is None and rows[-1] < self._kept_rows:
            self._kept[rows.tobytes()] = holes
        return holes
