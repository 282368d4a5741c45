"""Passes over the rows of some sequences, on NumPy.

A NumPy call costs as much for one belief as for a hundred, so the work is given a long axis.
Several sequences take their steps together. A long one with few states is cut into blocks.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import MISSING, Array, Codes, Flags, Floats, Ints, dense, log_of
from pgm.inference.forward_backward import backward, forward
from pgm.inference.hmm.sum_product import LogSumProduct, SumProduct, less_greatest
from pgm.inference.viterbi import MaxProduct, backtrack, best_states
from pgm.kernels.hmm import tuning
from pgm.kernels.hmm.transition import Transition
from pgm.kernels.normals import Densities
from pgm.kernels.semiring import LOG, MAX, SUM, draw_by_weight
from pgm.kernels.threads import spans

NO_SYMBOLS: Codes = np.zeros(0, np.int32)
NOTHING: Floats = np.zeros(0)


class Likelihoods(NamedTuple):
    """The likelihood of some rows' evidence under each state, in a semiring's numbers."""

    table: Floats
    symbols: Codes = NO_SYMBOLS
    """Each row's symbol, if the table has a row for a hole and then one for each symbol."""
    shifts: Floats = NOTHING
    """Otherwise the table has every row, and this is the log of the factor taken out of each."""
    curves: Floats = NOTHING
    """Or else the table has each row's reading, for a kernel to score by these normal curves."""


