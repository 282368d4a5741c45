"""Counts, whose log density is a weighted sum of them."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Codes, Flags, Floats, Ints, dense, is_sparse
from pgm.data.states import States
from pgm.errors import EvidenceError, ModelError
from pgm.factors.observations import Rows
from pgm.graph.variables import Name
from pgm.kernels.counting import count
from pgm.kernels.learning.count_rows import CountRows, Matrix, canonical, log_factorials
from pgm.nodes.chance import Prior
from pgm.nodes.cpt import CPT
from pgm.nodes.experience import Experience
from pgm.nodes.numeric import Labelled, NumericNode, Parameter, in_row
from pgm.nodes.posteriors import concentrations, dirichlet
from pgm.nodes.statistics import Sums, log_dirichlet, log_product, proportions, ratio


class _Counts(NumericNode[Sums]):
    _is_binary: ClassVar[bool] = False
    """Whether any positive count is read as 1."""

    @abstractmethod
    def _terms(self) -> tuple[Floats, Floats]:
        """Return the log density of a zero, and what each count adds, by row and thing counted."""

    def _log_orderings(self, counts: CountRows) -> Floats:
        """Return the part of each case's log density that is the same in every row."""
        return np.zeros(counts.shape[0])

    @cached_property
    def _linear(self) -> tuple[Floats, Floats, Floats, Floats | None]:
        """The log density of all zeros, and by thing and row: that of a zero, what a count adds,
        and 1 where a count is impossible, if it is anywhere."""
        with np.errstate(divide="ignore"):
            zeros, slopes = self._terms()
        impossible = np.isinf(slopes)
        finite = np.where(impossible, 0, slopes).T.copy()
        return zeros.sum(axis=1), zeros.T, finite, 1.0 * impossible.T if impossible.any() else None

    def add_scores(self, values: Matrix, cases: slice, scores: Floats) -> None:
        counts = CountRows(values, cases, self._is_binary)
        all_zeros, zeros, slopes, impossible = self._linear
        counts.add_product(slopes, scores)
        if all_zeros.any():
            scores += all_zeros if counts.holes is None else all_zeros - counts.holes @ zeros
        if impossible is not None:
            scores[counts.matrix @ impossible > 0] = -np.inf

    def log_density(self, values: Matrix) -> Floats:
        orderings = self._log_orderings(CountRows(values, slice(None), self._is_binary))
        return super().log_density(values) + orderings[:, None]

    def _count(
        self, values: Matrix, cases: Rows, rows: Codes, weights: Floats | None = None
    ) -> Sums:
        counts = CountRows(values, cases, self._is_binary)
        seen = count([rows], [self._row_count], weights)[:, None]
        if counts.holes is not None:
            seen = seen - CountRows(counts.holes).grouped_sums(rows, self._row_count, weights)
        orderings = self._log_orderings(counts) * (1 if weights is None else weights)
        totals = counts.grouped_sums(rows, self._row_count, weights)
        return Sums(totals, seen.clip(0), float(orderings[rows != MISSING].sum()))

    @property
    def _n_parameters(self) -> int:
        return int(self._means.size)

    def _as_cases(self, weight: float, counted: Sums | None) -> Sums:
        means = self._means.reshape(self._row_count, -1)
        return Sums(weight * means, np.full((self._row_count, 1), weight))

    def _expect(self, values: Matrix, cases: Rows, shares: Floats) -> Sums:
        counts = CountRows(values, cases, self._is_binary)
        missed = 0 if counts.holes is None else shares.T @ counts.holes
        seen = np.einsum("nr->r", shares)[:, None] - missed
        return Sums(shares.T @ counts.matrix, seen.clip(0))


