"""Every call over time, against enumeration in logarithms, where plain numbers would underflow."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import pgm
from pgm import CPT
from pgm.arrays import log_of
from tests import witness

STEPS = 3


def log_joint(net, names, given):
    """Return ln P(`names`, `given`) of an unrolled network, with an axis for each name."""
    sizes = {name: len(net.states(name)) for name in names}
    grid = dict(zip(names, np.indices(list(sizes.values()), sparse=True), strict=True))
    joint = np.zeros(list(sizes.values()))
    for name in net.variables:
        node, seen = net.node(name), given.get(name)
        if name in sizes:
            scope, logs = [*node.parents, name], log_of(node.table.to_numpy())
            logs = logs + log_of(np.array([1.0 * witness.weight(seen, s) for s in node.states]))
        elif seen is not None:
            scope, logs = node.parents, stats.norm.logpdf(seen, node.mean, node.std)
        else:
            continue
        joint = joint + np.reshape(logs, [sizes[v] for v in scope])[tuple(grid[v] for v in scope)]
    return joint


def far_out_problem(seed):
    """Return a model with a Gaussian `G`, and possible evidence hundreds of deviations out."""
    rng = np.random.default_rng(seed)
    model = None
    while model is None or "G" not in model.variables or "N" in model.variables:
        model = (witness.random_hmm if seed % 2 else witness.random_dynamic_network)(rng)
    rows = model.sample(STEPS, seed=seed).astype(object)
    rows = rows.mask(rng.random(rows.shape) < 0.6, None)
    rows["G"] = rng.choice([-900, -300, 0, 300, 900], STEPS).astype(float)
    return model, rows


def at(model, name, step):
    return name if name in model.static else f"{name}[{step}]"


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("seed", range(12))
def test_every_call_with_far_out_readings(seed):
    model, rows = far_out_problem(seed)
    discrete, net = witness.discrete_variables(model), model.unroll(STEPS)
    names = witness.discrete_variables(net)
    name = discrete[-1]

    def cells(frame):
        found = ((v, t, cell) for v in frame for t, cell in enumerate(frame[v]) if cell is not None)
        return {at(model, v, t): cell for v, t, cell in found}

    def posterior(joint, step):
        axis = names.index(at(model, name, step))
        logs = logsumexp(np.moveaxis(joint, axis, 0).reshape(joint.shape[axis], -1), axis=1)
        return np.exp(logs - logsumexp(logs))

    def close(found, expected):
        assert_allclose(found, expected, rtol=1e-8, atol=1e-100)

    so_far = [log_joint(net, names, cells(rows.iloc[: t + 1])) for t in range(STEPS)]
    joint = so_far[-1]
    assert model.log_likelihood(rows) == pytest.approx(logsumexp(joint), rel=1e-13)
    close(model.smooth(rows, name), [posterior(joint, t) for t in range(STEPS)])
    close(model.filter(rows, name), [posterior(so_far[t], t) for t in range(STEPS)])
    close(model.predict(rows.iloc[:-1], name).iloc[0], posterior(so_far[-2], STEPS - 1))
    for lag in (0, 1):
        stream = model.stream(name, lag)
        streamed = [stream.update(row.to_dict()) for _, row in rows.iterrows()]
        close(streamed[lag:], [posterior(so_far[t], t - lag) for t in range(lag, STEPS)])

    def score(states):
        chosen = cells(states[discrete].astype(object))
        return joint[tuple(net.states(v).index(chosen[v]) for v in names)]

    best = model.most_likely(rows, discrete)
    assert best.log_probability == pytest.approx(joint.max(), rel=1e-13)
    assert score(best.states) == pytest.approx(joint.max(), rel=1e-13)
    assert score(model.sample(STEPS, rows, seed)) > joint.max() - 30


def pump(prior, moves=None):
    """A flow of 50 is what a running pump gives. With the pump off, a leak is nearer to it."""
    means = {("off", True): 4, ("off", False): 0, ("on", True): 46, ("on", False): 50}
    nodes = [
        CPT("Pump", 0.5, states=["off", "on"]),
        pgm.Gaussian("Flow", means, 1, ["Pump", "Leak"]),
    ]
    if moves is None:
        return pgm.BayesNet([CPT("Leak", prior), *nodes])
    return pgm.DynamicBayesNet([CPT("Leak", prior)], [CPT("Leak", moves, "Leak[t-1]"), *nodes])


def test_samplers_weigh_only_the_states_that_are_left():
    seen = {"Pump": "off", "Flow": 50}
    found = pump(0.01).estimate("Leak", seen, samples=500, seed=0)
    assert found.loc[True, "probability"] == pytest.approx(1, rel=1e-12)
    model = pump(0.01, {True: 0.9, False: 0.01})
    assert_allclose(model.particle_filter([seen] * 2, "Leak", 2000, seed=0)[True], 1, rtol=1e-12)
    assert model.log_likelihood([seen]) == pytest.approx(-1064.2172559, abs=1e-7)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("rare", [1e-49, 1e-51, 1e-99, 1e-101, 1e-250, 1e-320])
@pytest.mark.parametrize("apart", [20, 30.5, 37, 60])
def test_a_rare_move_is_weighed_against_a_far_out_reading(rare, apart):
    """State 1 all but never returns, so the first reading competes with all the later ones."""
    moves, means = np.array([[0.5, 0.5], [rare, 1]]), np.array([0, apart])
    model = pgm.HMM(moves, pgm.Gaussian("Y", means, 1), [1e-199, 1])
    values = [apart, 0, 0, apart, 0]
    net = model.unroll(len(values))
    names = witness.discrete_variables(net)
    joint = log_joint(net, names, {f"Y[{t}]": y for t, y in enumerate(values)})
    expected = [np.exp(logsumexp(joint.take(0, t)) - logsumexp(joint)) for t in range(len(values))]
    assert_allclose(model.smooth(values)[0], expected, rtol=1e-9, atol=1e-40)
    assert model.log_likelihood(values) == pytest.approx(logsumexp(joint), rel=1e-13)
    assert model.most_likely(values).log_probability == pytest.approx(joint.max(), rel=1e-13)


class Student(pgm.Gaussian):
    """A sensor with heavy tails."""

    def add_scores(self, values, cases, scores):
        logs = stats.t.logpdf(values[cases, None], 3, self.mean.to_numpy(), self.std.to_numpy())
        scores += np.nan_to_num(logs)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("general", [False, True])
def test_a_subclass_gives_its_own_density(general):
    model = pgm.HMM([[0.9, 0.1], [0.2, 0.8]], Student("Y", [0.0, 2.0], [1.0, 1.0]))
    if general:
        nodes = [model.node("X"), model.node("Y")]
        model = pgm.DynamicBayesNet([model.node("X[0]")], nodes, [CPT("Unrelated", 0.5)])
    rows = pd.DataFrame({"Y": [0.0, 9.0, 0.5]})
    net, given = model.unroll(3), {f"Y[{t}]": y for t, y in enumerate(rows["Y"])}
    densities = stats.t.pdf(rows.to_numpy(), 3, [0, 2])
    moves = model.cpt("X").to_numpy()
    total = ((0.5 * densities[0] @ moves * densities[1]) @ moves * densities[2]).sum()
    assert model.log_likelihood(rows) == pytest.approx(np.log(total), rel=1e-12)
    assert net.log_probability(given) == pytest.approx(np.log(total), rel=1e-12)
    assert_allclose(model.smooth(rows, "X").loc[1], net.query("X[1]", given), rtol=1e-12)
    last, stream = net.query("X[2]", given), model.stream("X")
    assert_allclose(model.filter(rows, "X").loc[2], last, rtol=1e-12)
    assert_allclose([stream.update({"Y": y}) for y in rows["Y"]][-1], last, rtol=1e-12)
    assert_allclose(model.particle_filter(rows, "X", seed=0).loc[2], last, atol=0.03)
    best = net.most_likely(["X[0]", "X[1]", "X[2]"], given)
    assert model.most_likely(rows, "X").log_probability == pytest.approx(best.log_probability)
