"""Pictures of Bayes nets and Markov networks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any, Protocol

from pgm.drawing.options import Options, View
from pgm.drawing.rows import arrange_steps
from pgm.drawing.scene import Arc, Node, Role, Scene
from pgm.views.beliefs import add_beliefs, mark_evidence, mark_interventions
from pgm.views.bodies import table
from pgm.views.graph import graph_scene, parents_of
from pgm.views.protocols import Listing, Name, Network, Queried

VIEWS: tuple[View, ...] = ("structure", "tables", "beliefs")


class BayesNet(Network, Queried, Protocol):
    """A directed model with a joint distribution."""


class MarkovNetwork(Queried, Protocol):
    """A product of factors."""

    @property
    def factors(self) -> Sequence[Any]: ...


def bayes_net_scene(net: BayesNet, options: Options) -> Scene:
    """Return the variables and arcs of `net`, with their tables or beliefs if those are asked."""
    options.check_view(*VIEWS)
    options.refuse("steps", "policy", of="a Bayes net")
    scene = network_scene(net, options)
    if options.show == "beliefs":
        add_beliefs(scene, net, discrete_among(scene.nodes, net), options)
    return scene


def network_scene(net: Network, options: Options) -> Scene:
    """Return the nodes and arcs of a directed model, with the evidence and interventions."""
    scene = graph_scene(parents_of(net), options)
    describe_nodes(scene, {name: net.node(name) for name in scene.nodes}, options)
    mark_evidence(scene, net, options)
    mark_interventions(scene, net, options)
    arrange_steps(scene)
    return scene


def discrete_among(names: Iterable[Name], net: Network) -> list[Name]:
    """Return those of `names` that have states."""
    return [name for name in names if net.node(name)._domain is not None]


def describe_nodes(scene: Scene, nodes: Mapping[Name, Any], options: Options) -> None:
    """Give decisions and utilities their shapes, and for "tables" give `nodes` their tables."""
    for key, node in nodes.items():
        scene.change(key, role=node._role)
        if options.show == "tables" and node._role != "decision":
            listing: Listing = node._listing(options.max_rows, options.max_states)
            scene.change(key, body=table(*listing, options))
    for at, arc in enumerate(scene.arcs):
        if scene.nodes[arc.head].role == "decision":
            scene.arcs[at] = replace(arc, stroke="information")


def roles_of(nodes: Iterable[Any]) -> dict[Name, Role]:
    """Return the role of each decision and utility among `nodes`, by name."""
    return {node.name: node._role for node in nodes if node._role != "chance"}


def markov_network_scene(net: MarkovNetwork, options: Options) -> Scene:
    """Join the variables of each factor: directly, or for "tables" through a node of its own."""
    options.check_view(*VIEWS)
    options.refuse("steps", "policy", of="a Markov network")
    options.refuse("do", of="a Markov network", advice="It has no arcs to cut. Use given=.")
    position = {name: at for at, name in enumerate(net.variables)}.__getitem__
    earlier: dict[Name, set[Name]] = {name: set() for name in net.variables}
    for factor in net.factors:
        for first, second in combinations(sorted(factor.variables, key=position), 2):
            earlier[second].add(first)
    scene = graph_scene({name: sorted(earlier[name], key=position) for name in earlier}, options)
    # Springs would leave a chain of variables sagging.
    is_chain = [(arc.tail, arc.head) for arc in scene.arcs] == list(pairwise(scene.nodes))
    scene.direction = "LR" if is_chain else None
    scene.arcs = [replace(arc, arrow=False) for arc in scene.arcs]
    mark_evidence(scene, net, options)
    if options.show == "beliefs":
        add_beliefs(scene, net, list(scene.nodes), options)
    elif options.show == "tables":
        _add_factors(scene, net.factors, options)
    return scene


def _add_factors(scene: Scene, factors: Sequence[Any], options: Options) -> None:
    """Make the scene a factor graph. A factor that leads out of it is kept if it joins two."""
    scene.base = replace(scene, nodes=dict(scene.nodes))
    scene.arcs = []
    for at, factor in enumerate(factors):
        names = factor.variables
        shown = [name for name in names if name in scene.nodes]
        if len(shown) >= min(len(names), 2):
            levels = [factor.states(name) for name in names]
            body = table(names, levels, ["φ"], factor.values.reshape(-1, 1), options)
            scene.nodes["factor", at] = Node("φ", str(at + 1), "factor", body=body)
            scene.arcs += [Arc(("factor", at), name, arrow=False) for name in shown]
