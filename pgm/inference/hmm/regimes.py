"""A chain of regimes whose numbers are mixtures, or regressions on numbers that were observed.

Neither ties one step to another. With the components summed out, and the numeric parents known,
each step has a likelihood over the regime alone, and the plain chain's passes do the rest.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pgm.arrays import Codes, Floats, Ints, dense, is_sparse, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Observations, Rows, indicators
from pgm.factors.sequences import Sequences
from pgm.inference.hmm.chain import Chain
from pgm.inference.interface.algorithm import InterfaceAlgorithm
from pgm.inference.kalman.series import Series, factors_of, switches_of
from pgm.inference.over_time import Method
from pgm.kernels.learning.tuning import JOINT_STATES
from pgm.memory import require_cells


def with_regimes(graph: FactorGraph, general: Method) -> Method:
    """Return the method for regimes if `graph` has their shape, and otherwise the `general` one."""
    shape = None if isinstance(general, Chain) else regime_shape(graph)
    return general if shape is None else Regimes(graph, *shape, general)


def regime_shape(graph: FactorGraph) -> tuple[int, dict[int, int]] | None:
    """Return the regime, and the variable that picks the component of each number that has one.

    Return None unless all the rest hangs from the regime within a step.
    """
    variables = range(len(graph.sizes))
    numbers = list(filter(graph.is_continuous, variables))
    moving = [v for v in variables if v not in numbers and len(factors_of(graph, v)) > 1]
    if graph.static or len(moving) != 1 or not numbers:
        return None
    [regime] = moving
    first, *later = [graph.links(phase[regime]) for phase in graph.phases]
    if first or len(factors_of(graph, regime)) > 2 or any(x != [(regime, 1)] for x in later):
        return None
    if any(graph.links(v) != [(regime, 0)] for v in variables if v not in (regime, *numbers)):
        return None
    if any(any(graph.lags[factor]) for v in numbers for factor in factors_of(graph, v)):
        return None
    picks = [(v, parent) for v in numbers for parent in switches_of(graph, v) - {regime}]
    is_one_to_one = len(picks) == len(dict(picks)) == len({parent for _, parent in picks})
    return (regime, dict(picks)) if is_one_to_one else None


class Regimes(Method):
    """Answers about the `regime`. Those that need the `components` go to the `general` method."""

    def __init__(
        self, graph: FactorGraph, regime: int, components: Mapping[int, int], general: Method
    ) -> None:
        self.graph = graph
        self.regime = regime
        self.components = components
        self.general = general
        self._start = graph.phases[0][regime]
        plain = self._plain_graph()
        self.chain = Chain(plain, regime, InterfaceAlgorithm(plain))

    def _plain_graph(self) -> FactorGraph:
        """Return the chain in which numbers and components alike are sensors of the regime."""
        graph = self.graph
        variables = list(range(len(graph.sizes)))
        factors = [*variables, self._start]
        sizes = list(graph.sizes)
        scopes = [graph.scopes[factor] for factor in factors]
        lags = [graph.lags[factor] for factor in factors]
        tables = [graph.tables[factor] for factor in factors]
        for variable in [*filter(graph.is_continuous, variables), *self.components.values()]:
            sizes[variable] = 1
            scopes[variable] = (self.regime,)
            lags[variable] = (0,)
            tables[variable] = None
        first = [len(variables) if v == self.regime else v for v in variables]
        return FactorGraph(sizes, scopes, tables, lags=lags, phases=[first, variables])

    def mixture_of(self, variable: int) -> tuple[Floats, Ints]:
        """Return, by regime and component, a number's weights and the rows of its table."""
        graph = self.graph
        component = self.components.get(variable)
        shares = np.ones((graph.sizes[self.regime], 1))
        if component is not None:
            shares = dense(graph.tables[component]).reshape(len(shares), -1)
        states = dict(zip((self.regime, component), np.indices(shares.shape), strict=True))
        rows = np.zeros(shares.shape, np.int64)
        for parent in graph.scopes[variable]:
            rows = rows * graph.sizes[parent] + states[parent]
        return shares, rows

    def _suits(self, sequences: Sequences, asked: Sequence[int] = ()) -> bool:
        """Return whether the plain chain can answer."""
        seen = sequences.seen
        components = set(self.components.values())
        unread = {own for v, own in self.components.items() if v not in seen.likelihoods}
        return (
            sequences.belief is None
            and components.isdisjoint([*asked, *seen.likelihoods])
            and unread.isdisjoint(seen.codes)
        )

    def plain(self, sequences: Sequences) -> Sequences:
        """Return the evidence as `chain` takes it."""
        readings = self._readings(sequences)
        return self._with(sequences, {v: each.likelihood for v, each in readings.items()})

    def _readings(self, sequences: Sequences) -> dict[int, "_Readings"]:
        series = Series(self.graph, sequences)
        numbers = filter(self.graph.is_continuous, sequences.seen.likelihoods)
        return {v: _Readings(self, series, v) for v in numbers}

    def _with(
        self, sequences: Sequences, likelihoods: Mapping[int, Callable[[Any], Floats]]
    ) -> Sequences:
        seen = sequences.seen
        codes = {v: each for v, each in seen.codes.items() if v not in self.components.values()}
        merged = {**seen.likelihoods, **likelihoods}
        return replace(sequences, seen=Observations(seen.count, codes, merged))

    def log_totals(self, sequences: Sequences) -> Floats:
        if not self._suits(sequences):
            return self.general.log_totals(sequences)
        return self.chain.log_totals(self.plain(sequences))

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        if not self._suits(sequences, asked):
            return self.general.posteriors(sequences, asked, smooth)
        return self.chain.posteriors(self.plain(sequences), asked, smooth)

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        if not self._suits(sequences, asked):
            return self.general.latest(sequences, asked, steps)
        return self.chain.latest(self.plain(sequences), asked, steps)

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        if list(asked) != [self.regime] or not self._suits(sequences):
            return self.general.best(sequences, asked)
        return self.chain.best(self.plain(sequences), asked)

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        return self.general.update(window, asked)

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        return self.general.draw(sequences, seed)

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        is_numeric = all(map(self.graph.is_continuous, sequences.seen.likelihoods))
        if not (is_numeric and sequences.seen.count and self._suits(sequences)):
            yield from self.general.expectations(sequences)
        elif self._is_small_mixture(sequences):
            yield from self._joint_expectations(sequences)
        else:
            yield from self._summed_expectations(sequences)

    def _is_small_mixture(self, sequences: Sequences) -> bool:
        """Return whether the model is one mixture of few parts, and only its number is seen."""
        graph = self.graph
        if len(graph.sizes) != 3 or not self.components or sequences.seen.codes:
            return False
        [(number, component)] = self.components.items()
        return (
            factors_of(graph, number) == [number]
            and graph.scopes[number] == (self.regime, component)
            and graph.sizes[self.regime] * graph.sizes[component] <= JOINT_STATES
            and not is_sparse(graph.tables[self.regime])
        )

    def _joint_expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        """Yield the E step from a plain chain whose state is a regime and a component."""
        [(number, component)] = self.components.items()
        shares, _ = self.mixture_of(number)
        plain = self.chain.graph
        start = len(plain.sizes)
        sizes = list(plain.sizes)
        sizes[self.regime] = shares.size
        tables = list(plain.tables)
        moves = dense(tables[self.regime]).repeat(shares.shape[1], axis=0)
        tables[self.regime] = (moves[:, :, None] * shares).reshape(shares.size, shares.size)
        tables[start] = (dense(tables[start]).reshape(-1, 1) * shares).ravel()
        joint = replace(plain, sizes=sizes, tables=tables)
        for found in Chain(joint, self.regime, InterfaceAlgorithm(joint)).expectations(sequences):
            moved = found.counts[self.regime].reshape(*shares.shape, *shares.shape)
            firsts = found.counts[start].reshape(shares.shape)
            counts = {
                self.regime: moved.sum(axis=(1, 3)).ravel(),
                component: (firsts + moved.sum(axis=(0, 1))).ravel(),
                self._start: firsts.sum(axis=1),
            }
            yield replace(found, counts=counts)

    def _summed_expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        """Yield the E step from the chain of regimes, with any components summed out."""
        readings = self._readings(sequences)
        parts = {variable: each.parts(slice(None)) for variable, each in readings.items()}
        likelihoods = {v: partial(_by_row, logs) for v, (logs, _) in parts.items()}
        for found in self.chain.expectations(self._with(sequences, likelihoods)):
            assert isinstance(found.rows, slice)
            counts = dict(found.counts)
            counts[self._start] = counts.pop(len(self.graph.sizes))
            for variable, beliefs in found.parents.items():
                own = parts[variable][1][:, :, found.rows]
                shares = np.multiply(own, beliefs.T[:, None], order="C")
                if variable in self.components:
                    counts[self.components[variable]] = shares.sum(axis=2).ravel()
                yield from readings[variable].expectations(found.rows, shares)
            yield Expectations(found.rows, found.log_totals, counts, {})


