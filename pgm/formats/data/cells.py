"""The rows of a table, gathered into columns of text."""

import io
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, repeat
from typing import TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd

from pgm.arrays import Array, Flags
from pgm.errors import FormatError
from pgm.formats.data.layout import Layout
from pgm.formats.source import at_line

_Cells: TypeAlias = tuple[Sequence[tuple[Array, Iterable[str]]], Array]
"""For each column, its rows' keys and its distinct cells; then the line of each row."""

_CHUNK = 500
TITLE = "If there is a title above the header, say how many lines it takes with skip=."


@dataclass(frozen=True)
class Column:
    """Row i holds `texts[keys[i]]`, and is at line `lines[i]`."""

    name: str
    texts: list[str]
    keys: Array
    lines: Array

    def holds(self, wanted: set[str]) -> Flags:
        """Return which rows hold one of the texts `wanted`."""
        return np.fromiter(map(wanted.__contains__, self.texts), bool, len(self.texts))[self.keys]

    def fault(self, text: str, cause: str) -> FormatError:
        """Return the error for the first cell that holds `text`."""
        line = self.lines[self.holds({text}).argmax()]
        return at_line(line, f"The column {self.name!r} has {text!r}{cause}")


def read_cells(layout: Layout) -> dict[str, Column]:
    """Return the columns by name. A first column with no name, such as pandas writes, is ""."""
    numbered, lines = _read_plain(layout) or _read_by_row(layout)
    columns = {}
    for at, (name, (keys, cells)) in enumerate(zip(layout.names, numbered, strict=True)):
        texts = _unified(list(map(str.strip, cells)))
        if name or (at == 0 and any(texts)):
            columns[name] = Column(name, texts, keys, lines)
        elif any(texts):
            raise FormatError(f"Column {at + 1} has values, but no name in the header. {TITLE}")
    return columns


def _read_plain(layout: Layout) -> _Cells | None:
    """Read with pandas a table that has no quotes and no line to skip or explain, or give None."""
    lines, separator, width = layout.lines[layout.start :], layout.separator, len(layout.names)
    if len(lines) < _CHUNK or separator == " " or not separator.isascii():
        return None
    body = "".join(lines)
    if (
        '"' in body
        or body.startswith("\ufeff")
        or set(map(str.count, lines, repeat(separator))) != {width - 1}
        or (layout.header and layout.lines[layout.start - 1] in lines)
    ):
        return None
    table = pd.read_csv(
        io.BytesIO(body.encode()),
        sep=separator,
        names=range(width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
    )
    numbered = [pd.factorize(table[at].to_numpy()) for at in range(width)]
    return numbered, layout.start + 1 + np.arange(len(lines))


def _read_by_row(layout: Layout) -> _Cells:
    known = [defaultdict[str, int](count().__next__) for _ in layout.names]
    keys, lines = [array("i") for _ in layout.names], array("i")
    rows = _rows(layout, lines)
    while chunk := list(islice(rows, _CHUNK)):
        for places, column, cells in zip(known, keys, zip(*chunk, strict=True), strict=True):
            column.extend(map(places.__getitem__, cells))
    return list(zip(map(np.asarray, keys), known, strict=True)), np.asarray(lines)


def _unified(texts: list[str]) -> list[str]:
    """Give texts that no reader could tell apart, such as the two forms of é, one spelling."""
    if all(map(str.isascii, texts)):
        return texts
    first: dict[str, str] = {}
    return [first.setdefault(normalize("NFC", t).replace("\u00a0", " "), t) for t in texts]


def _rows(layout: Layout, lines: "array[int]") -> Iterator[list[str]]:
    """Yield each row with one cell for each column, and add its line to `lines`."""
    width = len(layout.names)
    header = layout.header[:width] if layout.header and width > 1 else None
    for line, cells in layout.rows():
        if len(cells) != width:
            if "".join(cells[width:] if len(cells) > width else cells).strip():
                raise at_line(
                    line,
                    f"This row has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header has "
                    f"{width}. Quote any cell that holds {layout.separator!r}, and keep the "
                    f"separators of empty cells. {TITLE} Name another separator with separator=.",
                )
            if len(cells) < width > 1:
                continue
            cells = cells[:width] or [""]
        if cells == header:
            raise at_line(line, "The header comes again, as where files are joined. Delete it.")
        lines.append(line)
        yield cells
