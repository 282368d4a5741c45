import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm.inference import assignments, branch_and_bound, case, plan, task
from pgm.inference.batch import Batch
from pgm.inference.holes import Holes
from pgm.kernels.underflow import UnderflowError
from tests import witness
from tests.networks.routes import spy

seeds = st.integers(0, 2**32)
pytestmark = pytest.mark.usefixtures("either_way")


def problem(seed, soft=True):
    rng = np.random.default_rng(seed)
    kind = rng.integers(4)
    net = (
        witness.random_network(rng, leaves=kind == 1)
        if kind
        else witness.random_markov_network(rng)
    )
    names = witness.discrete_variables(net)
    targets = rng.permutation(names)[: rng.integers(1, 4)].tolist()
    return rng, net, targets, witness.random_evidence(rng, net, soft=soft)


def close(found, expected):
    np.testing.assert_allclose(np.ravel(found), np.ravel(expected), rtol=1e-9, atol=1e-15)


@pytest.fixture(params=["usual", "in logs", "planned for the evidence"])
def route(request, monkeypatch):
    """Send small models down the paths that otherwise only extreme or large ones take."""
    taken = []
    if request.param == "in logs":
        tier = task.Task.tier

        def only_in_logs(*arguments):
            def runner(logs):
                taken.append(logs)
                if not logs:
                    raise UnderflowError
                return tier(*arguments)(logs)

            return runner

        monkeypatch.setattr(task.Task, "tier", only_in_logs)
    elif request.param == "planned for the evidence":
        monkeypatch.setattr(case.Engine, "_standing", lambda *_, **__: None)
        monkeypatch.setattr(plan, "WORTH_NARROWING", -1e9)
        monkeypatch.setattr(Batch, "_shared_task", lambda *_: None)
        spy(monkeypatch, plan, "possible_states", taken)
        spy(monkeypatch, Holes, "posteriors", taken)
    yield
    assert any(taken) or request.param == "usual"


@given(seeds)
def test_one_case(route, seed):
    rng, net, targets, evidence = problem(seed)
    do = {}
    if isinstance(net, pgm.BayesNet) and rng.random() < 0.3:
        name = rng.choice(witness.discrete_variables(net)).item()
        do[name] = net.states(name)[-1]
        evidence.pop(name, None)
    joint, whole = (
        witness.enumerate_joint(net, evidence, do),
        witness.enumerate_joint(net, {}, do).sum(),
    )
    if whole > 0:
        close(
            net.log_probability(evidence, do=do) - witness.log(joint.sum() / whole) + 1
            if joint.any()
            else 1,
            1,
        )
        assert joint.any() == (net.log_probability(evidence, do=do) > -np.inf)
    if not joint.any():
        for call in (net.query, net.most_likely, net.estimate):
            with pytest.raises(pgm.ImpossibleEvidenceError):
                call(targets, evidence, do=do, **({"samples": 5} if call == net.estimate else {}))
        with pytest.raises(pgm.ImpossibleEvidenceError):
            net.marginals(evidence, do)
        with pytest.raises(pgm.ImpossibleEvidenceError):
            net.sample(2, evidence, do=do)
        return
    expected = witness.marginal(net, joint, targets)
    close(net.query(targets, evidence, do), expected / joint.sum())
    for name, found in net.marginals(evidence, do).items():
        close(net.query(name, evidence, do), found)
        close(found, witness.marginal(net, joint, [name]) / joint.sum())
    best = net.most_likely(targets, evidence, do)
    close(expected[tuple(net.states(v).index(best.states[v]) for v in targets)], expected.max())
    close(np.exp(best.log_probability), expected.max() / whole)
    close(np.exp(net.most_likely(given=evidence, do=do).log_probability), joint.max() / whole)
    names = witness.discrete_variables(net)
    for row in net.sample(5, evidence, seed, do)[names].itertuples(index=False):
        assert joint[tuple(net.states(v).index(s) for v, s in zip(names, row, strict=True))] > 0


def possible_rows(rng, net):
    """Samples with no holes in some columns, some in others, and other columns dropped."""
    rows = net.sample(int(rng.choice([3, 20])), seed=rng).astype(object)
    for name in net.variables:
        rows[name] = rows[name].mask(rng.random(len(rows)) < rng.choice([0, 0.5]), None)
    return rows.loc[:, rng.random(rows.shape[1]) < 0.8].set_axis(rows.index[::-1] * 2)


def evidence_in(rows):
    return [{name: rows[name].iloc[at] for name in rows} for at in range(len(rows))]


