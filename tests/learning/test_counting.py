import pickle

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import CPT, DAG, BayesNet, fit
from tests import witness
from tests.learning.witness import assert_same_tables, with_holes

TRIPS = pd.DataFrame(
    {
        "Hour": ["am", "am", "am", "am", "pm"],
        "Ride": pd.Categorical(["bus", "bus", "bus", "bike", "bus"], ["bus", "bike"]),
        "Arrive": pd.Categorical(
            ["early", "late", "late", "early", "late"], ["early", "late", "never"]
        ),
    }
)
COMMUTE = DAG("Hour -> Arrive <- Ride")


def test_a_row_with_no_data_is_uniform_and_reported(either_way):
    net = fit(COMMUTE, TRIPS)
    assert net.states("Arrive") == ("early", "late", "never")
    expected = [[1 / 3, 2 / 3, 0], [1, 0, 0], [0, 1, 0], [1 / 3, 1 / 3, 1 / 3]]
    np.testing.assert_allclose(net.cpt("Arrive"), expected, rtol=1e-12)
    assert net.training.unseen == {"Arrive": (("pm", "bike"),)}
    assert "('pm', 'bike')" in repr(net.training)
    assert net.query(list(net.variables))["pm"].sum() == pytest.approx(0.2)
    assert net.training.converged
    assert net.training.log_likelihoods == pytest.approx([net.log_likelihood(TRIPS).sum()])
    assert pickle.loads(pickle.dumps(net)).training == net.training


def test_a_pseudocount_is_added_to_every_cell():
    expected = [[1 / 3, 1 / 2, 1 / 6], [0.5, 0.25, 0.25], [0.25, 0.5, 0.25], [1 / 3] * 3]
    np.testing.assert_allclose(
        fit(COMMUTE, TRIPS, pseudocount=1).cpt("Arrive"), expected, rtol=1e-12
    )
    some = fit(COMMUTE, TRIPS, pseudocount={"Hour": 2})
    assert some.query("Hour")["pm"] == pytest.approx(3 / 9)
    assert some.query("Ride")["bike"] == pytest.approx(1 / 5)


def test_a_model_keeps_its_states_its_fixed_tables_and_its_unseen_rows():
    start = BayesNet(
        [
            CPT("Hour", {"night": 0.2, "pm": 0.3, "am": 0.5}),
            CPT("Ride", {"night": 0.9, "pm": 0.5, "am": 0.5}, "Hour", states=["bike", "bus"]),
        ]
    )
    net = fit(start, TRIPS, fixed="Hour")
    assert net.node("Hour") == start.node("Hour")
    assert net.cpt("Ride")["bike"].to_dict() == {"night": 0.9, "pm": 0, "am": 0.25}
    assert net.training.unseen == {"Ride": ("night",)}
    assert start.training is None
    assert net.replace(start.node("Ride")).training is None


def test_one_blank_cell_costs_nothing_but_itself():
    rows = pd.DataFrame(
        {
            "Region": ["NA", "NA", "NA", "EU", "EU", "NA", "NA"],
            "Cover": ["None", "Full", "None", "None", "Full", "None", None],
            "Code": ["01", "1", "01", "1", "01", "1", "1"],
        }
    )
    net = fit(DAG("Region -> Cover; Code"), rows)
    assert net.query("Region")["NA"] == pytest.approx(5 / 7)
    assert net.cpt("Cover").loc["NA", "None"] == pytest.approx(0.75)
    assert net.query("Code")["01"] == pytest.approx(3 / 7)


@pytest.mark.parametrize("seed", range(6))
def test_holes_in_childless_variables_are_counted_to_where_em_ends(seed, either_way):
    net = witness.random_network(
        np.random.default_rng(seed), 3, zeros=0, leaves=True, most_parents=1
    )
    parents = {parent for parent, _ in net.dag.edges}
    rows = with_holes(net.sample(150, seed=seed), 0.15, keep=parents)
    counted = fit(net, rows, pseudocount=0.5)
    assert counted.training.iterations == 0
    assert counted.training.log_likelihood == pytest.approx(counted.log_likelihood(rows).sum())
    assert_same_tables(counted, fit(net, rows, pseudocount=0.5, max_iter=15, tol=0), atol=1e-8)


