"""A scene whose nodes are placed, as the Graphviz attributes that pin nodes, arcs and frames."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from pgm.drawing import theme
from pgm.drawing.curves import OVAL, Curve, Outline
from pgm.drawing.frames import frame_boxes, title_spots
from pgm.drawing.options import Options
from pgm.drawing.routes import clearest, point, route
from pgm.drawing.scene import Scene

_RING = 4
"""How far Graphviz draws a second outline outside the first."""


@dataclass(frozen=True)
class Pins:
    """The attributes of nodes by key, and of arcs and frames by their position in the scene."""

    nodes: dict[Hashable, theme.Attributes] = field(default_factory=dict)
    arcs: dict[int, theme.Attributes] = field(default_factory=dict)
    frames: dict[int, theme.Attributes] = field(default_factory=dict)


def pin(
    scene: Scene,
    options: Options,
    outlines: Mapping[Hashable, Outline],
    hints: Mapping[int, Curve] | None = None,
) -> Pins:
    """Return where each part of `scene` goes, given its nodes and perhaps `hints` for its arcs."""
    pins = Pins()
    rims = dict(outlines)
    for key, (centre, a, b, power) in outlines.items():
        pins.nodes[key] = {
            "pos": point(centre),
            "width": f"{a / 36:.3f}",
            "height": f"{b / 36:.3f}",
        }
        if power == OVAL and not {"shape", "fontname"} & options.node_attr.keys():
            # Graphviz would grow an oval to hold the corners of its text, which are empty.
            pins.nodes[key]["fixedsize"] = "shape"
        if any("peripheries" in theme.MARKS[mark] for mark in scene.nodes[key].marks):
            rims[key] = rims[key].grown(_RING)
    # Only Graphviz knows where a line meets a shape of the user's choosing.
    routes = [] if "shape" in options.node_attr else route(scene.arcs, rims, hints or {})
    for at, (spline, label, _) in enumerate(routes):
        pins.arcs[at] = {"pos": spline, "lp": point(label.centre)} if label else {"pos": spline}
    labels = [
        [
            label
            for arc, (_, label, _) in zip(scene.arcs, routes, strict=False)
            if label and arc.tail in frame.members and arc.head in frame.members
        ]
        for frame in scene.frames
    ]
    solids = Outline.stacked([*rims.values(), *(each.label for each in routes if each.label)])
    ink = np.array([each.ink for each in routes])
    for at, box in enumerate(frame_boxes(scene.frames, rims, labels)):
        corner = complex(box.a, box.b)
        pins.frames[at] = {
            "bb": f"{point(box.centre - corner)},{point(box.centre + corner)}",
            "lp": point(clearest(title_spots(scene.frames[at], box), solids, ink).centre),
        }
    return pins
