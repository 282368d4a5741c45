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
from pgm.graph.variables import Variables, is_name
from pgm.learning.blank_nodes import blank_node, blank_numeric, blank_table
from pgm.learning.cases import Source
from pgm.learning.sources import surveyed

VECTORS = {"multinomial": "counts", "bernoulli": "present"}
"""The kinds whose columns together make one variable, and its name."""


def blank_classifier(
    cls: Any, rows: Any, target: Any, kinds: Any, labels: Sequence[Any] | None
) -> tuple[Any, Source]:
    """Return a naive Bayes net with no parameters yet, and the rows read for it."""
    is_indexed = isinstance(rows, pd.DataFrame)
    rows = labelled(rows, labels)
    if is_sparse(rows):
        return _of_counts(cls, rows, target, kinds, labels)
    if not is_name(target):
        rows, target = with_classes(rows, target, is_indexed)
    named = list(kinds) if isinstance(kinds, Mapping) else []
    names = Variables(column_names(header(rows), target, *named))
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
    single = Variables(name for name in names if declared.get(name) not in VECTORS)
    survey = Survey(rows, single, declared, labels=[target], floats_are_gaussian=True)
    classes = survey.domains[target]
    nodes: list[Any] = [blank_table(classes, [])]
    nodes += [blank_node(survey, name, [classes]) for name in single if name != target]
    vectors = {}
    for kind, word in VECTORS.items():
        if group := [name for name in names if declared.get(name) == kind]:
            nodes.append(blank_numeric(unused(word, names.names), kind, [classes], group))
            vectors[nodes[-1].name] = None if is_partitioned(rows) else counts_in(rows[group])
    model = cls(nodes)
    return model, surveyed(survey, model, vectors=vectors)


def _of_counts(cls: Any, matrix: Any, target: Any, kinds: Any, labels: Any) -> tuple[Any, Source]:
    kind = "multinomial" if kinds is None else kinds
    if isinstance(kind, Mapping) or (kind := kind_named(kind, (*VECTORS, *KINDS))) in KINDS:
        raise ModelError(
            'A sparse matrix holds counts, so kinds= is "multinomial" or "bernoulli". For other '
            "kinds, give a DataFrame."
        )
    if is_name(target):
        raise EvidenceError(f"With a sparse matrix, give the class of each row, not {target!r}.")
    rows, target = with_classes(pd.DataFrame(index=range(matrix.shape[0])), target, False)
    survey = Survey(rows, Variables([target]), {}, labels=[target])
    classes = survey.domains[target]
    labels = range(matrix.shape[1]) if labels is None else labels
    counts = blank_numeric(unused(VECTORS[kind], [target]), kind, [classes], labels)
    model = cls([blank_table(classes, []), counts])
    return model, surveyed(survey, model, vectors={counts.name: matrix})
