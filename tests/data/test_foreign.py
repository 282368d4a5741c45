"""Tables of polars and Arrow, and Parquet files, give what the same pandas table does."""

import sys

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.data.foreign import in_pandas

polars = pytest.importorskip("polars")
pyarrow = pytest.importorskip("pyarrow")

COLUMNS = {
    "Town": ["a", "b", None, "a", "b", "a", "a", "b"],
    "Grade": [1, 2, 1, None, 2, 2, 1, 1],
    "Sick": [True, None, False, True, False, False, True, False],
    "Heat": [0.5, 1.5, 2.25, None, 0.1, 3.5, 2.0, 1.1],
}
GRAPH = "Town -> Grade -> Sick -> Heat"
STATES = ["Town", "Grade", "Sick"]


def from_pandas(columns):
    frame = pd.DataFrame(columns)
    return frame.astype({"Grade": "Int64"}) if "Grade" in frame else frame


@pytest.fixture(params=[polars.DataFrame, pyarrow.table, pyarrow.record_batch], ids=range(3))
def table(request):
    return request.param


def states_only(table):
    return table({name: COLUMNS[name] for name in STATES})


def steps(table):
    return table({"id": [1, 1, 1, 2, 2], "W": list("abbab")})


def links(table):
    return table({"from": list("aabb"), "to": list("abab"), "probability": [0.5, 0.5, 0.1, 0.9]})


def one_step(table):
    names = ["state", "action", "next_state", "probability", "reward"]
    return table(dict(zip(names, [["s"], ["go"], ["s"], [1.0], [2.0]], strict=True)))


CALLS = {
    "fit": lambda t: pgm.fit(GRAPH, t(COLUMNS), 1),
    "weights": lambda t: pgm.fit("A", t({"A": list("xy"), "n": [1, 3]}), weights="n"),
    "column of weights": lambda t: pgm.fit("A", {"A": list("xy")}, weights=t({"n": [1, 3]})["n"]),
    "dict of columns": lambda t: pgm.fit("Grade", {"Grade": t(COLUMNS)["Grade"]}),
    "predict": lambda t: pgm.fit(GRAPH, COLUMNS, 1).predict_proba(t(COLUMNS), "Sick"),
    "impute": lambda t: pgm.fit(GRAPH, COLUMNS, 1).impute(t(COLUMNS)),
    "check": lambda t: pgm.check_data("Town; Grade; Sick", states_only(t), skip_missing=True),
    "naive Bayes": lambda t: pgm.NaiveBayes.from_data(t(COLUMNS), "Sick"),
    "classes": lambda t: pgm.NaiveBayes.from_data(steps(t), t({"C": list("xxyyy")})["C"]).cpt("W"),
    "chain": lambda t: pgm.MarkovChain.from_data(steps(t), by="id"),
    "listed": lambda t: pgm.MarkovChain.from_data([t({"W": list("abb")}), t({"W": list("ba")})]),
    "column": lambda t: pgm.MarkovChain.from_data(steps(t)["W"], name="W"),
    "dynamic": lambda t: pgm.fit("W[t-1] -> W", steps(t), by="id").log_likelihood(
        steps(t), by="id"
    ),
    "HMM": lambda t: pgm.HMM.from_data(steps(t), by="id", max_iter=2, tol=0),
    "moves": lambda t: pgm.MarkovChain(links(t)),
    "PageRank": lambda t: pgm.pagerank(t({"from": list("abc"), "to": list("bcb")})),
    "arcs": lambda t: pgm.DAG(t({"parent": list("ab"), "child": list("bc")})),
    "CPT": lambda t: pgm.CPT("A", t({"A": list("xy"), "probability": [0.25, 0.75]})),
    "MDP": lambda t: pgm.MDP(one_step(t), 0.5).table,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_call_gives_what_pandas_does(call, table):
    found, expected = call(table), call(from_pandas)
    if isinstance(expected, pd.DataFrame | pd.Series):
        pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected))
    else:
        assert found == expected


def test_whole_numbers_beside_nulls_keep_every_digit(table):
    large = 2**60
    states = pgm.fit("A", table({"A": [large, None, large + 1]}), kinds="categorical").states("A")
    assert states == (large, large + 1)


def test_polars_needs_no_pyarrow_and_keeps_its_types(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.compute", None)
    monkeypatch.setattr(polars.Series, "to_arrow", None)
    noon = pd.Timestamp("2024-01-01 12:00", tz="Europe/Paris")
    frame = in_pandas(
        polars.DataFrame(
            {
                "Size": polars.Series(["big", None], dtype=polars.Enum(["small", "big"])),
                "Name": polars.Series(["x", None], dtype=polars.Categorical),
                "When": [noon.to_pydatetime(), None],
                "Point": [[1.0, 2.0], [3.0, 4.0]],
                "Empty": [None, None],
            }
        )
    )
    assert frame["Size"].cat.categories.tolist() == ["small", "big"]
    assert frame.iloc[0].tolist() == ["big", "x", noon, [1.0, 2.0], None]
    assert frame.iloc[1].isna().tolist() == [True, True, True, False, True]


def test_a_lazy_frame_is_told_to_collect():
    lazy = polars.LazyFrame({"A": list("xy")})
    for call in (pgm.MarkovChain.from_data, lambda data: pgm.fit("A", data)):
        with pytest.raises(pgm.EvidenceError, match=r"data\.collect\(\)"):
            call(lazy)


@pytest.mark.parametrize("write", ["pandas", "polars"])
def test_parquet(write, tmp_path):
    path = tmp_path / "rows.parquet"
    if write == "pandas":
        from_pandas(COLUMNS).to_parquet(path)
    else:
        polars.DataFrame(COLUMNS).write_parquet(path)
    assert pgm.fit(GRAPH, pgm.read_data(path), 1) == pgm.fit(GRAPH, from_pandas(COLUMNS), 1)
    marked = pgm.read_data(path, missing=["b", 2])
    assert marked.isna().sum().tolist() == [4, 4, 1, 2]
    assert pgm.read_data(path, text="Grade")["Grade"].dropna().unique().tolist() == ["1", "2"]
    with pytest.raises(pgm.FormatError, match="only missing= and text="):
        pgm.read_data(path, separator=";")
    with pytest.raises(pgm.FormatError, match="Did you mean 'Grade'"):
        pgm.read_data(path, text="grade")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(pgm.FormatError, match=r"rows\.parquet.*cut short"):
        pgm.read_data(path)


def test_parquet_keeps_the_index_and_the_categories(tmp_path):
    sizes = pd.Categorical(["big", "?"], ["small", "big", "?"])
    pd.DataFrame({"Size": sizes}, pd.Index([7, 9], name="id")).to_parquet(tmp_path / "a.parquet")
    frame = pgm.read_data(tmp_path / "a.parquet", missing="?")
    np.testing.assert_array_equal(frame.index, [7, 9])
    assert frame["Size"].cat.categories.tolist() == ["small", "big"]


def test_text_that_starts_like_parquet_is_text(tmp_path):
    (tmp_path / "a.csv").write_text("PAR1,PAR2\nx,y\n")
    assert pgm.read_data(tmp_path / "a.csv").columns.tolist() == ["PAR1", "PAR2"]
