"""The square-root Kalman filter of `inference.kalman.filtering`, compiled.

Arrays are flat. A row of a table or of the means is padded to a whole number of vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.equations import ROUNDING
from pgm.factors.linear_chain import Filtered, LinearChain
from pgm.kernels.jit import Accelerator, inline, unsigned
from pgm.kernels.vectors import (
    Vector,
    VectorKernel,
    full,
    greater,
    greatest,
    if_above,
    load,
    load_some,
    store,
)

SETTLED = 2.0**-48
"""A root that changes by this share of each entry's own spread has changed by rounding alone."""
LEAST = 1e-300
"""A pivot below this has underflowed."""

_WIDE = 8
_LANES = (0,) * _WIDE


class _Shape(NamedTuple):
    """The sizes of a chain and of its tables."""

    readings: int
    size: int
    entries: int
    noises: int
    triangle: int
    """How many of the noises are in a triangle."""
    height: int
    width: int
    is_exact: bool
    is_tracked: bool


@inline
def _magnitude(vector: Vector) -> Vector:
    return greater(vector, 0.0 - vector)


@inline
def _clean(vector: Vector, sizes: Vector) -> Vector:
    """Return `vector` with zeros where terms of these `sizes` cancelled but for rounding."""
    return if_above(_magnitude(vector), sizes * ROUNDING, vector, 0.0)


@inline
def _predict(
    shape: _Shape, tables: Floats, new: int, old: int, moves: Floats, kind: int, careful: bool
) -> None:
    """Fill the first spare rows of the table at `new` with the root at `old` times the moves."""
    first, size, entries, _, _, _, width, _, is_tracked = shape
    for error in range(size):
        root = old + (first + error) * width + first
        target = new + (first + size + error) * width
        for at in range(0, width, _WIDE):
            total = full(_LANES, 0.0)
            sizes = full(_LANES, 0.0)
            for entry in range(error, size):
                move = (kind * size + entry) * entries + at
                term = load_some(_LANES, moves, move, entries - at, 0.0)
                term = term * tables[unsigned(root + entry)]
                total = total + term
                if careful:
                    sizes = sizes + _magnitude(term)
            store(_clean(total, sizes) if careful else total, tables, target + at)
        if is_tracked:
            tables[unsigned(target + entries - size + error)] = 1.0


@inline
def _copy_noise(shape: _Shape, tables: Floats, target: int, noises: Floats, noise: int) -> bool:
    """Copy one error's loadings, and return whether it has any."""
    most = full(_LANES, 0.0)
    for at in range(0, shape.width, _WIDE):
        loadings = load_some(_LANES, noises, noise * shape.entries + at, shape.entries - at, 0.0)
        store(loadings, tables, target + at)
        most = greater(most, _magnitude(loadings))
    return bool(greatest(most) > 0)


@inline
def _clear(tables: Floats, start: int, stop: int) -> None:
    for at in range(start, stop, _WIDE):
        store(full(_LANES, 0.0), tables, at)


@inline
def _swap(width: int, tables: Floats, is_flat: Flags, one: int, other: int) -> None:
    for at in range(0, width, _WIDE):
        kept = load(_LANES, tables, one * width + at)
        store(load(_LANES, tables, other * width + at), tables, one * width + at)
        store(kept, tables, other * width + at)
    was_flat = is_flat[unsigned(one)]
    is_flat[unsigned(one)] = is_flat[unsigned(other)]
    is_flat[unsigned(other)] = was_flat


@inline
def _pivot(
    width: int, tables: Floats, is_flat: Flags, slot: int, spare: range, entry: int, flat: bool
) -> int:
    """Return the error, among the flat ones or the others, with the greatest loading, or -1."""
    best = -1
    most = LEAST
    own = abs(tables[unsigned(slot * width + entry)])
    if (own > most) & (is_flat[unsigned(slot)] == flat):
        best = slot
        most = own
    for error in spare:
        loading = abs(tables[unsigned(error * width + entry)])
        if (loading > most) & (is_flat[unsigned(error)] == flat):
            best = error
            most = loading
    return best


@inline
def _subtract(
    width: int, tables: Floats, spare: range, at: int, ratios: Floats, shift: Vector, sizes: Vector
) -> None:
    """Take a multiple of `shift` from each spare error, and keep zeros exact."""
    for error in spare:
        ratio = ratios[unsigned(error - spare.start)]
        loadings = load(_LANES, tables, error * width + at)
        terms = _magnitude(loadings) + sizes * abs(ratio)
        store(_clean(loadings - shift * ratio, terms), tables, error * width + at)


