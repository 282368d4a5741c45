"""Pictures of POMDPs and their policies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.scene import Arc, Node, Scene
from pgm.drawing.text import joined, number
from pgm.solvers.pomdp.policy_graph import Choice
from pgm.views.dynamic import Timeline, timeline_scene
from pgm.views.states import state_name

MOST_PLANS = 300
"""The nodes of the largest policy graph that is drawn."""


class POMDP(Protocol):
    """A partially observable Markov decision process."""

    @property
    def network(self) -> Timeline: ...
    def solve(self) -> Any: ...


def pomdp_scene(model: POMDP, options: Options) -> Scene:
    """Return the network of a POMDP over time, or the graph of its policy."""
    options.check_view("structure", "tables", "policy")
    options.refuse("policy", of="a POMDP", advice="Call draw() on the solution.")
    if options.show == "policy":
        scene: Scene = model.solve()._scene(options)
        return scene
    return timeline_scene(model.network, options)


def policy_scene(
    choices: Sequence[Choice],
    actions: Sequence[Any],
    observations: Sequence[Any],
    value: float,
    options: Options,
) -> Scene:
    """Return a box for each choice of action, and an arc for the observations that lead on."""
    options.check_view("structure", "policy")
    options.refuse("given", "do", "steps", "policy", "highlight", "around", of="a policy graph")
    scene = Scene(direction="LR")
    for key, choice in enumerate(choices):
        scene.nodes[key] = Node(state_name(actions[choice.action]), role="decision")
        leading: dict[int, list[str]] = defaultdict(list)
        for observation, later in choice.following.items():
            leading[later].append(state_name(observations[observation]))
        for later, seen in leading.items():
            label = "any" if len(seen) > 1 and len(leading) == 1 else joined(seen)
            scene.arcs.append(Arc(key, later, label=label))
    check_size(options.quick, nodes=len(scene.nodes), arcs=len(scene.arcs))
    scene.change(0, note="start", marks=("highlighted",))
    scene.captions.append(f"policy graph, worth {number(value)} from the start")
    return scene
