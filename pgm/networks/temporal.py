"""What joins a dynamic network to inference: its method, its evidence as arrays, its refusals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from pgm.arrays import Floats
from pgm.data.series import SeriesData
from pgm.data.series_forms import read_series
from pgm.errors import EvidenceError, ImpossibleEvidenceError
from pgm.factors.observations import Expectations, Rows
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.hmm.chain import Chain, hidden_variable
from pgm.inference.interface.algorithm import InterfaceAlgorithm
from pgm.inference.over_time import Method
from pgm.inference.plan import TooWideError
from pgm.networks.queries import too_large
from pgm.networks.timeline import Timeline


class Temporal(Timeline):
    """A timeline that inference can run on."""

    _hides: ClassVar[bool] = False
    """Whether the subject is a hidden state, whose column is no evidence unless `clamp=True`."""

    @property
    def _subject(self) -> int | None:
        """The variable that a call is about if it names none: the only one, or an HMM's state."""
        return 0 if len(self.names) == 1 else None

    @property
    def _bare(self) -> int | None:
        """The variable that a bare list of observations is of, if there is no doubt."""
        return 0 if len(self.names) == 1 else None

    def _ignored(self, clamp: bool | None) -> list[int]:
        """Return the variables whose columns are no evidence."""
        if not isinstance(clamp, bool | np.bool_ | None):
            raise EvidenceError(f"clamp= is True or False, not {clamp!r}.")
        hides = self._hides if clamp is None else not clamp
        return [self._subject] if hides and self._subject is not None else []

    @cached_property
    def _method(self) -> Method:
        """The exact method that suits the model's shape."""
        graph = self._factor_graph
        hidden = hidden_variable(graph)
        general = InterfaceAlgorithm(graph)
        return general if hidden is None else Chain(graph, hidden, general)

    def _read(self, evidence: Any, by: Any = None, clamp: bool | None = None) -> SeriesData:
        """Return `evidence` as arrays, with the steps of each sequence together."""
        return read_series(self, evidence, by, self._bare, self._ignored(clamp))

    @contextmanager
    def _inferring(self, data: SeriesData, weights: Floats | None = None) -> Iterator[Sequences]:
        """Give `data` as inference takes it under this model's parameters, and word refusals."""
        seen = data.observations(self.observables)

        def log_densities(variable: int, rows: Rows) -> Floats:
            """Return those of some `rows`, which are all served by one node."""
            step = sequences.step_of(rows.start if isinstance(rows, slice) else rows[0])
            node: Any = self.nodes[self._place_at(variable, step)]
            return np.asarray(node.log_density(data.values[variable][rows]))

        changing = {v: partial(log_densities, v) for v, _ in self._initial if v in data.values}
        seen = replace(seen, likelihoods={**seen.likelihoods, **changing})
        sequences = Sequences(seen, data.grouping.bounds, weights=weights)
        with self._explaining(sequences, lambda row: data.step(row, self.observables)):
            yield sequences

    @contextmanager
    def _explaining(self, sequences: Sequences, where: Callable[[int], str]) -> Iterator[None]:
        """Word the refusals of inference. `where(row)` names a row and what was seen in it."""
        try:
            yield
        except TooWideError as error:
            names = [self.variables[v] for v in sorted(set(error.variables))]
            advice = "particle_filter() gives approximate beliefs for a step this wide."
            raise too_large(error, names, advice) from None
        except ImpossibleStepError as error:
            hint = self._hint(sequences.step_of(error.row))
            raise ImpossibleEvidenceError(
                f"The evidence at {where(error.row)} has probability zero, given that before it. "
                f"Check it against the zeros in the tables.{hint}"
            ) from None

    def _hint(self, step: int) -> str:
        """Return the advice for an impossible `step` at which an initial node has zeros."""
        for (_, served), place in self._initial.items():
            table = self._factor_graph.tables[place]
            if served == step and table is not None and table.min() == 0:
                name = self.nodes[place].name
                return (
                    f" The initial distribution, {name}, has some. If it was fitted, it allows "
                    f"only the states that began the data: fit with pseudocount={{{name!r}: 1}}, "
                    f"or replace() the node {name!r}."
                )
        return ""

    def _log_totals(self, data: SeriesData) -> Floats:
        """Return ln P(evidence) of each sequence in `data`."""
        with self._inferring(data) as sequences:
            return self._method.log_totals(sequences)

    def _expectations(
        self, data: SeriesData, weights: Floats | None = None
    ) -> Iterator[Expectations]:
        """Yield the E step of EM in parts, keyed by place in `nodes`. `weights` are by sequence."""
        with self._inferring(data, weights) as sequences:
            yield from self._method.expectations(sequences)
