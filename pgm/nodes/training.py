"""What fitting leaves behind: a model with new numbers, and the record of how they were found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from pgm.arrays import Ints
from pgm.errors import listing
from pgm.frozen import without_derived
from pgm.graph.variables import Name
from pgm.nodes.node import Node

M = TypeVar("M")


def with_nodes(model: M, nodes: Sequence[Node]) -> M:
    """Return `model` with `nodes` that differ from its own only in their numbers.

    This is `_restore` for each update of EM, without a second check of the structure. It relies on
    a rule for every model: whatever is worked out from the numbers is a `cached_property`.
    """
    other = object.__new__(type(model))
    vars(other).update(without_derived(type(model), vars(model)), nodes=tuple(nodes), training=None)
    return other


class TableRows(Mapping[Name, tuple[Any, ...]]):
    """Some rows of the tables of some nodes, by node.

    A row is written as a key of a `CPT`: the parent's state, or a tuple for several or for none.
    """

    def __init__(self, rows: Mapping[Name, tuple[Sequence[Sequence[Any]], Ints]]) -> None:
        # Labels are made on request, since a large table can have millions of such rows.
        self._rows = {name: found for name, found in rows.items() if len(found[1])}

    def __getitem__(self, name: Name) -> tuple[Any, ...]:
        levels, rows = self._rows[name]
        if not levels:
            return ((),)
        places = np.unravel_index(rows, list(map(len, levels)))
        states = [
            [level[at] for at in ats.tolist()] for level, ats in zip(levels, places, strict=True)
        ]
        return tuple(states[0] if len(levels) == 1 else zip(*states, strict=True))

    def __iter__(self) -> Iterator[Name]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{name!r}: [{listing(rows)}]" for name, rows in self.items()) + "}"


@dataclass(frozen=True)
class Training:
    """What `pgm.fit` did."""

    log_likelihoods: tuple[float, ...]
    """ln P(data) at the start and after each update of EM, or the one value after counting.

    The last is that of the fitted model.
    """
    converged: bool
    """False if EM stopped at `max_iter` while it was still gaining."""
    unseen: Mapping[Name, tuple[Any, ...]]
    """By node, the rows of its table that had no data."""
    floored: Mapping[Name, tuple[Any, ...]] = field(default_factory=dict)
    """By Gaussian node, the rows whose variance is on a floor."""

    @property
    def log_likelihood(self) -> float:
        """ln P(data) under the fitted model."""
        return self.log_likelihoods[-1]

    @property
    def iterations(self) -> int:
        """The number of EM updates; 0 if the data was counted."""
        return len(self.log_likelihoods) - 1

    def __repr__(self) -> str:
        floored = f", floored={self.floored!r}" if self.floored else ""
        return (
            f"Training(log_likelihood={self.log_likelihood:.10g}, iterations={self.iterations}, "
            f"converged={self.converged}, unseen={self.unseen!r}{floored})"
        )
