"""Empty rows, each of which is either spacing or a step at which nothing was observed."""

from dataclasses import replace

import numpy as np

from pgm.arrays import Flags
from pgm.formats.data.cells import TITLE, Column
from pgm.formats.data.layout import Layout
from pgm.formats.source import at_line

_QUESTION = (
    'This row is empty. Read the file with empty_rows="skip" if it is only spacing, or with '
    'empty_rows="keep" if it is a step at which nothing was observed.'
)


def without_spacing(
    layout: Layout, columns: dict[str, Column], empty_rows: str | None
) -> tuple[dict[str, Column], str | None]:
    """Return the columns without their spacing, and the question to ask if they are used as steps.

    Outside time a row with nothing observed changes no answer, so dropping it is always right.
    """
    holes = [column.holds({""}) for column in columns.values()]
    empty: Flags = np.logical_and.reduce(holes)
    if empty_rows == "keep" or not empty.any():
        return columns, None
    question = None
    if empty_rows is None:
        # Where every column has holes of its own, chance alone leaves some rows with nothing.
        if min(each.sum() for each in holes) >= 2 * empty.sum():
            return columns, None
        first = next(iter(columns.values()))
        # The one way to write a missing value that cannot be a blank line.
        empty[empty] = [layout.lines[line - 1].strip() != '""' for line in first.lines[empty]]
        within = empty & np.logical_or.accumulate(~empty[::-1])[::-1]
        double_spaced = len(empty) > 4 and empty[::2].all() and not within[1::2].any()
        if within.any() and not double_spaced:
            line = first.lines[within.argmax()]
            if len(columns) == 1:
                raise at_line(line, _QUESTION + f" {TITLE}" * bool(within[0]))
            if not _is_clock(first, ~empty):
                question = f"line {line}: {_QUESTION}"
    kept = {
        name: replace(column, keys=column.keys[~empty], lines=column.lines[~empty])
        for name, column in columns.items()
    }
    return kept, question


def _is_clock(column: Column, rows: Flags) -> bool:
    """Return whether `column` holds rising years, dates or numbers, which no step would lack."""
    texts = [column.texts[key] for key in column.keys[rows].tolist()]
    stamps = [(len(text), text) for text in texts if text[:1].isdigit() and "." not in text]
    return len(stamps) == len(texts) > 3 and stamps == sorted(set(stamps))
