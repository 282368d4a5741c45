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
_STRIDE = 40503
_SCRAMBLE = 6364136223846793005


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
    reach: int
    """How many of the entries the reflections must carry."""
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
    first, size, entries, _, _, _, width, _, _, is_tracked = shape
    for error in range(size):
        root = old + (first + error) * width + first
        target = new + (first + size + error) * width
        for at in range(0, width, _WIDE):
            total = full(_LANES, 0.0)
            sizes = full(_LANES, 0.0)
            for entry in range(error, size):
                term = load(_LANES, moves, (kind * size + entry) * width + at)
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
        loadings = load(_LANES, noises, noise * shape.width + at)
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
def _pivot(width: int, tables: Floats, slot: int, spare: range, entry: int, column: Floats) -> int:
    """Fill `column` with the spare loadings on `entry`, and return the greatest's error or -1."""
    own = abs(tables[unsigned(slot * width + entry)])
    best = slot if own > LEAST else -1
    most = max(own, LEAST)
    for error in spare:
        loading = column[unsigned(error - spare.start)] = tables[unsigned(error * width + entry)]
        best = error if abs(loading) > most else best
        most = max(abs(loading), most)
    return best


@inline
def _flat_pivot(width: int, tables: Floats, is_flat: Flags, errors: range, entry: int) -> int:
    """Return the flat error with the greatest loading on `entry`, or -1."""
    best = -1
    most = LEAST
    for error in errors:
        loading = abs(tables[unsigned(error * width + entry)]) * is_flat[unsigned(error)]
        best = error if loading > most else best
        most = max(loading, most)
    return best


@inline
def _reflect(
    shape: _Shape,
    tables: Floats,
    slot: int,
    spare: range,
    entry: int,
    column: Floats,
    careful: bool,
) -> None:
    """Mix the error at `slot` with the spare ones, to take over their loadings `column`."""
    width = shape.width
    inverse = 1 / tables[unsigned(slot * width + entry)]
    squares = 1.0
    for error in range(len(spare)):
        ratio = column[unsigned(error)] = column[unsigned(error)] * inverse
        squares += ratio * ratio
    norm = math.sqrt(squares)
    shrink = 1 / norm
    share = 1 / (norm + squares)
    for at in range(entry & -_WIDE, shape.reach, _WIDE):
        first = spare.start * width + at
        own = load(_LANES, tables, slot * width + at)
        mixed = full(_LANES, 0.0)
        sizes = _magnitude(own)
        for error in range(len(spare)):
            term = load(_LANES, tables, first + error * width) * column[unsigned(error)]
            mixed = mixed + term
            if careful:
                sizes = sizes + _magnitude(term)
        shift = own * shrink + mixed * share
        for error in range(len(spare)):
            ratio = column[unsigned(error)]
            old = load(_LANES, tables, first + error * width)
            new = old - shift * ratio
            if careful:
                new = _clean(new, _magnitude(old) + sizes * abs(ratio * shrink))
            store(new, tables, first + error * width)
        own = _clean(own + mixed, sizes) if careful else own + mixed
        store(own * math.copysign(shrink, inverse), tables, slot * width + at)


@inline
def _swamp(shape: _Shape, tables: Floats, slot: int, spare: range, entry: int) -> None:
    """Let the flat error at `slot` take over the spare errors' loadings on `entry`."""
    width = shape.width
    for error in spare:
        ratio = tables[unsigned(error * width + entry)] / tables[unsigned(slot * width + entry)]
        for at in range(entry & -_WIDE, shape.reach, _WIDE):
            old = load(_LANES, tables, error * width + at)
            shift = load(_LANES, tables, slot * width + at) * ratio
            store(
                _clean(old - shift, _magnitude(old) + _magnitude(shift)), tables, error * width + at
            )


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


@inline
def _add_noises(
    shape: _Shape,
    tables: Floats,
    is_flat: Flags,
    top: int,
    noises: Floats,
    flat_noises: Flags,
    kind: int,
) -> int:
    """Start the table at the row `top` with a step's noises, and return where its errors end."""
    width = shape.width
    start = top + shape.readings + shape.size
    stop = start + shape.size
    _clear(tables, (top + shape.triangle) * width, start * width)
    for error in range(shape.noises):
        target = top + error if error < shape.triangle else stop
        noise = kind * shape.noises + error
        is_used = _copy_noise(shape, tables, target * width, noises, noise)
        is_flat[unsigned(target)] = is_used & flat_noises[unsigned(noise)]
        stop += is_used & (error >= shape.triangle)
    _clear(tables, stop * width, (top + shape.height) * width)
    return stop


