"""What solving an MDP gives."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.data.table import joint_index
from pgm.solvers.bellman.backups import back_up
from pgm.solvers.bellman.process import Solution
from pgm.templates.mdps.dynamics import Dynamics, labels_at


class MDPSolution:
    """The optimal values of an MDP, and a policy that earns them.

    With a horizon, `values` and `policy` have a row for each step and a column for each state.
    """

    def __init__(self, dynamics: Dynamics, solution: Solution) -> None:
        self._dynamics, self._solution = dynamics, solution
        self.iterations = solution.iterations
        """The backups of all states, or policies evaluated, that it took."""
        self.error_bound = solution.bound
        """No value is further than this from the truth."""

    @cached_property
    def values(self) -> Any:
        """The greatest expected total of discounted rewards from each state."""
        return labelled_values(self._dynamics, self._solution.values.copy())

    @cached_property
    def policy(self) -> Any:
        """The best action in each state: the first of any that tie, and None where terminal."""
        dynamics, pairs = self._dynamics, self._solution.policy
        actions = labels_at(dynamics.actions, dynamics.pair_actions.take(pairs.ravel()))
        if pairs.ndim == 1:
            return pd.Series(actions, dynamics.states.index, dtype=actions.dtype, name="action")
        cells = actions.to_numpy(copy=True).reshape(pairs.shape)
        return pd.DataFrame(cells, _steps(len(pairs)), dynamics.states.index, dtype=cells.dtype)

    @cached_property
    def q_values(self) -> pd.DataFrame:
        """The value of taking each action and then acting best; NaN where it is not available."""
        dynamics, values = self._dynamics, self._solution.values
        index = dynamics.states.index
        if values.ndim == 2:
            index = joint_index([_steps(len(values)), index])
        later = [values] if values.ndim == 1 else [*values[1:], 0 * values[0]]
        grids = [dynamics.by_state_and_action(back_up(dynamics.process, v), np.nan) for v in later]
        return pd.DataFrame(np.concatenate(grids), index, dynamics.actions.index, copy=False)

    def __repr__(self) -> str:
        values, policy, when = self.values, self.policy, ""
        if values.ndim == 2:
            values, policy, when = values.iloc[0], policy.iloc[0], f" at step 0 of {len(values)}"
        table = pd.DataFrame({"value": values, "action": policy})
        heading = f"Optimal values{when}, to within {self.error_bound:.1e}"
        return f"{heading}\n{table.to_string(max_rows=30)}"


def _steps(count: int) -> pd.Index:
    return pd.RangeIndex(count, name="step")


def labelled_values(dynamics: Dynamics, values: Floats) -> Any:
    """Return values by state as a Series, or by step and state as a DataFrame."""
    if values.ndim == 1:
        return pd.Series(values, dynamics.states.index, name="value", copy=False)
    return pd.DataFrame(values, _steps(len(values)), dynamics.states.index, copy=False)
