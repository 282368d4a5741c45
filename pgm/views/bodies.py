"""What goes inside a node of a picture: its table, or a distribution as bars."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from pgm.arrays import Floats, is_sparse
from pgm.drawing.options import Options
from pgm.drawing.scene import Bar, Bars, Table
from pgm.drawing.text import count, joined, number, percent


def bars(states: Sequence[Any], shares: Floats, options: Options) -> Bars:
    """Return a bar for each state, or for the likeliest if there are many, in declared order."""
    ranked = np.argsort(-shares, kind="stable")
    room = _how_many(len(shares), options.max_states)
    if room < len(shares):
        room = min(room, int(np.count_nonzero(shares)))
    kept, rest = np.split(ranked, [room])
    omitted = f"… {count(len(rest), 'more state')}: {percent(shares[rest].sum())}"
    shown = [Bar(str(states[at]), float(shares[at])) for at in sorted(kept.tolist())]
    return Bars(shown, omitted if len(rest) else "")


def table(
    keys: Sequence[Any],
    levels: Sequence[Sequence[Any]],
    columns: Sequence[Any],
    values: Any,
    options: Options,
) -> Table:
    """Return the top left of a matrix that has a row for each combination of `levels`."""
    shape = list(map(len, levels))
    height = _how_many(prod(shape), options.max_rows)
    width = _how_many(len(columns), options.max_states)
    corner = values[:height, :width]
    rows = [
        [
            *(str(level[at]) for level, at in zip(levels, _case(row, shape), strict=True)),
            *map(cell, entries),
        ]
        for row, entries in enumerate(corner.toarray() if is_sparse(corner) else corner)
    ]
    left_out = {"more row": prod(shape) - height, "more column": len(columns) - width}
    omitted = ", ".join(count(many, noun) for noun, many in left_out.items() if many)
    header = list(map(str, [*keys, *columns[:width]]))
    return Table(header, rows, len(keys), omitted and f"… {omitted}")


def node_table(node: Any, options: Options) -> Table | None:
    """Return the probabilities, or other parameters, of a node, by its parents' states."""
    if not node.tables:
        return None
    first, *others = node.tables.values()
    states = getattr(node, "components", None) if node.domain is None else node.domain
    if not others and states is not None:
        return table(node.parents, first.levels, states.labels, first.values, options)
    height = _how_many(len(first.values), options.max_rows)
    cells = np.empty((height, len(node.tables)), dtype=object)
    for column, each in enumerate(node.tables.values()):
        for row in range(height):
            cells[row, column] = each.values[row]
    return table(node.parents, first.levels, list(node.tables), cells, options)


def _how_many(total: int, most: int | None) -> int:
    return total if most is None else min(total, most)


def _case(row: int, shape: Sequence[int]) -> list[int]:
    return [row // prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]


def cell(entry: Any) -> str:
    """Return a word, a number, or the start of a vector or matrix, as text."""
    if isinstance(entry, str):
        return entry
    if np.ndim(entry):
        return f"({joined(map(cell, entry), most=3)})"
    return number(float(entry))
