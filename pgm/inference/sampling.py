"""Ancestral sampling: each variable is drawn from its table, after its parents."""

from collections.abc import Sequence
from itertools import islice
from threading import Lock
from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Floats, Ints, Sparse, row_numbers
from pgm.kernels import sampling
from pgm.kernels.randomness import uniforms
from pgm.kernels.threads import spans, spread


class Draw(NamedTuple):
    """Fill a slot from a table, in the row that the states of other slots pick."""

    slot: int
    table: int
    parents: Sequence[tuple[int, int]]
    """Each parent's slot and its number of states."""


class Sampler:
    """Draws from some `tables`. One that is None, as for a numeric variable, always gives 0."""

    def __init__(self, tables: Sequence[Floats | Sparse | None]) -> None:
        self._tables = sampling.alias_tables([np.ones((1, 1)) if t is None else t for t in tables])
        self._is_filled = np.zeros(len(self._tables.bins) - 1, np.bool_)
        self._lock = Lock()

    def _prepare(self, rows: Ints) -> None:
        """Make the alias tables of `rows`. A few draws reach only a few rows of a large model."""
        if not self._is_filled[rows].all():
            with self._lock:
                new = np.unique(rows[~self._is_filled[rows]])
                work = 3 * np.sum(self._tables.bins[new + 1] - self._tables.bins[new])
                sampling.fill_alias_tables(work)(self._tables, new)
                self._is_filled[new] = True

    def fill(
        self, states: Codes, order: Sequence[Draw], seed: int, steps: range = range(1)
    ) -> None:
        """Fill in `states`, shape (slots, draws). Over time, `steps` are added to every slot."""
        each = sampling.CALL_SECONDS + sampling.DRAW_SECONDS * states.shape[1]
        seconds = each * len(order) * len(steps)
        if seconds and states.size:
            sampling.SAMPLING.choose(self._plain, self._compiled, seconds)(
                states, order, seed, steps
            )

    def _plain(self, states: Codes, order: Sequence[Draw], seed: int, steps: range) -> None:
        first_rows, bins, thresholds, aliases, _ = self._tables
        count = states.shape[1]
        draws = ((shift, draw) for shift in steps for draw in order)
        while some := list(islice(draws, sampling.BLOCK // count + 1)):
            slots = np.array([[shift + draw.slot] for shift, draw in some])
            numbers = uniforms(seed, slots, 0, count)
            for (shift, (slot, table, parents)), own in zip(some, numbers, strict=True):
                rows = row_numbers([(states[at + shift], size) for at, size in parents], count)
                rows += first_rows[table]
                self._prepare(rows)
                states[slot + shift] = sampling.draw_from(bins, thresholds, aliases, rows, own)

    def _compiled(self, states: Codes, order: Sequence[Draw], seed: int, steps: range) -> None:
        self._prepare(np.flatnonzero(~self._is_filled))
        entries = np.array(
            [(slot, table, len(parents)) for slot, table, parents in order], np.int64
        )
        links = np.array([link for draw in order for link in draw.parents], np.int64).reshape(-1, 2)
        blocks = max(sampling.DRAWS_PER_JOB // len(order) // sampling.BLOCK, 1)
        length = max(10 * sampling.DRAWS_PER_JOB // (len(order) * states.shape[1]), 1)
        for span in spans(len(steps), length):

            def job(draws: slice, some: range = steps[span]) -> None:
                ranges = np.array([draws.start, draws.stop, some.start, some.stop, some.step])
                sampling.ancestral_sampling.compiled(
                    self._tables, entries, links, states, seed, ranges
                )

            spread(job, spans(states.shape[1], blocks * sampling.BLOCK))
