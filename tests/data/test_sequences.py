"""The forms of sequences, and the signs that rows are not one sequence in order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import HMM, EvidenceError, Gaussian, MarkovChain

MOVES = [[0.9, 0.1], [0.2, 0.8]]
SIGNS = HMM(MOVES, [[0.7, 0.3], [0.1, 0.9]], sensor_states=["a", "b"])
LEVELS = HMM(MOVES, Gaussian("Y", [0, 3], 1))
VECTORS = HMM(MOVES, Gaussian("Y", [[0, 0], [3, 1]], cov=np.eye(2)))
CHAIN = MarkovChain(MOVES, states=["a", "b"], name="Y")
TEXTS = ["abba", "bbab", "aabb"]
LONG = pd.DataFrame({"Y": list("".join(TEXTS))})
QUICK = {"max_iter": 1, "tol": 0}
DAYS = pd.date_range("2024-01-25", periods=12)

CALLS = {
    "fit": lambda data, **by: pgm.fit(SIGNS, data, **QUICK, **by).transition,
    "fit a graph": lambda data, **by: pgm.fit("Y[t-1] -> Y", data, **by).cpt("Y"),
    "chain": lambda data, **by: MarkovChain.from_data(data, name="Y", **by).transition,
    "filter": SIGNS.filter,
    "smooth": SIGNS.smooth,
    "predict": SIGNS.predict,
    "log_likelihood": SIGNS.log_likelihood,
    "chain's log_likelihood": CHAIN.log_likelihood,
    "most_likely": lambda data, **by: SIGNS.most_likely(data, **by).log_probability,
    "particle_filter": lambda data, **by: SIGNS.particle_filter(data, None, 20, seed=0, **by),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def learnt(data, **options):
    return HMM.from_data(data, 2, restarts=1, **QUICK, **options).transition


@pytest.mark.parametrize("call", [*CALLS.values(), learnt], ids=[*CALLS, "hmm"])
def test_every_call_takes_every_form(call):
    expected = call(LONG.assign(run=np.repeat([0, 1, 2], 4)), by="run")
    lists = list(map(list, TEXTS))
    for form in (
        TEXTS,
        lists,
        iter(lists),
        tuple(map(np.array, lists)),
        np.array(lists)[:, :, None],
        list(map(pd.Series, lists)),
        list(map(pd.Categorical, lists)),
        [pd.DataFrame({"Y": each}) for each in lists],
        [[{"Y": sign} for sign in each] for each in lists],
        [lists[0], [], np.array(lists[1]), pd.Series(lists[2])],
    ):
        assert_allclose(call(form), expected)
    keyed = LONG.assign(animal=np.repeat(["owl", "owl", "fox"], 4), trip=np.repeat([1, 2, 1], 4))
    for form in (keyed, keyed.set_index("trip"), keyed.to_dict("list")):
        assert_allclose(call(form, by=["animal", "trip"]), expected)


def test_results_name_their_sequences():
    keyed = LONG.assign(animal=["owl", "fox"] * 6, trip=[1] * 8 + [2] * 4)
    totals = SIGNS.log_likelihood(keyed, by=("animal", "trip"))
    assert totals.to_dict() == pytest.approx(
        {key: SIGNS.log_likelihood(rows.Y) for key, rows in keyed.groupby(["animal", "trip"])}
    )
    assert SIGNS.predict(keyed, by=["animal", "trip"]).index[-1] == ("fox", 2, 2)
    dated = LONG.Y.set_axis(DAYS)
    later = SIGNS.smooth([dated[:5], dated[5:]]).loc[1]
    pd.testing.assert_frame_equal(later, SIGNS.smooth(dated[5:]), check_freq=False)


def test_partitions_take_several_keys():
    dd = pytest.importorskip("dask.dataframe")
    keyed = LONG.assign(animal=[1, 2] * 6, trip=[1] * 8 + [2] * 4)
    parts = dd.from_pandas(keyed, npartitions=3)
    by = ["animal", "trip"]
    assert SIGNS.log_likelihood(parts, by=by).compute().equals(SIGNS.log_likelihood(keyed, by=by))
    assert_allclose(CALLS["fit"](parts, by=by), CALLS["fit"](keyed, by=by))


def test_an_array_of_sequences_steps_and_features():
    cube = np.random.default_rng(0).normal(size=(3, 9, 2))
    totals = [VECTORS.log_likelihood(each) for each in cube]
    table = pd.DataFrame(cube.reshape(-1, 2)).assign(run=np.repeat([0, 1, 2], 9))
    assert_allclose(VECTORS.log_likelihood(table, by="run"), totals)
    for form in (cube, list(cube), cube.tolist()):
        assert_allclose(VECTORS.log_likelihood(form), totals)
        assert_allclose(learnt(form), learnt(list(cube)))
        assert pgm.fit(VECTORS, form, max_iter=0).training.log_likelihood == pytest.approx(
            sum(totals)
        )
    columns = HMM.from_data(table, 2, by="run", restarts=1, **QUICK)
    assert_allclose(columns.log_likelihood(cube), columns.log_likelihood(table, by="run"))


def test_the_rows_of_a_matrix_are_sequences_only_for_a_chain():
    matrix = np.array(list(map(list, TEXTS)))
    assert CHAIN.log_likelihood(matrix).equals(CHAIN.log_likelihood(TEXTS))
    with pytest.raises(EvidenceError, match=r"list\(array\)"):
        SIGNS.log_likelihood(matrix)


RUNS = np.repeat([0, 1, 2], 4)
SEVERAL = {
    "sample": LONG.assign(sequence=RUNS),
    "two identifiers": LONG.assign(user_id=[7, 8] * 6),
    "runs": LONG.assign(town=np.repeat(["Ayr", "Rye", "Ely"], 4)),
    "outer level": LONG.set_index([pd.Index([0] * 6 + [1] * 6, name="bird"), np.arange(12)]),
    "panel": LONG.assign(town=["Ayr", "Rye"] * 6).set_axis(DAYS[:6].repeat(2)),
    "steps that start again": LONG.assign(step=np.arange(12) % 6),
    "joined tables": LONG.set_axis(np.arange(12) % 4),
    "joined with keys": pd.concat([LONG, LONG], keys=["p", "q"]),
}


@every_call
def test_several_sequences_are_not_run_together(call):
    for rows in SEVERAL.values():
        with pytest.raises(EvidenceError, match="by="):
            call(rows)
    assert_allclose(call(SEVERAL["sample"], by=[]), call(LONG))


def test_a_sample_of_sequences_needs_by():
    rows = LEVELS.sample(5, sequences=60, seed=0)
    for call in (lambda: pgm.fit(LEVELS, rows), lambda: HMM.from_data(rows, "X")):
        with pytest.raises(EvidenceError, match="by='sequence'"):
            call()


NEWEST_FIRST = {
    "index": LONG.set_axis(DAYS[::-1]),
    "series": LONG.Y.set_axis(DAYS[::-1].tz_localize("UTC")),
    "periods": LONG.set_axis(DAYS[::-1].to_period("D")),
    "text index": LONG.set_axis(DAYS[::-1].strftime("%Y-%m-%d")),
    "column": LONG.assign(when=DAYS[::-1]),
    "objects": LONG.assign(when=DAYS[::-1].date),
    "month first": LONG.assign(when=DAYS[::-1].strftime("%m/%d/%Y")),
    "day first": LONG.assign(when=DAYS[::-1].strftime("%d/%m/%Y %H:%M")),
    "years": LONG.assign(Year=range(2024, 2012, -1)),
    "an index of years": LONG.set_axis(range(2024, 2012, -1)),
    "quarters": LONG.assign(when=pd.period_range("2020", periods=12, freq="Q")[::-1].astype(str)),
    "a hole": LONG.assign(when=DAYS[::-1].where(np.arange(12) != 3)),
}


@every_call
def test_time_must_run_forwards(call):
    for rows in NEWEST_FIRST.values():
        with pytest.raises(EvidenceError, match=r"newest first.*iloc\[::-1\]"):
            call(rows)
        assert_allclose(call(rows.iloc[::-1]), call(LONG.Y.tolist()[::-1]))


def test_time_is_checked_within_each_sequence():
    rows = LONG.assign(run=RUNS, when=[*DAYS[8:], *DAYS[4:8], *DAYS[:4]])
    assert len(SIGNS.log_likelihood(rows, by="run")) == 3
    with pytest.raises(EvidenceError, match="newest first"):
        SIGNS.log_likelihood(rows[::-1], by="run")
    with pytest.raises(EvidenceError, match="newest first"):
        learnt([NEWEST_FIRST["index"]] * 2)
    with pytest.raises(EvidenceError, match="back in time at row 4"):
        SIGNS.filter(rows.drop(columns="run"))


@pytest.mark.parametrize(
    "rows",
    [
        LONG.assign(year=2020 + RUNS, month=[1, 4, 7, 10] * 3),
        LONG.assign(phase=RUNS).set_axis(DAYS),
        LONG.assign(truth=[0] * 6 + [1] * 6, note=None, id=range(12), T=range(12, 0, -1)),
        LONG.assign(due=DAYS[::-1]).set_axis(DAYS),
        LONG.assign(sequence=0).set_axis(DAYS[RUNS]),
        LONG.set_axis(range(12, 0, -1)),
        LONG.set_axis(np.arange(12) % 6),
    ],
)
def test_other_columns_and_indexes_change_nothing(rows):
    assert SIGNS.log_likelihood(rows) == SIGNS.log_likelihood(LONG)


def test_readings_named_like_the_hidden_state_are_asked_about():
    readings = pd.Series([0, 1, 1], name="X")
    for data in (readings, readings.to_frame(), [readings, readings]):
        with pytest.raises(EvidenceError, match="clamp=True"):
            LEVELS.smooth(data)
    with pytest.raises(EvidenceError, match="hidden state"):
        pgm.fit(LEVELS, readings)
    assert LEVELS.smooth(readings.rename("Y")).equals(LEVELS.smooth([0, 1, 1]))
    assert LEVELS.smooth(readings, clamp=True)[1].tolist() == [0, 1, 1]


def test_a_series_of_cells_is_read_by_label():
    assert SIGNS.smooth(pd.Series({"Y[2]": "a"})).equals(SIGNS.smooth({"Y[2]": "a"}))


def test_tuples_of_several_lengths_are_sequences_though_they_repeat():
    journeys = [("ad", "buy"), ("ad", "buy"), ("ad", "web", "ad", "buy")]
    assert MarkovChain.from_data(journeys) == MarkovChain.from_data(list(map(list, journeys)))


def test_known_states_settle_what_a_string_or_a_tuple_is():
    squares = [(0, 0), (0, 1), (0, 0)]
    walk = MarkovChain.from_data([squares])
    assert walk.log_likelihood(squares) == 0
    words = MarkovChain(MOVES, states=["sun", "rain"])
    assert words.predict("rain").equals(words.predict(["rain"]))
    with pytest.raises(EvidenceError, match="no state 'ab'"):
        CHAIN.filter(["a", "b", "ab"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MarkovChain.from_data([(0, 0), (0, 1), (0, 0)]), "may be one sequence"),
        (lambda: learnt([[0], [1], [1]]), "written as a column"),
        (lambda: LEVELS.filter(np.zeros((2, 3, 2))), r"shape \(6, 2\)"),
        (lambda: learnt(np.zeros((2, 3, 2, 2))), "shape"),
        (lambda: SIGNS.filter(LONG, by=RUNS), "Put these values in a column"),
        (lambda: SIGNS.filter(LONG.assign(run=1), by=["run", "trip"]), "no column 'trip'"),
        (lambda: SIGNS.filter(LONG.assign(a=1, b=None), by=["a", "b"]), "Row 0 has no 'b'"),
        (lambda: SIGNS.filter(TEXTS, by="run"), "not both"),
        (lambda: LEVELS.filter("12"), "not the text"),
        (lambda: LEVELS.filter([np.datetime64("2024")]), "observed as a number"),
        (lambda: LEVELS.filter(np.array([1j])), "observed as a number"),
        (lambda: VECTORS.filter([{"Y": {1, 2}}]), "observed as a number"),
        (lambda: SIGNS.filter("signs.csv"), "read_data"),
        (lambda: SIGNS.filter([LONG, LONG.rename(columns={"Y": "y"})]), "Rename it to 'Y'"),
        (lambda: SIGNS.sample(20, given=TEXTS), "one sequence"),
        (lambda: SIGNS.draw(given=TEXTS), "one sequence"),
        (lambda: CHAIN.probability(TEXTS), "one sequence"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(EvidenceError, match=message):
        call()
