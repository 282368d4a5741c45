"""The answers for a plain chain."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, dense, is_sparse, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Rows
from pgm.factors.sequences import Sequences
from pgm.inference.hmm.compiled import CompiledPasses
from pgm.inference.hmm.groups import (
    Group,
    Pass,
    even_share,
    fill_trellis,
    filter_group,
    log_likelihoods,
    smooth_group,
)
from pgm.inference.hmm.passes import NOTHING, Passes
from pgm.inference.hmm.sensors import Sensors
from pgm.inference.over_time import Method
from pgm.inference.sampling import Draw, Sampler
from pgm.kernels.hmm import tuning
from pgm.kernels.hmm.transition import Transition
from pgm.kernels.randomness import uniforms
from pgm.kernels.semiring import LOG, MAX, SUM
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import linear_or_logs
from pgm.memory import require_cells

T = TypeVar("T")


def hidden_variable(graph: FactorGraph) -> int | None:
    """Return the hidden variable if `graph` is a plain chain, and otherwise None."""
    count = len(graph.sizes)
    if graph.static or len(graph.scopes) != count + 1 or len(graph.phases) != 2:
        return None
    hidden = graph.owners[-1]
    expected = [[(hidden, int(variable == hidden))] for variable in range(count)]
    return hidden if list(map(graph.links, range(count + 1))) == [*expected, []] else None


def _tiers(transition: Transition, ring: int) -> tuple[Passes, CompiledPasses]:
    plain = Passes(transition, ring | LOG if transition.is_fragile else ring)
    return plain, CompiledPasses(transition, ring)


class Chain(Method):
    """Answers for a plain chain. Rare questions about its sensors go to the `general` method."""

    def __init__(self, graph: FactorGraph, hidden: int, general: Method) -> None:
        self.graph = graph
        self.hidden = hidden
        self.general = general
        self.size = graph.sizes[hidden]
        self.initial = dense(graph.tables[-1]).ravel()
        self.transition = Transition(graph.tables[hidden])
        self.sensors = Sensors(graph, hidden)
        self._tiers = cache(partial(_tiers, self.transition))

    def _each_group(self, data: Sequences, ring: int, job: Callable[[Group], T]) -> Iterator[T]:
        """Yield `job` of each group of sequences, done again in logarithms if it underflows."""
        ring |= SUM if data.belief is None else LOG
        groups = data.groups(even_share(data.seen.count, self.transition.piece))

        def run(sequences: slice, logs: int) -> T:
            plain, compiled = self._tiers(ring | logs)

            def by(passes: Passes) -> T:
                return job(Group(data, sequences, self.sensors, self.initial, passes))

            if compiled.accelerator.pays(0):
                return by(compiled)
            # Each group is about as long as this one, but few of them will need logarithms.
            seconds = 2 * min(plain.seconds(data.bounds[sequences.start : sequences.stop + 1]))
            seconds *= 1 if logs else len(groups)
            return compiled.accelerator.choose(partial(by, plain), partial(by, compiled), seconds)()

        brief = self.transition.work * data.seen.count < tuning.BRIEF_WORK
        for some in spans(len(groups), 64):
            yield from spread(lambda own: linear_or_logs(partial(run, own)), groups[some], brief)

    def _require_room(self, data: Sequences, arrays: int, what: str) -> None:
        longest = int(data.lengths.max(initial=0))
        require_cells(arrays * longest * self.size, what)

    def log_totals(self, sequences: Sequences) -> Floats:
        path = sequences.seen.codes.get(self.hidden)
        alone = len(sequences.seen.codes) == 1 and not sequences.seen.likelihoods
        if path is not None and alone and path.min(initial=0) != MISSING:
            return self._path_totals(path, sequences.bounds)
        return np.concatenate([NOTHING, *self._each_group(sequences, SUM, log_likelihoods)])

    def _path_totals(self, path: Codes, bounds: Ints) -> Floats:
        """Return the log probability of paths that are known, whatever the number of states."""
        totals = np.zeros(len(bounds) - 1)
        for rows in spans(len(path), tuning.PIECE_CELLS):
            places = np.arange(rows.start, rows.stop)
            sequence = np.searchsorted(bounds, places, "right") - 1
            chances = self.transition.matrix[path[places - 1], path[rows]]
            chances = np.where(bounds[sequence] == places, self.initial[path[rows]], chances)
            sums = np.bincount(sequence - sequence[0], log_of(chances))
            totals[sequence[0] : sequence[-1] + 1] += sums
        return totals

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        count = sequences.seen.count
        require_cells(count * sum(self.graph.shape({*asked, self.hidden})), "The posteriors")
        hidden = np.empty((count, self.size))
        fill = smooth_group if smooth else filter_group
        list(self._each_group(sequences, SUM, lambda group: fill(group, hidden[group.rows])))
        return self._asked(sequences, slice(None), asked, hidden)

    def _asked(
        self, data: Sequences, rows: Rows, asked: Sequence[int], hidden: Floats
    ) -> dict[int, Floats]:
        """Return each asked variable's posterior in `rows`, from the `hidden` one's."""
        return {
            v: hidden if v == self.hidden else self.sensors.posterior(data.seen, rows, v, hidden)
            for v in asked
        }

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        require_cells(3 * sequences.count * steps * self.size, "The posteriors")

        def last_beliefs(group: Group) -> Floats:
            beliefs = np.empty((steps if group.is_lone else group.count, self.size))
            filter_group(group, beliefs)
            if group.is_lone:
                return beliefs
            return beliefs[replace(sequences, bounds=group.bounds).last_rows(steps)]

        parts = self._each_group(sequences, SUM, last_beliefs)
        hidden = np.concatenate([np.zeros((0, self.size)), *parts])
        return self._asked(sequences, sequences.last_rows(steps), asked, hidden)

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        if window.seen.count > 1:
            return super().update(window, asked)
        hidden = np.empty((1, self.size))
        [prediction] = self._each_group(window, LOG, lambda group: filter_group(group, hidden))
        found = self._asked(window, slice(None), asked, hidden)
        return [found[variable][0] for variable in asked], prediction

    def _has_uncertain_sensor(self, data: Sequences) -> bool:
        sensors = data.seen.likelihoods.keys() - {self.hidden}
        return not all(map(self.graph.is_continuous, sensors))

    def _paths(self, data: Sequences, ring: int, seed: int = 0) -> tuple[Floats, Codes]:
        self._require_room(data, 1, "Tracing the path")
        path = np.empty(data.seen.count, np.int32)

        def trace(group: Group) -> Floats:
            trellis = group.passes.trellis(group.count)
            forward = fill_trellis(group, trellis)
            forward.require_possible()
            draws = NOTHING if ring & MAX else uniforms(seed, 0, group.rows.start, group.count)
            group.passes.backtrack(trellis, group.bounds, draws, path[group.rows])
            return forward.totals

        return np.concatenate([NOTHING, *self._each_group(data, ring, trace)]), path

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        if list(asked) != [self.hidden]:
            return self.general.best(sequences, asked)
        totals, path = self._paths(sequences, LOG | MAX)
        return totals, {self.hidden: path}

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        if self._has_uncertain_sensor(sequences):
            return self.general.draw(sequences, seed)
        _, path = self._paths(sequences, SUM, seed)
        found = {self.hidden: path}
        for sensor, table in enumerate(self.graph.tables[:-1]):
            if sensor != self.hidden and table is not None:
                states = np.array([path, path])
                Sampler([table]).fill(states, [Draw(1, 0, [(0, self.size)])], seed + 1 + sensor)
                known = sequences.seen.codes.get(sensor, states[1])
                found[sensor] = np.where(known == MISSING, states[1], known)
        return found

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        if self._has_uncertain_sensor(sequences):
            return self.general.expectations(sequences)
        self._require_room(sequences, 3, "An EM step")
        return self._each_group(sequences, SUM, self._expect)

    def _expect(self, group: Group) -> Expectations:
        """Return the E step of Baum-Welch."""
        data = group.data
        passes = group.passes
        # The allocator keeps one block for the next update, but hands two back to the system.
        alphas, beliefs = np.empty((2, group.count, self.size))
        forward = Pass(group, share=True)
        backward = Pass(group, back=True, share=True)
        group.together(
            partial(forward.run, 0, group.count, alphas),
            partial(backward.run, 0, group.count, beliefs),
        )
        forward.require_possible()
        moved = np.ones(group.count, np.bool_)
        moved[group.bounds[:-1]] = False
        weights = None
        if data.weights is not None:
            forward.totals *= data.weights[group.sequences]
            weights = np.repeat(data.weights[group.sequences], np.diff(group.bounds))
        sensors = [variable for variable in data.seen.codes if variable != self.hidden]

        def count(rows: slice) -> list[Floats]:
            passes.normalize(beliefs[rows], alphas[rows])
            if weights is not None:
                beliefs[rows] *= weights[rows, None]
            later = slice(max(rows.start, 1), rows.stop)
            before = alphas[later.start - 1 : later.stop - 1]
            moves = passes.count_transitions(before, beliefs[later], moved[later])
            columns = (data.seen.codes[sensor][group.rows][rows] for sensor in sensors)
            symbols = map(partial(self.sensors.counts, beliefs[rows]), sensors, columns)
            return [moves, *symbols]

        # A part has counts of its own, so they are kept few.
        parts = spread(count, spans(group.count, max(group.piece, group.count // 16)), brief=True)
        moves, *symbols = (sum(each[1:], each[0]) for each in zip(*parts, strict=True))
        counts = dict(zip(sensors, symbols, strict=True))
        counts[self.hidden] = self._like_the_table(moves)
        counts[len(self.graph.sizes)] = np.einsum("ij->j", beliefs.take(group.bounds[:-1], axis=0))
        parents = {v: beliefs for v in data.seen.likelihoods if self.graph.is_continuous(v)}
        return Expectations(group.rows, forward.totals, counts, parents)

    def _like_the_table(self, counts: Floats) -> Any:
        """Return `Passes.count_transitions` flat, or as a CSR matrix if the table is one."""
        matrix = self.transition.matrix
        if counts.ndim == 2:
            return type(matrix)(counts) if is_sparse(matrix) else counts.ravel()
        places = self.transition.arrivals.sources, self.transition.arrivals.targets
        if is_sparse(matrix):
            return type(matrix)((counts, places), shape=matrix.shape)
        return np.bincount(np.ravel_multi_index(places, matrix.shape), counts, self.size**2)
