"""Worked traps for Gaussian networks, and the networks of the corpus."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import pgm
from pgm import CPT, BayesNet, Gaussian
from tests.continuous.witness import build

pytestmark = pytest.mark.usefixtures("either_way")


def child(name, std, **coefficients):
    return Gaussian(name, 0, std, coefficients=coefficients)


def moments(net, name, given):
    """Return the mean and the variance, on which `query`, `marginals` and `predict` must agree."""
    found = net.query(name, given)
    assert_allclose(net.marginals(given).numeric.loc[name], [found.mean, found.std], rtol=1e-9)
    assert_allclose(net.predict([given], name), found.mean, rtol=1e-9)
    return found.mean, found.cov


@pytest.mark.parametrize("prior", [1e9, 1e100, math.inf])
def test_a_vague_prior_leaves_the_data(prior):
    net = BayesNet([child("X", prior), child("A", 1, X=1), child("B", 1, X=1)])
    assert_allclose(moments(net, "X", {"A": 3, "B": 5}), [4, 0.5], rtol=1e-13)


def test_a_difference_of_vague_numbers_keeps_its_spread():
    net = BayesNet([child("X", 1e9), child("Y", 1, X=1), child("Gap", 2, X=-1, Y=1)])
    assert moments(net, "Gap", {"X": None})[1] == pytest.approx(5, rel=1e-9)


def test_an_unsettled_flat_prior_is_named():
    net = BayesNet([child("X", math.inf), child("Y", 1, X=1), child("Z", 1)])
    for ask in (lambda: net.query("Y"), lambda: net.marginals().numeric, lambda: net.sample(1)):
        with pytest.raises(pgm.EvidenceError, match="flat prior"):
            ask()
    assert net.query("Z").std == 1
    assert net.sample(2000, {"Y": 3}, seed=0)["X"].mean() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("unit", [1e-100, 1e-5, 1, 1e100])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_units_and_offsets_change_nothing(unit, offset):
    net = BayesNet([Gaussian("X", offset * unit, unit), child("Y", unit, X=1)])
    given = {"Y": (offset + 2) * unit}
    mean, variance = moments(net, "X", given)
    assert_allclose([mean / unit - offset, variance / unit**2], [1, 0.5], rtol=1e-6)
    wanted = -1 - math.log(4 * math.pi) / 2 - math.log(unit)
    assert net.log_probability(given) == pytest.approx(wanted, abs=1e-6)


def test_zero_variance():
    net = BayesNet([child("X", 1), child("Y", 2), child("S", 0, X=1, Y=1), child("T", 0, S=2)])
    for given in ({"S": 5}, {"S": 5, "T": 10}, {"T": 10}):
        found = net.query(["X", "Y"], given)
        assert_allclose(found.mean, [1, 4])
        assert_allclose(found.cov, [[0.8, -0.8], [-0.8, 0.8]])
        assert_allclose(moments(net, "Y", given), [4, 0.8])
    assert moments(net, "S", {"T": 10}) == (5, 0)
    assert net.log_probability({"S": 5, "T": 10}) == pytest.approx(net.log_probability({"S": 5}))
    assert net.probability({"T": 10}, {"S": 5}) == pytest.approx(1)
    assert net.probability({"S": 5}, {"T": 10}) == pytest.approx(1)
    assert_allclose(net.sample(5, {"T": 10}, seed=0).eval("X + Y"), 5)
    clash = {"S": 5, "T": 11}
    assert net.probability(clash) == 0
    logs = net.log_likelihood([clash, {"S": 5, "T": 10}, {"S": 5}, {"T": 10}])
    density = net.log_probability({"S": 5})
    assert_allclose(logs, [-math.inf, density, density, density - math.log(2)])
    for ask in (
        lambda: net.query("X", clash),
        lambda: net.query("S", clash),
        lambda: net.marginals(clash),
        lambda: net.most_likely(given=clash),
        lambda: net.sample(1, clash),
        lambda: net.estimate("X", clash, samples=50),
        lambda: net.predict([clash], "X"),
        lambda: net.impute([clash | {"X": None}]),
        lambda: net.probability({"X": 0}, clash),
    ):
        with pytest.raises(pgm.ImpossibleEvidenceError):
            ask()


def test_an_exact_sum_may_be_off_by_rounding_alone():
    parts = [Gaussian(name, 0, 1e6) for name in "ABC"]
    net = BayesNet([*parts, child("S", 0, A=1, B=1), child("T", 0, S=1, C=-1)])
    assert net.query("S", {"A": 1e6, "B": 0.1, "C": 1e6, "T": 0.1}).std == 0
    assert net.probability({"A": 1e6, "B": 0.1, "C": 1e6, "T": 0.10001}) == 0


@pytest.mark.parametrize("noise", [0, 1e-20])
@pytest.mark.parametrize("weight", [1e-3, 1e-9, 1e-17])
def test_a_negligible_term_of_an_exact_sum_does_no_harm(weight, noise):
    nodes = [child("X", 1), child("Z", 1), child("Y", noise, X=weight, Z=1)]
    nodes += [child("W", 1, X=1, Z=1), child("V", 1, Y=1)]
    spread = np.array([[1, 0], [0, 1], [weight, 1], [1, 1], [weight, 1]])
    prior = spread @ spread.T + np.diag([0, 0, 0, 1, 1])
    for given, seen in (({"W": 3, "V": 1}, [3, 4]), ({"W": 3, "Y": 1}, [3, 2])):
        gain = np.linalg.solve(prior[np.ix_(seen, seen)], prior[seen]).T
        mean, cov = gain @ [3, 1], prior - gain @ prior[seen]
        for net in (BayesNet(nodes), BayesNet(nodes[::-1])):
            found = net.marginals(given).numeric.loc[list("XZYWV")]
            assert_allclose(found["mean"], mean, atol=1e-9)
            assert_allclose(found["std"] ** 2, cov.diagonal(), atol=1e-9)
            assert_allclose(net.query(["X", "Z", "Y"], given).cov, cov[:3, :3], atol=1e-9)
            assert_allclose(net.query(["Z", "Y"], given).mean, mean[1:3], atol=1e-9)
            assert_allclose(net.estimate(["Z"], given, samples=2)["mean"], mean[1], atol=1e-9)
            assert net.sample(2000, given, seed=0)["X"].mean() == pytest.approx(mean[0], abs=0.1)
            density = multivariate_normal(cov=prior[np.ix_(seen, seen)]).logpdf([3, 1])
            assert net.log_probability(given) == pytest.approx(density)


def stay(name="D", switch="None"):
    return Gaussian(name, {True: 0, False: 1}, {True: 0, False: 1}, switch)


def test_a_mass_outweighs_a_density():
    net = BayesNet([CPT("None", 0.9), stay(), child("E", 0, D=2)])
    for name in "DE":
        assert net.query("None", {name: 0})[True] == 1
        assert net.marginals({name: 0})["None"][True] == 1
        assert net.query("None", {name: 0.001})[True] == 0
        assert net.probability({name: 0}) == pytest.approx(0.9)
        assert net.probability({"None": False}, {name: 0}) == 0
        assert net.query("None", {name: 0, "None": {False}})[False] == 1
        assert net.sample(50, {name: 0}, seed=0)["None"].all()
        assert net.estimate("None", {name: 0}, samples=500, seed=0)["probability"][False] == 0
        assert net.predict({name: [0, 0.001, None]}, "None").tolist() == [True, False, True]
    found = net.query("D")
    assert found.cdf(0) - found.cdf(-1e-12) == pytest.approx(0.9)
    assert (found.quantile(0.5), found.pdf(0)) == (0, math.inf)


def test_a_mass_counts_only_where_the_rest_allows_it():
    opposite = CPT("Other", {True: 0, False: 1}, "None")
    nodes = [CPT("None", 0.9), opposite, stay(), stay("E", "Other"), stay("F", "Other")]
    net = BayesNet(nodes)
    assert net.query("None", {"D": 0, "E": 0})[True] == pytest.approx(0.9)
    assert net.query("None", {"D": 0, "E": 0, "F": 0})[True] == 0
    assert net.query("None", {"D": 0, "Other": True})[True] == 0
    assert net.query("None", {"D": 0, "E": 0}, do={"Other": True})[True] == 1
    density = math.exp(-0.5) / math.sqrt(2 * math.pi)
    assert net.probability({"E": 0, "F": 0}, {"D": 0}) == pytest.approx(density**2)
    table = {"D": [0, 0, 0], "E": [0, 0, None], "F": [None, 0, None], "Other": [None, None, True]}
    assert_allclose(net.predict_proba(table, "None")[True], [0.9, 0, 0])


def test_nearly_equal_readings_keep_their_difference():
    d = 2.0**-30
    reading = Gaussian("Y", [0, 0], cov=d**2 * np.eye(2), coefficients={"X": [[1, 1], [1, 1 + d]]})
    net = BayesNet([Gaussian("X", [0, 0], cov=np.eye(2)), reading])
    found = net.query("X", {"Y": [2, 2 + d]})
    assert_allclose(found.mean, [0.9999999998137, 1.000000000186], rtol=1e-8)
    assert_allclose(found.cov[0], [0.4000000002235, -0.4000000000373], rtol=1e-8)
    assert_allclose(net.marginals({"Y": [2, 2 + d]}).numeric["std"][:2], found.std, rtol=1e-8)


def test_a_mixture_is_not_a_gaussian():
    coin = CPT("S", [0.5, 0.5], states=[0, 1])
    net = BayesNet([coin, Gaussian("X", [-3, 3], [1, 2], "S"), child("Y", 2, X=1)])
    found = net.query("X", {"Y": 0})
    parts = [[0.474397864142, -2.4, 0.8**0.5], [0.525602135858, 1.5, 2**0.5]]
    assert_allclose(found.mixture[["weight", "mean", "std"]], parts, rtol=1e-11)
    assert found.mixture.index.name == "S"
    assert_allclose(moments(net, "X", {"Y": 0}), [-0.350151670152, 5.22325287406], rtol=1e-11)
    assert_allclose([found.cdf(0), found.pdf(found.mean)], [0.548577206929, 0.078318333141])
    assert found.quantile(0.548577206929) == pytest.approx(0, abs=1e-10)
    assert net.log_probability({"Y": 0}) == pytest.approx(-2.57109573644, abs=1e-10)
    assert net.log_probability({"Y": 100}) == pytest.approx(-590.714306485, abs=1e-8)
    assert net.log_probability({"S": 0}, {"Y": 100}) == pytest.approx(-472.602498185, abs=1e-8)
    assert math.log(net.query("S", {"Y": 100})[0]) == pytest.approx(-472.602498185, abs=1e-8)


@pytest.mark.parametrize("name", ["ecoli70", "magic-niab", "arth150", "waste", "healthcare"])
def test_the_corpus(name, corpus):
    folder = corpus / "continuous" / "networks"
    net = build(json.loads((folder / f"{name}.json").read_text())["nodes"])
    answers = json.loads((folder / f"{name}.answers.json").read_text())
    for query in answers["queries"]:
        given = query["given"]
        assert net.log_probability(given) == pytest.approx(query["log_evidence"], abs=1e-9)
        marginals = net.marginals(given)
        for at, (variable, known) in enumerate(query["posterior"].items()):
            if "probabilities" in known:
                assert_allclose(marginals[variable], known["probabilities"], atol=1e-11)
                continue
            wanted = known["mean"], math.sqrt(known["variance"])
            assert_allclose(marginals.numeric.loc[variable], wanted, rtol=1e-9, atol=1e-11)
            if "cdf" in known or at % 20 == 0:
                found = net.query(variable, given)
                assert_allclose([found.mean, found.std], wanted, rtol=1e-9, atol=1e-11)
            if "cdf" in known:
                assert found.cdf(known["cdf"][0]) == pytest.approx(known["cdf"][1], abs=1e-10)
    rows = pd.DataFrame([row["values"] for row in answers["rows"]])
    assert_allclose(net.log_likelihood(rows), [row["log_density"] for row in answers["rows"]])
