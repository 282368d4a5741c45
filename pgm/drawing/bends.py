"""The plainest path of TikZ's, such as `bend left=20`, that follows a line which Graphviz drew.

Such a path is tied to its two nodes, so it still fits when an author moves them.
"""

import cmath
from collections.abc import Iterator
from itertools import product

import numpy as np

from pgm.drawing.curves import Curve, Outline

PULL = 0.3915
"""How far TikZ sets a control point from its end, as a share of the distance between the ends."""
_ALONG = np.linspace(0, 1, 25)
_CLOSE_ENOUGH = 5
_SIDES = ("right", "above", "left", "below")


def bend(line: Curve, tail: Outline, head: Outline, others: Outline) -> str:
    """Return the options of a `to` path near `line` and clear of `others`; "" if it is straight."""
    if tail == head:
        heading = np.degrees(cmath.phase(line.at(0.5) - tail.centre))
        return f"loop {side_of(heading)}"
    drawn = line.at(np.linspace(0, 1, 120))
    options, lines, prices = zip(*_paths(tail, head), strict=True)
    points = np.array(lines)[..., None]
    strays = abs(points - drawn).min(axis=2).mean(axis=1)
    near = others.only(abs(others.centre - drawn[:, None]).min(axis=0) < 150 + others.a + others.b)
    hits = near.holds(points).sum(axis=(1, 2))
    return str(options[np.argmin(50 * hits + strays + np.array(prices))])


def side_of(degrees: float) -> str:
    """Return TikZ's word for the side that lies toward `degrees`."""
    return _SIDES[round(degrees / 90) % 4]


def _paths(tail: Outline, head: Outline) -> Iterator[tuple[str, np.ndarray, float]]:
    """Yield the options and the points of each path, and how much better it must fit to be used."""
    onward = np.degrees(cmath.phase(head.centre - tail.centre))
    yield "", _points(tail, head, onward, onward + 180), 0
    for angle, sign in product((10, 15, 20, 30, 40, 50, 60, 75), (1, -1)):
        points = _points(tail, head, onward + sign * angle, onward + 180 - sign * angle)
        yield f"bend {'left' if sign > 0 else 'right'}={angle}", points, _CLOSE_ENOUGH / 4
    nearest = 30 * round(onward / 30)
    for out, back in product(range(-90, 91, 30), repeat=2):
        leaves = (nearest + out) % 360
        arrives = (nearest + 180 + back) % 360
        yield f"out={leaves}, in={arrives}", _points(tail, head, leaves, arrives), _CLOSE_ENOUGH


def _points(tail: Outline, head: Outline, leaves: float, arrives: float) -> np.ndarray:
    out = cmath.rect(1, np.radians(leaves))
    back = cmath.rect(1, np.radians(arrives))
    start = tail.rim(out)
    end = head.rim(back)
    reach = PULL * abs(end - start)
    return np.asarray(Curve(start, start + reach * out, end + reach * back, end).at(_ALONG))
