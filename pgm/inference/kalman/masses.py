"""Forward-backward for readings that some states make certain, and others give a density.

A point mass outweighs any density, so only the possible paths on the most masses have weight. Each
cell of a belief therefore has a *level*, the most masses on any path to it, beside the log weight
of those paths. A cell below the top level has no probability now, but is kept, since it may yet
catch up.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm.arrays import Array, Codes, Floats, Ints, dense, log_of, row_numbers
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, indicators
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.over_time import Method
from pgm.kernels.kalman import tuning
from pgm.kernels.randomness import uniforms
from pgm.kernels.semiring import draw_by_weight, first_greatest
from pgm.kernels.threads import spans
from pgm.memory import require_cells

Weigh: TypeAlias = Callable[[Ints], tuple[Floats, Array]]
"""Gives a sensor's log densities in some rows, and how many masses, by its parents' states."""


class _Step(NamedTuple):
    """What the forward pass knows after a `row`."""

    row: int
    given_cell: Floats
    """P(window | the cell that it leads to), by cell."""
    belief: Floats
    """The level of each cell, and under those its log weight."""
    log_scale: float

    @property
    def cells(self) -> Floats:
        """P(cell | evidence so far)."""
        levels, logs = self.belief
        return np.exp(np.where(levels == 0, logs, -np.inf))


class _Windows:
    """Every combination of the discrete ones of `variables`, in a step and as far as it looks back.

    They are in order of the cell of the belief that they lead to. For the best path, those that
    differ only in what is not `maximised` are together.
    """

    def __init__(
        self, graph: FactorGraph, variables: Collection[int], maximised: Sequence[int] | None = None
    ) -> None:
        self.graph = graph
        self.variables = variables
        self.is_best = maximised is not None
        factors = [factor for factor, owner in enumerate(graph.owners) if owner in variables]
        deepest = dict(sorted(link for factor in factors for link in graph.links(factor)))
        current = [(v, 0) for v in sorted(variables) if not graph.is_continuous(v)]
        static = [(v, 0) for v, _ in current if v < graph.static]
        lagged = [(v, lag) for v in deepest for lag in range(1, deepest[v] + 1)]
        outgoing = static + [(v, lag - 1) for v, lag in lagged]
        kept = list(dict.fromkeys([*outgoing, *lagged, *[(v, 0) for v in maximised or ()]]))
        members = list(dict.fromkeys([*kept, *current]))
        sizes = graph.shape(variable for variable, _ in members)
        self.count = prod(sizes)
        require_cells(
            self.count * (len(members) + len(factors) + 8), "One step with exact readings"
        )
        self.shape = prod(sizes[: len(outgoing)]), prod(sizes[len(outgoing) : len(kept)]), -1
        self.states = dict(zip(members, np.indices(sizes).reshape(-1, self.count), strict=True))
        self.before = self._places(static + lagged)
        """The cell that each window comes from."""
        self.rows = {factor: self._places(graph.links(factor)) for factor in factors}
        """Its row of each factor."""
        self.prior = np.full((2, self.shape[0]), -np.inf)
        self.prior[:, :: self.shape[0] // prod(sizes[: len(static)])] = 0

    def _places(self, links: Sequence[tuple[int, int]]) -> Ints:
        columns = [(self.states[link], self.graph.sizes[link[0]]) for link in links]
        return row_numbers(columns, self.count)

    def entries(self, phase: int) -> Iterator[tuple[int, Ints]]:
        """Yield each table that counts in a `phase`, and the entry of it that each window has."""
        graph = self.graph
        for variable in self.variables:
            if not (graph.is_continuous(variable) or (phase and variable < graph.static)):
                factor = graph.phases[phase][variable]
                yield factor, self.rows[factor] * graph.sizes[variable] + self.states[variable, 0]

    def marginal(self, posterior: Floats, variable: int) -> Floats:
        """Return the distribution of `variable`, from one over the windows."""
        return _sums(self.states[variable, 0], posterior)


class PointMasses(Method):
    """Answers in which these `sensors` are weighed by their masses as well as their densities."""

    def __init__(self, graph: FactorGraph, sensors: Mapping[int, Weigh]) -> None:
        self.graph = graph
        self._sensors = sensors

    def _windows(self, data: Sequences, asked: Sequence[int], is_best: bool = False) -> _Windows:
        needed = self.graph.ancestors([*data.seen.codes, *data.seen.likelihoods, *asked])
        return _Windows(self.graph, needed, asked if is_best else None)

    def _phases(self, windows: _Windows, data: Sequences, at: int) -> Iterator[tuple[int, Ints]]:
        """Yield the rows of sequence `at`, a few at a time, each time with the phase they share."""
        start, stop = data.bounds[at : at + 2].tolist()
        last = len(self.graph.phases) - 1
        for phase in range(data.step, min(last, data.step + stop - start)):
            yield phase, np.array([start])
            start += 1
        for some in spans(stop - start, tuning.RUN_CELLS // windows.count + 1):
            yield last, np.arange(start + some.start, start + some.stop)

    def _weights(self, windows: _Windows, data: Sequences, phase: int, rows: Ints) -> Floats:
        """Return, for each of `rows`, the masses and the log weight of every window."""
        graph = self.graph
        masses, logs = found = np.zeros((2, len(rows), windows.count))
        for factor, entries in windows.entries(phase):
            logs += log_of(dense(graph.tables[factor]).ravel()[entries])
        for variable, codes in data.seen.codes.items():
            allowed = indicators(codes[rows], len(rows), graph.sizes[variable])
            logs += log_of(allowed)[:, windows.states[variable, 0]]
        for variable, likelihood in data.seen.likelihoods.items():
            parents = windows.rows[graph.phases[phase][variable]]
            if variable in self._sensors:
                densities, counts = self._sensors[variable](rows)
                logs += densities[:, parents]
                masses += counts[:, parents]
            else:
                logs += likelihood(rows)[:, windows.states.get((variable, 0), parents)]
        return found.swapaxes(0, 1)

    def _forward(self, windows: _Windows, data: Sequences, at: int) -> Iterator[_Step]:
        belief = windows.prior if data.belief is None else data.belief
        for phase, rows in self._phases(windows, data, at):
            for row, own in zip(rows, self._weights(windows, data, phase, rows), strict=True):
                step = _advance(windows, row, belief[:, windows.before] + own)
                belief = step.belief
                yield step

    def _kept(self, windows: _Windows, data: Sequences, at: int) -> list[_Step]:
        length = int(data.bounds[at + 1] - data.bounds[at])
        require_cells(length * (4 * windows.count + 64), "Looking back")
        return list(self._forward(windows, data, at))

    def log_totals(self, sequences: Sequences) -> Floats:
        windows = self._windows(sequences, ())
        totals = np.empty(sequences.count)
        for at in range(sequences.count):
            try:
                totals[at] = sum(step.log_scale for step in self._forward(windows, sequences, at))
            except ImpossibleStepError:
                totals[at] = -np.inf
        return totals

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        windows = _Windows(self.graph, range(len(self.graph.sizes)))
        steps = self._kept(windows, window, 0)
        posterior = _smoothed(windows, steps)[0]
        return [windows.marginal(posterior, variable) for variable in asked], steps[0].belief

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        windows = self._windows(sequences, asked)
        require_cells(sequences.seen.count * sum(self.graph.shape(asked)), "The posteriors")
        found = {v: np.empty((sequences.seen.count, self.graph.sizes[v])) for v in asked}
        for at, start in enumerate(sequences.bounds[:-1]):
            steps = self._forward(windows, sequences, at)
            filtered = (step.cells[:, None] * step.given_cell for step in steps)
            own = _smoothed(windows, self._kept(windows, sequences, at)) if smooth else filtered
            for row, posterior in enumerate(own, start):
                for variable in asked:
                    found[variable][row] = windows.marginal(posterior, variable)
        return found

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        rows = sequences.last_rows(steps)
        return {v: each[rows] for v, each in self.posteriors(sequences, asked, False).items()}

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        windows = self._windows(sequences, asked, is_best=True)
        return self._backtrack(windows, sequences, lambda weights, _: first_greatest(weights))

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        windows = _Windows(self.graph, range(len(self.graph.sizes)))

        def pick(weights: Floats, place: int) -> Ints:
            return draw_by_weight(weights, uniforms(seed, 0, place, 1)[0])

        return self._backtrack(windows, sequences, pick)[1]

    def _backtrack(
        self, windows: _Windows, data: Sequences, pick: Callable[[Floats, int], Ints]
    ) -> tuple[Floats, dict[int, Codes]]:
        """`pick` the last cell of each sequence, and then each window. Its turns are numbered."""
        totals = np.empty(data.count)
        path = np.empty(data.seen.count, np.int64)
        for at in range(data.count):
            steps = self._kept(windows, data, at)
            totals[at] = sum(step.log_scale for step in steps)
            cell = pick(steps[-1].cells, len(path) + at)
            for row, given_cell, *_ in reversed(steps):
                path[row] = cell * given_cell.shape[1] + pick(given_cell[cell], row)
                cell = windows.before[path[row]]
        current = {v: states for (v, lag), states in windows.states.items() if not lag}
        return totals, {v: states[path].astype(np.int32) for v, states in current.items()}

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        graph = self.graph
        windows = self._windows(sequences, ())
        weights = np.ones(sequences.count) if sequences.weights is None else sequences.weights
        leaves = list(filter(graph.is_continuous, sequences.seen.likelihoods))
        for at, weight in enumerate(weights):
            steps = self._kept(windows, sequences, at)
            smoothed = weight * _smoothed(windows, steps)
            totals = np.array([weight * sum(step.log_scale for step in steps)])
            for phase, rows in self._phases(windows, sequences, at):
                own = smoothed[rows - steps[0].row]
                counts = {
                    factor: _sums(entries, own.sum(axis=0))
                    for factor, entries in windows.entries(phase)
                }
                parents = {
                    factor: np.array([_sums(windows.rows[factor], each) for each in own])
                    for factor in [graph.phases[phase][leaf] for leaf in leaves]
                }
                yield Expectations(rows, totals, counts, parents)
                totals = np.zeros(0)


def _advance(windows: _Windows, row: int, weights: Floats) -> _Step:
    """Return the step in which the windows have these levels and log `weights`."""
    levels, logs = weights.reshape(2, *windows.shape)
    levels = np.where(logs > -np.inf, levels, -np.inf)
    best = levels.max(axis=(1, 2))
    if (top := best.max()) == -np.inf:
        raise ImpossibleStepError(row)
    logs = np.where(levels == best[:, None, None], logs, -np.inf)
    sums = np.logaddexp.reduce(logs, axis=2, keepdims=True)
    join = np.maximum if windows.is_best else np.logaddexp
    cells = join.reduce(sums[..., 0], axis=1)
    if windows.is_best:
        logs = np.broadcast_to(sums, logs.shape)
    given_cell = np.exp(logs.reshape(len(cells), -1) - np.nan_to_num(cells, neginf=0)[:, None])
    log_scale = join.reduce(cells[best == top])
    return _Step(row, given_cell, np.array([best - top, cells - log_scale]), log_scale)


def _smoothed(windows: _Windows, steps: Sequence[_Step]) -> Floats:
    """Return P(window | the evidence of all the `steps`) at each of them."""
    found = np.empty((len(steps), windows.count))
    cells = steps[-1].cells
    for at in reversed(range(len(steps))):
        found[at] = (cells[:, None] * steps[at].given_cell).ravel()
        cells = _sums(windows.before, found[at])
    return found


def _sums(places: Ints, weights: Floats) -> Floats:
    """Return the total weight of the windows that have each place."""
    return np.asarray(np.bincount(places, weights.ravel()), np.float64)
