"""Identification, against interventions on the full model."""

import json
import pickle
import random
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_any

import pgm
from pgm import CPT, DAG, BayesNet
from tests.graph.witness import random_model, seeds, spelt_out, studies, subsets

FRONT_DOOR = DAG("X -> M -> Y; X <-> Y")
NAPKIN = DAG("W -> Z -> X -> Y; X <-> W <-> Y")


def hard_studies(seed, count):
    """Yield dense graphs, in which the effect of an early variable on the last is hard to find."""
    rng = random.Random(seed)
    for _ in range(count):
        names = list("ABCDEFG"[: rng.randint(4, 7)])
        pairs = list(combinations(range(len(names)), 2))
        arcs = [
            (names[a], names[b]) for a, b in pairs if rng.random() < (0.9 if b == a + 1 else 0.15)
        ]
        far = [(names[a], names[b]) for a, b in pairs if b > a + 1 and rng.random() < 0.35]
        xs = rng.sample(names[:-2], rng.choice([1, 1, 2]))
        yield (
            DAG(arcs, names, bidirected=far),
            xs,
            names[-1:],
            [v for v in names[:-1] if v not in xs],
        )


def check_formulas(questions, seed):
    """Compare each formula with `do=`, and return those that are no adjustment."""
    rng = random.Random(seed)
    hard = []
    for dag, xs, ys, rest in questions:
        given = [name for name in rest if rng.random() < 0.15]
        found = dag.identify(ys, xs, given)
        if not found:
            assert set(found.hedge) & {*xs, *given}
            continue
        net = random_model(dag, seed)
        do, seen = ({name: rng.choice(net.states(name)) for name in each} for each in (xs, given))
        expected = net.query(ys, given=seen, do=do)
        pd.testing.assert_series_equal(found.evaluate(net, do, seen), expected, atol=1e-10, rtol=0)
        assert not any(name in str(found) for name in dag.hidden)
        hard += [str(found)] * (dag.adjustment_set(xs, ys) is None)
    return hard


@for_any(seeds)
def test_a_formula_equals_the_intervention(seed):
    check_formulas(studies(seed, count=3), seed)


def test_formulas_with_ratios_and_spare_variables_equal_the_intervention():
    hard = check_formulas(hard_studies(0, 300), 0)
    for feature in ("] / [", "for any", "'"):
        assert sum(feature in formula for formula in hard) >= 5


def test_a_formula_for_selected_cases_gives_the_effect_in_the_population():
    answered = refused = 0
    for seed, (dag, xs, ys, rest) in enumerate(studies(0, count=150, fewest=4, most=6)):
        if not rest or not dag.identify(ys, xs, given := rest[1 : 1 + seed % 2]):
            continue
        try:
            found = DAG(dag, selected=rest[0]).identify(ys, xs, given)
        except pgm.NotIdentifiedError:
            refused += 1
            continue
        answered += 1
        net = random_model(dag, seed)
        do, seen, selection = (
            {v: net.states(v)[0] for v in each} for each in (xs, given, rest[:1])
        )
        cases = net.query([*xs, *ys, *rest[1:]], selection).reset_index()
        expected = net.query(ys, seen, do)
        for answer in (
            found.evaluate(cases, do, seen, weights="probability"),
            found.evaluate(net, do, seen),
        ):
            np.testing.assert_allclose(answer[expected.index], expected, atol=1e-10)
    assert min(answered, refused) >= 20


def test_selection_is_adjusted_for_or_refused():
    opened = DAG("X -> Y; X <- A -> S <- B -> Y; A -> T", selected="S")
    with pytest.raises(pgm.NotIdentifiedError, match="selected on S"):
        opened.identify("Y", "X")
    assert str(DAG(opened, selected=[]).identify("Y", "X")) == "P(Y | do(X)) = P(Y | X)"
    assert str(DAG(opened, selected="T").identify("Y", "X")) == "P(Y | do(X)) = P(Y | X)"
    assert not DAG("X -> Y -> S; X <-> Y", selected="S").identify("Y", "X")


