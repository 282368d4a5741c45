"""Where a model's author put its nodes, and what they called them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self, TypeAlias

from pgm.errors import ModelError

Point: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Sketch:
    """Positions, with y upward, and display names, each by variable."""

    positions: Mapping[Any, Point] = field(default_factory=dict)
    labels: Mapping[Any, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.positions or self.labels)

    def renamed(self, names: Mapping[Any, Any]) -> Self:
        """Return the sketch of the variables in `names`, under the names that it gives them."""
        return type(self)(
            {names[old]: point for old, point in self.positions.items() if old in names},
            {names[old]: label for old, label in self.labels.items() if old in names},
        )


def point_of(name: object, position: Any) -> Point:
    """Return `position` as (x, y), or raise `ModelError`."""
    is_ordered = hasattr(position, "__getitem__") and not isinstance(position, Mapping | bytes)
    pair = list(position) if is_ordered and getattr(position, "ndim", 1) == 1 else []
    if len(pair) != 2 or not all(isinstance(each, Real) and math.isfinite(each) for each in pair):
        raise ModelError(f"The position of {name} is two numbers, (x, y), not {position!r}.")
    return float(pair[0]) + 0.0, float(pair[1]) + 0.0
