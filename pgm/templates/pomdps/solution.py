"""The solution of a POMDP: bounds on its value, and a policy."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints
from pgm.drawing.drawable import Drawable
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError, count_of
from pgm.solvers.pomdp.plans import Plans, look_ahead
from pgm.solvers.pomdp.point_based import Estimate
from pgm.solvers.pomdp.policy_graph import policy_graph
from pgm.templates.chains.tables import Start
from pgm.templates.mdps.outcomes import labels_at
from pgm.templates.pomdps.hidden import Hidden
from pgm.views.pomdp import MOST_PLANS, policy_scene

_TIE = 1e-12
"""Values that differ by less than this share are equal."""


class POMDPSolution(Drawable):
    """A policy for a POMDP, and bounds on the best value of its initial belief.

    `draw` shows the policy graph: the action to take, and where each observation leads.

    Examples
    --------
    >>> from pgm.gallery import tiger
    >>> best = tiger().solve()
    >>> best.converged, best.action({"left": 0.99, "right": 0.01})
    (True, 'open-right')
    """

    def __init__(self, hidden: Hidden, estimate: Estimate, tol: float, horizon: int | None) -> None:
        self._hidden = hidden
        self._estimate = estimate
        self._tol = tol
        self._horizon = horizon

    @property
    def lower(self) -> float:
        """The policy earns at least this from the initial belief."""
        return float(self._estimate.lower)

    @property
    def upper(self) -> float:
        """No policy earns more than this from the initial belief."""
        return float(self._estimate.upper)

    @property
    def converged(self) -> bool:
        """Whether the bounds are within `tol` of each other."""
        return bool(self._estimate.gap <= self._tol)

    @property
    def horizon(self) -> int | None:
        """The number of steps that the policy covers, if it is limited."""
        return self._horizon

    def _step(self, step: int) -> int:
        step = count_of("step", step)
        if self._horizon is not None and step >= self._horizon:
            raise ModelError(f"The policy covers the steps 0 to {self._horizon - 1}, not {step}.")
        return step

    def _plans(self, step: int) -> Plans:
        return self._estimate.plans[0 if self._horizon is None else step]

    def _look_ahead(self, beliefs: Floats, step: int) -> Floats:
        """Return the value of each action at each row of `beliefs`, if the best plans follow."""
        step = self._step(step)
        is_last = step + 1 == self._horizon
        later = np.zeros_like(beliefs[:1]) if is_last else self._plans(step + 1).vectors
        return look_ahead(self._hidden.problem, beliefs, later)

    def _actions(self, beliefs: Floats, step: int) -> Ints:
        """Return the action for each row of `beliefs`: the first of any that tie."""
        values = self._look_ahead(beliefs, step)
        best = values.max(axis=1, keepdims=True)
        return np.asarray((values >= best - _TIE * np.abs(best)).argmax(axis=1))

    def value(self, belief: Start = None, step: int = 0) -> float:
        """Return what the policy earns at least, from a belief.

        It is closest to the best value at the beliefs that the policy meets.

        Parameters
        ----------
        belief
            A distribution over the states, or one state. By default the initial belief.
        step
            With a horizon, how many actions have been taken.

        Returns
        -------
        float
            The expected total of the rewards to come, discounted to that step.

        Examples
        --------
        >>> from pgm.gallery import tiger
        >>> round(tiger().solve().value("left"), 2)
        28.4
        """
        return float(self._look_ahead(self._hidden.belief(belief)[None], step).max())

    def action(self, belief: Start = None, step: int = 0) -> Any:
        """Return the action to take at a belief.

        Parameters
        ----------
        belief, step
            As for `value`.

        Returns
        -------
        label
            One of the POMDP's actions: the first of any that tie.

        Examples
        --------
        >>> from pgm.gallery import tiger
        >>> tiger().solve(horizon=2).action([0.95, 0.05], step=1)
        'open-right'
        """
        [action] = self._actions(self._hidden.belief(belief)[None], step)
        chosen: Hashable = self._hidden.actions[action]
        return chosen

    def vectors(self, step: int = 0) -> pd.DataFrame:
        """Return the alpha vectors: what each of the policy's plans earns in each state.

        Parameters
        ----------
        step
            As for `value`.

        Returns
        -------
        DataFrame
            Plans by states, indexed by the first action of each plan.

        Examples
        --------
        >>> from pgm.gallery import tiger
        >>> tiger().solve(horizon=1).vectors().loc["open-left"].tolist()
        [-100.0, 10.0]
        """
        plans = self._plans(self._step(step))
        actions = labels_at(self._hidden.actions, plans.actions)
        table = pd.DataFrame(plans.vectors, actions, self._hidden.states.index, copy=True)
        return table[~table.duplicated()]

    def _scene(self, options: Options) -> Scene:
        hidden = self._hidden
        start = hidden.initial
        ongoing = ~hidden.closed.terminal
        plans = self._estimate.plans
        graph = policy_graph(hidden.problem, plans, self._horizon, start, ongoing, MOST_PLANS)
        labels = hidden.actions.labels, hidden.observations.labels
        return policy_scene(graph, *labels, self.lower, options)

    def __repr__(self) -> str:
        over = "" if self._horizon is None else f" over {self._horizon:,} steps"
        short = "" if self.converged else f" (stopped short of tol={self._tol:g})"
        return (
            f"The best value{over} is from {self.lower:.7g} to {self.upper:.7g}{short}\n"
            f"First action: {self.action()}"
        )
