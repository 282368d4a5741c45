"""Lines and labels for the arcs of a grid, steered around the nodes.

Graphviz can route among pinned nodes too, but takes seconds for a hundred of them, and draws the
two arcs between a pair of states on top of each other.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from pgm.arrays import Array
from pgm.drawing import theme
from pgm.drawing.curves import OVAL, Curve, Outline
from pgm.drawing.labels import arc_label_size
from pgm.drawing.scene import Arc

_CLEARANCE = 6
_SAMPLES = np.linspace(0, 1, 61)
_BENDS = (14, 28, 42, 58, 76, 98, 124, 155, 190, 230, 280, 340)
_COMPASS = (1j, -1j, -1, 1, *np.exp(1j * np.pi * np.array([3, 1, 5, 7]) / 4).tolist())
_LOOP_REACH = 30


class Route(NamedTuple):
    """The line of an arc as Graphviz writes it, the box of any label, and points along it."""

    spline: str
    label: Outline | None
    ink: Array


def route(
    arcs: Sequence[Arc], outlines: Mapping[Hashable, Outline], hints: Mapping[int, Curve]
) -> list[Route]:
    """Return the route of each arc, from outline to outline.

    `hints` has lines from centre to centre, by the arc's position, to keep if they are clear.
    """
    if not arcs:
        return []
    nodes = Outline.stacked(outlines.values())
    curves = dict(_as_hinted(arcs, outlines, nodes, hints))
    curves |= dict(_between_nodes(arcs, outlines, nodes, curves))
    ink = _points(curves.values())
    for at, arc in enumerate(arcs):
        if arc.tail == arc.head:
            curves[at] = _loop(outlines[arc.tail], ink)
            ink = np.append(ink, curves[at].at(_SAMPLES))

    routes = []
    taken = nodes
    for at, arc in enumerate(arcs):
        label = None
        if arc.label:
            label = clearest(_label_spots(curves[at], arc), taken, ink)
            taken = Outline(*map(np.append, taken, label))
        routes.append(Route(_spline(curves[at], arc), label, curves[at].at(_SAMPLES)))
    return routes


def point(place: complex) -> str:
    """Return a point as Graphviz writes it."""
    return f"{place.real:z.1f},{place.imag:z.1f}"


def _points(curves: Iterable[Curve]) -> Array:
    return np.array([curve.at(_SAMPLES) for curve in curves])


def _spline(curve: Curve, arc: Arc) -> str:
    length = theme.ARROW_LENGTH + (
        3 if "penwidth" in theme.STROKES[arc.stroke] else max(1, 1.4 * (arc.width or 0))
    )
    first, *_, last = curve.points
    tips = []
    start, end = 0.0, 1.0
    if arc.arrow or arc.bidirected:
        tips.append(f"e,{point(last)}")
        end = curve.meets(Outline(last, length, length, OVAL), inside=1, outside=0.1)
    if arc.bidirected:
        tips.insert(0, f"s,{point(first)}")
        start = curve.meets(Outline(first, length, length, OVAL), inside=0, outside=0.45 * end)
    # Graphviz sizes the page by control points, and those of two halves lie nearer the line.
    middle = (start + end) / 2
    points = [*curve.part(start, middle).points, *curve.part(middle, end).points[1:]]
    return " ".join([*tips, *map(point, points)])


def _as_hinted(
    arcs: Sequence[Arc],
    outlines: Mapping[Hashable, Outline],
    nodes: Outline,
    hints: Mapping[int, Curve],
) -> Iterator[tuple[int, Curve]]:
    """Yield the position and the line of each arc whose hint runs into no other node."""
    for at, hint in hints.items():
        tail = outlines[arcs[at].tail]
        head = outlines[arcs[at].head]
        others = nodes.without(tail, head)
        if tail != head and not others.holds(_points([hint]).T).any():
            yield at, _clipped(hint, tail, head)


def _clipped(way: Curve, tail: Outline, head: Outline) -> Curve:
    return way.part(way.meets(tail, 0, 1), way.meets(head, 1, 0))


def _between_nodes(
    arcs: Sequence[Arc],
    outlines: Mapping[Hashable, Outline],
    nodes: Outline,
    done: Mapping[int, Curve],
) -> Iterator[tuple[int, Curve]]:
    """Yield the position and the line of each arc that is not a loop, nor `done`."""
    pairs = {(arc.tail, arc.head) for arc in arcs if not arc.bidirected}
    repeats: Counter[tuple[Hashable, Hashable]] = Counter()
    # In a picture of time, the same arc among the same neighbours comes up at every step.
    known: dict[Hashable, Curve] = {}
    tips = [curve.points[-1] for curve in done.values()]
    for at, arc in enumerate(arcs):
        if arc.tail == arc.head or at in done:
            continue
        origin = outlines[arc.tail].centre
        span = outlines[arc.head].centre - origin
        solids = nodes
        if arc.bidirected:
            # Arches that end at one node would otherwise hide each other's arrowheads.
            solids = Outline.stacked([*outlines.values(), *(Outline(tip, 1, 1) for tip in tips)])
        away = solids.centre - origin
        reach = abs(span) / 2 + max(_BENDS) + solids.a + solids.b
        near = (abs(away - span / 2) < reach) & (away != 0) & (away != span)
        others = solids._replace(centre=away.round(1)).only(near)
        tail = outlines[arc.tail]._replace(centre=0j)
        head = outlines[arc.head]._replace(centre=complex(np.round(span, 1)))
        two_way = (arc.head, arc.tail) in pairs
        side = _side(origin, span, nodes)
        lane = repeats[arc.tail, arc.head]
        repeats[arc.tail, arc.head] += not arc.bidirected
        case = tail, head, two_way, lane, arc.bidirected, side, *(f.tobytes() for f in others)
        if case not in known:
            if arc.bidirected:
                outward = ((origin + span / 2 - nodes.centre.mean()) / span).imag
                ways = _arches(head.centre, int(np.sign(round(outward, 3))) or side)
            elif two_way or lane:
                # Arcs that run both ways each keep to their left, and a second one further out.
                ways = (_bow(head.centre, bend + 26 * lane + abs(span) / 50) for bend in _BENDS)
            else:
                ways = _detours(head.centre, side, others)
            known[case] = _clipped(_shortest_clear(list(ways), others), tail, head)
        curve = known[case].moved(origin)
        first, *_, last = curve.points
        tips += [first, last] if arc.bidirected else [last]
        yield at, curve


def _side(origin: complex, span: complex, nodes: Outline) -> int:
    """Return 1 if an arc had better bow to its left, else -1.

    That is upward or leftward; but along a row, arcs take turns, so that they do not cross.
    """
    side = 1 if span.real + span.imag > 0 else -1
    before = (nodes.centre.imag == origin.imag) & (nodes.centre.real < origin.real)
    return -side if span.imag == 0 and before.sum() % 2 else side


def _bow(span: complex, bend: float) -> Curve:
    """Return the line from 0 to `span`, pulled `bend` to its left."""
    pull = 1j * span / abs(span) * bend
    # A deep bow is squarer, to get round a large node.
    inward = span * max(0.25 - abs(bend) / 600, 0)
    return Curve(0j, inward + pull, span - inward + pull, span)


def _arches(span: complex, side: int) -> Iterator[Curve]:
    """Yield bows that are plainly curved, those to one `side` first."""
    for bend, sign in product(_BENDS, (side, -side)):
        yield _bow(span, sign * (bend + 22 + abs(span) / 8))


def _detours(span: complex, side: int, obstacles: Outline) -> Iterator[Curve]:
    """Yield the straight line; bows, those to one `side` first; then S-bends."""
    yield _bow(span, 0)
    girth = float(max(obstacles.a.max(initial=0), obstacles.b.max(initial=0)))
    bends = *_BENDS, *(girth * ratio + _CLEARANCE for ratio in (1.42, 1.5, 1.6, 1.75))
    for sign, bend in product((side, -side), bends):
        yield _bow(span, sign * bend)
    if span.real and span.imag:
        shares = 0.5, 0.75, 1
        for axis, out, back in product((span.real, 1j * span.imag), shares, shares):
            yield Curve(0j, out * axis, span - back * axis, span)


def _shortest_clear(ways: Sequence[Curve], obstacles: Outline) -> Curve:
    """Return the first of `ways` if it is clear, else the shortest of the clearest."""
    if not _hits(_points(ways[:1]), obstacles)[0]:
        return ways[0]
    lines = _points(ways)
    lengths = abs(np.diff(lines)).sum(axis=1).round(1)
    return ways[int(np.lexsort([lengths, _hits(lines, obstacles)])[0])]


def _hits(lines: Array, obstacles: Outline) -> Array:
    """Return how badly each row of points runs into `obstacles`, or passes too close to them."""
    dots = Outline(lines[..., None], _CLEARANCE, _CLEARANCE)
    line, sample, near = np.nonzero(obstacles.touches(dots))
    points = lines[line, sample]
    met = obstacles.only(near)
    badness = 20 * met.holds(points) + met.grown(_CLEARANCE).holds(points)
    return np.bincount(line, badness, minlength=len(lines))


def _loop(node: Outline, ink: Array) -> Curve:
    """Return a loop on the emptiest side of a node: the top, other things being equal."""
    loops = []
    for heading in _COMPASS:
        foot = node.rim(complex(heading.real * node.a, heading.imag * node.b)) - node.centre
        start = node.rim(foot + 8j * heading)
        end = node.rim(foot - 8j * heading)
        out = heading * _LOOP_REACH
        loops.append(Curve(start, start + out * (1 + 0.45j), end + out * (1 - 0.45j), end))
    return max(loops, key=lambda loop: abs(ink - loop.at(0.5)).min(initial=_LOOP_REACH))


def _label_spots(curve: Curve, arc: Arc) -> list[Outline]:
    """Return boxes for the label of `arc`, the best first: outside a bend, or above a line."""
    width, height = arc_label_size(arc)
    bulge = curve.at(0.5) - (curve.points[0] + curve.points[-1]) / 2
    outward = bulge if abs(bulge) > 0.5 else 0.1 + 1j
    spots = []
    for flip, t in product((1, -1), (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.12)):
        normal = 1j * np.exp(1j * np.angle(curve.velocity(t)))
        normal *= flip if (normal * outward.conjugate()).real > 0 else -flip
        room = (abs(normal.real) * width + abs(normal.imag) * height) / 2 + 3.5
        spots.append(Outline(curve.at(t) + normal * room, width / 2, height / 2))
    return spots


def clearest(spots: Sequence[Outline], solids: Outline, ink: Array) -> Outline:
    """Return the first of the `spots` that cover the fewest nodes and labels, and the least ink."""
    first = spots[0]
    reach = max(abs(spot.centre - first.centre) for spot in spots) + first.a + first.b
    near = ink[abs(ink - first.centre) < reach]
    covered = [spot.grown(3).touches(solids).sum() for spot in spots]
    crossed = [spot.grown(1).holds(near).sum() for spot in spots]
    return spots[int(np.lexsort([crossed, covered])[0])]
