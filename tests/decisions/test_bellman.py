"""The MDP solvers against enumeration, one another, and exact arithmetic."""

import json
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from pgm import MDP, ConvergenceError
from pgm.gallery.decisions import grid_world
from pgm.kernels.bellman import tuning
from pgm.kernels.chains import rows as layouts
from pgm.kernels.jit import compilation
from pgm.solvers.bellman import modified_policy_iteration, sweeps, thin
from pgm.solvers.bellman.backups import Backups
from tests.decisions.witness import arrays, every_value, random_mdp, table

seeds = st.integers(0, 10**6)
discounts = st.sampled_from([0, 0.5, 0.9, 0.99])


@pytest.fixture(params=["solve", "value_iteration", "policy_iteration"])
def solve(request):
    return lambda mdp: getattr(mdp, request.param)()


def close(found, expected, within=1e-8):
    assert_allclose(np.asarray(found, float), expected, rtol=0, atol=within)


@given(seed=seeds, discount=discounts)
def test_each_solver_equals_the_best_of_all_policies(solve, seed, discount):
    mdp = random_mdp(seed, 4, discount, ending=0.15 * (seed % 2))
    best, truth = solve(mdp), np.max(list(every_value(mdp, discount)), axis=0)
    assert best.error_bound <= 1e-8
    close(best.values, truth, best.error_bound + 1e-11)
    close(mdp.evaluate(best.policy), truth)
    close(best.q_values.max(axis=1).fillna(0), truth, 2e-8)


@pytest.mark.parametrize("seed", range(60))
def test_no_discount_gives_the_limit_of_slight_discounts_or_raises(solve, seed):
    rewards = [(-2, -1, 0, 0), (0, 0, 0, 0, 1), (-3, -3, -3, 0, 0, np.sqrt(2))][seed % 3]
    mdp = random_mdp(seed, 4, 1, rewards=rewards)
    limit = np.max(list(every_value(mdp, 1 - 1e-9)), axis=0)
    if np.abs(limit).max() > 1e5:
        with pytest.raises(ConvergenceError, match="unbounded"):
            solve(mdp)
    else:
        best = solve(mdp)
        close(best.values, limit, 1e-4)
        close(mdp.evaluate(best.policy), best.values)


@pytest.mark.parametrize("discount", [0.6, 0.95, 1])
@pytest.mark.parametrize("seed", range(4))
def test_the_three_solvers_agree_on_values_and_ties(either_way, seed, discount):
    rewards = (-2, -1, -1, 0) if discount == 1 else (0, 1)
    mdp = random_mdp(seed, 45, discount, rewards=rewards, ending=0.2 * (seed % 2 or discount == 1))
    exact = mdp.policy_iteration()
    for other in (mdp.solve(), mdp.value_iteration()):
        close(other.values, exact.values, other.error_bound + exact.error_bound)
        assert other.policy.equals(exact.policy)


def ring(size):
    ahead = sparse.eye_array(size, k=1) + sparse.eye_array(size, k=1 - size)
    rewards = np.random.default_rng(0).normal(size=(size, 2))
    return [0.7 * ahead + 0.3 * ahead.T, ahead.T], rewards


def blocks(size):
    """Dense, but with two halves that are rarely left."""
    rng = np.random.default_rng(1)
    halves = np.arange(size) < size // 2
    moves = rng.random((3, size, size)) * np.where(halves[:, None] == halves, 1, 1e-4)
    return moves / moves.sum(axis=2, keepdims=True), rng.random((size, 3)) + halves[:, None]


def torus(size):
    side = int(size**0.5)
    [drift, back], _ = ring(side)
    rewards = np.random.default_rng(3).normal(size=(size, 3))
    pairs = [(drift, back), (back.T, drift), (drift.T, drift.T)]
    return [sparse.kron(*pair, format="csr") for pair in pairs], rewards


def well_mixed(size):
    rng = np.random.default_rng(2)
    return rng.dirichlet(np.ones(size), (4, size)), rng.normal(size=(size, 4))


