"""Each edit against what it promises of the joint distribution."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import CPT, BayesNet, Decision, Gaussian, Utility, gallery
from pgm.drawing.sketch import Sketch
from tests import witness


def joint(net, names):
    return witness.marginal(net, witness.enumerate_joint(net), names)


def arcs(net):
    return [(parent, name) for name in net.variables for parent in net.parents(name)]


def networks(count, **options):
    return [witness.random_network(np.random.default_rng(s), 5, **options) for s in range(count)]


@pytest.mark.parametrize("net", networks(8, leaves=True))
def test_adding_an_arc_keeps_the_distribution_and_removing_it_undoes_that(net):
    rows = net.sample(5, seed=0)
    for parent, child in itertools.product(witness.discrete_variables(net), net.variables):
        if parent == child or child in net.dag.ancestors(parent) or (parent, child) in arcs(net):
            with pytest.raises(pgm.PGMError):
                net.add_arc(parent, child)
            continue
        wider = net.add_arc(parent, child)
        np.testing.assert_allclose(wider.log_likelihood(rows), net.log_likelihood(rows), rtol=1e-12)
        assert net.diff(wider)[["variable", "what", "where"]].to_numpy().tolist() == [
            [child, "arc", parent]
        ]
        assert wider.remove_arc(parent, child) == net


@pytest.mark.parametrize("net", networks(12))
def test_reversing_keeps_the_joint_and_removing_averages(net):
    for parent, child in arcs(net):
        others = [each for each in net.parents(child) if each != parent]
        family = joint(net, [*others, child]).reshape(-1, len(net.states(child)))
        totals = family.sum(axis=1, keepdims=True)
        found = net.remove_arc(parent, child).node(child)
        assert list(found.parents) == others
        np.testing.assert_allclose(found.values * totals, family, atol=1e-14)
        np.testing.assert_allclose(found.values.sum(axis=1), 1, rtol=1e-14)
        if any(parent in net.dag.ancestors(other) for other in others):
            with pytest.raises(pgm.ModelError, match="cycle"):
                net.reverse_arc(parent, child)
            continue
        turned = net.reverse_arc(parent, child)
        assert child in turned.parents(parent)
        assert parent not in turned.parents(child)
        expected = joint(net, net.variables)
        np.testing.assert_allclose(joint(turned, net.variables), expected, rtol=1e-12)
        np.testing.assert_allclose(turned.node(parent).values.sum(axis=1), 1, rtol=1e-14)


def test_removing_variables_averages_over_them_together():
    net = gallery.sprinkler()
    less = net.remove("Sprinkler", "Rain")
    assert less.variables == ("Cloudy", "WetGrass")
    pd.testing.assert_series_equal(less.query("WetGrass"), net.query("WetGrass"))
    assert net.remove("WetGrass").add(net.node("WetGrass")) == net


def mixed():
    return BayesNet(
        [
            CPT("S", {"a": 0.3, "b": 0.7}),
            Gaussian("Z", 1e3, 2),
            Gaussian("X", {"a": 1, "b": -2}, {"a": 1, "b": 3}, "S", coefficients={"Z": 0.5}),
            Gaussian("Y", 2, 0.5, coefficients={"X": -1.5}),
            Gaussian("V", [0, 1], cov=[[1, 0.3], [0.3, 2]], coefficients={"Y": [1, 2]}),
            pgm.Poisson("N", {"a": 1, "b": 11}, "S"),
        ]
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda net: net.reverse_arc("X", "Y"),
        lambda net: net.reverse_arc("Z", "X"),
        lambda net: net.reverse_arc("Y", "V").reverse_arc("X", "V"),
        lambda net: net.add_arc("Z", "V").add_arc("S", "Y"),
    ],
)
def test_gaussian_edits_keep_the_density(edit):
    net = mixed()
    rows = net.sample(6, seed=0)
    np.testing.assert_allclose(edit(net).log_likelihood(rows), net.log_likelihood(rows), rtol=1e-9)


@pytest.mark.parametrize("arc", [("S", "X"), ("Z", "X"), ("X", "Y"), ("Y", "V")])
def test_a_gaussian_child_keeps_its_moments(arc):
    before, after = (each.query([arc[1]]) for each in (mixed(), mixed().remove_arc(*arc)))
    np.testing.assert_allclose(after.mean, before.mean, rtol=1e-10)
    np.testing.assert_allclose(after.cov, before.cov, rtol=1e-10)


def test_a_count_keeps_its_mean():
    assert mixed().remove("S").node("N").rate == pytest.approx(8)


def test_rename_swaps_names_and_keeps_the_record_of_a_fit(tmp_path):
    rows = pd.DataFrame({"A": list("xxy"), "B": list("uvu"), "C": list("ppq")})
    net = pgm.fit(pgm.DAG("A -> C; B -> C"), rows)
    net = net._sketched(Sketch({"A": (1, 2), "C": (3, 4)}, {}))
    new = net.rename({"A": "B", "B": "A"}, {"A": {"x": "y", "y": "x"}, "C": [True, False]})
    assert new.parents("C") == ("B", "A")
    assert (new.states("B"), new.states("C")) == (("y", "x"), (True, False))
    np.testing.assert_array_equal(new.cpt("C"), net.cpt("C"))
    assert dict(new.training.unseen) == {"C": (("x", "v"),)}
    assert dict(new.positions) == {"B": (1, 2), "C": (3, 4)}
    more = pd.DataFrame({"B": ["x"], "A": ["v"], "C": [True]})
    assert pgm.update(new, more).cpt("B")["x"].item() == pytest.approx(0.5)
    pgm.save(new, tmp_path / "new.json")
    assert pgm.load(tmp_path / "new.json") == new == pickle.loads(pickle.dumps(new))
    less = net.remove("A")
    assert (dict(less.positions), less.training) == ({"C": (3, 4)}, None)
    assert less.node("B")._experience is not None
    assert less.node("C")._experience is None


def test_a_template_stays_one_until_it_loses_its_shape():
    bayes = pgm.NaiveBayes([CPT("C", 0.3), *(CPT(f, {True: 0.8, False: 0.1}, "C") for f in "FG")])
    assert type(bayes.remove("F")) is pgm.NaiveBayes
    assert bayes.rename({"C": "Class"}).target == "Class"
    for edited in (bayes.add_arc("F", "G"), bayes.remove("C"), bayes.reverse_arc("C", "F")):
        assert type(edited) is BayesNet
    hmm = pgm.HMM([[0.9, 0.1], [0.3, 0.7]], [[0.8, 0.2], [0.1, 0.9]])
    state, sensor = hmm.variables
    assert type(hmm.add(pgm.Poisson("N", [1, 2], state))) is pgm.HMM
    assert hmm.rename({state: "Mood"}, {state: ["up", "down"]}).transition.index[0] == "up"
    assert type(hmm.add_arc(f"{sensor}[t-1]", sensor)) is pgm.DynamicBayesNet
    chain = pgm.MarkovChain(sparse.csr_array([[0.5, 0.5], [1, 0]]))
    assert type(chain.add(CPT("Y", [[1, 0], [0, 1]], chain.name))) is pgm.DynamicBayesNet
    loose = chain.remove_arc(f"{chain.name}[t-1]", chain.name)
    assert loose.cpt(chain.name).to_numpy().tolist() == [[0.75, 0.25]]
    assert chain.diff(chain.rename(states={chain.name: {}})).empty


def test_decisions():
    weather = BayesNet([CPT("Rain", 0.25), CPT("Dark", {True: 0.75, False: 0.25}, "Rain")])
    worth = {(True, "yes"): 0, (True, "no"): -8, (False, "yes"): -1, (False, "no"): 0}
    net = weather.add(Decision("Take", ["yes", "no"]), Utility("U", worth, ["Rain", "Take"]))
    assert net.solve().expected_utility == pytest.approx(-0.75)
    seeing = net.add_arc("Rain", "Take")
    assert seeing.solve().expected_utility == pytest.approx(0)
    assert seeing.remove_arc("Rain", "Take") == net
    assert net.remove("Rain").node("U").table.to_dict() == {"yes": -0.75, "no": -2}
    assert net.remove("Take").node("U").table.to_dict() == {True: -4, False: -0.5}
    guessing = net.add_arc("Dark", "Take")
    turned = guessing.reverse_arc("Rain", "Dark")
    assert turned.solve().expected_utility == pytest.approx(guessing.solve().expected_utility)
    with pytest.raises(pgm.ModelError, match="two chance variables"):
        net.reverse_arc("Rain", "U")
    limited = net.replace(Decision("Take", ["yes", "no"], "Dark", allowed={True: ["yes"]}))
    assert net.diff(limited)["what"].tolist() == ["arc", "row"]
    with pytest.raises(pgm.ModelError, match="allowed depends on"):
        limited.remove("Dark")


@pytest.mark.parametrize("seed", range(14))
def test_edits_over_time_keep_the_distribution(seed):
    model = witness.random_dynamic_network(np.random.default_rng(seed))
    rows = model.unroll(5).sample(4, seed=0)
    expected = model.unroll(5).log_likelihood(rows)
    last = model.variables[-1]
    edits = [("add_arc", f"{last}[t-{lag}]", v) for v in model.variables for lag in (1, 3)]
    edits += [("reverse_arc", p, node.name) for node in model.nodes for p in node.parents]
    done = 0
    for call, parent, child in edits:
        try:
            edited = getattr(model, call)(parent, child)
        except pgm.ModelError as error:
            reasons = ("cycle", "already", "one step to another", "static", "cannot depend")
            assert any(reason in str(error) for reason in reasons), error  # noqa: PT017
            continue
        done += 1
        np.testing.assert_allclose(edited.unroll(5).log_likelihood(rows), expected, rtol=1e-10)
    assert done
    renamed = model.rename({name: f"{name}2" for name in model.variables})
    assert renamed.rename({f"{name}2": name for name in model.variables}) == model
    for name in model.variables[:-1]:
        assert name not in model.remove(name).variables


def test_over_time_the_average_is_at_the_first_step_served():
    moves = CPT("X", {True: 0.5, False: 0}, "X[t-1]")
    model = pgm.DynamicBayesNet([CPT("X", 0.5)], [moves, CPT("Y", {True: 1, False: 0}, "X")])
    assert model.remove_arc("X[t-1]", "X").cpt("X")[True].item() == 0.25
    assert model.remove_arc("X", "Y[2]").cpt("Y[2]")[True].item() == 0.125
    assert model.remove("X").cpt("Y")[True].item() == 0.5
    more = model.add(
        CPT("Z", {True: 1, False: 0}, "Z[t-1]"), initial=CPT("Z", 1), static=CPT("S", 1)
    )
    assert (more.variables, more.static) == (("S", "X", "Y", "Z"), ("S",))
    assert more.remove("S", "Z") == model


def test_diff_matches_by_label():
    net = gallery.sprinkler()
    table = net.cpt("WetGrass").swaplevel().iloc[::-1]
    same = BayesNet(net.nodes[::-1]).replace(CPT("WetGrass", table))
    assert same != net
    assert net.diff(same).empty
    other = net.replace(CPT("Rain", {True: 0.75, False: 0.2}, "Cloudy")).remove("WetGrass")
    other = other.add(CPT("Mud", 0.5)).rename(states={"Sprinkler": ["on", "off"]})
    found = net.diff(other)
    assert found[["variable", "what", "where"]].to_numpy().tolist() == [
        ["Sprinkler", "states", None],
        ["Rain", "row", {"Cloudy": True}],
        ["WetGrass", "variable", None],
        ["WetGrass", "arc", "Sprinkler"],
        ["WetGrass", "arc", "Rain"],
        ["Mud", "variable", None],
    ]
    assert found.loc[1, "after"] == {True: 0.75, False: 0.25}
    assert len(net.diff(other, tol=0.5)) == len(found) - 1
    steeper = mixed().replace(Gaussian("Y", 2, 0.5, coefficients={"X": -1}))
    assert mixed().diff(steeper).loc[0, "after"] == {"mean": 2, "std": 0.5, "coefficient of X": -1}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda net: net.add(CPT("S", 0.5)), "use replace"),
        (lambda net: net.remove("SS"), "Did you mean 'S'"),
        (lambda net: net.remove(net.variables), "at least one node"),
        (lambda net: net.rename({"X": "Y"}), "Y"),
        (lambda net: net.rename(["A"]), "as a dict"),
        (lambda net: net.rename(states={"S": {"a": "b"}}), "'b'"),
        (lambda net: net.rename(states={"S": ["b", "a"]}), "never reorders"),
        (lambda net: net.rename(states={"S": "xy"}), "list a new label"),
        (lambda net: net.rename(states={"X": ["a"]}), "numbers and not states"),
        (lambda net: net.add_arc("Z", "S"), "discretize"),
        (lambda net: net.add_arc("Y", "Z"), "cycle"),
        (lambda net: net.remove_arc("Y", "X"), "no arc Y -> X"),
        (lambda net: net.reverse_arc("S", "X"), "cannot depend on a number"),
        (lambda net: net.diff(net.dag), "not a DAG"),
    ],
)
def test_a_bad_edit_is_named(edit, message):
    with pytest.raises(pgm.PGMError, match=message):
        edit(mixed())
