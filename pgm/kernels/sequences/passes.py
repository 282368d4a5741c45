"""Runs of a plain chain's recursion over groups of sequences."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from pgm.arrays import Array, Flags, Floats, Ints, dense
from pgm.kernels.semiring import LOG
from pgm.kernels.sequences.emissions import Emissions, Sensors
from pgm.kernels.sequences.form import FINE, LOST, NOTHING, Form, form_of, padded
from pgm.kernels.sequences.moves import Transition
from pgm.kernels.sequences.process import ImpossibleStepError, Process, Sequences
from pgm.kernels.sequences.recursion import recur
from pgm.kernels.threads import interruptibly, spans, spread
from pgm.kernels.underflow import UnderflowError, linear_or_logs, linear_rows

T = TypeVar("T")

_PIECE_CELLS = 1 << 17
_WORTH_A_THREAD, _BRIEF = 1e6, 1e8


class Group(NamedTuple):
    """Some neighbouring sequences of `data`, and the form in which to work on them."""

    data: Sequences
    form: Form
    rows: slice
    bounds: Ints
    """Those of the sequences, counted from the first of the `rows`."""

    def room(self, dtype: type = np.float64) -> Array:
        """Return an empty array with a padded row for each row."""
        return np.empty((self.bounds[-1], self.form.width), dtype)


class Passes:
    """The forward and backward passes of a plain chain."""

    def __init__(self, process: Process, hidden: int) -> None:
        self.size, self.initial = process.sizes[hidden], dense(process.families[-1].table).ravel()
        self.transition = Transition(process.families[hidden].table)
        self.sensors = Sensors(process, hidden, self.transition.fragile)
        cells = self.size if self.transition.is_sparse else min(self.size, 128)
        self.piece = max(_PIECE_CELLS // cells, 4)
        """The rows to work on at a time: few enough for the cache, and enough to run abreast."""
        self._start = cache(self._first_belief)

    def _first_belief(self, form: Form, backward: bool) -> Floats:
        return padded(form, np.ones(self.size) if backward else self.initial)

    def group(self, data: Sequences, sequences: slice, ring: int) -> Group:
        """Return some of the `sequences` in `data`, to be worked on in a semiring."""
        bounds = data.bounds[sequences.start : sequences.stop + 1]
        rows = slice(int(bounds[0]), int(bounds[-1]))
        return Group(data, form_of(ring, self.size), rows, bounds - rows.start)

    def each_group(self, data: Sequences, ring: int, job: Callable[[Group], T]) -> Iterator[T]:
        """Yield `job` of each group of sequences, done again in logarithms if it underflows."""

        def attempt(sequences: slice) -> T:
            return linear_or_logs(lambda logs: job(self.group(data, sequences, ring | logs)))

        if 0 < data.seen.count <= self.piece:
            yield attempt(slice(0, data.count))
            return
        # An even number of equal groups leaves no thread waiting for another's last.
        pairs = data.seen.count // (2 * self.piece) + 1
        groups = data.groups(data.seen.count // (2 * pairs) + 1)
        brief = self._is_brief(data.seen.count)
        for some in spans(len(groups), 64):
            yield from spread(attempt, groups[some], brief)

    def _is_brief(self, rows: int) -> bool:
        return bool(self.transition.step_work * rows < _BRIEF)

    def _opening(self, group: Group) -> Floats:
        belief, form = group.data.belief, group.form
        logs = len(form.semiring) & LOG
        if not logs and self.transition.is_faint:
            raise UnderflowError
        if belief is None:
            return self._start(form, False)
        if logs:
            return np.append(belief, np.full(form.width - form.size, -np.inf))
        return padded(form, linear_rows(belief[None])[0])

    def _recur(
        self, form: Form, backward: bool, emissions: Emissions, bounds: Ints, *arrays: Array
    ) -> int:
        """Call `recur` with its `arrays`, from `opening` to `totals`."""
        work = self.transition.step_work * int(bounds[-1])
        moves = self.transition.moves(len(form.semiring), backward)
        kernel: Callable[..., int] = recur(work)

        def run(stop: Flags) -> int:
            return kernel(form, backward, moves, emissions, bounds, *map(np.ravel, arrays), stop)

        if (status := interruptibly(run, work)) == LOST:
            raise UnderflowError
        return status

    def forward(
        self, group: Group, kept: Array = NOTHING, closings: Floats = NOTHING, strict: bool = True
    ) -> tuple[Floats, Floats]:
        """Fill in what `recur` does. Return the log totals, and a lone sequence's prediction.

        For a lone sequence, `kept` may have room for only the last rows.
        """
        data, form, rows, bounds = group
        totals, opening, lone = np.zeros(len(bounds) - 1), self._opening(group), len(bounds) == 2
        carried = opening = opening.copy()
        skipped, piece = bounds[-1] - len(kept), self.piece if lone else bounds[-1]
        parts = [(rows.start, part, kept[:0]) for part in spans(skipped, piece)]
        parts += [(rows.start + skipped, part, kept[part]) for part in spans(len(kept), piece)]
        for start, part, room in parts:
            own = slice(start + part.start, start + part.stop)
            emissions = self.sensors.emissions(form, data.seen, own, self.piece)
            within = np.array([0, part.stop - part.start]) if lone else bounds
            arrays = opening, carried if lone else NOTHING, room, closings, totals
            status = self._recur(form, False, emissions, within, *arrays)
            if status != FINE and strict:
                raise ImpossibleStepError(own.start + status)
        return totals, carried[: self.size]

    def both_ways(self, group: Group, past: Floats, future: Floats) -> tuple[Floats, Emissions]:
        """Fill in `past` and `future`. Return the log totals and the emissions."""
        data, form, rows, bounds = group
        openings = self._opening(group), self._start(form, True)
        emissions = self.sensors.emissions(form, data.seen, rows, self.piece)
        kept, totals = (past, future), np.zeros((2, len(bounds) - 1))

        def run(way: int) -> int:
            arrays = openings[way], NOTHING, kept[way], NOTHING, totals[way]
            return self._recur(form, bool(way), emissions, bounds, *arrays)

        long = self.transition.step_work * len(past) > _WORTH_A_THREAD
        status, _ = spread(run, [0, 1], self._is_brief(len(past))) if long else (run(0), run(1))
        if status != FINE:
            raise ImpossibleStepError(rows.start + status)
        return totals[0], emissions
