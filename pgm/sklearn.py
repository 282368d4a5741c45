"""Naive Bayes as a scikit-learn classifier. This module needs the `scikit-learn` extra."""

from typing import Any, Self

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
from pgm.data.forms import Features, Kinds, Unknown
from pgm.data.frames import unused
from pgm.errors import EvidenceError
from pgm.kernels.semiring import first_greatest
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

    Examples
    --------
    >>> NaiveBayesClassifier().fit([[0.5], [1.5], [8.5], [9.5]], list("aabb")).predict([[7.0]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self, pseudocount: float = 1, kinds: Kinds | None = None, unknown: Unknown = "raise"
    ) -> None:
        self.pseudocount = pseudocount
        self.kinds = kinds
        self.unknown = unknown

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
        NaiveBayesClassifier
            Itself.
        """
        rows = self._rows(X)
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
        self.model_ = NaiveBayes.from_data(
            rows, classes, self.pseudocount, self.kinds, weights=weights
        )
        return self

    def predict_proba(self, X: Features) -> Floats:  # noqa: N803
        """Return P(class | row) for each row of `X`, with a column for each of `classes_`."""
        return self._posteriors(X, logs=False)

    def predict_log_proba(self, X: Features) -> Floats:  # noqa: N803
        """Return the logarithm of `predict_proba`, which does not underflow."""
        return self._posteriors(X, logs=True)

    def predict(self, X: Features) -> Array:  # noqa: N803
        """Return the most likely class of each row of `X`."""
        best = first_greatest(np.ascontiguousarray(self.predict_proba(X)))
        return np.asarray(self.classes_[best])

    def _posteriors(self, given: Features, logs: bool) -> Floats:
        check_is_fitted(self)
        rows = self._rows(given)
        validate_data(self, rows, reset=False, skip_check_array=True)
        names = getattr(self, "feature_names_in_", None)
        if names is not None and isinstance(rows, np.ndarray):
            rows = pd.DataFrame(rows, columns=names)
        elif names is None and isinstance(rows, pd.DataFrame) and isinstance(rows.columns[0], str):
            rows = rows.set_axis(range(rows.shape[1]), axis=1)
        data = self.model_._read(rows, self.unknown, without=[0])
        return self.model_._class_posteriors(data, logs)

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
