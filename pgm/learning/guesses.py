"""A sample of the numbers in the data, with a guess at each hidden one, for EM to start from."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pgm.arrays import Floats
from pgm.learning.cases import Source
from pgm.learning.clusters import standardised
from pgm.learning.estimates import Model
from pgm.learning.families import descendants, families

_NOISE = 0.3
"""The std of the part of a guess that is random, where that of the rest is 1."""


class Guesses:
    """The values at some `places` of a source, or `back` steps earlier, and those before."""

    def __init__(
        self, model: Model, source: Source, places: Floats, hidden: Collection[int], back: int = 0
    ) -> None:
        self._model = model
        self._members = families(model)
        self._hidden = sorted(hidden)
        self._count = len(places)
        lags = max([lag for family in self._members for _, lag in family.inputs], default=0)
        self._by_lag = [source.numbers(places, back + lag) for lag in range(lags + 1)]

    def values(self, rng: np.random.Generator) -> dict[int, Any]:
        """Return by place what each numeric node is fitted to: any numeric parents, and itself."""
        by_lag = [dict(numbers) for numbers in self._by_lag]
        for variable in self._hidden:
            for numbers, guess in zip(by_lag, self._guess(variable, rng), strict=True):
                numbers[variable] = guess
        found = {}
        for family in self._members:
            columns = [by_lag[lag].get(v) for v, lag in (*family.inputs, (family.variable, 0))]
            if family.inputs and all(column is not None for column in columns):
                found[family.place] = np.column_stack([_filled(column) for column in columns])
            elif not family.inputs and columns[0] is not None:
                found[family.place] = columns[0]
        return found

    def _guess(self, variable: int, rng: np.random.Generator) -> Sequence[Floats]:
        """Return, for each lag, a random blend of the main ways in which its descendants vary."""
        node: Any = self._model.nodes[variable]
        below = descendants(self._members, variable)
        seen = [v for v in sorted(below) if v in self._by_lag[0] and v not in self._hidden]
        columns = [np.concatenate([numbers[v] for numbers in self._by_lag]) for v in seen]
        shape = len(self._by_lag) * self._count, len(node.components or [variable])
        guess = _NOISE * rng.standard_normal(shape)
        if columns:
            points = standardised(np.column_stack(columns))
            blend = points.T @ points @ rng.standard_normal((points.shape[1], shape[1]))
            guess += standardised(points @ blend)
        return np.split(guess if node.components else guess[:, 0], len(self._by_lag))


def _filled(values: Any) -> Floats:
    """Return `values` with each hole at its column's mean."""
    is_seen = ~np.isnan(values)
    means = np.nansum(values, axis=0) / is_seen.sum(axis=0).clip(1)
    return np.asarray(np.where(is_seen, values, means))
