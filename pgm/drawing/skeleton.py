"""One layout for all the views of a model, so that its nodes keep their places from slide to slide.

Graphviz lays out the bare names. Each view stretches that picture until its own nodes fit.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pgm.drawing.curves import Curve, Outline
from pgm.drawing.dot import identifiers, to_diagram
from pgm.drawing.effort import direction_of, layers_of
from pgm.drawing.frames import intruders
from pgm.drawing.geometry import Geometry, measure
from pgm.drawing.grid import HEADINGS, shape_of
from pgm.drawing.options import Options
from pgm.drawing.pins import pin
from pgm.drawing.scene import Arc, Scene
from pgm.drawing.search import filled_in, packed
from pgm.drawing.spacing import (
    ROOMY,
    TIGHT,
    Outlines,
    framing_stretch,
    least_stretch,
    placed,
    stretched,
)

_MOST_NODES = 150
_MOST_ARCS = 400
_FEW_ARCS = 30
_PAGE = 950
_LONG_ARC = 165
"""Past a page of `_PAGE` points, arcs of this mean length make a picture crowded."""
_LOOKS = {"bgcolor", "color", "dpi", "fillcolor", "fontcolor", "fontname", "fontsize", "pad"}
_LOOKS |= {"penwidth", "rankdir", "size", "style"}
"""The Graphviz attributes that a user can set without taking charge of the layout."""


def needs_steadying(scene: Scene, options: Options) -> bool:
    """Return whether the picture should follow its skeleton, and not be left to Graphviz."""
    if len(scene.nodes) > _MOST_NODES or len(scene.arcs) > _MOST_ARCS or not scene.nodes:
        return False
    if not _LOOKS.issuperset({*options.graph_attr, *options.node_attr, *options.edge_attr}):
        return False
    skeleton = scene.skeleton()
    is_bare = (skeleton.nodes, skeleton.arcs) == (scene.nodes, scene.arcs)
    return not is_bare or bool(scene.frames) or len(scene.arcs) >= _FEW_ARCS


def steadied(scene: Scene, options: Options, patience: float) -> str | None:
    """Return DOT with everything pinned, or None if that would put a node in a wrong frame."""
    skeleton = replace(scene.skeleton(), frames=scene.frames)
    flow = direction_of(skeleton, options.rankdir)
    laid = _laid_out(skeleton, options, patience)
    names = {key: laid.outlines[name] for key, name in identifiers(skeleton.nodes).items()}
    lines = dict(zip(_ends(skeleton), laid.curves, strict=True)) if flow else {}
    centres = {key: complex(outline.centre) for key, outline in names.items()}
    if flow and _is_crowded(skeleton, laid):
        flow = options.rankdir or "TB"
        layers = tuple(layers_of(skeleton).items())
        centres = _packed(tuple(names.items()), tuple(skeleton.arcs), layers, flow)
        lines = {}

    def shapes(view: Scene) -> Outlines:
        return {key: _shape(view, key, skeleton, names, options) for key in view.nodes}

    steady = scene.steady()
    if not scene.nodes.keys() <= centres.keys():
        # Nodes that the skeleton lacks, such as factors, go between those that it has.
        small = {key: replace(node, body=None) for key, node in steady.nodes.items()}
        known = {key: 2 * centres[key] for key in scene.nodes if key in centres}
        centres = filled_in(shapes(replace(steady, nodes=small)), known, scene.arcs)
    stretch = (1.0, 1.0)
    layered = None if scene.base else flow
    if steady.nodes != skeleton.nodes:
        stretch = least_stretch(
            steady, placed(shapes(steady), centres, stretch), ROOMY, stretch, layered
        )
    stretch = framing_stretch(steady, shapes(steady), centres, stretch, even=False)
    stretch = least_stretch(scene, placed(shapes(scene), centres, (1, 1)), TIGHT, stretch, None)
    stretch = framing_stretch(scene, shapes(scene), centres, stretch, even=False)
    outlines = placed(shapes(scene), centres, stretch)
    if any(intruders(scene.frames, outlines)):
        return None
    hints = {
        at: Curve(*(stretched(point, stretch) for point in lines[ends].points))
        for at, ends in enumerate(_ends(scene))
        if ends in lines and scene.nodes.keys() <= names.keys()
    }
    return to_diagram(scene, options, pin(scene, options, outlines, hints)).source


def _laid_out(skeleton: Scene, options: Options, patience: float) -> Geometry:
    """Return Graphviz's layout of `skeleton`, with each arc running from centre to centre."""
    unclipped = {"headclip": "false", "tailclip": "false", "arrowhead": "none"}
    bare = replace(options, title=None, caption="", theme="light", edge_attr=unclipped)
    diagram = to_diagram(skeleton, bare)
    return measure(diagram.source, patience, skeleton)


def _ends(scene: Scene) -> list[tuple[Hashable, Hashable, bool, Hashable]]:
    """Return what tells each arc from the others, in every view."""
    return [(arc.tail, arc.head, arc.bidirected, arc.label) for arc in scene.steady().arcs]


def _shape(
    view: Scene, key: Hashable, skeleton: Scene, names: Outlines, options: Options
) -> Outline:
    """Return the outline of a node: as Graphviz measured it, if it holds no more than its name."""
    node = view.nodes[key]
    shape = shape_of(node, options.zoom)
    if key not in names or node.body:
        return shape
    name = names[key]
    if node.note == skeleton.nodes[key].note and shape == shape_of(
        skeleton.nodes[key], options.zoom
    ):
        rings = 4 * ("final" in node.marks)
        return shape._replace(a=name.a - rings, b=name.b - rings)
    return shape._replace(a=max(shape.a, name.a), b=max(shape.b, name.b))


def _is_crowded(skeleton: Scene, laid: Geometry) -> bool:
    """Return whether layers have spread a graph over more than a page, with long arcs."""
    if len(skeleton.arcs) < _FEW_ARCS or skeleton.frames:
        return False
    if any(node.role in ("state", "action") for node in skeleton.nodes.values()):
        return False
    along = np.linspace(0, 1, 30)
    length = np.mean([abs(np.diff(curve.at(along))).sum() for curve in laid.curves])
    return max(laid.size.real, laid.size.imag / 1.3) > _PAGE and bool(length > _LONG_ARC)


@lru_cache(maxsize=8)
def _packed(
    names: tuple[tuple[Hashable, Outline], ...],
    arcs: tuple[Arc, ...],
    layers: tuple[tuple[Hashable, int], ...],
    flow: str,
) -> dict[Hashable, complex]:
    """Pack the nodes downward, and turn the result. The views of a model share the work."""
    turn = HEADINGS[flow] / -1j
    centres, *_ = Outline.stacked(outline for _, outline in names)
    order = dict(layers)
    depths = [order[key] for key, _ in names]
    # Graphviz may have chosen another direction, and only its order across the layers is wanted.
    ran_sideways = abs(np.cov(centres.real, depths)[0, 1]) > abs(np.cov(centres.imag, depths)[0, 1])
    upright = {}
    for key, (centre, a, b, power) in names:
        sides = (b, a) if turn.imag else (a, b)
        upright[key] = Outline(complex(centre.imag if ran_sideways else centre.real), *sides, power)
    return {key: centre * turn for key, centre in packed(upright, arcs, order).items()}
