import gzip
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import naive_bayes as reference
from sklearn.feature_extraction.text import CountVectorizer

import pgm
from pgm import CPT, BayesNet, NaiveBayes
from pgm.kernels.learning.count_rows import CountRows
from tests import witness
from tests.learning.witness import assert_never_falls, with_holes

FRUIT = pd.DataFrame(
    {
        "Colour": ["red", "red", "blue", "blue", "red", "green"],
        "Shape": ["round", "round", "round", "long", "long", "long"],
        "Kind": ["plum"] * 4 + ["bean"] * 2,
    }
)
RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=90)
COUNTS = RNG.poisson(RNG.random((3, 12))[LABELS])
WORDS = [f"word {letter}" for letter in "abcdefghijkl"]


def plum(model, unknown="raise", **row):
    return model.predict_proba([row], unknown=unknown)["plum"].item()


def test_values_that_were_not_seen(either_way):
    model = NaiveBayes.from_data(FRUIT, "Kind")
    assert model.prior.to_dict() == pytest.approx({"bean": 1 / 3, "plum": 2 / 3})
    assert plum(model, Colour="green", Shape="round") == pytest.approx(0.6557377049)
    assert plum(model, Shape="round", Colour="green", Kind="bean") == pytest.approx(0.6557377049)
    assert plum(model, Colour=None, Shape="round") == pytest.approx(0.8421052632)
    assert plum(model, "ignore", Colour="pink", Shape="round") == pytest.approx(0.8421052632)
    with pytest.raises(pgm.EvidenceError, match="Colour has no state 'pink'"):
        plum(model, Colour="pink", Shape="round")
    with pytest.raises(pgm.ImpossibleEvidenceError, match="row 0"):
        plum(NaiveBayes.from_data(FRUIT, "Kind", pseudocount=0), Colour="green", Shape="round")


def test_very_unlikely_evidence_does_not_underflow(either_way):
    chances = [(0.001, 0.9)] * 120 + [(0.9, 0.001)] * 120 + [(0.6, 0.2)]
    sensors = [
        CPT(f"S{i}", {"a": a, "b": b}, "Source", ["on", "off"]) for i, (a, b) in enumerate(chances)
    ]
    model = NaiveBayes([CPT("Source", {"a": 0.3, "b": 0.7}), *sensors])
    row = [dict.fromkeys(model.features, "on")]
    assert model.predict_proba(row)["a"].item() == pytest.approx(0.5625, rel=1e-9)
    assert model.log_likelihood(row).item() == pytest.approx(-842.7133296400, rel=1e-11)


def test_it_is_a_bayes_net():
    model = NaiveBayes.from_data(FRUIT, "Kind")
    assert model.d_separated("Colour", "Shape", given="Kind")
    assert model.predict(FRUIT, "Shape").name == "Shape"
    assert model.query("Colour", given={"Kind": "bean"})["blue"] == pytest.approx(0.2)
    assert "Colour" in model.draw().source
    assert pickle.loads(pickle.dumps(model)) == model
    assert type(pgm.fit(model, FRUIT)) is NaiveBayes
    with pytest.raises(pgm.ModelError, match="Shape has no parent"):
        model.replace(CPT("Shape", {"long": 0.5, "round": 0.5}))


@pytest.mark.parametrize("classes", [1, 2, 9])
def test_mixed_features_with_holes_match_enumeration(classes, either_way):
    rng = np.random.default_rng(classes)
    model = NaiveBayes(
        [
            CPT("Code", witness.random_rows(rng, (classes, 3), 0.2), "Kind"),
            CPT("Kind", witness.random_rows(rng, [classes])),
            pgm.Gaussian("Size", rng.normal(size=classes), 1.5, "Kind"),
            pgm.Poisson("Calls", 3 * rng.random(classes), "Kind"),
        ]
    )
    rows = with_holes(model.sample(25, seed=0), 0.3)
    cases = rows.drop(columns="Kind").astype(object).iterrows()
    expected = [model.query("Kind", given=case) for _, case in cases]
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=1e-10)
    assert model.predict(rows).equals(BayesNet(model.nodes).predict(rows, "Kind"))


