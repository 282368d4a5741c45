"""Hidden Markov models: a chain that is seen only through its sensors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.data.forms import By, Kinds, Partitioned, Sequences, Unknown
from pgm.data.states import States
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import EvidenceError, ModelError
from pgm.graph.steps import at_step
from pgm.graph.variables import Name, as_name
from pgm.inference.hmm.chain import Chain
from pgm.inference.hmm.messages import messages
from pgm.inference.hmm.regimes import Regimes
from pgm.inference.kalman.masses import PointMasses
from pgm.kernels.randomness import Seed
from pgm.learning.hidden_states import components_in_order, hmm_nodes, lowest_first
from pgm.learning.sensor_shapes import SensorShape, component_of, first_readings, require_unbroken
from pgm.learning.sources import surveyed
from pgm.learning.training import MAX_ITER, Effort, estimator_of, train
from pgm.learning.weights import Weights
from pgm.networks.results import distribution
from pgm.networks.roles import Role
from pgm.nodes.cpt import CPT
from pgm.nodes.cpt_forms import TableLike
from pgm.nodes.node import Node
from pgm.nodes.variances import Covariance
from pgm.templates.chains.base import ChainModel
from pgm.templates.chains.messages import Messages
from pgm.templates.chains.tables import Start, initial_nodes, transition_node
from pgm.views.chain import hmm_scene


class HMM(ChainModel):
    """A hidden state that moves as a Markov chain, and sensors that depend on it alone.

    Calls need no variable, and with one sensor the evidence can be a list, array or Series. A
    column for the hidden state is ignored unless `clamp=True`.

    Parameters
    ----------
    transition
        P(next state | state), in any form that `MarkovChain` takes.
    sensor
        A table of P(observation | state), a node such as `Gaussian("Flow", mean, std)`, whose
        parent is implied, or a list of nodes.
    initial
        The distribution of the state at the first observation, or one state; uniform by default.
    name, sensor_name
        Those of the hidden variable and of a single sensor.
    states, sensor_states
        The labels, for tables that do not name them.

    Examples
    --------
    >>> hmm = HMM({True: 0.7, False: 0.3}, {True: 0.9, False: 0.2}, name="Rain")
    >>> hmm.most_likely([True, True, False]).states.tolist()
    [True, True, False]
    """

    _hides = True

    def __init__(
        self,
        transition: TableLike,
        sensor: TableLike | Node | Sequence[Node],
        initial: Start = None,
        name: Name = "X",
        sensor_name: Name | None = None,
        *,
        states: Iterable[Any] | None = None,
        sensor_states: Iterable[Any] | None = None,
    ) -> None:
        hidden = transition_node(as_name(name), transition, 1, states)
        nodes = _sensor_nodes(sensor, name, sensor_name, sensor_states)
        sensors = [_below(name, node, nodes) for node in nodes]
        super().__init__(initial_nodes(hidden._domain, initial, 1), [hidden, *sensors])

    @classmethod
    def from_data(
        cls,
        data: Sequences | Partitioned,
        states: int | str | Iterable[Any] = 2,
        sensor: Kinds | None = None,
        *,
        components: int = 1,
        lags: int = 0,
        covariance: Covariance | None = None,
        kinds: Kinds | None = None,
        by: By = None,
        weights: Weights | None = None,
        pseudocount: float | Mapping[Any, float] = 0,
        restarts: int | None = None,
        seed: Seed = 0,
        max_iter: int = MAX_ITER,
        tol: float | None = None,
        name: Name | None = None,
        sensor_name: Name | None = None,
    ) -> Self:
        """Return the HMM that makes `data` most likely, by Baum and Welch's EM or by counting.

        Parameters
        ----------
        data
            One sequence, a list of them, or a table in which every column but `by`, `weights` and
            `states` is a sensor. The rows of a two-dimensional array are Gaussian vectors.
        states
            The number of hidden states, their labels, or the name of a column that labels some or
            all of the steps. Unlabelled states are ordered by the first numeric sensor's mean.
        sensor, kinds
            "categorical", "gaussian" or "poisson", or `{column: kind}`, under either name. By
            default each column's values say which it is.
        components
            The number of Gaussians in each state's mixture. The hidden variable that picks one is
            named after the sensor, as in "Y component".
        lags
            The number of its own earlier values on which a Gaussian sensor is regressed.
        covariance
            "full", "diagonal", or "tied" for one that all states and components share. With this,
            `components` or `lags`, the Gaussian columns of a table are one vector.
        by, weights, pseudocount, restarts, seed, max_iter, tol
            As in `pgm.fit`.
        name, sensor_name
            The names of the hidden variable, and of the sensor for data that is not a table.

        Returns
        -------
        HMM
            With the record of the fit in `training`.

        Examples
        --------
        >>> HMM.from_data([0.1, -0.1, 0.0, 5.2, 4.8, 5.0], states=2).sensor.mean.round().tolist()
        [0.0, 5.0]
        """
        effort = Effort(max_iter, tol, restarts, seed)
        if sensor is not None and kinds is not None:
            raise ModelError("sensor= and kinds= say the same thing. Give one of them.")
        shape = SensorShape(components, lags, covariance)
        kinds = sensor if kinds is None else kinds
        nodes, survey, by = hmm_nodes(data, states, kinds, by, weights, name, sensor_name)
        blank = cls._restore(shape.applied(nodes, sensor_name), {"static": ()})
        source = surveyed(survey, blank, by)
        estimator = estimator_of(blank, pseudocount, fixed=first_readings(blank))
        if lags:
            require_unbroken(blank, source)
        model = components_in_order(train(blank, source, estimator, effort, blank=True))
        return model if isinstance(states, str) else lowest_first(model)

    def _check(self) -> None:
        super()._check()
        shaped = not self.static and all(map(self._is_in_shape, self._roles))
        shaped &= len(set(self._components.values())) == len(self._components)
        if not (shaped and self._readings and all(node._is_chance for node in self.nodes)):
            raise ModelError(
                f"In an HMM, {self.name} depends on {self.name}[t-1] alone, and each sensor on "
                f"{self.name} alone, but for its own component and past. For any other shape, use "
                "pgm.DynamicBayesNet."
            )

    def _is_in_shape(self, role: Role) -> bool:
        """Return whether a node has the parents that its part in an HMM allows."""
        variable = role.variable
        if variable == 0:
            return (role.step, role.links) in ((None, ((0, 1),)), (0, ()))
        is_number = not self._domains[variable]
        if role.step is not None:
            return is_number and bool(self.nodes[variable]._inputs)
        switches = [link for link in role.links if not (is_number and link.variable == variable)]
        component = [(self._components[variable], 0)] if variable in self._components else []
        return switches == [(0, 0), *component]

    @cached_property
    def _components(self) -> dict[int, int]:
        """The variable that picks the component of each sensor that is a mixture.

        Its name says so, since a sensor that had been given a child would have the same arcs.
        """
        return {
            variable: self._names.position(name)
            for variable, node in enumerate(self.nodes[: len(self._names)])
            if node._domain is None
            for name in node._discrete_parents[1:]
            if str(name).endswith(component_of(""))
        }

    @property
    def _readings(self) -> list[int]:
        """The sensors."""
        return [v for v in range(1, len(self._names)) if v not in self._components.values()]

    @property
    def _bare(self) -> int | None:
        return self._readings[0] if len(self._readings) == 1 else None

    def _ignored(self, clamp: bool | None) -> list[int]:
        hidden = super()._ignored(clamp)
        return [*hidden, *self._components.values()] if hidden else []

    @property
    def initial(self) -> pd.Series[float]:
        """The distribution of the state at the first observation."""
        first = self.node(at_step(self.name, 0))
        return distribution([self._domain], first.values[0].copy())

    @property
    def sensor(self) -> pd.DataFrame | Node | list[Node]:
        """The table of a categorical sensor, the node of a numeric one, or a list of the nodes."""
        first, *others = [self.nodes[variable] for variable in self._readings]
        return [first, *others] if others else first.table if isinstance(first, CPT) else first

    def messages(
        self, evidence: Sequences, *, clamp: bool | None = None, unknown: Unknown = "raise"
    ) -> Messages:
        """Return the tables of the forward, backward and Viterbi algorithms.

        Parameters
        ----------
        evidence, clamp, unknown
            One sequence, as `smooth` takes it.

        Returns
        -------
        Messages
            With `forward`, `backward` and `viterbi`, as steps by states. They are probabilities,
            unless some would underflow: then each row is scaled to sum to 1.

        Examples
        --------
        >>> from pgm import gallery
        >>> gallery.umbrella_world().messages([True, True]).forward[True].round(4).tolist()
        [0.45, 0.3105]
        """
        data = self._read(evidence, None, clamp, unknown)
        data.require_single()
        if not data.count:
            raise EvidenceError("Messages need at least one step of evidence.")
        with self._inferring(data) as evidence:
            chain = self._method
            split = self._hybrid._split(evidence)
            if isinstance(split.method(), PointMasses) and self._log_totals(data)[0] > -np.inf:
                raise EvidenceError(
                    "A reading equals the value of a state with std=0 that the chain cannot be in "
                    "then, and no table holds both masses and densities. Use filter(), smooth() "
                    "or most_likely()."
                )
            sequence = split.rest
            if isinstance(chain, Regimes):
                sequence = chain.plain(sequence)
                chain = chain.chain
            assert isinstance(chain, Chain)
            return Messages(messages(chain, sequence), data.index, self._domain.index)

    def _scene(self, options: Options) -> Scene:
        return hmm_scene(self, options)

    def _first_order(self) -> tuple[States, Any]:
        """Return the hidden states and their transition matrix."""
        return self._domain, self.node(self.name).values


def _sensor_nodes(
    sensor: Any, hidden: Name, name: Name | None, states: Iterable[Any] | None
) -> Sequence[Any]:
    """Return the nodes that `sensor` stands for, with the `name` and `states` of a single one."""
    nodes = sensor if isinstance(sensor, list | tuple) else [sensor]
    if not any(isinstance(node, Node) for node in nodes):
        if isinstance(sensor, pd.DataFrame) and name is None:
            name = sensor.columns.name  # type: ignore[assignment]
        return [CPT("Y" if name is None else name, sensor, hidden, states)]
    if len(nodes) > 1 and (name is not None or states is not None):
        raise ModelError("sensor_name= and sensor_states= are for one sensor. Label each node.")
    if states is not None and list(states) != list(nodes[0]._domain or ()):
        raise ModelError("sensor_states= labels a table. Give a node its own, as CPT(…, states=).")
    return nodes if name is None else [nodes[0]._renamed(as_name(name), nodes[0].parents)]


def _below(hidden: Name, sensor: Any, sensors: Iterable[Any]) -> Node:
    """Return `sensor` with the hidden variable as its parent, where that was left implied."""
    if not isinstance(sensor, Node):
        raise ModelError(
            f"In a list of sensors each is a node, such as CPT(name, table), not {sensor!r}."
        )
    if isinstance(sensor, CPT) and sensor.tables and not sensor.tables["probability"].levels:
        raise ModelError(
            f"The sensor {sensor.name} needs a row for each state of {hidden}. "
            f"Build it with parents={hidden!r}."
        )
    others = {getattr(each, "name", None) for each in sensors}
    named = len(sensor.parents) > 1 or any(p in others or "[" in str(p) for p in sensor.parents)
    return sensor if named else sensor._renamed(sensor.name, [hidden])
