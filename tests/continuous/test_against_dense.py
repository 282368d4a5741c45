"""Every call on random mixed networks equals enumeration and dense conditioning."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

from pgm.inference.gaussian import case, rows
from pgm.kernels.jit import compilation
from tests.continuous.witness import Dense, build, random_nodes


def problem(seed):
    """Return nodes, their network, evidence and interventions. Odd seeds have exact nodes."""
    rng = np.random.default_rng(seed)
    nodes = random_nodes(rng, discrete=seed % 4, exact=seed % 2)
    net = build(nodes)
    drawn = net.sample(1, seed=seed).iloc[0]
    noisy = [name for name in nodes if np.all(nodes[name].get("variance", 1))]
    given = {name: drawn[name] for name in noisy if rng.random() < 0.35}
    do = {name: drawn[name] for name in nodes if name not in given and rng.random() < 0.12}
    return nodes, net, given, do


def check_moments(found, dense):
    assert list(found.index) == dense.numeric
    assert_allclose(found["mean"], dense.mean, atol=1e-9)
    assert_allclose(found["std"] ** 2, dense.cov.diagonal(), atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_one_case(seed, either_way):
    nodes, net, given, do = problem(seed)
    dense = Dense(nodes, given, do)
    assert net.log_probability(given, do=do) == pytest.approx(dense.log_evidence, abs=1e-9)
    marginals = net.marginals(given, do)
    check_moments(marginals.numeric, dense)
    assert list(marginals) == dense.discrete
    for name in dense.discrete:
        for (state,), probability in dense.probabilities(name).items():
            assert marginals[name][state] == pytest.approx(probability)
            assert net.query(name, given, do)[state] == pytest.approx(probability)
    places = np.random.default_rng(seed).permutation(6)[:3]
    joint = net.query([dense.numeric[at] for at in places], given, do)
    assert_allclose(joint.mean, dense.mean[places], atol=1e-9)
    assert_allclose(joint.cov, dense.cov[np.ix_(places, places)], atol=1e-9)
    for at, name in enumerate(dense.numeric):
        found = net.query(name, given, do)
        assert_allclose([found.mean, found.cov], [dense.mean[at], dense.cov[at, at]], atol=1e-9)
        if (dense.covs[:, at, at] > 1e-6).all():
            parts = norm(dense.means[:, at], np.sqrt(dense.covs[:, at, at]))
            assert found.pdf(0.3) == pytest.approx(dense.weights @ parts.pdf(0.3))
            assert found.cdf(0.3) == pytest.approx(dense.weights @ parts.cdf(0.3))
            assert dense.weights @ parts.cdf(found.quantile(0.8)) == pytest.approx(0.8)
    if free := [name for name in dense.discrete if name not in given | do]:
        states, best = max(dense.probabilities(*free).items(), key=lambda pair: pair[1])
        found = net.most_likely(given=given, do=do)
        assert tuple(found.states) == states
        assert found.log_probability == pytest.approx(np.log(best) + dense.log_evidence)
    event = dict(list(given.items())[::2])
    rest = {name: value for name, value in given.items() if name not in event}
    wanted = dense.log_evidence - Dense(nodes, rest, do).log_evidence
    assert net.log_probability(event, rest, do) == pytest.approx(wanted, abs=1e-9)


def test_a_joint_density():
    nodes = random_nodes(np.random.default_rng(3))
    dense = Dense(nodes, {"X5": 1.0})
    points = pd.DataFrame({"X0": [0.1, 2.0], "X3": [-1.0, 0.5]})
    wanted = sum(
        weight * multivariate_normal(mean[[0, 3]], cov[np.ix_([0, 3], [0, 3])]).pdf(points)
        for weight, mean, cov in zip(dense.weights, dense.means, dense.covs, strict=True)
    )
    found = build(nodes).query(["X3", "X0"], {"X5": 1.0})
    assert_allclose(found.pdf(points), wanted)
    assert found.pdf(points.iloc[0].to_dict()) == pytest.approx(wanted[0])
    assert found.pdf([0.5, 2.0]) == pytest.approx(wanted[1])


@pytest.mark.parametrize("seed", [2, 3, 6, 7, 11])
def test_marginals_one_variable_at_a_time(seed, monkeypatch):
    asked = []
    monkeypatch.setattr(case, "MANY_PARTS", 0)
    monkeypatch.setattr(case, "_is_cheaper_apart", lambda piece, _: not asked.append(piece))
    nodes, net, given, do = problem(seed)
    with compilation("never"):
        check_moments(net.marginals(given, do).numeric, Dense(nodes, given, do))
    assert asked


@pytest.mark.parametrize("seed", range(10))
def test_draws_and_estimates(seed):
    nodes, net, given, do = problem(seed)
    dense = Dense(nodes, given, do)
    stds = np.sqrt(abs(dense.cov.diagonal())) + 1e-6
    drawn = net.sample(20_000, given, seed=seed, do=do)
    assert list(drawn) == list(nodes)
    assert_allclose((drawn[dense.numeric].mean() - dense.mean) / stds, 0, atol=0.04)
    assert_allclose((drawn[dense.numeric].cov() - dense.cov) / np.outer(stds, stds), 0, atol=0.15)
    found = net.estimate(dense.numeric, given, samples=4000, seed=seed, do=do)
    assert (abs(found["mean"] - dense.mean) <= 5 * found["error"] + 1e-9).all()
    assert (found["error"] < 0.06 * stds).all()
    assert_allclose(found["std"] / stds, stds > 1e-5, atol=0.15)
    for name in dense.discrete[-1:]:
        found = net.estimate(name, given, samples=4000, seed=seed, do=do)
        for (state,), probability in dense.probabilities(name).items():
            assert (drawn[name] == state).mean() == pytest.approx(probability, abs=0.02)
            assert (
                abs(found["probability"][state] - probability) <= 5 * found["error"][state] + 1e-9
            )


@pytest.mark.parametrize("route", ["side by side", "by pattern", "by switch", "in chunks"])
@pytest.mark.parametrize("seed", [0, 2, 3, 7, 10])
def test_rows(seed, route, monkeypatch, either_way):
    nodes, net, _, _ = problem(seed)
    table = net.sample(9, seed=seed).set_axis(list("abcdefghi"))
    noisy = [name for name in nodes if np.all(nodes[name].get("variance", 1))]
    holes = np.random.default_rng(seed).random((9, len(noisy))) < 0.4
    holes[:, -1] = False
    table = table[noisy].mask(holes)
    limits = {
        "by pattern": {"COMMON_ROWS": 1},
        "by switch": {"FEW_PARTS": 0, "SPARE_BYTES": 0},
        "in chunks": {"GROUP_BYTES": 1},
    }
    for name, value in limits.get(route, {}).items():
        monkeypatch.setattr(rows, name, value)
    sizes = []
    weights = rows.Group.weights
    monkeypatch.setattr(
        rows.Group, "weights", lambda g, s: sizes.append(len(g.rows)) or weights(g, s)
    )
    logs = net.log_likelihood(table)
    assert (sizes == [9]) == (route == "side by side" or (route, seed) == ("by switch", 0))
    means = net.predict(table, ["X4", "X1"])
    filled = net.impute(table)
    discrete = [name for name in nodes if "states" in nodes[name]]
    shares = net.predict_proba(table, discrete[0]) if discrete else None
    for label, row in table.iterrows():
        given = row.dropna().to_dict()
        dense = Dense(nodes, given)
        assert logs[label] == pytest.approx(dense.log_evidence)
        rest = {name: value for name, value in given.items() if name not in ("X4", "X1")}
        assert_allclose(means.loc[label], Dense(nodes, rest).mean[[4, 1]], atol=1e-9)
        states = max(dense.probabilities(*discrete).items(), key=lambda pair: pair[1])[0]
        assert tuple(filled.loc[label, discrete]) == states
        whole = Dense(nodes, given | dict(zip(discrete, states, strict=True)))
        for name in set(noisy) - set(discrete):
            assert filled.loc[label, name] == pytest.approx(whole.mean[whole.numeric.index(name)])
        if discrete:
            given.pop(discrete[0], None)
            for (state,), share in Dense(nodes, given).probabilities(discrete[0]).items():
                assert shares.loc[label, state] == pytest.approx(share)