@inline
def _reflect(
    width: int,
    tables: Floats,
    is_flat: Flags,
    slot: int,
    spare: range,
    entry: int,
    ratios: Floats,
    careful: bool,
) -> None:
    """Mix the error at `slot` with the spare ones of its sort, so that it alone loads `entry`."""
    flat = is_flat[unsigned(slot)]
    inverse = 1 / tables[unsigned(slot * width + entry)]
    squares = 1.0
    for error in spare:
        ratio = tables[unsigned(error * width + entry)] * inverse
        ratio = ratio if is_flat[unsigned(error)] == flat else 0.0
        ratios[unsigned(error - spare.start)] = ratio
        squares += ratio * ratio
    norm = math.sqrt(squares)
    shrink = 1 / norm
    share = 1 / (norm + squares)
    for at in range(entry - entry % _WIDE, width, _WIDE):
        own = load(_LANES, tables, slot * width + at)
        mixed = full(_LANES, 0.0)
        sizes = _magnitude(own)
        for error in spare:
            term = load(_LANES, tables, error * width + at) * ratios[unsigned(error - spare.start)]
            mixed = mixed + term
            if careful:
                sizes = sizes + _magnitude(term)
        shift = own * shrink + mixed * share
        own = own + mixed
        if careful:
            own = _clean(own, sizes)
            _subtract(width, tables, spare, at, ratios, shift, sizes * shrink)
        else:
            for error in spare:
                ratio = ratios[unsigned(error - spare.start)]
                place = error * width + at
                store(load(_LANES, tables, place) - shift * ratio, tables, place)
        store(own * math.copysign(shrink, inverse), tables, slot * width + at)
    if flat:
        for error in spare:
            ratio = tables[unsigned(error * width + entry)] / tables[unsigned(slot * width + entry)]
            ratios[unsigned(error - spare.start)] = ratio
        for at in range(entry - entry % _WIDE, width, _WIDE):
            own = load(_LANES, tables, slot * width + at)
            _subtract(width, tables, spare, at, ratios, own, _magnitude(own))


@inline
def _has_settled(shape: _Shape, tables: Floats, is_flat: Flags, new: int, old: int) -> bool:
    """Return whether the tables that start at these rows leave the state with the same root."""
    same = True
    for entry in range(shape.readings, shape.readings + shape.size):
        slack = SETTLED * tables[unsigned((new + entry) * shape.width + entry)]
        same &= is_flat[unsigned(new + entry)] == is_flat[unsigned(old + entry)]
        for error in range(shape.readings, entry + 1 if same else 0):
            now = tables[unsigned((new + error) * shape.width + entry)]
            same &= abs(now - tables[unsigned((old + error) * shape.width + entry)]) <= slack
    return same


