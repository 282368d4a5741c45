"""The communicating classes of a Markov chain, in its own states."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.data.states import States, label_index
from pgm.errors import listing
from pgm.solvers.chains.histories import Histories, return_times

_CLASSES_NAMED = 6


class CommunicatingClass(tuple[Any, ...]):
    """States that all lead to one another, as a tuple in declared order."""

    closed: bool
    """Whether the class is never left. Its states are then recurrent, and otherwise transient."""
    period: int
    """The greatest common divisor of the lengths of its cycles; 0 if it has none."""

    @classmethod
    def _of(cls, states: Iterable[Any], closed: bool, period: int) -> Self:
        """Return the class of `states`."""
        group = cls(states)
        group.closed = closed
        group.period = period
        return group


class LabelledClasses:
    """Names the classes of `chain` by `states`."""

    def __init__(self, states: States, chain: Histories) -> None:
        self._states = states
        self._chain = chain

    def listed(self, closed_only: bool = False) -> list[CommunicatingClass]:
        """Return the classes."""
        found = self._chain.membership
        labels = [self._states[state] for state in found.state.tolist()]
        bounds = pairwise([0, *np.bincount(found.group).cumsum().tolist()])
        return [
            CommunicatingClass._of(labels[first:last], closed, period)
            for (first, last), closed, period in zip(
                bounds, found.closed.tolist(), found.periods.tolist(), strict=True
            )
            if closed or not closed_only
        ]

    @cached_property
    def _closed(self) -> list[CommunicatingClass]:
        return self.listed(closed_only=True)

    def endings(self) -> pd.Index:
        """Return a label for each closed class: its only state, or the tuple of its states."""
        return label_index(
            [each[0] if len(each) == 1 else tuple(each) for each in self._closed], "class"
        )

    def endings_in_words(self) -> str:
        """Return text such as "2 closed classes, {'trap'} and {'x', 'y'}"."""
        named = [f"{{{listing(each, most=8)}}}" for each in self._closed[:_CLASSES_NAMED]]
        if len(self._closed) > len(named):
            named.append(f"{len(self._closed) - len(named):,} more")
        return f"{len(self._closed):,} closed classes, {', '.join(named[:-1])} and {named[-1]}"

    def summary(self) -> pd.DataFrame:
        """Return a row for each state, and for each further class that it is in."""
        found = self._chain.membership
        shares = self._chain.member_shares()
        alone = (np.bincount(found.group) == 1) & found.closed
        kinds = np.array(["transient", "recurrent", "absorbing"], dtype=object)
        columns = {
            "class": found.group,
            "kind": kinds[1 * found.closed + alone][found.group],
            "period": found.periods[found.group],
            "stationary": shares,
            "return_time": return_times(shares),
        }
        table = pd.DataFrame(columns, index=self._states.index.take(found.state))
        return table.take(np.argsort(found.state, kind="stable"))
