import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import CPT, BayesNet, ModelError

SOIL = CPT("Soil", {"sand": 0.5, "clay": 0.2, "loam": 0.3})
WATER = CPT("Water", {"low": 0.4, "high": 0.6})
GOOD = {
    ("high", "loam"): 0.9,
    ("high", "sand"): 0.6,
    ("high", "clay"): 0.3,
    ("low", "loam"): 0.7,
    ("low", "sand"): 0.1,
    ("low", "clay"): 0.5,
}
IN_ORDER = np.array([0.1, 0.6, 0.5, 0.3, 0.7, 0.9])


def wide_crop():
    index = pd.MultiIndex.from_tuples(GOOD, names=["Water", "Soil"])
    good = np.array(list(GOOD.values()))
    return pd.DataFrame({"poor": 1 - good, "good": good}, index)


def long_crop():
    return wide_crop().rename_axis(columns="Crop").stack().rename("probability").reset_index()


CROP_FORMS = {
    "wide": wide_crop,
    "parents as columns": lambda: wide_crop().reset_index(),
    "long": long_crop,
    "long series": lambda: long_crop().set_index(["Crop", "Water", "Soil"])["probability"],
    "numbers": lambda: {(soil, water): p for (water, soil), p in GOOD.items()},
    "dicts": lambda: {(s, w): {"poor": 1 - p, "good": p} for (w, s), p in GOOD.items()},
    "sequences": lambda: {(s, w): [p, 1 - p] for (w, s), p in GOOD.items()},
    "array": lambda: np.stack([IN_ORDER, 1 - IN_ORDER], axis=1).reshape(3, 2, 2),
}


@pytest.mark.parametrize("form", CROP_FORMS)
def test_every_form_is_matched_by_label(form):
    crop = CPT("Crop", CROP_FORMS[form](), ["Soil", "Water"], states=["good", "poor"])
    table = BayesNet([crop, SOIL, WATER]).cpt("Crop")
    assert table.index.names == ["Soil", "Water"]
    assert table.index[:3].tolist() == [("sand", "low"), ("sand", "high"), ("clay", "low")]
    np.testing.assert_allclose(table["good"], IN_ORDER, rtol=1e-12)


def test_a_misspelt_parent_state_is_named():
    table = wide_crop().reset_index()
    table.loc[0, "Soil"] = "lome"
    with pytest.raises(ModelError, match=r"Crop.*Soil = 'lome'.*Did you mean 'loam'"):
        BayesNet([SOIL, WATER, CPT("Crop", table, ["Soil", "Water"])])


def fuse(*heavy_rows):
    index = pd.Index(["light"] + ["heavy"] * len(heavy_rows), name="Load")
    table = pd.DataFrame([(0.9, 0.08, 0.02), *heavy_rows], index, ["ok", "warm", "blown"])
    return BayesNet([CPT("Load", {"light": 0.5, "heavy": 0.5}), CPT("Fuse", table)])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(1.2, -0.2, 0)], "negative"),
        ([(np.nan, 0.5, 0.5)], "not a number"),
        ([(np.inf, 0.5, 0.5)], "sums to inf"),
        ([(0.7, 0.2, 0.095)], "0.995"),
        ([], "missing"),
        ([(0.7, 0.2, 0.1), (0.6, 0.3, 0.1)], "repeated"),
    ],
)
def test_a_row_that_is_no_distribution_is_refused(rows, cause):
    with pytest.raises(ModelError, match=cause) as caught:
        fuse(*rows)
    assert "Fuse" in str(caught.value)
    assert "Load = heavy" in str(caught.value)


def test_sound_rows_are_untouched_and_rounded_rows_rescaled():
    assert fuse((0.7, 0.2, 0.1)).cpt("Fuse").loc["heavy"].tolist() == [0.7, 0.2, 0.1]
    for third in (0.3333333, 0.333):
        np.testing.assert_allclose(fuse([third] * 3).cpt("Fuse").loc["heavy"], 1 / 3, rtol=1e-15)


