"""What a node with a distribution must answer, to be learned from data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from pgm.arrays import Codes, Flags, Floats, is_sparse
from pgm.data.states import States
from pgm.errors import ModelError
from pgm.factors.observations import Rows
from pgm.nodes.experience import Experience
from pgm.nodes.node import Node
from pgm.nodes.statistics import Statistics

S = TypeVar("S", bound=Statistics)


@dataclass(frozen=True)
class Prior(Generic[S]):
    """What shapes a node's fitted parameters beside its statistics, the same at each update."""

    pseudocount: float = 0.0
    counted: S | None = None
    """The statistics of the cases whose row of the table is known."""
    resolution: Callable[[Floats], Floats] = np.zeros_like
    """Gives the least gap between distinct values of each entry; or, where that is no more than
    the gap that it is given, any number between the two."""
    held: frozenset[str] = frozenset()
    """Those of a Gaussian node's "mean", "coefficients" and "cov" that stay as they are."""


class ChanceNode(Node, ABC, Generic[S]):
    """A variable with a distribution for each combination of its parents' states: a row.

    Its `values` are a column of data: positions of states, numbers, or a matrix of vectors.
    """

    _experience: Experience | None = None
    """What the parameters were fitted to. It is forgotten when they change."""

    def _changed(self, **fields: Any) -> Self:
        tables = fields.get("tables", self.tables)
        is_remade = self._experience is not None and tables is not self.tables
        if is_remade and "_experience" not in fields:
            # Only a plain dict can hold the old arrays, and any other may be costly to look into.
            arrays = [id(t.values) for t in tables.values()] if isinstance(tables, dict) else []
            if not arrays or arrays != [id(t.values) for t in self.tables.values()]:
                fields["_experience"] = None
        return super()._changed(**fields)

    def _bound(self, domains: Sequence[States]) -> Self:
        node = super()._bound(domains)
        if self._experience is None or node._experience is not None:
            return node
        numbered = replace(next(iter(self.tables.values())), values=np.arange(self._row_count))
        rows = numbered.aligned(self.name, domains).values
        # A row that now serves several has counts for none of them.
        if len(rows) != self._row_count:
            return node
        return node._changed(_experience=self._experience.reordered(rows))

    @property
    def _n_parameters(self) -> int:
        """The number of parameters that can vary independently, once bound."""
        raise ModelError(f"{self.name} does not say how many parameters it has.")

    def _as_cases(self, weight: float, counted: S | None) -> S:
        """Return the statistics of `weight` cases in each row, to which the node is the best fit.

        Any numeric parents vary as in the cases that were `counted`.
        """
        raise ModelError(f"The parameters of {self.name} cannot serve as a prior.")

    def _drawn(self, experience: Experience, rng: np.random.Generator) -> Self:
        """Return the node with parameters drawn from their posterior."""
        raise ModelError(f"{self.name} has no posterior to draw from. List it in fixed=.")

    @property
    def _row_count(self) -> int:
        """The number of combinations of parent states, once bound."""
        return int(next(iter(self.tables.values())).values.shape[0])

    @abstractmethod
    def _count(self, values: Any, cases: Rows, rows: Codes, weights: Floats | None = None) -> S:
        """Return the statistics of `values[cases]`, each of which is in one of `rows` or none."""

    @abstractmethod
    def _missing(self, values: Any, cases: Rows) -> tuple[Flags, bool]:
        """Return which cases hold nothing, and whether some other can be used only through EM."""

    @abstractmethod
    def _fitted(self, statistics: S, prior: Prior[S]) -> Self:
        """Return the node that best explains `statistics`. A row with no data stays as it is."""

    @abstractmethod
    def _log_likelihood(self, statistics: S) -> float:
        """Return the log probability, given their parents, of the cases that were counted."""

    def _log_prior(self, pseudocount: float) -> float:
        """Return the log-likelihood of the imaginary cases that `pseudocount` adds."""
        return 0.0

    def _floored(self, statistics: S, prior: Prior[S]) -> Flags:
        """Return the rows whose fit to `statistics` rests on a floor."""
        return np.zeros(self._row_count, np.bool_)

    def _within_floors(self, statistics: S, prior: Prior[S]) -> Self:
        """Return the node with any parameter that is under its floor raised to it."""
        return self

    def _with_values(self, **values: Any) -> Self:
        """Return a bound node with other numbers, taken to be valid, in the tables named."""
        tables = {key: replace(self.tables[key], values=each) for key, each in values.items()}
        return self._changed(tables={**self.tables, **tables})

    def _with_rows_of(self, other: Self, rows: Flags) -> Self:
        """Return this node with some `rows` taken from another of the same shape."""
        if not rows.any():
            return self
        tables = {}
        for key, table in self.tables.items():
            mine, theirs = table.values, other.tables[key].values
            if is_sparse(mine):
                tables[key] = (mine * ~rows[:, None] + theirs * rows[:, None]).tocsr()
            else:
                theirs = theirs.toarray() if is_sparse(theirs) else theirs
                tables[key] = np.where(rows, theirs.T, mine.T).T.copy()
        return self._with_values(**tables)
