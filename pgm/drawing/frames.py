"""Boxes around groups and plates, which may nest or cross, and must hold no other node."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations, islice, permutations

import numpy as np

from pgm.drawing import theme
from pgm.drawing.curves import Outline
from pgm.drawing.effort import layers_of
from pgm.drawing.lines import label_width
from pgm.drawing.scene import Frame, Scene
from pgm.errors import ModelError

_RIM = 10
_TITLE_LINE = 14
_MOST_ORDERS = 50_000


def frame_boxes(
    frames: Sequence[Frame],
    outlines: Mapping[Hashable, Outline],
    extras: Sequence[list[Outline]] = (),
) -> list[Outline]:
    """Return a box for each frame, around its nodes, its `extras` and the frames inside it."""
    boxes: dict[int, Outline] = {}
    for at in inner_first(frames):
        frame = frames[at]
        parts = [outlines[key] for key in frame.members] + (extras[at] if extras else [])
        parts += [boxes[inner] for inner in boxes if holds(frame, frames[inner])]
        centres, a, b, _ = Outline.stacked(parts)
        # Frames that cross keep their edges and titles apart.
        rim = _RIM + 9 * sum(cross(frame, frames[other]) for other in boxes)
        left = np.min(centres.real - a) - rim
        right = np.max(centres.real + a) + rim
        bottom = np.min(centres.imag - b) - rim - _title_height(frame) * frame.is_plate
        top = np.max(centres.imag + b) + rim + _title_height(frame) * (not frame.is_plate)
        width = max(right - left, label_width(frame.title, theme.TEXT_SIZE) + 12)
        boxes[at] = Outline(complex(left + right, bottom + top) / 2, width / 2, (top - bottom) / 2)
    return [boxes[at] for at in range(len(frames))]


def title_spots(frame: Frame, box: Outline) -> list[Outline]:
    """Return boxes for the title, the best first: atop a group, or in a plate's bottom corners."""
    title = Outline(0, label_width(frame.title, theme.TEXT_SIZE) / 2, _title_height(frame) / 2)
    across = box.a - title.a - 6
    rise = box.b - title.b - 4
    if frame.is_plate:
        offsets = [complex(side * across, -rise) for side in (1, -1)]
    else:
        offsets = [complex(side * across, rise) for side in (0, -1, 1, -0.5, 0.5)]
    return [title._replace(centre=box.centre + offset) for offset in offsets]


def _title_height(frame: Frame) -> float:
    return 2 + _TITLE_LINE * len(frame.title)


def inner_first(frames: Sequence[Frame]) -> list[int]:
    """Return the positions of `frames`, each before any that holds it."""
    return sorted(range(len(frames)), key=lambda at: len(frames[at].members))


def holds(outer: Frame, inner: Frame) -> bool:
    """Return whether every member of `inner` is in `outer`."""
    return set(inner.members) <= set(outer.members)


def cross(one: Frame, other: Frame) -> bool:
    """Return whether two frames share some members, though neither holds the other."""
    shared = set(one.members) & set(other.members)
    return 0 < len(shared) < min(len(one.members), len(other.members))


def intruders(
    frames: Sequence[Frame], outlines: Mapping[Hashable, Outline]
) -> Iterator[tuple[Frame, Hashable]]:
    """Yield each frame with a node that it would wrongly take in, or whose frame it would touch."""
    boxes = frame_boxes(frames, outlines)
    keys = list(outlines)
    nodes = Outline.stacked(outlines.values()).grown(2)
    for frame, box in zip(frames, boxes, strict=True):
        inside = set(frame.members)
        touched = (keys[at] for at in np.flatnonzero(box.touches(nodes)))
        yield from ((frame, key) for key in touched if key not in inside)
    for (frame, box), (other, its_box) in combinations(zip(frames, boxes, strict=True), 2):
        if set(frame.members).isdisjoint(other.members) and box.grown(4).touches(its_box):
            yield frame, other.members[0]


def arrange_in_bands(scene: Scene) -> None:
    """Place nodes by layer, in a band for each combination of frames, so that frames can cross."""
    frames = [set(frame.members) for frame in scene.frames]
    bands: dict[tuple[bool, ...], list[Hashable]] = {}
    for key in scene.nodes:
        bands.setdefault(tuple(key in frame for frame in frames), []).append(key)
    outside = bands.pop((False,) * len(frames), [])
    orders = islice(permutations(bands), _MOST_ORDERS)
    if not (order := next(filter(_keeps_frames_whole, orders), None)):
        raise ModelError("These groups and plates cross in too many ways. Give positions=.")
    layers = layers_of(scene)
    framed = [layers[key] for keys in bands.values() for key in keys]
    beside = [key for key in outside if min(framed) <= layers[key] <= max(framed)]
    reached = 0
    for keys in [*(bands[band] for band in order), beside]:
        reached += _place_band(scene, keys, layers, reached)
    # What lies before or after all the frames needs no band of its own.
    for key in outside:
        if key not in beside:
            scene.places[key] = _free_row(scene, key, layers[key]), layers[key]


def _free_row(scene: Scene, key: Hashable, layer: int) -> int:
    """Return the row of `layer` that is nearest to the placed neighbours of `key`, and empty."""
    ends = [
        end for arc in scene.arcs if key in (arc.tail, arc.head) for end in (arc.tail, arc.head)
    ]
    wanted = np.mean([scene.places[end][0] for end in ends if end in scene.places] or [0])
    taken = {row for row, column in scene.places.values() if column == layer}
    free = (row for row in range(len(scene.nodes)) if row not in taken)
    return min(free, key=lambda row: abs(row - wanted))


def _keeps_frames_whole(order: Sequence[tuple[bool, ...]]) -> bool:
    """Return whether the bands of each frame come one after another."""
    starts = np.diff(np.array(order, dtype=int), axis=0, prepend=0) > 0
    return bool((starts.sum(axis=0) == 1).all())


def _place_band(
    scene: Scene, keys: Sequence[Hashable], layers: Mapping[Hashable, int], first: int
) -> int:
    """Place `keys` in the rows from `first` on, and return how many rows they take."""
    filled: dict[int, int] = {}
    for key in keys:
        row = filled.get(layers[key], 0)
        scene.places[key] = first + row, layers[key]
        filled[layers[key]] = row + 1
    return max(filled.values(), default=0)
