"""State diagrams, in which a node is a state and is keyed by its position."""

from collections.abc import Iterable, Sequence
from typing import Any

from pgm.arrays import Sparse
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.scene import Node, Scene
from pgm.views.focus import neighbourhood, part_caption
from pgm.views.protocols import States


def pick_states(states: States, asked: Any) -> list[int]:
    """Return the positions of one state, several, or None. A tuple is one state if it can be."""
    if asked is None:
        return []
    if states.find(asked) is not None or isinstance(asked, str) or not isinstance(asked, Iterable):
        return [states.position(asked)]
    return sorted(map(states.position, asked))


def state_name(state: Any) -> str:
    """Return a state as text; a tuple has no quotes inside it."""
    if type(state) is tuple and len(state) > 1:
        return f"({', '.join(map(str, state))})"
    return str(state)


def state_nodes(states: States, moves: Sparse, options: Options) -> Scene:
    """Return the states that `options` ask to see, with no arcs yet."""
    scene = Scene(direction=None)
    shown: Sequence[int] = range(len(states))
    if options.around is not None:
        centres = pick_states(states, options.around)
        links = (moves + moves.T).tocsr()

        def neighbours(state: int) -> list[int]:
            return list(map(int, links.indices[links.indptr[state] : links.indptr[state + 1]]))

        shown = sorted(neighbourhood(centres, neighbours, options))
        names = [state_name(states[at]) for at in centres]
        scene.captions += part_caption(len(shown), len(states), "state", names)
    check_size(options.quick, nodes=len(shown))
    scene.nodes = {at: Node(state_name(states[at]), role="state") for at in shown}
    scene.mark(pick_states(states, options.highlight), "highlighted")
    return scene


def place_squares(scene: Scene, states: States) -> None:
    """If the states are squares, and arcs join only neighbours, draw them as their map.

    A square is a pair (x, y), or a number that counts along each row from the top.
    """
    if not all(isinstance(at, int) for at in scene.nodes):
        return
    labels: dict[Any, Any] = {at: states[at] for at in scene.nodes}
    if all(type(label) is int and 0 <= label < 2 * len(labels) for label in labels.values()):
        strides = {abs(labels[arc.head] - labels[arc.tail]) for arc in scene.arcs} - {0}
        if len(strides) == 2 and 1 in strides:
            width = max(strides)
            labels = {at: (label % width, -(label // width)) for at, label in labels.items()}
    if all(type(xy) is tuple and list(map(type, xy)) == [int, int] for xy in labels.values()):
        points = {at: complex(*xy) for at, xy in labels.items()}
        if all(abs(points[arc.head] - points[arc.tail]) <= 1 for arc in scene.arcs):
            scene.points = points
