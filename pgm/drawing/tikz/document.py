"""A file that LaTeX can compile alone, or take into another document."""

import re

from pgm.drawing.geometry import measure
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.drawing.tikz.bends import CM
from pgm.drawing.tikz.contents import MACROS
from pgm.drawing.tikz.picture import Picture
from pgm.drawing.tikz.text import foreign_letters
from pgm.errors import FormatError

_WIDEST_CM = 500
_PACKAGES = r"\usepackage{amsmath, amssymb, tikz}"
_LIBRARIES = r"\usetikzlibrary{backgrounds, fit, shapes.geometric}"


def to_tikz(scene: Scene, options: Options, source: str, patience: float) -> str:
    """Return a file that LaTeX can `\\input` or compile, with the nodes where `source` has them."""
    for name in ("graph_attr", "node_attr", "edge_attr"):
        if getattr(options, name):
            raise FormatError(f"TikZ takes no {name}=. Edit the styles at the top of its picture.")
    geometry = measure(source, patience, scene)
    page = 1.1 * geometry.size * CM + (2 + 2j)
    if max(page.real, page.imag) > _WIDEST_CM:
        raise FormatError("This picture is larger than TeX can set. Draw a part with around=.")
    picture = Picture(scene, geometry)
    lines = [*picture.nodes(), *picture.arcs(), *picture.frames(), *picture.captions(options)]
    settings = [">=stealth,", *picture.style_lines(options)]
    if options.theme == "dark":
        settings.append("show background rectangle, background rectangle/.style={fill=pgmpaper},")
    body = (
        f"\\begin{{tikzpicture}}[\n{_indented(settings)}]\n{_indented(lines)}\\end{{tikzpicture}}"
    )
    macros = [text for name, text in MACROS.items() if f"\\{name}" in body]
    colours = [
        f"\\definecolor{{pgm{name}}}{{HTML}}{{{colour[1:7].upper()}}}"
        for name, colour in options.palette.items()
        if re.search(rf"pgm{name}\b", " ".join([*macros, body]))
    ]
    # A bare end of line would be a space beside the picture.
    return _preamble(page, body) + "%\n".join([_LIBRARIES, *colours, *macros, body, "\\pgmend\n"])


def _indented(lines: list[str]) -> str:
    return "".join(f"  {line}\n" for line in lines)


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
    # In a box, a picture that is a little too tall stays on the first page.
    lines.append(r"\begin{document}\pagestyle{empty}\vbox to\textheight\bgroup\vss\centering")
    lines.append(r"\def\pgmend{\par\vss\egroup\end{document}}")
    return (
        "% Compile this file, or \\input it in a document whose preamble has these two lines:\n"
        f"% {_PACKAGES}\n% {_LIBRARIES}\n"
        "\\ifdefined\\tikzpicture\\let\\pgmend\\relax\\else\n"
        f"{_indented(lines)}\\fi\n"
    )
