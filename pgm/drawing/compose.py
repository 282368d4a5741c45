"""A scene and a user's orders, as a diagram. This chooses who places the nodes."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

from pgm.drawing.diagram import Diagram
from pgm.drawing.dot import to_diagram
from pgm.drawing.effort import check_size
from pgm.drawing.frames import arrange_in_bands, cross, intruders
from pgm.drawing.grid import grid_outlines, ring_outlines, shape_of
from pgm.drawing.options import Options
from pgm.drawing.orders import add_labels, asked_frames, asked_positions, saved_positions
from pgm.drawing.pins import pin
from pgm.drawing.scene import Frame, Scene, no_keys
from pgm.drawing.search import filled_in
from pgm.drawing.skeleton import needs_steadying, steadied
from pgm.drawing.sketch import Sketch
from pgm.drawing.spacing import ROOMY, TIGHT, Outlines, even_stretch, framing_stretch, placed
from pgm.drawing.strengths import add_strengths
from pgm.drawing.text import joined
from pgm.drawing.tikz.document import to_tikz
from pgm.errors import ModelError

_WIDEST_PAGE = 100_000
_OF_THE_MODEL = (
    "given",
    "do",
    "policy",
    "highlight",
    "around",
    "radius",
    "labels",
    "groups",
    "plates",
    "strength",
)


def compose(scene: Scene, sketch: Sketch, options: Options) -> Diagram:
    """Return the diagram of `scene`, with the labels, frames and positions that are asked for."""
    check_size(options.quick, nodes=len(scene.nodes), arcs=len(scene.arcs))
    add_labels(scene, sketch, options)
    add_strengths(scene, options)
    frames = asked_frames(scene, options)
    if frames:
        _tell_frames(scene)
        scene.frames = frames
    outlines = _fixed_outlines(scene, sketch, options)
    if outlines and any(intruders(scene.frames, outlines)) and not frames:
        _tell_frames(scene)
        outlines = _fixed_outlines(scene, sketch, options)
    for frame, key in intruders(scene.frames, outlines) if outlines else ():
        if options.positions:
            raise ModelError(
                f"At these positions, {_title(frame)!r} would take in {scene.nodes[key].name}. "
                "Move that node, or make it a member."
            )
        outlines = None
    if not outlines and any(cross(*pair) for pair in combinations(scene.frames, 2)):
        scene.places = {}
        scene.ring = False
        arrange_in_bands(scene)
        outlines = _on_grid(scene, options, options.rankdir or "TB")

    diagram = to_diagram(scene, options, pin(scene, options, outlines) if outlines else None)
    # A diagram can be pickled, so it keeps nothing of the model or the evidence.
    scene = replace(scene, find=no_keys, base=scene.base and replace(scene.base, find=no_keys))
    unset: dict[str, Any] = dict.fromkeys(_OF_THE_MODEL)
    options = replace(options, **unset)
    diagram._as_drawn = diagram.source
    diagram._tikz = partial(to_tikz, scene, options)
    if not outlines and needs_steadying(scene, options):
        diagram._steadied = partial(steadied, scene, options)
    return diagram


def _tell_frames(scene: Scene) -> None:
    """Turn a view's own frames into captions, where they cannot be drawn."""
    for frame in scene.frames:
        names = joined((scene.nodes[key].name for key in frame.members), most=4)
        scene.captions.append(f"{_title(frame)}: {names}")
    scene.frames = []


def _title(frame: Frame) -> str:
    return " ".join(getattr(piece, "tex", piece) for line in frame.title for piece in line)


def _fixed_outlines(scene: Scene, sketch: Sketch, options: Options) -> Outlines | None:
    """Return the nodes at the user's or the file's positions, or on the view's grid or ring."""
    points = asked_positions(scene, options.positions or {})
    if options.positions is None and options.rankdir is None:
        points = saved_positions(scene, sketch.positions)
    if points:
        return _at_positions(scene, points, options)
    if scene.places or scene.ring:
        return _on_grid(scene, options, options.rankdir or "LR")
    return None


def _at_positions(scene: Scene, points: Mapping[Hashable, complex], options: Options) -> Outlines:
    """Scale `points`, alike along both axes, until the nodes have room."""
    steady = scene.steady()
    names = {key: shape_of(replace(n, body=None), options.zoom) for key, n in steady.nodes.items()}
    origin = next(iter(points.values()))
    extent = max(abs(point - origin) for point in points.values()) or 1
    points = {key: (point - origin) / extent * _WIDEST_PAGE for key, point in points.items()}
    given = placed({key: names[key] for key in points}, points, (1, 1))
    scale = even_stretch(steady, given, ROOMY)
    if scale > 1:
        raise ModelError("Some of these positions are too close together to draw. Part them.")
    # Nodes that have no position may need room between those that have.
    scale *= 1 if len(points) == len(names) else 1.5
    centres = filled_in(names, {key: scale * point for key, point in points.items()}, scene.arcs)
    roomy = {key: shape_of(node, options.zoom) for key, node in steady.nodes.items()}
    scale = max(1, even_stretch(steady, placed(roomy, centres, (1, 1)), ROOMY))
    shapes = {key: shape_of(node, options.zoom) for key, node in scene.nodes.items()}
    return _with_room(scene, shapes, centres, scale, even=True)


def _on_grid(scene: Scene, options: Options, direction: str) -> Outlines:
    arrange = ring_outlines if scene.ring else grid_outlines
    spots = arrange(scene.steady(), direction, options.zoom)
    centres = {key: complex(spot.centre) for key, spot in spots.items()}
    return _with_room(scene, arrange(scene, direction, options.zoom), centres, 1, even=False)


def _with_room(
    scene: Scene, shapes: Outlines, centres: Mapping[Hashable, complex], scale: float, even: bool
) -> Outlines:
    """Return `shapes` at `centres`, further apart only if a note or a frame needs it."""
    scale = max(scale, even_stretch(scene, placed(shapes, centres, (1, 1)), TIGHT))
    return placed(shapes, centres, framing_stretch(scene, shapes, centres, (scale, scale), even))
