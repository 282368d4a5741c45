"""Estimates of effects, against the models that made the data."""

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import DAG, effect
from tests.graph.witness import random_model

BACK_DOOR = DAG("X <- Z -> Y <- X", exposures="X", outcomes="Y")


def all_cases(net, names):
    """Return the joint distribution as a table of weighted rows."""
    return (1e6 * net.query(list(names))).rename("cases").reset_index()


def measurements(count=2000, seed=0, binary=False):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=count)
    x = z + rng.normal(size=count)
    x = x > 0.5 if binary else x
    return pd.DataFrame(
        {"Z": z, "X": x, "Y": 2 * x + 3 * z + binary * 4 * x * z + rng.normal(size=count)}
    )


@pytest.mark.parametrize(
    ("text", "method"),
    [
        ("X -> Y", "adjustment"),
        ("X <- Z -> Y <- X <- W -> Y", "adjustment"),
        ("X -> M -> Y; X <-> Y", "formula"),
        ("W -> Z -> X -> Y; X <-> W <-> Y", "formula"),
        ("Y -> X", "formula"),
    ],
)
def test_exact_frequencies_give_the_exact_effect(text, method):
    dag = DAG(text)
    net = random_model(dag, 0, most=2)
    truth = net.query("Y", do={"X": 1})[1] - net.query("Y", do={"X": 0})[1]
    rows = all_cases(net, dag.variables)
    found = effect(dag, rows, "X", "Y", weights="cases", samples=50)
    assert (found.estimate, found.method) == (pytest.approx(truth, abs=1e-12), method)
    assert found.interval[0] - 1e-12 <= truth <= found.interval[1] + 1e-12
    scaled = effect(
        dag, rows.assign(Y=rows["Y"] * -2.5 + 1e6), "X", "Y", weights="cases", samples=2
    )
    assert scaled.estimate == pytest.approx(-2.5 * truth, abs=1e-9)


@pytest.mark.parametrize(
    ("labels", "sign"),
    [
        ([False, True], 1),
        (["a", "b"], 1),
        (["b", "a"], -1),
        ([10, 30], 1),
        (pd.Categorical(["b", "a"], ["b", "unused", "a"]), 1),
        (pd.Categorical([False, True], [True, False]), 1),
    ],
)
def test_two_states_are_true_less_false_or_second_less_first(labels, sign):
    rows = pd.DataFrame({"X": labels, "Y": [1.0, 4.0]})
    assert effect("X -> Y", rows, "X", "Y", samples=2).estimate == pytest.approx(3 * sign)


def test_a_numeric_treatment_gets_the_coefficient_of_least_squares():
    rows = measurements().assign(G=lambda rows: np.where(rows["Z"] > 1, "high", "low"))
    design = np.column_stack([rows["X"], rows["Z"], rows["G"] == "high", np.ones(len(rows))])
    slope = np.linalg.lstsq(design, rows["Y"])[0][0]
    dag = DAG("{Z, G} -> {X, Y}; X -> Y")
    found = effect(dag, rows, "X", "Y", samples=20)
    assert (found.estimate, found.method) == (pytest.approx(slope), "regression adjustment")
    other_units = rows.assign(X=rows["X"] * 1e-9, Z=rows["Z"] * 1e12 + 1e14)
    assert effect(dag, other_units, "X", "Y", samples=2).estimate == pytest.approx(slope * 1e9)


def test_an_effect_that_varies_is_averaged_over_everyone():
    found = effect(BACK_DOOR, measurements(20_000, binary=True), samples=50)
    assert found.estimate == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("kind", ["numeric", "two states", "discrete"])
def test_intervals_cover_at_their_level(kind):
    net = random_model(BACK_DOOR, 3, most=2)
    truth = net.query("Y", do={"X": 1})[1] - net.query("Y", do={"X": 0})[1]
    covered = 0
    for seed in range(60):
        if kind == "discrete":
            rows = net.sample(1000, seed=seed)
        else:
            rows, truth = measurements(300, seed, binary=kind == "two states"), 2
        low, high = effect(BACK_DOOR, rows, level=0.7, samples=100, seed=seed).interval
        covered += low < truth < high
    assert 32 <= covered <= 51


def test_the_seed_decides_the_interval_and_the_order_of_rows_does_not():
    rows = measurements(100)
    first = effect(BACK_DOOR, rows, samples=20, seed=1)
    assert first == effect(BACK_DOOR, rows[::-1], samples=20, seed=1)
    assert first.interval != effect(BACK_DOOR, rows, samples=20, seed=2).interval


def test_an_empty_stratum_is_named_and_the_advice_works():
    rows = pd.DataFrame({"A": [*"ppqqppqq"], "B": [*"rsrsrsrs"], "X": [0, 0, 0, 0, 1, 1, 1, 0]})
    rows["Y"] = 5.0 * rows["X"] + (rows["A"] == "q")
    dag = DAG("{A, B} -> {X, Y}; X -> Y")
    with pytest.raises(pgm.ImpossibleEvidenceError, match=r"'q', B = 's', X = 1.*regression=True"):
        effect(dag, rows, "X", "Y")
    assert effect(dag, rows, "X", "Y", regression=True).estimate == pytest.approx(5)


def test_a_variable_with_no_column_is_not_adjusted_for():
    dag = DAG("X <- Z -> W -> Y <- X")
    assert effect(dag, measurements(), "X", "Y", samples=2).adjusted == ("Z",)
    with pytest.raises(pgm.NotIdentifiedError, match="no column for 'Z', 'W'"):
        effect(dag, measurements()[["X", "Y"]], "X", "Y")


@pytest.mark.parametrize(
    ("graph", "change", "options", "message"),
    [
        ("X -> Y <-> X", {}, {}, "not identified"),
        ("dag { S [s] X -> Z -> Y -> S }", {}, {}, "selection on S"),
        ("X -> Z -> Y <-> X", {}, {}, "needs discrete"),
        ("X -> Z -> Y", {}, {"adjusted": "Z"}, "carries the effect"),
        (BACK_DOOR, {"X": 1}, {}, "never varies"),
        (BACK_DOOR, {"X": lambda rows: 2 * rows["Z"]}, {}, "settle the treatment"),
        (BACK_DOOR, {"X": [*"abcd"] * 25}, {}, "needs two"),
        (BACK_DOOR, {"Y": [None, 1.5] * 50}, {}, "missing in 'Y'"),
        (BACK_DOOR, {"Z": np.inf}, {}, "finite"),
        (BACK_DOOR, {"Z": range(100, 200)}, {}, "kinds="),
        (BACK_DOOR, {}, {"level": 95}, "between 0 and 1"),
    ],
)
def test_what_has_no_sound_estimate_is_refused(graph, change, options, message):
    with pytest.raises(pgm.PGMError, match=message):
        effect(graph, measurements(100).assign(**change), "X", "Y", **options)


def test_no_advice_selects_the_cases_by_their_outcome():
    data = pd.DataFrame({"Two": [0, 1] * 10, "Four": list("abcd") * 5})
    with pytest.raises(pgm.EvidenceError, match="Compare one with the rest"):
        pgm.effect("Two -> Four", data, "Two", "Four")
    with pytest.raises(pgm.EvidenceError, match="Keep the rows of two"):
        pgm.effect("Four -> Two", data, "Four", "Two")
