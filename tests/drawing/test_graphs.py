"""Pictures of graphs and verdicts, and the options that every picture takes."""

import random
from itertools import pairwise

import pytest

import pgm
from tests.drawing.reading import Picture


@pytest.fixture(scope="module")
def dag():
    return pgm.DAG("Burglary -> Alarm <- Earthquake; Alarm -> JohnCalls; Alarm -> MaryCalls")


def line(length):
    return pgm.DAG(pairwise(f"v{n}" for n in range(length)))


def test_an_open_path_is_lit_with_what_opens_its_collider(dag):
    picture = Picture(dag.check("Burglary ⊥ Earthquake | JohnCalls").draw())
    assert picture.where("heavy") == {"Burglary", "Alarm", "Earthquake"}
    assert {a.title for a in picture.arcs if a.heavy} == {"Burglary->Alarm", "Earthquake->Alarm"}
    looks = {name: picture.nodes[name].outline.attrib for name in ("Burglary", "Alarm")}
    assert float(looks["Burglary"]["stroke-width"]) > 1.5 * float(looks["Alarm"]["stroke-width"])
    opener = picture.arc("Alarm", "JohnCalls")
    assert opener.dashed
    assert [text.strip() for text in opener.texts] == ["opens"]
    assert picture.caption == "Does not hold: Burglary ⊥ Earthquake | JohnCalls"


@pytest.mark.parametrize(
    ("claim", "note", "caption"),
    [
        ("Burglary ⊥ Earthquake | Alarm", "opens", "Does not hold: {}"),
        ("not Burglary ⊥ Earthquake | Alarm", "opens", "Holds: {}"),
        ("Burglary ⊥ JohnCalls | Alarm", "blocks", "Holds: {}"),
        ("Burglary ⊥ Earthquake", "blocks", "Holds: {} nothing opens the collider Alarm"),
    ],
)
def test_the_deciding_node_says_what_it_does(dag, claim, note, caption):
    picture = Picture(dag.check(claim).draw())
    assert picture.nodes["Alarm"].texts == ["Alarm", note]
    assert picture.caption == caption.format(claim)


def test_a_verdict_on_a_large_graph_shows_only_what_decides_it():
    picture = Picture(line(5000).check("v10 ⊥ v13 | v12").draw())
    assert picture.names == ["v10", "v11", "v12", "v13"]
    assert "4 of 5,000 variables" in picture.caption


@pytest.mark.parametrize(("direction", "way"), [(None, 1j), ("right", 1), ("RL", -1), ("up", -1j)])
@pytest.mark.parametrize("names", [("A", "B"), ("A[0]", "A[1]")])
def test_arcs_run_in_the_direction_asked(direction, way, names):
    nodes = Picture(pgm.DAG([names]).draw(direction=direction)).nodes
    step = nodes[names[1]].centre - nodes[names[0]].centre
    in_time = direction is None and "[" in names[0]
    assert step / abs(step) == pytest.approx(1 if in_time else way, abs=0.01)


def test_title_highlight_shading_and_attributes(dag):
    diagram = dag.draw(
        title="Calls <&>", highlight="Alarm", given=["JohnCalls"], edge_attr={"penwidth": 3}
    )
    picture = Picture(diagram)
    assert picture.caption == "Calls <&>"
    assert picture.where("heavy") == {"Alarm"}
    assert picture.where("shaded") == {"Alarm", "JohnCalls"}
    assert all(arc.heavy for arc in picture.arcs)


def test_around_shows_a_neighbourhood_and_says_so():
    picture = Picture(line(10_000).draw(around="v50", radius=2))
    assert picture.names == ["v48", "v49", "v50", "v51", "v52"]
    assert picture.caption == "5 of 10,000 variables, around v50"


def test_an_empty_graph_is_an_empty_picture():
    assert Picture(pgm.DAG([]).draw()).names == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hilight": "Alarm"}, "Did you mean 'highlight'"),
        ({"dpi": 300}, "goes in graph_attr"),
        ({"highlight": "Alarn"}, "Did you mean 'Alarm'"),
        ({"around": []}, "at least one"),
        ({"direction": "rihgt"}, "Did you mean 'right'"),
        ({"show": "tables"}, "Use one of 'structure'"),
        ({"radius": -1}, "radius must be a whole number"),
        ({"max_rows": 2.5}, "max_rows must be a whole number"),
        ({"node_attr": "shape=box"}, "node_attr is a dict"),
    ],
)
def test_a_bad_option_is_refused_with_its_repair(dag, options, message):
    with pytest.raises(pgm.PGMError, match=message):
        dag.draw(**options)


def test_a_layout_that_would_take_minutes_is_refused_before_it_starts():
    pick = random.Random(0).sample
    tangle = pgm.DAG((up, n) for n in range(8, 1500) for up in pick(range(n), 8))
    for graph in (tangle, line(10_000)):
        with pytest.raises(pgm.TooLargeError, match="around="):
            graph.draw()


def test_a_notebook_gets_a_picture_unless_it_would_be_slow(dag):
    assert "<svg" in dag._repr_mimebundle_()["image/svg+xml"]
    assert line(500)._repr_mimebundle_() == {}


def test_munin_is_drawn_whole(corpus):
    picture = Picture(pgm.load(corpus / "networks" / "munin.bif.gz").draw())
    assert (len(picture.nodes), len(picture.arcs)) == (1041, 1397)
