"""Rows fall into the sequences that pandas' own `groupby` finds, whatever the names are."""

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.data.grouping import Grouping

KINDS = ["int64", "uint8", "Int64", "float", "str", "object", "category", "datetime64[s, UTC]"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("labels", [["a"], ["a", "b"]])
@pytest.mark.parametrize(
    "names", [[], [3], [1, 1, 2, 5, 5], [5, 5, 1, 2, 2], [1, 1, 2, 1], [2, 1, 2, 1, 3, 3, 1]]
)
def test_sequences_are_those_of_groupby(kind, labels, names):
    frame = pd.DataFrame({"a": names, "b": np.arange(len(names)) // 4}).astype({"a": kind})
    groups = frame.groupby(labels, sort=False, observed=True)
    expected = [list(rows.index) for _, rows in groups]
    found = Grouping.by(frame, labels)
    order = np.arange(len(frame)) if found.order is None else found.order
    assert [list(rows) for rows in np.split(order, found.bounds)[1:-1]] == expected
    assert found.labels.tolist() == groups.size().index.tolist()


@pytest.mark.parametrize("names", ["aaabbb", "ababab"])
def test_a_clock_with_holes_may_start_again_only_with_a_sequence(names):
    model = pgm.HMM(np.full((2, 2), 0.5), np.eye(2))
    rows = pd.DataFrame({"Y": 0, "id": list(names)})
    days = pd.to_datetime(["2020-01-01", None, "2020-01-03"])
    rows["date"] = days[rows.groupby("id").cumcount()]
    assert len(model.log_likelihood(rows, by="id")) == 2
    rows.loc[5, "date"] = pd.Timestamp("2019-01-01")
    with pytest.raises(pgm.EvidenceError, match="back in time at row 5"):
        model.log_likelihood(rows.assign(id=list(names[:5] + "a")), by="id")


@pytest.mark.parametrize("kind", ["i1", "i2", ">i4", "i8"])
def test_a_negative_reading_in_a_long_column_is_its_own_state(kind):
    model = pgm.HMM(np.eye(1), pd.DataFrame([[0.25, 0.75]], columns=[-1, 0]))
    readings = np.zeros(20_000, kind)
    assert model.log_likelihood(readings) == pytest.approx(20_000 * np.log(0.75))
    if kind != ">i4":  # pandas hashes only its machine's own order of bytes.
        readings[5] = -1
        assert model.log_likelihood(readings) == pytest.approx(np.log([0.25, 0.75]) @ [1, 19_999])
