"""A learned Markov chain with too many histories to give each a row."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Flags, Floats, Ints
from pgm.data.series import SeriesData
from pgm.data.states import States
from pgm.errors import EvidenceError, ImpossibleEvidenceError, TooLargeError
from pgm.graph.variables import Name, Names, Variables, as_name, is_name
from pgm.memory import require
from pgm.networks.forecasts import Quantiles
from pgm.nodes.training import Training
from pgm.solvers.chains.suffixes import SuffixChain, open_runs, windows
from pgm.templates.chains.base import ChainModel
from pgm.templates.chains.tables import earlier


class SparseHistories(ChainModel):
    """The calls of a chain that stores only the histories that occurred.

    It has no nodes, so a call that needs them is refused.
    """

    _acted = None

    def __init__(
        self, domain: States, steps: Ints, counts: Floats, pseudocounts: Floats, stays: Flags
    ) -> None:
        self._names = Variables([as_name(domain.name)])
        self.static = ()
        self._domains = self._observables = (domain,)
        self._chain = chain = SuffixChain(len(domain), steps, counts, pseudocounts, stays)
        total = float(chain.counts @ np.log(chain.chances(chain.windows)))
        self.training = Training((total,), True, {})

    def _every_history(self) -> NoReturn:
        raise TooLargeError(
            f"This call needs a row for every history, and {self.name} has {len(self._domain):,} "
            f"states at order {self.order}, so the chain stores only those that occurred. It has "
            "log_likelihood, probability, predict, sample and transition. For the rest, lower the "
            "order or merge rare states."
        )

    nodes = _roles = _initial = _places = property(_every_history)

    def _scene(self, options: object) -> NoReturn:
        self._every_history()

    @property
    def hidden(self) -> tuple[Name, ...]:
        """Nothing: every step was seen."""
        return ()

    @property
    def order(self) -> int:
        """The number of earlier states that the next depends on."""
        return int(self._chain.order)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters, which is that of the table in full."""
        return int(len(self._domain) ** (self.order + 1) - 1)

    def states(self, variable: Name | None = None) -> tuple[Any, ...]:
        """Return the states, in declared order."""
        self._names.position(self.name if variable is None else variable)
        return tuple(self._domain)

    @property
    def transition(self) -> pd.DataFrame:
        """P(next state | history) in long form, with a row for each move that occurred."""
        steps = self._chain.windows[self._chain.windows[:, 0] < len(self._domain)]
        names = [*earlier(self.name, self.order), self.name]
        table = pd.DataFrame(dict(zip(names, map(self._domain.index.take, steps.T), strict=True)))
        table.insert(len(names), "probability", self._chain.chances(steps), allow_duplicates=True)
        return table

    def _windows(self, data: SeriesData) -> tuple[Ints, Floats | None]:
        """Return each step with those before it, and the log weights of any uncertain evidence."""
        codes: Any = data.codes.get(0, np.full(data.count, MISSING))
        if (logs := data.uncertain.get(0)) is not None:
            is_certain = (np.isfinite(logs).sum(axis=1) == 1) & (logs.max(axis=1) == 0)
            codes = np.where(is_certain, logs.argmax(axis=1), MISSING)
        require(40 * data.count * (self.order + 1), "The histories", "Take fewer steps at a time.")
        return windows(codes, data.grouping.bounds, self.order, len(self._domain)), logs

    def _log_totals(self, data: SeriesData) -> Floats:
        terms = self._chain.log_chances(*self._windows(data))
        return np.add.reduceat(terms, data.grouping.bounds[:-1])

    def _require_possible(self, data: SeriesData) -> None:
        terms = self._chain.log_chances(*self._windows(data))
        for row in np.flatnonzero(terms == -np.inf)[:1].tolist():
            raise ImpossibleEvidenceError(
                f"The evidence from {data.step(row, self._observables)} has probability zero, "
                "given that before it. To allow moves that the data lacked, use a pseudocount."
            )

    def _question(
        self, variables: Names | None, quantiles: Quantiles
    ) -> tuple[list[int], bool, list[float]]:
        if quantiles is not None or isinstance(variables, int | Mapping):
            raise EvidenceError("Give the evidence, and then steps=. A chain has no quantiles.")
        self._names.select(self.name if variables is None else variables)
        return [0], variables is not None and not is_name(variables), []

    def _forecast(
        self, data: SeriesData, asked: list[int], steps: int, quantiles: list[float]
    ) -> dict[int, Floats]:
        size = 16 * steps * max(len(data.lengths), 1) * len(self._domain)
        require(size, f"Predicting {steps:,} steps", "Ask for fewer.")
        self._require_possible(data)
        known, logs = self._windows(data)
        starts = np.array([run.start for run in open_runs(known)])
        found = []
        for first in data.grouping.bounds[1:] - steps:
            rows = slice(starts[starts.searchsorted(first, "right") - 1], first)
            own = None if logs is None else logs[rows]
            belief, _ = self._chain.follow(known[rows.start, :-1], known[rows, -1], own)
            for _ in range(steps):
                belief = self._chain.advance(belief)
                found.append(self._chain.marginal(belief))
        return {0: np.array(found)}

    def _sampled(
        self, data: SeriesData, steps: int, count: int, rng: np.random.Generator
    ) -> dict[Any, Any]:
        require(64 * steps * count, "The sample", "Draw fewer steps at a time.")
        data.extend(1)
        known, logs = self._windows(data)
        start = open_runs(known)[0].start
        if logs is not None or (known[start:, -1] != MISSING).any():
            raise TooLargeError(
                "A chain that stores only the histories that occurred can go on from its first "
                "states, but cannot fill a hole. Give one state for each step up to some point."
            )
        self._require_possible(data)
        draws = rng.random((count, steps - start))
        paths = [[*known[:start, -1], *self._chain.draw(known[start, :-1], row)] for row in draws]
        return {self.name: self._domain.decode(np.ravel(paths))}

    @property
    def _arrays(self) -> tuple[Ints, Floats, Floats, Flags]:
        """The arguments that follow the states."""
        chain = self._chain
        return chain.windows, chain.counts, chain.pseudocounts, chain.stays

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._domain, *self._arrays)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SparseHistories)
            and (self.name, self._domain) == (other.name, other._domain)
            and all(map(np.array_equal, self._arrays, other._arrays))
        )

    def __hash__(self) -> int:
        return super().__hash__()

    def __repr__(self) -> str:
        return (
            f"MarkovChain of {len(self._domain):,} states and order {self.order}, which stores the "
            f"{len(self._chain.counts):,} moves that occurred"
        )
