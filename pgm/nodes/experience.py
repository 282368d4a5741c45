"""What a fitted node remembers of its data, so that it can be updated and doubted."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.nodes.statistics import Counts


@dataclass(frozen=True, eq=False)
class Experience:
    """The cases behind a node's parameters, and the settings that turned them into those."""

    statistics: Any = None
    """Of all the cases so far, a prior's included. None if there have been none."""
    seen: Floats | None = None
    """If EM filled some cases in: by row, the weight of those in which it did not have to."""
    pseudocount: float = 0.0
    has_prior: bool = False
    is_fixed: bool = False
    """Whether the parameters were given, and are not to be learned."""
    was_blank: bool = False
    """Whether the node had no parameters before its first fit, so that all come from data."""
    held: frozenset[str] = frozenset()
    """Those of a Gaussian's parameters that were given, as in `Prior.held`."""
    held_rows: Flags | None = None
    """The rows that were given, and stay so until a case contradicts them."""
    values: tuple[Floats, ...] = ()
    """For each entry of a Gaussian, the values that set the floor of its variance."""

    @property
    def seen_weights(self) -> Floats:
        """By row, the weight of the cases in which the node and all its parents were observed."""
        return np.asarray(self.statistics.weights) if self.seen is None else self.seen

    def reordered(self, rows: Ints | None = None, states: Ints | None = None) -> "Experience":
        """Return the same for a node whose `rows`, or whose `states`, are in another order."""
        found = self if rows is None else _of_rows(self, rows)
        statistics = self.statistics
        if statistics is not None and rows is not None:
            statistics = _of_rows(statistics, rows)
        if statistics is not None and states is not None:
            statistics = Counts(statistics.cells[:, states])
        return replace(found, statistics=statistics)


FIXED = Experience(is_fixed=True)


def _of_rows(record: Any, rows: Ints) -> Any:
    """Return a dataclass with just `rows` of each of its arrays."""
    parts = {field.name: getattr(record, field.name) for field in fields(record)}
    arrays = {key: part for key, part in parts.items() if getattr(part, "ndim", 0)}
    return replace(record, **{key: part[rows] for key, part in arrays.items()})
