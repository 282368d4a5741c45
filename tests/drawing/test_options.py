"""No view ignores an option, and no limit on size changes what a picture says."""

import inspect
from dataclasses import fields
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import gallery
from pgm.drawing.options import Options
from pgm.drawing.text import number
from tests.drawing.reading import Picture

COLUMNS = ["state", "action", "next_state", "probability", "reward"]


def field():
    return pgm.MarkovNetwork([pgm.Factor(np.ones((2, 2, 2)), dict.fromkeys("ABC", (0, 1)))])


def climb():
    rows = [("foot", "up", "top", 1.0, 1), ("foot", "rest", "foot", 1.0, 0)]
    return pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), 0.5)


SUBJECTS = {
    "dag": (lambda: gallery.burglary().dag, ["structure"]),
    "verdict": (lambda: gallery.burglary().check("Alarm ⊥ JohnCalls"), ["structure"]),
    "net": (gallery.burglary, ["structure", "tables", "beliefs"]),
    "field": (field, ["structure", "tables", "beliefs"]),
    "decisions": (gallery.umbrella_decision, ["structure", "tables", "beliefs", "policy"]),
    "hmm": (
        gallery.umbrella_world,
        ["structure", "tables", "beliefs", "filtered", "states", "trellis"],
    ),
    "chain": (
        gallery.weather,
        ["structure", "tables", "beliefs", "stationary", "template", "trellis"],
    ),
    "mdp": (climb, ["structure", "tables", "beliefs", "policy", "template"]),
}
CASES = [(subject, view) for subject, (_, views) in SUBJECTS.items() for view in views]


@pytest.mark.parametrize(("subject", "show"), CASES)
def test_nonsense_is_refused_in_every_option_of_every_view(subject, show):
    model = SUBJECTS[subject][0]()
    base = {"show": show, "given": [None] if show == "trellis" else None}
    assert model.draw(**base).source
    for option in {each.name for each in fields(Options)} - {"title", "caption"}:
        with pytest.raises(pgm.PGMError):
            model.draw(**base | {option: "nonsense"})


@pytest.mark.parametrize(("subject", "show"), CASES)
def test_a_valid_option_changes_the_picture_or_is_refused(subject, show):
    model = SUBJECTS[subject][0]()
    base = {"show": show, "given": [None] if show == "trellis" else None}
    usual = model.draw(**base).source
    for option in [
        {"steps": 5},
        {"radius": 2},
        {"direction": "up"},
        {"policy": "up"},
        {"theme": "dark"},
    ]:
        try:
            assert model.draw(**base, **option).source != usual, option
        except pgm.ModelError:
            assert "direction" not in option


def test_the_signature_and_the_docstring_have_every_option():
    names = [each.name for each in fields(Options)]
    assert list(inspect.signature(pgm.BayesNet.draw).parameters)[2:-1] == names
    headings = inspect.getdoc(pgm.BayesNet.draw).replace(", ", "\n").splitlines()
    assert set(names) <= set(headings)


@pytest.mark.parametrize("options", [{"caption": False}, {"title": ["a", "b"]}, {"quick": "no"}])
def test_an_option_of_another_type_is_refused(options):
    with pytest.raises(pgm.ModelError, match=next(iter(options))):
        gallery.burglary().draw(**options)


@pytest.mark.parametrize("container", [tuple, set, iter, np.array, pd.Index])
def test_names_may_come_in_any_container(container):
    net = gallery.burglary()
    names = ["Alarm", "JohnCalls"]
    for model, option in [(net.dag, "given"), (net, "given"), (net, "highlight"), (net, "around")]:
        usual = model.draw(**{option: names}).source
        assert model.draw(**{option: container(names)}).source == usual


@pytest.mark.parametrize("container", [dict, pd.Series])
def test_a_missing_value_is_not_shaded(container):
    net = gallery.burglary()
    given = container({"Alarm": True, "JohnCalls": np.nan, "MaryCalls": pd.NA})
    for model in (net, net.dag):
        assert Picture(model.draw(given=given)).where("shaded") == {"Alarm"}


def test_a_column_of_names_is_its_values():
    picture = Picture(gallery.burglary().draw(highlight=pd.Series(["Alarm"])))
    assert picture.where("heavy") == {"Alarm"}


def test_an_intervention_outside_the_part_shown_is_in_the_caption():
    diagram = gallery.burglary().draw(show="beliefs", do={"Burglary": True}, around="JohnCalls")
    assert Picture(diagram).caption.endswith("do(Burglary = True)")


def test_a_factor_that_leaves_the_part_shown_still_joins_its_variables():
    picture = Picture(field().draw(show="tables", around=["A", "B"], radius=0))
    assert {arc.title for arc in picture.arcs} == {"φ[1]->A", "φ[1]->B"}


@pytest.mark.parametrize("length", [60, 61])
def test_a_verdict_keeps_what_is_highlighted_at_any_size(length):
    dag = pgm.DAG(pairwise(f"v{n}" for n in range(length)))
    picture = Picture(dag.check("v0 ⊥ v1").draw(highlight="v9"))
    assert picture.where("heavy") == {"v0", "v1", "v9"}
    assert len(picture.nodes) == (60 if length == 60 else 3)


def test_a_move_that_cannot_happen_makes_no_neighbour():
    rows = [("a", "go", "b", 1.0, 0), ("a", "go", "c", 0.0, 0), ("b", "go", "c", 1.0, 0)]
    picture = Picture(pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), 0.9).draw(around="a"))
    assert sorted(picture.names) == ["a", "b", "go", "go"]


def test_a_chance_just_short_of_one_is_not_shown_as_one():
    assert number(1 - 1e-14) == "0.99999999999999"
    assert number(sum([0.1] * 10)) == "1"
