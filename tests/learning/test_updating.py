"""Priors, `update`, `compare` and `interval`, each against its definition."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pgm
from pgm import CPT, BayesNet, Gaussian
from pgm.networks.intervals import Uncertain
from tests.benchmarks.networks import generated
from tests.learning.witness import with_holes
from tests.networks.routes import spy


def assert_same(found, expected, rtol=1e-9):
    assert type(found) is type(expected)
    for node in expected.nodes:
        for key, table in node.tables.items():
            mine = found.node(node.name).tables[key].values
            mine, theirs = (
                v.toarray() if hasattr(v, "toarray") else v for v in (mine, table.values)
            )
            np.testing.assert_allclose(mine, theirs, rtol=rtol, atol=1e-13, err_msg=node.name)


@pytest.fixture(params=["kept", "JSON", "pickled"])
def carried(request, tmp_path):
    def through_json(model):
        pgm.save(model, tmp_path / "model.json")
        return pgm.load(tmp_path / "model.json")

    ways = {"kept": lambda m: m, "pickled": lambda m: pickle.loads(pickle.dumps(m))}
    return ways.get(request.param, through_json)


def every_kind():
    return BayesNet(
        [
            *generated(5, 3, 2, 3).nodes,
            CPT("K", {"a": 0.6, "b": 0.39, "c": 0.01}),
            Gaussian("G", {"a": 0, "b": 5, "c": 9}, 2, "K"),
            Gaussian("W", [[0, 1], [2, 3], [4, 5]], parents="K", cov=[[2, 1], [1, 2]]),
            pgm.Poisson("P", [1, 5, 9], "K"),
            pgm.Multinomial("M", [[0.2, 0.8], [0.5, 0.5], [0.9, 0.1]], "K", trials=4),
            pgm.Bernoulli("B", [[0.2, 0.8], [0.5, 0.5], [0.9, 0.1]], "K"),
        ]
    )


@pytest.mark.parametrize("options", [{}, {"pseudocount": 0.5}, {"fixed": "G"}, {"prior": 3}])
def test_updates_equal_one_fit(options, carried):
    net = every_kind()
    rows = net.sample(600, seed=1)
    model = pgm.fit(net, rows[:20], **options)
    for part in (rows[20:21], rows[21:200], rows[200:]):
        model = pgm.update(carried(model), part)
    whole = pgm.fit(net, rows, **options)
    assert_same(model, whole)
    assert model.training.log_likelihood == pytest.approx(model.log_likelihood(rows[200:]).sum())
    if "prior" not in options:
        assert dict(model.training.unseen) == dict(whole.training.unseen)


def test_updates_keep_the_floors_and_the_unseen_rows_of_a_graph(carried):
    kinds = pd.Categorical(list("aabaab"), list("abc"))
    rows = pd.DataFrame({"K": kinds, "G": [0.5, 10.5, 30.5, 0.75, 20.5, 30.5]})
    whole = pgm.fit("K -> G", rows)
    assert_same(pgm.update(carried(pgm.fit("K -> G", rows[:3])), rows[3:]), whole)
    assert whole.node("G").std["b"] == pytest.approx(0.25 / 12**0.5)


def test_updates_of_templates_equal_one_fit(carried):
    walks = [list("abcab"), list("bca"), list("aacbb"), list("cc")]
    first = pgm.MarkovChain.from_data(walks[:2], order=2, pseudocount=1)
    whole = pgm.MarkovChain.from_data(walks, order=2, pseudocount=1)
    assert_same(pgm.update(carried(first), walks[2:]), whole)
    rows = every_kind().sample(100, seed=0)[["V0", "V1", "G"]]
    first = pgm.NaiveBayes.from_data(rows[:50], "V0")
    assert_same(pgm.update(carried(first), rows[50:]), pgm.NaiveBayes.from_data(rows, "V0"))


def test_a_sparse_chain_stays_sparse(carried):
    walks = [[*range(2100), 0], [5, 7, 5, 6]]
    found = pgm.update(carried(pgm.MarkovChain.from_data(walks[:1])), walks[1:])
    assert hasattr(found.nodes[0].values, "tocsr")
    assert_same(found, pgm.MarkovChain.from_data(walks))


@pytest.mark.parametrize("more", [list("abzzz"), list("azzab")])
def test_an_absorbing_state_stays_so_until_it_is_left(more, carried):
    walks = [list("abzz"), list("baz"), more]
    first = pgm.MarkovChain.from_data(walks[:2], pseudocount=1)
    whole = pgm.MarkovChain.from_data(walks, pseudocount=1)
    assert_same(pgm.update(carried(first), walks[2:]), whole)


def test_weights_count_in_an_update():
    first = pgm.fit("A", {"A": list("xy")})
    assert pgm.update(first, {"A": ["x"], "n": [2]}, weights="n").query("A")["x"] == 0.75


def test_an_update_with_holes_comes_close_to_one_fit(carried):
    net = generated(5, 2, 2, 3)
    rows = with_holes(net.sample(4000, seed=0), 0.2)
    found = pgm.update(carried(pgm.fit(net.dag, rows[:2000])), rows[2000:])
    best = pgm.fit(net.dag, rows).training.log_likelihood
    alone = pgm.fit(net.dag, rows[2000:]).log_likelihood(rows).sum()
    assert best - found.log_likelihood(rows).sum() < (best - alone) / 5


def test_the_counts_of_an_hmm_follow_its_sorted_states():
    truth = pgm.HMM([[0.95, 0.05], [0.3, 0.7]], Gaussian("Y", [0, 8], 1))
    for seed in range(4):
        first = pgm.HMM.from_data(truth.sample(400, seed=0)["Y"], restarts=1, seed=seed)
        later = pgm.update(first, [0.0, 0.1])
        np.testing.assert_allclose(later.transition, first.transition, atol=0.01)
        np.testing.assert_allclose(later.sensor.mean, first.sensor.mean, atol=0.01)


def test_an_update_of_a_state_space_model_holds_what_the_fit_did(carried):
    truth = pgm.StateSpace(0.8, 2, 1, 1, 0, 1)
    first, second = (truth.sample(300, seed=seed)["Y"] for seed in (0, 1))
    fitted = pgm.fit(truth, first, fixed="sensor", tol=1e-2)
    later = pgm.update(carried(fitted), second, tol=1e-2)
    assert later.node("Y").coefficients == {"X": 2}
    before, after = (each.log_likelihood([first, second]).sum() for each in (fitted, later))
    assert after > before


def test_a_regression_takes_a_prior_as_earlier_cases():
    net = BayesNet([Gaussian("X", 0, 1), Gaussian("Y", 1, 0.5, coefficients={"X": 2})])
    rows = pd.DataFrame({"X": [0.5, 2.5], "Y": [9.0, 4.0]})
    imagined = pd.DataFrame({"X": [0.5, 0.5, 2.5, 2.5], "Y": [1.5, 2.5, 5.5, 6.5]})
    both = pd.concat([rows, imagined])
    assert_same(pgm.fit(net, rows, prior=4, fixed="X"), pgm.fit(net, both, fixed="X"))


def test_counts_follow_a_replaced_parent_and_leave_a_replaced_node():
    rows = pd.DataFrame({"A": list("xxxy"), "B": list("uuvv")})
    edited = pgm.fit("A -> B", rows).replace(CPT("A", {"y": 0.5, "x": 0.5}))
    for call in (lambda: pgm.update(edited, rows), lambda: edited.interval("B")):
        with pytest.raises(pgm.ModelError, match=r"'A'.*fixed="):
            call()
    more = {"A": ["x"], "B": ["v"]}
    assert pgm.update(edited, more, fixed="A").cpt("B").loc["x", "u"] == 0.5
    assert pgm.update(edited, more, prior=3).query("A")["x"] == 2.5 / 4
    with pytest.raises(pgm.ModelError, match="not fitted, unlike 'B'"):
        pgm.update(edited, more, prior={"A": 1, "B": 1})


@pytest.mark.parametrize("counts", [[[-1, 2]], [[1]], [[None, 1]], "many"])
def test_broken_counts_in_a_file_are_refused(counts, tmp_path):
    pgm.save(pgm.fit("A", {"A": list("xy")}), path := tmp_path / "a.json")
    document = json.loads(path.read_text())
    document["experience"][0]["counts"] = counts
    path.write_text(json.dumps(document))
    with pytest.raises(pgm.FormatError, match="counts"):
        pgm.load(path)


EXPERT = BayesNet([CPT("A", 0.5), CPT("B", {True: 0.9, False: 0.2}, "A")])


def test_a_prior_counts_as_earlier_cases():
    rows = {"A": [True] * 5, "B": [True, False, False, False, False]}
    found = pgm.fit(EXPERT, rows, prior=10)
    assert found.query("A")[True] == pytest.approx(10 / 15)
    assert found.cpt("B")[True].tolist() == [pytest.approx(10 / 15), 0.2]
    assert dict(found.training.unseen) == {"B": (False,)}
    assert pgm.fit(EXPERT, rows, prior={"B": 10}).query("A")[True] == 1


def test_a_prior_of_numbers_counts_as_earlier_cases():
    net = BayesNet([Gaussian("G", 10, 2), pgm.Poisson("P", 4)])
    found = pgm.fit(net, {"G": [100.0], "P": [1]}, prior=2)
    assert found.node("G").mean == pytest.approx(np.mean([8, 12, 100]))
    assert found.node("G").std == pytest.approx(np.std([8, 12, 100]))
    assert found.node("P").rate == pytest.approx(3)


def test_em_with_a_prior_finds_the_posterior_mode():
    rows = with_holes(EXPERT.sample(60, seed=3), 0.4)
    found = pgm.fit(EXPERT, rows, prior=5, tol=1e-13)

    def objective(a, b, c):
        net = BayesNet([CPT("A", a), CPT("B", {True: b, False: c}, "A")])
        prior = sum((EXPERT.cpt(v) * np.log(net.cpt(v))).to_numpy().sum() for v in "AB")
        return net.log_likelihood(rows).sum() + 5 * prior

    mode = np.array([found.query("A")[True], *found.cpt("B")[True]])
    for step in 1e-3 * np.vstack([np.eye(3), -np.eye(3)]):
        assert objective(*mode + step) < objective(*mode)


@pytest.mark.parametrize(
    ("model", "prior", "message"),
    [(EXPERT.dag, 5, "no tables"), (EXPERT, -1, "from 0"), (EXPERT, {"b": 1}, "mean 'B'")],
)
def test_a_wrong_prior_is_refused(model, prior, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.fit(model, EXPERT.sample(5, seed=0), prior=prior)


def test_parameters_are_counted():
    assert EXPERT.n_parameters == 3
    assert BayesNet(every_kind().nodes[5:]).n_parameters == 2 + 3 * (2 + 5 + 1 + 1 + 2)
    assert pgm.HMM(np.eye(3), Gaussian("Y", [0, 1, 2], 1)).n_parameters == 2 + 6 + 6
    line = BayesNet([Gaussian("X", 0, 1), Gaussian("Y", 0, 1, coefficients={"X": 2})])
    assert line.n_parameters == 5


def test_bic_is_minus_twice_the_score():
    net = generated(5, 3, 2, 3)
    rows = net.sample(3000, seed=0)
    graphs = {"none": pgm.DAG.from_parents(dict.fromkeys(net.variables, ())), "true": net.dag}
    table = pgm.compare({**graphs, "given": net}, rows).drop("given")
    assert table.index.tolist() == ["true", "none"]
    assert table["bic"].tolist() == pytest.approx(
        [-2 * pgm.score(graphs[k], rows) for k in table.index]
    )
    assert (table["aic"] == 2 * table["parameters"] - 2 * table["log_likelihood"]).all()


def test_models_over_time_are_compared_by_steps():
    hmm = pgm.HMM([[0.9, 0.1], [0.1, 0.9]], CPT("Y", [[0.9, 0.1], [0.2, 0.8]], "X"))
    steps = hmm.sample(300, seed=0)
    chain = pgm.MarkovChain.from_data(steps["Y"].tolist())
    expected = -2 * hmm.log_likelihood(steps) + 5 * np.log(300)
    assert pgm.compare({2: hmm}, steps).loc[2, "bic"] == pytest.approx(expected)
    table = pgm.compare({"hmm": hmm, "chain": chain}, steps["Y"].tolist())
    assert table.loc["hmm", "bic"] == pytest.approx(expected)
    assert table.loc["chain", "log_likelihood"] == pytest.approx(chain.training.log_likelihood)


def test_likelihoods_of_different_things_are_not_compared():
    with pytest.raises(pgm.ModelError, match="accounts for 'B'"):
        pgm.compare({"both": EXPERT, "one": "A"}, EXPERT.sample(9, seed=0))
    models = {"G": BayesNet([Gaussian("N", 1, 1)]), "P": BayesNet([pgm.Poisson("N", 1)])}
    with pytest.raises(pgm.ModelError, match="density"):
        pgm.compare(models, {"N": [0, 1, 2]})


@pytest.mark.parametrize(
    ("options", "added"), [({}, (0.5, 0.5)), ({"pseudocount": 2}, (2, 2)), ({"prior": 10}, (1, 9))]
)
def test_the_interval_of_one_table_is_the_beta_posterior(options, added, carried):
    coin = pgm.fit(BayesNet([CPT("H", 0.1)]), {"H": [True] * 3 + [False] * 9}, **options)
    found = carried(coin).interval("H", level=0.8, samples=40_000).loc[True]
    expected = stats.beta(3 + added[0], 9 + added[1]).ppf([0.1, 0.9])
    np.testing.assert_allclose(found[["low", "high"]], expected, atol=0.004)
    assert found["probability"] == coin.query("H")[True]


def test_an_event_never_seen_is_not_ruled_out():
    found = pgm.fit(BayesNet([CPT("H", 0.5)]), {"H": [False] * 5}).interval("H").loc[True]
    assert found["low"] == 0
    assert found["high"] == pytest.approx(stats.beta(0.5, 5.5).ppf(0.975), abs=0.04)


@pytest.mark.parametrize(("holes", "most"), [(0, 0.9), (0.25, 0.97)])
def test_intervals_cover_the_truth_at_their_level(holes, most):
    net = pgm.gallery.sprinkler().replace(CPT("WetGrass", {True: 0.9, False: 0.3}, "Rain"))
    given = {"WetGrass": True}
    truth = net.query("Cloudy", given)[True]
    everything = with_holes(net.sample(120 * 200, seed=0), holes)
    covered = []
    for rows in np.split(np.arange(len(everything)), 120):
        fitted = pgm.fit(net, everything.iloc[rows], tol=1e-2)
        found = fitted.interval("Cloudy", given, level=0.8, samples=400).loc[True]
        covered.append(found["low"] <= truth <= found["high"])
    assert 0.72 <= np.mean(covered) <= most


def test_draws_side_by_side_agree_with_a_query_for_each(monkeypatch):
    net = generated(6, 3, 2, 3)
    fitted = pgm.fit(net, net.sample(300, seed=0), fixed="V0")
    asked = ["V3", "V1"], {"V5": "s0", "V4": pgm.Likelihood({"s0": 1, "s1": 3})}
    looped = spy(monkeypatch, Uncertain, "_drawn_models")
    quick = fitted.interval(*asked, level=0.5, do={"V2": "s1"})
    assert not looped
    monkeypatch.setattr(Uncertain, "_side_by_side", lambda *_: None)
    slow = fitted.interval(*asked, level=0.5, do={"V2": "s1"}, samples=500)
    width = (quick["high"] - quick["low"]).to_numpy()[:, None]
    assert (abs(slow - quick) <= 0.2 * width).all(axis=None)


@pytest.mark.parametrize(
    ("name", "value"), [("G", 3.0), ("W", [1.0, 2.0]), ("P", 3), ("M", [2, 2]), ("B", [1, 1])]
)
def test_the_doubt_in_a_numeric_node_is_that_of_refitting(name, value):
    net = BayesNet([CPT("K", {"a": 0.5, "b": 0.5, "c": 0}), every_kind().node(name)])
    fits = [pgm.fit(net, net.sample(300, seed=seed), fixed="K") for seed in range(60)]
    spread = np.std([each.query("K", {name: value})["a"] for each in fits])
    found = fits[0].interval("K", {name: value}, level=0.68, samples=150).loc["a"]
    assert (found["high"] - found["low"]) / 2 == pytest.approx(spread, rel=0.35)


def test_the_steps_of_an_unrolled_chain_share_their_doubt():
    chain = pgm.MarkovChain.from_data([list("aaaaabaaaab")], pseudocount=1)
    net = chain.unroll(3)
    found = net.interval(["X[1]", "X[2]"], {"X[0]": "a"}, samples=20_000).loc["a", "a"]
    expected = stats.beta(8, 3).ppf([0.025, 0.975]) ** 2
    np.testing.assert_allclose(found[["low", "high"]], expected, atol=0.01)


def test_intervals_that_counts_cannot_give_are_refused():
    with pytest.raises(pgm.ModelError, match="only fitting"):
        EXPERT.interval("A")
    latent = pgm.fit(EXPERT, EXPERT.sample(50, seed=0)[["B"]])
    with pytest.raises(pgm.ModelError, match="No case shows A"):
        latent.interval("B")
    with pytest.raises(pgm.ModelError, match="between 0 and 1"):
        latent.interval("B", level=95)
