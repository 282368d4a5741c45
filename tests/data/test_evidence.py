"""Cells and columns, read alike by every call: intervals, masks, sets, indexes and slips."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import CPT, HMM, EvidenceError, Gaussian, NaiveBayes
from pgm.data import columns

BANDS = list(pd.IntervalIndex.from_breaks([0, 18, 65, 120]))
MOVES = [[0.9, 0.1], [0.2, 0.8]]
SIGNS = [[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]]


def network(states=BANDS):
    return pgm.BayesNet([CPT("Risk", [0.7, 0.3]), CPT("Age", SIGNS, "Risk", states)])


def over_time(states=BANDS):
    return HMM(MOVES, SIGNS, sensor_name="Age", sensor_states=states)


ASKS = {
    "query": lambda s, x: network(s).query("Risk", {"Age": x}),
    "a set": lambda s, x: network(s).query("Risk", {"Age": {x}}),
    "a likelihood": lambda s, x: network(s).query("Risk", {"Age": pgm.Likelihood({x: 2})}),
    "do": lambda s, x: network(s).query("Age", do={"Age": x}),
    "probability": lambda s, x: network(s).probability({"Age": x}),
    "rows": lambda s, x: network(s).predict_proba(pd.DataFrame({"Age": [x]}), "Risk", "ignore"),
    "fit": lambda s, x: pgm.fit(network(s), {"Age": [x], "Risk": [0]}).cpt("Age"),
    "filter": lambda s, x: over_time(s).filter([x, None]),
    "stream": lambda s, x: over_time(s).stream().update(x),
}


@pytest.mark.parametrize("ask", ASKS.values(), ids=ASKS)
@pytest.mark.parametrize("states", [BANDS, list(map(str, BANDS))], ids=["intervals", "text"])
def test_a_number_meets_the_interval_that_holds_it(ask, states):
    for number, band in [(63, 1), (18, 0), (18.001, 1), (np.float32(120), 2), ("63", 1)]:
        assert_allclose(ask(states, number), ask(states, states[band]))


@pytest.mark.parametrize("right", [True, False])
def test_raw_numbers_meet_the_states_that_cutting_made(right):
    ages = pd.Series([*np.random.default_rng(0).integers(100, size=200), None], dtype=float)
    cut = pd.cut(ages, [-np.inf, 18, 40, 65, np.inf], right=right)
    rows = pd.DataFrame({"Age": cut, "Old": ages > 50})
    model = NaiveBayes.from_data(rows, "Old")
    assert_allclose(
        model.predict_proba(rows.assign(Age=ages)), model.predict_proba(rows), rtol=1e-12
    )


def test_a_number_needs_exactly_one_interval():
    with pytest.raises(EvidenceError, match="No state of Age holds 0"):
        network().query("Risk", {"Age": 0})
    with pytest.raises(EvidenceError, match="no state True"):
        network().query("Risk", {"Age": True})
    with pytest.raises(EvidenceError, match="More than one state of Age holds 5"):
        network(["[0, 5]", "[5, 9]", "old"]).predict([{"Age": 5}], "Risk", unknown="ignore")
    assert network(["[0, 5]", 5, "old"]).query("Age", {"Age": 5})[5] == 1


@pytest.mark.parametrize("sensor", [CPT("Y", SIGNS, "X"), Gaussian("Y", [0, 2], 1, "X")])
def test_a_masked_entry_is_unobserved(sensor):
    hmm = HMM(MOVES, sensor)
    net = NaiveBayes([CPT("X", [0.7, 0.3]), sensor])
    masked = np.ma.array([0, 2, 1, 2], mask=[0, 1, 0, 0])
    calls = [
        hmm.smooth,
        lambda y: hmm.log_likelihood([y, y]),
        lambda y: hmm.smooth({"Y": y}),
        lambda y: hmm.smooth([{"Y": each} for each in y]),
        lambda y: hmm.smooth(pd.Series(list(y), dtype=object)),
        lambda y: hmm.stream().update(y[1]),
        lambda y: pgm.fit(hmm, y, max_iter=1, tol=0).transition,
        lambda y: pgm.MarkovChain.from_data(y, pseudocount=1).transition,
        lambda y: net.query("X", {"Y": y[1]}),
        lambda y: net.predict_proba({"Y": y}),
        lambda y: NaiveBayes.from_data({"Y": [0, 1, 0, 1]}, y).prior,
    ]
    for call in calls:
        for form in (masked, masked.astype(float), list(masked)):
            assert_allclose(call(form), call([0, None, 1, 2]))
    assert_allclose(net.predict_proba(masked[:, None]), net.predict_proba({"Y": masked}))


def test_a_vector_is_read_by_its_mask_and_its_labels():
    means = pd.DataFrame({"east": [0, 3], "north": [1, 0]})
    hmm = HMM(MOVES, Gaussian("Y", means, cov=np.eye(2)))
    masked = np.ma.array([[2.0, 99], [1, 0]], mask=[[0, 1], [0, 0]])
    expected = hmm.filter([[2, None], [1, 0]])
    for form in (masked, list(masked), {"Y": masked}):
        assert_allclose(hmm.filter(form), expected)
    for cell in (masked[0], pd.Series({"north": np.nan, "east": 2})):
        assert_allclose(hmm.unroll(1).query("X[0]", {"Y[0]": cell}), expected.loc[0])
    with pytest.raises(EvidenceError, match="Rename it to 'north'"):
        hmm.filter(pd.DataFrame({"east": [2], "North": [0]}))


@pytest.mark.parametrize("form", [set, frozenset])
def test_ignoring_unknown_labels_keeps_sets(form):
    net = network(list("abc"))
    found = net.predict_proba([{"Age": form("ab")}, {"Age": "z"}], "Risk", unknown="ignore")
    assert_allclose(found, [net.query("Risk", {"Age": form("ab")}), net.query("Risk")])


def test_a_column_with_sets_is_imputed():
    filled = network(list("abc")).impute({"Age": [{"a", "b"}, None], "Risk": [1, 1]})
    assert filled["Age"].tolist() == ["b", "c"]


def test_a_variable_in_the_index_is_used():
    net = network(list("abc"))
    rows = net.sample(40, seed=0)
    calls = [
        net.log_likelihood,
        lambda data: net.predict_proba(data, "Risk"),
        lambda data: pgm.fit(net, data).cpt("Age"),
        lambda data: pgm.fit(net.dag, data).cpt("Age"),
        lambda data: pgm.score(net.dag, data),
        lambda data: pgm.check_data("Risk; Age", data)["p_value"],
        lambda data: NaiveBayes.from_data(data, "Age").prior,
        lambda data: HMM.from_data(data, "Age", name="Band").transition,
        lambda data: pgm.MarkovChain.from_data(data, name="Age").transition,
        over_time(list("abc")).filter,
    ]
    for call in calls:
        for append in (False, True):
            assert_allclose(call(rows.set_index("Age", append=append)), call(rows))
    holed = pd.DataFrame({"Age": ["c", None], "Risk": [None, None]}).set_index("Age")
    assert net.impute(holed)["Risk"].tolist() == [1, 0]


def test_the_column_that_tells_sequences_apart_may_be_a_variable():
    model = pgm.DynamicBayesNet(
        [], [CPT("Wet", {"n": 0.9, "s": 0.2}, "Site")], [CPT("Site", {"n": 0.5, "s": 0.5})]
    )
    rows = pd.DataFrame({"Site": ["n", "s"], "Wet": True})
    assert_allclose(np.exp(model.log_likelihood(rows, by="Site")), [0.45, 0.1])


def test_swapped_letters_in_a_short_name_are_refused():
    with pytest.raises(EvidenceError, match="Rename it to 'Age'"):
        network().log_likelihood([{"Risk": 0, "Aeg": 20}])


def test_a_name_misspelt_in_some_rows_is_refused():
    with pytest.raises(EvidenceError, match="'age' names no variable"):
        network().log_likelihood([{"Age": 20}, {"age": 70}])
    assert len(network().log_likelihood([{"Age": 20, "age": 3}, {"Age": 70}])) == 2


@pytest.mark.parametrize(
    "slip", ["cholesterol", "Cholestrol", "Cohlesterol", "Cholesterol ", "Cholesterol_mg"]
)
def test_a_misspelt_column_is_found_among_very_many(slip, monkeypatch):
    words = np.random.default_rng(0).choice(list("abcdefgh"), (800, 8)).view("U8").ravel().tolist()
    names = pgm.graph.variables.Variables([*[f"cho{word}" for word in words[:400]], "Cholesterol"])
    frame = pd.DataFrame(columns=[names.names[0], *[f"cho_{word}1" for word in words[400:]], slip])
    compared = []
    nearest = columns.nearest
    monkeypatch.setattr(
        columns, "nearest", lambda *args: compared.extend(args[1]) or nearest(*args)
    )
    with pytest.raises(EvidenceError, match="Rename it to 'Cholesterol'"):
        columns.find_columns(frame, names)
    assert len(compared) < len(names)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: network().query("Risk", pd.Series([20, 70], ["Age", "Age"])), "twice"),
        (lambda: network().query("Risk", {"Age": pgm.Likelihood({20: 1, 30: 2})}), "twice"),
        (lambda: NaiveBayes.from_data({"A": [1, 2]}, {"x", "y"}), "one class for each"),
        (lambda: NaiveBayes.from_data(np.eye(2), [0, 1], columns={"b": 1, "a": 0}), "in the order"),
        (
            lambda: NaiveBayes.from_data(
                pd.DataFrame({"A": [1, 2, 2]}, [0, 0, 1]), pd.Series(list("xyy"), [1, 0, 0])
            ),
            "by position",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(EvidenceError, match=message):
        call()
