"""What a diagram shows, in words that know neither models nor Graphviz."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from pgm.drawing.lines import Label

Role: TypeAlias = Literal["chance", "decision", "utility", "factor", "state", "action", "heading"]
Mark: TypeAlias = Literal[
    "observed", "forced", "final", "gain", "loss", "highlighted",
    "lit", "collider", "asked", "blocking", "faded",
    "hidden", "exposure", "outcome", "adjusted", "selected", "causal",
]  # fmt: skip
Stroke: TypeAlias = Literal[
    "plain", "information", "cut", "lit", "causal", "opening", "chosen", "faded"
]

_REMARKS = ("cut", "lit", "causal", "opening")
"""The strokes whose labels belong to a question, and not to the model."""


@dataclass(frozen=True)
class Bar:
    """A label, a bar filled to `share`, and that share as text."""

    label: str
    share: float
    text: str
    state: Any = None
    link: str = ""
    """What a click on the bar reports, in the widget."""


@dataclass(frozen=True)
class Bars:
    """Bars, and a last line that says what was left out."""

    bars: Sequence[Bar]
    omitted: str = ""
    fullest: "Bars | None" = None
    """The bars that would take the most room, under any evidence."""


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. The first `keys` columns say which case a row is for."""

    header: Sequence[str | Label]
    rows: Sequence[Sequence[str]]
    keys: int = 0
    omitted: str = ""
    faded: frozenset[int] = frozenset()
    """The positions of rows that do not matter."""


@dataclass(frozen=True)
class Node:
    """A shape with a name, and perhaps a table or bars, and a note, beneath the name."""

    name: str
    subscript: str = ""
    role: Role = "chance"
    marks: tuple[Mark, ...] = ()
    body: Table | Bars | None = None
    note: str = ""
    label: Label | None = None
    """What is written in place of the name."""
    link: str = ""


@dataclass(frozen=True)
class Arc:
    """A line between the nodes with the keys `tail` and `head`. A label may have several lines."""

    tail: Hashable
    head: Hashable
    stroke: Stroke = "plain"
    label: str | tuple[str, ...] = ""
    arrow: bool = True
    bidirected: bool = False
    strength: float | None = None
    """From 0 to 1, where the line's width is to show that."""

    @property
    def width(self) -> float | None:
        """The width in points, unless it is that of the stroke. Doubt shows well before a half."""
        return None if self.strength is None else round(0.4 + 2.8 * self.strength**2, 2)


@dataclass(frozen=True)
class Frame:
    """A titled box around the nodes with the keys `members`."""

    title: Label
    members: Sequence[Hashable]
    is_plate: bool = False


def no_keys(name: object) -> Sequence[Hashable]:
    """Find nothing: for a scene whose nodes a user has no names for."""
    return ()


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
    base: "Scene | None" = None
    """Another view of the same model, with other arcs, whose layout this one follows."""
    find: Callable[[Any], Sequence[Hashable]] = field(default=no_keys)
    """Return the keys that a user's name stands for, shown or not, or raise `PGMError`."""

    def change(self, key: Hashable, **fields: Any) -> None:
        """Give new `fields` to a node, if it is in the picture."""
        if key in self.nodes:
            self.nodes[key] = replace(self.nodes[key], **fields)

    def mark(self, keys: Iterable[Hashable], mark: Mark) -> None:
        """Add `mark` to those of some nodes that are in the picture."""
        for key in self.nodes.keys() & keys:
            self.change(key, marks=(*self.nodes[key].marks, mark))

    def steady(self) -> "Scene":
        """Return the scene less all that evidence or a question changes, to lay it out by."""
        nodes = {}
        for key, node in self.nodes.items():
            body = getattr(node.body, "fullest", None) or node.body
            note = node.note if node.role in ("state", "action", "heading") else ""
            marks = tuple(mark for mark in node.marks if mark in ("final", "gain", "loss"))
            nodes[key] = replace(node, marks=marks, note=note, body=body, link="")
        arcs = [
            replace(arc, stroke="plain", label="" if arc.stroke in _REMARKS else arc.label)
            for arc in self.arcs
        ]
        return replace(self, nodes=nodes, arcs=arcs, captions=[])

    def skeleton(self) -> "Scene":
        """Return the names and arcs that every view of the model has, and is laid out by."""
        steady = (self.base or self).steady()
        nodes = {key: replace(node, body=None) for key, node in steady.nodes.items()}
        return replace(steady, nodes=nodes, arcs=[a for a in steady.arcs if not a.bidirected])
