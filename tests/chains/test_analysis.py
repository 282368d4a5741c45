"""Classes, stationary distributions, hitting and powers of small chains."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import pgm
from pgm.errors import ConvergenceError, EvidenceError, ModelError, TooLargeError
from pgm.gallery import chains as gallery
from tests.chains import shapes, witness

forms = st.sampled_from([np.asarray, csr_array])


@pytest.fixture
def swinging():
    return pgm.MarkovChain({"a": [0, 1, 0], "b": [0.25, 0, 0.75], "c": [0, 1, 0]}, initial="a")


@pytest.fixture
def forked():
    start = {"start": 0.3, "trap": 0.2, "x": 0.5}
    return pgm.MarkovChain({"start": start, "trap": {"trap": 1}, "x": {"y": 1}, "y": {"x": 1}})


def test_cola_drinkers():
    cola = gallery.cola()
    assert cola.n_step(2).loc["Coke", "Coke"] == pytest.approx(0.83, rel=1e-12)
    assert cola.n_step(3).loc["Coke", "Pepsi"] == pytest.approx(0.219, rel=1e-12)
    assert_allclose(cola.distribution([0, 3, 100_000])["Coke"], [0.6, 0.6438, 2 / 3], rtol=1e-12)


def test_the_stationary_vector_is_a_left_eigenvector():
    assert_allclose(gallery.weather().stationary(), [0.75, 0.25], rtol=1e-14)
    damp = pgm.MarkovChain({"rain": 0.4, "dry": 0.2})
    assert damp.stationary()["rain"] == pytest.approx(0.25, rel=1e-14)


def test_a_periodic_chain_has_a_stationary_distribution_that_it_never_reaches(swinging):
    assert_allclose(swinging.stationary(), [0.125, 0.5, 0.375], rtol=1e-14)
    for even in (1000, 10**9, 10**30):
        assert_allclose(swinging.distribution(even), [0.25, 0, 0.75], rtol=1e-14)
        assert_allclose(swinging.distribution(even + 1), [0, 1, 0], rtol=1e-14)
    assert (swinging.period, swinging.is_aperiodic, swinging.is_irreducible) == (2, False, True)


def test_a_chain_can_be_aperiodic_with_no_self_loop():
    assert pgm.MarkovChain([[0, 1, 0], [0.5, 0, 0.5], [1, 0, 0]]).period == 1


def test_two_closed_classes_are_named_and_never_blended(forked):
    with pytest.raises(ModelError, match=r"\{'trap'\} and \{'x', 'y'\}"):
        forked.stationary()
    assert_allclose(forked.stationary_distributions(), [[0, 1, 0, 0], [0, 0, 0.5, 0.5]])
    assert_allclose(forked.stationary(start="start"), [0, 2 / 7, 5 / 14, 5 / 14], rtol=1e-14)
    assert forked.absorption().columns.tolist() == ["trap", ("x", "y")]


def test_summary_describes_each_state(forked):
    assert forked.summary().to_dict("list") == {
        "class": [0, 1, 2, 2],
        "kind": ["transient", "absorbing", "recurrent", "recurrent"],
        "period": [1, 1, 2, 2],
        "stationary": [0, 1, 0.5, 0.5],
        "return_time": [np.inf, 1, 2, 2],
    }


def test_a_target_that_may_be_missed_takes_for_ever(forked):
    assert forked.hitting_times("y").tolist() == [np.inf, np.inf, 1, 0]
    assert_allclose(forked.hitting_times({"trap", "x"}), [1 / 0.7, 0, 0, 1], rtol=1e-14)
    with pytest.raises(EvidenceError, match="Did you mean 'trap'"):
        forked.hitting_times("trapp")
    with pytest.raises(EvidenceError, match="empty"):
        forked.hitting_times([])


def test_gamblers_ruin():
    game, money = gallery.gamblers_ruin(goal=10), np.arange(11)
    assert_allclose(game.absorption()[10], money / 10, rtol=1e-13)
    assert_allclose(game.hitting_times([0, 10]), money * (10 - money), rtol=1e-13)


@given(witness.tables(), forms)
def test_classes_and_periods_follow_their_definitions(table, form):
    chain, expected = pgm.MarkovChain(form(table)), witness.classes(table)
    assert [(each, each.closed, each.period) for each in chain.classes()] == expected
    assert chain.is_irreducible == (len(expected) == 1)
    assert chain.period == np.lcm.reduce([period for _, closed, period in expected if closed])


@given(table=witness.tables(), form=forms)
def test_long_run_answers_are_exact_in_each_entry(either_way, table, form):
    chain = pgm.MarkovChain(form(table))
    closed = [group for group, closed, _ in witness.classes(table) if closed]
    shares = np.array([witness.stationary(table, group) for group in closed])
    ends = np.array([witness.hitting_probabilities(table, group) for group in closed]).T
    assert_allclose(chain.stationary_distributions(), shares, rtol=1e-12)
    assert_allclose(chain.absorption(), ends, rtol=1e-12)
    assert_allclose(chain.stationary(start=0), ends[0] @ shares, rtol=1e-12)
    assert_allclose(1 / chain.return_times(), shares.sum(axis=0), rtol=1e-12)


@given(table=witness.tables(), form=forms, data=st.data())
def test_hitting_is_exact_in_each_entry(either_way, table, form, data):
    targets = data.draw(st.lists(st.integers(0, len(table) - 1), min_size=1, max_size=2))
    chain = pgm.MarkovChain(form(table))
    for call in ("hitting_times", "hitting_probabilities"):
        expected = getattr(witness, call)(table, targets)
        assert_allclose(getattr(chain, call)(targets), expected, rtol=1e-12)


@given(witness.tables(), forms, st.integers(0, 300))
def test_powers_equal_repeated_products(table, form, steps):
    chain, expected = pgm.MarkovChain(form(table), initial=0), np.eye(len(table))
    for _ in range(steps):
        expected = expected @ table
    assert_allclose(chain.n_step(steps), expected, rtol=1e-11, atol=1e-290)
    assert_allclose(chain.distribution(steps), expected[0], rtol=1e-11, atol=1e-290)


def test_a_rare_move_adds_up_over_a_huge_power():
    chain = pgm.MarkovChain([[1 - 1e-15, 1e-15], [0, 1]], initial=0)
    assert chain.distribution(10**9)[1] == pytest.approx(-np.expm1(-1e-6), rel=1e-12)
    assert_allclose(chain.n_step(10**15).loc[0], [np.exp(-1), -np.expm1(-1)], rtol=1e-12)


@pytest.mark.parametrize("form", [csr_array.toarray, csr_array])
def test_both_sides_of_a_valley_deeper_than_the_smallest_float_are_found(form):
    up = np.where(np.arange(100) < 50, 1e-10, 0.5)
    shares = pgm.MarkovChain(form(shapes.birth_death(100, up, up[::-1]))).stationary()
    assert_allclose(shares[[0, 50, 99]], [0.5, 0, 0.5], rtol=1e-9)


def test_an_answer_beyond_the_range_of_a_float_is_refused():
    chain = pgm.MarkovChain(shapes.birth_death(500, up=0.01, down=0.9))
    with pytest.raises(ConvergenceError, match="1e308 steps"):
        chain.hitting_times(499)


def test_tables_over_the_memory_limit_are_refused(limit_memory):
    chain = pgm.MarkovChain(np.eye(300))
    limit_memory("100 KB")
    for call in (chain.absorption, chain.stationary_distributions, lambda: chain.n_step(2)):
        with pytest.raises(TooLargeError, match="Ask for"):
            call()


def test_too_many_steps_are_refused_at_once():
    with pytest.raises(pgm.TooLargeError, match="at most 2,000,000 steps"):
        pgm.gallery.weather().distribution(range(10**10))


@pytest.mark.parametrize("target", [np.arange(5) == 4, {4: 1, 0: 0}])
def test_flags_are_not_taken_for_the_states_zero_and_one(target):
    with pytest.raises(pgm.EvidenceError, match="not as flags or weights"):
        pgm.gallery.gamblers_ruin(goal=4).hitting_times(target)


@pytest.mark.parametrize("order", [1, 2])
def test_expected_visits_add_up_the_distribution_at_every_step(order):
    table = np.random.default_rng(order).dirichlet(np.ones(5), (5,) * order)
    table[..., 4] = 0  # The last state is never entered, and the one before never left.
    table[..., 3, :] = [0, 0, 0, 1, 0]
    chain = pgm.MarkovChain(table / table.sum(axis=-1, keepdims=True), order=order)
    start = 1 if order == 1 else (0, 1)
    expected = chain.distribution(range(order - 1, 900), start).sum()
    expected[3] = np.inf
    np.testing.assert_allclose(chain.expected_visits(start), expected, rtol=1e-9)
    np.testing.assert_allclose(chain.expected_visits().loc[start], expected, rtol=1e-9)


def test_a_recurrent_chain_visits_its_own_class_for_ever():
    visits = pgm.MarkovChain(np.eye(2)).expected_visits()
    assert visits.to_numpy().tolist() == [[np.inf, 0], [0, np.inf]]
