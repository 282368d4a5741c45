import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import pgm
from pgm import CPT, Gaussian, NaiveBayes
from pgm.sklearn import BayesNetClassifier, NaiveBayesClassifier


@parametrize_with_checks(
    [NaiveBayesClassifier(), BayesNetClassifier(), BayesNetClassifier("search")]
)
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


def linked_features():
    flips = {(True, True): 0.9, (True, False): 0.6, (False, True): 0.5, (False, False): 0.1}
    slopes = {"X": {True: 1, False: -1}}
    return pgm.BayesNet(
        [
            CPT("Class", 0.4),
            CPT("A", {True: 0.4, False: 0.6}, "Class"),
            CPT("B", flips, ["Class", "A"]),
            Gaussian(
                "X",
                {(True, True): 0, (True, False): 1, (False, True): 1, (False, False): 3},
                1,
                ["Class", "B"],
            ),
            Gaussian("Y", 0, 1, "Class", coefficients=slopes),
        ]
    )


@pytest.mark.parametrize("structure", ["tree", "search"])
@pytest.mark.parametrize("holes", [0, 0.1])
def test_features_that_depend_on_one_another_are_learned(structure, holes):
    net = linked_features()
    rows = net.sample(1500, seed=0)
    features = rows.drop(columns="Class")
    features = features.mask(np.random.default_rng(0).random(features.shape) < holes)
    classifier = BayesNetClassifier(structure).fit(features, rows["Class"])
    assert classifier.model_.dag.equivalent(net.dag)
    expected = net.predict_proba(features, "Class")[True]
    assert abs(classifier.predict_proba(features)[:, 1] - expected).mean() < 0.02


def test_the_tree_has_the_greatest_likelihood_of_all_trees():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.integers(3, size=(80, 4)), columns=list("CXYZ"))
    found = BayesNetClassifier(pseudocount=0).fit(rows[list("XYZ")], rows["C"]).model_
    chains = ["X -> Y -> Z", "X -> Z -> Y", "Y -> X -> Z"]
    best = max(pgm.fit(f"C -> {{X, Y, Z}}; {c}", rows).training.log_likelihood for c in chains)
    assert found.training.log_likelihood == pytest.approx(best, rel=1e-12)


def test_a_table_of_polars_keeps_its_names_and_wrong_options_are_refused():
    polars = pytest.importorskip("polars")
    rows = polars.DataFrame({"A": ["x", "y", None, "y"], "C": list("uvuv")})
    classifier = BayesNetClassifier().fit(rows[["A"]], rows["C"])
    assert classifier.model_.variables == ("C", "A")
    assert classifier.predict(rows[["A"]][:2]).tolist() == ["u", "v"]
    for options in ({"structure": "TAN"}, {"kinds": "poisson"}, {"kinds": "multinomial"}):
        with pytest.raises(pgm.ModelError):
            BayesNetClassifier(**options).fit([[1, 2], [3, 4]], [0, 1])


@pytest.mark.parametrize("seed", [0, 3, 6, 15])
def test_rounding_does_not_steer_the_search(seed):
    rng = np.random.RandomState(seed)
    rows = rng.rand(15, 30)
    classes = rng.randint(0, 3, 15)
    counts = rng.randint(0, 5, 15)
    repeated = BayesNetClassifier("search").fit(rows.repeat(counts, 0), classes.repeat(counts))
    weighted = BayesNetClassifier("search").fit(rows[::-1], classes[::-1], counts[::-1])
    assert repeated.model_.dag == weighted.model_.dag
