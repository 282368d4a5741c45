"""`explain`, `informative` and `sensitivity`, each against its definition."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import pgm
from pgm import CPT, BayesNet
from pgm.inference import influence
from pgm.kernels.jit import compilation
from pgm.networks import explaining
from tests import witness
from tests.networks.routes import spy


def cases(count, **options):
    """Yield a network, a discrete variable, and possible evidence on the others."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        net = witness.random_network(rng, leaves=seed % 3 == 0, **options)
        target = str(rng.choice(witness.discrete_variables(net)))
        given = witness.random_evidence(rng, net)
        given.pop(target, None)
        if witness.enumerate_joint(net, given).sum() > 0:
            yield net, target, given


def posterior(net, variables, given):
    joint = witness.marginal(net, witness.enumerate_joint(net, given), variables)
    return joint / joint.sum()


@pytest.mark.parametrize("by_queries", [False, True])
def test_explain_leaves_out_each_finding(either_way, monkeypatch, by_queries):
    if by_queries:
        monkeypatch.setattr(explaining, "retractions", lambda *_: None)
    passes = spy(monkeypatch, influence, "gradients")
    for net, target, given in cases(40):
        found = net.explain(target, given)
        assert sorted(found.index) == sorted(given)
        assert list(found.columns) == [*net.states(target), "impact"]
        assert found["impact"].is_monotonic_decreasing
        for name, row in zip(found.index, found.to_numpy(), strict=True):
            without = posterior(net, [target], given | {name: None})
            impact = abs(without - posterior(net, [target], given)).sum() / 2
            np.testing.assert_allclose(row, [*without, impact], rtol=0, atol=1e-12)
    assert bool(passes) != by_queries


def test_explain_restores_a_state_that_a_finding_ruled_out(either_way):
    net = BayesNet([CPT("A", 0.25), CPT("B", {True: 1, False: 0}, "A")])
    assert net.explain("A", {"B": False}).loc["B"].tolist() == pytest.approx([0.25, 0.75, 0.25])


def test_explain_asks_queries_where_only_the_findings_make_the_plan_narrow(monkeypatch):
    net = witness.grid_network(7)
    given = dict.fromkeys(net.variables[1:], 0)
    tries = spy(monkeypatch, explaining, "retractions")
    pgm.set_memory_limit(100_000)
    try:
        found = net.explain("0,0", given)
    finally:
        pgm.set_memory_limit(None)
    assert tries == [(None,)]
    np.testing.assert_allclose(found, net.explain("0,0", given).loc[found.index], atol=1e-12)


@pytest.mark.parametrize("is_standing", [False, True])
def test_informative_is_the_mutual_information(either_way, monkeypatch, is_standing):
    if not is_standing:
        monkeypatch.setattr(influence.Engine, "standing_sums", None)
    for net, target, given in cases(40, most_states=5):
        others = [v for v in witness.discrete_variables(net) if v != target]
        found = net.informative(target, given, among=others)
        assert found.is_monotonic_decreasing
        for other in others:
            joint = posterior(net, [target, other], given)
            apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))[joint > 0]
            bits = np.sum(joint[joint > 0] * np.log2(joint[joint > 0] / apart))
            assert found[other] == pytest.approx(bits, abs=1e-12)
        for other in others[:1]:
            alone = net.informative(target, given, among=other)
            assert alone.to_dict() == pytest.approx({other: found[other]}, abs=1e-12)


def test_informative_ranks_the_unseen_by_default():
    found = pgm.gallery.sprinkler().informative("Rain", {"Cloudy": True})
    assert list(found.index) == ["WetGrass", "Sprinkler"]
    assert found["Sprinkler"] == pytest.approx(0, abs=1e-15)


def by_differences(net, event, given, name, row, column):
    """The derivative, from the totals at both ends: each is linear in the entry."""
    node, totals = net.node(name), []
    old = node.values[row]
    rest = np.where(np.arange(len(old)) == column, 0, old)
    rest = rest if rest.any() else 1.0 * (np.arange(len(old)) != column)
    for end in (rest / rest.sum(), np.eye(len(old))[column]):
        values = node.values.copy()
        values[row] = end
        joint = witness.enumerate_joint(net.replace(node._with_values(probability=values)), given)
        states = [net.states(v).index(s) for v, s in event.items()]
        totals.append([witness.marginal(net, joint, event)[tuple(states)], joint.sum()])
    low, high = np.array(totals)
    (holds, total), (d_holds, d_total) = low + old[column] * (high - low), high - low
    return (d_holds * total - holds * d_total) / total**2


