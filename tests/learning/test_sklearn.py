import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgm import NaiveBayes
from pgm.sklearn import NaiveBayesClassifier


@parametrize_with_checks([NaiveBayesClassifier()])
def test_it_keeps_the_conventions(estimator, check):
    check(estimator)


def test_weighted_words_in_a_pipeline():
    texts = ["win a prize now", "lunch at noon", "claim the prize", "see you at lunch", "win win"]
    labels = ["spam", "ham", "spam", "ham", "spam"]
    ours, theirs = (
        make_pipeline(TfidfVectorizer(), classifier).fit(texts, labels)
        for classifier in (NaiveBayesClassifier(), MultinomialNB())
    )
    np.testing.assert_allclose(ours.predict_proba(texts), theirs.predict_proba(texts), rtol=1e-12)
    assert ours.predict(["a prize", "lunch"]).tolist() == ["spam", "ham"]


def test_a_log_probability_does_not_underflow(either_way):
    classifier = NaiveBayesClassifier().fit([[-1.0], [1.0], [43.0], [45.0]], [0, 0, 1, 1])
    np.testing.assert_allclose(classifier.predict_log_proba([[0.0]]), [[0, -968]], rtol=1e-12)
    assert classifier.predict_proba([[0.0], [6.0]])[:, 1] == pytest.approx([0, np.exp(-704)], abs=0)


def test_a_mixed_table_with_holes_in_a_search():
    rng = np.random.default_rng(0)
    ill = pd.Series(rng.random(90) < 0.4, name="ill")
    rows = pd.DataFrame({"heat": rng.normal(37 + 2 * ill), "cough": np.where(ill, "dry", "none")})
    rows = rows.mask(rng.random(rows.shape) < 0.1)
    search = GridSearchCV(NaiveBayesClassifier(), {"pseudocount": [0.5]}, cv=3).fit(rows, ill)
    assert search.best_score_ > 0.9
    expected = NaiveBayes.from_data(rows, ill, 0.5).predict_proba(rows)
    np.testing.assert_allclose(search.predict_proba(rows)[:, 1], expected[True], rtol=1e-12)
    assert search.predict(rows).dtype == bool
