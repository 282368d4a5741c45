"""Textbook decision networks and MDPs."""

from collections.abc import Sequence

import pandas as pd

from pgm.errors import ModelError, count_of
from pgm.networks.decision_network import DecisionNetwork
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.node import Node
from pgm.templates.mdp import MDP

_MOVES = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}


def umbrella_decision() -> DecisionNetwork:
    """Return Poole and Mackworth's choice of taking an umbrella, knowing only the forecast."""
    forecasts = {"no rain": [0.7, 0.2, 0.1], "rain": [0.15, 0.25, 0.6]}
    comfort = {"no rain": {"take": 20, "leave": 100}, "rain": {"take": 70, "leave": 0}}
    return DecisionNetwork(
        [
            CPT("Weather", {"no rain": 0.7, "rain": 0.3}),
            CPT("Forecast", forecasts, "Weather", states=["sunny", "cloudy", "rainy"]),
            Decision("Umbrella", ["take", "leave"], observes="Forecast"),
            Utility("Comfort", comfort, ["Weather", "Umbrella"]),
        ]
    )


def delivery_robot() -> DecisionNetwork:
    """Return Poole and Mackworth's robot, which picks pads and a way with nothing observed."""
    outcome = {
        True: {"short": {True: 35, False: 95}, "long": {True: 30, False: 75}},
        False: {"short": {True: 3, False: 100}, "long": {True: 0, False: 80}},
    }
    return DecisionNetwork(
        [
            Decision("WearPads", [True, False]),
            Decision("WhichWay", ["short", "long"]),
            CPT("Accident", {"short": 0.2, "long": 0.01}, "WhichWay"),
            Utility("Outcome", outcome, ["WearPads", "WhichWay", "Accident"]),
        ]
    )


def fire_alarm_decision() -> DecisionNetwork:
    """Return Poole and Mackworth's choice of checking for smoke, and then of calling for help."""
    alarm = {(True, True): 0.5, (True, False): 0.99, (False, True): 0.85, (False, False): 0.0001}
    damage = {(True, True): 0, (True, False): -5000, (False, True): 0, (False, False): 0}
    return DecisionNetwork(
        [
            CPT("Tampering", 0.02),
            CPT("Fire", 0.01),
            CPT("Alarm", alarm, ["Fire", "Tampering"]),
            CPT("Smoke", {True: 0.9, False: 0.01}, "Fire"),
            CPT("Leaving", {True: 0.88, False: 0.001}, "Alarm"),
            CPT("Report", {True: 0.75, False: 0.01}, "Leaving"),
            Decision("CheckSmoke", [True, False], observes="Report"),
            CPT.deterministic("SeeSmoke", lambda a, b: a and b, ["CheckSmoke", "Smoke"]),
            Decision("Call", [True, False], observes=["Report", "CheckSmoke", "SeeSmoke"]),
            Utility("Checking", {True: -20, False: 0}, "CheckSmoke"),
            Utility("Calling", {True: -200, False: 0}, "Call"),
            Utility("Damage", damage, ["Fire", "Call"]),
        ]
    )


def oil_wildcatter() -> DecisionNetwork:
    """Return Raiffa's wildcatter, who may pay for a seismic test before deciding to drill."""
    tested = {"dry": [0.1, 0.3, 0.6], "wet": [0.3, 0.4, 0.3], "soaking": [0.5, 0.4, 0.1]}
    results = {(True, oil): row for oil, row in tested.items()}
    results |= {(False, oil): [1 / 3] * 3 for oil in tested}
    payoff = {True: {"dry": -70, "wet": 50, "soaking": 200}, False: dict.fromkeys(tested, 0)}
    return DecisionNetwork(
        [
            CPT("Oil", {"dry": 0.5, "wet": 0.3, "soaking": 0.2}),
            Decision("Test", [True, False]),
            CPT("Result", results, ["Test", "Oil"], states=["closed", "open", "diffuse"]),
            Decision("Drill", [True, False], observes=["Test", "Result"]),
            Utility("Cost", {True: -10, False: 0}, "Test"),
            Utility("Payoff", payoff, ["Drill", "Oil"]),
        ]
    )


def pig_breeding(months: int = 4, memory: bool = False) -> DecisionNetwork:
    """Return Lauritzen and Nilsson's pig, which is tested and may be treated until it is sold.

    In month i, `Hi` is its health, `Ti` the test, `Di` the decision and `Ci` its cost.
    """
    health = ["ill", "healthy"]
    ill = {"ill": {"treat": 0.5, "pass": 0.9}, "healthy": {"treat": 0.1, "pass": 0.2}}
    course = {(now, action): p for now, row in ill.items() for action, p in row.items()}
    nodes: list[Node] = [CPT("H1", 0.1, states=health)]
    for i in range(1, count_of("months", months, least=1)):
        nodes += [
            CPT(f"T{i}", {"ill": 0.8, "healthy": 0.1}, f"H{i}", states=["positive", "negative"]),
            Decision(f"D{i}", ["treat", "pass"], observes=f"T{i}"),
            Utility(f"C{i}", {"treat": -100, "pass": 0}, f"D{i}"),
            CPT(f"H{i + 1}", course, [f"H{i}", f"D{i}"], states=health),
        ]
    nodes.append(Utility("Price", {"ill": 300, "healthy": 1000}, f"H{months}"))
    return DecisionNetwork(nodes, memory=memory)


def grid_world(
    layout: Sequence[str] = ("...+", ".#.-", "...."),
    step_reward: float = -0.04,
    discount: float = 1.0,
    slip: float = 0.1,
    edition: int = 4,
) -> MDP:
    """Return Russell and Norvig's 4 by 3 world, or another like it.

    A state is a square (column, row), from (1, 1) at the bottom left. A move goes to each side
    with chance `slip`, and one into a wall or off the edge stays put.

    Parameters
    ----------
    layout
        The rows from the top: `.` is free, `#` a wall, and `+` and `-` are exits worth 1 and -1.
    edition
        In the 4th, a reward is for the square arrived in, so an exit has no value left. In the
        3rd it is for the square left, and an exit has the one action "exit".
    """
    worth = {".": step_reward, "+": 1.0, "-": -1.0}
    if isinstance(layout, str):
        layout = layout.split()
    if edition not in (3, 4) or not set("".join(layout)) <= {*worth, "#"}:
        raise ModelError("A grid world takes edition 3 or 4, and a layout drawn with . # + and -.")
    squares = {
        (column, row): mark
        for row, line in enumerate(reversed(layout), start=1)
        for column, mark in enumerate(line, start=1)
        if mark != "#"
    }
    rows = []
    for (x, y), mark in squares.items():
        for action, (dx, dy) in _MOVES.items() if mark == "." else ():
            for i, j, chance in ((dx, dy, 1 - 2 * slip), (dy, dx, slip), (-dy, -dx, slip)):
                to = (x + i, y + j) if (x + i, y + j) in squares else (x, y)
                reward = worth[squares[to] if edition == 4 else mark]
                rows.append(((x, y), action, to, chance, reward, False))
    if edition == 3:
        rows += [(at, "exit", at, 1.0, worth[m], True) for at, m in squares.items() if m != "."]
    columns = ["state", "action", "next_state", "probability", "reward", "terminated"]
    return MDP(pd.DataFrame(rows, columns=columns), discount, states=list(squares))
