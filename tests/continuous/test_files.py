"""Gaussian networks in JSON, pickles and Hugin's NET files, at the command line and in pictures."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import CPT, BayesNet, Gaussian
from pgm.cli import main
from tests.continuous.witness import build, random_nodes
from tests.pickles.test_pickles import modules_named
from tests.test_immutable import spoil

NET = """
net { node_size = (80 40); }
continuous node Light { label = "Light"; position = (10 20); }
continuous node Dust { }
continuous node Leak { }
node Filter { states = ("intact" "defect"); }
potential (Filter) { data = (0.95 0.05); }
potential (Leak) { data = normal ( -3.9, 2E-05 ); }
potential (Dust | Leak Filter) {
  data = (normal ( 6.5 + Leak, 0.03 )   % Filter = intact
          normal ( 2*Leak + -1e+1, 0 ));
}
potential (Light | Dust Leak) { data = normal (3 - 0.5 * Dust, .25); }
"""


def vectors():
    place = Gaussian("Place", pd.Series({"x": 0, "y": 1}), cov=np.diag([math.inf, 2]))
    slopes = {"Place": {True: [1, 2], False: [3, 4]}, "Bias": 1}
    reading = Gaussian("Reading", 0, {True: 0, False: 1}, "On", coefficients=slopes)
    fix = Gaussian("Fix", [0, 0], cov=np.ones((2, 2)), coefficients={"Place": np.eye(2)})
    return BayesNet([CPT("On", 0.3), place, Gaussian("Bias", 0, math.inf), reading, fix])


def loaded(tmp_path, text):
    (tmp_path / "model.net").write_text(text)
    return pgm.load(tmp_path / "model.net")


@pytest.mark.parametrize("extension", ["json", "net"])
@pytest.mark.parametrize("seed", range(4))
def test_round_trips(seed, extension, tmp_path):
    net = build(random_nodes(np.random.default_rng(seed), discrete=seed, exact=True))
    pgm.save(net, tmp_path / f"model.{extension}")
    assert pgm.load(tmp_path / f"model.{extension}") == net


def test_vectors_and_flat_priors_are_kept_or_refused(tmp_path):
    net = vectors()
    pgm.save(net, tmp_path / "model.json")
    assert pgm.load(tmp_path / "model.json") == net == pickle.loads(pickle.dumps(net))
    with pytest.raises(pgm.FormatError, match="no vectors"):
        pgm.save(net, tmp_path / "model.net")
    with pytest.raises(pgm.FormatError, match="variances"):
        pgm.save(BayesNet([net.node("Bias")]), tmp_path / "model.net")
    with pytest.raises(pgm.FormatError, match="no Gaussian nodes"):
        pgm.save(net, tmp_path / "model.bif")


def test_a_network_that_has_answered_keeps_to_itself():
    net = pgm.gallery.incinerator()
    before = net.marginals({"Light": 1}).numeric.copy()
    assert (
        modules_named(pickle.dumps(net))
        == modules_named(pickle.dumps(vectors()))
        == {"pgm.pickles"}
    )
    spoil(net.node("Dust"))
    spoil(net.query("Light"))
    slopes = net.node("Dust").coefficients["Efficiency"]
    slopes.iloc[:] = 0
    assert net == pgm.gallery.incinerator()
    pd.testing.assert_frame_equal(net.marginals({"Light": 1}).numeric, before)


def test_partitions_get_the_same_means():
    dask = pytest.importorskip("dask.dataframe")
    net = pgm.gallery.incinerator()
    rows = net.sample(40, seed=0).mask(np.random.default_rng(0).random((40, 9)) < 0.4)
    found = net.predict(dask.from_pandas(rows, npartitions=3), "Dust").compute()
    pd.testing.assert_series_equal(found, net.predict(rows, "Dust"), rtol=1e-12)


def test_answers_can_be_pickled(either_way):
    net = build(random_nodes(np.random.default_rng(0)))
    found = net.marginals({"X5": 1})
    assert pickle.loads(pickle.dumps(found)) == found != net.marginals({"X5": 2})
    assert pickle.loads(pickle.dumps(net.query("X1"))).cdf(0) == net.query("X1").cdf(0)


def test_hugins_continuous_nodes(tmp_path):
    net = loaded(tmp_path, NET)
    dust = net.node("Dust")
    assert dust.mean.to_dict() == {"intact": 6.5, "defect": -10}
    assert dust.cov.to_dict() == pytest.approx({"intact": 0.03, "defect": 0})
    assert dust.coefficients["Leak"].to_dict() == {"intact": 1, "defect": 2}
    assert net.node("Light").coefficients == {"Dust": -0.5, "Leak": 0}
    assert net.query("Light", {"Filter": "intact"}).mean == pytest.approx(1.7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("6.5 + Leak", "6.5 + Light", "line 9.*not a sum of numbers and multiples of 'Leak'"),
        ("6.5 + Leak", "6.5 Leak", "not a sum"),
        ("6.5 + Leak", "Leak * Leak", "not a sum"),
        ("6.5 + Leak", "", "not a sum"),
        ("0.03 )", "Leak )", "not a number"),
        ("0.03 )", "-0.03 )", "variance of Dust for Filter = intact is negative"),
        ("0.03 )", "1e999 )", "too large"),
        ("normal ( 6.5 + Leak, 0.03 )", "", "has 1 normals, but needs 2"),
        ("normal ( -3.9, 2E-05 )", "(0.5 0.5)", "has only entries such as normal"),
        ("data = normal ( -3.9, 2E-05 );", "", "needs data"),
        ("(Filter)", "(Filter | Leak)", "only a continuous node may have"),
        ("Dust Leak)", "Dust Dust)", "twice"),
    ],
)
def test_broken_potentials_are_named(old, new, message, tmp_path):
    with pytest.raises(pgm.FormatError, match=message):
        loaded(tmp_path, NET.replace(old, new))


def test_the_command_line(tmp_path, capsys):
    net = loaded(tmp_path, NET)

    def run(*words):
        assert main(["query", str(tmp_path / "model.net"), *words]) == 0
        return capsys.readouterr().out

    dust = net.query("Dust", {"Light": 1.1})
    assert f"{dust.mean:.6g}" in run("Dust", "--given", "Light=1.1")
    facts = json.loads(run("--given", "Light=1.1", "--json"))
    assert facts["numeric"]["Dust"] == pytest.approx({"mean": dust.mean, "std": dust.std})
    assert list(facts["marginals"]) == ["Filter"]
    facts = json.loads(run("Dust", "Leak", "--joint", "--do", "Leak=-4", "--json"))
    assert facts["numeric"]["Leak"] == {"mean": -4, "std": 0}
    assert facts["cov"]["Dust"]["Leak"] == 0
    (tmp_path / "rows.csv").write_text("Light,Filter\n1.1,\n2,intact\n")
    facts = json.loads(run("Dust", "--data", str(tmp_path / "rows.csv"), "--json"))
    assert facts["rows"][0]["mean"] == pytest.approx(dust.mean)
    pgm.save(vectors(), tmp_path / "vectors.json")
    assert main(["query", str(tmp_path / "vectors.json"), "Place", "--given", "Fix=1,"]) == 0
    assert "Place[x]  1 " in capsys.readouterr().out


def test_pictures(tmp_path):
    net = loaded(tmp_path, NET)
    tables = net.draw(show="tables").source
    assert all(text in tables for text in ("intercept", "× Leak", "-0.5"))
    beliefs = net.draw(show="beliefs", given={"Filter": "intact"}, do={"Leak": -4}).source
    assert all(text in beliefs for text in ("2.500 ± 0.173", "2.4 to 2.6", "43.6%", "do(-4)"))
    beliefs = vectors().draw(show="beliefs", given={"Fix": [1, None]}, do={"Bias": 0}).source
    assert "std" in beliefs
    chain = [Gaussian(t, 1, 1, coefficients={t - 1: 1} if t else None) for t in range(64)]
    assert "64.00 ± 8.00" in BayesNet(chain).draw(show="beliefs").source
