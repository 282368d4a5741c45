"""The naive Bayes net that a table or a matrix makes, before it has parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pgm.arrays import is_sparse
from pgm.data.features import counts_in, labelled, with_classes
from pgm.data.frames import column_names, is_partitioned, unused
from pgm.data.kinds import KINDS, kind_named, read_kinds
from pgm.data.partitions import header
from pgm.data.survey import Survey
from pgm.errors import EvidenceError, ModelError, repair
from pgm.graph.variables import Name, Variables, is_name
from pgm.learning.blank_nodes import blank_node, blank_numeric, blank_table
from pgm.learning.weights import WEIGHT, Weights, refuse_frequencies, weighed
from pgm.nodes.node import Node

VECTORS = {"multinomial": "counts", "bernoulli": "present"}
"""The kinds whose columns together make one variable, and its name."""


def classifier_nodes(
    rows: Any, target: Any, kinds: Any, labels: Sequence[Any] | None, weights: Weights | None
) -> tuple[list[Node], Survey, dict[Name, Any]]:
    """Return blank nodes, the class first; the table read; and the matrix of each vector node."""
    is_indexed = isinstance(rows, pd.DataFrame)
    if isinstance(weights, pd.Series) and not is_indexed:
        weights = weights.to_numpy()
    rows = labelled(rows, labels)
    if is_sparse(rows):
        return _of_counts(rows, target, kinds, labels, weights)
    if not is_name(target):
        rows, target = with_classes(rows, target, is_indexed)
    rows = weighed(rows, weights, [target])
    named = list(kinds) if isinstance(kinds, Mapping) else []
    names = Variables(name for name in column_names(header(rows), target, *named) if name != WEIGHT)
    if names.find(target) is None:
        raise EvidenceError(f"There is no column {target!r}. {repair(target, names.names)}")
    target = names.names[names.position(target)]
    declared = read_kinds(kinds, names, (*KINDS, *VECTORS))
    if named and declared.get(target, "categorical") != "categorical":
        raise ModelError(f"The class, {target}, must be categorical and not {declared[target]}.")
    if not named:
        declared.pop(target, None)
    for name, dtype in rows.dtypes.items():
        if isinstance(dtype, pd.SparseDtype) and name != target:
            declared.setdefault(name, "multinomial")
    refuse_frequencies(rows, None, {target, *declared})
    single = Variables(name for name in names if declared.get(name) not in VECTORS)
    survey = Survey(rows, single, declared, labels=[target], floats_are_gaussian=True)
    classes = survey.domains[target]
    nodes: list[Node] = [blank_table(classes, [])]
    nodes += [blank_node(survey, name, [classes]) for name in single if name != target]
    vectors = {}
    for kind, word in VECTORS.items():
        if group := [name for name in names if declared.get(name) == kind]:
            nodes.append(blank_numeric(unused(word, names.names), kind, [classes], group))
            vectors[nodes[-1].name] = None if is_partitioned(rows) else counts_in(rows[group])
    return nodes, survey, vectors


def _of_counts(
    matrix: Any, target: Any, kinds: Any, labels: Any, weights: Weights | None
) -> tuple[list[Node], Survey, dict[Name, Any]]:
    kind = "multinomial" if kinds is None else kinds
    if isinstance(kind, Mapping) or (kind := kind_named(kind, (*VECTORS, *KINDS))) in KINDS:
        raise ModelError(
            'A sparse matrix holds counts, so kinds= is "multinomial" or "bernoulli". For other '
            "kinds, give a DataFrame."
        )
    if is_name(target):
        raise EvidenceError(f"With a sparse matrix, give the class of each row, not {target!r}.")
    rows, target = with_classes(pd.DataFrame(index=range(matrix.shape[0])), target, False)
    rows = weighed(rows, weights)
    if len(rows) < matrix.shape[0]:
        matrix = matrix.tocsr()[rows.index.to_numpy()]
    survey = Survey(rows, Variables([target]), {}, labels=[target])
    classes = survey.domains[target]
    labels = range(matrix.shape[1]) if labels is None else labels
    counts = blank_numeric(unused(VECTORS[kind], [target]), kind, [classes], labels)
    return [blank_table(classes, []), counts], survey, {counts.name: matrix}
