"""Where a file's table starts, what separates its cells, and what its columns are called.

The first lines propose a layout. Every later row must fit it, or the file is refused.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, TypeAlias

from pgm.errors import FormatError, listing
from pgm.formats.data.text import Text
from pgm.formats.limits import DATA_BYTES
from pgm.formats.source import at_line

Row: TypeAlias = tuple[int, list[str]]
"""The number of a row's last line, and its cells."""

FIRST_LINES = 200
TITLE = "If there is a title above the header, say how many lines it takes with skip=."
_SEPARATORS = "\t;,|"
"""In order of preference: a comma is the likelier to be a decimal mark, or part of a label."""
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+")
_DECLARED = re.compile(r'"?sep=(.)"?\s*')
_STRAY_QUOTE = re.compile(rb'(?:^|\t)"(?!(?:[^"\t\n]|"")*+" *+(?:\t|$))', re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    """A file's `text`, and how to read the lines from `start` on."""

    text: Text
    separator: str
    start: int
    quoted: bool
    """Whether a quotation mark encloses a cell, or is only text."""
    names: tuple[str, ...] = ()
    """The name of each column; "" where it has none."""
    header: str = ""
    """The line that gave the names."""

    def rows(self) -> Iterator[Row]:
        """Yield each row that is not a blank line, and in a single column those too."""
        lines: Iterable[str] = map(bytes.decode, islice(self.text.lines(), self.start, None))
        if self.quoted and self.separator != " ":
            padded = re.compile(rf'((?:^|{re.escape(self.separator)}) *+"(?:[^"]|"")*+") *+')
            lines = (padded.sub(r"\1", line) if '" ' in line else line for line in lines)
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(
            lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True, strict=True
        )
        line = self.start
        try:
            for cells in reader:
                line = self.start + reader.line_num
                if len(cells) > 1 or _filled(cells) or len(self.names) == 1:
                    yield line, cells or [""]
        except csv.Error as error:
            raise at_line(
                line + 1,
                f"A quoted cell is not closed where it should be ({error}). Inside quotes, write "
                'a quotation mark twice, as in "say ""hi""".',
            ) from None

    def line_of(self, row: int) -> int:
        """Return the line at which a row of the table ends."""
        return next(islice(self.rows(), row, None))[0]


def find_layout(
    text: Text, separator: str | None, skip: int | None, names: list[str] | None
) -> Layout:
    """Return the layout of `text`, working out whatever is None."""
    start = min(skip or 0, DATA_BYTES)
    lines = [line.decode() for line in islice(text.lines(), start + FIRST_LINES)]
    if start < len(lines) and (declared := _DECLARED.fullmatch(lines[start])):
        separator = separator or declared[1]
        start += 1
    separator = separator or _separator(lines[start:])
    quoted = separator != "\t" or _has_quoting(text, start)
    layout = Layout(text, separator, start, quoted)
    if names is not None:
        return replace(layout, names=_distinct(names, "columns="))
    rows = [row for row in islice(layout.rows(), FIRST_LINES) if _filled(row[1])]
    if not rows:
        raise FormatError("The file is empty.")
    lines = [line.decode() for line in islice(text.lines(), rows[-1][0])]
    line, cells = rows[0] if skip is not None else _below_title(rows, lines)
    names = [cell.strip() for cell in cells]
    _check_header(line, names, [cells for at, cells in rows if at > line], line != rows[0][0])
    return replace(
        layout, start=line, names=_distinct(names, f"Line {line}"), header=lines[line - 1]
    )


def _filled(cells: list[str]) -> int:
    return len(list(filter(str.strip, cells)))


def _separator(lines: list[str]) -> str:
    """Return the separator that cuts the most lines into one and the same number of cells."""

    def agreeing(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
                widths[len(cells)] += bool(_filled(cells))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return count if width > 1 else 0

    first, *others = [line.strip() for line in lines if line.strip()] or [""]
    if set(first).isdisjoint(_SEPARATORS) and all(map(_NUMBER.fullmatch, others)):
        return ";"  # One column, in which any commas are decimal marks.
    best = max(_SEPARATORS, key=agreeing)
    return best if agreeing(best) else ","


def _has_quoting(text: Text, start: int) -> bool:
    """Return False for a TSV file with a stray quote, and no quotes that could be hiding a tab."""
    if not text.holds(b'"') or not _STRAY_QUOTE.search(text.content):
        return True
    return (
        len({line.count(b"\t") for line in islice(text.lines(), start, None) if line.strip()}) > 1
    )


def _below_title(rows: list[Row], lines: list[str]) -> Row:
    """Return the header, given the rows that are not empty.

    Above it may be lines of one cell; or lines narrower than the table, if a gap sets them off or
    their commas are those of prose.
    """
    counts = [_filled(cells) for _, cells in rows]
    place = counts.index(max(counts))
    line, above = rows[place][0], rows[:place]
    if above and all(cells[0].strip() for _, cells in above):
        prose = all(_filled(cells) == 1 or ", " in lines[at - 1] for at, cells in above)
        if (prose and ", " not in lines[line - 1]) or line > above[-1][0] + 1:
            return rows[place]
    if not above and len(rows) > 2 and _has_wide_title(rows, lines):
        return rows[1]
    return next((row for row in rows if _filled(row[1][1:])), rows[0])


def _has_wide_title(rows: list[Row], lines: list[str]) -> bool:
    """Return whether the first row is a title, although it has as many cells as the table."""
    (first, title), (second, names), (third, _) = rows[:3]
    below = [cells for _, cells in rows[2:]]
    if _looks_like_data(names, below):
        return False
    set_off = second > first + 1 and third == second + 1
    if len(title) == 1:
        numbers = all(_NUMBER.fullmatch(cells[0].strip()) for cells in below)
        return set_off and (numbers or " " in title[0].strip())
    if ", " not in lines[first - 1] or any(", " in lines[at - 1] for at, _ in rows[1:]):
        return False
    if not set_off and len(set(map(tuple, below))) < len(below):
        raise at_line(first, "This may be a title or the header. Pass skip=1 or skip=0.")
    return set_off


def _looks_like_data(row: list[str], below: list[list[str]]) -> bool:
    """Return whether a cell of `row` is a number, or comes again in its column."""
    cells = [cell.strip() for cell in row]
    return any(map(_NUMBER.fullmatch, cells)) or any(
        cell and cell == other.strip()
        for others in below
        for cell, other in zip(cells, others, strict=False)
    )


def _check_header(line: int, names: list[str], below: list[list[str]], guessed: bool) -> None:
    """Refuse a header that is more likely to be the first observation."""
    named = [name for name in names if name]
    if guessed and _looks_like_data(names, below):
        raise at_line(
            line,
            f"The lines above are shorter, like a title, yet {listing(named)} looks like data. "
            "Say how many lines come before the header with skip=. If the file is one column "
            'with decimal commas, pass separator=";".',
        )
    if all(map(_NUMBER.fullmatch, named)) and set(named) != set(map(str, range(len(named)))):
        raise at_line(
            line,
            f"The first row, {listing(named)}, looks like data and not a header. Name the columns "
            "with columns=[…], adding skip=1 if it is a header after all.",
        )


def _distinct(names: list[str], source: str) -> tuple[str, ...]:
    """Return `names`, which must differ, without the blanks that trailing separators leave."""
    for name, count in Counter(names).most_common():
        if name and count > 1:
            raise FormatError(
                f"{source} names the column {name!r} more than once. Rename one; or if the file "
                "has no header, name the columns with columns=[…]."
            )
    if not any(names):
        raise FormatError(f"{source} names no column.")
    return tuple(names[: max(at for at, name in enumerate(names, 1) if name)])
