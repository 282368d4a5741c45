"""A scene as Graphviz source."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

from pgm.drawing import theme
from pgm.drawing.diagram import Diagram
from pgm.drawing.effort import check_size, free_layout
from pgm.drawing.labels import arc_label, node_label, page_label
from pgm.drawing.options import Options
from pgm.drawing.pins import Pins, pin
from pgm.drawing.scene import Arc, Node, Scene
from pgm.drawing.text import literal

_AS_PLACED = {"layout": "nop2", "outputorder": "edgesfirst", "splines": "true"}
_HARMLESS = re.compile(r"[\w(-][\w \[\]().,+-]*")


def to_diagram(scene: Scene, options: Options) -> Diagram:
    """Return the diagram of `scene`."""
    check_size(options.quick, nodes=len(scene.nodes), arcs=len(scene.arcs))
    pinned = scene.places or scene.ring
    layout = _AS_PLACED if pinned else free_layout(scene, options.rankdir, options.quick)
    diagram = Diagram(
        graph_attr=theme.GRAPH | layout | _page(scene, options) | _plain(options.graph_attr),
        node_attr=theme.NODE | _plain(options.node_attr),
        edge_attr=theme.EDGE | _plain(options.edge_attr),
    )
    ids = _identifiers(scene.nodes)
    pins = pin(scene, options) if pinned else Pins()
    for key, node in scene.nodes.items():
        diagram.node(ids[key], **_node_attributes(node, options) | pins.nodes.get(key, {}))
    for at, frame in enumerate(scene.frames):
        with diagram.subgraph(name=f"cluster_{at}") as cluster:
            cluster.attr(label=literal(frame.title), **theme.FRAME | pins.frames.get(at, {}))
            for member in frame.members:
                cluster.node(ids[member])
    for at, arc in enumerate(scene.arcs):
        diagram.edge(ids[arc.tail], ids[arc.head], **_arc_attributes(arc) | pins.arcs.get(at, {}))
    return diagram


def _page(scene: Scene, options: Options) -> theme.Attributes:
    title = "" if options.title is None else str(options.title)
    label = page_label(
        title, scene.captions if options.caption is None else str(options.caption).splitlines()
    )
    return {"label": label, "labelloc": "t" if title else "b"} if label else {}


def _plain(attributes: Mapping[str, Any]) -> theme.Attributes:
    return {str(name): str(value) for name, value in attributes.items()}


def _identifiers(nodes: Mapping[Hashable, Node]) -> dict[Hashable, str]:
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
    return {"label": node_label(node), **attributes}


def _arc_attributes(arc: Arc) -> theme.Attributes:
    label = {"label": arc_label(arc)} if arc.label else {}
    return theme.STROKES[arc.stroke] | label | ({} if arc.arrow else {"dir": "none"})
