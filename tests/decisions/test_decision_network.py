"""Decision networks as their users meet them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import CPT, Decision, DecisionNetwork, EvidenceError, ModelError, TooLargeError, Utility
from pgm.gallery import decisions as gallery


def near(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


def fishing(observes=(), allowed=None):
    catch = {"rich": {"go": 100, "stay": 0}, "bare": {"go": -40, "stay": 0}}
    return DecisionNetwork(
        [
            CPT("Reef", {"rich": 0.3, "bare": 0.7}),
            CPT("Sonar", {"rich": 0.8, "bare": 0.25}, "Reef", states=["ping", "blank"]),
            CPT("Gull", {"seen": 0.5, "unseen": 0.5}),
            Decision("Sail", ["go", "stay"], observes, allowed),
            Utility("Catch", catch, ["Reef", "Sail"]),
            Utility("Fuel", {"go": -15, "stay": -5}, "Sail"),
        ]
    )


def test_the_umbrella_is_taken_only_on_a_rainy_forecast():
    net = gallery.umbrella_decision()
    best = net.solve()
    assert best.expected_utility == near(77)
    assert best.policy["Umbrella"].to_dict() == {
        "sunny": "leave",
        "cloudy": "leave",
        "rainy": "take",
    }
    assert net.options("Umbrella", {"Forecast": "sunny"}).tolist() == near(
        [12.95 / 0.535, 49 / 0.535]
    )
    assert net.value_of_information("Weather", "Umbrella") == near(14)
    blind = net.replace(Decision("Umbrella", ["take", "leave"]))
    assert blind.value_of_information("Forecast", "Umbrella") == near(7)
    assert blind.value_of_information(["Forecast", "Weather"], "Umbrella") == near(21)


def test_two_decisions_that_see_nothing_need_no_order():
    net = gallery.delivery_robot()
    assert net.solve().expected_utility == near(83)
    assert net.solve().policy == {"WearPads": True, "WhichWay": "short"}
    assert net.expected_utility({"WearPads": False, "WhichWay": "long"}) == near(79.2)
    assert net.options("WearPads").tolist() == near([83, 80.6])


def test_the_fire_alarm_is_checked_on_a_report_and_calls_follow_the_table():
    net = gallery.fire_alarm_decision()
    best = net.solve()
    assert best.expected_utility == near(-22.598346531)
    assert best.policy["CheckSmoke"].to_dict() == {True: True, False: False}
    assert best.policy["CheckSmoke"].dtype == best.policy["CheckSmoke"].index.dtype == bool
    calls = {(1, 1, 1): True, (1, 1, 0): False, (1, 0, 0): True}
    calls |= {(0, 1, 1): True, (0, 1, 0): False, (0, 0, 0): False}
    assert best.policy["Call"].to_dict().items() >= calls.items()
    assert net.expected_utility({**best.policy, "Call": calls}) == near(-22.598346531)
    unchecked = {"Report": True, "CheckSmoke": False, "SeeSmoke": False}
    assert net.options("Call", unchecked).tolist() == pytest.approx([-200, -1152.52], abs=0.01)
    assert net.value_of_information("Fire", "CheckSmoke") == near(22.598346531 - 2)
    with pytest.raises(pgm.ImpossibleEvidenceError):
        net.options("Call", {"CheckSmoke": False, "SeeSmoke": True})


def test_the_wildcatter_tests_and_drills_unless_the_result_is_diffuse():
    net = gallery.oil_wildcatter()
    best = net.solve()
    assert best.expected_utility == near(22.5)
    assert best.policy["Test"] is True
    assert best.policy["Drill"].xs(True, level="Test").tolist() == [True, True, False]
    assert net.options("Test").tolist() == near([22.5, 20])
    assert net.follow(best.policy).query("Result").tolist() == near([0.24, 0.35, 0.41])
    assert net.value_of_information("Oil", "Drill") == near(32.5)


@pytest.mark.parametrize(
    ("months", "limited", "full"),
    [(3, 764.39, 765.47), (4, 726.8121, 729.225), (5, 702.56347, 705.01246)],
)
def test_pig_breeding_with_and_without_memory(months, limited, full):
    best = gallery.pig_breeding(months).solve()
    assert (best.expected_utility, best.exact) == (near(limited), True)
    assert gallery.pig_breeding(months, memory=True).solve().expected_utility == near(full)


def test_fixed_policies_for_the_pig():
    net = gallery.pig_breeding()
    rules = ["pass", "treat", {"positive": "treat", "negative": "pass"}]
    found = [net.expected_utility(dict.fromkeys(net.decisions, rule)) for rule in rules]
    assert found == pytest.approx([669.39, 586.32, 718.16667], abs=1e-5)


def test_a_search_too_large_to_finish_says_that_it_may_be_local():
    net = gallery.pig_breeding(14)
    best = net.solve()
    assert not best.exact
    assert "local optimum" in str(best)
    assert net.expected_utility(best) == near(best.expected_utility)
    assert best.expected_utility >= net.expected_utility(dict.fromkeys(net.decisions, "pass"))
    with pytest.warns(pgm.ConvergenceWarning, match="local optima"):
        net.value_of_information("H13", "D13")


def test_a_policy_too_large_to_hold_is_refused_with_the_way_out():
    with pytest.raises(TooLargeError, match=r"policy for D199.*memory=False"):
        gallery.pig_breeding(200, memory=True).solve()


def test_a_decision_uses_only_the_information_that_it_has():
    assert fishing().options("Sail").tolist() == near([-13, -5])
    assert fishing().solve().policy == {"Sail": "stay"}
    informed = fishing("Sonar")
    assert informed.solve().expected_utility == near(7.85)
    assert informed.options("Sail", {"Sonar": "ping"})["go"] == near(25.9638554217)
    assert informed.options("Sail", {"Sonar": "blank"})["go"] == near(-40.6410256410)
    worth = [fishing().value_of_information(v, "Sail") for v in ("Sonar", "Reef", "Gull")]
    assert worth == [near(12.85), near(27), 0]


def test_irrelevant_observations_are_dropped_from_the_policy():
    assert fishing(["Gull", "Sonar"]).solve().policy["Sail"].index.names == ["Sonar"]
    assert fishing(["Reef", "Sonar"]).solve().policy["Sail"].index.names == ["Reef"]


def test_an_observation_far_too_rare_for_a_float_gets_the_right_action():
    sensors = [CPT(f"S{at}", {True: 3e-150, False: 1e-150}, "Fault") for at in range(3)]
    worth = {(True, "fix"): 1, (False, "fix"): -20, (True, "wait"): 0, (False, "wait"): 0}
    act = Decision("Act", ["wait", "fix"], ["S0", "S1", "S2"])
    net = DecisionNetwork([CPT("Fault", 0.5), *sensors, act, Utility("U", worth, ["Fault", "Act"])])
    assert net.solve().policy["Act"].tolist() == ["fix"] + ["wait"] * 7
    assert net.options("Act", dict.fromkeys(act.observes, True))["fix"] == near(0.25)


def test_ties_go_to_the_first_action_and_a_huge_penalty_makes_no_false_ones():
    def choice(**worth):
        nodes = [Utility(f"U{at}", {a: w[at] for a, w in worth.items()}, "D") for at in range(2)]
        return DecisionNetwork([Decision("D", list(worth)), *nodes]).solve().policy["D"]

    assert choice(a=[0.3, 0], b=[0.1, 0.2]) == "a"
    assert choice(a=[-1e18, 0], b=[1, 0], c=[1, 1e-9]) == "c"


def test_an_order_that_matters_is_refused_until_it_is_given():
    nodes = [*fishing().nodes, Decision("Listen", [0, 1], observes="Sonar")]
    with pytest.raises(ModelError, match=r"Sail and Listen is ambiguous.* -5 .* 7.85 .*observes="):
        DecisionNetwork(nodes).solve()
    assert DecisionNetwork(nodes, memory=False).solve().expected_utility == near(-5)
    ordered = DecisionNetwork(nodes).replace(Decision("Sail", ["go", "stay"], observes="Listen"))
    assert ordered.solve().expected_utility == near(7.85)


def test_many_unrelated_decisions_need_no_order():
    nodes = [
        node._renamed(f"{node.name}{copy}", [f"{parent}{copy}" for parent in node.parents])
        for copy in range(20)
        for node in fishing("Sonar").nodes
    ]
    assert DecisionNetwork(nodes).solve().expected_utility == near(20 * 7.85)


def test_a_dynamic_net_unrolls_to_decisions_in_the_order_of_their_steps():
    comfort = {True: {"take": 70, "leave": 0}, False: {"take": 20, "leave": 100}}
    net = pgm.DynamicBayesNet(
        initial=[CPT("Rain", 0.5), Decision("Umbrella", ["take", "leave"])],
        transition=[
            CPT("Rain", {True: 0.7, False: 0.3}, "Rain[t-1]"),
            Decision("Umbrella", ["take", "leave"], observes="Rain[t-1]"),
            Utility("Comfort", comfort, ["Rain", "Umbrella"]),
        ],
    ).unroll(200)
    best = net.solve()
    assert best.expected_utility == near(50 + 199 * (55 + 70) / 2)
    assert best.policy["Umbrella[150]"].index.names == ["Rain[149]"]


@pytest.mark.parametrize(
    "allowed",
    [
        {"seen": "stay"},
        {"seen": ["stay"], "unseen": {"go", "stay"}},
        pd.Series({"seen": ["stay"]}),
        lambda gull: ["stay"] if gull == "seen" else ["go", "stay"],
        pd.DataFrame({"stay": [True, True], "go": [True, False]}, ["unseen", "seen"]),
        np.array([[False, True], [True, True]]),
    ],
)
def test_each_form_of_allowed_limits_the_actions(allowed):
    net = fishing("Gull", allowed).replace(Utility("Fuel", {"go": 0, "stay": -5}, "Sail"))
    assert net.solve().policy["Sail"].to_dict() == {"seen": "stay", "unseen": "go"}
    assert net.options("Sail", {"Gull": "seen"}).isna().tolist() == [True, False]
    assert pickle.loads(pickle.dumps(net)) == net
    with pytest.raises(ModelError, match=r"not allowed.*Gull = seen, Sail = go"):
        net.expected_utility({"Sail": "go"})


CATCH = pd.Series(
    [0, -40, 0, 100],
    pd.MultiIndex.from_product([["bare", "rich"], ["stay", "go"]], names=["Reef", "Sail"]),
)


@pytest.mark.parametrize(
    "table",
    [
        CATCH,
        CATCH.swaplevel(),
        CATCH.to_dict(),
        CATCH.unstack("Reef"),
        CATCH.unstack().rename_axis(index=None, columns=None),
        CATCH.rename("utility").reset_index(),
        [[100, 0], [-40, 0]],
        lambda reef, sail: CATCH[reef, sail],
    ],
)
def test_each_form_of_a_utility_aligns_by_label(table):
    assert fishing().replace(Utility("Catch", table, ["Reef", "Sail"])) == fishing()


@pytest.mark.parametrize(
    "rule",
    [
        {
            ("seen", "ping"): "go",
            ("unseen", "ping"): "go",
            ("seen", "blank"): "stay",
            ("unseen", "blank"): "stay",
        },
        {"ping": "go", "blank": {"stay": 1}},
        pd.Series({"blank": "stay", "ping": "go"}).rename_axis("Sonar"),
        pd.DataFrame({"stay": [1, 0], "go": [0, 1]}, pd.Index(["blank", "ping"], name="Sonar")),
        lambda gull, sonar: "go" if sonar == "ping" else "stay",
    ],
)
def test_each_form_of_a_policy_is_followed(rule):
    assert fishing(["Gull", "Sonar"]).expected_utility({"Sail": rule}) == near(7.85)


def test_a_policy_may_toss_a_coin():
    for rule in ({"go": 0.25, "stay": 0.75}, pd.DataFrame({"go": [0.25], "stay": [0.75]})):
        assert fishing("Sonar").expected_utility({"Sail": rule}) == near(-7)


def test_worlds_are_the_possible_ones_with_labelled_columns():
    net = gallery.umbrella_decision()
    worlds = net.worlds({"Umbrella": "take"})
    assert list(worlds) == ["Weather", "Forecast", "Umbrella", "probability", "utility"]
    assert len(worlds) == 6
    assert worlds.iloc[-1].tolist() == ["rain", "rainy", "take", near(0.18), 70]


def test_too_many_worlds_are_refused(limit_memory):
    limit_memory("10 MB")
    net = gallery.pig_breeding(30)
    with pytest.raises(TooLargeError, match="possible worlds"):
        net.worlds(dict.fromkeys(net.decisions, "pass"))


def test_options_take_evidence_from_a_numeric_sensor():
    net = DecisionNetwork(
        [*fishing().nodes, pgm.Gaussian("Echo", {"rich": 1, "bare": -1}, 1, "Reef")]
    )
    rich = 0.3 * np.e**2 / (0.3 * np.e**2 + 0.7)
    assert net.options("Sail", {"Echo": 1.0})["go"] == near(140 * rich - 55)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("go", "dict with an entry for each decision"),
        ({}, "no entry for 'Sail'"),
        ({"Sail": "og"}, "no action 'og'"),
        ({"Sail": "go", "Reef": "rich"}, "Reef, which is not a decision"),
        ({"Sail": {"ping": "go"}}, r"no action.*Sonar = blank"),
        ({"Sail": {"pong": "go", "blank": "go"}}, "Did you mean 'ping'"),
        ({"Sail": {"go": 0.5, "stay": 0.2}}, "sums to 0.7"),
        (
            {"Sail": pd.Series({"rich": "go", "bare": "stay"}).rename_axis("Reef")},
            "neither observes",
        ),
    ],
)
def test_a_faulty_policy_is_explained(policy, message):
    with pytest.raises(ModelError, match=message):
        fishing("Sonar").expected_utility(policy)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: fishing("Sonar", {"ping": []}), ModelError, "no action for Sonar = ping"),
        (lambda: fishing("Sonar", {"ping": "fly"}), ModelError, "'fly'"),
        (lambda: fishing("Sonar", {"pong": "go"}), ModelError, "Did you mean 'ping'"),
        (lambda: fishing("Catch"), ModelError, "cycle"),
        (lambda: Utility("U", {"go": -np.inf}, "Sail"), ModelError, "Sail = go.*allowed="),
        (lambda: fishing().replace(Utility("Fuel", {"go": 1}, "Sail")), ModelError, "Sail = stay"),
        (lambda: fishing().options("Reef"), EvidenceError, "not a decision"),
        (lambda: fishing().options("Sail", {"Sail": "go"}), EvidenceError, "not known until"),
        (lambda: fishing().value_of_information("Sonor", "Sail"), EvidenceError, "'Sonar'"),
        (
            lambda: gallery.oil_wildcatter().value_of_information("Result", "Test"),
            EvidenceError,
            "until",
        ),
    ],
)
def test_a_mistake_is_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_public_influence_diagrams_give_their_optima(corpus):
    solved = 0
    for answers in sorted((corpus / "formats").glob("*/*.expected.json")):
        if (optimum := json.loads(answers.read_text()).get("meu_no_forgetting")) is not None:
            stem = answers.name.removesuffix(".expected.json")
            net = pgm.load(answers.with_name(stem))
            for model in (net, DecisionNetwork(net.nodes, memory=False)):
                assert model.solve().expected_utility == pytest.approx(optimum, rel=1e-7), stem
            solved += 1
    assert solved >= 9
