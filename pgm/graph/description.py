"""A graph as it was written, before anything has been checked."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from pgm.memory import require

ROLES = ("exposures", "outcomes", "adjusted", "selected")
"""The marks that say what part a variable has in a study."""

_BYTES_PER_ARC = 200


@dataclass
class Description:
    """Names in order of mention, the pairs that are joined, and the `marks` and places of names."""

    names: list[Any] = field(default_factory=list)
    arcs: list[Any] = field(default_factory=list)
    bidirected: list[Any] = field(default_factory=list)
    marks: dict[str, list[Any]] = field(default_factory=dict)
    """The names that are "hidden", and those that have each of `ROLES`."""
    positions: dict[Any, Any] = field(default_factory=dict)
    labels: dict[Any, str] = field(default_factory=dict)

    def join(self, left: Iterable[str], arrow: str, right: Iterable[str]) -> None:
        """Add an arc, which is "->", "<-" or "<->", between each of `left` and each of `right`."""
        tails, heads = map(list, (right, left) if arrow == "<-" else (left, right))
        pairs = self.bidirected if arrow == "<->" else self.arcs
        if len(tails) > 1 and len(heads) > 1:
            count = len(pairs) + len(tails) * len(heads)
            require(_BYTES_PER_ARC * count, f"A graph of {count:,} arcs", "Join smaller groups.")
        pairs += product(tails, heads)
