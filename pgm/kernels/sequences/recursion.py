"""The forward-backward recursion of a plain chain, in any semiring, dense or sparse.

One loop serves as the forward pass, as the backward pass (on the transposed matrix, from the end)
and as Viterbi's algorithm (under `MAX`).
"""

import numpy as np

from pgm.arrays import Array, Flags, Floats, Ints
from pgm.kernels.jit import inline, unsigned
from pgm.kernels.semiring import LOG, MAX, SUM, TIE, plus, times, to_log, zero
from pgm.kernels.sequences.emissions import Emissions, emission_at
from pgm.kernels.sequences.form import FINE, LOST, TINY, Form, width_of
from pgm.kernels.sequences.moves import ABREAST, Moves, move_abreast, move_one, term
from pgm.kernels.vectors import (
    Vector,
    full,
    greater,
    greatest,
    if_above,
    load,
    registers,
    store,
    vector_kernel,
)


@inline
def scale(form: Form, source: Floats, start: int, by: float, target: Array, at: int) -> None:
    """Set the row of `target` from `at` to that of `source` from `start`, over `by`."""
    ring = len(form.semiring)
    factor = -by if ring & LOG else 1 / by
    for j in range(0, width_of(form), len(form.lanes)):
        store(times(ring, load(form.lanes, source, start + j), factor), target, at + j)


@inline
def _copy(form: Form, source: Floats, start: int, target: Array, at: int) -> None:
    for j in range(0, width_of(form), len(form.lanes)):
        store(load(form.lanes, source, start + j), target, at + j)


@inline
def observe(
    form: Form, ahead: Floats, start: int, table: Floats, key: int, belief: Floats, at: int
) -> float:
    """Set a row of `belief` to one of `ahead` times one of `table`, and return its greatest."""
    ring, lanes = len(form.semiring), form.lanes
    tops = full(lanes, zero(ring))
    for j in range(0, width_of(form), len(lanes)):
        product = times(ring, load(lanes, ahead, start + j), load(lanes, table, key + j))
        tops = greater(product, tops) if j else product
        store(product, belief, at + j)
    return greatest(tops)


@inline
def is_low(form: Form, top: float) -> bool:
    """Return whether it is time to divide a belief by its greatest number, `top`."""
    return top < (-30.0 if len(form.semiring) & LOG else 1e-30)


@inline
def _fades(form: Form, ahead: Floats, at: int, table: Floats, key: int) -> bool:
    """Return whether `observe` leaves a possible state with a tiny belief."""
    faint = full(form.lanes, 0.0)
    for j in range(0, width_of(form), len(form.lanes)):
        a, b = load(form.lanes, ahead, at + j), load(form.lanes, table, key + j)
        faint = greater(if_above(TINY, a * b, if_above(a, b, b, a), 0.0), faint)
    return greatest(faint) > 0


@inline
def _best_sources(form: Form, moves: Moves, belief: Floats, ahead: Floats) -> Vector:
    """Return the first state from which each of few is best reached, by the rule of `choose`."""
    lanes, last = form.lanes, len(form.lanes) - 1
    best, sources = load(lanes, ahead, 0), full(lanes, float(last))
    bar = best + TIE * if_above(-1.0, best, best, -1.0)
    for i in range(last - 1, -1, -1):
        reach = term(form, belief, i, load(lanes, moves.panels, i * len(lanes)))
        sources = if_above(bar, reach, sources, float(i))
    return sources


@vector_kernel
def recur(
    form: Form,
    backward: bool,
    moves: Moves,
    emissions: Emissions,
    bounds: Ints,
    opening: Floats,
    carried: Floats,
    kept: Array,
    closings: Floats,
    totals: Floats,
    stop: Flags,
) -> int:
    """Run each sequence between `bounds`. Return the first impossible row, `FINE` or `LOST`.

    Each starts from `opening`, and adds ln P(evidence) to `totals`. The rest are set unless empty:

    - `kept`, in each row and up to a factor, to P(state | evidence so far) or, going `backward`,
      P(later evidence | state). Under `MAX` with few states, to each next state's best source.
    - `closings` to each sequence's last belief.
    - `carried` to the prediction for the step after a lone sequence.
    """
    ring, width, few = len(form.semiring), width_of(form), len(form.few) > 0
    abreast = 1 if few or ring == LOG or not len(moves.panels) else ABREAST
    beliefs = registers(form.lanes) if few else np.empty(abreast * width)
    ahead = registers(form.lanes) if few else np.empty(abreast * width)
    spare, table, status = np.empty(width), emissions.table, FINE
    pointing = few and ring & MAX
    for leader in range(0, len(totals), abreast):
        slots = 1 if few else min(abreast, len(totals) - leader)
        shortest, longest = bounds[-1], 0
        for slot in range(slots):
            _copy(form, opening, 0, ahead, slot * width)
            length = bounds[leader + slot + 1] - bounds[leader + slot]
            shortest, longest = min(shortest, length), max(longest, length)
        first, end = bounds[leader], bounds[leader + 1]
        for step in range(longest):
            together = slots == ABREAST and step < shortest
            for slot in range(slots):
                sequence, at = unsigned(leader + slot), slot * width
                if not few:
                    first, end = bounds[sequence], bounds[leader + slot + 1]
                    if step >= end - first:
                        continue
                row = end - 1 - step if backward else first + step
                key = emission_at(form, emissions, row)
                if ring == SUM and moves.fragile and _fades(form, ahead, at, table, key):
                    return LOST
                top = observe(form, ahead, at, table, key, beliefs, at)
                if is_low(form, top):
                    if ring == SUM and top < TINY:
                        return LOST
                    if top > zero(ring):
                        scale(form, beliefs, at, top, beliefs, at)
                    elif status == FINE or row < status:
                        status = row
                    totals[sequence] += to_log(ring, top)
                if len(kept) and not pointing:
                    if backward:
                        _copy(form, ahead, at, kept, row * width)
                    else:
                        _copy(form, beliefs, at, kept, row * width)
                if not together:
                    move_one(form, moves, beliefs, at, spare, ahead)
                if pointing:
                    store(_best_sources(form, moves, beliefs, ahead), kept, row * width)
            if together:
                move_abreast(form, moves, beliefs, ahead)
            if stop[0]:
                return LOST
        for slot in range(0 if backward else slots):
            total, shift = zero(ring), 0.0
            for j in range(width):
                total = plus(ring, total, beliefs[unsigned(slot * width + j)])
            if len(emissions.shifts):
                for row in range(bounds[leader + slot], bounds[leader + slot + 1]):
                    shift += emissions.shifts[unsigned(row)]
            totals[leader + slot] += to_log(ring, total) + shift
            if len(closings):
                _copy(form, beliefs, slot * width, closings, (leader + slot) * width)
            if len(carried) and total > zero(ring):
                scale(form, ahead, 0, total, carried, 0)
    return status
