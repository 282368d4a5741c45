"""A table of data as codes, and the counts that scores and tests need from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Floats
from pgm.data.frames import as_frame, column_names, is_partitioned, labels_of
from pgm.data.kinds import read_kinds
from pgm.data.survey import Survey
from pgm.errors import EvidenceError, listing
from pgm.graph.variables import Name, Variables
from pgm.kernels.counting import count
from pgm.learning.weights import Weights, refuse_frequencies, split_weights, weighed_rows

_FEW_CELLS = 4096


@dataclass(frozen=True)
class Sample:
    """Rows of discrete data. `codes` has shape (variables, rows), and `sizes` counts the states."""

    names: Variables
    codes: Codes
    sizes: list[int]
    weights: Floats | None = None

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.codes.shape[1])

    @cached_property
    def cases(self) -> float:
        """The number of cases that the rows stand for."""
        return float(self.rows if self.weights is None else self.weights.sum())

    def table(self, *groups: Sequence[int]) -> Floats:
        """Return counts with one axis for the joint states of each group of variables.

        Where those are many, the ones that no row holds are left out.
        """
        shape = [prod([self.sizes[variable] for variable in group]) for group in groups]
        variables = list(chain(*groups))
        if not variables:
            return np.full(shape, self.cases)
        if prod(shape) <= max(_FEW_CELLS, self.rows):
            sizes = [self.sizes[variable] for variable in variables]
            return count([self.codes[each] for each in variables], sizes, self.weights).reshape(
                shape
            )
        merged = [self._merged(group) for group in groups]
        return count(merged, [int(codes.max(initial=0)) + 1 for codes in merged], self.weights)

    def _merged(self, group: Sequence[int]) -> Codes:
        """Return one column that numbers the joint states of `group` as they occur."""
        joint = np.zeros(self.rows, dtype=np.int64)
        for variable in group:
            joint = pd.factorize(joint * self.sizes[variable] + self.codes[variable].clip(0))[0]
        whole = (self.codes[list(group)] != MISSING).all(axis=0)
        return np.where(whole, joint, MISSING).astype(np.int32)

    def require_counts(self) -> None:
        """Raise unless the weights are numbers of cases, on which the level of a test rests."""
        if self.weights is not None and (self.weights % 1).any():
            raise EvidenceError(
                "A test of independence needs weights that count cases, which are whole numbers. "
                "With other weights, compare graphs by their score."
            )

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


def read_sample(
    data: Any,
    variables: Sequence[Name] | None = None,
    kinds: Any = None,
    weights: Weights | None = None,
    advice: str = "",
) -> Sample:
    """Return the columns of `data` for `variables`, by default all. `advice` is for one absent."""
    rows = weighed_rows(as_frame(data) if is_partitioned(data) else data, weights, variables)
    frame, amounts = split_weights(rows)
    if variables is None:
        named = kinds if isinstance(kinds, Mapping) else ()
        refuse_frequencies(rows, None, named)
        variables = column_names(frame, *named)
        if not variables:
            raise EvidenceError("The data has no columns.")
    names = Variables(variables)
    declared = read_kinds(kinds, names, others=labels_of(frame))
    survey = Survey(frame, names, declared, only_states=True, absent=advice)
    if measured := [name for name in names if name not in survey.domains]:
        raise EvidenceError(
            f"{listing(measured)} holds measurements, and graphs are tested, scored and learnt on "
            "states only. Leave such columns out; in check_data, list them in hidden=. If each "
            f'value is a state, pass kinds={{{measured[0]!r}: "categorical"}}.'
        )
    codes = np.empty((len(names), len(frame)), np.int32)
    for variable, name in enumerate(names):
        codes[variable] = survey.codes.pop(name)
    return Sample(names, codes, [len(survey.domains[name]) for name in names], amounts)
