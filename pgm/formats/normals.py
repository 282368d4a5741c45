"""The potentials of Hugin's continuous nodes, such as `normal (3 - 0.5 * Dust, 0.25)`.

As a table, each is a row of the intercept, the variance and the coefficient of each parent.
"""

import re
from collections.abc import Sequence

import numpy as np

from pgm.arrays import Floats
from pgm.errors import FormatError, listing
from pgm.formats import limits
from pgm.formats.source import excerpt
from pgm.formats.tables import Family
from pgm.nodes.gaussian import Gaussian

_NORMAL = re.compile(r"normal\s*+\(([^(),]*+),([^(),]*+)\)")
_NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_NAME = r"[^\W\d]\w*+"
_TERM = re.compile(
    rf"""\s*+ (?P<signs>(?:[-+]\s*+)*+)
        (?: (?P<number>{_NUMBER}) (?:\s*+\*\s*+(?P<after>{_NAME}))?+
          | (?P<before>{_NAME}) (?:\s*+\*\s*+(?P<factor>[-+]?+{_NUMBER}))?+
        ) \s*+""",
    re.VERBOSE,
)


def read_normals(data: str | None, family: Family, parents: Sequence[str]) -> Floats:
    """Return the table of a node whose continuous parents are `parents`."""
    if data is None:
        raise FormatError(f"{family.name} is continuous, so its potential needs data.")
    rest = _NORMAL.sub(" ", data)
    if words := rest.replace("(", " ").replace(")", " ").strip():
        raise FormatError(
            f"The table of {family.name} has {excerpt(words)}, where a continuous node has only "
            "entries such as normal (1 + 2 * Parent, variance)."
        )
    if rest.count("(") != rest.count(")"):
        raise FormatError(f"The brackets in the table of {family.name} do not match.")
    entries = _NORMAL.findall(data)
    if len(entries) != family.rows:
        raise FormatError(
            f"The table of {family.name} has {len(entries):,} normals, but needs {family.rows:,}."
        )
    limits.check_numbers(family.rows * (2 + len(parents)), family.name)
    table = np.zeros((family.rows, 2 + len(parents)))
    for row, (mean, variance) in zip(table, entries, strict=True):
        row[0], *row[2:] = _linear(mean, family.name, parents)
        [row[1]] = _linear(variance, family.name, [])
    if not np.isfinite(table).all():
        raise FormatError(f"The table of {family.name} has a number that is too large.")
    return table


def _linear(text: str, owner: str, parents: Sequence[str]) -> list[float]:
    """Return the constant in a sum of terms, and then the coefficient of each of `parents`."""
    sums = dict.fromkeys([None, *parents], 0.0)
    at = 0
    while at < len(text) or not at:
        term = _TERM.match(text, at)
        if (
            term is None
            or (at and not term["signs"])
            or (term["after"] or term["before"]) not in sums
        ):
            allowed = (
                f"a sum of numbers and multiples of {listing(parents)}" if parents else "a number"
            )
            raise FormatError(f"The table of {owner} has {excerpt(text)}, which is not {allowed}.")
        size = float(term["number"] or term["factor"] or 1)
        sums[term["after"] or term["before"]] += size * (-1) ** term["signs"].count("-")
        at = term.end()
    return list(sums.values())


def gaussian_of(family: Family, parents: Sequence[str], table: Floats) -> Gaussian:
    """Return the node that has this table."""
    if (negative := table[:, 1] < 0).any():
        where = family.where(int(negative.argmax()))
        raise FormatError(f"The variance of {family.name}{where} is negative.")
    limits.check_axes(len(family.parents), family.name)
    mean, variance, *weights = table.T.reshape(-1, *map(len, family.parents))
    coefficients = dict(zip(parents, weights, strict=True))
    return Gaussian(
        family.name, mean, variance**0.5, family.parent_names, coefficients=coefficients
    )


def table_of(node: Gaussian) -> Floats:
    """Return the table of a node that is one number, and depends on no vector."""
    if node.components is not None or any(node._inputs):
        raise FormatError(f"It has no vectors, and {node.name} is one or depends on one.")
    intercepts, weights, _, stds = node._linear
    with np.errstate(over="ignore"):
        variances = stds**2
    if not (np.isfinite(variances) & (np.sqrt(variances) == stds)).all():
        raise FormatError(f"It holds variances, and that of {node.name} is no ordinary number.")
    return np.hstack([intercepts, variances, weights[:, 0]])


def spell_normals(table: Floats, parents: Sequence[str]) -> list[str]:
    """Return the text of each row of a table."""
    texts = []
    for intercept, variance, *weights in table.tolist():
        pairs = zip(weights, parents, strict=True)
        terms = [
            f" {'-' if weight < 0 else '+'} {abs(weight)!r} * {name}" for weight, name in pairs
        ]
        texts.append(f"normal ({intercept!r}{''.join(terms)}, {variance!r})")
    return texts
