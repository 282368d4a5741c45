"""A variable's states, and the one matcher that turns labels into their positions."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Codes
from pgm.data.intervals import Intervals, as_number
from pgm.data.repeats import factorize_repeats
from pgm.errors import EvidenceError, ModelError, PGMError, listing, repair
from pgm.frozen import Frozen

_UNKNOWN = -2
_PLAIN = frozenset({str, int, bool})
_MAY_BE_NAN = (float, np.floating, np.datetime64, np.timedelta64)
_WHOLE_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,17})(\.0*)?")


def is_missing(label: object) -> bool:
    """Return whether `label` is None, NaN, masked, or one of pandas' own marks for a hole."""
    if isinstance(label, _MAY_BE_NAN):
        return bool(label != label)
    return label is None or label is pd.NA or label is pd.NaT or label is np.ma.masked


def unmasked(values: Any) -> Any:
    """Return a masked array, or a list that holds masked cells, with holes in their place."""
    if isinstance(values, list):
        has_mask = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values)))
        return list(map(unmasked, values)) if has_mask else values
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not values.ndim:
        return None if values.mask else values.item()
    if not values.mask.any():
        return values.data
    if values.dtype.kind == "f":
        return values.filled(np.nan)
    cells = values.data.astype(object)
    cells[values.mask] = None
    return cells


def plain(label: Any) -> Any:
    """Return a NumPy number, boolean or string as Python's own, and anything else unchanged."""
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def label_index(labels: Sequence[Hashable], name: Hashable = None) -> pd.Index:
    """Return a flat index that keeps the type of every label."""
    kinds = set(map(type, labels))
    uniform = len(kinds) == 1 and kinds <= {bool, int, float, str}
    return pd.Index(list(labels), dtype=None if uniform else object, name=name, tupleize_cols=False)