def has_hedge(dag, xs, ys):
    """Search all pairs of sets for Shpitser and Pearl's hedge, in a graph with nothing hidden."""

    def part(names, without=()):
        arcs = [(a, b) for a, b in dag.edges if {a, b} <= set(names) and b not in without]
        return DAG(arcs, names)

    def leads_to(graph, roots):
        return set(roots).union(*map(graph.ancestors, roots))

    joined = nx.Graph(dag.bidirected)
    joined.add_nodes_from(dag.variables)
    districts = [
        set(s) for s in subsets(dag.variables) if s and nx.is_connected(joined.subgraph(s))
    ]
    relevant = leads_to(part(dag.variables, without=xs), ys) - set(xs)
    return any(
        inner < outer and outer & set(xs) and leads_to(part(outer), inner) == outer
        for inner, outer in product(districts, districts)
        if inner <= relevant
    )


@for_any(seeds)
def test_an_effect_is_identified_just_when_there_is_no_hedge(seed):
    for dag, xs, ys, _ in hard_studies(seed, 2):
        assert bool(dag.identify(ys, xs)) != has_hedge(dag, xs, ys)
        if hedge := set(dag.identify(ys, xs).hedge):
            arcs, pairs = (
                [p for p in each if hedge >= set(p)] for each in (dag.edges, dag.bidirected)
            )
            part = DAG(arcs, hedge, bidirected=pairs)
            assert not part.identify(hedge.difference(xs), hedge.intersection(xs))
        named = DAG(spelt_out(dag), hidden=[f"U{a}{b}" for a, b in dag.bidirected])
        assert bool(named.identify(ys, xs)) == bool(dag.identify(ys, xs))


@pytest.mark.parametrize(
    ("text", "given", "formula"),
    [
        ("X -> Y", (), "P(Y | X)"),
        ("Y -> X", (), "P(Y)"),
        ("X <- Z -> Y <- X; I -> X; Y -> D", (), "Σ_{Z} P(Y | X, Z) P(Z)"),
        ("X <- Z -> Y <- X", "Z", "P(Y | X, Z)"),
        ("X <- Z -> Y <- X; Z -> C <-> Y", "C", "Σ_{Z} P(Y | X, C, Z) P(Z | C)"),
        ("X -> M -> Y; X <-> Y", (), "Σ_{M} P(M | X) Σ_{X'} P(X') P(Y | X', M)"),
        ("I -> X -> M -> Y <- P; X <-> Y", (), "Σ_{M} P(M | X) Σ_{X'} P(X') P(Y | X', M)"),
        (
            str(NAPKIN),
            (),
            "[Σ_{W} P(W) P(Y, X | Z, W)] / [Σ_{W} P(W) P(X | Z, W)], for any Z",
        ),
    ],
)
def test_textbook_cases_print_as_in_the_textbook(text, given, formula):
    assert str(DAG(text).identify("Y", "X", given)).partition(" = ")[2] == formula


def test_latex_keeps_names_as_text():
    found = DAG([("X", "a_b $"), ("Z", "X"), ("Z", "a_b $")]).identify("a_b $", "X")
    name = r"\text{a\_b \$}"
    assert found.latex == rf"P({name} \mid \mathrm{{do}}(X)) = \sum_{{Z}} P({name} \mid X, Z) P(Z)"
    assert pickle.loads(pickle.dumps(found)).latex == found.latex


def test_an_effect_that_is_not_identified_shows_the_part_responsible():
    found = DAG("I -> X -> M -> Y; X <- U -> M; X -> H -> M", hidden=["U", "H"]).identify("Y", "X")
    assert str(found).splitlines() == [
        "P(Y | do(X)) is not identified.",
        "  Hidden causes join X to M, and nothing observed tells them apart from the effect.",
        "  The part responsible (a hedge) is: U -> X; X -> M; U -> M",
    ]
    assert (bool(found), found.hedge) == (False, ("X", "M", "U"))
    with pytest.raises(pgm.NotIdentifiedError, match="hedge"):
        found.evaluate(pd.DataFrame(), do={"X": 1})