def test_counts_in_many_chunks_match_pandas():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"A": rng.integers(3, size=300_000), "B": rng.random(300_000) < 0.3})
    rows["X"], rows["N"] = 1e9 + rng.normal(rows.A), rng.poisson(1 + rows.A)
    net = fit(DAG("A -> B -> X <- A -> N"), rows, kinds={"N": "poisson"})
    assert net.states("B") == (True, False)
    np.testing.assert_allclose(net.cpt("B")[True], rows.groupby("A").B.mean(), rtol=1e-12)
    np.testing.assert_allclose(net.node("N").rate, rows.groupby("A").N.mean(), rtol=1e-12)
    spreads = (rows.X - 1e9).groupby([rows.B, rows.A]).std(ddof=0)
    np.testing.assert_allclose(net.node("X").std, spreads[net.node("X").std.index], rtol=1e-8)


def test_vectors_are_fitted_with_their_covariance():
    rng = np.random.default_rng(1)
    points, kinds = rng.normal(size=(60, 2)) @ [[1, 2], [0, 1]], rng.integers(2, size=60)
    rows = pd.DataFrame({"Kind": kinds, "Place": list(points)})
    net = fit("Kind -> Place", rows)
    np.testing.assert_allclose(net.node("Place").cov[1], np.cov(points[kinds == 1].T, ddof=0))
    assert net.training.log_likelihood == pytest.approx(net.log_likelihood(rows).sum())


def test_a_small_spread_survives_beside_a_huge_one():
    rows = pd.DataFrame({"Kind": [0, 0, 1, 1, 2, 2], "X": [0.001, 0.003, 0, 2e8, 7.5, 7.5]})
    stds = fit("Kind -> X", rows).node("X").std
    np.testing.assert_allclose(stds[:2], [0.001, 1e8], rtol=1e-9)
    assert stds[2] == pytest.approx(1e-6 * rows.X.std(ddof=0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(COMMUTE, TRIPS.drop(columns="Ride")), "no column for 'Ride'.*Categorical"),
        (lambda: fit(COMMUTE, TRIPS.rename(columns={"Ride": "ride"})), "Should 'ride' be renamed"),
        (lambda: fit(COMMUTE, TRIPS[:0]), "no rows"),
        (lambda: fit(fit(COMMUTE, TRIPS), TRIPS[:0]), "no rows"),
        (lambda: fit(COMMUTE, TRIPS.assign(Hour=0.5)), "has the parent Hour"),
        (lambda: fit(COMMUTE, TRIPS, kinds={"Hour": "gaussian"}), "has the parent Hour"),
        (lambda: fit(COMMUTE, TRIPS, kinds={"Arrive": "gausian"}), "Did you mean 'gaussian'"),
        (lambda: fit(COMMUTE, TRIPS, kinds={"Arrive": "poisson"}), "Arrive must be a number"),
        (lambda: fit(COMMUTE, TRIPS, fixed="Hour"), "no tables to hold fixed"),
        (lambda: fit(fit(COMMUTE, TRIPS), TRIPS, fixed=["Huor"]), "Did you mean 'Hour'"),
        (lambda: fit(fit(COMMUTE, TRIPS), TRIPS.assign(Hour="noon")), "no state 'noon'"),
        (
            lambda: fit(fit(COMMUTE, TRIPS), TRIPS.assign(Arrive="never"), fixed="Arrive"),
            "fixed table of Arrive",
        ),
        (lambda: fit(COMMUTE, TRIPS, by="Hour"), "no steps in time"),
        (lambda: fit(COMMUTE, TRIPS, pseudocount=-1), "pseudocount must be"),
        (lambda: fit(COMMUTE, TRIPS, pseudocount=1e308), "pseudocount must be"),
        (lambda: fit(fit(COMMUTE, TRIPS), TRIPS, fixed={"Hour": False}), "lists the names"),
        (lambda: fit(BayesNet([pgm.Gaussian("G", 0, 1e-200)]), {"G": [0.5]}), "small to square"),
        (lambda: fit(COMMUTE, TRIPS, tol=np.nan), "tol must be"),
        (lambda: fit(COMMUTE, TRIPS, max_iter=1.5), "max_iter must be"),
        (lambda: fit(COMMUTE, "trips.csv"), r"read_data\('trips.csv'\)"),
        (lambda: fit(BayesNet, TRIPS), "not the class BayesNet"),
        (lambda: fit(TRIPS, COMMUTE), "model first"),
        (
            lambda: fit(pgm.MarkovNetwork([pgm.Factor([1, 2], {"A": [0, 1]})]), TRIPS),
            "not a MarkovNetwork",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pgm.PGMError, match=message):
        call()


def test_a_table_too_large_is_refused_before_it_is_made():
    rows = pd.DataFrame({name: range(2000) for name in "ABCD"})
    with pytest.raises(pgm.TooLargeError, match="table of D"):
        fit("A -> D <- B; C -> D", rows, kinds="categorical")
