"""The questions that Bayes nets and Markov networks both answer about each row of a table."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Floats
from pgm.data.columns import find_columns
from pgm.data.evidence import Data, components_of
from pgm.data.forms import Partitioned, Rows, Unknown
from pgm.data.frames import as_frame, is_partitioned
from pgm.data.partitions import by_partition
from pgm.data.table import joint_index
from pgm.errors import ImpossibleEvidenceError
from pgm.factors.observations import Observations
from pgm.graph.variables import Name, Names
from pgm.inference.batch import Batch
from pgm.kernels.semiring import first_greatest
from pgm.memory import require
from pgm.networks.queries import Queries, refusing
from pgm.nodes.numeric import NumericNode


class RowQueries(Queries):
    """Inference for a DataFrame of cases, with any pattern of holes. Results keep its index.

    A label that is not a state is an error, unless `unknown="ignore"` makes it a hole. A Dask
    DataFrame gets a lazy Dask answer from `predict_proba`, `predict` and `log_likelihood`.
    """

    def _read(self, rows: Any, unknown: str = "raise", without: Sequence[int] = ()) -> Data:
        """Return the observations in `rows`, but for the variables at the positions `without`."""
        frame = as_frame(rows)
        columns = find_columns(frame, self._names, self._observables, without=without)
        return Data(frame.index, columns, self._observables, unknown)

    def _require_possible(self, data: Data, log_totals: Floats) -> None:
        """Raise for the first impossible row."""
        impossible = np.flatnonzero(log_totals == -np.inf)
        if len(impossible):
            others = f", like {len(impossible) - 1:,} more" if len(impossible) > 1 else ""
            raise ImpossibleEvidenceError(
                f"The evidence in {data.row(impossible[0], self._observables)} has "
                f"probability zero{others}. Check it against the zeros in the tables; if they "
                "were fitted, a pseudocount removes those."
            )

    def _posteriors(
        self, data: Data, seen: Observations, kept: Sequence[int] = ()
    ) -> tuple[Floats, Floats]:
        """Return what `Batch.posteriors` does, for the evidence `seen` in the rows of `data`."""
        return Batch(self._engine_model, seen, kept).posteriors()

    def _best_states(
        self, data: Data, seen: Observations, best: Sequence[int]
    ) -> tuple[Floats, Codes]:
        return Batch(self._engine_model, seen, best=best).best_states()

    def _predict_numbers(self, rows: Any, variables: Any, unknown: str) -> Any:
        """Return the answer to `predict` if `variables` are Gaussian, or else None."""
        return None

    def _expected_numbers(self, data: Data, seen: Observations) -> dict[int, Floats]:
        """Return the numeric columns that have holes, with those at their expected values."""
        found = {}
        for variable, values in data.values.items():
            node = self._observables[variable]
            if self._is_leaf(variable) and isinstance(node, NumericNode) and np.isnan(values).any():
                _, weights = self._posteriors(data, seen, self._engine_model.scopes[variable])
                found[variable] = node._expected(values, weights)
        return found

    def _is_leaf(self, variable: int) -> bool:
        """Return whether a numeric variable's evidence is a likelihood over its parents."""
        return True

    def _row_posteriors(self, rows: Any, targets: list[int], unknown: str) -> tuple[Data, Floats]:
        data = self._read(rows, unknown, without=targets)
        size = 8 * len(data.index) * np.prod([float(len(self._domains[v])) for v in targets])
        require(size, "The table of posteriors", "Ask about fewer rows or variables at a time.")
        seen = data.observations(self._observables)
        log_totals, posteriors = self._posteriors(data, seen, targets)
        self._require_possible(data, log_totals)
        return data, posteriors

    @overload
    def predict_proba(
        self, rows: Rows, variable: Names, unknown: Unknown = ...
    ) -> pd.DataFrame: ...
    @overload
    def predict_proba(self, rows: Partitioned, variable: Names, unknown: Unknown = ...) -> Any: ...
    @refusing
    def predict_proba(
        self, rows: Rows | Partitioned, variable: Names, unknown: Unknown = "raise"
    ) -> Any:
        """Return P(variable | the rest of each row), with a column for each state.

        Parameters
        ----------
        rows
            A DataFrame, a list of dicts or a dict of columns, with None or NaN for a hole.
        variable
            The variable to ask about, or a list of them. Its own column is ignored.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        DataFrame
            The index of `rows`, and a column for each state.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> rows = [{"Cloudy": True, "Rain": None}, {"Cloudy": False, "Rain": None}]
        >>> sprinkler().predict_proba(rows, "Rain")[True].round(3).tolist()
        [0.8, 0.2]
        """
        if is_partitioned(rows):
            return by_partition(rows, self.predict_proba, variable, unknown)
        targets = self._asked(variable)
        data, posteriors = self._row_posteriors(rows, targets, unknown)
        states = joint_index([self._domains[target].index for target in targets])
        return pd.DataFrame(posteriors, data.index, states, copy=False)

    @overload
    def predict(self, rows: Rows, variable: Name, unknown: Unknown = ...) -> "pd.Series[Any]": ...
    @overload
    def predict(
        self, rows: Rows, variable: list[Any] | tuple[Name, ...], unknown: Unknown = ...
    ) -> pd.DataFrame: ...
    @overload
    def predict(self, rows: Partitioned, variable: Names, unknown: Unknown = ...) -> Any: ...
    @refusing
    def predict(self, rows: Rows | Partitioned, variable: Names, unknown: Unknown = "raise") -> Any:
        """Return the most likely state of `variable` given the rest of each row.

        For a list of variables, return a DataFrame of their jointly most likely states. For
        Gaussian variables, return their posterior means.

        Parameters
        ----------
        rows
            A DataFrame, a list of dicts or a dict of columns, with None or NaN for a hole.
        variable
            The variable to ask about, or a list of them. Its own column is ignored.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        Series or DataFrame
            States or means, with the index of `rows`. A vector has a column for each entry.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> rows = [{"Cloudy": True, "Rain": None}, {"Cloudy": False, "Rain": None}]
        >>> sprinkler().predict(rows, "Rain").tolist()
        [True, False]
        """
        if is_partitioned(rows):
            return by_partition(rows, self.predict, variable, unknown)
        if (means := self._predict_numbers(rows, variable, unknown)) is not None:
            return means
        targets = self._asked(variable)
        data, posteriors = self._row_posteriors(rows, targets, unknown)
        domains = [self._domains[target] for target in targets]
        best = np.unravel_index(first_greatest(posteriors), list(map(len, domains)))
        columns = {d.name: d.decode(codes) for d, codes in zip(domains, best, strict=True)}
        if isinstance(variable, str) or not hasattr(variable, "__iter__"):
            return pd.Series(columns[domains[0].name], data.index, name=domains[0].name)
        return pd.DataFrame(columns, data.index)

    @overload
    def log_likelihood(self, rows: Rows, unknown: Unknown = ...) -> "pd.Series[float]": ...
    @overload
    def log_likelihood(self, rows: Partitioned, unknown: Unknown = ...) -> Any: ...
    @refusing
    def log_likelihood(self, rows: Rows | Partitioned, unknown: Unknown = "raise") -> Any:
        """Return ln P(what each row holds), or -inf.

        Parameters
        ----------
        rows
            A DataFrame, a list of dicts or a dict of columns, with None or NaN for a hole.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        Series
            A natural logarithm, with the index of `rows`.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().log_likelihood([{"Cloudy": True, "Rain": True}]).round(3).tolist()
        [-0.916]
        """
        if is_partitioned(rows):
            return by_partition(rows, self.log_likelihood, unknown)
        data = self._read(rows, unknown)
        log_totals, _ = self._posteriors(data, data.observations(self._observables))
        return pd.Series(log_totals - self._log_partition, data.index, name="log_likelihood")

    @refusing
    def impute(self, rows: Rows, unknown: Unknown = "raise") -> pd.DataFrame:
        """Return `rows` with each row's holes filled by their jointly most likely states.

        A variable with no column is summed out. A hole in a numeric column gets its expected value.

        Parameters
        ----------
        rows
            A DataFrame, a list of dicts or a dict of columns, with None or NaN for a hole.
        unknown
            Whether a label that is not a state is to "raise" an error, or to "ignore" it as a hole.

        Returns
        -------
        DataFrame
            A filled copy of `rows`.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> rows = [{"Cloudy": True, "Rain": None}, {"Cloudy": False, "Rain": None}]
        >>> sprinkler().impute(rows)["Rain"].tolist()
        [True, False]
        """
        filled = as_frame(rows).copy()
        data = self._read(rows, unknown)
        seen = data.observations(self._observables)
        labels = {self._names.find(label): label for label in filled.columns}
        holed = [v for v, codes in data.codes.items() if codes.min(initial=0) == MISSING]
        holed = [v for v in (*holed, *data.uncertain) if v in labels]
        log_totals, states = self._best_states(data, seen, holed)
        self._require_possible(data, log_totals)
        for variable, codes in zip(holed, states, strict=True):
            filled[labels[variable]] = self._domains[variable].decode(codes)
        whole = Observations(
            seen.count, data.codes | dict(zip(holed, states, strict=True)), seen.likelihoods
        )
        for variable, values in self._expected_numbers(data, whole).items():
            if variable in labels:
                filled[labels[variable]] = list(values) if values.ndim > 1 else values
            elif components := components_of(self._observables[variable]):
                filled[list(components)] = values
        return filled
