"""Bayes nets."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.arrays import Codes, Flags, dense
from pgm.data.evidence import Findings
from pgm.data.forms import Evidence
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError
from pgm.factors.chains import MOST_TABULATED, with_chains, with_links
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.noisy_max import NoisyMax
from pgm.graph.dag import DAG
from pgm.graph.structure import Structure
from pgm.graph.variables import Names, Variables
from pgm.inference.sampling import Draw, Sampler
from pgm.kernels.randomness import kernel_seed
from pgm.networks.averaging import Context
from pgm.networks.counterfactual import Twins, unsettled
from pgm.networks.editing import Editing
from pgm.networks.explaining import Explaining
from pgm.networks.intervals import Uncertain
from pgm.networks.interventions import require_identified, unidentified
from pgm.networks.numeric_queries import NumericQueries
from pgm.networks.results import distribution
from pgm.networks.trace import Traceable
from pgm.nodes.cpt import CPT
from pgm.nodes.node import Node
from pgm.traversal import breadth_first
from pgm.views.static import bayes_net_scene


class BayesNet(Uncertain, Editing, NumericQueries, Traceable, Explaining):
    """A joint distribution, as nodes that each depend on their parents, listed in any order.

    Examples
    --------
    >>> net = BayesNet([CPT("Rain", 0.2), CPT("Wet", {True: 0.9, False: 0.1}, parents="Rain")])
    >>> net.query("Rain", given={"Wet": True}).round(3).to_dict()
    {True: 0.692, False: 0.308}
    """

    @classmethod
    def _from_bound(cls, nodes: Sequence[CPT]) -> "BayesNet":
        """Return the network of nodes that `CPT.from_rows` made from one another's own states."""
        net = object.__new__(cls)
        net.nodes = tuple(nodes)
        net._names = Variables([node.name for node in nodes])
        place = net._names.positions.__getitem__
        positions = tuple([tuple(map(place, node.parents)) for node in nodes])
        net._dag = DAG._of(Structure(net._names, positions))
        return net

    def counterfactual(
        self, variables: Names, given: Evidence | None = None, do: Evidence | None = None
    ) -> "pd.Series[float] | Any":
        """Compute what would have happened under an intervention, in a case that was seen.

        Parameters
        ----------
        variables
            A variable, or a list of them for their joint distribution.
        given
            What was seen, in the world as it was.
        do
            The values that some variables would have been set to.

        Returns
        -------
        Series or NormalMixture
            The probability of each state, or the distribution of Gaussian variables, whose noise is
            the same in both worlds. `NotIdentifiedError` names a node that does not settle it.

        Examples
        --------
        >>> wet = CPT.deterministic("Wet", lambda rain, hose: rain or hose, ["Rain", "Hose"])
        >>> lawn = BayesNet([CPT("Rain", 0.5), CPT("Hose", 0.5), wet])
        >>> lawn.counterfactual("Wet", given={"Wet": True}, do={"Hose": False}).round(2).to_dict()
        {True: 0.67, False: 0.33}
        """
        numeric = self._numeric_asked(variables)
        targets = numeric or self._asked(variables)
        self._problem(Findings(), do)
        forced = self._forced(do)
        witnesses = self._read_case(given).variables
        self._require_counterfactual(targets, given, do, witnesses)
        twins = Twins(self._dag._structure, self.nodes, targets, forced, witnesses)
        both = BayesNet([*twins.actual, *twins.nodes])
        for name, parents, is_unsettled in twins.doubts:
            if both.query(parents, given).to_numpy()[is_unsettled].any():
                raise unsettled(name)
        found: Any = both.query(list(map(twins.name, targets)), given)
        if numeric:
            return found._relabelled(*self._answer_labels(variables, numeric))
        return distribution([self._domains[target] for target in targets], found.to_numpy())

    def _forced(self, do: Any) -> dict[int, Any]:
        """Return the state or the numbers that `do` sets each variable to."""
        done = self._read_case(do)
        return done.states | {variable: values[0] for variable, values in done.values.items()}

    def _require_identified(
        self, asked: Sequence[int] | None, given: Any, do: Any, one_by_one: bool = False
    ) -> None:
        if do is None or not self.hidden or not (forced := self._forced(do)):
            return
        if asked is None:
            asked = np.flatnonzero(self._causal_graph._structure.observed).tolist()
        seen = self._read_case(given)
        sets = [[node] for node in asked] if one_by_one else [asked]
        # Uncertain evidence reweighs a joint distribution, which must then be known in full.
        joints = [{*nodes, *seen.uncertain} for nodes in sets]
        require_identified(self._causal_graph, joints, list(forced), [*seen.states, *seen.values])

    def _require_counterfactual(
        self, targets: list[int], given: Any, do: Any, witnesses: list[int]
    ) -> None:
        """Raise if the answer may turn on the tables of hidden variables."""
        graph = self._causal_graph._structure
        affected = breadth_first(graph.children, self._forced(do))
        self._require_identified(targets, None if affected.keys() & witnesses else given, do)
        causes = breadth_first(graph.parents, targets + witnesses)
        if affected.keys() & witnesses and graph.hidden & causes.keys():
            reason = "This counterfactual joins two worlds through a hidden variable."
            raise unidentified(self._causal_graph, reason)

    @cached_property
    def _causal_graph(self) -> DAG:
        return DAG(self._dag, hidden=self.hidden) if self.hidden else self._dag

    def _check(self) -> None:
        for node in self.nodes:
            if not node._is_chance:
                raise ModelError(
                    f"{node.name} is a {type(node).__name__} node; put it in a DecisionNetwork."
                )

    @cached_property
    def _engine_model(self) -> FactorGraph:
        """The model as arrays."""
        scopes = []
        numeric_parents = {}
        for v, (node, parents) in enumerate(
            zip(self.nodes, self.dag._structure.parents, strict=True)
        ):
            count = len(parents) - len(node._inputs)
            scopes.append((*parents, v) if node._domain else parents[:count])
            if node._inputs:
                numeric_parents[v] = [(parent, 0) for parent in parents[count:]]
        gaussians = self._gaussians
        # The steps of an unrolled network share their tables, and go on doing so.
        own = self._own_tables()
        shared = {id(values): values for values in own if values is not None}
        tables = {key: dense(values) for key, values in shared.items()}
        model = FactorGraph(
            sizes=[len(node._domain) if node._domain else 1 for node in self.nodes],
            scopes=scopes,
            tables=[tables.get(id(values)) for values in own],
            directed=True,
            numeric_parents=numeric_parents,
            gaussian=lambda v: gaussians[v]._linear if v in gaussians else None,
        )
        return with_chains(model, self._chained) if self._chained else model

    @cached_property
    def _chained(self) -> dict[int, NoisyMax]:
        """The noisy nodes that inference takes apart."""
        return {
            v: node._causes.noisy
            for v, node in enumerate(self.nodes)
            if len(node.parents) > MOST_TABULATED and node._causes
        }

    def _tabulated(self) -> Self:
        nodes = [node._tabulated() if isinstance(node, CPT) else node for node in self.nodes]
        return self._restore(nodes, self._setting_values, self.training, self._sketch)

    def _own_tables(self) -> list[Any]:
        return [
            node.values if isinstance(node, CPT) and v not in self._chained else None
            for v, node in enumerate(self.nodes)
        ]

    @property
    def _topological_order(self) -> Sequence[int]:
        return with_links(self.dag._structure.order, self._engine_model.chains)

    @cached_property
    def _sampler(self) -> Sampler:
        pairs = zip_longest(self._own_tables(), self._engine_model.tables)
        return Sampler([link if own is None else own for own, link in pairs])

    def _complete(self, states: Codes, drawn: Flags, rng: np.random.Generator) -> None:
        model = self._engine_model
        rest = [v for v in self._topological_order if not drawn[v]]
        order = [Draw(v, v, [(p, model.sizes[p]) for p in model.scopes[v] if p != v]) for v in rest]
        self._sampler.fill(states, order, kernel_seed(rng))

    def _context(self, node: Node) -> Context:
        return self, {name: name for name in self.variables}

    def _scene(self, options: Options) -> Scene:
        return bayes_net_scene(self, options)
