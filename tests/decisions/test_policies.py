"""Policies that could be misread, and looking actions up in a solution."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from pgm import CPT, Decision, DecisionNetwork, EvidenceError, ModelError, TooLargeError, Utility
from tests.decisions.test_decision_network import fishing, near


def betting(actions, observes="Tip"):
    bet = Decision("Bet", actions, observes)
    return DecisionNetwork([CPT("Tip", 0.25), bet, Utility("Prize", [10, 0], "Bet")])


@pytest.mark.parametrize("actions", [[True, False], [1, 0]])
@pytest.mark.parametrize("form", [dict, pd.Series])
@pytest.mark.parametrize("chance", [0.0, 0.3, 1.0])
def test_the_chances_zero_and_one_are_not_actions(actions, form, chance):
    policy = {"Bet": form(dict(zip(actions, [chance, 1 - chance], strict=True)))}
    assert betting(actions).expected_utility(policy) == near(10 * chance)


@pytest.mark.parametrize("actions", [[True, False], [1, 0]])
def test_actions_by_observation_are_not_chances(actions):
    assert betting(actions).expected_utility({"Bet": {a: a for a in actions}}) == near(2.5)


def test_with_nothing_observed_whole_numbers_are_chances():
    assert betting([1, 0], ()).expected_utility({"Bet": {1: 1, 0: 0}}) == near(10)


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        (["go", "stay"], "which observation"),
        (pd.DataFrame(0.5, ["go", "stay"], ["ping", "blank"]), "transposed"),
    ],
)
def test_a_rule_in_the_wrong_form_shows_the_repair(rule, advice):
    with pytest.raises(ModelError, match=advice):
        fishing("Sonar").expected_utility({"Sail": rule})


def test_an_action_is_found_whichever_observations_matter():
    seen = {"Gull": "seen", "Sonar": "ping"}
    assert fishing(["Gull", "Sonar"]).solve().action("Sail", seen) == "go"
    assert fishing("Gull").solve().action("Sail", seen) == "stay"
    with pytest.raises(EvidenceError, match="depends on 'Sonar'"):
        fishing("Sonar").solve().action("Sail")
    with pytest.raises(EvidenceError, match="not a decision"):
        fishing().solve().action("Reef")


@pytest.mark.parametrize(
    ("actions", "allowed"),
    [
        ([0, 1], [True, False]),
        ([0, 1], np.array([0, 1])),
        ([0, 1], {True: [False, True]}),
        ([0, 1], lambda tip: np.array([tip, True])),
        ([True, False], [True, True]),
        (["go", "stay"], {True: {"go": False, "stay": True}}),
        (["go", "stay"], {True: pd.Series({"go": False, "stay": True})}),
    ],
)
def test_flags_are_not_taken_for_allowed_actions(actions, allowed):
    with pytest.raises(ModelError, match="actions or flags"):
        betting(actions).replace(Decision("Bet", actions, "Tip", allowed))


@pytest.mark.parametrize("allowed", [[0], np.array([True, False]), np.array([[True, False]] * 2)])
def test_the_advised_forms_of_allowed_work(allowed):
    net = betting([0, 1]).replace(Decision("Bet", [0, 1], "Tip", allowed))
    assert net.options("Bet").isna().tolist() == [False, True]


@pytest.mark.parametrize("allowed", [pd.Series([0, 1], [True, True]), {True: [0], "true": [1]}])
def test_an_observation_listed_twice_does_not_lose_an_action(allowed):
    with pytest.raises(ModelError, match="one observation twice"):
        betting([0, 1]).replace(Decision("Bet", [0, 1], "Tip", allowed))


def test_a_masked_or_complex_utility_is_refused():
    for table in (np.ma.masked_equal([10, 0], 0), np.array([10, 1j])):
        with pytest.raises(ModelError, match="Prize"):
            Utility("Prize", table, "Bet")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"go", "stay"}, "no action"),
        ({"ping": {"go", "stay"}, "blank": "go"}, "no action"),
        ("Go", "Did you mean 'go'"),
        (pd.Series(["go", "stay", "go"], ["ping", "ping", "blank"]), "'ping' twice"),
        (pd.DataFrame({"go": [1, 0], "sty": [0, 1]}, ["ping", "blank"]), "Did you mean 'stay'"),
        (pd.DataFrame({"go": [1, None], "stay": [0, 1]}, ["ping", "blank"]), "not a number"),
        ({"ping": [1.5, -0.5], "blank": "go"}, "negative"),
    ],
)
def test_a_rule_that_could_be_misread_is_refused(rule, message):
    with pytest.raises(ModelError, match=message):
        fishing("Sonar").expected_utility({"Sail": rule})


def test_a_misspelt_observation_is_refused_even_if_it_does_not_matter():
    with pytest.raises(EvidenceError, match="Did you mean 'seen'"):
        fishing("Gull").solve().action("Sail", {"Gull": "Seen"})


def test_options_have_no_value_if_another_decision_is_set_to_what_it_may_not_do():
    second = Decision("Again", [0, 1], "Bet", allowed={1: [0]})
    net = DecisionNetwork([*betting([0, 1]).nodes, second])
    assert net.options("Bet", {"Again": 1}).isna().tolist() == [False, True]
    assert net.options("Bet", {"Again": None}).tolist() == [10, 0]


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
@pytest.mark.parametrize("rarity", [1e-40, 1e-99, 1e-150, 1e-290])
def test_neither_units_nor_a_rare_observation_change_the_best_action(either_way, unit, rarity):
    alarm = CPT("Alarm", {True: 3 * rarity, False: rarity}, "Fault")
    worth = Utility("U", unit * np.array([[0, 1], [0, -2]]), ["Fault", "Act"])
    net = DecisionNetwork(
        [CPT("Fault", 0.5), alarm, Decision("Act", ["wait", "fix"], "Alarm"), worth]
    )
    assert net.solve().policy["Act"].tolist() == ["fix", "wait"]


def test_many_utilities_that_are_too_wide_together_are_taken_in_turn(limit_memory):
    coins = [CPT(f"C{at}", 0.5) for at in range(30)]
    pairs = combinations([coin.name for coin in coins], 2)
    matches = [Utility("".join(pair), np.eye(2), pair) for pair in pairs]
    limit_memory("50 MB")
    assert DecisionNetwork([*coins, *matches]).solve().expected_utility == near(435 / 2)


def test_a_utility_too_wide_to_average_is_refused_with_its_variables(limit_memory):
    coins = [CPT(f"C{at}", 0.5) for at in range(22)]
    pairs = list(combinations([coin.name for coin in coins], 2))
    nodes = [*coins, CPT("S0", 0.5)]
    for at, pair in enumerate(pairs):
        nodes.append(CPT(f"S{at + 1}", np.full((2, 2, 2, 2), 0.5), [f"S{at}", *pair]))
    limit_memory("20 MB")
    with pytest.raises(TooLargeError, match=r"joins .* variables: 'C"):
        DecisionNetwork([*nodes, Utility("U", [1, 0], f"S{len(pairs)}")]).solve()
