"""The square-root Kalman filter of `inference.kalman.filtering`, compiled.

Arrays are flat. A row of a table or of the means is padded to a whole number of vectors.
"""

import math
from dataclasses import replace

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.linear_chain import Filtered, LinearChain
from pgm.kernels.buffers import aligned, flat
from pgm.kernels.jit import Accelerator, inline, unsigned
from pgm.kernels.kalman import tuning
from pgm.kernels.kalman.tables import (
    LANES,
    NEAR,
    WIDE,
    Shape,
    add_noises,
    cholesky,
    mixture,
    predict,
    root_change,
    triangularise,
)
from pgm.kernels.vectors import VectorKernel, load, load_some, store

SETTLED = 2.0**-48
"""A root that changes by this share of each entry's own spread has changed by rounding alone."""

_STRIDE = 40503
_SCRAMBLE = 6364136223846793005


@inline
def _update(
    shape: Shape,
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
        for at in range(entry & -WIDE, width, WIDE):
            change = load(LANES, tables, slot * width + at) * surprise
            store(load(LANES, means, own + at) + change, means, own + at)
    return distance


def square_root_filter(
    shape: Shape,
    moves: Floats,
    noises: Floats,
    covs: Floats,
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

    So many tables are already `made`. They hold the roots that the sequences start from. There
    are `covs` only if Cholesky's method may be tried.
    """
    count, size, entries, _, _, height, kept, width, _, is_exact, _ = shape
    capacity = (len(is_flat) - height) // kept
    column = np.empty(height)
    sums = np.empty(2 * width)
    holes = np.empty(entries, np.bool_)
    holes[:] = False
    may_square = len(covs) > 0
    change = math.inf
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
                has_flat = False
                for error in range(size):
                    is_flat[top + count + size + error] = is_flat[old + count + error]
                    has_flat |= is_flat[old + count + error]
                for error in range(shape.noises):
                    has_flat |= flat_noises[unsigned(kind * shape.noises + error)]
                for entry in range(count):
                    holes[unsigned(entry)] = np.isnan(readings[unsigned(row * count + entry)])
                predict(shape, tables, top * width, old * width, moves, kind, is_exact | has_flat)
                # Only reflections round little enough for a root to settle.
                is_made = may_square and change > NEAR and not has_flat
                if is_made:
                    is_made = may_square = cholesky(shape, tables, top, covs, kind, holes, sums)
                stop = top + kept
                if not is_made:
                    stop = add_noises(shape, tables, is_flat, top, noises, flat_noises, kind)
                    stop = triangularise(shape, tables, is_flat, top, stop, holes, column, has_flat)
                # Below the diagonal there is only rounding.
                for error in range(top + count + 1, min(stop, top + kept)):
                    for entry in range(count, min(error - top, count + size)):
                        tables[unsigned(error * width + entry)] = 0.0
                befores[made] = last
                first_rows[made] = row
                change = root_change(shape, tables, is_flat, top, old)
                equals[made] = last if change <= SETTLED else made
                known[key] = made
                made += 1
            table = table_of[unsigned(row)] = known[key]
            last = equals[unsigned(table)]

            for entry in range(size):
                if row == bounds[sequence]:
                    column[unsigned(entry)] = first_means[unsigned(sequence * size + entry)]
                else:
                    column[unsigned(entry)] = means[unsigned((row - 1) * width + count + entry)]
            for at in range(0, width, WIDE):
                offset = offset_of[unsigned(row)] * entries + at
                total = mixture(moves, kind * size * width + at, width, size, column, 0)
                total = total + load_some(LANES, offsets, offset, entries - at, 0.0)
                store(total, means, row * width + at)
            distances[row] = _update(shape, tables, is_flat, table * kept, readings, row, means)
    return len(kinds), made


_FILTER = VectorKernel(square_root_filter, compile_seconds=7)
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
    if is_tracked and not is_joint:
        # Only the state is wanted of a smoother's first pass.
        dynamics = chain.dynamics._replace(
            moves=moves[..., : state.stop], noises=noises[..., : state.stop], is_tracked=False
        )
        chain = replace(chain, dynamics=dynamics, offsets=chain.offsets[:, : state.stop])
        return compiled_filter(chain, capacity)
    _, size, entries = moves.shape
    width = -(-entries // WIDE) * WIDE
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
    moves = _padded(moves, width)
    noises = _padded(noises, width)
    covs = np.zeros(0)
    if entries == state.stop >= tuning.CHOLESKY_ENTRIES and is_joint and not is_exact:
        with np.errstate(over="ignore", invalid="ignore"):
            covs = noises[..., :entries].mT @ noises
    rows, made = _FILTER.compiled(
        Shape(*sizes, reach, bool(is_exact), bool(is_tracked)),
        *map(flat, [moves, noises, covs, flat_noises]),
        flat(chain.kinds.astype(np.int64, copy=False)),
        flat(chain.offsets),
        flat(chain.offset_of.astype(np.int64, copy=False)),
        *map(flat, [chain.readings, chain.bounds, *chain.before[:2]]),
        given,
        *[each.ravel() for each in (errors, flags, table_of, means, distances)],
    )
    # A view would hold on to all the room that was not used.
    tables = tables[:made].copy() if 2 * made < len(tables) else tables[:made]
    found = Filtered(means[:, :entries], distances, table_of, tables[..., :entries], is_flat[:made])
    return found.first(rows)
