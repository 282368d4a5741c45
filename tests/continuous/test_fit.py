"""Fitting networks whose numbers have numeric parents."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

import pgm
from pgm import CPT, BayesNet, Gaussian

U = np.array([1.0, 2, 3, 4])
Y = np.array([1.0, 3, 4, 8])
FARM = BayesNet(
    [
        CPT("Soil", {"clay": 0.4, "sand": 0.6}),
        Gaussian("Rain", 50, 10),
        Gaussian(
            "Yield",
            {"clay": 3, "sand": 1},
            {"clay": 0.5, "sand": 1},
            "Soil",
            coefficients={"Rain": {"clay": 0.05, "sand": 0.15}},
        ),
        Gaussian("Price", 20, 1, coefficients={"Yield": -1.5}),
        Gaussian("Acidity", {"clay": 7, "sand": 6}, 0.5, "Soil"),
    ]
)


def with_holes(rows, share=0.25, seed=0):
    return rows.mask(np.random.default_rng(seed).random(rows.shape) < share)


def assert_same(first, second, rtol=1e-8):
    for node in first.nodes:
        for key, table in node.tables.items():
            assert_allclose(table.values, second.node(node.name).tables[key].values, rtol=rtol)


def assert_rises(model):
    assert model.training.iterations > 1
    assert np.diff(model.training.log_likelihoods).min() > -1e-9


def test_a_large_offset_changes_only_the_intercept():
    net = pgm.fit("x -> y", {"x": 1e9 + U, "y": Y}, kinds="gaussian")
    y = net.node("y")
    assert_allclose([net.node("x").cov, y.coefficients["x"], y.cov], [1.25, 2.2, 0.45], rtol=1e-10)
    assert_allclose(y.mean, -2200000001.5, rtol=1e-13)
    alone = pgm.fit("x", {"x": U}, kinds="gaussian").training.log_likelihood
    assert_allclose(net.training.log_likelihood - alone, -4.0787387404, rtol=1e-9)


def test_collinear_parents_fit_as_one_does():
    rows = pd.DataFrame({"u": U, "v": 2 * U, "y": Y})
    net = pgm.fit("u -> y <- v", rows, kinds="gaussian")
    assert_allclose(net.predict(rows, "y"), [0.7, 2.9, 5.1, 7.3], rtol=1e-12)
    assert_allclose(net.node("y").cov, 9 / 20, rtol=1e-12)
    assert not net.training.floored
    assert list(pgm.fit("u -> v", rows, kinds="gaussian").training.floored) == ["v"]


def test_one_update_of_a_mixture_takes_squares_about_the_new_means():
    start = BayesNet([CPT("S", {0: 0.5, 1: 0.5}), Gaussian("X", [-1, 3], 1, "S")])
    for model in (start, BayesNet([*start.nodes, Gaussian("Y", 0, 1, coefficients={"X": 1})])):
        net = pgm.fit(model, {"X": [0.0, 1, 3, 4]}, max_iter=1, tol=0)
        assert_allclose(net.query("S"), [0.370588821086, 0.629411178914], rtol=1e-10)
        assert_allclose(net.node("X").mean, [0.337996317335, 2.97856537353], rtol=1e-10)
        assert_allclose(net.node("X").cov, [0.225161912711, 1.25542456847], rtol=1e-10)


def test_a_collapsing_component_stops_at_a_floor_that_scales():
    def fitted(unit):
        x = Gaussian("X", [0, 3 * unit], [unit / 10, 2 * unit], "S")
        y = Gaussian("Y", 0, 1, coefficients={"X": 1})
        start = BayesNet([CPT("S", {0: 0.5, 1: 0.5}), x, y])
        return pgm.fit(start, {"X": unit * np.array([0, 0, 0, 1, 3, 4])})

    assert list(fitted(1.0).training.floored) == ["X"]
    assert_allclose(fitted(1e-9).node("X").std, 1e-9 * fitted(1.0).node("X").std, rtol=1e-6)


def test_complete_rows_are_regressed_by_state():
    rows = FARM.sample(400, seed=0)
    net = pgm.fit(FARM.dag, rows)
    assert net.training.iterations == 0
    assert_allclose(net.training.log_likelihood, net.log_likelihood(rows).sum(), rtol=1e-12)
    assert_same(net, pgm.fit(FARM, rows))
    for soil, own in rows.groupby("Soil"):
        slope, intercept = np.polyfit(own["Rain"], own["Yield"], 1)
        errors = own["Yield"] - intercept - slope * own["Rain"]
        node = net.node("Yield")
        found = node.coefficients["Rain"][soil], node.mean[soil], node.std[soil]
        assert_allclose(found, [slope, intercept, errors.std(ddof=0)], rtol=1e-10)


def test_a_state_with_no_rows_keeps_its_line_or_takes_that_of_all():
    rows = FARM.sample(100, given={"Soil": "sand"}, seed=0)
    kept, pooled = (pgm.fit(model, rows) for model in (FARM, FARM.dag))
    assert kept.training.unseen["Yield"] == ("clay",)
    assert kept.node("Yield").coefficients["Rain"]["clay"] == 0.05
    assert_allclose(*pooled.node("Yield").coefficients["Rain"], rtol=1e-12)


def test_em_reaches_the_maximum_that_an_optimiser_finds():
    rng = np.random.default_rng(0)
    rows = with_holes(pd.DataFrame(rng.normal(size=(150, 3)).cumsum(axis=1), columns=list("ABC")))
    groups = [
        (seen, own.dropna(axis=1))
        for _, own in rows.groupby([*rows.isna().T.to_numpy()])
        if (seen := own.iloc[0].notna().to_numpy()).any()
    ]

    def loss(numbers):
        mixing = np.linalg.inv(np.eye(3) - np.diag(numbers[:2], -1))
        mean = mixing @ numbers[2:5]
        cov = mixing * np.exp(numbers[5:]) @ mixing.T
        return -sum(multivariate_normal(mean[s], cov[s][:, s]).logpdf(x).sum() for s, x in groups)

    best = minimize(loss, np.zeros(8))
    net = pgm.fit("A -> B -> C", rows, tol=1e-10)
    assert_rises(net)
    assert_allclose(net.training.log_likelihood, -best.fun, rtol=1e-9)
    slopes = net.node("B").coefficients["A"], net.node("C").coefficients["B"]
    assert_allclose(slopes, best.x[:2], rtol=1e-4)


def test_em_on_mixed_holes_ends_where_no_parameter_can_gain():
    rows = with_holes(FARM.sample(300, seed=1))
    net = pgm.fit(FARM.dag, rows, tol=1e-9)
    assert_rises(net)
    best = net.log_likelihood(rows).sum()
    assert_allclose(net.training.log_likelihood, best, rtol=1e-12)
    for node in net.nodes[1:]:
        for key, table in node.tables.items() if isinstance(node, Gaussian) else ():
            for factor in (0.999, 1.001):
                moved = net.replace(node._with_values(**{key: factor * table.values}))
                assert moved.log_likelihood(rows).sum() < best


@pytest.mark.parametrize("share", [0, 0.2])
def test_weights_partitions_units_and_offsets_change_nothing(share):
    dask = pytest.importorskip("dask.dataframe")
    rows = with_holes(FARM.sample(120, seed=2), share)
    times = np.random.default_rng(0).integers(0, 4, len(rows))
    options = {"max_iter": 3, "tol": 0}
    repeated = pgm.fit(FARM.dag, rows.loc[rows.index.repeat(times)], **options)
    assert_same(repeated, pgm.fit(FARM.dag, rows, weights=times, **options))
    parts = dask.from_pandas(rows.assign(w=times), npartitions=3)
    assert_same(repeated, pgm.fit(FARM.dag, parts, weights="w", **options))

    moved = rows.assign(Rain=rows["Rain"] + 1e9, Price=rows["Price"] * 1e-12)
    far = pgm.fit(FARM.dag, moved, weights=times, **options)
    assert_allclose(far.node("Yield").std, repeated.node("Yield").std, rtol=1e-6)
    assert_allclose(far.node("Price").std, 1e-12 * repeated.node("Price").std, rtol=1e-6)


def test_a_hidden_number_is_found_from_a_graph_or_from_coefficients_of_zero():
    def factor_model(loadings):
        tests = [
            Gaussian(n, 5, 1, coefficients={"G": w}) for n, w in zip("ABC", loadings, strict=True)
        ]
        return BayesNet([Gaussian("G", 0, 1), *tests])

    rows = factor_model([2, -1, 1.5]).sample(500, seed=0).drop(columns="G")
    from_graph = pgm.fit(
        "G -> {A, B, C}", rows.assign(G=np.nan), kinds={"G": "gaussian"}, restarts=1
    )
    from_zeros = pgm.fit(factor_model([0, 0, 0]), rows, fixed="G", restarts=2)
    for net in (from_graph, from_zeros):
        assert_rises(net)
        assert list(net.hidden) == ["G"]
        # One factor can give three variables any such covariance.
        assert_allclose(net.query(["A", "B", "C"]).cov, rows.cov(ddof=0), rtol=2e-3)


def test_a_hidden_state_parts_two_crossing_lines():
    y = Gaussian("Y", 0, 0.3, "S", coefficients={"X": {0: 2, 1: -2}})
    truth = BayesNet([CPT("S", {0: 0.3, 1: 0.7}), Gaussian("X", 0, 1), y])
    rows = truth.sample(500, seed=0).assign(S=pd.Categorical([None] * 500, [0, 1]))
    net = pgm.fit(truth.dag, rows)
    assert_allclose(sorted(net.node("Y").coefficients["X"]), [-2, 2], atol=0.1)


def test_vectors_with_holes_are_regressed_on_vectors():
    matrix = np.array([[1, 2], [0, -1], [0.5, 0]])
    x = Gaussian("X", [1, 2], cov=[[1, 0.5], [0.5, 2]])
    truth = BayesNet([x, Gaussian("Y", [0, 0, 3], cov=np.eye(3) / 4, coefficients={"X": matrix})])
    rows = truth.sample(600, seed=0)
    holed = rows.assign(X=list(with_holes(pd.DataFrame(rows["X"].tolist())).to_numpy()))
    for data in (rows, holed):
        net = pgm.fit("X -> Y", data)
        assert_allclose(net.node("Y").coefficients["X"], matrix, atol=0.1)
        assert_allclose(net.training.log_likelihood, net.log_likelihood(data).sum(), rtol=1e-12)


def test_a_sum_fills_the_holes_in_its_parts():
    total = Gaussian("Total", 0, 0, coefficients={"A": 1, "B": 1})
    truth = BayesNet([Gaussian("A", 1, 1), Gaussian("B", 2, 3), total])
    rows = truth.sample(200, seed=0)
    holed = rows.assign(A=with_holes(rows["A"]))
    exact = pgm.fit(truth, holed)
    assert exact.node("Total").std == 0
    found = pgm.fit(truth.dag, holed)
    assert list(found.training.floored) == ["Total"]
    for net in (exact, found):
        assert_allclose(net.node("A").std, rows["A"].std(ddof=0), rtol=1e-5)
    with pytest.raises(pgm.ImpossibleEvidenceError, match="Total"):
        pgm.fit(truth, rows.assign(A=rows["A"] + 1), fixed="Total")


def test_an_update_equals_one_fit_also_after_saving(tmp_path):
    rows = FARM.sample(200, seed=3)
    pgm.save(pgm.fit(FARM.dag, rows[:80]), tmp_path / "farm.json")
    assert_same(pgm.update(pgm.load(tmp_path / "farm.json"), rows[80:]), pgm.fit(FARM.dag, rows))


def test_a_state_cannot_depend_on_a_number_until_that_is_cut():
    rows = FARM.sample(100, seed=0)
    with pytest.raises(pgm.ModelError, match=r"pgm.discretize\(data, bins={'Rain': 3}\)"):
        pgm.fit("Rain -> Soil", rows)
    net = pgm.fit("Rain -> Soil", pgm.discretize(rows, bins={"Rain": 3}))
    assert net.query("Soil", given={"Rain": 1e6}).sum() == pytest.approx(1)


def test_a_graph_with_lags_gives_an_autoregression():
    values = 100 + np.random.default_rng(0).normal(size=300).cumsum()
    net = pgm.fit("Y[t-1] -> Y", {"Y": values})
    slope, intercept = np.polyfit(values[:-1], values[1:], 1)
    node = net.node("Y")
    assert_allclose([node.coefficients["Y[t-1]"], node.mean], [slope, intercept], rtol=1e-9)
    assert_allclose(net.node("Y[0]").std, values.std(), rtol=1e-12)

    holed = with_holes(pd.DataFrame({"Y": values}), 0.1)
    net = pgm.fit("Y[t-1] -> Y", holed)
    assert_rises(net)
    assert_allclose(net.training.log_likelihood, net.log_likelihood(holed), rtol=1e-10)
    assert_allclose(net.node("Y").std, node.std, rtol=0.05)
