"""The Kalman filter (Kalman, 1960), in the square-root form of Morf and Kailath (1975).

Each step writes its readings and its new state as loadings on independent errors: those of the
last state, and its own noises. Reflections mix the errors until the table is triangular:

                 readings  state
    revealed  [     S        K   ]      SᵀS is the covariance of the innovation,
    carried   [     0        U   ]      UᵀU that of the state, and KᵀS⁻ᵀ is the Kalman gain.
    spent     [     0        0   ]

The readings then reveal the first errors, which moves the means. Nothing is inverted but S's
diagonal, and no covariance is subtracted. The tables depend on which readings are there and not on
their values, so each is made once, and all the means follow from one linear recurrence.
"""

import math

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.equations import ROUNDING
from pgm.factors.gaussian import clean_product
from pgm.factors.linear_chain import Filtered, LinearChain
from pgm.kernels.kalman import tuning
from pgm.kernels.kalman.square_root import SETTLED
from pgm.kernels.kalman.tables import LEAST


def kalman_filter(chain: LinearChain, capacity: int) -> Filtered:
    """Return the first rows of `chain`, as many as `capacity` new tables serve."""
    with np.errstate(over="ignore", invalid="ignore"):
        tables, is_flat, table_of, kinds = _tables(chain, min(capacity, tuning.NUMPY_TABLES))
        chain = chain.part(slice(0, len(table_of)))
        state = chain.state
        gains = tables[table_of, : state.start]
        readings = chain.readings[:, None]
        offsets = chain.offsets[chain.offset_of, None]
        moves = chain.dynamics.moves
        slopes, _ = update(moves[kinds], np.zeros((1, 1, state.start)), tables)
        shifts, _ = update(offsets, readings, gains)
        before = states_before(chain, slopes[table_of, :, state], shifts[..., state])
        means, surprises = update(offsets + before @ moves[chain.kinds], readings, gains)
        squares = np.where(is_flat[table_of, : state.start], 0, surprises[:, 0] ** 2)
    return Filtered(means[:, 0], squares.sum(axis=1), table_of, tables, is_flat)


def update(predictions: Floats, readings: Floats, tables: Floats) -> tuple[Floats, Floats]:
    """Return the means given the `readings`, taken in turn, and the errors that those reveal."""
    surprises = np.zeros((*predictions.shape[:2], readings.shape[2]))
    for entry in range(readings.shape[2]):
        spreads = tables[:, entry, entry, None]
        innovations = readings[..., entry] - predictions[..., entry]
        np.divide(innovations, spreads, out=surprises[..., entry], where=spreads != 0)
        predictions = predictions + surprises[..., entry, None] * tables[:, None, entry]
    return predictions, surprises


def states_before(chain: LinearChain, slopes: Floats, shifts: Floats) -> Floats:
    """Return the state before each row, where a row makes it `state @ slopes + shifts`.

    The shape is (rows, 1, size), as is that of `shifts`. The `slopes` are overwritten.
    """
    firsts = chain.bounds[:-1]
    shifts = shifts.copy()
    shifts[firsts] += chain.before.means[:, None] @ slopes[firsts]
    slopes[firsts] = 0
    before = np.roll(_recurrence(slopes, shifts), 1, axis=0)
    before[firsts, 0] = chain.before.means
    return before


def _recurrence(slopes: Floats, shifts: Floats) -> Floats:
    """Return x[t] = x[t-1] @ slopes[t] + shifts[t], by taking the steps in pairs."""
    found = shifts.copy()
    if len(shifts) > 1:
        pairs = slopes[:-1:2] @ slopes[1::2], shifts[:-1:2] @ slopes[1::2] + shifts[1::2]
        found[1::2] = _recurrence(*pairs)
        found[2::2] += found[1:-1:2] @ slopes[2::2]
    return found