@inline
def _update(
    shape: _Shape,
    tables: Floats,
    is_flat: Flags,
    top: int,
    readings: Floats,
    row: int,
    means: Floats,
) -> float:
    """Move a row's means by its readings, and return the squared errors that those reveal."""
    width = shape.width
    own = row * width
    distance = 0.0
    for entry in range(shape.readings):
        slot = top + entry
        spread = tables[unsigned(slot * width + entry)]
        innovation = readings[unsigned(row * shape.readings + entry)] - means[unsigned(own + entry)]
        surprise = innovation * (1 / spread) if spread else 0.0
        distance += 0.0 if is_flat[unsigned(slot)] else surprise * surprise
        for at in range(entry & -_WIDE, width, _WIDE):
            change = load(_LANES, tables, slot * width + at) * surprise
            store(load(_LANES, means, own + at) + change, means, own + at)
    return distance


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
    count, size, entries, _, _, height, width, _, is_exact, _ = shape
    capacity = len(is_flat) // height
    column = np.empty(height)
    # For each table: the one before it, the first row that had it, and the one that it repeats.
    befores = np.empty(capacity, np.int64)
    first_rows = np.empty(capacity, np.int64)
    equals = np.empty(capacity, np.int64)
    mask = 1
    while mask < 2 * capacity:
        mask = 2 * mask + 1
    known = np.empty(mask + 1, np.int64)
    for key in range(mask + 1):
        known[key] = -1
    for sequence in range(len(bounds) - 1):
        last = first_tables[sequence]
        for row in range(bounds[sequence], bounds[sequence + 1]):
            # A hash table finds any earlier row with the same root, kind and holes.
            kind = kinds[unsigned(row)]
            key = last * _STRIDE + kind
            for entry in range(count):
                key = 3 * key + np.isnan(readings[unsigned(row * count + entry)])
            key = (key * _SCRAMBLE >> 32) & mask
            while known[key] >= 0:
                other = first_rows[known[key]]
                same = (befores[known[key]] == last) & (kinds[other] == kind)
                for entry in range(count):
                    is_hole = np.isnan(readings[unsigned(row * count + entry)])
                    same &= is_hole == np.isnan(readings[unsigned(other * count + entry)])
                if same:
                    break
                key = (key + 1) & mask

            if known[key] < 0:
                if made == capacity:
                    return row, made
                top = made * height
                old = last * height
                for error in range(size):
                    is_flat[top + count + size + error] = is_flat[old + count + error]
                stop = _add_noises(shape, tables, is_flat, top, noises, flat_noises, kind)
                has_flat = False
                for error in range(top, stop):
                    has_flat |= is_flat[unsigned(error)]
                careful = is_exact | has_flat
                _predict(shape, tables, top * width, old * width, moves, kind, careful)
                start = top + count + size
                for entry in range(count + size):
                    slot = top + entry
                    spare = range(start, stop)
                    best = _pivot(width, tables, slot, spare, entry, column)
                    flat = (
                        _flat_pivot(width, tables, is_flat, range(slot, stop), entry)
                        if has_flat
                        else -1
                    )
                    best = flat if flat >= 0 else best
                    if entry < count and (
                        best < 0 or np.isnan(readings[unsigned(row * count + entry)])
                    ):
                        best = stop
                    if best > slot:
                        column[unsigned(best - start)] = tables[unsigned(slot * width + entry)]
                        _swap(width, tables, is_flat, slot, best)
                    if best == stop:
                        stop += 1
                    elif best >= 0:
                        if flat >= 0:
                            for error in spare:
                                column[unsigned(error - start)] *= is_flat[unsigned(error)]
                        _reflect(shape, tables, slot, spare, entry, column, careful)
                        if flat >= 0:
                            _swamp(shape, tables, slot, spare, entry)
                # Below the diagonal, the reflections have left only rounding.
                for error in range(top + count + 1, stop):
                    for entry in range(count, min(error - top, count + size)):
                        tables[unsigned(error * width + entry)] = 0.0
                befores[made] = last
                first_rows[made] = row
                equals[made] = last if _has_settled(shape, tables, is_flat, top, old) else made
                known[key] = made
                made += 1
            table = table_of[unsigned(row)] = known[key]
            last = equals[unsigned(table)]

            is_first = row == bounds[sequence]
            for at in range(0, width, _WIDE):
                offset = offset_of[unsigned(row)] * entries + at
                total = load_some(_LANES, offsets, offset, entries - at, 0.0)
                for entry in range(size):
                    if is_first:
                        before = first_means[unsigned(sequence * size + entry)]
                    else:
                        before = means[unsigned((row - 1) * width + count + entry)]
                    total = total + load(_LANES, moves, (kind * size + entry) * width + at) * before
                store(total, means, row * width + at)
            distances[row] = _update(shape, tables, is_flat, table * height, readings, row, means)
    return len(kinds), made


_FILTER = VectorKernel(square_root_filter, compile_seconds=6)
KALMAN = Accelerator("the Kalman filter", _FILTER)


def _padded(loadings: Floats, width: int) -> Floats:
    if loadings.shape[2] == width:
        return loadings
    padded = np.zeros((*loadings.shape[:2], width))
    padded[..., : loadings.shape[2]] = loadings
    return padded


def compiled_filter(chain: LinearChain, capacity: int) -> Filtered:
    """Return the first rows of `chain`, as many as `capacity` new tables serve."""
    moves, noises, flat_noises, is_triangular, is_exact, is_tracked, is_joint = chain.dynamics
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
    moves, noises = _padded(moves, width), _padded(noises, width)
    inputs = moves, noises, flat_noises, chain.kinds, chain.offsets, chain.offset_of, chain.readings
    rows, made = _FILTER.compiled(
        _Shape(*sizes, entries if is_joint else state.stop, bool(is_exact), bool(is_tracked)),
        *[np.require(each, requirements=["C", "W"]).ravel() for each in (*inputs, chain.bounds)],
        *[np.require(each, requirements=["C", "W"]).ravel() for each in chain.before[:2]],
        given,
        *[each.ravel() for each in (tables, is_flat, *found)],
    )
    table_of, means, distances = found
    kept = tables[:made, :, :entries], is_flat[:made]
    return Filtered(means[:, :entries], distances, table_of, *kept).first(rows)
