"""Products with a dense matrix that is held in `Transition.strips`, and the expected moves."""

import math

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.kernels.hmm.tuning import ABREAST, COUNTED_ROWS
from pgm.kernels.jit import inline, unsigned
from pgm.kernels.vectors import Lanes, Vector, full, greater, if_above, load, load_some, store

LEAST_LANES = 4
"""`count_transitions` pads its rows to whole vectors, and takes so many of them at a time."""


@inline
def _accumulate(maximise: bool, sums: Vector, number: float, vector: Vector) -> Vector:
    return greater(number + vector, sums) if maximise else sums + number * vector


@inline
def multiply(
    lanes: Lanes, maximise: bool, strips: Floats, width: int, rows: Floats, at: int, out: Floats
) -> None:
    """Multiply the row at `at` by the matrix, in four sums that need not wait for each other."""
    step = len(lanes)
    for j in range(0, width, step):
        a = b = c = d = full(lanes, -math.inf if maximise else 0.0)
        for quarter in range(width // 4):
            i = at + 4 * quarter
            k = j * width + 4 * quarter * step
            a = _accumulate(maximise, a, rows[unsigned(i)], load(lanes, strips, k))
            b = _accumulate(maximise, b, rows[unsigned(i + 1)], load(lanes, strips, k + step))
            c = _accumulate(maximise, c, rows[unsigned(i + 2)], load(lanes, strips, k + 2 * step))
            d = _accumulate(maximise, d, rows[unsigned(i + 3)], load(lanes, strips, k + 3 * step))
        found = greater(greater(a, b), greater(c, d)) if maximise else (a + b) + (c + d)
        store(found, out, at + j)


@inline
def multiply_abreast(
    lanes: Lanes, maximise: bool, strips: Floats, width: int, rows: Floats, at: int, out: Floats
) -> None:
    """Multiply the six rows from `at` by the matrix, reading it once."""
    for j in range(0, width, len(lanes)):
        a = b = c = d = e = f = full(lanes, -math.inf if maximise else 0.0)
        for i in range(width):
            vector = load(lanes, strips, j * width + i * len(lanes))
            a = _accumulate(maximise, a, rows[unsigned(at + i)], vector)
            b = _accumulate(maximise, b, rows[unsigned(at + width + i)], vector)
            c = _accumulate(maximise, c, rows[unsigned(at + 2 * width + i)], vector)
            d = _accumulate(maximise, d, rows[unsigned(at + 3 * width + i)], vector)
            e = _accumulate(maximise, e, rows[unsigned(at + 4 * width + i)], vector)
            f = _accumulate(maximise, f, rows[unsigned(at + 5 * width + i)], vector)
        store(a, out, at + j)
        store(b, out, at + width + j)
        store(c, out, at + 2 * width + j)
        store(d, out, at + 3 * width + j)
        store(e, out, at + 4 * width + j)
        store(f, out, at + 5 * width + j)


def count_transitions(
    lanes: Lanes, size: int, strips: Floats, before: Floats, after: Floats, moved: Flags
) -> Floats:
    """Return the sum, over the rows that `moved`, of before(i) × after(j) / prediction(j).

    It is padded like the matrix, and times that it is the expected count of each move.
    """
    step = len(lanes)
    width = size + -size % step
    sums = np.zeros(width * width)
    alphas = np.zeros(COUNTED_ROWS * width)
    ratios = np.zeros(COUNTED_ROWS * width)
    for first in range(0, len(moved), COUNTED_ROWS):
        count = min(COUNTED_ROWS, len(moved) - first)
        for j in range(0, width, step):
            for row in range(count):
                alpha = load_some(lanes, before, (first + row) * size + j, size - j, 0.0)
                weight = 1.0 if moved[unsigned(first + row)] else 0.0
                store(alpha * weight, alphas, row * width + j)
        for row in range(0, count, ABREAST):
            multiply_abreast(lanes, False, strips, width, alphas, row * width, ratios)
        for j in range(0, width, step):
            for row in range(count):
                prediction = load(lanes, ratios, row * width + j)
                belief = load_some(lanes, after, (first + row) * size + j, size - j, 0.0)
                store(if_above(prediction, 0.0, belief / prediction, 0.0), ratios, row * width + j)
        _add_outer_products(lanes, width, count, alphas, ratios, sums)
    return sums.reshape(width, width)


@inline
def _add_outer_products(
    lanes: Lanes, width: int, count: int, left: Floats, right: Floats, sums: Floats
) -> None:
    """Add those of the first `count` rows to `sums`, four of whose rows are in registers."""
    for j in range(0, width, len(lanes)):
        for i in range(0, width, LEAST_LANES):
            a = b = c = d = full(lanes, 0.0)
            for row in range(count):
                vector = load(lanes, right, row * width + j)
                cell = row * width + i
                a = a + left[unsigned(cell)] * vector
                b = b + left[unsigned(cell + 1)] * vector
                c = c + left[unsigned(cell + 2)] * vector
                d = d + left[unsigned(cell + 3)] * vector
            for below, found in enumerate((a, b, c, d)):
                cell = (i + below) * width + j
                store(load(lanes, sums, cell) + found, sums, cell)
