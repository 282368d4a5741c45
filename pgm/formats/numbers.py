"""Numbers as text, in both directions."""

import re
from collections.abc import Sequence

import numpy as np

from pgm.arrays import Floats
from pgm.errors import FormatError
from pgm.formats.source import excerpt

_SHORT = 2000
"""The characters below which NumPy's text reader takes longer to start than it saves."""
_LONG = 10_000_000
"""The characters above which a Python string for every word would take too much memory."""


def read_rows(texts: Sequence[str]) -> Floats:
    """Return a row for each text, or raise `ValueError` unless all are numbers, equally many."""
    if len(texts) * len(texts[0]) < _SHORT or texts[0].isspace():
        return np.array([text.split() for text in texts], dtype=np.float64)
    return np.loadtxt([text.replace("\n", " ") for text in texts], comments=None, ndmin=2)


def read_numbers(text: str, owner: object) -> Floats:
    """Return the numbers, separated by white space, in the table of `owner`."""
    try:
        numbers = _read_repeating(text) if _SHORT < len(text) < _LONG else None
        numbers = read_rows([text])[0] if numbers is None else numbers
    except ValueError:
        word = next((each[0] for each in re.finditer(r"\S+", text) if not _is_number(each[0])), "")
        advice = " Write decimals with a point, and spaces between numbers." * ("," in word)
        raise FormatError(
            f"The table of {owner} has {excerpt(word or text)}, which is not a number.{advice}"
        ) from None
    return numbers


def _read_repeating(text: str) -> Floats | None:
    """Convert each distinct word once, if the start of `text` shows that they repeat."""
    sample = text[:_SHORT].split()
    if 3 * len(set(sample)) > len(sample):
        return None
    words = text.split()
    values = {word: float(word) for word in set(words)}
    return np.fromiter(map(values.__getitem__, words), np.float64, len(words))


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def shaped(numbers: Floats, rows: int, width: int, owner: object) -> Floats:
    """Return `numbers` as a matrix, if there are as many as the table of `owner` needs."""
    if len(numbers) != rows * width:
        raise FormatError(
            f"The table of {owner} has {len(numbers):,} numbers, but needs {rows * width:,}"
            + (f": {rows:,} rows of {width:,}." if rows > 1 and width > 1 else ".")
        )
    return numbers.reshape(rows, width)


def spell_rows(values: Floats, separator: str = " ") -> list[str]:
    """Return the text of each row, with the fewest digits that read back to the same numbers."""
    return [separator.join(map(repr, row.tolist())) for row in values]
