"""Pictures of Markov decision processes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm.arrays import Floats
from pgm.data.evidence import evidence_items
from pgm.drawing.dot import draw_scene
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options, check_choice, read_options
from pgm.drawing.scene import Arc, Node, Scene, Table
from pgm.drawing.text import count, joined, number, with_chance
from pgm.errors import ModelError
from pgm.files import FilePath
from pgm.templates.end import END
from pgm.templates.mdps.dynamics import Dynamics
from pgm.templates.mdps.policy import read_policy
from pgm.views.dynamic import dynamic_scene
from pgm.views.states import place_squares, state_name, state_nodes
from pgm.views.static import VIEWS

if TYPE_CHECKING:
    from graphviz import Digraph

    from pgm.templates.mdp import MDP

_MOST_BOXES = 16
"""With more pairs of a state and an action than this, actions are written on the arcs."""
_MOST_ENDINGS = 6
"""With more arcs to the end than this, each state has its chance of ending written in it."""
_HEADINGS = {
    word: heading
    for heading, words in {
        1: "right east r e →",
        -1: "left west l w ←",
        1j: "up north u n ↑",
        -1j: "down south d s ↓",
    }.items()
    for word in words.split()
}


def draw_mdp(model: MDP, path: FilePath | None, show: str, given: Any, **options: Any) -> Digraph:
    """Return the state diagram of an MDP, its policy and values, or its graph over time."""
    steps, policy = options.pop("steps", None), options.pop("policy", None)
    chosen = read_options(options, own=["show", "steps", "policy"])
    check_choice("show", show, [*VIEWS, "policy", "template"])
    if evidence_items(given):
        raise ModelError("An MDP's picture takes no evidence. Draw unroll(horizon, start) instead.")
    solved = show in ("policy", "beliefs") or policy is not None
    if show == "template" or steps is not None:
        if solved or show == "tables":
            raise ModelError("To see tables or a policy over time, draw unroll(horizon, start).")
        return draw_scene(
            dynamic_scene(model.timeline, show, None, steps, None, chosen), path, chosen
        )

    dynamics = model.dynamics
    scene = _states(dynamics, chosen)
    if solved:
        _add_policy(scene, model, policy)
        _note_endings(scene)
    elif show == "tables":
        _add_tables(scene, dynamics, chosen)
    elif np.diff(dynamics.process.first)[list(scene.nodes)].sum() <= _MOST_BOXES:
        _add_actions(scene, dynamics)
    else:
        _add_moves(scene, dynamics)
    if any(arc.head is END for arc in scene.arcs):
        scene.nodes[END] = Node(str(END), role="state", marks=("final",))
    place_squares(scene, dynamics.states)
    _orient(scene, dynamics)
    return draw_scene(scene, path, chosen)


def _states(dynamics: Dynamics, options: Options) -> Scene:
    from scipy.sparse import csr_array

    # The outcomes of a state's actions follow one another, so together they are its row.
    rows, ends = dynamics.outcomes.starts[dynamics.process.first], dynamics.outcomes.next_state
    size = len(dynamics.states)
    moves = csr_array((dynamics.arrivals >= 0, ends, rows), shape=(size, size), copy=True)
    scene = state_nodes(dynamics.states, moves, options)
    arcs = np.diff(rows)[list(scene.nodes)].sum()
    check_size(options.quick, nodes=len(scene.nodes), arcs=int(arcs))
    for state in scene.nodes:
        if dynamics.terminal[state]:
            scene.mark(state, "final")
    return scene


def _pairs(dynamics: Dynamics, state: int) -> Iterator[tuple[int, str]]:
    """Yield each pair of `state`, with the name of its action."""
    if not dynamics.terminal[state]:
        for pair in range(*dynamics.process.first[state : state + 2]):
            yield pair, str(dynamics.actions[dynamics.pair_actions[pair]])


def _outcomes(dynamics: Dynamics, pair: int) -> dict[tuple[Hashable, float], float]:
    """Return the chance of each next state, or END, and reward."""
    outcomes = dynamics.outcomes
    chances: dict[tuple[Hashable, float], float] = defaultdict(float)
    for at in range(*outcomes.starts[pair : pair + 2]):
        if (chance := float(outcomes.probability[at])) > 0:
            arrival = END if outcomes.terminated[at] else int(outcomes.next_state[at])
            chances[arrival, float(outcomes.reward[at])] += chance
    return chances


def _orient(scene: Scene, dynamics: Dynamics) -> None:
    """Turn a map so that actions such as "up" and "right" go that way, as for (row, column)."""
    points, drifts = scene.points, defaultdict[complex, complex](complex)
    for state in points:
        for pair, action in _pairs(dynamics, state):
            for (arrival, _), chance in _outcomes(dynamics, pair).items():
                if (heading := _HEADINGS.get(action.lower())) and arrival in points:
                    axis = 1j if heading.imag else 1
                    drifts[axis] += chance * (points[arrival] - points[state]) * axis / heading
    right, up = (max((1, 1j, -1, -1j), key=lambda way: (drifts[a] / way).real) for a in (1, 1j))
    if drifts[1] and drifts[1j] and (right / up).imag:
        scene.points = {at: complex((p / right).real, (p / up).real) for at, p in points.items()}


def _shows(scene: Scene, arrival: Hashable) -> bool:
    return arrival is END or arrival in scene.nodes


def _add_actions(scene: Scene, dynamics: Dynamics) -> None:
    """Put a box for each action between its state and its outcomes. A sure reward goes in it."""

    def paying(reward: float) -> str:
        return f"r = {number(reward)}" if reward else ""

    for state in list(scene.nodes):
        for pair, action in _pairs(dynamics, state):
            outcomes = _outcomes(dynamics, pair)
            first, *others = {reward for _, reward in outcomes}
            key = "action", pair
            scene.nodes[key] = Node(action, role="action", note="" if others else paying(first))
            scene.arcs.append(Arc(state, key, arrow=False))
            for (arrival, reward), chance in outcomes.items():
                label = joined(filter(None, [number(chance, 3), paying(reward) if others else ""]))
                if _shows(scene, arrival):
                    scene.arcs.append(Arc(key, arrival, label=label))


def _add_moves(scene: Scene, dynamics: Dynamics) -> None:
    """Draw one arc for each move, with the actions that may make it. A usual reward is left off."""
    moves: dict[tuple[int, Hashable], dict[tuple[float, float], list[str]]] = defaultdict(dict)
    rewards: Counter[float] = Counter()
    for state in scene.nodes:
        for pair, action in _pairs(dynamics, state):
            for (arrival, reward), chance in _outcomes(dynamics, pair).items():
                if _shows(scene, arrival):
                    moves[state, arrival].setdefault((-chance, reward), []).append(action)
                    rewards[reward] += 1
    usual = max(rewards, key=rewards.__getitem__, default=0.0)
    for (state, arrival), ways in moves.items():
        lines = [
            f"{joined(actions)}: {number(-chance, 3)}"
            + f", r = {number(reward)}" * (reward != usual)
            for (chance, reward), actions in sorted(ways.items())
        ]
        scene.arcs.append(Arc(state, arrival, label=tuple(lines)))
    scene.captions.append(f"r = {number(usual)} where no other reward is shown")


def _add_tables(scene: Scene, dynamics: Dynamics, options: Options) -> None:
    for state in scene.nodes:
        rows, arrivals = [], {}
        for pair, action in _pairs(dynamics, state):
            for (arrival, reward), chance in _outcomes(dynamics, pair).items():
                name = dynamics.states[arrival] if isinstance(arrival, int) else arrival
                rows.append([action, state_name(name), number(chance), number(reward)])
                arrivals[arrival] = Arc(state, arrival)
        scene.arcs += [arc for arrival, arc in arrivals.items() if _shows(scene, arrival)]
        if kept := rows[: options.max_rows]:
            omitted = f"… {count(len(rows) - len(kept), 'more row')}" * (kept != rows)
            scene.change(state, body=Table(["action", "to", "p", "r"], kept, 2, omitted))


def _add_policy(scene: Scene, model: MDP, policy: Any) -> None:
    """Write each state's action and value in it, and draw only the moves that the policy makes."""
    dynamics = model.dynamics
    best = model.solve() if policy is None else None
    taken: Floats = read_policy(dynamics, best or policy)
    values = (best.values if best else model.evaluate(policy)).to_numpy()
    caption = f"{'optimal' if best else 'given'} policy, discount {number(model.discount)}"
    if taken.ndim == 2:
        taken, values, caption = taken[0], values[0], f"{caption}, at step 0 of {len(taken)}"
    scene.captions.append(caption)
    for state in scene.nodes:
        rows = []
        moves: dict[Hashable, float] = defaultdict(float)
        for pair, action in _pairs(dynamics, state):
            if taken[pair] > 0:
                rows.append(["do", with_chance(action, taken[pair])])
                for (arrival, _), chance in _outcomes(dynamics, pair).items():
                    moves[arrival] += taken[pair] * chance
        if rows:
            scene.change(state, body=Table([], [*rows, ["value", number(values[state])]], keys=1))
        scene.arcs += [
            Arc(state, arrival, "chosen" if chance >= 0.5 else "plain", number(chance, 3))
            for arrival, chance in moves.items()
            if _shows(scene, arrival)
        ]


def _note_endings(scene: Scene) -> None:
    endings = [arc for arc in scene.arcs if arc.head is END]
    if len(endings) > _MOST_ENDINGS:
        scene.arcs = [arc for arc in scene.arcs if arc.head is not END]
        for arc in endings:
            scene.change(arc.tail, note=f"ends: {arc.label}")
