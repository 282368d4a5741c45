"""Numbers listed by the states of a node's parents, and their alignment by label."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints, freeze
from pgm.data.states import States, factorize, label_index, plain
from pgm.errors import ModelError, listing, repair
from pgm.graph.variables import Name


@dataclass(frozen=True, eq=False)
class Table:
    """One entry (a number, a distribution, a matrix) for each combination of parent states.

    A table is written before its parents are known, so it keeps the labels that it was given.
    `aligned` checks them against the parents' states and puts the rows in declared order.
    """

    values: Any
    """An array, or a sparse matrix, whose first axis is the rows."""
    levels: tuple[Sequence[Any], ...] = ()
    """The labels met for each parent. With no levels, the one row serves every combination."""
    codes: Ints | None = None
    """Each row's place in each level. None means all combinations, the last parent fastest."""
    positional: bool = False
    """Whether the table came as a bare array, so that its levels are only positions."""

    def __post_init__(self) -> None:
        freeze(self.values)
        if self.codes is not None:
            freeze(self.codes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.values, self.levels, self.codes, self.positional)

    @classmethod
    def grid(cls, domains: Sequence[States], values: Any) -> "Table":
        """Return the table whose rows are already in the declared order of `domains`."""
        return cls(values, tuple([domain.labels for domain in domains]))

    @classmethod
    def bare(cls, values: Any, shape: Sequence[int]) -> "Table":
        """Return the table whose rows came from an array with leading axes of `shape`."""
        return cls(values, tuple(map(range, shape)), positional=True)

    @classmethod
    def keyed(cls, owner: Name, parents: Sequence[Name], keys: list[Any], values: Any) -> "Table":
        """Return the table with a row for each key: a state, or a tuple for several parents."""
        if len(parents) <= 1:
            return cls.listed(owner, [keys], values)
        for key in keys:
            if not isinstance(key, tuple) or len(key) != len(parents):
                raise ModelError(
                    f"{owner} has the row {key!r}, but each key must be a tuple with one state "
                    f"for each of its parents, {listing(parents)}."
                )
        return cls.listed(owner, list(zip(*keys, strict=True)), values)

    @classmethod
    def indexed(cls, owner: Name, parents: Sequence[Name], index: pd.Index, values: Any) -> "Table":
        """Return the table whose rows are labelled by `index`, matching its levels by name."""
        if all(name is None for name in index.names):
            return cls.keyed(owner, parents, index.tolist(), values)
        spelt = [str(name) for name in index.names]
        if len(parents) <= 1 and len(spelt) == 1:
            return cls.listed(owner, [index], values)
        if sorted(spelt) != sorted(map(str, parents)):
            raise ModelError(
                f"The index of {owner}'s table is named {listing(index.names)}, but its parents "
                f"are {listing(parents)}. Name one level for each parent."
            )
        levels = [index.get_level_values(spelt.index(str(parent))) for parent in parents]
        return cls.listed(owner, levels, values)

    @classmethod
    def listed(cls, owner: Name, columns: Sequence[Any], values: Any) -> "Table":
        """Return the table whose row i has the parent states `[c[i] for c in columns]`."""
        if not values.shape[0]:
            raise ModelError(f"The table of {owner} is empty.")
        keys, levels = zip(*(first_seen(owner, column) for column in columns), strict=True)
        return cls(values, levels, np.array(keys, dtype=np.int64))

    def aligned(self, owner: Name, domains: Sequence[States]) -> "Table":
        """Return this table with exactly one row for each combination of `domains`, in order."""
        labels = tuple([domain.labels for domain in domains])
        shape = tuple(map(len, labels))
        if not self.levels:
            return Table(np.repeat(self.values, prod(shape), axis=0), labels) if labels else self
        if not domains:
            raise ModelError(
                f"{owner} has a row for each state of a parent, but no parents. "
                "Name them with parents=."
            )
        if self.positional:
            self._check_shape(owner, domains)
            return Table(self.values, labels)
        if self.codes is None and self.levels == labels:
            # Equal labels may differ in type, as 1 and True do.
            is_same = all(map(operator.is_, self.levels, labels))
            return self if is_same else Table(self.values, labels)
        places = [
            _positions(owner, domain, level)[codes]
            for domain, level, codes in zip(domains, self.levels, self._codes(), strict=True)
        ]
        return Table(self.values[_row_order(owner, domains, places)], labels)

    def _check_shape(self, owner: Name, domains: Sequence[States]) -> None:
        mine, wanted = tuple(map(len, self.levels)), tuple(map(len, domains))
        if mine != wanted:
            entry = self.values.shape[1:]
            turned = sorted(mine + entry) == sorted(wanted + entry) or entry == wanted
            raise ModelError(
                f"The array for {owner} has shape {mine + entry}, but its leading axes must have "
                f"shape {wanted}, for the states of {listing([d.name for d in domains])}."
                + (" It looks transposed." if turned else "")
            )

    def _codes(self) -> Ints:
        return grid_codes(list(map(len, self.levels))) if self.codes is None else self.codes

    def where(self, parents: Sequence[Name], row: int) -> str:
        """Return a phrase such as " for Load = heavy" that names a row; "" if there is only one."""
        if not self.levels:
            return ""
        labels = [level[at] for level, at in zip(self.levels, self._codes()[:, row], strict=True)]
        if self.positional or not parents:
            place = f" in row {', '.join(map(str, labels))}"
            return f"{place} (by {', '.join(map(str, parents))})" if parents else place
        return f" for {assignment(parents, labels)}"

    def index(self, parents: Sequence[Name]) -> pd.Index:
        """Return the labels of the rows, with a level named for each parent."""
        if not self.levels:
            return pd.RangeIndex(1)
        names: Sequence[Any] = parents or [None]
        levels = [label_index(level, name) for level, name in zip(self.levels, names, strict=True)]
        return joint_index(levels, self._codes())


