"""A quick reading of the usual layout of BIF: no comments or properties, and every row labelled.

It gives up at anything else, faults included, and leaves the file to the general reader.
"""

import re
from itertools import product
from struct import Struct

import numpy as np

from pgm.data.states import States
from pgm.formats.distributions import as_distributions
from pgm.networks.bayes_net import BayesNet
from pgm.nodes.cpt import CPT, EXACT

_NAME = r"[!#-'*+\-./0-:<-z~]++"
_NAMES = rf"{_NAME}(?:, {_NAME})*+"
_BLOCK = re.compile(
    rf"variable ({_NAME}) \{{\s*+type discrete \[ ([0-9]++) \] \{{ ({_NAMES}) \}};\s*+\}}\s*+"
    rf"|probability \( ({_NAME}) (?:\| ({_NAMES}) )?\) \{{\s*+([^}}]*+)\}}\s*+"
    r"|.++",
    re.DOTALL,
)
_HEADER = re.compile(rf"network {_NAME} \{{\s*+\}}\s*+")
_ROW = re.compile(r"(?:\(([^)]++)\)|table )([^;]++);\s*+|.++", re.DOTALL)


class _Rows(dict[str, bytes]):
    """The packed numbers for each text of a row. Real tables repeat most of their rows."""

    def __init__(self, width: int) -> None:
        self._pack, self._width = Struct(f"{width}d").pack, width
        self.exact = True

    def __missing__(self, text: str) -> bytes:
        row = [*map(float, text.split(","))]
        if len(row) != self._width:
            raise ValueError(text)
        if self.exact:
            self.exact = abs(sum(row) - 1) < EXACT / 2 and min(row) >= 0
        packed = self[text] = self._pack(*row)
        return packed


def read_regular(text: str) -> BayesNet | None:
    """Return the network in `text`, or None if that takes the general reader."""
    header = _HEADER.match(text)
    if header is None or ("/" in text and ("//" in text or "/*" in text)):
        return None
    try:
        return _network(_BLOCK.findall(text, header.end()))
    except (KeyError, ValueError):
        return None


def _network(blocks: list[tuple[str, ...]]) -> BayesNet | None:
    # Each variable has two blocks, and any other text has come as a block of blanks.
    domains, definitions = {}, {}
    for name, count, states, child, given, body in blocks:
        if name and len(labels := states.split(", ")) == int(count):
            domains[name] = States(name, labels)
        else:
            definitions[child] = given, body
    if 2 * len(domains) != len(blocks):
        return None

    families, tables, known = [], [], {}
    for name, domain in domains.items():
        given, body = definitions[name]
        names = given.split(", ") if given else ()
        parents = [domains[name] for name in names]
        width = len(domain.labels)
        if width not in known:
            known[width] = _Rows(width)
        rows, texts = known[width], dict(listed := _ROW.findall(body))
        keys = map(", ".join, product(*[parent.labels for parent in parents]))
        packed = [rows[texts[key]] for key in keys]
        if len(packed) != len(listed) or len(set(names)) < len(names):
            return None
        families.append((domain, parents))
        tables.append(np.ndarray((len(packed), width), buffer=b"".join(packed)))

    sound = tables if all(rows.exact for rows in known.values()) else as_distributions(tables)
    if not sound:
        return None
    return BayesNet.from_bound(
        [
            CPT.from_rows(domain, parents, table, checked=True)
            for (domain, parents), table in zip(families, sound, strict=True)
        ]
    )
