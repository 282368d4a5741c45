"""A row of weight n is n rows, in every call that learns."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import CPT, HMM, BayesNet, Gaussian, MarkovChain, NaiveBayes, fit
from pgm.sklearn import NaiveBayesClassifier
from tests import witness
from tests.learning.test_sequences import REGIMES, coupled
from tests.learning.witness import assert_same_tables, with_holes
from tests.structure.simulate import simulate

FAILS = pd.DataFrame({"Fail": [True, False], "count": [1, 99]})
FRUIT = pd.DataFrame({"Colour": list("rrgg"), "Kind": list("pbpb"), "n": [9, 1, 2, 8]})
JOURNEYS = pd.DataFrame({"id": [7, 7, 7, 3, 3], "X": list("ababa"), "freq": [3, 3, 3, 1, 1]})


def copies(count, seed=0):
    return np.random.default_rng(seed).integers(4, size=count)


def repeated(rows, times):
    return rows.iloc[np.repeat(np.arange(len(rows)), times)].reset_index(drop=True)


def repeated_sequences(rows, times):
    parts = [
        part for (_, part), n in zip(rows.groupby("sequence"), times, strict=True) for _ in range(n)
    ]
    return pd.concat([part.assign(sequence=at) for at, part in enumerate(parts)], ignore_index=True)


def assert_same_fit(found, expected, rtol=1e-8):
    assert_same_tables(found, expected, rtol=rtol, atol=1e-9)
    assert found.training.log_likelihoods == pytest.approx(expected.training.log_likelihoods)
    assert found.training.unseen == expected.training.unseen


def partitions(rows):
    return pytest.importorskip("dask.dataframe").from_pandas(rows, npartitions=3)


@pytest.mark.parametrize(
    "weights", ["count", [1, 99], (0.5, 49.5), np.array([1, 99]), pd.Series([99, 1], [1, 0])]
)
def test_a_frequency_table(weights):
    assert fit("Fail", FAILS, weights=weights).query("Fail")[True] == pytest.approx(0.01)


def test_what_pandas_counts_is_a_frequency_table():
    rows = simulate("A -> B", 200)
    assert_same_fit(
        fit("A -> B", rows.value_counts().to_frame(), weights="count"), fit("A -> B", rows)
    )


@pytest.mark.parametrize("holes", [0, 0.3])
@pytest.mark.parametrize(("count", "numeric"), [(60, True), (700, False)])
def test_a_network(count, numeric, holes, either_way):
    net = witness.random_network(np.random.default_rng(1), 4, 0, leaves=numeric, most_parents=2)
    rows, times = with_holes(net.sample(count, seed=0), holes), copies(count)
    options = {"pseudocount": 0.5, "max_iter": 3, "tol": 0}
    expected = fit(net, repeated(rows, times), **options)
    assert_same_fit(fit(net, rows, weights=times, **options), expected)
    assert_same_fit(fit(net, partitions(rows.assign(w=times)), weights="w", **options), expected)


@pytest.mark.parametrize("holes", [0, 0.2])
def test_vectors(holes):
    rng = np.random.default_rng(0)
    points = np.where(rng.random((50, 2)) < holes, np.nan, rng.normal(size=(50, 2)))
    rows, times = pd.DataFrame({"K": rng.integers(2, size=50), "P": list(points)}), copies(50)
    assert_same_fit(fit("K -> P", rows, weights=times), fit("K -> P", repeated(rows, times)))


def test_a_histogram_gets_the_starts_of_its_cases():
    truth = BayesNet([CPT("K", [0.3, 0.7]), Gaussian("X", [0, 6], 1, "K")])
    bins = truth.sample(2000, seed=0).X.round(1).value_counts().reset_index()
    bins["K"] = pd.Categorical([None] * len(bins), [0, 1])
    expected = fit(truth.dag, repeated(bins, bins["count"]).drop(columns="count"), restarts=2)
    assert_same_fit(fit(truth.dag, bins, weights="count", restarts=2), expected)
    assert_same_fit(fit(truth.dag, partitions(bins), weights="count", restarts=2), expected)


@pytest.mark.parametrize("holes", [0, 0.3])
@pytest.mark.parametrize("model", [REGIMES, coupled(np.random.default_rng(0))], ids=["hmm", "net"])
def test_sequences(model, holes, either_way):
    rows = with_holes(model.sample(4, seed=0, sequences=20), holes, keep=["sequence"])
    times, options = copies(20), {"by": "sequence", "max_iter": 2, "tol": 0}
    expected = fit(model, repeated_sequences(rows, times), **options)
    column = rows.assign(w=times.repeat(4))
    interleaved = column.iloc[np.argsort(np.arange(80) % 4, kind="stable")]
    for data, weights in [
        (rows, times),
        (rows, times.repeat(4)),
        (rows, dict(reversed(list(enumerate(times))))),
        (interleaved, "w"),
        (partitions(column), "w"),
    ]:
        assert_same_fit(fit(model, data, weights=weights, **options), expected)


def test_templates_from_lists_of_sequences():
    texts, times = [list("abb"), [], list("bab"), list("cc"), list("ba")], [2, 1, 3, 0, 1]
    listed = [text for text, n in zip(texts, times, strict=True) for _ in range(n)]
    for order in (1, 2):
        found = MarkovChain.from_data(texts, order, weights=times)
        assert_same_fit(found, MarkovChain.from_data(listed, order))
    assert_same_fit(fit("X[t-1] -> X", texts, weights=times), MarkovChain.from_data(listed))
    options = {"restarts": 2, "max_iter": 5, "tol": 0}
    assert_same_fit(
        HMM.from_data(texts, weights=times, **options), HMM.from_data(listed, **options)
    )


def test_templates_from_a_table():
    chain = MarkovChain.from_data(JOURNEYS, by="id", weights="freq")
    assert chain.initial.tolist() == [0.75, 0.25]
    assert MarkovChain.from_data(partitions(JOURNEYS), by="id", weights="freq") == chain
    assert HMM.from_data(JOURNEYS, by="id", weights="freq", max_iter=0).variables == ("X_", "X")


@pytest.mark.parametrize("labelled", [1, 0.5])
@pytest.mark.parametrize("kind", ["gaussian", "poisson", "categorical", "multinomial", "bernoulli"])
def test_naive_bayes(kind, labelled, either_way):
    rng = np.random.default_rng(0)
    labels = pd.Series(rng.integers(2, size=40))
    counts, times = rng.poisson(1 + labels.to_numpy()[:, None] * [0, 1, 2]), copies(40)
    labels = labels.where(labels.index < 40 * labelled)
    form = sparse.csr_array if kind in ("multinomial", "bernoulli") else np.array
    options = {"kinds": kind, "max_iter": 3, "tol": 0}
    found = NaiveBayes.from_data(form(counts), labels, weights=times, **options)
    many = form(counts.repeat(times, axis=0))
    assert_same_fit(found, NaiveBayes.from_data(many, repeated(labels, times), **options))
    again = fit(found, form(counts), weights=times, max_iter=1, tol=0)
    assert_same_fit(again, fit(found, many, max_iter=1, tol=0))


def test_a_column_of_weights_is_no_feature():
    expected = NaiveBayes.from_data(repeated(FRUIT, FRUIT.n).drop(columns="n"), "Kind")
    assert NaiveBayes.from_data(FRUIT, "Kind", weights="n") == expected
    assert NaiveBayes.from_data(partitions(FRUIT), "Kind", weights="n") == expected
    classifier = NaiveBayesClassifier().fit(FRUIT[["Colour"]], FRUIT.Kind, sample_weight=FRUIT.n)
    assert_same_tables(classifier.model_, expected)


def test_graphs(either_way):
    truth = pgm.DAG("A -> C <- B; C -> D -> E")
    rows = simulate(truth, 3000)
    table = rows.value_counts().reset_index()
    for kind in ("bic", "bdeu"):
        found = pgm.score(truth, table, kind, weights="count")
        assert found == pytest.approx(pgm.score(truth, rows, kind), rel=1e-12)
        assert pgm.learn_structure(table, kind=kind, weights="count") == pgm.learn_structure(
            rows, kind=kind
        )
    for method in ("pc", "tree"):
        found = pgm.learn_structure(table, method, weights="count")
        assert found == pgm.learn_structure(rows, method)
    expected = pgm.check_data("A -> C; B -> D; E", rows)
    pd.testing.assert_frame_equal(
        pgm.check_data("A -> C; B -> D; E", table, weights="count"), expected
    )


def test_a_search_ends_where_rounding_is_larger_than_a_tie():
    table = simulate("A -> B -> C -> D", 500).value_counts().reset_index()
    found = pgm.learn_structure(table.drop(columns="count"), weights=table["count"] * 1e11)
    assert len(found.edges) == 6


@pytest.mark.parametrize(
    "call",
    [
        lambda: fit("Fail", FAILS),
        lambda: fit(BayesNet([CPT("Fail", 0.5)]), FAILS.to_dict("records")),
        lambda: fit("Fail", FAILS.rename(columns={"count": "Freq"})),
        lambda: fit("Fail", FAILS.set_index("Fail")),
        lambda: fit("Fail", partitions(FAILS)),
        lambda: fit("Kind", FRUIT.rename(columns={"n": "size"})),
        lambda: NaiveBayes.from_data(FRUIT, "Kind"),
        lambda: pgm.score("Colour -> Kind", FRUIT),
        lambda: pgm.check_data("Colour; Kind", FRUIT),
        lambda: pgm.learn_structure(FRUIT),
        lambda: MarkovChain.from_data(JOURNEYS, by="id", name="X"),
        lambda: HMM.from_data(JOURNEYS, by="id"),
        lambda: fit("X[t-1] -> X", JOURNEYS, by="id"),
        lambda: fit(MarkovChain.from_data("abba"), JOURNEYS, by="id"),
    ],
)
def test_a_column_of_counts_is_asked_about(call):
    with pytest.raises(pgm.EvidenceError, match="If it is, pass weights='"):
        call()


def test_other_columns_are_not_asked_about():
    assert fit("Fail", pd.concat([FAILS, FAILS])).query("Fail")[True] == 0.5
    assert fit("Fail", FAILS.assign(count=1)).query("Fail")[True] == 0.5
    assert fit("Fail -> count", FAILS).variables == ("Fail", "count")
    assert fit("Kind", FRUIT.rename(columns={"n": "weight"}).assign(id=range(4))).variables
    assert NaiveBayes.from_data(FRUIT, "Kind", kinds={"n": "poisson"}).features == ("Colour", "n")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit("Fail", FAILS, weights="Count"), "Did you mean 'count'"),
        (lambda: fit("Fail -> count", FAILS, weights="count"), "cannot also hold"),
        (lambda: NaiveBayes.from_data(FRUIT, "n", weights="n"), "cannot also hold"),
        (lambda: fit("Fail", FAILS, weights=[1, -1]), "row 1 must be.*not -1"),
        (lambda: fit("Fail", FAILS, weights=[1, None]), "row 1 must be"),
        (lambda: fit("Fail", FAILS, weights=np.ma.array([1, 2], mask=[0, 1])), "row 1 must be"),
        (lambda: fit("Fail", FAILS, weights=[np.inf, 1]), "row 0 must be"),
        (lambda: fit("Fail", FAILS, weights=["a", "b"]), "row 0 must be"),
        (lambda: fit("Fail", FAILS, weights=[1, 2, 3]), "3 numbers"),
        (lambda: fit("Fail", FAILS, weights={1, 2}), "a list with a number"),
        (lambda: fit("Fail", FAILS, weights=np.ones((2, 2))), "a list with a number"),
        (lambda: fit("Fail", FAILS, weights=pd.Series([1, 2], [5, 6])), "entry for the row 0"),
        (lambda: fit("Fail", FAILS, weights=[0, 0]), "no rows"),
        (lambda: fit("Fail", partitions(FAILS), weights=[1, 2]), "name of one of its columns"),
        (lambda: MarkovChain.from_data(["abba", "bab"], weights=[1]), "one for each sequence"),
        (lambda: MarkovChain.from_data("abba", weights=[1, 2, 1, 1]), "same at every step"),
        (lambda: MarkovChain.from_data("abba", weights=[1, 0, 1, 1]), "same at every step"),
        (lambda: pgm.check_data("Colour; Kind", FRUIT, weights=FRUIT.n / 4), "whole numbers"),
        (lambda: pgm.learn_structure(FRUIT[["Kind"]], "pc", weights=FRUIT.n / 4), "whole numbers"),
        (lambda: pgm.score("Kind", FRUIT, weights=FRUIT.n / 20), "add up to 1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pgm.PGMError, match=message):
        call()
