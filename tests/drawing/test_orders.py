"""Positions, labels, groups, plates, themes and digits."""

from itertools import pairwise

import numpy as np
import pytest

import pgm
from pgm import gallery
from pgm.drawing.lines import verbatim, with_maths
from pgm.drawing.theme import THEMES
from tests.drawing.reading import SVG, Picture
from tests.drawing.test_geometry import (
    assert_arcs_touch_their_nodes_and_no_others,
    assert_no_nodes_overlap,
)

CORNERS = {
    "Burglary": (0, 2),
    "Earthquake": (3, 2),
    "Alarm": (1, 1),
    "JohnCalls": (0, 0),
    "MaryCalls": (2, -0.5),
}
TOPICS = "alpha -> theta -> z -> w <- phi <- beta"


def assert_at(picture, positions):
    """Assert that the nodes are at `positions`, moved and scaled alike along both axes."""
    wanted = np.array([complex(x, -y) for x, y in positions.values()])
    found = np.array([picture.nodes[str(name)].centre for name in positions])
    scales = np.diff(found) / np.diff(wanted)
    assert scales == pytest.approx([abs(scales[0])] * len(scales), rel=0.01)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
@pytest.mark.parametrize("show", ["structure", "tables"])
def test_nodes_stand_where_they_are_put_in_any_unit(show, unit):
    positions = {name: np.multiply(point, unit) for name, point in CORNERS.items()}
    picture = Picture(gallery.burglary().draw(show=show, positions=positions))
    assert_at(picture, CORNERS)
    assert_no_nodes_overlap(picture)
    assert_arcs_touch_their_nodes_and_no_others(picture)


@pytest.mark.parametrize(
    ("make", "options", "names"),
    [
        (gallery.asia, {}, ["Smoker", "Cancer", "XRay"]),
        (lambda: gallery.asia().check("Asia ⊥ XRay"), {}, ["Asia", "Smoker", "XRay"]),
        (gallery.oil_wildcatter, {"show": "policy"}, ["Oil", "Test", "Drill"]),
        (gallery.umbrella_world, {"steps": 2}, ["Rain[0]", "Umbrella[0]", "Rain[1]"]),
        (gallery.umbrella_world, {}, ["Rain[t-1]", "Rain[t]", "Umbrella[t]"]),
        (gallery.gamblers_ruin, {}, [1, 0, 2]),
    ],
)
def test_some_nodes_of_any_model_can_be_placed(make, options, names):
    positions = dict(zip(names, [(0, 0), (1, 2), (3, 1)], strict=True))
    picture = Picture(make().draw(positions=positions, **options))
    assert_at(picture, positions)
    assert_no_nodes_overlap(picture)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positions": {"Alarn": (0, 0)}}, "Did you mean 'Alarm'"),
        ({"positions": {"Alarm": (0, 0), "Burglary": (0, 0)}}, "the same position"),
        ({"positions": {"Alarm": (0, np.nan)}}, "two numbers"),
        ({"positions": {"Alarm": "12"}}, "two numbers"),
        ({"positions": {"Alarm": {1, 2}}}, "two numbers"),
        ({"positions": CORNERS | {"Alarm": (1e-9, 0)}}, "too close"),
        ({"positions": CORNERS, "direction": "up"}, "one of them"),
        ({"positions": CORNERS, "groups": {"G": ["Burglary", "MaryCalls"]}}, "would take in"),
        ({"labels": {"Alarn": "A"}}, "Did you mean 'Alarm'"),
        ({"labels": {"Alarm": None}}, "is text"),
        ({"labels": {"Alarm": r"$\sigmma$"}}, r"did you mean \\sigma"),
        ({"labels": {"Alarm": r"$\input{file}$"}}, "not known"),
        ({"labels": {"Alarm": "$\alpha$"}}, "raw string"),
        ({"labels": {"Alarm": "$\theta$"}}, "raw string"),
        ({"labels": {"Alarm": "$x_{1$"}}, "never closed"),
        ({"labels": {"Alarm": "$x_1_2$"}}, "twice"),
        ({"labels": {"Alarm": "$x^$"}}, "nothing follows"),
        ({"groups": {"Causes": ["Burglery"]}}, "Did you mean 'Burglary'"),
        ({"plates": {"N": []}}, "no members"),
        ({"theme": "Dark"}, "Did you mean 'dark'"),
        ({"digits": 2.5}, "whole number"),
        ({"digits": 99}, "at most"),
    ],
)
def test_an_order_that_cannot_be_followed_is_refused(options, message):
    with pytest.raises(pgm.PGMError, match=message):
        gallery.burglary().draw(**options)


def test_mathematics_is_set_in_labels_and_nowhere_else():
    dag = pgm.DAG([("$X_1$", "s"), ("s", "p")])
    diagram = dag.draw(labels={"s": r"$\sigma^2_{ij}$", "p": r"$5 or \$6, <b>"}, title="$X_1$")
    picture = Picture(diagram)
    assert [node.texts for node in picture.nodes.values()] == [
        ["$X_1$"],
        ["σ", "2", "ij"],
        ["$5 or $6, <b>"],
    ]
    assert picture.caption == "$X_1$"
    assert "<I>σ</I><SUP>2</SUP><SUB><I>ij</I></SUB>" in diagram.source


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"\hat\mu \sim \mathcal{N}(0,1)", "μ̂ ∼ 𝒩(0, 1)"),
        (r"\frac{a+b}{2}\in\mathbb{R}", "(a+b)/2 ∈ ℝ"),
        (r"x_{\text{old one}}'", "xold one′"),
    ],
)
def test_formulas(tex, text):
    [[_, formula, _]] = with_maths(f"${tex}$")
    assert "".join(span.text for span in formula.spans) == text