class _Readings:
    """The evidence on one number, and on the variable that picks its component, if any.

    Arrays are regimes by components by rows, since NumPy is slow along a short last axis.
    """

    def __init__(self, method: Regimes, series: Series, variable: int) -> None:
        self.graph = series.graph
        self.variable = variable
        self.seen = series.sequences.seen
        self.phases = series.phases
        self.axes = method.regime, method.components.get(variable)
        self.log_weights = log_of(method.mixture_of(variable)[0])[:, :, None]

    def _served(self, rows: slice) -> Iterator[tuple[int, Ints]]:
        """Yield the factor of each first step that has its own, and its places among `rows`."""
        for phase, factors in enumerate(self.graph.phases):
            if (factor := factors[self.variable]) != self.variable:
                places = np.flatnonzero(self.phases[rows] == phase)
                if len(places):
                    yield factor, places

    def _densities(self, factor: int, rows: Rows) -> Floats:
        """Return the log densities of `rows`, which `factor` serves, ready to broadcast."""
        scope = self.graph.scopes[factor]
        logs = self.seen.likelihoods[self.variable](rows).T.reshape(*self.graph.shape(scope), -1)
        order = [scope.index(axis) for axis in self.axes if axis in scope]
        shape = [self.graph.sizes[a] if a is not None and a in scope else 1 for a in self.axes]
        return logs.transpose(*order, len(scope)).reshape(*shape, -1)

    def _joint(self, rows: slice) -> Floats:
        """Return ln p(component, number | regime) in `rows`."""
        start, stop, _ = rows.indices(self.seen.count)
        shape = (*self.log_weights.shape[:2], stop - start)
        require_cells(3 * int(np.prod(shape)), "The densities of the components")
        logs = np.empty(shape)
        is_later = np.ones(stop - start, np.bool_)
        for factor, places in self._served(rows):
            logs[:, :, places] = self._densities(factor, start + places)
            is_later[places] = False
        if len(later := np.flatnonzero(is_later)):
            if len(later) == stop - start - later[0]:
                run = slice(start + int(later[0]), stop)
                logs[:, :, later[0] :] = self._densities(self.variable, run)
            else:
                logs[:, :, later] = self._densities(self.variable, start + later)
        if (component := self.axes[1]) is not None:
            logs += self.log_weights
            if component in self.seen.codes:
                logs += log_of(indicators(self.seen.codes[component][rows], shape[2], shape[1])).T
        return logs

    def parts(self, rows: slice) -> tuple[Floats, Floats]:
        """Return ln p(evidence | regime), and P(component | regime, evidence), in `rows`."""
        logs = self._joint(rows)
        if logs.shape[1] == 1:
            return logs[:, 0], np.broadcast_to(1.0, logs.shape)
        peaks = logs.max(axis=1, keepdims=True)
        peaks[peaks == -np.inf] = 0
        logs -= peaks
        shares = np.exp(logs, out=logs)
        totals = shares.sum(axis=1, keepdims=True)
        shares /= np.where(totals > 0, totals, 1)
        return (log_of(totals) + peaks)[:, 0], shares

    def likelihood(self, rows: slice) -> Floats:
        """Return ln p(evidence | regime), shape (rows, regimes)."""
        return _by_row(self.parts(rows)[0], slice(None))

    def expectations(self, rows: slice, shares: Floats) -> Iterator[Expectations]:
        """Yield each factor's part of the posterior `shares` of `rows`, which are overwritten."""
        for factor, places in self._served(rows):
            own = self._by_parents(factor, shares[:, :, places])
            yield Expectations(rows.start + places, np.zeros(0), {}, {factor: own})
            shares[:, :, places] = 0
        later = self._by_parents(self.variable, shares)
        yield Expectations(rows, np.zeros(0), {}, {self.variable: later})

    def _by_parents(self, factor: int, shares: Floats) -> Floats:
        """Return `shares` with a column for each row of the table of `factor`."""
        kept = "".join("rc"[self.axes.index(parent)] for parent in self.graph.scopes[factor])
        kept += "c" if self.axes[1] is None else ""  # To sum over one component would copy.
        return np.asarray(np.einsum(f"rcn->{kept}n", shares).reshape(-1, shares.shape[2]).T)


def _by_row(logs: Floats, rows: Rows) -> Floats:
    """Return some `rows` of log likelihoods that are held regime by regime."""
    return np.stack(list(logs[:, rows]), axis=1)