@pytest.mark.parametrize("tol", [0.1, 1e-8])
@pytest.mark.parametrize("discount", [0.9, 0.999])
@pytest.mark.parametrize("build", [ring, torus, blocks, well_mixed])
def test_the_error_bound_is_true_however_the_process_mixes(build, discount, tol):
    mdp = MDP.from_arrays(*build(400), discount)
    best, exact = mdp.solve(tol), mdp.policy_iteration()
    moves, rewards = build(400)
    backup = np.max(
        [r + discount * (m @ exact.values) for m, r in zip(moves, rewards.T, strict=True)], axis=0
    )
    close(backup, exact.values, 1e-11)
    assert best.error_bound <= tol
    close(best.values, exact.values, best.error_bound + exact.error_bound)
    close(mdp.evaluate(best.policy), exact.values, 3 * tol)


@pytest.mark.parametrize("discount", [0.9, 0.999, 1])
def test_a_symmetric_grid_breaks_its_ties_the_same_way_by_any_solver(discount):
    mdp = grid_world(["." * 19 + "+"] + ["." * 20] * 19, discount=discount)
    best, exact = mdp.solve(1e-6), mdp.policy_iteration()
    close(best.values, exact.values, 1e-6)
    assert {best.policy[(at, at)] for at in range(1, 20)} == {"up"}
    assert {exact.policy[(at, at)] for at in range(1, 20)} == {"up"}


def test_uncompiled_sweeps_solve_a_slow_process(either_way):
    mdp = MDP.from_arrays(*ring(50), 0.99)
    close(mdp.solve().values, mdp.policy_iteration().values)


@given(seed=seeds, discount=st.sampled_from([0.5, 1]), horizon=st.integers(1, 5))
def test_a_finite_horizon_equals_the_unrolled_network(seed, discount, horizon):
    mdp, start = random_mdp(seed, 4, discount), seed % 4
    best, net = mdp.solve(horizon=horizon), mdp.unroll(horizon, start)
    assert best.values.shape == best.policy.shape == (horizon, 4)
    close(net.solve().expected_utility, best.values.loc[0, start], 1e-12)
    close(mdp.evaluate(best.policy), best.values, 1e-12)
    close(best.q_values.max(axis=1).fillna(0), best.values.to_numpy().ravel(), 1e-12)


@given(seed=seeds)
def test_a_randomised_policy_solves_its_linear_system(seed):
    mdp = random_mdp(seed, 5, 0.9)
    moves, rewards = arrays(mdp)
    chances = np.random.default_rng(seed).random(rewards.shape) * ~np.isnan(rewards)
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)
    mixed = np.einsum("sa,ast->st", chances, moves)
    truth = np.linalg.solve(np.eye(5) - 0.9 * mixed, np.nansum(chances * rewards, axis=1))
    policy = pd.DataFrame(chances).iloc[::-1, ::-1]
    close(mdp.evaluate(policy), truth, 1e-12)
    live = ~np.isnan(rewards).all(axis=1)
    close(mdp.chain(policy).transition.to_numpy()[:5, :5][live], mixed[live], 1e-15)


def knife(rewards=(4, 1, 1, -2), discount=0.99):
    cut, hone, hack, mend = rewards
    rows = table(
        ("sharp", "cut", "sharp", 0.7, cut),
        ("sharp", "cut", "blunt", 0.3, cut),
        ("sharp", "hone", "sharp", 1, hone),
        ("blunt", "cut", "blunt", 1, hack),
        ("blunt", "hone", "sharp", 0.9, mend),
        ("blunt", "hone", "blunt", 0.1, mend),
    )
    return MDP(rows, discount)


def test_the_values_are_right_and_not_only_the_policy(solve):
    best = solve(knife())
    assert best.policy.to_dict() == {"sharp": "cut", "blunt": "hone"}
    close(best.values, [251.2520868114, 246.2437395659])
    close(solve(knife([1] * 4)).values, [100, 100])
    assert solve(knife([0] * 4)).values.tolist() == [0, 0]


def test_reaching_the_iteration_limit_names_it():
    with pytest.raises(ConvergenceError, match="max_iter=3"):
        knife().value_iteration(max_iter=3)
    with pytest.raises(ConvergenceError, match="max_iter=3"):
        grid_world().value_iteration(max_iter=3)


