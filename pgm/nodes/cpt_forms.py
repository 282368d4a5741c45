"""The ways to write a conditional probability table, each read into rows and columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, Ints, SparseMatrix, is_sparse
from pgm.checks import is_several
from pgm.data.foreign import in_pandas
from pgm.data.states import States
from pgm.data.table import Table, first_seen, named_parents, numbers
from pgm.errors import ModelError, listing, repair
from pgm.graph.variables import Name
from pgm.memory import require

TableLike: TypeAlias = (
    float
    | Mapping[Any, object]
    | Sequence[object]
    | pd.Series
    | pd.DataFrame
    | Array
    | SparseMatrix
)
"""The forms in which a table of probabilities can be written."""

_SPARSE_CELLS = 1_000_000
"""A one-parent table this large, listed entry by entry and mostly zero, is kept sparse."""
_SPARSE_CELLS_OF_MANY = 25_000_000
"""The same for several parents, such as a state and an action."""


@dataclass(frozen=True)
class Form:
    """A table as read: not yet checked to hold distributions."""

    table: Table
    domain: States
    parents: tuple[Any, ...]
    labelled: bool = True
    """False if nothing named the states, which are then 0, 1, …"""


def read_form(name: Name, given: Any, parents: tuple[Name, ...], domain: States | None) -> Form:
    """Return the rows, states and parents of a table in any form that `CPT` takes."""
    given = in_pandas(given)
    if isinstance(given, pd.Series) and given.index.nlevels > 1 and name in given.index.names:
        given = given.rename("probability").reset_index()
    if isinstance(given, pd.DataFrame):
        if "probability" in given.columns and str(name) in map(str, given.columns):
            return _from_long(name, given, parents, domain)
        return _from_wide(name, given, parents, domain)
    if isinstance(given, Mapping | pd.Series):
        if parents or any(is_several(entry) for _, entry in given.items()):
            return _from_keyed(name, given, parents, domain)
    elif not isinstance(given, Real):
        return _from_array(name, given, parents, domain)
    if parents:
        raise ModelError(
            f"{name} has the parents {listing(parents)}, so it needs a row for each of their "
            f"states, such as {{state: {given}, …}}."
        )
    values, found, labelled = _from_rows(name, [given], domain)
    return Form(Table(values), found, (), labelled)


def _from_keyed(name: Name, given: Any, parents: tuple[Name, ...], domain: States | None) -> Form:
    rows = [row for _, row in given.items()]
    values, found, labelled = _from_rows(name, rows, domain, len(parents))
    if isinstance(given, pd.Series):
        return Form(Table.indexed(name, parents, given.index, values), found, parents, labelled)
    return Form(Table.keyed(name, parents, list(given), values), found, parents, labelled)


def _from_rows(
    name: Name, rows: list[Any], domain: States | None, parents: int = 0
) -> tuple[Any, States, bool]:
    """Return the matrix of `rows` (each a number, dict, Series or sequence), and the states."""
    labelled = True
    if domain is None:
        keyed = [row for row in rows if isinstance(row, Mapping | pd.Series)]
        if keyed:
            domain = States(name, dict.fromkeys(key for row in keyed for key, _ in row.items()))
        elif not rows or any(isinstance(row, Real) for row in rows):
            domain = States(name, (True, False))
        else:
            domain = States(name, range(numbers(name, rows[0]).size))
            labelled = False
    columns, entries, lengths = [], [], []
    for row in rows:
        places, values = _entries(name, row, domain)
        columns += places
        entries += values
        lengths.append(len(values))
    values = numbers(name, entries)
    if values.ndim != 1:
        raise ModelError(
            f"A row of {name}'s table holds more rows. With several parents, key each row by a "
            "tuple of their states."
        )
    if len(values) == len(rows) * len(domain) and columns == [*range(len(domain))] * len(rows):
        return values.reshape(len(rows), len(domain)), domain, labelled
    at = np.repeat(np.arange(len(rows)), lengths), np.array(columns, dtype=np.int64)
    return _scatter(name, (len(rows), len(domain)), at, values, parents), domain, labelled


def _entries(name: Name, row: Any, domain: States) -> tuple[list[int], Any]:
    """Return the positions of the states that `row` mentions, and their probabilities."""
    if isinstance(row, Mapping | pd.Series):
        pairs = list(row.items())
        return columns_in(domain, [key for key, _ in pairs]), [entry for _, entry in pairs]
    if isinstance(row, Real):
        if len(domain) != 2:
            raise ModelError(
                f"A bare number is the probability of the first of two states, but {name} has "
                f"{len(domain)}. Give a probability for each of {listing(domain.labels)}."
            )
        if float(row) > 1:
            raise ModelError(f"The table of {name} has the probability {row}. Use 0 to 1.")
        first = 1 if domain[0] is False and domain[1] is True else 0
        return [first, 1 - first], [row, 1 - float(row)]
    entries = numbers(name, row)
    if entries.shape != (len(domain),):
        raise ModelError(
            f"{name} has {len(domain)} states, {listing(domain.labels)}, but the row {row!r} "
            "does not have one probability for each."
        )
    return list(range(len(domain))), entries.tolist()


def columns_in(domain: States, labels: Sequence[Any]) -> list[int]:
    """Return the position in `domain` of each of a table's column labels."""
    places = [domain.position(label, ModelError) for label in labels]
    if len(set(places)) < len(places):
        raise ModelError(f"The table of {domain.name} names a state twice: {listing(labels)}.")
    return places


