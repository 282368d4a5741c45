"""A node's name, table, bars and note as a Graphviz label, and the room that they take."""

import textwrap
from collections.abc import Iterable, Sequence

from pgm.drawing import theme
from pgm.drawing.lines import Label, label_width, verbatim
from pgm.drawing.maths import Formula, Span
from pgm.drawing.scene import Arc, Bar, Bars, Node, Table
from pgm.drawing.text import literal, text_width
from pgm.drawing.theme import Palette

_BOLD_WIDENING = 1.15
_ROW_HEIGHT = 19
_LINE_HEIGHT = 14
_CAPTION_COLUMNS = 84


def heading(node: Node) -> Label:
    """Return the lines of the name or label of `node`."""
    return node.label or verbatim(node.name)


def is_bold(node: Node) -> bool:
    """Return whether the heading of `node` is set in bold."""
    return bool(node.body) or not theme.BOLD.isdisjoint(node.marks)


def is_certain(node: Node) -> bool:
    """Return whether the state of `node` is given, so that its bars are not beliefs."""
    return "observed" in node.marks or "forced" in node.marks


def node_label(node: Node, palette: Palette) -> str:
    """Return the label of `node`: plain text where that is enough, else Graphviz's HTML."""
    if not (node.subscript or node.note or is_bold(node)):
        return title_label(heading(node))
    name = _text(heading(node)) + (f"<SUB>{_text(node.subscript)}</SUB>" if node.subscript else "")
    parts = [f"<B>{name}</B>" if is_bold(node) else name]
    if not (node.note or node.body):
        return f"<{parts[0]}>"
    if isinstance(node.body, Bars):
        colours = ("slate", "paper") if is_certain(node) else ("accent", "track")
        parts.append(_bars(node.body, [palette[colour] for colour in colours]))
    elif node.body:
        parts.append(_table(node.body, palette))
    colour = palette["dim" if "faded" in node.marks else "slate"]
    parts += [_font(line, theme.NOTE_SIZE, colour) for line in small_print(node)]
    rows = ([f"<TD>{part}</TD>"] for part in parts)
    return f"<{_grid(rows, padding=1 if node.body else 0)}>"


def title_label(label: Label) -> str:
    """Return `label` as plain text if it has no mathematics, else as Graphviz's HTML."""
    if all(isinstance(piece, str) for line in label for piece in line):
        return "\\n".join(literal("".join(map(str, line))) for line in label)
    return f"<{_text(label)}>"


def label_size(node: Node) -> tuple[float, float]:
    """Return a generous width and height for the label of `node`, in points."""
    *above, last = heading(node)
    width = label_width([*above, (*last, node.subscript)], theme.NAME_SIZE)
    width *= _BOLD_WIDENING if is_bold(node) else 1
    height = _ROW_HEIGHT + _LINE_HEIGHT * len(above)
    if node.body:
        rows = [list(map(_as_label, row)) for row in _cells(node.body)]
        columns = zip(*rows, strict=True)
        widths = [max(label_width(cell, theme.TEXT_SIZE) for cell in each) for each in columns]
        rest = theme.BAR_WIDTH + 12 if isinstance(node.body, Bars) else 10 * len(widths)
        width = max(width, sum(widths) + rest)
        height += 4 + sum(_ROW_HEIGHT + _LINE_HEIGHT * (max(map(len, row)) - 1) for row in rows)
    lines = small_print(node)
    width = max([width, *(text_width(line, theme.NOTE_SIZE) for line in lines)])
    return width, height + _LINE_HEIGHT * len(lines)


def arc_label(arc: Arc) -> str:
    """Return the label of `arc`, padded because Graphviz sets it hard against the line."""
    return "\\n".join(f" {literal(line)} " for line in arc_lines(arc))


def arc_label_size(arc: Arc) -> tuple[float, float]:
    """Return a generous width and height for the label of `arc`, in points."""
    widths = [text_width(line, theme.NOTE_SIZE) for line in arc_lines(arc)]
    return max(widths), 1.2 * theme.NOTE_SIZE * len(widths) - 2


def arc_lines(arc: Arc) -> Sequence[str]:
    """Return the lines of the label of `arc`."""
    return [arc.label] if isinstance(arc.label, str) else arc.label


def caption_lines(captions: Sequence[str]) -> list[str]:
    """Return `captions`, wrapped."""
    return [
        line
        for caption in captions
        for line in textwrap.wrap(
            caption, _CAPTION_COLUMNS, break_long_words=False, break_on_hyphens=False
        )
    ]


