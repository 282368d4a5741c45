"""Writing Gaussian nodes; vectors, factors and counterfactuals; and what size does."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom, norm

import pgm
from pgm import CPT, BayesNet, Gaussian
from pgm.inference.gaussian import pieces
from pgm.kernels.jit import compilation
from tests.continuous.witness import Dense, build, random_nodes

SOIL = CPT("Soil", {"sand": 0.4, "clay": 0.6})
RAIN = Gaussian("Rain", 600, 100)
PLACE = Gaussian("Place", pd.Series({"x": 1, "y": 2}), cov=[[2, 1], [1, 3]])


def child(name, std, **coefficients):
    return Gaussian(name, 0, std, coefficients=coefficients)


@pytest.mark.parametrize(
    "slope",
    [
        {"clay": 2, "sand": 1},
        [1, 2],
        np.array([1, 2]),
        pd.Series({"clay": 2, "sand": 1}),
    ],
)
def test_a_coefficient_takes_every_form_of_a_mean(slope):
    node = Gaussian("Yield", 0, 1, "Soil", coefficients={"Rain": slope})
    net = BayesNet([node, RAIN, SOIL])
    assert net.parents("Yield") == ("Soil", "Rain")
    assert net.node("Yield").coefficients["Rain"].to_dict() == {"sand": 1, "clay": 2}
    assert net.node("Yield") == node != Gaussian("Yield", 0, 1, "Soil", coefficients={"Rain": 1})
    assert net.replace(Gaussian("Rain", 1, 0)).query("Yield").mean == pytest.approx(1.6)
    assert "coefficient of Rain" in repr(node)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (lambda: [RAIN, CPT("Wet", {0: 0.1, 900: 0.9}, "Rain")], "discretize"),
        (lambda: [RAIN, Gaussian("Y", 0, 1, "Rain")], "coefficients={'Rain': 1.0}"),
        (lambda: [SOIL, child("Y", 1, Soil=1)], "Name it in parents="),
        (lambda: [pgm.Poisson("N", 1), child("Y", 1, N=1)], "a Poisson node"),
        (lambda: [child("Y", 1, Rain=math.nan)], "finite"),
        (lambda: [child("Y", 1, Rain="much")], "must hold numbers"),
        (lambda: [Gaussian("Y", 0, 1, coefficients=[1])], "name its numeric parents"),
        (lambda: [RAIN, child("Y", 1, Rain=[1, 2])], "no parents"),
        (lambda: [PLACE, child("Y", 1, Place=1)], "give 2 numbers"),
        (lambda: [PLACE, child("Y", 1, Place=pd.Series({"x": 1, "z": 2}))], "entries of Place"),
        (
            lambda: [PLACE, Gaussian("Y", [0], cov=[[1]], coefficients={"Place": [[1], [2]]})],
            "1 row",
        ),
        (lambda: [child("X", 1, Y=1), child("Y", 1, X=1)], "cycle"),
        (lambda: [Gaussian("X", [0, 0], cov=[[math.inf, 1], [1, 1]])], "positive"),
    ],
)
def test_a_model_that_makes_no_sense_is_refused(nodes, message):
    with pytest.raises(pgm.ModelError, match=message):
        BayesNet(nodes())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.query(["Soil", "Rain"]), "apart from the Gaussian"),
        (lambda net: net.query(["Rain", "Rain"]), "twice"),
        (lambda net: net.predict_proba([{"Soil": "sand"}], "Rain"), "query and predict"),
        (lambda net: net.most_likely("Rain"), "query and predict"),
        (lambda net: net.query("Rain", do={"Place": [1, None]}), "every entry"),
        (lambda net: net.query("Soil", {"Rain": 1}, do={"Rain": 2}), "another value"),
        (lambda net: net.query("Place").cdf(0), r"result\['x'\]"),
        (lambda net: net.query("Place").pdf({"x": 0}), "no value for 'y'"),
        (lambda net: net.query("Rain").quantile(95), "from 0 to 1"),
        (lambda net: net.query("Rain").cdf("wet"), "must be a number"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(ask, message):
    with pytest.raises(pgm.EvidenceError, match=message):
        ask(BayesNet([SOIL, RAIN, PLACE]))


def test_vectors_are_matched_by_label_and_may_be_partly_seen(either_way):
    slopes = pd.DataFrame({"y": [1, 0], "x": [2, 1]}, index=["v", "u"])
    noise = np.array([[1, 0.5], [0.5, 2]])
    fix = Gaussian("Fix", pd.Series({"u": 0, "v": 0}), cov=noise, coefficients={"Place": slopes})
    net = BayesNet([PLACE, fix, child("Sum", 1, Place=pd.Series({"y": 1, "x": 3}))])
    spread = np.array([[1, 0], [0, 1], [1, 0], [2, 1], [3, 1]])
    cov = spread @ [[2, 1], [1, 3]] @ spread.T + np.diag([0, 0, 0, 0, 1.0])
    cov[2:4, 2:4] += noise
    mean = spread @ [1, 2] + cov[3] / cov[3, 3] * (5 - 4)
    cov -= np.outer(cov[3], cov[3]) / cov[3, 3]
    turned = Gaussian("Place", pd.Series({"y": 2, "x": 1}), cov=[[3, 1], [1, 2]])
    given = {"Fix": {"u": None, "v": 5}}
    labels = ["Place[x]", "Place[y]", "Fix[u]", "Fix[v]", "Sum"]
    for each in (net, net.replace(turned)):
        found = each.query(["Place", "Fix", "Sum"], given)
        assert_allclose(found.mean[labels], mean)
        assert_allclose(found.cov.loc[labels, labels], cov, atol=1e-12)
        assert_allclose(
            each.marginals(given).numeric.loc[labels, "std"] ** 2, cov.diagonal(), atol=1e-12
        )
    assert net.query("Place", given)["y"].quantile(0.5) == pytest.approx(mean[1])
    assert_allclose(net.query("Place", given).quantile([0.5]), [mean[:2]])
    rows = pd.DataFrame({"u": [None, 1], "v": [5, None]})
    assert_allclose(net.predict(rows, "Place").loc[0], mean[:2])
    assert_allclose(net.impute(rows).loc[0], mean[2:4])
    assert_allclose(np.mean(list(net.sample(9000, given, seed=0)["Fix"]), 0), mean[2:4], atol=0.05)


def test_a_leaf_can_be_asked_about_and_set():
    place = Gaussian(
        "Place", {"sand": [0, 0], "clay": [1, 1]}, cov=[[1, 1 / 2], [1 / 2, 1]], parents="Soil"
    )
    net = BayesNet([SOIL, place, pgm.Poisson("Worms", [1, 3], "Soil")])
    given = {"Place": [1, None], "Worms": 2}
    clay = net.query("Soil", given)["clay"]
    assert net.query("Place", given).mean.tolist() == pytest.approx([1, 0.5 + clay / 2])
    assert net.marginals(given).numeric["mean"].tolist() == pytest.approx([1, 0.5 + clay / 2])
    assert net.query("Soil", do={"Place": [9, 9]})["clay"] == pytest.approx(0.6)


def test_observed_leaves_need_no_gaussian_elimination(monkeypatch):
    monkeypatch.delattr(pieces.Piece, "buckets")
    net = BayesNet([SOIL, Gaussian("Yield", [2, 3], 1, "Soil")])
    rows = net.sample(5, {"Yield": 2.5}, seed=0)
    assert net.marginals({"Yield": 2.5})["Soil"]["clay"] == pytest.approx(0.6)
    assert_allclose(net.predict_proba(rows, "Soil")["clay"], 0.6)
    assert net.impute([{"Soil": "clay", "Yield": None}])["Yield"].item() == 3


def test_no_rows():
    plant = pgm.gallery.incinerator()
    rows = plant.sample(0, {"Light": 1})
    assert rows.shape == plant.impute(rows).shape == (0, 9)
    assert plant.log_likelihood(rows).empty
    assert plant.predict(rows, "Dust").empty


def test_factors_multiply_to_the_posterior():
    nodes = random_nodes(np.random.default_rng(5), exact=True)
    net = build(nodes)
    joint = net.factor("X5", 0.5)
    for name in net.variables[:-1]:
        joint = net.factor(name) * joint
    dense = Dense(nodes, {"X5": 0.5, "S0": "a"})
    joint = joint.reduce({"S0": "a"})
    found = joint.sum_out("X0", ["X1", "X2", "X3"]).normalize()
    assert_allclose([found.mean, found.cov], [dense.mean[4], dense.cov[4, 4]])
    assert_allclose(joint.normalize().mean[dense.numeric[:5]], dense.mean[:5], atol=1e-12)
    assert joint.sum_out(joint.variables).values == pytest.approx(math.exp(dense.log_evidence))
    with pytest.raises(pgm.ModelError, match="mixture"):
        joint.sum_out("S1")
    with pytest.raises(pgm.ModelError, match="infinite"):
        BayesNet([RAIN, child("Y", 1, Rain=1)]).factor("Y").normalize()


def test_a_counterfactual_keeps_each_noise():
    """Encouragement, homework and exam score (Pearl, Glymour and Jewell, 2016)."""
    net = BayesNet([child("X", 1), child("H", 1, X=0.5), child("Y", 1, X=0.7, H=0.4)])
    found = net.counterfactual("Y", given={"X": 0.5, "H": 1, "Y": 1.5}, do={"H": 2})
    assert (found.mean, found.std) == (pytest.approx(1.9), 0)
    found = net.counterfactual(["Y", "H"], given={"Y": 1.5}, do={"X": 1})
    before = net.query(["X", "H"], {"Y": 1.5})
    assert found.mean["Y"] == pytest.approx(1.5 + 0.9 * (1 - before.mean["X"]))
    assert found.std["Y"] == pytest.approx(0.9 * before.std["X"])
    assert net.counterfactual("Y", do={"H": 2}).std == pytest.approx(
        net.query("Y", do={"H": 2}).std
    )


def test_a_counterfactual_across_states_keeps_the_rank():
    net = BayesNet([SOIL, Gaussian("Yield", [2, 3], [1, 2], "Soil"), child("Pay", 0, Yield=10)])
    found = net.counterfactual("Pay", {"Soil": "sand", "Pay": 25}, do={"Soil": "clay"})
    assert (found.mean, found.std) == (pytest.approx(40), 0)
    covs = {"sand": np.eye(2), "clay": [[2, 1], [1, 2]]}
    net = BayesNet([SOIL, Gaussian("V", [0, 0], cov=covs, parents="Soil")])
    with pytest.raises(pgm.NotIdentifiedError, match="noise that V had"):
        net.counterfactual("V", {"V": [1, 1]}, do={"Soil": "clay"})


def switched(count):
    coins = [CPT(f"S{at}", 0.3) for at in range(count)]
    return coins + [Gaussian(f"X{at}", [2, 0], 0.5, f"S{at}") for at in range(count)]


def test_too_many_parts_are_refused_and_estimated():
    net = BayesNet([*switched(40), child("Sum", 1, **{f"X{at}": 1 for at in range(40)})])
    given = {"Sum": 40}
    for ask in (net.query, net.plan):
        for name in ("X0", "S0"):
            with pytest.raises(pgm.TooLargeError, match=r"mixture of 1.1e\+12 normals.*estimate"):
                ask(name, given)
    with pytest.raises(pgm.TooLargeError):
        net.log_likelihood([given])
    heads = np.arange(41)
    weights = binom.pmf(heads, 40, 0.3) * norm.pdf(40, 2 * heads, 11**0.5)
    share = weights @ heads / 40 / weights.sum()
    found = net.estimate("S0", given, samples=8000, seed=0).loc[True]
    assert abs(found["probability"] - share) < 4 * found["error"] < 0.2
    found = net.estimate("X0", given, samples=8000, seed=0).loc["X0"]
    assert abs(found["mean"] - 1) < 4 * found["error"] < 0.4
    assert net.query("X0").mean == pytest.approx(0.6)
    rows = net.sample(30, seed=0).mask(np.eye(30, 81, dtype=bool))
    assert np.isfinite(net.log_likelihood(rows.head(3))).all()


def test_an_estimate_follows_a_long_switching_chain():
    nodes = [child("X0", 1)]
    for t in range(1, 31):
        step = Gaussian(f"X{t}", [3, 0], 0.1, f"S{t}", coefficients={f"X{t - 1}": 1})
        nodes += [CPT(f"S{t}", 0.3), step, child(f"Y{t}", 0.3, **{f"X{t}": 1})]
    net = BayesNet(nodes)
    truth = net.sample(1, seed=1).iloc[0]
    given = truth.filter(like="Y").to_dict()
    # The jumps are so plain that the states which were drawn hold nearly all the weight.
    wanted = net.query("X30", given | truth.filter(like="S").to_dict())
    found = net.estimate("X30", given, samples=1000, seed=0).loc["X30"]
    assert_allclose(found[["mean", "std"]], [wanted.mean, wanted.std], atol=0.01)


def test_marginals_do_not_join_the_switches_of_unseen_children(either_way):
    coins = [CPT(f"S{at}", 0.3) for at in range(40)]
    children = [Gaussian(at, [2, 0], 1, f"S{at}", coefficients={"Rain": 1}) for at in range(40)]
    found = BayesNet([RAIN, *coins, *children]).marginals().numeric
    assert_allclose(found.loc[39], [600.6, (1e4 + 1 + 4 * 0.21) ** 0.5])


def test_memory_follows_the_width_of_the_graph(limit_memory):
    count = 1000
    net = BayesNet(
        [Gaussian(t, 0, 1, coefficients={t - 1: 1} if t else None) for t in range(count)]
    )
    limit_memory(count * count)
    with compilation("never"):
        found = net.marginals({count - 1: 30}).numeric
    steps = np.arange(1, count + 1)
    assert_allclose(found["mean"], 30 * steps / count)
    assert_allclose(found["std"] ** 2, steps * (1 - steps / count), atol=1e-8)
    assert net.plan(0, {count - 1: 30}).memory < count * count


@pytest.mark.parametrize(
    ("prior", "is_answered"), [(1, True), (100, True), (1e4, False), (1e100, False)]
)
def test_the_kernel_declines_where_it_would_lose_digits(prior, is_answered):
    both = {"X": 0.1, "Y": 0.3}
    nodes = [child("X", prior), child("Y", prior), child("A", 1, **both), child("B", 1, **both)]
    net = BayesNet([*nodes, child("C", 1, **both)])
    given = {"A": 1, "B": 2}
    with compilation("always"):
        assert (net._standing_marginals(net._read_case(given)) is not None) == is_answered
        found = net.marginals(given).numeric
    assert found.loc["C", "std"] ** 2 == pytest.approx(1 + 1 / (2 + 10 / prior**2), rel=1e-9)
    assert found.loc["X", "std"] == pytest.approx(net.query("X", given).std, rel=1e-9)
