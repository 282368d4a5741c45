import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import CPT, BayesNet, Gaussian, Multinomial, fit
from pgm.inference.batch import Batch
from pgm.learning import progress
from pgm.nodes.chance import Prior
from pgm.nodes.counts import Bernoulli
from pgm.nodes.training import with_nodes
from tests import witness
from tests.learning.witness import (
    assert_never_falls,
    assert_same_tables,
    assert_tables,
    family_posteriors,
    records,
    updated,
    with_holes,
)

KIND = CPT("Kind", {"a": 0.4, "b": 0.6})
CLASSES = BayesNet([KIND, *[CPT(name, {"a": 0.9, "b": 0.2}, "Kind") for name in "WXYZ"]])


@pytest.mark.parametrize("seed", range(12))
def test_one_update_matches_enumeration(seed, either_way):
    rng = np.random.default_rng(seed)
    net, pseudocount = witness.random_network(rng, 4, 0, leaves=True, most_parents=2), seed % 2
    rows = with_holes(net.sample(50, seed=seed), 0.4, seed)
    cases = records(rows)
    logs, posteriors = zip(*(family_posteriors(net, case) for case in cases), strict=True)
    after = fit(net, rows, pseudocount, max_iter=1, tol=0)
    assert after.training.log_likelihoods == pytest.approx(
        [sum(logs), after.log_likelihood(rows).sum()]
    )
    for node in net.nodes:
        own, values = (
            [each[node.name] for each in posteriors],
            [case.get(node.name) for case in cases],
        )
        assert_tables(after.node(node.name), updated(node, own, values, pseudocount), rtol=1e-7)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("faint", [0.2, 1e-200])
def test_repeated_rows_count_as_often_as_they_occur(wide, faint, monkeypatch):
    signs = [CPT(name, {"a": 0.9, "b": faint}, "Kind") for name in range(50)]
    net = BayesNet([KIND, *signs])
    rows = with_holes(net.sample(12, seed=0), 0.3).drop(columns="Kind")
    rows = rows.iloc[[*range(12), 0, 0, 5]]
    if wide:
        monkeypatch.setattr(Batch, "_shared_task", lambda *_: None)
    few, many = (fit(net, each, max_iter=2, tol=0) for each in (rows, pd.concat([rows] * 40)))
    assert_same_tables(few, many)
    assert many.training.log_likelihoods == pytest.approx(
        40 * np.array(few.training.log_likelihoods)
    )


def test_a_graph_recovers_its_tables_with_three_cells_in_ten_hidden():
    net = witness.random_network(np.random.default_rng(3), 6, zeros=0, leaves=True, most_parents=1)
    rows = with_holes(net.sample(30_000, seed=1), 0.3)
    found = fit(net.dag, rows, kinds={"V7": "poisson"})
    assert found.training.converged
    assert_never_falls(found)
    assert_same_tables(found, net, atol=0.08)
    assert found.training.log_likelihood == pytest.approx(found.log_likelihood(rows).sum())


@pytest.mark.parametrize("start", ["graph", "uniform"])
def test_the_states_of_a_hidden_variable_are_told_apart(start):
    rows = CLASSES.sample(3000, seed=0).assign(Kind=pd.Categorical([None] * 3000, ["a", "b"]))
    uniform = CLASSES.replace(*[CPT(name, {"a": 0.5, "b": 0.5}, "Kind") for name in "WXYZ"])
    model = CLASSES.dag if start == "graph" else uniform
    found = fit(model, rows)
    assert sorted(found.cpt("X")[True]) == pytest.approx([0.2, 0.9], abs=0.04)
    assert found == fit(model, rows)


def test_states_that_are_never_labelled_are_told_apart_too():
    truth = BayesNet([CPT("Kind", [0.3, 0.3, 0.4]), Gaussian("X", [0, 10, 20], 1, "Kind")])
    rows = truth.sample(600, seed=0)
    rows["Kind"] = rows.Kind.where((rows.Kind == 1) & (rows.index < 50))
    means = fit(truth.dag, rows).node("X").mean
    assert [means[1], *sorted(means[[0, 2]])] == pytest.approx([10, 0, 20], abs=0.3)


def test_stopping_at_the_limit_warns_the_caller_unless_that_was_asked_for(recwarn):
    rows = CLASSES.sample(200, seed=0).drop(columns="Kind")
    assert fit(CLASSES, rows, max_iter=300, tol=0).training.iterations == 300
    assert fit(CLASSES, rows, max_iter=0) == CLASSES
    assert not recwarn
    with pytest.warns(pgm.errors.ConvergenceWarning, match="max_iter=2") as caught:
        assert not fit(CLASSES, rows, max_iter=2).training.converged
    assert caught[0].filename == __file__


def test_a_pseudocount_does_not_stop_em_while_the_likelihood_falls():
    rows = CLASSES.sample(100, seed=0).drop(columns="Kind")
    best = fit(CLASSES, rows)
    smoothed = fit(best, rows, pseudocount=3, tol=1e-12)
    assert smoothed.training.log_likelihood < best.training.log_likelihood
    assert_same_tables(smoothed, fit(smoothed, rows, pseudocount=3, max_iter=1, tol=0), atol=1e-6)


def test_an_impossible_row_is_named():
    net = BayesNet([KIND, CPT("X", {"a": 1, "b": 1}, "Kind")])
    with pytest.raises(pgm.ImpossibleEvidenceError, match="row 'odd'"):
        fit(net, pd.DataFrame({"X": [True, False]}, ["fine", "odd"]))


