"""Dynamic Bayes nets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.data.partitions import by_sequence, is_partitioned
from pgm.data.series import SeriesData
from pgm.data.series_forms import read_series
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import (
    ConvergenceError,
    EvidenceError,
    ImpossibleEvidenceError,
    count_of,
    listing,
)
from pgm.factors.observations import Expectations, Rows
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.graph.variables import Name, is_name
from pgm.inference.hmm.chain import Chain, hidden_variable
from pgm.inference.interface.slices import Slices
from pgm.inference.over_time import Method
from pgm.inference.particle_filter import particle_filter
from pgm.inference.simulation import Simulator
from pgm.kernels.elimination.plan import TooWideError
from pgm.kernels.randomness import generator, kernel_seed
from pgm.memory import require
from pgm.networks.findings import by_step
from pgm.networks.queries import discrete, too_large
from pgm.networks.results import Explanation
from pgm.networks.series_samples import sample_columns
from pgm.networks.stream import Stream
from pgm.networks.timeline import Timeline
from pgm.views.dynamic import dynamic_scene


class DynamicBayesNet(Timeline):
    """A Bayes net that repeats at every step of time.

    Parameters
    ----------
    initial
        The nodes for the steps at which a variable's earlier parents do not exist yet. `"X"` is
        step 0, and `"X[1]"` step 1.
    transition
        A node for each variable. `"X[t-1]"` names a parent in the step before.
    static
        Nodes outside time.

    Evidence is a DataFrame or a list of dicts, with a row for each step from 0, and results keep
    its index. `by=` names a column that tells many sequences apart.

    Examples
    --------
    >>> from pgm import CPT
    >>> world = DynamicBayesNet(
    ...     initial=[CPT("Rain", 0.5)],
    ...     transition=[
    ...         CPT("Rain", {True: 0.7, False: 0.3}, parents="Rain[t-1]"),
    ...         CPT("Umbrella", {True: 0.9, False: 0.2}, parents="Rain"),
    ...     ],
    ... )
    >>> world.filter([{"Umbrella": True}] * 2, "Rain").round(3)
    Rain  True   False
    0     0.818  0.182
    1     0.883  0.117
    """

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
        hides = self._hides if clamp is None else not clamp
        return [self._subject] if hides and self._subject is not None else []

    @cached_property
    def method(self) -> Method:
        """The exact method that suits the model's shape."""
        graph = self._factor_graph
        hidden = hidden_variable(graph)
        return Slices(graph) if hidden is None else Chain(graph, hidden, Slices(graph))

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self._factor_graph)

    @contextmanager
    def explaining(self, step: Callable[[int, Any], str]) -> Iterator[None]:
        """Word the engine's refusals. `step(row, observables)` says what was seen in a row."""
        try:
            yield
        except TooWideError as error:
            names = [self.variables[v] for v in sorted(set(error.variables))]
            advice = "particle_filter() gives approximate beliefs for a step this wide."
            raise too_large(error, names, advice) from None
        except ImpossibleStepError as error:
            raise ImpossibleEvidenceError(
                f"The evidence at {step(error.row, self.observables)} has probability zero, "
                "given that before it. Check it against the zeros in the tables."
            ) from None

    def read(self, evidence: Any, by: Any = None, clamp: bool | None = None) -> SeriesData:
        """Return `evidence` as arrays, with the steps of each sequence together."""
        return read_series(self, evidence, by, self._bare, self._ignored(clamp))

    def _sequences(self, data: SeriesData, weights: Floats | None = None) -> Sequences:
        """Return `data` as inference takes it, under this model's parameters."""
        seen = data.observations(self.observables)
        bounds = data.grouping.bounds

        def by_step(variable: int, rows: Rows) -> Floats:
            """Return the log densities of some `rows`, which are all served by one node."""
            first = rows.start if isinstance(rows, slice) else rows[0]
            step = first - bounds[bounds.searchsorted(first, "right") - 1]
            node: Any = self.nodes[self.place_at(variable, int(step))]
            return np.asarray(node.log_density(data.values[variable][rows]))

        changing = {v: partial(by_step, v) for v in data.values if len(self.nodes_of(v)) > 1}
        seen = replace(seen, likelihoods={**seen.likelihoods, **changing})
        return Sequences(seen, bounds, weights=weights)

    def _asked(self, variables: Any) -> tuple[list[int], bool]:
        """Return the positions asked about, and whether the answer is a dict of several."""
        if isinstance(variables, int) and self.names.find(variables) is None:
            raise EvidenceError(
                f"There is no variable {variables!r}. Pass a number by its name, such as steps= "
                f"or lag=, or ask for one of {listing(self.variables)}."
            )
        if variables is not None:
            return discrete(self.names, self.observables, variables), not is_name(variables)
        if self._subject is not None:
            return [self._subject], False
        return [v for v, domain in enumerate(self.domains) if domain], True

    def _beliefs(self, found: Mapping[int, Floats], index: pd.Index, several: bool) -> Any:
        domains: Any = self.domains
        frames = {
            domains[v].name: pd.DataFrame(x, index, domains[v].index, copy=False)
            for v, x in found.items()
        }
        return frames if several else next(iter(frames.values()))

    def _posteriors(self, data: SeriesData, variables: Any, find: Callable[..., Any]) -> Any:
        asked, several = self._asked(variables)
        with self.explaining(data.step):
            found = find(self._sequences(data), asked)
        restored = {variable: data.grouping.restore(found[variable]) for variable in asked}
        return self._beliefs(restored, data.index, several)

    def filter(
        self, evidence: Any, variables: Any = None, *, by: Any = None, clamp: bool | None = None
    ) -> Any:
        """Return P(variable at t | evidence through t), as steps by states; a dict for a list."""
        data = self.read(evidence, by, clamp)
        return self._posteriors(data, variables, partial(self.method.posteriors, smooth=False))

    def smooth(
        self, evidence: Any, variables: Any = None, *, by: Any = None, clamp: bool | None = None
    ) -> Any:
        """Return P(variable at t | all the evidence), as steps by states; a dict for a list."""
        data = self.read(evidence, by, clamp)
        return self._posteriors(data, variables, partial(self.method.posteriors, smooth=True))

    def particle_filter(
        self,
        evidence: Any,
        variables: Any = None,
        particles: int = 10_000,
        seed: Any = None,
        *,
        by: Any = None,
        clamp: bool | None = None,
    ) -> Any:
        """Return an estimate of `filter` by sampling, for steps too wide for exact work."""
        data, count = self.read(evidence, by, clamp), count_of("particles", particles, least=1)
        require(8 * count * (self.order + 1) * (len(self.names) + 4), "The particles", "Use fewer.")

        def find(sequences: Sequences, asked: list[int]) -> Any:
            try:
                return particle_filter(self._simulator, sequences, asked, count, generator(seed))
            except ImpossibleStepError as error:
                raise ConvergenceError(
                    f"None of {count:,} particles fits the evidence at "
                    f"{data.step(error.row, self.observables)}. It is impossible, or so unlikely "
                    "that it needs more particles."
                ) from None

        return self._posteriors(data, variables, find)

    def predict(
        self,
        evidence: Any,
        variables: Any = None,
        steps: int = 1,
        *,
        by: Any = None,
        clamp: bool | None = None,
    ) -> Any:
        """Return P(variable at t | evidence) for the `steps` after it, indexed by step."""
        data, steps = self.read(evidence, by, clamp), count_of("steps", steps, least=1)
        asked, several = self._asked(variables)
        labels = data.grouping.labels
        if labels is None or len(labels):
            require(
                32 * steps * max(len(data.lengths), 1),
                f"Predicting {steps:,} steps",
                "Ask for fewer.",
            )
            data.extend(steps)
        with self.explaining(data.step):
            found = self.method.latest(self._sequences(data), asked, steps)
        return self._beliefs(found, data.grouping.last_steps(steps), several)

    def log_likelihood(self, evidence: Any, *, by: Any = None, clamp: bool | None = None) -> Any:
        """Return ln P(evidence), or -inf; with `by=`, a Series by sequence."""
        if is_partitioned(evidence):
            return by_sequence(evidence, by, partial(self.log_likelihood, by=by, clamp=clamp))
        data = self.read(evidence, by, clamp)
        return data.grouping.per_sequence(self.log_totals(data), "log_likelihood")

    def log_totals(self, data: SeriesData) -> Floats:
        """Return ln P(evidence) of each sequence in `data`, which is from `read`."""
        with self.explaining(data.step):
            return self.method.log_totals(self._sequences(data))

    def most_likely(
        self, evidence: Any, variables: Any = None, *, by: Any = None, clamp: bool | None = None
    ) -> Explanation:
        """Return the most likely sequence of `variables`, with its probability joint with evidence.

        By default they are all the discrete variables but the sensors, whose holes are summed
        over. A sensor is a repeating variable that has a column of evidence and no children.
        """
        data, (asked, several) = self.read(evidence, by, clamp), self._asked(variables)
        if variables is None and several:
            asked = sorted(set(asked) - self._sensors(data))
        self._require_traceable(asked, data)
        with self.explaining(data.step):
            totals, codes = self.method.best(self._sequences(data), asked)
        domains: Any = self.domains
        columns = {
            domains[v].name: domains[v].decode(data.grouping.restore(codes[v])) for v in asked
        }
        if several or (variables is None and not self._hides):
            states: Any = pd.DataFrame(columns, data.index, copy=False)
        else:
            [(name, column)] = columns.items()
            states = pd.Series(column, data.index, name=name, copy=False)
        return Explanation(states, data.grouping.per_sequence(totals, "log_probability"))

    def _sensors(self, data: SeriesData) -> set[int]:
        observed = {v for v in (*data.codes, *data.uncertain) if not self.is_static(v)}
        return observed - {link.variable for role in self.roles for link in role.links}

    def _require_traceable(self, asked: Sequence[int], data: SeriesData) -> None:
        """Refuse to sum over a variable that ties steps together, which would join them all."""
        needed = self._factor_graph.ancestors({*asked, *data.codes, *data.values, *data.uncertain})
        links = [link for role in self.roles if role.variable in needed for link in role.links]
        tying = {link.variable for link in links if link.lag}
        tying |= {v for v in needed if self.is_static(v) and self.domains[v]}
        known = {v for v, codes in data.codes.items() if codes.min(initial=0) >= 0}
        if left_out := [self.variables[v] for v in sorted(tying - known - set(asked))]:
            raise EvidenceError(
                f"Summing over {listing(left_out)} would tie all the steps together. Ask for them "
                "too, or for a few steps use unroll(steps).most_likely(…)."
            )

    def stream(self, variables: Any = None, lag: int = 0, *, clamp: bool | None = None) -> Stream:
        """Return a stream whose `update(observation)` gives the belief `lag` steps back."""
        asked, several = self._asked(variables)
        return Stream(self, asked, several, count_of("lag", lag), self._bare, self._ignored(clamp))

    def sample(
        self,
        steps: int,
        given: Any = None,
        seed: Any = None,
        *,
        sequences: int | None = None,
        clamp: bool | None = None,
    ) -> pd.DataFrame:
        """Return a row for each of `steps`, drawn exactly given any evidence on them.

        With `sequences=n`, return n draws one after another, numbered in a column `sequence`.
        """
        steps, rng = count_of("steps", steps, least=1), generator(seed)
        count = 1 if sequences is None else count_of("sequences", sequences, least=1)
        require(24 * steps * count * len(self.names), "The sample", "Draw fewer steps at a time.")
        data = self.read(given, None, clamp)
        data.require_single()
        if data.count > steps:
            raise EvidenceError(
                f"There are {data.count:,} steps of evidence, but {steps:,} to draw."
            )
        index = data.index if data.count == steps and count == 1 else pd.RangeIndex(steps * count)
        seen = {}
        if data.count:
            data.extend(steps - data.count, count)
            seen = data.values
            with self.explaining(data.step):
                codes = self.method.draw(self._sequences(data), kernel_seed(rng))
        else:
            states = self._simulator.sequences(steps, count, kernel_seed(rng))
            codes = dict(enumerate(states.transpose(1, 2, 0).reshape(len(self.names), -1)))
        columns = sample_columns(self, codes, seen, (count, steps), rng)
        if sequences is not None:
            if "sequence" in columns:
                raise EvidenceError("sequences= adds the column 'sequence', which is a variable.")
            columns = {"sequence": np.repeat(np.arange(count), steps), **columns}
        return pd.DataFrame(columns, index, copy=False)

    def expectations(
        self, data: SeriesData, weights: Floats | None = None
    ) -> Iterator[Expectations]:
        """Yield the E step of EM in parts, keyed by place in `nodes`. `data` is from `read`."""
        with self.explaining(data.step):
            yield from self.method.expectations(self._sequences(data, weights))

    def _scene(self, options: Options) -> Scene:
        return dynamic_scene(self, options)

    def _by_step(self, evidence: Any) -> list[dict[Name, Any]]:
        data = self.read(evidence)
        data.require_single()
        return by_step(data, self.variables, self.observables)
