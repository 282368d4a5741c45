"""The means of `inference.kalman.panel`, compiled, with a sequence in each lane of a vector."""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.buffers import aligned, flat
from pgm.kernels.jit import Accelerator, inline, unsigned
from pgm.kernels.kalman import tuning
from pgm.kernels.threads import spans, spread
from pgm.kernels.vectors import Vector, VectorKernel, full, load, store

ABREAST = 32
_LANES = (0,) * ABREAST


class Steps(NamedTuple):
    """What each step does to the means of any sequence."""

    forward: Floats
    """Gives its entries from its readings, the last state and 1. A reading becomes its surprise."""
    backward: Floats
    """Gives what to add to them from the next step's final entries. A filter has no columns."""
    wanted: Ints
    stds: Floats
    """Of the `wanted` entries, with a column for each step."""


class _Shape(NamedTuple):
    rows: int
    steps: int
    readings: int
    size: int
    entries: int
    tracked: int
    row_stride: int
    entry_stride: int


@inline
def _plus(total: Vector, weights: Floats, row: int, vectors: Floats, at: int, count: int) -> Vector:
    """Add to `total` the `count` vectors from `at` on, times one `row` of the `weights`."""
    for each in range(count):
        weight = weights[unsigned(row * count + each)]
        total = total + load(_LANES, vectors, (at + each) * ABREAST) * weight
    return total


@inline
def _write(
    shape: _Shape, means: Floats, wanted: Ints, stds: Floats, sequences: range, found: Floats
) -> None:
    """Give the `sequences` their part of each column of `found`: the means, and then the stds."""
    steps = shape.steps
    for place in range(len(wanted)):
        for lane in range(len(sequences)):
            at = place * shape.rows + (sequences.start + lane) * steps
            cell = wanted[place] * ABREAST + lane
            for step in range(steps):
                found[unsigned(at + step)] = means[unsigned(cell + step * shape.entries * ABREAST)]
            at += len(found) // 2
            for step in range(steps):
                found[unsigned(at + step)] = stds[unsigned(place * steps + step)]


def panel_means(
    shape: _Shape,
    forward: Floats,
    backward: Floats,
    wanted: Ints,
    stds: Floats,
    readings: Floats,
    start: int,
    stop: int,
    inputs: Floats,
    means: Floats,
    found: Floats,
    distances: Floats,
) -> None:
    """Fill `found` and `distances` for the sequences from `start` to `stop`."""
    _, steps, count, size, entries, tracked, row_stride, entry_stride = shape
    zeros = full(_LANES, 0.0)
    for first in range(start, stop, ABREAST):
        sequences = range(first, min(first + ABREAST, stop))
        for entry in range(count + size):
            store(zeros, inputs, entry * ABREAST)
        store(zeros + 1.0, inputs, (count + size) * ABREAST)
        squares = zeros
        for step in range(steps):
            for entry in range(count):
                cell = (first * steps + step) * row_stride + entry * entry_stride
                for lane in range(len(sequences)):
                    reading = readings[unsigned(cell + lane * steps * row_stride)]
                    inputs[unsigned(entry * ABREAST + lane)] = 0.0 if np.isnan(reading) else reading
            at = step * entries if len(wanted) else 0
            for entry in range(entries):
                total = _plus(zeros, forward, step * entries + entry, inputs, 0, count + size + 1)
                store(total, means, (at + entry) * ABREAST)
            for entry in range(count):
                surprises = load(_LANES, means, (at + entry) * ABREAST)
                squares = squares + surprises * surprises
            for entry in range(count, count + size):
                store(load(_LANES, means, (at + entry) * ABREAST), inputs, entry * ABREAST)
        for step in range(steps - 2 if tracked else -1, -1, -1):
            at = step * entries
            for entry in range(at + count, at + entries):
                total = load(_LANES, means, entry * ABREAST)
                total = _plus(total, backward, entry, means, at + 2 * entries - tracked, tracked)
                store(total, means, entry * ABREAST)
        _write(shape, means, wanted, stds, sequences, found)
        store(squares, distances, first)


_MEANS = VectorKernel(panel_means, compile_seconds=1.5)
PANEL = Accelerator("the Kalman filter of many series", _MEANS)


def compiled_means(steps: Steps, readings: Floats, found: Floats) -> Floats:
    """Fill `found`, shape (2, wanted, rows), and return each sequence's squared surprises."""
    length, entries, inputs = steps.forward.shape
    tracked = steps.backward.shape[2]
    rows, width = readings.shape
    strides = (1, rows) if readings.flags.f_contiguous else (width, 1)
    shape = _Shape(rows, length, width, inputs - 1 - width, entries, tracked, *strides)
    given = list(map(flat, [*steps, readings.T if readings.flags.f_contiguous else readings]))
    count = rows // length
    distances = np.empty(count + ABREAST)

    def job(some: slice) -> None:
        scratch = [
            aligned(each, ABREAST) for each in (inputs, entries * (length if found.size else 1))
        ]
        written = [each.ravel() for each in (*scratch, found, distances)]
        _MEANS.compiled(shape, *given, some.start, some.stop, *written)

    work = rows * entries * (inputs + tracked) + tuning.WRITE_WORK * found.size
    pieces = min(work // tuning.PANEL_WORK + 1, tuning.PANEL_PIECES)
    spread(job, spans(count, ABREAST * -(-count // (ABREAST * pieces))), brief=True)
    return distances[:count]
