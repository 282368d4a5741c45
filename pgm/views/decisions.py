"""Pictures of decision networks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pgm.drawing.dot import draw_scene
from pgm.drawing.options import Options, check_choice, read_options
from pgm.drawing.scene import Scene, Table
from pgm.drawing.text import joined, number, with_chance
from pgm.files import FilePath
from pgm.nodes.cpt import CPT
from pgm.views.beliefs import add_beliefs, declared
from pgm.views.bodies import table
from pgm.views.graph import arrange_steps
from pgm.views.static import VIEWS, directed_scene

if TYPE_CHECKING:
    from graphviz import Digraph

    from pgm.networks.decision_network import DecisionNetwork


def draw_decisions(
    model: DecisionNetwork, path: FilePath | None, show: str, given: Any, **options: Any
) -> Digraph:
    """Return the diagram of a decision network; for "policy" and "beliefs", under a policy.

    That is the optimal one unless `policy` is given. A decision in `given` overrides it.
    """
    policy = options.pop("policy", None)
    chosen = read_options(options, own=["show", "given", "policy"])
    check_choice("show", show, [*VIEWS, "policy"])
    scene = decision_scene(model, show, given, policy, chosen)
    arrange_steps(scene)
    return draw_scene(scene, path, chosen)


def decision_scene(
    model: DecisionNetwork, show: str, given: Any, policy: Any, options: Options
) -> Scene:
    """Return the nodes and arcs of `model`, with whatever `show` puts in them."""
    seen = declared(model, given)
    done = {name: seen.pop(name) for name in model.decisions if name in seen}
    plain = "tables" if show == "tables" else "structure"
    scene = directed_scene(model, plain, seen, done, options)
    if show in ("policy", "beliefs") or policy is not None:
        _add_outcome(scene, model, policy, show, options, given=seen, do=done)
    scene.direction = "LR"
    return scene


def _add_outcome(
    scene: Scene,
    model: DecisionNetwork,
    policy: Any,
    show: str,
    options: Options,
    **conditions: Any,
) -> None:
    """Add the rule of each decision, or all the beliefs, and what each utility can expect."""
    best = model.solve() if policy is None else None
    net = model.follow(best or policy)
    if show == "beliefs":
        add_beliefs(scene, net, options, **conditions)
    else:
        for name in set(model.decisions) - conditions["do"].keys():
            scene.change(name, body=_rule(net.node(name), options))
    total = 0.0
    for name in model.utilities:
        node = model.node(name)
        chances = net.query(node.parents, **conditions).to_numpy() if node.parents else [1]
        total += (expected := float(np.dot(chances, node.values)))
        scene.change(name, note=f"E = {number(expected, 5)}")
    kind = "given" if best is None else "optimal" if best.exact else "locally optimal"
    overridden = f", overridden at {joined(conditions['do'])}" if conditions["do"] else ""
    scene.captions.append(
        f"expected utility {number(total, 6)} under the {kind} policy{overridden}"
    )


def _rule(node: CPT, options: Options) -> Table:
    """Return the action, or the chances of the actions, for each observation."""

    def choice(chances: Any) -> str:
        taken = np.flatnonzero(chances).tolist()
        return joined(with_chance(node.domain[at], chances[at]) for at in taken)

    cells = np.array([[choice(row)] for row in node.values[: options.max_rows]], dtype=object)
    if not node.parents:
        return Table([], [["do", cells[0, 0]]], keys=1)
    levels = node.tables["probability"].levels
    return table(list(map(str, node.parents)), levels, ["do"], cells, options)
