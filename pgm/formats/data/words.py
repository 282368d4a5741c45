"""A column as the words that were typed: which are holes, and whether the rest are numbers."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd

from pgm.arrays import Array, Flags
from pgm.data.evidence import LONG_COLUMN
from pgm.errors import FormatError
from pgm.formats.data.layout import TITLE, Layout
from pgm.formats.source import at_line
from pgm.kernels.threads import spread

Column: TypeAlias = "pd.Series[Any]"
T = TypeVar("T")

_NOT_A_NUMBER = {"NA", "NaN", "nan", "NAN", "na", "n/a", "N/A", "#N/A", "<NA>"}
_MAYBE_MISSING = re.compile(r"na|n/a|nan|-?inf|null|[?.-]|<na>|#[a-z/0]+[!?]?", re.IGNORECASE)
_VAGUE = re.compile(rf"{_MAYBE_MISSING.pattern}|true|false|[-+]?[0-9]+", re.IGNORECASE)
"""Words that do not show that their column is labels, or that pandas would not keep as text."""
_WHOLE = re.compile(r"(?:[-−]0*)?(?:0|[1-9][0-9]{0,17})")
_CODE = re.compile(r"0[0-9]++|\+[0-9]++|-?[0-9]{19,}+")
"""Digits that would not come back as typed."""
_SPACES = " \u00a0\u202f'"
_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"(?:[-−]0*|\+)?(?:(?:0|[1-9][0-9]*+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})++)"
        rf"(?:[{mark}][0-9]*+)?|[{mark}][0-9]++)(?:[eE][-+]?[0-9]++)?"
    )
    for mark, other in _OTHER.items()
}
_MANY = 20
"""Whole numbers are taken for measurements, and not for labels, if more than this many differ."""


def _are_whole(words: Collection[str]) -> bool:
    """Return whether all the `words` are plain whole numbers."""
    return all(map(_WHOLE.fullmatch, words))


def is_label(word: str) -> bool:
    """Return whether `word` is no number."""
    return not any(pattern.fullmatch(word) for pattern in _NUMBER.values())


def _are_labels(words: Collection[str]) -> bool:
    return all(map(is_label, words)) and not all(map(_VAGUE.fullmatch, words))


def by_column(job: Callable[[int], T], cells: pd.DataFrame) -> list[T]:
    """Return `job` of each column's position."""
    places = range(cells.shape[1])
    return spread(job, places, brief=True) if len(cells) > LONG_COLUMN else list(map(job, places))


@dataclass(frozen=True)
class Reading:
    """A table, and what the caller of `read_data` has said about its cells."""

    layout: Layout
    missing: set[str]
    labels: Collection[str]
    """The columns to keep as text."""
    decimal: str | None

    def decimal_marks(self, words: Collection[str]) -> list[str]:
        """Return the decimal marks with which all the `words` are numbers."""
        marks = [m for m in self.decimal or _OTHER if all(map(_NUMBER[m].fullmatch, words))]
        joined = "".join(words) if marks else ""
        if marks and "." not in joined and "," not in joined:
            return [] if any(map(_CODE.fullmatch, words)) else list(_OTHER)
        return (
            ["."] if self.layout.separator == "," and "." in joined and "," not in joined else marks
        )

    def holes(self, kind: str) -> set[str]:
        """Return the holes among integers ("i"), floats ("f") or labels ("O")."""
        by_r = {"NA"} if self.layout.header.startswith('"') else set()
        return self.missing | {"i": {"NaN", "nan", *by_r}, "f": _NOT_A_NUMBER, "O": set()}[kind]

    def expected(self, first: list[set[str]]) -> tuple[dict[int, str], str]:
        """Return the kinds of the columns whose `first` words are plain, and a decimal mark."""
        columns = [words - _NOT_A_NUMBER for words in first]
        marks = list(map(self.decimal_marks, columns))
        mark = "," if [","] in marks and self.layout.separator != "," else "."
        kinds = {}
        for at, words in enumerate(columns):
            if not words or self.layout.names[at] in self.labels:
                continue
            if _are_whole(words) or marks[at] == [mark]:
                kinds[at] = "i" if _are_whole(words) else "f"
            elif "NA" not in first[at] and _are_labels(words):
                kinds[at] = "O"
        return kinds, mark

    def values(self, cells: pd.DataFrame, kinds: dict[int, str], mark: str) -> list[Column]:
        """Return the columns as integers, floats or text. Some have their `kinds` already."""
        texts = {at: Words(self, at, cells[at]) for at in range(cells.shape[1]) if at not in kinds}
        shown = {words.marks[0] for words in texts.values() if len(words.marks) == 1}
        if "f" in kinds.values():
            shown.add(mark)

        def column(at: int) -> Column:
            return texts[at].values(shown) if at in texts else self.finished(cells[at], kinds[at])

        return by_column(column, cells)

    def finished(self, column: Column, kind: str) -> Column:
        """Return a column in the plainest type that holds its holes. -9 marks -9.0 as well."""
        if kind == "O":
            return column
        for marker in filter(_NUMBER["."].fullmatch, self.missing):
            column = column.astype("Int64") if kind == "i" else column
            column = column.mask(column == pd.to_numeric(marker, errors="coerce"))
        return column.astype("float64" if kind == "f" else "Int64" if column.hasnans else "int64")


