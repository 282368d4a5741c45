"""Nodes that have a kind and states, taken from the columns of a table, and no parameters yet."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.states import States, is_missing
from pgm.errors import EvidenceError, ModelError, listing, repair
from pgm.graph.variables import Name, Variables
from pgm.learning.columns import is_measurement
from pgm.memory import require
from pgm.nodes.counts import Bernoulli, Multinomial, Poisson
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.leaf import Leaf

KINDS = ("categorical", "gaussian", "poisson")


def kind_of(kind: Any, valid: Sequence[str] = KINDS) -> str:
    """Return `kind` if it is one of those `valid`, in any letter case, or raise `ModelError`."""
    if not isinstance(kind, str) or kind.lower() not in valid:
        raise ModelError(f"There is no kind {kind!r}. {repair(kind, valid)}")
    return kind.lower()


def read_kinds(kinds: Any, names: Variables, valid: Sequence[str] = KINDS) -> dict[Name, str]:
    """Return the kinds in `{variable: kind}`, or one kind for all of `names`."""
    if kinds is None:
        return {}
    if isinstance(kinds, Mapping):
        return {names.names[names.position(name)]: kind_of(k, valid) for name, k in kinds.items()}
    return dict.fromkeys(names, kind_of(kinds, valid))


def as_numbers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return a column of Python floats, as a list of dicts gives, with the type of floats."""
    mixed = column.dtype == object and pd.api.types.infer_dtype(column, skipna=True)
    if mixed in ("floating", "mixed-integer-float") and column.notna().any():
        return pd.to_numeric(column)
    return column


def kind_by_values(name: Name, column: "pd.Series[Any]") -> str:
    """Return "gaussian" for vectors, or numbers that are not all whole; else "categorical"."""
    measured = components_of(column) is not None or is_measurement(as_numbers(column))
    return "gaussian" if measured else "categorical"


def kind_by_type(name: Name, column: "pd.Series[Any]") -> str:
    """Return "gaussian" for floats and "categorical" for the rest.

    Raises
    ------
    EvidenceError
        For whole numbers with holes, which could be either.
    """
    column = as_numbers(column)
    if not pd.api.types.is_float_dtype(column.dtype):
        return kind_by_values(name, column)
    if not (is_measurement(column.iloc[:100]) or not column.hasnans or is_measurement(column)):
        require_values(name, column)
        raise EvidenceError(
            f"The column {name!r} holds whole numbers and holes, and a hole turns integers into "
            f'floats. Say what it is: kinds={{{name!r}: "categorical"}} for codes, "gaussian" for '
            'measurements or "poisson" for counts.'
        )
    return "gaussian"


def require_values(name: Name, column: Any) -> None:
    """Raise `EvidenceError` if `column` has nothing but holes."""
    if pd.isna(np.asarray(column[:1])).all() and pd.isna(np.asarray(column)).all():
        raise EvidenceError(f"The column {name!r} has no values to learn from. Drop it.")


def components_of(column: "pd.Series[Any]") -> range | None:
    """Return the entries of the vectors in `column`, or None if it holds single values."""
    cells = column if column.dtype == object else ()
    first = next((cell for cell in cells if not is_missing(cell)), None)
    return range(len(first)) if isinstance(first, list | np.ndarray) else None


def blank_table(domain: States, parents: Sequence[States]) -> CPT:
    """Return the uniform table of the variable with the states `domain`."""
    shape = prod(map(len, parents)), len(domain)
    given = f", given {listing([parent.name for parent in parents])}," if parents else ""
    advice = "Use fewer parents or fewer states; a column of identifiers is no variable."
    require(40 * prod(shape), f"The table of {domain.name}{given}", advice)
    return CPT.from_rows(domain, parents, np.full(shape, 1 / len(domain)), checked=True)


def blank_leaf(name: Name, kind: str, parents: Sequence[States], components: Any = None) -> Leaf:
    """Return a leaf of `kind`. `components` are the labels of a vector's entries."""
    names: list[Any] = [parent.name for parent in parents]
    if components is None:
        return Gaussian(name, 0, 1, names) if kind == "gaussian" else Poisson(name, 1, names)
    if kind == "poisson":
        raise EvidenceError(
            f"{name} has {len(components)} numbers in each row, and a Poisson node takes one. Give "
            "each its own column, or for several sequences give a list of them."
        )
    width = len(components)
    even = np.full((*map(len, parents), width), 1 / width)
    leaf: Leaf
    if kind == "gaussian":
        leaf = Gaussian(name, 0 * even, parents=names, cov=np.eye(width))
    else:
        leaf = (Bernoulli if kind == "bernoulli" else Multinomial)(name, even, names)
    leaf.components = States(name, components)
    return leaf
