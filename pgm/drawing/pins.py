"""A scene on a grid or a ring, as the Graphviz attributes that pin its nodes, arcs and frames."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pgm.drawing import theme
from pgm.drawing.curves import Outline
from pgm.drawing.grid import grid_outlines, ring_outlines
from pgm.drawing.options import Options
from pgm.drawing.routes import point, route
from pgm.drawing.scene import Scene
from pgm.drawing.text import text_width

_RING = 4
"""How far Graphviz draws a second outline outside the first."""


@dataclass(frozen=True)
class Pins:
    """The attributes of nodes by key, and of arcs and frames by their position in the scene."""

    nodes: dict[Hashable, theme.Attributes] = field(default_factory=dict)
    arcs: dict[int, theme.Attributes] = field(default_factory=dict)
    frames: dict[int, theme.Attributes] = field(default_factory=dict)


def pin(scene: Scene, options: Options) -> Pins:
    """Return where each part of `scene` goes."""
    zoom = max(float(options.node_attr.get("fontsize", 0)) / theme.NAME_SIZE, 1)
    arrange = ring_outlines if scene.ring else grid_outlines
    outlines = arrange(scene, options.rankdir or "LR", zoom)
    pins = Pins()
    for key, (centre, a, b, _) in outlines.items():
        pins.nodes[key] = {
            "pos": point(centre),
            "width": f"{a / 36:.3f}",
            "height": f"{b / 36:.3f}",
        }
        if {"forced", "final"} & set(scene.nodes[key].marks):
            outlines[key] = outlines[key].grown(_RING)
    # Only Graphviz knows where a line meets a shape of the user's choosing.
    routes = [] if "shape" in options.node_attr else route(scene.arcs, outlines)
    for at, (spline, label) in enumerate(routes):
        pins.arcs[at] = {"pos": spline, "lp": point(label.centre)} if label else {"pos": spline}
    for at, frame in enumerate(scene.frames):
        parts = [outlines[key] for key in frame.members]
        for arc, (_, label) in zip(scene.arcs, routes, strict=False):
            if label and arc.tail in frame.members and arc.head in frame.members:
                parts.append(label)
        pins.frames[at] = _frame(parts, frame.title)
    return pins


def _frame(parts: Sequence[Outline], title: str) -> theme.Attributes:
    """Return the corners of a box around `parts`, and the spot of its title."""
    centres, a, b, _ = Outline.stacked(parts)
    left = np.min(centres.real - a) - 10
    right = max(np.max(centres.real + a) + 10, left + text_width(title, theme.TEXT_SIZE) + 12)
    bottom = np.min(centres.imag - b) - 10
    top = np.max(centres.imag + b) + 26
    corners = f"{point(complex(left, bottom))},{point(complex(right, top))}"
    return {"bb": corners, "lp": point(complex((left + right) / 2, top - 12))}
