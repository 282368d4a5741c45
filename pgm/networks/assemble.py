"""The choice of network for a list of nodes."""

from collections.abc import Sequence
from typing import Any

from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.nodes.node import Node


def network_of(nodes: Sequence[Node], memory: bool = True) -> Any:
    """Return the kind of network that can hold `nodes`."""
    if all(node._is_chance for node in nodes):
        return BayesNet(nodes)
    return DecisionNetwork(nodes, memory)
