"""What joins a dynamic network to inference: its method, its evidence as arrays, its refusals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from pgm.arrays import Floats
from pgm.data.forms import Unknown
from pgm.data.series import SeriesData
from pgm.data.series_forms import read_series
from pgm.errors import EvidenceError, ImpossibleEvidenceError, TooLargeError, listing
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.mixture import Mixture
from pgm.factors.observations import Expectations, Rows
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.hmm.chain import Chain, hidden_variable
from pgm.inference.interface.algorithm import InterfaceAlgorithm
from pgm.inference.kalman.hybrid import HiddenSwitchError, Hybrid
from pgm.inference.kalman.series import Series, numeric_links, switches_of
from pgm.inference.kalman.smoothing import FlatError
from pgm.inference.over_time import Method
from pgm.inference.plan import TooWideError
from pgm.networks.forecasts import normal_summary, poisson_summary, with_quantiles
from pgm.networks.queries import too_large
from pgm.networks.timeline import Timeline


class Temporal(Timeline):
    """A timeline that inference can run on."""

    _hides: ClassVar[bool] = False
    """Whether the subject is a hidden state, whose column is no evidence unless `clamp=True`."""

    @property
    def _subject(self) -> int | None:
        """The variable that a call is about if it names none: the only one, or an HMM's state."""
        return 0 if len(self._names) == 1 else None

    @property
    def _bare(self) -> int | None:
        """The variable that a bare list of observations is of, if there is no doubt."""
        return 0 if len(self._names) == 1 else None

    def _held(self, fixed: Sequence[Any]) -> tuple[list[Any], dict[int, set[str]]]:
        """Return the nodes that `fit` holds `fixed`, and by place the parameters of any others."""
        return list(fixed), {}

    def _ignored(self, clamp: bool | None) -> list[int]:
        """Return the variables whose columns are no evidence."""
        if not isinstance(clamp, bool | np.bool_ | None):
            raise EvidenceError(f"clamp= is True or False, not {clamp!r}.")
        hides = self._hides if clamp is None else not clamp
        return [self._subject] if hides and self._subject is not None else []

    @cached_property
    def _method(self) -> Method:
        """The exact method for the discrete variables."""
        return self._method_of(self._factor_graph)

    def _method_of(self, graph: FactorGraph) -> Method:
        """Return the exact method that suits the shape of `graph`."""
        hidden = hidden_variable(graph)
        general = InterfaceAlgorithm(graph)
        return general if hidden is None else Chain(graph, hidden, general)

    @cached_property
    def _hybrid(self) -> Hybrid:
        """The exact method for numbers too."""
        own = self._factor_graph
        return Hybrid(own, lambda graph: self._method if graph is own else self._method_of(graph))

    def _has_numbers(self, asked: Sequence[int]) -> bool:
        """Return whether a question about the variables `asked` needs more than `_method`."""
        return bool(self._hybrid.linked) or not all(self._domains[v] for v in asked)

    def _answering(self, asked: Sequence[int] = ()) -> Method:
        """Return the exact method for a question about the variables `asked`."""
        return self._hybrid if self._has_numbers(asked) else self._method

    def _summaries(
        self,
        found: Mapping[int, Mixture | Floats],
        sequences: Sequences,
        rows: Rows,
        smooth: bool,
        quantiles: Sequence[float],
    ) -> dict[int, Floats]:
        """Return the posteriors `found` in some `rows`, with each number's as its statistics."""
        summaries = {}
        for variable, each in found.items():
            if isinstance(each, Mixture):
                each = normal_summary(each, quantiles)
            elif self._factor_graph.gaussian(variable):
                each = with_quantiles(each, quantiles)
            elif not self._domains[variable]:
                series = Series(self._factor_graph, sequences)
                each = poisson_summary(self.nodes, series, variable, each, rows, smooth, quantiles)
            summaries[variable] = each
        return summaries

    def _read(
        self, evidence: Any, by: Any = None, clamp: bool | None = None, unknown: Unknown = "raise"
    ) -> SeriesData:
        """Return `evidence` as arrays, with the steps of each sequence together."""
        return read_series(self, evidence, by, self._bare, self._ignored(clamp), unknown)

    @contextmanager
    def _inferring(self, data: SeriesData, weights: Floats | None = None) -> Iterator[Sequences]:
        """Give `data` as inference takes it under this model's parameters, and word refusals."""
        seen = data.observations(self._observables)

        def log_densities(variable: int, rows: Rows) -> Floats:
            """Return those of some `rows`, which are all served by one node."""
            step = sequences.step_of(rows.start if isinstance(rows, slice) else rows[0])
            node: Any = self.nodes[self._place_at(variable, step)]
            return np.asarray(node.log_density(data.values[variable][rows]))

        changing = {v: partial(log_densities, v) for v, _ in self._initial if v in data.values}
        seen = replace(seen, likelihoods={**seen.likelihoods, **changing})
        sequences = Sequences(seen, data.grouping.bounds, weights=weights, values=data.values)
        with self._explaining(sequences, lambda row: data.step(row, self._observables)):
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
        except HiddenSwitchError as error:
            raise self._hides_both(error, sequences.step_of(error.row)) from None
        except FlatError:
            raise EvidenceError(
                "A flat prior has no draws and no expected values, and the evidence does not "
                "settle it. Give the model a prior: initial_cov= for a StateSpace, and otherwise "
                "a finite std or cov in place of each infinite one."
            ) from None
        except OverflowError:
            raise EvidenceError(
                "The numbers grow past what floating point can hold. Look fewer steps ahead, or "
                "check the coefficients that make the model explode."
            ) from None
        except ImpossibleStepError as error:
            hint = self._hint(sequences.step_of(error.row))
            raise ImpossibleEvidenceError(
                f"The evidence at {where(error.row)} has probability zero, given that before it. "
                f"Check it against the zeros in the tables.{hint}"
            ) from None

    def _hides_both(self, error: HiddenSwitchError, step: int) -> TooLargeError:
        graph = self._factor_graph
        regimes = listing([self.variables[v] for v in sorted(switches_of(graph, error.switched))])
        links = numeric_links(graph, error.switched if error.number is None else error.number)
        numbers = listing(
            dict.fromkeys(self.variables[v] for v, _ in links or [(error.switched, 0)])
        )
        return TooLargeError(
            f"At step {step}, the model hides both a regime ({regimes}) and a number ({numbers}), "
            "so the exact answer is a mixture whose parts multiply at every step. Use "
            "particle_filter(), with blank rows for any steps ahead; or give the regime at every "
            "step; or for a few steps, use unroll(steps)."
        )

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
        return " A variance of 0 also rules values out." if self._hybrid.linked else ""

    def _log_totals(self, data: SeriesData) -> Floats:
        """Return ln P(evidence) of each sequence in `data`."""
        with self._inferring(data) as sequences:
            return self._answering().log_totals(sequences)

    def _expectations(
        self, data: SeriesData, weights: Floats | None = None
    ) -> Iterator[Expectations]:
        """Yield the E step of EM in parts, keyed by place in `nodes`. `weights` are by sequence."""
        with self._inferring(data, weights) as sequences:
            yield from self._answering().expectations(sequences)
