"""Value iteration and policy iteration, round by round."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np
import pandas as pd

from pgm.solvers.bellman.process import Solution
from pgm.templates.mdps.outcomes import Dynamics, labels_at
from pgm.views.working import Working


class Round(NamedTuple):
    """The `values` of the states in one round, and the `policy` that goes with them."""

    values: pd.Series
    policy: pd.Series


class History(Working, Sequence[Round]):
    """The rounds of a solver.

    In value iteration, round k has the values after k backups from zero, and the actions that are
    best by them. In policy iteration, it has the policy after k improvements, and its values.

    Attributes
    ----------
    values, policy
        Every round at once, as rounds by states.
    """

    def __init__(self, dynamics: Dynamics, rounds: Sequence[Solution]) -> None:
        index = pd.RangeIndex(len(rounds), name="round")
        states = dynamics.states.index
        pairs = np.concatenate([each.policy for each in rounds])
        actions = labels_at(dynamics.actions, dynamics.pair_actions[pairs]).to_numpy()
        self.values: pd.DataFrame = pd.DataFrame(
            np.array([each.values for each in rounds]), index, states
        )
        self.policy = pd.DataFrame(actions.reshape(len(rounds), -1), index, states, actions.dtype)

    def __len__(self) -> int:
        return len(self.values)

    @overload
    def __getitem__(self, at: int) -> Round: ...
    @overload
    def __getitem__(self, at: slice) -> list[Round]: ...
    def __getitem__(self, at: int | slice) -> Round | list[Round]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        return Round(self.values.iloc[at].rename("value"), self.policy.iloc[at].rename("action"))

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        yield "Values by round"
        yield self.values.T
        yield "Actions by round"
        yield self.policy.T.fillna("")
