"""Bayes nets."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pgm.arrays import Codes, Flags, dense
from pgm.data.evidence import Observable
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError
from pgm.factors.factor_graph import FactorGraph
from pgm.graph.dag import DAG
from pgm.graph.structure import Structure
from pgm.graph.variables import Variables
from pgm.inference.sampling import Draw, Sampler
from pgm.kernels.randomness import kernel_seed
from pgm.networks.network import Network
from pgm.networks.row_queries import RowQueries
from pgm.networks.trace import Traceable
from pgm.nodes.cpt import CPT
from pgm.views.static import bayes_net_scene


class BayesNet(Network, RowQueries, Traceable):
    """A joint distribution, as nodes that each depend on their parents, listed in any order.

    Examples
    --------
    >>> net = BayesNet([CPT("Rain", 0.2), CPT("Wet", {True: 0.9, False: 0.1}, parents="Rain")])
    >>> net.query("Rain", given={"Wet": True}).round(3).to_dict()
    {True: 0.692, False: 0.308}
    """

    @classmethod
    def from_bound(cls, nodes: Sequence[CPT]) -> "BayesNet":
        """Return the network of nodes that `CPT.from_rows` made from one another's own states."""
        net = object.__new__(cls)
        net.nodes, net.names = tuple(nodes), Variables([node.name for node in nodes])
        place = net.names.positions.__getitem__
        positions = tuple([tuple(map(place, node.parents)) for node in nodes])
        net._dag = DAG._of(Structure(net.names, positions))
        return net

    def _check(self) -> None:
        for node in self.nodes:
            if not node.is_chance:
                raise ModelError(
                    f"{node.name} is a {type(node).__name__} node; put it in a DecisionNetwork."
                )

    @cached_property
    def observables(self) -> Sequence[Observable]:
        """For each variable, its states, or its node if it has numbers."""
        nodes: Sequence[Any] = self.nodes
        return [node.domain or node for node in nodes]

    @cached_property
    def engine_model(self) -> FactorGraph:
        """The model as arrays."""
        families = list(zip(self.nodes, self.dag._structure.parents, strict=True))
        # The steps of an unrolled network share their tables, and go on doing so.
        shared = {id(node.values): node.values for node in self.nodes if isinstance(node, CPT)}
        tables = {key: dense(values) for key, values in shared.items()}
        return FactorGraph(
            sizes=[len(node.domain) if node.domain else 1 for node in self.nodes],
            scopes=[
                (*parents, v) if node.domain else parents
                for v, (node, parents) in enumerate(families)
            ],
            tables=[
                tables[id(node.values)] if isinstance(node, CPT) else None for node in self.nodes
            ],
            directed=True,
        )

    @property
    def _topological_order(self) -> Sequence[int]:
        return self.dag._structure.order

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler([n.values if isinstance(n, CPT) else None for n in self.nodes])

    def _complete(self, states: Codes, drawn: Flags, rng: np.random.Generator) -> None:
        sizes, parents = self.engine_model.sizes, self.dag._structure.parents
        rest = [v for v in self.dag._structure.order if not drawn[v]]
        order = [Draw(v, v, [(p, sizes[p]) for p in parents[v]]) for v in rest]
        self._sampler.fill(states, order, kernel_seed(rng))

    def _scene(self, options: Options) -> Scene:
        return bayes_net_scene(self, options)
