"""EM and `impute` by a plan for the missing cells, against the plan that all the rows share."""

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.inference.batch import Batch
from pgm.inference.by_row import ByRow
from pgm.inference.holes import Holes
from pgm.kernels.elimination import tuning
from tests.benchmarks.networks import generated
from tests.learning.witness import with_holes
from tests.networks.routes import spy


def by_holes(monkeypatch):
    """Send every table to the plans for holes, in several chunks, and note those that run."""
    monkeypatch.setattr(Batch, "_shared_task", lambda *_: None)
    monkeypatch.setattr(tuning, "HOLE_CHUNK_NUMBERS", 10_000)
    return spy(monkeypatch, Holes, "_run")


def mixed_case(seed):
    net = generated(9, 3, 3, 5, zeros=0.2 * (seed % 2), seed=seed)
    means = np.arange(len(net.states("V3"))) * 50.0
    net = pgm.BayesNet([*net.nodes, pgm.CPT("One", {"only": 1}), pgm.Gaussian("G", means, 1, "V3")])
    rows = with_holes(net.sample(40, seed=seed), 0.15 * (1 + seed)).drop(columns=["V1", "V8"])
    rows["V5"] = rows["V5"].astype(object)
    rows.at[3, "V5"] = set(net.states("V5"))
    return net, rows


def numbers(net):
    return np.concatenate([t.values for n in net.nodes for t in n.tables.values()], axis=None)


@pytest.mark.parametrize("seed", range(4))
def test_em_is_the_same(seed, monkeypatch, either_way):
    net, rows = mixed_case(seed)
    weights = np.arange(len(rows)) % 3 + 0.5
    expected = pgm.fit(net, rows, max_iter=2, tol=0, weights=weights)
    ran = by_holes(monkeypatch)
    looped = spy(monkeypatch, ByRow, "expectations")
    found = pgm.fit(net, rows, max_iter=2, tol=0, weights=weights)
    assert ran
    assert not looped
    np.testing.assert_allclose(numbers(found), numbers(expected), rtol=1e-9, atol=1e-12)
    history = expected.training.log_likelihoods
    np.testing.assert_allclose(found.training.log_likelihoods, history, rtol=1e-11)


@pytest.mark.parametrize("seed", range(4))
def test_impute_is_the_same(seed, monkeypatch, either_way):
    net, rows = mixed_case(seed)
    expected = net.impute(rows)
    ran = by_holes(monkeypatch)
    pd.testing.assert_frame_equal(net.impute(rows), expected, rtol=1e-9)
    assert ran


def test_readings_far_out_lose_nothing(monkeypatch, either_way):
    same = {"a": {"a": 1, "b": 0}, "b": {"a": 0, "b": 1}}
    net = pgm.BayesNet(
        [
            pgm.CPT("A", {"a": 0.5, "b": 0.5}),
            pgm.CPT("B", same, "A"),
            pgm.Gaussian("X", {"a": 0, "b": 100}, 1, "A"),
            pgm.Gaussian("Y", {"a": 0, "b": 100}, 1, "B"),
        ]
    )
    rows = pd.DataFrame({"A": None, "B": None, "X": [0.0, 0.0], "Y": [99.0, 101.0]})
    expected = net.log_likelihood(rows).sum()
    ran = by_holes(monkeypatch)
    assert net.impute(rows)["A"].tolist() == ["a", "b"]
    first = pgm.fit(net, rows, max_iter=1, tol=0, fixed=["X", "Y"]).training.log_likelihoods[0]
    assert first == pytest.approx(expected, rel=1e-12)
    assert ran


def test_an_impossible_row_is_named(monkeypatch):
    rows = pd.DataFrame(
        {"Cloudy": None, "Rain": False, "Sprinkler": False, "WetGrass": [False] * 9}
    )
    rows.loc[7, "WetGrass"] = True
    ran = by_holes(monkeypatch)
    net = pgm.gallery.sprinkler()
    for call in (net.impute, lambda rows: pgm.fit(net, rows)):
        with pytest.raises(pgm.ImpossibleEvidenceError, match="row 7"):
            call(rows)
    assert ran


def test_rows_with_much_to_eliminate_get_their_own_plans(monkeypatch):
    net, rows = mixed_case(2)
    expected = pgm.fit(net, rows, max_iter=1, tol=0), net.impute(rows)
    by_holes(monkeypatch)
    monkeypatch.setattr(tuning, "HOLE_ROW_CELLS", 0)
    looped = spy(monkeypatch, ByRow, "expectations")
    found = pgm.fit(net, rows, max_iter=1, tol=0)
    np.testing.assert_allclose(numbers(found), numbers(expected[0]), rtol=1e-9, atol=1e-12)
    pd.testing.assert_frame_equal(net.impute(rows), expected[1], rtol=1e-9)
    assert looped


def test_a_model_too_wide_to_share_a_plan_needs_no_plan_for_a_row(monkeypatch):
    net = generated(150, 3, 3, 100)
    rows = with_holes(net.sample(20, seed=0), 0.1)
    expected = net.log_likelihood(rows).sum()
    loops = [
        spy(monkeypatch, ByRow, name) for name in ("expectations", "best_states", "posteriors")
    ]
    fitted = pgm.fit(net, rows, max_iter=1, tol=0)
    filled = net.impute(rows)
    assert loops == [[], [], []]
    assert fitted.training.log_likelihoods[0] == pytest.approx(expected, rel=1e-11)
    assert filled.loc[0].to_dict() == {**rows.loc[0], **net.most_likely(given=rows.loc[0]).states}


@pytest.mark.parametrize("tries", [0, 12])
@pytest.mark.parametrize("seed", range(4))
def test_posteriors_are_the_same(seed, tries, monkeypatch, either_way):
    net, rows = mixed_case(seed)
    markov = pgm.MarkovNetwork([net.factor(name) for name in net.variables if name != "G"])
    questions = [(net, "V4"), (net, ["V8", "One", "V0"]), (markov, "V1")]
    expected = [model.predict_proba(rows, asked) for model, asked in questions]
    ran = by_holes(monkeypatch)
    monkeypatch.setattr(tuning, "WITNESS_TRIES", tries)
    looped = spy(monkeypatch, ByRow, "posteriors")
    for (model, asked), answer in zip(questions, expected, strict=True):
        pd.testing.assert_frame_equal(model.predict_proba(rows, asked), answer, rtol=1e-9, atol=0)
    assert ran
    assert not looped


@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_impossible_even_far_from_the_question(seed, monkeypatch, either_way):
    net, rng = generated(12, 3, 2, 4, zeros=0.6, seed=seed), np.random.default_rng(seed)
    rows = with_holes(net.sample(30, seed=seed).apply(rng.permutation), 0.6).drop(columns="V0")
    is_possible = net.log_likelihood(rows) > -np.inf
    assert 0 < is_possible.sum() < len(rows)
    expected = net.predict_proba(rows[is_possible], "V0")
    by_holes(monkeypatch)
    pd.testing.assert_frame_equal(net.predict_proba(rows[is_possible], "V0"), expected, rtol=1e-9)
    for row in rows.index[~is_possible]:
        with pytest.raises(pgm.ImpossibleEvidenceError, match=f"row {row}"):
            net.predict_proba(rows.loc[[is_possible.idxmax(), row]], "V0")