def _tables(chain: LinearChain, capacity: int) -> tuple[Floats, Flags, Ints, Ints]:
    """Return the tables, their flat errors, the table of each row, and the kind of each table."""
    state = chain.state
    made = len(chain.before.roots)
    shape = made + min(capacity, len(chain.kinds)), chain.height, chain.dynamics.moves.shape[2]
    tables = np.zeros(shape)
    is_flat = np.zeros(shape[:2], np.bool_)
    tables[:made, state, state] = chain.before.roots
    is_flat[:made, state] = chain.before.is_flat
    kinds = [0] * made
    table_of: list[int] = []
    known: dict[tuple[int, int, bytes], tuple[int, int]] = {}
    starts = dict(zip(chain.bounds[:-1].tolist(), chain.before.which.tolist(), strict=True))
    holes = np.isnan(chain.readings)
    patterns = holes.tobytes()
    last = 0
    for row, kind in enumerate(chain.kinds.tolist()):
        last = starts.get(row, last)
        key = last, kind, patterns[row * state.start : (row + 1) * state.start]
        if key not in known:
            if len(kinds) == len(tables):
                break
            new = len(kinds)
            kinds.append(kind)
            root = tables[last, state, state]
            _predict(chain, kind, root, is_flat[last, state], tables[new], is_flat[new])
            triangularise(tables[new], is_flat[new], holes[row], state, chain.dynamics.is_exact)
            is_same = _has_settled(tables[new, state, state], root)
            is_same = is_same and np.array_equal(is_flat[new, state], is_flat[last, state])
            known[key] = new, last if is_same else new
        table, last = known[key]
        table_of.append(table)
    return tables[: len(kinds)], is_flat[: len(kinds)], np.array(table_of), np.array(kinds)


def _has_settled(root: Floats, last: Floats) -> bool:
    """Return whether a step changed the root only by rounding, in whatever units."""
    return bool((abs(root - last) <= SETTLED * root.diagonal()).all())


def _predict(
    chain: LinearChain, kind: int, root: Floats, was_flat: Flags, table: Floats, is_flat: Flags
) -> None:
    """Fill a table with the loadings of a step's entries, before its readings are known."""
    moves, noises, flat_noises, is_triangular, is_exact, is_tracked, _ = chain.dynamics
    first = 0 if is_triangular else chain.state.stop
    own = slice(first, first + noises.shape[1])
    carried = slice(own.stop, own.stop + len(root))
    table[own] = noises[kind]
    is_flat[own] = flat_noises[kind]
    is_flat[carried] = was_flat
    is_careful = is_exact or is_flat.any()
    table[carried] = clean_product(root, moves[kind]) if is_careful else root @ moves[kind]
    if is_tracked:
        table[carried, table.shape[1] - len(root) :] = np.eye(len(root))


def triangularise(
    table: Floats, is_flat: Flags, holes: Flags, state: slice, is_exact: bool
) -> None:
    """Mix the errors, in place, until each reading and each entry of the `state` adds just one.

    A flat error swamps the others, so it is the first choice of pivot. A reading that is a hole,
    or is certain, reveals nothing: its error moves to the spare rows that end the table.
    """
    has_flat = bool(is_flat.any())
    for entry in range(state.stop):
        rest = table[entry:, entry:]
        flat = is_flat[entry:]
        is_reading = entry < state.start
        sizes = abs(rest[:, 0])
        if has_flat and (sizes[flat] > LEAST).any():
            sizes[~flat] = 0
        pivot = sizes.argmax()
        if sizes[pivot] > LEAST and not (is_reading and holes[entry]):
            _swap(rest, flat, pivot)
            _reflect(rest, flat, is_exact or has_flat)
        elif is_reading:
            _swap(rest, flat, entry - state.start)


def _swap(table: Floats, is_flat: Flags, row: int | np.intp) -> None:
    """Exchange the first error with another."""
    if row:
        first = table[0].copy()
        table[0] = table[row]
        table[row] = first
        is_flat[0], is_flat[row] = is_flat[row], is_flat[0]


def _reflect(table: Floats, is_flat: Flags, is_careful: bool) -> None:
    """Leave the first error alone to load the first entry, by a Householder reflection.

    If `is_careful`, terms that cancel but for rounding leave an exact zero.
    """
    own = table[0]
    others = table[1:]
    ratios = others[:, 0] / own[0]
    if is_flat[0]:
        ratios[~is_flat[1:]] = 0
    squares = 1 + ratios @ ratios
    norm = math.sqrt(squares)
    mixed = ratios @ others
    shift = own / norm + mixed / (norm + squares)
    if is_careful:
        sizes = abs(own) + abs(ratios) @ abs(others)
        _subtract(others, ratios, shift, sizes / norm)
        mixed = np.where(abs(own + mixed) > ROUNDING * sizes, mixed, -own)
    else:
        others -= ratios[:, None] * shift
    own[:] = (own + mixed) / math.copysign(norm, own[0])
    if is_flat[0]:
        # A flat error is as flat with any of the others added to it.
        _subtract(others, others[:, 0] / own[0], own, abs(own))
    others[:, 0] = 0


def _subtract(table: Floats, ratios: Floats, shift: Floats, sizes: Floats) -> None:
    terms = abs(table) + abs(ratios)[:, None] * sizes
    table -= ratios[:, None] * shift
    table[abs(table) <= ROUNDING * terms] = 0
