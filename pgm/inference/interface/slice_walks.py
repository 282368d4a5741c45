"""Running the plan of a step along sequences, forward and then back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import isqrt
from typing import Any

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.observations import Observations
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.interface.slice_plans import Layout, Phase
from pgm.inference.task import AnyRunner
from pgm.kernels.elimination.arrangement import (
    Packed,
)
from pgm.kernels.elimination.sweep import FORWARD, POSTERIORS, SMOOTHED
from pgm.kernels.threads import spans
from pgm.kernels.underflow import linear_rows
from pgm.memory import require_cells


@dataclass
class Leg:
    """Consecutive steps, of one or more sequences, that share a phase."""

    phase: Phase
    rows: Ints
    firsts: Flags
    """Which rows start from the belief that their sequence arrived with."""
    sequences: Ints
    arrivals: Floats

    @property
    def lasts(self) -> Ints:
        """The places of the rows whose beliefs their sequences leave with."""
        return np.flatnonzero(np.append(self.firsts[1:], True))


class Walk:
    """A forward pass over some sequences, which can then be retraced.

    Only the beliefs that arrive at each leg are kept; a leg is run again to retrace it.
    """

    def __init__(
        self, layout: Layout, phases: Sequence[Phase], data: Sequences, group: slice, logs: int
    ) -> None:
        self._layout, self._phases, self._data, self.logs = layout, phases, data, logs
        self.bounds = data.bounds[group.start : group.stop + 1]
        opening = layout.opening() if data.belief is None else data.belief
        opening = opening[None] if logs else linear_rows(opening[None])[0]
        self.beliefs = opening.repeat(len(self.bounds) - 1, axis=0)
        self.totals = np.zeros(len(self.beliefs))
        self.weights = np.ones(len(self.totals)) if data.weights is None else data.weights[group]
        self._legs: list[Leg] = []
        self._last: Packed | None = None

    def runner(self, leg: Leg) -> AnyRunner:
        """Return the runner for a leg, in the tier that suits all the steps of its phase."""
        rows = self._data.seen.count if leg.phase is self._phases[-1] else self._data.count
        return leg.phase.runner(self.logs, rows)

    def _cut(self, keep: bool) -> Iterator[tuple[Phase, Ints, Ints]]:
        """Yield the phase, rows and their sequences for each leg."""
        lengths, step = np.diff(self.bounds), self._data.step
        early = max(len(self._phases) - 1 - step, 0)
        for offset in range(min(early, lengths.max())):
            sequences = np.flatnonzero(lengths > offset)
            yield self._phases[step + offset], self.bounds[sequences] + offset, sequences
        phase = self._phases[-1]
        size, count = phase.leg_rows, int(self.bounds[-1] - self.bounds[0])
        if keep:
            size = max(size, isqrt(count))
            require_cells(
                (count / size + 3 * min(size, count)) * self._layout.cells, "Looking back"
            )
        for span in spans(count, size):
            rows = np.arange(span.start, span.stop) + self.bounds[0]
            sequences = np.searchsorted(self.bounds, rows, "right") - 1
            later = rows - self.bounds[sequences] >= early
            if later.any():
                yield phase, rows[later], sequences[later]

    def _pack(self, leg: Leg) -> Packed:
        seen, layout, count = self._data.seen, self._layout, len(leg.rows)
        codes = {variable: codes[leg.rows] for variable, codes in seen.codes.items()}
        for variable, lag in layout.lagged:
            if variable in layout.pattern.complete:
                codes[layout.number[variable, lag]] = seen.codes[variable].take(
                    leg.rows - lag, mode="clip"
                )
        likelihoods = {v: partial(_at, each, leg.rows) for v, each in seen.likelihoods.items()}
        packed = leg.phase.arrangement.pack(
            leg.phase.shared(self.logs), Observations(count, codes, likelihoods), slice(None),
            count, self.logs, (count + len(leg.arrivals), layout.cells),
        )  # fmt: skip
        packed.roots(packed.feeds.values)[count:] = leg.arrivals
        packed.feeds.keys[-2] = (
            np.where(leg.firsts, count + np.cumsum(leg.firsts), np.arange(count)) - 1
        )
        return packed

    def forward(
        self, goal: int = FORWARD, *, keep: bool = False, strict: bool = True
    ) -> Iterator[tuple[Leg, Packed, Floats]]:
        """Run each leg, and yield it with its feeds and the posteriors that `goal` asks for."""
        impossible = []
        for phase, rows, sequences in self._cut(keep):
            firsts = np.append(True, sequences[1:] != sequences[:-1])
            leg = Leg(phase, rows, firsts, sequences[firsts], self.beliefs[sequences[firsts]])
            packed = self._last = self._pack(leg)
            mass = np.zeros(len(packed.feeds.values) if goal else 0)
            totals = self.runner(leg).sweep(packed.feeds, np.arange(len(rows)), goal, mass)
            self.totals[leg.sequences] += np.add.reduceat(
                totals + packed.shifts, np.flatnonzero(firsts)
            )
            self.beliefs[leg.sequences] = packed.roots(packed.feeds.values)[leg.lasts]
            impossible += rows[totals == -np.inf][:1].tolist()
            if keep:
                self._legs.append(leg)
            yield leg, packed, mass
        if strict and impossible:
            raise ImpossibleStepError(min(impossible))

    def run(self, *, keep: bool = False, strict: bool = True) -> "Walk":
        """Run forward to the end."""
        for _ in self.forward(keep=keep, strict=strict):
            pass
        return self

    def backward(self) -> Iterator[tuple[Leg, Packed, Ints]]:
        """Yield each leg from the last, with its beliefs in place and its rows in reverse."""
        for leg in reversed(self._legs):
            packed, places = self._last, np.arange(len(leg.rows))
            if packed is None:
                packed = self._pack(leg)
                self.runner(leg).sweep(packed.feeds, places)
            self._last = None
            yield leg, packed, places[::-1].copy()

    def smooth(self) -> Iterator[tuple[Leg, Packed, Floats, Floats]]:
        """Yield each leg with its feeds, and the posteriors of its feeds and of its tables."""
        posteriors = self.run(keep=True).probabilities() * self.weights[:, None]
        for leg, packed, places in self.backward():
            runner = self.runner(leg)
            mass, counts = np.zeros(len(packed.feeds.values)), np.zeros(runner.table_cells)
            packed.roots(mass)[leg.lasts] = posteriors[leg.sequences]
            runner.sweep(packed.feeds, places, SMOOTHED, mass, counts)
            posteriors[leg.sequences] = packed.roots(mass)[len(places) :]
            yield leg, packed, mass, counts

    def posteriors(self, smooth: bool) -> Iterator[tuple[Leg, Packed, Floats]]:
        """Yield each leg with its feeds and their posteriors: smoothed ones from the last."""
        return (each[:3] for each in self.smooth()) if smooth else self.forward(POSTERIORS)

    def probabilities(self) -> Floats:
        """Return each sequence's latest belief."""
        return np.exp(self.beliefs) if self.logs else self.beliefs.copy()


def _at(likelihood: Callable[[Any], Floats], rows: Ints, within: Any) -> Floats:
    return likelihood(rows[within])
