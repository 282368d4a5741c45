"""State diagrams, in which a node is a state and is keyed by its position."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pgm.arrays import Sparse
from pgm.data.states import States
from pgm.drawing.effort import check_size
from pgm.drawing.focus import part_caption, within
from pgm.drawing.options import Options
from pgm.drawing.scene import Arc, Node, Scene
from pgm.drawing.text import number
from pgm.errors import ModelError


def pick_states(states: States, asked: Any) -> list[int]:
    """Return the positions of one state, several, or None. A tuple is one state if it can be."""
    if asked is None:
        return []
    if states.find(asked) is not None or isinstance(asked, str) or not isinstance(asked, Iterable):
        return [states.position(asked)]
    return sorted(map(states.position, asked))


def state_name(state: Any) -> str:
    """Return a state as text; a tuple has no quotes inside it."""
    return f"({', '.join(map(str, state))})" if type(state) is tuple and state[1:] else str(state)


def state_nodes(states: States, moves: Sparse, options: Options) -> Scene:
    """Return the states that `options` ask to see, with no arcs yet."""
    shown: Any = range(len(states))
    captions = []
    if options.around is not None:
        if not (centres := pick_states(states, options.around)):
            raise ModelError("around= needs at least one state.")
        links = (moves + moves.T).tocsr()
        shown = within(
            options.radius,
            centres,
            lambda at: links.indices[links.indptr[at] : links.indptr[at + 1]].tolist(),
        )
        captions = part_caption(len(shown), len(states), "state", (states[at] for at in centres))
    check_size(options.quick, nodes=len(shown))
    nodes = {at: Node(state_name(states[at]), role="state") for at in shown}
    scene = Scene(nodes, captions=captions, direction=None)
    for at in pick_states(states, options.highlight):
        scene.mark(at, "highlighted")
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


def state_diagram(states: States, moves: Sparse, options: Options) -> Scene:
    """Return the states of a chain, and an arc with its probability for each possible move."""
    scene = state_nodes(states, moves, options)
    shown = np.array(list(scene.nodes))
    among = moves[shown][:, shown].sorted_indices().tocoo()
    check_size(options.quick, nodes=len(shown), arcs=among.nnz)
    entries = zip(shown[among.row].tolist(), shown[among.col].tolist(), among.data, strict=True)
    scene.arcs = [Arc(tail, head, label=number(chance, 3)) for tail, head, chance in entries]
    place_squares(scene, states)
    return scene
