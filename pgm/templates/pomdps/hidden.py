"""An MDP's dynamics behind a sensor: as a network, and as the arrays that the solver takes."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Floats, Ints, Sparse, log_of
from pgm.data.states import States, is_missing
from pgm.errors import EvidenceError, ImpossibleEvidenceError, ModelError, repair
from pgm.inference.hmm.controlled import ControlledChain
from pgm.networks.actions import Acted
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision
from pgm.solvers.bellman.process import compact
from pgm.solvers.chains.classes import as_sparse
from pgm.solvers.pomdp.problem import Problem
from pgm.templates.chains.tables import read_start
from pgm.templates.end import END
from pgm.templates.mdps.network import to_network
from pgm.templates.mdps.outcomes import Dynamics
from pgm.templates.pomdps.sensor import OBSERVATION

_STATE = 0
_OBSERVATION = 1
_ACTION = 2
"""The positions of the variables in the network."""


class Hidden:
    """`dynamics`, and a `sensor` whose row is `action × states + next state`.

    `states`, `observations` and `sensor` add `END`, if some outcomes end the episode: that is seen.
    """

    def __init__(
        self, dynamics: Dynamics, observations: States, sensor: Sparse, initial: Any
    ) -> None:
        self.dynamics = dynamics
        self.given_observations = observations
        self.given_sensor = sensor
        self.closed = dynamics.closed
        self.states = self.closed.states.renamed("State")
        self.actions = dynamics.actions
        self.observations = observations
        self.sensor = sensor
        if len(self.states) > len(dynamics.states):
            self._add_end()
        self.pairs = self._pairs()
        """The pair in `closed` of each action (a row) and state."""
        self.initial = self._read(initial, "initial")
        if self.initial[len(dynamics.states) :].any():
            raise ModelError("An episode cannot start at END.")

    def _add_end(self) -> None:
        from scipy.sparse import block_diag

        size = len(self.dynamics.states)
        rows = np.arange(self.sensor.shape[0]).reshape(-1, size)
        rows = np.pad(rows, [(0, 0), (0, 1)], constant_values=rows.size)
        self.sensor = as_sparse(block_diag([self.sensor, [[1.0]]]))[rows.ravel()]
        self.observations = States(OBSERVATION, [*self.observations, END])

    def _pairs(self) -> Ints:
        closed = self.closed
        pairs = closed.by_state_and_action(np.arange(len(closed.pair_actions)), MISSING)
        pairs[closed.terminal] = closed.process.first[:-1][closed.terminal, None]
        for state, action in np.argwhere(pairs == MISSING)[:1].tolist():
            raise ModelError(
                f"The action {self.actions[action]!r} is not available in the state "
                f"{self.states[state]!r}, but one who cannot see the state may try it there. "
                "Give it an outcome, such as staying put at a cost."
            )
        return pairs.T

    def _read(self, given: Any, what: str) -> Floats:
        """Return a distribution over the states. One that names none may leave out `END`."""
        is_long = isinstance(given, list | np.ndarray) and np.size(given) == len(self.states)
        has_end = is_long or given is END or isinstance(given, Mapping | pd.Series)
        states = self.states if has_end else self.dynamics.states
        chances = read_start(states.renamed("The POMDP"), given, order=1, what=what)
        return np.pad(chances, (0, len(self.states) - len(chances)))

    def belief(self, given: Any) -> Floats:
        """Return a belief as an array. None is the initial one."""
        return self.initial if given is None else self._read(given, "belief")

    def action(self, given: Hashable) -> int:
        """Return the position of an action."""
        if (action := self.actions.find(given)) is None:
            raise EvidenceError(
                f"There is no action {given!r}. {repair(given, self.actions.labels)}"
            )
        return action

    @cached_property
    def problem(self) -> Problem:
        """The tables as the solver takes them."""
        process = self.closed.process
        moves = as_sparse(process.transitions)[self.pairs.ravel()]
        return Problem(moves, self.sensor, process.rewards[self.pairs], process.discount)

    @cached_property
    def network(self) -> DynamicBayesNet:
        """The network of the MDP, in which the decision sees the sensor in place of the state."""
        seeing = to_network(self.closed)
        size = len(self.states)
        parents = [self.actions.renamed("Action[t-1]"), self.states]
        sensor = self.sensor
        if not (sensor[size:] != sensor[:-size]).nnz:
            parents = [self.states]
            sensor = sensor[:size]
        return DynamicBayesNet(
            initial=[
                CPT._from_rows(self.states, [], self.initial[None].copy()),
                CPT._uniform(self.observations),
                Decision("Action", self.actions.labels),
            ],
            transition=[
                seeing.node("State"),
                CPT._from_rows(self.observations, parents, compact(sensor.copy())),
                Decision("Action", self.actions.labels, OBSERVATION),
                seeing.node("Reward"),
            ],
        )

    @cached_property
    def _filter(self) -> ControlledChain:
        acted = Acted(self.network)
        return ControlledChain(acted._factor_graph, _STATE, [_ACTION], acted._method)

    def advance(self, log_beliefs: Floats, action: int, observations: Ints) -> Floats:
        """Return one step of the network's filter, for each row and its observation."""
        inputs = {(_ACTION, 1): action}
        return self._filter.advance(log_beliefs, inputs, _OBSERVATION, observations)

    def update(self, belief: Floats, action: Hashable, observation: Hashable) -> Floats:
        """Return the belief after an action and an observation, which are labels."""
        seen = MISSING if is_missing(observation) else self.observations.position(observation)
        [after] = np.exp(self.advance(log_of(belief)[None], self.action(action), np.array([seen])))
        if not after.any():
            raise ImpossibleEvidenceError(
                f"The observation {observation!r} has probability zero after the action "
                f"{action!r}, in every state that the belief allows."
            )
        return np.asarray(after)

    def __reduce__(self) -> tuple[Any, ...]:
        return Hidden, (self.dynamics, self.given_observations, self.given_sensor, self.initial)
