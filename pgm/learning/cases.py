"""The data that a model is fitted to, in memory or in partitions."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from pgm.arrays import Codes, Floats, Ints
from pgm.data.evidence import Data
from pgm.data.series import SeriesData
from pgm.errors import EvidenceError
from pgm.factors.observations import Expectations
from pgm.inference.batch import Batch
from pgm.inference.gaussian.posteriors import UndeterminedError
from pgm.inference.plan import TooWideError
from pgm.kernels.learning.tuning import MERGED_ROWS
from pgm.learning.estimates import Model, Tally
from pgm.learning.families import families
from pgm.learning.linked import linked_expectations
from pgm.learning.weights import split_weights
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.queries import too_large
from pgm.nodes.root_moments import RootMoments
from pgm.nodes.statistics import Counts


class Summable(Protocol):
    """What a part of the data gives, to be added to what the others give."""

    def __add__(self, other: Self, /) -> Self: ...


A = TypeVar("A")
T = TypeVar("T", bound=Summable)


class Source(Protocol):
    """Data that can be summed up for any model with the same variables and arcs."""

    def total(self, job: Callable[["Cases", A], T], argument: A) -> T:
        """Return the sum of `job(cases, argument)` over the parts of the data."""

    def numbers(self, places: Floats, lag: int) -> dict[int, Any]:
        """Return each numeric variable, `lag` rows before some rising `places` in their weight."""

    def changed(self, job: Callable[["Cases"], "Cases"]) -> "Source":
        """Return the data with each part replaced by what `job` makes of it."""


class Cases:
    """A `Source` that holds its rows, or its sequences, in memory."""

    def __init__(self, data: Data, weights: Floats | None = None) -> None:
        self.data = data
        self.weights = weights
        """The weight of each row of `data`, which is the same all through a sequence."""
        self.weight = float(data.count if weights is None else weights.sum())
        self._batch: Batch | None = None
        self._regressed: dict[int, Floats] = {}

    @classmethod
    def read(cls, model: Model, rows: Any, by: Any = None) -> "Cases":
        """Return the cases in `rows`. For a dynamic model, `by` tells the sequences apart."""
        rows, weights = split_weights(rows)
        if not isinstance(model, DynamicBayesNet):
            return cls(model._read(rows), weights)
        data = model._read(rows, by=by, clamp=True)
        order = data.grouping.order
        return cls(data, weights if weights is None or order is None else weights[order])

    def __reduce__(self) -> tuple[Any, ...]:
        return Cases, (self.data, self.weights)

    def total(self, job: Callable[["Cases", A], T], argument: A) -> T:
        return job(self, argument)

    def changed(self, job: Callable[["Cases"], "Cases"]) -> "Cases":
        return job(self)

    def numbers(self, places: Floats, lag: int) -> dict[int, Any]:
        if self.weights is None:
            rows = places.astype(np.int64)
        else:
            rows = self.weights.cumsum()[:-1].searchsorted(places, "right")
        rows = (rows - lag).clip(0)
        return {variable: values[rows] for variable, values in self.data.values.items()}

    def expect(self, model: Model) -> Tally:
        """Return the log-likelihood and the expected statistics: the E step of EM."""
        total = Tally(rows=self.data.count, weight=self.weight)
        for found in self._expectations(model) if total.rows else ():
            total += found if isinstance(found, Tally) else self._tally(model, found)
        return total

    def _tally(self, model: Model, found: Expectations) -> Tally:
        nodes: Sequence[Any] = model.nodes
        statistics: dict[int, Any] = {
            place: Counts(counts.reshape(nodes[place].values.shape))
            for place, counts in found.counts.items()
        }
        for place, shares in found.parents.items():
            variable = place if isinstance(model, BayesNet) else model._roles[place].variable
            values = self.data.values.get(variable)
            if nodes[place]._inputs:
                values = self._with_inputs(model, place)
            if values is not None:
                statistics[place] = nodes[place]._expect(values, found.rows, shares)
        total = Tally(statistics, float(found.log_totals.sum()))
        for place, row, weight, mean, root in found.moments:
            moments = RootMoments.of_row(row, nodes[place]._row_count, weight, mean, root)
            total += Tally({place: nodes[place]._statistics(moments)})
        return total

    def _with_inputs(self, model: Model, place: int) -> Floats:
        """Return a node's numeric parents and its variable side by side, in every row."""
        if place not in self._regressed:
            family = families(model)[place]
            self._regressed[place] = family.with_inputs(model, self.data, slice(None))
        return self._regressed[place]

    def score(self, model: Model) -> Tally:
        """Return the log-likelihood alone, which takes a third of the time."""
        data, weights = self._units
        if isinstance(model, DynamicBayesNet):
            assert isinstance(data, SeriesData)
            totals = model._log_totals(data)
        elif not model._linked.isdisjoint(data.values):
            totals, _ = model._posteriors(data, data.observations(model._observables))
        elif self._batch is not None:
            seen = data.observations(model._observables)
            return Tally(log_likelihood=self._batch.log_total(model._engine_model, seen, weights))
        else:
            totals, _ = Batch(
                model._engine_model, data.observations(model._observables)
            ).posteriors()
        return Tally(log_likelihood=float(np.sum(totals if weights is None else totals * weights)))

    @cached_property
    def _units(self) -> tuple[Data, Floats | None]:
        """The data and the weight of each sequence; or of each row, with any alike merged."""
        data = self.data
        if isinstance(data, SeriesData):
            return data, None if self.weights is None else self.weights[data.grouping.bounds[:-1]]
        if data.values or data.uncertain or data.count < MERGED_ROWS:
            return data, self.weights
        firsts, kinds = distinct_rows(list(data.codes.values()), data.count)
        merged = Data(data.index.take(firsts), {}, ())
        merged.codes = {variable: codes.take(firsts) for variable, codes in data.codes.items()}
        return merged, np.bincount(kinds, self.weights).astype(np.float64)

    def _expectations(self, model: Model) -> Iterator[Expectations | Tally]:
        data, weights = self._units
        if not isinstance(model, BayesNet):
            assert isinstance(data, SeriesData)
            yield from model._expectations(data, weights)
            return
        try:
            for found in self._static_expectations(model, data, weights):
                if isinstance(found, Expectations) and found.log_totals.min() == -np.inf:
                    totals = np.zeros(data.count)
                    totals[found.rows] = found.log_totals
                    model._require_possible(data, totals)
                yield found
        except UndeterminedError as error:
            raise EvidenceError(
                f"Some rows do not settle the flat prior of {model.variables[error.variable]} or "
                "of an ancestor, so EM cannot fill it in. Give that prior a finite spread."
            ) from None
        except TooWideError as error:
            names = [model.variables[variable] for variable in sorted(error.variables)]
            raise too_large(error, names, "EM needs fewer holes or fewer arcs here.") from None

    def _static_expectations(
        self, model: BayesNet, data: Data, weights: Floats | None
    ) -> Iterator[Expectations | Tally]:
        if not model._linked.isdisjoint(data.values):
            return linked_expectations(model, data, weights)
        seen = data.observations(model._observables)
        self._batch = self._batch or Batch(model._engine_model, seen, expecting=True)
        return self._batch.expectations(model._engine_model, seen, weights)


def distinct_rows(columns: Sequence[Codes], count: int) -> tuple[Ints, Ints]:
    """Return where each distinct row first occurs, and which of them each row is.

    >>> distinct_rows([np.array([1, 0, 1, 1]), np.array([0, 0, 0, -1])], 4)
    (array([0, 1, 3]), array([0, 1, 0, 2]))
    """
    keys = np.zeros(count, np.int64)
    room = 1
    for codes in columns:
        # A hole is -1, so it takes the digit below the first state.
        size = int(codes.max()) + 2
        if room * size >= 2**62:
            keys = pd.factorize(keys)[0]
            room = count
        keys *= size
        keys += codes
        room *= size
    keys, distinct = pd.factorize(keys)
    firsts = np.maximum.accumulate(keys).searchsorted(np.arange(len(distinct)))
    return firsts, keys
