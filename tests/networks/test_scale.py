import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pgm
from pgm import CPT, BayesNet, gallery
from pgm.kernels.jit import compilation
from tests import witness


def test_a_wide_grid_is_refused_and_then_estimated(limit_memory):
    limit_memory("2 GB")
    grid = witness.grid_network(60)
    with pytest.raises(
        pgm.TooLargeError, match=r"limit is 2 GB.*variables: '\d+,\d+'.*estimate\(\)"
    ):
        grid.query("59,59")
    assert grid.plan("59,59").largest_table > 2**60
    found = grid.estimate("59,59", samples=4000, seed=0)
    sampled = (grid.sample(4000, seed=1)["59,59"] == 1).mean()
    assert abs(found["probability"][1] - sampled) < 6 * found["error"][1] < 0.06


def test_a_plan_says_what_a_query_would_cost(limit_memory):
    grid = witness.grid_network(12)
    plan = grid.plan("11,11")
    assert len(plan.order) == 143
    assert plan.largest_table == 2 ** len(plan.widest) < plan.operations
    assert "Largest table" in repr(plan)
    limit_memory(plan.memory)
    assert grid.query("11,11").sum() == pytest.approx(1)
    limit_memory(plan.memory - 1)
    with pytest.raises(pgm.TooLargeError):
        grid.query("11,11")


def test_a_chain_of_100_000_variables():
    rows, last = np.array([[1 - 1e-5, 1e-5], [2e-5, 1 - 2e-5]]), 99_999
    link = CPT(1, rows, 0)
    net = BayesNet([CPT(0, [0.5, 0.5]), *(link._renamed(at + 1, [at]) for at in range(last))])
    expected = np.linalg.matrix_power(rows, last)
    np.testing.assert_allclose(net.query(last, {0: 1}), expected[1], rtol=1e-9)
    np.testing.assert_allclose(
        net.marginals({last: 0})[0], expected[:, 0] / expected[:, 0].sum(), rtol=1e-9
    )


def test_10_000_observed_children():
    child = CPT("C", {True: 0.6, False: 0.4}, "Hub")
    net = BayesNet([CPT("Hub", 0.5), *(child._renamed(at, ["Hub"]) for at in range(10_000))])
    given = {at: at <= 5000 for at in range(10_000)}
    for found in (net.query("Hub", given), net.marginals(given)["Hub"]):
        assert found[True] == pytest.approx(2.25 / 3.25, rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_samples_and_estimates_follow_the_exact_posterior(seed):
    rng = np.random.default_rng(seed)
    net = (
        witness.random_network(rng, 6, 0, leaves=True)
        if seed % 3
        else witness.random_markov_network(rng)
    )
    given, names = witness.random_evidence(rng, net, 0.3), witness.discrete_variables(net)[:3]
    exact = net.query(names, given).to_numpy()
    rows = net.sample(20_000, given, seed)
    codes = [[net.states(name).index(state) for state in rows[name]] for name in names]
    counts = np.bincount(
        np.ravel_multi_index(codes, [len(net.states(v)) for v in names]), minlength=len(exact)
    )
    assert not counts[exact == 0].any()
    assert (exact > 0).sum() == 1 or stats.chisquare(
        counts[exact > 0], 20_000 * exact[exact > 0]
    ).pvalue > 1e-3
    found = net.estimate(names, given, samples=20_000, seed=seed)
    assert (
        abs(found["probability"].to_numpy() - exact) <= 4.5 * found["error"].to_numpy() + 1e-12
    ).all()


def test_the_standard_error_is_honest():
    net, calls = gallery.burglary(), {"JohnCalls": True, "MaryCalls": True}
    for samples in (200, 20_000):
        runs = [net.estimate("Burglary", calls, samples, seed).loc[True] for seed in range(100)]
        misses = [abs(run["probability"] - 0.284172) > 2 * run["error"] for run in runs]
        assert sum(misses) <= 12


def test_the_standard_error_is_honest_where_the_look_ahead_is_rough():
    grid = witness.grid_network(18)
    given = grid.sample(1, seed=0).iloc[0, 100::7].to_dict()
    exact = grid.query("9,9", given)[0]
    runs = pd.DataFrame([grid.estimate("9,9", given, 1000, seed).loc[0] for seed in range(30)])
    assert 0.6 < ((runs["probability"] - exact) / runs["error"]).std() < 1.4


def test_numeric_variables_are_sampled_given_their_parents():
    pair = pgm.Gaussian(
        "Pair", {True: [0, 0], False: [5, 5]}, cov=[[1, 0.8], [0.8, 1]], parents="A"
    )
    net = BayesNet([CPT("A", 0.5), pair, pgm.Poisson("N", {True: 2, False: 9}, "A")])
    rows = net.sample(20_000, {"A": True, "Pair": [1, None]}, seed=0)
    first, second = np.array(rows["Pair"].tolist()).T
    assert (first == 1).all()
    assert (second.mean(), second.std(), rows["N"].mean()) == pytest.approx((0.8, 0.6, 2), abs=0.03)
    filled = net.impute([{"A": False, "Pair": [6, None], "N": None}]).iloc[0]
    assert (*filled["Pair"], filled["N"]) == pytest.approx((6, 5.8, 9))


def test_draws_are_the_same_compiled_or_not_and_on_any_threads(monkeypatch):
    net, frames = witness.grid_network(4), []
    for mode in ("always", "never"):
        with compilation(mode):
            frames.append(net.sample(50, {"2,2": True}, seed=3))
    assert frames[0].equals(frames[1])
    rows = net.sample(300_000, seed=0)
    holed = rows.head(20_000).mask(np.random.default_rng(0).random((20_000, 16)) < 0.5)
    found = net.predict_proba(holed, "1,1")
    monkeypatch.setenv("PGM_THREADS", "1")
    assert rows.equals(net.sample(300_000, seed=0))
    assert found.equals(net.predict_proba(holed, "1,1"))


def test_one_model_serves_many_threads():
    net = witness.grid_network(7)
    cases = [{name: True} for name in net.variables]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(net.marginals, cases))
    assert together == list(map(witness.grid_network(7).marginals, cases))


CTRL_C = """
import os, signal, time
from pgm.kernels.threads import interruptibly

def job(stop):
    time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGINT)
    while not stop[0]:
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    interruptibly(job, work=1e12)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot send itself Ctrl-C")
def test_ctrl_c_tells_a_running_kernel_to_stop():
    assert subprocess.check_output([sys.executable, "-c", CTRL_C], timeout=120) == b"stopped\n"
