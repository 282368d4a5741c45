"""The arguments of `draw`, checked once."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeAlias

from pgm.checks import is_number
from pgm.drawing.theme import NAME_SIZE, THEMES, Palette, Theme
from pgm.errors import ModelError, count_of, listing, nearest, repair

View: TypeAlias = Literal[
    "structure", "tables", "beliefs", "filtered", "policy",
    "stationary", "template", "trellis", "states",
]  # fmt: skip
Direction: TypeAlias = Literal["down", "right", "up", "left", "TB", "LR", "BT", "RL"]

_RANKDIRS = {"down": "TB", "right": "LR", "up": "BT", "left": "RL"}
_ATTRIBUTES = ("graph_attr", "node_attr", "edge_attr")
_MAPPINGS = dict.fromkeys(_ATTRIBUTES, "{'fontsize': 14}") | {
    "positions": "{'Rain': (0, 1)}",
    "labels": "{'Rain': '$R$'}",
    "groups": "{'Causes': ['Rain', 'Sprinkler']}",
    "plates": "{'N': ['X', 'Y']}",
}
_MOST_DIGITS = 15
_FONT_SIZE = re.compile(r"[1-9]\d{0,2}(\.\d*)?")


@dataclass(frozen=True)
class Options:
    """What to draw, and how. `Drawable.draw` describes each field."""

    show: View
    given: Any
    do: Any
    steps: int | None
    policy: Any
    direction: Direction | None
    title: str | None
    caption: str | None
    highlight: Any
    around: Any
    radius: int | None
    max_rows: int | None
    max_states: int | None
    positions: Mapping[Any, Any] | None
    labels: Mapping[Any, Any] | None
    groups: Mapping[Any, Any] | None
    plates: Mapping[Any, Any] | None
    strength: Any
    theme: Theme
    digits: int | None
    graph_attr: Mapping[str, Any]
    node_attr: Mapping[str, Any]
    edge_attr: Mapping[str, Any]
    quick: bool

    @classmethod
    def of(cls, arguments: Mapping[str, Any], unknown: Collection[str]) -> Self:
        """Return the options among the `arguments` of `draw`, having refused any `unknown` ones."""
        valid = [each.name for each in fields(cls)]
        for name in unknown:
            advice = "A Graphviz attribute goes in graph_attr, node_attr or edge_attr."
            if guess := nearest(name, valid, cutoff=0.75):
                advice = f"Did you mean {guess!r}?"
            choices = listing(valid, most=len(valid))
            raise ModelError(f"draw has no option {name!r}. {advice} The options are {choices}.")
        unset: dict[str, Any] = {name: {} for name in _ATTRIBUTES if arguments[name] is None}
        return cls(**{name: arguments[name] for name in valid} | unset)

    def __post_init__(self) -> None:
        for name, least in {"steps": 1, "radius": 0, "max_rows": 1, "max_states": 1}.items():
            if (value := getattr(self, name)) is not None:
                count_of(name, value, least)
        if self.radius is not None and self.around is None:
            raise ModelError("radius= is counted from what around= names. Give that too.")
        for name in ("title", "caption"):
            value = getattr(self, name)
            if not (isinstance(value, str | None) or is_number(value)):
                raise ModelError(f'{name} is text, or "" for none, not {value!r}.')
        for name, example in _MAPPINGS.items():
            if not isinstance(value := getattr(self, name), Mapping | None):
                raise ModelError(f"{name} is a dict such as {example}, not {value!r}.")
        if self.digits is not None and count_of("digits", self.digits) > _MOST_DIGITS:
            raise ModelError(f"digits is at most {_MOST_DIGITS}, not {self.digits}.")
        _check_choice("theme", self.theme, THEMES)
        if self.positions and self.direction is not None:
            raise ModelError("positions= leaves direction= nothing to turn. Give one of them.")
        if self.quick not in (True, False):
            raise ModelError(f"quick is True or False, not {self.quick!r}.")
        if self.direction is not None:
            _check_choice("direction", self.direction, [*_RANKDIRS, *_RANKDIRS.values()])
        _check_choice("rankdir", self.graph_attr.get("rankdir", "TB"), _RANKDIRS.values())
        if not _FONT_SIZE.fullmatch(size := str(self.node_attr.get("fontsize", 1))):
            raise ModelError(f"A fontsize is a number of points from 1 to 999, not {size}.")

    @property
    def rankdir(self) -> str | None:
        """The direction asked for, in Graphviz's spelling."""
        asked = self.graph_attr.get("rankdir", self.direction)
        return None if asked is None else _RANKDIRS.get(asked, asked)

    @property
    def palette(self) -> Palette:
        """The colours of the theme."""
        return THEMES[self.theme]

    @property
    def zoom(self) -> float:
        """How many times larger than usual the text in nodes is, if it is larger."""
        return max(float(self.node_attr.get("fontsize", 0)) / NAME_SIZE, 1)

    def check_view(self, *views: View) -> None:
        """Raise `ModelError` unless `show` is one of `views`."""
        _check_choice("show", self.show, views)

    def refuse(self, *names: str, of: str, advice: str = "Leave it out.") -> None:
        """Raise `ModelError` if any option in `names` is set: a picture `of` this has no use."""
        for name in names:
            if getattr(self, name) is not None:
                raise ModelError(f"A picture of {of} takes no {name}=. {advice}")


def _check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ModelError(f"Cannot draw this with {option}={value!r}. {repair(value, choices)}")
