"""A scene as TikZ for an author to keep: named styles, and a line for each node and arc."""

import cmath
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from pgm.drawing import theme
from pgm.drawing.bends import PULL, bend
from pgm.drawing.curves import Outline
from pgm.drawing.dot import identifiers, page_text
from pgm.drawing.frames import cross, holds, inner_first
from pgm.drawing.geometry import Geometry, measure
from pgm.drawing.grid import shape_of
from pgm.drawing.labels import arc_lines, caption_lines, heading, is_bold, is_certain, small_print
from pgm.drawing.options import Options
from pgm.drawing.scene import Bars, Node, Scene, Table
from pgm.drawing.tex import escaped, foreign_letters, tex_label
from pgm.errors import FormatError

_CM = 2.54 / 72 * 0.9
"""Centimetres for each of Graphviz's points. TeX's letters are narrower than DejaVu's."""
_WIDEST_CM = 500
_LONGEST_BEND_CM = 15
"""Past this, TikZ may overflow in working out a bend for itself."""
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
_MACROS = {
    "pgmnote": r"\def\pgmnote#1{{\footnotesize\color{pgmslate}#1}}",
    "pgmbar": r"\def\pgmbar#1#2{\makebox[18mm][l]{\rlap{\color{pgmtrack}\rule{18mm}{1.6ex}}"
    r"\color{#1}\rule{#2\dimexpr18mm\relax}{1.6ex}}}",
}
_PACKAGES = r"\usepackage{amsmath, amssymb, tikz}"
_LIBRARIES = r"\usetikzlibrary{backgrounds, fit, shapes.geometric}"
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_]*")


def to_tikz(scene: Scene, options: Options, source: str, patience: float) -> str:
    """Return a file that LaTeX can `\\input` or compile, with the nodes where `source` has them."""
    for name in ("graph_attr", "node_attr", "edge_attr"):
        if getattr(options, name):
            raise FormatError(f"TikZ takes no {name}=. Edit the styles at the top of its picture.")
    geometry = measure(source, patience, scene)
    page = geometry.size * _CM + (3 + 3j)
    if max(page.real, page.imag) > _WIDEST_CM:
        raise FormatError("This picture is larger than TeX can set. Draw a part with around=.")
    picture = _Picture(scene, geometry)
    lines = [*picture.nodes(), *picture.arcs(), *picture.frames(), *picture.captions(options)]
    lines = [*picture.style_lines(options), "]", *lines]
    if options.theme == "dark":
        lines.insert(0, "show background rectangle, background rectangle/.style={fill=pgmpaper},")
    body = "".join(f"  {line}\n" for line in lines).replace("\n  ]\n", "\n]\n", 1)
    macros = "".join(f"{text}\n" for name, text in _MACROS.items() if f"\\{name}" in body)
    colours = "".join(
        f"\\definecolor{{pgm{name}}}{{HTML}}{{{colour[1:7].upper()}}}\n"
        for name, colour in options.palette.items()
        if re.search(rf"pgm{name}\b", macros + body)
    )
    return (
        f"{_preamble(page, body)}"
        f"{_LIBRARIES}%\n"
        f"{(colours + macros).replace(chr(10), '%' + chr(10))}"
        f"\\begin{{tikzpicture}}[\n  >=stealth,\n{body}\\end{{tikzpicture}}%\n\\pgmend\n"
    )


def _preamble(page: complex, body: str) -> str:
    """Return the lines that make a document of the picture, unless it is in one already."""
    lines = [
        "\\documentclass{article}",
        _PACKAGES,
        f"\\usepackage[papersize={{{page.real:.0f}cm,{page.imag:.0f}cm}}, margin=5mm]{{geometry}}",
    ]
    if foreign := foreign_letters(body):
        lines += [
            "% pdflatex has no font for these, and shows their codes.",
            "\\ifdefined\\pdftexversion",
        ]
        lines += [
            f"\\DeclareUnicodeCharacter{{{ord(c):04X}}}{{\\mbox{{\\tiny U+{ord(c):04X}}}}}"
            for c in foreign
        ]
        lines.append("\\fi")
    lines.append("\\def\\pgmend{\\end{document}}\\begin{document}\\pagestyle{empty}\\centering")
    return (
        "% Compile this file, or \\input it in a document whose preamble has these two lines:\n"
        f"% {_PACKAGES}\n% {_LIBRARIES}\n"
        "\\ifdefined\\tikzpicture\\let\\pgmend\\relax\\else\n"
        + "".join(f"  {line}\n" for line in lines)
        + "\\fi\n"
    )


