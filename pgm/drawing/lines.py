"""A name or label as lines of text and formulas, wrapped to suit a node."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TypeAlias

from pgm.drawing.maths import Formula, formula
from pgm.drawing.text import text_width

Line: TypeAlias = tuple[str | Formula, ...]
Label: TypeAlias = tuple[Line, ...]

_LONG = 13
"""The width, in ems, past which a line is wrapped."""
_LONG_WORD = 15
_USUAL = 10
# As in Pandoc, so that "$5 to $10" is text: no space inside either dollar, and no digit after.
_MATHS = re.compile(r"(?<!\\)\$(?! )((?:\\.|[^$\\])+)(?<! )\$(?!\d)")
_AFTER_SPACE = re.compile(r"(?<= )(?=\S)")
_IN_A_WORD = re.compile(r"(?<=[_/-])(?=[^\W_])|(?<=[a-z])(?=[A-Z])|(?<=[\u3040-\u9fff])(?=\w)")


def verbatim(text: str) -> Label:
    """Return `text`, character for character.

    >>> verbatim("Return air temperature sensor")
    (('Return air',), ('temperature sensor',))
    """
    return _wrapped([text])


def with_maths(text: str) -> Label:
    """Return `text` with its own line breaks, and what is between dollars as mathematics."""
    lines: list[list[str | Formula]] = [[]]
    for at, piece in enumerate(_MATHS.split(text)):
        if at % 2:
            lines[-1].append(formula(piece))
        else:
            first, *others = piece.replace("\\$", "$").split("\n")
            lines[-1].append(first)
            lines += [[other] for other in others]
    return tuple(line for pieces in lines for line in _wrapped(pieces))


def label_width(label: Iterable[Line], size: float) -> float:
    """Return a generous width for the longest line of `label`, in points."""
    return size * max(sum(map(_ems, line)) for line in label)


def _ems(piece: str | Formula) -> float:
    if isinstance(piece, str):
        return text_width(piece, 1)
    return sum(text_width(span.text, 1.15 if span.bold else 1) for span in piece.spans)


def _wrapped(pieces: Sequence[str | Formula]) -> Label:
    """Break at spaces, and within words only if they are long, into lines of like length."""
    total = sum(map(_ems, pieces))
    if total <= _LONG:
        return (tuple(pieces),)
    words: list[str | Formula] = []
    for piece in pieces:
        for word in _AFTER_SPACE.split(piece) if isinstance(piece, str) else [piece]:
            is_long = isinstance(word, str) and _ems(word) > _LONG_WORD
            words += _IN_A_WORD.split(str(word)) if is_long else [word]
    room = max(_USUAL, math.sqrt(3 * total), *map(_ems, words))
    lines = _filled(words, room)
    while room > 1 and len(narrower := _filled(words, room := 0.95 * room)) == len(lines):
        lines = narrower
    return tuple(map(_joined, lines))


def _filled(words: Sequence[str | Formula], room: float) -> list[list[str | Formula]]:
    lines: list[list[str | Formula]] = [[]]
    used = 0.0
    for word in words:
        if used and used + _ems(word) > room:
            lines.append([])
            used = 0
        lines[-1].append(word)
        used += _ems(word)
    return lines


def _joined(words: Sequence[str | Formula]) -> Line:
    line: list[str | Formula] = []
    for kind, run in groupby(words, type):
        pieces = list(run)
        line += ["".join(map(str, pieces))] if kind is str else pieces
    if isinstance(line[-1], str):
        line[-1] = line[-1].rstrip(" ")
    return tuple(line)
