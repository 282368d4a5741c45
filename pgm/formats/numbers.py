"""Numbers as text, in both directions."""

import re
from functools import cache
from itertools import pairwise

import numpy as np

from pgm.arrays import Floats
from pgm.errors import FormatError
from pgm.formats.source import excerpt

_SHORT = 2000
"""The characters below which NumPy's text reader takes longer to start than it saves."""
_LONG = 10_000_000
"""The characters above which a Python string for every word would take too much memory."""


def read_numbers(text: str, owner: object) -> Floats:
    """Return the numbers, separated by white space, in the table of `owner`."""
    try:
        return _converted(text)
    except ValueError:
        word = next((each[0] for each in re.finditer(r"\S+", text) if not _is_number(each[0])), "")
        advice = " Write decimals with a point, and spaces between numbers." * ("," in word)
        raise FormatError(
            f"The table of {owner} has {excerpt(word or text)}, which is not a number.{advice}"
        ) from None


def _converted(text: str) -> Floats:
    if len(text) < _SHORT or text.isspace():
        return np.array(text.split(), dtype=np.float64)
    sample = text[:_SHORT].split()
    if len(text) > _LONG or 3 * len(set(sample)) > len(sample):
        return np.loadtxt([text.replace("\n", " ")], comments=None, ndmin=1)
    # Where a few numbers fill the table, each is converted once.
    words = text.split()
    return np.fromiter(map(cache(float), words), np.float64, len(words))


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


def intervals(bounds: list[str]) -> list[str]:
    """Return a label for each interval between `bounds`, for states that a file leaves blank."""
    return [f"{low} - {high}" for low, high in pairwise(bounds)]


def spell_rows(values: Floats, separator: str = " ") -> list[str]:
    """Return the text of each row, with the fewest digits that read back to the same numbers."""
    return [separator.join(map(repr, row.tolist())) for row in values]
