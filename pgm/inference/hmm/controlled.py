"""A chain whose tables at each step are picked by known inputs, such as actions.

The inputs pick an ordinary transition matrix out of the table, so a sparse one stays sparse. The
steps are those of a plain chain, in logarithms.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, Sparse, dense, log_of, row_numbers
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.hmm.sum_product import LogSumProduct
from pgm.inference.over_time import Method
from pgm.inference.viterbi import MaxProduct, best_states
from pgm.kernels.hmm.transition import Transition
from pgm.memory import require_cells

Inputs: TypeAlias = Mapping[tuple[int, int], int]
"""The state of each input, so many steps back."""


def controlled_variable(graph: FactorGraph, inputs: Collection[int]) -> int | None:
    """Return the hidden variable, if `graph` is a plain chain once its `inputs` are known."""
    unknown = [
        (owner, link)
        for factor, owner in enumerate(graph.owners)
        for link in graph.links(factor)
        if link[0] not in inputs
    ]
    if not unknown or graph.static or len(graph.phases) != 2:
        return None
    hidden = unknown[0][1][0]
    is_plain = all(link == (hidden, int(owner == hidden)) for owner, link in unknown)
    return hidden if is_plain else None


class ControlledChain(Method):
    """Answers when every input is seen at every step. Rare questions go to the `general` method."""

    def __init__(
        self, graph: FactorGraph, hidden: int, inputs: Collection[int], general: Method
    ) -> None:
        self.graph = graph
        self.hidden = hidden
        self.inputs = list(inputs)
        self.general = general
        self.size = graph.sizes[hidden]
        self._table = cache(self._picked)
        self._transition = cache(lambda *key: Transition(self._picked(*key).tocsr()))

    def _key(self, variable: int, step: int, inputs: Inputs) -> tuple[int, ...]:
        """Return the factor of `variable` at `step`, and the state of each of its parents."""
        factor = self.graph.phases[min(step, 1)][variable]
        return factor, *[inputs.get(link, MISSING) for link in self.graph.links(factor)]

    def _rows(self, factor: int, *states: int) -> Ints:
        """Return the row of a table for each state of the hidden variable."""
        parents = [
            (np.arange(self.size) if state == MISSING else np.array(state), self.graph.sizes[of])
            for (of, _), state in zip(self.graph.links(factor), states, strict=True)
        ]
        return row_numbers(parents, self.size)

    def _picked(self, factor: int, *states: int) -> Sparse:
        from scipy.sparse import csc_array

        table: Any = self.graph.tables[factor]
        return csc_array(table[self._rows(factor, *states)])

    def _log_likelihood(self, key: tuple[int, ...], symbol: int) -> Floats:
        """Return ln P(a sensor's `symbol` | each hidden state)."""
        if symbol == MISSING:
            return np.zeros(self.size)
        table = self._table(*key)
        entries = slice(*table.indptr[symbol : symbol + 2])
        logs = np.full(self.size, -np.inf)
        logs[table.indices[entries]] = np.log(table.data[entries])
        return logs

    def advance(self, log_beliefs: Floats, inputs: Inputs, sensor: int, symbols: Ints) -> Floats:
        """Return each of `log_beliefs` one step on, given its symbol; all -inf if impossible."""
        model = LogSumProduct(self._transition(*self._key(self.hidden, 1, inputs)))
        key = self._key(sensor, 1, inputs)
        distinct, places = np.unique(symbols, return_inverse=True)
        logs = np.array([self._log_likelihood(key, symbol) for symbol in distinct])
        return model.update(model.predict(log_beliefs), logs[places])[0]

    def _inputs(self, data: Sequences, row: int) -> Inputs:
        now = {(variable, 0): int(data.seen.codes[variable][row]) for variable in self.inputs}
        if row == 0 and data.belief is not None:
            before = data.belief[self.size :].tolist()
        else:
            before = [data.seen.codes[variable][row - 1] for variable in self.inputs]
        return now | {(v, 1): int(state) for v, state in zip(self.inputs, before, strict=True)}

    def _weights(self, data: Sequences, row: int, variable: int) -> Floats:
        """Return the log weight that a row's evidence gives each state of `variable`."""
        size = self.graph.sizes[variable]
        state = data.seen.codes[variable][row] if variable in data.seen.codes else MISSING
        logs = (
            np.zeros(size) if state == MISSING else np.where(np.arange(size) == state, 0, -np.inf)
        )
        if variable in data.seen.likelihoods:
            logs = logs + data.seen.likelihoods[variable](slice(row, row + 1))[0]
        return np.asarray(logs, np.float64)

    def _sensed(self, data: Sequences, row: int, variable: int, key: tuple[int, ...]) -> Floats:
        """Return ln P(a row's evidence on `variable` | each hidden state)."""
        if variable == self.hidden:
            return self._weights(data, row, variable)
        if self.graph.is_continuous(variable):
            logs = data.seen.likelihoods[variable](slice(row, row + 1))[0]
            return np.asarray(logs[self._rows(*key)])
        if variable not in data.seen.likelihoods:
            return self._log_likelihood(key, data.seen.codes[variable][row])
        return np.asarray(np.logaddexp.reduce(self._joint(data, row, variable, key), axis=1))

    def _joint(self, data: Sequences, row: int, sensor: int, key: tuple[int, ...]) -> Floats:
        """Return ln P(each symbol, and a row's evidence on that `sensor` | each hidden state)."""
        return log_of(dense(self._table(*key))) + self._weights(data, row, sensor)

    def _step(self, data: Sequences, row: int) -> tuple[Transition, Floats]:
        """Return the matrix that leads into a row, and the log likelihood of its evidence."""
        step = data.step_of(row)
        inputs = self._inputs(data, row)
        logs = np.zeros((1, self.size))
        for variable in sorted({*data.seen.codes, *data.seen.likelihoods}):
            logs += self._sensed(data, row, variable, self._key(variable, step, inputs))
        if step:
            return self._transition(*self._key(self.hidden, step, inputs)), logs
        # At the first step the state's distribution counts as evidence, and the matrix is unused.
        factor, *states = self._key(self.hidden, 0, inputs)
        table: Any = self.graph.tables[factor]
        return _NO_MOVE, logs + log_of(dense(table[self._rows(factor, *states)[:1]]))

    def _forward(
        self, data: Sequences, kind: Callable[[Transition], Any], strict: bool = True
    ) -> Iterator[tuple[Floats, float]]:
        """Yield each row's log belief, and what was taken off it."""
        belief = np.zeros((1, self.size)) if data.belief is None else data.belief[None, : self.size]
        for row in range(data.seen.count):
            transition, logs = self._step(data, row)
            model = kind(transition)
            prediction = np.zeros_like(logs) if transition is _NO_MOVE else model.predict(belief)
            belief, [total] = model.update(prediction, logs)
            if strict and total == -np.inf:
                raise ImpossibleStepError(row)
            yield belief[0], total

    def _all_rows(
        self, data: Sequences, kind: Callable[[Transition], Any]
    ) -> tuple[Floats, Floats]:
        """Return the log belief of every row, and the log total of every sequence."""
        require_cells(2 * data.seen.count * self.size, "The posteriors")
        beliefs = np.empty((data.seen.count, self.size))
        totals = np.empty(data.seen.count)
        for row, found in enumerate(self._forward(data, kind)):
            beliefs[row], totals[row] = found
        return beliefs, np.add.reduceat(totals, data.bounds[:-1])

    def log_totals(self, sequences: Sequences) -> Floats:
        steps = self._forward(sequences, LogSumProduct, strict=False)
        return np.add.reduceat([total for _, total in steps], sequences.bounds[:-1])

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        require_cells(sequences.seen.count * sum(self.graph.shape(asked)), "The posteriors")
        beliefs, _ = self._all_rows(sequences, LogSumProduct)
        beta = np.zeros((1, self.size))
        for row in reversed(range(1, len(beliefs)) if smooth else ()):
            transition, logs = self._step(sequences, row)
            model = LogSumProduct(transition)
            is_first = transition is _NO_MOVE
            beta = np.zeros_like(logs) if is_first else model.retrodict(model.update(beta, logs)[0])
            beliefs[row - 1] = model.update(beta, beliefs[row - 1 : row])[0]
        np.exp(beliefs, out=beliefs)
        return {v: self._posterior(sequences, v, beliefs) for v in asked}

    def _posterior(self, data: Sequences, variable: int, hidden: Floats) -> Floats:
        """Return a variable's posterior in every row, from that of the `hidden` one."""
        if variable == self.hidden:
            return hidden
        found = np.zeros((len(hidden), self.graph.sizes[variable]))
        for row, belief in enumerate(hidden):
            key = self._key(variable, data.step_of(row), self._inputs(data, row))
            if variable in data.seen.likelihoods:
                joint = self._joint(data, row, variable, key)[belief > 0]
                given = np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))
                found[row] = belief[belief > 0] @ given
            else:
                found[row] = np.exp(self._weights(data, row, variable)) * (
                    belief @ self._table(*key)
                )
        return np.asarray(found / found.sum(axis=1, keepdims=True))

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        found = self.posteriors(sequences, asked, smooth=False)
        return {variable: each[sequences.last_rows(steps)] for variable, each in found.items()}

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        if window.seen.count > 1:
            return super().update(window, asked)
        beliefs, _ = self._all_rows(window, LogSumProduct)
        found = [self._posterior(window, variable, np.exp(beliefs))[0] for variable in asked]
        return found, np.append(beliefs[0], [window.seen.codes[v][0] for v in self.inputs])

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        if list(asked) != [self.hidden]:
            return self.general.best(sequences, asked)
        deltas, totals = self._all_rows(sequences, MaxProduct)
        path = np.empty(len(deltas), np.int64)
        ways_on: Floats | float = 0.0
        for row in reversed(range(len(path))):
            [path[row]] = best_states(deltas[row : row + 1] + ways_on, np.array([row]))
            transition, _ = self._step(sequences, row)
            ways_on = 0.0 if transition is _NO_MOVE else transition.logs_into(path[row : row + 1])
        return totals, {self.hidden: path.astype(np.int32)}

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        return self.general.draw(sequences, seed)

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        return self.general.expectations(sequences)


_NO_MOVE = Transition(np.ones((1, 1)))
"""Stands for the matrix that leads into the first step of a sequence, where there is none."""
