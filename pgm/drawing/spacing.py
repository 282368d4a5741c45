"""The least stretch of a layout that gives its nodes room, which moves none past another."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np

from pgm.arrays import Floats
from pgm.drawing.curves import Outline
from pgm.drawing.frames import intruders
from pgm.drawing.labels import arc_label_size
from pgm.drawing.scene import Scene

Outlines: TypeAlias = dict[Hashable, Outline]
Stretch: TypeAlias = tuple[float, float]
"""The factors along x and along y."""

ROOMY = (20, 40)
TIGHT = (2, 12)
"""Gaps, in points: between any two nodes, and between two that an arc joins."""
_TRIES = 16


def placed(shapes: Outlines, centres: Mapping[Hashable, complex], stretch: Stretch) -> Outlines:
    """Return `shapes` at their stretched `centres`."""
    return {
        key: shape._replace(centre=stretched(centres[key], stretch))
        for key, shape in shapes.items()
    }


def stretched(point: complex, stretch: Stretch) -> complex:
    """Return where `point` goes."""
    return complex(point.real * stretch[0], point.imag * stretch[1])


def even_stretch(scene: Scene, outlines: Outlines, gaps: tuple[int, int]) -> float:
    """Return the least factor that leaves `gaps` between `outlines`, the same along both axes."""
    along_x, along_y, _ = _needs(scene, outlines, gaps)
    return float(np.minimum(along_x, along_y).max(initial=0))


def least_stretch(
    scene: Scene, outlines: Outlines, gaps: tuple[int, int], least: Stretch, flow: str | None
) -> Stretch:
    """Return the factors of least area, from `least` up, that leave `gaps` between `outlines`.

    If arcs have a `flow`, "TB" or the like, each still leads from one layer to a later one.
    """
    along_x, along_y, joined = _needs(scene, outlines, gaps)
    x, y = least
    if flow in ("LR", "RL"):
        x = along_x.max(initial=x, where=joined & np.isfinite(along_x))
    elif flow:
        y = along_y.max(initial=y, where=joined & np.isfinite(along_y))
    # Each pair is parted along x or along y. Those that need the least along x are parted so.
    order = np.argsort(along_x)
    xs = np.maximum(np.append(x, along_x[order]), x)
    ys = np.maximum.accumulate(np.append(along_y[order], y)[::-1])[::-1]
    best = np.argmin(xs * ys)
    return float(xs[best]), float(ys[best])


def framing_stretch(
    scene: Scene, shapes: Outlines, centres: Mapping[Hashable, complex], least: Stretch, even: bool
) -> Stretch:
    """Return a stretch that also keeps other nodes out of each frame, or `least` if none does."""
    for step in range(_TRIES if scene.frames else 0):
        more = 1.07**step
        for x, y in [(more, more)] if even else [(1, more), (more, 1), (more, more)]:
            stretch = least[0] * x, least[1] * y
            if not any(intruders(scene.frames, placed(shapes, centres, stretch))):
                return stretch
    return least


def _needs(
    scene: Scene, outlines: Outlines, gaps: tuple[int, int]
) -> tuple[Floats, Floats, np.ndarray]:
    """Return, for each pair, the factors that would part it along x and y, and if it is joined."""
    if not outlines:
        return np.empty(0), np.empty(0), np.empty(0, dtype=bool)
    centres, a, b, _ = Outline.stacked(outlines.values())
    position = {key: at for at, key in enumerate(outlines)}
    gap = np.full((2, len(a), len(a)), gaps[0], dtype=np.float32)
    for arc in scene.arcs:
        if arc.tail in position and arc.head in position:
            first, second = sorted((position[arc.tail], position[arc.head]))
            room = np.array(arc_label_size(arc)) if arc.label and gaps == ROOMY else 0
            gap[:, first, second] = np.maximum(gap[:, first, second], gaps[1] + room)
    one, other = np.triu_indices(len(a), k=1)
    away = np.round(centres[one] - centres[other], 6)
    with np.errstate(divide="ignore"):
        along_x = (a[one] + a[other] + gap[0, one, other]) / abs(away.real)
        along_y = (b[one] + b[other] + gap[1, one, other]) / abs(away.imag)
    return along_x, along_y, gap[0, one, other] > gaps[0]
