"""The ways to write a chain, and the mistakes in them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import coo_matrix

import pgm
from pgm.errors import ModelError
from pgm.gallery.chains import cola, weather

ROWS = [[0.9, 0.1], [0.3, 0.7]]
STATES = ["sun", "rain"]
WIDE = pd.DataFrame(ROWS, STATES, STATES)
LONG = WIDE.rename_axis(index="from", columns="to").stack().rename("probability").reset_index()
PAIRS = {("a", "a"): [0, 1], ("a", "b"): [0.2, 0.8], ("b", "a"): [0.5, 0.5], ("b", "b"): [1, 0]}


@pytest.mark.parametrize(
    ("table", "states"),
    [
        ({"sun": {"rain": 0.1, "sun": 0.9}, "rain": {"rain": 0.7, "sun": 0.3}}, None),
        (dict(zip(STATES, ROWS, strict=True)), None),
        ({"sun": 0.9, "rain": 0.3}, None),
        (WIDE, None),
        (WIDE[["rain", "sun"]].rename_axis(index="today", columns="tomorrow"), None),
        (WIDE.iloc[::-1], STATES),
        (WIDE.stack(), None),
        (LONG, None),
        (LONG[["probability", "to", "from"]], None),
        (ROWS, STATES),
        (coo_matrix(ROWS), STATES),
        (weather().transition, None),
    ],
)
def test_every_form_of_table_gives_the_same_chain(table, states):
    chain = pgm.MarkovChain(table, "sun", "Weather", states=states)
    assert chain.states() == ("sun", "rain")
    assert_allclose(chain.transition, ROWS, rtol=1e-15)


@pytest.mark.parametrize(
    ("initial", "expected"),
    [
        (None, [0.5, 0.5]),
        ("rain", [0, 1]),
        (0.2, [0.2, 0.8]),
        ({"rain": 1}, [0, 1]),
        (pd.Series({"rain": 0.8, "sun": 0.2}), [0.2, 0.8]),
        ([0.2, 0.8], [0.2, 0.8]),
        ((0.2, 0.8), [0.2, 0.8]),
    ],
)
def test_initial_is_a_distribution_or_one_state(initial, expected):
    assert pgm.MarkovChain(WIDE, initial).initial.tolist() == expected


@pytest.mark.parametrize("states", [(2, 0), (False, True), ((0, 1), (1, 0)), ("1", 1.5)])
def test_states_are_labels_and_keep_their_types(states):
    chain = pgm.MarkovChain(dict(zip(states, ROWS, strict=True)), initial=states[1])
    for answer in (chain.stationary(), chain.distribution(0), chain.summary(), chain.n_step(2)):
        assert [(state, type(state)) for state in answer.index] == [(s, type(s)) for s in states]
    assert chain.distribution(0).tolist() == [0, 1]
    assert_allclose(chain.hitting_times(states[1]), [10, 0], rtol=1e-14)
    assert chain.probability([states[1], states[0]]) == pytest.approx(0.3, rel=1e-14)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (WIDE.T, {}, "transposed"),
        ({"sun": {"sun": 0.9, "rian": 0.1}, "rain": {"sun": 1}}, {}, "Did you mean 'rain'"),
        ({"a": {"a": 0.5, "end": 0.5}}, {}, r"'end': \{'end': 1\}"),
        ({"a": {"end": 1}}, {}, r"'end': \{'end': 1\}"),
        (WIDE.reset_index(drop=True), {}, "Label the rows"),
        ({}, {}, "empty"),
        (np.ones((2, 3)) / 3, {}, r"shape \(2, 3\)"),
        (0.5, {}, "shape"),
        (WIDE, {"initial": "snow"}, "no state 'snow'"),
        (WIDE, {"initial": {"sun": 0.5}}, "initial.* sums to 0.5"),
        (WIDE, {"initial": [1, 0, 0]}, "2 states"),
        (WIDE, {"initial": WIDE}, "not a table"),
        (WIDE, {"order": 0}, "order must be"),
        (WIDE, {"order": 2}, "tuple of 2 states"),
        ({pair: {"a": 1} for pair in PAIRS}, {}, "pass order=2"),
        (dict(list(PAIRS.items())[:3]), {"order": 2}, "missing the row"),
        (PAIRS, {"order": 2, "initial": "a"}, "tuples of 2 states"),
        (PAIRS, {"order": 2, "initial": {"a": 0.5, "b": 0.5}}, "tuples of 2 states"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(ModelError, match=message):
        pgm.MarkovChain(table, **options)


@pytest.mark.parametrize("step", [-1, 1.5, "3", None])
def test_a_step_is_a_whole_number(step):
    for call in (cola().distribution, cola().n_step):
        with pytest.raises(pgm.PGMError, match="whole number"):
            call(step)


def test_a_higher_order_table_in_every_form():
    chain = pgm.MarkovChain(PAIRS, {("a", "b"): 0.25, ("b", "b"): 0.75}, order=2)
    rows, wide = np.array(list(PAIRS.values())), chain.transition
    assert wide.index.tolist() == list(PAIRS)
    long = wide.stack().rename("probability").reset_index()
    for table in (
        rows,
        rows.reshape(2, 2, 2),
        wide.swaplevel(),
        wide.rename_axis(["p", "q"]),
        long,
    ):
        assert pgm.MarkovChain(table, chain.initial, order=2, states=["a", "b"]) == chain
    assert pgm.MarkovChain(wide, chain.initial.swaplevel(), order=2) == chain


def test_a_chain_never_changes():
    table = np.array(ROWS)
    chain = pgm.MarkovChain(table)
    table[:] = 0
    for answer in (chain.transition, chain.n_step(1), chain.initial, chain.stationary()):
        answer.iloc[0] = 0
    assert chain == pgm.MarkovChain(ROWS) == pickle.loads(pickle.dumps(chain))
    assert_allclose(chain.stationary(), [0.75, 0.25], rtol=1e-14)


def test_replace_keeps_a_chain_a_chain():
    rainy = weather().replace(pgm.CPT("Weather[0]", {"rain": 1}))
    assert rainy.distribution(1).to_dict() == {"sun": 0.3, "rain": 0.7}
    with pytest.raises(ModelError, match="DynamicBayesNet"):
        weather().replace(pgm.CPT("Weather", {"sun": 0.5, "rain": 0.5}))


def test_replaced_nodes_may_list_their_parents_in_any_order():
    chain = pgm.MarkovChain(PAIRS, order=2)
    turned = pgm.CPT("X", chain.transition, parents=["X[t-1]", "X[t-2]"])
    other = chain.replace(turned, pgm.CPT("X[1]", {"a": 0.5, "b": 0.5}))
    assert_allclose(other.distribution(range(6)), chain.distribution(range(6)), rtol=1e-14)


def test_a_chain_prints_its_table():
    assert repr(cola()).startswith("MarkovChain of 2 states")
    assert repr(cola()).split()[-3:] == ["Pepsi", "0.2", "0.8"]


@pytest.mark.parametrize("names", [("To", "From"), ("next", "previous"), ("X", "before")])
def test_the_columns_of_a_long_table_go_by_their_names(names):
    moves = pd.DataFrame([("b", "a", 1), ("c", "b", 1), ("a", "c", 1)])
    chain = pgm.MarkovChain(moves.set_axis([*names, "probability"], axis=1))
    assert chain.transition.loc["a", "b"] == 1


def test_a_table_whose_rows_are_named_to_is_refused():
    table = pd.DataFrame(np.roll(np.eye(3), 1, 0)).rename_axis(index="to", columns="from")
    with pytest.raises(pgm.ModelError, match="transposed"):
        pgm.MarkovChain(table)


def test_a_masked_probability_is_not_a_number():
    with pytest.raises(pgm.ModelError, match="not a number"):
        pgm.MarkovChain(np.ma.masked_equal([[0.9, 0.1], [0.5, 0.5]], 0.1))
