"""What a diagram shows, in words that know neither models nor Graphviz."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

Role: TypeAlias = Literal["chance", "decision", "utility", "factor", "state", "action", "heading"]
Mark: TypeAlias = Literal[
    "observed", "forced", "final", "lit", "collider", "asked", "blocking", "faded", "highlighted"
]
Stroke: TypeAlias = Literal["plain", "information", "cut", "lit", "opening", "chosen", "faded"]


@dataclass(frozen=True)
class Bar:
    """A label, and a bar filled to `share`."""

    label: str
    share: float


@dataclass(frozen=True)
class Bars:
    """Bars, and a last line that says what was left out."""

    bars: Sequence[Bar]
    omitted: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. The first `keys` columns say which case a row is for."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 0
    omitted: str = ""


@dataclass(frozen=True)
class Node:
    """A shape with a name, and perhaps a table or bars, and a note, beneath the name."""

    name: str
    subscript: str = ""
    role: Role = "chance"
    marks: tuple[Mark, ...] = ()
    body: Table | Bars | None = None
    note: str = ""


@dataclass(frozen=True)
class Arc:
    """A line between the nodes with the keys `tail` and `head`. A label may have several lines."""

    tail: Hashable
    head: Hashable
    stroke: Stroke = "plain"
    label: str | tuple[str, ...] = ""
    arrow: bool = True


@dataclass(frozen=True)
class Frame:
    """A titled box around the nodes with the keys `members`."""

    title: str
    members: Sequence[Hashable]


@dataclass
class Scene:
    """Nodes by key and the arcs between them, with the direction that suits them best.

    With no `direction`, arcs are springs, and do not flow any one way. `places` has a (row, column)
    on a grid for every node or for none. `row_gap` is the least space between rows, in points.
    """

    nodes: dict[Any, Node] = field(default_factory=dict)
    arcs: list[Arc] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    places: dict[Any, tuple[int, float]] = field(default_factory=dict)
    direction: str | None = "TB"
    ring: bool = False
    """Whether the nodes stand in a circle, in order."""
    row_gap: float = 36

    def change(self, key: Hashable, **fields: Any) -> None:
        """Give new `fields` to a node, if it is in the picture."""
        if key in self.nodes:
            self.nodes[key] = replace(self.nodes[key], **fields)

    def mark(self, keys: Iterable[Hashable], mark: Mark) -> None:
        """Add `mark` to those of some nodes that are in the picture."""
        for key in self.nodes.keys() & keys:
            self.change(key, marks=(*self.nodes[key].marks, mark))
