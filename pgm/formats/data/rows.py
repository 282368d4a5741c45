"""Rows that are no observations: empty ones, a total, and the header over again."""

import re

import numpy as np
import pandas as pd

from pgm.formats.data.layout import TITLE, Layout
from pgm.formats.source import at_line

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_QUESTION = (
    'This row is empty. Read the file with empty_rows="skip" if it is only spacing, or with '
    'empty_rows="keep" if it is a step at which nothing was observed.'
)


def check_one_header(cells: pd.DataFrame, layout: Layout) -> None:
    """Refuse a row that repeats the header."""
    last = cells.iloc[:, -1]
    if (
        len(layout.names) > 1
        and layout.header
        and last.dtype.kind == "O"
        and last.eq(layout.names[-1]).any()
    ):
        for line, row in layout.rows():
            if tuple(map(str.strip, row[: len(layout.names)])) == layout.names:
                raise at_line(line, "The header comes again, as where files are joined. Delete it.")


def check_no_total(frame: pd.DataFrame, layout: Layout) -> None:
    """Refuse a last row that the first column marks as the sum of the others."""
    last = frame.iat[-1, 0] if len(frame) else None
    numeric = any(dtype.kind in "if" for dtype in frame.dtypes)
    if numeric and _TOTAL.fullmatch(str(last)) and (frame.iloc[:, 0] == last).sum() == 1:
        raise at_line(
            layout.line_of(int(frame.index[-1])),
            f"The last row is marked {last!r}, like a sum and not an observation. Delete it. To "
            f"keep it, pass text={frame.columns[0]!r}.",
        )


def without_spacing(
    frame: pd.DataFrame, layout: Layout, empty_rows: str | None
) -> tuple[pd.DataFrame, str | None]:
    """Return `frame` without its spacing, and the question to ask if it is used as steps in time.

    Outside time a row with nothing observed changes no answer, so dropping it is always right.
    """
    holed = empty_rows != "keep" and all(frame[name].hasnans for name in frame)
    if not holed or not frame.isna().all(axis=1).any():
        return frame, None
    lines = layout.text.content.split(b"\n")
    # The one way to write a missing value that cannot be a blank line.
    kept = b'""' if empty_rows is None else None
    rows = layout.rows()
    empty = np.array([not "".join(row).strip() and lines[at - 1] != kept for at, row in rows])
    within = empty & np.logical_or.accumulate(~empty[::-1])[::-1]
    if empty_rows is None and frame.isna().sum().min() >= 2 * empty.sum() and frame.shape[1] > 1:
        return frame, None  # Where every column has holes, chance leaves some rows with nothing.
    double_spaced = len(empty) > 4 and empty[::2].all() and not within[1::2].any()
    frame = frame[~empty]
    whole = [name for name in frame if frame[name].dtype.kind == "i" and not frame[name].hasnans]
    frame = frame.astype(dict.fromkeys(whole, "int64"))
    if empty_rows == "skip" or double_spaced or not within.any():
        return frame, None
    line = layout.line_of(int(within.argmax()))
    if frame.shape[1] == 1:
        raise at_line(line, f"{_QUESTION} {TITLE}" if within[0] else _QUESTION)
    return frame, f"line {line}: {_QUESTION}"