def test_a_label_stands_for_every_step_and_in_tables():
    hmm = gallery.umbrella_world()
    labels = {"Rain[1]": "today", "Rain": "R"}
    nodes = Picture(hmm.draw(show="tables", steps=2, labels=labels)).nodes
    assert [node.texts[:3] for node in nodes.values()] == [
        ["R", "0", "True"],
        ["Umbrella", "0", "R[0]"],
        ["today", "R[0]", "True"],
        ["Umbrella", "1", "today"],
    ]


def test_states_are_labelled_and_grouped_in_a_state_diagram():
    diagram = gallery.grid_world().draw(labels={(4, 3): "goal"}, groups={"start": (1, 1)})
    picture = Picture(diagram)
    assert "goal" in picture.names
    assert picture.framed() == {"start": {"(1, 1)"}}


@pytest.mark.parametrize(
    "name",
    [
        "Number of cigarettes smoked each day",
        "systolic_blood_pressure_at_admission",
        "SystolicBloodPressureAtAdmission",
    ],
)
def test_a_long_name_wraps_and_loses_nothing(name):
    lines = Picture(pgm.DAG([(name, "Y")]).draw()).nodes[name].texts
    assert len(lines) in (2, 3)
    assert (" " if " " in name else "").join(lines) == name


@pytest.mark.parametrize("name", ["Blood pressure", "x" * 60, ""])
def test_a_short_name_or_one_word_stays_whole(name):
    assert verbatim(name) == ((name,),)


@pytest.mark.parametrize(
    "frames",
    [
        {"N": ["z", "w"], "D": ["theta", "z", "w"], "K": ["phi"]},
        {"A": ["theta", "z", "w"], "B": ["phi", "w"]},
        {"far": ["alpha", "w"]},
        {"same": ["z"], "again": ["z"]},
    ],
)
@pytest.mark.parametrize("option", ["groups", "plates"])
def test_a_frame_holds_its_members_and_no_others(option, frames):
    picture = Picture(pgm.DAG(TOPICS).draw(**{option: frames}))
    assert picture.framed() == {title: set(members) for title, members in frames.items()}
    assert_no_nodes_overlap(picture)


def test_frames_in_time_hold_rows_or_steps():
    hmm = gallery.umbrella_world()
    rows = Picture(hmm.draw(steps=2, groups={"hidden": "Rain"}, labels={"hidden": "$x$"}))
    assert rows.framed() == {"x": {"Rain"}}
    scattered = Picture(hmm.draw(steps=2, groups={"odd": ["Rain[0]", "Umbrella[1]"]}))
    [frame] = scattered.frames.values()
    inside = [title for title, node in scattered.nodes.items() if frame.holds(node)]
    assert inside == ["Rain[0]", "Umbrella[1]"]


def luminance(colour):
    channels = np.array(list(bytes.fromhex(colour[1:7]))) / 255
    return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]


def contrast(one, other):
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize(
    "look",
    [
        *({"theme": theme} for theme in THEMES),
        {"node_attr": {"fontcolor": "#ffffff", "fillcolor": "#202030"}},
    ],
)
def test_text_shows_on_its_node_in_every_theme(look):
    net = gallery.umbrella_decision()
    diagram = net.draw(show="beliefs", given={"Forecast": "rainy"}, highlight="Weather", **look)
    for node in Picture(diagram).nodes.values():
        for text in node.group.iter(SVG + "text"):
            assert contrast(text.get("fill", "#000000"), node.outline.get("fill")) > 4.5


def test_the_print_theme_has_no_hue():
    assert all(colour[1:3] == colour[3:5] == colour[5:7] for colour in THEMES["print"].values())


@pytest.mark.parametrize(
    ("make", "options", "texts"),
    [
        (gallery.burglary, {"show": "tables"}, {"0.95", "<0.01", ">0.99"}),
        (gallery.burglary, {"show": "beliefs"}, {"0.25%", "99.75%"}),
        (gallery.weather, {"show": "stationary"}, {"75.00%", "0.90"}),
        (gallery.grid_world, {"show": "policy"}, {"0.75", "0.80", "r = +1.00"}),
        (gallery.umbrella_decision, {"show": "policy"}, {"E = 77.00"}),
        (gallery.umbrella_world, {"show": "trellis", "given": [True]}, {"81.82%"}),
    ],
)
def test_digits_are_decimal_places(make, options, texts):
    picture = Picture(make().draw(digits=2, **options))
    shapes = [*picture.nodes.values(), *picture.arcs]
    assert texts <= {text.strip() for shape in shapes for text in shape.texts}


def test_a_node_can_be_added_to_any_diagram():
    for diagram in (gallery.burglary().draw(show="beliefs"), gallery.umbrella_world().draw()):
        diagram.edges(pairwise(["new", "newer"]))
        assert {"new", "newer"} < set(Picture(diagram).nodes)
