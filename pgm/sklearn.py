"""Naive Bayes as a scikit-learn classifier. This module needs the `scikit-learn` extra."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from pgm.arrays import Array, Floats, log_of
from pgm.data.frames import unused
from pgm.templates.naive_bayes import NaiveBayes


class NaiveBayesClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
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
    """

    def __init__(self, pseudocount: float = 1, kinds: Any = None, unknown: str = "raise") -> None:
        self.pseudocount = pseudocount
        self.kinds = kinds
        self.unknown = unknown

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Fit the model to the rows `X`, whose classes are `y`."""
        rows, name = self._rows(X), getattr(y, "name", None)
        validate_data(self, rows, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(rows, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        name = unused(name if isinstance(name, str) else "class", getattr(rows, "columns", ()))
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        classes = pd.Series(
            pd.Categorical.from_codes(codes, pd.Index(self.classes_)), index, name=name
        )
        self.model_ = NaiveBayes.from_data(rows, classes, self.pseudocount, self.kinds)
        return self

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        """Return P(class | row), with a column for each of `classes_`."""
        return np.array(self._ask("predict_proba", X))

    def predict_log_proba(self, X: Any) -> Floats:  # noqa: N803
        """Return the logarithm of `predict_proba`."""
        return log_of(self.predict_proba(X))

    def predict(self, X: Any) -> Array:  # noqa: N803
        """Return the most likely class of each row."""
        labels = self._ask("predict", X)
        return np.asarray(self.classes_[self.model_.node(self.model_.target).domain.encode(labels)])

    def _ask(self, question: str, given: Any) -> Any:
        check_is_fitted(self)
        rows = self._rows(given)
        validate_data(self, rows, reset=False, skip_check_array=True)
        names = getattr(self, "feature_names_in_", None)
        if names is not None and isinstance(rows, np.ndarray):
            rows = pd.DataFrame(rows, columns=names)
        elif names is None and isinstance(rows, pd.DataFrame) and isinstance(rows.columns[0], str):
            rows = rows.set_axis(range(rows.shape[1]), axis=1)
        return getattr(self.model_, question)(rows, unknown=self.unknown)

    @staticmethod
    def _rows(given: Any) -> Any:
        if isinstance(given, pd.DataFrame):
            return given
        if isinstance(given, list) and given and np.asarray(given[0]).dtype.kind == "U":
            given = np.array(given, dtype=object)  # Or the numbers beside text would become text.
        return check_array(given, accept_sparse="csr", dtype=None, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags
