"""A user's data, read for a model that exists or for one that a survey of the data gave."""

from collections.abc import Mapping
from typing import Any

from pgm.data.evidence import Data
from pgm.data.frames import is_partitioned
from pgm.data.series_forms import reader_of
from pgm.data.survey import Survey
from pgm.errors import ModelError
from pgm.graph.variables import Name
from pgm.learning.cases import Cases, Source
from pgm.learning.partitioned import PartitionedCases
from pgm.networks.dynamic import DynamicBayesNet


def source_of(model: Any, data: Any, by: Any = None) -> Source:
    """Return `data` read against the variables and states of `model`."""
    if isinstance(model, DynamicBayesNet):
        data, by = reader_of(model, model._bare, model._ignored(None)).read(data, by)
    else:
        refuse_by(by)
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
    survey: Survey, model: Any, by: Any = None, vectors: Mapping[Name, Any] | None = None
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
    numbers = {v: columns[name] for v, name in enumerate(model.names) if name not in survey.codes}
    data = Data(survey.data.index, numbers, model.observables)
    data.codes = {model.names.position(name): codes for name, codes in survey.codes.items()}
    return Cases(data)
