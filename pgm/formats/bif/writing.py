"""Writing BIF."""

import re
from itertools import product

from pgm.formats.export import Spelling, check_spelling, plain_nodes, static_nodes
from pgm.formats.numbers import spell_rows

_QUOTABLE = Spelling(re.compile(r'[^"\n\r\0]*'), 'a name has no " and no line break')
_BARE = re.compile(
    r"(?!(?:network|variable|probability|property|type|discrete|default|table)\Z)"
    r"(?:[\w.+<=>-]|/(?!/))+"
)


def write(model: object) -> str:
    """Return the text of a BIF file, with labelled rows."""
    nodes = plain_nodes(static_nodes(model, decisions=False))
    check_spelling(nodes, _QUOTABLE, _QUOTABLE)
    # JavaBayes takes quotes on all names or on none, and aGrUM takes none.
    bare = all(_BARE.fullmatch(word) for node in nodes for word in (node.name, *node.states))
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
