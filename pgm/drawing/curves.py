"""Cubic Bézier curves and the outlines of nodes. Points are complex numbers."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

DIAMOND = 1
OVAL = 2
BOX = 12


class Outline(NamedTuple):
    """The superellipse |x / a| ** power + |y / b| ** power = 1. Fields may be arrays."""

    centre: Any
    a: Any
    b: Any
    power: Any = BOX

    @classmethod
    def stacked(cls, outlines: Iterable[Self]) -> Self:
        """Return several outlines as one whose fields are arrays."""
        return cls(*map(np.array, zip(*outlines, strict=True)))

    def only(self, chosen: Any) -> Self:
        """Return some of the outlines that are stacked in this one."""
        return type(self)(*(field[chosen] for field in self))

    def without(self, *dropped: Self) -> Self:
        """Return the outlines that are stacked in this one, less some of them."""
        return self.only(~np.isin(self.centre, [each.centre for each in dropped]))

    def grown(self, margin: float) -> Self:
        """Return the outline that is `margin` further out."""
        return self._replace(a=self.a + margin, b=self.b + margin)

    def holds(self, point: Any) -> Any:
        """Return whether `point` is inside."""
        return self._level(point - self.centre) < 1

    def rim(self, heading: complex) -> complex:
        """Return the point of the outline that lies toward `heading` from the centre."""
        return complex(self.centre + heading / self._level(heading) ** (1 / self.power))

    def touches(self, other: Self) -> Any:
        """Return whether the upright boxes around the two outlines overlap."""
        away = other.centre - self.centre
        return (abs(away.real) < self.a + other.a) & (abs(away.imag) < self.b + other.b)

    def _level(self, away: Any) -> Any:
        return abs(away.real / self.a) ** self.power + abs(away.imag / self.b) ** self.power


class Curve:
    """A chain of cubic pieces, from its first point at t = 0 to its last at t = 1.

    Each piece starts where the one before it ends, and is pulled toward two points between.
    """

    def __init__(self, *points: complex) -> None:
        self.points = points
        self._pieces = len(points) // 3

    def at(self, t: Any) -> Any:
        """Return the point at `t`."""
        p, q, r, s, t = self._piece(t)
        u = 1 - t
        return u**3 * p + 3 * u * u * t * q + 3 * u * t * t * r + t**3 * s

    def velocity(self, t: float) -> complex:
        """Return the derivative at `t`, along the piece that holds it."""
        p, q, r, s, t = self._piece(t)
        u = 1 - t
        return complex(3 * u * u * (q - p) + 6 * u * t * (r - q) + 3 * t * t * (s - r))

    def part(self, start: float, end: float) -> Self:
        """Return the curve between two values of t."""
        points = [self.at(start)]
        for at in range(self._pieces):
            piece = type(self)(*self.points[3 * at : 3 * at + 4])
            first = max(start * self._pieces - at, 0)
            last = min(end * self._pieces - at, 1)
            if first < last:
                third = (last - first) / 3
                points.append(piece.at(first) + third * piece.velocity(first))
                points.append(piece.at(last) - third * piece.velocity(last))
                points.append(piece.at(last))
        return type(self)(*points)

    def moved(self, by: complex) -> Self:
        """Return the same curve elsewhere."""
        return type(self)(*(point + by for point in self.points))

    def _piece(self, t: Any) -> tuple[Any, ...]:
        """Return the four points of the piece that holds `t`, and how far along it `t` is."""
        if self._pieces == 1:
            return *self.points, t
        at = np.minimum(np.asarray(t * self._pieces, dtype=int), self._pieces - 1)
        points = np.array(self.points)
        return *(points[3 * at + each] for each in range(4)), t * self._pieces - at

    def meets(self, outline: Outline, inside: float, outside: float) -> float:
        """Return the t at which the curve crosses `outline`, by bisection between two others."""
        for _ in range(14):
            middle = (inside + outside) / 2
            if outline.holds(self.at(middle)):
                inside = middle
            else:
                outside = middle
        return outside
