"""A scene as Graphviz source."""

import html
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from pgm.drawing import theme
from pgm.drawing.diagram import Diagram
from pgm.drawing.effort import free_layout
from pgm.drawing.frames import cross, holds, inner_first
from pgm.drawing.labels import arc_label, node_label, page_label, title_label
from pgm.drawing.options import Options
from pgm.drawing.pins import Pins
from pgm.drawing.scene import Arc, Frame, Node, Scene
from pgm.drawing.theme import Palette, painted

_AS_PLACED = {"layout": "nop2", "outputorder": "edgesfirst", "splines": "true"}
_HARMLESS = re.compile(r"[\w(-][\w \[\]().,+-]*")


def to_diagram(scene: Scene, options: Options, pins: Pins | None = None) -> Diagram:
    """Return the diagram of `scene`, for Graphviz to lay out unless it has `pins`."""
    layout = _AS_PLACED if pins else free_layout(scene, options.rankdir, options.quick)
    palette = options.palette
    page = layout | _page(scene, options) | _plain(options.graph_attr)
    diagram = Diagram(
        graph_attr=painted(theme.GRAPH, palette) | page,
        node_attr=painted(theme.NODE, palette) | _plain(options.node_attr),
        edge_attr=painted(theme.EDGE, palette) | _plain(options.edge_attr),
    )
    ids = identifiers(scene.nodes)
    pins = pins or Pins()
    for key, node in scene.nodes.items():
        diagram.node(ids[key], **_node_attributes(node, options) | pins.nodes.get(key, {}))
    _add_frames(diagram, scene.frames, ids, pins, palette)
    for at, arc in enumerate(scene.arcs):
        attributes = _arc_attributes(arc, palette) | pins.arcs.get(at, {})
        diagram.edge(ids[arc.tail], ids[arc.head], **attributes)
    return diagram


def page_text(scene: Scene, options: Options) -> tuple[str, list[str]]:
    """Return the title and the captions."""
    title = "" if options.title is None else str(options.title)
    return title, scene.captions if options.caption is None else str(options.caption).splitlines()


def _page(scene: Scene, options: Options) -> theme.Attributes:
    title, captions = page_text(scene, options)
    label = page_label(title, captions, options.palette)
    return {"label": label, "labelloc": "t" if title else "b"} if label else {}


def _add_frames(
    diagram: Diagram,
    frames: Sequence[Frame],
    ids: Mapping[Hashable, str],
    pins: Pins,
    palette: Palette,
) -> None:
    """Add a cluster for each frame, inside the smallest frame that holds it."""
    loose: dict[int, Diagram] = {}
    for at in inner_first(frames):
        frame = frames[at]
        cluster = Diagram(name=f"cluster_{at}")
        style = painted(theme.PLATE if frame.is_plate else theme.GROUP, palette)
        if frame.is_plate or any(cross(frame, other) for other in frames):
            style |= {"bgcolor": "transparent", "fillcolor": "transparent"}
        cluster.attr(label=title_label(frame.title), **style | pins.frames.get(at, {}))
        for inner in [inner for inner in loose if holds(frame, frames[inner])]:
            cluster.subgraph(loose.pop(inner))
        for member in frame.members:
            cluster.node(ids[member])
        loose[at] = cluster
    for at in sorted(loose):
        diagram.subgraph(loose[at])


def _plain(attributes: Mapping[str, Any]) -> theme.Attributes:
    return {str(name): str(value) for name, value in attributes.items()}


def identifiers(nodes: Mapping[Hashable, Node]) -> dict[Hashable, str]:
    """Name each node as the user does, unless that could be read as syntax or is taken."""
    ids: dict[str, Hashable] = {}
    for at, (key, node) in enumerate(nodes.items()):
        name = f"{node.name}[{node.subscript.replace('−', '-')}]" if node.subscript else node.name
        ids[name if _HARMLESS.fullmatch(name) and name not in ids else f"#{at}"] = key
    return {key: name for name, key in ids.items()}


def _node_attributes(node: Node, options: Options) -> theme.Attributes:
    attributes = theme.ROLES[node.role] | (theme.CARDS.get(node.role, {}) if node.body else {})
    # The user's attributes restyle every node, but leave the marks their meaning.
    attributes = {name: v for name, v in attributes.items() if name not in options.node_attr}
    for mark, style in theme.MARKS.items():
        if mark in node.marks:
            attributes |= style
    if "hidden" in node.marks:
        attributes["style"] = "rounded,filled,dashed" if node.body else "filled,dashed"
    if node.link:
        attributes["href"] = f"#{node.link}"
        attributes["tooltip"] = " "
    palette = options.palette
    if own := options.node_attr.get("fontcolor"):
        # Text in the user's colour is for the user's fill, and may not show on the theme's.
        if any("fillcolor" in theme.MARKS[mark] for mark in node.marks):
            attributes["fontcolor"] = "ink"
        else:
            palette = {**palette, "slate": html.escape(str(own))}
    return {"label": node_label(node, palette), **painted(attributes, options.palette)}


def _arc_attributes(arc: Arc, palette: Palette) -> theme.Attributes:
    attributes = painted(theme.STROKES[arc.stroke], palette)
    if arc.width is not None:
        attributes["penwidth"] = str(arc.width)
    if arc.label:
        attributes["label"] = arc_label(arc)
    if arc.bidirected:
        return attributes | theme.BIDIRECTED
    return attributes if arc.arrow else attributes | {"dir": "none"}
