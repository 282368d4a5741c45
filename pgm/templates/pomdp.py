"""Partially observable Markov decision processes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Sparse, dense
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError, count_of, listing
from pgm.kernels.randomness import Seed, generator, kernel_seed
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.results import distribution
from pgm.nodes.cpt_forms import TableLike
from pgm.nodes.node import same_numbers
from pgm.templates.chains.tables import Start
from pgm.templates.mdp import MDP
from pgm.templates.mdps.base import OverNetwork
from pgm.templates.mdps.network import unrolled
from pgm.templates.pomdps.episodes import episodes_of
from pgm.templates.pomdps.hidden import Hidden
from pgm.templates.pomdps.search import search
from pgm.templates.pomdps.sensor import read_sensor
from pgm.templates.pomdps.solution import POMDPSolution
from pgm.views.pomdp import pomdp_scene

BeliefPolicy: TypeAlias = "POMDPSolution | Callable[[pd.Series[float]], Hashable] | Hashable"


class POMDP(OverNetwork):
    """An MDP whose state is seen only through a sensor, which is read after each action.

    Parameters
    ----------
    mdp
        The states, actions, rewards and discount. Every action must be available in every state
        that is not terminal.
    sensor
        P(observation | next state), in any form that `CPT` takes; or a dict of those by action.
    initial
        The belief before the first action: a distribution, or one state. Uniform by default.
    observations
        The labels, for tables that do not name them.

    Examples
    --------
    >>> moves = {"wait": [[0.9, 0.1], [0, 1]], "repair": [[1, 0], [1, 0]]}
    >>> machine = MDP.from_arrays(moves, [[1, -2], [-1, -2]], 0.9, states=["good", "worn"])
    >>> noise = {"good": {"quiet": 0.8, "loud": 0.2}, "worn": {"quiet": 0.3, "loud": 0.7}}
    >>> best = POMDP(machine, noise, initial="good").solve()
    >>> best.action({"good": 0.2, "worn": 0.8})
    'repair'
    """

    def __init__(
        self,
        mdp: MDP,
        sensor: TableLike | Mapping[Any, TableLike],
        initial: Start = None,
        *,
        observations: Iterable[Hashable] | None = None,
    ) -> None:
        if not isinstance(mdp, MDP):
            raise ModelError(f"A POMDP is built on a pgm.MDP, not on a {type(mdp).__name__}.")
        dynamics = mdp._dynamics
        self._mdp = mdp
        domain, matrix = read_sensor(sensor, dynamics.states, dynamics.actions, observations)
        self._hidden = Hidden(dynamics, domain, matrix, initial)

    @classmethod
    def _restore(
        cls, mdp: MDP, observations: Sequence[Hashable], sensor: Sparse, initial: Floats | None
    ) -> Self:
        """Return the POMDP whose `sensor` has the row `action × states + next state`."""
        size = len(mdp.states)
        tables = [sensor[first : first + size] for first in range(0, sensor.shape[0], size)]
        return cls(mdp, tables, initial, observations=observations)

    @property
    def _parts(self) -> tuple[MDP, Sequence[Hashable], Sparse, Floats]:
        """The arguments of `_restore`."""
        hidden = self._hidden
        initial = hidden.initial[: len(hidden.dynamics.states)]
        return self._mdp, hidden.given_observations.labels, hidden.given_sensor, initial

    @property
    def mdp(self) -> MDP:
        """The process as it would be if the state were seen."""
        return self._mdp

    @property
    def states(self) -> tuple[Any, ...]:
        """The states, in declared order, and `pgm.END` if the MDP has `terminated` rows."""
        return tuple(self._hidden.states)

    @property
    def actions(self) -> tuple[Any, ...]:
        """The actions, in declared order."""
        return self._mdp.actions

    @property
    def observations(self) -> tuple[Any, ...]:
        """What the sensor may show, and `pgm.END` if the MDP has `terminated` rows."""
        return tuple(self._hidden.observations)

    @property
    def discount(self) -> float:
        """What a reward is worth one step before it comes."""
        return self._mdp.discount

    @property
    def sensor(self) -> dict[Any, pd.DataFrame]:
        """For each action, P(observation | next state), as states by observations."""
        hidden = self._hidden
        axes = hidden.dynamics.states.renamed("State").index, hidden.given_observations.index
        tables = np.split(dense(hidden.given_sensor), len(self.actions))
        return {a: pd.DataFrame(x, *axes) for a, x in zip(self.actions, tables, strict=True)}

    @property
    def initial(self) -> pd.Series[float]:
        """The belief before the first action."""
        return distribution([self._hidden.states], self._hidden.initial.copy())

    @property
    def network(self) -> DynamicBayesNet:
        """The network of `mdp` with an `Observation`, which `Action` observes in place of `State`.

        The observation at a step follows the action of the step before, so step 0 has none:
        `Observation[0]` depends on nothing, and no decision sees it.
        """
        return self._hidden.network

    def update(self, belief: Start, action: Hashable, observation: Hashable) -> pd.Series[float]:
        """Return the belief after an action and the observation that followed it.

        Parameters
        ----------
        belief
            A distribution over the states, or one state. None is `initial`.
        action
            The action taken.
        observation
            What the sensor then showed, or None if it was not read.

        Returns
        -------
        Series
            P(next state | belief, action, observation).

        Raises
        ------
        ImpossibleEvidenceError
            If the observation cannot follow.

        Examples
        --------
        >>> from pgm.gallery import tiger
        >>> tiger().update([0.5, 0.5], "listen", "roar-left").round(2).to_dict()
        {'left': 0.85, 'right': 0.15}
        """
        hidden = self._hidden
        after = hidden.update(hidden.belief(belief), action, observation)
        return distribution([hidden.states], after)

    def solve(
        self, tol: float = 1e-3, horizon: int | None = None, timeout: float | None = None
    ) -> POMDPSolution:
        """Return a policy, and true bounds on the best value of `initial`, by a point-based search.

        Parameters
        ----------
        tol
            The gap between the bounds at which to stop.
        horizon
            The number of actions taken, if it is limited. A discount of 1 needs one.
        timeout
            The seconds after which to stop. Without it, the result is the same in every run.

        Returns
        -------
        POMDPSolution
            With `lower`, `upper`, `converged`, `value(belief)`, `action(belief)` and `draw()`.

        Warns
        -----
        ConvergenceWarning
            If it stops with a gap above `tol`, as on Ctrl-C. The bounds still hold.

        Examples
        --------
        >>> from pgm.gallery import tiger
        >>> best = tiger().solve()
        >>> round(best.lower, 4), best.action([0.5, 0.5])
        (19.3714, 'listen')
        """
        steps = None if horizon is None else count_of("horizon", horizon, least=1)
        estimate = search(self._hidden.problem, self._hidden.initial, tol, steps, timeout)
        return POMDPSolution(self._hidden, estimate, tol, steps)

    def simulate(
        self, policy: BeliefPolicy, steps: int, seed: Seed = None, *, episodes: int | None = None
    ) -> pd.DataFrame:
        """Return an episode from `initial`: a row a step, until it ends or has taken `steps`.

        Parameters
        ----------
        policy
            A solution; a function from a belief, as a Series, to an action; or one action.
        steps
            The most steps to take.
        seed
            Makes the episodes repeatable.
        episodes
            How many to run. The index is then `episode` and `step`.

        Returns
        -------
        DataFrame
            `state`, `action`, `next_state`, `observation`, `reward` (not discounted) and
            `terminated`, which marks the step that ends an episode.

        Examples
        --------
        >>> from pgm.gallery import tiger
        >>> tiger().simulate("listen", steps=3, seed=0)["reward"].tolist()
        [-1.0, -1.0, -1.0]
        """
        count = 1 if episodes is None else count_of("episodes", episodes, least=1)
        steps = count_of("steps", steps)
        rows = episodes_of(self._hidden, policy, steps, count, kernel_seed(generator(seed)))
        return rows.droplevel("episode") if episodes is None else rows

    def unroll(self, horizon: int) -> DecisionNetwork:
        """Return `network` as a decision network of `horizon` steps, whose decisions remember.

        Parameters
        ----------
        horizon
            The number of actions taken. Past a few, only `solve(horizon=)` can find the policy.

        Returns
        -------
        DecisionNetwork
            Step t has `State[t]`, `Action[t]`, `Reward[t]` (times discountᵗ) and, from step 1,
            `Observation[t]`.

        Examples
        --------
        >>> from pgm.gallery import tiger
        >>> round(tiger().unroll(3).solve().expected_utility, 4)
        2.3098
        """
        steps = count_of("horizon", horizon, least=1)
        whole = unrolled(self.network, self._hidden.initial, steps, self.discount, memory=True)
        return DecisionNetwork([node for node in whole.nodes if node.name != "Observation[0]"])

    def _scene(self, options: Options) -> Scene:
        return pomdp_scene(self, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, self._parts

    def __eq__(self, other: object) -> bool:
        """Return whether the MDP, the observations, the sensor and `initial` are the same."""
        if not isinstance(other, POMDP):
            return False
        mine = self._hidden
        theirs = other._hidden
        return (
            (self._mdp, mine.observations) == (other._mdp, theirs.observations)
            and same_numbers(mine.given_sensor, theirs.given_sensor)
            and same_numbers(mine.initial, theirs.initial)
        )

    def __hash__(self) -> int:
        return hash((self._mdp, self._hidden.observations))

    def __repr__(self) -> str:
        groups = {"states": self.states, "actions": self.actions, "observations": self.observations}
        lines = [f"  {name}: {listing(each, most=6)}" for name, each in groups.items()]
        return "\n".join([f"POMDP with discount {self.discount:.15g}", *lines])
