"""Rows of evidence on a wide model, with a plan for the holes of each chunk of rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pgm.arrays import Codes, Floats, Ints
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Observations
from pgm.inference.holes import Entries, Holes
from pgm.kernels.elimination import tuning
from pgm.kernels.elimination.needed_slices import needed_slices
from pgm.memory import memory_limit


class ByHoles:
    """The questions of `Batch` that need no more than the sum of the rows' log totals.

    Each row is given the mean total of those that are planned with it. An answer is None if some
    row is impossible, or if the holes leave so much to eliminate that each row repays its own plan.
    """

    def __init__(
        self,
        model: FactorGraph,
        seen: Observations,
        best: Sequence[int] | None = None,
        kept: Sequence[int] = (),
    ) -> None:
        self._best = best
        self._seen = seen
        self._entries = entries = Entries(model, seen, best or (), kept)
        # A question's component is small in most rows, and now and then very large.
        sampled = min(tuning.SAMPLED_ROWS * (4 if kept else 1), seen.count)
        rows = np.unique(np.linspace(0, seen.count - 1, sampled).astype(np.int64))
        if kept:
            self._tables = entries.tables(model)
            self._incidence = entries.incidence(self._tables)
            sample = self._pruned(rows)[0].plan
        else:
            sample = Holes(entries, entries.codes_of(rows), best).plan
        factors = len(sample.scopes.factors) / len(rows)
        cells = entries.row_cells + sample.scopes.cells / len(rows)
        cells += len(entries.members) / (4 if kept else 1)
        self.row_cost = tuning.SIDE_BY_SIDE * sample.cost / len(rows)
        """About how many cells of a shared plan take as long as one row."""
        self.row_cost += tuning.HOLE_FACTOR_CELLS * factors + tuning.HOLE_ENTRY_CELLS * cells
        numbers = tuning.HOLE_FACTOR_NUMBERS * factors + cells + 1
        self.chunk = max(int(max(tuning.HOLE_CHUNK_NUMBERS, 4 * entries.table_cells) / numbers), 1)
        """The rows to ask about at once."""
        self._kept_rows = min(tuning.HOLE_KEPT_NUMBERS, memory_limit() / 64) / numbers
        self._kept: dict[bytes, Holes] = {}

    def tables(self, model: FactorGraph) -> Floats:
        """Return the tables of `model`, as the other calls take them."""
        return self._entries.tables(model)

    def posteriors(self, rows: slice) -> Floats | None:
        """Return each row's flat posterior over the variables that are kept."""
        holes, logs = self._pruned(np.arange(rows.start, rows.stop))
        count = rows.stop - rows.start
        if not _is_affordable(holes, count):
            return None
        total, found = holes.posteriors(self._tables, logs)
        by_row = found[self._entries.table_cells :].reshape(count, -1)
        return None if total == -math.inf else by_row[:, -self._entries.kept_cells :]

    def _pruned(self, rows: Ints) -> tuple[Holes, Floats]:
        """Return the plan for just what the posteriors in some rows need, and its entries."""
        entries = self._entries
        logs = entries.row_logs(self._seen, rows)
        codes = entries.codes_of(rows)
        needed = np.zeros((len(rows), len(entries.depths)), np.bool_)
        find = needed_slices(4 * len(rows) * len(entries.members))
        is_positive = np.append(self._tables > 0, logs > -math.inf)
        find(self._incidence, is_positive, codes, tuning.WITNESS_TRIES, needed)
        return Holes(entries, codes, needed=needed), logs

    def log_total(
        self, tables: Floats, seen: Observations, rows: slice, repeats: Floats
    ) -> float | None:
        """Return the sum of the rows' log totals, with each counted so many times."""
        total = 0.0
        for times, own, holes in self._alike(rows, repeats):
            if holes is None:
                return None
            total += times * holes.log_total(tables, self._entries.row_logs(seen, own))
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
            total, found = holes.posteriors(tables, entries.row_logs(seen, own))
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
        total, states = holes.best_states(tables, self._entries.row_logs(seen, own))
        return None if total == -math.inf else (total / len(own), states)

    def _alike(self, rows: slice, repeats: Floats) -> Iterator[tuple[float, Ints, Holes | None]]:
        """Yield each number of repeats, the rows that have it, and their plan."""
        for times in np.unique(repeats).tolist():
            own = rows.start + np.flatnonzero(repeats == times)
            yield times, own, self._planned(own)

    def _planned(self, rows: Ints) -> Holes | None:
        """Return the plan for some rows. Those of the first rows are kept for EM's next update."""
        entries = self._entries
        holes = self._kept.get(rows.tobytes()) or Holes(entries, entries.codes_of(rows), self._best)
        if not _is_affordable(holes, len(rows)):
            return None
        if self._best is None and rows[-1] < self._kept_rows:
            self._kept[rows.tobytes()] = holes
        return holes


def _is_affordable(holes: Holes, rows: int) -> bool:
    return holes.plan.cost <= tuning.HOLE_ROW_CELLS * rows and holes.plan.roomy_rows > 0
