"""Names and states are text, never diagram syntax, in every view."""

from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm
from pgm import CPT
from tests.drawing.reading import AWKWARD, Picture

COIN = {"y": 0.5, "n": 0.5}
STAY = {state: {state: 0.5, AWKWARD[at - 1]: 0.5} for at, state in enumerate(AWKWARD)}
ENTITIES = [
    "&amp;",
    "&#65;",
    "a&b",
    "\\N",
    "\\G\\l",
    "a|{b}",
    "<B>x</B>",
    "%1",
    "#0",
    "]]>",
]


def line_of(names):
    rest = [CPT(b, {"y": COIN, "n": COIN}, parents=a) for a, b in pairwise(names)]
    return [CPT(names[0], COIN), *rest]


def all_text(diagram):
    return {text for node in Picture(diagram).nodes.values() for text in node.texts}


@pytest.mark.parametrize("names", [AWKWARD, ENTITIES])
@pytest.mark.parametrize("show", ["structure", "tables", "beliefs"])
def test_each_variable_is_one_node_labelled_with_its_name(names, show):
    picture = Picture(pgm.BayesNet(line_of(names)).draw(show=show, given={names[3]: "y"}))
    assert picture.names == names
    assert len(picture.arcs) == len(names) - 1
    assert picture.caption == f"given {names[3]} = y"
    if show == "tables":
        assert [node.texts[1] for node in picture.nodes.values()][1:] == names[:-1]


def test_names_in_a_verdict():
    verdict = pgm.DAG(pairwise(AWKWARD)).check("'dose:am' ⊥ 温度 | '<low>'")
    picture = Picture(verdict.draw())
    assert (picture.names, len(picture.arcs)) == (AWKWARD, 6)
    assert picture.caption == f"Holds: {verdict.claim}"


@pytest.mark.parametrize("options", [{}, {"steps": 2}, {"show": "tables"}, {"show": "beliefs"}])
def test_names_in_time(options):
    assert set(Picture(pgm.DynamicBayesNet([], line_of(AWKWARD)).draw(**options)).names) == {
        *AWKWARD
    }


@pytest.mark.parametrize("show", ["structure", "tables", "beliefs"])
def test_names_in_a_markov_network(show):
    factors = [
        pgm.Factor([[1, 2], [3, 4]], dict.fromkeys(pair, ("y", "n"))) for pair in pairwise(AWKWARD)
    ]
    assert Picture(pgm.MarkovNetwork(factors).draw(show=show)).names[:7] == AWKWARD


@pytest.mark.parametrize("options", [{}, {"show": "stationary"}, {"direction": "down"}])
def test_names_as_the_states_of_a_chain(options):
    picture = Picture(pgm.MarkovChain(STAY, states=AWKWARD).draw(**options))
    assert (sorted(picture.names), len(picture.arcs)) == (sorted(AWKWARD), 14)


@pytest.mark.parametrize("show", ["tables", "beliefs"])
def test_names_as_states_inside_nodes(show):
    assert all_text(pgm.MarkovChain(STAY).draw(show=show)) >= set(AWKWARD)


@pytest.mark.parametrize("show", ["structure", "tables", "policy"])
def test_names_as_the_states_and_actions_of_an_mdp(show):
    rows = [(a, f"{a}!", b, 1, 1) for a, b in pairwise(AWKWARD)]
    table = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"])
    assert all_text(pgm.MDP(table, 0.9).draw(show=show)) >= {*AWKWARD, *table["action"]}


def test_control_characters_are_spelt_out():
    names = ["two\nlines", "nul\0", "half\ud800"]
    assert Picture(pgm.DAG(pairwise(names)).draw()).names == [ascii(n)[1:-1] for n in names]


def test_names_that_only_look_like_steps_stay_as_they_are():
    names = ["x[1]", "x[01]", "price"]
    assert Picture(pgm.DAG(pairwise(names)).draw()).names == names


@settings(max_examples=8)
@given(
    st.lists(
        st.text("\\\"'<>&;:#%{}|nNl-é", min_size=1, max_size=12),
        min_size=6,
        max_size=9,
        unique=True,
    )
)
def test_any_punctuation_survives_both_kinds_of_label(names):
    net = pgm.BayesNet(line_of(names))
    assert Picture(net.draw()).names == Picture(net.draw(show="tables")).names == names
