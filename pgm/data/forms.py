"""The forms in which public calls take evidence and data, as types."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import pandas as pd

from pgm.arrays import Array, SparseMatrix


class Partitioned(Protocol):
    """A Dask DataFrame or Series."""

    @property
    def npartitions(self) -> int: ...

    def to_delayed(self) -> Any: ...


class ArrowTable(Protocol):
    """A table of polars or pyarrow."""

    def __arrow_c_stream__(self, requested_schema: Any = ...) -> object: ...


# A mapping's keys are invariant, so `Name` as a key would refuse a plain `dict[str, str]`.
Evidence: TypeAlias = Mapping[Any, object] | pd.Series
"""One case, `{variable: value}`. A value is a state, a set, a `Likelihood`, numbers or None."""

Rows: TypeAlias = (
    pd.DataFrame | ArrowTable | Mapping[Any, Iterable[object]] | Sequence[Evidence | None]
)
"""A table: one of pandas, polars or Arrow, a dict of columns, or a list of dicts."""

Features: TypeAlias = Rows | Array | SparseMatrix | Sequence[Sequence[object]]
"""A classifier's rows: a table, or a matrix."""

Sequences: TypeAlias = Rows | Evidence | Iterable[object] | SparseMatrix
"""Steps in time: a table, single cells, one variable's values, or a list of such sequences."""

By: TypeAlias = Hashable | Sequence[Hashable]
"""The column or index level that tells sequences apart, or a list of them."""

Kind: TypeAlias = Literal["categorical", "gaussian", "poisson", "multinomial", "bernoulli"]
Kinds: TypeAlias = Kind | Mapping[Any, str]
"""One kind for every column, or `{column: kind}`."""

Unknown: TypeAlias = Literal["raise", "ignore"]
"""What to do about a label that is not a state."""
