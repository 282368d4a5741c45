"""A table of data as codes and numbers, and the counts and covariances that it gives."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Floats, Ints
from pgm.data.frames import as_frame, column_names, is_partitioned, labels_of
from pgm.data.kinds import read_kinds, vector_width
from pgm.data.survey import Survey
from pgm.errors import EvidenceError, listing
from pgm.graph.variables import Name, Variables
from pgm.kernels.counting import count
from pgm.kernels.learning.tuning import KEPT_BYTES, KEPT_COVARIANCES, PRODUCTS_PER_READ
from pgm.learning.blank_nodes import blank_numeric
from pgm.learning.structure.covariances import covariances, standardised, strata_rows
from pgm.learning.weights import Weights, refuse_frequencies, split_weights, weighed_rows

_FEW_CELLS = 4096
_PLAIN = 1e100
"""A column of floats whose size is within this factor of 1 holds nothing to refuse."""


@dataclass(frozen=True)
class Sample:
    """Rows of data. `codes` has shape (variables, rows), and `sizes` counts the states.

    A variable that has `numbers` has one state, so its codes show only where the holes are.
    """

    names: Variables
    codes: Codes
    sizes: list[int]
    weights: Floats | None = None
    numbers: Mapping[int, Floats] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.codes.shape[1])

    @cached_property
    def cases(self) -> float:
        """The number of cases that the rows stand for."""
        return float(self.rows if self.weights is None else self.weights.sum())

    @cached_property
    def is_complete(self) -> bool:
        """Whether no cell is empty."""
        return bool(self.codes.min(initial=0) != MISSING)

    @property
    def is_linear(self) -> bool:
        """Whether every cell holds a number."""
        return len(self.numbers) == len(self.sizes) and self.is_complete

    def split(self, variables: Sequence[int]) -> tuple[list[int], list[int]]:
        """Return those of `variables` that have states, and those that have numbers."""
        states = [variable for variable in variables if variable not in self.numbers]
        return states, [variable for variable in variables if variable in self.numbers]

    def take(self, rows: Ints) -> "Sample":
        """Return a copy of some `rows`."""
        weights = None if self.weights is None else self.weights[rows]
        numbers = {variable: values[rows] for variable, values in self.numbers.items()}
        return Sample(self.names, self.codes.take(rows, axis=1), self.sizes, weights, numbers)

    def complete(self, variables: Sequence[int]) -> "Sample":
        """Return just `variables`, numbered in that order, in the rows that have them all."""
        codes = self.codes[list(variables)]
        rows = (codes != MISSING).all(axis=0)
        return Sample(
            Variables([self.names.names[variable] for variable in variables]),
            codes[:, rows],
            [self.sizes[variable] for variable in variables],
            None if self.weights is None else self.weights[rows],
            {at: self.numbers[v][rows] for at, v in enumerate(variables) if v in self.numbers},
        )

    def standard(self, variables: Sequence[int]) -> Floats:
        """Return a row for each of some numeric `variables`, with mean 0 and variance 1."""
        return self._standard[self._places[list(variables)]]

    def covariances(
        self, switches: Sequence[int], families: Sequence[Sequence[int]] | Ints
    ) -> tuple[Floats, Floats]:
        """Return the cases with each joint state of `switches` that occurs, and their covariances.

        Those are of `standard` values, in the shape (members, members, families, joint states).
        """
        places = self._places[np.transpose(families)]
        key = tuple(sorted(switches))
        if (found := self._kept.get(key)) is None:
            strata: Any = strata_rows(self.joint_states(key)) if key else [slice(None)]
            needed, among = np.unique(places, return_inverse=True)
            cells = len(self.numbers) ** 2
            # All the products are worth having once a few at a time have cost as much.
            self._spent[key] += len(needed) * (len(needed) + PRODUCTS_PER_READ)
            if self._spent[key] < cells or (key and len(strata) * cells > KEPT_COVARIANCES):
                places = among
                found = covariances(self._standard[needed], strata, self.weights)
            else:
                if sum(covs.nbytes for _, covs in self._kept.values()) > KEPT_BYTES:
                    self._kept.clear()
                found = self._kept[key] = covariances(self._standard, strata, self.weights)
        cases, covs = found
        return cases, covs.reshape(-1, len(cases)).take(
            places[:, None] * len(covs) + places, axis=0
        )

    @cached_property
    def _kept(self) -> dict[tuple[int, ...], tuple[Floats, Floats]]:
        return {}

    @cached_property
    def _spent(self) -> Counter[tuple[int, ...]]:
        return Counter()

    @cached_property
    def _standard(self) -> Floats:
        return standardised(list(self.numbers.values()), self.weights)

    @cached_property
    def _places(self) -> Ints:
        places = np.zeros(len(self.sizes), np.int64)
        places[list(self.numbers)] = range(len(self.numbers))
        return places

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
        merged = [self.joint_states(group) for group in groups]
        return count(merged, [int(codes.max(initial=0)) + 1 for codes in merged], self.weights)

    def joint_states(self, group: Sequence[int]) -> Codes:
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
    survey = Survey(frame, names, declared, absent=advice)
    codes = np.zeros((len(names), len(frame)), np.int32)
    numbers = {}
    for variable, name in enumerate(names):
        if name in survey.domains:
            codes[variable] = survey.codes.pop(name)
        elif (plain := _plain_numbers(survey, name)) is not None:
            numbers[variable] = plain
        else:
            numbers[variable] = _numbers(survey, name)
            codes[variable, np.isnan(numbers[variable])] = MISSING
    sizes = [len(survey.domains.get(name, [name])) for name in names]
    return Sample(names, codes, sizes, amounts, numbers)


def _plain_numbers(survey: Survey, name: Name) -> Floats | None:
    """Return a Gaussian column as it stands, if it has no holes and nothing to refuse."""
    column = survey.columns[name]
    if survey.kinds[name] != "gaussian" or column.dtype != np.float64:
        return None
    values: Floats = column.to_numpy()
    return values if _PLAIN**-2 < np.einsum("i,i", values, values) < _PLAIN**2 else None


def _numbers(survey: Survey, name: Name) -> Floats:
    column = survey.columns[name]
    if vector_width(column) is not None:
        raise EvidenceError(f"The column {name!r} holds vectors. Give each entry its own column.")
    if survey.kinds[name] != "gaussian":
        raise EvidenceError(
            f"Graphs are tested, scored and learnt on states and Gaussian numbers, and {name} is "
            f'{survey.kinds[name]}. Pass kinds={{{name!r}: "gaussian"}}, or "categorical".'
        )
    node = blank_numeric(name, "gaussian", ())
    numbers: Floats = node._read(column)
    # This raises if their squares would be lost.
    node._count(numbers, slice(None), np.zeros(len(numbers), np.int32))
    return numbers
