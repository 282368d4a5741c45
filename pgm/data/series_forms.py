"""The ways to give evidence over time: a table, the values of one variable, or single cells."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.evidence import as_frame, find_columns
from pgm.data.series import Grouping, SeriesData, check_steps
from pgm.errors import EvidenceError, count_of, listing
from pgm.graph.steps import split_step
from pgm.memory import require
from pgm.networks.timeline import Timeline

_BYTES_PER_CELL = 40


def read_series(
    model: Timeline, evidence: Any, by: Any, bare: int | None, ignored: Collection[int]
) -> SeriesData:
    """Return `evidence` as arrays, with the steps of each sequence together.

    Values that name no variable are those of `bare`. A table's `ignored` variables are not read.
    """
    if not (isinstance(evidence, Mapping | list) or hasattr(evidence, "shape")):
        evidence = _listed(evidence)
    if _is_table(evidence, bare):
        return _from_table(model, as_frame(evidence), by, ignored)
    if isinstance(evidence, pd.Series):
        named = model.names.find(evidence.name)
        variable = _required(model, bare if named is None else named)
        if by is not None:
            return _from_table(model, evidence.to_frame(model.variables[variable]), by, ())
        check_steps(evidence)
        return SeriesData(
            model, evidence.index, {variable: evidence}, Grouping.single(len(evidence))
        )
    if by is not None:
        raise EvidenceError(f"With by=, give a DataFrame that has the column {by!r}.")
    if isinstance(evidence, Mapping):
        columns = columns_of_cells(model, evidence, bare)
    else:
        variable = _required(model, bare)
        columns = {variable: _one_a_step(model, variable, evidence)}
    steps = max(map(_length, columns.values()))
    return SeriesData(model, pd.RangeIndex(steps), columns, Grouping.single(steps))


def columns_of_cells(
    model: Timeline, cells: Mapping[Any, Any], bare: int | None
) -> dict[int, list[Any]]:
    """Return the column of each variable in evidence such as `{"Rain[2]": True}`."""
    placed = {_place_of(model, key, bare): value for key, value in cells.items()}
    if len(placed) < len(cells):
        raise EvidenceError(f"The evidence names one step twice: {listing(list(cells))}.")
    steps = max((step + 1 for _, step in placed), default=0)
    require(
        _BYTES_PER_CELL * steps * len(model.names),
        f"Evidence at step {steps - 1:,}",
        "Start nearer to it.",
    )
    columns: dict[int, list[Any]] = {v: [None] * steps for v in sorted({v for v, _ in placed})}
    for (variable, step), value in placed.items():
        columns[variable][step] = value
    return columns


def _place_of(model: Timeline, key: Any, bare: int | None) -> tuple[int, int]:
    """Return the variable and step that a name, or for the `bare` variable a number, stands for."""
    if stepped := split_step(key):
        return model.names.position(stepped[0]), stepped[1]
    if bare is not None and not isinstance(key, str):
        return bare, count_of("A step of the evidence", key)
    if not model.is_static(variable := model.names.position(key)):
        raise EvidenceError(
            f"Say at which step {key} was observed: give a list with a dict for each step, or "
            f"name the step, as in {{'{key}[0]': state}}."
        )
    return variable, 0


def _listed(evidence: Any) -> list[Any]:
    if evidence is not None and not isinstance(evidence, Iterable):
        raise EvidenceError(f"Evidence is a list with an entry for each step, not {evidence!r}.")
    if isinstance(evidence, set | frozenset):
        raise EvidenceError(
            "Evidence has an entry for each step, in order: give a list, not a set."
        )
    return [] if evidence is None else list(evidence)


def _length(values: Any) -> int:
    """Return the number of steps, also in a sparse matrix, which has no `len`."""
    return int(values.shape[0]) if hasattr(values, "shape") else len(values)


def _first(values: list[Any]) -> Any:
    return next((value for value in values if value is not None), None)


def _is_table(evidence: Any, bare: int | None) -> bool:
    """Return whether `evidence` is a DataFrame, a dict of columns or a list of dicts."""
    if isinstance(evidence, Mapping):
        return all(
            isinstance(column, list | np.ndarray | pd.Series) and not split_step(name)
            for name, column in evidence.items()
        )
    if isinstance(evidence, list):
        first = _first(evidence)
        return isinstance(first, dict) or (first is None and bare is None)
    return isinstance(evidence, pd.DataFrame)


def _required(model: Timeline, variable: int | None) -> int:
    if variable is None:
        raise EvidenceError(
            "Say which variable was observed: give a DataFrame or a list of dicts, with any of "
            f"{listing(model.variables)}."
        )
    return variable


def _one_a_step(model: Timeline, variable: int, values: Any) -> Any:
    """Return a list or array with one value of `variable` for each step."""
    if getattr(values, "shape", None) == ():
        raise EvidenceError(f"Evidence is a list with an entry for each step, not {values!r}.")
    if getattr(model.observables[variable], "components", None) is not None:
        return values
    if isinstance(values, list):
        if not isinstance(_first(values), list | np.ndarray | pd.Series):
            return values
        fault = "the evidence is a list of sequences"
    elif values.ndim == 1:
        return values
    elif values.shape[1:] == (1,):
        return values[:, 0]
    else:
        fault = f"the array has shape {values.shape}"
    raise EvidenceError(
        f"{model.variables[variable]} has one value a step, but {fault}. For several sequences, "
        "give a long DataFrame and by=."
    )


def _from_table(
    model: Timeline, frame: pd.DataFrame, by: Any, ignored: Collection[int]
) -> SeriesData:
    grouping, besides = Grouping.by(frame, by), [] if by is None else [by]
    found = find_columns(frame, model.names, model.observables, besides)
    columns = {variable: column for variable, column in found.items() if variable not in ignored}
    if found and not columns:
        # With nothing else to go on, any other column was probably meant for a sensor.
        besides += [column.name for column in found.values()]
        find_columns(frame, model.names, model.observables, besides)
    return SeriesData(model, frame.index, columns, grouping)
