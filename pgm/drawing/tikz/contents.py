"""What is written in a node: its heading, its table or bars, and its notes."""

from pgm.drawing.labels import heading, is_bold, is_certain, small_print
from pgm.drawing.scene import Bars, Node, Table
from pgm.drawing.tikz.text import escaped, tex_label

MACROS = {
    "pgmnote": r"\def\pgmnote#1{{\footnotesize\color{pgmslate}#1}}",
    "pgmbar": r"\def\pgmbar#1#2{\makebox[18mm][l]{\rlap{\color{pgmtrack}\rule{18mm}{1.6ex}}"
    r"\color{#1}\rule{#2\dimexpr18mm\relax}{1.6ex}}}",
}


def contents(node: Node) -> str:
    """Return the text of `node`, which may use the `MACROS`."""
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
