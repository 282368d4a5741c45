import copy
import pickle
import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st

import pgm
from pgm import DAG
from tests.graph.witness import random_dag, seeds

ARCS = [("A", "C"), ("B", "C"), ("C", "D")]


@pytest.mark.parametrize(
    "form",
    [
        "A -> C <- B; C -> D",
        "\n  {A, B}->C   # the causes\r\n\n # and the effect\n D<-C;",
        "A → C ← B; 'C' --> \"D\"; A -> C",
        ARCS,
        set(ARCS),
        iter(ARCS),
        np.array(ARCS),
        pd.DataFrame(ARCS),
        pd.DataFrame(ARCS, columns=["From", "To"])[["To", "From"]],
        pd.DataFrame(ARCS, columns=["parent", "node"])[["node", "parent"]],
        "A -> C\rB -> C\rC -> D",
        nx.DiGraph(ARCS),
        nx.DiGraph(ARCS).edges,
        nx.MultiDiGraph(ARCS * 2),
        DAG(ARCS),
    ],
    ids=lambda form: type(form).__name__,
)
def test_every_form_gives_the_same_graph(form):
    dag = DAG(form)
    assert dag == DAG(ARCS)
    assert (dag.parents("C"), dag.children("C")) == (("A", "B"), ("D",))
    assert (set(dag.ancestors("D")), set(dag.descendants("A"))) == (set("ABC"), set("CD"))


def test_bare_names_may_hold_spaces_brackets_and_apostrophes():
    dag = DAG("Wet grass->X[t-1] -> Crohn's -> X[1,2]; Weight (kg) <- CD4- ; X-ray; Item #3; 7")
    assert dag.variables == (
        *("Wet grass", "X[t-1]", "Crohn's", "X[1,2]"),
        *("Weight (kg)", "CD4-", "X-ray", "Item #3", "7"),
    )


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("A -> B; C ->", "'C ->', on line 1.*its end"),
        ("A\n-> B", "line 2"),
        ("A -> -> B", "Cannot read"),
        ("A -- B", "one direction"),
        ("A - B", "one direction"),
        ("A <-> A", "to itself"),
        ("A => B", "another notation"),
        ("A - > B", "Cannot read"),
        ("A -> B, C -> D", "with ; between"),
        ("A -> 'B", "Cannot read"),
        ("{A, B -> C", "Cannot read"),
        ("'' -> B", "non-empty"),
        (["AB"], "not a .parent, child. pair"),
        ([("A", "B", "C")], "pair"),
        ([("A", 1.5)], "string or an integer"),
        ({"A": ["B"]}, "from_parents"),
        (nx.Graph(ARCS), "undirected"),
        (nx.Graph(ARCS).edges, "undirected"),
        (nx.MultiGraph(ARCS), "undirected"),
        ("A o-> B", "one direction"),
        ("A o-o B", "one direction"),
        ("A <-o B", "one direction"),
        ([{"from": "A", "to": "B"}], "pair"),
        (pd.Series({"C": ["A", "B"]}), "from_parents"),
        (nx.to_pandas_adjacency(nx.DiGraph(ARCS)), "adjacency matrix"),
        (nx.to_numpy_array(nx.DiGraph(ARCS), dtype=int), "adjacency matrix"),
        (nx.to_scipy_sparse_array(nx.DiGraph(ARCS)), "adjacency matrix"),
        ([("Rain", "Wet"), ("rain", "Mud")], "both 'Rain' and 'rain'"),
        ([("A", "B"), ("B ", "C")], "both 'B' and 'B '"),
        ([(1, 2), ("2", 3)], "both 2 and '2'"),
        (None, "A graph is"),
        ("A -> A", "cycle: A -> A"),
        ("Z -> A -> B -> C -> A", "cycle: A -> B -> C -> A"),
    ],
)
def test_a_bad_graph_is_refused(form, message):
    with pytest.raises(pgm.ModelError, match=message):
        DAG(form)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("W -> {E Y}; E -> Y", "E Y"),
        ("W -> E [beta=0.3]", "E [beta=0.3]"),
        ("E [Exposure]; W -> E", "E [Exposure]"),
        ("x[e] -> y", "x[e]"),
        ("[A][B|A]; C", "[A][B|A]"),
        ("A -> [B, C]", "[B, C]"),
        ("Z -> X Z -> Y X -> Y", "X Z"),
        ("A -> B B -> C", "B B"),
        ("Rain -> Wet grass and Wet grass -> Slip", "Wet grass and Wet grass"),
        ("A -> B. B -> C", "B. B"),
        ("flowchart LR\nA[Rain] --> B[Wet]\nB --> C", "flowchart LR"),
        ("A -> B   C -> D", "B   C"),
        ("Y ~ X + Z", "Y ~ X + Z"),
        ("A + B -> C", "A + B"),
        ("A ⇒ B", "A ⇒ B"),
        ("A ⟶ B", "A ⟶ B"),
        ("A – B", "A – B"),
        ("A @-> B", "A @"),
        ("A -->|why| B", "|why| B"),
        ("B: A", "B: A"),
        ("A -> B // why", "B // why"),
        ("A -> B #why", "B #why"),
        ("“A” -> B", "“A”"),
        ("study.dag", "study.dag"),
        ("Rain -> Wet; rain -> Mud", "rain"),
    ],
)
def test_text_with_two_readings_asks_and_quotes_settle_it(text, name):
    with pytest.raises(pgm.ModelError, match="put it in quotes") as caught:
        DAG(text)
    assert f'"{name}"' in str(caught.value)
    dag = DAG(f'"{name}"'.join(text.split(name, 1)).replace("Y X", "W"))
    assert name in dag.variables
    assert DAG(str(dag)) == dag


