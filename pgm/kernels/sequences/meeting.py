"""Where a plain chain's forward and backward passes meet: posteriors and expected counts."""

import math

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints
from pgm.kernels.jit import inline, unsigned
from pgm.kernels.semiring import LOG, times, to_probability, zero
from pgm.kernels.sequences.emissions import Emissions, emission_at
from pgm.kernels.sequences.form import FINE, LOST, TINY, Form, width_of
from pgm.kernels.sequences.moves import Moves, four_products
from pgm.kernels.sequences.recursion import is_low, observe, scale
from pgm.kernels.vector_code import LEAST_LOG
from pgm.kernels.vectors import (
    Vector,
    exp_above,
    full,
    load,
    load_some,
    registers,
    store,
    store_some,
    total,
    vector_kernel,
)

_BATCH = 64
"""The rows whose moves are counted by one matrix product."""


@vector_kernel
def combine(form: Form, past: Floats, future: Floats, posteriors: Floats, totals: Floats) -> int:
    """Set `posteriors` to the normalised product of two passes' rows. Return `FINE` or `LOST`.

    `future` may be empty. Unless `totals` is, it is set to each product's total.
    """
    ring, lanes, size, width = len(form.semiring), form.lanes, form.size, width_of(form)
    product = registers(lanes) if len(form.few) else np.empty(width)
    later, stride = (
        (future, width) if len(future) else (np.full(width, 0.0 if ring & LOG else 1.0), 0)
    )
    for row in range(len(past) // width):
        top = observe(form, past, row * width, later, row * stride, product, 0)
        for j in range(0, width if ring == LOG else 0, len(lanes)):
            store(exp_above(load(lanes, product, j) - top, LEAST_LOG), product, j)
        sums = load(lanes, product, 0)
        for j in range(len(lanes), width, len(lanes)):
            sums = sums + load(lanes, product, j)
        whole = total(sums)
        if whole < TINY:
            return LOST
        for j in range(0, width, len(lanes)):
            store_some(load(lanes, product, j) * (1 / whole), posteriors, row * size + j, size - j)
        if len(totals):
            totals[row] = top + math.log(whole) if ring == LOG else whole
    return FINE


@inline
def _add(form: Form, vector: Vector, sums: Floats, at: int) -> None:
    store(load(form.lanes, sums, at) + vector, sums, at)


@inline
def _add_products(form: Form, lefts: Floats, rights: Floats, count: int, sums: Floats) -> None:
    """Add the outer products of `count` pairs of rows, held in panels, to a padded matrix."""
    width, step = width_of(form), len(form.lanes)
    for i in range(0, form.size, 4):
        at = i // step * step * _BATCH + i % step
        starts = (at, at + 1, at + 2, at + 3) if width > 2 else (at, at + 1, at, at + 1)
        for j in range(0, width, step):
            a, b, c, d = four_products(form, lefts, starts, step, rights, j * _BATCH, count)
            _add(form, a, sums, i * width + j)
            _add(form, b, sums, (i + 1) * width + j)
            if width > 2:
                _add(form, c, sums, (i + 2) * width + j)
                _add(form, d, sums, (i + 3) * width + j)


@vector_kernel
def count_moves(
    form: Form,
    moves: Moves,
    emissions: Emissions,
    bounds: Ints,
    past: Floats,
    future: Floats,
    start: int,
    totals: Floats,
    counts: Floats,
) -> None:
    """Add up the posteriors of the moves out of the rows from `start` that have `totals`.

    P(i at row r, j at r + 1 | evidence) is past[r, i] × P(j | i) × arrival[j]. If the moves are
    listed, `counts` has a place for each. If not, it is a padded matrix, and lacks P(j | i).
    """
    ring, lanes, width = len(form.semiring), form.lanes, width_of(form)
    listed, sequence = not len(form.few) and len(moves.weights) > 0, 0
    arrival = registers(lanes) if len(form.few) else np.empty(width)
    room = 0 if listed else _BATCH * width
    departures, arrivals = np.empty(room), np.empty(room)
    for first in range(start, start + len(totals), _BATCH):
        count = min(_BATCH, start + len(totals) - first)
        for row in range(first, first + count):
            while bounds[unsigned(sequence)] <= row:
                sequence += 1
            if row + 1 == bounds[unsigned(sequence)]:
                for j in range(0, width, len(lanes)):
                    store(full(lanes, zero(ring)), arrival, j)
            else:
                # This repeats the backward pass, so that `totals` is the right divisor.
                key = emission_at(form, emissions, row + 1)
                top = observe(form, future, (row + 1) * width, emissions.table, key, arrival, 0)
                if is_low(form, top):
                    scale(form, arrival, 0, top, arrival, 0)
                scale(form, arrival, 0, totals[unsigned(row - start)], arrival, 0)
            for j in range(0, 0 if listed else width, len(lanes)):
                at = j * _BATCH + (row - first) * len(lanes)
                store(load(lanes, past, row * width + j), departures, at)
                store(load(lanes, arrival, j), arrivals, at)
            for j in range(form.size if listed else 0):
                for move in range(moves.starts[j], moves.starts[j + 1]):
                    ends = times(ring, past[row * width + moves.sources[move]], arrival[j])
                    counts[move] += to_probability(ring, times(ring, ends, moves.weights[move]))
        if not listed:
            _add_products(form, departures, arrivals, count, counts)


@vector_kernel
def count_symbols(form: Form, posteriors: Floats, codes: Codes, counts: Floats) -> None:
    """Add each row of `posteriors` to the padded row of `counts` for its symbol, holes first."""
    size, width = form.size, width_of(form)
    for row in range(len(codes)):
        for j in range(0, width, len(form.lanes)):
            shares = load_some(form.lanes, posteriors, row * size + j, size - j, 0.0)
            _add(form, shares, counts, (codes[row] - MISSING) * width + j)
