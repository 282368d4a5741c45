"""The elimination trace, against hand arithmetic and against `query`."""

import operator
from functools import reduce

import numpy as np
import pytest

import pgm
from pgm import CPT, gallery

CALLS = {"JohnCalls": True, "MaryCalls": True}


def random_net(rng):
    nodes = []
    for at in range(7):
        parents = [node for node in nodes if rng.random() < 0.4][:3]
        shape = [len(parent.states) for parent in parents]
        table = rng.dirichlet(np.ones(rng.integers(1, 4)), shape or None)
        nodes.append(CPT(f"v{at}", table, [parent.name for parent in parents]))
    return pgm.BayesNet(nodes)


def assert_each_step_follows(trace):
    for step in trace:
        assert all(step.variable in factor.variables for factor in step.factors)
        summed = reduce(operator.mul, step.factors).sum_out(step.variable)
        axes = [summed.variables.index(name) for name in step.result.variables]
        np.testing.assert_allclose(step.result.values, summed.values.transpose(axes), rtol=1e-12)


def test_the_burglary_query_has_the_books_factors():
    trace = gallery.burglary().trace("Burglary", CALLS, order=["Alarm", "Earthquake"])
    first, second = trace
    assert [len(first.factors), first.result.variables] == [3, ("Burglary", "Earthquake")]
    assert first.result.values[0, 0] == pytest.approx(0.95 * 0.9 * 0.7 + 0.05 * 0.05 * 0.01)
    assert second.result.values == pytest.approx([0.59224259, 0.001493351], rel=1e-6)
    assert trace.posterior[True] == pytest.approx(0.284172, rel=1e-5)
    assert len(trace.remaining) == 2


@pytest.mark.parametrize("seed", range(25))
def test_a_trace_ends_in_the_answer_of_query(seed):
    rng = np.random.default_rng(seed)
    net = random_net(rng)
    first, second, seen, soft, done, *_ = rng.permutation(net.variables).tolist()
    weights = {state: rng.random() for state in net.states(soft)}
    given = {seen: 0, soft: pgm.Likelihood(weights)} | ({first: 0} if seed % 5 == 0 else {})
    do = {second if seed % 7 == 0 else done: 0} if seed % 2 else None
    hidden = [v for v in net.variables if v not in (first, second, seen, *(do or ()))]
    for order in (None, rng.permutation(hidden).tolist()):
        trace = net.trace([first, second], given, order, do)
        expected = net.query([first, second], given, do)
        assert trace.posterior.index.equals(expected.index)
        np.testing.assert_allclose(trace.posterior, expected, rtol=1e-10)
        assert_each_step_follows(trace)
        summed = [step.variable for step in trace]
        assert summed == order if order else sorted([*summed, *trace.ignored]) == hidden


def test_a_markov_network_and_numeric_evidence():
    field = pgm.MarkovNetwork(
        pgm.Factor([[4, 1], [2, 3]], dict.fromkeys(pair, ("x", "y"))) for pair in ["AB", "BC", "CA"]
    )
    trace = field.trace("A", {"C": "x"})
    assert trace[0].equation == "f1(A) = Σ_B φ1(A, B) × φ2(B, C=x)"
    np.testing.assert_allclose(trace.posterior, field.query("A", {"C": "x"}), rtol=1e-12)

    flow = pgm.Gaussian("Flow", {True: 1, False: 0}, 1, "Wet")
    net = pgm.BayesNet([CPT("Rain", 0.3), CPT("Wet", {True: 0.9, False: 0.2}, "Rain"), flow])
    for value in (0.5, 100.0):
        found = net.trace("Rain", {"Flow": value}).posterior
        np.testing.assert_allclose(found, net.query("Rain", {"Flow": value}), rtol=1e-10)


def test_much_evidence_does_not_underflow():
    net = gallery.umbrella_world().unroll(900)
    given = {f"Umbrella[{t}]": bool(t % 2) for t in range(900)}
    trace = net.trace("Rain[899]", given)
    np.testing.assert_allclose(trace.posterior, net.query("Rain[899]", given), rtol=1e-9)
    assert "859 more steps" in repr(trace)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (["Alarm"], "must also have 'Earthquake'"),
        (["Alarm", "Earthquake", "Burglary"], "Take 'Burglary' out"),
        (["Alarm", "Earthquake", "JohnCalls"], "Take 'JohnCalls' out"),
        (["Alarm", "Earthquake", "Alarm"], "twice"),
        (["Alarn"], "Did you mean"),
        ({"Alarm", "Earthquake"}, "no order"),
    ],
)
def test_a_wrong_order_is_refused(order, message):
    with pytest.raises(pgm.PGMError, match=message):
        gallery.burglary().trace("Burglary", CALLS, order)


@pytest.mark.parametrize(
    ("given", "do"), [({"Cancer": True, "Either": False}, None), ({"XRay": True}, {"XRay": False})]
)
def test_impossible_evidence_raises(given, do):
    with pytest.raises(pgm.ImpossibleEvidenceError):
        gallery.asia().trace("Smoker", given, do=do)


def test_an_order_too_costly_to_keep_is_refused():
    leaves = [CPT(n, {True: 0.9, False: 0.1}, "hub") for n in range(60)]
    with pytest.raises(pgm.TooLargeError, match="another order"):
        pgm.BayesNet([CPT("hub", 0.5), *leaves]).trace(0, order=["hub", *range(1, 60)])


def test_names_stay_text_in_a_notebook():
    net = pgm.BayesNet([CPT("<b>", {"<i>": 1}), CPT("B", {"<i>": 0.5}, "<b>")])
    html = net.trace(["B"])._repr_html_()
    assert "Sum out &lt;b&gt;" in html
    assert "<b>" not in html
