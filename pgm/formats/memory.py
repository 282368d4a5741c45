"""Decisions that remember, in formats whose own programs know only the arcs that are drawn.

Such a file gets an arc for everything that a decision remembers, and a note from which the
network is restored: "off", or "on" and the number of variables that each decision observes itself.
"""

from contextlib import suppress

from pgm.formats.draft import Draft
from pgm.formats.export import dense_tables
from pgm.graph.variables import Name
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.nodes.decision import Decision
from pgm.nodes.node import Node

NOTE = "pgm_memory"


def drawn_out(model: object) -> tuple[object, str | None]:
    """Return `model` with an arc for all that its decisions know, and the note that says so."""
    if not isinstance(model, DecisionNetwork):
        return model, None
    # This refuses limits on actions, which new parents would lose.
    dense_tables(model.nodes, numbers=True)
    if not model.memory:
        return model, "off"
    counts = [str(len(model.parents(name))) for name in model.decisions]
    return _remembering(model), " ".join(["on", *counts])


def _remembering(network: DecisionNetwork) -> DecisionNetwork:
    known: dict[Name, None] = {}
    parents = {}
    for name in network._decision_order():
        parents[name] = list(dict.fromkeys([*network.parents(name), *known]))
        known |= dict.fromkeys([*network.parents(name), name])
    return DecisionNetwork(_observing(network, parents), memory=False)


def _observing(network: DecisionNetwork, parents: dict[Name, list[Name]]) -> list[Node]:
    """Return the nodes of `network`, with other `parents` for its decisions."""
    return [
        Decision(node.name, node.states, parents[node.name]) if node.name in parents else node
        for node in network.nodes
    ]


def restored(
    draft: Draft, note: str | None, as_drawn: bool, memory: bool | None
) -> BayesNet | DecisionNetwork:
    """Return the network in a file, which is `as_drawn` if Hugin or aGrUM has left its mark.

    The caller's `memory` overrides all else. A note is trusted only while it fits the arcs, since
    another program may have edited them and kept it.
    """
    if memory is not None or note is None:
        return draft.network(not as_drawn if memory is None else memory)
    drawn = draft.network(memory=False)
    word, *counts = note.split() or ["off"]
    if word == "on" and isinstance(drawn, DecisionNetwork):
        with suppress(ValueError):
            pairs = zip(drawn.decisions, map(int, counts), strict=True)
            parents = {name: list(drawn.parents(name)[:count]) for name, count in pairs}
            original = DecisionNetwork(_observing(drawn, parents))
            if _remembering(original) == drawn:
                return original
    return drawn