def square_root_filter(
    shape: _Shape,
    moves: Floats,
    noises: Floats,
    flat_noises: Flags,
    kinds: Ints,
    offsets: Floats,
    offset_of: Ints,
    readings: Floats,
    bounds: Ints,
    first_means: Floats,
    first_tables: Ints,
    made: int,
    tables: Floats,
    is_flat: Flags,
    table_of: Ints,
    means: Floats,
    distances: Floats,
) -> tuple[int, int]:
    """Filter until the rows end or `tables` is full, and return how many of each there are.

    So many tables are already `made`. They hold the roots that the sequences start from.
    """
    count, size, entries, noise_count, triangle, height, width, is_exact, _ = shape
    capacity = len(is_flat) // height
    ratios = np.empty(height)
    # For each table: the table before it, the first row that had it, and its settled equal.
    origins = np.empty((capacity, 3), np.int64)
    for table in range(made):
        origins[table, 2] = table
    mask = 1
    while mask < 2 * capacity:
        mask = 2 * mask + 1
    known = np.zeros(mask + 1, np.int32)
    for sequence in range(len(bounds) - 1):
        last = first_tables[sequence]
        for row in range(bounds[sequence], bounds[sequence + 1]):
            kind = kinds[unsigned(row)]
            values = row * count
            key = last * 40503 + kind
            for entry in range(count):
                key = 3 * key + np.isnan(readings[unsigned(values + entry)])
            key = (key * 6364136223846793005 >> 32) & mask
            while table := known[unsigned(key)]:
                other = origins[unsigned(table), 1]
                same = (origins[unsigned(table), 0] == last) & (kinds[unsigned(other)] == kind)
                for entry in range(count):
                    is_hole = np.isnan(readings[unsigned(values + entry)])
                    same &= is_hole == np.isnan(readings[unsigned(other * count + entry)])
                if same:
                    break
                key = (key + 1) & mask

            if not table:
                if made == capacity:
                    return row, made
                table = known[unsigned(key)] = made
                made += 1
                top = table * height
                start = top + count + size
                has_flat = False
                for error in range(height):
                    is_flat[unsigned(top + error)] = False
                for error in range(size):
                    flat = is_flat[unsigned(last * height + count + error)]
                    is_flat[unsigned(start + error)] = flat
                    has_flat |= flat
                _clear(tables, (top + triangle) * width, start * width)
                stop = start + size
                for error in range(noise_count):
                    target = top + error if error < triangle else stop
                    noise = kind * noise_count + error
                    if _copy_noise(shape, tables, target * width, noises, noise):
                        is_flat[unsigned(target)] = flat_noises[unsigned(noise)]
                        has_flat |= flat_noises[unsigned(noise)]
                        stop += error >= triangle
                _clear(tables, stop * width, (top + height) * width)
                careful = is_exact | has_flat
                _predict(shape, tables, top * width, last * height * width, moves, kind, careful)
                for entry in range(count + size):
                    slot = top + entry
                    spare = range(start, stop)
                    best = -1
                    if entry >= count or not np.isnan(readings[unsigned(values + entry)]):
                        if has_flat:
                            best = _pivot(width, tables, is_flat, slot, spare, entry, True)
                        if best < 0:
                            best = _pivot(width, tables, is_flat, slot, spare, entry, False)
                    if best >= 0:
                        if best != slot:
                            _swap(width, tables, is_flat, slot, best)
                        _reflect(width, tables, is_flat, slot, spare, entry, ratios, careful)
                    elif entry < count:
                        _swap(width, tables, is_flat, slot, stop)
                        stop += 1
                # Below the diagonal, the reflections have left only rounding.
                for error in range(top + count + 1, stop):
                    for entry in range(count, min(error - top, count + size)):
                        tables[unsigned(error * width + entry)] = 0.0
                has_settled = _has_settled(shape, tables, is_flat, top, last * height)
                origins[unsigned(table), 0] = last
                origins[unsigned(table), 1] = row
                origins[unsigned(table), 2] = last if has_settled else table
            table_of[unsigned(row)] = table
            last = origins[unsigned(table), 2]

            own = row * width
            is_first = row == bounds[sequence]
            for at in range(0, width, _WIDE):
                offset = offset_of[unsigned(row)] * entries + at
                total = load_some(_LANES, offsets, offset, entries - at, 0.0)
                for entry in range(size):
                    if is_first:
                        before = first_means[unsigned(sequence * size + entry)]
                    else:
                        before = means[unsigned(own - width + count + entry)]
                    move = (kind * size + entry) * entries + at
                    total = total + load_some(_LANES, moves, move, entries - at, 0.0) * before
                store(total, means, own + at)
            distance = 0.0
            for entry in range(count):
                slot = table * height + entry
                spread = tables[unsigned(slot * width + entry)]
                if spread:
                    expected = means[unsigned(own + entry)]
                    surprise = (readings[unsigned(values + entry)] - expected) * (1 / spread)
                    distance += 0.0 if is_flat[unsigned(slot)] else surprise * surprise
                    for at in range(entry - entry % _WIDE, width, _WIDE):
                        change = load(_LANES, tables, slot * width + at) * surprise
                        store(load(_LANES, means, own + at) + change, means, own + at)
            distances[unsigned(row)] = distance
    return len(kinds), made


_FILTER = VectorKernel(square_root_filter, compile_seconds=4)
KALMAN = Accelerator("the Kalman filter", _FILTER)


def compiled_filter(chain: LinearChain, capacity: int) -> Filtered:
    """Return the first rows of `chain`, as many as `capacity` new tables serve."""
    moves, noises, flat_noises, is_triangular, is_exact, is_tracked = chain.dynamics
    state = chain.state
    _, size, entries = moves.shape
    width = -(-entries // _WIDE) * _WIDE
    triangle = state.stop if is_triangular else 0
    sizes = state.start, size, entries, noises.shape[1], triangle, chain.height, width
    rows = len(chain.kinds)
    given = len(chain.before.roots)
    tables = np.empty((given + min(capacity, rows), chain.height, width))
    is_flat = np.zeros(tables.shape[:2], np.bool_)
    tables[:given] = 0
    tables[:given, state, state] = chain.before.roots
    is_flat[:given, state] = chain.before.is_flat
    found = np.empty(rows, np.int64), np.empty((rows, width)), np.empty(rows)
    inputs = moves, noises, flat_noises, chain.kinds, chain.offsets, chain.offset_of, chain.readings
    rows, made = _FILTER.compiled(
        _Shape(*sizes, bool(is_exact), bool(is_tracked)),
        *[np.require(each, requirements="CW").ravel() for each in (*inputs, chain.bounds)],
        *[np.require(each, requirements="CW").ravel() for each in chain.before[:2]],
        given,
        *[each.ravel() for each in (tables, is_flat, *found)],
    )
    table_of, means, distances = found
    kept = tables[:made, :, :entries], is_flat[:made]
    return Filtered(means[:, :entries], distances, table_of, *kept).first(rows)