def _scatter(
    name: Name, shape: tuple[int, int], at: tuple[Ints, Ints], values: Floats, parents: int
) -> Any:
    """Return the matrix of `shape` that is zero but for `values`."""
    if prod(shape) >= max(
        _SPARSE_CELLS if parents <= 1 else _SPARSE_CELLS_OF_MANY, 20 * len(values)
    ):
        from scipy.sparse import csr_array

        return csr_array((values, at), shape=shape)
    require(8 * prod(shape), f"The table of {name}", "Give it fewer parents or states.")
    matrix = np.zeros(shape)
    matrix[at] = values
    return matrix


def widened(values: Any, labels: Sequence[Any], domain: States) -> Any:
    """Return the matrix with a column for each state, from one whose columns are `labels`."""
    places = np.array(columns_in(domain, labels), dtype=np.int64)
    if is_sparse(values):
        shape = values.shape[0], len(domain)
        moved = type(values)((values.data, places[values.indices], values.indptr), shape=shape)
        return moved.sorted_indices()
    matrix = np.zeros((len(values), len(domain)))
    matrix[:, places] = values
    return matrix


def _from_wide(
    name: Name, frame: pd.DataFrame, parents: tuple[Name, ...], domain: States | None
) -> Form:
    if frame.index.names == [name] and frame.columns.names not in ([None], [name]):
        raise ModelError(
            f"The table of {name} looks transposed: it needs a column for each state of {name} "
            "and a row for each combination of parents. Pass table.T."
        )
    if parents and set(parents) <= set(frame.columns):
        frame = frame.set_index(list(parents))
    inferred = () if frame.index.names == [name] else named_parents(frame)
    if len(parents) == 1 and len(inferred) > 1:
        raise ModelError(
            f"The index of {name}'s table is named {listing(inferred)}, but its only parent is "
            f"{parents[0]!r}."
        )
    parents = parents or inferred
    values = numbers(name, frame)
    labels = frame.columns.tolist()
    if domain is None:
        domain = States(name, labels)
    else:
        values = widened(values, labels, domain)
    if not parents and len(frame) == 1:
        return Form(Table(values), domain, ())
    return Form(Table.indexed(name, parents, frame.index, values), domain, parents)


def _from_long(
    name: Name, frame: pd.DataFrame, parents: tuple[Name, ...], domain: States | None
) -> Form:
    others = {str(column): column for column in frame.columns if column != "probability"}
    own = frame[others.pop(str(name))]
    parents = parents or tuple(others.values())
    for parent in parents:
        if str(parent) not in others:
            raise ModelError(
                f"The table of {name} has no column for its parent {parent!r}. "
                + repair(parent, list(others))
            )
    columns, labels = first_seen(name, own)
    if domain is None:
        declared = isinstance(own.dtype, pd.CategoricalDtype)
        domain = States(name, own.cat.categories if declared else labels)
    columns = np.array(columns_in(domain, labels), dtype=np.int64)[columns]
    entries = numbers(name, frame["probability"])
    table = Table(entries)
    rows = np.zeros(len(frame), dtype=np.int64)
    if parents:
        table = Table.listed(name, [frame[others[str(parent)]] for parent in parents], entries)
        codes, rows = np.unique(np.asarray(table.codes), axis=1, return_inverse=True)
        table, rows = replace(table, codes=codes), rows.ravel()
    repeated = pd.Index(rows * len(domain) + columns).duplicated()
    if repeated.any():
        at = int(repeated.argmax())
        raise ModelError(
            f"The table of {name} has a repeated row: {name} = {domain[columns[at]]}"
            f"{table.where(parents, rows[at])}."
        )
    shape = int(rows.max(initial=0)) + 1, len(domain)
    values = _scatter(name, shape, (rows, columns), entries, len(parents))
    return Form(replace(table, values=values), domain, parents)


def _from_array(name: Name, given: Any, parents: tuple[Name, ...], domain: States | None) -> Form:
    if is_sparse(given):
        from scipy.sparse import csr_array

        values = csr_array(given, dtype=np.float64, copy=True)
        values.sum_duplicates()
        values.eliminate_zeros()
    else:
        values = numbers(name, given)
    shape = values.shape
    # A matrix with no parents may yet be given one, as the sensor of an HMM is.
    if len(shape) != len(parents) + 1 and (parents or len(shape) != 2):
        raise ModelError(
            f"The array for {name} has shape {shape}, but needs an axis for each of its parents "
            f"({listing(parents) or 'it has none'}) and a last axis for its own states."
        )
    if domain is not None and shape[-1] != len(domain):
        raise ModelError(
            f"{name} has {len(domain)} states, but the last axis of its array has {shape[-1]}."
            + (" It looks transposed." if shape[0] == len(domain) else "")
        )
    table = Table.bare(values.reshape(prod(shape[:-1]), shape[-1]), shape[:-1])
    return Form(table, domain or States(name, range(shape[-1])), parents, domain is not None)
