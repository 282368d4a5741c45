"""Ancestral sampling: each variable drawn from its table, after its parents."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Array, Codes, Floats, Ints, is_sparse
from pgm.kernels.elimination.factor_graph import bounds_of
from pgm.kernels.jit import inline, kernel, unsigned
from pgm.kernels.randomness import uniform
from pgm.kernels.threads import spans, spread

_BLOCK = 1024
_DRAWS_PER_JOB = 2_000_000


class Dice(NamedTuple):
    """Tables as alias tables (Walker, 1977), so that a draw takes constant time.

    Row r has the faces `faces[r]` to `faces[r + 1]`. A face gives `states[face, 0]` with its
    `chances[face]`, and otherwise `states[face, 1]`.
    """

    first_rows: Ints
    """Where each table's rows start."""
    faces: Ints
    chances: Floats
    states: Codes


class Recipe(NamedTuple):
    """The order of drawing. Each entry fills a slot from a table, by the states in other slots."""

    slots: Ints
    tables: Ints
    starts: Ints
    parents: Ints
    sizes: Ints
    """Entry i has the slots `parents[starts[i] : starts[i + 1]]`, of these sizes."""

    @classmethod
    def of(cls, entries: Sequence[tuple[int, int, Sequence[tuple[int, int]]]]) -> "Recipe":
        """Return the recipe for entries of (slot, table, [(parent's slot, its size), …])."""
        links = np.array([link for entry in entries for link in entry[2]], np.int64).reshape(-1, 2)
        slots, tables = (np.array([entry[at] for entry in entries], np.int64) for at in (0, 1))
        return cls(slots, tables, bounds_of([len(entry[2]) for entry in entries]), *links.T.copy())


def dice_of(tables: Sequence[Any]) -> Dice:
    """Return the dice for matrices, dense or CSR, whose rows are distributions."""
    lengths: list[Array] = []
    chances, states = [np.zeros(0)], [np.zeros(0, np.int32)]
    for table in tables:
        if is_sparse(table):
            lengths.append(np.diff(table.indptr))
            chances.append(table.data)
            states.append(table.indices)
        else:
            rows, columns = np.nonzero(table)
            lengths.append(np.bincount(rows))
            chances.append(table[rows, columns])
            states.append(columns.astype(np.int32))
    dice = Dice(
        bounds_of(list(map(len, lengths))),
        np.cumsum(np.concatenate([[0], *lengths]), dtype=np.int64),
        np.concatenate(chances),
        np.repeat(np.concatenate(states).astype(np.int32)[:, None], 2, axis=1),
    )
    _pair_faces(3 * len(dice.chances))(dice)
    return dice


@kernel
def _pair_faces(dice: Dice) -> None:
    """Fill each face that is short of an equal share from one that has more (Vose, 1991)."""
    chances, light = dice.chances, np.empty(len(dice.chances), np.int64)
    for row in range(len(dice.faces) - 1):
        first, end, count = dice.faces[row], dice.faces[row + 1], 0
        for face in range(first, end):
            chances[face] *= end - first
            if chances[face] < 1:
                light[count] = face
                count += 1
        for face in range(first, end):
            while count and chances[face] >= 1:
                short = light[count - 1]
                dice.states[short, 1] = dice.states[face, 0]
                chances[face] -= 1 - chances[short]
                if chances[face] < 1:
                    light[count - 1] = face
                else:
                    count -= 1


def draw(dice: Dice, recipe: Recipe, states: Codes, seed: int, steps: range = range(1)) -> None:
    """Fill in `states`, shape (slots, draws). For a sequence, `steps` are added to every slot."""
    size = max(_DRAWS_PER_JOB // (len(recipe.slots) + 1) // _BLOCK, 1) * _BLOCK
    pieces = spans(states.shape[1], size)
    length = max(10 * _DRAWS_PER_JOB // (len(recipe.slots) * states.shape[1] + 1), 1)
    for span in spans(len(steps), length):

        def job(piece: slice, part: range = steps[span]) -> None:
            work = 8 * len(part) * len(recipe.slots) * (piece.stop - piece.start)
            shifts = part.start, part.stop, part.step
            _draw(work)(dice, recipe, states, seed, shifts, piece.start, piece.stop)

        spread(job, pieces)


@kernel
def _draw(
    dice: Dice,
    recipe: Recipe,
    states: Codes,
    seed: int,
    shifts: tuple[int, int, int],
    start: int,
    stop: int,
) -> None:
    rows = np.empty(_BLOCK, np.int64)
    for first in range(start, stop, _BLOCK):
        block = rows[: min(_BLOCK, stop - first)]
        for shift in range(shifts[0], shifts[1], shifts[2]):
            for entry in range(len(recipe.slots)):
                _draw_entry(dice, recipe, states, seed, entry, shift, first, block)


@inline
def _draw_entry(
    dice: Dice,
    recipe: Recipe,
    states: Codes,
    seed: int,
    entry: int,
    shift: int,
    first: int,
    rows: Ints,
) -> None:
    for at in range(len(rows)):
        rows[at] = 0
    for link in range(recipe.starts[entry], recipe.starts[entry + 1]):
        parent, size = states[recipe.parents[link] + shift, first:], recipe.sizes[link]
        for at in range(len(rows)):
            rows[at] = rows[at] * size + parent[at]
    slot, faces = recipe.slots[entry] + shift, dice.faces[dice.first_rows[recipe.tables[entry]] :]
    drawn = states[slot, first:]
    for at in range(len(rows)):
        lowest = faces[unsigned(rows[at])]
        throw = uniform(seed, slot, first + at) * (faces[unsigned(rows[at] + 1)] - lowest)
        face = unsigned(lowest + int(throw))
        drawn[at] = dice.states[face, unsigned(throw - int(throw) >= dice.chances[face])]
