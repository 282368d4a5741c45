"""Noisy linear equations, and the one step that brings them to triangular form.

The step is a Householder reflection with row pivoting. It is written on the equations as they
stand, beside their standard deviations, so that it needs no division by those and one may be zero.
Nothing is squared, and nothing is compared with a quantity in other units.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pgm.arrays import Array, Flags, Floats

ROUNDING = 1e-13
"""A difference this small, beside the terms that made it, is what rounding left of a zero."""
LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Equations(NamedTuple):
    """`matrix` @ x = `targets` + independent normal errors with the standard deviations `stds`.

    An equation with a std of 0 is exact, and one with an infinite std says nothing. Leading axes
    are separate systems and broadcast, so many `targets` can share the work on one `matrix`.
    """

    matrix: Floats
    targets: Floats
    stds: Floats
    ranks: Floats | None = None
    """If any is exact: of exact equations that repeat one another, the highest in rank is spare."""
    sizes: Floats | None = None
    """If any is exact: the largest term that went into each target."""

    @property
    def height(self) -> int:
        """The number of equations in each system."""
        return int(self.matrix.shape[-2])

    def ranked(self, rank: float = 0) -> "Equations":
        """Return the equations with `ranks` and `sizes`."""
        if self.ranks is not None:
            return self
        return self._replace(ranks=np.full(self.height, rank), sizes=abs(self.targets))

    def log_density(self) -> tuple[Floats, Array | int]:
        """For x = 0, return the log density of the errors, and how many exact equations hold."""
        is_noisy = (self.stds > 0) & (self.stds < np.inf)
        stds = np.where(is_noisy, self.stds, 1)
        with np.errstate(over="ignore"):
            logs = -0.5 * (self.targets / stds) ** 2 - (np.log(stds) + LOG_ROOT_TWO_PI)
        total = np.where(is_noisy, logs, 0).sum(-1)
        if self.sizes is None:
            return total, 0
        is_exact = self.stds == 0
        is_broken = is_exact & (abs(self.targets) > ROUNDING * self.sizes)
        return np.where(is_broken.any(-1), -np.inf, total), is_exact.sum(-1)


def stack(systems: Sequence[Equations]) -> Equations:
    """Return all the equations of `systems`, which have the same unknowns."""
    if len(systems) == 1:
        return systems[0]
    if any(system.ranks is not None for system in systems):
        systems = [system.ranked() for system in systems]
    matrices, *others = zip(*systems, strict=True)
    vectors = [joined(parts, -1) for parts in others if parts[0] is not None]
    return Equations(joined(matrices, -2), *vectors)


def joined(parts: Sequence[Floats], axis: int) -> Floats:
    """Concatenate along an `axis` counted from the end, and broadcast the axes before it."""
    shapes = {part.shape[:axis] for part in parts}
    if len(shapes) > 1:
        shape = np.broadcast_shapes(*shapes)
        parts = [np.broadcast_to(part, shape + part.shape[axis:]) for part in parts]
    return np.concatenate(parts, axis)


def difference(first: Floats, second: Floats) -> Floats:
    """Return `first` - `second`, with zeros where they differ only by rounding."""
    gaps = first - second
    gaps[abs(gaps) <= ROUNDING * abs(first)] = 0
    return gaps


def reflect(system: Equations, column: int) -> tuple[Equations, Equations, Floats]:
    """Return one equation that holds the unknown `column`, and others that are free of it.

    Their density, times the exponential of the third result, is that of `system`. If nothing is
    known of the unknown, its equation has an infinite std.
    """
    strengths, is_exact = _strengths(system, column)
    if not strengths.any(-1).all():
        blank = Equations(
            np.eye(1, system.matrix.shape[-1], column), np.zeros(1), np.full(1, np.inf)
        )
        system = stack([blank, system])
        strengths = joined([np.zeros(1), strengths], -1)
    matrix, targets, stds, ranks, sizes = system
    is_pivot = np.arange(system.height) == abs(strengths).argmax(-1)[..., None]

    multiples = matrix[..., column] / _pivot(matrix[..., column], is_pivot)
    pivot_std = _pivot(stds, is_pivot)
    is_mixed = (strengths != 0) & ~(is_pivot | is_exact)
    ratios = np.where(is_mixed, pivot_std, 0) / np.where(is_mixed, stds, 1)
    shares = multiples * ratios
    norm = np.sqrt(1 + (shares * shares).sum(-1, keepdims=True))
    weights = shares * ratios / norm**2
    returned = multiples * (norm / (1 + norm))

    def reflected(values: Floats, subtract: Callable[..., Floats]) -> tuple[Floats, Floats]:
        """Subtract the pivot first, which removes any offset, and then part the shared error."""
        pivot = _pivot(values, is_pivot[..., None, :])
        gaps = subtract(values, pivot * multiples[..., None, :])
        shift = gaps @ weights[..., None]
        gaps = gaps - shift * returned[..., None, :]
        return pivot + shift, _others(gaps, is_pivot[..., None, :])

    pivot_row, other_rows = reflected(matrix.mT, difference)
    pivot_target, other_targets = reflected(targets[..., None, :], np.subtract)
    first = Equations(pivot_row.mT, pivot_target[..., 0], pivot_std / norm)
    rest = Equations(other_rows.mT, other_targets[..., 0, :], _others(stds, is_pivot))
    if ranks is not None and sizes is not None:
        first = first._replace(ranks=_pivot(ranks, is_pivot), sizes=_pivot(sizes, is_pivot))
        sizes = np.maximum(sizes, abs(multiples) * _pivot(sizes, is_pivot))
        rest = rest._replace(ranks=_others(ranks, is_pivot), sizes=_others(sizes, is_pivot))
    return first, rest, -np.log(norm[..., 0])


def _pivot(values: Floats, is_pivot: Flags) -> Floats:
    return np.asarray(np.where(is_pivot, values, 0).sum(-1, keepdims=True))


def _others(values: Floats, is_pivot: Flags) -> Floats:
    """Return `values` with the last moved into the pivot's place."""
    return np.where(is_pivot[..., :-1], values[..., -1:], values[..., :-1])


def _strengths(system: Equations, column: int) -> tuple[Floats, Flags]:
    """Return how good a pivot each equation is, and whether the best one is exact."""
    entries = system.matrix[..., column]
    if system.ranks is None:
        return entries / system.stds, np.zeros(1, np.bool_)
    is_exact = (system.stds == 0) & (entries != 0)
    ranks = np.where(is_exact, system.ranks, np.inf)
    is_first = is_exact & (ranks == ranks.min(-1, keepdims=True, initial=np.inf))
    exact = entries / np.where(is_first, abs(system.matrix).max(-1), np.inf)
    noisy = entries / np.where(system.stds > 0, system.stds, np.inf)
    has_exact = is_exact.any(-1, keepdims=True)
    return np.where(has_exact, exact, noisy), has_exact
