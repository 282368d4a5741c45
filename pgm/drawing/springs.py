"""Positions for a small graph that has no flow, such as a state diagram.

Distances on the page follow distances in the graph (Gansner, Koren and North's stress
majorisation), so a path comes out as a row, a cycle as a ring and a lattice as a lattice. Points
are complex numbers, and one arc is about 1 long until the last step.
"""

from collections.abc import Hashable, Iterator

import numpy as np

from pgm.arrays import Array, Flags, Floats
from pgm.drawing.curves import HEADINGS, Outline, crossings
from pgm.drawing.geometry import Geometry
from pgm.drawing.labels import arc_label_size
from pgm.drawing.scene import Scene

_ROUNDS = 200
_RANDOM_STARTS = 5
_SCALES = (1, 1.2, 1.45, 1.75, 2.1, 2.5, 3)
_ARCS_PER_SKIPPED_SCALE = 42
_DENSE = 0.9
_NEARLY_IN_LINE = 0.16
_CLOSEST = 0.7


def spring_geometry(scene: Scene, shapes: dict[Hashable, Outline], direction: str) -> Geometry:
    """Return the layout at the smallest scale that leaves its labels clear, or nearly so."""
    outlines = _outlines(scene, shapes, direction).items()
    tried = []
    for scale in _SCALES[:: 1 + len(scene.arcs) // _ARCS_PER_SKIPPED_SCALE]:
        tried.append(Geometry(scene, {k: o._replace(centre=o.centre * scale) for k, o in outlines}))
        if not tried[-1].crowded:
            break
    # A little clutter is a smaller fault than a much larger page.
    return min(enumerate(tried), key=lambda each: each[0] + 2 * each[1].crowded)[1]


def _outlines(
    scene: Scene, shapes: dict[Hashable, Outline], direction: str
) -> dict[Hashable, Outline]:
    if scene.points.keys() >= scene.nodes.keys():
        points = np.array([scene.points[key] for key in scene.nodes])
    else:
        points = _at_rest(scene) * HEADINGS[direction]
    a, b = np.array([(shape.a, shape.b) for shape in shapes.values()]).T
    label = max((arc_label_size(arc)[0] for arc in scene.arcs), default=0)
    centres = _spread(points, a, b, gap=38 + 0.7 * label).tolist()
    return {k: shapes[k]._replace(centre=c) for k, c in zip(shapes, centres, strict=True)}


def _at_rest(scene: Scene) -> Array:
    """Return where the springs leave the nodes; on a circle, if nearly all are joined."""
    position = {key: at for at, key in enumerate(scene.nodes)}
    size = len(position)
    joined = np.zeros((size, size), dtype=bool)
    for arc in scene.arcs:
        joined[position[arc.tail], position[arc.head]] = arc.tail != arc.head
    joined |= joined.T
    if size > 2 and joined.sum() >= _DENSE * size * (size - 1) and not scene.frames:
        return _upright(_circle(size), joined)

    frame = np.full(size, -1)
    for at, each in enumerate(scene.frames):
        frame[[position[key] for key in each.members]] = at
    # An arc that leaves a frame is longer, to make room for it.
    distances = _distances(np.where(joined, 1 + 0.3 * (frame != frame[:, None]), np.inf))
    layouts = [_relaxed(start, distances) for start in _starts(distances)]
    best = min(layouts, key=lambda points: _faults(points, joined, distances))
    return _upright(_parted(best), joined)


def _circle(size: int) -> Array:
    return np.asarray(np.exp(2j * np.pi * np.arange(size) / size) * size / (2 * np.pi))


def _distances(lengths: Floats) -> Floats:
    """Return the shortest distances, as if each separate piece were tied to the one before."""
    np.fill_diagonal(lengths, 0)
    for via in range(len(lengths)):
        lengths = np.minimum(lengths, lengths[via] + lengths[:, via, None])
    for node in range(1, len(lengths)):
        if np.isinf(lengths[0, node]):
            across = lengths[:, node - 1, None] + 1.3 + lengths[node]
            lengths = np.minimum(lengths, np.minimum(across, across.T))
    return lengths


def _starts(distances: Floats) -> Iterator[Array]:
    """Yield first guesses: along the longest path, around a circle, and at random."""
    size = len(distances)
    end = distances[distances[0].argmax()]
    if len(np.unique(end)) == size:
        yield end + 0j
    yield _circle(size)
    for across, up in np.random.default_rng(0).standard_normal((_RANDOM_STARTS, 2, size)):
        yield end + 0.5 * across + 1j * up


def _relaxed(points: Array, distances: Floats) -> Array:
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    for _ in range(_ROUNDS):
        away = points[:, None] - points
        wanted = points + distances * away / np.maximum(abs(away), 1e-9)
        points = 0.1 * points + 0.9 * (weights * wanted).sum(axis=1)
    return points


def _parted(points: Array) -> Array:
    """Push apart any points that are too close, as those with the same neighbours can be."""
    order = np.arange(len(points))
    for _ in range(_ROUNDS):
        away = points[:, None] - points + 1e-6j * (order[:, None] - order)
        apart = np.maximum(abs(away), 1e-12)
        points = points + (0.3 * np.maximum(_CLOSEST - apart, 0) * away / apart).sum(axis=1)
    return points


def _faults(points: Array, joined: Flags, distances: Floats) -> tuple[int, float]:
    """Return the crossings and near collisions, then the stress, rounded so that ties are ties."""
    apart = abs(points[:, None] - points)
    lines = points[np.argwhere(np.triu(joined))]
    crossed = sum(crossings(line, lines) for line in lines) // 2
    stress = ((apart - distances) ** 2 / np.maximum(distances, 1) ** 2).sum()
    return crossed + int((apart < 0.4).sum()), round(float(stress), 2)


def _upright(points: Array, joined: Flags) -> Array:
    """Turn the picture to make most arcs level or plumb, with the first node at the top left."""
    tails, heads = np.nonzero(np.triu(joined))
    headings = np.exp(1j * np.angle(points[heads] - points[tails]))

    def merit(turn: complex) -> tuple[float, float]:
        square = np.maximum(((headings * turn) ** 4).real, 0) ** 8
        return round(square.sum(), 1), round(np.ptp((points * turn).real), 1)

    turns = [1, *headings.conjugate(), *(1j * headings.conjugate())]
    points = (points - points.mean()) * max(turns, key=merit)
    # Earlier nodes weigh more, and are flipped to the left and to the top.
    lean = (points * 0.7 ** np.arange(len(points))).sum()
    x, y = points.real * (-1 if lean.real > 1e-6 else 1), points.imag * (-1 if lean.imag < 0 else 1)
    return np.asarray(_lined_up(x) + 1j * _lined_up(y))


def _lined_up(values: Floats) -> Floats:
    """Return `values` with each tight cluster made equal."""
    order = np.argsort(values, kind="stable")
    values = values.copy()
    for run in np.split(order, 1 + np.flatnonzero(np.diff(values[order]) > _NEARLY_IN_LINE)):
        if np.ptp(values[run]) < 2 * _NEARLY_IN_LINE:
            values[run] = values[run].mean()
    return values


def _spread(points: Array, a: Floats, b: Floats, gap: float) -> Array:
    """Scale `points` until nodes of half-width `a` and half-height `b` are `gap` apart."""
    points = points.real * (2 * a.mean() + gap) / (2 * b.mean() + gap) + 1j * points.imag
    first, second = np.triu_indices(len(points), 1)
    away = points[first] - points[second]
    wide, high = a[first] + a[second] + gap, b[first] + b[second] + gap
    room = np.hypot(away.real / wide, away.imag / high)
    return np.asarray(points / max(room.min(initial=1), 1e-4))
