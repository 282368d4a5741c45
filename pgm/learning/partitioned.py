"""Fitting to a Dask DataFrame: the same statistics, added up over its partitions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Ints, dense
from pgm.data.partitions import whole_sequences
from pgm.learning.cases import Cases
from pgm.learning.columns import is_measurement
from pgm.learning.estimates import Tally
from pgm.networks.timeline import Timeline

_FAN_IN = 8


class PartitionedCases:
    """A `Source` whose rows stay with Dask's workers. Only models and statistics travel.

    Every task can be run again from the DataFrame, so the loss of a worker loses nothing.
    """

    def __init__(self, model: Any, rows: Any, by: Any = None) -> None:
        import dask

        parts = whole_sequences(rows, by)[0] if isinstance(model, Timeline) else rows.to_delayed()
        shared = dask.delayed(model, traverse=False)
        self._parts = [dask.delayed(Cases.read)(shared, part, by) for part in parts]
        self._kept = False

    def count(self, model: Any) -> Tally:
        return self._total(Cases.count, model)

    def count_states(self, model: Any) -> Tally:
        return self._total(Cases.count_states, model)

    def expect(self, model: Any) -> Tally:
        # EM reads the data many times. A cluster can keep it, spilling to disk if it must.
        if not self._kept and (client := _client()) is not None:
            self._parts, self._kept = client.persist(self._parts), True
        return self._total(Cases.expect, model)

    def score(self, model: Any) -> Tally:
        return self._total(Cases.score, model)

    def numbers(self, rows: Ints) -> dict[int, Any]:
        import dask

        ends = np.cumsum(dask.compute(*[part.data.count for part in self._parts]))
        shares = zip(self._parts, np.split(rows, rows.searchsorted(ends)), [0, *ends], strict=False)
        found = dask.compute(*[part.numbers(own - start) for part, own, start in shares])
        return {v: np.concatenate([dense(each[v]) for each in found]) for v in found[0]}

    def _total(self, job: Callable[[Cases, Any], Tally], model: Any) -> Tally:
        """Return the sum of `job` over the partitions, in an order that no scheduler changes."""
        import dask

        shared = dask.delayed(model, traverse=False)
        tallies = [dask.delayed(job)(part, shared) for part in self._parts]
        while len(tallies) > 1:
            groups = [tallies[at : at + _FAN_IN] for at in range(0, len(tallies), _FAN_IN)]
            tallies = [dask.delayed(_sum)(*group) for group in groups]
        total: Tally = tallies[0].compute()
        return total


def distinct_values(rows: Any, labels: list[Any]) -> list["pd.Series[Any]"]:
    """Return, for each of the columns `labels`, enough values to tell its kind and states."""
    import dask

    found = dask.compute(*map(dask.delayed(_distinct), rows[labels].to_delayed()))
    return [
        pd.concat([column for column in columns if len(column)] or columns[:1], ignore_index=True)
        for columns in zip(*found, strict=True)
    ]


def _distinct(frame: pd.DataFrame) -> list["pd.Series[Any]"]:
    return [
        column[column % 1 > 0].iloc[:1] if is_measurement(column) else column.drop_duplicates()
        for _, column in frame.items()
    ]


def _sum(*tallies: Tally) -> Tally:
    return sum(tallies, Tally())


def _client() -> Any:
    """Return the client of a `dask.distributed` cluster, if that is what Dask is using."""
    import dask.base

    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return client if hasattr(client, "persist") else None
