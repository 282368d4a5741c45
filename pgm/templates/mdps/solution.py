"""What solving an MDP gives."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.data.table import joint_index
from pgm.drawing.text import count
from pgm.solvers.bellman.process import Solution
from pgm.templates.mdps.history import History
from pgm.templates.mdps.outcomes import Dynamics, labels_at

ByState = TypeVar("ByState", pd.Series, pd.DataFrame)


class MDPSolution(Generic[ByState]):
    """The optimal values of an MDP, and a policy that earns them.

    With a horizon, `values` and `policy` have a row for each step and a column for each state.

    Examples
    --------
    >>> from pgm.gallery.decisions import grid_world
    >>> best = grid_world().solve()
    >>> best.policy[(1, 1)], round(float(best.values[(1, 1)]), 4)
    ('up', 0.7453)
    """

    def __init__(
        self,
        dynamics: Dynamics,
        solution: Solution,
        rounds: Sequence[Solution] = (),
        is_optimal: bool = True,
    ) -> None:
        self._dynamics = dynamics
        self._solution = solution
        self._is_optimal = is_optimal
        self.history = History(dynamics, rounds) if rounds else None
        """Each round of the solver, if it was called with `history=True`."""
        self.iterations = solution.iterations
        """The backups of all states, or policies evaluated, that it took."""
        self.error_bound = solution.bound
        """No value is further than this from the truth."""

    @cached_property
    def values(self) -> ByState:
        """The greatest expected total of discounted rewards from each state."""
        return cast(ByState, labelled_values(self._dynamics, self._solution.values.copy()))

    @cached_property
    def policy(self) -> ByState:
        """The best action in each state: the first of any that tie, and None where terminal."""
        dynamics = self._dynamics
        pairs = self._solution.policy
        actions = labels_at(dynamics.actions, dynamics.pair_actions[pairs.ravel()])
        policy: Any
        if pairs.ndim == 1:
            policy = pd.Series(actions, dynamics.states.index, dtype=actions.dtype, name="action")
        else:
            cells = actions.to_numpy(copy=True).reshape(pairs.shape)
            policy = pd.DataFrame(
                cells, _steps(len(pairs)), dynamics.states.index, dtype=cells.dtype
            )
        return cast(ByState, policy)

    @cached_property
    def q_values(self) -> pd.DataFrame:
        """The value of taking each action and then acting best; NaN where it is not available."""
        dynamics = self._dynamics
        values: Floats = self._solution.values
        index = dynamics.states.index
        if values.ndim == 2:
            index = joint_index([_steps(len(values)), index])
        later = [values] if values.ndim == 1 else [*values[1:], 0 * values[0]]
        grids = [dynamics.by_state_and_action(dynamics.process.q_values(v), np.nan) for v in later]
        return pd.DataFrame(np.concatenate(grids), index, dynamics.actions.index, copy=False)

    def __repr__(self: "MDPSolution[Any]") -> str:
        columns: dict[str, Any] = {"value": self.values, "action": self.policy}
        when = ""
        if self._solution.values.ndim == 2:
            columns = {name: by_step.iloc[0] for name, by_step in columns.items()}
            when = f" at step 0 of {len(self._solution.values)}"
        heading = f"Optimal values{when}, to within {self.error_bound:.1e}"
        if not self._is_optimal:
            heading = f"Values after {count(self.iterations, 'sweep')}"
        return f"{heading}\n{pd.DataFrame(columns).to_string(max_rows=30)}"


def _steps(count: int) -> pd.Index:
    return pd.RangeIndex(count, name="step")


def labelled_values(dynamics: Dynamics, values: Floats) -> pd.Series | pd.DataFrame:
    """Return values by state as a Series, or by step and state as a DataFrame."""
    if values.ndim == 1:
        return pd.Series(values, dynamics.states.index, name="value", copy=False)
    return pd.DataFrame(values, _steps(len(values)), dynamics.states.index, copy=False)
