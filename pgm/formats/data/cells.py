"""The cells of a table, through pandas' parser.

That parser pads short rows, passes over broken quotes and reads `007` as 7. So the bytes are
surveyed first, and a table that is not a perfect grid is read row by row.
"""

import io
import warnings
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Flags
from pgm.formats.data.layout import FIRST_LINES, TITLE, Layout
from pgm.formats.data.words import Reading, is_label
from pgm.formats.source import at_line

_BLOCK = 2**17
"""The bytes surveyed at a time, which stay in the processor's cache."""
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if _OLD_PANDAS else {}


def read_cells(reading: Reading) -> tuple[pd.DataFrame, dict[int, str], str]:
    """Return the columns by position, the kinds of those that are final, and their decimal mark.

    `Words` defines the answer. pandas may give it directly for a column that starts as plain
    numbers or plain labels, and in which the survey finds nothing odd. Any other is as typed.
    """
    layout = reading.layout
    rows = [_fitted(*row, layout) for row in islice(layout.rows(), FIRST_LINES)]
    first = [set(cells) - reading.missing for cells in zip(*rows, strict=True)]
    kinds, mark = reading.expected(first)
    odd = _survey(layout, find_codes=not set(kinds.values()) <= {"O"})
    if odd is not None:
        kinds = {at: kind for at, kind in kinds.items() if at not in odd}
        holes = {at: list(reading.holes(kind)) for at, kind in kinds.items()}
        types = {at: _text_type(words) for at, words in enumerate(first) if at not in kinds}
        with suppress(ValueError, OverflowError):
            cells = _parsed(layout, types, holes, mark)
            if all(_is_as_typed(cells[at], kinds.get(at), layout) for at in range(len(first))):
                return cells, kinds, mark
            return _parsed(layout, object, {}, mark), {}, mark
    rows = [_fitted(*row, layout) for row in layout.rows()]
    return pd.DataFrame(rows, columns=range(len(layout.names)), dtype=object), {}, mark


def _text_type(words: set[str]) -> object:
    """Return the quickest type in which pandas keeps as text a column that starts with `words`."""
    truths = ["True", "False", "TRUE", "FALSE", "NA", ""]
    return pd.CategoricalDtype(truths) if words.issubset(truths) else object


def _parsed(layout: Layout, types: Any, holes: dict[Any, list[str]], mark: str) -> pd.DataFrame:
    path = layout.path if layout.start <= 1 else None
    body = io.BytesIO(layout.content)
    body.seek(layout.offset)
    # Whatever pandas might warn of, `_is_as_typed` finds.
    with warnings.catch_warnings(action="ignore"):
        cells: pd.DataFrame = pd.read_csv(
            path or body,
            sep=layout.separator,
            skiprows=layout.start if path else 0,
            names=range(len(layout.names)),
            dtype=types,
            na_values=holes,
            keep_default_na=False,
            skip_blank_lines=False,
            decimal=mark,
            compression=None,
            **_EXACT,
        )
    return cells


def _is_as_typed(column: "pd.Series[Any]", kind: str | None, layout: Layout) -> bool:
    """Return whether pandas has found in `column` only cells of the `kind` expected."""
    if kind is None:
        return column.dtype == object or not column.hasnans
    if kind == "O":
        spread = set(column.iloc[:: len(column) // FIRST_LINES + 1].dropna())
        return pd.api.types.infer_dtype(column) == "string" and all(map(is_label, spread))
    values = column.to_numpy()
    if values.dtype.kind not in "if":
        return False
    largest = max(np.fmax.reduce(values), -float(np.fmin.reduce(values)))
    if kind == values.dtype.kind:
        return bool(largest < (10**18 if kind == "i" else np.inf))
    # Holes have turned whole numbers into floats, unless one of them was written as 1.000.
    grouped = b".000" in layout.content or b",000" in layout.content
    return bool(column.hasnans and largest < 2**53 and not grouped and not (values % 1 > 0).any())


def _fitted(line: int, cells: list[str], layout: Layout) -> list[str]:
    """Return a row with one cell for each column."""
    width = len(layout.names)
    if len(cells) != width and "".join(cells[width:] or cells).strip():
        raise at_line(
            line,
            f"This row has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header has "
            f"{width}. Quote any cell that holds {layout.separator!r}, and keep the "
            f"separators of empty cells. {TITLE} Name another separator with separator=.",
        )
    return cells[:width] + [""] * (width - len(cells))


def _survey(layout: Layout, find_codes: bool) -> set[int] | None:
    """Return the columns with an odd cell, or None if the table is no grid.

    A cell is odd if it is padded, starts like 007 or +1, or has a character that may be spelt in
    another way, as any may but Latin letters.
    """
    content, width = layout.content, len(layout.names)
    _, first = next(layout.rows(), (0, []))
    plain = layout.quoted and layout.separator.isascii() and layout.separator != " "
    if not plain or len(first) != width or first == [""]:
        return None
    found: set[int] = set()
    start = layout.offset
    while start < len(content):
        end = content.find(b"\n", start + _BLOCK) + 1 or len(content)
        block = b"\n" + content[start:end]
        codes = np.frombuffer(block, np.uint8)
        breaks = codes == ord("\n")
        ends = edges = breaks | (codes == ord(layout.separator))
        if b'"' in block:
            quotes = codes == ord('"')
            outside = ~np.logical_xor.accumulate(quotes)
            breaks &= outside
            ends &= outside
            edges = ends | quotes
            bare = outside & ~edges
            if not outside[-1] or (quotes[1:] & bare[:-1]).any() or (quotes[:-1] & bare[1:]).any():
                return None
        # pandas refuses a row that is too long, so this leaves no room for one that is too short.
        if np.count_nonzero(ends[1:]) != width * np.count_nonzero(breaks[1:]):
            return None
        if (odd := _odd_bytes(block, ends, edges, find_codes)).any():
            cells = np.flatnonzero(ends[1:]).searchsorted(np.flatnonzero(odd))
            found.update(np.flatnonzero(np.bincount(cells % width)).tolist())
        start = end
    return found


def _odd_bytes(block: bytes, ends: Flags, edges: Flags, find_codes: bool) -> Flags:
    """Flag the bytes, after the first, that are odd. `edges` are the `ends` of cells and quotes."""
    codes = np.frombuffer(block, np.uint8)
    here = codes[1:-1]
    odd = np.zeros(len(here), bool)
    if find_codes:
        odd |= edges[:-2] & (here == ord("0")) & (codes[2:] - ord("0") < 10)
    if find_codes and b"+" in block:
        odd |= edges[:-2] & (here == ord("+"))
    if any(blank in block for blank in b" \t\x1f"):
        odd |= (here <= ord(" ")) & ~ends[1:-1] & (edges[:-2] | edges[2:])
    if not block.isascii():
        odd |= (here == 0xC2) | (here >= 0xCA)
    return odd
