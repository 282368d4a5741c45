"""Views of one model keep their nodes in the same places, and awkward graphs are laid out well."""

import random

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import gallery
from pgm.drawing.scene import Arc
from tests.drawing.reading import Picture
from tests.drawing.test_geometry import assert_no_nodes_overlap


def centres(diagram, names=None):
    nodes = Picture(diagram).nodes
    points = np.array([nodes[name].centre for name in names or sorted(nodes)])
    return points - points[0]


def assert_a_stretch_of(found, usual):
    for axis in (np.real, np.imag):
        scale = np.ptp(axis(found)) / np.ptp(axis(usual))
        assert axis(found) == pytest.approx(scale * axis(usual), abs=1)


def test_evidence_verdicts_and_themes_move_nothing():
    net = gallery.asia()
    usual = centres(net.draw())
    for diagram in [
        net.draw(given={"XRay": True}, highlight="Asia", theme="dark"),
        net.draw(do={"Either": True}),
        net.check("Asia ⊥ Smoker | XRay").draw(),
        net.check("Asia ⊥ XRay | Either").draw(),
    ]:
        assert centres(diagram) == pytest.approx(usual, abs=0.5)


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (gallery.asia, {"given": {"XRay": True}, "do": {"Cancer": False}}),
        (gallery.umbrella_world, {"given": [True, None, False], "do": {"Rain[1]": True}}),
        (gallery.maze_robot, {"given": {"Square[1]": (0, 1), "Reading[0]": "NSEW"}}),
    ],
)
def test_beliefs_stay_put_under_any_evidence(make, changes):
    model = make()
    usual = centres(model.draw(show="beliefs"))
    assert centres(model.draw(show="beliefs", **changes)) == pytest.approx(usual, abs=0.5)


@pytest.mark.parametrize(
    ("make", "views"),
    [
        (gallery.asia, ["tables", "beliefs"]),
        (gallery.fire_alarm_decision, ["tables", "policy"]),
    ],
)
def test_other_views_are_the_same_picture_stretched(make, views):
    model = make()
    usual = centres(model.draw())
    for show in views:
        assert_a_stretch_of(centres(model.draw(show=show)), usual)
        assert_no_nodes_overlap(Picture(model.draw(show=show)))


def test_a_markov_network_keeps_its_places_among_its_factors():
    pairs = ["AB", "BC", "CD", "DA", "AE"]
    net = pgm.MarkovNetwork(pgm.Factor(np.ones((2, 2)), dict.fromkeys(p, (0, 1))) for p in pairs)
    assert_a_stretch_of(centres(net.draw(show="tables"), "ABCDE"), centres(net.draw()))
    assert_no_nodes_overlap(Picture(net.draw(show="tables")))


@pytest.mark.parametrize(("direction", "way"), [(None, 1), ("down", 1j), ("left", -1)])
@pytest.mark.parametrize(
    "text",
    [
        "L[0] -> A[0] -> L[1] -> A[1] -> Y; L[0] -> {L[1], Y}; U -> {L[0], Y}",
        "X[1] -> X[2] -> X[N]",
        "X[t-1] -> X[t] -> X[N]",
        "X[2] -> X[1] -> X[0]",
    ],
)
def test_no_arc_runs_backward_among_names_with_steps(text, direction, way):
    picture = Picture(pgm.DAG(text).draw(direction=direction))
    for arc in picture.arcs:
        tail, head = (picture.nodes[end].centre for end in arc.title.split("->"))
        assert ((head - tail) / way).real > 30


def test_a_lettered_step_is_the_last_column():
    nodes = Picture(pgm.DAG("X[1] -> X[2] -> X[N] -> Y[N]; X[1] -> Y[1]").draw()).nodes
    assert nodes["X[N]"].texts == ["X", "N"]
    assert (nodes["X[N]"].centre - nodes["X[1]"].centre).imag == 0
    assert (nodes["Y[N]"].centre - nodes["X[N]"].centre).real == 0


def assert_compact_and_downward(picture, width, height):
    assert_no_nodes_overlap(picture)
    points = np.array([node.centre for node in picture.nodes.values()])
    assert np.ptp(points.real) < width
    assert np.ptp(points.imag) < height
    for arc in picture.arcs:
        tail, head = (picture.nodes[end].centre for end in arc.title.split("->"))
        assert head.imag > tail.imag


def test_a_dense_graph_fits_a_page():
    chance = random.Random(1).random
    arcs = [(f"variable{a}", f"variable{b}") for b in range(15) for a in range(b) if chance() < 0.6]
    assert_compact_and_downward(Picture(pgm.DAG(arcs).draw()), 750, 800)


def test_hepar2_fits_a_page(corpus):
    net = pgm.load(corpus / "networks" / "hepar2.bif.gz")
    assert_compact_and_downward(Picture(net.draw()), 1200, 1000)


def test_the_mazes_chain_is_its_map():
    maze = gallery.maze_robot()
    picture = Picture(maze.draw(show="states"))
    at = {node.texts[0]: node.centre for node in picture.nodes.values()}
    east, south = at["(0, 1)"] - at["(0, 0)"], at["(3, 0)"] - at["(0, 0)"]
    assert east.real > 0 == east.imag
    assert south.imag > 0 == south.real
    assert picture.caption.startswith("closed class, period 2: (0, 0)")


def test_a_bidirected_arc_is_curved_and_moves_nothing():
    class Confounded(pgm.DAG):
        def _scene(self, options):
            scene = super()._scene(options)
            scene.arcs.append(Arc("A", "B", bidirected=True))
            return scene

    diagram = Confounded("A -> B -> C").draw()
    assert centres(diagram) == pytest.approx(centres(pgm.DAG("A -> B -> C").draw()), abs=0.5)
    [curved] = [arc for arc in Picture(diagram).arcs if arc.dashed]
    assert np.ptp(curved.line.real) > 5


def test_a_small_mdps_views_follow_its_structure():
    rows = [("a", "go", "b", 1.0, 1), ("b", "go", "c", 1.0, 1), ("a", "jump", "c", 1.0, 0)]
    columns = ["state", "action", "next_state", "probability", "reward"]
    mdp = pgm.MDP(pd.DataFrame(rows, columns=columns), 0.9)
    usual = centres(mdp.draw(), "abc")
    for show in ("tables", "policy"):
        assert_a_stretch_of(centres(mdp.draw(show=show), "abc"), usual)
