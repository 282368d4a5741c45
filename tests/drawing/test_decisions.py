"""Pictures of decision networks."""

import pytest

import pgm
from pgm.gallery import fire_alarm_decision, grid_world, oil_wildcatter, umbrella_decision
from tests.drawing.reading import AWKWARD, SVG, Picture


@pytest.fixture(scope="module")
def plan():
    return umbrella_decision()


def test_chance_is_oval_decisions_square_utilities_diamond_and_information_dashed(plan):
    picture = Picture(plan.draw())
    assert picture.nodes["Weather"].outline.tag == SVG + "ellipse"
    columns = {n: len({p.real for p in picture.nodes[n].points}) for n in ("Umbrella", "Comfort")}
    assert columns == {"Umbrella": 2, "Comfort": 3}
    assert [arc.title for arc in picture.arcs if arc.dashed] == ["Forecast->Umbrella"]


def test_a_verdict_keeps_the_shapes_also_through_time(plan):
    for verdict, names in [
        (plan.check("Weather ⊥ Umbrella"), ["Umbrella", "Comfort"]),
        (grid_world().check("State[0] ⊥ State[1]"), ["Action[0]", "Reward[1]"]),
    ]:
        nodes = Picture(verdict.draw()).nodes
        assert [len({p.real for p in nodes[name].points}) for name in names] == [2, 3]
        assert nodes[names[0]].outline.tag == SVG + "polygon"


def test_the_solved_view_has_the_policy_and_its_worth(plan):
    picture = Picture(plan.draw(show="policy"))
    rule = ["Forecast", "do", "sunny", "leave", "cloudy", "leave", "rainy", "take"]
    assert picture.nodes["Umbrella"].texts[1:] == rule
    assert picture.caption == "expected utility 77 under the optimal policy"


def test_a_policy_gives_no_advice_for_what_cannot_be_seen():
    *cells, remark = Picture(fire_alarm_decision().draw(show="policy")).nodes["Call"].texts[5:]
    rule = {tuple(cells[at : at + 3]): cells[at + 3] for at in range(0, len(cells), 4)}
    assert {case: action for case, action in rule.items() if action != "–"} == {
        ("True", "True", "True"): "True",
        ("True", "True", "False"): "False",
        ("False", "False", "False"): "False",
    }
    assert (len(rule), remark) == (8, "– never arises under this policy")


def test_a_long_policy_shows_the_rows_that_arise():
    texts = Picture(fire_alarm_decision().draw(show="policy", max_rows=4)).nodes["Call"].texts
    assert texts[-5:] == ["False"] * 4 + ["… 5 rows that cannot arise"]


def test_each_utility_shows_its_own_share():
    picture = Picture(oil_wildcatter().draw(show="policy"))
    assert [picture.nodes[n].texts[-1] for n in ("Cost", "Payoff")] == ["E = -10", "E = 32.5"]


def test_a_given_policy_may_be_random(plan):
    picture = Picture(plan.draw(policy={"Umbrella": {"take": 0.5, "leave": 0.5}}))
    assert picture.nodes["Umbrella"].texts[-1] == "take (0.5), leave (0.5)"
    assert picture.caption == "expected utility 52.5 under the given policy"


@pytest.mark.parametrize("action", ["take", "leave"])
def test_beliefs_with_a_decision_set_agree_with_its_options(plan, action):
    picture = Picture(plan.draw(show="beliefs", given={"Forecast": "rainy", "Umbrella": action}))
    worth = plan.options("Umbrella", given={"Forecast": "rainy"})[action]
    assert picture.nodes["Comfort"].texts[-1] == f"E = {worth:g}"
    assert picture.nodes["Weather"].texts[-2:] == ["rain", "72.0%"]
    assert picture.caption.endswith("overridden at Umbrella")


def test_a_utility_cannot_be_observed(plan):
    with pytest.raises(pgm.EvidenceError, match="utility"):
        plan.draw(given={"Comfort": 70})


@pytest.mark.parametrize("show", ["structure", "tables", "beliefs", "policy"])
def test_names_are_text(show):
    chance, decision, utility = names = AWKWARD[2:5]
    model = pgm.DecisionNetwork(
        [
            pgm.CPT(chance, dict.fromkeys(AWKWARD, 1 / 7)),
            pgm.Decision(decision, AWKWARD, observes=chance),
            pgm.Utility(utility, lambda seen, done: seen == done, [chance, decision]),
        ]
    )
    picture = Picture(model.draw(show=show))
    assert (picture.names, len(picture.arcs)) == (names, 3)
    assert show == "structure" or {t for n in picture.nodes.values() for t in n.texts} >= {*AWKWARD}


@pytest.mark.parametrize("options", [{}, {"show": "tables"}, {"steps": 2}])
def test_a_dynamic_network_may_hold_decisions(corpus, options):
    picture = Picture(
        pgm.load(corpus / "formats" / "xdsl" / "vehicle_dynamic.xdsl").draw(**options)
    )
    assert any(arc.dashed for arc in picture.arcs)
