"""The look of every diagram: one set of styles, whose colours each theme fills in by name.

No meaning rests on hue alone: each mark also has its own weight, outline, shade or word. The
page is painted, so that dark text never lands on a dark notebook.
"""

import sys
from collections.abc import Mapping
from typing import Literal, TypeAlias

from pgm.drawing.scene import Mark, Role, Stroke

Attributes: TypeAlias = dict[str, str]
Palette: TypeAlias = Mapping[str, str]
Theme: TypeAlias = Literal["light", "dark", "print"]

_COLOURS = {
    # name: (light, dark, print)
    "paper": ("#ffffff", "#14181f", "#ffffff"),
    "ink": ("#111827", "#f2f4f7", "#000000"),
    "slate": ("#475467", "#c0c7d3", "#000000"),
    "dim": ("#7d8799", "#8590a2", "#707070"),
    "line": ("#667085", "#98a2b3", "#000000"),
    "outline": ("#98a2b3", "#7d8799", "#000000"),
    "faint": ("#c9ced8", "#414b5c", "#b0b0b0"),
    # Translucent, so that a faded arc does not cut through a lit one that it crosses.
    "ghost": ("#66708555", "#98a2b355", "#00000050"),
    "shade": ("#e1e4ea", "#444e60", "#d4d4d4"),
    "veil": ("#1d293910", "#ffffff14", "#00000010"),
    "panel": ("#f7f8fa", "#1c222c", "#ffffff"),
    "track": ("#eef1f6", "#2b3341", "#e8e8e8"),
    "accent": ("#2e6fdb", "#6ea8ff", "#000000"),
    "accentfill": ("#deebff", "#1c3358", "#ffffff"),
    "alert": ("#d92d20", "#ff7a6e", "#000000"),
    "alertfill": ("#fff3f1", "#42221f", "#ffffff"),
    "value": ("#c98a04", "#f0b53c", "#000000"),
    "valuefill": ("#fdf0d2", "#3f3212", "#ffffff"),
    "cause": ("#12805c", "#4cd3a0", "#707070"),
    "causefill": ("#dcf5e8", "#143a2d", "#ffffff"),
    "marker": ("#fff8b8", "#575012", "#f0f0f0"),
}
THEMES: dict[str, Palette] = {
    theme: {name: colours[at] for name, colours in _COLOURS.items()}
    for at, theme in enumerate(("light", "dark", "print"))
}

# These faces have the same widths, so an SVG laid out with one still fits when viewed with
# another. On macOS, Graphviz takes only one name.
FONT = "Verdana" if sys.platform == "darwin" else "DejaVu Sans,Verdana,Spare Sans,sans-serif"
NAME_SIZE = 12
TEXT_SIZE = 11
NOTE_SIZE = 10
TITLE_SIZE = 15
ARROW_LENGTH = 7
BAR_WIDTH = 64

GRAPH: Attributes = {
    "bgcolor": "paper",
    "fontname": FONT,
    "fontsize": str(NAME_SIZE),
    "fontcolor": "slate",
    "pad": "0.15",
    "nodesep": "0.3",
}
GROUP: Attributes = {
    "style": "rounded,filled",
    "color": "faint",
    "fillcolor": "panel",
    "fontsize": str(TEXT_SIZE),
    "labelloc": "t",
    "labeljust": "c",
    "margin": "12",
}
PLATE: Attributes = GROUP | {"style": "solid", "color": "slate", "labelloc": "b", "labeljust": "r"}
NODE: Attributes = {
    "fontname": FONT,
    "fontsize": str(NAME_SIZE),
    "fontcolor": "ink",
    "style": "filled",
    "color": "outline",
    "fillcolor": "paper",
    "margin": "0.08,0.04",
}
EDGE: Attributes = {
    "fontname": FONT,
    "fontsize": str(NOTE_SIZE),
    "fontcolor": "slate",
    "color": "line",
    "arrowsize": str(ARROW_LENGTH / 10),
}

_CHOICE: Attributes = {"shape": "box", "color": "accent", "fillcolor": "accentfill"}
ROLES: dict[Role, Attributes] = {
    "chance": {},
    "decision": _CHOICE,
    "utility": {
        "shape": "diamond",
        "color": "value",
        "fillcolor": "valuefill",
        "margin": "0.05,0.02",
    },
    "factor": {"shape": "box", "color": "slate"},
    "state": {"width": "0.5"},
    "action": _CHOICE | {"fontsize": str(NOTE_SIZE), "width": "0.3", "height": "0.25"},
    "heading": {"shape": "plaintext", "fontcolor": "slate", "height": "0.25", "style": "solid"},
}
# An oval or a diamond around a table would be mostly empty, so each has a squarer form.
_CARD: Attributes = {"shape": "box", "style": "rounded,filled", "margin": "0.08,0.04"}
CARDS: dict[Role, Attributes] = {
    "chance": _CARD,
    "state": _CARD,
    "utility": {"shape": "box", "style": "diagonals,filled", "margin": "0.16,0.08"},
}
# Where marks on one node disagree, the later one here wins.
MARKS: dict[Mark, Attributes] = {
    "hidden": {"style": "dashed", "color": "line"},
    "final": {"color": "slate", "peripheries": "2"},
    "gain": {"color": "cause", "fillcolor": "causefill"},
    "loss": {"color": "alert", "fillcolor": "alertfill"},
    "observed": {"fillcolor": "shade"},
    "adjusted": {"fillcolor": "shade", "color": "slate"},
    "selected": {"fillcolor": "shade", "color": "slate", "peripheries": "2"},
    "forced": {"fillcolor": "shade", "color": "slate", "peripheries": "2"},
    "causal": {"color": "cause", "penwidth": "1.8"},
    "lit": {"color": "alert", "penwidth": "1.8"},
    "collider": {"fillcolor": "alertfill"},
    "blocking": {"color": "accent", "penwidth": "2.8"},
    "faded": {"color": "faint", "fontcolor": "dim"},
    "asked": {"color": "ink", "fontcolor": "ink", "fillcolor": "accentfill", "penwidth": "3"},
    "exposure": {"color": "ink", "fontcolor": "ink", "fillcolor": "causefill", "penwidth": "3"},
    "outcome": {"color": "ink", "fontcolor": "ink", "fillcolor": "accentfill", "penwidth": "3"},
    "highlighted": {"color": "ink", "fontcolor": "ink", "fillcolor": "marker", "penwidth": "2.2"},
}
BOLD: frozenset[Mark] = frozenset({"asked", "exposure", "outcome"})
"""The marks whose names are set in bold."""
STROKES: dict[Stroke, Attributes] = {
    "plain": {},
    "information": {"style": "dashed"},
    "cut": {"style": "dashed", "color": "outline", "fontcolor": "alert", "arrowhead": "nonetee"},
    "lit": {"color": "alert", "fontcolor": "alert", "penwidth": "2.2"},
    "causal": {"color": "cause", "fontcolor": "cause", "penwidth": "3"},
    "opening": {"style": "dashed", "color": "alert", "fontcolor": "alert"},
    "chosen": {"color": "accent", "fontcolor": "ink", "penwidth": "1.8"},
    "faded": {"color": "ghost"},
}
BIDIRECTED: Attributes = {"style": "dashed", "dir": "both", "constraint": "false"}


def painted(attributes: Attributes, palette: Palette) -> Attributes:
    """Return `attributes` with each colour's name replaced by its value in `palette`."""
    return {
        name: palette[value] if name.endswith("color") else value
        for name, value in attributes.items()
    }