class _Picture:
    """The lines of a picture, and the styles that they have used."""

    def __init__(self, scene: Scene, geometry: Geometry) -> None:
        self.scene = scene
        self.geometry = geometry
        self.names = _names(scene.nodes)
        self.outlines = {
            key: geometry.outlines[name]._replace(power=shape_of(scene.nodes[key], 1).power)
            for key, name in identifiers(scene.nodes).items()
        }
        self.used: dict[str, Mapping[str, str]] = {}

    def style(self, name: str, attributes: Mapping[str, str] | None = None) -> str:
        """Return the name of a style, and remember to define it."""
        self.used[name] = attributes or {}
        return name

    def style_lines(self, options: Options) -> Iterator[str]:
        """Yield the definition of each style in use."""
        for name, attributes in self.used.items():
            parts = [_STYLES.get(name), *_translated(attributes, options.palette)]
            yield f"{name}/.style={{{', '.join(filter(None, parts))}}},"

    def nodes(self) -> Iterator[str]:
        """Yield a line for each node."""
        for key, node in self.scene.nodes.items():
            styles = [self.style("vertex"), self.style(node.role, theme.ROLES[node.role])]
            if node.body and node.role in theme.CARDS:
                styles.append(self.style("card"))
            styles += [self.style(m, style) for m, style in theme.MARKS.items() if m in node.marks]
            centre = self.outlines[key].centre * _CM
            place = f"({centre.real:z.1f}, {centre.imag:z.1f})"
            yield f"\\node[{', '.join(styles)}] ({self.names[key]}) at {place} {{{_text(node)}}};"

    def arcs(self) -> Iterator[str]:
        """Yield a line for each arc."""
        for arc, line, spot in zip(self.scene.arcs, *self.geometry[2:], strict=True):
            styles = [self.style("arc")]
            if arc.stroke != "plain":
                styles.append(self.style(f"{arc.stroke} arc", theme.STROKES[arc.stroke]))
            if arc.bidirected or not arc.arrow:
                styles.append(self.style("bidirected" if arc.bidirected else "undirected"))
            tail = self.outlines[arc.tail]
            head = self.outlines[arc.head]
            nodes = Outline.stacked(self.outlines.values())
            others = nodes.only((nodes.centre != tail.centre) & (nodes.centre != head.centre))
            way = bend(line, tail, head, others)
            reach = abs(head.centre - tail.centre) * _CM
            if way and reach > _LONGEST_BEND_CM:
                way += f", distance={PULL * reach:.1f}cm"
            path = f"to[{way}]" if way else "--"
            if arc.label and spot is not None:
                ts = np.linspace(0.15, 0.85, 15)
                t = float(ts[np.argmin(abs(line.at(ts) - spot))])
                on_right = (
                    tail != head and cmath.phase((spot - line.at(t)) / (line.velocity(t) or 1)) < 0
                )
                extras = [", swap"] * on_right + [f", pos={t:.2f}"] * (
                    tail != head and abs(t - 0.5) > 0.12
                )
                text = r" \\ ".join(map(escaped, arc_lines(arc)))
                path += f" node[{self.style('arc label')}{''.join(extras)}] {{{text}}}"
            target = "" if tail == head else self.names[arc.head]
            yield f"\\draw[{', '.join(styles)}] ({self.names[arc.tail]}) {path} ({target});"

    def frames(self) -> Iterator[str]:
        """Yield the frames, each fitted to its members and title."""
        frames = self.scene.frames
        done: list[int] = []
        for at in inner_first(frames):
            frame = frames[at]
            parts = [self.names[key] for key in frame.members]
            parts += [f"frame {inner}" for inner in done if holds(frame, frames[inner])]
            rim = 7 * sum(cross(frame, frames[other]) for other in done)
            rim += 14 * any(arc.label and arc.tail in frame.members for arc in self.scene.arcs)
            side = "south east" if frame.is_plate else "north"
            anchor = "north east" if frame.is_plate else "south"
            kind = self.style("plate" if frame.is_plate else "group")
            fit = "".join(f"({part})" for part in parts)
            inside = f"inside {at}"
            yield f"\\node[fit={fit}, inner xsep=0pt, inner ysep={rim}pt] ({inside}) {{}};"
            yield (
                f"\\node[{self.style('frame title')}, anchor={anchor}] (title {at}) "
                f"at ({inside}.{side}) {{{tex_label(frame.title)}}};"
            )
            yield f"\\node[{kind}, fit=({inside})(title {at})] (frame {at}) {{}};"
            done.append(at)

    def captions(self, options: Options) -> Iterator[str]:
        """Yield the title and the caption."""
        title, captions = page_text(self.scene, options)
        texts = {"title": title.splitlines(), "caption": caption_lines(captions)}
        for (kind, lines), side in zip(texts.items(), ("north", "south"), strict=True):
            if text := r" \\ ".join(map(escaped, lines)):
                yield f"\\node[{self.style(kind)}] at (current bounding box.{side}) {{{text}}};"


