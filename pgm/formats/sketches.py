"""Positions and display names in other programs' files.

They are no part of the model, so one that cannot be read is passed over.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pgm.drawing.sketch import Point, Sketch
from pgm.traversal import topological_sort

_COLUMN = 140
_LAYER = 100
_LEAST_PIXELS = 20
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")

Parents = Mapping[str, Sequence[str]]


def read_sketch(
    parents: Parents, positions: Mapping[str, str], labels: Mapping[str, str], y_is_up: bool
) -> Sketch:
    """Return the sketch of a file. A position is the text of a point, or of a box's two corners."""
    points = {}
    for name in filter(positions.get, parents):
        numbers = list(map(float, _NUMBER.findall(positions[name], 0, 200)))
        if len(numbers) in (2, 4) and math.isfinite(sum(map(abs, numbers))):
            x = numbers[0] / 2 + numbers[-2] / 2
            y = numbers[1] / 2 + numbers[-1] / 2
            points[name] = x, y if y_is_up else 0.0 - y
    if len(points) == len(parents) and _are_alike(points, _in_layers(parents)):
        # Nobody chose these: they are what `pixels` gives a model that has none.
        points = {}
    texts = {name: " ".join(labels[name].split()) for name in filter(labels.get, parents)}
    return Sketch(points, {name: text for name, text in texts.items() if text not in ("", name)})


def pixels(parents: Parents, sketch: Sketch, on_screen: bool) -> dict[str, Point]:
    """Return a position for every node, in pixels. `on_screen`, y runs down from the top left."""
    points = {str(name): point for name, point in sketch.positions.items() if str(name) in parents}
    if len(points) > 1 and 0 < (spread := _usual_gap(points)) < _LEAST_PIXELS:
        points = {n: (x * _COLUMN / spread, y * _COLUMN / spread) for n, (x, y) in points.items()}
    beside = max((x + _COLUMN for x, _ in points.values()), default=0)
    points = {name: (x + beside, y) for name, (x, y) in _in_layers(parents).items()} | points
    if not on_screen:
        return points
    left = min(x for x, _ in points.values())
    top = max(y for _, y in points.values())
    across = _COLUMN / 2 - left if left < 0 or not sketch.positions else 0
    down = _LAYER / 2 + top if top > 0 or not sketch.positions else 0
    return {name: (x + across, down - y) for name, (x, y) in points.items()}


def _in_layers(parents: Parents) -> dict[str, Point]:
    """Return positions that show parents above their children."""
    names = list(parents)
    places = {name: at for at, name in enumerate(names)}
    above = [[places[parent] for parent in parents[name] if parent in places] for name in names]
    layers: dict[int, int] = {}
    columns: dict[int, int] = {}
    filled: defaultdict[int, int] = defaultdict(int)
    for at in topological_sort(above)[0]:
        layers[at] = 1 + max([-1, *map(layers.__getitem__, above[at])])
        columns[at] = filled[layers[at]]
        filled[layers[at]] += 1
    top = max(filled)
    return {n: (_COLUMN * columns[at], _LAYER * (top - layers[at])) for n, at in places.items()}


def _are_alike(some: Mapping[str, Point], others: Mapping[str, Point]) -> bool:
    """Return whether one arrangement is the other, moved."""
    shifts = {(x - others[name][0], y - others[name][1]) for name, (x, y) in some.items()}
    return len(shifts) == 1


def _usual_gap(points: Mapping[str, Point]) -> float:
    """Return about how far apart neighbouring points are."""
    return float(np.ptp(list(points.values()), axis=0).max() / math.sqrt(len(points)))