class Passes:
    """Forward, backward and Viterbi passes in the semiring `SUM`, `LOG`, or `LOG | MAX`.

    Here a fragile matrix needs logarithms.
    """

    is_compiled = False

    def __init__(self, transition: Transition, ring: int) -> None:
        self.transition = transition
        self.ring = ring
        self.size = transition.size
        self.in_logs = bool(ring & LOG)

    def seconds(self, bounds: Ints) -> tuple[float, float]:
        """Return about how long a pass takes here: step by step, and as a scan over blocks."""
        move = tuning.LISTED_SECONDS if self.in_logs else tuning.PRODUCT_SECONDS
        row = self.transition.moves * move + self.size * tuning.CELL_SECONDS
        rows = int(bounds[-1] - bounds[0])
        by_steps = np.diff(bounds).max() * tuning.STEP_SECONDS + rows * row
        # An impossible sequence, which plain numbers never hold, would blank the blocks after it.
        if self.ring & MAX or (self.in_logs and len(bounds) > 2):
            return by_steps, np.inf
        row = tuning.SCAN_ROW_SECONDS + self.size**2 * (tuning.CELL_SECONDS + self.size * move)
        return by_steps, tuning.SCAN_SECONDS + rows * row

    def rescale(self, logs: Floats) -> Likelihoods:
        """Return the likelihoods that have these logarithms."""
        table, shifts = less_greatest(logs)
        return Likelihoods(table if self.in_logs else np.exp(table), shifts=shifts)

    def densities(self, normal: Densities, rows: slice) -> Likelihoods:
        """Return the likelihoods of some `rows` of a lone normal sensor."""
        return self.rescale(normal(rows))

    def trellis(self, rows: int) -> Array:
        """Return room for what `run` keeps of so many rows."""
        return np.empty((rows, self.size))

    def run(
        self, back: bool, likelihoods: Likelihoods, bounds: Ints, message: Floats, kept: Array
    ) -> tuple[Floats, Floats]:
        """Run forward or `back` through each sequence, starting from `message`.

        Set `kept`, unless empty, to each row's alpha, beta or delta, up to a factor. Return the
        log total of each sequence, and the message that follows a lone one.
        """
        table, symbols, shifts, _ = likelihoods
        if len(symbols):
            table = table.take(symbols - MISSING, axis=0)
        kind = {SUM: SumProduct, LOG: LogSumProduct, LOG | MAX: MaxProduct}[self.ring]
        model: Any = kind(self.transition)
        by_steps, by_blocks = self.seconds(bounds)
        if by_blocks < by_steps:
            arriving = self._by_blocks(model.compose, back, table, bounds, message)
        else:
            arriving = np.empty(table.shape)
            for steps in self._batches(bounds, back):
                evidence = (table[rows] for rows in steps)
                if back:
                    messages = backward(model, message[None], evidence)
                else:
                    messages = (step.prediction for step in forward(model, message[None], evidence))
                for rows, found in zip(steps, messages, strict=True):
                    arriving[rows] = found[: len(rows)]
        beliefs, log_likelihoods = model.update(arriving, table)
        if len(shifts):
            log_likelihoods += shifts
        if len(kept):
            kept[:] = arriving if back else beliefs
        following = model.retrodict(beliefs[:1]) if back else model.predict(beliefs[-1:])
        return np.add.reduceat(log_likelihoods, bounds[:-1]), following[0]

    def _batches(self, bounds: Ints, back: bool) -> Iterator[list[Ints]]:
        """Yield the rows of each step, for as many sequences at a time as suit the cache."""
        lengths = np.diff(bounds)
        order = np.argsort(-lengths, kind="stable")
        cells = self.transition.moves if self.in_logs else self.size
        for some in spans(len(order), tuning.PIECE_CELLS // cells + 1):
            sequences = order[some]
            firsts = bounds[sequences + 1] - 1 if back else bounds[sequences]
            counts = np.searchsorted(-lengths[sequences], -np.arange(lengths[sequences[0]]))
            yield [firsts[:count] + (-t if back else t) for t, count in enumerate(counts.tolist())]

    def _by_blocks(
        self, compose: Any, back: bool, table: Floats, bounds: Ints, message: Floats
    ) -> Floats:
        """Return the message that arrives at each row, from a matrix for each row's whole step."""
        matrix = dense(self.transition.matrix.T if back else self.transition.matrix)
        way = slice(None, None, -1 if back else 1)
        if self.in_logs:
            matrices = table[way, :, None] + log_of(matrix)
        else:
            matrices = table[way, :, None] * matrix
        # The step out of a sequence leads from every state to the start of the next.
        ends = len(table) - bounds[1:-1] if back else bounds[1:-1]
        matrices[ends - 1] = message
        return _scan(compose, message, matrices[:-1])[way, 0]

    def normalize(self, rows: Floats, factors: Floats = NOTHING) -> None:
        """Multiply `rows` in place by any `factors`, and make them distributions."""
        if self.in_logs:
            rows[:] = np.exp(less_greatest(rows + factors if len(factors) else rows)[0])
        elif len(factors):
            rows *= factors
        totals = rows @ np.ones(self.size)
        rows /= np.where(totals > 0, totals, 1)[:, None]

    def count_transitions(self, before: Floats, after: Floats, moved: Flags) -> Floats:
        """Return the expected count of each move: as a matrix, or for each of the `arrivals`.

        In each row that `moved`, `before` is alpha and `after` is the next smoothed belief. Then
        P(i, j | evidence) is alpha(i) × P(j | i) / prediction(j) × smoothed(j).
        """
        if not (self.in_logs or self.transition.is_sparse):
            matrix = dense(self.transition.matrix)
            predictions = before @ matrix
            predictions[np.flatnonzero(~moved)] = np.inf
            if self.transition.is_fragile:
                predictions[predictions == 0] = np.inf
            return np.asarray(matrix * (before.T @ np.divide(after, predictions, out=predictions)))
        moves = self.transition.arrivals
        counts = np.zeros(len(moves.sources))
        rows = np.flatnonzero(moved)
        for some in spans(len(rows), tuning.PIECE_CELLS // len(counts) + 1):
            terms = before[rows[some]].take(moves.sources, axis=1)
            if self.in_logs:
                terms += moves.logs
                tops = np.maximum.reduceat(terms, moves.starts[:-1], axis=1)
                terms = np.exp(
                    terms - np.where(tops > -np.inf, tops, 0).take(moves.targets, axis=1)
                )
            else:
                terms *= moves.probabilities
            predictions = np.add.reduceat(terms, moves.starts[:-1], axis=1)
            ratios = after[rows[some]] / np.where(predictions > 0, predictions, 1)
            counts += np.einsum("tm,tm->m", terms, ratios.take(moves.targets, axis=1))
        return counts

    def backtrack(self, trellis: Array, bounds: Ints, uniforms: Floats, path: Codes) -> None:
        """Set `path` to the best states under `MAX`, and otherwise to a draw by `uniforms`."""
        logs = trellis if self.in_logs else log_of(trellis)
        choose = best_states if self.ring & MAX else partial(_draw_states, uniforms)
        for steps in self._batches(bounds, back=True):
            found = backtrack(self.transition, logs, steps, choose)
            for rows, states in zip(steps, found, strict=True):
                path[rows] = states


def _draw_states(uniforms: Floats, scores: Floats, rows: Ints) -> Ints:
    return draw_by_weight(np.exp(less_greatest(scores)[0]), uniforms[rows])


def _scan(compose: Callable[[Floats, Floats], Floats], first: Floats, matrices: Floats) -> Floats:
    """Return `first` times none, one, two and so on of `matrices` (Blelloch, 1990).

    Neighbouring steps join into blocks of two. That chain, half as long, gives every other message.
    """
    messages = np.empty((len(matrices) + 1, 1, len(first)))
    messages[0] = first
    if len(matrices):
        messages[::2] = _scan(compose, first, compose(matrices[:-1:2], matrices[1::2]))
        messages[1::2] = compose(messages[:-1:2], matrices[::2])
    return messages
