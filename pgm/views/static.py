"""Pictures of Bayes nets and Markov networks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

from pgm.drawing.dot import draw_scene
from pgm.drawing.options import Options, check_choice, read_options
from pgm.drawing.scene import Arc, Node, Role, Scene
from pgm.errors import ModelError
from pgm.files import FilePath
from pgm.views.beliefs import add_beliefs, mark_evidence, mark_interventions
from pgm.views.bodies import node_table, table
from pgm.views.graph import arrange_steps, graph_scene

if TYPE_CHECKING:
    from graphviz import Digraph

    from pgm.networks.markov_network import MarkovNetwork
    from pgm.networks.network import Network

VIEWS = ("structure", "tables", "beliefs")


def draw_network(
    model: Any, path: FilePath | None, show: str, given: Any, **options: Any
) -> Digraph:
    """Return the diagram of a Bayes net or a Markov network."""
    do = options.pop("do", None)
    chosen = read_options(options, own=["show", "given", "do"])
    check_choice("show", show, VIEWS)
    if not hasattr(model, "factors"):
        scene = directed_scene(model, show, given, do, chosen)
        arrange_steps(scene)
    elif do is None:
        scene = _undirected_scene(model, show, given, chosen)
    else:
        raise ModelError("A Markov network has no arcs for do= to cut. Use given=.")
    return draw_scene(scene, path, chosen)


def directed_scene(model: Network, show: str, given: Any, do: Any, options: Options) -> Scene:
    """Return the variables and arcs of `model`, with their tables or beliefs if `show` asks."""
    scene = graph_scene(model.names, model.dag.parent_positions, options)
    describe_nodes(scene, {name: model.node(name) for name in scene.nodes}, show, options)
    mark_evidence(scene, model, given)
    mark_interventions(scene, model, do)
    if show == "beliefs":
        add_beliefs(scene, model, options, given=given, do=do)
    return scene


def describe_nodes(scene: Scene, nodes: Mapping[Any, Any], show: str, options: Options) -> None:
    """Give decisions and utilities their shapes, and for "tables" give `nodes` their tables."""
    decisions = {key for key, node in nodes.items() if _role(node) == "decision"}
    for key, node in nodes.items():
        tabled = show == "tables" and key in scene.nodes and key not in decisions
        scene.change(key, role=_role(node), body=node_table(node, options) if tabled else None)
    scene.arcs = [
        replace(a, stroke="information") if a.head in decisions else a for a in scene.arcs
    ]


def roles_of(nodes: Iterable[Any]) -> dict[Any, Role]:
    """Return the role of each decision and utility among `nodes`, by name."""
    return {node.name: _role(node) for node in nodes if not node.is_chance}


def _role(node: Any) -> Role:
    return "chance" if node.is_chance else "utility" if node.domain is None else "decision"


def _undirected_scene(model: MarkovNetwork, show: str, given: Any, options: Options) -> Scene:
    """Join the variables of each factor: directly, or for "tables" through a node of its own."""
    earlier: list[set[int]] = [set() for _ in model.names]
    for factor in model.factors:
        for first, second in combinations(sorted(model.names.select(factor.variables)), 2):
            earlier[second].add(first)
    scene = graph_scene(model.names, list(map(sorted, earlier)), options)
    scene.direction = None
    scene.arcs = [replace(arc, arrow=False) for arc in scene.arcs]
    mark_evidence(scene, model, given)
    if show == "beliefs":
        add_beliefs(scene, model, options, given=given)
    elif show == "tables":
        scene.arcs = []
        for at, factor in enumerate(model.factors):
            if all(name in scene.nodes for name in factor.variables):
                levels = [domain.labels for domain in factor.domains]
                names = list(map(str, factor.variables))
                body = table(names, levels, ["φ"], factor.values.reshape(-1, 1), options)
                scene.nodes["factor", at] = Node("φ", str(at + 1), "factor", body=body)
                scene.arcs += [Arc(("factor", at), name, arrow=False) for name in factor.variables]
    return scene
