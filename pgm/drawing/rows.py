"""Rows and columns for a picture of time: a row for each variable, and a column for each step."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, Self

from pgm.drawing.scene import Scene

_MOST_ROWS_SEARCHED = 24
_STEPPED = re.compile(r"(.+)\[(0|[1-9][0-9]{0,17})\]", re.DOTALL)
_LETTERED = re.compile(
    r"(?P<variable>.+)\[(?P<step>(?P<letter>[A-Za-z])(?P<offset>[-+][1-9]\d{0,5})?)\]", re.DOTALL
)
_MUCH_LATER = 10**19


class Moment(NamedTuple):
    """A variable at a step, and the subscript that shows the step."""

    variable: str
    step: int
    subscript: str

    @classmethod
    def of(cls, name: object) -> Self | None:
        """Return the moment that a name such as `Rain[3]` stands for, or None for any other."""
        parts = _STEPPED.fullmatch(name) if isinstance(name, str) else None
        return cls(parts[1], int(parts[2]), parts[2]) if parts else None


def arrange_steps(scene: Scene) -> None:
    """If the keys are names such as `Rain[0]` or `Rain[N]`, set their steps as subscripts.

    Each step gets a column, unless some arc would then run against time.
    """
    moments = {key: moment for key in scene.nodes if (moment := Moment.of(key))}
    lettered = {key: parts for key in scene.nodes if (parts := _LETTERED.fullmatch(str(key)))}
    for key, parts in lettered.items():
        step = _MUCH_LATER + int(parts["offset"] or 0)
        moments[key] = Moment(parts["variable"], step, parts["step"].replace("-", "−"))
    repeats = len({moment.variable for moment in moments.values()}) < len(moments)
    all_numbered = bool(moments) and not lettered and len(moments) == len(scene.nodes)
    if not (all_numbered or (repeats and len(moments) >= len(scene.nodes) / 3)):
        return
    # What is outside time comes before it.
    steps = {key: moments[key].step if key in moments else -1 for key in scene.nodes}
    onward = all(steps[arc.tail] <= steps[arc.head] or arc.bidirected for arc in scene.arcs)
    if onward and len({parts["letter"] for parts in lettered.values()}) < 2:
        arrange_in_time(scene, moments)
    else:
        _name_steps(scene, moments)
        scene.direction = "LR"


def _name_steps(scene: Scene, moments: Mapping[Any, Moment]) -> None:
    """Set steps as subscripts, and let a variable's name without a step stand for all of them."""
    rows: dict[str, list[Hashable]] = {}
    for key, (variable, _, subscript) in moments.items():
        scene.change(key, name=variable, subscript=subscript)
        if variable not in scene.nodes or variable in moments:
            rows.setdefault(variable, []).append(key)
        if subscript == "t":
            rows[f"{variable}[t]"] = [key]
    find = scene.find
    scene.find = lambda name: rows.get(str(name)) or find(name)


def arrange_in_time(scene: Scene, moments: Mapping[Any, Moment]) -> None:
    """Give every node its place. Nodes without a moment are centred above or below the rest."""
    _name_steps(scene, moments)
    moments = {key: moment for key, moment in moments.items() if key in scene.nodes}
    columns = {step: at for at, step in enumerate(sorted({m.step for m in moments.values()}))}
    links = Counter(
        (tail.variable, head.variable, tail.step == head.step)
        for arc in scene.arcs
        if (tail := moments.get(arc.tail)) and (head := moments.get(arc.head))
    )
    order = _row_order(list(dict.fromkeys(m.variable for m in moments.values())), links)
    rows = {variable: at for at, variable in enumerate(order)}
    for key, (variable, step, _) in moments.items():
        scene.places[key] = rows[variable], columns[step]

    tiers: dict[int, list[Hashable]] = {}
    for key, row in _timeless_rows(scene, moments, rows).items():
        tiers.setdefault(row, []).append(key)
    for row, keys in tiers.items():
        spacing = max(1, len(columns) / len(keys))
        for at, key in enumerate(keys):
            column = (len(columns) - 1) / 2 + (at - (len(keys) - 1) / 2) * spacing
            scene.places[key] = row, column


def _row_order(order: list[str], links: Counter[tuple[str, str, bool]]) -> list[str]:
    """Move one row at a time while that leaves fewer arcs passing rows or pointing upward."""

    def cost(candidate: list[str]) -> int:
        row = {variable: at for at, variable in enumerate(candidate)}
        total = 0
        for (tail, head, same_step), arcs in links.items():
            drop = row[head] - row[tail]
            total += arcs * ((6 if same_step else 2) * max(abs(drop) - 1, 0))
            total += arcs * (2 if same_step else 1) * (drop < 0)
        return total

    before = None
    while len(order) <= _MOST_ROWS_SEARCHED and order != before:
        before = order
        for variable in before:
            rest = [other for other in order if other != variable]
            moves = ([*rest[:at], variable, *rest[at:]] for at in range(len(order)))
            order = min([order, *moves], key=cost)
    return order


def _timeless_rows(
    scene: Scene, moments: Mapping[Hashable, Moment], rows: Mapping[str, int]
) -> dict[Hashable, int]:
    """Put each node outside time on the side nearer to its neighbours, its parents beyond it."""
    neighbours: dict[Hashable, list[int]] = {key: [] for key in scene.nodes if key not in moments}
    for arc in scene.arcs:
        for one, other in ((arc.tail, arc.head), (arc.head, arc.tail)):
            if one in neighbours and other in moments:
                neighbours[one].append(rows[moments[other].variable])
    placed = {
        key: len(rows) if 2 * sum(near) > len(near) * (len(rows) - 1) else -1
        for key, near in neighbours.items()
        if near
    }
    among = [(a.tail, a.head) for a in scene.arcs if {a.tail, a.head} <= neighbours.keys()]
    queue = list(placed)
    for key in queue:
        for other in (tail if head == key else head for tail, head in among if key in (tail, head)):
            if other not in placed:
                placed[other] = placed[key] + (1 if placed[key] > 0 else -1)
                queue.append(other)
    return {key: placed.get(key, -1) for key in neighbours}
