"""A chain's transition matrix, and the product that carries beliefs one step on."""

import math
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Codes, Floats, Ints, dense, is_sparse, log_of
from pgm.kernels.jit import inline, unsigned
from pgm.kernels.semiring import LOG, MAX, SUM, plus, times, zero
from pgm.kernels.sequences.form import TINY, Form, form_of, width_of
from pgm.kernels.vectors import Vector, exp, full, greater, load, store

ABREAST = 4
"""This many sequences share each reading of a large matrix."""
_SMALLEST_MOVE = 1e-100
"""If every move is this likely, each state is soon refilled, and losing a tiny one is harmless."""


class Moves(NamedTuple):
    """A transition matrix, ready for one semiring and direction."""

    panels: Floats
    """The matrix cut into strips one vector wide, or nothing if sparse. Linear unless `MAX`."""
    depth: int
    """The rows in each strip."""
    starts: Ints
    sources: Codes
    """If the moves are listed, state j is reached from `sources[starts[j] : starts[j + 1]]`."""
    chances: Floats
    weights: Floats
    """Their probabilities, and the same in the semiring's numbers."""
    fragile: bool
    """Whether some move is impossible, or so unlikely that a state may die out."""


class Transition:
    """A dense or sparse transition matrix, which keeps the `moves` that are made from it."""

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.size = matrix, matrix.shape[0]
        count = int(matrix.nnz if is_sparse(matrix) else np.count_nonzero(matrix))
        self.is_sparse = self.size > 16 and 10 * count < self.size**2
        """Whether going through the list of moves is quicker than a matrix product."""
        self.step_work = (count if self.is_sparse else self.size**2) + 6 * self.size + 20
        """The loop steps in one step of time."""
        self.fragile = self.is_sparse or bool(matrix.min() < _SMALLEST_MOVE)
        self.moves = cache(self._moves)

    @cached_property
    def _entries(self) -> tuple[Ints, Ints, Floats]:
        """The origin, destination and probability of each possible move, by origin."""
        matrix = self.matrix
        if is_sparse(matrix):
            origins = np.repeat(np.arange(self.size), np.diff(matrix.indptr))
            return origins, matrix.indices.astype(np.int64), matrix.data
        origins, destinations = np.nonzero(matrix)
        return origins, destinations, matrix[origins, destinations]

    @cached_property
    def is_faint(self) -> bool:
        """Whether a move is so unlikely that one step of it could underflow."""
        return self.fragile and bool(self._entries[2].min() < _SMALLEST_MOVE)

    def _moves(self, ring: int, backward: bool = False, listed: bool = False) -> Moves:
        form = form_of(ring, self.size)
        depth = form.width if form.few else self.size + -self.size % 4
        panels = np.zeros(0) if self.is_sparse else self._panels(form, depth, backward)
        origins = destinations = np.zeros(0, np.int64)
        chances = np.zeros(0)
        if listed or ring == LOG or self.is_sparse:
            origins, destinations, chances = self._entries
            if backward:
                origins, destinations = destinations, origins
        order = np.argsort(destinations, kind="stable")
        starts = np.searchsorted(destinations[order], np.arange(form.width + 1))
        sources, chances = origins[order].astype(np.int32), chances[order]
        weights = log_of(chances) if ring & LOG else chances
        return Moves(panels, depth, starts, sources, chances, weights, self.fragile)

    def _panels(self, form: Form, depth: int, backward: bool) -> Floats:
        matrix = np.zeros((depth, form.width))
        matrix[: self.size, : self.size] = dense(self.matrix.T if backward else self.matrix)
        strips = matrix.reshape(depth, -1, len(form.lanes)).swapaxes(0, 1)
        # A vector that straddles two cache lines takes twice as long to read.
        room = np.empty(matrix.size + 8)
        panels = room[-room.ctypes.data % 64 // 8 :][: matrix.size]
        panels.reshape(strips.shape)[:] = log_of(strips) if len(form.semiring) & MAX else strips
        return panels


@inline
def term(form: Form, numbers: Floats, at: int, vector: Vector) -> Vector:
    """Return `numbers[at]` times `vector`, in the numbers that panels hold."""
    number = numbers[unsigned(at)]
    return number + vector if len(form.semiring) & MAX else number * vector


@inline
def _join(form: Form, a: Vector, b: Vector) -> Vector:
    return greater(a, b) if len(form.semiring) & MAX else a + b


@inline
def _one_product(form: Form, beliefs: Floats, at: int, moves: Moves, column: int) -> Vector:
    """Return the row from `at` times one panel, in four sums that need not wait for each other."""
    lanes, panels, step = form.lanes, moves.panels, len(form.lanes)
    depth = step if len(form.few) else moves.depth
    cell = column * depth
    a = term(form, beliefs, at, load(lanes, panels, cell))
    b = term(form, beliefs, at + 1, load(lanes, panels, cell + step))
    if depth == 2:
        return _join(form, a, b)
    c = term(form, beliefs, at + 2, load(lanes, panels, cell + 2 * step))
    d = term(form, beliefs, at + 3, load(lanes, panels, cell + 3 * step))
    for _ in range(1, depth // 4):
        at, cell = at + 4, cell + 4 * step
        a = _join(form, a, term(form, beliefs, at, load(lanes, panels, cell)))
        b = _join(form, b, term(form, beliefs, at + 1, load(lanes, panels, cell + step)))
        c = _join(form, c, term(form, beliefs, at + 2, load(lanes, panels, cell + 2 * step)))
        d = _join(form, d, term(form, beliefs, at + 3, load(lanes, panels, cell + 3 * step)))
    return _join(form, _join(form, a, b), _join(form, c, d))


@inline
def four_products(
    form: Form, rows: Floats, starts: Any, stride: int, panels: Floats, cell: int, depth: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Return four rows times the panel at `cell`. Each has `depth` numbers, `stride` apart."""
    a = b = c = d = full(form.lanes, -math.inf if len(form.semiring) & MAX else 0.0)
    for i in range(depth):
        vector = load(form.lanes, panels, cell + i * len(form.lanes))
        a = _join(form, a, term(form, rows, starts[0] + i * stride, vector))
        b = _join(form, b, term(form, rows, starts[1] + i * stride, vector))
        c = _join(form, c, term(form, rows, starts[2] + i * stride, vector))
        d = _join(form, d, term(form, rows, starts[3] + i * stride, vector))
    return a, b, c, d


@inline
def _gather(ring: int, moves: Moves, beliefs: Floats, at: int, state: int) -> float:
    total, weights = zero(ring), moves.weights if ring & LOG else moves.chances
    move, end = moves.starts[unsigned(state)], moves.starts[unsigned(state + 1)]
    while move < end:
        source = unsigned(at + moves.sources[unsigned(move)])
        total = plus(ring, total, times(ring, beliefs[source], weights[unsigned(move)]))
        move += 1
    return total


@inline
def move_one(
    form: Form, moves: Moves, beliefs: Floats, at: int, spare: Floats, ahead: Floats
) -> None:
    """Set the row of `ahead` from `at` to that of `beliefs`, one step on."""
    ring, width = len(form.semiring), width_of(form)
    # In logarithms too, the linear product is exact for all but the faintest states, and quicker.
    for j in range(0, width if ring == LOG else 0, len(form.lanes)):
        store(exp(load(form.lanes, beliefs, at + j)), spare, at + j)
    factors = spare if ring == LOG else beliefs
    if len(form.few) or len(moves.panels):
        for j in range(0, width, len(form.lanes)):
            store(_one_product(form, factors, at, moves, j), ahead, at + j)
    else:
        for j in range(width):
            ahead[unsigned(at + j)] = _gather(SUM if ring == LOG else ring, moves, factors, at, j)
    for j in range(width if ring == LOG else 0):
        found = ahead[at + j]
        ahead[at + j] = math.log(found) if found > TINY else _gather(LOG, moves, beliefs, at, j)


@inline
def move_abreast(form: Form, moves: Moves, beliefs: Floats, ahead: Floats) -> None:
    """Like `move_one`, for `ABREAST` rows and a dense matrix, unless summing logarithms."""
    width, depth = form.width, moves.depth
    starts = 0, width, 2 * width, 3 * width
    for j in range(0, width, len(form.lanes)):
        a, b, c, d = four_products(form, beliefs, starts, 1, moves.panels, j * depth, depth)
        store(a, ahead, j)
        store(b, ahead, starts[1] + j)
        store(c, ahead, starts[2] + j)
        store(d, ahead, starts[3] + j)
