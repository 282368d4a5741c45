"""The data that a model is fitted to, in memory or in partitions."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pgm.arrays import Codes, Floats, Ints
from pgm.data.evidence import Data
from pgm.factors.observations import Expectations
from pgm.kernels.elimination.batch import Batch
from pgm.kernels.elimination.plan import TooWideError
from pgm.learning.estimates import Tally
from pgm.learning.families import families, state_counts, tally_families
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.queries import too_large
from pgm.nodes.cpt import CPT

_WORTH_MERGING = 500


class Source(Protocol):
    """Data that can be summed up for any model with the same variables and arcs."""

    def count(self, model: Any) -> Tally:
        """Return the statistics of the cases in which a node and its parents were all seen."""

    def count_states(self, model: Any) -> Tally:
        """Return, by discrete variable, how many rows hold each state, and last a hole."""

    def expect(self, model: Any) -> Tally:
        """Return the log-likelihood and the expected statistics: the E step of EM."""

    def score(self, model: Any) -> Tally:
        """Return the log-likelihood alone, which takes a third of the time."""

    def numbers(self, rows: Ints) -> dict[int, Any]:
        """Return the values of each numeric variable in `rows`, which are positions in order."""


class Cases:
    """A `Source` that holds its rows, or its sequences, in memory."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self._batch: Batch | None = None

    @classmethod
    def read(cls, model: Any, rows: Any, by: Any = None) -> "Cases":
        """Return the cases in `rows`. For a dynamic model, `by` tells the sequences apart."""
        dynamic = isinstance(model, DynamicBayesNet)
        return cls(model.read(rows, by=by, clamp=True) if dynamic else model.read(rows))

    def __reduce__(self) -> tuple[Any, ...]:
        return Cases, (self.data,)

    def numbers(self, rows: Ints) -> dict[int, Any]:
        return {variable: values[rows] for variable, values in self.data.values.items()}

    def count(self, model: Any) -> Tally:
        return tally_families(model, self.data)

    def count_states(self, model: Any) -> Tally:
        return state_counts(model, self.data)

    def expect(self, model: Any) -> Tally:
        total, members = Tally(rows=len(self.data.index)), families(model)
        for found in self._expectations(model) if total.rows else ():
            statistics: dict[int, Any] = {
                place: counts.reshape(model.nodes[place].values.shape)
                for place, counts in found.counts.items()
            }
            for place, weights in found.parents.items():
                if not isinstance(node := model.nodes[place], CPT):
                    values = self.data.values[members[place].variable]
                    statistics[place] = node.statistics(values, found.rows, weights)
            total += Tally(statistics, float(found.log_totals.sum()))
        return total

    def score(self, model: Any) -> Tally:
        if isinstance(model, DynamicBayesNet):
            return Tally(log_likelihood=float(model.log_totals(self.data).sum()))
        data, repeats = self._distinct
        totals, _ = Batch(model.engine_model, data.observations(model.observables)).posteriors()
        return Tally(log_likelihood=float((totals * repeats).sum()))

    @cached_property
    def _distinct(self) -> tuple[Data, Floats]:
        """The rows, with any that are alike merged, and how many times each occurs."""
        data = self.data
        if data.values or data.uncertain or data.count < _WORTH_MERGING:
            return data, np.ones(data.count)
        firsts, repeats = distinct_rows(list(data.codes.values()), data.count)
        merged = Data(data.index.take(firsts), {}, ())
        merged.codes = {variable: codes.take(firsts) for variable, codes in data.codes.items()}
        return merged, repeats

    def _expectations(self, model: Any) -> Iterator[Expectations]:
        if isinstance(model, DynamicBayesNet):
            yield from model.expectations(self.data)
            return
        data, repeats = self._distinct
        seen = data.observations(model.observables)
        try:
            self._batch = self._batch or Batch(model.engine_model, seen, expecting=True)
            for found in self._batch.expectations(model.engine_model, seen, repeats):
                model.require_possible(data, found.log_totals, found.rows.start)  # type: ignore[union-attr]
                yield found
        except TooWideError as error:
            names = [model.variables[variable] for variable in sorted(error.variables)]
            raise too_large(error, names, "EM needs fewer holes or fewer arcs here.") from None


def distinct_rows(columns: Sequence[Codes], count: int) -> tuple[Ints, Floats]:
    """Return where each distinct row first occurs, and how many times it does.

    >>> distinct_rows([np.array([1, 0, 1, 1]), np.array([0, 0, 0, -1])], 4)
    (array([0, 1, 3]), array([2., 1., 1.]))
    """
    keys, room = np.zeros(count, np.int64), 1
    for codes in columns:
        # A hole is -1, so it takes the digit below the first state.
        size = int(codes.max()) + 2
        if room * size >= 2**62:
            keys, room = pd.factorize(keys)[0], count
        keys *= size
        keys += codes
        room *= size
    keys, distinct = pd.factorize(keys)
    firsts = np.maximum.accumulate(keys).searchsorted(np.arange(len(distinct)))
    return firsts, np.bincount(keys).astype(np.float64)
