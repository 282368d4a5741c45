"""The bounds and the policy of a POMDP, against slow witnesses and known answers."""

import itertools
import json
import time

import numpy as np
import pytest
from scipy import sparse

import pgm
from pgm import gallery
from pgm.kernels.jit import compilation
from pgm.kernels.pomdp import sawtooth, tuning
from pgm.solvers.pomdp.sawtooth import best_points, interpolate
from pgm.templates.pomdps import search
from tests.pomdp.witness import expectimax, model_of, random_tables, returns

pytestmark = pytest.mark.filterwarnings("error")


def assert_holds(best, value, slack=0.0):
    assert best.lower - slack <= value <= best.upper + slack


def test_the_tiger():
    best = gallery.tiger().solve()
    assert best.converged
    assert round(best.lower, 4) == 19.3714
    assert_holds(best, 19.371368374395217, 1e-9)
    beliefs = [[p, 1 - p] for p in (0, 0.03, 0.05, 0.5, 0.95, 0.97)]
    assert list(map(best.action, beliefs)) == ["open-left"] * 2 + ["listen"] * 3 + ["open-right"]


@pytest.mark.parametrize("seed", range(12))
def test_a_short_horizon_equals_the_unrolled_network(seed):
    tables = random_tables(seed, 2 + seed % 3, 2 + seed % 2, 1 + seed % 3)
    discount = [1, 0.9, 0.3, 0][seed % 4]
    steps = 1 + seed % 5
    model = model_of(tables, discount)
    best = model.solve(tol=1e-9, horizon=steps)
    values = expectimax(tables, discount, steps)
    assert best.converged
    assert_holds(best, values.max())
    assert values[best.action()] == pytest.approx(values.max(), abs=1e-9)
    assert model.unroll(steps).solve().expected_utility == pytest.approx(values.max(), abs=1e-12)


@pytest.mark.parametrize("direct", [0, 10**6], ids=["iterated", "factorised"])
@pytest.mark.parametrize("seed", range(5))
def test_every_estimate_holds_the_value(seed, direct, monkeypatch):
    monkeypatch.setattr(tuning, "DIRECT_UNKNOWNS", direct)
    monkeypatch.setattr(tuning, "CHEAP_LOOP", 0 if seed == 3 else 10**6)
    scale = 10.0 ** [0, -100, 100, 0, 6][seed]
    tables = random_tables(seed, scale=scale)
    value = expectimax(tables, 0.1, 7).max()
    for tol in (1, 1e-2, 1e-6):
        best = model_of(tables, 0.1).solve(tol * scale)
        assert best.converged
        assert_holds(best, value, 4e-7 * scale)


@pytest.mark.parametrize("seed", range(4))
def test_a_long_horizon_comes_to_the_same_value(seed):
    model = model_of(random_tables(seed + 20, 4, 3), 0.5)
    endless, long = model.solve(), model.solve(horizon=20)
    assert max(endless.lower, long.lower) <= min(endless.upper, long.upper) + 1e-4


@pytest.mark.parametrize("seed", range(6))
def test_a_perfect_sensor_gives_the_values_of_the_mdp(seed):
    moves, _, rewards, _ = random_tables(seed, 6, 3)
    mdp = pgm.MDP.from_arrays(moves, rewards, [0.5, 0.95, 0.999][seed % 3])
    seen = mdp.solve()
    best = pgm.POMDP(mdp, np.eye(6)).solve(1e-5)
    assert_holds(best, seen.q_values.mean().max(), 1e-8)
    assert np.allclose([best.value(state) for state in range(6)], seen.values, rtol=0, atol=1e-4)
    limited = pgm.POMDP(mdp, np.eye(6), initial=2).solve(1e-9, horizon=5)
    assert_holds(limited, mdp.solve(horizon=5).values.loc[0, 2], 1e-12)


def test_a_choice_far_ahead_is_found(monkeypatch):
    """The tiger's doors are at the end of a corridor of 15 steps."""
    monkeypatch.setattr(tuning, "DIRECT_UNKNOWNS", 0)
    moves = np.array([np.eye(32, k=2)] * 3)
    moves[:, 30:, 30:] = [np.eye(2), np.full((2, 2), 0.5), np.full((2, 2), 0.5)]
    rewards = np.vstack([np.zeros((30, 3)), [[-1, -100, 10], [-1, 10, -100]]])
    sensor = np.full((3, 32, 2), 0.5)
    sensor[0, 30:] = [[0.85, 0.15], [0.15, 0.85]]
    best = pgm.POMDP(pgm.MDP.from_arrays(moves, rewards, 0.95), sensor, {0: 0.5, 1: 0.5}).solve()
    assert best.converged
    assert_holds(best, 0.95**14 * (1 + 19.371368374395217), 1e-9)


