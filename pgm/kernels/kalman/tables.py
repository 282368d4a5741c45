"""The tables of the square-root Kalman filter, compiled: each is made from the one before.

Arrays are flat. A row of a table is padded to a whole number of vectors.
"""

import math
from typing import NamedTuple

from pgm.arrays import Flags, Floats
from pgm.factors.equations import ROUNDING
from pgm.kernels.jit import inline, unsigned
from pgm.kernels.vectors import Vector, full, greater, greatest, if_above, load, store

LEAST = 1e-300
"""A pivot below this has underflowed."""
NEAR = 2.0**-36
"""A root that changes by less is about to settle."""
_WELL_CONDITIONED = 100
"""The greatest condition number that may be squared, once each entry has a variance of 1."""
_LEAST_VARIANCE = 1e-250
"""Below this, the terms of a variance may have underflowed."""
WIDE = 8
LANES = (0,) * WIDE


class Shape(NamedTuple):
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
def mixture(
    rows: Floats, at: int, width: int, count: int, weights: Floats, first: int, step: int = 1
) -> Vector:
    """Return the sum of `count` vectors from `at` down, times the `weights` from `first` on."""
    # With two sums, one need not wait for the other.
    even = full(LANES, 0.0)
    odd = full(LANES, 0.0)
    if count & 1:
        even = load(LANES, rows, at) * weights[unsigned(first)]
    for row in range(count & 1, count, 2):
        place = first + row * step
        odd = odd + load(LANES, rows, at + row * width) * weights[unsigned(place)]
        even = even + load(LANES, rows, at + (row + 1) * width) * weights[unsigned(place + step)]
    return even + odd


@inline
def _terms(rows: Floats, at: int, width: int, count: int, weights: Floats, first: int) -> Vector:
    """Return the sum of the magnitudes of the terms in a `mixture`."""
    sizes = full(LANES, 0.0)
    for row in range(count):
        term = load(LANES, rows, at + row * width) * weights[unsigned(first + row)]
        sizes = sizes + _magnitude(term)
    return sizes


@inline
def predict(
    shape: Shape, tables: Floats, new: int, old: int, moves: Floats, kind: int, careful: bool
) -> None:
    """Fill the first spare rows of the table at `new` with the root at `old` times the moves."""
    width = shape.width
    size = shape.size
    for error in range(size):
        root = old + (shape.readings + error) * (width + 1)
        target = new + (shape.readings + size + error) * width
        own = (kind * size + error) * width
        for at in range(0, width, WIDE):
            total = mixture(moves, own + at, width, size - error, tables, root)
            if careful:
                total = _clean(total, _terms(moves, own + at, width, size - error, tables, root))
            store(total, tables, target + at)
        if shape.is_tracked:
            tables[unsigned(target + shape.entries - size + error)] = 1.0


@inline
def _copy_noise(shape: Shape, tables: Floats, target: int, noises: Floats, noise: int) -> bool:
    """Copy one error's loadings, and return whether it has any."""
    most = full(LANES, 0.0)
    for at in range(0, shape.width, WIDE):
        loadings = load(LANES, noises, noise * shape.width + at)
        store(loadings, tables, target + at)
        most = greater(most, _magnitude(loadings))
    return bool(greatest(most) > 0)


@inline
def _clear(tables: Floats, start: int, stop: int) -> None:
    for at in range(start, stop, WIDE):
        store(full(LANES, 0.0), tables, at)


@inline
def _swap(width: int, tables: Floats, is_flat: Flags, one: int, other: int) -> None:
    for at in range(0, width, WIDE):
        kept = load(LANES, tables, one * width + at)
        store(load(LANES, tables, other * width + at), tables, one * width + at)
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
    shape: Shape,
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
    for at in range(entry & -WIDE, shape.reach, WIDE):
        first = spare.start * width + at
        own = load(LANES, tables, slot * width + at)
        mixed = mixture(tables, first, width, len(spare), column, 0)
        shift = own * shrink + mixed * share
        mixed = mixed + own
        if careful:
            sizes = _magnitude(own) + _terms(tables, first, width, len(spare), column, 0)
            mixed = _clean(mixed, sizes)
            for error in range(len(spare)):
                ratio = column[unsigned(error)]
                _subtract(tables, first + error * width, shift * ratio, sizes * abs(ratio * shrink))
        else:
            for error in range(len(spare)):
                old = load(LANES, tables, first + error * width)
                store(old - shift * column[unsigned(error)], tables, first + error * width)
        store(mixed * math.copysign(shrink, inverse), tables, slot * width + at)