def test_a_table_gives_what_its_frequencies_do():
    net = random_model(FRONT_DOOR, 0)
    rows = net.sample(500, seed=0)[["X", "M", "Y"]]
    fitted = pgm.fit("X -> M -> Y <- X", rows)
    found = FRONT_DOOR.identify("Y", "X")
    pd.testing.assert_series_equal(
        found.evaluate(rows, {"X": "1"}), found.evaluate(fitted, {"X": 1})
    )


def test_only_a_gap_that_has_weight_is_an_error():
    found = DAG("X <- A -> Y <- X <- B -> Y").identify("Y", "X")
    cases = [(a, b, x) for a, b, x in product("pq", "rs", (0, 1)) if (a, b) != ("p", "r")]
    rows = pd.DataFrame([(*case, case[2]) for case in cases[:-1]], columns=[*"ABXY"])
    assert found.evaluate(rows, {"X": 0}).tolist() == pytest.approx([1, 0])
    with pytest.raises(
        pgm.ImpossibleEvidenceError, match=r"X = 1, A = 'q', B = 's', and that never"
    ):
        found.evaluate(rows, {"X": 1})


def test_a_spare_variable_takes_the_states_that_have_support():
    net = random_model(NAPKIN, 1, most=2)
    never = net.cpt("X").to_numpy(copy=True)
    never[net.cpt("X").index.get_level_values("Z") == 0] = [1, 0]
    net = net.replace(CPT("X", never.reshape(2, 2, 2), net.parents("X")))
    found = NAPKIN.identify("Y", "X").evaluate(net, {"X": 1})
    np.testing.assert_allclose(found, net.query("Y", do={"X": 1}), atol=1e-12)
    never[:] = [1, 0]
    net = net.replace(CPT("X", never.reshape(2, 2, 2), net.parents("X")))
    with pytest.raises(pgm.ImpossibleEvidenceError, match="X = 1"):
        NAPKIN.identify("Y", "X").evaluate(net, {"X": 1})


@pytest.mark.parametrize(
    ("change", "asked", "message"),
    [
        (lambda rows: rows, {}, "needs do=.'X'"),
        (lambda rows: rows, {"do": {"X": 0}, "given": {"M": 0}}, "needs given={}"),
        (lambda rows: rows, {"do": {"X": 7}}, "no state 7"),
        (lambda rows: rows.drop(columns="M"), {"do": {"X": 0}}, "no column for 'M'"),
        (lambda rows: rows.assign(M=[0, None]), {"do": {"X": 0}}, "missing in 'M'"),
        (lambda rows: rows.assign(M=[0.5, 1]), {"do": {"X": 0}}, "measurements"),
        (lambda rows: rows.assign(count=[5, 1]), {"do": {"X": 0}}, "weights="),
        (lambda rows: rows.to_numpy(), {"do": {"X": 0}}, "BayesNet or a pandas DataFrame"),
    ],
)
def test_bad_input_is_refused(change, asked, message):
    rows = change(pd.DataFrame({"X": [0, 1], "M": [0, 1], "Y": [0, 1]}))
    with pytest.raises(pgm.EvidenceError, match=message):
        FRONT_DOOR.identify("Y", "X").evaluate(rows, **asked)


def test_the_corpus_is_identified_and_right(corpus):
    for name, case in json.loads((corpus / "causal/identification.json").read_text()).items():
        dag = DAG(case["directed"], case["variables"], bidirected=case["bidirected"])
        found = dag.identify(case["outcomes"], case["do"], case["given"])
        assert bool(found) == case["identifiable"], name
        if not found:
            continue
        # A network of the observed joint alone, which knows nothing of the graph.
        names = case["variables"]
        cases = list(product((0, 1), repeat=len(names)))
        copies = [
            CPT(v, np.eye(2)[[each[at] for each in cases]], "case") for at, v in enumerate(names)
        ]
        net = BayesNet([CPT("case", case["observed_joint"]), *copies])
        values = []
        for states in product((0, 1), repeat=len(case["do"] + case["given"])):
            do = dict(zip(case["do"], states, strict=False))
            given = dict(zip(case["given"], states[len(do) :], strict=True))
            values += found.evaluate(net, do, given).tolist()
        np.testing.assert_allclose(values, case["truth"], rtol=0, atol=1e-9, err_msg=name)
