"""A table of data as codes, and the counts that scores and tests need from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Floats
from pgm.errors import EvidenceError, listing, nearest
from pgm.graph.variables import Name, Variables, as_name
from pgm.learning.columns import read_column
from pgm.learning.counts import count

_FEW_CELLS = 4096


@dataclass(frozen=True)
class Sample:
    """Rows of discrete data. `codes` has shape (variables, rows), and `sizes` counts the states."""

    names: Variables
    codes: Codes
    sizes: list[int]

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.codes.shape[1])

    def table(self, *groups: Sequence[int]) -> Floats:
        """Return counts with one axis for the joint states of each group of variables.

        Where those are many, the ones that no row holds are left out.
        """
        shape = [prod([self.sizes[variable] for variable in group]) for group in groups]
        if prod(shape) <= max(_FEW_CELLS, self.rows):
            return count(self.codes, list(chain(*groups)), self.sizes).reshape(shape)
        merged = np.array([self._merged(group) for group in groups])
        return count(merged, range(len(groups)), (merged.max(axis=1, initial=0) + 1).tolist())

    def _merged(self, group: Sequence[int]) -> Codes:
        """Return one column that numbers the joint states of `group` as they occur."""
        joint = np.zeros(self.rows, dtype=np.int64)
        for variable in group:
            joint = pd.factorize(joint * self.sizes[variable] + self.codes[variable].clip(0))[0]
        whole = (self.codes[list(group)] != MISSING).all(axis=0)
        return np.where(whole, joint, MISSING).astype(np.int32)

    def refuse_holes(self, advice: str = "") -> None:
        """Raise if a cell is empty, as leaving out its row could bias the answer unnoticed."""
        holed = [self.names.names[at] for at in np.flatnonzero(self.codes.min(axis=1) == MISSING)]
        if holed:
            rows = int((self.codes == MISSING).any(axis=0).sum())
            raise EvidenceError(
                f"Values are missing in {listing(holed)} ({rows:,} of {self.rows:,} rows), "
                "and leaving those rows out can invent a dependence or hide one. If the holes have "
                f"nothing to do with the values, pass data.dropna(){advice}. If a hole means "
                'something, make it a state, as in data.astype(object).fillna("missing").'
            )


def read_sample(data: Any, variables: Sequence[Name] | None = None, advice: str = "") -> Sample:
    """Return the columns of `data` for `variables`, by default all. `advice` is for one absent."""
    if not isinstance(data, pd.DataFrame):
        raise EvidenceError(
            f"The data must be a pandas DataFrame with a column for each variable, "
            f"not a {type(data).__name__}."
        )
    if data.empty:
        raise EvidenceError(f"The data has no {'columns' if len(data) else 'rows'}.")
    wanted = [as_name(label) for label in data.columns] if variables is None else variables
    labels = _labels(data, wanted, advice)
    codes = np.empty((len(labels), len(data)), dtype=np.int32)
    sizes = []
    for at, (name, label) in enumerate(zip(wanted, labels, strict=True)):
        states, codes[at] = read_column(data[label], name)
        sizes.append(len(states))
    return Sample(Variables(wanted), codes, sizes)


def _labels(data: pd.DataFrame, variables: Sequence[Name], advice: str) -> list[Any]:
    """Return the label of the one column that equals each variable or is spelt like it."""
    columns = Variables(dict.fromkeys(data.columns))
    repeated = set(data.columns[data.columns.duplicated()])
    labels = []
    for name in variables:
        if (at := columns.find(name)) is None:
            guess = nearest(name, (label for label in columns if label not in variables))
            hint = f"Its columns are {listing(columns.names)}.{advice}"
            hint = hint if guess is None else f"Should {guess!r} be renamed?{advice}"
            raise EvidenceError(f"The data has no column for {name!r}. {hint}")
        if columns.names[at] in repeated:
            raise EvidenceError(f"The data has more than one column {name!r}. Rename or drop one.")
        labels.append(columns.names[at])
    return labels
