"""Dynamic Bayes nets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, TypedDict, Unpack, cast, overload

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats
from pgm.data.evidence import ignores_unknown
from pgm.data.forms import By, Partitioned, Sequences, Unknown
from pgm.data.frames import is_partitioned
from pgm.data.partitions import by_sequence
from pgm.data.series import SeriesData
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import (
    ConvergenceError,
    EvidenceError,
    count_of,
    listing,
)
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.sequences import ImpossibleStepError
from pgm.factors.sequences import Sequences as SequenceArrays
from pgm.graph.variables import Name, Names, is_name
from pgm.inference.hmm.regimes import with_regimes
from pgm.inference.kalman.hybrid import Hybrid
from pgm.inference.over_time import Method
from pgm.inference.particle_filter import particle_filter
from pgm.inference.simulation import Simulator
from pgm.kernels.randomness import Seed, generator, kernel_seed
from pgm.memory import require
from pgm.networks.action_stream import ActionNumberStream, ActionStream
from pgm.networks.actions import Acted
from pgm.networks.ahead import ahead
from pgm.networks.best_path import require_traceable, sensors
from pgm.networks.editing_in_time import EditingInTime
from pgm.networks.findings import by_step
from pgm.networks.forecasts import (
    Quantiles,
    normal_summary,
    read_quantiles,
    summarised,
    summary_labels,
)
from pgm.networks.number_stream import NumberStream
from pgm.networks.overloads import Frames, Template, by_variable
from pgm.networks.results import Explanation
from pgm.networks.series_samples import as_column, sample_columns
from pgm.networks.stream import Stream
from pgm.networks.temporal import Temporal
from pgm.views.dynamic import dynamic_scene


class _Reading(TypedDict, total=False):
    clamp: bool | None
    unknown: Unknown


class _Asking(_Reading, total=False):
    quantiles: Quantiles


class DynamicBayesNet(EditingInTime, Temporal):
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

    @cached_property
    def _acted(self) -> Acted | None:
        """The network that inference runs on, if this one has decisions or utilities."""
        return None if all(node._is_chance for node in self.nodes) else Acted(self)

    @cached_property
    def _method(self) -> Method:
        return self._acted._method if self._acted else super()._method

    def _method_of(self, graph: FactorGraph) -> Method:
        return with_regimes(graph, super()._method_of(graph))

    @cached_property
    def _hybrid(self) -> Hybrid:
        return self._acted._hybrid if self._acted else super()._hybrid

    def _read(
        self, evidence: Any, by: Any = None, clamp: bool | None = None, unknown: Unknown = "raise"
    ) -> SeriesData:
        return (self._acted._read if self._acted else super()._read)(evidence, by, clamp, unknown)

    def _inferring(self, data: SeriesData, weights: Floats | None = None) -> Any:
        return (self._acted._inferring if self._acted else super()._inferring)(data, weights)

    def _summaries(self, *found: Any) -> dict[int, Floats]:
        return (self._acted._summaries if self._acted else super()._summaries)(*found)

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self._factor_graph)

    def _asked(self, variables: Names | None) -> tuple[list[int], bool]:
        """Return the positions asked about, and whether the answer is a dict of several."""
        if isinstance(variables, int) and self._names.find(variables) is None:
            raise EvidenceError(
                f"There is no variable {variables!r}. Pass a number by its name, such as steps= "
                f"or lag=, or ask for one of {listing(self.variables)}."
            )
        if variables is not None:
            return summarised(self._names, self.nodes, variables), not is_name(variables)
        if self._subject is not None:
            return [self._subject], False
        parents = {link.variable for role in self._roles for link in role.links}
        chances = [v for v in range(len(self._names)) if self.nodes[v]._is_chance]
        return [v for v in chances if self._domains[v] or v in parents], True

    def _question(
        self, variables: Names | None, quantiles: Quantiles
    ) -> tuple[list[int], bool, list[float]]:
        """Return what `_asked` does, and the quantiles."""
        asked, several = self._asked(variables)
        return asked, several, read_quantiles(quantiles, [self.nodes[v] for v in asked])

    def _beliefs(
        self, found: Mapping[int, Floats], index: pd.Index, several: bool, quantiles: list[float]
    ) -> pd.DataFrame | Frames:
        frames = {}
        for variable, beliefs in found.items():
            domain = self._domains[variable]
            labels = domain.index if domain else summary_labels(self.nodes[variable], quantiles)
            rows = beliefs.reshape(len(index), len(labels))
            frames[self.variables[variable]] = pd.DataFrame(rows, index, labels, copy=False)
        return frames if several else next(iter(frames.values()))

    def _posteriors(
        self,
        data: SeriesData,
        variables: Names | None,
        quantiles: Quantiles,
        find: Callable[[SequenceArrays, list[int], list[float]], Mapping[int, Floats]],
    ) -> pd.DataFrame | Frames:
        asked, several, shares = self._question(variables, quantiles)
        with self._inferring(data) as sequences:
            found = find(sequences, asked, shares)
        restored = {variable: data.grouping.restore(found[variable]) for variable in asked}
        return self._beliefs(restored, data.index, several, shares)

    def _exactly(
        self, sequences: SequenceArrays, asked: list[int], quantiles: list[float], smooth: bool
    ) -> dict[int, Floats]:
        found = self._answering(asked).posteriors(sequences, asked, smooth)
        return self._summaries(found, sequences, slice(None), smooth, quantiles)

    @by_variable
    def filter(
        self,
        evidence: Sequences,
        variables: Names | None = None,
        *,
        by: By | None = None,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
        quantiles: Quantiles = None,
    ) -> pd.DataFrame | Frames:
        """Return P(variable at t | evidence through t), by the forward algorithm.

        Parameters
        ----------
        evidence
            A row for each step from 0: a DataFrame, a list of dicts, one variable's values, or
            cells such as `{"Rain[2]": True}`. None or NaN is a hole.
        variables
            One variable or several. By default a template's state, and otherwise every variable
            that is discrete or has children.
        by
            The columns or index levels that tell sequences apart.
        clamp
            Whether a column for a template's hidden state is evidence. By default it is ignored.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.
        quantiles
            Shares such as `[0.05, 0.95]`, each of which adds a column for a numeric variable.

        Returns
        -------
        DataFrame, or dict of them
            Steps by states, with the index of the evidence. Several variables give one for each.
            A numeric variable has the columns `mean` and `std`, over its entries if it is a vector.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.filter([True, True])[True].round(3).tolist()
        [0.818, 0.883]
        """
        data = self._read(evidence, by, clamp, unknown)
        return self._posteriors(data, variables, quantiles, partial(self._exactly, smooth=False))

    @by_variable
    def smooth(
        self,
        evidence: Sequences,
        variables: Names | None = None,
        *,
        by: By | None = None,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
        quantiles: Quantiles = None,
    ) -> pd.DataFrame | Frames:
        """Return P(variable at t | all the evidence), by the forward-backward algorithm.

        Parameters
        ----------
        evidence
            A row for each step from 0: a DataFrame, a list of dicts, one variable's values, or
            cells such as `{"Rain[2]": True}`. None or NaN is a hole.
        variables
            One variable or several. By default a template's state, and otherwise every variable
            that is discrete or has children.
        by
            The columns or index levels that tell sequences apart.
        clamp
            Whether a column for a template's hidden state is evidence. By default it is ignored.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.
        quantiles
            Shares such as `[0.05, 0.95]`, each of which adds a column for a numeric variable.

        Returns
        -------
        DataFrame, or dict of them
            Steps by states, with the index of the evidence. Several variables give one for each.
            A numeric variable has the columns `mean` and `std`, over its entries if it is a vector.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.smooth([True, True])[True].round(3).tolist()
        [0.883, 0.883]
        """
        data = self._read(evidence, by, clamp, unknown)
        return self._posteriors(data, variables, quantiles, partial(self._exactly, smooth=True))

    @by_variable
    def particle_filter(
        self,
        evidence: Sequences,
        variables: Names | None = None,
        particles: int = 10_000,
        seed: Seed = None,
        *,
        by: By | None = None,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
        quantiles: Quantiles = None,
    ) -> pd.DataFrame | Frames:
        """Return an estimate of `filter` by sampling, for a model beyond exact work.

        That is one whose steps are too wide, or that hides both a regime and a number.

        Parameters
        ----------
        evidence, variables, by, clamp, unknown, quantiles
            As for `filter`.
        particles
            How many draws are carried from step to step.
        seed
            Makes the estimate repeatable.

        Returns
        -------
        DataFrame, or dict of them
            Steps by states, with the index of the evidence. Several variables give one for each.
            A numeric variable has the columns `mean` and `std`, over its entries if it is a vector.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.particle_filter([True, True], seed=0)[True].round(1).tolist()
        [0.8, 0.9]
        """
        data = self._read(evidence, by, clamp, unknown)
        count = count_of("particles", particles, least=1)
        require(
            8 * count * (self.order + 1) * (len(self._names) + 4), "The particles", "Use fewer."
        )

        def find(
            sequences: SequenceArrays, asked: list[int], shares: list[float]
        ) -> Mapping[int, Floats]:
            numbers = self._hybrid.particles(
                sequences, asked, partial(normal_summary, quantiles=shares)
            )
            try:
                found = particle_filter(
                    self._simulator, sequences, asked, count, generator(seed), numbers
                )
            except ImpossibleStepError as error:
                raise ConvergenceError(
                    f"None of {count:,} particles fits the evidence at "
                    f"{data.step(error.row, self._observables)}. It is impossible, or so unlikely "
                    "that it needs more particles."
                ) from None
            found = self._summaries(found, sequences, slice(None), False, shares)
            return found | (numbers.summaries() if numbers else {})

        return self._posteriors(data, variables, quantiles, find)

    @by_variable
    def predict(
        self,
        evidence: Sequences,
        variables: Names | None = None,
        steps: int = 1,
        *,
        by: By | None = None,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
        quantiles: Quantiles = None,
    ) -> pd.DataFrame | Frames:
        """Return P(variable at t | evidence) for the `steps` that follow the evidence.

        Parameters
        ----------
        evidence, variables, by, clamp, unknown, quantiles
            As for `filter`.
        steps
            How far to look ahead.

        Returns
        -------
        DataFrame, or dict of them
            Steps by states, indexed by step, or by sequence and step.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.predict([True, True], steps=2)[True].round(3).to_dict()
        {2: 0.653, 3: 0.561}
        """
        data = self._read(evidence, by, clamp, unknown)
        steps = count_of("steps", steps, least=1)
        asked, several, shares = self._question(variables, quantiles)
        if data.grouping.labels is None or data.count:
            size = 32 * steps * max(len(data.lengths), 1)
            require(size, f"Predicting {steps:,} steps", "Ask for fewer.")
            data.extend(steps)
        found = self._forecast(data, asked, steps, shares)
        return self._beliefs(found, data.grouping.last_steps(steps), several, shares)

    def _forecast(
        self, data: SeriesData, asked: list[int], steps: int, quantiles: list[float]
    ) -> dict[int, Floats]:
        """Return the posteriors in the last `steps` rows of each sequence, which are blank."""
        with self._inferring(data) as sequences:
            return ahead(self, sequences, asked, steps, quantiles)

    @overload
    def log_likelihood(  # type: ignore[overload-overlap]
        self, evidence: Sequence[pd.DataFrame], **options: Unpack[_Reading]
    ) -> pd.Series[float]: ...
    @overload
    def log_likelihood(  # type: ignore[overload-overlap]
        self, evidence: Sequence[list[Any] | Array | pd.Series], **options: Unpack[_Reading]
    ) -> float | pd.Series[float]: ...
    @overload
    def log_likelihood(  # type: ignore[overload-overlap]
        self, evidence: Sequences | Partitioned, *, by: None = None, **options: Unpack[_Reading]
    ) -> float: ...
    @overload
    def log_likelihood(
        self, evidence: Sequences | Partitioned, *, by: By, **options: Unpack[_Reading]
    ) -> pd.Series[float]: ...
    def log_likelihood(
        self,
        evidence: Sequences | Partitioned,
        *,
        by: By | None = None,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
    ) -> float | pd.Series[float]:
        """Return ln P(evidence), or -inf if it is impossible.

        Parameters
        ----------
        evidence
            As for `filter`, or a Dask DataFrame.
        by
            The columns or index levels that tell sequences apart.
        clamp
            Whether a column for a template's hidden state is evidence. By default it is ignored.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        float or Series
            With several sequences, a value for each.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> round(world.log_likelihood([True, True]), 3)
        -1.046
        """
        if is_partitioned(evidence):
            each = partial(self.log_likelihood, by=by, clamp=clamp, unknown=unknown)
            return cast("float | pd.Series[float]", by_sequence(evidence, by, each))
        data = self._read(evidence, by, clamp, unknown)
        found = data.grouping.per_sequence(self._log_totals(data), "log_likelihood")
        return cast("float | pd.Series[float]", found)

    def most_likely(
        self,
        evidence: Sequences,
        variables: Names | None = None,
        *,
        by: By | None = None,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
    ) -> Explanation[pd.Series | pd.DataFrame, float | pd.Series[float]]:
        """Return the most likely sequence of states, by the Viterbi algorithm.

        Parameters
        ----------
        evidence, by, clamp, unknown
            As for `filter`.
        variables
            By default those of `filter` but the sensors, whose holes are summed over. A sensor is
            a repeating variable that has a column of evidence and no children.

        Returns
        -------
        Explanation
            Its `states` by step, and their `log_probability` jointly with the evidence.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.most_likely([True, True, False]).states.tolist()
        [True, True, False]
        """
        data = self._read(evidence, by, clamp, unknown)
        asked, several = self._asked(variables)
        if variables is None and several:
            asked = sorted(set(asked) - sensors(self._acted or self, data))
        require_traceable(self._acted or self, asked, data)
        with self._inferring(data) as sequences:
            totals, codes = self._answering().best(sequences, asked)
        columns = {
            self.variables[v]: as_column(self._observables[v], data.grouping.restore(codes[v]))
            for v in asked
        }
        if several or (variables is None and not self._hides):
            states: Any = pd.DataFrame(columns, data.index, copy=False)
        else:
            [(name, column)] = columns.items()
            states = pd.Series(column, data.index, name=name, copy=False)
        return Explanation(states, data.grouping.per_sequence(totals, "log_probability"))

    @overload
    def stream(
        self: Template, variables: None = None, lag: int = 0, **options: Unpack[_Asking]
    ) -> Stream[pd.Series[float]]: ...
    @overload
    def stream(  # type: ignore[overload-overlap]
        self, variables: Name, lag: int = 0, **options: Unpack[_Asking]
    ) -> Stream[pd.Series[float]]: ...
    @overload
    def stream(
        self, variables: Iterable[Name] | None = None, lag: int = 0, **options: Unpack[_Asking]
    ) -> Stream[dict[Name, pd.Series[float]]]: ...
    def stream(
        self,
        variables: Names | None = None,
        lag: int = 0,
        *,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
        quantiles: Quantiles = None,
    ) -> Stream[Any]:
        """Return a stream whose `update(observation)` gives the belief `lag` steps back.

        Parameters
        ----------
        variables
            One variable or several. By default a template's state, and otherwise every variable
            that is discrete or has children.
        lag
            How many steps each answer trails the latest observation, for fixed-lag smoothing.
        clamp, unknown, quantiles
            As for `filter`.

        Returns
        -------
        Stream
            It has seen nothing yet.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.stream().update(True).round(3).to_dict()
        {True: 0.818, False: 0.182}
        """
        asked, several, shares = self._question(variables, quantiles)
        if self._has_numbers(asked):
            kind: type[Stream[Any]] = ActionNumberStream if self._acted else NumberStream
        else:
            kind = ActionStream if self._acted else Stream
        reading = self._ignored(clamp), ignores_unknown(unknown)
        return kind(self._acted or self, asked, several, count_of("lag", lag), shares, *reading)

    def sample(
        self,
        steps: int,
        given: Sequences | None = None,
        seed: Seed = None,
        *,
        sequences: int | None = None,
        clamp: bool | None = None,
        unknown: Unknown = "raise",
    ) -> pd.DataFrame:
        """Return a row for each of `steps`, drawn exactly given any evidence on them.

        Parameters
        ----------
        steps
            The length of a sequence.
        given
            Evidence on any of the steps, as for `filter`.
        seed
            Makes the draws repeatable.
        sequences
            How many to draw, one after another, numbered in a column `sequence`.
        clamp
            Whether a column for a template's hidden state is evidence. By default it is ignored.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        DataFrame
            A column for each variable.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> world.sample(3, given={"Rain[2]": False}, seed=0)["Rain"].tolist()[2]
        False
        """
        steps = count_of("steps", steps, least=1)
        rng = generator(seed)
        count = 1 if sequences is None else count_of("sequences", sequences, least=1)
        require(24 * steps * count * len(self._names), "The sample", "Draw fewer steps at a time.")
        data = self._read(given, None, clamp, unknown)
        data.require_single()
        if data.count > steps:
            raise EvidenceError(
                f"There are {data.count:,} steps of evidence, but {steps:,} to draw."
            )
        index = data.index if data.count == steps and count == 1 else pd.RangeIndex(steps * count)
        columns = self._sampled(data, steps, count, rng)
        if sequences is not None:
            if "sequence" in columns:
                raise EvidenceError("sequences= adds the column 'sequence', which is a variable.")
            columns = {"sequence": np.repeat(np.arange(count), steps), **columns}
        return pd.DataFrame(columns, index, copy=False)

    def _sampled(
        self, data: SeriesData, steps: int, count: int, rng: np.random.Generator
    ) -> dict[Any, Any]:
        """Return the columns of `count` sequences of `steps`, which start with `data`."""
        seen = {}
        if data.count:
            data.extend(steps - data.count, count)
            seen = data.values
            with self._inferring(data) as evidence:
                codes = self._answering().draw(evidence, kernel_seed(rng))
        else:
            states = self._simulator.sequences(steps, count, kernel_seed(rng))
            codes = dict(enumerate(states.transpose(1, 2, 0).reshape(len(self._names), -1)))
        return sample_columns(self, codes, seen, (count, steps), rng)

    def _scene(self, options: Options) -> Scene:
        return dynamic_scene(self, options)

    def _by_step(self, evidence: Any) -> list[dict[Name, Any]]:
        data = self._read(evidence)
        data.require_single()
        return by_step(data, self.variables, self._observables)
