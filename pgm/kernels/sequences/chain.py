"""Answers for a plain chain: one hidden variable, and sensors that depend on it alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, is_sparse, log_of
from pgm.factors.observations import Expectations, Rows
from pgm.kernels.sampling import Recipe, dice_of, draw
from pgm.kernels.semiring import LOG, MAX, SUM
from pgm.kernels.sequences.emissions import Emissions
from pgm.kernels.sequences.form import LOST, NOTHING, Form, form_of
from pgm.kernels.sequences.meeting import combine, count_moves, count_symbols
from pgm.kernels.sequences.passes import Group, Passes
from pgm.kernels.sequences.paths import follow, retrace
from pgm.kernels.sequences.process import Method, Process, Sequences
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import UnderflowError
from pgm.memory import require_cells

_PATH_ROWS = 1 << 16


def hidden_variable(process: Process) -> int | None:
    """Return the hidden variable if `process` is a plain chain, and otherwise None."""
    count = len(process.sizes)
    if process.static or len(process.families) != count + 1 or len(process.phases) != 2:
        return None
    hidden, links, _ = process.families[-1]
    expected = [((hidden, int(variable == hidden)),) for variable in range(count)]
    plain = not links and [family.links for family in process.families[:count]] == expected
    return hidden if plain else None


class Chain(Method):
    """Answers for a plain chain. Rare questions about its sensors go to the `general` method."""

    def __init__(self, process: Process, hidden: int, general: Method) -> None:
        self.process, self.hidden, self.general = process, hidden, general
        self.passes, self.size = Passes(process, hidden), process.sizes[hidden]
        self.transition, self.sensors = self.passes.transition, self.passes.sensors

    def log_totals(self, sequences: Sequences) -> Floats:
        path = sequences.seen.codes.get(self.hidden)
        alone = len(sequences.seen.codes) == 1 and not sequences.seen.likelihoods
        if path is not None and alone and path.min(initial=0) != MISSING:
            return self._path_totals(path, sequences.bounds)
        parts = self.passes.each_group(
            sequences, SUM, lambda group: self.passes.forward(group, strict=False)[0]
        )
        return np.concatenate([NOTHING, *parts])

    def _path_totals(self, path: Codes, bounds: Ints) -> Floats:
        """Return the log probability of paths that are known, whatever the number of states."""
        totals = np.zeros(len(bounds) - 1)
        for rows in spans(len(path), _PATH_ROWS):
            places = np.arange(rows.start, rows.stop)
            sequence = np.searchsorted(bounds, places, "right") - 1
            chances = self.transition.matrix[path[places - 1], path[rows]]
            chances = np.where(bounds[sequence] == places, self.passes.initial[path[rows]], chances)
            totals[sequence[0] : sequence[-1] + 1] += np.bincount(
                sequence - sequence[0], log_of(chances)
            )
        return totals

    def _require_room(self, data: Sequences, arrays: int, what: str, besides: int = 0) -> None:
        """Refuse unless this many padded `arrays` for the longest sequence fit."""
        longest = int((data.bounds[1:] - data.bounds[:-1]).max(initial=0))
        require_cells(arrays * longest * form_of(SUM, self.size).width + besides, what)

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        seen, sizes = sequences.seen, self.process.sizes
        cells = seen.count * sum(sizes[variable] for variable in {*asked, self.hidden})
        arrays = 2 * smooth + (form_of(SUM, self.size).width > self.size)
        self._require_room(sequences, arrays, "The posteriors", cells)
        hidden = np.empty((seen.count, self.size))

        def fill(group: Group) -> None:
            found, future = hidden[group.rows], NOTHING
            past = found if group.form.width == self.size else group.room()
            if smooth:
                future = group.room()
                self.passes.both_ways(group, past, future)
            else:
                self.passes.forward(group, past)
            spread(
                lambda rows: _combine(group.form, past[rows], future[rows], found[rows]),
                spans(len(past), 2 * self.passes.piece),
                brief=True,
            )

        list(self.passes.each_group(sequences, SUM, fill))
        return self._asked(sequences, slice(None), asked, hidden)

    def _asked(
        self, data: Sequences, rows: Rows, asked: Sequence[int], hidden: Floats
    ) -> dict[int, Floats]:
        """Return each asked variable's posterior in `rows`, from the `hidden` one's."""
        return {
            v: hidden if v == self.hidden else self.sensors.posterior(data.seen, rows, v, hidden)
            for v in asked
        }

    def _last_beliefs(self, group: Group, steps: int) -> tuple[Floats, Floats]:
        """Return the hidden posteriors in each sequence's last `steps`, and any prediction."""
        lone = len(group.bounds) == 2
        past = np.empty((steps, group.form.width)) if lone else group.room()
        ahead = self.passes.forward(group, past)[1]
        if not lone:
            past = past[replace(group.data, bounds=group.bounds).last_rows(steps)]
        hidden = np.empty((len(past), self.size))
        _combine(group.form, past, NOTHING, hidden)
        return hidden, ahead

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        width = form_of(SUM, self.size).width
        require_cells(3 * sequences.count * steps * width, "The posteriors")
        parts = self.passes.each_group(sequences, SUM, lambda g: self._last_beliefs(g, steps)[0])
        hidden = np.concatenate([np.zeros((0, self.size)), *parts])
        return self._asked(sequences, sequences.last_rows(steps), asked, hidden)

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        if window.seen.count > 1:
            return super().update(window, asked)
        hidden, ahead = self._last_beliefs(self.passes.group(window, slice(0, 1), LOG), 1)
        found = self._asked(window, slice(None), asked, hidden)
        return [found[variable][0].copy() for variable in asked], ahead

    def _has_uncertain_sensor(self, data: Sequences) -> bool:
        return any(v != self.hidden and not self.process.is_leaf(v) for v in data.seen.likelihoods)

    def _paths(self, data: Sequences, ring: int, seed: int) -> tuple[Floats, Codes]:
        self._require_room(data, 1, "Tracing the path")
        path = np.empty(data.seen.count, np.int32)

        def trace(group: Group) -> Floats:
            _, form, rows, bounds = group
            if ring & MAX and form.few:
                sources, closings = group.room(np.int8), np.empty((len(bounds) - 1, form.width))
                totals = self.passes.forward(group, sources, closings)[0]
                follow(sources.size)(bounds, sources, closings, path[rows])
                return totals
            past, moves = group.room(), self.transition.moves(len(form.semiring), listed=True)
            totals = self.passes.forward(group, past)[0]
            retrace(3 * past.size)(form.semiring, moves, bounds, past, seed, rows.start, path[rows])
            return totals

        return np.concatenate([NOTHING, *self.passes.each_group(data, ring, trace)]), path

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        if list(asked) != [self.hidden]:
            return self.general.best(sequences, asked)
        totals, path = self._paths(sequences, LOG | MAX, 0)
        return totals, {self.hidden: path}

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        if self._has_uncertain_sensor(sequences):
            return self.general.draw(sequences, seed)
        found = {self.hidden: self._paths(sequences, SUM, seed)[1]}
        for variable, _, table in self.process.families[:-1]:
            if variable != self.hidden and table is not None:
                states = np.array([found[self.hidden]] * 2)
                draw(
                    dice_of([table]),
                    Recipe.of([(1, 0, [(0, self.size)])]),
                    states,
                    seed + 1 + variable,
                )
                known = sequences.seen.codes.get(variable, states[1])
                found[variable] = np.where(known == MISSING, states[1], known)
        return found

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        if self._has_uncertain_sensor(sequences):
            return self.general.expectations(sequences)
        self._require_room(sequences, 4, "An EM step")
        return self.passes.each_group(sequences, SUM, self._expect)

    def _expect(self, group: Group) -> Expectations:
        data, form, rows, bounds = group
        # The allocator keeps one block for the next update, but hands two back to the system.
        past, future = np.empty((2, bounds[-1], form.width))
        totals, emissions = self.passes.both_ways(group, past, future)
        posteriors = np.empty((len(past), self.size))
        sensors = [variable for variable in data.seen.codes if variable != self.hidden]

        def count(part: slice) -> list[Any]:
            found, sums = posteriors[part], np.empty(part.stop - part.start)
            _combine(form, past[part], future[part], found, sums)
            moves = self._move_counts(group, emissions, past, future, part.start, sums)
            codes = {sensor: data.seen.codes[sensor][rows][part] for sensor in sensors}
            return [moves, *(self._sensor_counts(form, v, codes[v], found) for v in sensors)]

        # A piece has counts of its own, so they are kept few.
        parts = spread(count, spans(len(past), max(2 * self.passes.piece, len(past) // 16)))
        sums = (sum(each[1:], each[0]) for each in zip(*parts, strict=True))
        counts = dict(zip([self.hidden, *sensors], sums, strict=True))
        firsts = posteriors.take(bounds[:-1], axis=0)
        counts[len(self.process.families) - 1] = np.einsum("ij->j", firsts)
        leaves = {v: posteriors for v in data.seen.likelihoods if self.process.is_leaf(v)}
        return Expectations(rows, totals, counts, leaves)

    def _sensor_counts(self, form: Form, sensor: int, codes: Codes, posteriors: Floats) -> Floats:
        """Return the flat expected counts of a sensor's table."""
        table = self.sensors.table(sensor)
        sums = np.zeros((len(table), form.width))
        count_symbols(posteriors.size)(form, posteriors.ravel(), codes, sums.ravel())
        return np.ravel((sums[1:, : self.size] + sums[0, : self.size] * table[:-1]).T)

    def _move_counts(
        self,
        group: Group,
        emissions: Emissions,
        past: Floats,
        future: Floats,
        start: int,
        sums: Floats,
    ) -> Any:
        """Return the expected count of each move: flat, or as a CSR matrix if the table is one."""
        form, size, matrix = group.form, self.size, self.transition.matrix
        moves = self.transition.moves(len(form.semiring), False)
        counts = np.zeros(len(moves.weights) or form.width**2)
        count_moves(self.transition.step_work * len(sums))(
            form, moves, emissions, group.bounds, past.ravel(), future.ravel(), start, sums, counts
        )
        if not len(moves.weights):
            counts = counts.reshape(form.width, -1)[:size, :size]
            if is_sparse(matrix):
                return type(matrix)(matrix.multiply(counts))
            return (matrix * counts).ravel()
        at = moves.sources, np.repeat(np.arange(form.width), np.diff(moves.starts))
        if is_sparse(matrix):
            return type(matrix)((counts, at), shape=matrix.shape)
        return np.bincount(np.ravel_multi_index(at, matrix.shape), counts, size**2)


def _combine(
    form: Form, past: Floats, future: Floats, posteriors: Floats, totals: Floats = NOTHING
) -> None:
    if (
        combine(3 * past.size)(form, past.ravel(), future.ravel(), posteriors.ravel(), totals)
        == LOST
    ):
        raise UnderflowError