@pytest.mark.parametrize(
    "table",
    [
        [[0.9, 0.2], [0.1, 0.8]],
        [[0.5, 0.2], [0.3, 0.2], [0.2, 0.6]],
        pd.DataFrame([[0.5, 0.5], [0.5, 0.5]]).rename_axis(index="B", columns="A"),
    ],
)
def test_a_transposed_table_is_called_so(table):
    with pytest.raises(ModelError, match="transposed"):
        BayesNet([CPT("A", [0.5, 0.5]), CPT("B", table, "A")])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (lambda: [CPT("A", {True: 0.9, False: 0.2})], "parents="),
        (lambda: [CPT("A", {"x": {"a": 1}, "y": {"b": 1}})], "parents="),
        (lambda: [SOIL, CPT("A", 0.5, "Soil")], "a row for each"),
        (lambda: [SOIL, CPT("A", {"sand": 0.5}, "soil")], "Did you mean 'Soil'"),
        (lambda: [SOIL, SOIL], "more than once"),
        (lambda: [CPT("A", np.eye(2), "B"), CPT("B", np.eye(2), "A")], "cycle"),
        (lambda: [CPT("A", [0.5, 0.5], states=["x", None])], "unobserved"),
        (lambda: [CPT("A", [0.5, 0.5], states=[1, True])], "more than once"),
        (lambda: [CPT("A", 0.5, states="xyz")], "as a list"),
        (lambda: [CPT("A", 0.5, states=list("xyz"))], "first of two"),
        (lambda: [CPT(("A", 1), 0.5)], "string or an integer"),
        (lambda: [SOIL, WATER, CPT("A", {"sand": 0.5}, ["Soil", "Water"])], "tuple"),
        (lambda: [pgm.Poisson("N", 1), CPT("A", {0: 0.5}, "N")], "cannot have children"),
        (lambda: [("A", "B")], "pgm.DAG"),
        (lambda: [SOIL, WATER, CPT("A", {("sand", "low"): 0.5}, "Soil")], "list them all"),
        (lambda: [WATER, CPT("A", pd.DataFrame(np.eye(2), ["u", "v"]), "Water")], "transposed"),
        (lambda: [CPT("A", ["Water"], {"low": 0.5})], "come after its table"),
        (lambda: [CPT("A", {"x": None, "y": 1})], "not a number"),
        (lambda: [CPT("A", 70)], "probability 70"),
    ],
)
def test_mistakes_show_the_repair(nodes, message):
    with pytest.raises(ModelError, match=message):
        BayesNet(nodes())


def test_a_bare_number_is_the_probability_of_true_or_of_the_first_state():
    assert CPT("A", 0.25).states == (True, False)
    assert CPT("A", 0.25, states=[False, True]).values.tolist() == [[0.75, 0.25]]
    assert CPT("A", 0.25, states=["on", "off"]).values.tolist() == [[0.25, 0.75]]


def awkward_network():
    return BayesNet(
        [
            CPT("Flag", 0.3),
            CPT("Cell", {True: {(0, 1): 1}, False: {(0, 1): 0.5, (1, 0): 0.5}}, "Flag"),
            CPT(7, {(0, 1): [0.1, 0.9], (1, 0): [1, 0]}, "Cell", states=[1, "a"]),
            CPT.deterministic("Both", lambda flag, seven: flag and seven == 1, ["Flag", 7]),
            CPT("Sparse", sparse.csr_matrix([[0, 1, 0], [0.5, 0, 0.5]]), "Both"),
        ]
    )


def test_a_table_makes_the_same_node_again():
    net = awkward_network()
    for variable in net.variables:
        assert CPT(variable, net.cpt(variable)) == net.node(variable)
    assert net.cpt("Cell").index.dtype == bool
    assert net.cpt("Cell").columns.nlevels == 1
    assert sparse.issparse(net.node("Sparse").values)


def test_models_pickle_and_compare_by_value():
    net = awkward_network()
    assert pickle.loads(pickle.dumps(net)) == net == BayesNet(net.nodes[::-1])
    assert hash(net) == hash(awkward_network())
    assert net != net.replace(CPT("Flag", 0.4))
    assert CPT("A", [0.5, 0.5], states=[1, 0]) != CPT("A", 0.5)
    assert "Both | Flag, 7: True, False" in repr(net)


def test_noisy_or_multiplies_the_failures():
    fever = CPT.noisy_or("Fever", {"Cold": 0.4, "Flu": 0.8, "Soil": {"clay": 0.5}}, leak=0.1)
    net = BayesNet([CPT("Cold", 0.5), CPT("Flu", [0.5, 0.5]), SOIL, fever])
    off = net.cpt("Fever").iloc[:, 1]
    assert off[True, 1, "clay"] == pytest.approx(0.9 * 0.6 * 0.2 * 0.5)
    assert off[False, 0, "sand"] == pytest.approx(0.9)


def test_a_table_too_large_to_hold_is_refused():
    causes = [CPT(f"C{i}", 0.5) for i in range(50)]
    net = BayesNet([*causes, CPT.noisy_or("Any", {cause.name: 0.5 for cause in causes})])
    with pytest.raises(pgm.TooLargeError, match="50 parents"):
        net.cpt("Any")


def test_replacing_a_node_realigns_its_children():
    net = BayesNet([SOIL, WATER, CPT("Crop", wide_crop())])
    turned = net.replace(CPT("Water", {"high": 0.5, "low": 0.5}))
    assert turned.cpt("Crop").loc[("low", "sand"), "good"] == 0.1
    assert net.replace(CPT("Water", [0.5, 0.5])).states("Water") == ("low", "high")
