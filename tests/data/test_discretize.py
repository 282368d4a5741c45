"""Cutting numbers into intervals."""

import numpy as np
import pandas as pd
import pytest

import pgm

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "Pay": RNG.lognormal(8, 1, 200),
        "Age": RNG.integers(18, 90, 200),
        "Grade": RNG.integers(1, 6, 200),
        "Town": RNG.choice(["a", "b"], 200),
    },
    index=range(200, 0, -1),
)


@pytest.mark.parametrize(("method", "peer"), [("quantile", pd.qcut), ("uniform", pd.cut)])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-12, 0), (1e-3, 1e9)])
def test_rows_fall_in_the_bins_that_pandas_gives(method, peer, unit, offset):
    values = TABLE["Pay"] * unit + offset
    cut = pgm.discretize(values, 4, method)
    assert cut.cat.codes.tolist() == peer(TABLE["Pay"], 4).cat.codes.tolist()
    assert all(value in interval for value, interval in zip(values, cut, strict=True))
    assert (cut.cat.categories[0].left, cut.cat.categories[-1].right) == (-np.inf, np.inf)


def test_only_measurements_are_cut_unless_columns_are_named():
    before = TABLE.copy()
    cut = pgm.discretize(TABLE)
    assert [name for name in TABLE if not cut[name].equals(TABLE[name])] == ["Pay", "Age"]
    named = pgm.discretize(TABLE, {"Grade": [2.5], "Age": 2})
    assert [name for name in TABLE if not named[name].equals(TABLE[name])] == ["Age", "Grade"]
    assert pgm.discretize(TABLE[["Grade"]], 2)["Grade"].nunique() == 2
    pd.testing.assert_frame_equal(TABLE, before)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([0] * 8 + [1.5, 9], [0] * 8 + [1, 1]),
        ([1.5, 2] + [9] * 8, [0, 0] + [1] * 8),
        ([2.5, 2.5], [0, 0]),
        ([-np.inf, 1, None, 2, np.inf], [0, 0, -1, 1, 1]),
        (pd.array([1, None, 2], "Int64"), [0, -1, 1]),
    ],
)
def test_ties_holes_and_infinities(values, codes):
    assert pgm.discretize(pd.Series(values)).cat.codes.tolist() == codes


@pytest.mark.parametrize("suffix", ["json", "xdsl"])
def test_a_fitted_model_takes_any_raw_number_also_after_saving(tmp_path, suffix):
    pgm.save(pgm.fit("Pay -> Town", pgm.discretize(TABLE)), tmp_path / f"net.{suffix}")
    net = pgm.load(tmp_path / f"net.{suffix}")
    for pay, place in ((-1e9, 0), (1e9, 2)):
        assert net.query("Pay", given={"Pay": pay}).iloc[place] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "quantiles"}, "mean 'quantile'"),
        ({"bins": {"pay": 3}}, "mean 'Pay'"),
        ({"bins": {"Town": 3}}, "does not hold numbers"),
        ({"bins": 0}, "from 1 to"),
        *[({"bins": bins}, "rising list") for bins in (2.5, True, "3", None, [2, 1], [np.nan])],
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.discretize(TABLE, **options)
