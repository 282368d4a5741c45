"""Running the plan of a step along sequences, forward and then back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.observations import Observations
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.interface.slices import Phase, TimeSlice
from pgm.inference.task import AnyRunner
from pgm.kernels.elimination.arrangement import Packed
from pgm.kernels.elimination.sweep import FORWARD, SMOOTHED
from pgm.kernels.threads import spans
from pgm.kernels.underflow import linear_rows
from pgm.memory import require_cells


@dataclass
class Segment:
    """Consecutive steps, of one or more sequences, that share a phase."""

    phase: Phase
    rows: Ints
    firsts: Flags
    """Which rows start from the belief that their sequence arrived with."""
    sequences: Ints
    checkpoints: Floats
    """Those beliefs."""

    @property
    def lasts(self) -> Ints:
        """The places of the rows whose beliefs their sequences leave with."""
        return np.flatnonzero(np.append(self.firsts[1:], True))


class Result(NamedTuple):
    """A segment with its evidence, and the posteriors of that and of its tables."""

    segment: Segment
    packed: Packed
    mass: Floats
    counts: Floats

    def beliefs(self, variable: int) -> Floats:
        """Return the posterior of an asked variable in each row."""
        found = self.packed.region(self.mass, self.segment.phase.feed_of[variable])
        # Rows from an impossible step on are zeros, and the pass raises when it ends.
        return np.asarray(found / np.maximum(found @ np.ones(found.shape[1]), 0.5)[:, None])


class Pass:
    """A forward pass over some sequences, which can then be retraced.

    Only a checkpoint is kept for each segment, which is run again on the way back.
    """

    def __init__(
        self,
        time_slice: TimeSlice,
        phases: Sequence[Phase],
        data: Sequences,
        group: slice,
        logs: int,
    ) -> None:
        self._slice = time_slice
        self._phases = phases
        self._data = data
        self.group = group
        self.logs = logs
        self.bounds = data.bounds[group.start : group.stop + 1]
        prior = time_slice.prior() if data.belief is None else data.belief
        prior = prior[None] if logs else linear_rows(prior[None])[0]
        self.beliefs = prior.repeat(len(self.bounds) - 1, axis=0)
        self.totals = np.zeros(len(self.beliefs))
        self.weights = np.ones(len(self.totals)) if data.weights is None else data.weights[group]
        self._segments: list[Segment] = []
        self._last: Packed | None = None

    def runner(self, segment: Segment) -> AnyRunner:
        """Return the runner for a segment, in the tier that suits all the steps of its phase."""
        rows = self._data.seen.count if segment.phase is self._phases[-1] else self._data.count
        return segment.phase.task.tier(rows)(self.logs)

    def _cut(self, keep: bool) -> Iterator[tuple[Phase, Ints, Ints]]:
        """Yield the phase, rows and their sequences for each segment."""
        lengths = np.diff(self.bounds)
        step = self._data.step
        early = max(len(self._phases) - 1 - step, 0)
        for offset in range(min(early, lengths.max())):
            sequences = np.flatnonzero(lengths > offset)
            yield self._phases[step + offset], self.bounds[sequences] + offset, sequences
        phase = self._phases[-1]
        size = phase.segment_rows
        count = int(self.bounds[-1] - self.bounds[0])
        if keep:
            size = max(size, isqrt(count))
            beliefs = count / size + 3 * min(size, count)
            require_cells(beliefs * self._slice.cells, "Looking back")
        for span in spans(count, size):
            rows = np.arange(span.start, span.stop) + self.bounds[0]
            sequences = np.searchsorted(self.bounds, rows, "right") - 1
            later = rows - self.bounds[sequences] >= early
            if later.any():
                yield phase, rows[later], sequences[later]

    def _pack(self, segment: Segment) -> Packed:
        """Return a segment's evidence, with room for the belief that each row hands the next."""
        seen = self._data.seen
        rows = segment.rows
        count = len(rows)
        codes = {variable: column[rows] for variable, column in seen.codes.items()}
        for variable, lag in self._slice.lagged:
            if variable in self._slice.pattern.complete:
                earlier = seen.codes[variable].take(rows - lag, mode="clip")
                codes[self._slice.number[variable, lag]] = earlier
        likelihoods = {v: each(rows).__getitem__ for v, each in seen.likelihoods.items()}
        own = Observations(count, codes, likelihoods)
        roots = count + len(segment.checkpoints), self._slice.cells
        shared = segment.phase.shared(self.logs)
        packed = segment.phase.arrangement.pack(shared, own, slice(None), count, self.logs, roots)
        packed.roots(packed.feeds.values)[count:] = segment.checkpoints
        checkpoints = count + np.cumsum(segment.firsts)
        packed.feeds.keys[-2] = np.where(segment.firsts, checkpoints, np.arange(count)) - 1
        return packed

    def forward(
        self, goal: int = FORWARD, *, keep: bool = False, strict: bool = True
    ) -> Iterator[Result]:
        """Run each segment, and yield it with the posteriors that `goal` asks for."""
        impossible = []
        for phase, rows, sequences in self._cut(keep):
            firsts = np.append(True, sequences[1:] != sequences[:-1])
            own = sequences[firsts]
            segment = Segment(phase, rows, firsts, own, self.beliefs[own])
            packed = self._last = self._pack(segment)
            mass = np.zeros(0 if goal == FORWARD else len(packed.feeds.values))
            totals = self.runner(segment).sweep(packed.feeds, np.arange(len(rows)), goal, mass)
            self.totals[own] += np.add.reduceat(totals + packed.shifts, np.flatnonzero(firsts))
            self.beliefs[own] = packed.roots(packed.feeds.values)[segment.lasts]
            impossible += rows[totals == -np.inf][:1].tolist()
            if keep:
                self._segments.append(segment)
            yield Result(segment, packed, mass, np.zeros(0))
        if strict and impossible:
            raise ImpossibleStepError(min(impossible))

    def run(self, *, keep: bool = False, strict: bool = True) -> "Pass":
        """Run forward to the end."""
        for _ in self.forward(keep=keep, strict=strict):
            pass
        return self

    def backward(self) -> Iterator[tuple[Segment, Packed, Ints]]:
        """Yield each segment from the last, with its beliefs in place and its rows in reverse."""
        for segment in reversed(self._segments):
            packed = self._last
            places = np.arange(len(segment.rows))
            if packed is None:
                packed = self._pack(segment)
                self.runner(segment).sweep(packed.feeds, places)
            self._last = None
            yield segment, packed, places[::-1].copy()

    def smooth(self) -> Iterator[Result]:
        """Yield each segment from the last, with its posteriors given all the evidence."""
        posteriors = self.run(keep=True).probabilities() * self.weights[:, None]
        for segment, packed, places in self.backward():
            runner = self.runner(segment)
            mass = np.zeros(len(packed.feeds.values))
            counts = np.zeros(runner.table_cells)
            packed.roots(mass)[segment.lasts] = posteriors[segment.sequences]
            runner.sweep(packed.feeds, places, SMOOTHED, mass, counts)
            posteriors[segment.sequences] = packed.roots(mass)[len(places) :]
            yield Result(segment, packed, mass, counts)

    def probabilities(self) -> Floats:
        """Return each sequence's latest belief."""
        return np.exp(self.beliefs) if self.logs else self.beliefs.copy()
