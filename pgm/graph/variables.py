"""The names of a model's variables, and how an argument picks some of them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.checks import is_several
from pgm.errors import EvidenceError, ModelError, repair
from pgm.frozen import Frozen

Name: TypeAlias = str | int
Names: TypeAlias = Name | Iterable[Name]
"""One variable, or several."""


def is_name(value: object) -> bool:
    """Return whether `value` stands for one variable, where an iterable would mean several."""
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def as_name(value: object) -> Name:
    """Return `value` as a plain string or integer, or raise `ModelError`."""
    if type(value) is str and value:
        return value
    if not isinstance(value, str | Integral) or isinstance(value, bool) or value == "":
        raise ModelError(f"A variable's name is a non-empty string or an integer, not {value!r}.")
    return str(value) if isinstance(value, str) else int(value)


def listed(names: Names | None, role: str) -> Names:
    """Return the variables meant by the argument `role`, which may also be evidence."""
    if names is None:
        if role in ("x", "y", "treatment", "outcome"):
            raise EvidenceError(f"{role} is None. Give a variable, or several.")
        return ()
    if isinstance(names, pd.Series) and any(isinstance(label, str) for label in names.index):
        raise EvidenceError(
            f"{role} is a Series, whose variables could be its labels or its values. "
            "Give series.to_dict() or series.tolist()."
        )
    if not isinstance(names, Mapping):
        return names
    for name, value in names.items():
        if isinstance(value, Mapping | list | set | frozenset | pd.Series):
            raise EvidenceError(
                f"The evidence on {name} is uncertain, so it blocks no path. Leave it out, or "
                f"give {name} a child that stands for what was seen."
            )
    return [name for name, value in names.items() if value is not np.ma.masked and pd.notna(value)]


class Variables(Frozen):
    """Distinct names in declared order. Inside the library a variable is its position here.

    >>> Variables(["Rain", "Wet", 7]).select({"7", "Rain"})
    [0, 2]
    """

    def __init__(self, names: Iterable[Name]) -> None:
        self.names = tuple(names)
        self.positions: dict[Any, int] = {name: at for at, name in enumerate(self.names)}
        if len(self.positions) < len(self.names):
            twice = next(name for at, name in enumerate(self.names) if self.positions[name] != at)
            raise ModelError(f"The variable {twice!r} is defined more than once.")

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Name]:
        return iter(self.names)

    @cached_property
    def texts(self) -> dict[object, int]:
        """Positions by spelling. A name that is text wins over a number that is spelt the same."""
        spellings = {str(name): at for at, name in enumerate(self.names)}
        return {text: self.positions.get(text, at) for text, at in spellings.items()}

    def find(self, name: object) -> int | None:
        """Return the position of the variable that equals `name` or is spelt like it."""
        if not isinstance(name, str) and not is_name(name):
            return None
        position = self.positions.get(name)
        return self.texts.get(str(name)) if position is None else position

    def position(self, name: object) -> int:
        """Return the position of `name`, or raise `EvidenceError` with the nearest variable."""
        position = self.positions.get(name) if type(name) is str else None
        if position is None and (position := self.find(name)) is None:
            raise EvidenceError(f"There is no variable {name!r}. {repair(name, self.names)}")
        return position

    def select(self, names: object) -> list[int]:
        """Return the positions of one name or several. A set takes declared order."""
        if not is_several(names):
            return [self.position(names)]
        positions = list(map(self.position, names))
        return sorted(positions) if isinstance(names, set | frozenset) else positions

    def asked(self, names: object, evidence: str = "given=") -> list[int]:
        """Return what `select` does for the variables of a question, which takes `evidence`."""
        if isinstance(names, Mapping):
            raise EvidenceError(
                f"Name the variables to ask about, and pass {names!r} as {evidence}."
            )
        positions = self.select(names)
        if len(set(positions)) < len(positions):
            raise EvidenceError(f"A variable is named twice in {names!r}.")
        return positions
