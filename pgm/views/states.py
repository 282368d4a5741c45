"""State diagrams, in which a node is a state and is keyed by its position."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pgm.arrays import Sparse
from pgm.checks import is_several
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.scene import Node, Scene
from pgm.views.focus import neighbourhood, part_caption
from pgm.views.protocols import States

_MOST_PLACED = 256
_MOST_WITH_CHORDS = 5
_WORDS = {
    1: "right east r e →",
    -1: "left west l w ←",
    1j: "up north u n ↑",
    -1j: "down south d s ↓",
}
_HEADINGS = {word: heading for heading, words in _WORDS.items() for word in words.split()}


class Outcome(NamedTuple):
    """Where an action may lead, and what it pays on the way."""

    arrival: Hashable
    reward: float


Choices: TypeAlias = dict[tuple[int, Any], dict[Outcome, float]]
"""For the position of a state, and an action, the chance of each outcome."""


def pick_states(states: States, asked: Any) -> list[int]:
    """Return the positions of one state, several, or None. A tuple is one state if it can be."""
    if asked is None:
        return []
    if states.find(asked) is not None or not is_several(asked):
        return [states.position(asked)]
    return sorted(map(states.position, asked))


def state_name(state: Any) -> str:
    """Return a state as text; a tuple has no quotes inside it."""
    if type(state) is tuple and len(state) > 1:
        return f"({', '.join(map(str, state))})"
    return str(state)


def state_nodes(states: States, moves: Sparse, options: Options) -> Scene:
    """Return the states that `options` ask to see, with no arcs yet."""
    scene = Scene(direction="LR", find=lambda name: [states.position(name)])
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


def arrange_states(scene: Scene, states: States, options: Options, choices: Choices) -> None:
    """Draw the states as their map or ring, if they make one. Otherwise Graphviz places them."""
    # The lines of a map are cut to fit our own shapes, and on its side would cross frames' titles.
    on_its_side = bool(scene.frames) and options.rankdir in ("TB", "BT")
    if "shape" in options.node_attr or on_its_side:
        return
    if len(scene.nodes) > _MOST_PLACED or not all(isinstance(at, int) for at in scene.nodes):
        return
    if not (squares := _squares(scene, states)):
        scene.ring = not scene.frames and _is_ring(scene)
        return
    right, up = _axes(squares, choices)
    for at, square in squares.items():
        scene.places[at] = -round((square / up).real), (square / right).real


def _is_ring(scene: Scene) -> bool:
    """Return whether each state is joined to the next and, unless they are few, to no other."""
    order = list(scene.nodes)
    sides = set(map(frozenset, pairwise([*order, order[0]])))
    joined = {frozenset((arc.tail, arc.head)) for arc in scene.arcs if arc.tail != arc.head}
    return sides == joined or (sides < joined and len(order) <= _MOST_WITH_CHORDS)


def _squares(scene: Scene, states: States) -> dict[Hashable, complex]:
    """Return the point of each state, if they are squares and arcs join only neighbours.

    A square is a pair (x, y), or a number that counts along each row from the top. Other states
    may be the squares of one row.
    """
    labels = {at: states[at] for at in scene.nodes}
    points = {at: complex(column) for column, at in enumerate(labels)}
    if all(type(xy) is tuple and list(map(type, xy)) == [int, int] for xy in labels.values()):
        points = {at: complex(*xy) for at, xy in labels.items()}
    elif all(type(label) is int for label in labels.values()):
        strides = {abs(labels[arc.head] - labels[arc.tail]) for arc in scene.arcs} - {0}
        if len(strides) == 2 and 1 in strides:
            width = max(strides)
            points = {at: complex(label % width, -(label // width)) for at, label in labels.items()}
    local = all(abs(points[arc.head] - points[arc.tail]) <= 1 for arc in scene.arcs)
    compact = np.ptp(np.real(list(points.values()))) < 2 * len(points)
    return points if local and compact else {}


def _axes(squares: Mapping[Hashable, complex], choices: Choices) -> tuple[complex, complex]:
    """Return the ways that actions such as "right" and "up" go, which turns (row, column).

    With no such actions, a map that would be far taller than wide is taken for (row, column).
    """
    drifts: dict[complex, complex] = {1: 0, 1j: 0}
    for (state, action), outcomes in choices.items():
        heading = _HEADINGS.get(str(action).lower())
        for (arrival, _), chance in outcomes.items():
            if heading and arrival in squares:
                axis = 1j if heading.imag else 1
                drifts[axis] += chance * (squares[arrival] - squares[state]) * axis / heading
    right, up = (max((1, 1j, -1, -1j), key=lambda way: (drifts[a] / way).real) for a in drifts)
    if all(drifts.values()) and (right / up).imag:
        return right, up
    points = np.array(list(squares.values()))
    return (1j, -1) if np.ptp(points.imag) + 1 > 2 * (np.ptp(points.real) + 1) else (1, 1j)