@pytest.mark.parametrize("classes", [2, 5])
def test_predictions_match_those_of_the_plain_network(classes, either_way, monkeypatch):
    monkeypatch.setattr("pgm.inference.naive_bayes.SCORED_CELLS", 1)
    rng = np.random.default_rng(classes)
    model = NaiveBayes(
        [
            CPT("Code", witness.random_rows(rng, (classes, 4), 0.3), "Kind"),
            CPT("Kind", [*witness.random_rows(rng, [classes - 1]), 0])
            if classes > 2
            else CPT("Kind", [0.3, 0.7]),
            pgm.Gaussian("Size", 50 * np.arange(classes), 1, "Kind"),
            pgm.Multinomial("Words", witness.random_rows(rng, (classes, 3), 0.3), "Kind", trials=4),
        ]
    )
    plain, rows = BayesNet(model.nodes), model.sample(1100, seed=0)
    # A size from another row is all but impossible, and a zero in a table must overrule it.
    rows = with_holes(rows.assign(Size=rows.Size.to_numpy()[::-1]), 0.2)
    expected = plain.predict_proba(rows, "Kind")
    pd.testing.assert_frame_equal(model.predict_proba(rows), expected, rtol=1e-9, atol=1e-300)


def test_a_subclass_keeps_its_density_and_a_set_its_states():
    class Cauchy(pgm.Gaussian):
        def log_density(self, values):
            return -np.log1p((values[:, None] - self.mean.to_numpy()) ** 2)

    signs = CPT("Sign", [[0.2, 0.3, 0.5], [0.6, 0.4, 0]], "Kind")
    model = NaiveBayes([CPT("Kind", 0.5), Cauchy("Size", [0, 3], 1, "Kind"), signs])
    found = model.predict_proba([{"Size": 9.0, "Sign": {0, 2}}])[True].item()
    assert found == pytest.approx(0.7 / 82 / (0.7 / 82 + 0.6 / 37))


def test_kinds_follow_the_types_of_the_columns():
    rows = pd.DataFrame(
        {
            "whole": [1.0, 2.0, 3.0, 5.0],
            "holed": [0.5, None, 1.0, 3.0],
            "code": [1, 2, 1, 1],
            "nullable": pd.array([1, None, 2, 2], "Int64"),
            "doubtful": [1, None, 2, 2],
            "y": [0.0, 0.0, 1.0, 1.0],
        }
    )
    with pytest.raises(pgm.EvidenceError, match=r"kinds=\{'doubtful'"):
        NaiveBayes.from_data(rows, "y")
    for kind, node in [("categorical", "CPT"), ("poisson", "Poisson"), ("gaussian", "Gaussian")]:
        model = NaiveBayes.from_data(rows, "y", kinds={"doubtful": kind})
        kinds = [type(model.node(name)).__name__ for name in model.features]
        assert kinds == ["Gaussian", "Gaussian", "CPT", "CPT", node]
    assert model.classes == (0, 1)
    assert NaiveBayes.from_data(rows, "y", kinds="categorical").states("holed") == (0.5, 1, 3)


def test_gaussian_features_match_scikit_learn():
    points = np.random.default_rng(0).normal(LABELS[:, None], [1, 2, 3], (90, 3))
    expected = reference.GaussianNB(var_smoothing=0).fit(points, LABELS).predict_proba(points)
    np.testing.assert_allclose(NaiveBayes.from_data(points, LABELS).predict_proba(points), expected)


