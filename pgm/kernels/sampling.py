"""Alias tables, and compiled ancestral sampling from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Array, Codes, Floats, Ints, Sparse, is_sparse
from pgm.kernels.jit import Accelerator, inline, kernel, unsigned
from pgm.kernels.randomness import uniform

BLOCK = 1024
"""So many draws go through the tables together, in the cache (benchmark `samples`)."""
DRAWS_PER_JOB = 2_000_000
"""The share of one thread at a time (benchmark `samples`)."""
CALL_SECONDS = 1.2e-5
DRAW_SECONDS = 2.5e-8
"""On NumPy, the time to draw one variable, and what each draw adds (benchmark `scripts`)."""


class AliasTables(NamedTuple):
    """Tables from which a draw takes constant time (Walker, 1977).

    Row r has equally likely bins, from `bins[r]` to `bins[r + 1]`. A bin gives `states[bin, 0]`
    with the probability `thresholds[bin]`, and otherwise its alias, `states[bin, 1]`.
    """

    first_rows: Ints
    """Where each table's rows start."""
    bins: Ints
    thresholds: Floats
    states: Codes
    probabilities: Floats
    """That of each bin's own state."""


def alias_tables(tables: Sequence[Floats | Sparse]) -> AliasTables:
    """Return those of matrices, dense or CSR. A row is of use only after `fill_alias_tables`."""
    lengths: list[Array] = []
    probabilities = []
    states = []
    table: Any
    for table in tables:
        if is_sparse(table):
            lengths.append(np.diff(table.indptr))
            probabilities.append(table.data)
            states.append(table.indices)
        else:
            rows, columns = np.nonzero(table)
            lengths.append(np.bincount(rows))
            probabilities.append(table[rows, columns])
            states.append(columns)
    return AliasTables(
        first_rows=np.cumsum([0, *map(len, lengths)], dtype=np.int64),
        bins=np.cumsum(np.concatenate([[0], *lengths]), dtype=np.int64),
        thresholds=np.empty(sum(map(len, states))),
        states=np.repeat(np.concatenate(states).astype(np.int32)[:, None], 2, axis=1),
        probabilities=np.concatenate(probabilities),
    )


@kernel(compile_seconds=0.3)
def fill_alias_tables(tables: AliasTables, rows: Ints) -> None:
    """Fill each bin that is short of an equal share from one that has more (Vose, 1991)."""
    _, bins, thresholds, states, probabilities = tables
    for row in rows:
        own = range(bins[row], bins[row + 1])
        short = np.empty(len(own), np.int64)
        count = 0
        for at in own:
            thresholds[at] = probabilities[at] * len(own)
            if thresholds[at] < 1:
                short[count] = at
                count += 1
        for at in own:
            while count and thresholds[at] >= 1:
                filled = short[count - 1]
                states[filled, 1] = states[at, 0]
                thresholds[at] -= 1 - thresholds[filled]
                if thresholds[at] < 1:
                    short[count - 1] = at
                else:
                    count -= 1


@inline
def draw_from(bins: Ints, thresholds: Floats, states: Codes, rows: Any, uniforms: Any) -> Any:
    """Return the state that a uniform number draws from a row, or those of an array of each."""
    lowest = bins[unsigned(rows)]
    throw = uniforms * (bins[unsigned(rows + 1)] - lowest)
    at = unsigned(lowest + np.int64(throw))
    return states[at, unsigned(throw - np.int64(throw) >= thresholds[at])]


@kernel(compile_seconds=1.0)
def ancestral_sampling(
    tables: AliasTables, order: Ints, links: Ints, states: Codes, seed: int, spans: Ints
) -> None:
    """Fill in `states`, for the draws and the shifts whose ranges are in `spans`.

    A row of `order` has a slot, its table and its number of parents. Those follow one another in
    `links`, each as a slot and its size.
    """
    start, stop, first_shift, end_shift, stride = spans
    room = np.empty(BLOCK, np.int64)
    for first in range(start, stop, BLOCK):
        rows = room[: min(BLOCK, stop - first)]
        for shift in range(first_shift, end_shift, stride):
            link = 0
            for entry in range(len(order)):
                for at in range(len(rows)):
                    rows[at] = 0
                for _ in range(order[entry, 2]):
                    parent = states[links[link, 0] + shift, first:]
                    size = links[link, 1]
                    link += 1
                    for at in range(len(rows)):
                        rows[at] = rows[at] * size + parent[at]
                slot = order[entry, 0] + shift
                bins = tables.bins[tables.first_rows[order[entry, 1]] :]
                drawn = states[slot, first:]
                for at in range(len(rows)):
                    number = uniform(seed, slot, first + at)
                    drawn[at] = draw_from(bins, tables.thresholds, tables.states, rows[at], number)


SAMPLING = Accelerator("sampling", fill_alias_tables, ancestral_sampling)
