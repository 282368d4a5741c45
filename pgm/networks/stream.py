"""Beliefs kept up to date as observations arrive."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Floats
from pgm.data.evidence import Likelihood, describe, log_likelihood_of, read_case
from pgm.data.series import counted_once
from pgm.data.series_forms import with_vectors
from pgm.factors.observations import Observations
from pgm.factors.sequences import Sequences
from pgm.networks.results import distribution
from pgm.networks.temporal import Temporal

Belief = TypeVar("Belief")


class Stream(Generic[Belief]):
    """Filtering, or with a `lag` fixed-lag smoothing, in constant memory.

    An observation that raises an error changes nothing, and the stream can go on.
    """

    def __init__(
        self,
        model: Temporal,
        asked: list[int],
        several: bool,
        lag: int,
        quantiles: Sequence[float],
        ignored: Collection[int],
        ignores_unknown: bool,
    ) -> None:
        self._model = model
        self._asked = asked
        self._several = several
        self._quantiles = quantiles
        self._ignored = ignored
        self._ignores_unknown = ignores_unknown
        self.lag = lag
        """How many steps each answer trails the latest observation."""
        self._window: deque[dict[int, Any]] = deque()
        """The last `lag` observations: states, or log likelihoods."""
        self._belief: Floats | None = None
        """What came before them."""
        self._static_numbers: dict[int, Any] = {}
        self.steps = 0
        """The number of observations so far."""

    def update(self, observation: object = None) -> Belief | None:
        """Take the next step's observation, and return the belief `lag` steps back, or None.

        Parameters
        ----------
        observation
            `{variable: value}`, or the value of a chain or of an HMM's only sensor. A vector's
            entries may be named in its place. None is a step at which nothing was seen.

        Returns
        -------
        Series, dict of them, or None
            P(variable `lag` steps back | all the observations), or None until there is such a step.
            For a numeric variable it is a row as `filter` gives.

        Examples
        --------
        >>> from pgm.gallery import umbrella_world
        >>> world = umbrella_world()
        >>> stream = world.stream(lag=1)
        >>> stream.update(True)
        >>> stream.update(True).round(3).to_dict()
        {True: 0.883, False: 0.117}
        """
        model = self._model
        given: Any = observation
        if model._bare is not None and not self._names_variables(observation):
            given = {model.variables[model._bare]: observation}
        row, numbers = self._read(with_vectors(model, given, model._bare))
        window = [*self._window, row]
        beliefs = self._advance(window, lambda _: f"step {self.steps} ({describe(given)})")
        self._window.append(row)
        self._static_numbers |= numbers
        self.steps += 1
        if len(window) <= self.lag:
            return None
        self._window.popleft()
        return cast(Belief, beliefs if self._several else next(iter(beliefs.values())))

    def _advance(self, window: list[dict[int, Any]], where: Callable[[int], str]) -> dict[Any, Any]:
        """Return the beliefs in the first row of `window`, and move past it if that is full."""
        model = self._model
        sequences = self._sequences(window)
        with model._explaining(sequences, where):
            found, belief = model._method.update(sequences, self._asked)
        if len(window) > self.lag:
            self._belief = belief
        domains = [model._observables[variable] for variable in self._asked]
        return {d.name: distribution([d], x) for d, x in zip(domains, found, strict=True)}

    def _names_variables(self, observation: Any) -> bool:
        """Return whether `observation` is `{variable: value}`, and not one variable's value."""
        if isinstance(observation, pd.Series):
            return any(self._model._names.find(label) is not None for label in observation.index)
        return isinstance(observation, Mapping) and not isinstance(observation, Likelihood)

    def _read(self, given: Any) -> tuple[dict[int, Any], dict[int, Any]]:
        """Return each variable's state or log likelihoods, and the static numbers that are new."""
        model = self._model
        seen = read_case(
            given, model._names, model._observables, self._ignored, self._ignores_unknown
        )
        row: dict[int, Any] = {**seen.states, **seen.uncertain}
        numbers = {}
        for variable, values in seen.values.items():
            if variable in self._static_numbers:
                both = np.concatenate([self._static_numbers[variable], values])
                values = counted_once(model.variables[variable], both, np.zeros(2, np.int64))[1:]
            if model._is_static(variable) and not np.isnan(values).all():
                numbers[variable] = values
            row[variable] = self._cell(variable, values)
        return row, numbers

    def _cell(self, variable: int, values: Floats) -> Floats:
        """Return what the window keeps of a number that has just been seen."""
        node: Any = self._model.nodes[self._model._place_at(variable, self.steps)]
        return np.asarray(node.log_density(values)[0])

    def _sequences(self, window: list[dict[int, Any]]) -> Sequences:
        """Return `window` as the engine takes it. Every numeric variable has a likelihood."""
        first = self.steps - len(self._window)
        codes = {}
        likelihoods = {}
        for variable, domain in enumerate(self._model._domains):
            if domain and not any(variable in row for row in window):
                continue
            cells = [row.get(variable, MISSING) for row in window]
            if domain:
                states = [cell if isinstance(cell, int) else MISSING for cell in cells]
                codes[variable] = np.array(states, np.int32)
            if not domain or not all(isinstance(cell, int) for cell in cells):
                likelihoods[variable] = self._likelihood(variable, cells, first)
        seen = Observations(len(window), codes, likelihoods)
        return Sequences(seen, np.array([0, len(window)]), first, self._belief)

    def _likelihood(self, variable: int, cells: list[Any], first: int) -> Any:
        """Return the log likelihoods of `cells` from the step `first`: 0 for a state or a hole."""
        logs = []
        for step, cell in enumerate(cells, first):
            node: Any = self._model.nodes[self._model._place_at(variable, step)]
            logs.append(
                log_likelihood_of(node._domain or node, None) if isinstance(cell, int) else cell
            )
        places = np.arange(len(logs))
        return lambda rows: np.array([logs[at] for at in places[rows]])

    def __repr__(self) -> str:
        return f"Stream after {self.steps:,} steps, with lag {self.lag}"
