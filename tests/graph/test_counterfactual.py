"""Counterfactuals, against the enumeration of every case of a structural model."""

import contextlib
import json
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given as for_any

import pgm
from pgm import CPT, BayesNet
from tests.graph.witness import random_dag, seeds

COIN = CPT("Y", {True: 0.8, False: 0.3}, "X")


class Structural:
    """Binary variables, each a random function of its parents and a noise of three states."""

    def __init__(self, dag, rng):
        self.dag = dag
        self.noise = {name: rng.dirichlet(np.ones(3)) for name in dag.variables}
        self.rules = {}
        for name in dag.variables:
            shape = [2] * len(dag.parents(name))
            self.rules[name] = rng.integers(2, size=(*shape, 3))
            if shape and rng.random() < 0.5:
                self.rules[name][:] = self.rules[name][..., :1]

    def network(self, with_noise):
        nodes = []
        for name, rule in self.rules.items():
            parents = self.dag.parents(name)
            if with_noise:
                nodes.append(CPT(f"noise {name}", self.noise[name]))
                nodes.append(CPT(name, np.eye(2)[rule], [*parents, f"noise {name}"]))
            else:
                nodes.append(CPT(name, self.noise[name] @ np.eye(2)[rule], parents))
        return BayesNet(nodes)

    def world(self, case, do):
        values = {}
        for name in sorted(self.dag.variables, key=lambda name: len(self.dag.ancestors(name))):
            parents = [values[parent] for parent in self.dag.parents(name)]
            values[name] = do.get(name, int(self.rules[name][(*parents, case[name])]))
        return values

    def counterfactual(self, names, given, do):
        totals = np.zeros([2] * len(names))
        for states in product(range(3), repeat=len(self.noise)):
            case = dict(zip(self.noise, states, strict=True))
            if given.items() <= self.world(case, {}).items():
                chance = np.prod([self.noise[name][state] for name, state in case.items()])
                totals[tuple(map(self.world(case, do).get, names))] += chance
        return totals.ravel() / totals.sum()


@for_any(seeds)
def test_any_answer_is_that_of_the_structural_model(seed):
    rng = random.Random(seed)
    model = Structural(random_dag(rng, 3, 4), np.random.default_rng(seed))
    names = model.dag.variables
    seen = model.world({name: rng.randrange(3) for name in names}, {})
    given = {name: seen[name] for name in rng.sample(names, rng.randint(0, 3))}
    do = {name: rng.randrange(2) for name in rng.sample(names, rng.randint(1, 2))}
    asked = rng.sample(names, 2)
    expected = model.counterfactual(asked, given, do)
    found = model.network(with_noise=True).counterfactual(asked, given, do)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert list(found.index.names) == asked
    # From the tables alone, it may refuse, and otherwise agrees with any model that has them.
    with contextlib.suppress(pgm.NotIdentifiedError):
        found = model.network(with_noise=False).counterfactual(asked, given, do)
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_chance_that_was_seen_is_refused_unless_the_parents_are_the_same():
    net = BayesNet([CPT("X", 0.5), COIN])
    seen = {"X": True, "Y": False}
    with pytest.raises(pgm.NotIdentifiedError, match="That of Y"):
        net.counterfactual("Y", seen, {"X": False})
    assert net.counterfactual("Y", seen, {"X": True})[False] == 1
    assert net.counterfactual("Y", {"X": True}, {"X": False})[True] == pytest.approx(0.3)


def test_one_certain_row_settles_it():
    net = BayesNet([CPT("X", 0.5), CPT("Y", {True: 0.8, False: 0}, "X")])
    assert net.counterfactual("Y", {"X": False, "Y": False}, {"X": True})[True] == pytest.approx(
        0.8
    )
    with pytest.raises(pgm.ImpossibleEvidenceError):
        net.counterfactual("Y", {"X": False, "Y": True}, {"X": True})


def test_the_corpus(corpus):
    cases = json.loads((corpus / "causal/counterfactuals.json").read_text())
    squad = BayesNet(
        [
            CPT("Order", 0.5),
            CPT("Nervous", 0.5),
            CPT.deterministic("A", max, ["Order", "Nervous"]),
            CPT.deterministic("B", bool, "Order"),
            CPT.deterministic("Dead", max, ["A", "B"]),
        ]
    )
    salary = pgm.load(corpus / "causal/salary.bifxml.gz")
    for net, case in ((squad, cases["firing_squad"]), (salary, cases["book_of_why_salary"])):
        [(name, state)] = case["event"].items()
        found = net.counterfactual(name, case["given"], case["had"])
        assert found[state] == pytest.approx(case["computed"])
    for case in cases.values():
        if case["kind"] == "effects":
            nodes = []
            for name, node in case["model"].items():
                ones = np.reshape(node["p1"], [2] * len(node["parents"]))
                nodes.append(CPT(name, np.stack([1 - ones, ones], axis=-1), node["parents"]))
            treated = [BayesNet(nodes).counterfactual("Y", {"X": 1}, {"X": x})[1] for x in (0, 1)]
            assert treated[1] - treated[0] == pytest.approx(case["computed"]["ETT"])
