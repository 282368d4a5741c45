"""What every node with numbers for values has."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Array, Flags, Floats, Ints, is_sparse
from pgm.data.states import States, is_missing, label_index, plain
from pgm.data.table import Table, named_parents, read_table
from pgm.errors import EvidenceError, ModelError
from pgm.factors.observations import Rows
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.chance import ChanceNode, S
from pgm.nodes.node import Node
from pgm.views.protocols import Listing

Parameter: TypeAlias = float | Mapping[Any, Any] | Sequence[Any] | Array | pd.Series | pd.DataFrame
"""A value by parent state, or one value for all."""
Labelled: TypeAlias = float | pd.Series | pd.DataFrame
"""A parameter as a node gives it back: by parent state if it has parents, and by entry."""


class NumericNode(ChanceNode[S]):
    """A number, or a vector of them, whose distribution depends on discrete parents."""

    components: States | None = None
    """The labels of a vector's entries, or None for a single number."""
    _forms_clusters: ClassVar[bool] = True
    """Whether values that lie close together are a good first guess at a hidden parent."""

    def _bound(self, domains: Sequence[States]) -> Self:
        row_bytes = sum(table.values[:1].nbytes for table in self.tables.values())
        what = f"The table of {self.name}, with {len(domains)} parents,"
        advice = "Use fewer parents, or combine them in small groups through nodes in between."
        require(3 * row_bytes * prod(map(len, domains)), what, advice)
        return super()._bound(domains)

    def log_density(self, values: Array) -> Floats:
        """Return ln p(value | parents), for a node of a network.

        Parameters
        ----------
        values
            An array of floats, with a row for each vector. NaN is a missing value.

        Returns
        -------
        ndarray
            A row for each value and a column for each combination of parent states, the last
            parent fastest. A missing value has 0.

        Examples
        --------
        >>> import pgm
        >>> net = pgm.BayesNet([pgm.CPT("Wet", 0.5), pgm.Poisson("Frogs", [3, 1], "Wet")])
        >>> net.node("Frogs").log_density(np.array([0, np.nan]))
        array([[-3., -1.],
               [ 0.,  0.]])
        """
        scores = np.zeros((values.shape[0], self._row_count))
        self.add_scores(values, slice(None), scores)
        return scores

    @abstractmethod
    def add_scores(self, values: Array, cases: slice, scores: Floats) -> None:
        """Add the log density of some values to `scores`. A subclass may override this.

        Parameters
        ----------
        values, cases
            As in `log_density`, and the rows of them to score.
        scores
            Shaped like `log_density(values[cases])`, and changed in place.
        """

    def _likelihood(self, values: Array) -> Callable[[Rows], Floats]:
        """Return what gives the `log_density` of some rows of `values`."""
        return lambda rows: self.log_density(values[rows])

    def _scorer(self, values: Array) -> Callable[[slice, Floats], None]:
        """Return `add_scores` for `values`, or its equal for a subclass with its own density."""
        if type(self).__module__.startswith("pgm."):
            return partial(self.add_scores, values)

        def add(cases: slice, scores: Floats) -> None:
            scores += self.log_density(values[cases])

        return add

    @abstractmethod
    def _expect(self, values: Any, cases: Rows, shares: Floats) -> S:
        """Return the statistics of `values[cases]`, each with its weight in every row."""

    def _missing(self, values: Any, cases: Rows) -> tuple[Flags, bool]:
        if is_sparse(values):
            return np.zeros(values.shape[0], np.bool_)[cases], False
        holes = np.isnan(values[cases])
        return (holes if holes.ndim == 1 else holes.all(axis=1)), False

    @abstractmethod
    def sample(self, rows: Ints, rng: np.random.Generator) -> Array:
        """Return a value for each of `rows`, which are combinations of parent states."""

    @property
    @abstractmethod
    def _means(self) -> Floats:
        """The expected value for each combination of parents."""

    def _fill(self, values: Floats, rows: Ints, rng: np.random.Generator) -> Any:
        """Return the column `values` with its holes drawn, given the parents' `rows`."""
        drawn = self.sample(rows, rng)
        drawn = np.where(np.isnan(values), self._given(drawn, values, rows), values).astype(
            drawn.dtype
        )
        return drawn if self.components is None else list(drawn)

    def _expected(self, values: Floats, weights: Floats) -> Floats:
        """Return `values` with its holes at their means, for `weights` over the parents' rows."""
        total = np.zeros(values.shape)
        for row, mean in enumerate(self._means):
            means = self._given(
                np.broadcast_to(mean, values.shape), values, np.full(len(values), row)
            )
            total += (means.T * weights[:, row]).T
        return np.where(np.isnan(values), total, values)

    def _given(self, free: Array, values: Floats, rows: Ints) -> Array:
        """Return the vectors `free`, moved to allow for the entries of `values` that were seen."""
        return free

    def _allows(self, values: Floats) -> tuple[Flags, str]:
        """Return which values can be observed, and a phrase for those that can."""
        return np.isfinite(values), "a finite number"

    def _read(self, column: Any) -> Any:
        """Return a column of observations as numbers, NaN for holes; a vector is a row."""
        values = self._numbers(column)
        shape = () if self.components is None else (len(self.components),)
        if values.shape[1:] != shape:
            raise EvidenceError(
                f"Each value of {self.name} must be {self._one_value()}, but they have shape "
                f"{values.shape[1:]}."
            )
        self._check(values, column)
        return values

    def _check(self, values: Any, column: Any) -> None:
        entries = values.data if is_sparse(values) else values
        allowed, phrase = self._allows(entries)
        if not allowed.all() and (wrong := ~(allowed | np.isnan(entries))).any():
            at = tuple(np.argwhere(wrong)[0])
            row = values.tocoo().row[at] if is_sparse(values) else at[0]
            raise EvidenceError(
                f"{self.name} must be {phrase}, not {entries[at]:g}{in_row(column, row)}."
            )

    def _one_value(self) -> str:
        return "a number" if self.components is None else f"{len(self.components)} numbers"

    def _numbers(self, column: Any) -> Any:
        if is_sparse(column):
            return column.toarray().astype(np.float64)
        if getattr(getattr(column, "dtype", None), "kind", "") in ("M", "m"):
            raise EvidenceError(
                f"{self.name} must be a number, but holds dates or durations. Make that column "
                'the index, or give it a unit, as in durations / pd.Timedelta("1h").'
            )
        try:
            # A table is slow to turn itself into an array for NumPy.
            given = column.to_numpy() if isinstance(column, pd.DataFrame) else column
            values = np.asarray(given, dtype=np.float64)
            if values.ndim > 1 or self.components is None:
                return values
            if len(self.components) == 1:  # A number stands for a vector with one entry.
                return values[:, None]
        except (TypeError, ValueError):
            pass
        shape = () if self.components is None else (len(self.components),)
        values = np.full((len(column), *shape), np.nan)
        cells = column.to_numpy(object) if isinstance(column, pd.DataFrame) else column
        for row, cell in enumerate(cells):
            try:
                if not is_missing(cell):
                    values[row] = np.reshape(self._ordered(cell), shape)
            except (TypeError, ValueError, KeyError):
                raise EvidenceError(
                    f"{self.name} must be {self._one_value()}, not {cell!r}{in_row(column, row)}."
                ) from None
        return values

    def _ordered(self, cell: Any) -> Any:
        if self.components is None:
            return float(cell)
        if isinstance(cell, Mapping | pd.Series):
            cell = [cell[component] for component in self.components]
        return [np.nan if is_missing(entry) else float(entry) for entry in cell]

    def _parameter(self, key: str, given: Any, depth: int = 0, is_spread: bool = False) -> Table:
        """Read and keep a table of finite numbers. A spread may also be infinite."""
        self.parents = self.parents or (named_parents(given) if np.ndim(given) > depth else ())
        table = read_table(self.name, self.parents, given, depth)
        self.tables = {**self.tables, key: table}
        is_flat = is_spread & (table.values == np.inf)
        self._require(key, np.isfinite(table.values) | is_flat, "a finite number")
        return table

    def _components_of(self, given: Any, width: int) -> States:
        """Return the labels that a Series or DataFrame has for a vector's entries, or 0, 1, …."""
        labelled = isinstance(given, pd.DataFrame | pd.Series) and given.values.dtype != object
        return States(self.name, given.axes[-1] if labelled else range(width))

    def _require(self, key: str, holds: Flags, phrase: str) -> None:
        if not holds.all():
            row = int(np.argwhere(~holds)[0, 0])
            where = self.tables[key].where(self._discrete_parents, row)
            shown = self.tables[key].values[row].tolist()
            raise ModelError(f"The {key} of {self.name}{where} must be {phrase}, not {shown}.")

    def _labelled(self, key: str, values: Floats | None = None) -> Labelled:
        """Return a parameter by parent state: a Series, or a DataFrame for vectors."""
        table = self.tables[key] if values is None else replace(self.tables[key], values=values)
        axes = [self.components] * (table.values.ndim - 1) if self.components else []
        return labelled(table, self._discrete_parents, axes, key)

    def _as_parent_of(self, child: Node) -> str:
        return (
            f"{super()._as_parent_of(child)} To make {self.name} discrete, cut its numbers into "
            "intervals with pgm.discretize."
        )

    def _settings(self) -> tuple[Any, ...]:
        return (self.components,)

    def _saved(self) -> dict[str, Any]:
        return ({"components": self.components} if self.components else {}) | super()._saved()

    def _listing(self, height: int | None, width: int | None) -> Listing:
        first, *others = self.tables.values()
        if others or self.components is None:
            return super()._listing(height, width)
        return Listing(self.parents, first.levels, self.components.labels, first.values)

    def _shown(self) -> dict[str, Any]:
        """Return the parameters that the node prints, by name."""
        return {key: self._labelled(key) for key in self.tables}

    def __repr__(self) -> str:
        shown = (f"{key}:\n{values}" for key, values in self._shown().items())
        return "\n".join([super().__repr__(), *shown])


def labelled(
    table: Table, switches: Sequence[Name], axes: Sequence[States], name: Name
) -> Labelled:
    """Return a table by the states of `switches`, whose entries have `axes`, as pandas."""
    index = table.index(switches)
    labels = [label_index(axis.labels) for axis in axes]
    values = table.values.copy()
    if not axes:
        return pd.Series(values, index, name=name) if table.levels else float(values[0])
    if len(axes) == 1:
        frame = pd.DataFrame(values, index, labels[0])
        return frame if table.levels else frame.iloc[0].rename(name)
    matrices = [pd.DataFrame(matrix, labels[0], labels[1]) for matrix in values]
    if not table.levels:
        return matrices[0]
    return pd.Series(np.fromiter(matrices, object), index, name=name)


def in_row(column: Any, row: int) -> str:
    label = column.index[row] if isinstance(column, pd.Series | pd.DataFrame) else row
    return f" (row {plain(label)!r})"
