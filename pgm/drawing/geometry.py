"""Where Graphviz put the nodes and arcs of a scene."""

import json
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pgm.drawing.curves import Curve, Outline
from pgm.drawing.dot import identifiers
from pgm.drawing.layout import lay_out
from pgm.drawing.scene import Scene


class Geometry(NamedTuple):
    """The page's top right corner, outlines by DOT identifier, and each arc's line and label."""

    size: complex
    outlines: Mapping[str, Outline]
    curves: Sequence[Curve]
    labels: Sequence[complex | None]


def measure(source: str, patience: float, scene: Scene) -> Geometry:
    """Lay out `source`, which is the DOT of `scene`."""
    graph = _laid_out(source, patience)
    parts = graph.get("objects", [])
    outlines = {
        part["name"]: Outline(
            _point(part["pos"]), 36 * float(part["width"]), 36 * float(part["height"])
        )
        for part in parts
        if "pos" in part
    }
    edges: dict[tuple[str, str], deque[Any]] = defaultdict(deque)
    for edge in sorted(graph.get("edges", []), key=lambda edge: edge["_gvid"]):
        edges[parts[edge["tail"]]["name"], parts[edge["head"]]["name"]].append(edge)
    ids = identifiers(scene.nodes)
    drawn = [edges[ids[arc.tail], ids[arc.head]].popleft() for arc in scene.arcs]
    curves = []
    for arc, edge in zip(scene.arcs, drawn, strict=True):
        points = [_point(each) for each in edge.get("pos", "").split() if each[0] not in "es"]
        ends = [outlines[ids[end]].centre for end in (arc.tail, arc.tail, arc.head, arc.head)]
        curves.append(Curve(*points if len(points) % 3 == 1 else ends))
    labels = [_point(edge["lp"]) if edge.get("lp") else None for edge in drawn]
    left, bottom, right, top = map(float, graph["bb"].split(","))
    return Geometry(complex(right - left, top - bottom), outlines, curves, labels)


@lru_cache(maxsize=16)
def _laid_out(source: str, patience: float) -> Any:
    return json.loads(lay_out(source, "dot", "json0", patience), strict=False)


def _point(text: str) -> complex:
    return complex(*map(float, text.split(",")))
