import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.data.kinds import read_states
from pgm.data.states import States


@pytest.mark.parametrize(
    ("values", "states", "codes"),
    [
        (pd.Categorical(["b", None], categories=["z", "b", "a"]), ["z", "b", "a"], [1, -1]),
        ([False, False], [True, False], [1, 1]),
        ([True, None], [True, False], [0, -1]),
        (pd.array([False, None, True], dtype="boolean"), [True, False], [1, -1, 0]),
        (["wet", None, "dry"], ["dry", "wet"], [1, -1, 0]),
        ([5, 2, 5], [2, 5], [1, 0, 1]),
        ([10, -1, 9], [-1, 9, 10], [2, 0, 1]),
        ([5, np.nan, 2], [2, 5], [1, -1, 0]),
        (pd.array([5, None, 2], dtype="Int64"), [2, 5], [1, -1, 0]),
        (["1", 1, (0, 1)], [1, "1", (0, 1)], [1, 0, 2]),
        (pd.Categorical([1.5, 0.5]), [0.5, 1.5], [1, 0]),
    ],
)
def test_states_and_codes(values, states, codes):
    found, positions = read_states(pd.Series(values), "X")
    assert found == States("X", states)
    assert positions.tolist() == codes
    assert positions.dtype == np.int32


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.Series([1.0, np.inf]), "not inf"),
        (pd.Series([[1.5], [2.5]]), "holds vectors"),
        (pd.Series([None, None]), "no values"),
        (pd.Series([[1], [2]]), "values in a row"),
    ],
)
def test_a_column_without_states_or_numbers_is_refused_by_name(column, message):
    with pytest.raises(pgm.EvidenceError, match=f"Height.*{message}"):
        pgm.learn_structure(column.to_frame("Height"))
