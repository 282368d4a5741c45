"""Pictures of dynamic networks and HMMs."""

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import CPT, gallery
from tests.drawing.reading import Picture

STAY, SEE = {True: 0.7, False: 0.3}, {True: 0.9, False: 0.2}


@pytest.fixture(scope="module")
def dbn():
    return pgm.DynamicBayesNet(
        initial=[CPT("Rain", 0.5)],
        transition=[CPT("Rain", STAY, parents="Rain[t-1]"), CPT("Umbrella", SEE, parents="Rain")],
    )


@pytest.fixture(scope="module")
def hmm():
    return gallery.umbrella_world()


def test_the_template_is_the_step_that_repeats(dbn):
    nodes = Picture(dbn.draw()).nodes
    assert {*map(tuple, (node.texts for node in nodes.values()))} == {
        ("Rain", "t−1"),
        ("Rain", "t"),
        ("Umbrella", "t"),
    }
    assert nodes["Rain[t-1]"].centre.real < nodes["Rain[t]"].centre.real


def test_the_template_with_tables_includes_the_initial_ones(dbn):
    nodes = Picture(dbn.draw(show="tables")).nodes
    assert nodes["Rain[0]"].texts[-2:] == ["0.5", "0.5"]
    assert nodes["Rain[t]"].texts[-3:] == ["False", "0.3", "0.7"]


def test_an_unrolled_network_draws_as_its_dynamic_one_does(dbn):
    assert dbn.unroll(4).draw().source == dbn.draw(steps=4).source


@pytest.mark.parametrize(
    "given",
    [
        pd.DataFrame({"Umbrella": [None, True, True], "Note": "x"}),
        [{}, {"Umbrella": True}, {"Umbrella": "true"}],
        {"Umbrella": [None, True, True]},
        {"Umbrella[1]": True, "Umbrella[2]": True},
    ],
)
def test_beliefs_over_steps_are_smoothed(dbn, given):
    picture = Picture(dbn.draw(show="beliefs", given=given))
    assert [picture.nodes[f"Rain[{t}]"].texts[3] for t in range(3)] == ["65.3%", "88.3%", "88.3%"]
    assert picture.where("shaded") == {"Umbrella[1]", "Umbrella[2]"}


def test_a_name_without_a_step_picks_its_whole_row(dbn):
    picture = Picture(dbn.draw(steps=2, highlight=["Rain", "Umbrella[1]"]))
    assert picture.where("heavy") == {"Rain[0]", "Rain[1]", "Umbrella[1]"}


def test_a_verdict_in_time_keeps_the_rows(dbn):
    picture = Picture(dbn.check("Umbrella[0] ⊥ Umbrella[2] | Rain[1]").draw())
    assert picture.nodes["Rain[1]"].texts == ["Rain", "1", "blocks"]
    assert len({round(picture.nodes[f"Rain[{t}]"].centre.imag) for t in range(3)}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps must be"),
        ({"steps": 1, "given": [{}, {}]}, "evidence has 2 steps"),
        ({"given": [{"Umbrela": True}]}, "Umbrella"),
        ({"given": {"Umbrella": True}}, r"Umbrella\[\d\]"),
        ({"steps": 10**9}, "fewer steps="),
        ({"steps": 10**9, "around": "Rain[5]"}, "steps"),
        ({"highlight": 3.5}, "no variable 3.5"),
        ({"step": 3}, "Did you mean 'steps'"),
    ],
)
def test_bad_requests_are_refused_at_once(dbn, options, message):
    with pytest.raises(pgm.PGMError, match=message):
        dbn.draw(**options)


def test_an_hmms_sensor_is_shaded(hmm):
    assert Picture(hmm.draw(steps=2)).where("shaded") == {"Umbrella[0]", "Umbrella[1]"}


def test_an_hmm_takes_a_plain_list_and_ignores_a_column_of_hidden_states(hmm):
    listed = hmm.draw(show="beliefs", given=[True, False])
    framed = hmm.draw(show="beliefs", given=pd.DataFrame({"Umbrella": [True, False], "Rain": True}))
    assert listed.source == framed.source


