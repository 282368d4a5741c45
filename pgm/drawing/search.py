"""Places found by search: for nodes that have none, and for a graph too crowded for layers."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from pgm.arrays import Array, Floats
from pgm.drawing.curves import Outline
from pgm.drawing.scene import Arc

_PER_POINT = 0.008
_PER_CROSSING = 0.4
_PER_NODE_PIERCED = 3.0
_PER_OVERLAP = 40.0
_GAP = 7
_MOVES = 2_000
_SPOTS = 40
_ROW_GAP = 22
_PAGE_SHARE = 3.0
"""The area of a crowded picture, as a multiple of the room that its nodes take."""


class Arrangement:
    """Nodes, some of them placed, and the cost of putting one of them at other spots."""

    def __init__(self, outlines: Mapping[Hashable, Outline], arcs: Sequence[Arc]) -> None:
        position = {key: at for at, key in enumerate(outlines)}
        pairs = [(position[arc.tail], position[arc.head]) for arc in arcs if arc.tail != arc.head]
        self.tails, self.heads = np.array(pairs, dtype=int).reshape(-1, 2).T
        centres, self.a, self.b, _ = Outline.stacked(outlines.values())
        self.centres = centres.astype(complex)
        self.is_placed = np.ones(len(outlines), dtype=bool)

    def neighbours(self, node: int) -> tuple[Array, Array]:
        """Return the centres of the placed parents of `node`, and of its placed children."""
        parents = self.tails[self.heads == node]
        children = self.heads[self.tails == node]
        return (
            self.centres[parents[self.is_placed[parents]]],
            self.centres[children[self.is_placed[children]]],
        )

    def costs(self, node: int, spots: Array) -> Floats:
        """Return, for each spot, a sum for long arcs, crossings, pierced nodes and overlaps."""
        is_other = self.is_placed & (np.arange(len(self.a)) != node)
        centres, a, b = self.centres[is_other], self.a[is_other], self.b[is_other]
        apart = is_other[self.tails] & is_other[self.heads]
        tails, heads = self.centres[self.tails[apart]], self.centres[self.heads[apart]]
        ends = np.concatenate(self.neighbours(node))

        here = spots[:, None]
        own = Outline(here, self.a[node] + _GAP, self.b[node] + _GAP)
        overlaps = own.touches(Outline(centres, a + _GAP, b + _GAP)).sum(axis=1)
        pierced = _pierces(tails, heads, own).sum(axis=1)
        lines = here[..., None], ends[:, None]
        pierced += _pierces(*lines, Outline(centres, a + _GAP, b + _GAP)).sum(axis=(1, 2))
        crossings = (_straddles(*lines, tails, heads) & _straddles(tails, heads, *lines)).sum(
            (1, 2)
        )
        costs: Floats = (
            _PER_POINT * abs(here - ends).sum(axis=1)
            + _PER_CROSSING * crossings
            + _PER_NODE_PIERCED * pierced
            + _PER_OVERLAP * overlaps
        )
        return costs


def _straddles(p: Array, q: Array, r: Array, s: Array) -> Array:
    """Return whether r and s lie on different sides of the line through p and q."""
    along = (q - p).conjugate()
    return np.asarray((along * (r - p)).imag * (along * (s - p)).imag < -1e-6)


def _pierces(start: Array, end: Array, oval: Outline) -> Array:
    """Return whether each line passes through each oval, and does not just end in it."""
    x = (start.real - oval.centre.real) / oval.a
    y = (start.imag - oval.centre.imag) / oval.b
    dx = (end - start).real / oval.a
    dy = (end - start).imag / oval.b
    length = dx * dx + dy * dy
    nearest = -(x * dx + y * dy)
    between = (nearest > 0.01 * length) & (nearest < 0.99 * length)
    return np.asarray(between & ((x * dy - y * dx) ** 2 < length))


def filled_in(
    shapes: Mapping[Hashable, Outline], known: Mapping[Hashable, complex], arcs: Sequence[Arc]
) -> dict[Hashable, complex]:
    """Return the `known` centres, with a free spot near its neighbours for each other node."""
    if len(known) == len(shapes):
        return dict(known)
    layout = Arrangement(
        {key: shapes[key]._replace(centre=known.get(key, 0)) for key in shapes}, arcs
    )
    is_placed = layout.is_placed
    is_placed[:] = [key in known for key in shapes]
    drawn = is_placed[layout.tails] & is_placed[layout.heads]
    drift = (layout.centres[layout.heads[drawn]] - layout.centres[layout.tails[drawn]]).sum() or -1j
    flow = drift / abs(drift)
    is_directed = all(arc.arrow for arc in arcs)
    rings = np.arange(-7, 8)
    offsets = 36 * (rings[:, None] + 1j * rings).ravel()
    while not is_placed.all():
        links = np.bincount(layout.tails, is_placed[layout.heads], len(is_placed))
        links += np.bincount(layout.heads, is_placed[layout.tails], len(is_placed))
        node = int(np.argmax(np.where(is_placed, -1, links)))
        parents, children = layout.neighbours(node)
        near = np.concatenate([parents, children]) if links[node] else layout.centres[is_placed]
        beyond = layout.centres[is_placed].real.max() + layout.a.max() + layout.a[node] + 4 * _GAP
        spots = np.append(near.mean() + offsets, complex(beyond, near.mean().imag))
        runs = np.hstack([spots[:, None] - parents, children - spots[:, None]])
        backward = ((runs / flow).real < 1).sum(axis=1) if is_directed else 0
        off_centre = 1e-4 * abs(spots - near.mean())
        best = np.argmin(layout.costs(node, spots) + backward / 2 + off_centre)
        layout.centres[node] = spots[best]
        is_placed[node] = True
    return dict(zip(shapes, layout.centres.tolist(), strict=True))


def packed(
    outlines: Mapping[Hashable, Outline], arcs: Sequence[Arc], layers: Mapping[Hashable, int]
) -> dict[Hashable, complex]:
    """Return centres in a small page, by simulated annealing, with every arc leading downward.

    The search starts from the `layers`, and from the order that `outlines` have along x.
    """
    layout = Arrangement(outlines, arcs)
    size = len(outlines)
    pitch = 2 * layout.b.max() + _ROW_GAP
    area = _PAGE_SHARE * max(1, len(arcs) / size / 1.8) * pitch * (2 * (layout.a + _GAP)).sum()
    depths = np.array([layers[key] for key in outlines])
    rows = max(depths.max() + 1, round(np.sqrt(area / 1.2) / pitch))
    width = area / (rows * pitch)
    across = np.argsort(np.argsort(layout.centres.real, kind="stable")) / size * width
    layout.centres = across - 1j * pitch * np.round(depths * (rows - 1) / max(depths.max(), 1))

    random = np.random.default_rng(0)
    for heat in np.geomspace(1.2, 0.02, min(max(_MOVES // size, 12), 60)):
        for node in random.permutation(size).tolist():
            parents, children = layout.neighbours(node)
            first = round(-parents.imag.min(initial=pitch) / pitch) + 1
            last = round(-children.imag.max(initial=-rows * pitch) / pitch) - 1
            spread = width * random.choice([0.03, 0.1, 0.4], _SPOTS)
            xs = random.normal(layout.centres[node].real, spread).clip(0, width)
            spots = xs - 1j * pitch * random.integers(first, last + 1, _SPOTS)
            spots[0] = layout.centres[node]
            noise = heat * random.gumbel(size=_SPOTS)
            layout.centres[node] = spots[np.argmin(layout.costs(node, spots) - noise)]
    return dict(zip(outlines, layout.centres.tolist(), strict=True))