def test_tied_actions_go_to_the_first_and_end_policy_iteration(solve):
    rows = [("fork", "left", "west", 1, 0), ("fork", "right", "east", 1, 0)]
    for side in ("west", "east"):
        for action in ("left", "right"):
            rows += [(side, action, side, 0.8, 1), (side, action, "fork", 0.2, 1)]
    mdp = MDP(table(*rows), 0.95)
    close(solve(mdp).values, [15.9663865546, 16.8067226891, 16.8067226891])
    assert set(solve(mdp).policy) == {"left"}
    assert mdp.policy_iteration().iterations == 1


@pytest.mark.parametrize("scale", [1e3, 1e9, 1e100])
def test_large_values_are_right_to_their_last_digits(solve, scale):
    discount = 1 - 2**-12
    rows = table(
        (0, 0, 0, 0.75, scale), (0, 0, 1, 0.25, scale), (1, 0, 0, 0.5, 0), (1, 0, 1, 0.5, 0)
    )
    best, g = solve(MDP(rows, discount)), Fraction(discount)
    truth = Fraction(scale) / (1 - g * 3 / 4 - g / 4 * (g / 2) / (1 - g / 2))
    assert abs(Fraction(best.values[0]) - truth) <= best.error_bound
    assert best.error_bound <= max(1e-8, 1e-14 * truth)


@pytest.mark.parametrize("scale", [1e3, 1e9])
def test_large_values_are_refined_in_a_large_process(monkeypatch, scale):
    monkeypatch.setattr(tuning, "EXACT_STATES", 0)
    moves, rewards = ring(150)
    mdp = MDP.from_arrays(moves, scale * (1 + rewards / 100), 0.999)
    best, exact = mdp.solve(), mdp.policy_iteration()
    assert best.error_bound <= max(1e-8, 1e-11 * scale)
    close(best.values, exact.values, best.error_bound + exact.error_bound)


def test_a_tolerance_finer_than_a_float_raises():
    with pytest.raises(ConvergenceError, match="known only to within"):
        knife().solve(tol=1e-20)


def test_values_beyond_the_range_of_a_float_raise(solve):
    with pytest.raises(ConvergenceError, match="float"):
        solve(knife([1e308] * 4))


def test_a_huge_penalty_does_not_blur_the_other_choices(solve):
    rows = table(
        ("a", "trap", "a", 1, -1e18), ("a", "less", "a", 1, 1), ("a", "more", "a", 1, 1.00001)
    )
    best = solve(MDP(rows, 0.9))
    assert best.policy["a"] == "more"
    close(best.values, [10.0001])


def test_a_free_loop_is_left_for_a_prize_and_kept_to_avoid_a_cost(solve):
    for prize, action in ((1, "go"), (0, "wait"), (-1, "wait")):
        best = solve(MDP(table(("a", "wait", "a", 1, 0), ("a", "go", "b", 1, prize)), 1))
        assert (best.values["a"], best.policy["a"]) == (max(prize, 0), action)


def test_waiting_does_not_put_off_a_cost_that_follows_a_prize(solve):
    rows = table(("a", "wait", "a", 1, 0), ("a", "go", "b", 1, 5), ("b", "go", "c", 1, -3))
    assert solve(MDP(rows, 1)).values.tolist() == [2, -3, 0]


def test_a_loop_whose_rewards_cancel_is_left_at_its_peak(solve):
    rows = [("a", "on", "b", 1, 1), ("b", "on", "a", 1, -1)]
    best = solve(MDP(table(*rows, ("a", "out", "c", 1, 0), ("b", "out", "c", 1, 0)), 1))
    assert best.values.tolist() == [1, 0, 0]
    assert best.policy.tolist() == ["on", "out", None]


def test_a_fair_bet_for_ever_is_worth_nothing(solve):
    rows = table(("a", "bet", "a", 0.1, 2.7), ("a", "bet", "a", 0.9, -0.3))
    assert solve(MDP(rows, 1)).values["a"] == 0


def test_a_rare_exit_is_waited_for(solve):
    rows = [
        ("a", "now", "b", 1, 1),
        ("a", "wait", "a", 1 - 1e-9, 0),
        ("a", "wait", "b", 1e-9, 1.001),
    ]
    close(solve(MDP(table(*rows), 1)).values, [1.001, 0])


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "spin", "a", 1, 1e-9), ("a", "stop", "b", 1, 100)],
        [("a", "spin", "a", 1, -1)],
        [("a", "on", "b", 1, 1), ("b", "on", "a", 1, -1)],
        [("a", "on", "b", 1, 2), ("b", "on", "a", 1, -1), ("b", "stop", "c", 1, 0)],
    ],
)
def test_unbounded_values_raise_and_name_a_state(solve, rows):
    with pytest.raises(ConvergenceError, match=r"state 'a' is unbounded"):
        solve(MDP(table(*rows), 1))