def test_a_second_text_of_arcs_is_not_taken_for_a_variable():
    with pytest.raises(pgm.ModelError, match="one text"):
        DAG("A -> B", "B -> C")
    assert DAG("A -> B", ["B -> C"]).variables == ("B -> C", "A", "B")


@pytest.mark.parametrize("bidirected", [("A", "B"), "A <-> B", 3])
def test_bidirected_is_a_list_of_pairs(bidirected):
    with pytest.raises(pgm.ModelError, match="bidirected= is a list of pairs"):
        DAG("A -> B", bidirected=bidirected)


@pytest.mark.parametrize("text", ["W -> {E Y}; E -> Y", "W -> E [beta=0.3]; W -> Y; E -> Y"])
def test_the_advice_to_wrap_dagittys_syntax_works(text):
    with pytest.raises(pgm.ModelError, match=r"dag \{ \} around the whole text"):
        DAG(text)
    assert DAG(f"dag {{ {text} }}") == DAG("W -> {E, Y}; E -> Y")


def test_names_with_one_reading_need_no_quotes():
    text = "{Wet grass, Age} -> Age group -> Weight [kg]; [Ca2+] -> Fat %; X -> x; C# -> A/B"
    assert len(DAG(text).variables) == 10
    assert len(DAG([("Rain", "rain")], variables=["Rain", "rain"]).variables) == 2


def test_a_long_cycle_is_shown_by_its_ends():
    with pytest.raises(pgm.ModelError, match=r"0 -> 1 -> .*\(4,989 more\).* -> 4999 -> 0"):
        DAG(nx.cycle_graph(5000, nx.DiGraph))


def test_parents_must_be_defined_and_distinct():
    with pytest.raises(pgm.ModelError, match=r"Wet has the parent 'Rian'.*Did you mean 'Rain'"):
        DAG.from_parents({"Rain": [], "Wet": ["Rian"]})
    with pytest.raises(pgm.ModelError, match="twice"):
        DAG.from_parents({"Rain": [], "Wet": ["Rain", "Rain"]})


def test_declared_order_is_kept():
    dag = DAG.from_parents({"Wet": ["Rain", "Hose"], "Hose": [], "Rain": [], "Slip": "Wet"})
    assert dag.variables == ("Wet", "Hose", "Rain", "Slip")
    assert dag.edges == [("Rain", "Wet"), ("Hose", "Wet"), ("Wet", "Slip")]
    assert DAG(dag.graph).edges == dag.edges


@for_any(seeds)
def test_parents_come_first_in_topological_order(seed):
    dag = random_dag(random.Random(seed))
    order = dag._structure.named(dag._structure.order)
    assert sorted(order) == sorted(dag.variables)
    assert all(order.index(parent) < order.index(child) for parent, child in dag.edges)


def test_a_graph_is_a_value():
    dag = DAG("A -> C <- B; Owl")
    assert {dag, DAG("Owl; B -> C; A -> C")} == {dag}
    assert dag not in (DAG("A -> C <- B"), DAG("A <- C <- B; Owl"), str(dag))
    for twin in (pickle.loads(pickle.dumps(dag)), copy.deepcopy(dag)):
        assert (twin.variables, twin.edges) == (dag.variables, dag.edges)


def test_a_graph_never_changes():
    source = nx.DiGraph(ARCS)
    dag = DAG(source)
    source.clear()
    dag.edges.clear()
    with pytest.raises(nx.NetworkXError, match="Frozen"):
        dag.graph.add_edge("D", "A")
    with pytest.raises(AttributeError):
        dag.variables = ()
    assert dag.edges == ARCS


def test_a_graph_prints_readably():
    assert repr(DAG("A -> B; Owl")) == "DAG('A -> B; Owl')"
    assert repr(DAG([(1, 2)])) == "DAG.from_parents({1: (), 2: (1,)})"
    assert repr(DAG(nx.path_graph(2000, nx.DiGraph))).startswith("<DAG of 2,000 variables and")


@for_any(st.data())
def test_any_name_survives_graph_text_and_claims(data):
    names = st.text("not AB1_-<>|⊥,;#'\"`\\[](){}\n.", min_size=1) | st.text(min_size=1)
    for _ in range(5):
        x, given, y = data.draw(st.lists(names, min_size=3, max_size=3, unique=True))
        dag = DAG([(y, given), (given, x)], variables=[y, given, x])
        assert DAG(str(dag)) == dag
        verdict = dag.check(*dag.independencies())
        assert (verdict.x, verdict.y, verdict.given) == ((x,), (y,), (given,))
