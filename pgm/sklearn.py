"""Bayes nets as scikit-learn classifiers. This module needs the `scikit-learn` extra."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from pgm.arrays import Array, Floats
from pgm.data.features import labelled
from pgm.data.foreign import in_pandas
from pgm.data.forms import Features, Kinds, Unknown
from pgm.data.frames import unused
from pgm.errors import EvidenceError, ModelError, listing, repair
from pgm.kernels.randomness import Seed, generator
from pgm.kernels.semiring import first_greatest
from pgm.learning.features import classifier_nodes
from pgm.learning.fitting import fit
from pgm.learning.structure.knowledge import graph_of
from pgm.learning.structure.learner import Learner
from pgm.learning.structure.sample import read_sample
from pgm.learning.weights import split_weights
from pgm.networks.bayes_net import BayesNet
from pgm.templates.naive_bayes import NaiveBayes

_STRUCTURES = ("tree", "search")
_KINDS = ("categorical", "gaussian")


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's checks of the input, around a network that has a variable for the class."""

    _sparse: ClassVar[str | bool] = False
    """The format that a sparse matrix is converted to, if it is taken."""

    def fit(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:  # noqa: N803
        """Fit the model.

        Parameters
        ----------
        X, y
            The rows, and the class of each.
        sample_weight
            The number of cases that each row stands for.

        Returns
        -------
        Self
            The classifier itself.
        """
        rows = self._rows(X)
        y = in_pandas(y)
        name = getattr(y, "name", None)
        validate_data(self, rows, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(rows, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        name = unused(name if isinstance(name, str) else "class", getattr(rows, "columns", ()))
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        labels: pd.Index = pd.Index(self.classes_)
        classes = pd.Series(pd.Categorical.from_codes(codes, labels), index, name=name)
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        if weights is not None and (weights.shape != codes.shape or not weights.any()):
            raise EvidenceError("sample_weight needs a weight for each row, and not all zero.")
        self.model_ = self._learn(rows, classes, weights)
        return self

    def predict_proba(self, X: Features) -> Floats:  # noqa: N803
        """Return P(class | row) for each row of `X`, with a column for each of `classes_`."""
        return self._posteriors(self._checked(X))

    def predict(self, X: Features) -> Array:  # noqa: N803
        """Return the most likely class of each row of `X`."""
        best = first_greatest(np.ascontiguousarray(self.predict_proba(X)))
        return np.asarray(self.classes_[best])

    def _learn(self, rows: Any, classes: "pd.Series[Any]", weights: Floats | None) -> BayesNet:
        raise NotImplementedError

    def _posteriors(self, rows: Any) -> Floats:
        raise NotImplementedError

    def _checked(self, given: Features) -> Any:
        """Return rows to be classified, with the labels that training had."""
        check_is_fitted(self)
        rows = self._rows(given)
        validate_data(self, rows, reset=False, skip_check_array=True)
        names = getattr(self, "feature_names_in_", None)
        if names is not None and isinstance(rows, np.ndarray):
            rows = pd.DataFrame(rows, columns=names)
        elif names is None and isinstance(rows, pd.DataFrame) and isinstance(rows.columns[0], str):
            rows = rows.set_axis(range(rows.shape[1]), axis=1)
        return rows

    def _rows(self, given: Any) -> Any:
        given = in_pandas(given)
        if isinstance(given, pd.DataFrame):
            return given
        if isinstance(given, list) and given and np.asarray(given[0]).dtype.kind == "U":
            given = np.array(given, dtype=object)  # Or the numbers beside text would become text.
        return check_array(
            given, accept_sparse=self._sparse, dtype=None, ensure_all_finite="allow-nan"
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = bool(self._sparse)
        tags.input_tags.string = True
        return tags


class NaiveBayesClassifier(_Classifier):
    """`pgm.NaiveBayes` for pipelines and cross-validation. Features may be mixed, and have holes.

    Parameters
    ----------
    pseudocount, kinds
        As in `NaiveBayes.from_data`.
    unknown
        "raise" for a value that training did not see, or "ignore" to take it as a hole.

    Attributes
    ----------
    model_
        The fitted `NaiveBayes`.

    Examples
    --------
    >>> NaiveBayesClassifier().fit([[0.5], [1.5], [8.5], [9.5]], list("aabb")).predict([[7.0]])
    array(['b'], dtype='<U1')
    """

    model_: NaiveBayes
    _sparse = "csr"

    def __init__(
        self, pseudocount: float = 1, kinds: Kinds | None = None, unknown: Unknown = "raise"
    ) -> None:
        self.pseudocount = pseudocount
        self.kinds = kinds
        self.unknown = unknown

    def predict_log_proba(self, X: Features) -> Floats:  # noqa: N803
        """Return the logarithm of `predict_proba`, which does not underflow."""
        return self._posteriors(self._checked(X), logs=True)

    def _learn(self, rows: Any, classes: "pd.Series[Any]", weights: Floats | None) -> NaiveBayes:
        return NaiveBayes.from_data(rows, classes, self.pseudocount, self.kinds, weights=weights)

    def _posteriors(self, rows: Any, logs: bool = False) -> Floats:
        data = self.model_._read(rows, self.unknown, without=[0])
        return self.model_._class_posteriors(data, logs)


class BayesNetClassifier(_Classifier):
    """A classifier that also learns how its features depend on one another.

    Features may be states or Gaussian numbers, and have holes.

    Parameters
    ----------
    structure
        "tree" for tree-augmented naive Bayes, in which each feature has the class and at most one
        other feature for parents; or "search" for the network that `learn_structure` finds.
    pseudocount, kinds, unknown
        As in `NaiveBayesClassifier`. The kinds are "categorical" and "gaussian".
    max_parents
        For "search": the most parents that a variable may have.
    random_state
        The seed of the search, and of the filling of holes.

    Attributes
    ----------
    model_
        The fitted `BayesNet`. Its first variable is the class.

    Examples
    --------
    >>> rows = [["on", "on"], ["on", "off"], ["off", "on"], ["off", "off"]] * 3
    >>> BayesNetClassifier().fit(rows, list("abba") * 3).predict([["on", "off"]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        structure: Literal["tree", "search"] = "tree",
        *,
        pseudocount: float = 1,
        kinds: Kinds | None = None,
        unknown: Unknown = "raise",
        max_parents: int | None = 3,
        random_state: Seed = 0,
    ) -> None:
        self.structure = structure
        self.pseudocount = pseudocount
        self.kinds = kinds
        self.unknown = unknown
        self.max_parents = max_parents
        self.random_state = random_state

    def _learn(self, rows: Any, classes: "pd.Series[Any]", weights: Floats | None) -> BayesNet:
        if self.structure not in _STRUCTURES:
            advice = repair(self.structure, _STRUCTURES)
            raise ModelError(f"There is no structure {self.structure!r}. {advice}")
        nodes, survey, _ = classifier_nodes(rows, classes, self.kinds, None, weights)
        names = [node.name for node in nodes]
        if odd := [name for name in names if survey.kinds.get(name) not in _KINDS]:
            raise ModelError(
                f"The kinds here are {listing(_KINDS)}, unlike that of {listing(odd)}. For counts, "
                "use NaiveBayesClassifier."
            )
        table, amounts = split_weights(survey.data)
        sample = read_sample(table, names, survey.kinds, amounts)
        is_tree = self.structure == "tree"
        most = None if is_tree else self.max_parents
        learner = Learner(self.structure, max_parents=most, given=[0])
        parents = learner.parents(sample, learner.knowledge(sample), generator(self.random_state))
        # As in naive Bayes, the class's own frequencies are left as they are.
        smoothed = names if parents[0] else names[1:]
        pseudocounts = dict.fromkeys(smoothed, self.pseudocount)
        graph = graph_of(sample.names, parents)
        return fit(graph, table, pseudocounts, kinds=survey.kinds, weights=amounts)

    def _posteriors(self, rows: Any) -> Floats:
        target = self.model_.variables[0]
        return np.asarray(self.model_.predict_proba(labelled(rows, None), target, self.unknown))
