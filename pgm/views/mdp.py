"""Pictures of Markov decision processes."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import pandas as pd

from pgm.arrays import Floats
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.scene import Arc, Node, Scene, Table
from pgm.drawing.text import count, joined, number, with_chance
from pgm.errors import ModelError
from pgm.views.dynamic import Timeline, timeline_scene
from pgm.views.protocols import States
from pgm.views.states import Choices, Outcome, arrange_states, state_name, state_nodes
from pgm.views.static import VIEWS

_END = "END"
"""The key of the node to which `terminated` rows lead."""
_MOST_BOXES = 16
"""With more pairs of a state and an action than this, actions are written on the arcs."""
_MOST_ENDINGS = 6
"""With more arcs to the end than this, each state has its chance of ending written in it."""


class MDP(Protocol):
    """A Markov decision process."""

    @property
    def table(self) -> pd.DataFrame: ...
    @property
    def actions(self) -> Sequence[Any]: ...
    @property
    def discount(self) -> float: ...
    @property
    def network(self) -> Timeline: ...
    def solve(self) -> Any: ...
    def evaluate(self, policy: Any, /) -> Any: ...
    def _action_probabilities(self, policy: Any, /) -> Floats: ...


def mdp_scene(model: MDP, states: States, options: Options) -> Scene:
    """Return the state diagram of an MDP, its policy and values, or its network over time."""
    options.check_view(*VIEWS, "policy", "template")
    unroll = "Draw unroll(horizon, start) instead."
    options.refuse("given", "do", of="an MDP", advice=unroll)
    solved = options.show in ("policy", "beliefs") or options.policy is not None
    if options.show == "template" or options.steps is not None:
        if solved or options.show == "tables":
            raise ModelError(f"An MDP over time shows no tables or policy. {unroll}")
        return timeline_scene(model.network, replace(options, show="structure"))

    scene, choices = _states_and_choices(model.table, states, options)
    structure = replace(scene, nodes=dict(scene.nodes), arcs=[], captions=list(scene.captions))
    add_arcs = _add_actions if len(choices) <= _MOST_BOXES else _add_moves
    add_arcs(structure, choices, options.digits)
    _add_end(structure)
    if options.show == "tables":
        options.refuse("policy", of="an MDP's tables", advice='Use show="policy".')
        _add_tables(scene, choices, states, options)
    elif solved:
        _add_policy(scene, choices, model, options)
    else:
        scene = structure
    if scene is not structure:
        _add_end(scene)
        scene.base = structure
    if all(isinstance(key, int) for key in scene.nodes):
        _arrange(scene, choices, states, options)
    return scene


def _arrange(scene: Scene, choices: Choices, states: States, options: Options) -> None:
    """Place the states by all their moves, and not only those shown, so that every view agrees.

    A structure with boxes for actions is laid out freely, and only a true map departs from it.
    """
    moves = ((state, to) for (state, _), outcomes in choices.items() for to, _ in outcomes)
    whole = replace(scene, arcs=[Arc(*move) for move in moves if move[1] in scene.nodes], places={})
    arrange_states(whole, states, options, choices)
    is_map = len({row for row, _ in whole.places.values()}) > 1
    if is_map or len(choices) > _MOST_BOXES:
        scene.places = whole.places
        scene.ring = whole.ring


def _add_end(scene: Scene) -> None:
    """Add the end if an arc leads to it, and drop the arcs that leave the picture."""
    if any(arc.head == _END for arc in scene.arcs):
        scene.nodes[_END] = Node(_END, role="state", marks=("final",))
    scene.arcs = [arc for arc in scene.arcs if arc.head in scene.nodes]


def _states_and_choices(
    table: pd.DataFrame, states: States, options: Options
) -> tuple[Scene, Choices]:
    """Return the states that `options` ask to see, and what can be done in them."""
    from scipy.sparse import csr_array

    table = table[table["probability"] > 0]
    table = table.assign(**{end: states.encode(table[end]) for end in ("state", "next_state")})
    going = table[~table["terminated"]]
    ends = going["state"], going["next_state"]
    moves = csr_array((going["probability"], ends), shape=(len(states), len(states)))
    scene = state_nodes(states, moves, options)
    table = table[table["state"].isin(scene.nodes)]
    check_size(options.quick, nodes=len(scene.nodes), arcs=len(table))
    choices: Choices = defaultdict(lambda: defaultdict(float))
    for row in table.to_dict("records"):
        arrival = _END if row["terminated"] else row["next_state"]
        choices[row["state"], row["action"]][Outcome(arrival, row["reward"])] += row["probability"]
    exits = scene.nodes.keys() - {state for state, _ in choices}
    scene.mark(exits, "final")
    for state, rewards in going[going["next_state"].isin(exits)].groupby("next_state")["reward"]:
        if len(exits) > 1 and rewards.nunique() == 1 and (reward := rewards.iloc[0]):
            sign = "+" if reward > 0 else "−"
            scene.change(state, note=f"r = {sign}{number(abs(reward), digits=options.digits)}")
            scene.mark([state], "gain" if reward > 0 else "loss")
    return scene, choices


def _add_actions(scene: Scene, choices: Choices, digits: int | None) -> None:
    """Put a box for each action between its state and its outcomes. A sure reward goes in it."""
    for (state, action), outcomes in choices.items():
        box = "action", state, action
        sure = len({outcome.reward for outcome in outcomes}) == 1
        scene.nodes[box] = Node(str(action), role="action")
        scene.arcs.append(Arc(state, box, arrow=False))
        for (arrival, reward), chance in outcomes.items():
            label = number(chance, 3, digits)
            if reward and sure:
                scene.change(box, note=f"r = {number(reward, digits=digits)}")
            elif reward:
                label += f", r = {number(reward, digits=digits)}"
            scene.arcs.append(Arc(box, arrival, label=label))


def _add_moves(scene: Scene, choices: Choices, digits: int | None) -> None:
    """Draw one arc for each move, with the actions that may make it. A usual reward is left off."""
    moves: dict[tuple[int, Hashable], dict[tuple[float, float], list[Any]]] = defaultdict(dict)
    rewards: Counter[float] = Counter()
    for (state, action), outcomes in choices.items():
        for (arrival, reward), chance in outcomes.items():
            moves[state, arrival].setdefault((chance, reward), []).append(action)
            rewards[reward] += 1
    [(usual, _)] = rewards.most_common(1)
    for (state, arrival), ways in moves.items():
        lines = []
        for (chance, reward), actions in sorted(ways.items(), reverse=True):
            paying = "" if reward == usual else f", r = {number(reward, digits=digits)}"
            lines.append(f"{joined(actions)}: {number(chance, 3, digits)}{paying}")
        scene.arcs.append(Arc(state, arrival, label=tuple(lines)))
    scene.captions.append(f"r = {number(usual, digits=digits)} where no other reward is shown")


def _add_tables(scene: Scene, choices: Choices, states: States, options: Options) -> None:
    digits = options.digits
    tables: dict[int, list[list[str]]] = defaultdict(list)
    for (state, action), outcomes in choices.items():
        for (arrival, reward), chance in outcomes.items():
            name = state_name(states[arrival]) if isinstance(arrival, int) else _END
            tables[state].append(
                [str(action), name, number(chance, digits=digits), number(reward, digits=digits)]
            )
            scene.arcs.append(Arc(state, arrival))
    scene.arcs = list(dict.fromkeys(scene.arcs))
    for state, rows in tables.items():
        kept = rows[: options.max_rows]
        omitted = "" if kept == rows else f"… {count(len(rows) - len(kept), 'more row')}"
        scene.change(state, body=Table(["action", "to", "p", "r"], kept, 2, omitted))


def _add_policy(scene: Scene, choices: Choices, model: MDP, options: Options) -> None:
    """Write each state's action and value in it, and draw only the moves that the policy makes."""
    policy = options.policy
    digits = options.digits
    kind = "optimal" if policy is None else "given"
    caption = f"{kind} policy, discount {number(model.discount)}"
    if policy is None:
        policy = model.solve()
        values = policy.values.to_numpy()
    else:
        values = model.evaluate(policy).to_numpy()
    if values.ndim == 2:
        caption += f", at step 0 of {len(values)}"
        values = values[0]
    scene.captions.append(caption)

    probabilities = model._action_probabilities(policy)
    columns = {action: at for at, action in enumerate(model.actions)}
    rules: dict[int, list[list[str]]] = defaultdict(list)
    moves: dict[tuple[int, Hashable], float] = defaultdict(float)
    for (state, action), outcomes in choices.items():
        if taken := probabilities[state, columns[action]]:
            rules[state].append(["do", with_chance(action, taken, digits)])
            for outcome, chance in outcomes.items():
                moves[state, outcome.arrival] += taken * chance
    for state, rows in rules.items():
        scene.change(
            state, body=Table([], [*rows, ["value", number(values[state], digits=digits)]], keys=1)
        )
    many_endings = sum(arrival == _END for _, arrival in moves) > _MOST_ENDINGS
    for (state, arrival), chance in moves.items():
        label = number(chance, 3, digits)
        if many_endings and arrival == _END:
            scene.change(state, note=f"ends: {label}")
        else:
            scene.arcs.append(Arc(state, arrival, "chosen" if chance >= 0.5 else "plain", label))
