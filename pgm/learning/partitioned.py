"""Fitting to a Dask DataFrame: the same statistics, added up over its partitions."""

from collections.abc import Callable
from copy import copy
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from pgm.arrays import Floats, dense
from pgm.data.partitions import whole_sequences
from pgm.learning.cases import A, Cases, T
from pgm.learning.estimates import Model
from pgm.networks.timeline import Timeline

_FAN_IN = 8


class PartitionedCases:
    """A `Source` whose rows stay with Dask's workers. Only models and statistics travel.

    Every task can be run again from the DataFrame, so the loss of a worker loses nothing.
    """

    def __init__(self, model: Model, rows: Any, by: Any = None) -> None:
        import dask

        parts = whole_sequences(rows, by)[0] if isinstance(model, Timeline) else rows.to_delayed()
        shared = dask.delayed(model, traverse=False)
        self._parts = [dask.delayed(Cases.read)(shared, part, by) for part in parts]
        self._kept = False

    def total(self, job: Callable[[Cases, A], T], argument: A) -> T:
        """Return the sum of `job` over the partitions, in an order that no scheduler changes."""
        import dask

        # EM reads the data many times. A cluster can keep it, spilling to disk if it must.
        if job is Cases.expect and not self._kept and (client := _client()) is not None:
            self._parts = client.persist(self._parts)
            self._kept = True
        shared = dask.delayed(argument, traverse=False)
        found = [dask.delayed(job)(part, shared) for part in self._parts]
        while len(found) > 1:
            groups = [found[at : at + _FAN_IN] for at in range(0, len(found), _FAN_IN)]
            found = [dask.delayed(reduce)(add, group) for group in groups]
        total: T = found[0].compute()
        return total

    def changed(self, job: Callable[[Cases], Cases]) -> Self:
        import dask

        other = copy(self)
        other._parts = [dask.delayed(job)(part) for part in self._parts]
        other._kept = False
        return other

    def numbers(self, places: Floats, lag: int) -> dict[int, Any]:
        import dask

        starts = np.cumsum([0, *dask.compute(*[part.weight for part in self._parts[:-1]])])
        shares = zip(
            self._parts, np.split(places, places.searchsorted(starts[1:])), starts, strict=True
        )
        found = dask.compute(*[part.numbers(own - start, lag) for part, own, start in shares])
        return {v: np.concatenate([dense(each[v]) for each in found]) for v in found[0]}


def _client() -> Any:
    """Return the client of a `dask.distributed` cluster, if that is what Dask is using."""
    import dask.base

    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return client if hasattr(client, "persist") else None