class States(Frozen):
    """The distinct states of the variable `name`, in declared order.

    >>> States("Gear", [2, 0, 1]).position("0")
    1
    """

    def __init__(self, name: Hashable, labels: Iterable[Hashable]) -> None:
        self.name = name
        self.labels: Sequence[Any] = labels if isinstance(labels, range) else self._check(labels)
        if not self.labels:
            raise ModelError(f"{name} has no states; a variable needs at least one.")

    def _check(self, labels: Iterable[Hashable]) -> tuple[Hashable, ...]:
        if type(labels) is not list:
            if isinstance(labels, str | set | frozenset) or not isinstance(labels, Iterable):
                raise ModelError(f"Give the states of {self.name} as a list, not {labels!r}.")
            labels = labels.tolist() if hasattr(labels, "tolist") else labels
        listed = tuple(labels)
        if not _PLAIN.issuperset(map(type, listed)):
            listed = tuple(map(plain, listed))
            if any(map(is_missing, listed)):
                raise ModelError(f"{self.name} has a state None or NaN, which means unobserved.")
        try:
            distinct = len(set(listed))
        except TypeError as error:
            raise ModelError(f"The states of {self.name} must be hashable: {error}.") from None
        if distinct < len(listed):
            [(repeated, _)] = Counter(listed).most_common(1)
            raise ModelError(f"{self.name} has the state {repeated!r} more than once.")
        return listed

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __getitem__(self, position: int) -> Any:
        return self.labels[position]

    def __repr__(self) -> str:
        return f"States({self.name!r}, {self.labels!r})"

    def __eq__(self, other: object) -> bool:
        """Return whether the labels, their order and their types are the same."""
        return isinstance(other, States) and (
            self.labels is other.labels
            or [(type(s), s) for s in self] == [(type(s), s) for s in other]
        )

    def __hash__(self) -> int:
        return hash(tuple(self.labels))

    def __reduce__(self) -> tuple[Any, ...]:
        return States, (self.name, self.labels)

    def renamed(self, name: Hashable) -> "States":
        """Return the same states for another variable."""
        return States.unchecked(name, self.labels)

    @classmethod
    def unchecked(cls, name: Hashable, labels: Sequence[Any]) -> "States":
        """Return the states with these `labels`, a tuple or range of plain, distinct ones."""
        states = object.__new__(cls)
        vars(states).update(name=name, labels=labels)
        return states

    @property
    def index(self) -> pd.Index:
        """The states as a pandas index, named for the variable, that the caller may keep."""
        return self._index.view()

    @cached_property
    def _index(self) -> pd.Index:
        if isinstance(self.labels, range):
            return pd.RangeIndex.from_range(self.labels, name=self.name)
        if len(self.labels) > 64 or not _PLAIN.issuperset(map(type, self.labels)):
            return label_index(self.labels, self.name)
        return _common_index(*self.labels).rename(self.name)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.labels, range(len(self)), strict=True))

    @cached_property
    def _spellings(self) -> dict[str, int | None]:
        """The position for each state's text, or None where two states share it."""
        found: dict[str, int | None] = {}
        for position, state in enumerate(self.labels):
            text = _spelling(state)
            found[text] = None if text in found else position
        return found

    @cached_property
    def _intervals(self) -> Intervals:
        return Intervals(self.name, self.labels)

    def find(self, label: object) -> int | None:
        """Return the position of the state that equals `label`, is spelt like it, or holds it."""
        try:
            position = self._positions.get(label)
        except TypeError:
            return None
        if position is None:
            position = self._spellings.get(str(label), self._spellings.get(_spelling(label)))
        if position is None and isinstance(label, str) and _WHOLE_NUMBER.fullmatch(label):
            position = self._positions.get(int(label.partition(".")[0]))
        if position is None and (number := as_number(label)) is not None and self._intervals:
            position = int(self._intervals.holding(np.array([number]))[0])
        return None if position == MISSING else position

    def _find_all(self, labels: list[Any]) -> list[int | None]:
        """Return `find` of each label. Measurements are too many to look up one by one."""
        are_numbers = {int, float}.issuperset(map(type, labels))
        if not (are_numbers and self._intervals and len(self._intervals) == len(self)):
            return list(map(self.find, labels))
        found = self._intervals.holding(np.array(labels, dtype=np.float64))
        return [None if at == MISSING else at for at in found.tolist()]

    def position(self, label: object, error: type[PGMError] = EvidenceError) -> int:
        """Return the position of `label`, or raise `error` with the nearest state."""
        position = self.find(label)
        if position is None:
            raise error(self.no_such(label))
        return position

    def no_such(self, label: object, where: str = "") -> str:
        """Return the message for a `label` that is not a state."""
        if as_number(label) is not None and self._intervals:
            return f"No state of {self.name} holds {label}{where}: they are {listing(self.labels)}."
        return f"{self.name} has no state {plain(label)!r}{where}. {repair(label, self.labels)}"

    def encode(self, column: Any, ignore_unknown: bool = False, out: Codes | None = None) -> Codes:
        """Return the position of each label in a Series, array or list; `MISSING` for a hole.

        Raises
        ------
        EvidenceError
            If a label is not a state, naming its row.
        """
        try:
            keys, distinct = factorize(column)
        except TypeError as error:
            raise EvidenceError(f"Each value of {self.name} must be one state: {error}.") from None
        # A set stands for several states, so it is never an unknown label to be ignored.
        can_ignore = ignore_unknown and frozenset not in map(type, distinct)
        unknown = MISSING if can_ignore else _UNKNOWN
        found = [unknown if at is None else at for at in self._find_all(distinct)]
        codes = np.empty(len(keys), np.int32) if out is None else out
        if found == list(range(len(found))):
            codes[:] = keys
            return codes
        # A hole's key is -1, which reads the last entry.
        np.array([*found, MISSING], dtype=np.int32).take(keys, out=codes, mode="wrap")
        if _UNKNOWN in found and codes.min(initial=0) == _UNKNOWN:
            row = int(np.argmax(codes == _UNKNOWN))
            label = plain(column.index[row]) if isinstance(column, pd.Series) else row
            raise EvidenceError(self.no_such(distinct[keys[row]], f" (row {label!r})"))
        return codes

    def decode(self, codes: Array) -> Any:
        """Return the column of states at `codes`: boolean if they are, otherwise categorical."""
        if self._index.dtype == bool and codes.min(initial=0) >= 0:
            return self._index.to_numpy().take(codes)
        return pd.Categorical.from_codes(codes, dtype=self._dtype, validate=False)

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self._index.rename(None))


@lru_cache(maxsize=256, typed=True)
def _common_index(*labels: Hashable) -> pd.Index:
    """Many variables have the same few states, and an index of text is slow to make."""
    return label_index(labels)


def _spelling(label: object) -> str:
    """Return the text of a label, undoing what holes and spreadsheets do to it."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    text = str(plain(label))
    return text.capitalize() if text.lower() in ("true", "false") else text


def factorize(column: Any) -> tuple[Array, list[Any]]:
    """Return `(keys, labels)` such that row i holds `labels[keys[i]]`, or a hole where -1.

    `labels` may include some that no row holds.
    """
    if isinstance(column, np.ma.MaskedArray):
        column = unmasked(column)
    if isinstance(column, pd.Series | pd.Index):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if isinstance(column, pd.Categorical):
        return column.codes, column.categories.tolist()
    if not hasattr(column, "dtype"):
        column = np.fromiter(column, dtype=object)
    elif isinstance(column, np.ndarray) and column.dtype.kind == "b":
        return column.view(np.int8), [False, True]
    elif isinstance(column, np.ndarray) and column.dtype.kind == "i" and len(column):
        # Small whole numbers are their own keys, which saves hashing them. Read without its sign,
        # a negative number is past the type's greatest, so one pass finds both ends.
        top = int(column.view(column.dtype.str.replace("i", "u")).max())
        if top < max(16, len(column) // 64) and top <= np.iinfo(column.dtype).max:
            return column, list(range(top + 1))
    return factorize_repeats(column)
