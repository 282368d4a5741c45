"""Naive Bayes: a Bayes net in which a class is the one parent of every feature."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, overload

import pandas as pd

from pgm.arrays import Floats, dense
from pgm.data.evidence import Data
from pgm.data.features import feature_columns
from pgm.data.forms import Features, Kinds, Partitioned, Unknown
from pgm.errors import ModelError, listing
from pgm.graph.variables import Name, Names
from pgm.inference.naive_bayes import class_posteriors, table_scorer, uncertain_scorer
from pgm.learning.features import classifier_nodes
from pgm.learning.sources import surveyed
from pgm.learning.training import MAX_ITER, Effort, estimator_of, train
from pgm.learning.weights import Weights
from pgm.networks.bayes_net import BayesNet
from pgm.networks.network import node_list
from pgm.nodes.counts import Bernoulli, Multinomial
from pgm.nodes.node import Node


class NaiveBayes(BayesNet):
    """A classifier whose features are independent given the class, `target`.

    It is an ordinary Bayes net, which can be written out as nodes or learnt with `from_data`.

    Parameters
    ----------
    nodes
        A node for the class, and one for each feature with the class as its one parent.

    Examples
    --------
    >>> fruit = {"Colour": ["red", "red", "green"], "Kind": ["plum", "plum", "bean"]}
    >>> NaiveBayes.from_data(fruit, "Kind").predict_proba([{"Colour": "red"}]).round(3)
    Kind   bean   plum
    0     0.182  0.818
    """

    _settings = ("target",)

    target: Name
    """The variable that holds the class."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        nodes = node_list(nodes)
        self.target = next((node.name for node in nodes if not node.parents), "")
        super().__init__(nodes)

    def _check(self) -> None:
        super()._check()
        root = self._names.position(self.target)
        for variable, parents in enumerate(self.dag._structure.parents):
            if parents != (() if variable == root else (root,)) or not self.nodes[root]._domain:
                raise ModelError(
                    f"In naive Bayes the class, {self.target}, has states and is the one parent of "
                    f"every feature, but {self.variables[variable]} has "
                    f"{listing(self.nodes[variable].parents) or 'no parent'}. For any other shape, "
                    "use pgm.BayesNet."
                )

    @classmethod
    def from_data(
        cls,
        rows: Features | Partitioned,
        target: Name | Iterable[object],
        pseudocount: float | Mapping[Any, float] = 1,
        kinds: Kinds | None = None,
        *,
        columns: Sequence[Any] | None = None,
        weights: Weights | None = None,
        max_iter: int = MAX_ITER,
        tol: float | None = None,
    ) -> Self:
        """Return the classifier fitted to `rows`. Holes are fine, also in the class.

        Parameters
        ----------
        rows
            A pandas or Dask DataFrame, an array, or a SciPy sparse matrix of counts.
        target
            The column that holds the class, or the class of each row.
        pseudocount
            Added to each count in the features' tables. The class prior is the plain frequency.
        kinds
            `{column: kind}`, or one kind for all. By default floats are "gaussian", a sparse matrix
            is "multinomial", and the rest is "categorical". The others are "poisson", and
            "bernoulli" for present or absent. The multinomial columns together make one variable,
            `counts`, and the Bernoulli ones another, `present`.
        columns
            The names of a matrix's columns, such as the words of a vocabulary.
        weights
            The number of cases that each row stands for, or the column that holds it.
        max_iter, tol
            As in `pgm.fit`, for rows without a class.

        Returns
        -------
        NaiveBayes
            With the record of the fit in `training`.

        Examples
        --------
        >>> rows = {"Grams": [52.5, 61.0, 7.5, 11.0], "Kind": ["plum", "plum", "bean", "bean"]}
        >>> NaiveBayes.from_data(rows, "Kind").node("Grams").mean.to_dict()
        {'bean': 9.25, 'plum': 56.75}
        """
        effort = Effort(max_iter, tol)
        nodes, survey, vectors = classifier_nodes(rows, target, kinds, columns, weights)
        model = cls(nodes)
        source = surveyed(survey, model, vectors=vectors)
        if not isinstance(pseudocount, Mapping | pd.Series):
            pseudocount = dict.fromkeys(model.features, pseudocount)
        return train(model, source, estimator_of(model, pseudocount), effort, blank=True)

    @property
    def features(self) -> tuple[Name, ...]:
        """The variables other than the class."""
        return tuple([name for name in self.variables if name != self.target])

    @property
    def classes(self) -> tuple[Any, ...]:
        """The states of the class."""
        return self.states(self.target)

    @property
    def prior(self) -> pd.Series[float]:
        """P(class)."""
        return self.cpt(self.target).iloc[0].rename("probability")

    @overload
    def predict_proba(
        self, rows: Features, variable: Names | None = ..., unknown: Unknown = ...
    ) -> pd.DataFrame: ...
    @overload
    def predict_proba(
        self, rows: Partitioned, variable: Names | None = ..., unknown: Unknown = ...
    ) -> Any: ...
    def predict_proba(
        self, rows: Any, variable: Names | None = None, unknown: Unknown = "raise"
    ) -> Any:
        """Return P(class | each row).

        Parameters
        ----------
        rows
            A table, or a matrix with the features' columns in order.
        variable
            What to ask about in place of the class.
        unknown
            "raise" for a value that is not a state, or "ignore" to take it as missing.

        Returns
        -------
        DataFrame
            A row for each of `rows`, and a column for each class.

        Examples
        --------
        >>> model = NaiveBayes.from_data([["red"], ["green"]], ["plum", "bean"])
        >>> model.predict_proba([["red"]]).round(2).to_dict("records")
        [{'bean': 0.33, 'plum': 0.67}]
        """
        return super().predict_proba(rows, self.target if variable is None else variable, unknown)

    @overload
    def predict(
        self, rows: Features, variable: Name | None = ..., unknown: Unknown = ...
    ) -> pd.Series[Any]: ...
    @overload
    def predict(
        self, rows: Features, variable: list[Any] | tuple[Name, ...], unknown: Unknown = ...
    ) -> pd.DataFrame: ...
    @overload
    def predict(
        self, rows: Partitioned, variable: Names | None = ..., unknown: Unknown = ...
    ) -> Any: ...
    def predict(self, rows: Any, variable: Any = None, unknown: Unknown = "raise") -> Any:
        """Return the most likely class of each row.

        Parameters
        ----------
        rows, variable, unknown
            As in `predict_proba`.

        Returns
        -------
        Series
            With the index of `rows`; a DataFrame for a list of variables.

        Examples
        --------
        >>> NaiveBayes.from_data([["red"], ["green"]], ["plum", "bean"]).predict([["red"]]).tolist()
        ['plum']
        """
        return super().predict(rows, self.target if variable is None else variable, unknown)

    def _read(self, rows: Any, unknown: str = "raise", without: Sequence[int] = ()) -> Data:
        """Return the observations in `rows`. A matrix has the features' columns, in order."""
        counts = [
            v for v, node in enumerate(self.nodes) if isinstance(node, Multinomial | Bernoulli)
        ]
        root = self._names.position(self.target)
        index, columns = feature_columns(
            rows, self._names, self._observables, root, counts, without
        )
        return Data(index, columns, self._observables, unknown)

    def _row_posteriors(self, rows: Any, targets: list[int], unknown: str) -> tuple[Data, Floats]:
        if targets != [self._names.position(self.target)]:
            return super()._row_posteriors(rows, targets, unknown)
        data = self._read(rows, unknown, without=targets)
        return data, self._class_posteriors(data)

    def _class_posteriors(self, data: Data, logs: bool = False) -> Floats:
        nodes: Sequence[Any] = self.nodes
        scorers = [table_scorer(dense(nodes[v].values), data.codes[v]) for v in sorted(data.codes)]
        scorers += [nodes[v]._scorer(data.values[v]) for v in sorted(data.values)]
        for variable, likelihoods in sorted(data.uncertain.items()):
            scorers.append(uncertain_scorer(dense(nodes[variable].values), likelihoods))
        prior = nodes[self._names.position(self.target)].values[0]
        best, posteriors = class_posteriors(prior, scorers, data.count, logs)
        self._require_possible(data, best)
        return posteriors
