"""The lines inside a `tikzpicture`."""

import re
from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from pgm.drawing import theme
from pgm.drawing.curves import Curve, Outline
from pgm.drawing.dot import identifiers, page_text
from pgm.drawing.frames import cross, holds, inner_first
from pgm.drawing.geometry import Geometry
from pgm.drawing.grid import shape_of
from pgm.drawing.labels import arc_lines, caption_lines
from pgm.drawing.options import Options
from pgm.drawing.scene import Node, Scene
from pgm.drawing.tikz.bends import CM, path_along
from pgm.drawing.tikz.contents import contents
from pgm.drawing.tikz.styles import style_line
from pgm.drawing.tikz.text import escaped, tex_label

_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_]*")


class Picture:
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
            yield style_line(name, attributes, options.palette)

    def nodes(self) -> Iterator[str]:
        """Yield a line for each node."""
        for key, node in self.scene.nodes.items():
            styles = [self.style("vertex"), self.style(node.role, theme.ROLES[node.role])]
            if node.body and node.role in theme.CARDS:
                styles.append(self.style("card"))
            styles += [self.style(m, style) for m, style in theme.MARKS.items() if m in node.marks]
            centre = self.outlines[key].centre * CM
            place = f"({centre.real:z.1f}, {centre.imag:z.1f})"
            text = contents(node)
            yield f"\\node[{', '.join(styles)}] ({self.names[key]}) at {place} {{{text}}};"

    def arcs(self) -> Iterator[str]:
        """Yield a line for each arc."""
        for arc, line, spot in zip(
            self.scene.arcs, self.geometry.curves, self.geometry.labels, strict=True
        ):
            styles = [self.style("arc")]
            if arc.stroke != "plain":
                styles.append(self.style(f"{arc.stroke} arc", theme.STROKES[arc.stroke]))
            if arc.width is not None:
                styles.append(f"line width={arc.width}pt")
            if arc.bidirected or not arc.arrow:
                styles.append(self.style("bidirected" if arc.bidirected else "undirected"))
            tail = self.outlines[arc.tail]
            head = self.outlines[arc.head]
            others = Outline.stacked(self.outlines.values()).without(tail, head)
            path = path_along(line, tail, head, others)
            if "controls" in path:
                # The picture's box should reach the middle of the curve, not its control points.
                styles.append("overlay")
                path += " node[overlay=false] {}"
            if arc.label and spot is not None:
                placing = [self.style("arc label"), *([] if tail == head else _beside(line, spot))]
                text = r" \\ ".join(map(escaped, arc_lines(arc)))
                path += f" node[{', '.join(placing)}] {{{text}}}"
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


def _beside(line: Curve, spot: complex) -> Iterator[str]:
    """Yield the options that move a label from the left of the middle of `line` toward `spot`."""
    along = np.linspace(0.15, 0.85, 15)
    t = float(along[np.argmin(abs(line.at(along) - spot))])
    if ((spot - line.at(t)) * line.velocity(t).conjugate()).imag < 0:
        yield "swap"
    if abs(t - 0.5) > 0.12:
        yield f"pos={t:.2f}"


def _names(nodes: Mapping[Hashable, Node]) -> dict[Hashable, str]:
    """Name each node as the user does, as far as TikZ can take that name and it is free."""
    names: dict[str, Hashable] = {}
    for at, (key, node) in enumerate(nodes.items()):
        name = "_".join(_SAFE_NAME.findall(f"{node.name} {node.subscript}"))
        names[name if name and name not in names else f"{name or 'node'}-{at}"] = key
    return {key: name for name, key in names.items()}
