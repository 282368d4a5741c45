"""Users' text kept as text in TeX."""

import unicodedata

from pgm.drawing.lines import Label
from pgm.drawing.maths import COMMANDS, Formula
from pgm.drawing.text import printable

_SIGNS = {"−": "-", "‖": r"\|", "∗": "*"} | COMMANDS
_ESCAPES = (
    {sign: f"${command}$" for sign, command in _SIGNS.items()}
    | {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", '"': r"\texttt{\char34}"}
    | {"`": r"\`{}", "[": "{[}", "*": "{*}", "…": r"\dots{}", "⊥": r"$\perp\!\!\!\perp$"}
)
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_OTHER_LETTERS = "ßæÆøØœŒłŁı–—‘’“”°µ€£§²³¿¡\u00a0"


def escaped(text: str) -> str:
    r"""Return what TeX sets as exactly `text`.

    >>> print(escaped("50% of a_b"))
    50\% of a\_b
    """
    tex = "".join(_ESCAPES.get(letter, letter) for letter in printable(text))
    # Two hyphens or apostrophes would be set as one sign.
    for sign in "-'":
        while sign * 2 in tex:
            tex = tex.replace(sign * 2, f"{sign}{{}}{sign}")
    return tex


def tex_label(label: str | Label) -> str:
    """Return the lines of `label`, with its formulas as they were written."""
    if isinstance(label, str):
        return escaped(label)
    return r" \\ ".join("".join(map(_piece, line)) or "~" for line in label)


def _piece(piece: str | Formula) -> str:
    if isinstance(piece, str):
        return escaped(piece)
    symbols = (f"{{{_SIGNS[sign]}}}" if sign in _SIGNS else sign for sign in piece.tex)
    return f"${''.join(symbols)}$"


def foreign_letters(tex: str) -> list[str]:
    """Return the characters of `tex` that pdflatex has no font for by default."""

    def is_latin(letter: str) -> bool:
        base, *accents = list(unicodedata.normalize("NFD", letter))
        return letter < "\u0180" and base.isascii() and set(accents) <= set(_ACCENTS)

    return sorted(letter for letter in set(tex) - set(_OTHER_LETTERS) if not is_latin(letter))
