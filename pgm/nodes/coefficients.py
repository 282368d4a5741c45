"""The coefficients of a Gaussian node's numeric parents, in the forms that users write them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from pgm.data.states import States
from pgm.data.table import Table, read_table
from pgm.errors import ModelError, listing
from pgm.graph.variables import Name, as_name


def coefficient_key(at: int) -> str:
    """Return the name of a coefficient's table, which holds through any renaming of its parent."""
    return f"coefficient {at}"


def by_parent(owner: Name, coefficients: Any) -> dict[Name, Any]:
    """Return the argument `coefficients=` as a dict."""
    if coefficients is None:
        return {}
    if not isinstance(coefficients, Mapping | pd.Series):
        raise ModelError(
            f"The coefficients of {owner} name its numeric parents, as in "
            f"coefficients={{'Rain': 0.5}}, and cannot be {coefficients!r}."
        )
    found = {as_name(parent): given for parent, given in coefficients.items()}
    if len(found) < len(coefficients):
        raise ModelError(f"The coefficients of {owner} name a parent twice.")
    return found


def read_coefficient(
    owner: Name, switches: Sequence[Name], parent: Name, given: Any, axes: Sequence[States]
) -> Table:
    """Return one parent's coefficient by the states of `switches`.

    `axes` are the entries of the node, if it is a vector, and then those of a vector parent.
    """
    what = f"the coefficient of {parent} in {owner}"
    shape = tuple(map(len, axes))
    try:
        table = read_table(what, switches, _by_entry(what, given, axes), len(axes))
    except ModelError as error:
        if not axes:
            raise
        raise ModelError(f"{_needs(what, axes)} {error}") from None
    if table.values.shape[1:] != shape:
        raise ModelError(f"{_needs(what, axes)} It has shape {table.values.shape[1:]}.")
    if not np.isfinite(table.values).all():
        raise ModelError(f"Every number in {what} must be finite.")
    return table


def reordered(what: str, table: Table, old: States | None, new: States | None) -> Table:
    """Return a coefficient for a parent whose entries were `old`, and now are `new`."""
    if old is None or new is None:
        kinds = ("a number", "a vector") if old is None else ("a vector", "a number")
        raise ModelError(f"The parent is now {kinds[1]}, but {what} is for {kinds[0]}.")
    return replace(table, values=table.values[..., _order(what, old.labels, new)])


def _needs(what: str, axes: Sequence[States]) -> str:
    if len(axes) == 1:
        return f"For {what}, give {len(axes[0])} numbers, one for each entry of {axes[0].name}."
    rows, columns = axes
    return (
        f"For {what}, give a matrix with {len(rows)} rows, for the entries of {rows.name}, and "
        f"{len(columns)} columns, for those of {columns.name}."
    )


def _by_entry(what: str, given: Any, axes: Sequence[States]) -> Any:
    """Return `given` with each labelled vector or matrix in the order of `axes`."""
    if not axes:
        return given
    if isinstance(given, Mapping):
        return {key: _by_entry(what, each, axes) for key, each in given.items()}
    if isinstance(given, pd.Series) and given.dtype == object:
        cells = np.fromiter((_by_entry(what, cell, axes) for cell in given), dtype=object)
        return pd.Series(cells, given.index)
    if isinstance(given, pd.Series | pd.DataFrame) and given.ndim >= len(axes):
        for axis, entries in enumerate(axes, given.ndim - len(axes)):
            order = _order(what, list(given.axes[axis]), entries)
            given = cast(pd.DataFrame, given).iloc[:, order] if axis else given.iloc[order]
    return given


def _order(what: str, labels: Sequence[Any], entries: States) -> list[int]:
    """Return where each of a vector's `entries` is among `labels`, which may be mere positions."""
    places = [entries.find(label) for label in labels]
    if len(places) == len(entries) and set(places) == set(range(len(entries))):
        return sorted(range(len(places)), key=lambda at: places[at] or 0)
    if list(labels) == list(range(len(entries))):
        return list(range(len(entries)))
    raise ModelError(
        f"The labels of {what} are {listing(labels)}, but the entries of {entries.name} are "
        f"{listing(entries.labels)}."
    )
