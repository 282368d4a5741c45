"""The ways in which files lay out a node's table.

Each function returns a matrix with a row for each combination of parents, the last parent fastest.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats
from pgm.data.states import States
from pgm.data.table import assignment
from pgm.errors import FormatError, listing
from pgm.formats.numbers import read_numbers, read_rows, shaped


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

    def where(self, row: int) -> str:
        """Return a phrase such as " for Load = heavy" that names a row."""
        labels = []
        for parent in reversed(self.parents):
            row, position = divmod(row, len(parent))
            labels.append(parent[position])
        return self.given(labels[::-1])

    def given(self, key: Sequence[str]) -> str:
        """Return the same phrase for the row with the parents' states in `key`."""
        return f" for {assignment(self._parent_names(), key)}" if key else ""

    def _parent_names(self) -> list[str]:
        return [str(parent.name) for parent in self.parents]

    def row_of(self, key: Sequence[str]) -> int:
        """Return the position of the row for the parents' states in `key`."""
        if len(key) != len(self.parents):
            raise FormatError(
                f"The table of {self.name} has the row ({listing(key)}), but a row names one "
                f"state for each of its parents ({listing(self._parent_names()) or 'it has none'})."
            )
        row = 0
        for parent, label in zip(self.parents, key, strict=True):
            if (position := parent.find(label)) is None:
                raise FormatError(parent.no_such(label, f", named in the table of {self.name}"))
            row = row * len(parent) + position
        return row


def child_fastest(text: str, family: Family) -> Floats:
    """Read a flat list that gives one row after another."""
    return shaped(read_numbers(text, family.name), family.rows, family.width, family.name)


def child_slowest(text: str, family: Family) -> Floats:
    """Read a flat list that gives every row's first entry, then every row's second, and so on."""
    return child_fastest(text, family).reshape(family.width, family.rows).T


class Entries(NamedTuple):
    """Rows labelled by their parents' states, over a `table` or a `default` for all the rest."""

    keys: list[tuple[str, ...]]
    texts: list[str]
    table: str | None = None
    default: str | None = None


def labelled(entries: Entries, family: Family) -> Floats:
    """Read rows that are labelled, in any order."""
    if len(entries.keys) == family.rows:
        texts = dict(zip(entries.keys, entries.texts, strict=True))
        with suppress(KeyError, ValueError):
            keys = product(*[parent.labels for parent in family.parents])
            values = read_rows([texts[key] for key in keys])
            if values.shape == (family.rows, family.width):
                return values
    elif entries.table is not None and not entries.keys:
        return child_slowest(entries.table, family)
    return _row_by_row(entries, family)


def _row_by_row(entries: Entries, family: Family) -> Floats:
    """Read a table that is patched together, or find what is wrong with one."""

    def one_row(text: str, owner: str) -> Floats:
        return shaped(read_numbers(text, owner), 1, family.width, owner)

    values = np.empty((family.rows, family.width))
    if entries.table is not None:
        values[:] = child_slowest(entries.table, family)
    elif entries.default is not None:
        values[:] = one_row(entries.default, f"{family.name} (its default row)")
    given = np.zeros(family.rows, dtype=bool)
    for key, text in zip(entries.keys, entries.texts, strict=True):
        if given[row := family.row_of(key)]:
            raise FormatError(f"The table of {family.name} has a repeated row{family.where(row)}.")
        values[row], given[row] = one_row(text, family.name + family.given(key)), True
    if entries.table is None and entries.default is None and not given.all():
        row = int(given.argmin())
        raise FormatError(f"The table of {family.name} is missing the row{family.where(row)}.")
    return values