class Words:
    """The column at the position `at`, as its distinct words and a key to one for each row."""

    def __init__(self, reading: Reading, at: int, cells: Column) -> None:
        self._reading = reading
        self._name = reading.layout.names[at]
        self._keys, typed = _factorized(cells)
        words = _unified(list(map(str.strip, typed)))
        skipped = reading.missing | _NOT_A_NUMBER
        rest = [word for word in words if word not in skipped]
        as_text = self._name in reading.labels
        marks = reading.decimal_marks(rest) if rest and not as_text else []
        holes = reading.holes("O" if not marks else "i" if _are_whole(rest) else "f")
        bare = "NA" if "NA" in typed and self._are_quoted(rest) else None
        self._words = [
            None if word in holes or cell == bare else word
            for word, cell in zip(words, typed, strict=True)
        ]
        self.marks = marks if _NOT_A_NUMBER.isdisjoint(self._words) else []
        """The decimal marks with which the column is numbers; none for labels."""
        if not (as_text or self.marks):
            self._check_labels(list(dict.fromkeys(filter(None, self._words))))

    def _are_quoted(self, words: list[str]) -> bool:
        """Return whether labels are quoted even where they need not be, so a bare NA is none."""
        layout = self._reading.layout
        by_r = layout.header.startswith('"')
        labels = [w for w in words if w[0].isalpha() and w not in ("TRUE", "FALSE")]
        if not labels or not (by_r or any(map(str.isalnum, labels))):
            return by_r
        # R quotes every label, so a few are enough to search for.
        quoted = ['"' + label.replace('"', '""') + '"' for label in labels[:20]]
        return all(layout.text.holds(label.encode()) for label in quoted)

    def _check_labels(self, words: list[str]) -> None:
        """Refuse measurements with a few other cells, which would turn them all into labels."""
        likely = [word for word in words if not word[0].isalpha()]
        numbers = max((set(filter(_NUMBER[mark].fullmatch, likely)) for mark in _OTHER), key=len)
        if not numbers or (
            any(map(_CODE.fullmatch, likely)) and not set(".,") & set("".join(likely))
        ):
            return
        others = [word for word in words if word not in numbers]
        if not others:
            decimal = self._reading.decimal
            other = next(word for word in words if not _NUMBER[decimal or "."].fullmatch(word))
            raise self._fault(other, f", which is not a number with decimal={decimal!r}.")
        measured = len(numbers) > _MANY or not _are_whole(numbers)
        few = len(others) < len(numbers) and len(others) <= max(3, len(numbers) // 20)
        on_top = others == words[: len(others)] and len(numbers) > max(2, len(others))
        titles = on_top and self._holding(others[-1]).sum() == 1
        if (measured and few) or titles or all(map(_MAYBE_MISSING.fullmatch, others)):
            cause = f" among numbers. Correct it, or pass missing={others[0]!r} if it marks a hole."
            raise self._fault(others[0], f"{cause} {TITLE}" if others[0] == words[0] else cause)

    def values(self, shown: set[str]) -> Column:
        """Return text or numbers, given the decimal marks that the file's columns have `shown`."""
        if not self.marks:
            return pd.Series(pd.Series(self._words).array.take(self._keys), copy=False)
        mark = self._mark(shown)
        plain = str.maketrans({"−": "-", mark: "."} | dict.fromkeys(_OTHER[mark] + _SPACES))
        words = [word and word.translate(plain) for word in self._words]
        if _are_whole(list(filter(None, words))):
            whole = pd.array([int(word) if word else None for word in words], "Int64")
            return self._reading.finished(pd.Series(whole[self._keys]), "i")
        floats = np.array([float(word or "nan") for word in words])
        return self._reading.finished(pd.Series(floats[self._keys]), "f")

    def _mark(self, shown: set[str]) -> str:
        marked = next((word for word in self._words if word and ("." in word or "," in word)), None)
        if self._reading.decimal or marked is None:
            return self.marks[0]
        layout = self._reading.layout
        marks = set(self.marks) if len(self.marks) == 1 else shown
        # A single column is given the separator ";", but has none to suggest a decimal comma.
        continental = layout.separator == ";" and len(layout.names) > 1
        if not marks and "." in marked and not continental:
            return "."
        if len(marks) == 1 and layout.separator not in marks:
            return min(marks)
        raise self._fault(
            marked, ', which can be read in two ways. Say which mark is decimal="." or decimal=",".'
        )

    def _holding(self, word: str) -> Flags:
        return np.array([each == word for each in self._words])[self._keys]

    def _fault(self, word: str, cause: str) -> FormatError:
        line = self._reading.layout.line_of(int(np.argmax(self._holding(word))))
        advice = f"To keep labels, pass text={self._name!r}."
        return at_line(line, f"The column {self._name!r} has {word!r}{cause} {advice}")


def _factorized(cells: Column) -> tuple[Array, list[str]]:
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        keys, distinct = pd.factorize(cells)
        return keys, distinct.tolist()
    codes = cells.cat.codes.to_numpy()
    # A category that no row holds must not count as a word of the column.
    some = cells.iloc[0]
    return codes, [word if at in codes else some for at, word in enumerate(cells.cat.categories)]


def _unified(words: list[str]) -> list[str]:
    """Give words that no reader could tell apart, such as the two forms of é, one spelling."""
    if all(map(str.isascii, words)):
        return words
    first: dict[str, str] = {}
    return [first.setdefault(normalize("NFC", w).replace("\u00a0", " "), w) for w in words]
