"""Many rows of a table as one factor graph, whose variables are just their missing cells.

What a row holds picks a slice of each factor. The slices over its holes mostly fall apart into
small pieces, however wide the model is, and one plan eliminates those of all the rows.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from pgm.arrays import MISSING, Codes, Flags, Floats, Ints, bounds_of, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Observations
from pgm.inference.by_row import codes_by_row
from pgm.inference.plan import plan
from pgm.inference.task import AnyRunner, Task
from pgm.kernels.elimination.flat_graph import FlatGraph, restrict
from pgm.kernels.elimination.needed_slices import Incidence
from pgm.kernels.elimination.runner import NOTHING
from pgm.kernels.elimination.sweep import POSTERIORS, Feeds
from pgm.kernels.elimination.trace import Path
from pgm.kernels.semiring import MAX
from pgm.kernels.underflow import linear_or_logs, linear_runs

_ONE_ROW: Ints = np.zeros(1, np.int64)


class Entries:
    """Where each entry of each factor lies in one array: the tables, then each row's likelihoods.

    Only the factors that bear on the evidence, or on the variables `best` or `kept`, take part.
    Each row ends with a factor of ones over any that are `kept`, whose posterior is theirs.
    """

    def __init__(
        self, model: FactorGraph, seen: Observations, best: Sequence[int], kept: Sequence[int]
    ) -> None:
        self.codes = codes_by_row(model, seen)
        factors = [f for f, table in enumerate(model.tables) if table is not None]
        if model.directed:
            observed = np.flatnonzero(self.codes.max(axis=0, initial=MISSING) >= 0).tolist()
            bearing = model.ancestors([*best, *kept, *observed, *seen.likelihoods])
            factors = sorted(bearing.intersection(factors))
        self._directed = model.directed
        self.factors = factors
        self.likelihoods = list(seen.likelihoods)
        scopes = [model.scopes[f] for f in factors] + [*map(model.evidence_scope, self.likelihoods)]
        scopes += [tuple(kept)] if kept else []
        self.kept_cells = math.prod(model.shape(kept)) if kept else 0
        # A last variable, of one state, keeps every scope from being empty.
        self.sizes = np.array([*model.sizes, 1], np.int64)
        scopes = [scope or (len(model.sizes),) for scope in scopes]
        self.starts = bounds_of(list(map(len, scopes)))
        self.members = np.fromiter(chain(*scopes), np.int64)
        self.depths = np.diff(self.starts)
        shapes = self.sizes[self.members]
        self.bounds = bounds_of(np.multiply.reduceat(shapes, self.starts[:-1]))
        self.strides = _strides(shapes, self.starts)
        self.table_cells = int(self.bounds[len(factors)])
        self.row_cells = int(self.bounds[-1]) - self.table_cells
        self.row_steps = np.where(np.arange(len(scopes)) < len(factors), 0, self.row_cells)
        self._can_be_missing = np.zeros(len(self.sizes), np.bool_)
        self._can_be_missing[[*self.members, *best]] = True
        self._can_be_missing &= self.sizes > 1

    def codes_of(self, rows: Ints) -> Codes:
        """Return the states in some `rows`, with `MISSING` only for a hole that takes part."""
        codes = np.zeros((len(rows), len(self.sizes)), np.int32)
        codes[:, :-1] = self.codes[rows]
        return np.maximum(codes, -self._can_be_missing.astype(np.int32), out=codes)

    def incidence(self, tables: Floats) -> Incidence:
        """Return the factors as `needed_slices` takes them."""
        count = len(self.factors)
        own = np.full(len(self.sizes), -1)
        if self._directed:
            own[self.factors] = np.arange(count)
        has_zeros = np.ones(len(self.depths), np.bool_)
        has_zeros[:count] = np.minimum.reduceat(tables, self.bounds[:count]) == 0
        firsts = bounds_of(np.bincount(self.members, minlength=len(self.sizes)))
        owners = np.arange(len(self.depths)).repeat(self.depths)
        owners = owners[self.members.argsort(kind="stable")]
        scopes = self.sizes, self.starts, self.members, self.strides
        return Incidence(*scopes, self.bounds, self.row_steps, firsts, owners, own, has_zeros)

    def tables(self, model: FactorGraph) -> Floats:
        """Return the first part of the array."""
        tables = [np.asarray(model.tables[factor]) for factor in self.factors]
        return np.concatenate([NOTHING, *tables], axis=None)

    def row_logs(self, seen: Observations, rows: Ints) -> Floats:
        """Return the rest of the array, in logarithms, with a row for each of `rows`."""
        blocks = [seen.likelihoods[variable](rows) for variable in self.likelihoods]
        return np.hstack([*blocks, np.zeros((len(rows), self.kept_cells))])

    def values(self, tables: Floats, row_logs: Floats, in_logs: int) -> tuple[Floats, float]:
        """Return the array with room for a root, and the log of what was divided out of it."""
        if in_logs:
            return np.concatenate([log_of(tables), row_logs, -math.inf], axis=None), 0.0
        values = np.concatenate([tables, row_logs, 0.0], axis=None)
        if not self.row_cells:
            return values, 0.0
        runs = bounds_of(np.tile(np.diff(self.bounds[len(self.factors) :]), len(row_logs)))
        return values, linear_runs(row_logs.ravel(), runs, values[len(tables) : -1]).sum()

    def split(self, values: Floats, rows: int) -> tuple[dict[int, Floats], dict[int, Floats]]:
        """Return the parts of such an array by factor, and with a row for each by variable."""
        count = len(self.factors)
        tables = np.split(values[: self.table_cells], self.bounds[1:count])
        by_row = values[self.table_cells :].reshape(rows, self.row_cells)
        blocks = np.split(by_row, self.bounds[count + 1 : -1] - self.table_cells, axis=1)
        return (
            dict(zip(self.factors, tables, strict=False)),
            dict(zip(self.likelihoods, blocks, strict=False)),
        )


class Holes:
    """The plan for rows with these `codes`, which serves any values of the `entries`.

    It sums over the holes, or for the variables `best` maximises. It takes the factors that are
    `needed` in each row, by default all of them.
    """

    def __init__(
        self,
        entries: Entries,
        codes: Codes,
        best: Sequence[int] | None = None,
        needed: Flags | None = None,
    ) -> None:
        self._entries = entries
        self._best = best
        self._known = codes.clip(0)
        self._is_hole = np.zeros(codes.shape, np.bool_)
        uses = np.zeros(0, np.int64)
        if needed is None:
            self._is_hole = codes == MISSING
            holed = self._is_hole.take(entries.members, axis=1)
            needed = np.logical_or.reduceat(holed, entries.starts[:-1], axis=1)
            needed[:, len(entries.factors) :] = True
            steps = self._known.take(entries.members, axis=1) * entries.strides
            origins = np.add.reduceat(steps, entries.starts[:-1], axis=1) + entries.bounds[:-1]
            uses = np.bincount(origins[~needed])
        self._settled = uses.nonzero()[0], uses[uses > 0]
        """The entries that rows pick from tables in which they have no hole, and how often."""

        # A slice is a factor in one row. It starts at the entry with every hole in its first state.
        rows, factors = np.divmod(np.flatnonzero(needed), needed.shape[1])
        depths = entries.depths[factors]
        starts = bounds_of(depths)
        axes = (entries.starts[factors] - starts[:-1]).repeat(depths) + np.arange(starts[-1])
        members = entries.members[axes]
        cells = (rows * codes.shape[1]).repeat(depths) + members
        origins = np.add.reduceat(self._known.take(cells) * entries.strides[axes], starts[:-1])
        origins += entries.bounds[factors] + rows * entries.row_steps[factors]
        self._bases = np.append(origins, entries.table_cells + len(codes) * entries.row_cells)
        self._wanted = (factors == len(entries.depths) - 1) | (not entries.kept_cells)

        # Each hole is a new variable. The model's own, with one state left, stand for what is seen.
        is_open = codes.take(cells) == MISSING
        self._is_hole.put(cells[is_open], True)
        holes = np.flatnonzero(self._is_hole)
        numbers = np.empty(codes.size, np.int64)
        numbers[holes] = codes.shape[1] + np.arange(len(holes))
        members[is_open] = numbers[cells[is_open]]
        variables = holes % codes.shape[1]
        sizes = np.append(entries.sizes, entries.sizes[variables])
        first = bounds_of(sizes)
        live = np.ones(first[-1], np.bool_)
        live[: first[codes.shape[1]]] = False
        live[first[: codes.shape[1]]] = True
        count = len(factors)
        blank = np.zeros(count, np.int64)
        graph = FlatGraph(sizes, first, starts, members, count, blank, NOTHING, blank > 0)
        maximised = codes.shape[1] + np.flatnonzero(np.isin(variables, best)) if best else ()
        self.plan = plan(
            graph, (), maximised, scopes=restrict(graph, np.arange(count), live), runs=0
        )

    def log_total(self, tables: Floats, row_logs: Floats) -> float:
        """Return the sum of the rows' log totals, for these values of the entries."""
        return self._run(tables, row_logs, lambda runner, feeds: runner.sweep(feeds, _ONE_ROW))

    def posteriors(self, tables: Floats, row_logs: Floats) -> tuple[float, Floats]:
        """Return that too, and the number of times that the rows are expected to use each entry."""
        mass = np.zeros(self._bases[-1] + 1)
        total = self._run(
            tables, row_logs, lambda runner, feeds: runner.sweep(feeds, _ONE_ROW, POSTERIORS, mass)
        )
        places, times = self._settled
        mass[places] += times
        return total, mass[:-1]

    def best_states(self, tables: Floats, row_logs: Floats) -> tuple[float, Codes]:
        """Return the sum of the rows' greatest log totals, and the states of `best` there."""
        count = len(self.plan.stages)
        path = Path(np.zeros((count, 1), np.int32), np.arange(count), _ONE_ROW)
        total = self._run(
            tables, row_logs, lambda runner, feeds: runner.trace(feeds, _ONE_ROW, path, MAX)
        )
        states = self._known.copy()
        states[self._is_hole] = path.states[states.shape[1] :, 0]
        return total, states[:, list(self._best or ())].T

    @cached_property
    def _task(self) -> Task:
        if self._best is not None:
            return Task(self.plan, traced=True)
        return Task(self.plan, wanted=self._wanted)

    def _run(
        self, tables: Floats, row_logs: Floats, run: Callable[[AnyRunner, Feeds], Floats]
    ) -> float:
        places, times = self._settled
        settled = float((log_of(tables[places]) * times).sum())
        if not len(self._wanted):
            return settled
        keys = np.zeros((len(self._bases), 1), np.int32)
        runner_for = self._task.tier()

        def attempt(in_logs: int) -> float:
            values, shift = self._entries.values(tables, row_logs, in_logs)
            feeds = Feeds(values, self._bases, self._bases, keys)
            return float(run(runner_for(in_logs), feeds)[0] + shift)

        return settled + linear_or_logs(attempt)


def _strides(sizes: Ints, starts: Ints) -> Ints:
    """Return the stride of each axis of tables whose `sizes` lie between `starts`."""
    strides = np.ones(len(sizes), np.int64)
    for back in range(2, np.diff(starts).max(initial=0) + 1):
        axes = (starts[1:] - back)[np.diff(starts) >= back]
        strides[axes] = strides[axes + 1] * sizes[axes + 1]
    return strides
