"""Users' text kept as text in DOT, numbers in few characters, and the room that text takes."""

import html
import re
import unicodedata
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")

# Widths in ems, rounded up from DejaVu Sans, the widest of the usual sans-serif faces.
_WIDTHS = {
    letter: ems
    for letters, ems in [
        (" ijlIJ.,:;'|/\\", 0.33),
        ("frt()[]!-", 0.41),
        ("csz_?*", 0.54),
        ("abdeghknopquvxy0123456789EFLPSTY", 0.64),
        ("ABCDGHKNOQRUVXZ", 0.76),
        ("wM+<=>", 0.86),
    ]
    for letter in letters
}


def printable(text: str) -> str:
    """Return `text` with control characters spelt out, since neither XML nor a font has them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def literal(text: str) -> str:
    """Return what Graphviz shows as exactly `text`, in a quoted label or an HTML-like one.

    >>> literal("<low>")
    '&lt;low&gt;'
    """
    return html.escape(printable(text), quote=False).replace("\\", "\\\\")


def text_width(text: str, size: float) -> float:
    """Return a generous width for `text` in points, the same on every machine."""
    return size * sum(_WIDTHS.get(letter) or _ems(letter) for letter in printable(text))


def _ems(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0.0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.25
    return 0.7 if letter.islower() else 1.0


def percent(share: float, digits: int | None = None) -> str:
    """Return `share` as a percentage that reads 0 or 100 only if it is.

    >>> percent(0.284172), percent(1e-9), percent(0.99999), percent(0), percent(0.284, digits=0)
    ('28.4%', '<0.1%', '>99.9%', '0.0%', '28%')
    """
    return _rounded(100 * share, 1 if digits is None else digits, certain=100) + "%"


def number(value: float, figures: int = 4, digits: int | None = None) -> str:
    """Return `value` to some decimal `digits`, or else to a few `figures`; never wrongly as 0 or 1.

    >>> number(0.7), number(1 / 3), number(0.999999), number(18912.5), number(2e-7)
    ('0.7', '0.3333', '0.999999', '18,912', '2e-07')
    >>> [number(value, digits=2) for value in (0.7, 0.001, 0.999, 1, -12.345)]
    ['0.70', '<0.01', '>0.99', '1.00', '-12.35']
    """
    if digits is not None:
        return _rounded(value, digits, certain=1)
    if 1 - 0.1**figures < value < 1:
        return f"{value:.15g}"
    return (
        f"{value:,.0f}"
        if 10 ** (figures - 1) <= abs(value) < 1e12
        else f"{value + 0.0:.{figures}g}"
    )


def _rounded(value: float, digits: int, certain: int) -> str:
    step = 0.1**digits
    # A value that is halfway on paper must not go up or down by its last bits.
    shown = round(value, digits + 9)
    if value > 0 and round(shown, digits) == 0:
        return f"<{step:.{digits}f}"
    if value < certain * (1 - 1e-14) and round(shown, digits) == certain:
        return f">{certain - step:.{digits}f}" if step < certain else f"<{certain}"
    return f"{shown:z,.{digits}f}"


def with_chance(action: object, chance: float, digits: int | None = None) -> str:
    """Return an action, and its chance unless it is certain."""
    return str(action) if chance == 1 else f"{action} ({number(chance, 3, digits)})"


def count(how_many: int, noun: str) -> str:
    """Return `how_many` with `noun`, in the plural if need be."""
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def joined(phrases: Iterable[object], most: int = 6) -> str:
    """Return the first few `phrases`, and how many more there are."""
    listed = list(map(str, phrases))
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