@given(seeds)
def test_rows(route, seed):
    rng, net, targets, _ = problem(seed)
    if not (whole := witness.enumerate_joint(net).sum()):
        return
    rows = possible_rows(rng, net)
    likelihoods, posteriors, filled = (
        net.log_likelihood(rows),
        net.predict_proba(rows, targets),
        net.impute(rows),
    )
    assert posteriors.index.equals(rows.index)
    assert not filled.isna().any(axis=None)
    shown = [name for name in witness.discrete_variables(net) if name in rows]
    for at, row in list(enumerate(evidence_in(rows)))[-4:]:
        joint = witness.enumerate_joint(net, row)
        close(np.exp(likelihoods.iloc[at]), joint.sum() / whole)
        chosen = tuple(net.states(v).index(filled[v].iloc[at]) for v in shown)
        close(
            witness.marginal(net, joint, shown)[chosen], witness.marginal(net, joint, shown).max()
        )
        joint = witness.enumerate_joint(net, row | dict.fromkeys(targets))
        close(posteriors.iloc[at], witness.marginal(net, joint, targets) / joint.sum())


@given(seeds)
def test_expected_counts(route, seed):
    rng = np.random.default_rng(seed)
    net = witness.random_network(rng, size=4, leaves=True)
    rows = possible_rows(rng, net)
    seen = net._read(rows).observations(net._observables)
    repeats = rng.integers(1, 4, len(rows)).astype(float)
    batch = Batch(net._engine_model, seen, expecting=True)
    parts = list(batch.expectations(net._engine_model, seen, repeats))
    joints = [witness.enumerate_joint(net, row) for row in evidence_in(rows)]
    for variable, node in enumerate(net.nodes):
        scope = [*node.parents, node.name] if node._domain else node.parents
        expected = np.array([witness.marginal(net, j, scope) / j.sum() for j in joints])
        expected = (expected.T * repeats).T
        if variable in parts[0].counts:
            close(sum(part.counts[variable] for part in parts), expected.sum(axis=0))
        elif node.name in rows and not node._domain:
            close(np.concatenate([part.parents[variable] for part in parts]), expected)
        else:
            assert node.name not in rows or rows[node.name].isna().all()


def searching(patch, effort, branches=100):
    """Send every model to branch and bound, which solves parts of up to `effort` cells."""
    patch.setattr(case.Engine, "_standing", lambda *_, **__: None)
    patch.setattr(plan.Plan, "planning_cost", effort)
    patch.setattr(assignments, "MPLP_LEAST_CELLS", -1)
    patch.setattr(branch_and_bound, "MPLP_CELLS_PER_ENTRY", 0)
    patch.setattr(branch_and_bound, "MPLP_SWEEPS", (2, 5))
    patch.setattr(branch_and_bound, "MOST_BRANCHES", branches)


@given(seeds, st.sampled_from([1e-3, 8, 1e6]), st.sampled_from([2, 100]))
def test_branch_and_bound_keeps_the_best_assignment(monkeypatch, seed, effort, branches):
    _, net, _, evidence = problem(seed, soft=False)
    joint = witness.enumerate_joint(net, evidence)
    with monkeypatch.context() as patch:
        searching(patch, effort, branches)
        if not joint.any():
            with pytest.raises(pgm.ImpossibleEvidenceError):
                net.most_likely(given=evidence)
            return
        calls = spy(patch, branch_and_bound.Search, "settles")
        best = net.most_likely(given=evidence)
    assert calls or len(witness.discrete_variables(net)) < len(net.variables)
    close(np.exp(best.log_probability), joint.max() / witness.enumerate_joint(net).sum())
    close(best.log_probability, net.log_probability({**evidence, **best.states}))


@pytest.mark.parametrize("strength", [1e-3, 1, 100])
def test_branching_settles_what_bounds_cannot(monkeypatch, strength):
    """Random pulls between all pairs leave the bounds far above the best assignment."""
    rng = np.random.default_rng(0)
    factors = [
        pgm.Factor(np.exp(strength * rng.normal(size=(3, 3))), dict.fromkeys(pair, (0, 1, 2)))
        for pair in itertools.combinations("ABCDEFGH", 2)
    ]
    expected = pgm.MarkovNetwork(factors).most_likely()
    searching(monkeypatch, 4, 10_000)
    settled = spy(monkeypatch, branch_and_bound.Search, "settles")
    splits = spy(monkeypatch, branch_and_bound, "_split")
    found = pgm.MarkovNetwork(factors).most_likely()
    assert splits
    assert settled[-1] == (True,)
    assert found.states.equals(expected.states)
    assert found.log_probability == pytest.approx(expected.log_probability, rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_long_loops(seed):
    """Tables large enough for their inner loops to be widened and reordered."""
    rng = np.random.default_rng(seed)
    net = witness.random_network(rng, size=9, zeros=0.1, most_states=5, most_parents=5)
    joint = witness.enumerate_joint(net)
    for name, found in net.marginals().items():
        close(found, witness.marginal(net, joint, [name]))
    close(np.exp(net.most_likely().log_probability), joint.max())
    assert net.probability(net.most_likely().states) == pytest.approx(joint.max(), rel=1e-9)
