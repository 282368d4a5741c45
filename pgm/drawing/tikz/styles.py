"""The theme's styles, as TikZ's options."""

from collections.abc import Iterator, Mapping
from typing import Any

from pgm.drawing import theme

_SHAPES = {
    "box": "rectangle, inner sep=4pt",
    "diamond": "diamond, aspect=2, inner sep=1pt",
    "plaintext": "rectangle, draw=none, fill=none, minimum size=0pt",
}
_STYLES = {
    "vertex": "draw=pgmoutline, fill=pgmpaper, text=pgmink, align=center, minimum size=8mm",
    "chance": "ellipse, inner sep=2pt",
    "state": "ellipse, inner sep=2pt",
    "card": "rectangle, rounded corners, inner sep=4pt",
    "arc": "draw=pgmline, ->, every loop/.style={distance=8mm}",
    "undirected": "-",
    "bidirected": "<->, dashed",
    "arc label": "auto, align=center, inner sep=2pt, font=\\footnotesize, text=pgmslate",
    "group": "draw=pgmfaint, fill=pgmslate, fill opacity=0.05, rounded corners, inner sep=7pt",
    "plate": "draw=pgmslate, inner sep=7pt",
    "frame title": "align=center, inner sep=3pt, font=\\small, text=pgmslate",
    "title": "above=2mm, align=center, font=\\large\\bfseries, text=pgmink",
    "caption": "below=2mm, align=center, text=pgmslate",
}


def style_line(name: str, attributes: Mapping[str, str], palette: theme.Palette) -> str:
    """Return the definition of a style: our own options for it, and its Graphviz `attributes`."""
    parts = [_STYLES.get(name), *_translated(attributes, palette)]
    return f"{name}/.style={{{', '.join(filter(None, parts))}}},"


def _translated(attributes: Mapping[str, Any], palette: theme.Palette) -> Iterator[str]:
    """Yield TikZ's options for some of Graphviz's attributes."""
    if shape := attributes.get("shape"):
        yield _SHAPES[shape]
    for name, option in {"color": "draw", "fillcolor": "fill", "fontcolor": "text"}.items():
        if colour := attributes.get(name):
            yield f"{option}=pgm{colour}"
            if alpha := palette[colour][7:]:
                yield f"{option} opacity={int(alpha, 16) / 255:.2f}"
    if width := attributes.get("penwidth"):
        yield f"line width={0.55 * float(width):.1f}pt"
    if "fontsize" in attributes:
        yield "font=\\footnotesize, minimum size=5mm"
    if attributes.get("style") == "dashed":
        yield "dashed"
    if "peripheries" in attributes:
        yield "double=pgmpaper, double distance=1.5pt, outer sep=1.5pt"
    if "arrowhead" in attributes:
        yield "-|, shorten >=3pt"
