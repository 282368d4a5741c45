"""The cells of a table, through pandas' parser.

That parser pads short rows, passes over broken quotes and reads `007` as 7. So the bytes are
surveyed beside it, and a table that is not a perfect grid is read row by row.
"""

import warnings
from collections.abc import Callable
from itertools import islice
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from pgm.formats.data.layout import FIRST_LINES, TITLE, Layout
from pgm.formats.data.survey import Survey, survey
from pgm.formats.data.words import Column, Reading, by_column, is_label
from pgm.formats.source import at_line
from pgm.kernels.threads import spread

_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if _OLD_PANDAS else {}
_TRUTHS = ["True", "False", "TRUE", "FALSE", "NA", ""]


def read_cells(reading: Reading) -> tuple[pd.DataFrame, dict[int, str], str]:
    """Return the columns by position, the kinds of those that are final, and their decimal mark.

    `Words` defines the answer. pandas may give it directly for a column that starts as plain
    numbers or plain labels, and in which the survey finds nothing odd. Any other is as typed.
    """
    layout = reading.layout
    rows = [_fitted(*row, layout) for row in islice(layout.rows(), FIRST_LINES)]
    first = [set(cells) - reading.missing for cells in zip(*rows, strict=True)]
    kinds, mark = reading.expected(first)
    truths = {at for at, words in enumerate(first) if words.issubset(_TRUTHS)}
    jobs: list[Callable[[], Any]] = [
        lambda: survey(layout, find_codes=not set(kinds.values()) <= {"O"}),
        lambda: _parsed(reading, kinds, truths, mark),
    ]
    # Whatever pandas might warn of, `_is_as_typed` finds.
    with warnings.catch_warnings(action="ignore"):
        found, cells = spread(call, jobs, brief=True) if layout.text.path else map(call, jobs)
        if found and cells is not None and (doubtful := _doubtful(cells, kinds, found)):
            kinds = {at: kind for at, kind in kinds.items() if at not in doubtful}
            cells = _parsed(reading, kinds, truths - doubtful, mark)
    if found and cells is not None:
        return cells, kinds, mark
    if layout.text.path:
        layout.text.path = None
        return read_cells(reading)
    rows = [_fitted(*row, layout) for row in layout.rows()]
    return pd.DataFrame(rows, columns=range(len(layout.names)), dtype=object), {}, mark


def _parsed(
    reading: Reading, kinds: dict[int, str], truths: set[int], mark: str
) -> pd.DataFrame | None:
    """Return the columns that have `kinds` as pandas infers them, and the others as text."""
    layout = reading.layout
    places = range(len(layout.names))
    types: dict[Any, Any] = {
        at: pd.CategoricalDtype(_TRUTHS) if at in truths else object
        for at in places
        if at not in kinds
    }
    holes: dict[Any, list[str]] = {at: list(reading.holes(kind)) for at, kind in kinds.items()}
    # pandas would miscount the lines of a title that has quotes.
    path = layout.text.path if layout.start <= 1 else None
    try:
        with layout.text.open(layout.start) as body:
            cells: pd.DataFrame = pd.read_csv(
                path or body,
                sep=layout.separator,
                skiprows=layout.start if path else 0,
                names=places,
                dtype=types or None,
                na_values=holes,
                keep_default_na=False,
                skip_blank_lines=False,
                decimal=mark,
                compression=None,
                **_EXACT,
            )
    except (ValueError, OverflowError):
        return None
    return cells


def _doubtful(cells: pd.DataFrame, kinds: dict[int, str], found: Survey) -> set[int]:
    """Return the columns that must be parsed again, as text."""
    passed = by_column(lambda at: _is_as_typed(cells[at], kinds.get(at), found), cells)
    return {at for at, is_right in enumerate(passed) if not is_right} | (found.odd & set(kinds))


def _is_as_typed(column: Column, kind: str | None, found: Survey) -> bool:
    """Return whether pandas has found in `column` only cells of the `kind` expected."""
    if kind is None:
        return column.dtype == object or not column.hasnans
    if kind == "O":
        step = len(column) // FIRST_LINES + 1
        some = set(column.array[::step].tolist())
        if pd.api.types.infer_dtype(column) != "string" or (found.quotes and column.eq("NA").any()):
            return False
        return all(is_label(word) for word in some if isinstance(word, str))
    values = column.to_numpy()
    if values.dtype.kind not in "if":
        return False
    largest = max(np.fmax.reduce(values), -float(np.fmin.reduce(values)))
    if kind == values.dtype.kind:
        return bool(largest < (10**18 if kind == "i" else np.inf))
    # Holes have turned whole numbers into floats, unless one of them was written as 1.000.
    is_whole = column.hasnans and largest < 2**53 and not (values > np.floor(values)).any()
    return bool(is_whole and not found.groups_digits)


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
