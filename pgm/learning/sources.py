"""A user's data, read for a model that exists or for one that a survey of the data gave."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from pgm.arrays import is_sparse
from pgm.data.evidence import Data
from pgm.data.frames import is_partitioned
from pgm.data.series_forms import reader_of
from pgm.data.survey import Survey
from pgm.errors import ModelError
from pgm.graph.variables import Name
from pgm.learning.cases import Cases, Source
from pgm.learning.estimates import Model
from pgm.learning.partitioned import PartitionedCases
from pgm.learning.weights import (
    Weights,
    refuse_frequencies,
    split_weights,
    weighed_matrix,
    weighed_rows,
    weighed_steps,
)
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.numeric import NumericNode


def source_of(model: Model, data: Any, by: Any = None, weights: Weights | None = None) -> Source:
    """Return `data` read against the variables and states of `model`."""
    vectors = [node.components for node in model.nodes if isinstance(node, NumericNode)]
    used = [*model.variables, *chain.from_iterable(filter(None, vectors))]
    if isinstance(model, DynamicBayesNet):
        reader = reader_of(model, model._bare, model._ignored(None))
        data, by = (
            reader.read(data, by) if weights is None else weighed_steps(reader, data, by, weights)
        )
        refuse_frequencies(data, used, by=[] if by is None else by)
    else:
        refuse_by(by)
        if isinstance(data, list) and data and isinstance(data[0], list | tuple):
            data = np.array(data, dtype=object)
        if is_sparse(data) or isinstance(data, np.ndarray):
            matrix, amounts = weighed_matrix(data, weights)
            return Cases(model._read(matrix), amounts)
        data = weighed_rows(data, weights, used)
    if is_partitioned(data):
        return PartitionedCases(model, data, by)
    return Cases.read(model, data, by)


def refuse_by(by: Any) -> None:
    """Raise `ModelError` if a model without time was given `by=`."""
    if by is not None:
        raise ModelError(
            f"by={by!r} tells sequences apart, and this model has no steps in time. Leave it out."
        )


def surveyed(
    survey: Survey, model: Model, by: Any = None, vectors: Mapping[Name, Any] | None = None
) -> Source:
    """Return the table of `survey` read for `model`, without looking up the same labels again.

    `vectors` are the values of variables that have no one column.
    """
    if is_partitioned(survey.data):
        return PartitionedCases(model, survey.data, by)
    if isinstance(model, DynamicBayesNet):
        frame = survey.data.copy(deep=False)
        for name, codes in survey.codes.items():
            frame[survey.columns[name].name] = survey.domains[name].decode(codes)
        return Cases.read(model, frame, by)
    columns = {**survey.columns, **(vectors or {})}
    numbers = {v: columns[name] for v, name in enumerate(model._names) if name not in survey.codes}
    data = Data(survey.data.index, numbers, model._observables)
    data.codes = {model._names.position(name): codes for name, codes in survey.codes.items()}
    return Cases(data, split_weights(survey.data)[1])
