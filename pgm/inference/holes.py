"""Many rows of a table as one factor graph, whose variables are just their missing cells.

What a row holds picks a slice of each factor. The slices over its holes mostly fall apart into
small pieces, however wide the model is, and one plan eliminates those of all the rows.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, bounds_of, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Observations
from pgm.inference.plan import plan
from pgm.inference.task import AnyRunner, Task
from pgm.kernels.elimination.flat_graph import FlatGraph
from pgm.kernels.elimination.runner import NOTHING
from pgm.kernels.elimination.sweep import POSTERIORS, Feeds
from pgm.kernels.elimination.trace import Path
from pgm.kernels.semiring import MAX
from pgm.kernels.underflow import linear_or_logs, linear_runs

_ONE_ROW: Ints = np.zeros(1, np.int64)


class Entries:
    """Where each entry of each factor lies in one array: the tables, then each row's likelihoods.

    Only the factors that bear on the evidence, or on the variables `asked`, take part.
    """

    def __init__(self, model: FactorGraph, seen: Observations, asked: Sequence[int] = ()) -> None:
        factors = [f for f, table in enumerate(model.tables) if table is not None]
        if model.directed:
            observed = [v for v, codes in seen.codes.items() if codes.max(initial=MISSING) >= 0]
            factors = sorted(model.ancestors([*asked, *observed, *seen.likelihoods]) & {*factors})
        self.factors = factors
        self.likelihoods = list(seen.likelihoods)
        scopes = [model.scopes[f] for f in factors] + [*map(model.evidence_scope, self.likelihoods)]
        self.bounds = bounds_of([math.prod(model.shape(scope)) for scope in scopes])
        self.table_cells = int(self.bounds[len(factors)])
        self.row_cells = int(self.bounds[-1]) - self.table_cells
        # A last variable, of one state, keeps every scope from being empty.
        self.sizes = np.array([*model.sizes, 1], np.int64)
        scopes = [scope or (len(model.sizes),) for scope in scopes]
        self.starts = bounds_of(list(map(len, scopes)))
        self.members = np.fromiter(chain(*scopes), np.int64)
        self.owners = np.arange(len(scopes)).repeat(np.diff(self.starts))
        shapes = [self.sizes[list(scope)].tolist() for scope in scopes]
        strides = [math.prod(shape[at + 1 :]) for shape in shapes for at in range(len(shape))]
        self.strides = np.array(strides, np.int64)
        self.can_be_missing = np.isin(np.arange(len(self.sizes)), [*self.members, *asked])
        self.can_be_missing &= self.sizes > 1

    def table_logs(self, model: FactorGraph) -> Floats:
        """Return the first part of the array, in logarithms."""
        tables = [np.asarray(model.tables[factor]) for factor in self.factors]
        return log_of(np.concatenate([NOTHING, *tables], axis=None))

    def logs(self, table_logs: Floats, seen: Observations, rows: Ints) -> Floats:
        """Return the whole array, for some `rows`."""
        if not self.likelihoods:
            return table_logs
        blocks = [seen.likelihoods[variable](rows) for variable in self.likelihoods]
        return np.concatenate([table_logs, np.hstack(blocks)], axis=None)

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

    It sums over the holes, or for the variables `best` maximises.
    """

    def __init__(self, entries: Entries, codes: Codes, best: Sequence[int] | None = None) -> None:
        self._best = best
        codes = np.pad(codes, [(0, 0), (0, 1)])
        self._known = codes.clip(0)
        self._is_hole = (codes == MISSING) & entries.can_be_missing
        variables = self._is_hole.nonzero()[1]
        sizes = entries.sizes[variables]
        numbers = self._is_hole.cumsum().reshape(codes.shape) - 1

        # Each factor's first entry in each row, with every hole in its first state.
        steps = self._known.take(entries.members, axis=1) * entries.strides
        origins = np.add.reduceat(steps, entries.starts[:-1], axis=1) + entries.bounds[:-1]
        origins[:, len(entries.factors) :] += entries.row_cells * np.arange(len(codes))[:, None]

        # A slice is a factor in a row where it has holes, and those are its axes.
        rows, members = self._is_hole.take(entries.members, axis=1).nonzero()
        places = rows * origins.shape[1] + entries.owners[members]
        firsts = np.flatnonzero(np.diff(places, prepend=-1))
        depths = np.diff(firsts, append=len(places))
        holes = numbers[rows, entries.members[members]]
        widths = np.multiply.reduceat(sizes[holes], firsts)
        self._settled = np.delete(origins.ravel(), places[firsts])
        self._sources = origins.ravel()[places[firsts]].repeat(widths)
        self._sources += _offsets(firsts, depths, widths, sizes[holes], entries.strides[members])

        # The slices over one hole multiply into one factor for it. The others are factors as is.
        is_joint = depths > 1
        self._bounds = _bounds(np.concatenate([sizes, widths[is_joint]]))
        factors = np.where(is_joint, len(sizes) + is_joint.cumsum() - 1, holes[firsts])
        self._targets = self._bounds[factors].repeat(widths) + _counting(widths)
        count = len(self._bounds) - 1
        graph = FlatGraph(
            sizes=sizes,
            first=_bounds(sizes),
            starts=_bounds(np.concatenate([np.ones(len(sizes), np.int64), depths[is_joint]])),
            members=np.concatenate([np.arange(len(sizes)), holes[is_joint.repeat(depths)]]),
            fed=count,
            offsets=np.zeros(count, np.int64),
            tables=NOTHING,
            positive=np.zeros(count, np.bool_),
        )
        self.plan = plan(graph, maximised=np.flatnonzero(np.isin(variables, best or ())), runs=0)

    def log_total(self, logs: Floats) -> float:
        """Return the sum of the rows' log totals, for the logarithms of the entries."""
        return self._run(logs, lambda runner, feeds: runner.sweep(feeds, _ONE_ROW))

    def posteriors(self, logs: Floats) -> tuple[float, Floats]:
        """Return that too, and the number of times that the rows are expected to use each entry."""
        mass = np.zeros(self._bounds[-1])
        total = self._run(
            logs, lambda runner, feeds: runner.sweep(feeds, _ONE_ROW, POSTERIORS, mass)
        )
        counts = _sums(self._sources, mass[self._targets], len(logs))
        return total, counts + np.bincount(self._settled, minlength=len(logs))

    def best_states(self, logs: Floats) -> tuple[float, Codes]:
        """Return the sum of the rows' greatest log totals, and the states of `best` there."""
        count = len(self.plan.stages)
        path = Path(np.zeros((count, 1), np.int32), np.arange(count), _ONE_ROW)
        total = self._run(logs, lambda runner, feeds: runner.trace(feeds, _ONE_ROW, path, MAX))
        states = self._known.copy()
        states[self._is_hole] = path.states[:, 0]
        return total, states[:, list(self._best or ())].T

    @cached_property
    def _task(self) -> Task:
        if self._best is not None:
            return Task(self.plan, traced=True)
        return Task(self.plan, wanted=np.ones(self.plan.graph.fed, np.bool_))

    def _run(self, logs: Floats, run: Callable[[AnyRunner, Feeds], Floats]) -> float:
        settled = float(logs[self._settled].sum())
        if not len(self._targets):
            return settled
        products = _sums(self._targets, logs[self._sources], self._bounds[-1])
        keys = np.zeros((len(self._bounds), 1), np.int32)
        runner_for = self._task.tier()

        def attempt(in_logs: int) -> float:
            values = np.append(products, -math.inf if in_logs else 0.0)
            shift = 0.0 if in_logs else linear_runs(products, self._bounds, values[:-1]).sum()
            feeds = Feeds(values, self._bounds, self._bounds, keys)
            return float(run(runner_for(in_logs), feeds)[0] + shift)

        return settled + linear_or_logs(attempt)


def _sums(places: Ints, amounts: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(places, amounts, size), np.float64)


def _bounds(lengths: Ints) -> Ints:
    return np.append(0, lengths.cumsum())


def _counting(lengths: Ints) -> Ints:
    """Return 0, 1, … afresh for each of `lengths`."""
    bounds = _bounds(lengths)
    return np.arange(bounds[-1]) - bounds[:-1].repeat(lengths)


def _offsets(firsts: Ints, depths: Ints, widths: Ints, sizes: Ints, strides: Ints) -> Ints:
    """Return how far each cell of each slice is from its first, in the table that it is cut from.

    A slice has `depths` axes, whose `sizes` and `strides` begin at `firsts`.
    """
    rest = _counting(widths)
    offsets = np.zeros(len(rest), np.int64)
    cells = np.arange(len(rest))
    axes = (firsts + depths - 1).repeat(widths)
    while len(cells):
        rest, states = np.divmod(rest, sizes[axes])
        offsets[cells] += states * strides[axes]
        going = rest.nonzero()[0]
        cells = cells[going]
        rest = rest[going]
        axes = axes[going] - 1
    return offsets