def page_label(title: str, captions: Sequence[str], palette: Palette) -> str:
    """Return the label of the whole picture: its title, then its captions."""
    lines = caption_lines(captions)
    parts = [
        f"<B>{_font(line, theme.TITLE_SIZE, palette['ink'])}</B>" for line in title.splitlines()
    ]
    side = ' ALIGN="LEFT"' if any(line.startswith(" ") for line in lines) else ""
    rows = [[f"<TD>{part}</TD>"] for part in parts]
    rows += [[f"<TD{side}>{_text(line)}</TD>"] for line in lines]
    gap = [['<TD HEIGHT="6"></TD>']]
    return f"<{_grid(rows + gap if title else gap + rows, padding=1)}>" if rows else ""


def small_print(node: Node) -> list[str]:
    """Return the lines at the foot of `node`."""
    return [line for line in (node.body.omitted if node.body else "", node.note) if line]


def _cells(body: Table | Bars) -> list[Sequence[str | Label]]:
    if isinstance(body, Bars):
        return [(bar.label, bar.text) for bar in body.bars]
    return [body.header, *body.rows] if body.header else list(body.rows)


def _as_label(text: str | Label) -> Label:
    return ((text,),) if isinstance(text, str) else text


def _text(text: str | Label) -> str:
    # Graphviz rejects a tag with nothing in it.
    return "<BR/>".join("".join(map(_piece, line)) or " " for line in _as_label(text))


def _piece(piece: str | Formula) -> str:
    return literal(piece) if isinstance(piece, str) else "".join(map(_span, piece.spans))


def _span(span: Span) -> str:
    text = literal(span.text)
    tags = {"I": span.italic, "B": span.bold, "SUB": span.level < 0, "SUP": span.level > 0}
    for tag, wanted in tags.items():
        if wanted and text:
            text = f"<{tag}>{text}</{tag}>"
    return text


def _font(text: str | Label, size: int = theme.TEXT_SIZE, colour: str = "") -> str:
    tint = f' COLOR="{colour}"' if colour else ""
    return f'<FONT POINT-SIZE="{size}"{tint}>{_text(text)}</FONT>'


def _grid(rows: Iterable[Iterable[str]], padding: int = 0) -> str:
    body = "".join(f"<TR>{''.join(cells)}</TR>" for cells in rows)
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{padding}">{body}</TABLE>'


def _bars(body: Bars, colours: Sequence[str]) -> str:
    rows = (
        [
            f'<TD ALIGN="RIGHT"{_link(bar)}>{_font(bar.label)}</TD>',
            f"<TD{_link(bar)}>{_bar(bar.share, colours)}</TD>",
            f'<TD ALIGN="RIGHT"{_link(bar)}>{_font(bar.text)}</TD>',
        ]
        for bar in body.bars
    )
    return _grid(rows, padding=2)


def _link(bar: Bar) -> str:
    # Only what is painted can be clicked, however faintly.
    return f' HREF="#{bar.link}" TOOLTIP=" " BGCOLOR="#80808002"' if bar.link else ""


def _bar(share: float, colours: Sequence[str]) -> str:
    filled = round(share * theme.BAR_WIDTH)
    cells = (
        f'<TD FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="12" BGCOLOR="{colour}"></TD>'
        for width, colour in zip((filled, theme.BAR_WIDTH - filled), colours, strict=True)
        if width > 0
    )
    track = f'<TABLE FIXEDSIZE="TRUE" WIDTH="{theme.BAR_WIDTH}" HEIGHT="12"'
    return _grid([cells]).replace("<TABLE", track)


def _table(body: Table, palette: Palette) -> str:
    def cell(column: int, text: str | Label, row: int) -> str:
        heading = row < 0
        key = column < body.keys
        rule = f' BORDER="1" SIDES="B" COLOR="{palette["outline"]}"' if heading else ""
        shade = f' BGCOLOR="{palette["veil"]}"' if key else ""
        colour = "dim" if row in body.faded else "slate" if key or heading else ""
        content = _font(text, colour=palette.get(colour, ""))
        # An empty cell on each side keeps neighbouring columns from running together.
        gap = f'<TD WIDTH="5"{rule}{shade}></TD>'
        return f'{gap}<TD ALIGN="LEFT" HEIGHT="17"{rule}{shade}>{content}</TD>{gap}'

    return _grid(
        [cell(column, text, at) for column, text in enumerate(row)]
        for at, row in enumerate(_cells(body), start=-1 if body.header else 0)
    )
