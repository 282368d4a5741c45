"""Testing, scoring and learning graphs on numeric and mixed columns."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import pgm
from pgm.kernels.jit import compilation
from pgm.learning.structure import linear_skeleton, pc, sample, skeleton
from tests.continuous.linear_data import linear_data
from tests.continuous.test_fit import FARM, U, Y, with_holes

METHODS = ["search", "pc", "tree"]
MIXED = FARM.sample(1000, seed=0)


def edges(dag):
    return set(map(frozenset, dag.edges))


def graph_of(parents):
    return pgm.DAG([(up, child) for child in parents for up in parents[child]], list(parents))


def p_value(x, y, *given):
    data = pd.DataFrame(dict(zip("XYAB", (x, y, *given), strict=False)))
    names = list(data)[2:]
    dag = pgm.DAG([(name, end) for name in names for end in "XY"], list(data))
    claim = f"X _|_ Y | {', '.join(names)}" if names else "X _|_ Y"
    return pgm.check_data(dag, data, claim)["p_value"][0]


@pytest.mark.parametrize("name", ["marks", "gaussian.test", "clgaussian.test", "sachs"])
def test_the_corpus_gives_its_known_figures(corpus, name):
    data = pd.read_csv(corpus / f"continuous/data/{name}.csv.gz")
    answers = json.loads((corpus / f"continuous/data/{name}.answers.json").read_text())
    kinds = "gaussian" if name == "marks" else None
    for graph in (answers["known"], answers["hill_climb"]):
        assert_allclose(
            pgm.score(graph_of(graph["parents"]), data, kinds=kinds), graph["bic"], 1e-12
        )

    known = answers["known"]
    net = pgm.fit(graph_of(known["parents"]), data, kinds=kinds)
    assert_allclose(net.training.log_likelihood, known["loglik"], rtol=1e-12)
    for variable, expected in known["fit"].items():
        if "variance" in expected:
            node = net.node(variable)
            slopes = [np.ravel(node.coefficients[parent]) for parent in expected["parents"]]
            found = np.array([np.ravel(node.mean), np.ravel(node.cov), *slopes])
            rows = [expected["intercept"], expected["variance"], *np.transpose(expected["weights"])]
            assert_allclose(np.sort(found), np.sort(rows), rtol=1e-8)

    for test in answers["fisher_z"]:
        columns = data[[test["x"], test["y"], *test["given"]]].to_numpy().T + 0.5
        assert_allclose(p_value(*columns), test["p"], rtol=1e-7)
    found = pgm.learn_structure(data, kinds=kinds)
    assert pgm.score(found, data, kinds=kinds) > answers["hill_climb"]["bic"] - 1e-6
    if "pc" in answers:
        theirs = answers["pc"]["directed"] + answers["pc"]["undirected"]
        ours = pgm.learn_structure(data, "pc", kinds=kinds, alpha=answers["pc"]["alpha"])
        assert edges(ours) == set(map(frozenset, theirs))


def test_the_score_is_the_fitted_likelihood_less_the_parameters():
    likelihood = pgm.fit(FARM.dag, MIXED).training.log_likelihood
    assert_allclose(pgm.score(FARM.dag, MIXED), likelihood - 16 / 2 * np.log(1000), rtol=1e-12)


def test_collinear_columns_gain_nothing_and_say_nothing():
    rows = pd.DataFrame({"u": 1e9 + U + 0.5, "v": 2 * U + 0.5, "y": Y + 0.5})
    gain = pgm.score("u -> y <- v", rows) - pgm.score("u -> y; v", rows)
    assert_allclose(gain, -np.log(4) / 2, rtol=1e-9)
    with pytest.raises(pgm.EvidenceError, match="'v' is an exact linear function of 'u'"):
        pgm.score("u -> v", rows)
    [test] = pgm.check_data("v <- u -> y", rows).itertuples()
    assert (test.p_value, test.degrees, test.too_sparse) == (1, 0, True)

    rows = MIXED.assign(Inches=MIXED["Rain"] / 25.4, Same=0.5)
    for data in (rows, rows.select_dtypes("number")):
        found = pgm.learn_structure(data)
        assert {"Rain", "Inches"} in edges(found)
        assert not any("Same" in edge for edge in edges(found))
        assert not any({"Rain", "Inches"} <= set(found.parents(name)) for name in data)


def test_a_rare_state_neither_attracts_arcs_nor_hides_them():
    rng = np.random.default_rng(0)
    rows = MIXED.astype({"Soil": str}).assign(Noise=rng.choice(["a", "b"], 1000))
    rows.loc[0, ["Soil", "Noise"]] = "peat", "c"
    assert edges(pgm.learn_structure(rows)) == edges(FARM.dag)
    with pytest.raises(pgm.EvidenceError, match=r"state of 'Soil' holds, in 1 of the rows"):
        pgm.score(FARM.dag, rows)


def true_independences(rng, count):
    def noise():
        return rng.normal(size=count)

    def chance(p):
        return rng.random(count) < p

    x, z, state = noise(), noise(), chance(0.4)
    mixture = 3 * state + noise()
    return {
        "logistic": (chance(expit(2 * x)), x + noise(), x),
        "three states": (np.digitize(x + z + noise(), [-1, 1]), chance(expit(x - z)), x, z),
        "below a mixture": (mixture + noise() > 1, state, mixture),
        "curved": (x * x + noise() > 1, x * x + noise(), x),
        "one threshold": ((x > 0) ^ chance(0.1), (x > 0) ^ chance(0.1), x),
        "steep": (chance(expit(8 * (x + z))), chance(expit(8 * (x + z))), x, z),
        "rare and skewed": (chance(0.04), np.exp(noise())),
        "slopes by state": (x * state + noise(), x - state + noise(), x, state),
    }


def test_true_independences_are_rejected_no_more_than_the_level():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(
        {name: p_value(*columns) for name, columns in true_independences(rng, count).items()}
        for count in [60, 600] * 10
    )
    assert (found < 0.05).to_numpy().mean() < 0.08
    assert (found < 0.05).sum().max() <= stats.binom.isf(0.001, len(found), 0.05)


@pytest.mark.parametrize(
    "rule",
    [
        lambda a, b: np.exp(a / 2) + b > 1,
        lambda a, b: abs(a + 0.7 * b) > 0.8,
        lambda a, b: a * a + b * b > 2,
        lambda a, b: (a > -0.3) & (b > -0.3),
    ],
    ids=["blend", "band", "ring", "corner"],
)
def test_two_states_that_jump_at_one_boundary_are_still_independent(rule):
    rng = np.random.default_rng(0)
    found = []
    for a, b in rng.normal(size=(10, 2, 1500)):
        first, second = rng.random((2, 1500)) < 0.02
        found.append(p_value(rule(a, b) ^ first, rule(a, b) ^ second, a, b))
    assert sum(p < 0.05 for p in found) <= 2
    assert min(found) > 1e-3
    shared = rng.random(1500) < 0.05
    assert p_value(rule(a, b) ^ first ^ shared, rule(a, b) ^ second ^ shared, a, b) < 1e-6


def test_a_few_claims_among_many_columns_take_only_their_own_covariances():
    data = linear_data(40, 2, 100, 0)[1]
    rows = sample.read_sample(data)
    found = [rows.covariances((), [[7, 3]])[1][:, :, 0, 0]]
    assert not rows._kept
    found += [rows.covariances((), [[7, 3]])[1][:, :, 0, 0] for _ in range(10)]
    assert rows._kept
    assert_allclose(found, [data.iloc[:, [7, 3]].corr()] * 11, rtol=1e-12)


def test_a_state_that_changes_a_mean_a_spread_or_a_slope_is_caught():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1000))
    state = rng.random(1000) < expit(x)
    for y in (x + 0.5 * state + noise, x + (1 + state) * noise, (state - 0.5) * x + noise):
        assert p_value(state, y, x) < 1e-4
    assert p_value(state, rng.random(1000) < expit(x + state), x) < 1e-4


def test_few_rows_get_no_less_than_the_exact_p_value():
    x = np.arange(8) + 0.5
    y = x + np.random.default_rng(0).normal(0, 0.5, 8)
    assert_allclose(p_value(x, y), stats.pearsonr(x, y).pvalue, rtol=1e-8)


def test_claims_about_sets_may_mix_kinds():
    tests = pgm.check_data(FARM.dag, MIXED, "Soil, Acidity _|_ Rain")
    assert not tests["rejected"].any()
    loose = pgm.DAG("Soil -> Acidity; Rain -> Yield -> Price")
    assert pgm.check_data(loose, MIXED, "Soil, Acidity _|_ Yield, Price")["rejected"].all()


def test_weights_holes_units_and_offsets_change_nothing():
    rows = MIXED[:300]
    times = np.random.default_rng(0).integers(0, 3, 300)
    repeated = rows.loc[rows.index.repeat(times)]
    moved = rows.assign(Rain=rows["Rain"] + 1e7, Price=rows["Price"] * 1e-30)
    expected = pgm.check_data(FARM.dag, repeated)
    pd.testing.assert_frame_equal(pgm.check_data(FARM.dag, moved, weights=times), expected)
    assert_allclose(pgm.score(FARM.dag, rows, weights=times), pgm.score(FARM.dag, repeated), 1e-12)
    for method in METHODS:
        for columns in (list(rows), ["Rain", "Yield", "Price"]):
            weighted = pgm.learn_structure(moved[columns], method, weights=times)
            assert weighted == pgm.learn_structure(repeated[columns], method)

    holed = with_holes(rows, 0.1)
    with pytest.raises(pgm.EvidenceError, match="Values are missing"):
        pgm.check_data(FARM.dag, holed)
    claim = "Soil _|_ Price | Yield"
    pd.testing.assert_frame_equal(
        pgm.check_data(FARM.dag, holed, claim, skip_missing=True),
        pgm.check_data(FARM.dag, holed[["Soil", "Price", "Yield"]].dropna(), claim),
    )


@pytest.mark.parametrize("method", ["search", "pc"])
def test_a_mixed_graph_is_recovered(method):
    assert pgm.learn_structure(MIXED.iloc[:, ::-1], method) == FARM.dag


def test_the_mixed_tree_is_the_likeliest_that_can_be_fitted():
    rows = MIXED[["Price", "Yield", "Soil", "Rain"]]
    trees = [
        pgm.DAG([("Soil", first), (second_parent, second), (third_parent, third)])
        for first, second, third in permutations(["Price", "Yield", "Rain"])
        for second_parent in ("Soil", first)
        for third_parent in ("Soil", first, second)
    ]
    *others, found = (
        pgm.fit(dag, rows).training.log_likelihood
        for dag in [*trees, pgm.learn_structure(rows, "tree")]
    )
    assert_allclose(found, max(others), rtol=1e-12)


def test_covariances_that_are_not_kept_give_the_same_graph(monkeypatch):
    expected = pgm.learn_structure(MIXED)
    monkeypatch.setattr(sample, "KEPT_COVARIANCES", 0)
    assert pgm.learn_structure(MIXED) == expected


@pytest.mark.parametrize("seed", range(3))
def test_the_search_by_order_ends_where_no_arc_can_gain(seed):
    truth, data = linear_data(5, 2.5, 200, seed)
    found = pgm.learn_structure(data, seed=seed)
    best = pgm.score(found, data)
    assert best > pgm.score(truth, data) - 1e-6
    for arc in permutations(data, 2):
        arcs = (set(found.edges) - {arc[::-1]}) ^ {arc}
        try:
            other = pgm.DAG(sorted(arcs), list(data))
        except pgm.PGMError:
            continue
        assert pgm.score(other, data) < best + 1e-6


def test_the_search_by_order_is_the_same_when_compiled():
    data = linear_data(8, 3, 300, 0)[1]
    options = {"required": "V5 -> V0", "forbidden": "V1 -> V2", "max_parents": 3}
    found = []
    for mode in ("never", "always"):
        with compilation(mode):
            found.append([pgm.learn_structure(data), pgm.learn_structure(data, **options)])
    assert found[0] == found[1]


@pytest.mark.parametrize("method", METHODS)
def test_what_is_known_is_obeyed(method):
    data = linear_data(6, 4, 300, 0)[1]
    free = pgm.learn_structure(data, method)
    barred = [free.edges[0], free.edges[0][::-1]]
    needed = next(arc for arc in permutations(data, 2) if set(arc) not in edges(free))
    found = pgm.learn_structure(data, method, [needed], barred, max_parents=2)
    assert needed in found.edges
    assert not set(barred) & set(found.edges)
    assert max(len(found.parents(name)) for name in data) <= 2


@pytest.mark.parametrize(("seed", "rows"), [(0, 30), (1, 300), (2, 2000)])
def test_pc_in_batches_equals_pc_test_by_test(monkeypatch, seed, rows):
    data = linear_data(9, 4, rows, seed)[1]
    data["Sum"] = data["V0"] + data["V1"]
    monkeypatch.setattr(linear_skeleton, "TESTED_CELLS", 200)
    with monkeypatch.context() as patch:
        patch.delattr(skeleton, "dependence")
        batched = pgm.learn_structure(data, "pc")
    monkeypatch.setattr(pc, "LinearSkeleton", skeleton.Skeleton)
    assert batched == pgm.learn_structure(data, "pc")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_handful_of_rows_gives_a_graph_that_can_be_fitted(method, rows):
    for data in (MIXED[:rows], MIXED[["Rain", "Price"]][:rows], MIXED[["Rain"]][:rows]):
        net = pgm.fit(pgm.learn_structure(data, method), data)
        assert np.isfinite(net.training.log_likelihood)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pgm.score("Rain -> Soil", MIXED), "pgm.discretize"),
        (lambda: pgm.learn_structure(MIXED, required="Rain -> Soil"), "pgm.discretize"),
        (lambda: pgm.score("Rain", MIXED[["Rain"]] * 1e-200), "too small to square"),
        (
            lambda: pgm.fit("Rain -> Price", MIXED.assign(Price=MIXED["Price"] * 1e-200)),
            "too small",
        ),
        (lambda: pgm.score(FARM.dag, MIXED, "bdeu"), "BDeu is for states"),
        (lambda: pgm.score("Rain", MIXED.assign(Rain=0.5)), "'Rain' never varies"),
        (lambda: pgm.check_data(FARM.dag, MIXED, kinds="gaussian"), "Soil must be a number"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pgm.PGMError, match=message):
        call()