def read_table(owner: Name, parents: Sequence[Name], given: Any, depth: int = 0) -> Table:
    """Return the table in a dict, Series, DataFrame or array whose entries have `depth` axes.

    A single entry serves every combination of parent states.
    """
    if isinstance(given, Mapping):
        table = Table.keyed(owner, parents, list(given), numbers(owner, list(given.values())))
    elif isinstance(given, pd.Series | pd.DataFrame) and given.ndim > depth:
        table = Table.indexed(owner, parents, given.index, numbers(owner, given))
    elif isinstance(given, pd.Series) and given.dtype == object:
        table = Table.indexed(owner, parents, given.index, numbers(owner, given.tolist()))
    else:
        array = numbers(owner, given)
        shape = array.shape[: max(array.ndim - depth, 0)]
        if shape and len(shape) != max(len(parents), 1):
            raise ModelError(
                f"An array for {owner} has shape {array.shape}, but needs one leading axis for "
                f"each of its parents ({listing(parents) or 'it has none'})."
            )
        table = Table.bare(array.reshape(prod(shape), *array.shape[len(shape) :]), shape)
    if table.values.ndim != depth + 1:
        entry = ("number", "vector", "matrix")[depth]
        raise ModelError(f"{owner} needs one {entry} for each combination of its parents' states.")
    return table


def named_parents(given: Any) -> tuple[Any, ...]:
    """Return the parents that the index of a Series or DataFrame is named for, if any."""
    if isinstance(given, pd.Series | pd.DataFrame) and None not in given.index.names:
        return tuple(given.index.names)
    return ()


def numbers(owner: Name, given: Any) -> Floats:
    """Return a new array of the numbers in `given`."""
    try:
        if isinstance(given, np.ndarray) and given.dtype.kind in "cmM":
            raise TypeError(f"these are of type {given.dtype}")
        if isinstance(given, np.ndarray) and type(given) is not np.ndarray:
            given = np.ma.filled(given.astype(np.float64), np.nan)
        return np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ModelError(
            f"The table of {owner} must hold numbers, in rows of equal length: {error}"
        ) from None


