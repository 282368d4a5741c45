"""The square-root Kalman filter of `inference.kalman.filtering`, compiled.

Arrays are flat. A row of a table or of the means is padded to a whole number of vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import Array, Flags, Floats, Ints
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
    kept: int
    """How many rows of a table are kept. The next table starts on the others, which are zeros."""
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
def _mixture(rows: Floats, at: int, width: int, weights: Floats, first: int, count: int) -> Vector:
    """Return the sum of `count` vectors from `at` down, times the `weights` from `first` on."""
    # With two sums, one need not wait for the other.
    even = full(_LANES, 0.0)
    odd = full(_LANES, 0.0)
    if count & 1:
        even = load(_LANES, rows, at) * weights[unsigned(first)]
    for row in range(count & 1, count, 2):
        odd = odd + load(_LANES, rows, at + row * width) * weights[unsigned(first + row)]
        even = (
            even + load(_LANES, rows, at + (row + 1) * width) * weights[unsigned(first + row + 1)]
        )
    return even + odd


@inline
def _terms(rows: Floats, at: int, width: int, weights: Floats, first: int, count: int) -> Vector:
    """Return the sum of the magnitudes of the terms in a `_mixture`."""
    sizes = full(_LANES, 0.0)
    for row in range(count):
        term = load(_LANES, rows, at + row * width) * weights[unsigned(first + row)]
        sizes = sizes + _magnitude(term)
    return sizes


@inline
def _predict(
    shape: _Shape, tables: Floats, new: int, old: int, moves: Floats, kind: int, careful: bool
) -> None:
    """Fill the first spare rows of the table at `new` with the root at `old` times the moves."""
    width = shape.width
    size = shape.size
    for error in range(size):
        root = old + (shape.readings + error) * (width + 1)
        target = new + (shape.readings + size + error) * width
        own = (kind * size + error) * width
        for at in range(0, width, _WIDE):
            total = _mixture(moves, own + at, width, tables, root, size - error)
            if careful:
                total = _clean(total, _terms(moves, own + at, width, tables, root, size - error))
            store(total, tables, target + at)
        if shape.is_tracked:
            tables[unsigned(target + shape.entries - size + error)] = 1.0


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
        mixed = _mixture(tables, first, width, column, 0, len(spare))
        shift = own * shrink + mixed * share
        mixed = mixed + own
        if careful:
            sizes = _magnitude(own) + _terms(tables, first, width, column, 0, len(spare))
            mixed = _clean(mixed, sizes)
            for error in range(len(spare)):
                ratio = column[unsigned(error)]
                _subtract(tables, first + error * width, shift * ratio, sizes * abs(ratio * shrink))
        else:
            for error in range(len(spare)):
                old = load(_LANES, tables, first + error * width)
                store(old - shift * column[unsigned(error)], tables, first + error * width)
        store(mixed * math.copysign(shrink, inverse), tables, slot * width + at)


@inline
def _subtract(tables: Floats, at: int, shift: Vector, sizes: Vector) -> None:
    """Take a `shift`, whose terms had these `sizes`, from the vector `at`, and clean the rest."""
    old = load(_LANES, tables, at)
    store(_clean(old - shift, _magnitude(old) + sizes), tables, at)


@inline
def _swamp(shape: _Shape, tables: Floats, slot: int, spare: range, entry: int) -> None:
    """Let the flat error at `slot` take over the spare errors' loadings on `entry`."""
    width = shape.width
    for error in spare:
        ratio = tables[unsigned(error * width + entry)] / tables[unsigned(slot * width + entry)]
        for at in range(entry & -_WIDE, shape.reach, _WIDE):
            shift = load(_LANES, tables, slot * width + at) * ratio
            _subtract(tables, error * width + at, shift, _magnitude(shift))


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
    count, size, entries, _, _, height, kept, width, _, is_exact, _ = shape
    capacity = (len(is_flat) - height) // kept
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
                top = made * kept
                old = last * kept
                for error in range(top, top + height):
                    is_flat[unsigned(error)] = False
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
                for error in range(top + count + 1, min(stop, top + kept)):
                    for entry in range(count, min(error - top, count + size)):
                        tables[unsigned(error * width + entry)] = 0.0
                befores[made] = last
                first_rows[made] = row
                equals[made] = last if _has_settled(shape, tables, is_flat, top, old) else made
                known[key] = made
                made += 1
            table = table_of[unsigned(row)] = known[key]
            last = equals[unsigned(table)]

            for entry in range(size):
                if row == bounds[sequence]:
                    column[unsigned(entry)] = first_means[unsigned(sequence * size + entry)]
                else:
                    column[unsigned(entry)] = means[unsigned((row - 1) * width + count + entry)]
            for at in range(0, width, _WIDE):
                offset = offset_of[unsigned(row)] * entries + at
                total = _mixture(moves, kind * size * width + at, width, column, 0, size)
                total = total + load_some(_LANES, offsets, offset, entries - at, 0.0)
                store(total, means, row * width + at)
            distances[row] = _update(shape, tables, is_flat, table * kept, readings, row, means)
    return len(kinds), made


_FILTER = VectorKernel(square_root_filter, compile_seconds=6)
KALMAN = Accelerator("the Kalman filter", _FILTER)


def frozen(values: Array) -> Array:
    """Return `values` flat and read-only, as a table's are, so that one compilation serves all."""
    flat = values.ravel()
    flat.flags.writeable = False
    return flat


def aligned(rows: int, width: int) -> Floats:
    """Return an empty array in which no vector straddles two lines of the cache."""
    cells = np.empty(rows * width + _WIDE)
    start = -(cells.__array_interface__["data"][0] // 8) % _WIDE
    return cells[start : start + rows * width].reshape(rows, width)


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
    reach = entries if is_joint else state.stop
    sizes = state.start, size, entries, noises.shape[1], triangle, chain.height, chain.kept, width
    rows = len(chain.kinds)
    given = len(chain.before.roots)
    room = (given + min(capacity, rows)) * chain.kept
    errors = aligned(room + chain.height, width)
    flags = np.zeros(len(errors), np.bool_)
    tables = errors[:room].reshape(room // chain.kept, chain.kept, width)
    is_flat = flags[:room].reshape(tables.shape[:2])
    tables[:given] = 0
    tables[:given, state, state] = chain.before.roots
    is_flat[:given, state] = chain.before.is_flat
    table_of = np.empty(rows, np.int64)
    means = aligned(rows, width)
    distances = np.empty(rows)
    rows, made = _FILTER.compiled(
        _Shape(*sizes, reach, bool(is_exact), bool(is_tracked)),
        *map(frozen, [_padded(moves, width), _padded(noises, width), flat_noises]),
        frozen(chain.kinds.astype(np.int64, copy=False)),
        frozen(chain.offsets),
        frozen(chain.offset_of.astype(np.int64, copy=False)),
        *map(frozen, [chain.readings, chain.bounds, *chain.before[:2]]),
        given,
        *[each.ravel() for each in (errors, flags, table_of, means, distances)],
    )
    kept = tables[:made, :, :entries], is_flat[:made]
    return Filtered(means[:, :entries], distances, table_of, *kept).first(rows)
