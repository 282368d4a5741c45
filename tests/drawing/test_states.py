"""State diagrams of chains and MDPs."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import gallery
from tests.drawing.reading import Picture

COLUMNS = ["state", "action", "next_state", "probability", "reward", "terminated"]


def labels(picture):
    return {arc.title: "; ".join(text.strip() for text in arc.texts) for arc in picture.arcs}


@pytest.fixture(scope="module")
def weather():
    return pgm.MarkovChain({"sun": {"sun": 0.9, "rain": 0.1}, "rain": {"sun": 0.3, "rain": 0.7}})


@pytest.fixture(scope="module")
def race():
    rows = [
        ("cool", "slow", "cool", 1, 1, False),
        ("cool", "fast", "cool", 0.5, 2, False),
        ("cool", "fast", "warm", 0.5, 2, False),
        ("warm", "slow", "cool", 0.5, 1, False),
        ("warm", "slow", "warm", 0.5, 1, False),
        ("warm", "fast", "warm", 1, -10, True),
    ]
    return pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), discount=0.5)


def test_a_chain_is_drawn_as_its_states_and_their_probabilities(weather):
    assert labels(Picture(weather.draw())) == {
        "sun->sun": "0.9",
        "sun->rain": "0.1",
        "rain->sun": "0.3",
        "rain->rain": "0.7",
    }


def test_stationary_weights_are_bars(weather):
    nodes = Picture(weather.draw(show="stationary")).nodes
    assert (nodes["sun"].texts[-1], nodes["rain"].texts[-1]) == ("75.0%", "25.0%")


@pytest.mark.parametrize("options", [{}, {"direction": "down"}, {"node_attr": {"shape": "box"}}])
def test_classes_are_framed(options):
    moves = {"a": {"b": 0.5, "c": 0.5}, "b": {"a": 1}, "c": {"d": 1}, "d": {"c": 1}}
    picture = Picture(pgm.MarkovChain(moves).draw(**options))
    assert picture.framed() == {
        "transient class": {"a", "b"},
        "closed class, period 2": {"c", "d"},
    }


@pytest.mark.parametrize(("absorbing", "is_framed"), [([(0, 0), (0, 1)], True), ([(0, 0)], False)])
def test_a_class_on_a_map_is_framed_unless_that_takes_in_a_stranger(absorbing, is_framed):
    squares = [(x, y) for x in range(3) for y in range(2)]
    near = np.array([[abs(x - u) + abs(y - v) == 1 for u, v in squares] for x, y in squares])
    moves = near / near.sum(axis=1, keepdims=True)
    moves[: len(absorbing)] = np.eye(6)[: len(absorbing)]
    picture = Picture(pgm.MarkovChain(moves, states=squares).draw())
    transient = set(map(str, squares[len(absorbing) :]))
    assert picture.framed() == ({"transient class": transient} if is_framed else {})
    assert picture.caption.startswith("transient class: (0, 1), (1, 0)") != is_framed


def test_a_higher_order_chain_moves_between_histories():
    chain = pgm.MarkovChain({(a, b): {a: 1} for a in "xy" for b in "xy"}, order=2)
    picture = Picture(chain.draw())
    name = {title: node.texts[0] for title, node in picture.nodes.items()}
    moves = {tuple(name[end] for end in arc.title.split("->")) for arc in picture.arcs}
    assert moves == {("(x, x)",) * 2, ("(y, y)",) * 2, ("(x, y)", "(y, x)"), ("(y, x)", "(x, y)")}


def test_a_chain_also_has_the_views_of_time(weather):
    assert set(Picture(weather.draw(show="template")).nodes) == {"X[t-1]", "X[t]"}
    picture = Picture(weather.draw(show="beliefs", given=["sun", None]))
    assert picture.nodes["X[1]"].texts[2:4] == ["sun", "90.0%"]


def test_a_huge_chain_is_refused_whole_and_drawn_in_part():
    size = 100_000
    ring = pgm.MarkovChain(sparse.eye_array(size, k=1) + sparse.eye_array(size, k=1 - size))
    with pytest.raises(pgm.TooLargeError, match="around="):
        ring.draw()
    picture = Picture(ring.draw(around=0))
    assert set(labels(picture)) == {"99999->0", "0->1"}
    assert picture.caption == "3 of 100,000 states, around 0"


def test_a_large_dense_chain_is_refused():
    with pytest.raises(pgm.TooLargeError, match="arcs"):
        pgm.MarkovChain(np.full((200, 200), 1 / 200)).draw()


def test_an_mdp_has_a_box_for_each_action_and_an_end(race):
    picture = Picture(race.draw())
    assert sorted(node.texts for node in picture.nodes.values()) == [
        ["END"],
        ["cool"],
        ["fast", "r = -10"],
        ["fast", "r = 2"],
        ["slow", "r = 1"],
        ["slow", "r = 1"],
        ["warm"],
    ]
    assert len(picture.arcs) == 4 + 6


def test_the_policy_view_has_the_optimal_actions_values_and_moves(race):
    picture = Picture(race.draw(show="policy"))
    assert picture.nodes["cool"].texts == ["cool", "do", "fast", "value", "3.5"]
    assert picture.nodes["warm"].texts == ["warm", "do", "slow", "value", "2.5"]
    assert set(labels(picture).values()) == {"0.5"}


def test_any_policy_can_be_drawn_with_its_values(race):
    picture = Picture(race.draw(policy={"cool": "slow", "warm": {"slow": 0.5, "fast": 0.5}}))
    assert picture.nodes["cool"].texts[-1] == "2"
    assert labels(picture) == {
        "cool->cool": "1",
        "warm->cool": "0.25",
        "warm->warm": "0.25",
        "warm->END": "0.5",
    }


def test_a_world_of_squares_is_drawn_as_its_map_with_actions_on_the_arcs():
    ways = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}
    rows = [
        ((x, y), way, (min(max(x + dx, 0), 2), min(max(y + dy, 0), 1)), 1, -1 - (dy > 0), False)
        for x in range(3)
        for y in range(2)
        for way, (dx, dy) in ways.items()
    ]
    picture = Picture(pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), 0.9).draw())
    title = {node.texts[0]: title for title, node in picture.nodes.items()}
    origin, east, north = (picture.nodes[title[n]] for n in ("(0, 0)", "(2, 0)", "(0, 1)"))
    assert (east.centre - origin.centre).real > 0 == (east.centre - origin.centre).imag
    assert (north.centre - origin.centre).imag < 0 == (north.centre - origin.centre).real
    assert labels(picture)[f"{origin.title}->{north.title}"] == "up: 1, r = -2"
    assert picture.caption == "r = -1 where no other reward is shown"


def test_an_mdp_over_time_has_dashed_arcs_into_its_actions(race):
    dashed = {arc.title for arc in Picture(race.draw(steps=2)).arcs if arc.dashed}
    assert dashed == {"State[0]->Action[0]", "State[1]->Action[1]"}


def test_a_map_of_rows_and_columns_is_turned_as_its_actions_say():
    ways = {"north": (-1, 0), "east": (0, 1)}
    rows = [
        ((r, c), way, (max(r + dr, 0), min(c + dc, 2)), 1, -1, False)
        for r in range(2)
        for c in range(3)
        for way, (dr, dc) in ways.items()
    ]
    picture = Picture(pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), 0.9).draw(show="policy"))
    at = {node.texts[0]: node.centre for node in picture.nodes.values()}
    east, south = at["(0, 2)"] - at["(0, 0)"], at["(1, 0)"] - at["(0, 0)"]
    assert east.real > 0 == east.imag
    assert south.imag > 0 == south.real


def test_numbered_squares_make_a_map_and_many_endings_are_written_in_them():
    rows = [(n, "go", n + (3 if n % 3 == 2 else 1), 0.75, 1, False) for n in range(8)]
    rows += [(n, "go", n, 0.25, 0, True) for n in range(8)]
    picture = Picture(pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), 0.9).draw(show="policy"))
    at = {node.texts[0]: node.centre for node in picture.nodes.values()}
    assert (at["2"] - at["0"]).real > 0 == (at["2"] - at["0"]).imag
    assert (at["6"] - at["0"]).imag > 0 == (at["6"] - at["0"]).real
    assert "END" not in at
    assert picture.nodes["4"].texts[-1] == "ends: 0.25"


@pytest.mark.parametrize("show", ["structure", "policy"])
def test_exits_say_what_they_pay(show):
    nodes = Picture(gallery.grid_world().draw(show=show)).nodes
    good, bad = nodes["(4, 3)"], nodes["(4, 2)"]
    assert (good.texts[-1], bad.texts[-1]) == ("r = +1", "r = −1")
    assert good.outline.get("fill") != bad.outline.get("fill")
