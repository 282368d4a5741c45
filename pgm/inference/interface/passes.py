"""Running the plan of a step along sequences, forward and then back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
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
        self._checkpoints: list[tuple[Callable[[], Segment], Floats]] = []
        """What makes each segment, and the beliefs that its sequences arrived with."""
        self._last: Packed | None = None

    def runner(self, segment: Segment) -> AnyRunner:
        """Return the runner for a segment, in the tier that suits all the steps of its phase."""
        rows = self._data.seen.count if segment.phase is self._phases[-1] else self._data.count
        return segment.phase.task.tier(rows)(self.logs)

    def _cut(self, keep: bool) -> Iterator[Callable[[], Segment]]:
        """Yield what makes each segment. Their rows are too many to keep."""
        early = max(len(self._phases) - 1 - self._data.step, 0)
        for offset in range(min(early, np.diff(self.bounds).max())):
            yield partial(self._early_segment, offset)
        size = self._phases[-1].segment_rows
        count = int(self.bounds[-1] - self.bounds[0])
        if keep:
            size = max(size, isqrt(count))
            beliefs = count / size + 3 * min(size, count)
            require_cells(beliefs * self._slice.cells, "Looking back")
        for span in spans(count, size):
            yield partial(self._later_segment, span, early)

    def _early_segment(self, offset: int) -> Segment:
        """Return one of the first steps, of each sequence that has it."""
        sequences = np.flatnonzero(np.diff(self.bounds) > offset)
        phase = self._phases[self._data.step + offset]
        firsts = np.ones(len(sequences), np.bool_)
        return Segment(phase, self.bounds[sequences] + offset, firsts, sequences)

    def _later_segment(self, span: slice, early: int) -> Segment:
        """Return the rows of `span` that follow the `early` steps, which may be none."""
        rows = np.arange(span.start, span.stop) + self.bounds[0]
        sequences = np.searchsorted(self.bounds, rows, "right") - 1
        is_later = rows - self.bounds[sequences] >= early
        sequences = sequences[is_later]
        firsts = np.diff(sequences, prepend=-1) > 0
        return Segment(self._phases[-1], rows[is_later], firsts, sequences[firsts])

    def _pack(self, segment: Segment, arrivals: Floats) -> Packed:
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
        roots = count + len(arrivals), self._slice.cells
        shared = segment.phase.shared(self.logs)
        packed = segment.phase.arrangement.pack(shared, own, slice(None), count, self.logs, roots)
        packed.roots(packed.feeds.values)[count:] = arrivals
        checkpoints = count + np.cumsum(segment.firsts)
        packed.feeds.keys[-2] = np.where(segment.firsts, checkpoints, np.arange(count)) - 1
        return packed

    def forward(
        self, goal: int = FORWARD, *, keep: bool = False, strict: bool = True
    ) -> Iterator[Result]:
        """Run each segment, and yield it with the posteriors that `goal` asks for."""
        impossible = []
        for make in self._cut(keep):
            segment = make()
            rows = segment.rows
            own = segment.sequences
            if not len(rows):
                continue
            if keep:
                self._checkpoints.append((make, self.beliefs[own]))
            packed = self._last = self._pack(segment, self.beliefs[own])
            mass = np.zeros(0 if goal == FORWARD else len(packed.feeds.values))
            totals = self.runner(segment).sweep(packed.feeds, np.arange(len(rows)), goal, mass)
            starts = np.flatnonzero(segment.firsts)
            self.totals[own] += np.add.reduceat(totals + packed.shifts, starts)
            self.beliefs[own] = packed.roots(packed.feeds.values)[segment.lasts]
            impossible += rows[totals == -np.inf][:1].tolist()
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
        for make, arrivals in reversed(self._checkpoints):
            segment = make()
            packed = self._last
            places = np.arange(len(segment.rows))
            if packed is None:
                packed = self._pack(segment, arrivals)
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
