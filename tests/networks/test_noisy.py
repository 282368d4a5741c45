"""Noisy-OR and noisy-MAX: against their whole tables, and with too many causes for one."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import CPT, BayesNet
from pgm.inference import assignments
from tests import witness
from tests.networks.routes import spy

GRADES = ["none", "mild", "bad"]


def small(seed, causes=5):
    """Causes that depend on one another, two noisy findings, and a child of one of those."""
    rng = np.random.default_rng(seed)
    base = witness.random_network(rng, causes)

    def by_state(name, draw):
        return {state: draw() for state in base.states(name) if rng.random() < 0.7}

    def grades():
        return witness.random_rows(rng, 3, 0.3).tolist()

    names = rng.permutation(base.variables).tolist()
    leak = float(rng.choice([0, 0.1]))
    either = CPT.noisy_or("Or", {v: by_state(v, rng.random) for v in names}, leak)
    graded = {v: by_state(v, grades) for v in base.variables} | {"Or": {"bad": 0.5}}
    most = CPT.noisy_max("Max", graded, GRADES, {"mild": leak})
    return base.add(most, either, CPT("Child", witness.random_rows(rng, (3, 2)), "Max"))


def plain(net):
    return net.replace(*(CPT(v, net.cpt(v)) for v in ("Or", "Max")))


def diagnosis(causes=300, findings=6, seed=0):
    rng = np.random.default_rng(seed)
    priors, links = 0.02 * rng.random(causes), rng.random((findings, causes))
    nodes = [CPT(f"D{i}", prior) for i, prior in enumerate(priors)]
    for j, row in enumerate(links):
        chances = {f"D{i}": row[i] for i in rng.permutation(causes)}
        nodes.append(CPT.noisy_or(f"F{j}", chances, leak=0.01))
    return BayesNet(nodes), priors, links


def quickscore(priors, links, present, absent):
    """P(the findings), by inclusion and exclusion (Heckerman, 1989)."""
    total = 0
    for count in range(len(present) + 1):
        for some in itertools.combinations(present, count):
            off = [*some, *absent]
            spared = 1 - priors + priors * (1 - links[off]).prod(axis=0)
            total += (-1) ** count * 0.99 ** len(off) * spared.prod()
    return total


def test_the_table_is_that_of_the_highest_proposal():
    causes = {"A": {"mild": 0.5, "bad": 0.25}, "B": {"x": [0.1, 0.2, 0.7], "y": {"mild": 1}}}
    node = CPT.noisy_max("M", causes, GRADES, leak={"bad": 0.125})
    net = BayesNet([CPT("A", 0.5), CPT("B", [0.2, 0.3, 0.5], states=["x", "y", "z"]), node])
    rows = net.node("M").causes
    assert rows.loc["A", True].tolist() == [0.25, 0.5, 0.25]
    for (a, b), found in net.cpt("M").iterrows():
        expected = np.zeros(3)
        for i, j, k in itertools.product(range(3), repeat=3):
            chances = rows.loc["A", a].iloc[i], rows.loc["B", b].iloc[j], rows.iloc[-1, k]
            expected[max(i, j, k)] += np.prod(chances)
        np.testing.assert_allclose(found, expected, rtol=1e-14)


@pytest.mark.parametrize("causes", [2, 3, 4, 5])
@pytest.mark.parametrize("seed", range(3))
def test_every_call_agrees_with_the_whole_tables(either_way, seed, causes):
    net = small(seed, causes)
    whole = plain(net)
    assert len(net._engine_model.chains) == min(causes - 2, 2)
    rows = whole.sample(12, seed=seed).astype(object)
    rows = rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.4)
    for number, row in enumerate(rows.head(4).to_dict("records")):
        do = {"Or": False} if number == 3 else None
        given = {"Child": 0} if do else row
        for ask in (
            lambda n: n.marginals(given, do).to_series(),  # noqa: B023
            lambda n: n.query(["Max", "V0"], given, do),  # noqa: B023
            lambda n: n.most_likely(given=given, do=do).log_probability,  # noqa: B023
            lambda n: n.probability({"Max": {"none", "mild"}}, given, do),  # noqa: B023
            lambda n: n.informative("V0", given).sort_index(),  # noqa: B023
            lambda n: n.explain("V0", given | {"V0": None}).sort_index(),  # noqa: B023
        ):
            np.testing.assert_allclose(ask(net), ask(whole), rtol=1e-10, atol=1e-13)
    for ask in (
        lambda n: n.log_likelihood(rows),
        lambda n: n.predict_proba(rows, "Max"),
        lambda n: whole.log_likelihood(n.impute(rows)),
    ):
        np.testing.assert_allclose(ask(net), ask(whole), rtol=1e-10, atol=1e-13)


def test_draws_and_the_working_follow_the_whole_tables():
    net = small(1)
    for given in ({}, {"Child": 0}, {"Or": False}):
        drawn = net.sample(20_000, given, seed=0)["Max"].value_counts(normalize=True, sort=False)
        np.testing.assert_allclose(drawn, plain(net).query("Max", given), atol=0.015)
        found = net.estimate("Max", given, samples=20_000, seed=0)["probability"]
        np.testing.assert_allclose(found, plain(net).query("Max", given), atol=0.02)
    assert str(net.trace("V0", {"Max": "bad"})) == str(plain(net).trace("V0", {"Max": "bad"}))


def test_fitting_learns_the_whole_table_unless_it_is_fixed():
    net = small(1)
    rows = net.sample(200, seed=0).drop(columns="V1")
    options = {"max_iter": 3, "tol": 0, "fixed": ["Or"]}
    fitted = pgm.fit(net, rows, **options)
    assert fitted.diff(pgm.fit(plain(net), rows, **options), tol=1e-9).empty
    assert fitted.node("Max").causes is None
    assert fitted.node("Or").causes.equals(net.node("Or").causes)


@pytest.mark.parametrize("causes", [2, 5])
def test_sensitivity_is_to_the_parameters(either_way, causes):
    def build(chance=0.3, leak=0.0):
        nodes = [CPT(f"D{i}", 0.1 * (i + 1)) for i in range(causes)]
        links = {node.name: 0.6 for node in nodes}
        return BayesNet(
            [*nodes, CPT.noisy_or("F", links | {"D1": chance}, leak), CPT.noisy_or("G", links)]
        )

    for given in ({"F": True, "G": False}, {"F": False, "G": True}):
        found = build().sensitivity({"D1": True}, given).query("variable == 'F' and state == True")
        slopes = dict(zip(found["row"], found["derivative"], strict=True))
        base = build().probability({"D1": True}, given)
        for row, moved in ((("D1", True), build(0.3 + 1e-8)), ("leak", build(leak=1e-8))):
            expected = (moved.probability({"D1": True}, given) - base) / 1e-8
            assert slopes[row] == pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_hundreds_of_causes(tmp_path):
    net, priors, links = diagnosis(causes=200)
    given = {"F0": True, "F1": True, "F2": False, "F3": False}
    total = quickscore(priors, links, [0, 1], [2, 3])
    assert net.probability(given) == pytest.approx(total, rel=1e-9)
    sure = np.where(np.arange(len(priors)) == 7, 1, priors)
    expected = priors[7] * quickscore(sure, links, [0, 1], [2, 3]) / total
    assert net.query("D7", given)[True] == pytest.approx(expected, rel=1e-9)
    found = net.marginals(given)
    assert found["D7"][True] == pytest.approx(expected, rel=1e-9)
    assert found["F5"][True] == pytest.approx(quickscore(priors, links, [0, 1, 5], [2, 3]) / total)
    rows = net.predict_proba([given, {}], "D7")[True]
    np.testing.assert_allclose(rows, [expected, priors[7]], rtol=1e-9)
    drawn = net.sample(2000, given, seed=0)
    assert drawn["F5"].mean() == pytest.approx(found["F5"][True], abs=0.04)
    assert "D199" in net.draw().source
    assert "cause alone" in net.draw(show="tables").source
    pgm.save(net, tmp_path / "net.json")
    assert (tmp_path / "net.json").stat().st_size < 200_000
    assert pgm.load(tmp_path / "net.json") == net == pickle.loads(pickle.dumps(net))
    assert net.n_parameters == 200 + 6 * 201
    assert "leak" in repr(net.node("F0"))


@pytest.mark.parametrize("seed", range(12))
def test_the_integer_program_finds_what_elimination_does(monkeypatch, seed):
    net = small(seed)
    monkeypatch.setattr(assignments, "MPLP_MOST_CELLS", 0)
    solved = spy(monkeypatch, assignments, "best_states")
    for share in (0, 0.3, 0.6):
        given = witness.random_evidence(np.random.default_rng(seed), net, share)
        if plain(net).probability(given) == 0:
            with pytest.raises(pgm.ImpossibleEvidenceError):
                net.most_likely(given=given)
            continue
        expected = plain(net).most_likely(given=given).log_probability
        assert net.most_likely(given=given).log_probability == pytest.approx(expected, abs=1e-6)
    assert any(states is not None for (states,) in solved)


def test_the_best_diagnosis_among_hundreds():
    net, priors, links = diagnosis(causes=120, findings=4)
    found = net.most_likely(given={"F0": True, "F1": True, "F2": True, "F3": False})
    # Each further cause costs more than the findings could gain by it.
    scores = {}
    for on in itertools.chain(*(itertools.combinations(range(120), n) for n in range(3))):
        off = 0.99 * (1 - links[:, on]).prod(axis=1)
        odds = np.prod(priors[list(on)] / (1 - priors[list(on)]))
        scores[on] = odds * (1 - priors).prod() * (1 - off[:3]).prod() * off[3]
    best = max(scores, key=scores.get)
    assert list(found.states[found.states].index) == [f"D{i}" for i in best]
    assert found.log_probability == pytest.approx(np.log(scores[best]))


def test_edits_keep_the_parameters():
    net, priors, links = diagnosis(causes=80, findings=1)
    less = net.remove("D3", "D4")
    assert less.query("F0")[True] == pytest.approx(quickscore(priors, links, [0], []))
    more = net.add(CPT("New", 0.5)).add_arc("New", "F0")
    assert more.remove("New") == net
    assert more.diff(net)["what"].tolist() == ["arc", "variable"]
    assert net.diff(less).query("what == 'row'")["where"].tolist()[-1] == {}
    renamed = net.rename({"D1": "Flu"}, {"D1": ["yes", "no"]})
    assert renamed.node("F0").causes.loc["Flu", "yes"].iloc[0] == links[0, 1]
    turned = net.replace(CPT("D1", {False: 1 - priors[1], True: priors[1]}))
    pd.testing.assert_series_equal(turned.query("F0"), net.query("F0"))
    tied = small(1)
    assert tied.remove("V0").diff(plain(tied).remove("V0"), tol=1e-9).empty


def test_over_time_and_under_decisions():
    moves = CPT.noisy_or("X", {"X[t-1]": 0.5}, leak=0.25)
    model = pgm.DynamicBayesNet([CPT("X", {False: 0.5, True: 0.5})], [moves])
    assert model.unroll(2).query("X[1]")[True] == pytest.approx(0.4375)
    effect = CPT.noisy_or("Y", {"D": {"go": 0.5}})
    nodes = [pgm.Decision("D", ["stay", "go"]), effect, pgm.Utility("U", {True: 4, False: 0}, "Y")]
    assert pgm.DecisionNetwork(nodes).solve().expected_utility == pytest.approx(2)


@pytest.mark.parametrize(
    ("causes", "message"),
    [
        ({"A": 0.5}, "as {grade: chance}"),
        ({"A": {"mild": 0.7, "bad": 0.7}}, "sum to 1.4"),
        ({"A": {"none": 0.2, "bad": 0.7}}, "sum to 0.9"),
        ({"A": {"mlid": 0.7}}, "Did you mean 'mild'"),
        ({"A": {"mild": -0.1}}, "use 0 to 1"),
        ({"A": {"maybe": {"mild": 0.1}}}, "no state 'maybe'"),
        (["A"], "Give the causes"),
    ],
)
def test_bad_parameters_are_named(causes, message):
    with pytest.raises(pgm.ModelError, match=message):
        BayesNet([CPT("A", 0.5), CPT.noisy_max("M", causes, GRADES)])
