"""The names of a model's variables, and how an argument picks some of them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

from pgm.errors import EvidenceError, ModelError, repair

Name: TypeAlias = str | int
Names: TypeAlias = Name | Iterable[Name]
"""One variable, or several."""


def is_name(value: object) -> bool:
    """Return whether `value` stands for one variable, where an iterable would mean several."""
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def as_name(value: Any) -> Name:
    """Return `value` as a plain string or integer, or raise `ModelError`."""
    if type(value) is str and value:
        return value
    if not is_name(value) or value == "":
        raise ModelError(f"A variable's name is a non-empty string or an integer, not {value!r}.")
    return str(value) if isinstance(value, str) else int(value)


class Variables:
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
    def _spellings(self) -> dict[str, int]:
        return {str(name): at for at, name in enumerate(self.names)}

    def find(self, name: object) -> int | None:
        """Return the position of the variable that equals `name` or is spelt like it."""
        if not isinstance(name, str) and not is_name(name):
            return None
        position = self.positions.get(name)
        return self._spellings.get(str(name)) if position is None else position

    def position(self, name: object) -> int:
        """Return the position of `name`, or raise `EvidenceError` with the nearest variable."""
        position = self.positions.get(name) if type(name) is str else None
        if position is None and (position := self.find(name)) is None:
            raise EvidenceError(f"There is no variable {name!r}. {repair(name, self.names)}")
        return position

    def select(self, names: Any) -> list[int]:
        """Return the positions of one name or several. A set takes declared order."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            return [self.position(names)]
        positions = [self.position(name) for name in names]
        return sorted(positions) if isinstance(names, set | frozenset) else positions