@inline
def _subtract(tables: Floats, at: int, shift: Vector, sizes: Vector) -> None:
    """Take a `shift`, whose terms had these `sizes`, from the vector `at`, and clean the rest."""
    old = load(LANES, tables, at)
    store(_clean(old - shift, _magnitude(old) + sizes), tables, at)


@inline
def _swamp(shape: Shape, tables: Floats, slot: int, spare: range, entry: int) -> None:
    """Let the flat error at `slot` take over the spare errors' loadings on `entry`."""
    width = shape.width
    for error in spare:
        ratio = tables[unsigned(error * width + entry)] / tables[unsigned(slot * width + entry)]
        for at in range(entry & -WIDE, shape.reach, WIDE):
            shift = load(LANES, tables, slot * width + at) * ratio
            _subtract(tables, error * width + at, shift, _magnitude(shift))


@inline
def root_change(shape: Shape, tables: Floats, is_flat: Flags, new: int, old: int) -> float:
    """Return how far apart the roots in the tables at these rows are, if it is `NEAR` or less."""
    most = 0.0
    for entry in range(shape.readings, shape.readings + shape.size):
        if most > NEAR or is_flat[unsigned(new + entry)] != is_flat[unsigned(old + entry)]:
            return math.inf
        spread = abs(tables[unsigned((new + entry) * shape.width + entry)])
        for error in range(shape.readings, entry + 1):
            now = tables[unsigned((new + error) * shape.width + entry)]
            gap = abs(now - tables[unsigned((old + error) * shape.width + entry)])
            if gap > most * spread:
                most = gap / spread
    return most


@inline
def cholesky(
    shape: Shape, tables: Floats, top: int, covs: Floats, kind: int, holes: Flags, sums: Floats
) -> bool:
    """Make the table at the row `top` from its covariance, which is less work than reflections.

    That squares the table's condition number. So this estimates it on the way, as LINPACK does,
    and returns False unless it is small. `covs` are those of the noises. `sums` has room for each
    entry's pull on the estimate, and for the variance that earlier entries explain.
    """
    width = shape.width
    spare = (top + shape.entries) * width
    _clear(sums, 0, 2 * width)
    for entry in range(shape.entries):
        own = (top + entry) * width
        start = width if holes[unsigned(entry)] else entry & -WIDE
        _clear(tables, own, own + start)
        if start == width:
            continue
        for at in range(start, width, WIDE):
            cov = load(LANES, covs, (kind * shape.entries + entry) * width + at)
            cov = cov + mixture(tables, spare + at, width, shape.size, tables, spare + entry, width)
            used = mixture(
                tables, top * width + at, width, entry, tables, top * width + entry, width
            )
            store(cov - used, tables, own + at)
        variance = tables[unsigned(own + entry)]
        shrink = 1 / math.sqrt(variance)
        pull = sums[unsigned(entry)]
        std = math.sqrt(variance + sums[unsigned(width + entry)])
        growth = -(pull + math.copysign(std, pull)) * shrink
        if not (variance > _LEAST_VARIANCE and abs(growth) < _WELL_CONDITIONED):
            return False
        for at in range(start, width, WIDE):
            loadings = load(LANES, tables, own + at) * shrink
            store(loadings, tables, own + at)
            store(load(LANES, sums, at) + loadings * growth, sums, at)
            store(load(LANES, sums, width + at) + loadings * loadings, sums, width + at)
    return True


@inline
def add_noises(
    shape: Shape,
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
def triangularise(
    shape: Shape,
    tables: Floats,
    is_flat: Flags,
    top: int,
    stop: int,
    holes: Flags,
    column: Floats,
    has_flat: bool,
) -> int:
    """Mix the errors from the row `top` to `stop`, and return where they then end."""
    width = shape.width
    start = top + shape.readings + shape.size
    for entry in range(start - top):
        slot = top + entry
        spare = range(start, stop)
        best = _pivot(width, tables, slot, spare, entry, column)
        flat = _flat_pivot(width, tables, is_flat, range(slot, stop), entry) if has_flat else -1
        best = flat if flat >= 0 else best
        if entry < shape.readings and (best < 0 or holes[unsigned(entry)]):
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
            _reflect(shape, tables, slot, spare, entry, column, shape.is_exact | has_flat)
            if flat >= 0:
                _swamp(shape, tables, slot, spare, entry)
    return stop
