"""The Gaussian sensors of a blank HMM as mixtures and autoregressions, made of ordinary nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from pgm.data.frames import unused
from pgm.data.series import SeriesData
from pgm.data.states import States
from pgm.errors import EvidenceError, ModelError, count_of, listing
from pgm.graph.steps import at_step
from pgm.graph.variables import Name, as_name
from pgm.learning.blank_nodes import blank_numeric, blank_table
from pgm.learning.cases import Cases, Source
from pgm.learning.estimates import Model, Tally
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.variances import Covariance

_MOST_LAGS = 1000


def component_of(sensor: Name) -> str:
    """Return the name of the variable that picks the component of a `sensor`."""
    return f"{sensor} component"


@dataclass(frozen=True)
class SensorShape:
    """These arguments of `HMM.from_data`."""

    components: int
    lags: int
    covariance: Covariance | None

    def __post_init__(self) -> None:
        count_of("components", self.components, least=1)
        if count_of("lags", self.lags) > _MOST_LAGS:
            raise ModelError(f"lags= is at most {_MOST_LAGS:,}, not {self.lags:,}.")
        kinds = get_args(Covariance)
        if not isinstance(self.covariance, str | None) or self.covariance not in (None, *kinds):
            raise ModelError(f"covariance= is one of {listing(kinds)}, not {self.covariance!r}.")

    def applied(self, nodes: Sequence[Node], vector_name: Name | None) -> list[Node]:
        """Return the blank `nodes` of an HMM, with its Gaussian sensors in this shape."""
        if self == SensorShape(1, 0, None):
            return list(nodes)
        chain, *sensors, start = nodes
        if not any(isinstance(node, Gaussian) for node in sensors):
            raise ModelError(
                "components=, lags= and covariance= are for Gaussian sensors, and none of "
                f"{listing([node.name for node in sensors])} is one. If a column holds "
                'measurements, say so with sensor="gaussian" or kinds={column: "gaussian"}.'
            )
        taken = [node.name for node in nodes]
        sensors = _joined(sensors, unused("Y", taken) if vector_name is None else vector_name)
        components = []
        firsts = []
        for place, node in enumerate(sensors):
            if not isinstance(node, Gaussian):
                continue
            parents = [chain.name]
            if self.components > 1:
                parents.append(component_of(node.name))
                components.append(self._component(parents[-1], chain, taken))
            sensors[place] = self._sensor(node, parents)
            firsts += [node._renamed(at_step(node.name, step), ()) for step in range(self.lags)]
        return [chain, *sensors, *components, start, *firsts]

    def _component(self, name: Name, chain: Any, taken: Sequence[Name]) -> Node:
        if name in taken:
            raise ModelError(f"{name!r} will pick the components. Drop or rename that column.")
        return blank_table(States(name, range(self.components)), [chain._domain])

    def _sensor(self, plain: Gaussian, parents: list[Name]) -> Gaussian:
        width = len(plain.components or ())
        zero: Any = np.zeros((width, width)).tolist() if width else 0.0
        slopes = {f"{plain.name}[t-{lag}]": zero for lag in range(1, self.lags + 1)}
        spread: Any = {"cov": np.eye(width)} if width else {"std": 1}
        mean = zero[0] if width else zero
        node = Gaussian(plain.name, mean, parents=parents, coefficients=slopes, **spread)
        return node._changed(components=plain.components, _covariance=self.covariance or "full")


def _joined(sensors: Sequence[Node], name: Name) -> list[Node]:
    """Return `sensors` with those that are single Gaussian numbers, if several, as one vector."""
    numbers = [node for node in sensors if isinstance(node, Gaussian) and not node.components]
    if len(numbers) < 2:
        return list(sensors)
    entries = [node.name for node in numbers]
    if name in [node.name for node in sensors]:
        raise ModelError(f"sensor_name={name!r} is also a column. Choose another for the vector.")
    vector = blank_numeric(as_name(name), "gaussian", [], entries)
    kept = [node for node in sensors if node.name not in entries[1:]]
    return [vector if node is numbers[0] else node for node in kept]


def first_readings(model: DynamicBayesNet) -> list[Name]:
    """Return the nodes of the steps that have too little past to be regressed on.

    They keep the mean and spread of their whole column, since one sequence is one case of each.
    """
    return [node.name for node in model.nodes[len(model._names) :] if node._domain is None]


def require_unbroken(model: DynamicBayesNet, source: Source) -> None:
    """Raise `EvidenceError` unless each autoregression has readings, and the past of them all."""
    regressed = source.total(_regressed, model).statistics
    for name in [model.variables[variable] for variable, count in regressed.items() if not count]:
        raise EvidenceError(f"No sequence has more readings of {name} than its lags. Lower lags=.")


def _regressed(cases: Cases, model: Model) -> Tally:
    """Return, for each variable with lags, how many of its readings have them."""
    data = cases.data
    assert isinstance(data, SeriesData)
    steps = np.arange(data.count) - data.grouping.bounds[:-1].repeat(data.lengths)
    found = {}
    for variable, values in data.values.items():
        if not (lags := len(model.nodes[variable]._inputs)):
            continue
        holes = np.isnan(np.column_stack([values]))
        rows = np.flatnonzero(~holes.all(axis=1) & (steps >= lags))
        earlier = np.append(0, holes.any(axis=1).cumsum())
        for row in rows[earlier[rows] > earlier[rows - lags]][:1].tolist():
            raise EvidenceError(
                f"With lags={lags}, {model.variables[variable]} at "
                f"{data.step(row, model._observables)} depends on a reading that is missing. Cut "
                "the data at its gaps, into a list of sequences or with by=, or fill them in."
            )
        found[variable] = len(rows)
    return Tally(found)
