"""Sizes and positions for nodes that have a row and a column, or that stand in a ring.

Graphviz's own layouts keep ranks straight but not the rows across them, and a picture of time or
a map needs both.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Hashable

from pgm.drawing.curves import BOX, DIAMOND, OVAL, Outline
from pgm.drawing.labels import arc_label_size, label_size
from pgm.drawing.scene import Node, Scene

_COLUMN_GAP = 36
HEADINGS = {"LR": 1, "RL": -1, "TB": -1j, "BT": 1j}


def grid_outlines(scene: Scene, direction: str, zoom: float) -> dict[Hashable, Outline]:
    """Space the columns evenly and the rows by their depth, further apart where arcs slant."""
    shapes = _shapes(scene, zoom)
    level = direction in ("LR", "RL")
    length = 2 * max(shape.a if level else shape.b for shape in shapes.values())
    depths: dict[int, float] = defaultdict(float)
    for key, (row, _) in scene.places.items():
        depths[row] = max(depths[row], 2 * (shapes[key].b if level else shapes[key].a))

    pitch = length + _COLUMN_GAP
    row_gap = scene.row_gap
    slants: dict[int, float] = defaultdict(float)
    for arc in scene.arcs:
        (upper, first), (lower, second) = sorted((scene.places[arc.tail], scene.places[arc.head]))
        along, across = arc_label_size(arc)[:: 1 if level else -1]
        if first != second:
            pitch = max(pitch, length + along + 24, length + min(28 * (lower - upper), 130))
        elif arc.label:
            # Labels stand on both sides of the lines between rows, and beyond a loop.
            pitch = max(pitch, length + along + 24, 2.6 * along)
            row_gap = max(row_gap, 2 * across + 44 if upper == lower else across + 24)
        if lower == upper + 1 and abs(second - first) > 1:
            slants[upper] = max(slants[upper], round(min(abs(second - first), 12)))
    if scene.frames:
        pitch += 12
        row_gap += 12
    offsets = {}
    reached = 0.0
    for row in sorted(depths):
        offsets[row] = reached + depths[row] / 2
        reached += depths[row] + max(row_gap, slants[row] * pitch / 5)

    onward = pitch * HEADINGS[direction]
    sideways = -1j if level else 1
    return {
        key: shapes[key]._replace(centre=complex(column * onward + offsets[row] * sideways))
        for key, (row, column) in scene.places.items()
    }


def ring_outlines(scene: Scene, direction: str, zoom: float) -> dict[Hashable, Outline]:
    """Space the nodes clockwise around a circle, a wider one the more arcs cross it."""
    shapes = _shapes(scene, zoom)
    size = len(shapes)
    chords = max(sum(arc.tail != arc.head for arc in scene.arcs) - 2 * size, 0)
    side = max(2 * math.hypot(shape.a, shape.b) for shape in shapes.values())
    side += 44 + max(arc_label_size(arc)[0] for arc in scene.arcs) + 14 * chords
    turn = cmath.exp(-2j * math.pi / size)
    first = side / (turn - 1) * HEADINGS[direction]
    return {key: shapes[key]._replace(centre=first * turn**at) for at, key in enumerate(shapes)}


def _shapes(scene: Scene, zoom: float) -> dict[Hashable, Outline]:
    """Return outlines about the origin. Like nodes in a row take one width, to read as one."""
    shapes = {key: shape_of(node, zoom) for key, node in scene.nodes.items()}
    groups: dict[Hashable, list[Hashable]] = defaultdict(list)
    for key, shape in shapes.items():
        row = None if scene.nodes[key].role == "state" else scene.places[key][0]
        groups[row, shape.b, shape.power].append(key)
    for keys in groups.values():
        widths = [shapes[key].a for key in keys]
        # One very long name should not blow up all the others.
        if max(widths) < 1.7 * min(widths):
            widths = [max(widths)] * len(keys)
        for key, width in zip(keys, widths, strict=True):
            shapes[key] = shapes[key]._replace(a=width)
    return shapes


def shape_of(node: Node, zoom: float) -> Outline:
    """Return an outline about the origin that holds `node`, with its text `zoom` times as large."""
    shape = _shape(node)
    return shape._replace(a=zoom * shape.a, b=zoom * shape.b)


def _shape(node: Node) -> Outline:
    width, height = label_size(node)
    if node.role == "heading":
        return Outline(0, width / 2 + 6, height / 2 + 3, BOX)
    if node.body or node.role == "decision":
        return Outline(0, width / 2 + 7, max(height / 2 + 5, 18), BOX)
    if node.role == "utility":
        return Outline(0, width + 8, height + 6, DIAMOND)
    b = max(18, height / 2 * math.sqrt(2))
    a = (width / 2 + 4) / math.sqrt(1 - (height / 2 / b) ** 2)
    return Outline(0, max(a, 18 if node.role == "state" else 24), b, OVAL)