class Poisson(_Counts):
    """A count of events that occur independently.

    Parameters
    ----------
    name
        The variable.
    rate
        The mean count: a dict, Series or array by parent state, or one number for all.
    parents
        The discrete variables that it depends on.

    Examples
    --------
    >>> Poisson("Calls", {"day": 12, "night": 2}, parents="Shift").rate.to_dict()
    {'day': 12.0, 'night': 2.0}
    """

    def __init__(self, name: Name, rate: Parameter, parents: Name | Iterable[Name] = ()) -> None:
        super().__init__(name, parents)
        self._require("rate", self._parameter("rate", rate).values >= 0, "zero or more")

    @property
    def rate(self) -> Labelled:
        """The mean count for each combination of parents."""
        return self._labelled("rate")

    @property
    def _means(self) -> Floats:
        return np.asarray(self.tables["rate"].values)

    def _allows(self, values: Floats) -> tuple[Flags, str]:
        whole = np.isfinite(values) & (values == np.floor(values))
        return whole & (values >= 0), "a count (0, 1, 2, …)"

    def _terms(self) -> tuple[Floats, Floats]:
        return -self._means[:, None], np.log(self._means[:, None])

    def sample(self, rows: Ints, rng: np.random.Generator) -> Array:
        return np.asarray(rng.poisson(self._means[rows]))

    def _log_orderings(self, counts: CountRows) -> Floats:
        return -log_factorials(counts.entries[:, 0])

    def _fitted(self, statistics: Sums, prior: Prior[Sums]) -> Self:
        rates = ratio(statistics.totals[:, 0], statistics.weights, self._means)
        return self._with_values(rate=rates)

    def _drawn(self, experience: Experience, rng: np.random.Generator) -> Self:
        cases = experience.seen_weights.clip(1)
        # Jeffreys' prior adds half an arrival.
        arrivals = cases * self._means + (0 if experience.has_prior else 0.5)
        return self._with_values(rate=rng.gamma(arrivals) / cases)

    def _log_likelihood(self, statistics: Sums) -> float:
        arrivals = log_product(statistics.totals[:, 0], self._means)
        return float(arrivals - statistics.weights @ self._means + statistics.constant)


class _Vector(_Counts):
    """Counts of many things. A column of them may be a SciPy sparse matrix, which stays sparse."""

    components: States
    _forms_clusters = False

    @property
    def probabilities(self) -> Labelled:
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
        return canonical(column)

    def _ordered(self, cell: Any) -> Any:
        if not isinstance(cell, Mapping | pd.Series):
            return super()._ordered(cell)
        counts = np.zeros(len(self.components))
        for label, amount in cell.items():
            counts[self.components.position(label)] += amount
        return counts


class Multinomial(_Vector):
    """A vector of counts, such as the words of a text.

    Counts need not be whole, so weights such as tf-idf serve too.

    Parameters
    ----------
    name, parents
        The variable, and the discrete ones that it depends on.
    probabilities
        In any form that `CPT` takes, with a column for each thing counted.
    trials
        The total that `sample` draws. That of an observed vector is taken as given.

    Examples
    --------
    >>> Multinomial("Words", {"win": 0.75, "lunch": 0.25}).probabilities.to_dict()
    {'win': 0.75, 'lunch': 0.25}
    """

    def __init__(
        self,
        name: Name,
        probabilities: Parameter,
        parents: Name | Iterable[Name] = (),
        trials: int = 1,
    ) -> None:
        rows = CPT(name, probabilities, parents)
        super().__init__(name, rows.parents)
        if not isinstance(trials, int | np.integer) or trials < 0:
            raise ModelError(f"The trials of {name} must be a count, not {trials!r}.")
        table = replace(rows.tables["probability"], values=dense(rows.values))
        self.tables = {"probabilities": table}
        self.components = rows._domain
        self.trials = int(trials)

    @property
    def _means(self) -> Floats:
        return self.trials * self._chances

    @property
    def _n_parameters(self) -> int:
        return self._row_count * (len(self.components) - 1)

    def _drawn(self, experience: Experience, rng: np.random.Generator) -> Self:
        shapes = concentrations(experience.statistics.totals, experience)
        return self._with_values(probabilities=dirichlet(shapes, 1, rng)[0])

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

    def _log_orderings(self, counts: CountRows) -> Floats:
        return counts.log_orderings()

    def _fitted(self, statistics: Sums, prior: Prior[Sums]) -> Self:
        chances = proportions(statistics.totals, self._chances, prior.pseudocount)
        if prior.pseudocount:
            # Empty texts are data too.
            chances[(statistics.weights > 0) & ~statistics.totals.any(axis=1)] = 1 / len(chances.T)
        return self._with_values(probabilities=chances)

    def _log_likelihood(self, statistics: Sums) -> float:
        return log_product(statistics.totals, self._chances) + statistics.constant

    def _log_prior(self, pseudocount: float) -> float:
        return log_dirichlet(pseudocount, self._chances)

    def _settings(self) -> tuple[Any, ...]:
        return (self.components, self.trials)

    def _saved(self) -> dict[str, Any]:
        return super()._saved() | {"trials": self.trials}