def _names(nodes: Mapping[Hashable, Node]) -> dict[Hashable, str]:
    """Name each node as the user does, as far as TikZ can take that name and it is free."""
    names: dict[str, Hashable] = {}
    for at, (key, node) in enumerate(nodes.items()):
        name = "_".join(_SAFE_NAME.findall(f"{node.name} {node.subscript}"))
        names[name if name and name not in names else f"{name or 'node'}-{at}"] = key
    return {key: name for name, key in names.items()}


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


def _text(node: Node) -> str:
    name = tex_label(heading(node))
    if node.subscript:
        name += f"$_{{{node.subscript.replace('−', '-')}}}$"
    if is_bold(node):
        bold = "\\boldmath " * ("$" in name)
        name = r" \\ ".join(f"\\textbf{{{bold}{line}}}" for line in name.split(r" \\ "))
    parts = [name]
    if isinstance(node.body, Bars):
        colour = "pgmslate" if is_certain(node) else "pgmaccent"
        rows = [
            f"{escaped(bar.label)} & \\pgmbar{{{colour}}}{{{bar.share:.3f}}} & {escaped(bar.text)}"
            for bar in node.body.bars
        ]
        parts.append(_tabular("r@{ }l@{ }r", r" \\ ".join(rows)))
    elif node.body:
        parts.append(_table(node.body))
    parts += [f"\\pgmnote{{{escaped(line)}}}" for line in small_print(node)]
    return r" \\ ".join(parts)


def _table(body: Table) -> str:
    rows = []
    for at, row in enumerate(body.rows):
        tint = "\\color{pgmdim}" if at in body.faded else ""
        rows.append(" & ".join(tint + escaped(cell) for cell in row))
    text = r" \\ ".join(rows)
    if body.header:
        cells = [tex_label(cell) for cell in body.header]
        cells = [f"\\shortstack[l]{{{cell}}}" if r" \\ " in cell else cell for cell in cells]
        text = " & ".join(cells) + r" \\ \hline " + text
    width = len(body.header or body.rows[0])
    return _tabular("l" * body.keys + "|" * bool(body.keys) + "l" * (width - body.keys), text)


def _tabular(columns: str, rows: str) -> str:
    return f"{{\\small\\begin{{tabular}}{{@{{}}{columns}@{{}}}}{rows}\\end{{tabular}}}}"
