"""BIF, the Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

import re
from functools import partial
from itertools import product
from typing import cast

from pgm.arrays import Floats
from pgm.errors import FormatError
from pgm.formats import xmlbif
from pgm.formats.draft import Definition, Draft
from pgm.formats.export import Spelling, check_spelling, plain_nodes, static_nodes
from pgm.formats.numbers import spell_rows
from pgm.formats.source import Source, at_line, excerpt
from pgm.formats.tables import Family, RowReader, in_order
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork

_PROPERTIES = r"(?:property\b(?:[^;{}]++|\{[^;{}]*+\})*+;?\s*+)*+"
_BLOCK = re.compile(
    rf"""(?:
        variable \s++ (?P<name>[^\s{{}};]++) \s*+ \{{ \s*+ {_PROPERTIES}
            type \s++ discrete \s*+ \[ \s*+ (?P<count>[0-9]{{1,9}}) \s*+ \] \s*+
            \{{ (?P<states>[^{{}};]*+) \}} \s*+ ;? \s*+ {_PROPERTIES}
      | probability \s*+ \( (?P<family>[^(){{}};]*+) \) \s*+ \{{ \s*+
            {_PROPERTIES} (?P<body>[^}}]*+)
      | network\b [^{{}};]*+ \{{ \s*+ {_PROPERTIES}
    ) \}} [\s;]*+""",
    re.VERBOSE,
)
_KEYWORD = re.compile(r"(?<!\S)(network|variable|probability)\b")
_PROSE = re.compile(r"(?:(?!(?:network|variable|probability)\b)[^{}\n]*+(?:\n\s*+|\Z))++|\s++")
_SHAPES = {
    "network": "network NAME { }",
    "variable": "variable NAME { type discrete [ 2 ] { yes, no }; }",
    "probability": "probability ( CHILD | PARENT ) { (yes) 0.9, 0.1; … }",
}
_QUOTE_OR_COMMENT = re.compile(r'"[^"\n]*+"|//(?<!://)[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_BARE = re.compile(r'(?:[^\s,|;(){}"/]++|/(?![/*]))++')
_STATEMENT = re.compile(r"\(([^);]*+)\)[ :]*+([^;]*+)[;\s]*+|([^;]++)[;\s]*+")
"""A row, as its labels and its numbers; or else any other statement."""
_ROW = re.compile(r"(?:\(([^();]*+)\)[ :]*+|table\s)([^;|]*+)[;\s]*+")
_OTHER = re.compile(r"(table|default|property)\b(.*)", re.DOTALL)
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<")
_NOISY = re.compile(r"\bproperty\s++function\b")
_HIDDEN = "\0"
"""Starts a quoted name that is carried through the parsing as hexadecimal digits."""
_QUOTABLE = Spelling(re.compile(r'[^"\n\r\0]*'), 'a name has no " and no line break')
_UNQUOTED = re.compile(
    r"(?!(?:network|variable|probability|property|type|discrete|default|table)\Z)"
    r"(?:[\w.+<=>-]|/(?!/))+"
)


def read(source: Source) -> BayesNet | DecisionNetwork:
    """Return the network in a `.bif` file, which for Weka and some others is XMLBIF."""
    if _XML.match(source.content):
        return xmlbif.read(source)
    text = source.text()
    if '"' in text or "/" in text:
        text = _QUOTE_OR_COMMENT.sub(_simplified, text)
    draft = Draft()
    readers: dict[int, RowReader] = {}
    start, line = 0, 1
    while start < len(text):
        found = _BLOCK.match(text, start)
        if found is None:
            # The format allows free text between blocks.
            if (found := _PROSE.match(text, start)) is None:
                raise at_line(line, _fault(text, start))
        elif found.lastgroup == "states":
            _declare(draft, found, line)
        elif found.lastgroup == "body":
            child, *parents = _names(found["family"]) or [""]
            table = partial(_table, found, readers)
            draft.define(child, Definition(line, parents, table))
        line += text.count("\n", start, found.end())
        start = found.end()
    return draft.network()


def _simplified(found: re.Match[str]) -> str:
    """Return a comment as white space, and a quoted name as one word."""
    text = found[0]
    if text[0] == '"':
        name = text[1:-1]
        if _BARE.fullmatch(name):
            return f" {name} "
        return f" {_HIDDEN}{name.encode(errors='surrogateescape').hex()} "
    if text[1] == "*" and not text.endswith("*/", 2):
        raise at_line(found.string.count("\n", 0, found.start()) + 1, "A comment is never closed.")
    return "\n" * text.count("\n") or " "


def _names(text: str, count: int | None = None) -> list[str]:
    """Return a list of names. If there must be `count`, those between commas may have spaces."""
    names = text.replace(",", " ").replace("|", " ").split()
    if count is not None and len(names) > count and text.count(",") == count - 1:
        names = [name.strip() for name in text.split(",")] if _HIDDEN not in text else names
    if _HIDDEN in text:
        return [
            bytes.fromhex(name[1:]).decode(errors="surrogateescape") if name[0] == _HIDDEN else name
            for name in names
        ]
    return names


def _declare(draft: Draft, block: re.Match[str], line: int) -> None:
    name, count, listed = block.group("name", "count", "states")
    name = _names(name)[0] if name[0] == _HIDDEN else name
    states = _names(listed, int(count))
    if len(states) != int(count):
        raise at_line(line, f"{name} declares {count} states, but lists {len(states)}.")
    if '"' in name or '"' in listed:
        raise at_line(line, f"A quotation mark in the variable {name} is never closed.")
    draft.declare(name, "chance", states, line)


def _table(block: re.Match[str], readers: dict[int, RowReader], family: Family) -> Floats:
    if (reader := readers.get(family.width)) is None:
        reader = readers[family.width] = RowReader(family.width)
    # Most files have just every row, labelled as here, and then no label need be taken apart.
    parts = _ROW.split(block["body"])
    if len(parts) == 3 * family.rows + 1 and not any(parts[::3]):
        texts = dict(zip(parts[1::3], parts[2::3], strict=True))
        keys = map(", ".join, product(*[parent.labels for parent in family.parents]))
        found = list(map(texts.get, keys if family.parents else [None]))
        if None not in found:
            return reader.read(cast(list[str], found), family)
    try:
        return reader.read(_rows(_STATEMENT.findall(block["body"]), family), family)
    except FormatError as error:
        if _NOISY.search(block[0]):
            raise FormatError(
                f"{error} It is a noisy function (property function), which BIF does not define. "
                "List every row."
            ) from None
        raise


def _rows(statements: list[tuple[str, str, str]], family: Family) -> list[str]:
    """Return the text of each row of a table, in order."""
    rows = []
    others = {}
    for labels, numbers, statement in statements:
        if not statement:
            rows.append((_names(labels, len(family.parents)), numbers))
        elif other := _OTHER.match(statement):
            if other[1] in others and other[1] == "table":
                raise FormatError(f'The table of {family.name} has "table" twice.')
            others[other[1]] = other[2].replace(",", " ").replace("|", " ")
        else:
            raise FormatError(
                f"The table of {family.name} has {excerpt(statement)}, where a row such as "
                '"(yes, no) 0.9, 0.1;", a "table" or a "default" should be.'
            )
    return in_order(rows, others.get("table"), others.get("default"), family)


def _fault(text: str, start: int) -> str:
    shown = excerpt(text[start : start + 200].replace(_HIDDEN, ""), 70)
    if keyword := _KEYWORD.match(text[start : start + 20]):
        return f"The block {shown} is broken or cut short. Its form is {_SHAPES[keyword[1]]}."
    return f"Expected a network, variable or probability block, not {shown}."


def write(model: object) -> str:
    """Return the text of a BIF file, with labelled rows."""
    nodes = plain_nodes(static_nodes(model, decisions=False))
    check_spelling(nodes, _QUOTABLE, _QUOTABLE)
    # JavaBayes takes quotes on all names or on none, and aGrUM takes none.
    bare = all(_UNQUOTED.fullmatch(word) for node in nodes for word in (node.name, *node.states))
    spelt = str if bare else '"{}"'.format
    states = {node.name: list(map(spelt, node.states)) for node in nodes}
    lines = [f"network {spelt('unknown')} {{", "}"]
    for name, listed in states.items():
        kind = f"  type discrete [ {len(listed)} ] {{ {', '.join(listed)} }};"
        lines += [f"variable {spelt(name)} {{", kind, "}"]
    for node in nodes:
        given = f" | {', '.join(map(spelt, node.parents))}" if node.parents else ""
        lines.append(f"probability ( {spelt(node.name)}{given} ) {{")
        keys = product(*[states[parent] for parent in node.parents])
        for key, row in zip(keys, spell_rows(node.values, ", "), strict=True):
            lines.append(f"  ({', '.join(key)}) {row};" if key else f"  table {row};")
        lines.append("}")
    return "\n".join([*lines, ""])