def test_the_trellis_lights_the_most_likely_path(hmm):
    evidence = [True, True, False, True, True]
    picture = Picture(hmm.draw(show="trellis", given=evidence))
    lit = sorted((n for n in picture.nodes.values() if n.heavy), key=lambda n: n.centre.real)
    assert [node.texts for node in lit] == [
        [str(state), share]
        for state, share in zip(
            evidence, ["86.7%", "82.0%", "69.3%", "82.0%", "86.7%"], strict=True
        )
    ]
    assert (len(picture.arcs), sum(arc.heavy for arc in picture.arcs)) == (16, 4)


def test_a_trellis_needs_evidence(hmm):
    with pytest.raises(pgm.ModelError, match="given="):
        hmm.draw(show="trellis")


def test_an_hmms_hidden_chain_is_a_state_diagram(hmm):
    picture = Picture(hmm.draw(show="states"))
    assert [text.strip() for text in picture.arc("True", "False").texts] == ["0.3"]


@pytest.mark.parametrize(
    "given", [[True, True, False], {f"Umbrella[{t}]": t < 2 for t in range(3)}]
)
def test_filtered_beliefs_use_only_the_evidence_so_far(hmm, given):
    nodes = Picture(hmm.draw(show="filtered", given=given)).nodes
    assert [nodes[f"Rain[{t}]"].texts[3] for t in range(3)] == ["81.8%", "88.3%", "19.1%"]


def test_filtered_beliefs_take_static_numeric_and_uncertain_evidence():
    model = pgm.DynamicBayesNet(
        [],
        [CPT("Rain", STAY, "Wet"), pgm.Gaussian("Flow", {True: 1, False: 0}, 1, "Rain")],
        static=[CPT("Wet", 0.5)],
    )
    given = {"Flow[0]": 2.0, "Rain[1]": pgm.Likelihood({True: 1, False: 9})}
    nodes = Picture(model.draw(show="filtered", given=given, steps=2)).nodes
    net = model.unroll(2)
    assert nodes["Rain[0]"].texts[3] == f"{net.query('Rain[0]', {'Flow[0]': 2.0})[True]:.1%}"
    assert nodes["Wet"].texts[2] == f"{net.query('Wet', given)[True]:.1%}"
    assert nodes["Flow[0]"].texts[-1] == "= 2"


def test_filtered_numbers_are_a_mean_and_a_spread():
    level = pgm.StateSpace(1, 1, 1, 1)
    nodes = Picture(level.draw(show="filtered", given=[None, 1.0, 4.0], digits=2)).nodes
    notes = [nodes[f"X[{t}]"].texts[-1] for t in range(3)]
    assert notes == ["unknown", "1.00 ± 1.00", "3.00 ± 0.82"]
    plane = pgm.StateSpace(*[np.eye(2)] * 4, [0, 0], np.eye(2))
    nodes = Picture(plane.draw(show="filtered", given=np.array([[1.0, 2.0]]))).nodes
    assert nodes["X[0]"].texts[-3:] == ["1", "1", "0.7071"]


def test_a_plain_chain_has_a_trellis():
    picture = Picture(gallery.weather().draw(show="trellis", given=["sun", None, "rain"], steps=4))
    lit = sorted((n for n in picture.nodes.values() if n.heavy), key=lambda n: n.centre.real)
    assert [node.texts for node in lit] == [
        ["sun", "100.0%"],
        ["sun", "56.2%"],
        ["rain", "100.0%"],
        ["rain", "70.0%"],
    ]


def test_the_trellis_of_a_second_order_chain_has_its_states():
    chain = pgm.MarkovChain({(a, b): {a: 1} for a in "xy" for b in "xy"}, order=2)
    picture = Picture(chain.draw(show="trellis", given=["x", "y"], steps=4))
    assert [node.texts[0] for node in picture.nodes.values() if node.heavy] == [*"xyxy"]