def test_a_constant_feature_changes_nothing():
    plain, padded = (NaiveBayes.from_data(rows, "Kind") for rows in (FRUIT, FRUIT.assign(Mass=0.1)))
    np.testing.assert_allclose(
        padded.predict_proba(FRUIT.assign(Mass=7.0)), plain.predict_proba(FRUIT)
    )


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
@pytest.mark.parametrize(
    "form",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        lambda counts: sparse.csc_array(counts, dtype=np.float32),
        np.array,
        lambda counts: pd.DataFrame(counts, columns=WORDS),
        lambda counts: pd.DataFrame(counts, columns=WORDS).astype(pd.SparseDtype(int, 0)),
    ],
)
def test_counts_match_scikit_learn(kind, form, either_way):
    peer = reference.MultinomialNB if kind == "multinomial" else reference.BernoulliNB
    expected = peer(alpha=0.5).fit(COUNTS, LABELS).predict_proba(COUNTS)
    model = NaiveBayes.from_data(form(COUNTS), LABELS, 0.5, kind)
    np.testing.assert_allclose(model.predict_proba(form(COUNTS)), expected, rtol=1e-9)


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_a_word_listed_twice_in_a_row_is_added_up(kind):
    tokens = np.concatenate([np.repeat(np.arange(12), row) for row in COUNTS])
    listed = sparse.csr_array((np.ones(len(tokens)), tokens, np.append(0, COUNTS.sum(1).cumsum())))
    model = NaiveBayes.from_data(listed, LABELS, kinds=kind, columns=WORDS)
    assert listed.nnz == len(tokens)
    rows = pd.DataFrame(COUNTS, columns=WORDS).assign(**{"class": LABELS})
    assert model == NaiveBayes.from_data(rows, "class", kinds=kind)
    assert model.training.log_likelihood == pytest.approx(model.log_likelihood(rows).sum())
    np.testing.assert_allclose(model.predict_proba(rows.iloc[:, ::-1]), model.predict_proba(listed))


def test_rows_without_a_class_still_count():
    labels = pd.Series(LABELS).where(np.arange(90) < 30)
    model = NaiveBayes.from_data(sparse.csr_array(COUNTS), labels, pseudocount=1e-9)
    assert_never_falls(model)
    beliefs = model.predict_proba(COUNTS).to_numpy(copy=True)
    beliefs[:30] = np.eye(3)[LABELS[:30]]
    np.testing.assert_allclose(model.prior, beliefs.mean(axis=0), atol=1e-4)


def test_a_list_of_lists_is_a_matrix_whose_columns_keep_their_types():
    rows = [["red", 1.5, 1], ["red", 2.5, 2], ["green", 7.5, 2], [None, 9.0, 2]]
    model = NaiveBayes.from_data(rows, list("aabb"))
    assert model == NaiveBayes.from_data(pd.DataFrame(rows), list("aabb"))
    assert model.predict(rows).tolist() == list("aabb")
    with pytest.raises(pgm.EvidenceError, match="3 columns"):
        model.predict([["red", 1.5, 1], ["red"]])


def test_classes_are_matched_to_rows_by_label():
    shuffled = NaiveBayes.from_data(FRUIT.drop(columns="Kind"), FRUIT.Kind[::-1])
    assert shuffled == NaiveBayes.from_data(FRUIT, "Kind")
    assert shuffled == NaiveBayes.from_data(FRUIT.drop(columns="Kind"), FRUIT[["Kind"]])