def test_sensitivity_is_the_derivative_also_at_zeros(either_way):
    at_zeros = 0
    for number, (net, target, given) in enumerate(cases(10, size=4, zeros=0.4)):
        event = {target: net.states(target)[-1]}
        if number % 3 == 1:
            other = witness.discrete_variables(net)[0]
            event[other] = net.states(other)[0]
        found = net.sensitivity(event, given)
        assert list(found.columns) == ["variable", "row", "state", "value", "derivative"]
        assert found["derivative"].abs().is_monotonic_decreasing
        assert len(found) == sum(net.cpt(v).size for v in witness.discrete_variables(net))
        for name, key, state, value, derivative in found.itertuples(index=False):
            keys = list(itertools.product(*map(net.states, net.parents(name))))
            row = keys.index((key,) if len(net.parents(name)) == 1 else key)
            column = net.states(name).index(state)
            assert value == net.node(name).values[row, column]
            is_fixed = len(net.states(name)) == 1
            expected = 0 if is_fixed else by_differences(net, event, given, name, row, column)
            assert derivative == pytest.approx(expected, rel=1e-9, abs=1e-10)
            at_zeros += value == 0 and abs(derivative) > 0.01
    assert at_zeros > 5


@pytest.mark.parametrize("prior", [0, 1e-200, 1e-30, 0.5, 1])
@pytest.mark.parametrize("count", [1, 70, 120])
def test_sensitivity_keeps_its_digits_at_the_extremes(either_way, prior, count):
    sensors = [CPT(f"S{i}", {True: 2**-1, False: 2**-9}, "A") for i in range(count)]
    net = BayesNet([CPT("A", prior), *sensors])
    found = net.sensitivity({"A": True}, {sensor.name: True for sensor in sensors})
    odds, chance = Fraction(2 ** (8 * count)), Fraction(prior)
    expected = float(odds / (chance * odds + 1 - chance) ** 2)
    own = found[found["variable"] == "A"].set_index("state")["derivative"]
    assert own.to_dict() == pytest.approx({True: expected, False: -expected}, rel=1e-9, abs=0)


def test_a_derivative_past_the_greatest_float_is_infinite(either_way):
    sensors = [CPT(f"S{i}", {True: 0.5, False: 1e-100}, "A") for i in range(4)]
    net = BayesNet([CPT("A", 0), CPT("B", {True: 0.75, False: 0.5}, "A"), *sensors])
    found = net.sensitivity({"B": True}, {sensor.name: True for sensor in sensors})
    assert sorted(found["derivative"][:2]) == [-np.inf, np.inf]
    assert found["derivative"][2:4].abs().tolist() == pytest.approx([1, 1])


def test_an_entry_is_labelled_with_its_own_types():
    net = BayesNet([CPT("A", 0.5), CPT("B", [[0.5, 0.5], [0.25, 0.75]], "A")])
    found = net.sensitivity({"B": 1})
    assert {type(state) for state in found["state"]} == {bool, int}
    assert found.iloc[0].tolist()[:4] == ["B", True, 0, 0.5]
    found.iloc[0, 3] = 9
    assert net.sensitivity({"B": 1})["value"].max() == 0.75


def test_the_tiers_agree_on_a_grid():
    net, given = witness.grid_network(5), {"4,4": 0, "1,3": 1}
    answers = []
    for mode in ("always", "never"):
        with compilation(mode):
            found = net.sensitivity({"2,2": 0}, given)
        answers.append(found.set_index(["variable", "row", "state"])["derivative"].to_dict())
    assert answers[0] == pytest.approx(answers[1], abs=1e-13)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.explain("Rain", {"Rain": True}), "among the findings"),
        (lambda net: net.explain(["Rain", "Cloudy"], {}), "one variable at a time"),
        (lambda net: net.informative("Rain", among=["Rain"]), "Leave it out of among"),
        (lambda net: net.informative("Rain", among=["Clody"]), "Cloudy"),
        (lambda net: net.sensitivity({}), "at least one variable"),
        (lambda net: net.sensitivity({"Rain": pgm.Likelihood({True: 0.5})}), "sets of states"),
    ],
)
def test_bad_questions_are_named(call, message):
    with pytest.raises(pgm.EvidenceError, match=message):
        call(pgm.gallery.sprinkler())


@pytest.mark.parametrize("call", ["explain", "informative", "sensitivity"])
def test_impossible_evidence_raises(either_way, call):
    asked = {"Cloudy": True} if call == "sensitivity" else "Cloudy"
    given = {"Rain": False, "Sprinkler": False, "WetGrass": True}
    with pytest.raises(pgm.ImpossibleEvidenceError):
        getattr(pgm.gallery.sprinkler(), call)(asked, given)
