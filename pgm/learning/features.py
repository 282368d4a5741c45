"""The features of a classifier, in a table or a matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import is_sparse
from pgm.data.evidence import as_frame, find_columns
from pgm.data.partitions import is_partitioned
from pgm.data.states import States
from pgm.errors import EvidenceError, ModelError, listing, repair
from pgm.graph.variables import Name, Variables, as_name, is_name
from pgm.learning.cases import Source
from pgm.learning.columns import column_names, refuse_file, unused
from pgm.learning.kinds import (
    KINDS,
    blank_leaf,
    blank_table,
    kind_by_type,
    kind_of,
    read_kinds,
)
from pgm.learning.sources import Survey
from pgm.nodes.counts import Bernoulli, Multinomial

VECTORS = {"multinomial": "counts", "bernoulli": "present"}
"""The kinds whose columns together make one variable, and its name."""
_CLASS = "class"


def blank_classifier(
    cls: Any, rows: Any, target: Any, kinds: Any, labels: Sequence[Any] | None
) -> tuple[Any, Source]:
    """Return a naive Bayes net with no parameters yet, and the rows read for it."""
    refuse_file(rows)
    indexed, rows = isinstance(rows, pd.DataFrame), _labelled(_unnested(rows), labels)
    if is_sparse(rows):
        return _of_counts(cls, rows, target, kinds, labels)
    if not is_name(target):
        rows, target = _with_classes(rows, target, indexed)
    names = Variables(column_names(rows))
    if names.find(target) is None:
        raise EvidenceError(f"There is no column {target!r}. {repair(target, names.names)}")
    target = names.names[names.position(target)]
    declared = read_kinds(kinds, names, (*KINDS, *VECTORS))
    if isinstance(kinds, Mapping) and declared.get(target, "categorical") != "categorical":
        raise ModelError(f"The class, {target}, must be categorical and not {declared[target]}.")
    declared.pop(target, None)
    for name, dtype in rows.dtypes.items():
        if isinstance(dtype, pd.SparseDtype) and name != target:
            declared.setdefault(name, "multinomial")
    groups = {kind: [name for name in names if declared.get(name) == kind] for kind in VECTORS}
    single = Variables(name for name in names if declared.get(name) not in VECTORS)
    survey = Survey(rows[list(single)] if any(groups.values()) else rows, single)
    survey.data = rows
    found = survey.kinds(declared | {target: "categorical"}, kind_by_type)
    survey.read_states([name for name in found if found[name] == "categorical"], declared)
    classes = survey.domains[target]
    nodes: list[Any] = [blank_table(classes, [])]
    nodes += [survey.node(name, found[name], [classes]) for name in single if name != target]
    vectors = {}
    for kind, group in groups.items():
        if group:
            nodes.append(leaf := blank_leaf(unused(VECTORS[kind], names), kind, [classes], group))
            vectors[leaf.name] = None if is_partitioned(rows) else _matrix(rows[group])
    model = cls(nodes)
    return model, survey.source(model, vectors)


def _of_counts(cls: Any, matrix: Any, target: Any, kinds: Any, labels: Any) -> tuple[Any, Source]:
    if (
        isinstance(kinds, Mapping)
        or (kind := kind_of("multinomial" if kinds is None else kinds, (*VECTORS, *KINDS))) in KINDS
    ):
        raise ModelError(
            'A sparse matrix holds counts, so kinds= is "multinomial" or "bernoulli". For other '
            "kinds, give a DataFrame."
        )
    if is_name(target):
        raise EvidenceError(f"With a sparse matrix, give the class of each row, not {target!r}.")
    rows, target = _with_classes(pd.DataFrame(index=pd.RangeIndex(matrix.shape[0])), target, False)
    survey = Survey(rows, Variables([target]))
    survey.read_states([target], {})
    labels = range(matrix.shape[1]) if labels is None else labels
    leaf = blank_leaf(unused(VECTORS[kind], [target]), kind, [survey.domains[target]], labels)
    model = cls([blank_table(survey.domains[target], []), leaf])
    return model, survey.source(model, {leaf.name: matrix})


def _unnested(rows: Any) -> Any:
    """Return a list of lists as a matrix whose cells keep their types, and other rows as given."""
    nested = isinstance(rows, list) and rows and isinstance(rows[0], list | tuple)
    return np.array(rows, dtype=object) if nested else rows


def _labelled(rows: Any, labels: Any) -> Any:
    """Return `rows` as a DataFrame, unless they are sparse or in partitions."""
    if not (is_sparse(rows) or isinstance(rows, np.ndarray)):
        if labels is not None:
            raise EvidenceError("columns= names the columns of a matrix. A table has its own.")
        return rows if is_partitioned(rows) else as_frame(rows)
    if rows.ndim != 2 or not rows.shape[1] or (labels is not None and len(labels) != rows.shape[1]):
        wanted = "feature" if labels is None else f"of the {len(labels):,} names in columns="
        raise EvidenceError(
            f"The matrix has shape {rows.shape}, but needs a row for each case and a column for "
            f"each {wanted}."
        )
    return rows if is_sparse(rows) else pd.DataFrame(rows, columns=labels, copy=False)


def _with_classes(rows: Any, classes: Any, indexed: bool) -> tuple[Any, Name]:
    """Return `rows` with a column of `classes`, and its name.

    Only rows that came with an index of their own, being `indexed`, are matched by it.
    """
    if is_partitioned(rows) or is_partitioned(classes):
        raise EvidenceError("With a Dask DataFrame, give the name of the column of classes.")
    if isinstance(classes, pd.DataFrame) and classes.shape[1] == 1:
        classes = classes.iloc[:, 0]
    if (
        not hasattr(classes, "__len__")
        or getattr(classes, "ndim", 1) != 1
        or len(classes) != len(rows)
    ):
        raise EvidenceError(
            f"The target is the name of a column, or one class for each of the {len(rows):,} rows."
        )
    name = getattr(classes, "name", None)
    name = as_name(name) if is_name(name) else unused(_CLASS, rows.columns)
    if isinstance(classes, pd.Series):
        same = indexed and rows.index.is_unique and not classes.index.equals(rows.index)
        if same and classes.index.is_unique and classes.index.isin(rows.index).all():
            classes = classes.reindex(rows.index)
        classes = classes.array
    rows = rows.copy(deep=False)
    rows[name] = classes if hasattr(classes, "dtype") else np.fromiter(classes, object)
    return rows, name


def _matrix(frame: pd.DataFrame) -> Any:
    """Return columns of counts as a sparse matrix if they are all sparse, or else as given."""
    if all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in frame.dtypes):
        return frame.sparse.to_coo()  # type: ignore[attr-defined]
    return frame


def entry_columns(model: Any, rows: Any, without: Sequence[int]) -> tuple[pd.Index, dict[int, Any]]:
    """Return the index of `rows`, and the column, or the matrix, of each variable found there."""
    vectors = {
        variable: node.components
        for variable, node in enumerate(model.nodes)
        if isinstance(node, Multinomial | Bernoulli)
    }
    rows = _unnested(rows)
    if is_sparse(rows) or isinstance(rows, np.ndarray):
        return pd.RangeIndex(rows.shape[0]), _by_position(model, rows, vectors)
    frame = as_frame(rows)
    found: dict[int, Any] = {}
    for variable, entries in vectors.items():
        if model.variables[variable] not in frame.columns:
            found |= _by_label(model.variables[variable], variable, entries, frame)
    used = {entry for variable in found for entry in vectors[variable]}
    rest = frame[[label for label in frame.columns if label not in used]] if used else frame
    if not found or any(model.names.find(label) is not None for label in rest.columns):
        found |= find_columns(
            rest, model.names, model.observables, without=() if found else without
        )
    return frame.index, found


def _by_label(name: Name, variable: int, entries: States, frame: pd.DataFrame) -> dict[int, Any]:
    absent = [entry for entry in entries if entry not in frame.columns]
    if len(absent) == len(entries):
        return {}
    if absent:
        raise EvidenceError(
            f"The data has no column for {listing(absent)}, of {name}. Add them, as in "
            f"rows.reindex(columns=model.node({name!r}).components.labels, fill_value=0)."
        )
    return {variable: _matrix(frame[list(entries)])}


def _by_position(model: Any, matrix: Any, vectors: Mapping[int, States]) -> dict[int, Any]:
    features = [model.names.position(name) for name in model.features]
    if len(features) > 1 and (vectors or is_sparse(matrix)):
        raise EvidenceError(f"Give a DataFrame, with columns for {listing(model.features)}.")
    width = len(vectors[features[0]]) if vectors else len(features)
    if matrix.shape[1:] != (width,):
        raise EvidenceError(
            f"The matrix has shape {matrix.shape}, but needs a row for each case and the "
            f"{width:,} columns that the model was fitted to."
        )
    if vectors:
        return {features[0]: matrix}
    dense = matrix.toarray() if is_sparse(matrix) else matrix
    return {variable: dense[:, at] for at, variable in enumerate(features)}
