from functools import reduce

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import Factor

AB = Factor([[1, 2], [3, 4]], {"A": [True, False], "B": ["y", "x"]})
BC = Factor(pd.Series({("x", 0): 5, ("x", 1): 6, ("y", 0): 7, ("y", 1): 8}).rename_axis(["B", "C"]))


def test_product_matches_states_by_label():
    product = (AB * BC).to_series()
    assert product.index.names == ["A", "B", "C"]
    assert product.tolist() == [7, 8, 10, 12, 21, 24, 20, 24]


def test_sum_max_reduce_and_normalize():
    assert AB.sum_out("A").to_series().to_dict() == {"y": 4, "x": 6}
    assert AB.max_out(["B"]).to_series().to_dict() == {True: 2, False: 4}
    assert AB.reduce({"A": False}).normalize().to_series().tolist() == pytest.approx([3 / 7, 4 / 7])
    assert AB.sum_out("A", "B").values == 10
    assert Factor(AB.to_series()) == AB


def test_bad_factors_are_refused():
    with pytest.raises(pgm.ModelError, match=r"-1\.0 for A = y"):
        Factor([1, -1], {"A": ["x", "y"]})
    with pytest.raises(pgm.ModelError, match="missing the row"):
        Factor(BC.to_series().iloc[:3])
    with pytest.raises(pgm.ModelError, match="in one factor"):
        AB * Factor([1, 1], {"B": ["x", "z"]})
    with pytest.raises(pgm.ModelError, match="not by int"):
        AB.product(2)


def test_the_product_of_a_network_s_factors_answers_its_queries():
    net = pgm.gallery.asia()
    first, *hidden, last = net.variables
    seen = {last: net.states(last)[0]}
    joint = reduce(Factor.product, map(net.factor, net.variables))
    found = joint.reduce(seen).sum_out(hidden).normalize().to_series()
    assert found.to_dict() == pytest.approx(net.query(first, seen).to_dict(), rel=1e-12)


def test_a_numeric_variable_has_a_factor_once_it_is_observed():
    net = pgm.BayesNet([pgm.CPT("On", 0.5), pgm.Gaussian("Flow", {True: 1, False: 0}, 1, "On")])
    posterior = (net.factor("On") * net.factor("Flow", 0.5)).normalize()
    assert posterior.values == pytest.approx([0.5, 0.5])
    assert net.factor("Flow", -60).normalize().values[0] == pytest.approx(np.exp(-60.5))
    assert net.factor("Flow").variables == ("On", "Flow")
    with pytest.raises(pgm.ModelError, match=r"factor\('Calls', value\)"):
        pgm.BayesNet([pgm.Poisson("Calls", 1)]).factor("Calls")


def test_a_factor_over_time_names_its_earlier_parent():
    assert pgm.gallery.umbrella_world().factor("Rain").variables == ("Rain[t-1]", "Rain")


def test_a_long_product_does_not_underflow():
    weights = [[0.3, 0.7], *[[0.001, 0.9]] * 120, *[[0.9, 0.001]] * 120, [0.6, 0.2]]
    product = reduce(Factor.product, [Factor(each, {"Source": ["a", "b"]}) for each in weights])
    assert product.normalize().values[0] == pytest.approx(0.5625, rel=1e-9)
    with pytest.raises(pgm.ModelError, match="too small for a float"):
        pgm.MarkovNetwork([product])


@pytest.mark.parametrize("name", [1.5, [[1]], np.array(3)], ids=repr)
def test_what_cannot_be_a_name_is_refused(name):
    net = pgm.gallery.sprinkler()
    for call in (net.query, net.remove, lambda v: pgm.MarkovNetwork([net.factor("Cloudy")], v)):
        with pytest.raises(pgm.PGMError):
            call(name)