class Bernoulli(_Vector):
    """A vector of things that are each present or absent, independently, such as words in a text.

    Any positive count is read as present.

    Parameters
    ----------
    name, parents
        The variable, and the discrete ones that it depends on.
    probabilities
        A DataFrame with a column for each thing, or a dict or array of vectors by parent state.

    Examples
    --------
    >>> Bernoulli("Signs", pd.Series({"cough": 0.5, "rash": 0.25})).probabilities.to_dict()
    {'cough': 0.5, 'rash': 0.25}
    """

    _is_binary = True

    def __init__(
        self, name: Name, probabilities: Parameter, parents: Name | Iterable[Name] = ()
    ) -> None:
        super().__init__(name, parents)
        chances = self._parameter("probabilities", probabilities, depth=1).values
        self._require("probabilities", (chances >= 0) & (chances <= 1), "between 0 and 1")
        self.components = self._components_of(probabilities, chances.shape[1])

    @property
    def _means(self) -> Floats:
        return self._chances

    def _terms(self) -> tuple[Floats, Floats]:
        absent = np.log1p(-np.where(self._chances < 1, self._chances, 0))
        return absent, np.log(self._chances) - absent

    def add_scores(self, values: Matrix, cases: slice, scores: Floats) -> None:
        super().add_scores(values, cases, scores)
        # The absence of a certain thing scores -inf, from which no sum could return.
        if (certain := self._chances == 1).any():
            present = CountRows(values, cases, binary=True)
            allowed = present.matrix if present.holes is None else present.matrix + present.holes
            scores[allowed @ (1.0 * certain.T) < certain.sum(axis=1)] = -np.inf

    def sample(self, rows: Ints, rng: np.random.Generator) -> Array:
        return np.asarray(rng.binomial(1, self._chances[rows]))

    def _fitted(self, statistics: Sums, prior: Prior[Sums]) -> Self:
        extra = prior.pseudocount * (statistics.cases > 0)
        chances = ratio(statistics.totals + extra, statistics.cases + 2 * extra, self._chances)
        return self._with_values(probabilities=chances.clip(0, 1))

    def _drawn(self, experience: Experience, rng: np.random.Generator) -> Self:
        present = experience.statistics.totals
        absent = (experience.statistics.cases - present).clip(0)
        shapes = concentrations(np.stack([present, absent], axis=-1), experience)
        return self._with_values(probabilities=dirichlet(shapes, 1, rng)[0, ..., 0].copy())

    def _log_likelihood(self, statistics: Sums) -> float:
        absent = log_product(statistics.cases - statistics.totals, 1 - self._chances)
        return log_product(statistics.totals, self._chances) + absent

    def _log_prior(self, pseudocount: float) -> float:
        return log_dirichlet(pseudocount, np.array([self._chances, 1 - self._chances]))
