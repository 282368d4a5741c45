"""Counts, whose log density is a weighted sum of them."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pgm.arrays import Array, Flags, Floats, Ints, is_sparse
from pgm.data.states import States
from pgm.errors import EvidenceError, ModelError
from pgm.factors.observations import Rows
from pgm.graph.variables import Name
from pgm.kernels.count_rows import CountRows, add_linear, log_orderings, repeats_a_column, sums
from pgm.nodes.cpt import CPT
from pgm.nodes.leaf import Leaf, in_row
from pgm.nodes.statistics import Sums, log_product, proportions, ratio
from pgm.nodes.training import with_values


class _Counts(Leaf):
    _FLAGS: ClassVar[bool] = False
    """Whether any positive count is read as 1."""
    _OF_TOTAL: ClassVar[bool] = False
    """Whether the total of a vector is taken as given."""

    @abstractmethod
    def _terms(self) -> tuple[Floats, Floats]:
        """Return the log density of a zero, and what each count adds, by row and thing counted."""

    @cached_property
    def _linear(self) -> tuple[Floats, Floats]:
        """The log density of all zeros, and what a count and a hole add, by thing and row."""
        with np.errstate(divide="ignore"):
            zeros, slopes = self._terms()
        return zeros.sum(axis=1), np.array([slopes.T, -zeros.T], order="C")

    def _changed(self, **fields: Any) -> Self:
        other = super()._changed(**fields)
        vars(other).pop("_linear", None)
        return other

    def add_scores(self, values: Any, cases: slice, scores: Floats) -> None:
        rows, (zeros, terms) = CountRows.of(values, cases), self._linear
        if zeros.any():
            scores += zeros
        add_linear(rows.work * len(zeros))(rows, self._FLAGS, terms, scores)

    def _log_orderings(self, rows: CountRows) -> Floats:
        logs = np.zeros(len(rows.bounds) - 1)
        if not self._FLAGS:
            log_orderings(rows.work)(rows, self._OF_TOTAL, logs)
        return logs

    def log_density(self, values: Any) -> Floats:
        scores = super().log_density(values)
        scores += self._log_orderings(CountRows.of(values))[:, None]
        return scores

    def statistics(self, values: Any, cases: Rows, shares: Array) -> Sums:
        rows = CountRows.of(values, cases)
        constant = self._log_orderings(rows).sum() if shares.ndim == 1 else 0.0
        return Sums(*sums(rows, self._FLAGS, shares, self.row_count), float(constant))


class Poisson(_Counts):
    """A count with mean `rate`, which is a dict, Series or array by parent state."""

    def __init__(self, name: Name, rate: Any, parents: Name | Iterable[Name] = ()) -> None:
        super().__init__(name, parents)
        self._require("rate", self._read("rate", rate).values >= 0, "zero or more")

    @property
    def rate(self) -> Any:
        """The mean count for each combination of parents."""
        return self._labelled("rate")

    @property
    def means(self) -> Floats:
        return np.asarray(self.tables["rate"].values)

    def _allows(self, values: Floats) -> tuple[Flags, str]:
        whole = np.isfinite(values) & (values == np.floor(values))
        return whole & (values >= 0), "a count (0, 1, 2, …)"

    def _terms(self) -> tuple[Floats, Floats]:
        return -self.means[:, None], np.log(self.means[:, None])

    def sample(self, rows: Ints, rng: np.random.Generator) -> Array:
        return np.asarray(rng.poisson(self.means[rows]))

    def fitted(self, statistics: Sums, pseudocount: float = 0) -> Self:
        return with_values(
            self, rate=ratio(statistics.totals[:, 0], statistics.weights, self.means)
        )

    def log_likelihood(self, statistics: Sums) -> float:
        arrivals = log_product(statistics.totals[:, 0], self.means)
        return float(arrivals - statistics.weights @ self.means + statistics.constant)


class _Vector(_Counts):
    """Counts of many things. A column of them may be a SciPy sparse matrix, which stays sparse."""

    components: States

    @property
    def probabilities(self) -> Any:
        """The probability of each thing counted, for each combination of parents."""
        return self._labelled("probabilities")

    table = probabilities

    @property
    def _chances(self) -> Floats:
        return np.asarray(self.tables["probabilities"].values)

    def _allows(self, values: Floats) -> tuple[Flags, str]:
        return np.isfinite(values) & (values >= 0), "a count, 0 or more"

    def _check(self, values: Any, column: Any) -> None:
        entries = values.data if is_sparse(values) else values
        whole = entries.dtype.kind == "i"
        if not (entries.min(initial=0) >= 0 and (whole or entries.max(initial=0) < np.inf)):
            super()._check(values, column)
            self._check_holes(values, column)

    def _check_holes(self, values: Any, column: Any) -> None:
        """Raise if the holes in `values` cannot be summed out."""

    def _numbers(self, column: Any) -> Any:
        if not is_sparse(column):
            return super()._numbers(column)
        matrix = column.tocsr()
        if matrix.dtype not in (np.int64, np.float64):
            entries = matrix.data.astype(np.float64), matrix.indices, matrix.indptr
            matrix = type(matrix)(entries, matrix.shape)
        if repeats_a_column(matrix):
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix

    def _ordered(self, cell: Any) -> Any:
        if not isinstance(cell, Mapping | pd.Series):
            return super()._ordered(cell)
        counts = np.zeros(len(self.components))
        for label, count in cell.items():
            counts[self.components.position(label)] += count
        return counts


class Multinomial(_Vector):
    """A vector of counts, such as the words of a text.

    `probabilities` takes the forms of a `CPT`, with a column for each thing counted. The total of
    an observed vector is taken as given; `trials` is the total that `sample` draws. Counts need
    not be whole, so weights such as tf-idf serve too.
    """

    _OF_TOTAL = True

    def __init__(
        self, name: Name, probabilities: Any, parents: Name | Iterable[Name] = (), trials: int = 1
    ) -> None:
        rows = CPT(name, probabilities, parents)
        super().__init__(name, rows.parents)
        if not isinstance(trials, int | np.integer) or trials < 0:
            raise ModelError(f"The trials of {name} must be a count, not {trials!r}.")
        dense = rows.values.toarray() if is_sparse(rows.values) else rows.values
        self.tables = {"probabilities": replace(rows.tables["probability"], values=dense)}
        self.components, self.trials = rows.domain, int(trials)

    @property
    def means(self) -> Floats:
        return self.trials * self._chances

    def _check_holes(self, values: Any, column: Any) -> None:
        if is_sparse(values):
            entries = values.tocoo()
            holes = np.bincount(entries.row[np.isnan(entries.data)])
        else:
            holes = np.isnan(values).sum(axis=1)
        if (partial := np.flatnonzero(holes % len(self.components))).size:
            raise EvidenceError(
                f"Only some of the counts of {self.name} are given{in_row(column, partial[0])}. "
                "Give 0 for what did not occur, or leave the whole vector out."
            )

    def _terms(self) -> tuple[Floats, Floats]:
        return np.zeros(self._chances.shape), np.log(self._chances)

    def sample(self, rows: Ints, rng: np.random.Generator) -> Array:
        return rng.multinomial(self.trials, self._chances[rows])

    def fitted(self, statistics: Sums, pseudocount: float = 0) -> Self:
        counts = statistics.totals + pseudocount
        return with_values(self, probabilities=proportions(counts, self._chances))

    def log_likelihood(self, statistics: Sums) -> float:
        return log_product(statistics.totals, self._chances) + statistics.constant

    def log_prior(self, pseudocount: float) -> float:
        return log_product(pseudocount, self._chances)

    def _settings(self) -> tuple[Any, ...]:
        return (self.components, self.trials)


class Bernoulli(_Vector):
    """A vector of things that are each present or absent, independently, such as words in a text.

    `probabilities` is a DataFrame with a column for each thing, or a dict or array of vectors by
    parent state. Any positive count is read as present.
    """

    _FLAGS = True

    def __init__(self, name: Name, probabilities: Any, parents: Name | Iterable[Name] = ()) -> None:
        super().__init__(name, parents)
        chances = self._read("probabilities", probabilities, depth=1).values
        self._require("probabilities", (chances >= 0) & (chances <= 1), "between 0 and 1")
        self.components = self._components_of(probabilities, chances.shape[1])

    @property
    def means(self) -> Floats:
        return self._chances

    def _terms(self) -> tuple[Floats, Floats]:
        absent = np.log1p(-np.where(self._chances < 1, self._chances, 0))
        return absent, np.log(self._chances) - absent

    def add_scores(self, values: Any, cases: slice, scores: Floats) -> None:
        super().add_scores(values, cases, scores)
        # The absence of a certain thing scores -inf, from which no sum could return.
        if (certain := self._chances == 1).any():
            rows, found = CountRows.of(values, cases), np.zeros(scores.shape)
            ones = np.array([certain.T] * 2, np.float64, order="C")
            add_linear(rows.work * len(certain))(rows, True, ones, found)
            scores[found < certain.sum(axis=1)] = -np.inf

    def sample(self, rows: Ints, rng: np.random.Generator) -> Array:
        return np.asarray(rng.binomial(1, self._chances[rows]))

    def fitted(self, statistics: Sums, pseudocount: float = 0) -> Self:
        present, cases = statistics.totals + pseudocount, statistics.cases + 2 * pseudocount
        return with_values(self, probabilities=ratio(present, cases, self._chances).clip(0, 1))

    def log_likelihood(self, statistics: Sums) -> float:
        return self._log_outcomes(statistics.totals, statistics.cases - statistics.totals)

    def log_prior(self, pseudocount: float) -> float:
        return self._log_outcomes(pseudocount, pseudocount)

    def _log_outcomes(self, present: Any, absent: Any) -> float:
        return log_product(present, self._chances) + log_product(absent, 1 - self._chances)
