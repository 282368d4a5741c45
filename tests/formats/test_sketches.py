"""Positions and display names are kept, drawn and saved."""

import copy
import pickle

import numpy as np
import pytest

import pgm
from pgm import gallery
from tests.drawing.reading import Picture
from tests.drawing.test_geometry import assert_no_nodes_overlap
from tests.drawing.test_orders import assert_at

NET = """net { }
node A { states = ("y" "n"); label = "Costs $5 & <more>$"; position = (10 300); }
node B { states = ("y" "n"); label = "B"; position = (310 250); }
node C { states = ("y" "n"); label = ""; position = (40 20); }
potential (A) { data = (0.5 0.5); }
potential (B | A) { data = ((0.9 0.1) (0.2 0.8)); }
potential (C | A) { data = ((0.9 0.1) (0.2 0.8)); }
"""
POSITIONS = {"A": (10, 300), "B": (310, 250), "C": (40, 20)}
LABELS = {"A": "Costs $5 & <more>$"}


@pytest.fixture
def load(tmp_path):
    def load(text=NET):
        (tmp_path / "in.net").write_text(text)
        return pgm.load(tmp_path / "in.net")

    return load


def shape(positions):
    points = np.array(list(positions.values()))
    return (points - points[0]).tolist()


def test_a_files_picture_is_kept_and_drawn(load):
    net = load()
    assert (net.positions, net.labels) == (POSITIONS, LABELS)
    for subject in (net, net.dag, net.check("B ⊥ C")):
        picture = Picture(subject.draw())
        assert_at(picture, POSITIONS)
        assert " ".join(picture.nodes["A"].texts) == LABELS["A"]
    assert "nop2" not in net.draw(positions={}).source + net.draw(direction="up").source
    with pytest.raises(TypeError):
        net.positions["A"] = (0, 0)


def test_they_survive_changes_and_are_no_part_of_equality(load):
    net = load()
    for other in [
        pickle.loads(pickle.dumps(net)),
        copy.deepcopy(net),
        net.replace(pgm.CPT("A", {"y": 0.1, "n": 0.9})),
        pgm.fit(net, net.sample(50, seed=0)),
    ]:
        assert (other.positions, other.labels) == (POSITIONS, LABELS)
    assert net == load(NET.replace("(40 20)", "(0 0)"))


@pytest.mark.parametrize("extension", ["json", "net", "xml", "xdsl"])
def test_they_are_saved(load, tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    pgm.save(load(), path)
    back = pgm.load(path)
    assert (shape(back.positions), back.labels) == (shape(POSITIONS), LABELS)
    pgm.save(back, path)
    assert pgm.load(path).positions == back.positions


@pytest.mark.parametrize("extension", ["json", "net", "xml", "xdsl"])
@pytest.mark.parametrize("make", [gallery.asia, gallery.fire_alarm_decision])
def test_positions_made_up_for_an_editor_are_not_read_back(tmp_path, make, extension):
    pgm.save(make(), tmp_path / f"out.{extension}")
    back = pgm.load(tmp_path / f"out.{extension}")
    assert (back.positions, back.labels) == ({}, {})


@pytest.mark.parametrize("position", ["(10 300)", "(11 300)", "()", "(1e999 2)", "(a b)"])
def test_a_piled_or_unreadable_position_still_draws(load, position):
    net = load(NET.replace("(40 20)", position))
    assert_no_nodes_overlap(Picture(net.draw()))


def test_a_far_position_stays_finite(load):
    assert load(NET.replace("(40 20)", "(1e308 2)")).positions["C"] == (1e308, 2)


@pytest.mark.parametrize(
    ("file", "name", "position", "label"),
    [
        ("xdsl/venture_decision.xdsl", "Success", None, "Success of the venture"),
        ("xdsl/pinball.xdsl", "BusinessDecision", (72, -181), "Business Decision"),
        ("net/hugin_car_buyer.net", "D1", (0, 190), "T1: Do test 1?"),
        ("xmlbif/javabayes_dog_v03.xml", "light_on", (73, -165), None),
    ],
)
def test_real_files(corpus, tmp_path, file, name, position, label):
    model = pgm.load(corpus / "formats" / file)
    assert set(model.positions) == set(model.variables)
    assert position in (None, model.positions[name])
    assert model.labels.get(name) == label
    assert_no_nodes_overlap(Picture(model.draw()))
    path = tmp_path / file.partition("/")[2]
    pgm.save(model, path)
    assert (pgm.load(path).positions, pgm.load(path).labels) == (model.positions, model.labels)


def test_a_dynamic_network_is_drawn_at_its_positions_until_it_is_unrolled(corpus):
    model = pgm.load(corpus / "formats" / "xdsl" / "rain_dynamic.xdsl")
    shown = {"Location": "Location", "Rain[t]": "Rain", "Umbrella[t]": "Umbrella"}
    assert_at(Picture(model.draw()), {key: model.positions[name] for key, name in shown.items()})
    nodes = Picture(model.draw(steps=2)).nodes
    assert nodes["Rain[0]"].centre.imag == nodes["Rain[1]"].centre.imag


def test_they_survive_loading_with_another_memory(tmp_path):
    pgm.save(gallery.umbrella_decision(), path := tmp_path / "umbrella.net")
    path.write_text(path.read_text().replace("  position =", '  label = "First";\n  position =', 1))
    for memory in (None, True, False):
        assert list(pgm.load(path, memory=memory).labels.values()) == ["First"]