def test_a_large_grid_that_pays_for_every_step_is_unbounded(solve):
    with pytest.raises(ConvergenceError, match="gathered for ever"):
        solve(grid_world(["." * 11 + "+"] + ["." * 12] * 11, step_reward=0.01))


def test_a_policy_that_never_ends_has_no_value():
    with pytest.raises(ConvergenceError, match="the policy never ends"):
        grid_world().evaluate("left")


@pytest.mark.parametrize("discount", [0.9, 0.99, 1])
@pytest.mark.parametrize("name", ["frozenlake8x8", "taxi"])
def test_gymnasium_tables_give_their_known_values(corpus, solve, name, discount):
    folder = corpus / "datasets" / "mdp"
    known = json.loads((folder / f"{name}.expected.json").read_text())[f"discount_{discount}"]
    mdp = MDP(pd.read_csv(folder / f"{name}.csv"), discount)
    best = solve(mdp)
    close(best.values, known["values"], 2e-8)
    close(mdp.evaluate(best.policy), known["values"], 2e-8)


def maze(size):
    """A slippery square, in which every step costs until the corner is reached."""
    side = int(size**0.5)
    y, x = np.divmod(np.arange(size), side)
    steps = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    ends = [np.clip(x + i, 0, side - 1) + side * np.clip(y + j, 0, side - 1) for i, j in steps]
    sure = [sparse.csr_array((np.ones(size), (np.arange(size), end)), (size, size)) for end in ends]
    rewards = np.full((size, 4), -1.0)
    rewards[-1] = -np.inf
    return [0.8 * sure[a] + 0.1 * sure[a - 1] + 0.1 * sure[a - 3] for a in range(4)], rewards


