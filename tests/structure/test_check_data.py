import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pgm
from pgm.kernels.learning.g_test import _mean_share
from pgm.learning.structure.dependence import dependence
from pgm.learning.structure.sample import Sample
from tests.structure.simulate import simulate

TRUTH = pgm.DAG("A -> C <- B; C -> D -> E <- B")
DATA = simulate(TRUTH, 5000)


def test_the_statistics_are_those_of_scipy(either_way):
    data = simulate("Z -> X -> Y <- Z", 3000, evenness=50)
    [found] = pgm.check_data("X <- Z -> Y", data).itertuples()
    tables = [pd.crosstab(part.X, part.Y) for _, part in data.groupby("Z")]
    g, pearson = (
        sum(stats.chi2_contingency(t, lambda_=power)[0] for t in tables) for power in (0, 1)
    )
    assert (found.claim, found.degrees, found.rows, found.too_sparse) == (
        "X ⊥ Y | Z",
        12,
        3000,
        False,
    )
    assert found.statistic == pytest.approx(g, rel=1e-9)
    assert found.effect == pytest.approx(np.sqrt((pearson - 12) / (3000 * 2)), rel=1e-9)
    assert found.p_value == pytest.approx(stats.chi2.sf(g, 12), rel=0.1)


@pytest.mark.parametrize("margins", [(1, 1, 2), (3, 40, 100), (99, 98, 100), (500, 400, 2000)])
def test_the_mean_of_g_is_that_of_the_hypergeometric_distribution(margins):
    across, down, total = margins
    n = np.arange(1, min(across, down) + 1)
    expected = stats.hypergeom.pmf(n, total, across, down) @ (n * np.log(n * total / across / down))
    assert _mean_share(*map(float, margins)) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("rows", "states", "evenness"), [(2000, 2, 5), (500, 5, 20), (300, 3, 0.3)], ids=str
)
def test_a_true_graph_is_rejected_no_more_often_than_alpha(rows, states, evenness):
    runs = [pgm.check_data(TRUTH, simulate(TRUTH, rows, s, states, evenness)) for s in range(150)]
    alarms = sum(run.rejected.any() for run in runs)
    assert alarms <= stats.binom.ppf(0.99, len(runs), 0.05)
    assert (pd.concat(runs).p_value < 0.05).mean() < 0.07


@pytest.mark.parametrize("rows", [8, 12, 20, 30, 60])
def test_independent_coins_are_rejected_no_more_often_than_alpha(rows):
    """The exact chance that one of the 28 tests among 8 coins rejects, over every table."""
    chance = 0.0
    for heads in range(max(rows // 2 - 12, 1), rows // 2 + 1):
        for others in range(heads, rows // 2 + 1):
            mirrored = (1 + (heads < others)) * (1 + (2 * heads < rows)) * (1 + (2 * others < rows))
            margins = mirrored * stats.binom.pmf([heads, others], rows, 0.5).prod()
            both = np.arange(heads + 1)
            rejected = [
                coins_p_value(n, heads - n, others - n, rows - heads - others + n) < 0.05 / 28
                for n in both
            ]
            chance += margins * stats.hypergeom.pmf(both, rows, heads, others) @ rejected
    assert 0 <= 1 - (1 - chance) ** 28 <= 0.05
    assert chance > 0 or rows < 12


def coins_p_value(*counts):
    codes = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.int32)
    return dependence(Sample(None, codes, [2, 2], np.array(counts, float)), [0], [1], []).p_value


def test_the_effect_ignores_categories_that_never_occur():
    column = pd.Categorical([0, 1] * 500, range(5))
    [effect] = pgm.check_data("A; B", pd.DataFrame({"A": column, "B": column})).effect
    assert effect == pytest.approx(1, abs=1e-3)


def test_a_missing_arc_is_caught_and_listed_first():
    drawn = pgm.DAG("A -> C <- B; C -> D -> E")
    for seed in range(20):
        worst = pgm.check_data(drawn, simulate(TRUTH, 2000, seed)).iloc[0]
        assert (worst.claim, worst.rejected) == ("E ⊥ B | D", True)


def test_an_arc_that_acts_only_with_another_is_caught():
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 2)), columns=["A", "B"])
    found = pgm.check_data("A; B -> X", data.assign(X=data.A ^ data.B))
    assert found.claim[found.rejected].tolist() == ["X ⊥ A | B"]


def test_p_values_are_adjusted_as_holm_does():
    found = pgm.check_data("A; B; C", simulate("A -> B -> C", 150, seed=3))
    first, second, third = found.p_value
    expected = np.maximum.accumulate([3 * first, 2 * second, third]).clip(max=1)
    np.testing.assert_allclose(found.p_adjusted, expected, rtol=1e-12)


def test_thin_cells_are_flagged():
    assert pgm.check_data(TRUTH, DATA.head(25)).too_sparse.all()
    assert not pgm.check_data(TRUTH, simulate(TRUTH, 5000, evenness=20)).too_sparse.any()
    assert pgm.check_data("A; Fixed", DATA.assign(Fixed=1)).too_sparse.all()


def test_a_complete_graph_has_nothing_to_test():
    found = pgm.check_data("A -> B", DATA)
    assert found.empty
    assert list(found) == list(pgm.check_data(TRUTH, DATA))


def test_hidden_variables_leave_what_can_be_tested():
    found = pgm.check_data(TRUTH, DATA.drop(columns="C"), hidden="C")
    assert set(found.claim) == {"A ⊥ B", "E ⊥ A | D, B"}
    assert not found.rejected.any()


def test_chosen_claims_may_be_about_sets():
    found = pgm.check_data(TRUTH, DATA, claims="D ⊥ A, B | C")
    assert found[["claim", "rejected"]].to_numpy().tolist() == [["D ⊥ A, B | C", False]]
    with pytest.raises(pgm.ModelError, match="A -> C <- B is open"):
        pgm.check_data(TRUTH, DATA, claims=["A ⊥ B | C"])


def test_rows_with_holes_are_skipped_test_by_test_on_request():
    holed = DATA.assign(E=DATA.E.where(DATA.index >= 1000))
    found = pgm.check_data(TRUTH, holed, skip_missing=True)
    assert found.rows.tolist() == [4000 if "E" in claim else 5000 for claim in found.claim]


def test_claims_that_selection_could_break_are_not_tested():
    coins = np.random.default_rng(0).random((3, 2000)) < 0.5
    rows = pd.DataFrame(coins.T, columns=list("ABD")).assign(C=coins[0] | coins[1]).query("C")
    dag = pgm.DAG("A -> C <- B; D")
    assert pgm.check_data(dag, rows)["rejected"].any()
    marked = pgm.DAG(dag, selected="C")
    tests = pgm.check_data(marked, rows)
    assert len(tests) == len(pgm.check_data(dag, rows)) - 1
    assert not tests["rejected"].any()
    with pytest.raises(pgm.ModelError, match="selected on 'C'"):
        pgm.check_data(marked, rows, "A _|_ B")
