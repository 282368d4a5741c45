"""A forecast continues an index of regular dates."""

import pandas as pd
import pytest

import pgm

WORLD = pgm.gallery.umbrella_world()
INDEXES = [
    pd.date_range("2024-02-24", periods=8, name="day"),
    pd.date_range("2024-01-01", periods=8, freq="B"),
    pd.date_range("2023-09-30", periods=8, freq="ME"),
    pd.date_range("2024-03-27", periods=8, tz="Europe/Paris"),
    pd.period_range("2023Q1", periods=8, freq="Q"),
    pd.period_range("2000", periods=16, freq="Y")[::2],
    pd.timedelta_range("0h", periods=8, freq="90min"),
]


@pytest.mark.parametrize("index", INDEXES)
def test_dates_as_read_from_a_file_are_continued(index):
    read = pd.Index(index[:6].tolist(), name=index.name)
    found = WORLD.predict(pd.Series(True, read), steps=2)
    assert found.index.tolist() == index[6:].tolist()
    assert found.index.name == index.name
    assert found.to_numpy().tolist() == WORLD.predict([True] * 6, steps=2).to_numpy().tolist()


def test_each_sequence_continues_its_own_dates():
    days = pd.to_datetime(["2024-01-01", "2024-05-01", "2024-01-02", "2024-01-03"])
    log = pd.DataFrame({"town": list("abaa"), "Umbrella": True}, days)
    expected = [("a", pd.Timestamp("2024-01-04")), ("b", pd.Timestamp("2024-05-02"))]
    for table in (log, log.set_index("town", append=True)):
        assert WORLD.predict(table, by="town").index.tolist() == expected


@pytest.mark.parametrize("days", [[1, 2, 4, 9], [1, 2]])
def test_dates_that_show_no_frequency_give_step_numbers(days):
    index = pd.to_datetime([f"2024-01-0{day}" for day in days])
    assert WORLD.predict(pd.Series(True, index)).index.tolist() == [len(days)]
