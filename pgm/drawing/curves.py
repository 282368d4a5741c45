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


class Curve(NamedTuple):
    """The curve from `p` at t = 0 to `s` at t = 1, pulled toward `q` and `r`."""

    p: complex
    q: complex
    r: complex
    s: complex

    def at(self, t: Any) -> Any:
        """Return the point at `t`."""
        u = 1 - t
        return u**3 * self.p + 3 * u * u * t * self.q + 3 * u * t * t * self.r + t**3 * self.s

    def velocity(self, t: float) -> complex:
        """Return the derivative at `t`."""
        p, q, r, s = self
        u = 1 - t
        return 3 * u * u * (q - p) + 6 * u * t * (r - q) + 3 * t * t * (s - r)

    def part(self, start: float, end: float) -> Self:
        """Return the piece between two values of t."""
        first = self.at(start)
        last = self.at(end)
        third = (end - start) / 3
        pulls = first + third * self.velocity(start), last - third * self.velocity(end)
        return type(self)(first, *pulls, last)

    def meets(self, outline: Outline, inside: float, outside: float) -> float:
        """Return the t at which the curve crosses `outline`, by bisection between two others."""
        for _ in range(14):
            middle = (inside + outside) / 2
            if outline.holds(self.at(middle)):
                inside = middle
            else:
                outside = middle
        return outside
