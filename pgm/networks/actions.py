"""Inference in a dynamic network with decisions, once the actions are given as evidence.

An action that was taken is set, and not observed: it says nothing of what its taker saw, but that
it was allowed. So a decision becomes a variable with no parents, and any limit on it a sensor.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any, NoReturn

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, is_sparse
from pgm.data.forms import Unknown
from pgm.data.series import SeriesData
from pgm.data.states import States
from pgm.errors import EvidenceError, ModelError
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Rows
from pgm.factors.sequences import Sequences
from pgm.graph.steps import at_step
from pgm.inference.hmm.controlled import ControlledChain, controlled_variable
from pgm.inference.interface.algorithm import InterfaceAlgorithm
from pgm.inference.kalman.hybrid import Hybrid, Split
from pgm.inference.over_time import Method
from pgm.networks.roles import Link
from pgm.networks.temporal import Temporal
from pgm.networks.timeline import Timeline
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node


class MissingActionError(Exception):
    """An answer depends on a decision whose action in this row of the observations is unknown."""

    def __init__(self, row: int, variable: int) -> None:
        self.row = row
        self.variable = variable


class Acted(Temporal):
    """The network of chance nodes that stands for `model`, whose variables keep their places."""

    def __init__(self, model: Timeline) -> None:
        self._model = model
        count = len(model._names)
        roles = [node._role for node in model.nodes[:count]]
        self._decisions = [at for at, role in enumerate(roles) if role == "decision"]
        self._utilities = [at for at, role in enumerate(roles) if role == "utility"]
        limited = {
            role.variable
            for node, role in zip(model.nodes, model._roles, strict=True)
            if node._role == "decision" and node.tables
        }
        self._limits = dict(enumerate(sorted(limited), count))
        """By the place of each added sensor, the decision whose actions it finds allowed."""
        nodes = list(map(_by_chance, model.nodes))
        sensors = [_limit(model, decision) for decision in self._limits.values()]
        first = [
            _limit(model, place)
            for (variable, _), place in model._initial.items()
            if variable in limited
        ]
        static = len(model.static)
        super().__init__(nodes[count:] + first, nodes[static:count] + sensors, nodes[:static])

    def __reduce__(self) -> tuple[Any, ...]:
        return Acted, (self._model,)

    @cached_property
    def _hybrid(self) -> Hybrid:
        return _CheckedHybrid(self)

    def _method_of(self, graph: FactorGraph) -> Method:
        method = super()._method_of(graph)
        hidden = controlled_variable(graph, self._decisions)
        is_dense = not any(map(is_sparse, graph.tables))
        if hidden is not None and isinstance(method, InterfaceAlgorithm) and not is_dense:
            method = ControlledChain(graph, hidden, self._decisions, method)
        return GivenActions(self, method)

    @cached_property
    def _delays(self) -> dict[int, dict[int, float]]:
        """For each decision, the fewest steps in which it bears on each variable."""
        import networkx as nx

        arcs: nx.MultiDiGraph[int] = nx.MultiDiGraph()
        arcs.add_nodes_from(self._decisions)
        for role in self._roles:
            arcs.add_weighted_edges_from((of, role.variable, lag) for of, lag in role.links)
        return {at: nx.single_source_dijkstra_path_length(arcs, at) for at in self._decisions}

    def _read(
        self, evidence: Any, by: Any = None, clamp: bool | None = None, unknown: Unknown = "raise"
    ) -> SeriesData:
        data = super()._read(evidence, by, clamp, unknown)
        self._refuse_utilities(data.values)
        return data

    def _refuse_utilities(self, variables: Iterable[int]) -> None:
        for variable in set(self._utilities).intersection(variables):
            raise EvidenceError(
                f"{self.variables[variable]} is a utility, and cannot be evidence. Leave it out, "
                "or make a sensor of it if it says something of the state."
            )

    def _no_action(self, variable: int, where: str) -> EvidenceError:
        return EvidenceError(
            f"{self.variables[variable]} is a decision, and the answer depends on its action at "
            f"{where}. Give the one that was taken. To find the best, use unroll(steps).solve(), "
            "pgm.MDP or pgm.POMDP."
        )

    @contextmanager
    def _explaining(self, sequences: Sequences, where: Callable[[int], str]) -> Iterator[None]:
        try:
            with super()._explaining(sequences, where):
                yield
        except MissingActionError as error:
            raise self._no_action(error.variable, where(error.row)) from None

    def _hint(self, step: int) -> str:
        return " An action may also not be allowed there." if self._limits else ""


def _by_chance(node: Node) -> Node:
    """Return a decision as a uniform variable, and a utility as a number that is never seen."""
    if node._is_chance:
        return node
    if (domain := node._domain) is None:
        return Gaussian(node.name, 0.0, 1.0)
    return CPT._uniform(domain)


def _limit(model: Timeline, place: int) -> Node:
    """Return the sensor that is True if the decision node at `place` allows its action."""
    role = model._roles[place]
    variable = role.variable
    name = f"{model.variables[variable]} allowed"
    while model._names.find(name) is not None:
        name += "'"
    table = model.nodes[place].tables.get("allowed")
    allowed = np.ones(1) if table is None else table.values.ravel()
    links = [] if table is None else [*role.links, Link(variable, 0)]
    parents = [model._observables[link.variable].renamed(model._name_of(link)) for link in links]
    domain = States(name if role.step is None else at_step(name, role.step), (True, False))
    return CPT._from_rows(domain, parents, np.column_stack([allowed, 1 - allowed]))


class _CheckedHybrid(Hybrid):
    """The method for numbers, which would take a missing action for a hidden state."""

    def __init__(self, model: Acted) -> None:
        super().__init__(model._factor_graph, model._method_of)
        self._actions = GivenActions(model, self)

    def _split(
        self, sequences: Sequences, asked: Sequence[int] = (), rows: Rows = slice(None)
    ) -> Split:
        self._actions._completed(sequences, asked)
        return super()._split(sequences, asked, rows)

    def filtered_in_stream(self, first: Sequences) -> list[int]:
        return super().filtered_in_stream(self._actions._completed(first, ()))

    def follow(self, window: Sequences, asked: Sequence[int], linear: Sequence[int]) -> Any:
        self._actions._completed(window, asked)
        return super().follow(window, asked, linear)


class GivenActions(Method):
    """The answers of `method`, for evidence that has every action on which they depend."""

    def __init__(self, model: Acted, method: Method) -> None:
        self._model = model
        self._method = method

    def _completed(self, data: Sequences, asked: Sequence[int]) -> Sequences:
        """Return `data` with the first action in place of each that is too late to matter."""
        model = self._model
        seen = data.seen
        rows = np.arange(seen.count)
        lengths = np.diff(data.bounds)
        rows_left = np.repeat(data.bounds[1:], lengths) - rows - 1
        codes = dict(seen.codes)
        given = {}
        for decision in model._decisions:
            actions = seen.codes.get(decision, np.full(seen.count, MISSING, np.int32))
            given[decision] = actions != MISSING
            if model._is_static(decision):
                is_needed = (rows_left + 1 == np.repeat(lengths, lengths)) & (data.step == 0)
            else:
                heeded = {*asked, *({*seen.codes, *seen.likelihoods} - {decision})}
                heeded.update(sensor for sensor, of in model._limits.items() if of != decision)
                delays = [delay for at, delay in model._delays[decision].items() if at in heeded]
                is_needed = rows_left >= min(delays, default=np.inf)
                codes[decision] = actions.clip(0)
            if decision in seen.likelihoods:
                raise EvidenceError(
                    f"{model.variables[decision]} is a decision: give the one action that was "
                    "taken at each step, and not a set or a likelihood."
                )
            for row in rows[is_needed & ~given[decision]][:1].tolist():
                raise MissingActionError(row, decision)
        for sensor, decision in model._limits.items():
            is_given = given[decision] | model._is_static(decision)
            codes[sensor] = np.where(is_given, 0, MISSING).astype(np.int32)
        return replace(data, seen=replace(seen, codes=codes))

    def _uniform_totals(self, data: Sequences) -> Floats:
        """Return the log probability that the uniform variables give to each sequence's actions."""
        model = self._model
        totals = np.zeros(data.count)
        for decision in model._decisions:
            times = 1 if model._is_static(decision) else np.diff(data.bounds)
            totals -= times * log(len(model._observables[decision]))
        return totals

    def log_totals(self, sequences: Sequences) -> Floats:
        totals = self._method.log_totals(self._completed(sequences, ()))
        return totals - self._uniform_totals(sequences)

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        return self._method.update(self._completed(window, asked), asked)

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        return self._method.posteriors(self._completed(sequences, asked), asked, smooth)

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        return self._method.latest(self._completed(sequences, asked), asked, steps)

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        totals, codes = self._method.best(self._completed(sequences, asked), asked)
        return totals - self._uniform_totals(sequences), codes

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        self._refuse()

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise ModelError(
            "A network with decisions or utilities cannot be sampled or fitted over time. Use "
            "unroll(steps), then solve() or follow(policy)."
        )
