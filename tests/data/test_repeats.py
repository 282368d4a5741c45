import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgm.data import repeats
from pgm.kernels.jit import compilation
from tests.networks.routes import spy

TEXTS = st.builds(
    str.__add__, st.sampled_from(["", "8 bytes,", "sixteen bytes, ok"]), st.text("a\0é", max_size=9)
)


@pytest.fixture(autouse=True)
def compiled():
    with compilation("always"):
        yield


@pytest.mark.parametrize("long", [1, 1000])
@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
@given(labels=st.lists(st.none() | TEXTS, min_size=1, max_size=12))
def test_columns_are_numbered_as_their_labels_are(long, dtype, labels, monkeypatch):
    monkeypatch.setattr(repeats, "LONG", long)
    numbered = spy(monkeypatch, repeats, "number_strings")
    if dtype != "string[pyarrow]":  # pandas itself stops at a NUL in Python strings.
        labels = [label and label.replace("\0", "0") for label in labels]
    series = pd.Series(labels * 2, dtype=dtype)
    for column in (series[1:], pd.concat([series, series[::-1]])):
        keys, distinct = repeats.factorize_repeats(column.values)
        expected = pd.factorize(column.values)
        assert (keys.tolist(), list(distinct)) == (expected[0].tolist(), list(expected[1]))
    assert bool(numbered) == (long == 1)


@pytest.mark.parametrize("count", [1000, 1100])
def test_many_labels_and_equal_objects(count):
    words = np.array([f"word {n % (count - 50)}" for n in range(count)], object)
    column = np.random.default_rng(0).choice(words, 40_000)
    for form in (column, pd.array(column, "string[pyarrow]")):
        keys, distinct = repeats.factorize_repeats(form)
        assert len(distinct) == count - 50
        assert (np.asarray(distinct)[keys] == column).all()
