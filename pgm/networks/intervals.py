"""Credible intervals: a query under many draws of the tables from their posterior."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from pgm.arrays import Floats, dense
from pgm.checks import interval_level
from pgm.data.forms import Evidence
from pgm.errors import ModelError, count_of, listing
from pgm.factors.table import TableFactor
from pgm.graph.steps import split_step
from pgm.graph.variables import Names
from pgm.inference.plan import plan
from pgm.inference.variable_elimination import eliminate
from pgm.kernels.elimination.flat_graph import flatten
from pgm.kernels.elimination.tuning import NUMPY_CHUNK_WORK
from pgm.kernels.randomness import Seed, generator
from pgm.kernels.threads import spans
from pgm.networks.network import Network
from pgm.networks.queries import Queries
from pgm.nodes.chance import ChanceNode
from pgm.nodes.cpt import CPT
from pgm.nodes.training import with_nodes
from pgm.traversal import breadth_first

SAMPLES = 2000


class Uncertain(Network, Queries):
    """A network that can say how far its data pins an answer down."""

    def interval(
        self,
        variables: Names,
        given: Evidence | None = None,
        level: float = 0.95,
        seed: Seed = 0,
        *,
        do: Evidence | None = None,
        samples: int = SAMPLES,
        fixed: Names | None = (),
    ) -> pd.DataFrame:
        """Return P(variables | given) with a credible interval, from the doubt left in the tables.

        Parameters
        ----------
        variables, given, do
            As in `query`, for discrete variables.
        level
            The posterior probability of each interval, with the rest shared by its two sides.
        seed, samples
            How many sets of tables are drawn, and what makes that repeatable.
        fixed
            Nodes whose parameters are taken to be exact, beside those that the fit held fixed.

        Returns
        -------
        DataFrame
            By state: `probability`, which is what `query` gives, `low` and `high`.

        Examples
        --------
        >>> from pgm import DAG, fit
        >>> coin = fit(DAG("Heads"), {"Heads": [True] * 30 + [False] * 70})
        >>> coin.interval("Heads").loc[True].round(1).to_dict()
        {'probability': 0.3, 'low': 0.2, 'high': 0.4}
        """
        level = interval_level(level)
        count = count_of("samples", samples, least=2)
        rng = generator(seed)
        targets = self._asked(variables)
        answer = cast("pd.Series[float]", self.query(variables, given, do))
        seen, forced = (set(self._read_case(each).variables) for each in (given, do))
        parents = [() if v in forced else up for v, up in enumerate(self.dag._structure.parents)]
        relevant = sorted(breadth_first(parents, [*targets, *seen]).keys() - forced)
        doubted = self._doubted(relevant, self._names.select(() if fixed is None else fixed))
        draws = self._side_by_side(targets, given, do, relevant, doubted, count, rng)
        if draws is None:
            models = self._drawn_models(doubted, count, rng)
            draws = np.array([model.query(variables, given, do) for model in models])
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        # An estimate of 0 or 1 lies beyond every draw, and the truth may well lie with it.
        bounds = {"low": np.minimum(low, answer), "high": np.maximum(high, answer)}
        return pd.DataFrame({"probability": answer, **bounds})

    def _doubted(self, relevant: Iterable[int], fixed: Iterable[int]) -> list[list[int]]:
        """Return the variables whose parameters are drawn, in groups that share theirs."""
        nodes = {v: cast(ChanceNode[Any], self.nodes[v]) for v in sorted({*relevant} - {*fixed})}
        if lacking := [node.name for node in nodes.values() if node._experience is None]:
            raise ModelError(
                f"An interval comes from the counts behind each table, and there are none for "
                f"{listing(lacking)}: only fitting gives a node those, and only JSON and pickles "
                "keep them. Fit the model, with prior= to keep the weight of its tables, or list "
                "the nodes that are exact in fixed=."
            )
        groups: dict[object, list[int]] = {}
        for variable, node in nodes.items():
            experience = node._experience
            if experience is None or experience.is_fixed:
                continue
            if experience.statistics is None or not experience.seen_weights.any():
                raise ModelError(
                    f"No case shows {node.name} together with all its parents, so counts cannot "
                    "say how sure its table is. Fit resamples of the data and compare their "
                    "answers, or list it in fixed= to leave its doubt out."
                )
            # The steps of an unrolled network have one table, and so one error.
            step = split_step(node.name)
            key = (step[0], experience.seen_weights.tobytes(), _numbers(node)) if step else variable
            groups.setdefault(key, []).append(variable)
        return list(groups.values())

    def _drawn_models(
        self, doubted: list[list[int]], count: int, rng: np.random.Generator
    ) -> Iterator["Uncertain"]:
        for _ in range(count):
            nodes: list[Any] = list(self.nodes)
            for group in doubted:
                drawn = nodes[group[0]]._drawn(nodes[group[0]]._experience, rng)
                for variable in group:
                    nodes[variable] = nodes[variable]._changed(tables=drawn.tables)
            yield with_nodes(self, nodes)

    def _side_by_side(
        self,
        targets: list[int],
        given: Evidence | None,
        do: Evidence | None,
        relevant: list[int],
        doubted: list[list[int]],
        count: int,
        rng: np.random.Generator,
    ) -> Floats | None:
        """Return the answer for each draw, by elimination with an axis for the draws.

        Return None unless the `relevant` nodes are all tables, and one draw fits in memory.
        """
        nodes: Mapping[int, Any] = {v: self.nodes[v] for v in relevant}
        if any(type(node) is not CPT or node._causes for node in nodes.values()):
            return None
        seen = self._read_case(given)
        known = seen.states | self._read_case(do).states
        if known.keys() & {*targets}:
            return None
        sizes = [len(node._domain or [None]) for node in self.nodes]
        scopes = {v: (*self.dag._structure.parents[v], v) for v in relevant}
        free = [[v for v in scope if v not in known] for scope in scopes.values()]
        found = plan(flatten(sizes, free), targets)
        if not found.roomy_rows:
            return None
        likelihoods = [TableFactor.from_logs((v,), logs) for v, logs in seen.uncertain.items()]

        def answers(draws: int) -> Floats:
            tables = {v: dense(node.values)[None] for v, node in nodes.items()}
            for group in doubted:
                first = nodes[group[0]]
                tables |= dict.fromkeys(group, first._drawn_tables(first._experience, draws, rng))
            factors = [
                TableFactor(scope, tables[v].reshape(-1, *[sizes[each] for each in scope]))
                for v, scope in scopes.items()
            ]
            factors = [factor.condition(known) for factor in factors + likelihoods]
            joint = eliminate(factors, found.order).probabilities(tuple(targets))
            return np.broadcast_to(joint.reshape(len(joint), -1), (draws, int(found.root_cells)))

        cells = found.cost + sum(np.prod(node.values.shape) for node in nodes.values())
        at_once = max(int(min(NUMPY_CHUNK_WORK / cells, found.roomy_rows)), 1)
        return np.concatenate([answers(span.stop - span.start) for span in spans(count, at_once)])


def _numbers(node: ChanceNode[Any]) -> bytes:
    return b"".join(dense(table.values).tobytes() for table in node.tables.values())