def shuffled(size):
    """Every move is sure, and some states cannot reach the best."""
    rng = np.random.default_rng(5)
    ends = rng.integers(size // 8, size=(2, size)) * 8 + np.arange(size) % 8
    moves = [sparse.csr_array((np.ones(size), (np.arange(size), e)), (size, size)) for e in ends]
    return moves, rng.normal(size=(size, 2))


def uneven(size):
    """Mixes quickly, and an action with long rows becomes the best only after some rounds."""
    rng = np.random.default_rng(6)
    wide = rng.random((size, size)) * (rng.random((size, size)) < 0.05)
    wide[:, 0] += 3
    narrow = np.eye(size)[rng.permutation(size)] + np.eye(size)[rng.permutation(size)]
    rewards = rng.random((size, 2)) + np.array([1, 0])
    rewards[0] = 30
    return [narrow / 2, wide / wide.sum(axis=1, keepdims=True)], rewards


def spy(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(name) or original(*args))
    return calls


@pytest.mark.parametrize(
    ("build", "size", "module", "route"),
    [
        (ring, 400, thin, "eliminate"),
        (shuffled, 400, thin, "eliminate"),
        (torus, 2500, sweeps, "bicgstab"),
        (blocks, 100, sweeps, "bicgstab"),
        (maze, 2500, sweeps, "_nearest_first"),
        (uneven, 400, modified_policy_iteration, "level_and_span"),
    ],
)
def test_each_route_finds_the_optimum_in_both_tiers(monkeypatch, build, size, module, route):
    moves, rewards = build(size)
    mdp, found = MDP.from_arrays(moves, rewards, 0.999), []
    monkeypatch.setattr(tuning, "ENTRIES_FOR_THREADS", 1000)
    monkeypatch.setattr(tuning, "PLAIN_ROUNDS", 3)
    exact = spy(monkeypatch, modified_policy_iteration, "policy_iteration")
    for mode in ("never", "always"):
        calls = spy(monkeypatch, module, route)
        with compilation(mode):
            found.append(mdp.solve(1e-7))
        assert calls
        assert not exact
        values = found[-1].values.to_numpy()
        q_values = [r + 0.999 * (m @ values) for m, r in zip(moves, rewards.T, strict=True)]
        close(np.max(q_values, axis=0).clip(-1e9) * np.isfinite(rewards[:, 0]), values, 2e-10)
    close(found[0].values, found[1].values, 1e-8)
    assert found[0].policy.equals(found[1].policy)


def test_sweeps_are_taken_up_in_the_middle_of_a_solve(monkeypatch):
    mdp = MDP.from_arrays(*maze(2500), 0.999)
    answers = iter([False, False, True])
    monkeypatch.setattr(tuning, "FIRST_ROUNDS", 1)
    monkeypatch.setattr(sweeps, "BACKUPS", SimpleNamespace(pays=lambda _: next(answers)))
    folded = spy(monkeypatch, sweeps, "fold")
    best = mdp.solve()
    assert folded
    close(best.q_values.max(axis=1).fillna(0), best.values, 2e-11)


@pytest.mark.parametrize("discount", [0.95, 1])
@pytest.mark.parametrize("size", [40, 41])
@pytest.mark.parametrize("unit", [1e-12, 1e-200, 1e100])
def test_the_unit_of_the_rewards_changes_no_action(solve, discount, size, unit):
    rows = random_mdp(1, size, discount, rewards=(-3, -2, -1, -1), ending=0.1).table
    usual = solve(MDP(rows, discount, range(size)))
    scaled = solve(MDP(rows.assign(reward=rows.reward * unit), discount, range(size)))
    assert scaled.policy.equals(usual.policy)
    close(scaled.values / unit, usual.values, 1e-7)


@pytest.mark.parametrize("limit", ["FEW_STATES", "EXACT_STATES"])
def test_the_size_at_which_solvers_change_over_changes_no_answer(monkeypatch, limit):
    mdp, found = random_mdp(2, 30, 0.95), []
    for states in (29, 30):
        monkeypatch.setattr(f"pgm.templates.mdp.{limit}", states)
        best = mdp.solve()
        found.append((best.policy.tolist(), best.values, mdp.evaluate(best)))
    assert found[0][0] == found[1][0]
    close(found[0][1:], found[1][1:])


@pytest.mark.parametrize("threads", [0, np.inf])
@pytest.mark.parametrize(
    ("width", "route"),
    [(1, "short_sweep"), (8, "short_sweep"), (9, "sweep"), (30, "sweep"), (203, "dense_step")],
)
def test_each_layout_of_rows_gives_the_backup(monkeypatch, width, route, threads):
    rng = np.random.default_rng(width)
    size = 203
    lengths = rng.integers(width // 2 + 1, width + 1, size=(3, size, 1))
    moves = rng.random((3, size, size)) * (rng.random((3, size, size)).argsort() < lengths)
    moves /= moves.sum(axis=2, keepdims=True)
    rewards = rng.normal(size=(size, 3))
    rewards[5] = -np.inf
    process = MDP.from_arrays(moves, rewards, 0.9)._dynamics.process
    monkeypatch.setattr(tuning, "ENTRIES_FOR_THREADS", threads)
    backups = Backups(process, slack=1e-9)
    for spread in (1, 0.1, 0.01):
        values = backups.best + spread * rng.normal(size=size)
        q_values = process.q_values(values)
        backups.improve(values)
        close(backups.best, np.maximum.reduceat(q_values, process.first[:-1]), 1e-13)
        after, change = backups.follow()(values, process.rewards[backups.policy])
        close(after, backups.best, 1e-13)
        close(change, [min(after - values), max(after - values)], 0)
    assert backups._compiled._step_under(backups.policy)[0] is getattr(layouts, route).compiled


def test_a_slow_process_is_refined_past_rounding_with_no_exact_solve(either_way, monkeypatch):
    rewards = 5 + np.random.default_rng(0).random((2500, 4))
    mdp = MDP.from_arrays(maze(2500)[0], rewards, 0.9999)
    exact = spy(monkeypatch, modified_policy_iteration, "policy_iteration")
    refined = spy(monkeypatch, modified_policy_iteration, "_refined")
    best = mdp.solve(1e-8)
    assert refined
    assert not exact
    truth = mdp.policy_iteration(best.policy)
    close(best.values, truth.values, best.error_bound + truth.error_bound)
