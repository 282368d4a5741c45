"""The one rule for a column's kind, through every call that learns."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import HMM, EvidenceError, NaiveBayes

RNG = np.random.default_rng(0)
ROWS = 300
FLAG = RNG.random(ROWS) < 0.5
DAYS = pd.date_range("2024-01-01", periods=ROWS)
QUICK = {"max_iter": 1, "tol": 0}


def table(values):
    return pd.DataFrame({"Flag": FLAG, "V": values})


def hmm(rows, **options):
    return HMM.from_data(rows, 2, restarts=1, **QUICK, **options)


def naive_bayes(rows, **options):
    return NaiveBayes.from_data(rows, "Flag", **options)


def graph(rows, **options):
    return pgm.fit("Flag -> V", rows, **options)


def dynamic_graph(rows, **options):
    return pgm.fit("Flag[t-1] -> Flag -> V", rows, **options)


def check_data(rows, **options):
    return pgm.check_data("Flag; V", rows, **options)


def score(rows, **options):
    return pgm.score("Flag -> V", rows, **options)


FITS = [hmm, naive_bayes, graph, dynamic_graph]
TESTS = [check_data, score, pgm.learn_structure]
STATES = {
    "twelve numbers": 1000 * (np.arange(ROWS) * 7 % 12),
    "codes from 0": RNG.integers(40, size=ROWS),
    "codes from 1": 1 + RNG.integers(40, size=ROWS),
    "words": [f"w{n}" for n in RNG.integers(40, size=ROWS)],
    "postcodes": [f"0{n}" for n in RNG.integers(2100, 2140, ROWS)],
    "ranges": RNG.choice(["10-19", "20-29"], ROWS),
    "declared": pd.Categorical(RNG.permutation(DAYS)),
}
DOUBTFUL = {
    "thirteen numbers": 1000 * (np.arange(ROWS) * 7 % 13),
    "pressures": RNG.integers(90, 160, ROWS),
    "nullable": pd.array([None, *RNG.integers(90, 160, ROWS - 1)], "Int64"),
    "objects": RNG.integers(90, 160, ROWS).astype(object),
    "a thin run": RNG.integers(30, size=ROWS) ** 2,
    "row numbers": np.arange(ROWS),
    "names": [f"case {n}" for n in range(ROWS)],
    "dates": DAYS,
    "two dates": DAYS[np.arange(ROWS) // 150],
    "date objects": DAYS[np.arange(ROWS) // 150].date,
    "months": DAYS[np.arange(ROWS) // 150 * 40].to_period("M"),
    "dates as text": DAYS[np.arange(ROWS) // 150].strftime("%d/%m/%Y"),
    "durations": pd.to_timedelta(np.arange(ROWS) // 150, "h"),
    "a stray mark": ["?", *map(str, RNG.integers(90, 160, ROWS - 1))],
    "a mark among fractions": ["n/a", *RNG.choice([0.5, 1.5], ROWS - 1).tolist()],
    "two spellings": np.array([1, "1"] * 150, dtype=object),
    "some sets": [frozenset("ab"), "a"] * 150,
    "fractions as text": (RNG.integers(40, size=ROWS) / 4).astype(str),
}


@pytest.mark.parametrize("call", FITS + TESTS)
def test_states_need_no_declaring(call):
    for values in STATES.values():
        found = call(table(values))
        if call in FITS:
            assert len(found.states("V")) == len(set(values))


@pytest.mark.parametrize("call", FITS + TESTS)
@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_column_is_asked_about(call, case):
    with pytest.raises(EvidenceError, match=r"'V'.*kinds=\{'V'") as error:
        call(table(DOUBTFUL[case]))
    assert "cut" not in str(error.value).lower()


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_declared_kind_decides(case):
    rows = table(DOUBTFUL[case])
    assert len(graph(rows, kinds={"V": "categorical"}).states("V")) == rows.V.nunique()


@pytest.mark.parametrize("call", FITS)
@pytest.mark.parametrize("kind", ["Gaussian", "Poisson"])
def test_whole_numbers_can_be_declared_numeric(call, kind):
    model = call(table(DOUBTFUL["pressures"]), kinds={"V": kind})
    assert type(model.node("V")).__name__ == kind


@pytest.mark.parametrize("call", FITS)
@pytest.mark.parametrize("form", [float, Decimal])
def test_one_late_fraction_makes_measurements(call, form):
    values = pd.Series(map(form, [*range(ROWS - 1), 0.5]), dtype=object)
    assert isinstance(call(table(values)).node("V"), pgm.Gaussian)


@pytest.mark.parametrize("call", TESTS)
def test_graphs_are_tested_on_the_kind_that_is_declared(call):
    rows = table(RNG.choice([0.5, 1.5], ROWS))
    assert str(call(rows)) == str(call(rows, kinds={"V": "gaussian"}))
    with pytest.raises(EvidenceError, match="V is poisson"):
        call(rows.assign(V=1), kinds={"V": "poisson"})
    assert str(call(rows, kinds="categorical")) == str(call(rows.astype("category")))


def test_a_class_a_chain_and_labels_need_no_rule():
    numbers = DOUBTFUL["pressures"]
    models = [
        NaiveBayes.from_data(table(numbers), "V"),
        HMM.from_data(table(numbers), "V"),
        pgm.MarkovChain.from_data(table(numbers), name="V"),
        pgm.fit("V[t-1] -> V", table(numbers)),
    ]
    assert {model.states("V") for model in models} == {tuple(sorted(set(numbers)))}


def test_the_words_of_a_small_text_are_no_identifiers():
    words = [f"w{n % 70}" for n in range(100)]
    assert len(HMM.from_data({"tag": FLAG[:100], "word": words}, "tag").states("word")) == 70


def test_every_doubtful_column_is_named_at_once():
    with pytest.raises(EvidenceError, match=r"'V'.*'W' is in doubt too"):
        naive_bayes(table(DOUBTFUL["pressures"]).assign(W=DAYS))


def test_partitions_follow_the_same_rule():
    dd = pytest.importorskip("dask.dataframe")
    codes = table(np.arange(ROWS) % 40)
    assert graph(dd.from_pandas(codes, npartitions=2)) == graph(codes)
    halves = table(np.arange(ROWS) % 4 / 2)
    parts = dd.from_pandas(halves, npartitions=2)
    assert graph(parts, kinds="categorical") == graph(halves, kinds="categorical")
    with pytest.raises(EvidenceError, match="kinds="):
        graph(dd.from_pandas(table(np.arange(ROWS)), npartitions=2))


def test_a_matrix_of_symbols_is_not_taken_for_vectors():
    symbols = RNG.integers(3, size=(20, 4))
    with pytest.raises(EvidenceError, match="If each row is a sequence"):
        hmm(symbols)
    assert hmm(symbols, kinds="gaussian").sensor.mean.shape == (2, 4)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [({"v": "gaussian"}, "mean 'V'"), ("gauss", "mean 'gaussian'"), (["V"], "one kind or")],
)
@pytest.mark.parametrize("call", FITS + TESTS)
def test_a_slip_in_kinds_is_named(call, kinds, message):
    with pytest.raises(pgm.PGMError, match=message):
        call(table(FLAG), kinds=kinds)


@pytest.mark.parametrize(
    "column",
    [
        {"year": 1900 + np.arange(ROWS)},
        {"t": np.arange(ROWS) / 10},
        {"step": np.arange(ROWS) % 10},
        {"when": DAYS.astype(str)},
    ],
)
@pytest.mark.parametrize("kinds", [None, "gaussian", "categorical"])
def test_one_kind_for_all_does_not_make_a_clock_a_sensor(column, kinds):
    with pytest.raises(EvidenceError, match="drop it or make it the index"):
        hmm(table(FLAG).assign(**column), kinds=kinds)


def test_the_nile(corpus):
    nile = pd.read_csv(corpus / "datasets/series/nile.csv")
    with pytest.raises(EvidenceError, match="kinds="):
        hmm(nile["volume"])
    with pytest.raises(EvidenceError, match="'year'"):
        hmm(nile, kinds={"volume": "gaussian"})
    assert hmm(nile.set_index("year"), kinds="gaussian").variables == ("X", "volume")