def first_seen(owner: Name, column: Any) -> tuple[Ints, list[Any]]:
    """Return each row's place among the distinct labels of `column`, and those labels."""
    if isinstance(column, list | tuple):
        places: dict[Any, int] = {}
        keys = [places.setdefault(label, len(places)) for label in column]
        return np.array(keys, dtype=np.int64), list(map(plain, places))
    codes, labels = factorize(column)
    if codes.min(initial=0) < 0:
        raise ModelError(f"The table of {owner} has a row with an empty label.")
    renumbered, used = pd.factorize(codes)
    return renumbered.astype(np.int64), [plain(labels[code]) for code in used.tolist()]


def grid_codes(shape: Sequence[int]) -> Ints:
    """Return every combination of positions, shape (axes, combinations), the last axis fastest."""
    cells = np.arange(prod(shape))
    strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return np.array([cells // stride % size for stride, size in zip(strides, shape, strict=True)])


def joint_index(levels: Sequence[pd.Index], codes: Ints | None = None) -> pd.Index:
    """Return the index of the rows `codes` (by default all combinations) over named `levels`."""
    if len(levels) == 1:
        return levels[0] if codes is None else levels[0].take(codes[0])
    rows: Any = list(grid_codes(list(map(len, levels))) if codes is None else codes)
    named: Any = list(levels)
    return pd.MultiIndex(named, rows, names=[each.name for each in levels], verify_integrity=False)


def assignment(names: Sequence[Any], labels: Sequence[Any]) -> str:
    """Return text such as "Hour = am, Ride = bus"."""
    return ", ".join(f"{name} = {label}" for name, label in zip(names, labels, strict=True))


def _positions(owner: Name, domain: States, labels: Sequence[Any]) -> Ints:
    found = [domain.find(label) for label in labels]
    if None in found:
        label = labels[found.index(None)]
        raise ModelError(
            f"The table of {owner} has a row for {domain.name} = {label!r}, but {domain.name} has "
            f"no such state. {_hint(label, domain, found)}"
        )
    return np.array(found, dtype=np.int64)


def _hint(label: Any, domain: States, found: list[int | None]) -> str:
    if isinstance(label, tuple) and not isinstance(domain[0], tuple):
        if len(label) == 1:
            return "With one parent, a row's key is the state itself and not a tuple."
        return f"If its keys are the states of {len(label)} parents, list them all in parents=."
    if len(found) > 1 and not any(at is not None for at in found):
        return (
            f"No row matches: label them {listing(domain.labels)}. If those label the columns, "
            "the table is transposed."
        )
    return repair(label, domain.labels)


def _row_order(owner: Name, domains: Sequence[States], places: list[Ints]) -> Ints:
    """Return the order that sorts rows with these `places`, if each combination occurs once."""
    shape = list(map(len, domains))
    if len(places[0]) == prod(shape):
        order = np.full(len(places[0]), -1)
        order[np.ravel_multi_index(places, shape) if len(shape) > 1 else places[0]] = np.arange(
            len(order)
        )
        if order.min() >= 0:
            return order
    raise ModelError(_row_fault(owner, domains, places))


def _row_fault(owner: Name, domains: Sequence[States], places: list[Ints]) -> str:
    """Return the message that names a repeated or missing row."""
    order = np.lexsort(places[::-1])
    ranked = np.array(places)[:, order]
    names = [domain.name for domain in domains]
    repeats = np.flatnonzero((ranked[:, 1:] == ranked[:, :-1]).all(axis=0))
    if len(repeats):
        labels = [domain[at] for domain, at in zip(domains, ranked[:, repeats[0]], strict=True)]
        return f"The table of {owner} has a repeated row, {assignment(names, labels)}."
    present = set(zip(*ranked.tolist(), strict=True))
    absent = next(row for row in product(*map(range, map(len, domains))) if row not in present)
    labels = [domain[at] for domain, at in zip(domains, absent, strict=True)]
    return f"The table of {owner} is missing the row {assignment(names, labels)}."