@pytest.mark.parametrize("bare", [pd.DataFrame.to_numpy, lambda rows: rows.to_dict("records")])
def test_rows_that_have_no_index_meet_their_classes_in_order(bare):
    rows = FRUIT.set_axis([0, 1, "Kind"], axis=1)[::-1]
    model = NaiveBayes.from_data(bare(rows[[0, 1]]), rows.Kind)
    assert model == NaiveBayes.from_data(rows, "Kind")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NaiveBayes.from_data(FRUIT, "kind"), "Did you mean 'Kind'"),
        (lambda: NaiveBayes.from_data(FRUIT, "Kind", kinds={"Color": "poisson"}), "mean 'Colour'"),
        (
            lambda: NaiveBayes.from_data(FRUIT, "Kind", kinds={"Kind": "poisson"}),
            "must be categorical",
        ),
        (lambda: NaiveBayes.from_data(FRUIT.assign(Mass=np.nan), "Kind"), "'Mass' has no values"),
        (lambda: NaiveBayes.from_data(FRUIT, ["plum"]), "each of the 6 rows"),
        (lambda: NaiveBayes.from_data("fruit.csv", "Kind"), "read_data"),
        (lambda: NaiveBayes.from_data(FRUIT[:0], "Kind"), "no rows"),
        (lambda: NaiveBayes.from_data(sparse.csr_array(-COUNTS), LABELS), "must be a count"),
        (
            lambda: NaiveBayes.from_data(sparse.csr_array(COUNTS), LABELS, kinds="gaussian"),
            "holds counts",
        ),
        (lambda: NaiveBayes.from_data(COUNTS, LABELS).predict(COUNTS[:, 1:]), "12 columns"),
        (lambda: NaiveBayes.from_data(COUNTS, LABELS, columns=WORDS[1:]), "11 names"),
        (
            lambda: NaiveBayes.from_data(FRUIT, "Kind").predict(
                FRUIT.rename(columns={"Shape": "shape"})
            ),
            "Rename",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pgm.PGMError, match=message):
        call()


def log_loss(beliefs, truth):
    return -np.mean(
        [np.log(row[label]) for (_, row), label in zip(beliefs.iterrows(), truth, strict=True)]
    )


@pytest.mark.parametrize("name", ["house_votes_84", "soybean"])
def test_public_tables_with_holes(corpus, name):
    expected = json.loads((corpus / f"datasets/classify/{name}.expected.json").read_text())
    rows = pd.read_csv(
        corpus / f"datasets/classify/{name}.csv", na_values="?", keep_default_na=False
    )
    rows = rows.astype({column: pd.CategoricalDtype(v) for column, v in expected["values"].items()})
    target, test = rows.columns[-1], rows[4::5]
    model = NaiveBayes.from_data(rows.drop(test.index), target)
    assert (model.predict(test) == test[target]).sum() == expected["test_correct"]
    beliefs = model.predict_proba(test)
    assert log_loss(beliefs, test[target]) == pytest.approx(
        expected["test_mean_log_loss"], rel=1e-9
    )
    assert beliefs.loc[4].to_dict() == pytest.approx(
        expected["posterior_of_row_4"], rel=1e-9, abs=0
    )


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_text_messages(corpus, kind):
    expected = json.loads((corpus / "datasets/classify/sms_spam.expected.json").read_text())[kind]
    lines = gzip.decompress((corpus / "datasets/classify/sms_spam.tsv.gz").read_bytes()).decode()
    rows = pd.DataFrame(
        [line.split("\t", 1) for line in lines.rstrip("\n").split("\n")], columns=["label", "text"]
    )
    test, train = rows[4::5], rows.drop(rows.index[4::5])
    words = CountVectorizer(analyzer=lambda text: re.findall("[a-z0-9]+", text.lower()))
    model = NaiveBayes.from_data(words.fit_transform(train.text), train.label, kinds=kind)
    counts = words.transform(test.text)
    assert (model.predict(counts).to_numpy() == test.label.to_numpy()).sum() == expected[
        "test_correct"
    ]
    loss = log_loss(model.predict_proba(counts), test.label)
    assert loss == pytest.approx(expected["test_mean_log_loss"], rel=1e-9)


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("classes", range(1, 8))
def test_sparse_counts_give_what_dense_ones_do(classes, dtype, either_way):
    rng = np.random.default_rng(classes)
    counts = rng.choice([0, 0, 1, 2.5, 1023, 1024], (9, 5)).astype(dtype)
    counts[0] = 0
    slopes, scores = rng.normal(size=(5, classes)), np.ones((9, classes))
    rows = CountRows(sparse.csr_array(counts))
    rows.add_product(slopes, scores)
    np.testing.assert_allclose(scores, 1 + counts @ slopes, rtol=1e-12)
    np.testing.assert_allclose(rows.log_orderings(), CountRows(counts).log_orderings(), atol=1e-9)
