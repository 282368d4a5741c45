"""Lines for arcs between nodes whose positions are known, steered around the other nodes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from pgm.arrays import Array
from pgm.drawing.curves import Curve, Outline, crossings
from pgm.drawing.scene import Arc

CLEARANCE = 6
FINELY = np.linspace(0, 1, 61)
_COARSELY = np.linspace(0, 1, 12)
_BENDS = (16, 28, 42, 58, 76, 98, 124, 155, 190, 230, 280, 340)
_MOST_ARCS_UNTANGLED = 300
_COMPASS = (1j, -1j, -1, 1, *np.exp(1j * np.pi * np.array([3, 1, 5, 7]) / 4).tolist())
_LOOP_REACH = 30


def route(arcs: Sequence[Arc], outlines: dict[Hashable, Outline]) -> list[Curve]:
    """Return each arc's line from outline to outline: of two clear ways, the less tangled."""
    ways = dict(_all_ways(arcs, outlines))
    curves = {at: found[0] for at, found in ways.items()}
    if len(ways) <= _MOST_ARCS_UNTANGLED:
        lines = [found[0].at(_COARSELY) for found in ways.values() if len(found) == 1]
        for at in (at for at, found in ways.items() if len(found) > 1):
            others = np.reshape(lines, (-1, len(_COARSELY)))
            curves[at] = min(ways[at], key=lambda way: crossings(way.at(_COARSELY), others))
            lines.append(curves[at].at(_COARSELY))
    if loops := [at for at, arc in enumerate(arcs) if arc.tail == arc.head]:
        taken = ink(curves.values())
        for at in loops:
            curves[at] = _loop(outlines[arcs[at].tail], taken)
            taken = np.append(taken, curves[at].at(FINELY))
    return [curves[at] for at in range(len(arcs))]


def ink(curves: Iterable[Curve]) -> Array:
    """Return points all along `curves`, one curve after another."""
    return np.array([curve.at(FINELY) for curve in curves]).ravel()


def _all_ways(
    arcs: Sequence[Arc], outlines: dict[Hashable, Outline]
) -> Iterator[tuple[int, list[Curve]]]:
    """Yield the position and the best ways of each arc that is not a loop."""
    nodes = Outline.stacked(outlines.values())
    sharing = Counter(frozenset((arc.tail, arc.head)) for arc in arcs)
    lanes: Counter[tuple[Hashable, Hashable]] = Counter()
    # In a picture of time, the same arc among the same neighbours comes up at every step.
    known: dict[Hashable, list[Curve]] = {}
    for at, arc in enumerate(arcs):
        if arc.tail == arc.head:
            continue
        lanes[arc.tail, arc.head] += sharing[frozenset((arc.tail, arc.head))] > 1
        tail, head, lane = outlines[arc.tail], outlines[arc.head], lanes[arc.tail, arc.head]
        span, away = head.centre - tail.centre, nodes.centre - tail.centre
        reach = abs(span) / 2 + max(_BENDS) + nodes.a + nodes.b
        near = (abs(away - span / 2) < reach) & (away != 0) & (away != span)
        others = Outline(away[near].round(1), *(field[near] for field in nodes[1:]))
        tail, head = tail._replace(centre=0j), head._replace(centre=complex(np.round(span, 1)))
        case = tail, head, lane, *(field.tobytes() for field in others)
        if case not in known:
            known[case] = [
                way.part(way.meets(tail, inside=0), way.meets(head, inside=1))
                for way in _ways(head.centre, lane, others)
            ]
        yield at, [Curve(*(p + outlines[arc.tail].centre for p in way)) for way in known[case]]


def _ways(span: complex, lane: int, obstacles: Outline) -> list[Curve]:
    """Return the usual line from 0 to `span` if it is clear, else the shortest of the clearest.

    Arcs that share their nodes keep to the left, in lanes numbered from 1.
    """
    girth = max(obstacles.a.max(initial=0), obstacles.b.max(initial=0))
    curves = list(_lanes(span, lane) if lane else _detours(span, girth))
    if not _hits(curves[0].at(FINELY)[None], obstacles)[0]:
        return curves[:1]
    points = np.array([curve.at(FINELY) for curve in curves])
    hits = _hits(points, obstacles)
    lengths = np.where(hits == hits.min(), abs(np.diff(points)).sum(axis=1).round(1), np.inf)
    best = np.argsort(lengths, kind="stable")[: 1 if lane else 2]
    return [curves[at] for at in best if lengths[at] < 1.1 * lengths.min()]


def _hits(lines: Array, obstacles: Outline) -> Array:
    """Return how badly each row of points runs into `obstacles`, or passes too close to them."""
    dots = Outline(lines[..., None], CLEARANCE, CLEARANCE, 1)
    line, point, near = np.nonzero(obstacles.touches(dots))
    points, met = lines[line, point], Outline(*(field[near] for field in obstacles))
    badness = 20 * met.holds(points) + met.grown(CLEARANCE).holds(points)
    return np.bincount(line, badness, minlength=len(lines))


def _lanes(span: complex, lane: int) -> Iterator[Curve]:
    wider = 28 * (lane - 1) + max(abs(span) - 120, 0) / 25
    return (Curve.bowed(0j, span, bend + wider) for bend in _BENDS)


def _detours(span: complex, girth: float) -> Iterator[Curve]:
    """Yield the straight line; bows, those above or to the left first; then S-bends."""
    yield Curve.bowed(0j, span, 0)
    bends = *_BENDS, *(float(girth) * ratio + CLEARANCE for ratio in (1.42, 1.5, 1.6, 1.75))
    for side in (1, -1) if span.real + span.imag > 0 else (-1, 1):
        yield from (Curve.bowed(0j, span, side * bend) for bend in bends)
    for axis in (span.real, 1j * span.imag) if span.real and span.imag else ():
        for out, back in product((0.5, 0.75, 1), repeat=2):
            yield Curve(0j, out * axis, span - back * axis, span)


def _loop(outline: Outline, taken: Array) -> Curve:
    """Return a loop on the emptiest side of a node: the top, other things being equal."""
    loops = [Curve.loop(outline, way, _LOOP_REACH) for way in _COMPASS]
    return max(loops, key=lambda loop: abs(taken - loop.at(0.5)).min(initial=_LOOP_REACH))
