"""The plainest path of TikZ's, such as `to[bend left=20]`, that follows a line of Graphviz's.

Such a path is tied to its two nodes, so it still fits when an author moves them.
"""

import cmath
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from pgm.arrays import Array
from pgm.drawing.curves import Curve, Outline

CM = 2.54 / 72 * 0.9
"""Centimetres for each of Graphviz's points. TeX's letters are narrower than DejaVu's."""
_PULL = 0.3915
"""How far TikZ sets a control point from its end, as a share of the distance between the ends."""
_LONGEST_CM = 15
"""Past this, TikZ may overflow in working out a curve for itself."""
_ALONG = np.linspace(0, 1, 25)
_STRAIGHT = "--"
_SIDES = ("right", "above", "left", "below")


class _Way(NamedTuple):
    """A path, the angles at its two ends, and how much closer it must lie to be worth its words."""

    path: str
    leaves: float
    arrives: float
    price: float


def path_along(line: Curve, tail: Outline, head: Outline, others: Outline) -> str:
    """Return a path from `tail` to `head` that lies near `line`, and clear of `others`."""
    if tail == head:
        quarter = round(cmath.phase(line.at(0.5) - tail.centre) / (np.pi / 2))
        return f"to[loop {_SIDES[quarter % 4]}]"
    drawn = line.at(np.linspace(0, 1, 120))
    ways = list(_ways(head.centre - tail.centre))
    points = np.array([_points(tail, head, way) for way in ways])[..., None]
    strays = abs(points - drawn).min(axis=2).mean(axis=1)
    near = others.only(abs(others.centre - drawn[:, None]).min(axis=0) < 150 + others.a + others.b)
    hits = near.holds(points).sum(axis=(1, 2))
    best = ways[np.argmin(50 * hits + strays + [way.price for way in ways])]
    length = abs(head.centre - tail.centre) * CM
    if best.path == _STRAIGHT or length <= _LONGEST_CM:
        return best.path
    pulls = (f"+({angle % 360:.0f}:{_PULL * length:.1f})" for angle in (best.leaves, best.arrives))
    return f".. controls {' and '.join(pulls)} .."


def _ways(span: complex) -> Iterator[_Way]:
    onward = float(np.degrees(cmath.phase(span)))
    yield _Way(_STRAIGHT, onward, onward + 180, price=0)
    for angle in (10, 15, 20, 30, 40, 50, 60, 75):
        yield _Way(f"to[bend left={angle}]", onward + angle, onward + 180 - angle, price=1.25)
        yield _Way(f"to[bend right={angle}]", onward - angle, onward + 180 + angle, price=1.25)
    nearest = 30 * round(onward / 30)
    for out, back in product(range(-90, 91, 30), repeat=2):
        leaves = (nearest + out) % 360
        arrives = (nearest + 180 + back) % 360
        yield _Way(f"to[out={leaves}, in={arrives}]", leaves, arrives, price=5)


def _points(tail: Outline, head: Outline, way: _Way) -> Array:
    out = cmath.rect(1, np.radians(way.leaves))
    back = cmath.rect(1, np.radians(way.arrives))
    start = tail.rim(out)
    end = head.rim(back)
    reach = _PULL * abs(end - start)
    return np.asarray(Curve(start, start + reach * out, end + reach * back, end).at(_ALONG))