@pytest.mark.parametrize("horizon", [None, 12])
@pytest.mark.parametrize("seed", range(3))
def test_simulated_returns_agree_with_the_bounds(seed, horizon):
    model = model_of(random_tables(seed + 40, 4, 3, 3), 0.8)
    best = model.solve(horizon=horizon)
    found = returns(model.simulate(best, horizon or 40, seed, episodes=2000), 0.8)
    assert_holds(best, found.mean(), 4 * found.sem() + 1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_policy_that_stopped_early_earns_its_vectors(seed):
    """Each vector is at most its own backup, which is what makes the lower bound a promise."""
    tables = moves, sensor, rewards, _ = random_tables(seed + 60, 5, 3, 3)
    [plans] = model_of(tables, 0.95).solve(tol=0.5)._estimate.plans
    for action, following, vector in zip(*vars(plans).values(), strict=True):
        later = (sensor[action] * plans.vectors[following].T).sum(axis=1)
        assert (vector <= rewards[:, action] + 0.95 * moves[action] @ later + 1e-11).all()


@pytest.mark.parametrize("seed", range(4))
def test_both_tiers_interpolate_alike(seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((90, 7)) ** [1, 300][seed % 2] * (rng.random((90, 7)) < 0.6)
    rows[:, seed] += 1e-300
    rows /= rows.sum(axis=1, keepdims=True)
    beliefs, points = sparse.csr_array(rows[20:]), sparse.csr_array(rows[:30])
    gains = rng.integers(1, 4, 30) * 1.0
    expected = best_points(beliefs, points, gains)
    assert all(map(np.array_equal, sawtooth.compiled_best_points(beliefs, points, gains), expected))
    points = sparse.vstack([sparse.eye_array(7), points], format="csr")
    weights = interpolate(beliefs, points, np.append(np.zeros(7), -gains), lambda: None)
    assert weights.min() >= 0
    assert weights[:, 7:].nnz
    assert np.allclose((weights @ points).toarray(), rows[20:], rtol=1e-14, atol=1e-300)


def test_the_result_is_the_same_in_either_tier():
    found = []
    for mode in ("always", "never"):
        with compilation(mode):
            best = model_of(random_tables(7, 5, 3, 3), 0.9).solve(0.01)
            assert sawtooth.SAWTOOTH.pays(0) == (mode == "always")
        found.append((best.lower, best.upper, best.vectors().to_numpy().tolist()))
    assert found[0] == found[1]


@pytest.mark.parametrize("horizon", [None, 6])
@pytest.mark.parametrize("ticks", [1, 10, 45])
def test_a_search_that_runs_out_of_time_says_so(ticks, horizon, monkeypatch):
    model = gallery.tiger()
    value = model.solve(1e-7, horizon).lower
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    with pytest.warns(pgm.ConvergenceWarning, match=f"after {ticks} s"):
        best = model.solve(horizon=horizon, timeout=ticks)
    assert not best.converged
    assert "stopped short" in repr(best)
    assert_holds(best, value, 1e-7)


@pytest.mark.parametrize("horizon", [None, 6])
def test_other_reasons_to_stop(horizon, monkeypatch):
    with pytest.warns(pgm.ConvergenceWarning, match="rounding"):
        best = gallery.tiger(0.75).solve(1e-18, horizon)
    assert best.upper - best.lower < 1e-9
    monkeypatch.setattr(search, "MOST_ENTRIES", 10)
    with pytest.warns(pgm.ConvergenceWarning, match="Give a timeout"):
        assert not gallery.tiger().solve(horizon=horizon).converged
    assert gallery.tiger().solve(horizon=horizon, timeout=600).converged
    monkeypatch.undo()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pgm.solvers.pomdp.points.Points.refine", interrupt)
    with pytest.warns(pgm.ConvergenceWarning, match="interrupted"):
        assert_holds(gallery.tiger().solve(horizon=horizon), 4.428531 if horizon else 19.3714, 1e-4)


def test_a_search_stops_at_the_memory_limit(limit_memory):
    model = model_of(random_tables(1, 12, 3, 4), 0.95)
    limit_memory("1 MB")
    with pytest.warns(pgm.ConvergenceWarning, match="limit of memory"):
        best = model.solve(1e-6)
    assert 0 < best.upper - best.lower < 10


SMALL = ["tiger_95", "tiger_aaai", "paint_95", "shuttle_95", "4x3_95", "three_state", "zmdp_test04"]


@pytest.mark.parametrize("name", [*SMALL, "hallway", "tag"])
def test_the_corpus(name, corpus):
    known = json.loads((corpus / "pomdp" / "answers.json").read_text())[name]
    model = pgm.load(corpus / "pomdp" / known["file"])
    sizes = [len(getattr(model, key)) for key in ("states", "actions", "observations")]
    assert sizes == [known["states"], known["actions"], known["observations"]]
    best = model.solve({"hallway": 0.3, "tag": 12}.get(name, 1e-3))
    assert best.converged
    # SARSOP prints six digits, and does not rescale a row of three times 0.333333.
    slack = 2e-6 * abs(known["sarsop"]["upper"])
    assert best.lower <= known["sarsop"]["upper"] + slack
    assert best.upper >= known["sarsop"]["lower"] - slack
    if "value" in (exact := known.get("pomdp_solve", {})):
        assert_holds(best, exact["value"], 1e-7)
        vectors = np.array([each["values"] for each in exact["alpha"]])
        for belief in np.random.default_rng(0).dirichlet(np.ones(sizes[0]), 20):
            assert best.value(belief) <= (vectors @ belief).max() + 1e-7