def test_uncertain_cells_are_weighed():
    net = BayesNet([CPT("X", [0.25, 0.25, 0.5])])
    found = fit(net, [{"X": 0}, {"X": {1, 2}}, {"X": 1}], max_iter=1, tol=0)
    np.testing.assert_allclose(found.query("X"), [1 / 3, 4 / 9, 2 / 9])


def test_vectors_with_holes_reach_the_known_maximum(either_way):
    points = np.random.default_rng(0).normal(size=(80, 2)) @ [[1, 0.8], [0, 0.6]] + [5, -3]
    points[50:, 1] = np.nan
    net = BayesNet([Gaussian("P", pd.Series({"x": 0.0, "y": 0.0}), cov=np.eye(2))])
    found = fit(net, pd.DataFrame(points, columns=["x", "y"]), tol=1e-13)
    assert_never_falls(found)
    # With holes in y alone, the maximum is the marginal of x and the regression of y on x.
    slope, intercept = np.polyfit(*points[:50].T, 1)
    mean, variance = points[:, 0].mean(), points[:, 0].var()
    residual = (points[:50, 1] - slope * points[:50, 0]).var()
    cov = [[variance, slope * variance], [slope * variance, residual + slope**2 * variance]]
    assert_tables(
        found.node("P"), {"mean": [[mean, intercept + slope * mean]], "cov": [cov]}, rtol=1e-5
    )


def test_points_on_a_line_get_an_invertible_covariance():
    rows = pd.DataFrame({"P": list(np.arange(6.0)[:, None] * [1, 2, 0])})
    net = fit("P", rows)
    assert np.isfinite(net.log_likelihood(rows)).all()
    assert Gaussian("P", net.node("P").mean, cov=net.node("P").cov) == net.node("P")


@pytest.mark.parametrize("kind", [Multinomial, Bernoulli])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_statistics_of_counts_are_weighted_sums(kind, form, either_way):
    rng = np.random.default_rng(0)
    leaf = BayesNet([KIND, kind("W", rng.dirichlet(np.ones(4), 2), "Kind")]).node("W")
    counts, weights = rng.poisson(1, (20, 4)).astype(float), rng.dirichlet([1, 1], 20)
    counts[3] = np.nan
    values = leaf._read(form(counts))
    parts = [leaf._expect(values, rows, weights[rows]) for rows in (slice(0, 7), np.arange(7, 20))]
    found = leaf._fitted(parts[0] + parts[1], Prior()).probabilities
    counts, weights = np.delete(counts, 3, 0), np.delete(weights, 3, 0)
    totals = weights.T @ (counts > 0 if kind is Bernoulli else counts)
    divisors = weights.sum(axis=0) if kind is Bernoulli else totals.sum(axis=1)
    np.testing.assert_allclose(found, totals / divisors[:, None], rtol=1e-12)


def test_presence_is_scored_entry_by_entry(either_way):
    chances = np.array([[1, 0.5, 0], [0.2, 0.3, 0.9]])
    leaf = BayesNet([KIND, Bernoulli("W", chances, "Kind")]).node("W")
    counts = np.array([[3, 0, 0], [0, 1, 0], [np.nan, 1, 0], [1, np.nan, 2]])
    expected = [[0.5, 0.2 * 0.7 * 0.1], [0, 0.8 * 0.3 * 0.1], [0.5, 0.3 * 0.1], [0, 0.2 * 0.9]]
    for column in (counts, sparse.csr_array(counts)):
        np.testing.assert_allclose(
            np.exp(leaf.log_density(leaf._read(column))), expected, rtol=1e-12
        )


@pytest.mark.parametrize("states", [3, 11])
def test_gaussian_statistics_add_up_for_few_and_many_states(states, either_way):
    rng = np.random.default_rng(states)
    root = CPT("Kind", np.full(states, 1 / states))
    leaf = BayesNet([root, Gaussian("X", rng.normal(size=states), 2, "Kind")]).node("X")
    values, weights = rng.normal(size=1100), rng.dirichlet(np.ones(states), 1100)
    values[::9] = np.nan
    expected = -((values[:, None] - leaf._means) ** 2) / 8 - np.log(8 * np.pi) / 2
    np.testing.assert_allclose(leaf.log_density(values), np.nan_to_num(expected), rtol=1e-12)
    parts = [leaf._expect(values, rows, weights[rows]) for rows in (slice(0, 30), slice(30, None))]
    assert_tables(leaf._fitted(parts[0] + parts[1], Prior()), updated(leaf, weights, values))


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    fit(CLASSES, CLASSES.sample(20, seed=0).drop(columns="Kind"), max_iter=3, tol=0)
    assert ("EM" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize(
    "model",
    [
        CLASSES,
        pgm.NaiveBayes(CLASSES.nodes),
        pgm.MarkovChain([[0.9, 0.1], [0.2, 0.8]]),
        pgm.HMM([[0.9, 0.1], [0.2, 0.8]], pgm.Poisson("N", [1, 5])),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_update_keeps_nothing_that_came_from_the_old_numbers(model):
    rows = with_holes(model.sample(40, seed=0), 0.3)
    model.log_likelihood(rows)
    nodes = fit(model, rows, max_iter=1, tol=0).nodes
    quick, checked = with_nodes(model, nodes), model._restore(nodes, model._setting_values)
    assert vars(quick).keys() <= vars(checked).keys()
    for key in vars(quick).keys() - {"nodes"}:
        mine, theirs = getattr(quick, key), getattr(checked, key)
        assert mine == theirs or pickle.dumps(mine) == pickle.dumps(theirs), key
    np.testing.assert_array_equal(quick.log_likelihood(rows), checked.log_likelihood(rows))
