"""What goes inside a node of a picture: its table, or a distribution as bars."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np

from pgm.arrays import Floats
from pgm.drawing.options import Options
from pgm.drawing.scene import Bar, Bars, Table
from pgm.drawing.text import count, joined, number, percent


def bars(states: Sequence[Any], shares: Floats, options: Options) -> Bars:
    """Return a bar for each state, or for the likeliest if there are many, in declared order."""
    ranked = np.argsort(-shares, kind="stable")
    room = len(shares)
    if options.max_states is not None and options.max_states < room:
        room = min(options.max_states, int(np.count_nonzero(shares)))
    kept, rest = np.split(ranked, [room])
    omitted = f"… {count(len(rest), 'more state')}: {percent(shares[rest].sum(), options.digits)}"
    shown = [bar(states[at], shares[at], options) for at in sorted(kept.tolist())]
    longest = heapq.nlargest(options.max_states or len(shares), map(str, states), key=len)
    widest = max(percent(share, options.digits) for share in (1, 1 - 1e-13))
    most = f"… {count(len(shares), 'more state')}: {widest}" if len(longest) < len(shares) else ""
    fullest = Bars([Bar(label, 1, widest) for label in longest], most)
    return Bars(shown, omitted if len(rest) else "", fullest)


def bar(state: Any, share: float, options: Options) -> Bar:
    """Return a bar with its percentage."""
    return Bar(str(state), float(share), percent(share, options.digits), state)


def table(
    keys: Sequence[Any],
    levels: Sequence[Sequence[Any]],
    columns: Sequence[Any],
    values: Iterable[Sequence[Any]],
    options: Options,
) -> Table:
    """Return the top left of the `values`, which have a row for each combination of `levels`."""
    shown = columns[: options.max_states]
    cases = islice(product(*levels), options.max_rows)
    rows = [
        [*map(str, case), *(cell(entry, options.digits) for entry in entries[: len(shown)])]
        for case, entries in zip(cases, values, strict=False)
    ]
    height = prod(map(len, levels))
    left_out = {"more row": height - len(rows), "more column": len(columns) - len(shown)}
    omitted = ", ".join(count(many, noun) for noun, many in left_out.items() if many)
    return Table(list(map(str, [*keys, *shown])), rows, len(keys), omitted and f"… {omitted}")


def cell(entry: Any, digits: int | None = None) -> str:
    """Return a word, a number, or the start of a vector or matrix, as text."""
    if isinstance(entry, str):
        return entry
    if np.ndim(entry):
        return f"({joined((cell(each, digits) for each in entry), most=3)})"
    return number(float(entry), digits=digits)
