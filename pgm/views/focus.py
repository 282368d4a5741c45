"""The variables that an argument names, and the part of a large model that a picture shows."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import pandas as pd

from pgm.checks import as_list
from pgm.drawing.options import Options
from pgm.drawing.text import count, joined
from pgm.errors import EvidenceError, ModelError, repair

Key = TypeVar("Key", bound=Hashable)


def listed(asked: Any) -> list[Any]:
    """Return None, one name or several as a list. Of evidence, these are the observed names."""
    if asked is None:
        return []
    # A Series with numbered rows is a column of names, and any other is one case.
    is_case = isinstance(asked, pd.Series) and asked.index.dtype.kind != "i"
    if is_case or isinstance(asked, Mapping):
        return [name for name, value in asked.items() if pd.isna(value) is not True]
    return sorted(asked, key=str) if isinstance(asked, set | frozenset) else as_list(asked)


def pick(variables: Collection[Key], asked: Any) -> list[Key]:
    """Return those of `variables` that `asked` names, as they are declared.

    >>> pick(["Rain", 7], ["7", "Rain"])
    [7, 'Rain']
    """
    names = listed(asked)
    if all(type(name) is str and name in variables for name in names):
        return names
    spelt = {str(variable): variable for variable in variables}
    picked = []
    for name in names:
        if str(name) not in spelt:
            raise EvidenceError(f"There is no variable {name!r}. {repair(name, variables)}")
        picked.append(name if type(name) in (str, int) and name in variables else spelt[str(name)])
    return picked


def neighbourhood(
    centres: Collection[Key], neighbours: Callable[[Key], Iterable[Key]], options: Options
) -> set[Key]:
    """Return the nodes that are at most `options.radius` arcs from `centres`."""
    if not centres:
        raise ModelError("around= needs at least one variable or state.")
    reached = set(centres)
    frontier = set(centres)
    for _ in range(1 if options.radius is None else options.radius):
        frontier = {other for node in frontier for other in neighbours(node)} - reached
        if not frontier:
            break
        reached |= frontier
    return reached


def part_caption(shown: int, total: int, noun: str, centres: Iterable[object]) -> list[str]:
    """Return the line that says a picture is of a part, or no line if it is of the whole."""
    return [f"{shown:,} of {count(total, noun)}, around {joined(centres)}"] if shown < total else []
