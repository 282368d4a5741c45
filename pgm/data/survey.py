"""A table read with no model to go by: its columns' kinds and states."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Codes
from pgm.data.columns import find_columns
from pgm.data.dates import is_date
from pgm.data.evidence import LONG_COLUMN
from pgm.data.frames import as_frame, is_partitioned, labels_of
from pgm.data.kinds import OneKind, doubt_about, has_fractions, read_states, typed, vector_width
from pgm.data.order import numbers_the_rows
from pgm.data.partitions import distinct_values, header
from pgm.data.states import States
from pgm.errors import EvidenceError, listing, nearest
from pgm.graph.variables import Name, Variables
from pgm.kernels.threads import spread


class Survey:
    """The `kinds` of the variables `names` in a table, and the `domains` of the categorical ones.

    Parameters
    ----------
    declared
        The kinds that the user gave, which decide.
    labels
        The variables that have states whatever they hold, such as a class.
    floats_are_gaussian
        Whether that holds even for floats that are all whole.
    hidden
        The numeric variables whose columns may be empty.
    absent
        What to advise for a variable that has no column. `{name}` stands for it.
    """

    def __init__(
        self,
        data: Any,
        names: Variables,
        declared: Mapping[Name, str],
        *,
        labels: Collection[Name] = (),
        floats_are_gaussian: bool = False,
        hidden: Collection[Name] = (),
        absent: str = "",
    ) -> None:
        self.data = data if is_partitioned(data) else as_frame(data)
        self._declared = declared
        self._labels = labels
        self._hidden = hidden
        self._floats_are_gaussian = floats_are_gaussian
        self.columns = _columns(header(self.data), names, absent)
        self._is_alone = len(names) - len(labels) == 1
        self._counts: dict[Name, int] = {}
        if is_partitioned(data):
            self._sum_up_partitions()
        rows = min(map(len, self.columns.values()), default=1)
        if not rows:
            raise EvidenceError("The data has no rows, so there is nothing to learn from.")
        self.domains: dict[Name, States] = {}
        self.codes: dict[Name, Codes] = {}
        self._doubts: dict[Name, str] = {}
        found = spread(self._read, names.names) if rows > LONG_COLUMN else map(self._read, names)
        self.kinds = dict(zip(names, found, strict=True))
        if doubtful := [name for name in names if name in self._doubts]:
            raise self._question(doubtful)

    def _sum_up_partitions(self) -> None:
        labels = {name: column.name for name, column in self.columns.items()}
        whole = [labels[name] for name in labels if self._declared.get(name) == "categorical"]
        found = distinct_values(self.data, list(labels.values()), whole)
        for name, (values, count) in zip(labels, found, strict=True):
            self.columns[name] = values
            self._counts[name] = count

    def _read(self, name: Name) -> str:
        """Return the kind of a variable. Note its states if it has any, and any doubt."""
        column = typed(self.columns[name])
        kind = self._declared.get(name) or self._kind_by_type(name, column)
        if (width := vector_width(column)) is not None:
            self._check_vectors(name, column, width, kind)
        is_meant = name in self._declared and not isinstance(self._declared, OneKind)
        if not (is_meant or name in self._labels or self._is_alone) and self._is_key(name, column):
            self._doubts[name] = "seems to date or number the rows"
        if kind != "categorical":
            is_empty = pd.isna(column.to_numpy()[:1]).all() and column.isna().all()
            if is_empty and name not in self._hidden:
                raise EvidenceError(f"The column {name!r} has no values to learn from. Drop it.")
            return kind
        self.domains[name], self.codes[name] = read_states(column, name)
        is_settled = name in self._declared or isinstance(column.dtype, pd.CategoricalDtype)
        if not (is_settled or name in self._labels):
            rows = self._counts.get(name) or np.count_nonzero(self.codes[name] >= 0)
            if doubt := doubt_about(self.domains[name].labels, int(rows), self._is_alone):
                self._doubts[name] = doubt
        return kind

    def _is_key(self, name: Name, column: "pd.Series[Any]") -> bool:
        if column.dtype.kind not in "biuf":
            return not isinstance(column.dtype, pd.CategoricalDtype) and is_date(column.iloc[0])
        return self._counts.get(name, 0) <= len(column) and numbers_the_rows(name, column)

    def _kind_by_type(self, name: Name, column: "pd.Series[Any]") -> str:
        is_measured = has_fractions(column)
        if name in self._labels:
            if is_measured:
                raise EvidenceError(
                    f"The column {name!r} holds measurements, and states are needed here. Cut it "
                    "into ranges with pd.qcut, or if each value is a state, use "
                    '.astype("category").'
                )
            return "categorical"
        if self._floats_are_gaussian and column.dtype.kind == "f":
            if not is_measured and column.hasnans:
                self._doubts[name] = "holds whole numbers and holes, which turn codes into floats"
            return "gaussian"
        return "gaussian" if is_measured or vector_width(column) is not None else "categorical"

    def _check_vectors(self, name: Name, column: "pd.Series[Any]", width: int, kind: str) -> None:
        """Refuse rows that are sequences or states, and so not vectors of measurements."""
        cells = [cell for cell in column if isinstance(cell, list | np.ndarray)]
        first = np.asarray(cells[0], dtype=object)
        if len(set(map(len, cells))) > 1 or any(isinstance(entry, str) for entry in first.flat):
            raise EvidenceError(
                f"The rows of {name} are not vectors of numbers, all of one length. If each is a "
                "sequence, give a list of them, as in data.tolist()."
            )
        if kind != "gaussian" or (name not in self._declared and _hold_codes(cells)):
            raise EvidenceError(
                f"{name} has {width} values in a row, and they are not measurements. If each row "
                "is a sequence, give a list of them. If each entry is a variable, give each its "
                f'own column. For vectors, pass kinds={{{name!r}: "gaussian"}}.'
            )

    def _question(self, doubtful: list[Name]) -> EvidenceError:
        name, *others = doubtful
        also = f" The kind of {listing(others)} is in doubt too." if others else ""
        return EvidenceError(
            f"The column {name!r} {self._doubts[name]}. Say what it is: "
            f'kinds={{{name!r}: "categorical"}} for states, "gaussian" for measurements or '
            f'"poisson" for counts. If it is no variable, drop it or make it the index.{also}'
        )


def _hold_codes(vectors: Sequence[Any]) -> bool:
    """Return whether the entries of `vectors`, taken as one column, would be states.

    Floats are measurements here even if they are whole, unless holes may have made them floats.
    """
    entries = typed(pd.Series(np.concatenate(vectors).ravel()))
    are_floats = entries.dtype.kind == "f" and (not entries.hasnans or has_fractions(entries))
    if are_floats or not entries.count():
        return False
    return doubt_about(read_states(entries, None)[0].labels, entries.count()) is None


def _columns(frame: pd.DataFrame, names: Variables, advice: str) -> dict[Name, "pd.Series[Any]"]:
    """Return the column of each variable, or raise `EvidenceError` for one that has none."""
    labels = labels_of(frame)
    if not labels:
        raise EvidenceError(
            "The data has no rows or no columns, so there is nothing to learn from."
        )
    found = find_columns(frame, names, besides=labels)
    for variable, name in enumerate(names):
        if variable not in found:
            spare = [label for label in labels if names.find(label) is None]
            guess = nearest(name, spare)
            hint = f"Its columns are {listing(labels)}."
            hint = hint if guess is None else f"Should {guess!r} be renamed?"
            raise EvidenceError(
                f"The data has no column for {name!r}. {hint}{advice.format(name=repr(name))}"
            )
    return {name: found[variable] for variable, name in enumerate(names)}
