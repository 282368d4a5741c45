"""What a reader sees in a rendered picture."""

from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

from pgm.drawing.curves import Curve

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = ["dose:am", "dose:pm", "<low>", "old\\new\\", 'say "hi"', "node", "温度"]


@dataclass
class Shape:
    title: str
    texts: list[str]
    outline: ElementTree.Element
    group: ElementTree.Element

    @property
    def points(self):
        if self.outline.tag == SVG + "ellipse":
            x, y, a, b = (float(self.outline.get(key)) for key in ("cx", "cy", "rx", "ry"))
            return [complex(x - a, y - b), complex(x + a, y + b)]
        listed = self.outline.get("points") or self.outline.get("d")[1:].replace("C", " ")
        return [complex(*map(float, point.split(","))) for point in listed.split()]

    @property
    def line(self):
        """Points all along an arc."""
        points, t = self.points, np.linspace(0, 1, 40)
        pieces = [Curve(*points[at : at + 4]) for at in range(0, len(points) - 1, 3)]
        return np.concatenate([piece.at(t) for piece in pieces])

    @property
    def box(self):
        xs, ys = [p.real for p in self.points], [p.imag for p in self.points]
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def centre(self):
        left, top, right, bottom = self.box
        return complex(left + right, top + bottom) / 2

    def holds(self, other):
        left, top, right, bottom = self.box
        return left < other.centre.real < right and top < other.centre.imag < bottom

    @property
    def dashed(self):
        return self.outline.get("stroke-dasharray") is not None

    @property
    def heavy(self):
        return self.outline is not None and float(self.outline.get("stroke-width", 1)) > 1.7

    @property
    def shaded(self):
        return self.outline.get("fill") not in ("#ffffff", "none")


class Picture:
    """The nodes, arcs, frames and caption of a diagram's SVG."""

    def __init__(self, diagram):
        page = ElementTree.fromstring(diagram.pipe("svg")).find(SVG + "g")
        self.caption = " ".join(text.text for text in page.findall(SVG + "text"))
        self.nodes, self.frames = (
            {shape.title: shape for shape in self._shapes(page, kind)}
            for kind in ("node", "cluster")
        )
        self.arcs = self._shapes(page, "edge")

    @staticmethod
    def _shapes(page, kind):
        return [
            Shape(
                group.find(SVG + "title").text,
                [text.text for text in group.iter(SVG + "text")],
                next(
                    (part for part in group if part.tag not in (SVG + "title", SVG + "text")), None
                ),
                group,
            )
            for group in page.findall(f"{SVG}g[@class='{kind}']")
        ]

    def arc(self, tail, head):
        [found] = [arc for arc in self.arcs if arc.title == f"{tail}->{head}"]
        return found

    def framed(self):
        """Return the names of the nodes inside each frame, by its title."""
        return {
            frame.texts[0]: {node.texts[0] for node in self.nodes.values() if frame.holds(node)}
            for frame in self.frames.values()
        }

    def where(self, quality):
        """Return the titles of the nodes that are `heavy` or `shaded`."""
        return {title for title, node in self.nodes.items() if getattr(node, quality)}

    @property
    def names(self):
        return [node.texts[0] for node in self.nodes.values()]
