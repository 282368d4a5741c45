"""The ways in which files lay out a node's table.

Each function returns a matrix with a row for each combination of parents, the last parent fastest.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import prod
from struct import Struct, error
from typing import cast

import numpy as np

from pgm.arrays import Floats
from pgm.data.states import States
from pgm.data.table import assignment
from pgm.errors import FormatError, listing
from pgm.formats.numbers import read_numbers, shaped, spell_rows
from pgm.nodes.cpt import CPT


@dataclass(slots=True)
class Family:
    """A node and its parents: what a table is over."""

    name: str
    domain: States | None
    """None for a utility, whose rows are single numbers."""
    parents: Sequence[States]
    rows: int
    width: int

    @classmethod
    def of(cls, name: str, domain: States | None, parents: Sequence[States]) -> "Family":
        """Return the family, with the shape of its table."""
        rows = prod([len(parent.labels) for parent in parents])
        return cls(name, domain, parents, rows, 1 if domain is None else len(domain.labels))

    def cpt(self, table: Floats, checked: bool = False) -> CPT:
        """Return the chance node with this `table`, whose rows may have been `checked` already."""
        return CPT._from_rows(cast(States, self.domain), self.parents, table, checked=checked)

    def where(self, row: int) -> str:
        """Return a phrase such as " for Load = heavy" that names a row."""
        labels = []
        for parent in reversed(self.parents):
            row, position = divmod(row, len(parent))
            labels.append(parent[position])
        return f" for {assignment(self.parent_names, labels[::-1])}" if labels else ""

    @property
    def parent_names(self) -> list[str]:
        """The names of the parents, in order."""
        return [str(parent.name) for parent in self.parents]

    def row_of(self, key: Sequence[str]) -> int:
        """Return the position of the row for the parents' states in `key`."""
        if len(key) != len(self.parents):
            raise FormatError(
                f"The table of {self.name} has the row ({listing(key)}), but a row names one "
                f"state for each of its parents ({listing(self.parent_names) or 'it has none'})."
            )
        row = 0
        for parent, label in zip(self.parents, key, strict=True):
            if (position := parent.find(label)) is None:
                raise FormatError(parent.no_such(label, f", named in the table of {self.name}"))
            row = row * len(parent) + position
        return row


@dataclass(frozen=True)
class NodeReader:
    """Reads a node that keeps parameters of its own, so that its table is never written out."""

    read: Callable[[Family], CPT]

    def __call__(self, family: Family) -> Floats:
        return np.asarray(self.read(family).values)


def child_fastest(text: str, family: Family) -> Floats:
    """Read a flat list that gives one row after another."""
    return shaped(read_numbers(text, family.name), family.rows, family.width, family.name)


def in_order(
    rows: Iterable[tuple[Sequence[str], str]],
    table: str | None,
    default: str | None,
    family: Family,
) -> list[str]:
    """Return the text of every row, given some by their labels and a `table` or `default`."""
    given: dict[int, str] = {}
    for key, text in rows:
        row = family.row_of(key)
        if row in given:
            raise FormatError(f"The table of {family.name} has a repeated row{family.where(row)}.")
        given[row] = text
    if table is not None and family.rows == 1:
        texts = [table]
    elif table is not None:
        # Such a list gives every row's first entry, then every row's second, and so on.
        texts = spell_rows(child_fastest(table, family).reshape(family.width, family.rows).T)
    elif default is not None or len(given) == family.rows:
        texts = [default or ""] * family.rows
    else:
        row = next(row for row in range(family.rows) if row not in given)
        raise FormatError(f"The table of {family.name} is missing the row{family.where(row)}.")
    for row, text in given.items():
        texts[row] = text
    return texts


class RowReader(dict[str, bytes]):
    """The packed numbers of each row of `width` seen so far. Real tables repeat most rows."""

    def __init__(self, width: int) -> None:
        self._pack = Struct(f"{width}d").pack

    def __missing__(self, text: str) -> bytes:
        packed = self[text] = self._pack(*map(float, text.replace(",", " ").split()))
        return packed

    def read(self, texts: Sequence[str], family: Family) -> Floats:
        """Read a table from the text of each of its rows."""
        try:
            packed = b"".join(map(self.__getitem__, texts))
        except (ValueError, error):
            row = next(row for row, text in enumerate(texts) if text not in self)
            owner = family.name + family.where(row)
            shaped(read_numbers(texts[row].replace(",", " "), owner), 1, family.width, owner)
            raise
        return np.ndarray((family.rows, family.width), buffer=packed)
