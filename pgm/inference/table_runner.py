"""The NumPy tier: a plan's factors as `TableFactor`s, put through the textbook algorithms."""

from functools import partial
from math import prod

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.protocol import Scope
from pgm.factors.table import TableFactor
from pgm.inference.backtracking import draw_states, most_likely_states
from pgm.inference.backward_pass import posteriors
from pgm.inference.plan import Plan
from pgm.inference.variable_elimination import buckets, eliminate
from pgm.kernels.elimination.flat_graph import MAXIMISED, FlatGraph, Scopes
from pgm.kernels.elimination.runner import ELIMINATION, NOTHING
from pgm.kernels.elimination.sweep import EVERY, FORWARD, SMOOTHED, Feeds
from pgm.kernels.elimination.trace import Path
from pgm.kernels.elimination.tuning import NUMPY_CHUNK_WORK
from pgm.kernels.randomness import uniforms
from pgm.kernels.semiring import MAX
from pgm.kernels.threads import spans
from pgm.kernels.underflow import FAINT, UnderflowError


class TableRunner:
    """Answers as the compiled `Runner` does. `logs` says whether the feeds hold logarithms."""

    @ELIMINATION.doing_without()
    def __init__(
        self, plan: Plan, graph: FlatGraph, wanted: Flags | None, in_turn: bool, logs: int
    ) -> None:
        self.logs = logs
        self.table_cells = len(graph.tables)
        self._graph = graph
        self._wanted = wanted
        self._order = plan.order
        self._maximised = set(np.flatnonzero(plan.stages == MAXIMISED).tolist())
        affordable = min(NUMPY_CHUNK_WORK / (plan.cost + 1), plan.roomy_rows)
        self._at_once = 1 if in_turn else max(int(affordable), 1)
        self._kept, self._root_cells = _live_cells(graph, plan.scopes, plan.kept)
        self._inputs = input_cells(graph, plan.scopes)
        self._tables = [
            TableFactor(scope, graph.tables[graph.offsets[factor] + cells])
            for factor, (scope, cells) in self._inputs.items()
            if factor >= graph.fed
        ]

    @ELIMINATION.doing_without()
    def sweep(
        self,
        feeds: Feeds,
        rows: Ints,
        goal: int = FORWARD,
        mass: Floats = NOTHING,
        counts: Floats = NOTHING,
        only: int = EVERY,
    ) -> Floats:
        """Run `rows`, and return the logarithm of each one's total. See `Runner.sweep`."""
        totals = np.empty(len(rows))
        for span in spans(len(rows), self._at_once):
            some = rows[span]
            factors = self._factors(feeds, some)
            if goal == FORWARD:
                root = eliminate(factors, self._order, self._maximised)
                totals[span] = self._store_root(root, feeds, some)
                continue
            steps = list(buckets(factors, self._order))
            totals[span] = self._store_root(steps[-1].result, feeds, some)
            places = _places(feeds, -1, some, self._root_cells)
            if goal == SMOOTHED:
                root = TableFactor(self._kept, mass[places])
            else:
                root = self._read(self._kept, feeds.values[places])
            numbered = zip(self._inputs, factors, strict=False)
            wanted = {f: own for f, own in numbered if self._wanted is not None and self._wanted[f]}
            wanted = wanted if only == EVERY else {only: wanted[only]}
            found = posteriors(steps, list(wanted.values()), root)
            for factor, posterior in zip(wanted, found, strict=True):
                scope, cells = self._inputs[factor]
                if factor < self._graph.fed:
                    read = posterior.array if goal == SMOOTHED else posterior.probabilities
                    np.add.at(mass, _places(feeds, factor, some, cells), read(scope))
                else:
                    counts[self._graph.offsets[factor] + cells] += posterior.array(scope).sum(0)
        return totals

    @ELIMINATION.doing_without()
    def trace(self, feeds: Feeds, rows: Ints, path: Path, ring: int, seed: int = 0) -> Floats:
        """Sweep `rows`, and fill in `path`: `MAX` picks the best states, and `SUM` draws them."""
        totals = np.empty(len(rows))
        draws = path.states.shape[1]
        for span in spans(len(rows), self._at_once if ring == MAX else 1):
            some = rows[span]
            steps = list(buckets(self._factors(feeds, some), self._order, self._maximised))
            totals[span] = self._store_root(steps[-1].result, feeds, some)
            slots = path.slots[:, None] + path.places[some]
            kept = {variable: path.states[slots[variable]].ravel() for variable in self._kept}
            if ring == MAX:
                states = most_likely_states(steps, self._maximised, kept)
            else:
                states = draw_states(steps, partial(_chances, seed, slots[:, 0], draws), kept)
            for variable, chosen in states.items():
                path.states[slots[variable]] = chosen[..., None] if ring == MAX else chosen
        return totals

    def _factors(self, feeds: Feeds, rows: Ints) -> list[TableFactor]:
        fed = [
            self._read(scope, feeds.values[_places(feeds, factor, rows, cells)])
            for factor, (scope, cells) in self._inputs.items()
            if factor < self._graph.fed
        ]
        return fed + self._tables or [TableFactor((), np.ones(()))]

    def _read(self, scope: Scope, values: Floats) -> TableFactor:
        if self.logs:
            return TableFactor.from_logs(scope, values)
        if (values == FAINT).any():
            raise UnderflowError
        return TableFactor(scope, values)

    def _store_root(self, root: TableFactor, feeds: Feeds, rows: Ints) -> Floats:
        """Write each row's root, normalised, among the feeds, and return its log total."""
        if self.logs:
            values = root.normalized().logs(self._kept)
        else:
            values = root.probabilities(self._kept)
            if (values <= FAINT).any(where=root.logs(self._kept) > -np.inf):
                raise UnderflowError
        feeds.values[_places(feeds, -1, rows, self._root_cells)] = values
        return root.log_total()


def input_cells(graph: FlatGraph, scopes: Scopes) -> dict[int, tuple[Scope, Ints]]:
    """Return each factor's variables that have a choice of states, and their cells in its table."""
    return {
        f: _live_cells(graph, scopes, graph.members[graph.starts[f] : graph.starts[f + 1]])
        for f in scopes.factors.tolist()
    }


def _live_cells(graph: FlatGraph, scopes: Scopes, members: Ints) -> tuple[Scope, Ints]:
    scope = [variable for variable in members.tolist() if graph.sizes[variable] > 1]
    shape = graph.sizes[scope].tolist()
    cells = np.arange(prod(shape)).reshape(shape)
    for axis, variable in enumerate(scope):
        if scopes.sizes[variable] < shape[axis]:
            cells = cells.compress(scopes.live[graph.first[variable] :][: shape[axis]], axis)
    return tuple([variable for variable in scope if scopes.sizes[variable] > 1]), cells.squeeze()


def _places(feeds: Feeds, feed: int, rows: Ints, cells: Ints) -> Ints:
    """Return where some `cells` of a fed factor are, with a leading axis of `rows`."""
    starts = feeds.bases[feed] + feeds.keys[feed, rows] * feeds.widths[feed]
    return np.asarray(np.add.outer(cells.T, starts).T)


def _chances(seed: int, streams: Ints, draws: int, variable: int) -> Floats:
    return uniforms(seed, streams[variable], 0, draws)
