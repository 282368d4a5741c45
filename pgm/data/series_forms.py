"""Evidence over time, in any form, read for a model."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from pgm.data.columns import find_columns
from pgm.data.evidence import components_of, evidence_items
from pgm.data.frames import as_frame, is_partitioned, labels_of
from pgm.data.grouping import Grouping, by_labels
from pgm.data.order import check_steps
from pgm.data.sequences import SequenceReader
from pgm.data.series import SeriesData, Timeline
from pgm.data.states import States
from pgm.errors import EvidenceError, count_of, listing
from pgm.graph.steps import split_step
from pgm.memory import require

_BYTES_PER_CELL = 40


def reader_of(model: Timeline, bare: int | None, hidden: Collection[int]) -> SequenceReader:
    """Return the reader of sequences for `model`, in which values with no name are of `bare`."""
    if bare is None:
        return SequenceReader(None, False, None, model._names, hidden)
    observable = model._observables[bare]
    states = observable if isinstance(observable, States) else None
    is_vector = components_of(observable) is not None
    return SequenceReader(model._names.names[bare], is_vector, states, model._names, hidden)


def read_series(
    model: Timeline,
    evidence: Any,
    by: Any,
    bare: int | None,
    ignored: Collection[int],
    unknown: str,
) -> SeriesData:
    """Return `evidence` as arrays, with the steps of each sequence together.

    Values that name no variable are those of `bare`. A table's `ignored` variables are not read.
    """
    rows, by = reader_of(model, bare, ignored).read(evidence, by)
    if isinstance(rows, pd.DataFrame) or is_partitioned(rows):
        return _from_table(model, as_frame(rows), by, bare, ignored, unknown)
    columns: dict[Any, Any] = {bare: rows}
    if isinstance(rows, Mapping):
        columns = columns_of_cells(model, rows, bare)
    steps = max(len(each) if isinstance(each, list) else each.shape[0] for each in columns.values())
    return SeriesData(model, pd.RangeIndex(steps), columns, Grouping.single(steps), unknown)


def _from_table(
    model: Timeline,
    frame: pd.DataFrame,
    by: Any,
    bare: int | None,
    ignored: Collection[int],
    unknown: str,
) -> SeriesData:
    labels = by_labels(frame, by)
    grouping = Grouping.by(frame, labels)
    columns = find_columns(frame, model._names, model._observables, labels, without=ignored)
    columns = _one_owner(model, columns, bare)
    named = [label for label in labels_of(frame) if model._names.find(label) is not None]
    if named and not columns:
        raise EvidenceError(
            f"The only column is for {named[0]!r}, which is hidden. If it holds readings, name it "
            "for its sensor. If it holds the states, pass clamp=True."
        )
    entries = [entry for column in columns.values() if column.ndim > 1 for entry in column.columns]
    check_steps(frame, by, grouping, {*labels, *named, *entries})
    return SeriesData(model, frame.index, columns, grouping, unknown)


def with_vectors(model: Timeline, step: Any, bare: int | None) -> Any:
    """Return the evidence of one `step`, with any entries that it names joined as in a table."""
    items = evidence_items(step)
    if all(model._names.find(label) is not None for label, _ in items):
        return step
    entries = {entry for each in model._observables for entry in components_of(each) or ()}
    if not (own := {label: [value] for label, value in items if label in entries}):
        return step
    columns = find_columns(pd.DataFrame(own), model._names, model._observables)
    vectors = {v: table for v, table in _one_owner(model, columns, bare).items() if table.ndim > 1}
    joined = {model._names.names[variable]: table.iloc[0] for variable, table in vectors.items()}
    taken = {entry for row in joined.values() for entry in row.index}
    rest = {label: x for label, x in items if label not in taken or label in model._names.names}
    if twice := joined.keys() & rest.keys():
        raise EvidenceError(f"The evidence names {twice.pop()} twice: whole, and by its entries.")
    return joined | rest


def _one_owner(model: Timeline, columns: dict[int, Any], bare: int | None) -> dict[int, Any]:
    """Give columns that are entries of two vectors to the `bare` one, or else refuse them."""
    kept = dict(columns)
    owners: dict[Any, int] = {}
    for variable in sorted(columns, key=lambda variable: variable != bare):
        entries = columns[variable].columns if columns[variable].ndim > 1 else ()
        shared = [entry for entry in entries if entry in owners]
        if not shared:
            owners |= dict.fromkeys(entries, variable)
        elif owners[shared[0]] == bare:
            del kept[variable]
        else:
            first, second = (model._names.names[each] for each in (owners[shared[0]], variable))
            raise EvidenceError(
                f"The entries {listing(shared)} belong to both {first} and {second}. Say whose "
                f"the columns are, as in {{{second!r}: list(table.to_numpy())}}."
            )
    return kept


def columns_of_cells(
    model: Timeline, cells: Mapping[Any, Any], bare: int | None
) -> dict[int, list[Any]]:
    """Return the column of each variable in evidence such as `{"Rain[2]": True}`."""
    placed = {_place_of(model, key, bare): value for key, value in cells.items()}
    if len(placed) < len(cells):
        raise EvidenceError(f"The evidence names one step twice: {listing(list(cells))}.")
    steps = max((step + 1 for _, step in placed), default=0)
    require(
        _BYTES_PER_CELL * steps * len(model._names),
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
        return model._names.position(stepped[0]), stepped[1]
    if bare is not None and not isinstance(key, str):
        return bare, count_of("A step of the evidence", key)
    if (variable := model._names.position(key)) >= len(model.static):
        raise EvidenceError(
            f"Say at which step {key} was observed: give a list with a dict for each step, or "
            f"name the step, as in {{'{key}[0]': state}}."
        )
    return variable, 0
