"""Streams that follow numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Floats
from pgm.factors.linear_chain import Beliefs
from pgm.factors.sequences import Sequences
from pgm.networks.forecasts import summary_labels
from pgm.networks.results import distribution
from pgm.networks.stream import Stream
from pgm.networks.temporal import Temporal


class NumberStream(Stream[Any]):
    """A stream of a model with linked numbers, or that is asked about a number.

    The rows of its window hold each numeric variable's value, and not its likelihood.
    """

    def __init__(self, model: Temporal, *settings: Any) -> None:
        super().__init__(model, *settings)
        self._past: list[dict[int, Any]] = [{}] * max(model.order, 1)
        """The rows before the window, as far as any node looks back."""
        self._linear: list[int] | None = None
        """The variables that the Kalman filter follows, as the first observation settles."""
        self._state: tuple[Array, ...] = ()
        """Its belief before the window."""

    def _cell(self, variable: int, values: Floats) -> Floats:
        return values

    def _advance(self, window: list[dict[int, Any]], where: Callable[[int], str]) -> dict[Any, Any]:
        model = self._model
        hybrid = model._hybrid
        # A static state stays known once seen.
        latest = [*self._past, *window][-2]
        for variable in range(len(model.static)):
            if isinstance(latest.get(variable), int):
                window[-1].setdefault(variable, latest[variable])
        sequences = self._sequences(window)
        linear = hybrid.filtered_in_stream(sequences) if self._linear is None else self._linear
        with model._explaining(sequences, where):
            found, belief, state = hybrid.follow(sequences, self._asked, linear)
        self._linear = linear
        if len(window) <= self.lag:
            return {}
        self._belief = belief
        self._state = tuple(state or ())
        self._past = [*self._past[1:], window[0]]
        found = model._summaries(found, sequences, slice(1), True, self._quantiles)
        return {model.variables[v]: self._labelled(v, found[v].ravel()) for v in self._asked}

    def _labelled(self, variable: int, belief: Floats) -> pd.Series:
        if domain := self._model._domains[variable]:
            return distribution([domain], belief)
        return pd.Series(belief, summary_labels(self._model.nodes[variable], self._quantiles))

    def _column(self, variable: int, rows: Sequence[dict[int, Any]]) -> Array:
        """Return the states or the values that some `rows` hold for `variable`."""
        if self._model._domains[variable]:
            cells = [row.get(variable) for row in rows]
            return np.array(
                [cell if isinstance(cell, int) else MISSING for cell in cells], np.int32
            )
        hole = self._model._observables[variable]._read([None])
        return np.concatenate([row.get(variable, hole) for row in rows])

    def _sequences(self, window: list[dict[int, Any]]) -> Sequences:
        model = self._model
        variables = range(len(model._names))
        values = {v: self._column(v, window) for v in variables if not model._domains[v]}
        past = {variable: self._column(variable, self._past) for variable in variables}
        past |= self._static_numbers
        for variable, column in past.items():
            if not model._domains[variable]:
                past[variable] = column.reshape(len(column), -1)
        state = Beliefs(*self._state) if self._state else None
        return replace(super()._sequences(window), values=values, past=past, state=state)

    def _likelihood(self, variable: int, cells: list[Any], first: int) -> Any:
        model = self._model
        if model._domains[variable]:
            return super()._likelihood(variable, cells, first)
        values = self._column(
            variable, [{} if isinstance(c, int) else {variable: c} for c in cells]
        )

        def log_densities(rows: Any) -> Floats:
            step = first + int(np.arange(len(cells))[rows][0])
            node: Any = model.nodes[model._place_at(variable, step)]
            return np.asarray(node.log_density(values[rows]))

        return log_densities
